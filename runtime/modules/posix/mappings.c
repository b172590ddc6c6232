#include "modules/posix/mappings.h"

#include "core/hooks.h"
#include "modules/posix/page_usage.h"

#include <sys/param.h>
#include <unistd.h>

enum {
    MAX_MAPPINGS = 1024,
    /* The kernel maps 64 KiB or more around each fault, so the pages of a smaller mapping would say little. */
    MIN_EXAMINED_BYTES = 256 << 10,
    CLAIMED = 1, /* In place of an address, while one thread fills or empties the entry. */
};

struct mapping {
    uintptr_t address; /* 0 if the entry is free. */
    size_t length;
    struct lk_file *file;
    bool is_writable, is_inherited; /* The second is set in the child of a fork. */
    struct lk_faults faults;        /* The process's page faults when this file was last given its share. */
};

static struct mapping *mappings;
static uint32_t entries_used;
uint32_t lk_live_mappings;

#define EACH_ENTRY(entry)                                                                    \
    for (struct mapping *entry = __atomic_load_n(&mappings, __ATOMIC_ACQUIRE),               \
                        *entry##_end = entry ? entry + LK_LOAD_RELAXED(entries_used) : NULL; \
         entry < entry##_end; entry++)

/* `column` counts the event, unless it is 0. */
static void record(struct lk_file *file, unsigned column, const struct lk_cell_update *updates, size_t count)
{
    struct lk_recorder *recorder = lk_enter();
    if (!recorder)
        return;
    struct lk_file_layer *layer = lk_file_layer(file, &(struct lk_layer){LK_LAYER_MAPPINGS, LK_MODULE_POSIX, 0});
    uint64_t now = lk_now();
    if (layer)
        lk_record_with(recorder, layer, &(struct lk_span){now, now, 0},
                       (struct lk_file_call){LK_OTHER_CALL, column, .activity = LK_NO_ACTIVITY}, updates, count);
    lk_leave(recorder);
}

/* NULL if the table is full. */
static struct mapping *claim_entry(void)
{
    if (!__atomic_load_n(&mappings, __ATOMIC_ACQUIRE))
        __sync_bool_compare_and_swap(&mappings, NULL, lk_heap_alloc(MAX_MAPPINGS * sizeof *mappings));
    struct mapping *table = __atomic_load_n(&mappings, __ATOMIC_ACQUIRE);
    for (uint32_t i = 0; table && i < MAX_MAPPINGS; i++) {
        if (LK_LOAD_RELAXED(table[i].address) || !__sync_bool_compare_and_swap(&table[i].address, 0, CLAIMED))
            continue;
        for (uint32_t used; (used = LK_LOAD_RELAXED(entries_used)) <= i;)
            __sync_bool_compare_and_swap(&entries_used, used, i + 1);
        __atomic_fetch_add(&lk_live_mappings, 1, __ATOMIC_RELAXED);
        return &table[i];
    }
    return NULL;
}

static void free_entry(struct mapping *mapping)
{
    __atomic_store_n(&mapping->address, 0, __ATOMIC_RELEASE);
    __atomic_fetch_sub(&lk_live_mappings, 1, __ATOMIC_RELAXED);
}

/* Returns the entry's address if its mapping overlaps the range, and else 0. */
static uintptr_t overlap(const struct mapping *mapping, uintptr_t address, size_t length)
{
    uintptr_t own = __atomic_load_n(&mapping->address, __ATOMIC_ACQUIRE);
    return own > CLAIMED && (own < address ? address - own < LK_LOAD_RELAXED(mapping->length) : own - address < length)
               ? own
               : 0;
}

/* For a thread that has met one of the mappings. It may be the first that the thread, or a fork, has to record. */
static bool attach(void)
{
    return lk_is_recording() && lk_is_attached();
}

/* The same as overlap, but the caller then has the entry to itself, until it stores an address. */
static uintptr_t claim_overlap(struct mapping *mapping, uintptr_t address, size_t length)
{
    uintptr_t own = overlap(mapping, address, length);
    return own && __sync_bool_compare_and_swap(&mapping->address, own, CLAIMED) ? own : 0;
}

static void store_faults(struct mapping *mapping, struct lk_faults faults)
{
    LK_STORE_RELAXED(mapping->faults.major, faults.major);
    LK_STORE_RELAXED(mapping->faults.minor, faults.minor);
}

void lk_mapping_made(struct lk_file *file, uintptr_t address, size_t length, bool is_writable)
{
    if (!lk_is_attached())
        return;
    /* Code that reaches no wrapper has unmapped these. */
    EACH_ENTRY(stale)
        if (claim_overlap(stale, address, length))
            free_entry(stale);
    if (!is_writable && length < MIN_EXAMINED_BYTES)
        return;
    const struct lk_cell_update updates[] = {
        {LK_ADD_TO_CELLS, LK_COL(mappings, bytes_writable), is_writable ? length : 0},
        {LK_SET_EMPTY_CELLS, LK_COL(mappings, first_timestamp), lk_now()},
    };
    record(file, LK_COL(mappings, mappings), updates, LK_COUNT_OF(updates));
    struct mapping *mapping = claim_entry();
    if (!mapping)
        return;
    LK_STORE_RELAXED(mapping->length, length);
    LK_STORE_RELAXED(mapping->file, file);
    mapping->is_writable = is_writable;
    mapping->is_inherited = false;
    store_faults(mapping, length >= MIN_EXAMINED_BYTES ? lk_faults_so_far() : (struct lk_faults){0});
    __atomic_store_n(&mapping->address, address, __ATOMIC_RELEASE);
}

/* The faults that the file has not been given yet. They count once, however many mappings of it there are. */
static struct lk_faults take_faults(const struct lk_file *file)
{
    struct lk_faults now = lk_faults_so_far(), since = now;
    EACH_ENTRY(mapping) {
        if (!now.minor || !LK_LOAD_RELAXED(mapping->address) || LK_LOAD_RELAXED(mapping->file) != file ||
            !LK_LOAD_RELAXED(mapping->faults.minor))
            continue;
        since.major = MIN(since.major, LK_LOAD_RELAXED(mapping->faults.major));
        since.minor = MIN(since.minor, LK_LOAD_RELAXED(mapping->faults.minor));
        store_faults(mapping, now);
    }
    return (struct lk_faults){now.major - since.major, now.minor - since.minor};
}

static void end_part(const struct mapping *mapping, uintptr_t address, size_t length, bool is_last)
{
    struct lk_faults faults = length >= MIN_EXAMINED_BYTES ? take_faults(mapping->file) : (struct lk_faults){0};
    int64_t touched = length >= MIN_EXAMINED_BYTES ? lk_bytes_touched(address, length) : -1;
    if (mapping->is_inherited && touched <= 0)
        return;
    const struct lk_cell_update updates[] = {
        {LK_ADD_TO_CELLS, LK_COL(mappings, bytes_examined), touched < 0 ? 0 : length},
        {LK_ADD_TO_CELLS, LK_COL(mappings, bytes_touched), (uint64_t)MAX(touched, 0)},
        {LK_ADD_TO_CELLS, LK_COL(mappings, major_faults), faults.major},
        {LK_ADD_TO_CELLS, LK_COL(mappings, minor_faults), faults.minor},
        {LK_RAISE_CELLS, LK_COL(mappings, last_timestamp), lk_now()},
    };
    record(mapping->file, is_last && !mapping->is_inherited ? LK_COL(mappings, ended) : 0, updates,
           LK_COUNT_OF(updates));
}

/* A hole in the middle of a mapping is ignored, and its pages later count as untouched. */
void lk_mappings_end(uintptr_t address, size_t length)
{
    uintptr_t end = roundup(address + length, (uintptr_t)getpagesize());
    EACH_ENTRY(mapping) {
        if (!overlap(mapping, address, length) || !attach())
            continue;
        uintptr_t own = claim_overlap(mapping, address, length), own_end = own ? own + mapping->length : 0;
        uintptr_t from = MAX(own, address), until = MIN(own_end, end);
        if (!own)
            continue;
        if (from == own || until == own_end) {
            end_part(mapping, from, until - from, until - from == mapping->length);
            LK_STORE_RELAXED(mapping->length, mapping->length - (until - from));
        }
        if (mapping->length)
            __atomic_store_n(&mapping->address, from == own ? until : own, __ATOMIC_RELEASE);
        else
            free_entry(mapping);
    }
}

static void count_growth(const struct mapping *mapping, uint64_t bytes)
{
    const struct lk_cell_update writable = {LK_ADD_TO_CELLS, LK_COL(mappings, bytes_writable), bytes};
    const struct lk_cell_update mapped = {LK_ADD_TO_CELLS, LK_COL(posix, bytes_mapped), bytes};
    record(mapping->file, 0, &writable, mapping->is_writable);
    struct lk_recorder *recorder = lk_enter();
    uint64_t now = lk_now();
    if (recorder) {
        lk_posix_count_on_file(recorder, mapping->file, &(struct lk_span){now, now, 0}, (struct lk_meta){0}, &mapped,
                               1);
        lk_leave(recorder);
    }
}

void lk_mapping_moved(uintptr_t old_address, uintptr_t address, size_t length)
{
    EACH_ENTRY(mapping) {
        if (LK_LOAD_RELAXED(mapping->address) != old_address || !attach() ||
            !__sync_bool_compare_and_swap(&mapping->address, old_address, CLAIMED))
            continue;
        if (length > mapping->length)
            count_growth(mapping, length - mapping->length);
        if (!LK_LOAD_RELAXED(mapping->faults.minor) && length >= MIN_EXAMINED_BYTES)
            store_faults(mapping, lk_faults_so_far());
        LK_STORE_RELAXED(mapping->length, length);
        __atomic_store_n(&mapping->address, address, __ATOMIC_RELEASE);
        return;
    }
}

struct lk_file *lk_file_mapped_at(uintptr_t address)
{
    EACH_ENTRY(mapping)
        if (overlap(mapping, address, 1) && attach())
            return LK_LOAD_RELAXED(mapping->file);
    return NULL;
}

/* A child's page tables start without the file's pages, and its faults from 0, which here would mean "unknown". */
static void inherit_mappings(void)
{
    EACH_ENTRY(mapping) {
        mapping->is_inherited = true;
        store_faults(mapping, (struct lk_faults){.minor = 1});
    }
}

static uint64_t end_all(bool flushes_streams __attribute__((unused)))
{
    if (lk_has_mappings())
        lk_mappings_end(0, UINTPTR_MAX / 2);
    return 0;
}

LK_HOOKS = {.image_begins = inherit_mappings, .catch_up = end_all};
