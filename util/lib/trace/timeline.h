/*
 * A log's traces as one stream of events for each thread: in order of time, well nested, on one clock for all jobs, and
 * with each message paired. Times are nanoseconds since `origin`. Memory grows with threads and names; the events wait
 * in a scratch file. The log's remarks say what had to be left out or shortened.
 *
 * Each traced call or message is a struct lk_trace_record, which gives rise to one or more struct lk_trace_event: a
 * call, for example, to an entry and an exit. Both refer to definitions by their index in struct lk_timeline.
 */
#ifndef LK_TRACE_TIMELINE_H
#define LK_TRACE_TIMELINE_H

#include "base/map.h"
#include "model/log.h"
#include "model/roles.h"
#include "trace/collectives.h"

#define LK_NEVER UINT64_MAX

enum { LK_TIMELINE_TICKS = 1000000000, LK_THREAD_NAME_CAPACITY = 32 };

struct lk_timeline_process {
    const char *name; /* Such as "solver rank 3". */
    const char *component, *host, *program;
    const struct lk_processes_row *row; /* NULL if the catalog has none, as after damage. */
    int64_t job, rank;
    uint32_t function;                   /* With `for_vite`, the region that encloses each of its threads. */
    uint32_t first_thread, thread_count; /* Its threads are adjacent, and the main one comes first. */
};

struct lk_timeline_thread {
    uint32_t process;
    uint32_t partition;  /* Where the timeline's sorter keeps its records. */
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
    struct lk_collective_kind collective;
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
    uint32_t group; /* Its mount, or "Datasets". */
};

/*
 * A file as one process uses it through one layer. A log has no descriptors, so all reads and writes use the first
 * handle. Opening the file again while it is open makes a further handle. A closed handle can be opened again.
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

/* The place in the user's code that made a call; see docs/call-sites.md. */
struct lk_timeline_site {
    const char *name;
    uint32_t source; /* May be LK_NO_INDEX. */
};

/* The first three fields are the sort key. `serial` also serves as the id of an I/O operation or a collective. */
struct lk_trace_record {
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
        struct lk_timeline_site site;
        uint64_t comment, frame; /* An index of `comments`; the frame's number. */
    };
};

enum lk_trace_event_kind {
    LK_TRACE_THREAD_BEGIN, /* This and the next have no record. */
    LK_TRACE_THREAD_END,
    LK_TRACE_ENTER,
    LK_TRACE_LEAVE,
    LK_TRACE_IO_BEGIN,
    LK_TRACE_IO_END,
    LK_TRACE_COUNTER,
    LK_TRACE_COMMENT,
    LK_TRACE_FRAME, /* The end of a frame. Two counter events at the same time give the memory in use. */
    LK_TRACE_SITE,  /* Only a record, and no event: it gives its site to the calls that start at the same time. */
    LK_TRACE_COLLECTIVE_BEGIN,
    LK_TRACE_COLLECTIVE_END,
    LK_TRACE_SEND,
    LK_TRACE_PUT,
    LK_TRACE_GET,
    LK_TRACE_RECEIVE,
    LK_TRACE_SNAPSHOT, /* The state after all earlier events, and before those of the same time. May follow
                          LK_TRACE_THREAD_END. */
};

struct lk_trace_records {
    struct lk_trace_record *records;
    size_t count, capacity;
};

struct lk_snapshot {
    struct lk_trace_records entered, sent, opened; /* The stack from the outside in; messages in flight; open files. */
};

struct lk_trace_event {
    enum lk_trace_event_kind kind;
    bool is_async;    /* The I/O operation overlaps other calls, so no ENTER and LEAVE enclose this event. */
    bool was_entered; /* In an asynchronous IO_END: it had an ENTER, whose LEAVE came early to keep the nesting. */
    uint64_t time;
    const struct lk_trace_record *record;
    const struct lk_snapshot *snapshot;
    const struct lk_timeline_site *site; /* In the ENTER of a call whose stack was taken; else NULL. */
};

struct lk_timeline_options {
    unsigned snapshots; /* How many, evenly spread. */
    /*
     * ViTE ignores exits, orders threads by when they begin, and draws from time 0. So this puts each thread in a
     * region named after its program, enters and leaves the caller again after each call, begins all threads first and
     * in order, and moves a time window to time 0.
     */
    bool for_vite;
    bool omits_messages; /* Leaves out messages, collectives, puts and gets, but not the calls that made them. */
    bool has_window;     /* Keeps only the times below. Messages are paired first, which a view could not do. */
    double from, until;  /* Seconds since the start of a record's job. */
};

/* Read the definitions through the macros below. Their text lasts until the timeline is closed. */
struct lk_timeline {
    struct lekha_log *log;
    struct lk_timeline_options options;
    int64_t origin;  /* Nanoseconds since 1970, as a rule of the first job's start; -1 if unknown. */
    uint64_t length; /* No event is later. */
    struct lk_map processes, threads, functions, sources, counters, files, handles, communicators;
    struct lk_map function_groups, counter_groups, file_groups, source_files, comments; /* const char * each. */
    struct lk_map notes; /* const char *: a line on each job, and its notices. */
    struct lk_timeline_store *store;
};

#define LK_DEFINITIONS(map, kind) ((uint32_t)LK_ITEM_COUNT((map).items, struct lk_timeline_##kind))
#define LK_PROCESS_COUNT(timeline) LK_DEFINITIONS((timeline)->processes, process)
#define LK_PROCESS_AT(timeline, index) (&LK_MAP_ITEMS((timeline)->processes, struct lk_timeline_process)[index])
#define LK_THREAD_COUNT(timeline) LK_DEFINITIONS((timeline)->threads, thread)
#define LK_THREAD_AT(timeline, index) (&LK_MAP_ITEMS((timeline)->threads, struct lk_timeline_thread)[index])
#define LK_FUNCTION_COUNT(timeline) LK_DEFINITIONS((timeline)->functions, function)
#define LK_FUNCTION_AT(timeline, index) (&LK_MAP_ITEMS((timeline)->functions, struct lk_timeline_function)[index])
#define LK_SOURCE_COUNT(timeline) LK_DEFINITIONS((timeline)->sources, source)
#define LK_SOURCE_AT(timeline, index) (&LK_MAP_ITEMS((timeline)->sources, struct lk_timeline_source)[index])
#define LK_COUNTER_COUNT(timeline) LK_DEFINITIONS((timeline)->counters, counter)
#define LK_COUNTER_AT(timeline, index) (&LK_MAP_ITEMS((timeline)->counters, struct lk_timeline_counter)[index])
#define LK_FILE_COUNT(timeline) LK_DEFINITIONS((timeline)->files, file)
#define LK_FILE_AT(timeline, index) (&LK_MAP_ITEMS((timeline)->files, struct lk_timeline_file)[index])
#define LK_HANDLE_COUNT(timeline) LK_DEFINITIONS((timeline)->handles, handle)
#define LK_HANDLE_AT(timeline, index) (&LK_MAP_ITEMS((timeline)->handles, struct lk_timeline_handle)[index])
#define LK_COMMUNICATOR_COUNT(timeline) LK_DEFINITIONS((timeline)->communicators, communicator)
#define LK_COMMUNICATOR_AT(timeline, index) \
    (&LK_MAP_ITEMS((timeline)->communicators, struct lk_timeline_communicator)[index])
#define LK_TEXT_COUNT(map) ((uint32_t)LK_ITEM_COUNT((map).items, const char *))
#define LK_TEXT_AT(map, index) (LK_MAP_ITEMS(map, const char *)[index])

/* Reads the log once. Fails, naming --trace, if it has no trace. Close it either way, and before the log. */
enum lekha_status lk_timeline_open(struct lk_timeline *timeline, struct lekha_log *log,
                                   const struct lk_timeline_options *options);
void lk_timeline_close(struct lk_timeline *timeline);

/* Gets an event, which lasts for the call. Any status but LEKHA_OK ends the walk, which returns it. */
typedef enum lekha_status lk_trace_visitor(void *context, const struct lk_trace_event *event);

/* Goes through the events of one thread, once. Walks may run side by side, each with an `error` of its own. */
enum lekha_status lk_timeline_walk(struct lk_timeline *timeline, uint32_t thread, lk_trace_visitor *visit,
                                   void *context, struct lk_error *error);

/* The source of an ENTER: its site's, or else that of its region or of the place that called MPI; or LK_NO_INDEX. */
static inline uint32_t lk_source_of_entry(const struct lk_timeline *timeline, const struct lk_trace_event *event)
{
    if (event->site && event->site->source != LK_NO_INDEX)
        return event->site->source;
    bool is_io = LK_FUNCTION_AT(timeline, event->record->call.function)->kind == LK_FUNCTION_IO;
    return is_io ? LK_NO_INDEX : event->record->call.source;
}

/* Returns a name such as "MPI-IO"; NULL for a layer that this release does not know. */
static inline const char *lk_layer_name(enum lekha_layer layer)
{
    int interface = lk_interface_of_trace_layer(layer);
    return interface < 0 ? NULL : lk_interfaces[interface].name;
}

/* The rank of a member in its group of a communicator. */
uint32_t lk_timeline_rank_in(const struct lk_timeline *timeline, uint32_t communicator, uint32_t process);

/* Returns "main thread", or "thread ID" in `buffer`. */
const char *lk_thread_name(const struct lk_timeline *timeline, uint32_t thread, char buffer[LK_THREAD_NAME_CAPACITY]);

#endif
