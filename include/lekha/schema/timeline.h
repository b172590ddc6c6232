/* I/O over time: the heatmap and the trace. <lekha/tables.h> explains the lists. */
#ifndef LEKHA_SCHEMA_TIMELINE_H
#define LEKHA_SCHEMA_TIMELINE_H

#include <lekha/schema/common.h>

/* Values of trace.layer. */
enum lekha_layer {
    LEKHA_LAYER_POSIX,
    LEKHA_LAYER_STDIO,
    LEKHA_LAYER_MPIIO,
    LEKHA_LAYER_H5D,
    LEKHA_LAYER_PNETCDF,
    LEKHA_LAYER_NETCDF,
    LEKHA_LAYER_ADIOS
};

/* Values of trace.operation. */
enum lekha_operation { LEKHA_READ, LEKHA_WRITE, LEKHA_OPEN, LEKHA_CLOSE, LEKHA_SYNC };

/* Values of trace.noncontiguous. */
enum lekha_contiguity { LEKHA_CONTIGUOUS, LEKHA_WITH_GAPS, LEKHA_ONE_OF_BLOCKS };

/* clang-format off */

/* The rows of one process and id are adjacent, by rising bin. */
#define LEKHA_HEATMAP_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4, id,            U64, NAME,    KEY,  "The interface: heatmap:POSIX, heatmap:STDIO, heatmap:MPIIO and so on") \
    X(5, bin_width,     F64, SECONDS, SAME, "Width of each bin; bin 0 begins with the job") \
    X(6, bins,          I64, COUNT,   SAME, "Bins in this map") \
    X(7, bin,           I64, NUMBER,  KEY,  "This bin's number") \
    X(8, bytes_read,    I64, BYTES,   SUM,  "Bytes read; a call's bytes are spread evenly over its duration") \
    X(9, bytes_written, I64, BYTES,   SUM,  "Bytes written")

#define LEKHA_TRACE_COLUMNS(X) \
    LEKHA_EVENT_COLUMNS(X) \
    X(7,  id,        U64, NAME,   NONE, "The file; from layer 3 on, the dataset or variable") \
    X(8,  layer,     I64, NUMBER, NONE, "0: POSIX, 1: STDIO, 2: MPI-IO, 3: HDF5, 4: PnetCDF, 5: netCDF, 6: ADIOS2") \
    X(9,  operation, I64, NUMBER, NONE, "0: read, 1: write, 2: open, 3: close, 4: sync or flush") \
    X(10, offset,    I64, BYTES,  NONE, "Offset of the first byte; absent if unknown, and in an open, close or sync") \
    X(11, length,    I64, BYTES,  NONE, "Bytes moved") \
    X(12, region,    U64, NAME,   NONE, "The thread's innermost region when the call ended; absent if none was open") \
    X(13, noncontiguous, I64, NUMBER, NONE, "Where an MPI-IO view left gaps: 1 if they lie among these bytes, 2 if the call has a row for each block; else 0")

/* clang-format on */

#endif
