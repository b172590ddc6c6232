/*
 * Emptying a journal. Its entries go into the trace, and are then folded in batches: runs of entries that have one key.
 * Each of these steps is a change that also moves one of the recorder's marks. So after a kill, each entry is either in
 * the counters or left for the reader, and likewise for the trace.
 */
#include "format/fold.h"

#include "core/calls/events.h"
#include "core/calls/journal.h"
#include "core/calls/tally.h"
#include "core/files/descriptors.h"

#include <sys/param.h>

/* What the tallies may log before a batch must end. The rest is for lk_fold, the heatmap and the mark. */
enum { MAX_TALLY_STORES = LK_UNDO_ENTRIES - LK_MAX_FOLD_STORES - 2 - 2 * LK_TALLY_LISTS * LK_MAX_TALLY_STORES };

/* A value that has occurred `count` times in a row, and is not in its tally yet. */
struct repeats {
    uint64_t value, count;
};

LK_INLINE void add_repeats(struct lk_change *change, struct lk_counters *counters, int list, struct repeats repeats)
{
    if (repeats.value)
        lk_tally_add(change, &counters->tallies[list], repeats.value, repeats.count);
}

/* Tallies the reads or writes that have the first one's key, as far as the change has room. Returns how many. */
LK_INLINE size_t tally_batch(struct lk_change *change, const struct lk_layer_columns *layer,
                             struct lk_counters *counters, const struct lk_entry *first, const struct lk_entry *end)
{
    struct repeats repeats[LK_TALLY_LISTS] = {{first->length, 1}, {first->stride, 1}};
    const struct lk_entry *entry = first + 1;
    for (; entry < end && entry->key.all == first->key.all && change->count <= MAX_TALLY_STORES; entry++) {
        LK_UNROLL
        for (int list = 0; list < layer->tallies; list++) {
            if (lk_tallied_value(entry, list) != repeats[list].value) {
                add_repeats(change, counters, list, repeats[list]);
                repeats[list] = (struct repeats){lk_tallied_value(entry, list), 0};
            }
            repeats[list].count++;
        }
    }
    LK_UNROLL
    for (int list = 0; list < layer->tallies; list++)
        add_repeats(change, counters, list, repeats[list]);
    return (size_t)(entry - first);
}

LK_INLINE bool is_tallied(const struct lk_entry *entry)
{
    return entry->key.kind <= LEKHA_WRITE && LK_LIKELY(!(entry->key.options & LK_NOT_COUNTED));
}

/* Returns how many entries from `first` on are folded together. */
LK_INLINE size_t begin_batch(struct lk_change *change, const struct lk_layer_columns *layer,
                             struct lk_counters *counters, const struct lk_entry *first, const struct lk_entry *end)
{
    if (is_tallied(first))
        return tally_batch(change, layer, counters, first, end);
    const struct lk_entry *entry = first + 1;
    while (first->key.kind <= LK_OTHER_CALL && entry < end && entry->key.all == first->key.all &&
           entry->time_column == first->time_column)
        entry++;
    return (size_t)(entry - first);
}

/* Adds entries to the trace's block until that is full, and returns the first that is left. */
static const struct lk_entry *encode_events(struct lk_recorder *recorder, struct lk_change *change,
                                            const struct lk_entry *entry)
{
    struct lk_event_stream *stream = &recorder->events[LK_EVENTS_TRACE];
    struct lk_previous_event previous = stream->previous;
    uint8_t *out = stream->block->bytes + stream->block->used, *limit = stream->block->bytes + stream->limit;
    uint64_t fields[LK_TRACE_FIELDS], thread = recorder->saved->thread;
    for (const struct lk_entry *end = recorder->next_entry; entry < end && out < limit; entry++) {
        if (lk_entry_is_traced(entry)) {
            lk_entry_trace_fields(entry, thread, fields);
            out = lk_event_encode(out, &previous, entry->start, entry->end, fields, LK_TRACE_FIELDS);
        }
    }
    stream->previous = previous;
    __atomic_thread_fence(__ATOMIC_RELEASE);
    lk_set(change, &stream->block->used, (uint64_t)(out - stream->block->bytes));
    return entry;
}

static void trace_entries(struct lk_recorder *recorder)
{
    struct lk_spool_recorder *saved = recorder->saved;
    for (const struct lk_entry *entry = recorder->journal; entry < recorder->next_entry;) {
        struct lk_change change = lk_change_begin(recorder);
        if (!lk_entry_is_traced(entry)) {
            entry++;
            continue;
        }
        if (lk_events_have_room(&recorder->events[LK_EVENTS_TRACE], LK_TABLE_ID_trace, LK_TRACE_FIELDS)) {
            entry = encode_events(recorder, &change, entry);
        } else {
            lk_add(&change, &saved->totals.dropped_events, 1);
            saved->totals.cut_traces |= 1U << entry++->key.layer;
        }
        lk_set(&change, &saved->traced, saved->first + (uint64_t)(entry - recorder->journal));
        lk_change_commit(&change);
    }
}

/* Adds entries to the cells and the heatmap, and moves the mark. Returns false if the heatmap still lacks them. */
LK_INLINE bool fold_cells(struct lk_recorder *recorder, struct lk_change *change, unsigned layer,
                          struct lk_counters *counters, const struct lk_entry *first, size_t count)
{
    unsigned kind = first->key.kind;
    bool is_in_heatmap = kind <= LK_OTHER_CALL && (first->key.options & LK_IN_HEATMAP);
    struct lk_folded folded = lk_fold(change, lk_layer_columns(layer), counters->cells, first, count);
    lk_add(change, &recorder->saved->folded, count);
    uint64_t *heat = is_in_heatmap && folded.first_start
                         ? lk_heat_cell(recorder, layer, kind, folded.first_start, first[count - 1].end)
                         : NULL;
    if (heat)
        lk_add(change, heat, folded.bytes);
    return heat || !is_in_heatmap;
}

/* Folds some entries from `first` on, and returns how many. */
LK_INLINE size_t fold_batch(struct lk_recorder *recorder, unsigned layer, struct lk_counters *counters,
                            const struct lk_entry *first, const struct lk_entry *end)
{
    struct lk_change change = lk_change_begin(recorder);
    size_t count = begin_batch(&change, lk_layer_columns(layer), counters, first, MIN(end, first + LK_MAX_FOLDED));
    bool is_whole = fold_cells(recorder, &change, layer, counters, first, count);
    lk_change_commit(&change);
    if (LK_UNLIKELY(!is_whole))
        lk_heat_spread(recorder, first, count);
    return count;
}

/*
 * The same for a batch of one, as when calls take turns among files. This compiles to code without loops. The tallies
 * come last, so that the cells are on their way from memory when a branch there is mispredicted.
 */
LK_INLINE void fold_one(struct lk_recorder *recorder, unsigned layer, struct lk_counters *counters,
                        const struct lk_entry *entry, uint8_t kind)
{
    /* No store to a cell can change a copy, so a constant `kind` gives constant columns. */
    struct lk_entry copy = *entry;
    copy.key.kind = kind;
    struct lk_change change = lk_change_begin(recorder);
    bool is_whole = fold_cells(recorder, &change, layer, counters, &copy, 1);
    if (is_tallied(&copy))
        tally_batch(&change, lk_layer_columns(layer), counters, entry, entry + 1);
    lk_change_commit(&change);
    if (LK_UNLIKELY(!is_whole))
        lk_heat_spread(recorder, entry, 1);
}

static size_t fold_shape(struct lk_recorder *recorder, struct lk_counters *counters, const struct lk_entry *entries)
{
    uint64_t shape[LK_SHAPE_WORDS];
    lk_shape_of(entries, shape);
    struct lk_change change = lk_change_begin(recorder);
    lk_tally_add_shape(&change, &counters->tallies[LK_TALLY_SIZES], shape);
    lk_add(&change, &recorder->saved->folded, 2);
    lk_change_commit(&change);
    return 2;
}

/* For an entry whose file can have no row. */
static struct lk_counters *folded_counters(struct lk_recorder *recorder, const struct lk_entry *entry)
{
    uint64_t *opens = &recorder->saved->totals.folded_opens;
    *opens += !*opens || (entry->key.kind == LEKHA_OPEN && entry->key.name != LK_FOLDED_SERIAL);
    return lk_counters_folded(&recorder->counters, entry->key.layer);
}

static size_t lose_entry(struct lk_recorder *recorder, const struct lk_entry *entry)
{
    if (entry->key.kind <= LK_OTHER_CALL && !(entry->key.options & LK_NOT_COUNTED))
        lk_lose_call();
    recorder->saved->folded++;
    return 1;
}

/* A library's call is long enough that its layers can share one copy of the code, which keeps the others compact. */
static __attribute__((noinline)) size_t fold_library_batch(struct lk_recorder *recorder, struct lk_counters *counters,
                                                           const struct lk_entry *first, const struct lk_entry *end)
{
    return fold_batch(recorder, first->key.layer, counters, first, end);
}

/* Each of the other layers has its own, in which the columns are constants. */
#define DEFINE_FOLD(number, table)                                                          \
    static __attribute__((noinline))                                                        \
    size_t fold_##table##_batch(struct lk_recorder *recorder, struct lk_counters *counters, \
                                const struct lk_entry *first, const struct lk_entry *end)   \
    {                                                                                       \
        return fold_batch(recorder, number, counters, first, end);                          \
    }

LK_STORAGE_LAYERS(DEFINE_FOLD)

#define FOLD_IN_LAYER(number, table) \
    case number: return fold_##table##_batch(recorder, counters, first, end);

/* System calls are the ones that are both quick and likely to take turns among kinds and files. */
LK_INLINE void fold_system_call(struct lk_recorder *recorder, struct lk_counters *counters,
                                const struct lk_entry *entry)
{
    if (entry->key.kind == LEKHA_READ)
        fold_one(recorder, LEKHA_LAYER_POSIX, counters, entry, LEKHA_READ);
    else if (entry->key.kind == LEKHA_WRITE)
        fold_one(recorder, LEKHA_LAYER_POSIX, counters, entry, LEKHA_WRITE);
    else if (entry->key.kind == LK_OTHER_CALL)
        fold_one(recorder, LEKHA_LAYER_POSIX, counters, entry, LK_OTHER_CALL);
    else
        fold_one(recorder, LEKHA_LAYER_POSIX, counters, entry, entry->key.kind);
}

/* Folds some entries from `first` on, and returns how many. */
LK_INLINE size_t fold_next(struct lk_recorder *recorder, const struct lk_entry *first, const struct lk_entry *end)
{
    struct lk_counters *counters = lk_counters_of(&recorder->counters, first->key.name, first->key.layer);
    if (LK_UNLIKELY(!counters) && !(counters = folded_counters(recorder, first)))
        return lose_entry(recorder, first);
    if (LK_UNLIKELY(first->key.kind == LK_SHAPE))
        return fold_shape(recorder, counters, first);
    if (first->key.layer == LEKHA_LAYER_POSIX && (first + 1 == end || first[1].key.all != first->key.all)) {
        fold_system_call(recorder, counters, first);
        return 1;
    }
    switch (first->key.layer) {
        LK_STORAGE_LAYERS(FOLD_IN_LAYER)
    default: return fold_library_batch(recorder, counters, first, end);
    }
}

void lk_journal_fold(struct lk_recorder *recorder)
{
    lk_confirm_open(recorder);
    if (lk_settings.modules & LK_TRACE_MODULES)
        trace_entries(recorder);
    __atomic_store_n(&recorder->saved->traced, recorder->saved->written, __ATOMIC_RELEASE);
    const struct lk_entry *end = recorder->next_entry;
    if (recorder->counters.unpacked)
        lk_counters_prefetch(&recorder->counters, recorder->journal, end);
    for (const struct lk_entry *entry = recorder->journal; entry < end;)
        entry += fold_next(recorder, entry, end);
    __atomic_store_n(&recorder->saved->first, recorder->saved->written, __ATOMIC_RELEASE);
    recorder->next_entry = recorder->journal;
}
