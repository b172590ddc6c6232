#include "report/flow.h"

#include "base/map.h"
#include "base/order.h"
#include "format/hash.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Folders renamed into each other can give a file any number of earlier names. Renames of files cannot. */
enum { MAX_NAMES_BY_FOLDER = 1024 };

/* Numbers listed under a key, the latest first. */
struct lists {
    struct lk_map heads; /* ssize_t */
    struct lk_buffer links;
};

struct link {
    size_t item;
    ssize_t next;
};

/* A name that the data had, until a time in seconds since 1970 at the latest. */
struct alias {
    uint64_t id;
    const char *name;
    double until;
    const struct lk_workflow_job *renamer; /* NULL for the name under which it was read. */
};

struct search {
    const struct lk_workflow *workflow;
    struct lists writers; /* Numbers of file uses, by file. */
    struct lists renames; /* By target. */
    struct lk_map flows;  /* struct lk_flow, by pair. */
    size_t *credited;     /* For each component, the number + 1 of the last use for which it was a producer. */
    bool failed;

    struct lk_map aliases; /* These two serve one use at a time. */
    struct lk_arena texts;
};

static bool list_add(struct lists *lists, uint64_t key, size_t item)
{
    ssize_t *head = lk_map_entry(&lists->heads, key, &(ssize_t){-1}, sizeof *head);
    if (!head || !lk_buffer_add(&lists->links, &(struct link){item, *head}, sizeof(struct link)))
        return false;
    *head = (ssize_t)LK_ITEM_COUNT(lists->links, struct link) - 1;
    return true;
}

static const struct link *list_first(const struct lists *lists, uint64_t key)
{
    const ssize_t *head = LK_MAP_FIND(lists->heads, ssize_t, key);
    return head && *head >= 0 ? &LK_ITEMS(lists->links, struct link)[*head] : NULL;
}

static const struct link *list_next(const struct lists *lists, const struct link *link)
{
    return link->next < 0 ? NULL : &LK_ITEMS(lists->links, struct link)[link->next];
}

static void lists_free(struct lists *lists)
{
    lk_map_free(&lists->heads);
    lk_buffer_free(&lists->links);
}

/* The earliest and the latest that a time of a job can have been. Old logs give a start in whole seconds. */
static double earliest(const struct lk_workflow_job *job, double seconds)
{
    return job->start < 0 ? -INFINITY : (double)job->start / 1e6 + seconds;
}

static double latest(const struct lk_workflow_job *job, double seconds)
{
    if (job->start < 0 || (!seconds && job->end < 0))
        return INFINITY;
    return (seconds ? earliest(job, seconds) : (double)job->end / 1e6) + (job->row->start_nsec > 0 ? 1e-3 : 1);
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

static const struct lk_file_use *use_at(const struct search *search, size_t number)
{
    return &LK_ITEMS(search->workflow->files.uses, struct lk_file_use)[number];
}

static void credit(struct search *search, size_t producer, size_t consumer, size_t use, const char *name)
{
    if (producer == consumer || search->credited[producer] == use + 1)
        return;
    search->credited[producer] = use + 1;
    struct lk_flow fresh = {.producer = producer, .consumer = consumer};
    struct lk_flow *flow = lk_map_entry(&search->flows, lk_key_pair(producer, consumer), &fresh, sizeof fresh);
    search->failed |= !flow;
    if (!flow)
        return;
    flow->read.calls += use_at(search, use)->read.calls;
    flow->read.bytes += use_at(search, use)->read.bytes;
    search->failed |= !lk_buffer_add(&flow->files, &name, sizeof name);
}

/* What another job wrote under a temporary name, and renamed itself, went elsewhere. */
static bool is_source(const struct lk_file_use *written, const struct lk_workflow_job *writer,
                      const struct alias *alias)
{
    bool went_elsewhere = alias->renamer && alias->renamer != writer && written->is_renamed_away;
    return !went_elsewhere && earliest(writer, written->first_write) <= alias->until;
}

/* Adds the names from which `target` was renamed. It is the alias itself, or a folder that `rest` follows in it. */
static void follow_renames(struct search *search, const struct alias *alias, uint64_t target, const char *rest)
{
    const struct lk_workflow *workflow = search->workflow;
    for (const struct link *link = list_first(&search->renames, target); link;
         link = list_next(&search->renames, link)) {
        const struct lk_rename *rename = &LK_ITEMS(workflow->files.renames, struct lk_rename)[link->item];
        const struct lk_workflow_job *renamer = lk_workflow_job(workflow, rename->job);
        if (earliest(renamer, 0) > alias->until)
            continue;
        struct alias before = {rename->from, lekha_name(workflow->log, rename->from),
                               fmin(alias->until, latest(renamer, 0)), renamer};
        if (*rest) {
            if (!before.name || search->aliases.keys.count > MAX_NAMES_BY_FOLDER)
                continue;
            before.name = lk_arena_format(&search->texts, "%s%s", before.name, rest);
            search->failed |= !before.name;
            if (!before.name)
                return;
            before.id = lk_name_id(before.name);
        }
        search->failed |=
            !lk_map_entry(&search->aliases, lk_key_pair(before.id, (uintptr_t)renamer), &before, sizeof before);
    }
}

static void credit_writers(struct search *search, const struct alias *alias, size_t consumer, size_t use,
                           const char *name)
{
    const struct lists *writers = &search->writers;
    for (const struct link *link = list_first(writers, alias->id); link; link = list_next(writers, link)) {
        const struct lk_file_use *written = use_at(search, link->item);
        const struct lk_workflow_job *writer = lk_workflow_job(search->workflow, written->job);
        if (is_source(written, writer, alias))
            credit(search, writer->component, consumer, use, name);
    }
}

static void trace_back(struct search *search, size_t use, const struct lk_workflow_job *reader)
{
    const struct lk_file_use *read = use_at(search, use);
    const char *name = lekha_name(search->workflow->log, read->id);
    struct alias alias = {read->id, name, latest(reader, read->is_mapped ? 0 : read->last_read), NULL};
    for (size_t next = 0; !search->failed; alias = LK_MAP_ITEMS(search->aliases, struct alias)[next++]) {
        credit_writers(search, &alias, reader->component, use, name ?: "");
        follow_renames(search, &alias, alias.id, "");
        const char *slash = search->renames.links.size && alias.name && *alias.name ? alias.name : NULL;
        while (slash && (slash = strchr(slash + 1, '/')))
            follow_renames(search, &alias, lk_hash(alias.name, (size_t)(slash - alias.name), 0), slash);
        if (next == search->aliases.keys.count)
            break;
    }
    lk_map_free(&search->aliases);
    lk_arena_free(&search->texts);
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

static void put_in_order(struct lk_buffer *flows)
{
    for (size_t i = 0; i < LK_ITEM_COUNT(*flows, struct lk_flow); i++) {
        struct lk_buffer *files = &LK_ITEMS(*flows, struct lk_flow)[i].files;
        const char **names = LK_ITEMS(*files, const char *);
        size_t count = LK_ITEM_COUNT(*files, const char *), kept = 0;
        qsort(names, count, sizeof *names, by_name);
        for (size_t n = 0; n < count; n++)
            if (!kept || strcmp(names[kept - 1], names[n]) != 0)
                names[kept++] = names[n];
        files->size = kept * sizeof *names;
    }
    LK_SORT(*flows, struct lk_flow, by_pair);
}

/*
 * Thousands of jobs of one component may write one file. One whose first write is no earlier than that of the last one
 * listed, which is of its component, adds nothing.
 */
static void list_writer(struct search *search, size_t number, const struct lk_workflow_job *job)
{
    const struct lk_file_use *use = use_at(search, number);
    const struct link *head = list_first(&search->writers, use->id);
    const struct lk_file_use *last = head ? use_at(search, head->item) : NULL;
    const struct lk_workflow_job *other = last ? lk_workflow_job(search->workflow, last->job) : NULL;
    if (!other || other->component != job->component || last->is_renamed_away ||
        earliest(other, last->first_write) > earliest(job, use->first_write))
        search->failed |= !list_add(&search->writers, use->id, number);
}

enum lekha_status lk_flows_find(const struct lk_workflow *workflow, struct lk_buffer *flows)
{
    if (workflow->component_count < 2)
        return LEKHA_OK;
    struct search search = {.workflow = workflow, .credited = calloc(workflow->component_count, sizeof(size_t))};
    search.failed = !search.credited;
    size_t uses = LK_ITEM_COUNT(workflow->files.uses, struct lk_file_use);
    for (size_t i = 0; i < LK_ITEM_COUNT(workflow->files.renames, struct lk_rename) && !search.failed; i++) {
        const struct lk_rename *rename = &LK_ITEMS(workflow->files.renames, struct lk_rename)[i];
        search.failed = lk_workflow_job(workflow, rename->job) && !list_add(&search.renames, rename->to, i);
    }
    for (size_t i = 0; i < uses && !search.failed; i++) {
        const struct lk_file_use *use = use_at(&search, i);
        const struct lk_workflow_job *job = lk_workflow_job(workflow, use->job);
        if (job && use->written.bytes && can_carry_data(lekha_name(workflow->log, use->id)))
            list_writer(&search, i, job);
    }
    for (size_t i = 0; i < uses && !search.failed; i++) {
        const struct lk_file_use *use = use_at(&search, i);
        const struct lk_workflow_job *job = lk_workflow_job(workflow, use->job);
        if (job && (use->read.bytes || use->is_mapped))
            trace_back(&search, i, job);
    }
    *flows = search.flows.items;
    if (!search.failed)
        put_in_order(flows);
    lists_free(&search.writers);
    lists_free(&search.renames);
    lk_index_free(&search.flows.keys);
    free(search.credited);
    return search.failed ? lk_no_memory(&workflow->log->error) : LEKHA_OK;
}

void lk_flows_free(struct lk_buffer *flows)
{
    for (size_t i = 0; i < LK_ITEM_COUNT(*flows, struct lk_flow); i++)
        lk_buffer_free(&LK_ITEMS(*flows, struct lk_flow)[i].files);
    lk_buffer_free(flows);
}
