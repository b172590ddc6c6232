/* From what a program gives, a text or a function's address, to the thread's label and its row. */
#include "core/spool/spool.h"
#include "format/hash.h"
#include "modules/annotate/annotator.h"

#include <sys/param.h>

#define UNNAMED "<UNNAMED>"
#define OTHERS "<OTHERS>"

enum { FIRST_BUCKETS = 64 };

static struct lk_label **bucket_of(const struct lk_annotator *self, uint64_t key)
{
    return &self->buckets[(key * 0x9e3779b97f4a7c15 >> 32) & (self->bucket_count - 1)];
}

static struct lk_label *find(const struct lk_annotator *self, enum lk_label_kind kind, uint64_t key)
{
    struct lk_label *label = self->buckets ? *bucket_of(self, key) : NULL;
    while (label && (label->key != key || label->kind != kind))
        label = label->next_in_bucket;
    return label;
}

static void link_label(struct lk_annotator *self, struct lk_label *label)
{
    label->next_in_bucket = *bucket_of(self, label->key);
    *bucket_of(self, label->key) = label;
}

static bool grow(struct lk_annotator *self)
{
    struct lk_label **old = self->buckets;
    size_t old_count = self->bucket_count, count = MAX(4 * old_count, FIRST_BUCKETS);
    struct lk_label **buckets = lk_heap_alloc(count * sizeof(struct lk_label *));
    if (!buckets)
        return old;
    self->buckets = buckets;
    self->bucket_count = count;
    for (size_t i = 0; i < old_count; i++) {
        while (old[i]) {
            struct lk_label *label = old[i];
            old[i] = label->next_in_bucket;
            link_label(self, label);
        }
    }
    return true;
}

/* A text may be a file's path too, and then shares its entry: so that gets the modules which the file needs. */
static struct lk_label *add(struct lk_annotator *self, enum lk_label_kind kind, uint64_t key, const char *text)
{
    lk_lock();
    struct lk_file *file = lk_file_labelled(text, lk_settings_modules_for(&lk_settings, text));
    bool has_room = file && (self->label_count < self->bucket_count || grow(self));
    struct lk_label *label = has_room ? lk_heap_alloc(sizeof *label) : NULL;
    lk_unlock();
    if (!label) {
        lk_lose_call();
        return NULL;
    }
    *label = (struct lk_label){.text = file->name->text, .kind = (uint8_t)kind, .key = key, .name = file->name};
    link_label(self, label);
    self->label_count++;
    return label;
}

static bool is_full(const struct lk_annotator *self)
{
    return self->label_count >= LEKHA_MOST_NAMES || lk_spool_pressure() > LK_ROOM_FOR_FILES;
}

/* A label of ours that stands for what the program gave. */
static struct lk_label *stand_in(struct lk_annotation call, enum lk_label_kind kind, const char *text,
                                 enum lekha_fault fault)
{
    uint64_t key = lk_name_id(text);
    struct lk_label *label = find(call.self, kind, key) ?: add(call.self, kind, key, text);
    lk_count_fault(call, fault, label, NULL);
    return label;
}

/* Not within a character of UTF-8. */
static const char *cut_short(const char *text, char *room)
{
    size_t length = LEKHA_LONGEST_NAME;
    while (length > LEKHA_LONGEST_NAME - 3 && (text[length] & 0xc0) == 0x80)
        length--;
    *(char *)mempcpy(room, text, length) = '\0';
    return room;
}

struct lk_label *lk_label_search(struct lk_annotation call, enum lk_label_kind kind, const char *text)
{
    if (!text || !*text)
        return stand_in(call, kind, UNNAMED, LEKHA_FAULT_NO_NAME);
    bool is_long = strnlen(text, LEKHA_LONGEST_NAME + 1) > LEKHA_LONGEST_NAME;
    if (is_long)
        text = cut_short(text, call.recorder->name);
    uint64_t key = lk_name_id(text);
    struct lk_label *label = find(call.self, kind, key);
    if (!label && is_full(call.self))
        return stand_in(call, kind, OTHERS, LEKHA_FAULT_MANY_NAMES);
    label = label ?: add(call.self, kind, key, text);
    if (is_long)
        lk_count_fault(call, LEKHA_FAULT_LONG_NAME, label, NULL);
    return label;
}

struct lk_label *lk_label_of_function(struct lk_annotation call, const void *address)
{
    struct lk_label *label = find(call.self, LK_LABEL_FUNCTION, (uintptr_t)address);
    if (label || is_full(call.self))
        return label ?: stand_in(call, LK_LABEL_FUNCTION, OTHERS, LEKHA_FAULT_MANY_NAMES);
    lk_function_place(address, call.recorder->name);
    if ((label = add(call.self, LK_LABEL_FUNCTION, (uintptr_t)address, call.recorder->name)))
        lk_define_function(call, label, address);
    return label;
}

/* The three tables begin alike. The row is yet to be published. */
static struct lk_spool_row *add_row(struct lk_annotation call, struct lk_label *label, enum lk_table_id table,
                                    int columns)
{
    struct lk_spool_row *row = lk_row_new(table, columns);
    if (!row) {
        lk_lose_call();
        return NULL;
    }
    row->cells[LK_COL_THREAD] = (uint64_t)lk_thread.id;
    row->name_serial = label->name->serial;
    label->next_with_row = call.self->with_rows;
    call.self->with_rows = label;
    return label->row = row;
}

struct lk_spool_row *lk_label_row(struct lk_annotation call, struct lk_label *label)
{
    if (!label || label->row)
        return label ? label->row : NULL;
    _Static_assert(LK_COL(regions, id) == LK_COL(counters, id), "the two tables have their id in one place");
    struct lk_spool_row *row = label->kind == LK_LABEL_COUNTER
                                   ? add_row(call, label, LK_TABLE_ID_counters, LK_COLUMNS(counters))
                                   : add_row(call, label, LK_TABLE_ID_regions, LK_COLUMNS(regions));
    if (row) {
        row->cells[LK_COL(regions, id)] = label->name->id;
        lk_object_publish(&row->object, LK_OBJECT_ROW);
    }
    return row;
}

void lk_count_fault(struct lk_annotation call, enum lekha_fault fault, const struct lk_label *label,
                    const struct lk_label *innermost)
{
    const uint64_t keys[] = {fault, label ? label->name->id : UINT64_MAX, innermost ? innermost->name->id : UINT64_MAX};
    uint64_t key = lk_hash(keys, sizeof keys, 0);
    struct lk_label *entry = find(call.self, LK_LABEL_FAULT, key) ?: add(call.self, LK_LABEL_FAULT, key, UNNAMED);
    if (!entry)
        return;
    if (entry->row) {
        LK_CELLS_OF(entry->row, region_faults)->count++;
    } else if (add_row(call, entry, LK_TABLE_ID_region_faults, LK_COLUMNS(region_faults))) {
        struct lk_region_faults_cells *cells = LK_CELLS_OF(entry->row, region_faults);
        memcpy(&cells->fault, keys, sizeof keys);
        cells->count = 1;
        cells->first_time = lk_now();
        lk_object_publish(&entry->row->object, LK_OBJECT_ROW);
    }
}

void lk_label_list(struct lk_annotator *annotator, struct lk_label *label)
{
    if (__atomic_exchange_n(&label->is_listed, true, __ATOMIC_ACQ_REL))
        return;
    label->next_changed = __atomic_load_n(&annotator->changed, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(&annotator->changed, &label->next_changed, label, true, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
        continue;
}
