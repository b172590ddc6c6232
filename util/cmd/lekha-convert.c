#include "cmd/selection.h"
#include "dataset/inputs.h"
#include "formats/save.h"
#include "query/views.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool zlib, bzip2, zstd, resets_metadata, hides_all, hides_uid, hides_job_id, hides_commands, hides_names;
static const char *key_text;
static struct lk_buffer files, annotations;

static const struct lk_option options[] = {
    {"zstd", 0, NULL, "Compress with zstd, the default for a lekha log", .flag = &zstd},
    {"zlib", 0, NULL, "Compress with zlib, the default for a Darshan log", .flag = &zlib},
    {"bzip2", 0, NULL, "Compress with bzip2", .flag = &bzip2},
    {"file", 0, "ID", "Only the file with this record id, as lekha-parser prints it; may be repeated",
     .values = &files},
    {"reset-md", 0, NULL, "Remove the jobs' metadata, which are KEY=VALUE notes", .flag = &resets_metadata},
    {"annotate", 0, "KEY=VALUE", "Add metadata to each job; may be repeated, or hold several entries separated by tabs",
     .values = &annotations},
    {"obfuscate", 0, NULL, "Anonymise fully: the four options below, and also hosts, mounts and metadata",
     .flag = &hides_all},
    {"obfuscate_uid", 0, NULL, "Hide the user's id", .flag = &hides_uid},
    {"obfuscate_jobid", 0, NULL, "Hide the ids of jobs, processes and threads", .flag = &hides_job_id},
    {"obfuscate_exe", 0, NULL, "Hide command lines and the names of components", .flag = &hides_commands},
    {"obfuscate_names", 0, NULL, "Hide the names and ids of files, regions and counters", .flag = &hides_names},
    {"key", 0, "N", "The secret for hiding names; logs with the same key get the same ids; random by default",
     .value = &key_text},
    {.more = lk_selection_options},
};

static const struct lk_cli_command command = {
    "lekha-convert",
    "[OPTION...] IN OUT",
    "Reads IN and writes it as the log OUT: in Darshan's format if OUT ends in .darshan, and otherwise in lekha's.\n"
    "It can also recompress the log, keep only a part, add metadata or hide names. IN is a lekha or Darshan log,\n"
    "TAU profiles, or the spool (the working file) that a killed run left behind.",
    "lekha-convert --obfuscate run.lekha public.darshan",
    options,
    false,
};

static enum lk_codec chosen_codec(const char *output)
{
    if (zlib + bzip2 + zstd > 1)
        lk_cli_wrong_usage("give only one of --zstd, --zlib and --bzip2");
    if (zstd && lk_saves_as_darshan(output))
        lk_cli_wrong_usage("a Darshan log cannot hold zstd; use --zlib or --bzip2");
    return zlib ? LK_CODEC_ZLIB : bzip2 ? LK_CODEC_BZIP2 : zstd ? LK_CODEC_ZSTD : LK_CODEC_DEFAULT;
}

static unsigned chosen_secrets(void)
{
    return hides_all ? LK_SECRET_ALL
                     : hides_uid * LK_SECRET_UID | hides_job_id * LK_SECRET_JOB_ID |
                           hides_commands * LK_SECRET_COMMANDS | hides_names * LK_SECRET_NAMES;
}

static void select_files(struct lk_selection *selection)
{
    for (size_t i = 0; i < LK_ITEM_COUNT(files, const char *); i++) {
        const char *text = LK_ITEMS(files, const char *)[i];
        char *end;
        errno = 0;
        uint64_t id = strtoull(text, &end, 10);
        if (!isdigit((unsigned char)*text) || *end || errno)
            lk_cli_wrong_usage("--file takes a record id as lekha-parser prints it, not '%s'; --path takes names",
                               text);
        lk_cli_require_memory(lk_buffer_add(&selection->ids, &id, sizeof id));
    }
}

/* Adds each tab-separated KEY=VALUE of `text` to the metadata of every job. */
static void annotate(struct lk_catalog *catalog, const char *text)
{
    char *copy = strdup(text), *rest = copy;
    catalog->failed |= !copy;
    for (char *value; (value = strsep(&rest, "\t"));) {
        const char *key = strsep(&value, "=");
        LK_EACH_ROW(catalog, jobs, job)
            if (*key || value)
                lk_catalog_add_metadata(catalog, job->job, key, value ?: "");
    }
    free(copy);
}

static enum lekha_status edit_metadata(struct lekha_log *log)
{
    if (resets_metadata)
        log->catalog.rows[LK_TABLE_INDEX_metadata].size = 0;
    for (size_t i = 0; i < LK_ITEM_COUNT(annotations, const char *); i++)
        annotate(&log->catalog, LK_ITEMS(annotations, const char *)[i]);
    return lk_log_check_catalog(log);
}

/* Warns if the output's name suggests a format that another command writes. */
static void warn_of_ending(const char *output)
{
    static const char *const exports[][2] = {
        {".json", "lekha-to-json"}, {".csv", "lekha-to-csv"},         {".h5", "lekha-to-h5"},
        {".hdf5", "lekha-to-h5"},   {".otf", "lekha-to-otf"},         {".otf2", "lekha-to-otf2"},
        {".bp", "lekha-to-adios"},  {".html", "lekha-report --html"}, {".txt", "lekha-parser"}};
    const char *ending = strrchr(output, '.') ?: "";
    for (size_t i = 0; i < LK_COUNT_OF(exports); i++)
        if (strcasecmp(ending, exports[i][0]) == 0)
            lk_cli_say("%s is a lekha log despite its name; for %s use %s", output, exports[i][0], exports[i][1]);
    if (strcasecmp(ending, ".gz") == 0)
        lk_cli_say("%s is a lekha log despite its name; only the ending .darshan gives a Darshan log", output);
}

int main(int argc, char **argv)
{
    int first = lk_cli_parse(&command, argc, argv);
    if (argc - first != 2)
        lk_cli_wrong_usage("name one input and then the log to write%s",
                           argc - first > 2 ? "; lekha-merge takes several inputs" : "");
    const char *input = argv[first], *output = argv[first + 1];
    enum lk_codec codec = chosen_codec(output);
    uint64_t key = key_text ? (uint64_t)lk_cli_integer("--key", key_text, INT64_MIN, INT64_MAX) : 0;
    struct lk_selection *selection = lk_cli_selection();
    select_files(selection);
    lk_cli_protect_input(output, input);
    if (strcmp(input, "-") != 0 && access(input, F_OK) != 0 && errno == ENOENT && access(output, F_OK) == 0)
        lk_cli_say("the log to read comes first, and the log to write second");
    if (key_text && !chosen_secrets())
        lk_cli_say("--key alone hides nothing; add --obfuscate, or an option such as --obfuscate_names");

    struct lekha_log *log;
    enum lekha_status status = lk_open_with(input, (struct lk_read_options){0}, &log);
    status = status ?: lk_select(&log, selection);
    status = status ?: lk_anonymise(&log, chosen_secrets(), key_text ? &key : NULL);
    status = status ?: edit_metadata(log);
    status = status ?: lk_save(log, output, codec);
    if (status == LEKHA_OK)
        warn_of_ending(output);
    lk_buffer_free(&files);
    lk_buffer_free(&annotations);
    return lk_cli_finish(log, status);
}
