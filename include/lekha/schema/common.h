/* Runs of columns that several tables share. <lekha/tables.h> explains the lists. */
#ifndef LEKHA_SCHEMA_COMMON_H
#define LEKHA_SCHEMA_COMMON_H

#include <lekha/schema/roles.h>

/* clang-format off */

/* Every table of records or events starts with these. */
#define LEKHA_OWNER_COLUMNS(X) \
    X(1, job,     I64, NUMBER, KEY,   "The job, as numbered in `jobs`") \
    X(2, process, I64, NUMBER, OWNER, "The process, as numbered in `processes`; absent in a row of all ranks") \
    X(3, rank,    I64, SIGNED, OWNER, "The rank of the process; -1 in a row of all ranks")

/* Every table of events starts with these. */
#define LEKHA_EVENT_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4, thread, I64, NUMBER, NONE, "The thread's id: the kernel's, or in a Darshan log its pthread_t") \
    X(5, start,  F64, TIME,   NONE, "When the event began") \
    X(6, end,    F64, TIME,   NONE, "When it ended")

/* Ten ids from `first`. */
#define LEKHA_SIZE_BIN_COLUMNS(X, first, name, what) \
    X(first + 0, name##_0_100,     I64, COUNT, SUM, what " of up to 100 bytes") \
    X(first + 1, name##_100_1k,    I64, COUNT, SUM, what " above 100 bytes, up to 1 KiB") \
    X(first + 2, name##_1k_10k,    I64, COUNT, SUM, what " above 1 KiB, up to 10 KiB") \
    X(first + 3, name##_10k_100k,  I64, COUNT, SUM, what " above 10 KiB, up to 100 KiB") \
    X(first + 4, name##_100k_1m,   I64, COUNT, SUM, what " above 100 KiB, up to 1 MiB") \
    X(first + 5, name##_1m_4m,     I64, COUNT, SUM, what " above 1 MiB, up to 4 MiB") \
    X(first + 6, name##_4m_10m,    I64, COUNT, SUM, what " above 4 MiB, up to 10 MiB") \
    X(first + 7, name##_10m_100m,  I64, COUNT, SUM, what " above 10 MiB, up to 100 MiB") \
    X(first + 8, name##_100m_1g,   I64, COUNT, SUM, what " above 100 MiB, up to 1 GiB") \
    X(first + 9, name##_1g_plus,   I64, COUNT, SUM, what " above 1 GiB")

/* Eight ids from `first`. `list` tells the top-four lists of one table apart, from 0. */
#define LEKHA_TOP_FOUR_COLUMNS(X, first, list, name, what) \
    X(first + 0, name##1_##name, I64, BYTES, TOP_VALUE(list, 0), "The most common " what "; 0 if none") \
    X(first + 1, name##2_##name, I64, BYTES, TOP_VALUE(list, 1), "The second most common " what) \
    X(first + 2, name##3_##name, I64, BYTES, TOP_VALUE(list, 2), "The third most common " what) \
    X(first + 3, name##4_##name, I64, BYTES, TOP_VALUE(list, 3), "The fourth most common " what) \
    X(first + 4, name##1_count,  I64, COUNT, TOP_COUNT(list, 0), "How often the first " what " occurred") \
    X(first + 5, name##2_count,  I64, COUNT, TOP_COUNT(list, 1), "How often the second " what " occurred") \
    X(first + 6, name##3_count,  I64, COUNT, TOP_COUNT(list, 2), "How often the third " what " occurred") \
    X(first + 7, name##4_count,  I64, COUNT, TOP_COUNT(list, 3), "How often the fourth " what " occurred")

/* The next three runs are 0 except in a row of all ranks. Four, two and two ids from `first`. */
#define LEKHA_EXTREME_RANK_COLUMNS(X, first) \
    X(first + 0, fastest_rank,       I64, SIGNED, OVER_RANKS, "The rank with the least read, write and meta time") \
    X(first + 1, fastest_rank_bytes, I64, BYTES,  OVER_RANKS, "Bytes that the fastest rank read and wrote") \
    X(first + 2, slowest_rank,       I64, SIGNED, OVER_RANKS, "The rank with the most read, write and meta time") \
    X(first + 3, slowest_rank_bytes, I64, BYTES,  OVER_RANKS, "Bytes that the slowest rank read and wrote")

#define LEKHA_EXTREME_TIME_COLUMNS(X, first) \
    X(first + 0, f_fastest_rank_time, F64, SECONDS, OVER_RANKS, "Read, write and meta time of the fastest rank") \
    X(first + 1, f_slowest_rank_time, F64, SECONDS, OVER_RANKS, "Read, write and meta time of the slowest rank")

#define LEKHA_VARIANCE_COLUMNS(X, first) \
    X(first + 0, f_variance_rank_time,  F64, NUMBER, OVER_RANKS, "Population variance of the ranks' times") \
    X(first + 1, f_variance_rank_bytes, F64, NUMBER, OVER_RANKS, "Population variance of the ranks' bytes")

/* Three ids from `first`. 0 or 1, except in a row of all ranks. */
#define LEKHA_RANK_COUNT_COLUMNS(X, first) \
    X(first + 0, ranks_opening, I64, COUNT, MAX, "Ranks that opened the file") \
    X(first + 1, ranks_reading, I64, COUNT, MAX, "Ranks that read at least one byte") \
    X(first + 2, ranks_writing, I64, COUNT, MAX, "Ranks that wrote at least one byte")

/* Eight ids from `first`. */
#define LEKHA_TIMESTAMP_COLUMNS(X, first) \
    X(first + 0, f_open_start_timestamp,  F64, TIMESTAMP, MIN_NONZERO, "Start of the first open") \
    X(first + 1, f_read_start_timestamp,  F64, TIMESTAMP, MIN_NONZERO, "Start of the first read") \
    X(first + 2, f_write_start_timestamp, F64, TIMESTAMP, MIN_NONZERO, "Start of the first write") \
    X(first + 3, f_close_start_timestamp, F64, TIMESTAMP, MIN_NONZERO, "Start of the first close") \
    X(first + 4, f_open_end_timestamp,    F64, TIMESTAMP, MAX,         "End of the last open") \
    X(first + 5, f_read_end_timestamp,    F64, TIMESTAMP, MAX,         "End of the last read") \
    X(first + 6, f_write_end_timestamp,   F64, TIMESTAMP, MAX,         "End of the last write") \
    X(first + 7, f_close_end_timestamp,   F64, TIMESTAMP, MAX,         "End of the last close")

/* clang-format on */

#endif
