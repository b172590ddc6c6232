#include "formats/tau/run.h"

#include "base/order.h"
#include "format/hash.h"

#include <stdlib.h>

enum { MAX_BYTES_IN_MEMORY = 8 << 20 };

bool lk_tau_check(struct lk_tau_run *run, bool succeeded)
{
    if (!succeeded && run->status == LEKHA_OK)
        run->status = lk_no_memory(&run->log->error);
    return succeeded && run->status == LEKHA_OK;
}

void lk_tau_damage(struct lk_tau_run *run, const char *name, size_t line, const char *problem)
{
    lk_log_damage(run->log, "%s%sline %zu: %s", name ?: "", name ? ": " : "", line, problem);
}

int lk_tau_compare_ids(const struct lk_tau_thread_id *a, const struct lk_tau_thread_id *b)
{
    return LK_COMPARE((uint64_t)a->node, (uint64_t)b->node) ?: LK_COMPARE(a->context, b->context) ?: LK_COMPARE(a->thread, b->thread);
}

ssize_t lk_tau_thread(struct lk_tau_run *run, struct lk_tau_thread_id tid)
{
    uint64_t key = lk_key_pair(lk_key_pair((uint64_t)tid.node, (uint64_t)tid.context), (uint64_t)tid.thread);
    size_t known = run->threads.keys.count;
    struct lk_tau_thread fresh = {.tid = tid, .start = -1, .end = -1, .pid = -1};
    const struct lk_tau_thread *thread = lk_map_entry(&run->threads, key, &fresh, sizeof fresh);
    if (!lk_tau_check(run, thread))
        return -1;
    if (run->threads.keys.count > known)
        run->fingerprint = lk_key_pair(run->fingerprint, key);
    return thread - lk_tau_thread_at(run, 0);
}

static uint64_t hash_of(struct lk_slice slice)
{
    return lk_hash(slice.at, lk_slice_size(slice), 0);
}

static void add_name(struct lk_tau_run *run, uint64_t id, struct lk_slice name)
{
    if (lk_catalog_name(&run->log->catalog, id))
        return;
    char *copy = strndup(name.at, lk_slice_size(name));
    lk_tau_check(run, copy && lk_catalog_add_name(&run->log->catalog, id, copy));
    free(copy);
}

int lk_tau_clock_quality(struct lk_slice metric)
{
    static const char *const wall_clocks[] = {"GET_TIME_OF_DAY", "CLOCK_GET_TIME", "P_WALL_CLOCK_TIME",
                                              "MPI_WTIME",       "TAU_MPI_WTIME",  "TAUGPU_TIME"};
    if (lk_slice_equals(metric, "TIME") || lk_slice_equals(metric, "Time"))
        return 3;
    for (size_t i = 0; i < LK_COUNT_OF(wall_clocks); i++)
        if (lk_slice_equals(metric, wall_clocks[i]))
            return 2;
    if (lk_slice_find(metric, "_TIMERS"))
        return 2;
    return lk_slice_equals(metric, "CPU_TIME") || lk_slice_equals(metric, "P_VIRTUAL_TIME");
}

struct lk_tau_metric lk_tau_metric(struct lk_tau_run *run, struct lk_slice name)
{
    struct lk_tau_metric metric = {hash_of(name), lk_tau_clock_quality(name)};
    add_name(run, metric.id, name);
    return metric;
}

static bool in_group(struct lk_slice groups, const char *group)
{
    while (groups.at < groups.end)
        if (lk_slice_equals(lk_slice_trim(lk_slice_split(&groups, '|')), group))
            return true;
    return false;
}

/* The name is checked as well as the groups, because TAU erases the groups of a timer that it throttles. */
static enum lekha_timer_kind timer_kind(struct lk_slice name, struct lk_slice groups)
{
    static const char *const sampling[] = {"[CONTEXT]", "[SAMPLE]", "[UNWIND]", "[SUMMARY]"};
    for (size_t i = 0; i < LK_COUNT_OF(sampling); i++)
        if (lk_slice_find(name, sampling[i]))
            return LEKHA_TIMER_SAMPLE;
    if (in_group(groups, "TAU_SAMPLE") || in_group(groups, "TAU_SAMPLE_CONTEXT") || in_group(groups, "TAU_UNWIND"))
        return LEKHA_TIMER_SAMPLE;
    if (in_group(groups, "TAU_CALLSITE") || lk_slice_find(name, "[CALLSITE]"))
        return LEKHA_TIMER_CALL_SITE;
    if (in_group(groups, "TAU_CALLPATH") || lk_slice_find(name, " => "))
        return LEKHA_TIMER_CALL_PATH;
    bool throttled = in_group(groups, "TAU_DISABLE") || lk_slice_find(name, "[THROTTLED]");
    if (in_group(groups, "TAU_PARAM") || (throttled && lk_slice_find(name, "> = <")))
        return LEKHA_TIMER_PARAMETER;
    return throttled ? LEKHA_TIMER_THROTTLED : LEKHA_TIMER_FLAT;
}

static enum lekha_event_kind event_kind(struct lk_slice name)
{
    if (lk_slice_starts_with(name, "[GROUP=MAX_MARKER]") || lk_slice_starts_with(name, "[GROUP=MIN_MARKER]"))
        return LEKHA_EVENT_MARKER;
    if (lk_slice_find(name, " : "))
        return LEKHA_EVENT_CONTEXT;
    return lk_slice_find(name, " | ") ? LEKHA_EVENT_METADATA : LEKHA_EVENT_PLAIN;
}

/* Every thread repeats the same labels, so each is classified and added once. `groups` is NULL for an event. */
static struct lk_tau_line label(struct lk_tau_run *run, struct lk_slice name, const struct lk_slice *groups)
{
    struct lk_tau_line line = {.id = hash_of(name), .groups = groups ? hash_of(*groups) : 0};
    size_t known = run->label_kinds.keys.count;
    uint8_t *kind = lk_map_entry(&run->label_kinds, lk_key_pair(line.id, line.groups), NULL, sizeof *kind);
    if (!lk_tau_check(run, kind))
        return line;
    if (run->label_kinds.keys.count > known) {
        *kind = groups ? timer_kind(name, *groups) : event_kind(name);
        add_name(run, line.id, name);
        if (groups)
            add_name(run, line.groups, *groups);
    }
    line.kind = *kind;
    return line;
}

struct lk_tau_line lk_tau_timer_label(struct lk_tau_run *run, struct lk_slice name, struct lk_slice groups)
{
    groups = lk_slice_trim(groups);
    return label(run, lk_slice_trim(name), &groups);
}

struct lk_tau_line lk_tau_event_label(struct lk_tau_run *run, struct lk_slice name)
{
    return label(run, lk_slice_trim(name), NULL);
}

static uint64_t digest(const struct lk_tau_line *line)
{
    uint64_t words[LK_COUNT_OF(line->numbers)], sum = line->id ^ line->metric;
    memcpy(words, line->numbers, sizeof words);
    for (size_t i = 0; i < LK_COUNT_OF(words); i++)
        sum = (sum << 23 | sum >> 41) * 31 + words[i];
    return sum;
}

static void store(struct lk_tau_run *run, const struct lekha_table *table, size_t thread,
                  const struct lk_tau_line *line)
{
    size_t ranges = LK_ITEM_COUNT(run->ranges, struct lk_tau_line_range);
    struct lk_tau_line_range *range = ranges ? &LK_ITEMS(run->ranges, struct lk_tau_line_range)[ranges - 1] : NULL;
    if (!range || range->table != table || range->thread != thread ||
        ranges == lk_tau_thread_at(run, thread)->first_range) {
        struct lk_tau_line_range next = {table, thread, lk_spill_size(&run->lines) / sizeof *line, 0};
        range = lk_buffer_add(&run->ranges, &next, sizeof next);
    }
    if (!lk_tau_check(run, range && lk_buffer_add(&run->lines.memory, line, sizeof *line)))
        return;
    range->count++;
    run->log->has_rows[lk_table_index(table)] = true;
    run->fingerprint = lk_key_pair(run->fingerprint, digest(line));
    run->status = lk_spill_if_over(&run->lines, MAX_BYTES_IN_MEMORY, &run->log->error);
}

void lk_tau_add_timer(struct lk_tau_run *run, size_t thread, struct lk_tau_metric metric, struct lk_tau_line *line)
{
    struct lk_tau_thread *owner = lk_tau_thread_at(run, thread);
    if (!owner->main_metric || metric.clock_quality > owner->clock_quality) {
        owner->main_metric = metric.id;
        owner->clock_quality = metric.clock_quality;
        owner->lifetime = 0;
    }
    if (metric.id == owner->main_metric && line->numbers[3] > owner->lifetime)
        owner->lifetime = line->numbers[3];
    line->metric = metric.id;
    line->is_time = metric.clock_quality > 0;
    store(run, LK_TABLE(tau_timers), thread, line);
}

void lk_tau_add_event(struct lk_tau_run *run, size_t thread, struct lk_tau_line *line)
{
    if (line->kind == LEKHA_EVENT_METADATA && line->numbers[3] != 1)
        line->kind = LEKHA_EVENT_PLAIN;
    lk_tau_thread_at(run, thread)->has_events = true;
    store(run, LK_TABLE(tau_events), thread, line);
}
