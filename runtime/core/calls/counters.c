/* A record leads to its counters by one address, which changes only once their other form is complete. */
#include "core/calls/counters.h"

#include "base/system.h"
#include "core/files/descriptors.h"
#include "core/spool/spool.h"
#include "format/layers.h"
#include "format/packed_words.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

enum {
    FIRST_SLOTS = 32,
    MAX_SLOTS_ON_HEAP = 2048, /* A larger table is mapped, and given back when it grows. */
    SPARE_ROWS = 4,           /* Whole rows of a layer beyond one for each open descriptor. */
    MAX_WORDS = sizeof(struct lk_counters) / sizeof(uint64_t) + LK_MAX_LAYER_COLUMNS,
};

_Static_assert(LK_PACKED_CAPACITY(MAX_WORDS) + 2 * LK_PACKED_SIZE_STEP < LK_PACKED_SIZES * LK_PACKED_SIZE_STEP,
               "every packed size has a list");

static size_t words_of(unsigned layer)
{
    return sizeof(struct lk_counters) / sizeof(uint64_t) + lk_layer_columns(layer)->count;
}

static size_t home_of(uint32_t name)
{
    return name * 0x9e3779b97f4a7c15 >> 32;
}

/* The slot of that record, or the empty one where it belongs. */
static struct lk_record_slot *find_slot(const struct lk_counter_store *store, uint32_t name, unsigned layer)
{
    for (size_t at = home_of(name);; at++) {
        struct lk_record_slot *slot = &store->slots[at & (store->slot_count - 1)];
        if (!slot->name || (slot->name == name && slot->record->layer == layer))
            return slot;
    }
}

static bool grow_table(struct lk_counter_store *store)
{
    struct lk_record_slot *old = store->slots;
    size_t old_count = store->slot_count, count = MAX(2 * old_count, FIRST_SLOTS);
    void *slots = count > MAX_SLOTS_ON_HEAP ? lk_sys_map(NULL, count * sizeof *old, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                                            : lk_heap_alloc(count * sizeof *old);
    if (!slots)
        return false;
    store->slots = slots;
    store->slot_count = count;
    /* No record is of that layer, so the search ends at an empty slot. */
    for (size_t i = 0; i < old_count; i++)
        if (old[i].name)
            *find_slot(store, old[i].name, LK_MAX_LAYERS) = old[i];
    if (old_count > MAX_SLOTS_ON_HEAP)
        LK_SYS(munmap, old, old_count * sizeof *old);
    return true;
}

/* The child of a fork may have begun its own image since, in which its parent's serials mean other names. */
static void publish(const struct lk_counter_store *store, struct lk_spool_record *record)
{
    if (!LK_LOAD_RELAXED(store->is_detached))
        lk_object_publish(&record->object, LK_OBJECT_RECORD);
}

static struct lk_spool_record *record_of(struct lk_counter_store *store, uint32_t name, unsigned layer)
{
    if (store->record_count >= store->slot_count / 4 * 3 && !grow_table(store) &&
        store->record_count + 1 >= store->slot_count)
        return NULL;
    struct lk_record_slot *slot = find_slot(store, name, layer);
    struct lk_spool_record *record = slot->name ? slot->record : lk_spool_alloc(sizeof *record);
    if (record && !slot->name) {
        record->name = name;
        record->layer = (uint16_t)layer;
        publish(store, record);
        *slot = (struct lk_record_slot){name, record};
        store->record_count++;
    }
    return record;
}

static void point_to(struct lk_spool_record *record, uintptr_t counters)
{
    __atomic_store_n(&record->counters, counters, __ATOMIC_RELEASE);
    __atomic_store_n(&record->moves, (uint16_t)(record->moves + 1), __ATOMIC_RELEASE);
    __atomic_thread_fence(__ATOMIC_RELEASE);
}

static struct lk_spool_counters *publish_counters(struct lk_spool_counters *counters)
{
    if (counters)
        lk_object_publish(&counters->object, LK_OBJECT_PART);
    return counters;
}

static bool pack(struct lk_counter_store *store, const struct lk_working_row *row)
{
    struct lk_spool_record *record = row->record;
    uint8_t bytes[LK_PACKED_CAPACITY(MAX_WORDS) + LK_PACKED_SIZE_STEP];
    size_t length = lk_pack_words(row->object->words, words_of(record->layer), bytes);
    size_t size = roundup(sizeof(struct lk_spool_counters) + MAX(length, 1), LK_PACKED_SIZE_STEP);
    struct lk_spool_counters **unused = &store->unused_packed[size / LK_PACKED_SIZE_STEP], *packed = *unused;
    if (packed)
        *unused = (struct lk_spool_counters *)packed->words[0];
    else if (!(packed = publish_counters(lk_spool_alloc(size))))
        return false;
    memset(bytes + length, 0, LK_PACKED_SIZE_STEP);
    memcpy(packed->words, bytes, size - sizeof *packed);
    point_to(record, (uintptr_t)packed + LK_PACKED);
    size_t place = lk_recent_place(record->name, record->layer);
    if (store->recent[place].key == lk_counters_key(record->name, record->layer))
        store->recent[place].key = 0;
    return true;
}

static size_t row_size(unsigned layer)
{
    return sizeof(struct lk_spool_counters) + words_of(layer) * sizeof(uint64_t);
}

static bool set_aside_folded(struct lk_counter_store *store, unsigned layer)
{
    struct lk_working_row *row = &store->folded[layer];
    row->record = row->record ?: lk_spool_alloc_from_reserve(sizeof *row->record);
    row->object = row->object ?: row->record ? publish_counters(lk_spool_alloc_from_reserve(row_size(layer))) : NULL;
    return row->object;
}

struct lk_counters *lk_counters_folded(struct lk_counter_store *store, unsigned layer)
{
    if (!set_aside_folded(store, layer))
        return NULL;
    struct lk_working_row *row = &store->folded[layer];
    row->record->name = LK_FOLDED_SERIAL;
    row->record->layer = (uint16_t)layer;
    row->record->counters = (uintptr_t)row->object;
    publish(store, row->record);
    return (struct lk_counters *)row->object->words;
}

/* Makes a row that belongs to no record the newest of its layer, and returns it. */
static struct lk_working_row *take_row(struct lk_counter_store *store, unsigned layer)
{
    struct lk_working_row *newest = store->newest[layer], *row;
    if (store->working_counts[layer] >= SPARE_ROWS + lk_descriptors_open() && pack(store, newest->next))
        return store->newest[layer] = newest->next;
    struct lk_spool_counters *object =
        set_aside_folded(store, layer) ? publish_counters(lk_spool_alloc(row_size(layer))) : NULL;
    if (!object || !(row = lk_heap_alloc(sizeof *row)))
        return NULL;
    *row = (struct lk_working_row){object, NULL, newest ? newest->next : row};
    if (newest)
        newest->next = row;
    store->working_counts[layer]++;
    return store->newest[layer] = row;
}

static bool unpack(struct lk_counter_store *store, struct lk_spool_record *record)
{
    struct lk_working_row *row = take_row(store, record->layer);
    if (!row)
        return false;
    struct lk_spool_counters *packed = record->counters ? (void *)(record->counters - LK_PACKED) : NULL;
    size_t size = packed ? LK_LOAD_RELAXED(packed->object.size) : 0;
    if (packed)
        lk_unpack_words((const uint8_t *)packed->words, size - sizeof *packed, row->object->words,
                        words_of(record->layer));
    else
        memset(row->object->words, 0, words_of(record->layer) * sizeof *row->object->words);
    row->record = record;
    point_to(record, (uintptr_t)row->object);
    if (packed) {
        store->unpacked++;
        packed->words[0] = (uintptr_t)store->unused_packed[size / LK_PACKED_SIZE_STEP];
        store->unused_packed[size / LK_PACKED_SIZE_STEP] = packed;
    }
    return true;
}

struct lk_counters *lk_counters_find(struct lk_counter_store *store, uint32_t name, unsigned layer)
{
    struct lk_spool_record *record = name != LK_FOLDED_SERIAL ? record_of(store, name, layer) : NULL;
    if (!record || ((!record->counters || (record->counters & LK_PACKED)) && !unpack(store, record)))
        return NULL;
    size_t place = lk_recent_place(name, layer);
    store->recent[place].key = lk_counters_key(name, layer);
    return store->recent[place].counters = (void *)((struct lk_spool_counters *)record->counters)->words;
}

/* Each pass follows one more pointer, which the pass before has asked for. */
void lk_counters_prefetch(struct lk_counter_store *store, const struct lk_entry *entries, const struct lk_entry *end)
{
    enum { MAX_FETCHED = 64, CACHE_LINE = 64 };
    const struct lk_record_slot *slots[MAX_FETCHED];
    size_t count = 0;
    store->unpacked = 0;
    for (const struct lk_entry *entry = entries; entry < end && count < MAX_FETCHED; entry++)
        if (entry == entries || entry->key.name != entry[-1].key.name)
            __builtin_prefetch(slots[count++] = &store->slots[home_of(entry->key.name) & (store->slot_count - 1)]);
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(slots[i]->record);
    for (size_t i = 0; i < count; i++) {
        uintptr_t counters = slots[i]->record ? slots[i]->record->counters : 0;
        for (int line = 0; line < 3; line++)
            __builtin_prefetch((const void *)(counters + (uintptr_t)line * CACHE_LINE));
    }
}
