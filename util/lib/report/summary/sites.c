#include "base/order.h"
#include "base/quantity.h"
#include "base/short_name.h"
#include "format/hash.h"
#include "report/summary/aggregates.h"

#include <string.h>

/* No stack that was recorded is deeper, even with its inlined frames. */
enum { MAX_DEPTH = 2048 };

/* The calls of a job that have one stack, action and file. */
struct site_use {
    size_t job, place; /* `place` is an index into `places`. */
    uint64_t site, stack, function, id, parent_file;
    enum lekha_site_operation operation;
    double seconds, calls, bytes;
    bool is_estimate;
};

/* How the time of one site and action of a job divides among the ranks. The rows of a rank are adjacent. */
struct place_time {
    double total, slowest, of_last_rank;
    double on_files, weighted; /* Its time on files that have a weight, without that and with it. */
    int64_t last_rank;
};

struct linked_frame {
    struct lk_frame frame;
    uint64_t caller;
    size_t depth;
};

struct lk_sites {
    struct lk_buffer uses;  /* struct site_use, by job. */
    struct lk_map places;   /* struct place_time. */
    struct lk_map frames;   /* struct linked_frame, by stack. */
    struct lk_map io_times; /* double: the summed time of its sites of I/O, by job. */
    struct lk_map direct;   /* struct lk_direct_use, by job and file. */
    struct lk_index jobs_with_mpi;
    struct lk_arena texts;
};

/* Reading. */

#define NAME(records, table, column) lekha_name((records)->log, LK_CELL(records, table, column).u)

static void read_frame(struct lk_sites *sites, struct lk_records *records)
{
    size_t known = sites->frames.keys.count;
    struct linked_frame *linked =
        LK_MAP_ENTRY(sites->frames, struct linked_frame, LK_CELL(records, stack_frames, stack).u);
    if (!lk_records_check(records, linked) || sites->frames.keys.count == known)
        return;
    const char *function = NAME(records, stack_frames, function);
    uint64_t origin = LK_CELL(records, stack_frames, origin).u;
    linked->caller = LK_CELL(records, stack_frames, caller).u;
    linked->frame = (struct lk_frame){.function = function ? lk_short_name(&sites->texts, function) : NULL,
                                      .file = NAME(records, stack_frames, file),
                                      .object = NAME(records, stack_frames, object),
                                      .line = LK_CELL(records, stack_frames, line).i,
                                      .offset = LK_CELL(records, stack_frames, offset).i,
                                      .origin = origin <= LEKHA_FRAME_OF_USER ? origin : LEKHA_FRAME_OF_RUNTIME};
    lk_records_check(records, (linked->frame.label = lk_frame_label(&sites->texts, &linked->frame)) != NULL);
    linked->frame.function = function;
}

/* A caller's row comes before its callee's. Holding to that keeps a damaged log from making a circle. */
static void link_frames(struct lk_sites *sites)
{
    LK_EACH(struct linked_frame, linked, sites->frames.items) {
        const struct linked_frame *caller = LK_MAP_FIND(sites->frames, struct linked_frame, linked->caller);
        if (caller && caller < linked && caller->depth < MAX_DEPTH) {
            linked->frame.caller = &caller->frame;
            linked->depth = caller->depth + 1;
        }
    }
}

static uint64_t place_key(size_t owner, const struct site_use *use)
{
    return lk_key_pair(lk_key_pair(lk_key_pair(owner, use->site), use->function), use->operation);
}

static void read_use(struct lk_sites *sites, struct lk_records *records, struct lk_map *uses)
{
    uint64_t operation = LK_CELL(records, site_calls, operation).u;
    if (operation >= LEKHA_SITE_OPERATIONS)
        return;
    struct site_use row = {.job = records->job_index,
                           .site = LK_CELL(records, site_calls, site).u,
                           .stack = LK_CELL(records, site_calls, stack).u,
                           .function = LK_CELL(records, site_calls, function).u,
                           .id = LK_CELL(records, site_calls, id).u,
                           .parent_file = LK_CELL(records, site_calls, parent_file).u,
                           .operation = operation};
    struct place_time *place = LK_MAP_ENTRY(sites->places, struct place_time, place_key(row.job, &row));
    struct site_use *use =
        lk_map_entry(uses, lk_key_pair(lk_key_pair(place_key(row.job, &row), row.stack), row.id), &row, sizeof row);
    double *io_time = LK_MAP_ENTRY(sites->io_times, double, row.job);
    if (!lk_records_check(records, place && use && io_time))
        return;
    if (operation == LEKHA_SITE_MPI)
        lk_records_check(records, lk_index_add(&sites->jobs_with_mpi, row.job) >= 0);
    double seconds = lk_or_zero(LK_AMOUNT(records, site_calls, time));
    use->place = (size_t)(place - LK_MAP_ITEMS(sites->places, struct place_time));
    *io_time += operation == LEKHA_SITE_MPI ? 0 : seconds;
    use->seconds += seconds;
    use->calls += lk_or_zero(LK_AMOUNT(records, site_calls, calls));
    use->bytes += lk_or_zero(LK_AMOUNT(records, site_calls, bytes));
    use->is_estimate |= LK_CELL(records, site_calls, estimated).i > 0;
    place->of_last_rank = seconds + (place->last_rank == records->rank ? place->of_last_rank : 0);
    place->last_rank = records->rank;
    place->slowest = fmax(place->slowest, place->of_last_rank);
    place->total += seconds;
}

static int by_job(const void *left, const void *right)
{
    const struct site_use *a = left, *b = right;
    return LK_COMPARE(a->job, b->job) ?: LK_COMPARE(a->stack, b->stack) ?: LK_COMPARE(a->id, b->id);
}

static void sum_direct_uses(struct lk_sites *sites, struct lk_records *records)
{
    const uint64_t kinds[] = {[LEKHA_SITE_READ] = lk_name_id("read"), [LEKHA_SITE_WRITE] = lk_name_id("write")};
    LK_EACH(const struct site_use, use, sites->uses) {
        if (use->operation > LEKHA_SITE_WRITE || use->function != kinds[use->operation])
            continue;
        struct lk_direct_use *sum = LK_MAP_ENTRY(sites->direct, struct lk_direct_use, lk_key_pair(use->job, use->id));
        if (!lk_records_check(records, sum))
            return;
        sum->calls[use->operation] += use->calls;
        sum->bytes[use->operation] += use->bytes;
    }
}

struct lk_direct_use lk_direct_use_of(const struct lk_summary *summary, size_t job, uint64_t id)
{
    const struct lk_direct_use *sum =
        summary->sites ? LK_MAP_FIND(summary->sites->direct, struct lk_direct_use, lk_key_pair(job, id)) : NULL;
    return sum ? *sum : (struct lk_direct_use){0};
}

void lk_read_sites(struct lk_summary *summary)
{
    struct lk_records *records = &summary->records;
    if (!lekha_has_rows(summary->log, LK_TABLE(site_calls)))
        return;
    struct lk_sites *sites = summary->sites = calloc(1, sizeof *sites);
    if (!lk_records_check(records, sites))
        return;
    struct lk_map uses = {0};
    for (lk_records_start(records, LK_TABLE(site_calls)); lk_records_next(records);)
        read_use(sites, records, &uses);
    lk_index_free(&uses.keys);
    sites->uses = uses.items;
    LK_SORT(sites->uses, struct site_use, by_job);
    for (lk_records_start(records, LK_TABLE(stack_frames)); lk_records_next(records);)
        read_frame(sites, records);
    link_frames(sites);
    sum_direct_uses(sites, records);
    if (!sites->uses.size) {
        lk_sites_free(sites);
        summary->sites = NULL;
    }
}

void lk_weigh_sites(struct lk_summary *summary)
{
    if (!summary->sites || !summary->file_weights.keys.count)
        return;
    LK_EACH(const struct site_use, use, summary->sites->uses) {
        struct place_time *place = &LK_MAP_ITEMS(summary->sites->places, struct place_time)[use->place];
        const double *weight =
            LK_MAP_FIND(summary->file_weights, double, lk_key_pair(use->job, use->id))
                ?: LK_MAP_FIND(summary->file_weights, double, lk_key_pair(use->job, use->parent_file));
        if (weight && use->operation != LEKHA_SITE_MPI) {
            place->on_files += use->seconds;
            place->weighted += use->seconds * *weight;
        }
    }
}

void lk_sites_free(struct lk_sites *sites)
{
    if (!sites)
        return;
    lk_buffer_free(&sites->uses);
    lk_map_free(&sites->places);
    lk_map_free(&sites->frames);
    lk_map_free(&sites->io_times);
    lk_map_free(&sites->direct);
    lk_index_free(&sites->jobs_with_mpi);
    lk_arena_free(&sites->texts);
    free(sites);
}

/* Queries. */

/* A result while it is added up. */
struct site_total {
    struct lk_site site;
    const struct site_use *costliest, *costliest_file; /* The second is the costliest use on a named file. */
    bool has_several_targets;
};

/* How many files a stack names, and how many of those a query asks for. */
struct files_of_site {
    double all, wanted;
};

struct site_search {
    const struct lk_summary *summary;
    const struct lk_site_query *query;
    struct lk_index ids;
    struct lk_map totals;  /* struct site_total. */
    struct lk_index files; /* Of lk_key_pair(a total's key, id). */
    struct lk_map named;   /* struct files_of_site, by place and stack. */
    bool failed;
};

static bool is_id(uint64_t id)
{
    return id && id != UINT64_MAX;
}

static uint64_t file_of(const struct site_search *search, const struct site_use *use)
{
    return lk_listed_id(search->summary, use->job, is_id(use->parent_file) ? use->parent_file : use->id);
}

static bool has_wanted_id(const struct site_search *search, const struct site_use *use)
{
    return !search->query->ids || lk_index_find(&search->ids, use->id) >= 0 ||
           lk_index_find(&search->ids, use->parent_file) >= 0 || lk_index_find(&search->ids, file_of(search, use)) >= 0;
}

static void count_named_files(struct site_search *search, const struct site_use *first, const struct site_use *end)
{
    uint64_t unnamed = lk_name_id(LEKHA_OTHER_FILES);
    for (const struct site_use *use = first; use < end; use++)
        if (use->id == unnamed)
            search->failed |= !LK_MAP_ENTRY(search->named, struct files_of_site, lk_key_pair(use->place, use->stack));
    for (const struct site_use *use = first; search->named.keys.count && use < end; use++) {
        struct files_of_site *named =
            LK_MAP_FIND(search->named, struct files_of_site, lk_key_pair(use->place, use->stack));
        if (named && use->id != unnamed) {
            named->all++;
            named->wanted += has_wanted_id(search, use);
        }
    }
}

/* The part of a use that is on the query's files. Unnamed files go like the stack's others, if most of those do. */
static double wanted_share(const struct site_search *search, const struct site_use *use)
{
    if (has_wanted_id(search, use))
        return 1;
    const struct files_of_site *named =
        LK_MAP_FIND(search->named, struct files_of_site, lk_key_pair(use->place, use->stack));
    return named && use->id == lk_name_id(LEKHA_OTHER_FILES) && named->wanted > fmax(named->all / 2, 1)
               ? named->wanted / named->all
               : 0;
}

static bool is_wanted(const struct site_search *search, const struct site_use *use)
{
    const struct lk_site_query *query = search->query;
    if (query->operations && !(query->operations >> use->operation & 1))
        return false;
    if (query->function && strcmp(query->function, lekha_name(search->summary->log, use->function) ?: "") != 0)
        return false;
    return wanted_share(search, use) > 0;
}

/* The name of a dataset within its file; NULL if the use is of no dataset. */
static const char *dataset_of(const struct site_search *search, const struct site_use *use)
{
    const char *name = is_id(use->parent_file) ? lekha_name(search->summary->log, use->id) : NULL;
    const char *file = name ? lekha_name(search->summary->log, use->parent_file) : NULL;
    size_t length = file ? strlen(file) : 0;
    return file && strncmp(name, file, length) == 0 && name[length] == ':' ? name + length + 1 : name;
}

/* Equal for the files of a group, and for the datasets of one name in them. */
static uint64_t target_key(const struct site_search *search, const struct site_use *use)
{
    uint64_t file = file_of(search, use);
    const struct lk_file_group *group = lk_group_of_file(search->summary, use->job, file);
    return lk_key_pair(group ? (uintptr_t)group : file, lk_name_id(dataset_of(search, use) ?: ""));
}

static bool is_costlier(const struct site_use *use, const struct site_use *other)
{
    return !other || use->seconds > other->seconds || (use->seconds == other->seconds && use->calls > other->calls);
}

/*
 * A site's time includes lekha's recording and the calls that a stream's buffer served, as the time of a whole run
 * does. That of selected files has neither, so their sites are scaled down to it by this factor.
 */
static double scale_of(const struct lk_summary *summary, const struct site_use *use)
{
    const double *in_sites = summary->lacks_files && use->operation != LEKHA_SITE_MPI
                                 ? LK_MAP_FIND(summary->sites->io_times, double, use->job)
                                 : NULL;
    double in_files = lk_io_time(&summary->jobs[use->job].total);
    return in_sites && *in_sites > in_files ? in_files / *in_sites : 1;
}

/* A part of a site's calls is taken to overlap among threads and ranks as all of them do. */
static double elapsed_time_of(const struct lk_summary *summary, const struct site_use *use)
{
    const struct place_time *place = &LK_MAP_ITEMS(summary->sites->places, struct place_time)[use->place];
    double (*at_stake)(const struct lk_job_summary *, double, double) =
        use->operation == LEKHA_SITE_MPI ? lk_mpi_at_stake : lk_io_at_stake;
    double scale = scale_of(summary, use) * (place->on_files > 0 ? place->weighted / place->on_files : 1);
    double seconds = at_stake(&summary->jobs[use->job], scale * place->total, scale * place->slowest);
    return place->total > 0 ? lk_or_zero(seconds) * use->seconds / place->total : 0;
}

/* The jobs of a component add up. */
static uint64_t result_key(const struct site_search *search, const struct site_use *use)
{
    return place_key(search->summary->jobs[use->job].component, use);
}

static void add_use(struct site_search *search, const struct site_use *use, uint64_t key)
{
    struct site_total *total = LK_MAP_ENTRY(search->totals, struct site_total, key);
    size_t known = search->files.count;
    bool is_unnamed = use->id == lk_name_id(LEKHA_OTHER_FILES), is_named = is_id(use->id) && !is_unnamed;
    search->failed |= !total || (is_named && lk_index_add(&search->files, lk_key_pair(key, use->id)) < 0);
    if (!total)
        return;
    total->site.file_count += search->files.count > known;
    total->site.has_more_files |= is_unnamed;
    double share = wanted_share(search, use);
    total->site.total_seconds += share * scale_of(search->summary, use) * use->seconds;
    total->site.calls += round(share * use->calls);
    total->site.bytes += round(share * use->bytes);
    total->site.is_estimate |= use->is_estimate || share < 1;
    total->site.seconds += share * elapsed_time_of(search->summary, use);
    if (is_costlier(use, total->costliest))
        total->costliest = use;
    if (is_named && total->costliest_file && !total->has_several_targets)
        total->has_several_targets = target_key(search, use) != target_key(search, total->costliest_file);
    if (is_named && is_costlier(use, total->costliest_file))
        total->costliest_file = use;
}

/* What a site did to one of its targets. */
struct target_time {
    double seconds, calls;
    const struct site_use *first;
};

/* A target is listed apart if it has a tenth of its site's time or calls. The site's other targets share one result. */
static void add_by_target(struct site_search *search, const struct site_use *first, const struct site_use *end)
{
    struct lk_map targets = {0}, places = {0};
    for (int pass = 0; pass < 2; pass++) {
        for (const struct site_use *use = first; use < end && !search->failed; use++) {
            if (!is_wanted(search, use))
                continue;
            uint64_t key = lk_key_pair(result_key(search, use), target_key(search, use));
            struct target_time *target = LK_MAP_ENTRY(targets, struct target_time, key);
            struct target_time *place = LK_MAP_ENTRY(places, struct target_time, result_key(search, use));
            bool is_unnamed = use->id == lk_name_id(LEKHA_OTHER_FILES);
            if (!target || !place) {
                search->failed = true;
            } else if (pass == 0) {
                *target = (struct target_time){target->seconds + use->seconds, target->calls + use->calls, NULL};
                *place = (struct target_time){place->seconds + use->seconds, place->calls + use->calls,
                                              is_unnamed ? use : place->first};
            } else {
                /* Files without names may belong to any group, so then only a single file or dataset stands apart. */
                double seconds = place->first ? use->seconds : target->seconds;
                bool is_apart = !is_unnamed && (place->seconds > 0 ? seconds >= place->seconds / 10
                                                                   : target->calls >= place->calls / 10);
                add_use(search, use, is_apart ? key : result_key(search, use));
            }
        }
    }
    lk_map_free(&targets);
    lk_map_free(&places);
}

/* The last component of a path. That of a folder ends in a slash. */
static const char *last_name(const char *path)
{
    const char *at = path + strlen(path);
    for (at -= at > path; at > path && at[-1] != '/';)
        at--;
    return at;
}

static const char *name_target(const struct site_search *search, const struct site_total *total, bool is_short)
{
    const struct lk_site *site = &total->site;
    const struct site_use *use = total->costliest_file;
    if (!use)
        return site->has_more_files ? "other files" : NULL;
    struct lk_arena *texts = &search->summary->sites->texts;
    const struct lk_file_group *group = lk_group_of_file(search->summary, use->job, file_of(search, use));
    bool is_group = group && !total->has_several_targets && (site->file_count > 1 || site->has_more_files);
    const char *name = is_group ? group->name : lekha_name(search->summary->log, file_of(search, use)) ?: "a file";
    if (is_short && use->operation != LEKHA_SITE_FAILED_LOOKUP)
        name = last_name(name);
    const char *dataset = dataset_of(search, use), *more = site->has_more_files ? "over " : "";
    if (dataset && !(name = lk_arena_format(texts, "%s in %s", dataset, name)))
        return NULL;
    if (is_group)
        return lk_arena_format(texts, "%s (%s%s files)", name, more, lk_as_count(site->file_count).text);
    if (site->file_count > 1)
        return lk_arena_format(texts, "%s and %s%s more", name, more, lk_as_count(site->file_count - 1).text);
    return site->has_more_files ? lk_arena_format(texts, "%s and more", name) : name;
}

/* A library's call on a file goes by what it did, and a call of MPI by its name. */
static const char *name_action(struct lk_arena *texts, enum lekha_site_operation operation, const char *function)
{
    static const char *const names[LEKHA_SITE_OPERATIONS] = {"read", "write", "sync", "metadata", "lookup", "MPI"};
    const char *name = function && operation > LEKHA_SITE_SYNC ? function : names[operation];
    return operation == LEKHA_SITE_FAILED_LOOKUP ? lk_arena_format(texts, "failed %s", name) : name;
}

static bool finish_total(const struct site_search *search, struct site_total *total)
{
    const struct lk_summary *summary = search->summary;
    const struct site_use *use = total->costliest;
    const struct linked_frame *stack = LK_MAP_FIND(summary->sites->frames, struct linked_frame, use->stack);
    struct lk_site *site = &total->site;
    site->job = use->job;
    site->operation = use->operation;
    site->function = lekha_name(summary->log, use->function);
    site->action = name_action(&summary->sites->texts, use->operation, site->function);
    site->is_known = is_id(use->site) && lekha_name(summary->log, use->site);
    site->place = site->is_known ? lekha_name(summary->log, use->site) : "unknown";
    site->stack = stack ? &stack->frame : NULL;
    site->frame = lk_site_of_stack(site->stack).frame;
    site->caller = lk_site_of_stack(site->stack).caller;
    site->target = name_target(search, total, false);
    site->short_target = name_target(search, total, true);
    site->id = site->file_count == 1 && !site->has_more_files ? total->costliest_file->id : 0;
    return site->action && ((site->target && site->short_target) || !total->costliest_file);
}

static int heavier_first(const void *left, const void *right, void *context)
{
    const struct lk_site *a = left, *b = right;
    enum lk_item_order order = *(const enum lk_item_order *)context;
    double x = lk_amount_in_order(order, a->seconds, a->bytes, a->calls);
    double y = lk_amount_in_order(order, b->seconds, b->bytes, b->calls);
    return LK_COMPARE(y, x) ?: LK_COMPARE(b->total_seconds, a->total_seconds) ?: LK_COMPARE(b->calls, a->calls)
               ?: strcmp(a->place, b->place) ?: strcmp(a->action, b->action) ?: strcmp(a->target ?: "", b->target ?: "")
               ?: LK_COMPARE(a->job, b->job);
}

/* The first use whose job has this number or a higher one. */
static const struct site_use *first_use_of(const struct lk_sites *sites, size_t job)
{
    const struct site_use *uses = LK_ITEMS(sites->uses, struct site_use);
    return uses + LK_LOWER_BOUND(i, 0, LK_ITEM_COUNT(sites->uses, struct site_use), uses[i].job < job);
}

static uint64_t detail_of(enum lk_site_detail detail, const struct site_use *use)
{
    return detail == LK_SITES_BY_STACK ? use->stack : detail == LK_SITES_BY_FILE ? use->id : 0;
}

bool lk_sites_find(const struct lk_summary *summary, const struct lk_site_query *query, struct lk_buffer *sites)
{
    sites->size = 0;
    if (!summary->sites)
        return true;
    size_t job = query->job ? (size_t)(query->job - summary->jobs) : 0;
    const struct site_use *first = first_use_of(summary->sites, job);
    const struct site_use *end = first_use_of(summary->sites, query->job ? job + 1 : summary->job_count);
    struct site_search search = {.summary = summary, .query = query};
    for (size_t i = 0; query->ids && i < query->id_count; i++)
        search.failed |= is_id(query->ids[i]) && lk_index_add(&search.ids, query->ids[i]) < 0;
    if (query->ids)
        count_named_files(&search, first, end);
    if (query->detail == LK_SITES_BY_TARGET)
        add_by_target(&search, first, end);
    for (const struct site_use *use = first; query->detail != LK_SITES_BY_TARGET && use < end; use++)
        if (is_wanted(&search, use))
            add_use(&search, use, lk_key_pair(result_key(&search, use), detail_of(query->detail, use)));
    LK_EACH(struct site_total, total, search.totals.items)
        search.failed =
            search.failed || !finish_total(&search, total) || !lk_buffer_add(sites, &total->site, sizeof total->site);
    LK_SORT_WITH(*sites, struct lk_site, heavier_first, (void *)&query->order);
    lk_index_free(&search.ids);
    lk_index_free(&search.files);
    lk_map_free(&search.named);
    lk_map_free(&search.totals);
    return !search.failed;
}

bool lk_sites_cover_mpi(const struct lk_summary *summary)
{
    for (size_t i = 0; summary->sites && i < summary->job_count; i++)
        if (summary->jobs[i].has_mpi && lk_index_find(&summary->sites->jobs_with_mpi, i) < 0)
            return false;
    return summary->sites;
}
