#include "cmd/selection.h"
#include "cmd/table_export.h"
#include "export/tables.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static struct lk_export export;
static struct lk_output symbols = {.fd = -1};
static char symbols_path[PATH_MAX + sizeof ".sym"];
static bool per_job;

static const struct lk_option options[] = {
    {"output", 'o', "OUT.h5", "The file to write; for an MPI job, OUT.sym is written beside it", .value = &export.path},
    {"per-job", 0, NULL, "Keep jobs apart, even if they have the same component name", .flag = &per_job},
    {"keep-going", 'k', NULL, LK_KEEP_GOING_HELP, .flag = &export.keeps_going},
    {.more = lk_selection_options},
};

static const struct lk_cli_command command = {
    "lekha-to-h5",
    "-o OUT.h5 [OPTION...] IN...",
    "Writes logs, TAU profiles, or folders and archives of them as HDF5: a group for each table and, for an MPI job,\n"
    "the datasets of the Loupe profiler.",
    "lekha-to-h5 -o run.h5 run.lekha",
    options,
    false,
};

static void name_symbols(const char *path)
{
    size_t length = strnlen(path, PATH_MAX);
    if (length > 3 && strcasecmp(path + length - 3, ".h5") == 0)
        length -= 3;
    snprintf(symbols_path, sizeof symbols_path, "%.*s.sym", (int)length, path);
}

static enum lekha_status write_files(struct lekha_log *log, struct lk_output *output)
{
    if (!lk_has_loupe_data(log))
        return lk_write_hdf5(log, output, NULL);
    if (output->temporary)
        return lk_output_open_mode(&symbols, symbols_path, lk_output_mode(log->is_private), &log->error)
                   ?: lk_write_hdf5(log, output, &symbols);
    enum lekha_status status = lk_write_hdf5(log, output, NULL);
    if (status == LEKHA_OK)
        lk_log_remark(
            log,
            "Loupe's .sym file was not written, as the output is not a regular file; name a file with -o to get it");
    return status;
}

int main(int argc, char **argv)
{
    int first = lk_cli_parse(&command, argc, argv);
    const struct lk_selection *selection = lk_cli_selection();
    if (!export.path)
        lk_cli_wrong_usage("name the file to write with -o");
    if (strcmp(export.path, "-") == 0 && isatty(STDOUT_FILENO))
        lk_cli_wrong_usage("HDF5 is binary, and is not written to a terminal; name a file with -o");
    name_symbols(export.path);
    for (int i = first; i < argc; i++)
        lk_cli_protect_input(symbols_path, argv[i]);
    signal(SIGXFSZ, SIG_IGN);

    enum lekha_status status = lk_export_open_tables(&export, argv + first, selection, NULL, per_job);
    status = status ?: lk_export_write(&export, write_files);
    if (status == LEKHA_OK && symbols.size)
        status = lk_output_close(&symbols, status);
    else
        lk_output_close(&symbols, LEKHA_INVALID);
    return lk_cli_finish(export.log, status);
}
