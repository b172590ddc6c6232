/*
 * The part of MPI profiling that does not depend on an ABI.
 *
 * For each function in functions.h, entries.c exports MPI_Name and PMPI_Name. These entries find the call's site and
 * jump, with the arguments untouched, to the wrapper of the adapter that MPI_Init chose, or else to the library. The
 * adapters are the files of abi/, compiled once for each mpi.h.
 *
 * MPI is never called from a signal handler, so this module may use malloc and locks.
 */
#ifndef LK_MODULES_MPI_CALL_H
#define LK_MODULES_MPI_CALL_H

#include "core/calls/current_call.h"
#include "core/files/files.h"
#include "core/handle_map.h"
#include "modules/mpi/functions.h"

struct lk_mpi {
    void *wrappers[LK_MPI_FUNCTION_COUNT]; /* Where one is NULL, calls go straight to the library. */
    bool is_threaded;                      /* Whether the thread level is MPI_THREAD_MULTIPLE. */
    bool counts, traces;                   /* Whether communication is counted, and whether it is traced. */
    int rank, ranks;
    uint64_t began;     /* When MPI_Init returned. */
    uint64_t *app_time; /* A cell of the spool; NULL outside MPI_Init and MPI_Finalize. */
};

/* A place in the code that calls one MPI function. Each thread has its own struct for it. */
struct lk_mpi_site {
    struct lk_mpi_thread *thread;
    uint64_t key;
    struct lk_mpi_calls_cells *cells; /* NULL if calls are not counted, or there was no room. */
    struct lk_map destinations;       /* From world ranks to struct lk_mpi_messages_cells. */
    const struct lk_spool_name *function, *name;

    /* Its rows of `mpi_waits`, the one that it used last, and the ticks that are in none of them yet. */
    struct lk_map waits;
    struct lk_mpi_waits_cells *latest_wait;
    uint64_t unassigned_ticks;

    /* The serials of `function` and `name`, once a call has shown that this site's need only be counted; else 0. */
    uint32_t function_serial, name_serial;

    /* A place in a language binding or another tool is intermediate: calls are credited to the code that called it. */
    bool is_intermediate;

    /* For those: the size of the stack frame, and the word in it that holds the next return address. */
    uint32_t frame_words, return_slot;
    bool has_varying_frame; /* The two above cannot be trusted, so each call needs the unwinder. */

    bool is_ignored; /* The library's or another tool's own traffic, or a direct call of PMPI_Name. */
};

/* What a wrapper needs to know of its call. */
struct lk_mpi_target {
    void *next; /* The function that it is to call. */
    struct lk_mpi_site *site;
};

enum { LK_RECENT_SITES = 64 };

/* The sites of one thread. The recorder owns it, so a later thread that gets the recorder reuses it. */
struct lk_mpi_thread {
    struct lk_mpi_recent_site { /* A cache, by return address, of sites that are not intermediate. */
        uint64_t key;
        struct lk_mpi_target target;
    } recent[LK_RECENT_SITES];
    struct lk_map sites;
    struct lk_mpi_ranks_cells *cells;
    struct lk_mpi_thread *next; /* In the list of all. */
};

/* A rank or a group that a call depends on. */
struct lk_mpi_awaited {
    struct lk_spool_wait wait;
    int64_t members; /* Of the communicator, as in `mpi_waits`. */
};

/* A call in progress, on its wrapper's stack. */
struct lk_mpi_call {
    void *next;
    struct lk_mpi_site *site;
    struct lk_span span;
    uintptr_t canary; /* The complement of its own address, for as long as the frame is intact. */

    /* A wrapper may change these before lk_mpi_call_start. */
    uint8_t time_class; /* enum lk_time_class */
    uint8_t awaited_count;
    bool is_collective;    /* All members of `awaited[0]` make this call, and it blocks. */
    bool is_counted_later; /* The wrapper's own code calls lk_mpi_count_call, once it knows the bytes. */
    bool has_file;         /* Whether the next two are set. Either may be NULL. */
    bool is_poll;          /* polls.h: whether it may belong to a series. Only the wrappers of polls set it. */
    bool is_plain;         /* It is its thread's only call, in the class MPI, and need only be counted. */
    const struct lk_file_layer *file;
    struct lk_mpi_site *posted_at; /* Of the file request that it waits for. That site gets the time. */
    struct lk_mpi_awaited awaited[LK_MAX_WAITS];

    struct lk_library_call in_flight;

    /* Its stack may have been taken as it returned, when its site had `bytes_before`; see sites.c. */
    bool may_be_sample;
    uint64_t bytes_before;
};

/* What an entry hands to the wrapper, since it cannot add arguments. */
struct lk_mpi_dispatch {
    struct lk_mpi_target target;
    uintptr_t address;      /* The return address. */
    const uintptr_t *frame; /* The caller's stack pointer. */
};

#pragma GCC visibility push(hidden)
extern struct lk_mpi lk_mpi;
extern __thread struct lk_mpi_dispatch lk_mpi_dispatch __attribute__((tls_model("initial-exec")));
/* The wrapped call that this thread is in. MPI calls made meanwhile are the library's own, and pass uncounted. */
#define lk_mpi_current (lk_thread.library_call)
#pragma GCC visibility pop

/* A wrapper calls this first. Returns `call`. */
LK_INLINE struct lk_mpi_call *lk_mpi_call_begin(struct lk_mpi_call *call)
{
    call->next = lk_mpi_dispatch.target.next;
    call->site = lk_mpi_dispatch.target.site;
    call->canary = ~(uintptr_t)&call->canary;
    call->time_class = LK_TIME_MPI;
    call->awaited_count = 0;
    call->is_collective = call->is_counted_later = call->has_file = call->is_plain = call->may_be_sample = false;
    return lk_mpi_current = call;
}

/* count.c. `caller` and `stack` are the wrapper's return address and its caller's stack pointer. */
void lk_mpi_call_start_from(struct lk_mpi_call *call, void *caller, void *stack);

/* A wrapper calls this just before the real call. It starts the span, and shows the call as in flight. */
LK_INLINE void lk_mpi_call_start(struct lk_mpi_call *call)
{
    lk_mpi_call_start_from(call, __builtin_return_address(0), __builtin_dwarf_cfa());
}

/* sites.c. Gives the call's sample the bytes that were counted after it had returned. */
void lk_mpi_complete_sample(const struct lk_mpi_call *call);

/* A wrapper calls this last. Returns `result`. */
LK_INLINE int lk_mpi_call_end(int result)
{
    const struct lk_mpi_call *call = lk_mpi_current;
    if (LK_UNLIKELY(call && call->may_be_sample))
        lk_mpi_complete_sample(call);
    lk_mpi_current = NULL;
    return result;
}

/* entries.c. An entry is twice a function's number, plus 1 for its PMPI name. */
const char *lk_mpi_entry_name(unsigned entry);

/* Whether another tool gets the calls of MPI_Name before us, so that they arrive here as PMPI_Name. */
bool lk_mpi_is_behind_tool(enum lk_mpi_function function);

/*
 * sites.c. Returns the site in the program that a call came from, or NULL if memory ran out. `address` is the return
 * address and `frame` the caller's stack pointer.
 */
struct lk_mpi_site *lk_mpi_site_identify(unsigned entry, uintptr_t address, const uintptr_t *frame);

/* Empties every thread's cache of recent sites, whose calls may now have to go to another library. */
void lk_mpi_forget_recent_sites(void);

/* Returns this thread's struct for a site that another thread found, or NULL. */
struct lk_mpi_site *lk_mpi_site_adopt(const struct lk_mpi_site *site);

LK_INLINE uint64_t lk_mpi_site_key(unsigned entry, uintptr_t address)
{
    return (uint64_t)entry << 52 ^ address;
}

/* The same if this thread has seen the site, and else NULL. It steps over intermediate frames by their known sizes. */
LK_INLINE struct lk_mpi_site *lk_mpi_site_find(unsigned entry, uintptr_t address, const uintptr_t *frame)
{
    const struct lk_mpi_thread *thread = lk_thread.recorder->call_sites;
    struct lk_mpi_site *site = thread ? lk_map_get(&thread->sites, lk_mpi_site_key(entry, address)) : NULL;
    for (const uintptr_t *at = frame; site && site->is_intermediate && !site->is_ignored;) {
        uintptr_t outer = site->has_varying_frame ? 0 : at[site->return_slot];
        at += site->frame_words;
        site = lk_map_get(&thread->sites, lk_mpi_site_key(entry, outer));
    }
    return site;
}

/* count.c: what wrappers record. */

/* A row of a table, with its first own cells given and the rest 0; NULL, and a lost call, if there is no room. */
void *lk_mpi_row_add(enum lk_table_id table, int columns, const uint64_t *values, int count);

#define LK_MPI_ROW_ADD(table, ...)                                                       \
    ((struct lk_##table##_cells *)lk_mpi_row_add(LK_TABLE_ID_##table, LK_COLUMNS(table), \
                                                 (const uint64_t[]){__VA_ARGS__},        \
                                                 sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t)))

/*
 * Ends the flight of a call whose span has ended, and counts it. `bytes` are those that it read from a file or wrote
 * to one. MPI_Init and MPI_Finalize get no row of `mpi_calls`.
 */
void lk_mpi_count_call(struct lk_mpi_call *call, uint64_t bytes);

/* Only the counting, for MPI_Init and MPI_Finalize, which end their flights themselves. */
void lk_mpi_add_call_to_rows(const struct lk_mpi_call *call);

/* One message, one-sided access or collective, in the terms of the tables. -1 is absent. */
struct lk_mpi_transfer {
    int64_t communicator, peer, tag;
    uint64_t sent, received;
    uint64_t sequence; /* Of a receive that was posted earlier; else 0. */
};

uint64_t lk_mpi_next_sequence(void);

/* Whether all there is to do for `site` during this call is to raise counters of this thread's own. */
LK_INLINE bool lk_mpi_only_counts(const struct lk_mpi_call *call, const struct lk_mpi_site *site)
{
    return LK_LIKELY(site && site->cells && call->site && site->thread == call->site->thread && !lk_mpi.traces &&
                     lk_is_attached());
}

/* Takes the place of lk_mpi_count_transfer for a send if lk_mpi_only_counts is true. */
void lk_mpi_count_send(struct lk_mpi_site *site, int64_t peer, uint64_t bytes);

/* These credit the bytes to `site`, and put the event at the times of `call`. */
void lk_mpi_count_transfer(const struct lk_mpi_call *call, struct lk_mpi_site *site, enum lekha_mpi_operation operation,
                           const struct lk_mpi_transfer *transfer);
void lk_mpi_count_collective(const struct lk_mpi_call *call, struct lk_mpi_site *site,
                             const struct lk_mpi_transfer *transfer);

#endif
