/*
 * What a program says of itself: regions, counters, comments and frames. <lekha/tables.h> explains the lists.
 * Only `region_events` and `counter_events` need a traced run.
 */
#ifndef LEKHA_SCHEMA_REGIONS_H
#define LEKHA_SCHEMA_REGIONS_H

#include <lekha/schema/common.h>

/* Values of region_events.ending. */
enum lekha_region_ending {
    LEKHA_REGION_ENDED,     /* By an exit with its name. */
    LEKHA_REGION_MISMATCH,  /* By an exit with another name. */
    LEKHA_REGION_LEFT_OPEN, /* By the end of its thread or process, an exec, or a gap in the trace. */
    LEKHA_REGION_RUNNING,   /* Not yet: the log is the spool of a running process. `end` is its last sign of life. */
};

/* Values of region_faults.fault. */
enum lekha_fault {
    LEKHA_FAULT_EMPTY_STACK, /* An exit of `id` while no region was open. It closes nothing. */
    LEKHA_FAULT_MISMATCH,    /* An exit of `id` while `innermost` was the innermost region. */
    LEKHA_FAULT_LEFT_OPEN,   /* `id` was open when its thread or process ended. */
    LEKHA_FAULT_TOO_DEEP,    /* An entry past the limit on nesting, inside `innermost`. It and its exit have no rows. */
    LEKHA_FAULT_NO_NAME,     /* A text was NULL or empty; `id` stands for it. */
    LEKHA_FAULT_LONG_NAME,   /* A text was cut short, to `id`. */
    LEKHA_FAULT_BAD_VALUE,   /* A value of the counter `id` was NaN or too large. It has no row. */
    LEKHA_FAULT_MANY_NAMES,  /* A new name came past the limit on their number; `id` stands for it. */
};

/* Values of frames.cause. */
enum lekha_frame_cause { LEKHA_FRAME_CALLED, LEKHA_FRAME_INTERVAL, LEKHA_FRAME_EXIT };

/* clang-format off */

/*
 * A region that was never ended counts until its row of `region_events` ends, or would in a traced run.
 *
 * A thread or process that works for a region of another has a row of that region too, with its bytes and its time in
 * I/O and MPI. Such work adds nothing to `calls`, `inclusive_time` and `exclusive_time`.
 */
#define LEKHA_REGION_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4,  thread,         I64, NUMBER,  KEY, "The thread's id") \
    X(5,  id,             U64, NAME,    KEY, "The region") \
    X(6,  calls,          I64, COUNT,   SUM, "Entries") \
    X(7,  inclusive_time, F64, SECONDS, SUM, "Time inside it; in a recursion, only the outermost level counts") \
    X(8,  exclusive_time, F64, SECONDS, SUM, "Time during which it was the innermost region") \
    X(9,  bytes_read,     I64, BYTES,   SUM, "Bytes read from files in it as the innermost region, or for it") \
    X(10, bytes_written,  I64, BYTES,   SUM, "Bytes written to files, likewise") \
    X(11, io_time,        F64, SECONDS, SUM, "Time in I/O calls outside MPI, likewise") \
    X(12, mpi_time,       F64, SECONDS, SUM, "Time in MPI calls, likewise") \
    X(13, reads,          I64, COUNT,   SUM, "The reads that moved `bytes_read`") \
    X(14, writes,         I64, COUNT,   SUM, "The writes that moved `bytes_written`")

/* The values are SIGNED because -1 is a value like any other. */
#define LEKHA_COUNTER_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4,  thread,         I64, NUMBER, KEY, "The thread's id") \
    X(5,  id,             U64, NAME,   KEY, "The counter") \
    X(6,  samples,        I64, COUNT,  SUM, "Values given") \
    X(7,  minimum,        F64, SIGNED, MIN, "The least of them") \
    X(8,  maximum,        F64, SIGNED, MAX, "The greatest") \
    X(9,  sum,            F64, SIGNED, SUM, "Their sum") \
    X(10, sum_of_squares, F64, NUMBER, SUM, "The sum of their squares") \
    X(11, last_time,      F64, TIMESTAMP, MAX,   "When the last was given") \
    X(12, last,           F64, SIGNED, WITH(11), "The last")

/* A region or counter that the program did not define has no row here. Each process has its own rows. */
#define LEKHA_REGION_DEFINITION_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4, id,          U64, NAME,   KEY,  "The region") \
    X(5, group,       U64, NAME,   SAME, "Its group; absent if it has none") \
    X(6, file,        U64, NAME,   SAME, "Its source file; absent if unknown") \
    X(7, line,        I64, NUMBER, SAME, "Its line in that file; absent if unknown") \
    X(8, is_function, I64, NUMBER, OR,   "1 if it is a function that the compiler instrumented, else 0")

#define LEKHA_COUNTER_DEFINITION_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4, id,    U64, NAME,   KEY,  "The counter") \
    X(5, group, U64, NAME,   SAME, "Its group; absent if it has none") \
    X(6, unit,  U64, NAME,   SAME, "Its unit; absent if it has none") \
    X(7, kind,  I64, NUMBER, SAME, "0: each value is absolute, as without a definition, 1: each is a running total")

/*
 * One row for each visit to a region, from its entry to its exit. `start` and `end` are never absent, and may be equal.
 * A visit that is suspended and resumed has a row for each stretch.
 *
 * The rows of a thread are always well nested, whatever the program did. They are stored as they end, so children come
 * before their parent. Sorted by `start` and then `sequence` they are in the order of entry, and each entry comes after
 * the exits of all earlier rows of the same or a greater `depth`. Depths may skip or begin above 0 where rows were
 * dropped or filtered out. After an exec, `sequence` begins at 0 again.
 *
 * An exit that does not name the innermost region is a fault, and has no row of its own:
 * - If it names a region further out, that one ends, and all inside it end at the same time as mismatches. Their own
 *   exits, should they still come, are passed over.
 * - If it names no open region, the innermost one ends as a mismatch, unless one of the two is an instrumented
 *   function. With none open, nothing happens.
 * A region that is never ended has a row too, which ends with its thread or process, even a killed one.
 *
 * I/O and MPI events come from the same clock. A call lies within the region that made it; an asynchronous one, or one
 * that a signal handler or callback with regions cut into, may overlap its edges.
 */
#define LEKHA_REGION_EVENT_COLUMNS(X) \
    LEKHA_EVENT_COLUMNS(X) \
    X(7,  id,       U64, NAME,   NONE, "The region") \
    X(8,  depth,    I64, NUMBER, NONE, "The regions that were open around it") \
    X(9,  sequence, I64, NUMBER, NONE, "The entries that its thread had made before") \
    X(10, ending,   I64, NUMBER, NONE, "0: by its exit, 1: by another name's exit, 2: left open, 3: still running")

/* In this table and the next, `end` equals `start`. */
#define LEKHA_COUNTER_EVENT_COLUMNS(X) \
    LEKHA_EVENT_COLUMNS(X) \
    X(7, id,    U64, NAME,   NONE, "The counter") \
    X(8, value, F64, SIGNED, NONE, "The value, which is finite")

#define LEKHA_COMMENT_COLUMNS(X) \
    LEKHA_EVENT_COLUMNS(X) \
    X(7, id, U64, NAME, NONE, "The text")

/*
 * A frame belongs to a process; `thread` is the one that ended it. The first begins with the process, and each other
 * where the one before ended. What follows the last has no row. Events belong to a frame by their time.
 *
 * Numbers rise from 0, and do so again after an exec. With an interval, frame k is due k + 1 intervals after the run
 * began, and ends at the first recorded call after that. If none comes before the next is due, it ends on time under
 * lekha-run, in the main thread's name and with no totals but PAPI's; without lekha-run, its number is skipped.
 */
#define LEKHA_FRAME_COLUMNS(X) \
    LEKHA_EVENT_COLUMNS(X) \
    X(7,  frame,         I64, NUMBER, NONE, "Its number") \
    X(8,  cause,         I64, NUMBER, NONE, "It was ended by 0: lekha_frame, 1: the interval, 2: the process's exit") \
    X(9,  resident,      I64, BYTES,  NONE, "The process's resident memory (VmRSS); absent if unknown") \
    X(10, peak_resident, I64, BYTES,  NONE, "The most that it has been so far (VmHWM); absent if unknown")

/*
 * Running totals at the end of a frame, which is both `start` and `end`. A thread's region or counter has a row only if
 * it changed during the frame. Open regions count up to that moment.
 */
#define LEKHA_FRAME_REGION_COLUMNS(X) \
    LEKHA_EVENT_COLUMNS(X) \
    X(7,  frame,          I64, NUMBER,  NONE, "The frame's number") \
    X(8,  id,             U64, NAME,    NONE, "The region") \
    X(9,  calls,          I64, COUNT,   NONE, "Entries so far") \
    X(10, inclusive_time, F64, SECONDS, NONE, "Time inside it so far") \
    X(11, exclusive_time, F64, SECONDS, NONE, "Time as the innermost region so far") \
    X(12, bytes_read,     I64, BYTES,   NONE, "Bytes read so far") \
    X(13, bytes_written,  I64, BYTES,   NONE, "Bytes written so far")

#define LEKHA_FRAME_COUNTER_COLUMNS(X) \
    LEKHA_EVENT_COLUMNS(X) \
    X(7,  frame,          I64, NUMBER, NONE, "The frame's number") \
    X(8,  id,             U64, NAME,   NONE, "The counter") \
    X(9,  samples,        I64, COUNT,  NONE, "Values given so far") \
    X(10, minimum,        F64, SIGNED, NONE, "The least of them") \
    X(11, maximum,        F64, SIGNED, NONE, "The greatest") \
    X(12, sum,            F64, SIGNED, NONE, "Their sum") \
    X(13, sum_of_squares, F64, NUMBER, NONE, "The sum of their squares") \
    X(14, last,           F64, SIGNED, NONE, "The last")

/* Each row is also put in words in `notices`, under the kind "annotation". */
#define LEKHA_REGION_FAULT_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4, thread,     I64, NUMBER,    KEY,         "The thread's id") \
    X(5, fault,      I64, NUMBER,    KEY,         "0: exit on an empty stack, 1: mismatch, 2: left open, 3: too deep, " \
                                                  "4: no name, 5: name too long, 6: bad value, 7: too many names") \
    X(6, id,         U64, NAME,      KEY,         "The name that the program gave; absent if it was too deep") \
    X(7, innermost,  U64, NAME,      KEY,         "The innermost open region, in a mismatch or too deep an entry") \
    X(8, count,      I64, COUNT,     SUM,         "How often it happened") \
    X(9, first_time, F64, TIMESTAMP, MIN_NONZERO, "When it first did")

/* clang-format on */

#endif
