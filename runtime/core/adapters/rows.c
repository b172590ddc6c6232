#include "core/adapters/rows.h"

#include "base/system.h"
#include "core/files/paths.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* The call, its file and its time in storage, and those that the adapter adds. */
enum { MAX_ROW_ENTRIES = 10 };

_Static_assert(sizeof(struct lk_shape) == LK_SHAPE_WORDS * sizeof(uint64_t), "a shape fills its entries");

struct lk_file *lk_library_file(const char *path, bool may_have_prefix)
{
    const char *colon = may_have_prefix ? strchr(path, ':') : NULL;
    struct lk_path resolved = lk_path(AT_FDCWD, colon && LK_SYS(faccessat, AT_FDCWD, path, F_OK) ? colon + 1 : path);
    struct lk_recorder *recorder = lk_enter();
    if (!recorder)
        return NULL;
    struct lk_file *file = lk_file_of_path(recorder, &resolved, true, NULL, lk_now());
    lk_leave(recorder);
    return file;
}

struct lk_file *lk_variable_name(const struct lk_file *file, const char *variable)
{
    struct lk_recorder *recorder = file->modules ? lk_enter() : NULL;
    if (!recorder)
        return &lk_excluded_file;
    char label[2 * PATH_MAX + 1];
    snprintf(label, sizeof label, "%s:%s", file->name->text, variable);
    struct lk_file *name = lk_file_at(recorder, label);
    lk_leave(recorder);
    return name;
}

void lk_label_call(struct lk_adapted_call *call, const struct lk_library_table *table, struct lk_file *name)
{
    struct lk_file_layer *layer = call->labelled = name ? lk_file_layer(name, &table->layer) : NULL;
    if (layer) {
        call->label.name = layer->name;
        call->label.layer = layer->layer;
    }
}

/* What a call worked on may be known only afterwards, as with an open. Its call site shows the row that took most of
 * it. */
static void relabel(const struct lk_adapted_call *call, const struct lk_row_call *row,
                    const struct lk_file_layer *layer)
{
    bool is_share = row->table->deferred_time && row->call.time_column == row->table->deferred_time;
    bool is_most = 2 * (row->time.end - row->time.start) > call->time.end - call->time.start;
    struct lk_spool_call *saved =
        !call->has_ended && !is_share && is_most && call->flight.saved ? lk_library_call_saved(&call->flight) : NULL;
    if (!saved)
        return;
    union lk_call_label label = saved->label;
    label.name = layer->name;
    label.layer = layer->layer;
    LK_STORE_RELAXED(saved->label.all, label.all);
}

bool lk_row_begin(struct lk_row_entries *entries, struct lk_adapted_call *call, const struct lk_row_call *row)
{
    if (!row->name)
        return false;
    struct lk_file_layer *layer = call->labelled;
    if (!layer || layer->file != row->name || layer->layer != row->table->layer.number)
        layer = lk_file_layer(row->name, &row->table->layer);
    if (layer && layer != call->labelled)
        relabel(call, row, layer);
    lk_adapted_call_end(call, !(row->file ?: row->name)->modules);
    struct lk_recorder *recorder = layer ? lk_enter() : NULL;
    if (!recorder)
        return false;
    struct lk_entry *first = lk_journal_reserve(recorder, MAX_ROW_ENTRIES);
    *entries = (struct lk_row_entries){recorder, first, first + 1, call->time.end, true};
    if (row->described_in) {
        uint64_t part = (uint64_t)recorder->number << 32 | layer->name;
        entries->needs_description = LK_LOAD_RELAXED(*row->described_in) != part;
        if (entries->needs_description)
            LK_STORE_RELAXED(*row->described_in, part);
    }
    lk_entry_fill(recorder, first, layer, &(struct lk_span){row->time.start, row->time.end, 0}, row->call);
    lk_row_add(entries, row->table->storage_time, row->time.storage);
    if (row->file && entries->needs_description)
        lk_row_set(entries, row->table->file_id, row->file->id);
    return true;
}

void lk_row_tally(struct lk_row_entries *entries, const struct lk_shape *shape)
{
    uint64_t words[2 * LK_ENTRY_VALUES] = {0};
    memcpy(words, shape, sizeof *shape);
    for (size_t half = 0; shape->bytes && half < 2; half++)
        lk_entry_fill_values(entries->next++, entries->first, LK_SHAPE, 0, words + half * LK_ENTRY_VALUES,
                             LK_ENTRY_VALUES);
}

void lk_row_commit(struct lk_row_entries *entries)
{
    lk_journal_commit(entries->recorder, (size_t)(entries->next - entries->first), entries->now);
    lk_leave(entries->recorder);
}

uint64_t lk_take_share(uint64_t *amount, uint64_t weight, uint64_t weight_left)
{
    uint64_t share = !weight                 ? 0
                     : weight >= weight_left ? *amount
                                             : (uint64_t)((unsigned __int128)*amount * weight / weight_left);
    share = MIN(share, *amount);
    *amount -= share;
    return share;
}

struct lk_call_time lk_take_time(struct lk_call_time *time, uint64_t weight, uint64_t *weight_left)
{
    uint64_t own = time->end - time->start - time->storage;
    struct lk_call_time part = {time->start, .storage = lk_take_share(&time->storage, weight, *weight_left)};
    part.end = time->start = part.start + part.storage + lk_take_share(&own, weight, *weight_left);
    *weight_left -= MIN(weight, *weight_left);
    return part;
}
