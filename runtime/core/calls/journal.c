/* The journal's memory, and the less common ways into it. fold.c empties it. */
#include "core/calls/journal.h"

#include "core/calls/regions.h"
#include "core/files/descriptors.h"
#include "core/spool/spool.h"

#include <string.h>

/*
 * Most processes make few calls, and get a small journal. A busy thread gets a large one. It uses only a part of that,
 * which stays in the CPU's first cache, unless its calls take turns among keys and gain from being grouped.
 */
enum {
    FIRST_ENTRIES = 16,
    USUAL_ENTRIES = 126,
    MAX_ENTRIES = 496,
    FOLDS_BEFORE_GROWING = 64,
    KEY_BITS = 11,
    SAMPLES = 8
};

/* What a busy thread needs to group its entries. It is too large for the stack of a signal handler. */
struct lk_grouping {
    struct lk_spool_object *spare_journal;
    uint16_t slots[1 << KEY_BITS]; /* A hash table: the position of a key's first entry, plus 1. */
    uint16_t numbers[MAX_ENTRIES]; /* Of each entry's key. */
    uint16_t places[MAX_ENTRIES];  /* By that number: how many entries have it, and then where the next one goes. */
};

static struct lk_spool_object *new_journal(size_t entries)
{
    struct lk_spool_object *object = lk_spool_alloc((entries + 1) * sizeof(struct lk_entry));
    if (object)
        lk_object_publish(object, LK_OBJECT_PART);
    return object;
}

static struct lk_entry *entries_in(struct lk_spool_object *journal)
{
    return (struct lk_entry *)((char *)journal + lk_journal_padding((uintptr_t)journal));
}

/* The new journal must hold the same entries as the old, in any order. */
static void use_journal(struct lk_recorder *recorder, struct lk_spool_object *journal, size_t capacity)
{
    size_t count = (size_t)(recorder->next_entry - recorder->journal);
    __atomic_store_n(&recorder->saved->journal, (uintptr_t)journal, __ATOMIC_RELEASE);
    recorder->journal = entries_in(journal);
    recorder->next_entry = recorder->journal + count;
    recorder->end_of_journal = recorder->journal + capacity;
}

bool lk_journal_create(struct lk_recorder *recorder)
{
    struct lk_spool_object *journal = new_journal(FIRST_ENTRIES);
    if (journal)
        use_journal(recorder, journal, FIRST_ENTRIES);
    return journal;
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
                          recorder->folded_at - start);
    if (recorder->grouping || ++recorder->folds != FOLDS_BEFORE_GROWING || lk_spool_pressure() > LK_ROOM_FOR_FILES)
        return;
    struct lk_spool_object *large = new_journal(MAX_ENTRIES);
    struct lk_grouping *grouping = large ? lk_heap_alloc(sizeof *grouping) : NULL;
    if (grouping && (grouping->spare_journal = new_journal(MAX_ENTRIES))) {
        recorder->grouping = grouping;
        memset(recorder->journal, 0, FIRST_ENTRIES * sizeof *recorder->journal);
        use_journal(recorder, large, MAX_ENTRIES);
    }
}

/* Numbers the distinct keys by first appearance, and gives each entry's number and each number's count. */
static size_t number_keys(struct lk_grouping *grouping, const struct lk_entry *entries, size_t count)
{
    uint16_t *slots = memset(grouping->slots, 0, sizeof grouping->slots), *numbers = grouping->numbers;
    size_t key_count = 0;
    for (size_t i = 0; i < count; i++) {
        size_t at = entries[i].key.all * 0x9e3779b97f4a7c15 >> (64 - KEY_BITS);
        while (slots[at] && entries[slots[at] - 1].key.all != entries[i].key.all)
            at = (at + 1) % LK_COUNT_OF(grouping->slots);
        if (slots[at]) {
            grouping->places[numbers[i] = numbers[slots[at] - 1]]++;
        } else {
            slots[at] = (uint16_t)(i + 1);
            grouping->places[numbers[i] = (uint16_t)key_count++] = 1;
        }
    }
    return key_count;
}

/* A counting sort. It is stable, so the values that are set in one cell keep their order. */
void lk_journal_group(struct lk_recorder *recorder)
{
    struct lk_grouping *grouping = recorder->grouping;
    const struct lk_entry *entries = recorder->journal;
    size_t count = (size_t)(recorder->next_entry - entries), changes = 0;
    if (!grouping || count < 2 * SAMPLES)
        return;
    for (size_t i = 1, step = count / SAMPLES | 1; i < count; i += step)
        changes += entries[i].key.all != entries[i - 1].key.all;
    /* Scattering the calls on one file among those on many others would have its row packed and unpacked for each. */
    bool takes_turns = changes > SAMPLES / 4 && !recorder->counters.unpacked;
    recorder->end_of_journal = recorder->journal + (takes_turns ? MAX_ENTRIES : USUAL_ENTRIES);
    size_t key_count = takes_turns ? number_keys(grouping, entries, count) : count;
    if (key_count > count / 2)
        return;
    for (size_t key = 0, place = 0; key < key_count; key++) {
        size_t size = grouping->places[key];
        grouping->places[key] = (uint16_t)place;
        place += size;
    }
    struct lk_spool_object *grouped = grouping->spare_journal;
    struct lk_entry *to = entries_in(grouped);
    for (size_t i = 0; i < count; i++)
        to[grouping->places[grouping->numbers[i]]++] = entries[i];
    grouping->spare_journal = (struct lk_spool_object *)recorder->saved->journal;
    use_journal(recorder, grouped, MAX_ENTRIES);
}

void lk_journal_tidy(struct lk_recorder *recorder)
{
    lk_confirm_open(recorder);
    if (recorder->next_entry - recorder->journal > FIRST_ENTRIES / 2)
        lk_journal_fold(recorder);
    if (!recorder->saved->folded)
        return;
    const struct lk_entry *end = recorder->journal + (recorder->grouping ? MAX_ENTRIES : FIRST_ENTRIES);
    memset(recorder->next_entry, 0, (size_t)(end - recorder->next_entry) * sizeof *end);
    memset(recorder->saved->undo, 0, sizeof recorder->saved->undo);
    if (recorder->grouping)
        memset(entries_in(recorder->grouping->spare_journal), 0, MAX_ENTRIES * sizeof(struct lk_entry));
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
