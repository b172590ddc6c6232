#include "query/catalog/components.h"

#include "base/order.h"
#include "format/hash.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* The names that jobs have, and those that several have. */
struct name_counts {
    struct lk_index names, shared;
};

struct tau_run {
    struct lk_jobs_row *job;
    const char *input, *name;
    size_t operand;
};

const char *lk_component_of(const struct lk_jobs_row *job)
{
    return job->component && *job->component ? job->component : "unknown";
}

static bool count_name(struct name_counts *counts, const char *name)
{
    uint64_t key = lk_name_id(name);
    return lk_index_add(lk_index_find(&counts->names, key) < 0 ? &counts->names : &counts->shared, key) >= 0;
}

static bool is_shared(const struct name_counts *counts, const char *name)
{
    return lk_index_find(&counts->shared, lk_name_id(name)) >= 0;
}

static void free_name_counts(struct name_counts *counts)
{
    lk_index_free(&counts->names);
    lk_index_free(&counts->shared);
}

/* Jobs that share a scheduler's id too are told apart by their number in the log. */
static bool rename_job(struct lk_catalog *catalog, struct lk_jobs_row *job, struct lk_index *taken)
{
    char *name =
        lk_arena_format(&catalog->texts, "%s.%" PRId64 ".%" PRId64, lk_component_of(job), job->job_id, job->job);
    if (!name)
        return false;
    char *number = strrchr(name, '.');
    if (job->job_id >= 0 && lk_index_find(taken, lk_hash(name, (size_t)(number - name), 0)) < 0)
        *number = '\0';
    job->component = name;
    return lk_index_add(taken, lk_name_id(name)) >= 0;
}

bool lk_split_components(struct lk_catalog *catalog)
{
    struct lk_jobs_row *jobs = LK_CATALOG_ROWS(catalog, jobs);
    struct name_counts counts = {0};
    bool done = true;
    for (size_t i = 0; done && i < LK_CATALOG_COUNT(catalog, jobs); i++)
        done = count_name(&counts, lk_component_of(&jobs[i]));
    for (size_t i = 0; done && i < LK_CATALOG_COUNT(catalog, jobs); i++)
        if (is_shared(&counts, lk_component_of(&jobs[i])))
            done = rename_job(catalog, &jobs[i], &counts.names);
    free_name_counts(&counts);
    return done;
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
    struct name_counts counts = {0};
    struct tau_run run;
    bool done = true;
    for (size_t at = 0; done && next_tau_run(catalog, &at, &run);)
        done = !default_name(catalog, &run) || count_name(&counts, default_name(catalog, &run));
    for (size_t at = 0; done && next_tau_run(catalog, &at, &run);)
        if (default_name(catalog, &run) && is_shared(&counts, default_name(catalog, &run)))
            run.job->component = run.input;
    free_name_counts(&counts);
    return done;
}

/* Finds the path that is the run's input, or else the innermost that holds it. `operands` numbers their hashes. */
static bool place_run(struct tau_run *run, const struct lk_index *operands, const size_t *firsts, char *const *paths)
{
    const char *input = run->input;
    for (size_t length = strlen(input); length; length--) {
        bool is_boundary = !input[length] || input[length] == '/' || input[length - 1] == '/';
        ssize_t number = is_boundary ? lk_index_find(operands, lk_hash(input, length, 0)) : -1;
        if (number < 0)
            continue;
        run->operand = firsts[number];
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

static bool list_runs(struct lk_catalog *catalog, char *const *paths, size_t count, struct lk_buffer *runs)
{
    struct lk_index operands = {0};
    size_t *firsts = calloc(count + 1, sizeof *firsts);
    bool done = firsts;
    for (size_t i = count; done && i-- > 0;) {
        ssize_t number = lk_index_add(&operands, lk_name_id(paths[i]));
        if ((done = number >= 0))
            firsts[number] = i;
    }
    struct tau_run run;
    for (size_t at = 0; done && next_tau_run(catalog, &at, &run);)
        done = !place_run(&run, &operands, firsts, paths) || lk_buffer_add(runs, &run, sizeof run);
    LK_SORT(*runs, struct tau_run, by_operand);
    lk_index_free(&operands);
    free(firsts);
    return done;
}

bool lk_name_tau_runs(struct lk_catalog *catalog, char *const *paths, size_t count, struct lk_buffer *names)
{
    struct lk_buffer list = {0};
    struct name_counts counts = {0};
    bool done = list_runs(catalog, paths, count, &list);
    struct tau_run *runs = LK_ITEMS(list, struct tau_run);
    for (size_t i = 0; done && i < LK_ITEM_COUNT(list, struct tau_run); i++)
        done = count_name(&counts, runs[i].name);
    for (size_t i = 0; done && i < LK_ITEM_COUNT(list, struct tau_run); i++) {
        runs[i].job->component = is_shared(&counts, runs[i].name) ? runs[i].input : runs[i].name;
        done = lk_buffer_add(names, &runs[i].job->component, sizeof(const char *));
    }
    free_name_counts(&counts);
    lk_buffer_free(&list);
    return done;
}
