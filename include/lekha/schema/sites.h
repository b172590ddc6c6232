/* Which line of the program made the calls. <lekha/tables.h> explains the lists. */
#ifndef LEKHA_SCHEMA_SITES_H
#define LEKHA_SCHEMA_SITES_H

#include <lekha/schema/common.h>

/* Values of site_calls.operation. */
enum lekha_site_operation {
    LEKHA_SITE_READ,
    LEKHA_SITE_WRITE,
    LEKHA_SITE_SYNC,
    LEKHA_SITE_METADATA,
    LEKHA_SITE_FAILED_LOOKUP,
    LEKHA_SITE_MPI,
    LEKHA_SITE_OPERATIONS
};

/* Values of stack_frames.origin. A stack's site is the innermost of its frames that have the highest value. */
enum lekha_frame_origin { LEKHA_FRAME_OF_RUNTIME, LEKHA_FRAME_OF_PACKAGE, LEKHA_FRAME_OF_USER };

/* The name under which a site's calls are counted once it has used too many files to list. */
#define LEKHA_OTHER_FILES "<OTHER FILES>"

/* clang-format off */

/*
 * Only outermost calls count, so a pwrite inside H5Dwrite is part of that call. A process's rows of one operation add
 * up to its exact totals, with failed look-ups as part of metadata. The name of a site reads
 * "checkpoint (io.f90:212) <- main (run.f90:88)": the innermost frame of the user's own code, and its caller.
 */
#define LEKHA_SITE_CALL_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4,  site,          U64, NAME,    KEY,  "The place in the user's code; 0 if unknown") \
    X(5,  stack,         U64, NUMBER,  KEY,  "The whole stack, as numbered in `stack_frames`; 0 if unknown") \
    X(6,  operation,     I64, NUMBER,  KEY,  "0: read, 1: write, 2: sync, 3: metadata, 4: failed look-up, 5: MPI") \
    X(7,  function,      U64, NAME,    KEY,  "A library's function, or the kind of call, such as open; 0 if unknown") \
    X(8,  id,            U64, NAME,    KEY,  "The file or dataset, or the folder of a failed look-up; 0 for none") \
    X(9,  parent_file,   U64, NAME,    NONE, "The file that holds that dataset; else absent") \
    X(10, calls,         I64, COUNT,   SUM,  "Calls") \
    X(11, time,          F64, SECONDS, SUM,  "Their summed duration") \
    X(12, bytes,         I64, BYTES,   SUM,  "Bytes that they moved") \
    X(13, sampled_calls, I64, COUNT,   SUM,  "The calls whose stack was taken") \
    X(14, estimated,     I64, NUMBER,  OR,   "1 if `calls`, `time` and `bytes` are estimated from samples, else 0")

/*
 * The stacks of a job form a tree, and its processes share the rows. An inlined function has a frame of its own. The
 * rows of one `stack` are alike, wherever they occur.
 */
#define LEKHA_STACK_FRAME_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4,  stack,    U64, NUMBER, KEY,  "Identifies the stack whose innermost frame this is") \
    X(5,  caller,   U64, NUMBER, NONE, "The stack without this frame; 0 for the outermost frame") \
    X(6,  function, U64, NAME,   NONE, "The function, demangled; absent without symbols") \
    X(7,  file,     U64, NAME,   NONE, "Its source file; absent without debug information") \
    X(8,  line,     I64, NUMBER, NONE, "The line of the call") \
    X(9,  object,   U64, NAME,   NONE, "The program or library; absent for interpreted and generated code") \
    X(10, offset,   I64, NUMBER, NONE, "The return address, as the object's own symbols count") \
    X(11, origin,   I64, NUMBER, NONE, "0: a language's runtime, MPI or an I/O library, 1: another package, 2: the user")

/* The thread and times are those of a row of `trace` or `mpi_trace`. */
#define LEKHA_SITE_TRACE_COLUMNS(X) \
    LEKHA_EVENT_COLUMNS(X) \
    X(7, site,  U64, NAME,   NONE, "The place in the user's code") \
    X(8, stack, U64, NUMBER, NONE, "The whole stack, as numbered in `stack_frames`")

/* clang-format on */

#endif
