#include "base/clock.h"
#include "cmd/export.h"
#include "cmd/selection.h"
#include "export/adios.h"
#include "launch/watch.h"

#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PAUSE_US = 50000, PAUSES_BESIDE_OLD_LOG = 20, PAUSES_FOR_A_JOB = 600 };

static struct lk_export export;
static struct lk_adios_options wanted;
static const char *layout = "trace", *every = "1", *metadata = "256";
static struct lk_error error;

static const struct lk_option options[] = {
    {"output", 'o', "OUT", "The ADIOS file to write; TAU's tools expect the name tau-metrics.bp",
     .value = &wanted.path},
    {"layout", 0, "NAME", "What to write: trace (the default), metrics or profile", .value = &layout},
    {"flops", 0, "COUNTER", "With --layout metrics: the counter of floating-point operations", .value = &wanted.flops},
    {"text", 0, "FOLDER", "With --layout metrics: write a text file for each step there; -o is then optional",
     .value = &wanted.text_folder},
    {"every", 0, "N", "Put N frames into each step; 1 by default", .value = &every},
    {"metadata", 0, "N", "Describe the first N threads in attributes; 256 by default", .value = &metadata},
    {"follow", 'f', NULL, "Write the frames of a job on this node as they complete; IN is its log or its spool",
     .flag = &wanted.follows},
    {"keep-going", 'k', NULL, LK_KEEP_GOING_HELP, .flag = &export.keeps_going},
    {.more = lk_selection_options},
};

static const struct lk_cli_command command = {
    .name = "lekha-to-adios",
    .usage = "-o OUT [OPTION...] IN...",
    .summary = "Writes a run as an ADIOS file in the layout of TAU and SOS, for tools such as Chimbuko. Each step of "
               "the file\n"
               "holds one frame: an interval of the run that ends when the program calls lekha_frame, or every "
               "LEKHA_FRAME_MS.",
    .example = "lekha-to-adios -o tau-metrics.bp run.lekha",
    .options = options,
};

static enum lk_adios_layout layout_named(const char *name)
{
    static const char *const names[] = {
        [LK_ADIOS_TRACE] = "trace", [LK_ADIOS_METRICS] = "metrics", [LK_ADIOS_PROFILE] = "profile"};
    for (size_t i = 0; i < LK_COUNT_OF(names); i++)
        if (strcasecmp(name, names[i]) == 0)
            return (enum lk_adios_layout)i;
    lk_cli_wrong_usage("there is no layout '%s'; the layouts are trace, metrics and profile", name);
}

/* Waits a while for a job that is just starting. *spool stays -1 if the input is to be read like any other. */
static enum lekha_status await_job(const char *path, int *spool)
{
    struct stat status;
    for (int pauses = 0; lk_watch_find(path, spool, &error) == LEKHA_OK; usleep(PAUSE_US)) {
        bool exists = stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
        if (*spool >= 0 || ++pauses >= (exists ? PAUSES_BESIDE_OLD_LOG : PAUSES_FOR_A_JOB))
            return LEKHA_OK;
        if (pauses == PAUSES_FOR_A_JOB / 15)
            lk_cli_say("%s: waiting for a job to start", path);
    }
    return error.status;
}

/* Replaces export.log with the spool as it is now. */
static enum lekha_status reread(int spool, const char *path, const struct lk_selection *selection)
{
    lekha_close(export.log);
    enum lekha_status status = lk_watch_open(spool, path, &export.log) ?: lk_select(&export.log, selection);
    return status == LEKHA_OK ? status : export.log ? lk_pass_on(&error, &export.log->error) : lk_no_memory(&error);
}

/* Each round reads the whole spool, so the pauses grow with it to keep this command within a tenth of a CPU. */
static enum lekha_status follow(struct lk_adios *adios, int spool, const char *path,
                                const struct lk_selection *selection)
{
    enum lekha_status status = LEKHA_OK;
    for (int64_t written = 0, limit = 0; status == LEKHA_OK && lk_spool_has_members(spool); written = limit) {
        uint64_t start = lk_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
        status = reread(spool, path, selection) ?: lk_adios_complete_steps(adios, export.log, &limit);
        if (status == LEKHA_OK && limit > written)
            status = reread(spool, path, selection) ?: lk_adios_write(adios, export.log, limit);
        uint64_t pauses = 1 + 9 * (lk_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start) / 1000 / PAUSE_US;
        while (status == LEKHA_OK && pauses-- && lk_spool_has_members(spool))
            usleep(PAUSE_US);
    }
    return status ?: reread(spool, path, selection);
}

static enum lekha_status open_inputs(char **operands, const struct lk_selection *selection)
{
    enum lekha_status status = lk_export_open(&export, operands) ?: lk_select(&export.log, selection);
    return status == LEKHA_OK ? status : export.log ? lk_pass_on(&error, &export.log->error) : lk_no_memory(&error);
}

static void check_usage(int operands)
{
    wanted.layout = layout_named(layout);
    wanted.frames_per_step = lk_cli_integer("--every", every, 1, INT32_MAX);
    wanted.described_threads = (uint64_t)lk_cli_integer("--metadata", metadata, 0, INT32_MAX);
    if (wanted.layout != LK_ADIOS_METRICS && (wanted.flops || wanted.text_folder))
        lk_cli_wrong_usage("--flops and --text work only with --layout metrics");
    if (!wanted.path && !wanted.text_folder)
        lk_cli_wrong_usage("name the output with -o");
    if (wanted.follows && operands != 1)
        lk_cli_wrong_usage("--follow takes one log or spool");
}

int main(int argc, char **argv)
{
    int first = lk_cli_parse(&command, argc, argv), spool = -1;
    const struct lk_selection *selection = lk_cli_selection();
    check_usage(argc - first);
    signal(SIGXFSZ, SIG_IGN);
    if ((export.path = wanted.path) && wanted.follows)
        lk_cli_protect_input(wanted.path, argv[first]);
    enum lekha_status status = wanted.follows ? await_job(argv[first], &spool) : LEKHA_OK;
    wanted.follows = spool >= 0;
    struct lk_adios *adios = lk_adios_open(&wanted, &error);
    if (!adios)
        return lk_cli_finish(NULL, LEKHA_NO_MEMORY);
    status = status ?: spool >= 0 ? follow(adios, spool, argv[first], selection) : open_inputs(argv + first, selection);
    status = status ?: lk_adios_write(adios, export.log, INT64_MAX);
    if (status == LEKHA_OK && spool < 0 && lk_export_check_damage(&export) != LEKHA_OK)
        status = lk_pass_on(&error, &export.log->error);
    if ((status = lk_adios_close(adios, status)) != LEKHA_OK && (export.log = export.log ?: lk_log_new("", -1)))
        lk_pass_on(&export.log->error, &error);
    return lk_cli_finish(export.log, status);
}
