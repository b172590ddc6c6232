/*
 * The open files of netCDF or PnetCDF, and their variables. Both libraries leave a file to one thread at a time, so
 * only the list of files has a lock.
 */
#ifndef LK_MODULES_NETCDF_FILES_H
#define LK_MODULES_NETCDF_FILES_H

#include "core/adapters/rows.h"
#include "core/handle_map.h"

/* X(name, parameters): queries that are `nc_NAME` or `ncmpi_NAME`. Their size_t and MPI_Offset are both 64 bits. */
/* clang-format off */
#define LK_NC_COMMON_QUERIES(X) \
    X(inq_path,     (int ncid, void *length, char *path)) \
    X(inq_nvars,    (int ncid, int *count)) \
    X(inq_unlimdim, (int ncid, int *dimension)) \
    X(inq_dimlen,   (int ncid, int dimension, uint64_t *length)) \
    X(inq_varname,  (int ncid, int varid, char *name)) \
    X(inq_vartype,  (int ncid, int varid, int *type)) \
    X(inq_varndims, (int ncid, int varid, int *count)) \
    X(inq_vardimid, (int ncid, int varid, int *dimensions)) \
    X(inq_var_fill, (int ncid, int varid, int *is_off, void *value))
#define LK_NETCDF_QUERIES(X) \
    X(inq_format,          (int ncid, int *format)) \
    X(inq_format_extended, (int ncid, int *storage, int *mode)) \
    X(inq_grpname_full,    (int ncid, size_t *length, char *name)) \
    X(inq_type,            (int ncid, int type, char *name, size_t *size)) \
    X(inq_var_chunking,    (int ncid, int varid, int *layout, size_t *sizes))
#define LK_PNETCDF_QUERIES(X) \
    X(inq_get_size, (int ncid, uint64_t *bytes)) \
    X(inq_put_size, (int ncid, uint64_t *bytes))
/* clang-format on */

#define LK_NC_POINTER(name, parameters) int(*name) parameters;

struct lk_nc_library {
    struct lk_library common;
    struct lk_nc_api {
        LK_NC_COMMON_QUERIES(LK_NC_POINTER)
        LK_NETCDF_QUERIES(LK_NC_POINTER)
        LK_PNETCDF_QUERIES(LK_NC_POINTER)
    } api;
    const struct lk_library_table *variable_table;
    bool is_pnetcdf;

    /* Those of the MPI that it was linked with; NULL if there is none. */
    int (*comm_rank)(int64_t communicator, int *rank), (*comm_size)(int64_t communicator, int *size);
    int (*type_size)(int64_t datatype, int64_t *size);
    void *null_datatype; /* Open MPI's, or NULL. */

    uint64_t epoch;
    struct lk_map files;
};

/* How a file's data are stored: the values of nc_inq_format_extended that matter here. */
enum lk_nc_storage { LK_NC_CLASSIC = 1, LK_NC_IN_HDF5 = 2, LK_NC_IN_PNETCDF = 4, LK_NC_IN_ZARR = 10 };

struct lk_nc_variable {
    struct lk_file *name;
    int group, id; /* Its ncid and varid. */
    int dimensions;
    uint64_t element_size;
    /* These two are known only in the classic formats. `points` leaves out the unlimited dimension. */
    uint64_t points;
    bool is_record;
    uint64_t described_in; /* See struct lk_row_call. */

    bool is_new;           /* Defined since the file was opened, and not yet filled. */
    uint64_t fill_bytes;   /* What the current call fills it with. */
    uint64_t waited_bytes; /* Those of its requests that the current call completes. */
    struct lk_nc_variable *next_new, *next_filled, *next_waited;
};

struct lk_nc_file {
    struct lk_nc_library *library;
    struct lk_file *name; /* &lk_excluded_file if it is only in memory. */
    int ncid, format;
    enum lk_nc_storage storage;
    int rank, ranks; /* In its communicator. `ranks` is 0 if that is unknown. */
    bool is_serial;  /* Known to have been opened without MPI. */
    bool has_unsynced_data, fills_records;
    uint64_t records;
    struct lk_map variables;
    struct lk_nc_variable *new_variables, *filled, *waited; /* Lists. */

    /* PnetCDF's. */
    uint64_t counted_bytes[2], waited_bytes[2]; /* By enum lekha_operation. */
    struct lk_map requests;
    uint64_t unnamed_requests;
};

/* Looks up the queries of the library that `is_pnetcdf` says it is. Returns whether it has all of them. */
bool lk_nc_find_queries(struct lk_nc_library *library);

/* Reads a version from the start of a text such as "4.9.0 of Aug 7 2022". Returns 0 if there is none. */
uint64_t lk_nc_read_version(struct lk_nc_library *library, const char *text);

/* NULL if no such file is known. It is safe for any id. */
struct lk_nc_file *lk_nc_find_file(struct lk_nc_library *library, int ncid);

/*
 * Notes a file that is open. `path` is NULL if we did not see it being opened, as in the child of a fork. NULL if
 * memory ran out.
 */
struct lk_nc_file *lk_nc_add_file(struct lk_nc_library *library, int ncid, const char *path);

/* For a file that was opened on a communicator, which must be valid. */
void lk_nc_take_communicator(struct lk_nc_file *file, int64_t communicator);

/* Frees a file that has been closed. Its id may already be another's. */
void lk_nc_remove_file(struct lk_nc_file *file);

/* NULL if the variable is not known yet. It is safe for any id. */
static inline struct lk_nc_variable *lk_nc_find_variable(const struct lk_nc_file *file, int ncid, int varid)
{
    return lk_map_get(&file->variables, (uint64_t)(uint32_t)ncid << 32 | (uint32_t)varid);
}

/* Finds or adds a variable; NULL if the file has no such one, or memory ran out. */
struct lk_nc_variable *lk_nc_variable(struct lk_nc_file *file, int ncid, int varid);

/* Has what follows recorded under the variable's present name. */
void lk_nc_name_variable(const struct lk_nc_file *file, struct lk_nc_variable *variable);

/* Sets the columns that say what the variable is, if its row needs them. */
void lk_nc_describe(struct lk_row_entries *entries, const struct lk_nc_file *file,
                    const struct lk_nc_variable *variable);

/* The product of the present lengths of a variable's dimensions from `first` on. */
uint64_t lk_nc_count_points(const struct lk_nc_file *file, const struct lk_nc_variable *variable, int first);

/* The records of a file in one of the classic formats. */
uint64_t lk_nc_count_records(const struct lk_nc_file *file);

#endif
