/*
 * All tables of events as one stream for each thread: in order of time, well nested, on one clock for all jobs, and
 * with each message paired. Times are nanoseconds since `origin`. Memory follows threads and names; events wait in a
 * scratch file. What had to be left out or cut is said in the log's remarks.
 *
 * Definitions refer to each other, and events to them, by their index in the arrays of struct lk_timeline.
 */
#ifndef LK_TRACE_TIMELINE_H
#define LK_TRACE_TIMELINE_H

#include "model/log.h"

#define LK_NEVER UINT64_MAX

enum { LK_TIMELINE_TICKS = 1000000000, LK_THREAD_NAME_CAPACITY = 32 };

struct lk_timeline_process {
    const char *name; /* Such as "solver rank 3". */
    const char *component, *host, *program;
    const struct lk_processes_row *row; /* NULL if the catalog has none, as after damage. */
    int64_t job, rank;
    uint32_t function;                   /* The one around its threads, if the options ask for that. */
    uint32_t first_thread, thread_count; /* Its threads are adjacent, and the main one comes first. */
};

struct lk_timeline_thread {
    uint32_t process;
    uint32_t lane;       /* The timeline's own. */
    int64_t id;          /* As in the log; -1 if unknown. */
    uint64_t begin, end; /* Of its process if it is the main one, else of its events. */
};

enum lk_function_kind { LK_FUNCTION_REGION, LK_FUNCTION_COMPILED, LK_FUNCTION_MPI, LK_FUNCTION_IO };

/* What can be entered: a region, an MPI function, or an operation of an I/O layer, such as "POSIX write". */
struct lk_timeline_function {
    const char *name;
    uint32_t group, source; /* `source` may be LK_NO_INDEX. */
    enum lk_function_kind kind;
    enum lekha_operation operation; /* Of I/O. */
    bool is_collective;
};

struct lk_timeline_source {
    uint32_t file, line; /* `file` is one of `source_files`. */
};

struct lk_timeline_counter {
    const char *name, *unit;
    uint32_t group;
    bool is_total, has_fractions, has_negatives;
};

struct lk_timeline_file {
    const char *name;
    uint32_t group; /* Its mount. */
};

/*
 * A file as one process uses it through one layer. A log names no descriptors, so all reads and writes are on the
 * first handle; further ones stand for openings while that is open. A handle may be opened again once it is closed.
 */
struct lk_timeline_handle {
    uint32_t file, process;
    enum lekha_layer layer;
    bool is_inherited; /* It is open from the start, as no traced open accounts for its use. */
    bool reads, writes;
};

/* Members are processes, in order of rank. In an intercommunicator the first `first_side` of them are one group. */
struct lk_timeline_communicator {
    const char *name;
    const uint32_t *members;
    uint32_t size, first_side;
    bool is_window;
};

/* Events are sorted by their first three fields. A visitor needs only the others. */
struct __attribute__((may_alias)) lk_event {
    uint64_t start, order, serial, duration;
    union {
        struct { /* ENTER and LEAVE; `function` is there in I/O too. */
            uint32_t function, source;
            int64_t depth;
            uint64_t ending;
        } call;
        struct { /* IO_BEGIN and IO_END, and the ENTER and LEAVE around them. */
            uint32_t function, handle;
            int64_t offset; /* -1 if unknown. */
            uint64_t bytes;
            uint64_t until; /* In an open: when it was closed. In a close: LK_NEVER if the handle stays open. */
        } io;
        struct {                         /* SEND, RECEIVE, PUT and GET. */
            uint32_t communicator, peer; /* `peer` is a thread. */
            uint64_t bytes;
            uint64_t until;     /* When it was received; LK_NEVER if the trace does not show that. */
            uint32_t tag, pair; /* A send and its receive have the same `pair`. */
        } message;
        struct {
            uint32_t communicator, function;
            uint64_t sent, received;
            uint64_t root; /* A process, or LK_NO_INDEX. */
        } collective;
        struct {
            uint64_t index;
            double value;
        } counter;
        uint64_t comment, frame; /* An index of `comments`; the frame's number. */
    };
};

enum lk_moment_kind {
    LK_AT_BEGIN, /* Of the thread. This and the next have no event. */
    LK_AT_END,
    LK_AT_ENTER,
    LK_AT_LEAVE,
    LK_AT_IO_BEGIN,
    LK_AT_IO_END,
    LK_AT_COUNTER,
    LK_AT_COMMENT,
    LK_AT_FRAME, /* A frame's end. Its memory is two counters of the same time. */
    LK_AT_COLLECTIVE_BEGIN,
    LK_AT_COLLECTIVE_END,
    LK_AT_SEND,
    LK_AT_PUT,
    LK_AT_GET,
    LK_AT_RECEIVE,
    LK_AT_SNAPSHOT, /* The state after all earlier moments, and before those of the same time. May follow LK_AT_END. */
};

struct lk_event_list {
    const struct lk_event *events;
    size_t count;
};

struct lk_snapshot {
    struct lk_event_list entered, sent, opened; /* The stack from the outside in; messages in flight; open files. */
};

struct lk_moment {
    enum lk_moment_kind kind;
    bool is_detached; /* In I/O: it overlaps other calls, so this moment lies outside an ENTER and LEAVE of its own. */
    bool was_entered; /* In a detached IO_END: it had an ENTER, whose LEAVE came early to keep the nesting. */
    uint64_t time;
    const struct lk_event *event;
    const struct lk_snapshot *snapshot;
};

struct lk_timeline_options {
    unsigned snapshots; /* How many, evenly spread. */
    /*
     * ViTE ignores exits, orders threads as they begin and draws from time 0. So each thread lives inside its program,
     * a caller is entered for no time after each call, threads begin first and in order, and a window is at time 0.
     */
    bool for_vite;
    bool omits_messages; /* And collectives, puts and gets. Their calls stay. */
    bool has_window;     /* Unlike a view, it picks messages after pairing them. */
    double from, until;  /* Seconds since the start of an event's job. */
};

/* The buffers are arrays: LK_ITEMS(timeline->threads, struct lk_timeline_thread). Text lasts as long as the log. */
struct lk_timeline {
    struct lekha_log *log;
    struct lk_timeline_options options;
    int64_t origin;  /* Nanoseconds since 1970, as a rule of the first job's start; -1 if unknown. */
    uint64_t length; /* No moment is later. */
    struct lk_buffer processes, threads, functions, sources, counters, files, handles, communicators;
    struct lk_buffer function_groups, counter_groups, file_groups, source_files, comments; /* const char * each. */
    struct lk_buffer notes; /* const char *: a line on each job, and its notices. */
    struct lk_timeline_store *store;
};

#define LK_TIMELINE_COUNT(timeline, kind, array) ((uint32_t)LK_ITEM_COUNT((timeline)->array, struct lk_timeline_##kind))
#define LK_PROCESS_AT(timeline, index) (&LK_ITEMS((timeline)->processes, struct lk_timeline_process)[index])
#define LK_THREAD_AT(timeline, index) (&LK_ITEMS((timeline)->threads, struct lk_timeline_thread)[index])
#define LK_FUNCTION_AT(timeline, index) (&LK_ITEMS((timeline)->functions, struct lk_timeline_function)[index])
#define LK_SOURCE_AT(timeline, index) (&LK_ITEMS((timeline)->sources, struct lk_timeline_source)[index])
#define LK_COUNTER_AT(timeline, index) (&LK_ITEMS((timeline)->counters, struct lk_timeline_counter)[index])
#define LK_FILE_AT(timeline, index) (&LK_ITEMS((timeline)->files, struct lk_timeline_file)[index])
#define LK_HANDLE_AT(timeline, index) (&LK_ITEMS((timeline)->handles, struct lk_timeline_handle)[index])
#define LK_COMMUNICATOR_AT(timeline, index) \
    (&LK_ITEMS((timeline)->communicators, struct lk_timeline_communicator)[index])
#define LK_TEXT_AT(buffer, index) (LK_ITEMS(buffer, const char *)[index])
#define LK_TEXT_COUNT(buffer) ((uint32_t)LK_ITEM_COUNT(buffer, const char *))

/* Reads the log once. Fails, naming --trace, if it has no trace. Close it either way, and before the log. */
enum lekha_status lk_timeline_open(struct lk_timeline *timeline, struct lekha_log *log,
                                   const struct lk_timeline_options *options);
void lk_timeline_close(struct lk_timeline *timeline);

/* Gets a moment, which lasts for the call. Any status but LEKHA_OK ends the walk, which returns it. */
typedef enum lekha_status lk_moment_visitor(void *context, const struct lk_moment *moment);

/* Goes through the moments of one thread, once. Walks may run side by side, each with an `error` of its own. */
enum lekha_status lk_timeline_walk(struct lk_timeline *timeline, uint32_t thread, lk_moment_visitor *visit,
                                   void *context, struct lk_error *error);

/* The rank of a member in its group of a communicator. */
uint32_t lk_timeline_rank_in(const struct lk_timeline *timeline, uint32_t communicator, uint32_t process);

/* "main thread" or "thread ID", perhaps in `room`. */
const char *lk_thread_name(const struct lk_timeline *timeline, uint32_t thread, char room[LK_THREAD_NAME_CAPACITY]);

#endif
