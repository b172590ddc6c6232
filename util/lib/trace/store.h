/* What the parts of a timeline share. Those that give an index give LK_NO_INDEX, and set the status, without memory. */
#ifndef LK_TRACE_STORE_H
#define LK_TRACE_STORE_H

#include "base/map.h"
#include "base/order.h"
#include "query/mounts.h"
#include "trace/lanes.h"

/* While they are stored, times count from this long before the first job's start, so that none is negative. */
#define LK_TIME_BIAS (UINT64_C(1) << 61)

/* Of events that begin together, those of a lower level come first, and so lie outside. */
enum lk_level { LK_LEVEL_REGION, LK_LEVEL_POINT, LK_LEVEL_MPI, LK_LEVEL_MPIIO, LK_LEVEL_STDIO, LK_LEVEL_POSIX };

/* Within a level the shorter comes first, as it must have, and a call before its messages. */
static inline uint64_t lk_order_of(enum lk_level level, uint64_t duration, enum lk_moment_kind kind)
{
    return (uint64_t)level << 60 | (duration < UINT8_MAX ? duration : UINT8_MAX) << 4 | kind;
}

static inline enum lk_level lk_level_of(const struct lk_event *event)
{
    return (enum lk_level)(event->order >> 60);
}

static inline enum lk_moment_kind lk_kind_of(const struct lk_event *event)
{
    return (enum lk_moment_kind)(event->order & 15);
}

static inline uint64_t lk_end_of(const struct lk_event *event)
{
    return event->start + event->duration;
}

/* How a process's first handle of a file is used. */
struct lk_handle_use {
    uint64_t first_use, last_use, first_open, last_close;
    int64_t balance; /* Opens less closes. */
};

struct lk_group_member {
    uint32_t communicator, process;
    int64_t side, rank;
};

/* A row of `mpi_transfers` while it waits in `sends` or `receives`. It is sorted as an event. */
struct __attribute__((may_alias)) lk_transfer {
    uint64_t channel, sequence, start, duration;
    uint32_t communicator, thread;
    uint64_t bytes;
    int64_t peer;
    uint32_t tag, is_in_window;
};

/* An open or a close while it waits in `openings`, where `order` is 0. */
struct __attribute__((may_alias)) lk_opening {
    uint64_t start, order, serial, duration;
    uint32_t function, handle;
    uint64_t thread, final_order, unused;
};

_Static_assert(sizeof(struct lk_transfer) == sizeof(struct lk_event) &&
                   sizeof(struct lk_opening) == sizeof(struct lk_event),
               "lanes hold all three");

enum lk_timeline_key {
    LK_KEY_PROCESS,
    LK_KEY_THREAD,
    LK_KEY_FUNCTION,
    LK_KEY_SOURCE,
    LK_KEY_COUNTER,
    LK_KEY_FILE,
    LK_KEY_HANDLE,
    LK_KEY_COMMUNICATOR,
    LK_KEY_FUNCTION_GROUP,
    LK_KEY_COUNTER_GROUP,
    LK_KEY_FILE_GROUP,
    LK_KEY_SOURCE_FILE,
    LK_KEY_COMMENT,
    LK_KEY_KINDS
};

struct lk_timeline_store {
    struct lk_lanes lanes;
    struct lk_error error;              /* Of the lanes, since a scan may be using the log's. */
    uint32_t sends, receives, openings; /* Lanes of what is yet to be paired. */
    struct lk_index keys[LK_KEY_KINDS]; /* Each numbers one array of the timeline. */
    struct lk_map ranks;                /* Job and world rank, to the process. */
    struct lk_map sites;                /* Call site, to the source. */
    struct lk_map places;               /* Communicator and process, to the rank there. */
    struct lk_map traced;               /* Has the jobs with events. */
    struct lk_buffer uses, members;
    struct lk_mounts mounts;
    struct lk_arena texts;
    int64_t first_start; /* Nanoseconds since 1970; -1 if no job has a start. */
    uint64_t shift;      /* The stored time of `origin`. */
    uint64_t serial;
    uint64_t unusable, unpaired, cut;
};

/* definitions.c */
bool lk_timeline_require(struct lk_timeline *timeline, bool has_memory);
const char *lk_timeline_text(struct lk_timeline *timeline, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* For the maps above, which hold uint32_t. A key that has none gives LK_NO_INDEX. */
uint32_t lk_number_of(const struct lk_map *map, uint64_t key);
void lk_set_number(struct lk_timeline *timeline, struct lk_map *map, uint64_t key, uint32_t value);
/* Finds or adds an item of `array`. `fresh` is set to a new one, which is zeroed, and else to NULL. */
uint32_t lk_define(struct lk_timeline *timeline, enum lk_timeline_key kind, uint64_t key, struct lk_buffer *array,
                   size_t size, void *fresh);
uint32_t lk_define_function(struct lk_timeline *timeline, enum lk_function_kind kind, uint64_t id);
uint32_t lk_define_operation(struct lk_timeline *timeline, enum lekha_layer layer, enum lekha_operation operation);
uint32_t lk_define_program(struct lk_timeline *timeline, const char *name);
uint32_t lk_define_counter(struct lk_timeline *timeline, uint64_t id);
uint32_t lk_define_memory(struct lk_timeline *timeline, const char *name);
uint32_t lk_define_comment(struct lk_timeline *timeline, uint64_t id);
uint32_t lk_define_handle(struct lk_timeline *timeline, uint32_t process, enum lekha_layer layer, uint64_t file);
enum lekha_status lk_load_definitions(struct lk_timeline *timeline);

/* threads.c */
uint64_t lk_job_zero(const struct lk_timeline *timeline, int64_t job);
uint32_t lk_define_process(struct lk_timeline *timeline, int64_t job, int64_t process, int64_t rank);
uint32_t lk_define_thread(struct lk_timeline *timeline, uint32_t process, int64_t id);
void lk_load_processes(struct lk_timeline *timeline);
/* Puts the threads in their final order, and returns the new index of each, which the caller frees. */
uint32_t *lk_arrange_threads(struct lk_timeline *timeline);

/* messages.c */
uint32_t lk_define_communicator(struct lk_timeline *timeline, int64_t number, uint32_t member);
/* Returns the process of a world rank, which it makes a member of the communicator; LK_NO_INDEX if there is none. */
uint32_t lk_find_peer(struct lk_timeline *timeline, uint32_t communicator, int64_t job, int64_t rank);
enum lekha_status lk_load_communicators(struct lk_timeline *timeline);
void lk_pair_messages(struct lk_timeline *timeline, const uint32_t *threads);
void lk_arrange_communicators(struct lk_timeline *timeline);

/* handles.c */
void lk_pair_openings(struct lk_timeline *timeline, const uint32_t *threads);

/* load.c */
enum lekha_status lk_load_events(struct lk_timeline *timeline);

/* Seconds as stored time. False for what is no time: NaN, or more than 30 years from the job's start. */
static inline bool lk_stored_time(uint64_t zero, double seconds, uint64_t *time)
{
    if (!(__builtin_fabs(seconds) < 1e9))
        return false;
    *time = zero + (uint64_t)(int64_t)(seconds * LK_TIMELINE_TICKS + __builtin_copysign(0.5, seconds));
    return true;
}

#endif
