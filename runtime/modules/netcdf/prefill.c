#include "modules/netcdf/prefill.h"

enum { CONTIGUOUS = 1 };

_Static_assert(LK_COL(netcdf_var, f_fill_time) == LK_COL(netcdf_var, fill_bytes) + 1 &&
                   LK_COL(pnetcdf_var, f_fill_time) == LK_COL(pnetcdf_var, fill_bytes) + 1,
               "the time of prefill follows its bytes");

void lk_nc_note_new_variable(struct lk_nc_file *file, struct lk_nc_variable *variable)
{
    if (variable->is_new)
        return;
    variable->is_new = true;
    variable->next_new = file->new_variables;
    file->new_variables = variable;
}

uint64_t lk_nc_own_part(const struct lk_nc_file *file, uint64_t bytes)
{
    if (file->is_serial || file->storage == LK_NC_CLASSIC)
        return bytes;
    uint64_t ranks = (uint64_t)file->ranks;
    return ranks ? bytes / ranks + ((uint64_t)file->rank < bytes % ranks) : 0;
}

static uint64_t list_fill(struct lk_nc_file *file, struct lk_nc_variable *variable, uint64_t bytes)
{
    if (bytes) {
        variable->fill_bytes = bytes;
        variable->next_filled = file->filled;
        file->filled = variable;
    }
    return bytes;
}

static bool is_filled(const struct lk_nc_file *file, const struct lk_nc_variable *variable)
{
    int is_off = true;
    return !file->library->api.inq_var_fill(variable->group, variable->id, &is_off, NULL) && !is_off;
}

/* Only a contiguous variable of netCDF-4 is filled apart from its data. It has no unlimited dimension. */
static uint64_t contiguous_bytes(const struct lk_nc_file *file, const struct lk_nc_variable *variable)
{
    int layout = 0;
    file->library->api.inq_var_chunking(variable->group, variable->id, &layout, NULL);
    return layout == CONTIGUOUS && is_filled(file, variable)
               ? lk_nc_count_points(file, variable, 0) * variable->element_size
               : 0;
}

uint64_t lk_nc_find_new_fill(struct lk_nc_file *file)
{
    /* Under netCDF, the adapter of PnetCDF counts it. Without MPI, HDF5 fills at the first write. */
    bool is_classic = file->storage == LK_NC_CLASSIC || file->library->is_pnetcdf;
    bool is_parallel_hdf5 = file->storage == LK_NC_IN_HDF5 && file->ranks;
    uint64_t sum = 0, records = is_classic && file->new_variables ? lk_nc_count_records(file) : 0;
    file->filled = NULL;
    for (struct lk_nc_variable *new = file->new_variables; (is_classic || is_parallel_hdf5) && new;
         new = new->next_new) {
        uint64_t bytes = is_parallel_hdf5       ? (new->is_new ? contiguous_bytes(file, new) : 0)
                         : is_filled(file, new) ? new->points *new->element_size *(new->is_record ? records : 1)
                                                : 0;
        sum += list_fill(file, new, lk_nc_own_part(file, bytes));
        new->is_new = false;
    }
    file->new_variables = NULL;
    return sum;
}

uint64_t lk_nc_find_record_fill(struct lk_nc_file *file)
{
    uint64_t before = file->records, sum = 0;
    int count = 0;
    file->records = lk_nc_count_records(file);
    file->filled = NULL;
    if (file->records <= before || !file->fills_records || file->library->api.inq_nvars(file->ncid, &count))
        return 0;
    for (int id = 0; id < count; id++) {
        struct lk_nc_variable *variable = lk_nc_variable(file, file->ncid, id);
        if (variable && variable->is_record)
            sum += list_fill(file, variable, (file->records - before) * variable->points * variable->element_size);
    }
    return sum;
}

uint64_t lk_nc_find_first_write_fill(struct lk_nc_file *file, struct lk_nc_variable *variable, uint64_t written)
{
    variable->is_new = false;
    file->filled = NULL;
    uint64_t bytes = contiguous_bytes(file, variable);
    return list_fill(file, variable, written < bytes || !file->is_serial ? lk_nc_own_part(file, bytes) : 0);
}

void lk_nc_record_fill(struct lk_adapted_call *call, struct lk_nc_file *file, struct lk_call_time time,
                       unsigned fill_bytes_column)
{
    const struct lk_library_table *table = file->library->variable_table;
    uint64_t left = 0;
    for (const struct lk_nc_variable *variable = file->filled; variable; variable = variable->next_filled)
        left += variable->fill_bytes;
    for (const struct lk_nc_variable *variable = file->filled; variable; variable = variable->next_filled) {
        struct lk_row_call row = {table, variable->name, file->name, lk_take_time(&time, variable->fill_bytes, &left),
                                  .call = lk_deferred_work(table)};
        struct lk_row_entries entries;
        if (!lk_row_begin(&entries, call, &row))
            continue;
        lk_nc_describe(&entries, file, variable);
        lk_row_add(&entries, fill_bytes_column, variable->fill_bytes);
        lk_row_add(&entries, fill_bytes_column + 1, row.time.end - row.time.start);
        lk_row_commit(&entries);
    }
    file->filled = NULL;
}
