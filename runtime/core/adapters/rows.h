/* How the adapters name files and variables, and record a call in their rows. A name of NULL records nothing. */
#ifndef LK_CORE_ADAPTERS_ROWS_H
#define LK_CORE_ADAPTERS_ROWS_H

#include "core/adapters/adapter.h"
#include "core/calls/journal.h"

/* A table of a library. The columns are 0 where it has none. */
struct lk_library_table {
    struct lk_layer layer;
    uint8_t storage_time, deferred_time, file_id;
};

/* Darshan's settings have no name for a trace of variables, so it goes with the others. Files are not traced. */
#define LK_VARIABLE_TABLE(table, layer, module)                                                              \
    {                                                                                                        \
        {layer, module, LK_MODULE_DXT_POSIX}, LK_COL(table, f_storage_time), LK_COL(table, f_deferred_time), \
            LK_COL(table, file_rec_id)                                                                       \
    }
#define LK_FILE_TABLE(table, layer, module)                     \
    {                                                           \
        {layer, module, 0}, LK_COL(table, f_storage_time), 0, 0 \
    }

/* The file of a path that a library has opened. With MPI-IO, a prefix such as "lustre:" names the file system. */
struct lk_file *lk_library_file(const char *path, bool may_have_prefix);

/* The name "file:variable". Never NULL. */
struct lk_file *lk_variable_name(const struct lk_file *file, const char *variable);

/* Says what a call that is about to begin works on, for the case that it never returns. */
void lk_label_call(struct lk_adapted_call *call, const struct lk_library_table *table, struct lk_file *name);

/* The entries of one call in one row. All of them become visible at once. */
struct lk_row_entries {
    struct lk_recorder *recorder;
    struct lk_entry *first, *next;
    uint64_t now;
    bool needs_description; /* Whether to set the columns that say what the variable is, such as its type. */
};

/* What is recorded in which row. */
struct lk_row_call {
    const struct lk_library_table *table;
    struct lk_file *name;
    const struct lk_file *file; /* Of a variable. */
    struct lk_call_time time;
    struct lk_file_call call;
    /*
     * Where a variable notes which recorder has described it last, and under which name; or NULL. Set that note to 0
     * when the description changes.
     */
    uint64_t *described_in;
};

/* Returns false if the row is not recorded. Otherwise make up to seven more entries, and then commit. */
bool lk_row_begin(struct lk_row_entries *entries, struct lk_adapted_call *call, const struct lk_row_call *row);

static inline void lk_row_add(struct lk_row_entries *entries, unsigned column, uint64_t amount)
{
    if (column && amount)
        lk_entry_fill_values(entries->next++, entries->first, LK_ADD_TO_CELLS, column, &amount, 1);
}

/* Sets up to LK_ENTRY_VALUES adjacent columns. */
static inline void lk_row_set_all(struct lk_row_entries *entries, unsigned column, const uint64_t *values,
                                  unsigned count)
{
    lk_entry_fill_values(entries->next++, entries->first, LK_SET_CELLS, column, values, count);
}

/* Does nothing for a value of 0. */
static inline void lk_row_set(struct lk_row_entries *entries, unsigned column, uint64_t value)
{
    if (column && value)
        lk_row_set_all(entries, column, &value, 1);
}

/* The size and the shape of an access, in the order of the columns of a common access. */
enum { LK_SHAPE_DIMENSIONS = 5 };

struct lk_shape {
    uint64_t bytes, lengths[LK_SHAPE_DIMENSIONS], strides[LK_SHAPE_DIMENSIONS];
};

/* Counts it among the common accesses, unless it is empty. That takes two entries. */
void lk_row_tally(struct lk_row_entries *entries, const struct lk_shape *shape);

void lk_row_commit(struct lk_row_entries *entries);

/* Takes weight / weight_left of an amount away, and returns it. The last part gets all that is left. */
uint64_t lk_take_share(uint64_t *amount, uint64_t weight, uint64_t weight_left);

/* The same for the start of a stretch of time. It also takes `weight` away from `weight_left`. */
struct lk_call_time lk_take_time(struct lk_call_time *time, uint64_t weight, uint64_t *weight_left);

/* Describes a variable's share of a call on its whole file. The trace shows it as a flush of the variable. */
static inline struct lk_file_call lk_deferred_work(const struct lk_library_table *table)
{
    return (struct lk_file_call){.kind = LEKHA_SYNC, .activity = LK_NO_ACTIVITY, .time_column = table->deferred_time};
}

#endif
