/* Counters, comments and definitions. */
#include "modules/annotate/annotator.h"

#include <math.h>

union real {
    double value;
    uint64_t bits;
};

LK_INLINE double real_in(uint64_t cell)
{
    return (union real){.bits = cell}.value;
}

LK_INLINE uint64_t bits_of(double value)
{
    return (union real){value}.bits;
}

/* Within these, no square or sum overflows or underflows: the program may trap such exceptions. */
static const double largest_value = 1e140, smallest_squared = 1e-140;

LK_INLINE void add_to_row(struct lk_recorder *recorder, struct lk_change *change, struct lk_spool_row *row,
                          double value, uint64_t now)
{
    struct lk_counters_cells *cells = LK_CELLS_OF(row, counters);
    double root = fabs(value) < smallest_squared ? 0 : value, square = root * root;
    if (!cells->samples || value < real_in(cells->minimum))
        lk_set(change, &cells->minimum, bits_of(value));
    if (!cells->samples || value > real_in(cells->maximum))
        lk_set(change, &cells->maximum, bits_of(value));
    lk_add(change, &cells->samples, 1);
    lk_set(change, &cells->sum, bits_of(real_in(cells->sum) + value));
    lk_set(change, &cells->sum_of_squares, bits_of(real_in(cells->sum_of_squares) + square));
    lk_set(change, &cells->last_time, now);
    lk_set(change, &cells->last, bits_of(value));
    if (lk_settings.traces) {
        const uint64_t fields[] = {cells->thread, row->name_serial, bits_of(value)};
        lk_event_add(recorder, change, LK_EVENTS_COUNTERS, LK_TABLE_ID_counter_events, &(struct lk_span){now, now, 0},
                     fields, LK_COUNT_OF(fields));
    }
}

void lk_counter_add(struct lk_recorder *recorder, struct lk_spool_row *row, double value, uint64_t now)
{
    struct lk_change change = lk_change_begin(recorder);
    add_to_row(recorder, &change, row, value, now);
    lk_change_commit(&change);
}

static void add_value(struct lk_annotation call, struct lk_label *label, double value)
{
    uint64_t now = lk_now();
    struct lk_change change = lk_update_begin(&call);
    add_to_row(call.recorder, &change, label->row, value, now);
    lk_update_commit(&call, &change, label, now);
}

/* By its bits, since comparing a signalling NaN raises an exception. */
LK_INLINE bool is_usable(double value)
{
    return bits_of(value) << 1 <= bits_of(largest_value) << 1;
}

LK_EXPORT void lekha_counter(const char *name, double value)
{
    struct lk_annotation call;
    if (!lk_annotation_begin(&call))
        return;
    struct lk_label *label = lk_label_of(call, LK_LABEL_COUNTER, name);
    if (LK_UNLIKELY(!is_usable(value)))
        lk_count_fault(call, LEKHA_FAULT_BAD_VALUE, label, NULL);
    else if (label && (label->row || lk_label_row(call, label)))
        add_value(call, label, value);
    lk_annotation_end(&call);
}

LK_EXPORT void lekha_comment(const char *text)
{
    struct lk_annotation call;
    if (!lk_annotation_begin(&call))
        return;
    const struct lk_label *label = lk_label_of(call, LK_LABEL_TEXT, text);
    if (label) {
        uint64_t now = lk_now();
        const uint64_t fields[] = {(uint64_t)lk_thread.id, label->name->serial};
        struct lk_change change = lk_change_begin(call.recorder);
        lk_event_add(call.recorder, &change, LK_EVENTS_COMMENTS, LK_TABLE_ID_comments, &(struct lk_span){now, now, 0},
                     fields, LK_COUNT_OF(fields));
        lk_change_commit(&change);
        lk_keep_time(call.recorder, now);
    }
    lk_annotation_end(&call);
}

/* The cell for a text that may be left out. */
static uint64_t optional_name(struct lk_annotation call, const char *text)
{
    const struct lk_label *label = text && *text ? lk_label_search(call, LK_LABEL_TEXT, text) : NULL;
    return label ? label->name->id : UINT64_MAX;
}

/* `cells` are those after `id`. Other threads may add rows for the same name, which the reader folds. */
static void define(struct lk_label *label, enum lk_table_id table, const uint64_t *cells, int count)
{
    struct lk_spool_row *row = lk_row_new(table, LK_OWNER_COLUMNS + 1 + count);
    if (!row) {
        lk_lose_call();
        return;
    }
    row->cells[LK_OWNER_COLUMNS] = label->name->id;
    memcpy(&row->cells[LK_OWNER_COLUMNS + 1], cells, (size_t)count * sizeof *cells);
    lk_object_publish(&row->object, LK_OBJECT_ROW);
    label->is_defined = true;
}

void lk_define_region(struct lk_annotation call, struct lk_label *region, const char *group, const char *file, int line)
{
    const uint64_t cells[] = {optional_name(call, group), optional_name(call, file),
                              line > 0 ? (uint64_t)line : UINT64_MAX, region->kind == LK_LABEL_FUNCTION};
    define(region, LK_TABLE_ID_region_definitions, cells, LK_COUNT_OF(cells));
}

LK_EXPORT void lekha_region_define(const char *name, const char *group, const char *file, int line)
{
    struct lk_annotation call;
    if (!lk_annotation_begin(&call))
        return;
    struct lk_label *label = lk_label_of(call, LK_LABEL_REGION, name);
    if (label && !label->is_defined)
        lk_define_region(call, label, group, file, line);
    lk_annotation_end(&call);
}

LK_EXPORT void lekha_counter_define(const char *name, const char *group, const char *unit, enum lekha_counter_kind kind)
{
    struct lk_annotation call;
    if (!lk_annotation_begin(&call))
        return;
    struct lk_label *label = lk_label_of(call, LK_LABEL_COUNTER, name);
    if (label && !label->is_defined) {
        const uint64_t cells[] = {optional_name(call, group), optional_name(call, unit), kind == LEKHA_RUNNING_TOTAL};
        define(label, LK_TABLE_ID_counter_definitions, cells, LK_COUNT_OF(cells));
    }
    lk_annotation_end(&call);
}
