/*
 * What the adapters of I/O libraries share: choosing the copy of the library that a call is meant for, passing the call
 * on, and timing it. An adapter needs none of its library's headers. It lists the functions to export, and counts the
 * calls that succeed.
 *
 * These libraries allocate, so the adapters may use malloc and locks too.
 */
#ifndef LK_CORE_ADAPTERS_ADAPTER_H
#define LK_CORE_ADAPTERS_ADAPTER_H

#include "core/adapters/entries.h"
#include "core/calls/current_call.h"
#include "core/loader/library_hooks.h"

/* One copy of a library in this process. Python packages bring their own, so there may be several. */
struct lk_library {
    struct link_map object; /* Only l_addr and l_ld are set. The latter is NULL once it has been unloaded. */
    bool is_known;          /* Its version is one that the adapter knows. If not, calls are only passed on. */
    bool has_checked_version;
    char version[40];

    /* Private to core/adapters. */
    uint64_t lock, warned_epoch;
    struct lk_library *next;
    struct lk_library_function {
        void *next;
        uint64_t name; /* The process's epoch in the upper half, and the serial of the function's name. */
    } functions[LK_MAX_ENTRIES];
};

/* A stretch of a call, and how many of its ticks were spent in MPI and in system calls. */
struct lk_call_time {
    uint64_t start, end, storage;
};

/* A call of a wrapped function. It lives on the wrapper's stack. */
struct lk_adapted_call {
    const struct lk_adapter *adapter;
    struct lk_library *library;
    const int64_t *arguments; /* An argument that is an int has arbitrary bits in its upper half. */
    unsigned action;

    /* For `prepare` to set. */
    struct lk_library_call_label label; /* All but the function. Its class starts as that of metadata. */
    void *object;                       /* These two are the adapter's own. */
    uint64_t saved[2];

    /* For `count` to read. */
    int64_t result;
    struct lk_call_time time;
    uint64_t nested_bytes;     /* What calls of other libraries within this one have moved. */
    struct lk_call_time flush; /* From the start up to the last flush of a file within it; all 0 if there was none. */

    /* For `count` to set, before it records anything. */
    uint64_t bytes;

    /* Private to core/adapters. */
    struct lk_library_call flight;
    struct lk_adapted_call *outer;
    struct lk_file_layer *labelled;
    uint64_t nested_library_ticks;
    unsigned open_adapters; /* A bit for the number of this call's adapter, and for those of the calls around it. */
    bool is_in_adapter, has_ended;
};

struct lk_adapter {
    struct lk_library_hooks hooks; /* All but `forget_bindings`. */
    uint32_t modules;              /* Calls are only passed on unless one of these records. */
    size_t library_size;           /* Of the adapter's struct for a library, which begins with a struct lk_library. */
    const char *known_versions;    /* For the notice about others. */
    bool counts_own_calls;         /* Also count the wrapped functions that the library calls from within one. */
    bool spans_objects;            /* Some wrapped functions are in companions of the object that has the marker. */

    /* Looks up what it will call in `library->object`, and sets `version`. Returns whether it knows that version. */
    bool (*examine)(struct lk_library *library);

    /* Before the call. Returns false to pass it on untimed and uncounted. */
    bool (*prepare)(struct lk_adapted_call *call);

    /* After a call that has returned, whatever its result. */
    void (*count)(struct lk_adapted_call *call);

    /* Whether a function moves data, so that failing to count it is a loss. */
    bool (*moves_data)(unsigned action);

    /* What users call a function whose symbol is mangled. May be NULL. */
    const char *(*name_of)(unsigned action);

    /* Private to core/adapters. */
    unsigned number;
    struct lk_library *libraries;
};

/* Call it from a function with the attribute LK_REGISTERS_HOOKS. */
void lk_adapter_register(struct lk_adapter *adapter);

/* Whether this thread is inside a timed call of that adapter's library. */
bool lk_is_in_library(const struct lk_adapter *adapter);

/*
 * Takes the call out of flight, with its `bytes`. Recording does this, and so does the return from `count`.
 * A call on a file that the settings exclude is no I/O time.
 */
void lk_adapted_call_end(struct lk_adapted_call *call, bool is_excluded);

/* Says that the call, which has ended, flushed a whole file. That sets `flush` in the call that encloses it. */
void lk_adapted_call_flushed(const struct lk_adapted_call *call);

/*
 * Guards what an adapter keeps for a library. Never call the library while holding it. Returns the process's epoch: if
 * that has changed, this is the child of a fork, and what the parent kept may be in the middle of a change.
 */
uint64_t lk_library_lock(struct lk_library *library);

static inline void lk_library_unlock(struct lk_library *library)
{
    __atomic_store_n(&library->lock, 0, __ATOMIC_RELEASE);
}

/* For comparing versions. */
#define LK_VERSION(major, minor, release) (((major)*UINT64_C(1000) + (minor)) * 1000 + (release))

/* Stores the version's text in the library, and returns its number. */
uint64_t lk_library_set_version(struct lk_library *library, unsigned major, unsigned minor, unsigned release);

#endif
