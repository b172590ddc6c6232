/* What a recorder keeps for call sites. Use it only between lk_enter and lk_leave. */
#ifndef LK_CORE_SITES_STORE_H
#define LK_CORE_SITES_STORE_H

#include "core/calls/recorder.h"
#include "core/handle_map.h"
#include "core/unwind/unwinder.h"
#include "format/sites.h"
#include "format/threads.h"

/* The bounds of one recorder, which docs/reference/measurement.md states. */
enum {
    LK_MAX_WHOLE_STACKS = 2048, /* Further stacks are cut to their innermost LK_CUT_STACK_FRAMES. */
    LK_CUT_STACK_FRAMES = 8,
    LK_MAX_STACKS = 4096,
    LK_MAX_FUNCTIONS = 8192,
    LK_MAX_FILES_OF_SITE = 128,
    LK_MAX_FILES_OF_SITES = 4096,
};

enum { LK_RECENT_STACKS = 8 };

struct lk_stack_builder {
    struct lk_site_store *store;
    uint32_t count;
    bool is_in_handler;
    uintptr_t stack_pointer; /* Of the innermost frame. */
    struct lk_taken_frame {
        struct lk_binary *binary; /* NULL for interpreted and generated code. */
        uint64_t value;           /* The address; or LK_INTERPRETED, the function's number << 32 and the line. */
    } frames[LK_MAX_STACK_FRAMES];
};

struct lk_site_store {
    const struct lk_recorder *recorder;
    struct lk_map known; /* What rows.c keeps, by hash. */
    uint32_t stack_count, function_count, file_count;

    /* Kept by sampling.c. */
    uint64_t random, paid_until, calls_before;
    struct lk_latest_sample {
        struct lk_spool_site *row;
        uint64_t start;
        double others;
    } latest;
    struct lk_site_run { /* The latest samples of a class, as far as they have one row. */
        struct lk_spool_site *row;
        uint32_t length;
        struct lk_class_totals after; /* The last of them. */
    } runs[LK_TIME_CLASSES];

    struct lk_unwinder unwinder;
    struct lk_stack_builder builder;

    /* Kept by stacks.c: stacks that have recurred, so that they need not be unwound again. */
    uint32_t next_recent;
    uint32_t recent_numbers[LK_RECENT_STACKS]; /* 0 where the walk is not to be used. */
    struct lk_walk recent_walks[LK_RECENT_STACKS];
};

/* NULL if there is no memory, or if a signal handler has forked during lk_enter and this is the child. */
struct lk_site_store *lk_site_store_of(struct lk_recorder *recorder);

/* Does nothing and returns false if a signal handler has forked meanwhile, and this is the child. */
bool lk_site_store_publish(const struct lk_site_store *store, struct lk_spool_object *object, enum lk_object_kind kind);

/* Adds to `known`; false if there is no memory. */
bool lk_site_store_put(struct lk_site_store *store, uint64_t key, void *value);

LK_INLINE uint64_t lk_site_hash(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

/* stacks.c. Unwinds the stack outside the runtime, and returns its number in the spool; 0 if it is unknown. */
uint32_t lk_stack_take(struct lk_site_store *store);

/* rows.c. The row for a sampled call that took that long; NULL if there is no room. */
struct lk_spool_site *lk_site_row(struct lk_site_store *store, struct lk_site_key key, uint64_t ticks);

/* sampling.c. Adds bytes to the call that began at `start`, if that was the latest sample. Call it outside lk_enter. */
void lk_site_add_bytes(uint64_t start, uint64_t bytes);

#endif
