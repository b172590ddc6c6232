/* The journal's memory, and the less common ways into it. fold.c empties it. */
#include "core/journal.h"

#include "core/descriptors.h"
#include "core/regions.h"
#include "core/spool.h"

#include <string.h>

/* Most processes make few calls, and get a small journal. The large one is still a small part of the CPU's cache. */
enum { FIRST_ENTRIES = 16, MAX_ENTRIES = 128, FOLDS_BEFORE_GROWING = 16 };

/* The journal must be empty. */
static bool use_new_journal(struct lk_recorder *recorder, size_t entries)
{
    struct lk_spool_object *object = lk_spool_alloc((entries + 1) * sizeof(struct lk_entry));
    if (!object)
        return false;
    lk_object_publish(object, LK_OBJECT_PART);
    __atomic_store_n(&recorder->saved->journal, (uintptr_t)object, __ATOMIC_RELEASE);
    recorder->next_entry = recorder->journal = (void *)((char *)object + lk_journal_padding((uintptr_t)object));
    recorder->end_of_journal = recorder->journal + entries;
    return true;
}

bool lk_journal_create(struct lk_recorder *recorder)
{
    return use_new_journal(recorder, FIRST_ENTRIES);
}

void lk_journal_make_room(struct lk_recorder *recorder)
{
    lk_journal_fold(recorder);
    struct lk_entry *old = recorder->journal;
    if (recorder->end_of_journal - old == FIRST_ENTRIES && ++recorder->folds == FOLDS_BEFORE_GROWING &&
        lk_spool_pressure() == LK_ROOM_FOR_FILES && use_new_journal(recorder, MAX_ENTRIES))
        memset(old, 0, FIRST_ENTRIES * sizeof *old);
}

void lk_journal_tidy(struct lk_recorder *recorder)
{
    lk_confirm_open(recorder);
    if (recorder->next_entry - recorder->journal > FIRST_ENTRIES / 2)
        lk_journal_fold(recorder);
    if (recorder->saved->folded) {
        memset(recorder->next_entry, 0,
               (size_t)(recorder->end_of_journal - recorder->next_entry) * sizeof(struct lk_entry));
        memset(recorder->saved->undo, 0, sizeof recorder->saved->undo);
    }
}

/* A region counts system calls and stream calls. Those of libraries reach it through them. */
void lk_journal_commit_in_region(struct lk_recorder *recorder, size_t count)
{
    struct lk_entry *call = recorder->next_entry;
    struct lk_change change = lk_change_begin(recorder);
    call->region = (uint32_t)lk_thread.region->name_serial;
    if (call->key.layer <= LEKHA_LAYER_STDIO && !lk_thread.library_call)
        lk_region_add(&change, LK_COL(regions, io_time), call->end - call->start);
    if (call->key.layer <= LEKHA_LAYER_STDIO && call->key.kind <= LEKHA_WRITE) {
        bool reads = call->key.kind == LEKHA_READ;
        lk_region_add(&change, reads ? LK_COL(regions, reads) : LK_COL(regions, writes), 1);
        lk_region_add(&change, reads ? LK_COL(regions, bytes_read) : LK_COL(regions, bytes_written), call->length);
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
        entry->key.name = file ? file->name : 0;
        busy_before = 0;
    }
    uint32_t owner = file ? LK_LOAD_RELAXED(file->owner) : LK_SHARED;
    if (!owner)
        owner = __sync_val_compare_and_swap(&file->owner, 0, recorder->number);
    if (owner && owner != recorder->number && owner != LK_SHARED)
        LK_STORE_RELAXED(file->owner, LK_SHARED);
    unsigned activity = entry->key.options & LK_ACTIVITY_MASK;
    bool is_timed = file && activity != LK_NO_ACTIVITY && !(entry->key.options & LK_NOT_COUNTED);
    struct lk_span span = {entry->start, entry->end, busy_before};
    entry->busy = is_timed && span.end != span.start ? lk_busy_add_shared(&file->busy[activity], &span) : 0;
}
