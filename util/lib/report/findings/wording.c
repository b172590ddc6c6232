/* Helps the rules to put a finding into words, in the terms of the program's own language and library. */
#include "format/prefix.h"
#include "report/findings/rules.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>

/* Whether the text has this extension, followed by anything but a letter or a digit. */
static bool has_extension(const char *text, const char *extension)
{
    for (const char *at = text; (at = strcasestr(at, extension)); at++)
        if (!isalnum((unsigned char)at[strlen(extension)]))
            return true;
    return false;
}

static enum lk_language language_of_site(const char *site)
{
    static const struct {
        const char *extension;
        enum lk_language language;
    } sources[] = {{".py", LK_PYTHON},   {".f90", LK_FORTRAN}, {".f95", LK_FORTRAN}, {".f03", LK_FORTRAN},
                   {".f08", LK_FORTRAN}, {".f", LK_FORTRAN},   {".cpp", LK_CXX},     {".cxx", LK_CXX},
                   {".cc", LK_CXX},      {".hpp", LK_CXX},     {".c", LK_C}};
    for (size_t i = 0; site && i < LK_COUNT_OF(sources); i++)
        if (has_extension(site, sources[i].extension))
            return sources[i].language;
    return LK_ANY_LANGUAGE;
}

static bool runs_python(const char *command)
{
    for (const char *word = command ?: ""; *word; word += strspn(word, " ")) {
        size_t length = strcspn(word, " ");
        const char *slash = memrchr(word, '/', length), *name = slash ? slash + 1 : word;
        word += length;
        if ((lk_starts_with(name, "python") &&
             name + strlen("python") + strspn(name + strlen("python"), "0123456789.") == word) ||
            (length > strlen(".py") && strncmp(word - strlen(".py"), ".py", strlen(".py")) == 0))
            return true;
    }
    return false;
}

/* A job may run programs of several languages, so the site of the calls is better evidence than the command. */
enum lk_language lk_language_of(const struct lk_rule_context *context, const struct lk_finding *finding)
{
    const struct lk_processes_row *first = context->job->first_process;
    enum lk_language language = finding->sites.count ? language_of_site(finding->sites.worst->name) : LK_ANY_LANGUAGE;
    if (language == LK_ANY_LANGUAGE &&
        (runs_python(context->job->row->command) || (first && runs_python(first->command))))
        return LK_PYTHON;
    return language;
}

bool lk_is_program_code(const char *path)
{
    const char *name = strrchr(path, '/') ?: path;
    return has_extension(name, ".py") || has_extension(name, ".pyc") || has_extension(name, ".so") ||
           has_extension(name, ".jar") || strstr(path, "/site-packages") || strstr(path, "/dist-packages") ||
           strstr(path, "/lib/python");
}

const char *lk_by_language(const struct lk_description *about, const char *const texts[LK_LANGUAGES])
{
    return texts[about->language] ?: texts[LK_ANY_LANGUAGE] ?: "";
}

static const char *format_text(struct lk_summary *summary, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

static const char *format_text(struct lk_summary *summary, const char *format, va_list arguments)
{
    const char *text = lk_arena_vformat(&summary->texts, format, arguments);
    return lk_records_check(&summary->records, text) ? text : "";
}

void lk_set_text(const struct lk_description *about, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    about->finding->text = format_text(about->context->summary, format, arguments);
    va_end(arguments);
}

void lk_set_remedy(const struct lk_description *about, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    about->finding->remedy = format_text(about->context->summary, format, arguments);
    va_end(arguments);
}

void lk_add_number(const struct lk_description *about, const char *name, double value)
{
    struct lk_number *number = about->finding->numbers;
    while (number->name)
        number++;
    if (number < about->finding->numbers + LK_MAX_NUMBERS)
        *number = (struct lk_number){name, value};
}

void lk_describe_calls(const struct lk_description *about, const char *calls, const char *fault)
{
    const struct lk_tally *tally = about->tally;
    lk_set_text(about, "%s of %s %s %s; the mean size is %s.", lk_as_count(tally->count).text,
                lk_as_count(tally->whole).text, calls, fault, lk_as_bytes(tally->bytes / tally->whole).text);
    lk_add_number(about, "calls", tally->count);
    lk_add_number(about, "all_calls", tally->whole);
    lk_add_number(about, "bytes", tally->bytes);
}

const char *lk_program_code_remedy(const struct lk_description *about)
{
    return LK_BY_LANGUAGE(about,
                          [LK_ANY_LANGUAGE] = "These are modules and libraries of the program: keep them on node-local "
                                              "storage or in a container image, and start fewer processes.",
                          [LK_PYTHON] =
                              "These are Python's imports: keep the environment on node-local storage or in a "
                              "container image, import less, and reuse worker processes.");
}

const char *lk_collective_calls(const struct lk_description *about)
{
    const struct lk_file_costs *file = &about->tally->worst;
    bool reads = lk_measure(file->mpiio ?: file->system, LK_ROLE_BYTES_READ) >
                 lk_measure(file->mpiio ?: file->system, LK_ROLE_BYTES_WRITTEN);
    switch (file->library ? file->library->interface : LK_INTERFACE_MPIIO) {
    case LK_INTERFACE_HDF5:
        return LK_BY_LANGUAGE(about, [LK_ANY_LANGUAGE] = "H5Pset_dxpl_mpio with H5FD_MPIO_COLLECTIVE",
                              [LK_PYTHON] = "`with dataset.collective:`");
    case LK_INTERFACE_PNETCDF: return reads ? "ncmpi_get_vara_all" : "ncmpi_put_vara_all";
    case LK_INTERFACE_NETCDF:
        return LK_BY_LANGUAGE(
            about, [LK_ANY_LANGUAGE] = "nc_var_par_access with NC_COLLECTIVE",
            [LK_FORTRAN] = "nf90_var_par_access with NF90_COLLECTIVE", [LK_PYTHON] = "variable.set_collective(True)");
    default:
        return about->language == LK_PYTHON ? reads ? "File.Read_at_all" : "File.Write_at_all"
               : reads                      ? "MPI_File_read_at_all"
                                            : "MPI_File_write_at_all";
    }
}
