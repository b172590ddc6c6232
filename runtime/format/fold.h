/*
 * The counting rules: how entries of the journal change the cells of a file's row. The runtime and the reader of a
 * spool both use these. Sums are stored through a change. Extremes need none, as folding an entry again leaves them
 * alone.
 */
#ifndef LK_FORMAT_FOLD_H
#define LK_FORMAT_FOLD_H

#include "format/change.h"
#include "format/journal.h"

enum {
    LK_SIZE_BINS = 10,
    LK_MAX_FOLDED = (1 << LK_TRAIT_BITS) - 1,          /* Entries in one call of lk_fold. */
    LK_MAX_FOLD_STORES = 3 + LK_TRAITS + LK_SIZE_BINS, /* What it may log in the change. */
};

/* Sizes that begin with the same power of two lie in one bin, or in it and the next. */
LK_INLINE unsigned lk_size_bin(uint64_t size)
{
    static const uint64_t edges[LK_SIZE_BINS] = {100,     1 << 10,  10 << 10,  100 << 10, 1 << 20,
                                                 4 << 20, 10 << 20, 100 << 20, 1 << 30,   UINT64_MAX};
    static const uint8_t bin_of_power[64] = {0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 4, 5,
                                             5, 6, 7, 7, 7, 8, 8, 8, 8, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9,
                                             9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9};
    unsigned bin = bin_of_power[63 - __builtin_clzll(size | 1)];
    return bin + (size > edges[bin]);
}

/* Entries are in the order of their ends, but an asynchronous call may have begun before those ahead of it. */
LK_INLINE void lk_fold_timestamps(const struct lk_layer_columns *layer, unsigned kind, uint64_t *cells, uint64_t start,
                                  uint64_t end)
{
    if (!layer->first_start[kind])
        return;
    /* In this cell, 0 means never. */
    if (LK_UNLIKELY(start <= cells[layer->first_start[kind]] - 1))
        cells[layer->first_start[kind]] = start;
    cells[layer->last_end[kind]] = lk_max(cells[layer->last_end[kind]], end);
}

/* What the heatmap needs to know of some reads or writes. */
struct lk_folded {
    uint64_t bytes, first_start;
};

LK_INLINE struct lk_folded lk_fold_transfers(struct lk_change *change, const struct lk_layer_columns *layer,
                                             uint64_t *cells, const struct lk_entry *entries, size_t count)
{
    unsigned side = entries->key.kind & 1;
    uint64_t bytes = 0, busy = 0, bins = 0, past_highest = 0, start = UINT64_MAX;
    uint32_t traits = 0;
    for (const struct lk_entry *entry = entries; entry < entries + count; entry++) {
        bytes += entry->length;
        busy += entry->busy;
        traits += entry->traits;
        start = entry->start < start ? entry->start : start;
        if (layer->max_byte[0] && LK_LIKELY(entry->length))
            past_highest = lk_max(past_highest, (uint64_t)entry->offset + entry->length);
        if (layer->first_size_bin[0])
            bins += (uint64_t)1 << LK_TRAIT_BITS * lk_size_bin(entry->length);
        if (layer->max_time[0] && LK_UNLIKELY(entry->end - entry->start > cells[layer->max_time[side]])) {
            /* In this order: if a kill comes between the two, the reader's fold of the entry sets both. */
            ((volatile uint64_t *)cells)[layer->max_time_size[side]] = entry->length;
            ((volatile uint64_t *)cells)[layer->max_time[side]] = entry->end - entry->start;
        }
    }
    lk_fold_timestamps(layer, side, cells, start, entries[count - 1].end);
    if (layer->max_byte[0] && LK_LIKELY(past_highest))
        cells[layer->max_byte[side]] = lk_max(cells[layer->max_byte[side]], past_highest - 1);
    lk_add(change, &cells[entries->key.column], entries->key.column ? count : 0);
    lk_add(change, &cells[layer->bytes[side]], bytes);
    lk_add(change, &cells[layer->time[side]], busy);
    LK_UNROLL
    for (int trait = 0; trait < LK_TRAITS; trait++)
        if (layer->traits[trait][0])
            lk_add(change, &cells[layer->traits[trait][side]], traits >> LK_TRAIT_BITS * trait & LK_MAX_FOLDED);
    if (layer->first_size_bin[0] && count == 1)
        lk_add(change, &cells[layer->first_size_bin[side] + lk_size_bin(entries->length)], 1);
    while (bins && count > 1) {
        unsigned bin = (unsigned)__builtin_ctzll(bins) / LK_TRAIT_BITS, shift = LK_TRAIT_BITS * bin;
        lk_add(change, &cells[layer->first_size_bin[side] + bin], bins >> shift & LK_MAX_FOLDED);
        bins &= ~((uint64_t)LK_MAX_FOLDED << shift);
    }
    return (struct lk_folded){bytes, start};
}

LK_INLINE void lk_fold_other_calls(struct lk_change *change, const struct lk_layer_columns *layer, uint64_t *cells,
                                   const struct lk_entry *entries, size_t count)
{
    union lk_entry_key key = entries->key;
    uint64_t busy = 0, duration = 0;
    for (const struct lk_entry *entry = entries; entry < entries + count; entry++) {
        busy += entry->busy;
        duration += entry->end - entry->start;
        lk_fold_timestamps(layer, key.kind, cells, entry->start, entry->end);
    }
    if (key.column)
        lk_add(change, &cells[key.column], count);
    if (layer->time[key.options & LK_ACTIVITY_MASK])
        lk_add(change, &cells[layer->time[key.options & LK_ACTIVITY_MASK]], busy);
    if (entries->time_column)
        lk_add(change, &cells[entries->time_column], duration);
}

LK_INLINE void lk_fold_values(struct lk_change *change, uint64_t *cells, const struct lk_entry *entry)
{
    for (unsigned i = 0; i < entry->key.options; i++) {
        uint64_t *cell = &cells[entry->key.column + i], value = entry->values[i];
        if (entry->key.kind == LK_ADD_TO_CELLS)
            lk_add(change, cell, value);
        else if (entry->key.kind == LK_SET_CELLS || (entry->key.kind == LK_RAISE_CELLS ? value > *cell : !*cell))
            *cell = value;
    }
}

/*
 * Folds `count` calls that have one key and one time column, or a single entry of any other kind but LK_SHAPE.
 * Tallies, the heatmap and the trace are left to the caller.
 */
LK_INLINE struct lk_folded lk_fold(struct lk_change *change, const struct lk_layer_columns *layer, uint64_t *cells,
                                   const struct lk_entry *entries, size_t count)
{
    if (LK_UNLIKELY(entries->key.kind > LK_OTHER_CALL))
        lk_fold_values(change, cells, entries);
    else if (entries->key.kind > LEKHA_WRITE)
        lk_fold_other_calls(change, layer, cells, entries, count);
    else if (LK_LIKELY(!(entries->key.options & LK_NOT_COUNTED)))
        return lk_fold_transfers(change, layer, cells, entries, count);
    return (struct lk_folded){0};
}

/* The value that a read or write adds to a tally; 0 for none. */
LK_INLINE uint64_t lk_tallied_value(const struct lk_entry *entry, enum lk_tally_list list)
{
    return list == LK_TALLY_SIZES ? entry->length : entry->stride;
}

/* Copies the shape from the two entries that hold it. */
LK_INLINE void lk_shape_of(const struct lk_entry *entries, uint64_t shape[LK_SHAPE_WORDS])
{
    for (int i = 0; i < LK_SHAPE_WORDS; i++)
        shape[i] = entries[i / LK_ENTRY_VALUES].values[i % LK_ENTRY_VALUES];
}

#endif
