/* The journal's memory, and the less common ways into it. fold.c empties it. */
#include "core/calls/journal.h"

#include "core/calls/regions.h"
#include "core/files/descriptors.h"
#include "core/spool/spool.h"

#include <string.h>

/* Most processes make few calls, and get a small journal. A busy thread gets one that still fits the first cache. */
enum { FIRST_ENTRIES = 16, MAX_ENTRIES = 126, FOLDS_BEFORE_GROWING = 64 };

/* Replaces the journal, which must be empty. False if there is no room. */
static bool use_new_journal(struct lk_recorder *recorder, size_t capacity)
{
    struct lk_spool_object *journal = lk_spool_alloc((capacity + 1) * sizeof(struct lk_entry));
    if (!journal)
        return false;
    lk_object_publish(journal, LK_OBJECT_PART);
    __atomic_store_n(&recorder->saved->journal, (uintptr_t)journal, __ATOMIC_RELEASE);
    recorder->journal = (struct lk_entry *)((char *)journal + lk_journal_padding((uintptr_t)journal));
    recorder->next_entry = recorder->journal;
    recorder->end_of_journal = recorder->journal + capacity;
    return true;
}

bool lk_journal_create(struct lk_recorder *recorder)
{
    return use_new_journal(recorder, FIRST_ENTRIES);
}

void lk_journal_make_room(struct lk_recorder *recorder)
{
    if (!recorder->end_of_journal) {
        lk_recorder_detach(recorder);
        recorder->end_of_journal = recorder->journal + FIRST_ENTRIES;
    }
    uint64_t start = lk_now();
    unsigned kind = recorder->next_entry > recorder->journal ? recorder->next_entry[-1].key.kind : LK_OTHER_CALL;
    lk_journal_fold(recorder);
    recorder->folded_at = lk_span_since(start).end;
    lk_add_recording_time(kind == LEKHA_READ    ? LK_TIME_READ
                          : kind == LEKHA_WRITE ? LK_TIME_WRITE
                                                : LK_TIME_METADATA,
                          start, recorder->folded_at);
    if (recorder->has_large_journal || ++recorder->folds != FOLDS_BEFORE_GROWING ||
        lk_spool_pressure() > LK_ROOM_FOR_FILES)
        return;
    struct lk_entry *small = recorder->journal;
    if ((recorder->has_large_journal = use_new_journal(recorder, MAX_ENTRIES)))
        memset(small, 0, FIRST_ENTRIES * sizeof *small);
}

void lk_journal_tidy(struct lk_recorder *recorder)
{
    lk_confirm_open(recorder);
    if (recorder->next_entry - recorder->journal > FIRST_ENTRIES / 2)
        lk_journal_fold(recorder);
    if (recorder->saved->undo->address)
        memset(recorder->saved->undo, 0, sizeof recorder->saved->undo);
    if (!recorder->saved->folded)
        return;
    const struct lk_entry *end = recorder->journal + (recorder->has_large_journal ? MAX_ENTRIES : FIRST_ENTRIES);
    memset(recorder->next_entry, 0, (size_t)(end - recorder->next_entry) * sizeof *end);
}

/* A region counts system calls and stream calls. Those of libraries reach it through them. */
void lk_journal_commit_in_region(struct lk_recorder *recorder, size_t count)
{
    struct lk_entry *call = recorder->next_entry;
    struct lk_spool_row *row = lk_region_row();
    if (!row) {
        __atomic_store_n(&recorder->saved->written, recorder->saved->written + count, __ATOMIC_RELEASE);
        return;
    }
    struct lk_change change = lk_change_begin(recorder);
    call->region = (uint32_t)row->name_serial;
    if ((call->key.layer <= LEKHA_LAYER_STDIO || call->key.layer == LK_LAYER_LOOKUPS) && !lk_thread.library_call)
        lk_region_row_add(&change, row, LK_COL(regions, io_time), call->end - call->start);
    if (call->key.layer <= LEKHA_LAYER_STDIO && call->key.kind <= LEKHA_WRITE) {
        bool reads = call->key.kind == LEKHA_READ;
        lk_region_row_add(&change, row, reads ? LK_COL(regions, reads) : LK_COL(regions, writes), 1);
        lk_region_row_add(&change, row, reads ? LK_COL(regions, bytes_read) : LK_COL(regions, bytes_written),
                          call->length);
    }
    __atomic_thread_fence(__ATOMIC_RELEASE);
    lk_add(&change, &recorder->saved->written, count);
    lk_change_commit(&change);
}

void lk_entry_share(const struct lk_recorder *recorder, struct lk_file_layer *file, struct lk_entry *entry,
                    uint64_t busy_before)
{
    if (LK_UNLIKELY(file->file->epoch != (uint32_t)lk_process.unforked->epoch)) {
        file = lk_file_layer_after_fork(file);
        entry->key.name = file->name;
        busy_before = 0;
    }
    uint32_t owner = LK_LOAD_RELAXED(file->owner);
    if (!owner)
        owner = __sync_val_compare_and_swap(&file->owner, 0, recorder->number);
    if (owner && owner != recorder->number && owner != LK_SHARED)
        LK_STORE_RELAXED(file->owner, LK_SHARED);
    unsigned activity = entry->key.options & LK_ACTIVITY_MASK;
    bool is_timed = activity != LK_NO_ACTIVITY && !(entry->key.options & LK_NOT_COUNTED);
    struct lk_span span = {entry->start, entry->end, busy_before};
    entry->busy = is_timed && span.end != span.start ? lk_busy_add_shared(&file->busy[activity], &span) : 0;
}

void lk_count_unrecorded_call(const struct lk_file *file, enum lekha_operation operation, uint64_t bytes)
{
    struct lk_recorder *recorder = lk_enter();
    if (recorder) {
        lk_count_unrecorded(recorder, file, operation, bytes);
        lk_leave(recorder);
    }
}
