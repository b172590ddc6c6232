#include "format/hash.h"
#include "query/catalog.h"

#include <stdlib.h>
#include <string.h>

size_t *lk_world_of_each_job(const struct lk_catalog *catalog)
{
    size_t count = LK_CATALOG_COUNT(catalog, jobs), *worlds = malloc((count + 1) * sizeof *worlds);
    if (!worlds)
        return NULL;
    for (size_t job = 0; job < count; job++)
        worlds[job] = job;
    struct lk_map leaders = {0};
    LK_EACH_ROW(catalog, metadata, row) {
        bool is_world = row->key && row->value && strcmp(row->key, LEKHA_WORLD_KEY) == 0;
        ssize_t job = is_world ? lk_index_find(&catalog->jobs, (uint64_t)row->job) : -1;
        const size_t *leader = job < 0 ? NULL : lk_map_entry(&leaders, lk_name_id(row->value), &job, sizeof *leader);
        if (leader)
            worlds[job] = *leader;
    }
    if (leaders.items.failed) {
        free(worlds);
        worlds = NULL;
    }
    lk_map_free(&leaders);
    return worlds;
}
