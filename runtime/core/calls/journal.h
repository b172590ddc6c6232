/* The one way to record a call on a file: every module describes its call and passes it to lk_record. */
#ifndef LK_CORE_CALLS_JOURNAL_H
#define LK_CORE_CALLS_JOURNAL_H

#include "core/calls/current_call.h"
#include "core/calls/heatmap.h"
#include "core/files/files.h"

/* A call that has ended. Unnamed fields are 0. */
struct lk_file_call {
    unsigned kind;             /* An enum lekha_operation, or LK_OTHER_CALL. */
    unsigned column;           /* The one that counts it, or 0. */
    enum lk_activity activity; /* Of a call that is no read or write. */
    unsigned time_column;      /* The one that sums the durations of such a call, or 0. */
    unsigned options;          /* Further ones of enum lk_entry_option. */
    unsigned without;          /* LK_IN_HEATMAP and LK_IN_TRACE, to leave the call out of those. */
    uint32_t traits;           /* Of a read or write: of LK_TRAIT_BIT, but for the switch of direction. */
    int64_t offset;            /* Of a read or write; -1 if unknown. */
    uint64_t length, stride;
};

/* Something else that a call changes in its file's row: `value` is added to a cell, stored in it, and so on. */
struct lk_cell_update {
    enum lk_entry_kind rule;
    unsigned column;
    uint64_t value;
};

/* Entries that one call may write at once. */
enum { LK_MAX_CALL_ENTRIES = 8 };

/* Folds all entries into the counters, the heatmaps and the trace. */
void lk_journal_fold(struct lk_recorder *recorder);

/* Folds the journal, which is full, and makes a busy thread's larger. */
void lk_journal_make_room(struct lk_recorder *recorder);

/* Returns room for `count` entries. A reader sees none of them before lk_journal_commit. */
LK_INLINE struct lk_entry *lk_journal_reserve(struct lk_recorder *recorder, size_t count)
{
    if (LK_UNLIKELY(recorder->next_entry + count > recorder->end_of_journal))
        lk_journal_make_room(recorder);
    return recorder->next_entry;
}

void lk_journal_commit_in_region(struct lk_recorder *recorder, size_t count);

/* Makes `count` entries visible with one store. The first of them is the call's. */
LK_INLINE void lk_journal_commit(struct lk_recorder *recorder, size_t count, uint64_t now)
{
    if (LK_UNLIKELY(lk_thread.region))
        lk_journal_commit_in_region(recorder, count);
    else
        __atomic_store_n(&recorder->saved->written, recorder->saved->written + count, __ATOMIC_RELEASE);
    recorder->next_entry += count;
    lk_keep_time(recorder, now);
}

/* Completes an entry whose file the recorder has not had to itself so far. `busy_before` is the span's. */
void lk_entry_share(const struct lk_recorder *recorder, struct lk_file_layer *file, struct lk_entry *entry,
                    uint64_t busy_before);

LK_INLINE enum lk_activity lk_call_activity(struct lk_file_call call)
{
    return call.kind <= LEKHA_WRITE ? (enum lk_activity)call.kind : call.activity;
}

/* Fills in the entry of a call, but for what it adds to the file's busy time. */
LK_INLINE void lk_entry_describe(struct lk_entry *entry, struct lk_file_layer *file, const struct lk_span *span,
                                 struct lk_file_call call)
{
    bool is_transfer = call.kind <= LEKHA_WRITE;
    enum lk_activity activity = lk_call_activity(call);
    unsigned allowed = (is_transfer ? LK_IN_HEATMAP : 0) | (call.kind < LK_OTHER_CALL ? LK_IN_TRACE : 0);
    union lk_entry_key kept = {{UINT32_MAX, UINT8_MAX, 0, 0, (uint8_t)(allowed & ~call.without)}};
    union lk_entry_key own = {{0, 0, (uint8_t)call.kind, (uint8_t)call.column, (uint8_t)(activity | call.options)}};
    LK_STORE_RELAXED(entry->key.all, (LK_LOAD_RELAXED(file->key) & kept.all) | own.all);
    if (is_transfer && !(call.options & LK_NOT_COUNTED)) {
        call.traits |= LK_LOAD_RELAXED(file->last_transfer) == 2 - call.kind ? LK_TRAIT_BIT(LK_SWITCHES_DIRECTION) : 0;
        LK_STORE_RELAXED(file->last_transfer, (uint8_t)(1 + call.kind));
    }
    entry->region = 0;
    entry->traits = call.traits;
    entry->start = span->start;
    entry->end = span->end;
    entry->offset = is_transfer ? call.offset : -1;
    entry->length = call.length;
    entry->stride = is_transfer ? call.stride : call.time_column;
}

/* Fills in the entry of a call. A span without a duration is left out of the file's busy time. */
LK_INLINE void lk_entry_fill(const struct lk_recorder *recorder, struct lk_entry *entry, struct lk_file_layer *file,
                             const struct lk_span *span, struct lk_file_call call)
{
    enum lk_activity activity = lk_call_activity(call);
    lk_entry_describe(entry, file, span, call);
    if (LK_UNLIKELY(LK_LOAD_RELAXED(file->owner) != recorder->number))
        lk_entry_share(recorder, file, entry, span->busy_before);
    else if (activity == LK_NO_ACTIVITY || LK_UNLIKELY(span->end == span->start) || (call.options & LK_NOT_COUNTED))
        entry->busy = 0;
    else
        entry->busy = lk_busy_add(&file->busy[activity], span);
}

/* Fills in an entry that applies `count` values to the row of the call whose entry is `call`. */
LK_INLINE void lk_entry_fill_values(struct lk_entry *entry, const struct lk_entry *call, enum lk_entry_kind rule,
                                    unsigned column, const uint64_t *values, unsigned count)
{
    *entry =
        (struct lk_entry){.key = {{call->key.name, call->key.layer, (uint8_t)rule, (uint8_t)column, (uint8_t)count}}};
    for (unsigned i = 0; i < count; i++)
        entry->values[i] = values[i];
}

/* Records a call and up to LK_MAX_CALL_ENTRIES - 1 updates, all or none. An update whose value is 0 is skipped. */
LK_INLINE void lk_record_with(struct lk_recorder *recorder, struct lk_file_layer *file, const struct lk_span *span,
                              struct lk_file_call call, const struct lk_cell_update *updates, size_t update_count)
{
    struct lk_entry *entries = lk_journal_reserve(recorder, 1 + update_count);
    size_t count = 1;
    lk_entry_fill(recorder, entries, file, span, call);
    for (const struct lk_cell_update *update = updates; update < updates + update_count; update++)
        if (update->value)
            lk_entry_fill_values(&entries[count++], entries, update->rule, update->column, &update->value, 1);
    lk_journal_commit(recorder, count, span->end);
}

LK_INLINE void lk_record(struct lk_recorder *recorder, struct lk_file_layer *file, const struct lk_span *span,
                         struct lk_file_call call)
{
    lk_entry_fill(recorder, lk_journal_reserve(recorder, 1), file, span, call);
    lk_journal_commit(recorder, 1, span->end);
}

/*
 * lk_enter, lk_record and lk_leave for a call without a duration, in the usual case. That needs no other function, so
 * the caller saves no registers. In any other case it returns false, and has recorded nothing.
 */
LK_INLINE bool lk_record_instant(struct lk_file_layer *file, uint64_t now, struct lk_file_call call)
{
    struct lk_recorder *recorder = lk_thread.recorder;
    if (!lk_is_attached() || LK_UNLIKELY(recorder->is_busy))
        return false;
    recorder->is_busy = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    struct lk_entry *entry = recorder->next_entry;
    if (LK_UNLIKELY(entry >= recorder->end_of_journal) || LK_UNLIKELY(now >= recorder->horizon) ||
        LK_UNLIKELY(lk_thread.region) || LK_UNLIKELY(LK_LOAD_RELAXED(file->owner) != recorder->number)) {
        lk_leave(recorder);
        return false;
    }
    lk_entry_describe(entry, file, &(struct lk_span){now, now, 0}, call);
    entry->busy = 0;
    __atomic_store_n(&recorder->saved->written, recorder->saved->written + 1, __ATOMIC_RELEASE);
    recorder->next_entry = entry + 1;
    lk_leave(recorder);
    return true;
}

/* Counts a call on a file that the module does not record. `operation` matters only if bytes were moved. */
LK_INLINE void lk_count_unrecorded(struct lk_recorder *recorder, const struct lk_file *file,
                                   enum lekha_operation operation, uint64_t bytes)
{
    struct lk_recorder_totals *totals = &recorder->saved->totals;
    lk_system_call_is_untimed();
    totals->excluded_calls += file != &lk_nameless_file;
    if (bytes)
        (file == &lk_nameless_file ? totals->other_bytes : totals->excluded_bytes)[operation] += bytes;
    if (file == &lk_scratch_file && operation == LEKHA_WRITE)
        totals->scratch_bytes_written += bytes;
}

/* The same outside lk_enter. */
void lk_count_unrecorded_call(const struct lk_file *file, enum lekha_operation operation, uint64_t bytes);

/* Gives a new recorder its journal; false if there is no room. */
bool lk_journal_create(struct lk_recorder *recorder);

/* As the thread ends: zeroes what no reader needs, so that the ended process packs small. */
void lk_journal_tidy(struct lk_recorder *recorder);

#endif
