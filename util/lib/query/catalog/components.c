#include "query/catalog.h"

#include "base/order.h"
#include "format/hash.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

struct tau_run {
    struct lk_jobs_row *job;
    const char *input, *name;
    size_t operand;
};

const char *lk_component_of(const struct lk_jobs_row *job)
{
    return job->component && *job->component ? job->component : "unknown";
}

/* `counts` has a size_t for each name: the number of jobs that have it. */
static void count_name(struct lk_map *counts, const char *name)
{
    size_t *count = LK_MAP_ENTRY(*counts, size_t, lk_name_id(name));
    if (count)
        ++*count;
}

static bool is_shared(const struct lk_map *counts, const char *name)
{
    const size_t *count = LK_MAP_FIND(*counts, size_t, lk_name_id(name));
    return count && *count > 1;
}

/* Frees the map, and returns whether memory sufficed for it. */
static bool release(struct lk_map *map)
{
    bool has_memory = !map->items.failed;
    lk_map_free(map);
    return has_memory;
}

/* Jobs that share a scheduler's id too are told apart by their number in the log. */
static bool rename_job(struct lk_catalog *catalog, struct lk_jobs_row *job, struct lk_map *taken)
{
    char *name =
        lk_arena_format(&catalog->texts, "%s.%" PRId64 ".%" PRId64, lk_component_of(job), job->job_id, job->job);
    if (!name)
        return false;
    char *number = strrchr(name, '.');
    if (job->job_id >= 0 && lk_index_find(&taken->keys, lk_hash(name, (size_t)(number - name), 0)) < 0)
        *number = '\0';
    job->component = name;
    return LK_MAP_ENTRY(*taken, size_t, lk_name_id(name));
}

bool lk_split_components(struct lk_catalog *catalog)
{
    struct lk_map counts = {0};
    LK_EACH_ROW(catalog, jobs, job)
        count_name(&counts, lk_component_of(job));
    LK_EACH(struct lk_jobs_row, job, catalog->rows[LK_TABLE_INDEX_jobs])
        if (is_shared(&counts, lk_component_of(job)))
            counts.items.failed |= !rename_job(catalog, job, &counts);
    return release(&counts);
}

/* Finds the next job of TAU's, from row *at of the metadata. */
static bool next_tau_run(struct lk_catalog *catalog, size_t *at, struct tau_run *run)
{
    while (*at < LK_CATALOG_COUNT(catalog, metadata)) {
        const struct lk_metadata_row *row = &LK_CATALOG_ROWS(catalog, metadata)[(*at)++];
        if (row->process >= 0 || !row->key || !row->value || strcmp(row->key, LEKHA_TAU_INPUT_KEY) != 0)
            continue;
        *run = (struct tau_run){(struct lk_jobs_row *)lk_catalog_job(catalog, row->job), row->value, row->value, 0};
        if (run->job)
            return true;
    }
    return false;
}

/* Returns the program's name, or NULL if the user named the job. A name from an earlier merge does not count. */
static const char *default_name(const struct lk_catalog *catalog, const struct tau_run *run)
{
    const struct lk_processes_row *first = lk_catalog_process(catalog, run->job->job, 0);
    const char *program = first && first->executable ? basename(first->executable) : NULL;
    const char *name = lk_component_of(run->job);
    return program && (strcmp(name, program) == 0 || strcmp(name, run->input) == 0) ? program : NULL;
}

bool lk_separate_tau_runs(struct lk_catalog *catalog)
{
    struct lk_map counts = {0};
    struct tau_run run;
    for (size_t at = 0; next_tau_run(catalog, &at, &run);)
        if (default_name(catalog, &run))
            count_name(&counts, default_name(catalog, &run));
    for (size_t at = 0; next_tau_run(catalog, &at, &run);)
        if (default_name(catalog, &run) && is_shared(&counts, default_name(catalog, &run)))
            run.job->component = run.input;
    return release(&counts);
}

/* Finds the path that is the run's input, or else the innermost that holds it. `operands` has their numbers. */
static bool place_run(struct tau_run *run, const struct lk_map *operands, char *const *paths)
{
    const char *input = run->input;
    for (size_t length = strlen(input); length; length--) {
        bool is_boundary = !input[length] || input[length] == '/' || input[length - 1] == '/';
        const size_t *number = is_boundary ? LK_MAP_FIND(*operands, size_t, lk_hash(input, length, 0)) : NULL;
        if (!number)
            continue;
        run->operand = *number;
        struct stat status;
        if (input[length] && (stat(paths[run->operand], &status) || !S_ISDIR(status.st_mode)))
            run->name = input + length + strspn(input + length, "/");
        run->name = *run->name ? run->name : input;
        return true;
    }
    return false;
}

static int by_operand(const void *left, const void *right)
{
    const struct tau_run *a = left, *b = right;
    return LK_COMPARE(a->operand, b->operand) ?: strverscmp(a->input, b->input);
}

bool lk_name_tau_runs(struct lk_catalog *catalog, char *const *paths, size_t count, struct lk_buffer *names)
{
    struct lk_map operands = {0}, counts = {0};
    struct lk_buffer runs = {0};
    for (size_t i = 0; i < count; i++)
        lk_map_entry(&operands, lk_name_id(paths[i]), &i, sizeof i);
    struct tau_run found;
    for (size_t at = 0; next_tau_run(catalog, &at, &found);)
        if (place_run(&found, &operands, paths) && lk_buffer_add(&runs, &found, sizeof found))
            count_name(&counts, found.name);
    LK_SORT(runs, struct tau_run, by_operand);
    LK_EACH(struct tau_run, run, runs) {
        run->job->component = is_shared(&counts, run->name) ? run->input : run->name;
        lk_buffer_add(names, &run->job->component, sizeof(const char *));
    }
    names->failed |= runs.failed;
    names->failed |= !release(&operands);
    names->failed |= !release(&counts);
    lk_buffer_free(&runs);
    return !names->failed;
}
