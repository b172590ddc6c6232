/* Takes the place of all that needs SQLite in a build without it. No index can be opened then. */
#include "database/archive/load.h"
#include "database/database.h"

#define UNUSED __attribute__((unused))

const bool lk_has_database = false;

static enum lekha_status refuse(struct lekha_log *index)
{
    return index ? lk_fail(&index->error, LEKHA_INVALID, "an index needs SQLite, and lekha was built without it")
                 : LEKHA_NO_MEMORY;
}

enum lekha_status lk_database_open(const char *path, struct lekha_log **index)
{
    return refuse(*index = lk_log_new(path, -1));
}

enum lekha_status lk_database_open_temporary(const char *name, struct lekha_log **index)
{
    if (!(*index = lk_log_new(name, -1)))
        return LEKHA_NO_MEMORY;
    return lk_fail(&(*index)->error, LEKHA_INVALID,
                   "choosing, grouping or pairing jobs needs SQLite, and lekha was built without it");
}

enum lekha_status lk_database_add(struct lekha_log *index, char *const *paths UNUSED, size_t count UNUSED,
                                  struct lk_indexing *indexing UNUSED)
{
    return refuse(index);
}

enum lekha_status lk_database_number_jobs(struct lekha_log *index)
{
    return refuse(index);
}

enum lekha_status lk_archive_report_read(struct lekha_log *index, struct lk_archive_report *report UNUSED)
{
    return refuse(index);
}

enum lekha_status lk_archive_list_jobs(struct lekha_log *index, const struct lk_job_filter *filter UNUSED,
                                       void (*visit)(void *context, const struct lk_listed_job *job) UNUSED,
                                       void *context UNUSED)
{
    return refuse(index);
}

enum lekha_status lk_archive_visit_job(struct lekha_log *index, int64_t job UNUSED,
                                       const struct lekha_table *table UNUSED, int limit UNUSED,
                                       void (*visit)(void *context, const union lk_derived_row *row) UNUSED,
                                       void *context UNUSED)
{
    return refuse(index);
}

enum lekha_status lk_compare_periods(struct lk_period_comparison *comparison)
{
    return refuse(comparison->indexes[LK_AFTER]);
}
