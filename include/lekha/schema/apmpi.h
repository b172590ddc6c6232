/*
 * AutoPerf's MPI counters. In upper case, the names that start with mpi_ are Darshan's, in its order.
 *
 * The leading record is a row of `apmpi_job`; each other record is a row of `apmpi`. Unless `sync_flag` is set,
 * the columns with _sync_time in their names are absent.
 */
#ifndef LEKHA_SCHEMA_APMPI_H
#define LEKHA_SCHEMA_APMPI_H

#include <lekha/schema/common.h>

/* clang-format off */

/* One, eight, three and one ids from `first`, for the MPI function `f`. */
#define LEKHA_APMPI_CALLS(X, first, f) \
    X(first, mpi_##f##_call_count, U64, COUNT, SUM, "Calls of " #f)

#define LEKHA_APMPI_SIZES(X, first, f) \
    LEKHA_APMPI_CALLS(X, first, f) \
    X(first + 1, mpi_##f##_total_bytes,          U64, BYTES, SUM, "Bytes they moved") \
    X(first + 2, mpi_##f##_msg_size_agg_0_256,   U64, COUNT, SUM, "Calls of up to 256 bytes") \
    X(first + 3, mpi_##f##_msg_size_agg_256_1k,  U64, COUNT, SUM, "Calls above 256 bytes, up to 1 KiB") \
    X(first + 4, mpi_##f##_msg_size_agg_1k_8k,   U64, COUNT, SUM, "Calls above 1 KiB, up to 8 KiB") \
    X(first + 5, mpi_##f##_msg_size_agg_8k_256k, U64, COUNT, SUM, "Calls above 8 KiB, up to 256 KiB") \
    X(first + 6, mpi_##f##_msg_size_agg_256k_1m, U64, COUNT, SUM, "Calls above 256 KiB, up to 1 MiB") \
    X(first + 7, mpi_##f##_msg_size_agg_1m_plus, U64, COUNT, SUM, "Calls above 1 MiB")

#define LEKHA_APMPI_TIMES(X, first, f) \
    X(first + 0, mpi_##f##_total_time, F64, SECONDS, SUM,         "Time in " #f) \
    X(first + 1, mpi_##f##_min_time,   F64, SECONDS, MIN_NONZERO, "Duration of the fastest call") \
    X(first + 2, mpi_##f##_max_time,   F64, SECONDS, MAX,         "Duration of the slowest call")

#define LEKHA_APMPI_SYNCS(X, first, f) \
    X(first, mpi_##f##_total_sync_time, F64, SECONDS, SUM, "Time spent waiting for other ranks in " #f)

#define LEKHA_APMPI_JOB_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4, id,                                U64, NAME,   KEY,  "The record: darshan-apmpi-header") \
    X(5, sync_flag,                         I64, NUMBER, OR,   "1 if waiting in collectives was timed") \
    X(6, mpi_total_comm_time_variance,      F64, NUMBER, NONE, "Variance of the ranks' times in MPI") \
    X(7, mpi_total_comm_sync_time_variance, F64, NUMBER, NONE, "Variance of their times spent waiting")

#define LEKHA_APMPI_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4, id, U64, NAME, KEY, "The record: APMPI") \
    LEKHA_APMPI_SIZES(X, 5, send)                       LEKHA_APMPI_SIZES(X, 13, ssend) \
    LEKHA_APMPI_SIZES(X, 21, rsend)                     LEKHA_APMPI_SIZES(X, 29, bsend) \
    LEKHA_APMPI_SIZES(X, 37, recv)                      LEKHA_APMPI_SIZES(X, 45, sendrecv) \
    LEKHA_APMPI_SIZES(X, 53, sendrecv_replace)          LEKHA_APMPI_SIZES(X, 61, isend) \
    LEKHA_APMPI_SIZES(X, 69, issend)                    LEKHA_APMPI_SIZES(X, 77, irsend) \
    LEKHA_APMPI_SIZES(X, 85, ibsend)                    LEKHA_APMPI_SIZES(X, 93, irecv) \
    LEKHA_APMPI_CALLS(X, 101, probe)                    LEKHA_APMPI_CALLS(X, 102, iprobe) \
    LEKHA_APMPI_CALLS(X, 103, test)                     LEKHA_APMPI_CALLS(X, 104, testany) \
    LEKHA_APMPI_CALLS(X, 105, testall)                  LEKHA_APMPI_CALLS(X, 106, testsome) \
    LEKHA_APMPI_CALLS(X, 107, wait)                     LEKHA_APMPI_CALLS(X, 108, waitany) \
    LEKHA_APMPI_CALLS(X, 109, waitall)                  LEKHA_APMPI_CALLS(X, 110, waitsome) \
    LEKHA_APMPI_CALLS(X, 111, barrier)                  LEKHA_APMPI_CALLS(X, 112, ibarrier) \
    LEKHA_APMPI_SIZES(X, 113, bcast)                    LEKHA_APMPI_SIZES(X, 121, gather) \
    LEKHA_APMPI_SIZES(X, 129, gatherv)                  LEKHA_APMPI_SIZES(X, 137, scatter) \
    LEKHA_APMPI_SIZES(X, 145, scatterv)                 LEKHA_APMPI_SIZES(X, 153, scan) \
    LEKHA_APMPI_SIZES(X, 161, exscan)                   LEKHA_APMPI_SIZES(X, 169, allgather) \
    LEKHA_APMPI_SIZES(X, 177, allgatherv)               LEKHA_APMPI_SIZES(X, 185, reduce) \
    LEKHA_APMPI_SIZES(X, 193, allreduce)                LEKHA_APMPI_SIZES(X, 201, reduce_scatter) \
    LEKHA_APMPI_SIZES(X, 209, alltoall)                 LEKHA_APMPI_SIZES(X, 217, alltoallv) \
    LEKHA_APMPI_SIZES(X, 225, alltoallw)                LEKHA_APMPI_SIZES(X, 233, ibcast) \
    LEKHA_APMPI_SIZES(X, 241, igather)                  LEKHA_APMPI_SIZES(X, 249, igatherv) \
    LEKHA_APMPI_SIZES(X, 257, iscatter)                 LEKHA_APMPI_SIZES(X, 265, iscatterv) \
    LEKHA_APMPI_SIZES(X, 273, iscan)                    LEKHA_APMPI_SIZES(X, 281, iexscan) \
    LEKHA_APMPI_SIZES(X, 289, iallgather)               LEKHA_APMPI_SIZES(X, 297, iallgatherv) \
    LEKHA_APMPI_SIZES(X, 305, ireduce)                  LEKHA_APMPI_SIZES(X, 313, iallreduce) \
    LEKHA_APMPI_SIZES(X, 321, ireduce_scatter)          LEKHA_APMPI_SIZES(X, 329, ialltoall) \
    LEKHA_APMPI_SIZES(X, 337, ialltoallv)               LEKHA_APMPI_SIZES(X, 345, ialltoallw) \
    LEKHA_APMPI_SIZES(X, 353, put)                      LEKHA_APMPI_SIZES(X, 361, get) \
    LEKHA_APMPI_SIZES(X, 369, accumulate)               LEKHA_APMPI_SIZES(X, 377, get_accumulate) \
    LEKHA_APMPI_CALLS(X, 385, fetch_and_op)             LEKHA_APMPI_CALLS(X, 386, compare_and_swap) \
    LEKHA_APMPI_CALLS(X, 387, win_fence)                LEKHA_APMPI_CALLS(X, 388, win_start) \
    LEKHA_APMPI_CALLS(X, 389, win_complete)             LEKHA_APMPI_CALLS(X, 390, win_post) \
    LEKHA_APMPI_CALLS(X, 391, win_wait)                 LEKHA_APMPI_CALLS(X, 392, win_test) \
    LEKHA_APMPI_CALLS(X, 393, win_lock)                 LEKHA_APMPI_CALLS(X, 394, win_unlock) \
    LEKHA_APMPI_CALLS(X, 395, win_unlock_all)           LEKHA_APMPI_CALLS(X, 396, win_flush) \
    LEKHA_APMPI_CALLS(X, 397, win_flush_all)            LEKHA_APMPI_CALLS(X, 398, win_flush_local) \
    LEKHA_APMPI_CALLS(X, 399, win_flush_local_all)      LEKHA_APMPI_CALLS(X, 400, win_sync) \
    LEKHA_APMPI_TIMES(X, 401, send)                     LEKHA_APMPI_TIMES(X, 404, ssend) \
    LEKHA_APMPI_TIMES(X, 407, rsend)                    LEKHA_APMPI_TIMES(X, 410, bsend) \
    LEKHA_APMPI_TIMES(X, 413, recv)                     LEKHA_APMPI_TIMES(X, 416, sendrecv) \
    LEKHA_APMPI_TIMES(X, 419, sendrecv_replace)         LEKHA_APMPI_TIMES(X, 422, isend) \
    LEKHA_APMPI_TIMES(X, 425, issend)                   LEKHA_APMPI_TIMES(X, 428, irsend) \
    LEKHA_APMPI_TIMES(X, 431, ibsend)                   LEKHA_APMPI_TIMES(X, 434, irecv) \
    LEKHA_APMPI_TIMES(X, 437, probe)                    LEKHA_APMPI_TIMES(X, 440, iprobe) \
    LEKHA_APMPI_TIMES(X, 443, test)                     LEKHA_APMPI_TIMES(X, 446, testany) \
    LEKHA_APMPI_TIMES(X, 449, testall)                  LEKHA_APMPI_TIMES(X, 452, testsome) \
    LEKHA_APMPI_TIMES(X, 455, wait)                     LEKHA_APMPI_TIMES(X, 458, waitany) \
    LEKHA_APMPI_TIMES(X, 461, waitall)                  LEKHA_APMPI_TIMES(X, 464, waitsome) \
    LEKHA_APMPI_TIMES(X, 467, barrier)                  LEKHA_APMPI_TIMES(X, 470, ibarrier) \
    LEKHA_APMPI_TIMES(X, 473, bcast)                    LEKHA_APMPI_TIMES(X, 476, gather) \
    LEKHA_APMPI_TIMES(X, 479, gatherv)                  LEKHA_APMPI_TIMES(X, 482, scatter) \
    LEKHA_APMPI_TIMES(X, 485, scatterv)                 LEKHA_APMPI_TIMES(X, 488, scan) \
    LEKHA_APMPI_TIMES(X, 491, exscan)                   LEKHA_APMPI_TIMES(X, 494, allgather) \
    LEKHA_APMPI_TIMES(X, 497, allgatherv)               LEKHA_APMPI_TIMES(X, 500, reduce) \
    LEKHA_APMPI_TIMES(X, 503, allreduce)                LEKHA_APMPI_TIMES(X, 506, reduce_scatter) \
    LEKHA_APMPI_TIMES(X, 509, alltoall)                 LEKHA_APMPI_TIMES(X, 512, alltoallv) \
    LEKHA_APMPI_TIMES(X, 515, alltoallw)                LEKHA_APMPI_TIMES(X, 518, ibcast) \
    LEKHA_APMPI_TIMES(X, 521, igather)                  LEKHA_APMPI_TIMES(X, 524, igatherv) \
    LEKHA_APMPI_TIMES(X, 527, iscatter)                 LEKHA_APMPI_TIMES(X, 530, iscatterv) \
    LEKHA_APMPI_TIMES(X, 533, iscan)                    LEKHA_APMPI_TIMES(X, 536, iexscan) \
    LEKHA_APMPI_TIMES(X, 539, iallgather)               LEKHA_APMPI_TIMES(X, 542, iallgatherv) \
    LEKHA_APMPI_TIMES(X, 545, ireduce)                  LEKHA_APMPI_TIMES(X, 548, iallreduce) \
    LEKHA_APMPI_TIMES(X, 551, ireduce_scatter)          LEKHA_APMPI_TIMES(X, 554, ialltoall) \
    LEKHA_APMPI_TIMES(X, 557, ialltoallv)               LEKHA_APMPI_TIMES(X, 560, ialltoallw) \
    LEKHA_APMPI_TIMES(X, 563, put)                      LEKHA_APMPI_TIMES(X, 566, get) \
    LEKHA_APMPI_TIMES(X, 569, accumulate)               LEKHA_APMPI_TIMES(X, 572, get_accumulate) \
    LEKHA_APMPI_TIMES(X, 575, fetch_and_op)             LEKHA_APMPI_TIMES(X, 578, compare_and_swap) \
    LEKHA_APMPI_TIMES(X, 581, win_fence)                LEKHA_APMPI_TIMES(X, 584, win_start) \
    LEKHA_APMPI_TIMES(X, 587, win_complete)             LEKHA_APMPI_TIMES(X, 590, win_post) \
    LEKHA_APMPI_TIMES(X, 593, win_wait)                 LEKHA_APMPI_TIMES(X, 596, win_test) \
    LEKHA_APMPI_TIMES(X, 599, win_lock)                 LEKHA_APMPI_TIMES(X, 602, win_unlock) \
    LEKHA_APMPI_TIMES(X, 605, win_unlock_all)           LEKHA_APMPI_TIMES(X, 608, win_flush) \
    LEKHA_APMPI_TIMES(X, 611, win_flush_all)            LEKHA_APMPI_TIMES(X, 614, win_flush_local) \
    LEKHA_APMPI_TIMES(X, 617, win_flush_local_all)      LEKHA_APMPI_TIMES(X, 620, win_sync) \
    LEKHA_APMPI_SYNCS(X, 623, barrier)                  LEKHA_APMPI_SYNCS(X, 624, bcast) \
    LEKHA_APMPI_SYNCS(X, 625, gather)                   LEKHA_APMPI_SYNCS(X, 626, gatherv) \
    LEKHA_APMPI_SYNCS(X, 627, scatter)                  LEKHA_APMPI_SYNCS(X, 628, scatterv) \
    LEKHA_APMPI_SYNCS(X, 629, scan)                     LEKHA_APMPI_SYNCS(X, 630, exscan) \
    LEKHA_APMPI_SYNCS(X, 631, allgather)                LEKHA_APMPI_SYNCS(X, 632, allgatherv) \
    LEKHA_APMPI_SYNCS(X, 633, reduce)                   LEKHA_APMPI_SYNCS(X, 634, allreduce) \
    LEKHA_APMPI_SYNCS(X, 635, reduce_scatter)           LEKHA_APMPI_SYNCS(X, 636, alltoall) \
    LEKHA_APMPI_SYNCS(X, 637, alltoallv)                LEKHA_APMPI_SYNCS(X, 638, alltoallw) \
    X(639, mpi_total_comm_time,      F64,  SECONDS, SUM,  "Time in all these functions") \
    X(640, mpi_total_comm_sync_time, F64,  SECONDS, SUM,  "Time spent waiting in all collectives") \
    X(641, mpi_processor_name,       TEXT, NUMBER,  SAME, "The host's name")

/* clang-format on */

#endif
