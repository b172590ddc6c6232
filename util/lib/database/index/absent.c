/* Takes the place of this folder in a build without SQLite. Nothing else of database.h is reached then. */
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
    return lk_database_open(name, index);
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
