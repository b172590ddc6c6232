/*
 * A recorder owns a journal, counters, heatmaps and blocks of events in the spool. One thread uses it at a time, so
 * recording needs no lock and no atomic operation. A signal handler that finds its thread's recorder busy gets another.
 */
#ifndef LK_CORE_CALLS_RECORDER_H
#define LK_CORE_CALLS_RECORDER_H

#include "core/calls/counters.h"
#include "core/process.h"
#include "format/events.h"
#include "format/journal.h"

#include <limits.h>

/* One for each table of events. */
enum lk_event_kind {
    LK_EVENTS_TRACE,
    LK_EVENTS_MPI_CALLS,
    LK_EVENTS_MPI_TRANSFERS,
    LK_EVENTS_MPI_COLLECTIVES,
    LK_EVENTS_COUNTERS,
    LK_EVENTS_COMMENTS,
    LK_EVENTS_FRAMES,
    LK_EVENTS_FRAME_REGIONS,
    LK_EVENTS_FRAME_COUNTERS,
    LK_EVENTS_SITES,
    LK_EVENT_KINDS
};

struct lk_event_stream {
    struct lk_spool_events *block;
    uint64_t limit; /* An event fits as long as block->used is below this. */
    struct lk_previous_event previous;
    bool is_alone;     /* Whether the block has an extent to itself. */
    bool is_detached;  /* See lk_recorder_detach. */
    uint32_t retry_in; /* Events to drop before asking for room again. */
};

struct lk_recorder {
    /* What every call needs, in one cache line. */
    volatile bool is_busy;
    uint32_t number; /* Not 0, and no other recorder's here or in an ancestor. */
    struct lk_spool_recorder *saved;
    struct lk_entry *next_entry, *end_of_journal;
    uint64_t horizon; /* Up to this tick, the heatmaps' current bin lasts and the latest anchor is recent enough. */

    struct lk_entry *journal;
    uint64_t folded_at; /* When the journal was last emptied for want of room. */
    uint32_t folds;     /* Of the small journal. */
    bool has_large_journal, is_free;
    uint64_t bin, bin_start, doublings;        /* Of the heatmaps. */
    struct lk_recorder *next_of_thread, *next; /* A ring, and the list of all. */
    void *call_sites; /* A module's table of them, which passes to a later thread with the rows that it leads to. */
    struct lk_spool_thread *thread; /* NULL until it has been some thread's first recorder. */
    struct lk_site_store *sites;    /* NULL until it has taken a stack; see core/sites. */
    struct lk_counter_store counters;

    /* The latest open, while its name is still to be confirmed; see descriptors.h. */
    struct lk_unconfirmed_open {
        struct lk_entry *entry;
        struct lk_description *description;
        const struct lk_file *guess;
        int fd;
        uint32_t module; /* The LK_MODULE_ bit under which the entry was written. */
    } unconfirmed;

    struct lk_event_stream events[LK_EVENT_KINDS];

    /* The folder that paths.c resolved last, and room for it to work in. */
    uint64_t folder_key, folder_expires;
    char name[PATH_MAX], folder_name[PATH_MAX], unresolved[PATH_MAX];
};

struct lk_recorder *lk_enter_slowly(void);

/* Begins bookkeeping, and returns NULL if there is to be none. Never hold a recorder across a wrapped call. */
LK_INLINE struct lk_recorder *lk_enter(void)
{
    struct lk_recorder *recorder = lk_thread.recorder;
    if (!lk_is_attached() || LK_UNLIKELY(recorder->is_busy))
        return lk_enter_slowly();
    recorder->is_busy = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return recorder;
}

LK_INLINE void lk_leave(struct lk_recorder *recorder)
{
    __atomic_store_n(&recorder->is_busy, false, __ATOMIC_RELEASE);
}

LK_INLINE struct lk_change lk_change_begin(struct lk_recorder *recorder)
{
    return (struct lk_change){recorder->saved, 0};
}

/*
 * If a signal handler has forked, the child may return into bookkeeping on a recorder of its parent's. Call this in
 * every child, with one of the forking thread's recorders, so that such work reaches neither process's part of the
 * spool.
 */
void lk_recorders_after_fork(struct lk_recorder *ring);

/* Does that for one recorder that is in use. */
void lk_recorder_detach(struct lk_recorder *recorder);

/* Counts a call for which there was no memory or no room. */
void lk_lose_call(void);

/* Under the lock: a recorder for this thread, until it ends. NULL if there is no room. */
struct lk_recorder *lk_recorder_for_thread(void);
void lk_recorders_watch_threads(void);
void lk_recorders_reset(void);

#endif
