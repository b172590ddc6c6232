#include "core/files.h"

#include "base/system.h"
#include "core/spool.h"
#include "format/hash.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/statfs.h>

#define FOLDED "<FOLDED>"

enum {
    FIRST_BUCKETS = 256,
    DEVICES = 16,
    LUSTRE_TYPE = 0x0bd00bd0,
    LUSTRE_ALIGNMENT = 1 << 20,
    USUAL_ALIGNMENT = 4096
};

struct lk_file lk_excluded_file, lk_nameless_file;

/* A hash table by id, under the lock. */
static struct {
    struct lk_file **buckets;
    size_t bucket_count, count;
    struct {
        uint64_t device; /* Plus 1. */
        int32_t alignment;
    } devices[DEVICES];
} files;

void lk_files_reset(void)
{
    files = (typeof(files)){0};
}

static void link_file(struct lk_file *file)
{
    struct lk_file **bucket = &files.buckets[file->id & (files.bucket_count - 1)];
    file->next_in_bucket = *bucket;
    *bucket = file;
}

static bool grow_table(void)
{
    struct lk_file **old = files.buckets;
    size_t old_count = files.bucket_count, count = MAX(4 * old_count, FIRST_BUCKETS);
    struct lk_file **buckets = lk_heap_alloc(count * sizeof(struct lk_file *));
    if (!buckets)
        return old;
    files.buckets = buckets;
    files.bucket_count = count;
    for (size_t i = 0; i < old_count; i++) {
        for (struct lk_file *file = old[i], *next; file; file = next) {
            next = file->next_in_bucket;
            link_file(file);
        }
    }
    return true;
}

static struct lk_file *find(uint64_t id)
{
    struct lk_file *file = files.bucket_count ? files.buckets[id & (files.bucket_count - 1)] : NULL;
    while (file && file->id != id)
        file = file->next_in_bucket;
    return file;
}

static struct lk_file *add(const char *text, uint64_t id, uint32_t modules)
{
    if (files.count >= 2 * files.bucket_count && !grow_table())
        return NULL;
    size_t size = strlen(text) + 1;
    struct lk_spool_name *name = lk_spool_alloc(sizeof *name + size);
    struct lk_file *file = name ? lk_heap_alloc(sizeof *file) : NULL;
    if (!file)
        return NULL;
    name->id = id;
    name->serial = ++files.count;
    memcpy(name->text, text, size);
    lk_object_publish(&name->object, LK_OBJECT_NAME);
    *file = (struct lk_file){
        .modules = modules, .alignment = -1, .epoch = (uint32_t)lk_process.unforked->epoch, .id = id, .name = name};
    link_file(file);
    return file;
}

struct lk_file *lk_file_labelled(const char *label, uint32_t modules)
{
    uint64_t id = lk_name_id(label);
    lk_lock();
    struct lk_file *file = find(id) ?: add(label, id, modules);
    lk_unlock();
    return file;
}

/* The block size of the file system, as Darshan gives it. */
static int32_t alignment_of(const char *name, uint64_t device)
{
    size_t slot = device % DEVICES;
    struct statfs system;
    if (files.devices[slot].device != device + 1) {
        if (LK_SYS(statfs, name, &system))
            return USUAL_ALIGNMENT;
        files.devices[slot].device = device + 1;
        files.devices[slot].alignment =
            system.f_type == LUSTRE_TYPE ? LUSTRE_ALIGNMENT : (int32_t)MIN(system.f_bsize, 1 << 30);
    }
    return files.devices[slot].alignment;
}

static struct lk_file *fold(struct lk_recorder *recorder, char *name, uint32_t modules)
{
    struct lk_file *file = NULL;
    char *slash = strrchr(name, '/');
    if (slash && slash + sizeof FOLDED < name + PATH_MAX) {
        stpcpy(slash + 1, FOLDED);
        file = lk_spool_pressure() < LK_ROOM_FOR_TOTALS ? lk_file_labelled(name, modules) : find(lk_name_id(name));
    }
    if (!(file = file ?: lk_file_labelled(FOLDED, modules))) {
        lk_lose_call();
        return &lk_nameless_file;
    }
    recorder->saved->folded_opens++;
    LK_STORE_RELAXED(file->is_folded, true);
    return file;
}

struct lk_file *lk_file_at(struct lk_recorder *recorder, char *name, const struct stat *status)
{
    uint32_t modules = lk_settings_modules_for(&lk_settings, name);
    if (!modules)
        return &lk_excluded_file;
    uint64_t id = lk_name_id(name);
    lk_lock();
    int32_t alignment = status ? alignment_of(name, status->st_dev) : -1;
    struct lk_file *file = find(id);
    if (!file && (lk_spool_pressure() > LK_ROOM_FOR_FILES || !(file = add(name, id, modules))))
        file = fold(recorder, name, modules);
    if (status && file->modules) {
        LK_STORE_RELAXED(file->alignment, alignment);
        LK_STORE_RELAXED(file->is_regular,
                         S_ISREG(status->st_mode) || S_ISBLK(status->st_mode) || LK_LOAD_RELAXED(file->is_folded));
    }
    lk_unlock();
    return file;
}

struct lk_spool_row *lk_row_new(const struct lk_recorder *recorder, enum lk_table_id table, int columns)
{
    struct lk_spool_row *row = lk_spool_alloc(sizeof *row + (size_t)columns * sizeof *row->cells);
    if (row) {
        row->table = table;
        row->columns = (uint32_t)columns;
        row->recorder = (uintptr_t)recorder;
    }
    return row;
}

static struct lk_spool_row *add_row(struct lk_recorder *recorder, struct lk_file *file, enum lk_table_id table,
                                    int columns)
{
    struct lk_spool_row *row = lk_row_new(recorder, table, columns);
    if (!row)
        return NULL;
    row->cells[LK_OWNER_COLUMNS] = file->id;
    row->name_serial = file->name->serial;
    if (table == LK_TABLE_ID_posix) {
        LK_CELLS_OF(row, posix)->mem_alignment = (uint64_t)lk_settings.memory_alignment;
        LK_CELLS_OF(row, posix)->file_alignment = (uint64_t)(int64_t)LK_LOAD_RELAXED(file->alignment);
    }
    lk_object_publish(&row->object, LK_OBJECT_ROW);
    struct lk_spool_row *first = __atomic_load_n(&file->rows, __ATOMIC_ACQUIRE);
    do
        row->next = (uintptr_t)first;
    while (!__atomic_compare_exchange_n(&file->rows, &first, row, true, __ATOMIC_RELEASE, __ATOMIC_ACQUIRE));
    if (first && first->recorder != row->recorder)
        LK_STORE_RELAXED(file->is_shared, true);
    return row;
}

struct lk_spool_row *lk_row_find(struct lk_recorder *recorder, struct lk_file *file, enum lk_table_id table,
                                 int columns)
{
    /* A signal handler forked during the call, and this is the child. */
    if (file->epoch != (uint32_t)lk_process.unforked->epoch &&
        !(file = lk_file_labelled(file->name->text, file->modules)))
        return NULL;
    struct lk_spool_row *row = __atomic_load_n(&file->rows, __ATOMIC_ACQUIRE);
    while (row && (row->recorder != (uintptr_t)recorder || row->table != table))
        row = (struct lk_spool_row *)row->next;
    if (!row && !(row = add_row(recorder, file, table, columns))) {
        lk_lose_call();
        return NULL;
    }
    size_t slot = lk_row_slot(file, table);
    recorder->rows[slot].key = (uintptr_t)file + table;
    return recorder->rows[slot].row = row;
}

uint64_t lk_busy_add_shared(union lk_busy *busy, const struct lk_span *span)
{
    union lk_busy old = {{LK_LOAD_RELAXED(busy->total), LK_LOAD_RELAXED(busy->until)}};
    for (;;) {
        union lk_busy new = lk_busy_with(old, span),
                      found = {.both = __sync_val_compare_and_swap(&busy->both, old.both, new.both)};
        if (found.both == old.both)
            return new.total - old.total;
        old = found;
    }
}
