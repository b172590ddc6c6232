/*
 * Which component fed which. For each file that a job read, it looks for jobs that wrote it under any earlier name,
 * after it was last emptied, removed or replaced.
 */
#include "base/order.h"
#include "format/hash.h"
#include "report/summary/file_history.h"

#include <string.h>

/* Folders renamed into each other can give a file any number of earlier names. Renames of files cannot. */
enum { MAX_NAMES_BY_FOLDER = 1024 };

/* A name that the data had. Times are seconds since 1970. */
struct alias {
    uint64_t id;
    const char *name;
    double opened, read; /* The name must have lasted until the first, and the content until the second. */
    double since, until; /* Writes count if they ended after the first, and began before the second. */
    const struct lk_jobs_row *renamer; /* The job that renamed it at an unknown time, or NULL. */
};

/* A way from a name back to another. They are chained by name: `next` is a number plus 1, or 0. */
struct origin {
    const struct lk_rename *rename;
    bool is_reversed; /* It leads from the old name of a hard link to the new one. */
    size_t next;
};

struct flow_search {
    struct lk_summary *summary;
    struct lk_file_history history;
    struct lk_buffer origins;
    struct lk_map first_origin;          /* A link for each id. */
    struct lk_map flows;                 /* struct lk_flow, by pair. */
    const struct lk_job_file **credited; /* For each component, the last file of which it was a producer. */

    struct lk_map aliases; /* These two serve one file at a time. */
    struct lk_arena texts;
};

static bool check(const struct flow_search *search, bool has_memory)
{
    return lk_records_check(&search->summary->records, has_memory);
}

static void credit(struct flow_search *search, size_t producer, const struct lk_job_file *file)
{
    const struct lk_summary *summary = search->summary;
    struct lk_flow fresh = {.producer = producer, .consumer = summary->jobs[file->job].component};
    if (producer == fresh.consumer || search->credited[producer] == file)
        return;
    search->credited[producer] = file;
    struct lk_flow_file part = {lekha_name(summary->log, file->id) ?: "",
                                lk_or_zero(lk_file_measure(summary, file, LK_ROLE_BYTES_READ)),
                                lk_or_zero(lk_all_uses(summary, file).measures[LK_ROLE_BYTES_MAPPED])};
    struct lk_flow *flow = lk_map_entry(&search->flows, lk_key_pair(producer, fresh.consumer), &fresh, sizeof fresh);
    if (check(search, flow && lk_buffer_add(&flow->files, &part, sizeof part)) && flow) {
        flow->read.calls += lk_or_zero(lk_file_measure(summary, file, LK_ROLE_READS));
        flow->read.bytes += part.bytes;
        flow->mapped_bytes += part.mapped_bytes;
    }
}

/* Whether any write of the run that begins at `first` falls into the alias's time. */
static bool has_write_in_time(const struct lk_file_write *writes, size_t first, const struct alias *alias)
{
    size_t end = writes[first].run_end, low = LK_LOWER_BOUND(i, first, end, writes[i].when.last < alias->since);
    /* What another job wrote under a temporary name, and renamed itself, went elsewhere. */
    for (; alias->renamer && low < end && writes[low].is_renamed_away && writes[low].earliest_start <= alias->until;
         low++)
        if (writes[low].job->row == alias->renamer)
            return writes[low].when.first <= alias->until;
    return low < end && writes[low].earliest_start <= alias->until;
}

static void credit_writers(struct flow_search *search, const struct alias *alias, const struct lk_job_file *file)
{
    const struct lk_file_write *writes = LK_ITEMS(search->history.writes, struct lk_file_write);
    const size_t *first = LK_MAP_FIND(search->history.first_writes, size_t, alias->id);
    size_t count = LK_ITEM_COUNT(search->history.writes, struct lk_file_write);
    for (size_t i = first ? *first : count; i < count && writes[i].id == alias->id; i = writes[i].run_end)
        if (has_write_in_time(writes, i, alias))
            credit(search, writes[i].job->component, file);
}

static struct alias alias_before(const struct flow_search *search, const struct alias *alias,
                                 const struct origin *origin)
{
    const struct lk_rename *rename = origin->rename;
    uint64_t id = origin->is_reversed ? rename->to : rename->from;
    struct alias before = {id, lekha_name(search->summary->log, id), .since = -INFINITY, .until = alias->until};
    /* Of several equal renames, the last counts if the reader came after it, and else any may. */
    double moment = rename->is_timed && rename->when.last <= alias->opened ? rename->when.last : rename->when.first;
    before.opened = before.read = nextafter(moment, -INFINITY);
    before.renamer = rename->is_timed ? NULL : rename->job;
    if (origin->is_reversed)
        before.since = fmax(alias->since, rename->when.first);
    before.until =
        fmin(before.until, rename->kind == LEKHA_HARD_LINK ? lk_next_removed(&search->history, id, rename->when.last)
                                                           : rename->when.last);
    return before;
}

/* Adds the names from which `target` was renamed. It is the alias itself, or a folder that `rest` follows in it. */
static void follow_renames(struct flow_search *search, const struct alias *alias, uint64_t target, const char *rest)
{
    const size_t *first = LK_MAP_FIND(search->first_origin, size_t, target);
    const struct origin *origin;
    for (size_t link = first ? *first : 0; link; link = origin->next) {
        origin = &LK_ITEMS(search->origins, struct origin)[link - 1];
        struct lk_interval when = origin->rename->when;
        double since = origin->is_reversed ? lk_last_removed(&search->history, target, alias->opened) : alias->since;
        if (when.first > alias->until || when.last < since)
            continue;
        struct alias before = alias_before(search, alias, origin);
        if (*rest && (!before.name || search->aliases.keys.count > MAX_NAMES_BY_FOLDER))
            continue;
        if (*rest) {
            before.name = lk_arena_format(&search->texts, "%s%s", before.name, rest);
            if (!check(search, before.name))
                return;
            before.id = lk_name_id(before.name);
        }
        check(search, lk_map_entry(&search->aliases, lk_key_pair(before.id, link), &before, sizeof before));
    }
}

#define EACH_FOLDER(slash, search, alias)                                                  \
    for (const char *slash = (search)->summary->renames.has_folders ? (alias).name : NULL; \
         slash && *slash && (slash = strchr(slash + 1, '/'));)

static void visit(struct flow_search *search, struct alias alias, const struct lk_job_file *file)
{
    const struct lk_file_history *history = &search->history;
    alias.since = fmax(alias.since, fmax(lk_last_emptied(history, alias.id, alias.read),
                                         lk_last_removed(history, alias.id, alias.opened)));
    EACH_FOLDER(slash, search, alias)
    alias.since =
        fmax(alias.since, lk_last_removed(history, lk_hash(alias.name, (size_t)(slash - alias.name), 0), alias.opened));
    credit_writers(search, &alias, file);
    follow_renames(search, &alias, alias.id, "");
    EACH_FOLDER(slash, search, alias)
    follow_renames(search, &alias, lk_hash(alias.name, (size_t)(slash - alias.name), 0), slash);
}

/* A mapping may be read at any time until the job ends. */
static struct alias reading_of(const struct flow_search *search, const struct lk_job_file *file, const double *measures)
{
    const struct lk_summary *summary = search->summary;
    const struct lk_jobs_row *job = summary->jobs[file->job].row;
    struct lk_interval run = lk_job_interval(job);
    bool is_mapped = measures[LK_ROLE_MAPPED] > 0;
    double opened = search->history.files[file - LK_MAP_ITEMS(summary->files, struct lk_job_file)].first_open;
    double read = run.first + lk_or_zero(measures[LK_ROLE_READ_START]), until = run.last;
    /* The clocks of nodes differ a little, and old logs give a job's start in whole seconds. */
    if (!is_mapped && measures[LK_ROLE_READ_END] > 0 && isfinite(run.first))
        until = run.first + measures[LK_ROLE_READ_END] + (job->start_nsec > 0 ? 1e-3 : 1);
    opened = opened ?: read;
    return (struct alias){
        file->id, lekha_name(summary->log, file->id), opened, is_mapped ? opened : fmax(opened, read), -INFINITY, until,
        NULL};
}

static void find_producers(struct flow_search *search, const struct lk_job_file *file)
{
    const struct lk_summary *summary = search->summary;
    struct lk_file_record all = lk_all_uses(summary, file);
    if (all.measures[LK_ROLE_MAPPED] <= 0 && lk_file_measure(summary, file, LK_ROLE_BYTES_READ) <= 0)
        return;
    visit(search, reading_of(search, file, all.measures), file);
    for (size_t next = 0; next < search->aliases.keys.count && !summary->records.status; next++)
        visit(search, LK_MAP_ITEMS(search->aliases, struct alias)[next], file);
    lk_map_free(&search->aliases);
    lk_arena_free(&search->texts);
}

static void add_origin(struct flow_search *search, uint64_t id, const struct lk_rename *rename, bool is_reversed)
{
    size_t *first = LK_MAP_ENTRY(search->first_origin, size_t, id);
    if (check(search, first && lk_buffer_add(&search->origins, &(struct origin){rename, is_reversed, *first},
                                             sizeof(struct origin))))
        *first = LK_ITEM_COUNT(search->origins, struct origin);
}

static int by_pair(const void *left, const void *right)
{
    const struct lk_flow *a = left, *b = right;
    return LK_COMPARE(a->producer, b->producer) ?: LK_COMPARE(a->consumer, b->consumer);
}

void lk_sort_flows(struct lk_summary *summary)
{
    LK_SORT(summary->flows, struct lk_flow, by_pair);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct lk_flow_file *)a)->name, ((const struct lk_flow_file *)b)->name);
}

static void add_up_by_name(struct lk_buffer *files)
{
    LK_SORT(*files, struct lk_flow_file, by_name);
    struct lk_flow_file *sums = LK_ITEMS(*files, struct lk_flow_file);
    size_t kept = 0;
    LK_EACH(const struct lk_flow_file, file, *files) {
        if (!kept || by_name(&sums[kept - 1], file) != 0) {
            sums[kept++] = *file;
        } else {
            sums[kept - 1].bytes += file->bytes;
            sums[kept - 1].mapped_bytes += file->mapped_bytes;
        }
    }
    files->size = kept * sizeof *sums;
}

void lk_find_flows(struct lk_summary *summary)
{
    if (summary->component_count < 2)
        return;
    struct flow_search search = {summary, .credited = calloc(summary->component_count, sizeof(void *))};
    if (!search.credited) {
        check(&search, false);
        return;
    }
    lk_file_history_read(&search.history, summary);
    LK_EACH(const struct lk_rename, rename, summary->renames.all) {
        if (rename->kind != LEKHA_SYMBOLIC_LINK)
            add_origin(&search, rename->to, rename, false);
        if (rename->kind == LEKHA_HARD_LINK)
            add_origin(&search, rename->from, rename, true);
    }
    LK_EACH(const struct lk_job_file, file, summary->files.items)
        if (!summary->records.status && !file->is_duplicate)
            find_producers(&search, file);
    summary->flows = search.flows.items;
    LK_EACH(struct lk_flow, flow, summary->flows)
        add_up_by_name(&flow->files);
    lk_sort_flows(summary);
    lk_index_free(&search.flows.keys);
    lk_file_history_free(&search.history);
    lk_map_free(&search.first_origin);
    lk_buffer_free(&search.origins);
    free(search.credited);
}
