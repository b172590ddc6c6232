/*
 * What the reports need to know of a table of files: its interface, that interface's layer, and the roles of its
 * columns. A table that LEKHA_FILE_TABLES lists appears in every report without any code of its own.
 */
#ifndef LEKHA_SCHEMA_ROLES_H
#define LEKHA_SCHEMA_ROLES_H

/* clang-format off */

/* L(layer, meaning). After the first, they run from the bottom of the I/O stack to its top. */
#define LEKHA_IO_LAYERS(L) \
    L(STREAM,     "Its system calls are made inside the C library and are not recorded, so it adds to the others") \
    L(SYSTEM,     "Calls to a file system") \
    L(OBJECT,     "Calls to an object store") \
    L(MIDDLEWARE, "Parallel I/O, which makes calls of the layers below") \
    L(LIBRARY,    "A data format, which makes calls of the layers below")

/*
 * I(interface, name in reports, layer, the name of its heatmap, its value of `trace.layer`). That value is -1 if the
 * interface is never traced. A library comes after those that it calls.
 */
#define LEKHA_INTERFACES(I) \
    I(POSIX,   "POSIX",   SYSTEM,     "heatmap:POSIX",       LEKHA_LAYER_POSIX) \
    I(STDIO,   "STDIO",   STREAM,     "heatmap:STDIO",       LEKHA_LAYER_STDIO) \
    I(MPIIO,   "MPI-IO",  MIDDLEWARE, "heatmap:MPIIO",       LEKHA_LAYER_MPIIO) \
    I(HDF5,    "HDF5",    LIBRARY,    "heatmap:H5D",         LEKHA_LAYER_H5D) \
    I(PNETCDF, "PnetCDF", LIBRARY,    "heatmap:PNETCDF_VAR", LEKHA_LAYER_PNETCDF) \
    I(NETCDF,  "netCDF",  LIBRARY,    "heatmap:NETCDF_VAR",  LEKHA_LAYER_NETCDF) \
    I(ADIOS,   "ADIOS2",  LIBRARY,    "heatmap:ADIOS_VAR",   LEKHA_LAYER_ADIOS) \
    I(DFS,     "DFS",     SYSTEM,     "heatmap:DFS",         -1) \
    I(DAOS,    "DAOS",    OBJECT,     "heatmap:DAOS",        -1) \
    I(TAU_IO,  "TAU I/O", SYSTEM,     "heatmap:TAU_IO",      -1)

/* F(table, interface, ROLES), where ROLES is a list of R(role, column). A column may have several roles. */
#define LEKHA_FILE_TABLES(F) \
    F(posix,         POSIX,   LEKHA_POSIX_ROLES) \
    F(stdio,         STDIO,   LEKHA_STDIO_ROLES) \
    F(posix_streams, STDIO,   LEKHA_POSIX_STREAM_ROLES) \
    F(h5f,           HDF5,    LEKHA_H5F_ROLES) \
    F(h5d,           HDF5,    LEKHA_H5D_ROLES) \
    F(pnetcdf_file,  PNETCDF, LEKHA_PNETCDF_FILE_ROLES) \
    F(pnetcdf_var,   PNETCDF, LEKHA_PNETCDF_VAR_ROLES) \
    F(netcdf_file,   NETCDF,  LEKHA_NETCDF_FILE_ROLES) \
    F(netcdf_var,    NETCDF,  LEKHA_NETCDF_VAR_ROLES) \
    F(adios_stream,  ADIOS,   LEKHA_ADIOS_STREAM_ROLES) \
    F(adios_var,     ADIOS,   LEKHA_VARIABLE_ROLES) \
    F(mpiio,         MPIIO,   LEKHA_MPIIO_ROLES) \
    F(dfs,           DFS,     LEKHA_DFS_ROLES) \
    F(daos,          DAOS,    LEKHA_DAOS_ROLES)

/*
 * M(role, unit, combine rule, meaning): the measures, which reports total. The columns of a table that share a measure
 * add up. A measure of writing directly follows the same measure of reading.
 */
#define LEKHA_MEASURE_ROLES(M) \
    M(READS,               COUNT,     SUM,         "Calls that read") \
    M(WRITES,              COUNT,     SUM,         "Calls that wrote") \
    M(BYTES_READ,          BYTES,     SUM,         "Bytes read") \
    M(BYTES_WRITTEN,       BYTES,     SUM,         "Bytes written") \
    M(READ_TIME,           SECONDS,   SUM,         "Time in reads") \
    M(WRITE_TIME,          SECONDS,   SUM,         "Time in writes and syncs") \
    M(SMALL_READS,         COUNT,     SUM,         "Reads of up to 100 KiB; follows from `read_sizes`") \
    M(SMALL_WRITES,        COUNT,     SUM,         "Writes of up to 100 KiB; follows from `write_sizes`") \
    M(SEQUENTIAL_READS,    COUNT,     SUM,         "Reads that began after the last one") \
    M(SEQUENTIAL_WRITES,   COUNT,     SUM,         "Writes that began after the last one") \
    M(MAX_OFFSET_READ,     BYTES,     MAX,         "The highest offset read") \
    M(MAX_OFFSET_WRITTEN,  BYTES,     MAX,         "The highest offset written") \
    M(METADATA_TIME,       SECONDS,   SUM,         "Time in all other calls") \
    M(METADATA_CALLS,      COUNT,     SUM,         "Stats, seeks and the like, without opens") \
    M(OPENS,               COUNT,     SUM,         "Opens") \
    M(CONSECUTIVE,         COUNT,     SUM,         "Reads and writes that began right after the last one") \
    M(UNALIGNED_IN_FILE,   COUNT,     SUM,         "Reads and writes that began inside a block") \
    M(UNALIGNED_IN_MEMORY, COUNT,     SUM,         "Reads and writes whose buffer was not aligned") \
    M(INDEPENDENT,         COUNT,     SUM,         "Reads and writes that one rank made alone") \
    M(COLLECTIVE,          COUNT,     SUM,         "Reads and writes that ranks made together") \
    M(NONBLOCKING,         COUNT,     SUM,         "Reads and writes that returned before they were done") \
    M(SYNCS,               COUNT,     SUM,         "Calls that forced data to storage") \
    M(SYNC_TIME,           SECONDS,   SUM,         "Time in those calls") \
    M(STORAGE_TIME,        SECONDS,   SUM,         "Of a library's time, that in MPI and system calls") \
    M(READ_START,          TIMESTAMP, MIN_NONZERO, "Start of the first read") \
    M(WRITE_START,         TIMESTAMP, MIN_NONZERO, "Start of the first write") \
    M(READ_END,            TIMESTAMP, MAX,         "End of the last read") \
    M(WRITE_END,           TIMESTAMP, MAX,         "End of the last write") \
    M(SEEKS,               COUNT,     SUM,         "Seeks") \
    M(STATS,               COUNT,     SUM,         "Stats") \
    M(CREATES,             COUNT,     SUM,         "Opens that made the file") \
    M(UNLINKS,             COUNT,     SUM,         "Removals") \
    M(DIRECTORY_READS,     COUNT,     SUM,         "Calls that read a directory") \
    M(LOCKS,               COUNT,     SUM,         "Calls that take, test or release a lock") \
    M(OPEN_TIME,           SECONDS,   SUM,         "Time in opens; this and the next six are parts of `metadata_time`") \
    M(CLOSE_TIME,          SECONDS,   SUM,         "Time in closes") \
    M(SEEK_TIME,           SECONDS,   SUM,         "Time in seeks") \
    M(STAT_TIME,           SECONDS,   SUM,         "Time in stats") \
    M(UNLINK_TIME,         SECONDS,   SUM,         "Time in removals") \
    M(DIRECTORY_TIME,      SECONDS,   SUM,         "Time in making and reading directories") \
    M(LOCK_TIME,           SECONDS,   SUM,         "Time in calls on locks") \
    M(BYTES_MAPPED,        BYTES,     SUM,         "Length of the mappings into memory") \
    M(MAPPED,              NUMBER,    MAX,         "Above 0 if the file was mapped into memory") \
    M(RENAMED_AWAY,        NUMBER,    MAX,         "Above 0 if the file was given another name") \
    M(IN_OTHER_FILES,      NUMBER,    MAX,         "Above 0 if its data lie in other files, which lower layers count")

/* A(role, meaning): the other roles, each of which at most one column of a table has. */
#define LEKHA_ATTRIBUTE_ROLES(A) \
    A(ID,             "The file, dataset or object of the row") \
    A(PARENT_FILE,    "The file that holds that dataset") \
    A(RENAMED_FROM,   "The file's earlier name") \
    A(READ_SIZES,     "The first of ten columns that count reads by size") \
    A(WRITE_SIZES,    "The first of ten columns that count writes by size") \
    A(DEFERRED_TIME,  "A variable's share of calls on its file, which count that time too") \
    A(FILL_BYTES,     "Bytes of fill values that were written to a variable before its data") \
    A(FILL_TIME,      "The time that this took") \
    A(FILTERS,        "How many filters a dataset's chunks pass") \
    A(CHUNK_SHAPE,    "The first of five columns that give the elements of a chunk in each dimension") \
    A(ELEMENT_SIZE,   "The bytes of one such element") \
    A(FASTEST_RANK,   "In a row of all ranks, the rank with the least time") \
    A(FASTEST_BYTES,  "That rank's bytes") \
    A(FASTEST_TIME,   "That rank's time") \
    A(SLOWEST_RANK,   "In a row of all ranks, the rank with the most time") \
    A(SLOWEST_BYTES,  "That rank's bytes") \
    A(SLOWEST_TIME,   "That rank's time") \
    A(TIME_VARIANCE,  "In a row of all ranks, the variance of the ranks' times") \
    A(BYTES_VARIANCE, "In a row of all ranks, the variance of the ranks' bytes")

/* The roles of the columns that every table of reads and writes has under these names. */
#define LEKHA_READ_WRITE_ROLES(R) \
    R(ID, id) \
    R(BYTES_READ, bytes_read)             R(BYTES_WRITTEN, bytes_written) \
    R(READ_TIME, f_read_time)             R(WRITE_TIME, f_write_time)             R(METADATA_TIME, f_meta_time) \
    R(READ_START, f_read_start_timestamp) R(WRITE_START, f_write_start_timestamp) \
    R(READ_END, f_read_end_timestamp)     R(WRITE_END, f_write_end_timestamp)

/* The same, for a table that can have rows of all ranks. */
#define LEKHA_TRANSFER_ROLES(R) \
    LEKHA_READ_WRITE_ROLES(R) \
    R(FASTEST_RANK, fastest_rank)         R(FASTEST_BYTES, fastest_rank_bytes)    R(FASTEST_TIME, f_fastest_rank_time) \
    R(SLOWEST_RANK, slowest_rank)         R(SLOWEST_BYTES, slowest_rank_bytes)    R(SLOWEST_TIME, f_slowest_rank_time)

#define LEKHA_VARIANCE_ROLES(R) R(TIME_VARIANCE, f_variance_rank_time) R(BYTES_VARIANCE, f_variance_rank_bytes)

/* clang-format on */

#endif
