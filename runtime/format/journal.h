/*
 * The journal: a wrapper only appends an entry for its call. When the journal is full, its thread folds the entries
 * into counters, and a reader folds those that are left. format/fold.h has the rules that both use.
 */
#ifndef LK_FORMAT_JOURNAL_H
#define LK_FORMAT_JOURNAL_H

#include "format/layers.h"
#include "format/records.h"

/* The kinds of entry that follow those of enum lekha_operation. */
enum lk_entry_kind {
    LK_OTHER_CALL = LEKHA_SYNC + 1, /* A seek, a stat and so on. These are not traced. */
    /* The rest are no calls. They apply their `values` to the cells from `column` on. */
    LK_ADD_TO_CELLS,
    LK_SET_CELLS,
    LK_SET_EMPTY_CELLS,
    LK_RAISE_CELLS,
    /* Two of these in a row hold the words of an access's shape, which is counted in the tally of sizes. */
    LK_SHAPE,
};

/* The low bits are the call's enum lk_activity. */
enum lk_entry_option {
    LK_ACTIVITY_MASK = 3,
    LK_IN_HEATMAP = 1 << 2,
    LK_IN_TRACE = 1 << 3,
    LK_NOT_COUNTED = 1 << 4, /* One block of a call that another entry counts. */
    LK_CONTIGUITY_SHIFT = 5, /* Of two bits: an enum lekha_contiguity, or 3 if that is unknown. */
};

enum {
    LK_ENTRY_VALUES = 6,
    LK_SHAPE_WORDS = 11,
    LK_TRAIT_BITS = 6, /* So that the traits of many entries are added up in one word. */
    LK_TRACE_FIELDS = 8,
};

#define LK_TRAIT_BIT(trait) (1U << LK_TRAIT_BITS * (trait))

/* Entries in a row that have equal keys are folded together. */
union lk_entry_key {
    struct {
        uint32_t name; /* The serial of the file's name. */
        uint8_t layer;
        uint8_t kind;    /* An enum lekha_operation or an enum lk_entry_kind. */
        uint8_t column;  /* The one that counts the call, or 0. */
        uint8_t options; /* Of enum lk_entry_option. For an entry that is no call, the number of its values. */
    };
    uint64_t all;
};

/* One cache line. Times are ticks. */
struct lk_entry {
    union lk_entry_key key;
    uint32_t region; /* The serial of the name of the thread's innermost region, or 0. */
    uint32_t traits; /* Of LK_TRAIT_BIT. */
    union {
        struct {
            uint64_t start, end;
            uint64_t busy;  /* What the call adds to the time of its activity, in which overlapping calls count once. */
            int64_t offset; /* -1 if there is none. */
            uint64_t length;
            union {
                uint64_t stride;      /* Of a read or write: the gap since the one before, or 0. */
                uint64_t time_column; /* Of any other call: the column that sums the durations of its kind, or 0. */
            };
        };
        uint64_t values[LK_ENTRY_VALUES];
    };
};

/* Where the entries begin in the journal at that address. */
LK_INLINE uint64_t lk_journal_padding(uint64_t address)
{
    return sizeof(struct lk_entry) - address % sizeof(struct lk_entry);
}

LK_INLINE _Bool lk_entry_is_traced(const struct lk_entry *entry)
{
    return entry->key.kind < LK_OTHER_CALL && (entry->key.options & LK_IN_TRACE);
}

/* The fields of a call's row of `trace`, as format/events.h stores them. */
LK_INLINE void lk_entry_trace_fields(const struct lk_entry *entry, uint64_t thread, uint64_t fields[LK_TRACE_FIELDS])
{
    unsigned contiguity = entry->key.options >> LK_CONTIGUITY_SHIFT & 3;
    fields[0] = thread;
    fields[1] = entry->key.name;
    fields[2] = entry->key.layer;
    fields[3] = entry->key.kind;
    fields[4] = (uint64_t)entry->offset;
    fields[5] = entry->length;
    fields[6] = entry->region;
    fields[7] = contiguity > LEKHA_ONE_OF_BLOCKS ? UINT64_MAX : contiguity;
}

#endif
