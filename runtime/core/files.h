/* The files and other names that this process has met, and each recorder's rows for them. */
#ifndef LK_CORE_FILES_H
#define LK_CORE_FILES_H

#include "core/recorder.h"
#include "format/rows.h"

#include <sys/stat.h>

/* The time during which at least one call of some kind was under way, and when the latest ended. */
union lk_busy {
    struct {
        uint64_t total, until;
    };
    unsigned __int128 both;
};

/* The first two are LEKHA_READ and LEKHA_WRITE. */
enum lk_activity { LK_READING, LK_WRITING, LK_META, LK_ACTIVITIES };

/* With its share of the hash table, this is all the private memory that a file costs. */
struct lk_file {
    uint32_t modules;  /* Those that record it. */
    int32_t alignment; /* -1 until it is known. */
    uint32_t epoch;
    uint8_t last_operation; /* 1 + LEKHA_READ or LEKHA_WRITE; 0 before any. */
    uint8_t last_mpiio_operation;
    bool is_shared; /* Among recorders. */
    bool is_regular, exists, was_created, is_folded;
    uint64_t id;
    struct lk_spool_name *name;
    struct lk_spool_row *rows;
    struct lk_file *next_in_bucket;
    union lk_busy busy[LEKHA_LAYER_STDIO + 1][LK_ACTIVITIES];
};

/* These two stand for every path that the settings exclude, and for all that has none: pipes, sockets and so on. */
#pragma GCC visibility push(hidden)
extern struct lk_file lk_excluded_file, lk_nameless_file;
#pragma GCC visibility pop

/*
 * The file of an absolute, resolved name, which may be overwritten. `status` is its stat if that is at hand.
 * When room is short, one entry stands for all new files of a folder, and at last for all. Never NULL.
 */
struct lk_file *lk_file_at(struct lk_recorder *recorder, char *name, const struct stat *status);

/* The entry of any other label, such as <STDOUT>; NULL if there is no room. */
struct lk_file *lk_file_labelled(const char *label, uint32_t modules);

/* A new, zeroed row of a table of records; NULL if there is no room. Publish it once its keys are set. */
struct lk_spool_row *lk_row_new(const struct lk_recorder *recorder, enum lk_table_id table, int columns);

struct lk_spool_row *lk_row_find(struct lk_recorder *recorder, struct lk_file *file, enum lk_table_id table,
                                 int columns);

LK_INLINE size_t lk_row_slot(const struct lk_file *file, enum lk_table_id table)
{
    return ((uintptr_t)file / 16 + table) % LK_ROW_CACHE;
}

/* The recorder's row for a file, in a table whose first own column is `id`. If NULL, the call was counted as lost. */
LK_INLINE struct lk_spool_row *lk_row_of(struct lk_recorder *recorder, struct lk_file *file, enum lk_table_id table,
                                         int columns)
{
    size_t slot = lk_row_slot(file, table);
    return LK_LIKELY(recorder->rows[slot].key == (uintptr_t)file + table) ? recorder->rows[slot].row
                                                                          : lk_row_find(recorder, file, table, columns);
}

#define LK_ROW_OF(recorder, file, table) lk_row_of(recorder, file, LK_TABLE_ID_##table, LK_COLUMNS(table))
#define LK_CELLS_OF(row, table) ((struct lk_##table##_cells *)(row)->cells)

/* When a call ran, and the total of its `lk_busy` just before, or 0. */
struct lk_span {
    uint64_t start, end, busy_before;
};

LK_INLINE struct lk_span lk_span_begin(const union lk_busy *busy)
{
    uint64_t before = LK_LOAD_RELAXED(busy->total);
    return (struct lk_span){lk_now(), 0, before};
}

LK_INLINE void lk_span_end(struct lk_span *span)
{
    uint64_t now = lk_now();
    span->end = now > span->start ? now : span->start;
}

/*
 * Two lower bounds hold for the new total: the old one plus the part of the call after every earlier end, and the total
 * at the call's start plus all of the call.
 */
LK_INLINE union lk_busy lk_busy_with(union lk_busy busy, const struct lk_span *span)
{
    uint64_t from = span->start > busy.until ? span->start : busy.until;
    uint64_t extended = busy.total + (span->end > from ? span->end - from : 0);
    uint64_t covering = span->busy_before + (span->end - span->start);
    return (union lk_busy){
        {extended > covering ? extended : covering, span->end > busy.until ? span->end : busy.until}};
}

uint64_t lk_busy_add_shared(union lk_busy *busy, const struct lk_span *span);

/* Returns the ticks that a call adds to the file's busy time, in which overlapping calls count once. */
LK_INLINE uint64_t lk_busy_add(const struct lk_file *file, union lk_busy *busy, const struct lk_span *span)
{
    if (LK_UNLIKELY(LK_LOAD_RELAXED(file->is_shared)))
        return lk_busy_add_shared(busy, span);
    union lk_busy old = {{LK_LOAD_RELAXED(busy->total), LK_LOAD_RELAXED(busy->until)}}, new = lk_busy_with(old, span);
    LK_STORE_RELAXED(busy->total, new.total);
    LK_STORE_RELAXED(busy->until, new.until);
    return new.total - old.total;
}

void lk_files_reset(void);

#endif
