/*
 * The state of a timeline that only its own files use. Where memory runs out, a function here sets `error.status`, and
 * returns LK_NO_INDEX in place of an index.
 */
#ifndef LK_TRACE_STORE_H
#define LK_TRACE_STORE_H

#include "base/order.h"
#include "base/sort.h"
#include "query/catalog.h"
#include "trace/timeline.h"

#include <sys/param.h>

/* While they are stored, times count from this long before the first job's start, so that none is negative. */
#define LK_TIME_BIAS (UINT64_C(1) << 61)

/* Among records that start at the same time, those of a lower level come first, and so enclose the others. */
enum lk_level {
    LK_LEVEL_REGION,
    LK_LEVEL_POINT,
    LK_LEVEL_HDF5 = 11, /* The levels before it are for the I/O libraries above HDF5. */
    LK_LEVEL_MPI,
    LK_LEVEL_MPIIO,
    LK_LEVEL_STDIO,
    LK_LEVEL_POSIX
};

/* MPI's calls enclose MPI-IO's operations, and those of a library enclose both. */
static inline enum lk_level lk_level_of_layer(uint64_t layer)
{
    return (enum lk_level)MAX(LK_LEVEL_POSIX - (int)layer - (layer > LEKHA_LAYER_MPIIO), LK_LEVEL_POINT + 1);
}

/*
 * A record's `order`. Calls of one level do not nest, so of two that start together the shorter must have come first.
 * A call comes before its messages.
 */
static inline uint64_t lk_order_of(enum lk_level level, uint64_t duration, enum lk_trace_event_kind kind)
{
    return (uint64_t)level << 60 | (duration < UINT8_MAX ? duration : UINT8_MAX) << 4 | kind;
}

static inline enum lk_level lk_level_of(const struct lk_trace_record *record)
{
    return (enum lk_level)(record->order >> 60);
}

static inline enum lk_trace_event_kind lk_kind_of(const struct lk_trace_record *record)
{
    return (enum lk_trace_event_kind)(record->order & 15);
}

static inline uint64_t lk_end_of(const struct lk_trace_record *record)
{
    return record->start + record->duration;
}

/* When the first handle of a process, layer and file was used. */
struct lk_handle_use {
    uint64_t first_use, last_use, first_open, last_close;
    int64_t balance; /* Opens less closes. */
};

struct lk_group_member {
    uint32_t communicator, process;
    int64_t side, rank;
};

/*
 * A send or a receive that is yet to be paired. A channel is a sender, a receiver, a communicator and a tag. Its hash
 * and its two ranks together identify it exactly, since lk_key_pair never collides for one value of `ranks`.
 */
struct lk_transfer {
    uint64_t channel_hash, ranks, sequence; /* The sort key. */
    uint64_t start, duration, bytes;
    uint32_t communicator, thread, tag, is_in_window;
};

enum { LK_SENDS, LK_RECEIVES }; /* The partitions of `transfers`. */

/* An open or a close that is yet to be paired. */
struct lk_opening {
    uint64_t start, serial; /* The sort key. */
    uint64_t order, duration, thread;
    uint32_t function, handle;
};

struct lk_timeline_store {
    struct lk_error error; /* Not the log's, which a scan on another thread may be using. */
    struct lk_record_sorter records, transfers, openings;
    struct lk_map ranks;       /* lk_world_key of a rank, to the process. */
    struct lk_map sites;       /* Call site, to the source. */
    struct lk_map local_ranks; /* Communicator and process, to the rank there. */
    struct lk_map traced;      /* Has a key for each job with events. */
    struct lk_buffer uses, members;
    struct lk_mounts mounts;
    size_t *worlds; /* From lk_world_of_each_job. */
    struct lk_arena texts;
    int64_t first_start;         /* Nanoseconds since 1970; -1 if no job has a start. */
    uint64_t shift;              /* The stored time of `origin`. */
    int64_t *messages_in_flight; /* For snapshots.c, at each of its moments. */
    uint64_t serial;
    uint64_t unusable, unpaired, cut;
};

/* Returns the place of a new record of a thread. */
static inline struct lk_trace_record *lk_new_record(const struct lk_timeline *timeline, uint32_t thread)
{
    return lk_sort_append(&timeline->store->records, LK_THREAD_AT(timeline, thread)->partition);
}

/* definitions.c */
bool lk_timeline_require(struct lk_timeline *timeline, bool has_memory);
const char *lk_timeline_text(struct lk_timeline *timeline, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* For the maps above, which hold uint32_t. A key that has none gives LK_NO_INDEX. */
uint32_t lk_number_of(const struct lk_map *map, uint64_t key);
void lk_set_number(struct lk_timeline *timeline, struct lk_map *map, uint64_t key, uint32_t value);

/* Finds or adds a definition. The pointer at `fresh` is set to a new one, which is zeroed, and else to NULL. */
uint32_t lk_define(struct lk_timeline *timeline, struct lk_map *map, uint64_t key, size_t size, void *fresh);
uint32_t lk_define_function(struct lk_timeline *timeline, enum lk_function_kind kind, uint64_t id);
uint32_t lk_define_operation(struct lk_timeline *timeline, enum lekha_layer layer, enum lekha_operation operation);
uint32_t lk_define_program(struct lk_timeline *timeline, const char *name);
uint32_t lk_define_counter(struct lk_timeline *timeline, uint64_t id);
uint32_t lk_define_memory(struct lk_timeline *timeline, const char *name);
uint32_t lk_define_comment(struct lk_timeline *timeline, uint64_t id);
uint32_t lk_define_handle(struct lk_timeline *timeline, uint32_t process, enum lekha_layer layer, uint64_t file);
enum lekha_status lk_load_definitions(struct lk_timeline *timeline);

/* threads.c */
/* Returns the stored time of a job's start. */
uint64_t lk_job_zero(const struct lk_timeline *timeline, int64_t job);

/* The key of a rank or a communicator, which the coupled jobs of one MPI launch share. */
uint64_t lk_world_key(const struct lk_timeline *timeline, int64_t job, int64_t number);
uint32_t lk_define_process(struct lk_timeline *timeline, int64_t job, int64_t process, int64_t rank);
uint32_t lk_define_thread(struct lk_timeline *timeline, uint32_t process, int64_t id);
void lk_load_processes(struct lk_timeline *timeline);
/* Puts the threads in their final order, and returns the new index of each. */
uint32_t *lk_arrange_threads(struct lk_timeline *timeline);

/* messages.c */
uint32_t lk_define_communicator(struct lk_timeline *timeline, int64_t number, uint32_t member);
/* Returns the process of a world rank, which it makes a member of the communicator; LK_NO_INDEX if there is none. */
uint32_t lk_find_peer(struct lk_timeline *timeline, uint32_t communicator, int64_t job, int64_t rank);
enum lekha_status lk_load_communicators(struct lk_timeline *timeline);
void lk_pair_messages(struct lk_timeline *timeline, const uint32_t *threads);
void lk_arrange_communicators(struct lk_timeline *timeline);

/* snapshots.c. Messages are noted, by their stored times, between the first two, once the clock is set. */
void lk_begin_snapshots(struct lk_timeline *timeline);
void lk_finish_snapshots(struct lk_timeline *timeline);
void lk_note_message_in_flight(struct lk_timeline *timeline, uint64_t from, uint64_t until);
/* Snapshots count from 0. Past the last, the time is LK_NEVER. */
uint64_t lk_snapshot_time(const struct lk_timeline *timeline, unsigned number);

/* handles.c */
void lk_pair_openings(struct lk_timeline *timeline, const uint32_t *threads);

/* load.c */
enum lekha_status lk_load_events(struct lk_timeline *timeline);

/* Converts seconds since a job's `zero`. Returns false for NaN, and beyond 30 years. */
static inline bool lk_stored_time(uint64_t zero, double seconds, uint64_t *time)
{
    if (!(__builtin_fabs(seconds) < 1e9))
        return false;
    *time = zero + (uint64_t)(int64_t)(seconds * LK_TIMELINE_TICKS + __builtin_copysign(0.5, seconds));
    return true;
}

#endif
