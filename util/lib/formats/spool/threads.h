/* The part of the spool reader that works out elapsed time and the calls in flight. */
#ifndef LK_FORMATS_SPOOL_THREADS_H
#define LK_FORMATS_SPOOL_THREADS_H

#include "formats/spool/spool.h"

/* A copy of a thread's record, since the thread may be running. */
struct lk_held_thread {
    uint32_t image;
    uint32_t depth; /* How many of its calls are in flight. All have been checked. */
    struct lk_spool_thread saved;
    uint64_t sites[LK_CALL_LEVELS]; /* The ids of the places that made those calls; 0 where unknown. */
};

/* The functions that return bool give false if memory ran out. */

/* threads.c: copies the threads into spool->threads. Call it after the counters, so that no call is in both. */
bool lk_spool_take_threads(struct lekha_log *log);

/* The thread's outermost timed call in flight, or NULL. */
const struct lk_spool_call *lk_timed_call_in_flight(const struct lk_held_thread *thread);

/* When the calls in flight of an image were cut short, or were last seen, in ticks. */
uint64_t lk_flight_end(const struct lk_spool *spool, uint32_t image);

/* endings.c: once processes are related, moves each one's end to the last time at which it is known to have run. */
void lk_spool_settle_ends(struct lk_spool *spool);

/* in_flight.c. The first adds their time to the rows of files and of MPI calls, once the names are known. */
bool lk_spool_count_calls_in_flight(struct lk_spool *spool);

/* The second makes the table `calls_in_flight`, once the catalog is filled. */
bool lk_spool_list_calls_in_flight(struct lekha_log *log);

/* elapsed.c: makes the tables `elapsed` and `activity`, once the catalog is filled. */
bool lk_spool_fill_elapsed(struct lekha_log *log);

/* cpu_time.c: a process's time outside its timed calls, in seconds. What is unknown is below 0. */
struct lk_time_outside_calls {
    double loading;       /* From an exec to main. */
    double cpu, cpu_wait; /* Apart from loading. With several threads, these may exceed the time that is left. */
};

/* `threads` are all those of the process. */
struct lk_time_outside_calls lk_time_outside_calls(const struct lk_spool *spool,
                                                   const struct lk_spooled_process *process,
                                                   const struct lk_held_thread *threads, size_t count);

/* live.c: fills spool->live_threads, once the catalog is filled. */
bool lk_spool_list_live_threads(struct lk_spool *spool);

#endif
