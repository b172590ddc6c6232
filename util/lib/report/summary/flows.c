/* Which component fed which. For each file that a job read, it looks for jobs that wrote it under any earlier name. */
#include "base/order.h"
#include "format/hash.h"
#include "report/summary/aggregates.h"

#include <string.h>

/* Folders renamed into each other can give a file any number of earlier names. Renames of files cannot. */
enum { MAX_NAMES_BY_FOLDER = 1024 };

/* Writes and renames are each chained by the file's id, the latest first. A link is a number plus 1, or 0. */
struct write {
    const struct lk_job_summary *job;
    double start; /* Of the first write, in seconds since 1970 at the earliest. */
    bool is_renamed_away;
    size_t next;
};

/* A name that the data had, until a time in seconds since 1970 at the latest. */
struct alias {
    uint64_t id;
    const char *name;
    double until;
    const struct lk_job_summary *renamer; /* NULL for the name under which it was read. */
};

struct flow_search {
    struct lk_summary *summary;
    struct lk_map first_write, first_rename; /* A link for each id. A rename is listed under its new name. */
    struct lk_buffer writes;
    size_t *next_rename;                 /* A link for each of the summary's renames. */
    struct lk_map flows;                 /* struct lk_flow, by pair. */
    const struct lk_job_file **credited; /* For each component, the last file of which it was a producer. */

    struct lk_map aliases; /* These two serve one file at a time. */
    struct lk_arena texts;
};

static bool check(const struct flow_search *search, bool has_memory)
{
    return lk_records_check(&search->summary->records, has_memory);
}

static size_t first_link(const struct lk_map *links, uint64_t id)
{
    const size_t *link = LK_MAP_FIND(*links, size_t, id);
    return link ? *link : 0;
}

/* The earliest and the latest that a time of a job can have been. Old logs give a start in whole seconds. */
static double earliest(const struct lk_job_summary *job, double seconds)
{
    return job->period.start < 0 ? -INFINITY : (double)job->period.start / LK_MICROSECONDS + seconds;
}

/* A time of 0 stands for the job's end. */
static double latest(const struct lk_job_summary *job, double seconds)
{
    if (job->period.start < 0 || (!seconds && job->period.end < 0))
        return INFINITY;
    return (seconds ? earliest(job, seconds) : (double)job->period.end / LK_MICROSECONDS) +
           (job->row->start_nsec > 0 ? 1e-3 : 1);
}

/* Every process has standard streams and devices of the same names, through which no data passes on. */
static bool can_carry_data(const char *name)
{
    static const char *const prefixes[] = {"<", "/proc/", "/sys/", "/dev/"};
    for (size_t i = 0; name && i < LK_COUNT_OF(prefixes); i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return strncmp(name, "/dev/shm/", strlen("/dev/shm/")) == 0;
    return true;
}

/* The file's records of all interfaces combined. That suits its timestamps and marks, but not its bytes. */
static struct lk_file_record all_uses(const struct lk_summary *summary, const struct lk_job_file *file)
{
    struct lk_file_record all = {.file = file->id};
    lk_row_clear(&lk_measures_table, all.measures);
    for (enum lk_interface_id i = 0; i < LK_INTERFACE_COUNT; i++)
        if (file->uses[i])
            lk_combine(&lk_measures_table, all.measures, lk_use_of(summary, file, i)->measures);
    return all;
}

static void credit(struct flow_search *search, size_t producer, const struct lk_job_file *file)
{
    const struct lk_summary *summary = search->summary;
    struct lk_flow fresh = {.producer = producer, .consumer = summary->jobs[file->job].component};
    if (producer == fresh.consumer || search->credited[producer] == file)
        return;
    search->credited[producer] = file;
    const char *name = lekha_name(summary->log, file->id) ?: "";
    struct lk_flow *flow = lk_map_entry(&search->flows, lk_key_pair(producer, fresh.consumer), &fresh, sizeof fresh);
    if (check(search, flow && lk_buffer_add(&flow->files, &name, sizeof name))) {
        flow->read.calls += lk_or_zero(lk_file_measure(summary, file, LK_ROLE_READS));
        flow->read.bytes += lk_or_zero(lk_file_measure(summary, file, LK_ROLE_BYTES_READ));
    }
}

static void credit_writers(struct flow_search *search, const struct alias *alias, const struct lk_job_file *file)
{
    const struct write *write;
    for (size_t link = first_link(&search->first_write, alias->id); link; link = write->next) {
        write = &LK_ITEMS(search->writes, struct write)[link - 1];
        /* What another job wrote under a temporary name, and renamed itself, went elsewhere. */
        bool went_elsewhere = alias->renamer && alias->renamer != write->job && write->is_renamed_away;
        if (!went_elsewhere && write->start <= alias->until)
            credit(search, write->job->component, file);
    }
}

/* Adds the names from which `target` was renamed. It is the alias itself, or a folder that `rest` follows in it. */
static void follow_renames(struct flow_search *search, const struct alias *alias, uint64_t target, const char *rest)
{
    const struct lk_summary *summary = search->summary;
    for (size_t link = first_link(&search->first_rename, target); link; link = search->next_rename[link - 1]) {
        const struct lk_rename *rename = &LK_MAP_ITEMS(summary->renames, struct lk_rename)[link - 1];
        const struct lk_job_summary *renamer = &summary->jobs[rename->job];
        struct alias before = {rename->from, lekha_name(summary->log, rename->from),
                               fmin(alias->until, latest(renamer, 0)), renamer};
        if (earliest(renamer, 0) > alias->until ||
            (*rest && (!before.name || search->aliases.keys.count > MAX_NAMES_BY_FOLDER)))
            continue;
        if (*rest) {
            before.name = lk_arena_format(&search->texts, "%s%s", before.name, rest);
            if (!check(search, before.name))
                return;
            before.id = lk_name_id(before.name);
        }
        check(search, lk_map_entry(&search->aliases, lk_key_pair(before.id, rename->job + 1), &before, sizeof before));
    }
}

static void find_producers(struct flow_search *search, const struct lk_job_file *file)
{
    const struct lk_summary *summary = search->summary;
    struct lk_file_record all = all_uses(summary, file);
    bool is_mapped = all.measures[LK_ROLE_MAPPED] > 0;
    if (!is_mapped && lk_file_measure(summary, file, LK_ROLE_BYTES_READ) <= 0)
        return;
    double until = latest(&summary->jobs[file->job], is_mapped ? 0 : lk_or_zero(all.measures[LK_ROLE_READ_END]));
    struct alias alias = {file->id, lekha_name(summary->log, file->id), until, NULL};
    for (size_t next = 0; !summary->records.status; alias = LK_MAP_ITEMS(search->aliases, struct alias)[next++]) {
        credit_writers(search, &alias, file);
        follow_renames(search, &alias, alias.id, "");
        const char *slash = summary->renames.keys.count && alias.name && *alias.name ? alias.name : NULL;
        while (slash && (slash = strchr(slash + 1, '/')))
            follow_renames(search, &alias, lk_hash(alias.name, (size_t)(slash - alias.name), 0), slash);
        if (next == search->aliases.keys.count)
            break;
    }
    lk_map_free(&search->aliases);
    lk_arena_free(&search->texts);
}

/* Thousands of jobs of a component may write one file. One that began no earlier than the last listed is left out. */
static void list_write(struct flow_search *search, const struct lk_job_file *file)
{
    const struct lk_summary *summary = search->summary;
    if (lk_file_measure(summary, file, LK_ROLE_BYTES_WRITTEN) <= 0 ||
        !can_carry_data(lekha_name(summary->log, file->id)))
        return;
    size_t *first = LK_MAP_ENTRY(search->first_write, size_t, file->id);
    if (!check(search, first))
        return;
    const struct lk_job_summary *job = &summary->jobs[file->job];
    struct lk_file_record all = all_uses(summary, file);
    struct write write = {job, earliest(job, lk_or_zero(all.measures[LK_ROLE_WRITE_START])),
                          all.measures[LK_ROLE_RENAMED_AWAY] > 0, *first};
    const struct write *last = *first ? &LK_ITEMS(search->writes, struct write)[*first - 1] : NULL;
    if ((!last || last->job->component != job->component || last->is_renamed_away || last->start > write.start) &&
        check(search, lk_buffer_add(&search->writes, &write, sizeof write)))
        *first = LK_ITEM_COUNT(search->writes, struct write);
}

static int by_pair(const void *left, const void *right)
{
    const struct lk_flow *a = left, *b = right;
    return LK_COMPARE(a->producer, b->producer) ?: LK_COMPARE(a->consumer, b->consumer);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void sort_distinct_names(struct lk_buffer *files)
{
    LK_SORT(*files, const char *, by_name);
    const char **names = LK_ITEMS(*files, const char *);
    size_t kept = 0;
    for (size_t i = 0; i < LK_ITEM_COUNT(*files, const char *); i++)
        if (!kept || strcmp(names[kept - 1], names[i]) != 0)
            names[kept++] = names[i];
    files->size = kept * sizeof *names;
}

void lk_find_flows(struct lk_summary *summary)
{
    if (summary->component_count < 2)
        return;
    struct flow_search search = {summary, .next_rename = calloc(summary->renames.keys.count + 1, sizeof(size_t)),
                                 .credited = calloc(summary->component_count, sizeof(void *))};
    bool has_memory = check(&search, search.next_rename && search.credited);
    for (size_t i = 0; has_memory && i < summary->renames.keys.count; i++) {
        size_t *first =
            LK_MAP_ENTRY(search.first_rename, size_t, LK_MAP_ITEMS(summary->renames, struct lk_rename)[i].to);
        if ((has_memory = check(&search, first))) {
            search.next_rename[i] = *first;
            *first = i + 1;
        }
    }
    LK_EACH(const struct lk_job_file, file, summary->files.items)
        if (has_memory && !file->is_duplicate)
            list_write(&search, file);
    LK_EACH(const struct lk_job_file, file, summary->files.items)
        if (has_memory && !file->is_duplicate)
            find_producers(&search, file);
    summary->flows = search.flows.items;
    LK_EACH(struct lk_flow, flow, summary->flows)
        sort_distinct_names(&flow->files);
    LK_SORT(summary->flows, struct lk_flow, by_pair);
    lk_index_free(&search.flows.keys);
    lk_map_free(&search.first_write);
    lk_map_free(&search.first_rename);
    lk_buffer_free(&search.writes);
    free(search.next_rename);
    free(search.credited);
}
