#include "report/comparison.h"

#include "base/map.h"
#include "base/order.h"
#include "format/hash.h"
#include "query/aggregate/name_patterns.h"

#include <math.h>
#include <string.h>

#define CLOCK_RESOLUTION 1e-6

/* How far the estimated share of a call site may be off. */
#define SAMPLING_ERROR 0.05

const char *const lk_metric_names[LK_METRICS] = {"seconds",       "io_seconds", "mpi_seconds",   "bytes_read",
                                                 "bytes_written", "calls",      "metadata_calls"};

/* The files of one last name that found no partner by their path. */
struct same_names {
    size_t counts[LK_VERSIONS], places[LK_VERSIONS];
};

/* Finds or adds a zeroed entry. Returns NULL if memory ran out, which is noted for one check at the end. */
static void *entry_of(struct lk_comparison *comparison, struct lk_map *pairs, uint64_t key, size_t size)
{
    void *entry = lk_map_entry(pairs, key, NULL, size);
    comparison->items.failed |= !entry;
    return entry;
}

/* If each side has a single component, the two are a pair whatever their names. */
static const char *component_name(const struct lk_comparison *comparison, enum lk_version version, size_t number)
{
    const struct lk_summary *summaries = comparison->summaries;
    bool are_lone = summaries[LK_BEFORE].component_count == 1 && summaries[LK_AFTER].component_count == 1;
    return summaries[are_lone ? LK_AFTER : version].components[number].name;
}

double lk_growth(const struct lk_difference *change, enum lk_metric metric)
{
    double before = change->values[LK_BEFORE][metric], after = change->values[LK_AFTER][metric];
    double least = fmax(CLOCK_RESOLUTION, change->uncertainty[metric]);
    return before < 0 || after < 0 || fabs(after - before) < least ? 0 : after - before;
}

static void set_component(struct lk_difference *change, enum lk_version version,
                          const struct lk_component_summary *from)
{
    const double values[LK_METRICS] = {from->run_time,           from->io_time, from->mpi_time, from->bytes[LEKHA_READ],
                                       from->bytes[LEKHA_WRITE], LK_UNKNOWN,    LK_UNKNOWN};
    change->names[version] = from->name ?: "";
    memcpy(change->values[version], values, sizeof values);
}

static void add_calls(struct lk_difference *change, enum lk_version version, const struct lk_item *file)
{
    lk_add_known(&change->values[version][LK_METRIC_CALLS], file->calls);
    lk_add_known(&change->values[version][LK_METRIC_METADATA_CALLS], file->metadata_calls);
}

static void pair_components(struct lk_comparison *comparison)
{
    struct lk_map pairs = {0};
    for (enum lk_version version = 0; version < LK_VERSIONS; version++) {
        const struct lk_summary *summary = &comparison->summaries[version];
        set_component(&comparison->total, version, &summary->total);
        for (size_t i = 0; i < summary->component_count; i++) {
            const char *name = component_name(comparison, version, i);
            struct lk_difference *change = entry_of(comparison, &pairs, lk_name_id(name), sizeof *change);
            if (change) {
                change->component = name;
                set_component(change, version, &summary->components[i]);
            }
        }
        LK_EACH(const struct lk_item, file, summary->items[LK_FILES]) {
            const char *name = component_name(comparison, version, file->component);
            struct lk_difference *change = entry_of(comparison, &pairs, lk_name_id(name), sizeof *change);
            if (change)
                add_calls(change, version, file);
            add_calls(&comparison->total, version, file);
        }
    }
    lk_index_free(&pairs.keys);
    comparison->components = pairs.items;
}

static bool has_places(const struct lk_summary *summary)
{
    LK_EACH(const struct lk_item, site, summary->items[LK_SITES])
        if (site->place)
            return true;
    return false;
}

/* A call site is known by its function and its caller: lines and offsets move with every edit. TAU adds "()". */
static uint64_t item_key(const struct lk_item *item, enum lk_item_kind kind, const char *place)
{
    if (kind != LK_SITES)
        return lk_name_id(item->name);
    const char *end = place ? strstr(place, " (") ?: strstr(place, "+0x") ?: strchr(place, 0) : NULL;
    return lk_key_pair(lk_hash(item->name, strcspn(item->name, "( "), 0),
                       place ? lk_hash(place, (size_t)(end - place), 0) : 0);
}

static void add_item(struct lk_difference *change, enum lk_version version, const struct lk_item *item)
{
    const double values[LK_METRICS] = {
        item->seconds, LK_UNKNOWN,          LK_UNKNOWN, item->bytes[LEKHA_READ], item->bytes[LEKHA_WRITE],
        item->calls,   item->metadata_calls};
    for (int metric = 0; metric < LK_METRICS; metric++) {
        if (!change->names[version])
            change->values[version][metric] = LK_UNKNOWN;
        lk_add_known(&change->values[version][metric], values[metric]);
    }
    change->names[version] = item->name;
}

/* Runs in two folders have the same files under different paths. The second entry of such a pair is emptied. */
static void pair_by_last_name(struct lk_comparison *comparison, struct lk_buffer *files)
{
    struct lk_map pairs = {0};
    struct lk_difference *changes = LK_ITEMS(*files, struct lk_difference);
    for (size_t i = 0; i < LK_ITEM_COUNT(*files, struct lk_difference); i++) {
        enum lk_version version = changes[i].names[LK_BEFORE] ? LK_BEFORE : LK_AFTER;
        if (!changes[i].names[LK_BEFORE] == !changes[i].names[LK_AFTER])
            continue;
        uint64_t key = lk_key_pair(lk_name_id(changes[i].component), lk_name_id(basename(changes[i].names[version])));
        struct same_names *same_names = entry_of(comparison, &pairs, key, sizeof *same_names);
        if (same_names) {
            same_names->counts[version]++;
            same_names->places[version] = i;
        }
    }
    LK_EACH(const struct same_names, found, pairs.items) {
        if (found->counts[LK_BEFORE] != 1 || found->counts[LK_AFTER] != 1)
            continue;
        struct lk_difference *before = &changes[found->places[LK_BEFORE]], *after = &changes[found->places[LK_AFTER]];
        before->names[LK_AFTER] = after->names[LK_AFTER];
        memcpy(before->values[LK_AFTER], after->values[LK_AFTER], sizeof after->values[LK_AFTER]);
        before->seconds_in_group[LK_AFTER] = after->seconds_in_group[LK_AFTER];
        before->files[LK_AFTER] = after->files[LK_AFTER];
        *after = (struct lk_difference){0};
    }
    lk_map_free(&pairs);
}

/* Time is weighed against the run, so that noise in a short one does not outrank a change of bytes. */
static void weigh(const struct lk_comparison *comparison, const struct lk_buffer *changes)
{
    double totals[LK_VERSIONS][LK_METRICS] = {0};
    for (enum lk_version version = 0; version < LK_VERSIONS; version++) {
        LK_EACH(const struct lk_difference, change, *changes)
            for (int metric = 0; metric < LK_METRICS; metric++)
                totals[version][metric] += lk_or_zero(change->values[version][metric]);
        double *total = totals[version], run_time = comparison->total.values[version][LK_METRIC_TIME];
        total[LK_METRIC_TIME] = run_time > 0 ? run_time : total[LK_METRIC_TIME];
        total[LK_METRIC_READ] = total[LK_METRIC_WRITTEN] += total[LK_METRIC_READ];
        total[LK_METRIC_CALLS] = total[LK_METRIC_METADATA_CALLS] += total[LK_METRIC_CALLS];
    }
    LK_EACH(struct lk_difference, change, *changes) {
        for (enum lk_metric metric = 0; metric < LK_METRICS; metric++)
            if (lk_growth(change, metric))
                change->weight = fmax(change->weight, fabs(lk_growth(change, metric)) /
                                                          fmax(totals[LK_BEFORE][metric], totals[LK_AFTER][metric]));
    }
}

static void keep_changed(struct lk_comparison *comparison, const struct lk_buffer *changes)
{
    weigh(comparison, changes);
    LK_EACH(const struct lk_difference, change, *changes)
        if (change->weight > 0 || !change->names[LK_BEFORE] != !change->names[LK_AFTER])
            lk_buffer_add(&comparison->items, change, sizeof *change);
}

/* Files that were used side by side share the time of their group in the report. */
static double time_in_group(const struct lk_summary *summary, const struct lk_item *file)
{
    const struct lk_file_details *details = &summary->file_details;
    const uint32_t *number = LK_MAP_FIND(details->group_numbers, uint32_t, lk_key_pair(file->component, file->id));
    const struct lk_file_group *group = number ? &LK_ITEMS(details->groups, struct lk_file_group)[*number] : NULL;
    return group && group->seconds >= 0 && group->totals.seconds > 0
               ? group->seconds * lk_or_zero(file->total_seconds) / group->totals.seconds
               : file->seconds;
}

static void add_to_group(struct lk_difference *group, const char *pattern, const struct lk_difference *file)
{
    group->kind = LK_FILES;
    group->component = file->component;
    for (enum lk_version version = 0; version < LK_VERSIONS; version++) {
        if (!file->names[version])
            continue;
        for (enum lk_metric metric = 0; metric < LK_METRICS; metric++) {
            if (!group->files[version])
                group->values[version][metric] = LK_UNKNOWN;
            lk_add_known(&group->values[version][metric],
                         metric == LK_METRIC_TIME ? file->seconds_in_group[version] : file->values[version][metric]);
        }
        group->names[version] = pattern;
        group->files[version]++;
    }
}

/*
 * Replaces files that are named alike by their group. The names of both runs are grouped together, so that the two
 * sides agree. A file that has much of its group's change keeps its own line. False if memory ran out.
 */
static bool group_files(struct lk_comparison *comparison, struct lk_buffer *files)
{
    struct lk_buffer names = {0}, patterns = {0}, kept = {0};
    weigh(comparison, files);
    LK_EACH(const struct lk_difference, file, *files) {
        const char *path = file->names[LK_AFTER] ?: file->names[LK_BEFORE];
        if (path)
            lk_buffer_add(&names, &(struct lk_patterned_name){path, lk_name_id(file->component), file->weight, 0},
                          sizeof(struct lk_patterned_name));
    }
    struct lk_patterned_name *name = LK_ITEMS(names, struct lk_patterned_name);
    bool has_memory = !names.failed && lk_group_names(name, LK_ITEM_COUNT(names, struct lk_patterned_name), &patterns,
                                                      &comparison->summaries[LK_AFTER].texts);
    size_t count = LK_ITEM_COUNT(patterns, const char *);
    size_t *sizes = has_memory ? calloc(count + 1, sizeof *sizes) : NULL;
    has_memory = sizes && lk_buffer_add(&kept, NULL, (count + 1) * sizeof(struct lk_difference)) && kept.bytes;
    if (has_memory) {
        LK_EACH(const struct lk_patterned_name, each, names)
            sizes[each->group]++;
        LK_EACH(const struct lk_difference, file, *files) {
            if (!file->names[LK_BEFORE] && !file->names[LK_AFTER])
                continue;
            uint32_t group = name++->group;
            if (sizes[group] == 1)
                lk_buffer_add(&kept, file, sizeof *file);
            else
                add_to_group(&LK_ITEMS(kept, struct lk_difference)[group], LK_ITEMS(patterns, const char *)[group],
                             file);
        }
    }
    LK_EACH(struct lk_difference, change, kept)
        change->weight = 0;
    lk_buffer_free(files);
    *files = kept;
    lk_buffer_free(&names);
    lk_buffer_free(&patterns);
    free(sizes);
    return has_memory && !kept.failed;
}

static void pair_items(struct lk_comparison *comparison, enum lk_item_kind kind)
{
    const struct lk_summary *summaries = comparison->summaries;
    comparison->is_one_sided[kind] = !summaries[LK_BEFORE].items[kind].size != !summaries[LK_AFTER].items[kind].size;
    if (comparison->is_one_sided[kind])
        return;
    bool uses_places = has_places(&summaries[LK_BEFORE]) && has_places(&summaries[LK_AFTER]);
    struct lk_map pairs = {0};
    for (enum lk_version version = 0; version < LK_VERSIONS; version++) {
        LK_EACH(const struct lk_item, item, summaries[version].items[kind]) {
            const char *component = component_name(comparison, version, item->component);
            const char *place = uses_places ? item->place : NULL;
            struct lk_difference *change = entry_of(
                comparison, &pairs, lk_key_pair(lk_name_id(component), item_key(item, kind, place)), sizeof *change);
            if (!change)
                break;
            change->kind = kind;
            change->component = component;
            change->places[version] = change->places[version] ?: place;
            add_item(change, version, item);
            if (kind == LK_FILES)
                change->seconds_in_group[version] = time_in_group(&summaries[version], item);
        }
    }
    if (kind == LK_FILES && !comparison->items.failed) {
        pair_by_last_name(comparison, &pairs.items);
        comparison->items.failed |= !group_files(comparison, &pairs.items);
        pair_by_last_name(comparison, &pairs.items);
    }
    keep_changed(comparison, &pairs.items);
    lk_map_free(&pairs);
}

/* Lines and offsets move with every edit, so a frame is known by its function, or for want of one by its binary. */
static uint64_t frame_key(const struct lk_frame *frame)
{
    const char *name = !frame ? "" : frame->function ?: basename(frame->file ?: frame->object ?: "");
    return lk_name_id(name);
}

static void add_site(struct lk_difference *change, enum lk_version version, const struct lk_site *site)
{
    bool moves_data = site->operation <= LEKHA_SITE_WRITE || site->operation == LEKHA_SITE_MPI;
    bool receives = site->operation == LEKHA_SITE_READ ||
                    (site->function && strcasestr(site->function, "recv") && !strcasestr(site->function, "send"));
    struct lk_item item = {.name = site->action,
                           .seconds = site->seconds,
                           .calls = moves_data ? site->calls : 0,
                           .bytes = {receives ? site->bytes : 0, receives ? 0 : site->bytes},
                           .metadata_calls = moves_data ? 0 : site->calls};
    change->kind = LK_SITES;
    change->places[version] = change->places[version] ?: site->place;
    change->is_estimate |= site->is_estimate;
    add_item(change, version, &item);
}

/* An estimate is right to within a part of the total of its operation. */
static void note_uncertainty(struct lk_difference *change, const struct lk_site *all)
{
    const double totals[LK_METRICS] = {all->seconds, 0, 0, all->bytes, all->bytes, all->calls, all->calls};
    for (int metric = 0; metric < LK_METRICS; metric++)
        change->uncertainty[metric] = fmax(change->uncertainty[metric], SAMPLING_ERROR * totals[metric]);
}

/* A few quick calls that move no data, such as the stat of a file that only one run found, tell nothing of a change. */
static bool is_negligible(const struct lk_difference *change)
{
    for (enum lk_version version = 0; version < LK_VERSIONS; version++) {
        const double *values = change->values[version];
        if (values[LK_METRIC_CALLS] > 0 || values[LK_METRIC_METADATA_CALLS] >= 10 || values[LK_METRIC_TIME] >= 0.05)
            return false;
    }
    return true;
}

static void pair_sites(struct lk_comparison *comparison, unsigned operations)
{
    struct lk_map pairs = {0};
    struct lk_buffer sites = {0};
    for (enum lk_version version = 0; version < LK_VERSIONS; version++) {
        const struct lk_summary *summary = &comparison->summaries[version];
        struct lk_site totals[LEKHA_SITE_OPERATIONS] = {0};
        comparison->items.failed |= !lk_sites_find(summary, &(struct lk_site_query){.operations = operations}, &sites);
        LK_EACH(const struct lk_site, site, sites) {
            totals[site->operation].seconds += site->seconds;
            totals[site->operation].calls += site->calls;
            totals[site->operation].bytes += site->bytes;
        }
        LK_EACH(const struct lk_site, site, sites) {
            const char *component = component_name(comparison, version, summary->jobs[site->job].component);
            uint64_t key = lk_key_pair(lk_key_pair(lk_name_id(component), lk_name_id(site->action)),
                                       lk_key_pair(frame_key(site->frame), frame_key(site->caller)));
            struct lk_difference *change = entry_of(comparison, &pairs, key, sizeof *change);
            if (!change)
                break;
            change->component = component;
            add_site(change, version, site);
            if (site->is_estimate)
                note_uncertainty(change, &totals[site->operation]);
        }
    }
    LK_EACH(struct lk_difference, change, pairs.items)
        if (is_negligible(change))
            *change = (struct lk_difference){0};
    keep_changed(comparison, &pairs.items);
    lk_buffer_free(&sites);
    lk_map_free(&pairs);
}

static void pair_findings(struct lk_comparison *comparison)
{
    struct lk_map pairs = {0};
    for (int version = LK_AFTER; version >= LK_BEFORE; version--) {
        LK_EACH(const struct lk_finding, finding, comparison->findings[version]) {
            const char *component =
                component_name(comparison, version, comparison->summaries[version].jobs[finding->job].component);
            struct lk_finding_change *change = entry_of(
                comparison, &pairs, lk_key_pair(lk_name_id(component), lk_name_id(finding->kind)), sizeof *change);
            if (change) {
                change->component = component;
                change->findings[version] = finding;
            }
        }
    }
    lk_index_free(&pairs.keys);
    comparison->finding_changes = pairs.items;
}

static int heavier_first(const void *left, const void *right)
{
    const struct lk_difference *a = left, *b = right;
    return LK_COMPARE(b->weight, a->weight)
               ?: strcmp(a->names[LK_AFTER] ?: a->names[LK_BEFORE], b->names[LK_AFTER] ?: b->names[LK_BEFORE]);
}

bool lk_compare(struct lk_comparison *comparison)
{
    pair_components(comparison);
    const struct lk_summary *before = &comparison->summaries[LK_BEFORE], *after = &comparison->summaries[LK_AFTER];
    bool have_mpi_stacks = lk_sites_cover_mpi(before) && lk_sites_cover_mpi(after) && before->items[LK_SITES].size &&
                           after->items[LK_SITES].size;
    for (enum lk_item_kind kind = 0; kind < LK_ITEM_KINDS; kind++)
        if (kind != LK_SITES || !have_mpi_stacks)
            pair_items(comparison, kind);
    if (before->sites && after->sites)
        pair_sites(comparison, LK_IO_SITES | (have_mpi_stacks ? LK_SITE_BIT(MPI) : 0));
    pair_findings(comparison);
    LK_SORT(comparison->items, struct lk_difference, heavier_first);
    return !comparison->items.failed;
}

void lk_comparison_free(struct lk_comparison *comparison)
{
    for (enum lk_version version = 0; version < LK_VERSIONS; version++) {
        lk_summary_free(&comparison->summaries[version]);
        lk_buffer_free(&comparison->findings[version]);
    }
    lk_buffer_free(&comparison->components);
    lk_buffer_free(&comparison->items);
    lk_buffer_free(&comparison->finding_changes);
}
