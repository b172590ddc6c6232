#include "cmd/selection.h"
#include "dataset/inputs.h"
#include "export/listing.h"

static struct lk_counter_options wanted;
static bool wants_all, shows_incomplete;

static const struct lk_option options[] = {
    {"base", 0, NULL, "Every counter of every record; the default", .flag = &wanted.base},
    {"total", 0, NULL, "Each counter over all records of a module", .flag = &wanted.total},
    {"file", 0, NULL, "Counts of files by their use", .flag = &wanted.file},
    {"perf", 0, NULL, "The I/O rate as limited by the slowest rank", .flag = &wanted.perf},
    {"all", 0, NULL, "The four above", .flag = &wants_all},
    {"file-list", 0, NULL, "A line for each file, with its ranks and times", .flag = &wanted.file_list},
    {"file-list-detailed", 0, NULL, "The same with timestamps, opens, access sizes and bytes",
     .flag = &wanted.file_list_detailed},
    {"regions", 0, NULL, "The program's own regions and counters, over all ranks and threads", .flag = &wanted.regions},
    {"mpi", 0, NULL, "MPI communication by rank, function, call site and pair of ranks", .flag = &wanted.mpi},
    {"extra", 0, NULL, "Also the counters and tables that Darshan lacks, and each process", .flag = &wanted.extra},
    {"per-rank", 0, NULL, "Each rank's own record of a file that all ranks share", .flag = &wanted.per_rank},
    {"show-incomplete", 0, NULL, "Accepted as in Darshan: incomplete modules are always printed",
     .flag = &shows_incomplete},
    {.more = lk_selection_options},
};

static const struct lk_cli_command command = {
    .name = "lekha-parser",
    .usage = "[OPTION]... LOG",
    .summary = "Prints the counters of a log as text, in the lines of darshan-parser.",
    .example = "lekha-parser --total --module POSIX --path '*.h5' run.lekha",
    .options = options,
};

int main(int argc, char **argv)
{
    int first = lk_cli_parse(&command, argc, argv);
    if (argc - first != 1)
        lk_cli_wrong_usage("give one log");
    const struct lk_selection *selection = lk_cli_selection();
    if (wants_all)
        wanted.base = wanted.total = wanted.file = wanted.perf = true;
    wanted.base |= !(wanted.total || wanted.file || wanted.perf || wanted.file_list || wanted.file_list_detailed ||
                     wanted.regions || wanted.mpi);

    struct lk_read_options reading = {.skips_hosts = !wanted.extra,
                                      .reads_records = wanted.base && !selection->has_modules};
    struct lekha_log *log;
    enum lekha_status status = lk_open_with(argv[first], reading, &log) ?: lk_list_counters(&log, selection, &wanted);
    return lk_cli_finish(log, status);
}
