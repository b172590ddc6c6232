#include "cmd/selection.h"
#include "dataset/inputs.h"
#include "export/listing.h"

static struct lk_trace_options wanted;
static bool shows_incomplete;

static const struct lk_option options[] = {
    {"threads", 0, NULL, "End each line with the id of the thread", .flag = &wanted.threads},
    {"all-events", 0, NULL, "Also print opens, closes, syncs, and calls on STDIO streams", .flag = &wanted.all_events},
    {"show-incomplete", 0, NULL, "Has no effect: an incomplete trace is always printed (for Darshan's scripts)",
     .flag = &shows_incomplete},
    {.more = lk_selection_options},
};

static const struct lk_cli_command command = {
    .name = "lekha-dxt-parser",
    .usage = "[OPTION]... LOG",
    .summary = "Prints each read and write of a traced run, in the format of darshan-dxt-parser. LOG comes from\n"
               "lekha-run --trace, or is a Darshan log with DXT.",
    .example = "lekha-dxt-parser --threads --rank 0 --time 10:20 run.lekha",
    .options = options,
};

int main(int argc, char **argv)
{
    int first = lk_cli_parse(&command, argc, argv);
    if (argc - first != 1)
        lk_cli_wrong_usage("name exactly one log, or one folder of logs");
    const struct lk_selection *selection = lk_cli_selection();

    /* Each trace record names its own host. */
    struct lk_read_options reading = {.skips_hosts = true, .reads_events = !selection->has_modules};
    struct lekha_log *log;
    enum lekha_status status = lk_open_with(argv[first], reading, &log) ?: lk_list_trace(&log, selection, &wanted);
    return lk_cli_finish(log, status);
}
