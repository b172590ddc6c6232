#include "database/tables.h"

#include "database/database.h"
#include "dataset/inputs.h"
#include "dataset/merge.h"
#include "formats/index_file.h"
#include "query/window.h"
#include "report/derived.h"

#include <fcntl.h>
#include <sys/stat.h>

/* Up to this many logs, a merge is as quick as a temporary index and takes little memory. */
enum { MAX_MERGED_LOGS = 32 };

/* A report on merged logs has more detail than one on an index, so reports merge up to this many logs. */
enum { MAX_LOGS_OF_WORKFLOW = 1000 };

bool lk_is_index_file(const char *path)
{
    struct stat status;
    int fd = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    bool is_index = fd >= 0 && lk_is_index(fd);
    if (fd >= 0)
        close(fd);
    return is_index;
}

bool lk_is_archive_of_jobs(char *const *paths, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (lk_is_index_file(paths[i]))
            return true;
    return lk_has_database && lk_has_more_logs(paths, count, MAX_LOGS_OF_WORKFLOW);
}

enum lekha_status lk_select_and_derive(struct lekha_log **log, const struct lk_selection *selection)
{
    return lk_merge_note_origins(*log) ?: (selection ? lk_select(log, selection) : LEKHA_OK) ?: lk_add_derived_tables(log);
}

static enum lekha_status open_index(const char *path, size_t count, struct lk_table_request request,
                                    struct lekha_log **log)
{
    enum lekha_status status = lk_database_open(path, log);
    if (status == LEKHA_OK && count > 1)
        return lk_fail(&(*log)->error, LEKHA_INVALID,
                       "an index cannot be read together with other inputs; add those to it with lekha-index");
    if (status == LEKHA_OK && lk_is_selecting(request.selection))
        return lk_fail(&(*log)->error, LEKHA_INVALID,
                       "an index holds only totals, so options such as --path and --time need the logs themselves; to "
                       "choose rows of the index, use WHERE in lekha-query");
    return status;
}

enum lekha_status lk_open_tables(char *const *paths, size_t count, struct lk_table_request request,
                                 struct lekha_log **log)
{
    for (size_t i = 0; i < count; i++)
        if (lk_is_index_file(paths[i]))
            return open_index(paths[i], count, request, log);

    if (lk_has_database && request.wants != LK_WANTS_ANY_TABLE && lk_has_more_logs(paths, count, MAX_MERGED_LOGS)) {
        struct lk_indexing indexing = {request.selection, .lists_jobs = request.wants == LK_WANTS_JOBS};
        return lk_database_open_temporary(count == 1 ? paths[0] : "the inputs", log)
                   ?: lk_database_add(*log, paths, count, &indexing) ?: lk_database_number_jobs(*log);
    }
    bool ignores_ranks = request.ignores_ranks && !(request.selection && request.selection->ranks.size);
    struct lk_read_options options = {.skips_idle_ranks = request.wants != LK_WANTS_ANY_TABLE || ignores_ranks};
    enum lekha_status status = lk_open_inputs(paths, count, options, request.skips_unreadable, log);
    if (status != LEKHA_OK || request.wants != LK_WANTS_DERIVED_TABLES || !lk_is_selecting(request.selection))
        return status ?: lk_select_and_derive(log, request.selection);
    /* Unlike the other tables, totals get the selected ranks' part of the records of all ranks. */
    return lk_merge_note_origins(*log) ?: lk_select_for_summary(log, request.selection) ?: lk_add_derived_tables(log);
}
