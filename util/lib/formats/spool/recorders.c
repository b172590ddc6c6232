/*
 * What each thread's recorder holds: totals, the change that it was in the middle of, and its journal.
 *
 * A running thread may fold its journal while we read. So its counters are copied first, and the entries count only if
 * nothing has been folded since before that. No call is then counted twice, and a busy thread lacks its last few.
 */
#include "format/events.h"
#include "formats/spool/counters.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

void lk_spool_undo(struct lk_spool *spool, uint32_t image, const struct lk_undo *undo, uint64_t count)
{
    while (count-- > 0) {
        uint64_t *cell = lk_spool_cell_at(spool, image, undo[count].address);
        if (cell)
            *cell = undo[count].old_value;
    }
}

static void add_to(int64_t *total, uint64_t amount)
{
    *total = (int64_t)((uint64_t)MAX(*total, 0) + amount);
}

static void add_totals(struct lk_spooled_process *process, const struct lk_recorder_totals *totals)
{
    add_to(&process->row.excluded_calls, totals->excluded_calls);
    add_to(&process->row.excluded_bytes_read, totals->excluded_bytes[LEKHA_READ]);
    add_to(&process->row.excluded_bytes_written, totals->excluded_bytes[LEKHA_WRITE]);
    add_to(&process->row.scratch_bytes_written, totals->scratch_bytes_written);
    add_to(&process->row.other_bytes_read, totals->other_bytes[LEKHA_READ]);
    add_to(&process->row.other_bytes_written, totals->other_bytes[LEKHA_WRITE]);
    add_to(&process->row.dropped_events, totals->dropped_events);
    add_to(&process->row.folder_stats, totals->folder_stats);
    add_to(&process->row.folded_opens, totals->folded_opens);
    process->unbinned_bytes += totals->unbinned_bytes;
    process->cut_traces |= totals->cut_traces;
    process->folder_stat_ticks += totals->folder_stat_ticks;
}

static bool take_recorder(struct lekha_log *log, const struct lk_found *found)
{
    struct lk_spool *spool = log->state;
    struct lk_spooled_process *process = lk_owner_of(spool, found);
    if (!process)
        return true;
    const struct lk_spool_recorder *recorder = found->object;
    struct lk_held_recorder held = {*found, recorder->heatmaps, .heatmap_count = spool->is_live ? 0 : LK_MAX_LAYERS};
    struct lk_recorder_totals totals;
    struct lk_anchor latest;
    if (spool->header.version > 1) {
        if (!process->is_running)
            lk_spool_undo(spool, found->image, recorder->undo, MIN(recorder->undo_count, LK_UNDO_ENTRIES));
        held.traced = __atomic_load_n(&recorder->traced, __ATOMIC_ACQUIRE);
        held.folded = __atomic_load_n(&recorder->folded, __ATOMIC_ACQUIRE);
        totals = recorder->totals;
        /* A running process may be between the two halves of its anchor. */
        latest = process->is_running && recorder->undo_count ? (struct lk_anchor){0} : recorder->latest;
        spool->calls->memory_alignment = recorder->memory_alignment;
        memcpy(spool->calls->columns, recorder->columns, sizeof recorder->columns);
    } else if (!lk_spool_take_old_recorder(spool, &held, process->is_running, &totals, &latest)) {
        lk_log_damage(log, "a record in the spool is damaged, and is left out");
        return true;
    }
    lk_spool_note_anchor(spool, latest);
    process->end_ticks = MAX(process->end_ticks, latest.ticks);
    add_totals(process, &totals);
    lk_spool_touch(spool, LK_SPOOL_GRANULE);
    return lk_buffer_add(&spool->calls->recorders, &held, sizeof held);
}

static bool take_block(struct lekha_log *log, const struct lk_found *found)
{
    struct lk_spool *spool = log->state;
    const struct lk_spool_events *events = found->object;
    const struct lekha_table *table = lk_table_by_id(events->table);
    struct lk_block block = {*found, __atomic_load_n(&events->used, __ATOMIC_ACQUIRE)};
    lk_spool_touch(spool, 16 * LK_SPOOL_GRANULE);
    if (!table)
        lk_log_remark(log, "table %u is newer than this release of lekha, and is skipped; upgrade lekha to read it",
                      events->table);
    else if (table->kind != LK_EVENTS || events->fields > LK_EVENT_FIELDS || block.used > found->size - sizeof *events)
        lk_log_damage(log, "a block of events is damaged, so the trace lacks some calls");
    else if (block.used)
        return lk_buffer_add(&spool->blocks, &block, sizeof block);
    return true;
}

static bool is_sound(const struct lk_entry *entry, const struct lk_entry *end)
{
    const struct lk_layer_columns *layer = lk_layer_columns(entry->key.layer);
    if (!layer || entry->key.column >= layer->count)
        return false;
    if (entry->key.kind <= LK_OTHER_CALL)
        return entry->start <= entry->end && (entry->key.kind <= LEKHA_WRITE || entry->time_column < layer->count);
    if (entry->key.kind == LK_SHAPE)
        return entry + 1 < end;
    return entry->key.kind < LK_SHAPE && entry->key.options <= LK_ENTRY_VALUES &&
           entry->key.column + entry->key.options <= layer->count;
}

/* Finds the entries that were not folded. Returns false if memory ran out. */
static bool find_entries(struct lekha_log *log, struct lk_held_recorder *held)
{
    struct lk_spool *spool = log->state;
    const struct lk_spool_recorder *recorder = held->found.object;
    bool is_running = lk_owner_of(spool, &held->found)->is_running;
    uint64_t written = __atomic_load_n(&recorder->written, __ATOMIC_ACQUIRE), first = recorder->first;
    uint64_t address = recorder->journal, padding = lk_journal_padding(address), count = written - held->folded;
    if (!count)
        return true;
    struct lk_found journal = lk_spool_object_at(spool, held->found.image, address, padding);
    uint64_t capacity = journal.object ? (journal.size - padding) / sizeof(struct lk_entry) : 0;
    if (written - first > capacity || count > written - first || held->traced - held->folded > count) {
        if (!is_running)
            lk_log_damage(log, "the record of a thread's latest calls is damaged, so the counters may lack them");
        return true;
    }
    const struct lk_entry *entries =
        (const struct lk_entry *)((char *)journal.object + padding) + (held->folded - first);
    if (is_running) {
        void *copy = lk_arena_alloc(&spool->calls->copies, count * sizeof *entries);
        if (!copy)
            return false;
        entries = memcpy(copy, entries, count * sizeof *entries);
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (__atomic_load_n(&recorder->undo_count, __ATOMIC_ACQUIRE) ||
            __atomic_load_n(&recorder->traced, __ATOMIC_ACQUIRE) != held->traced ||
            __atomic_load_n(&recorder->folded, __ATOMIC_ACQUIRE) != held->folded)
            return true;
    }
    const struct lk_entry *entry = entries;
    while (entry < entries + count && is_sound(entry, entries + count))
        entry += entry->key.kind == LK_SHAPE ? 2 : 1;
    if (entry < entries + count)
        lk_log_damage(log, "the record of a thread's latest calls is damaged, so the counters may lack them");
    held->entries = entries;
    held->entry_count = (uint32_t)(entry - entries);
    return true;
}

/* Makes a block of the trace from those entries, as their thread would have. */
static bool add_block_of_entries(struct lk_spool *spool, const struct lk_held_recorder *held)
{
    struct lk_buffer bytes = {0};
    struct lk_previous_event previous = {0};
    uint64_t thread = ((const struct lk_spool_recorder *)held->found.object)->thread, fields[LK_TRACE_FIELDS];
    for (const struct lk_entry *entry = held->entries + (held->traced - held->folded);
         entry < held->entries + held->entry_count; entry++) {
        uint8_t *room = lk_entry_is_traced(entry) ? lk_buffer_room(&bytes, LK_MAX_EVENT_SIZE(LK_TRACE_FIELDS)) : NULL;
        if (room) {
            lk_entry_trace_fields(entry, thread, fields);
            bytes.size +=
                (size_t)(lk_event_encode(room, &previous, entry->start, entry->end, fields, LK_TRACE_FIELDS) - room);
        }
    }
    struct lk_spool_events *events =
        bytes.size ? lk_arena_alloc(&spool->calls->copies, sizeof *events + bytes.size) : NULL;
    struct lk_block block = {{events, (uint32_t)(sizeof *events + bytes.size), held->found.image}, bytes.size};
    if (events) {
        *events = (struct lk_spool_events){.table = LK_TABLE_ID_trace, .fields = LK_TRACE_FIELDS, .used = bytes.size};
        memcpy(events->bytes, bytes.bytes, bytes.size);
    }
    bool has_memory = !bytes.failed && (!bytes.size || (events && lk_buffer_add(&spool->blocks, &block, sizeof block)));
    lk_buffer_free(&bytes);
    return has_memory;
}

static bool take_journal(struct lekha_log *log, struct lk_held_recorder *held)
{
    struct lk_spool *spool = log->state;
    return spool->header.version == 1 ||
           (find_entries(log, held) && (!held->entry_count || (lk_spool_take_entries(spool, held) &&
                                                               (spool->is_live || add_block_of_entries(spool, held)))));
}

bool lk_spool_take_recorders(struct lekha_log *log)
{
    struct lk_spool *spool = log->state;
    bool has_memory = (spool->calls = calloc(1, sizeof *spool->calls));
    LK_EACH(struct lk_found, found, spool->found[LK_OBJECT_RECORDER])
        has_memory = has_memory && take_recorder(log, found);
    if (!has_memory || !lk_spool_take_counters(log))
        return false;
    /* The blocks of an image stay together, and those from its journals come last. */
    const struct lk_found *block = LK_ITEMS(spool->found[LK_OBJECT_EVENTS], struct lk_found);
    size_t blocks_left = LK_ITEM_COUNT(spool->found[LK_OBJECT_EVENTS], struct lk_found);
    LK_EACH(struct lk_held_recorder, held, spool->calls->recorders) {
        for (; blocks_left && block->image <= held->found.image; blocks_left--)
            has_memory &= take_block(log, block++);
        has_memory = has_memory && take_journal(log, held);
    }
    return has_memory;
}

void lk_spool_free_counters(struct lk_spool *spool)
{
    struct lk_spool_calls *calls = spool->calls;
    if (!calls)
        return;
    lk_buffer_free(&calls->recorders);
    lk_buffer_free(&calls->parts);
    lk_buffer_free(&calls->names);
    lk_index_free(&calls->names_in_use);
    lk_buffer_free(&calls->first_names);
    lk_arena_free(&calls->copies);
    free(calls);
}
