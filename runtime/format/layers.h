/*
 * The layers at which calls on files are recorded, and which of its table's columns each one counts in.
 * A new interface needs a line in LK_LAYERS and a list of columns here; the journal, the fold and the reader are
 * general.
 */
#ifndef LK_FORMAT_LAYERS_H
#define LK_FORMAT_LAYERS_H

#include "format/compiler.h"
#include "format/rows.h"

/*
 * Number and table. Spools store the numbers. A layer that moves data has a heatmap and a trace, and its number is its
 * enum lekha_layer; the others count down from LK_MAX_LAYERS.
 */
/* clang-format off */
#define LK_LAYERS(X) LK_STORAGE_LAYERS(X) LK_LIBRARY_LAYERS(X) X(LK_LAYER_MAPPINGS, mappings)
#define LK_STORAGE_LAYERS(X) \
    X(LEKHA_LAYER_POSIX, posix) X(LEKHA_LAYER_STDIO, stdio) X(LEKHA_LAYER_MPIIO, mpiio) X(LK_LAYER_LOOKUPS, lookups)
#define LK_LIBRARY_LAYERS(X) \
    X(LEKHA_LAYER_H5D, h5d)             X(LK_LAYER_H5F, h5f) \
    X(LEKHA_LAYER_PNETCDF, pnetcdf_var) X(LK_LAYER_PNETCDF_FILE, pnetcdf_file) \
    X(LEKHA_LAYER_NETCDF, netcdf_var)   X(LK_LAYER_NETCDF_FILE, netcdf_file) \
    X(LEKHA_LAYER_ADIOS, adios_var)     X(LK_LAYER_ADIOS_STREAM, adios_stream)
/* clang-format on */

enum { LK_LAYER_MAPPINGS = 10, LK_LAYER_LOOKUPS };
enum { LK_LAYER_ADIOS_STREAM = 12, LK_LAYER_NETCDF_FILE, LK_LAYER_PNETCDF_FILE, LK_LAYER_H5F };
enum { LK_MAX_LAYER_COLUMNS = 152 };

/* The time of which a call is part. The first two are LEKHA_READ and LEKHA_WRITE. */
enum lk_activity { LK_READING, LK_WRITING, LK_META, LK_ACTIVITIES, LK_NO_ACTIVITY = LK_ACTIVITIES };

/* What may be true of a read or a write, and is counted in a column of its own. */
enum lk_trait {
    LK_SEQUENTIAL,
    LK_CONSECUTIVE,
    LK_SWITCHES_DIRECTION,
    LK_FILE_UNALIGNED,
    LK_MEMORY_UNALIGNED,
    LK_TRAITS
};

/* Positions of columns; 0 where the table has none. Pairs are for reads and writes. */
struct lk_layer_columns {
    uint8_t table, count;
    uint8_t tallies; /* How many of enum lk_tally_list are kept of reads and writes. */
    uint8_t time[LK_ACTIVITIES + 1];
    uint8_t first_start[LEKHA_SYNC + 2], last_end[LEKHA_SYNC + 2]; /* By enum lekha_operation, then for other calls. */
    uint8_t bytes[2], max_byte[2], first_size_bin[2], max_time[2], max_time_size[2];
    uint8_t traits[LK_TRAITS][2];
};

#define LK_PAIR(table, of_reads, of_writes)               \
    {                                                     \
        LK_COL(table, of_reads), LK_COL(table, of_writes) \
    }
#define LK_TIMESTAMPS(table, edge)                                                       \
    LK_COL(table, f_read_##edge##_timestamp), LK_COL(table, f_write_##edge##_timestamp), \
        LK_COL(table, f_open_##edge##_timestamp), LK_COL(table, f_close_##edge##_timestamp)
#define LK_TIME_AND_BYTES(table)                                                                   \
    .time = {LK_COL(table, f_read_time), LK_COL(table, f_write_time), LK_COL(table, f_meta_time)}, \
    .bytes = LK_PAIR(table, bytes_read, bytes_written)
#define LK_TRANSFER_DETAIL(table, read_bins, write_bins)                                   \
    .first_start = {LK_TIMESTAMPS(table, start)}, .last_end = {LK_TIMESTAMPS(table, end)}, \
    .first_size_bin = LK_PAIR(table, read_bins##_0_100, write_bins##_0_100),               \
    .max_time = LK_PAIR(table, f_max_read_time, f_max_write_time),                         \
    .max_time_size = LK_PAIR(table, max_read_time_size, max_write_time_size),              \
    .traits[LK_SWITCHES_DIRECTION] = LK_PAIR(table, rw_switches, rw_switches)

#define LK_LAYER_COLUMNS_posix                                                           \
    LK_TIME_AND_BYTES(posix), LK_TRANSFER_DETAIL(posix, size_read, size_write),          \
        .tallies = 2, .max_byte = LK_PAIR(posix, max_byte_read, max_byte_written),       \
        .traits[LK_SEQUENTIAL] = LK_PAIR(posix, seq_reads, seq_writes),                  \
        .traits[LK_CONSECUTIVE] = LK_PAIR(posix, consec_reads, consec_writes),           \
        .traits[LK_FILE_UNALIGNED] = LK_PAIR(posix, file_not_aligned, file_not_aligned), \
        .traits[LK_MEMORY_UNALIGNED] = LK_PAIR(posix, mem_not_aligned, mem_not_aligned)

/* A flush counts among the times of writes. */
#define LK_LAYER_COLUMNS_stdio                                                                                      \
    LK_TIME_AND_BYTES(stdio), .max_byte = LK_PAIR(stdio, max_byte_read, max_byte_written),                          \
                              .first_start = {LK_TIMESTAMPS(stdio, start), LK_COL(stdio, f_write_start_timestamp)}, \
                              .last_end = {LK_TIMESTAMPS(stdio, end), LK_COL(stdio, f_write_end_timestamp)}

#define LK_LAYER_COLUMNS_mpiio \
    LK_TIME_AND_BYTES(mpiio), LK_TRANSFER_DETAIL(mpiio, size_read_agg, size_write_agg), .tallies = 1

#define LK_VARIABLE_LAYER(table) LK_TIME_AND_BYTES(table), LK_TRANSFER_DETAIL(table, size_read_agg, size_write_agg)
#define LK_LAYER_COLUMNS_h5d LK_VARIABLE_LAYER(h5d)
#define LK_LAYER_COLUMNS_pnetcdf_var LK_VARIABLE_LAYER(pnetcdf_var)
#define LK_LAYER_COLUMNS_netcdf_var LK_VARIABLE_LAYER(netcdf_var)
#define LK_LAYER_COLUMNS_adios_var LK_VARIABLE_LAYER(adios_var)

#define LK_OPEN_AND_CLOSE(table, edge) \
    [LEKHA_OPEN] = LK_COL(table, f_open_##edge##_timestamp), LK_COL(table, f_close_##edge##_timestamp)
#define LK_LIBRARY_FILE_LAYER(table) \
    .first_start = {LK_OPEN_AND_CLOSE(table, start)}, .last_end = {LK_OPEN_AND_CLOSE(table, end)}
#define LK_LAYER_COLUMNS_h5f LK_LIBRARY_FILE_LAYER(h5f)
#define LK_LAYER_COLUMNS_netcdf_file LK_LIBRARY_FILE_LAYER(netcdf_file)
#define LK_LAYER_COLUMNS_adios_stream LK_LIBRARY_FILE_LAYER(adios_stream)

/* A wait is recorded as a sync, for its timestamps. */
#define LK_LAYER_COLUMNS_pnetcdf_file                                                                      \
    .first_start = {LK_OPEN_AND_CLOSE(pnetcdf_file, start), LK_COL(pnetcdf_file, f_wait_start_timestamp)}, \
    .last_end = {LK_OPEN_AND_CLOSE(pnetcdf_file, end), LK_COL(pnetcdf_file, f_wait_end_timestamp)}

/* Each call names its own columns. */
#define LK_LAYER_COLUMNS_lookups .tallies = 0
#define LK_LAYER_COLUMNS_mappings .tallies = 0

#define LK_LAYER_CASE(number, table)                                                             \
    case number: {                                                                               \
        static const struct lk_layer_columns columns = {LK_TABLE_ID_##table, LK_COLUMNS(table),  \
                                                        LK_LAYER_COLUMNS_##table};               \
        _Static_assert(LK_COLUMNS(table) <= LK_MAX_LAYER_COLUMNS, "every row fits the buffers"); \
        return &columns;                                                                         \
    }

/* NULL for a number that is no layer's. With a constant number, the compiler knows every column. */
LK_INLINE const struct lk_layer_columns *lk_layer_columns(unsigned layer)
{
    switch (layer) {
        LK_LAYERS(LK_LAYER_CASE)
    default: return NULL;
    }
}

#endif
