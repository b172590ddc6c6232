#include "cmd/selection.h"
#include "dataset/inputs.h"
#include "export/listing.h"

static struct lk_counter_options wanted;
static bool wants_all, shows_incomplete;

static const struct lk_option options[] = {
    {"base", 0, NULL, "Print every counter of every record; the default", .flag = &wanted.base},
    {"total", 0, NULL, "Print each counter's total over all records of a module", .flag = &wanted.total},
    {"file", 0, NULL, "Count the files that were read, written, shared or used by one rank", .flag = &wanted.file},
    {"perf", 0, NULL, "Print the I/O rate, as limited by the slowest rank", .flag = &wanted.perf},
    {"all", 0, NULL, "Print all four of the above", .flag = &wants_all},
    {"file-list", 0, NULL, "Print a line for each file, with its ranks and times", .flag = &wanted.file_list},
    {"file-list-detailed", 0, NULL, "Like --file-list, with timestamps, opens, access sizes and bytes",
     .flag = &wanted.file_list_detailed},
    {"regions", 0, NULL, "Print the regions and counters that the program annotated", .flag = &wanted.regions},
    {"mpi", 0, NULL, "Print MPI communication by rank, function, call site and pair of ranks", .flag = &wanted.mpi},
    {"extra", 0, NULL, "Also print the counters and tables that Darshan lacks, and each process",
     .flag = &wanted.extra},
    {"per-rank", 0, NULL, "For a file that all ranks share, print each rank's record instead of one of rank -1",
     .flag = &wanted.per_rank},
    {"show-incomplete", 0, NULL, "Has no effect: incomplete modules are always printed (for Darshan's scripts)",
     .flag = &shows_incomplete},
    {.more = lk_selection_options},
};

static const struct lk_cli_command command = {
    .name = "lekha-parser",
    .usage = "[OPTION]... LOG",
    .summary =
        "Prints the counters of a lekha or Darshan log as text, in the format of darshan-parser. For a summary of the\n"
        "run, use lekha-report.",
    .example = "lekha-parser --total --module POSIX --path '*.h5' run.lekha",
    .options = options,
};

int main(int argc, char **argv)
{
    int first = lk_cli_parse(&command, argc, argv);
    if (argc - first != 1)
        lk_cli_wrong_usage("name exactly one log, or one folder of logs");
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
