/* The forms in which a spool holds the parts of a row, and their cells and tallies. */
#include "format/fold.h"
#include "format/packed_words.h"
#include "formats/spool/counters.h"

#include <string.h>
#include <sys/param.h>

enum { MAX_TRIES = 100, TALLY_WORDS = sizeof(struct lk_counters) / sizeof(uint64_t) };

/* Points the part at a record's counters, or for a running process at a copy. Its `bytes` stay NULL if there are none.
 */
static bool find_counters(struct lk_spool *spool, const struct lk_spool_record *record, bool is_running,
                          struct lk_row_part *part)
{
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        uint16_t moves = __atomic_load_n(&record->moves, __ATOMIC_ACQUIRE);
        uint64_t address = __atomic_load_n(&record->counters, __ATOMIC_ACQUIRE);
        struct lk_found found =
            lk_spool_object_at(spool, part->image, address & ~(uint64_t)LK_PACKED, sizeof(struct lk_spool_counters));
        if (!found.object)
            return true;
        const uint64_t *words = ((const struct lk_spool_counters *)found.object)->words;
        part->form = address & LK_PACKED ? LK_PART_PACKED : LK_PART_COUNTERS;
        part->size =
            (uint32_t)MIN(found.size - sizeof(struct lk_spool_counters), LK_PACKED_CAPACITY(LK_MAX_PART_WORDS));
        void *copy = is_running ? lk_arena_alloc(&spool->calls->copies, part->size) : NULL;
        if (is_running && !copy)
            return false;
        part->bytes = copy ? memcpy(copy, words, part->size) : words;
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (__atomic_load_n(&record->moves, __ATOMIC_ACQUIRE) == moves)
            return true;
    }
    part->bytes = NULL;
    return true;
}

bool lk_spool_take_counters(struct lekha_log *log)
{
    struct lk_spool *spool = log->state;
    struct lk_buffer *parts = &spool->calls->parts;
    LK_EACH(struct lk_found, found, spool->found[LK_OBJECT_ROW])
        lk_buffer_add(parts, &(struct lk_row_part){found->object, found->size, found->image, .form = LK_PART_ROW},
                      sizeof(struct lk_row_part));
    LK_EACH(struct lk_found, found, spool->found[LK_OBJECT_RECORD]) {
        const struct lk_spool_record *record = found->object;
        const struct lk_spooled_process *process = lk_owner_of(spool, found);
        struct lk_row_part part = {.image = found->image, .name = record->name, .layer = (uint8_t)record->layer};
        if (process && !find_counters(spool, record, process->is_running, &part))
            return false;
        if (part.bytes)
            lk_buffer_add(parts, &part, sizeof part);
        else if (process && !process->is_running && record->counters)
            lk_log_damage(log, "the counters of some files are damaged");
        lk_spool_touch(spool, found->size + part.size);
    }
    lk_buffer_free(&spool->found[LK_OBJECT_ROW]);
    lk_buffer_free(&spool->found[LK_OBJECT_RECORD]);
    return !parts->failed;
}

static bool belongs_to(const struct lk_entry *entry, const struct lk_row_part *part)
{
    return entry->key.name == part->name && entry->key.layer == part->layer;
}

bool lk_spool_take_entries(struct lk_spool *spool, const struct lk_held_recorder *recorder)
{
    struct lk_buffer *parts = &spool->calls->parts;
    size_t first = LK_ITEM_COUNT(*parts, struct lk_row_part);
    for (const struct lk_entry *entry = recorder->entries; entry < recorder->entries + recorder->entry_count; entry++) {
        size_t at = first, count = LK_ITEM_COUNT(*parts, struct lk_row_part);
        while (at < count && !belongs_to(entry, &LK_ITEMS(*parts, struct lk_row_part)[at]))
            at++;
        struct lk_row_part part = {recorder->entries,         recorder->entry_count * (uint32_t)sizeof *entry,
                                   recorder->found.image,     .name = entry->key.name,
                                   .layer = entry->key.layer, .form = LK_PART_ENTRIES};
        if (at == count && !lk_buffer_add(parts, &part, sizeof part))
            return false;
    }
    return true;
}

const struct lekha_table *lk_part_table(const struct lk_row_part *part)
{
    if (part->form == LK_PART_ROW)
        return lk_table_by_id(((const struct lk_spool_row *)part->bytes)->table);
    return lk_layer_columns(part->layer) ? lk_table_by_id(lk_layer_columns(part->layer)->table) : NULL;
}

#define EACH_ENTRY(entry, part)                                                                                  \
    for (const struct lk_entry *entry = (part)->bytes, *end = entry + (part)->size / sizeof *entry; entry < end; \
         entry += entry->key.kind == LK_SHAPE ? 2 : 1)                                                           \
        if (belongs_to(entry, part))

static void fold_entries(const struct lk_row_part *part, uint64_t *cells)
{
    /* Nothing is to be taken back here, but a change needs somewhere to log. */
    struct lk_spool_recorder unused;
    EACH_ENTRY(entry, part)
        if (entry->key.kind != LK_SHAPE)
            lk_fold(&(struct lk_change){&unused, 0}, lk_layer_columns(part->layer), cells, entry, 1);
}

bool lk_part_load(struct lk_spool *spool, const struct lk_row_part *part, struct lk_loaded_part *loaded)
{
    const struct lekha_table *table = lk_part_table(part);
    lk_spool_touch(spool, part->size);
    if (part->form == LK_PART_ROW) {
        const struct lk_spool_row *row = part->bytes;
        loaded->cells = row->cells;
        loaded->columns =
            (int)MIN(MIN(row->columns, (part->size - sizeof *row) / sizeof *row->cells), (size_t)table->column_count);
        return true;
    }
    uint64_t *cells = loaded->words + TALLY_WORDS;
    size_t words = TALLY_WORDS + (size_t)table->column_count;
    bool is_sound = part->form != LK_PART_PACKED || lk_unpack_words(part->bytes, part->size, loaded->words, words);
    if (part->form != LK_PART_PACKED || !is_sound)
        memset(loaded->words, 0, words * sizeof *cells);
    if (part->form == LK_PART_COUNTERS)
        memcpy(loaded->words, part->bytes, MIN(part->size, words * sizeof *cells));
    else if (part->form == LK_PART_ENTRIES)
        fold_entries(part, cells);
    struct lk_held_name name = lk_spool_name(spool, part->image, part->name);
    cells[LK_OWNER_COLUMNS] = name.id;
    if (table == LK_TABLE(posix)) {
        cells[LK_COL(posix, mem_alignment)] = spool->calls->memory_alignment;
        cells[LK_COL(posix, file_alignment)] = name.alignment > 0 ? (uint64_t)name.alignment : UINT64_MAX;
    }
    loaded->cells = cells;
    loaded->columns = MIN(spool->calls->columns[part->layer], table->column_count);
    return is_sound && name.id;
}

/* Each slot is a count and then `words` words. */
static void add_slots(struct lk_buffer *entries, const uint64_t *cells, size_t cell_count, size_t words)
{
    for (size_t at = 0; words && words <= LK_TOP_WORDS && at + words < cell_count; at += 1 + words) {
        struct lk_top_entry entry = {.count = (int64_t)cells[at]};
        memcpy(entry.words, &cells[at + 1], words * sizeof *entry.words);
        if (entry.count > 0 && entry.words[0])
            lk_buffer_add(entries, &entry, sizeof entry);
    }
}

static void tally_entries(const struct lk_row_part *part, enum lk_tally_list list, struct lk_buffer *entries)
{
    EACH_ENTRY(entry, part) {
        uint64_t slot[1 + LK_SHAPE_WORDS] = {1};
        if (entry->key.kind == LK_SHAPE && list == LK_TALLY_SIZES)
            lk_shape_of(entry, slot + 1);
        else if (entry->key.kind <= LEKHA_WRITE && !(entry->key.options & LK_NOT_COUNTED) &&
                 list < lk_layer_columns(part->layer)->tallies)
            slot[1] = lk_tallied_value(entry, list);
        add_slots(entries, slot, LK_COUNT_OF(slot), LK_SHAPE_WORDS);
    }
}

bool lk_part_tally(struct lk_spool *spool, const struct lk_row_part *part, const struct lk_loaded_part *loaded,
                   enum lk_tally_list list, struct lk_buffer *entries)
{
    const struct lk_small_tally *small = &((const struct lk_counters *)loaded->words)->tallies[list];
    uint64_t address =
        part->form == LK_PART_ROW ? ((const struct lk_spool_row *)part->bytes)->tallies[list] : small->larger;
    struct lk_found found = lk_spool_object_at(spool, part->image, address, sizeof(struct lk_spool_tally));
    const struct lk_spool_tally *tally = found.object;
    if (tally)
        add_slots(entries, tally->cells, (found.size - sizeof *tally) / sizeof *tally->cells, tally->words);
    else if (part->form == LK_PART_ENTRIES)
        tally_entries(part, list, entries);
    for (int i = 0; !tally && part->form != LK_PART_ROW && i < LK_SMALL_TALLY_SLOTS && small->counts[i]; i++)
        add_slots(entries, (const uint64_t[]){small->counts[i], small->values[i]}, 2, 1);
    lk_spool_touch(spool, found.size);
    return !tally || !tally->overflows;
}
