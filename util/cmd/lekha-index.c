#include "base/heap.h"
#include "cmd/cli.h"
#include "database/database.h"
#include "job/identity.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static const char *path;

static const struct lk_option options[] = {
    {"output", 'o', "INDEX", "The index to add to; it is created if it does not exist", .value = &path},
    {0},
};

static const struct lk_cli_command command = {
    "lekha-index",
    "-o INDEX IN...",
    "Builds an index of many logs: an SQLite file with the totals of each job, from which lekha-report, lekha-diff "
    "and\n"
    "lekha-query answer quickly. IN is a log or a folder of logs. Running it again reads only new and changed\n"
    "logs. Under mpirun or srun, the ranks share the work.",
    "lekha-index -o site.db /var/log/lekha",
    options,
    false,
};

static void check_input(const char *input)
{
    struct stat status;
    if (strcmp(input, "-") == 0 || (stat(input, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)))
        lk_cli_wrong_usage(
            "'%s' is not a file or a folder; save the log to a file first, since an index refers to its logs by path",
            input);
}

static enum lk_exit help_first_rank(int64_t rank)
{
    struct lk_error error = {.subject = path};
    bool has_joined;
    if (lk_database_help(path, &has_joined, &error) != LEKHA_OK) {
        lk_cli_say("%s", error.message);
        return LK_EXIT_FAILED;
    }
    if (!has_joined)
        lk_cli_say(
            "rank %" PRId64
            " did nothing, as it found no sign of rank 0 beside %s; put the index in a folder that all nodes share",
            rank, path);
    return LK_EXIT_DONE;
}

int main(int argc, char **argv)
{
    int first = lk_cli_parse(&command, argc, argv);
    if (!path || !*path || strcmp(path, "-") == 0)
        lk_cli_wrong_usage("name the index's file with -o, as in -o site.db");
    if (first == argc)
        lk_cli_wrong_usage("name the logs to read");
    for (int i = first; i < argc; i++)
        check_input(argv[i]);
    signal(SIGXFSZ, SIG_IGN);
    lk_keep_memory_between_logs();

    struct lk_launched_rank own = lk_launched_rank();
    if (own.rank > 0)
        return help_first_rank(own.rank);
    struct lekha_log *index;
    struct lk_indexing indexing = {.helpers = own.size > 1 ? own.size - 1 : 0};
    enum lekha_status status = lk_database_open_to_add(path, &index);
    status = status ?: lk_database_add(index, argv + first, (size_t)(argc - first), &indexing);
    if (status == LEKHA_OK && indexing.unreadable && !indexing.read && !indexing.unchanged)
        status = lk_fail(&index->error, LEKHA_NOT_A_LOG, "nothing was added, as no log could be read");
    enum lk_exit result = lk_cli_finish(index, status);
    if (status == LEKHA_OK)
        printf("logs read: %zu (%zu damaged), unreadable: %zu, files unchanged: %zu, jobs in the index: %zu\n",
               indexing.read, indexing.damaged, indexing.unreadable, indexing.unchanged, indexing.jobs);
    return result;
}
