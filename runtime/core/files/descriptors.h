/*
 * From a descriptor to its open file description, which owns the offset, and so to the file.
 *
 * An open makes at most one system call of ours. Its file is named by the kernel, or guessed from the path cache;
 * either way the description is unconfirmed until the file's status has been seen. That waits for the first use of the
 * descriptor, which is often the program's own fstat.
 *
 * Code that reaches no wrapper may close a descriptor and get its number again. So a description is checked against the
 * kernel when a call comes after a pause, and now and then anyway, as far as a small budget of time allows.
 */
#ifndef LK_CORE_FILES_DESCRIPTORS_H
#define LK_CORE_FILES_DESCRIPTORS_H

#include "core/files/paths.h"

/* Never freed, only reused: a call on another thread may still hold one whose descriptor has been closed. */
struct __attribute__((aligned(64))) lk_description {
    /* The layer in which calls on the descriptor are counted. A module sets it once the description is confirmed. */
    struct lk_file_layer *counted_in;
    struct lk_file *file;
    int64_t offset;
    int64_t last_byte[2]; /* By enum lekha_operation. */
    uint64_t last_used;   /* In ticks, as is `opened`. */
    uint32_t lending;     /* While this is lk_descriptors.lending, no child can have moved the offset. */
    bool appends;
    bool is_moved_unseen; /* By other processes, or by libc for a stream: the kernel must be asked for the offset. */
    bool is_streamed;     /* A stream has moved data through it. */
    bool is_used_raw;     /* The program has read, written or sought through the descriptor. */
    uint64_t opened;

    uint64_t inode;    /* A hash of device and inode; 0 if they are not known. */
    uint64_t path_key; /* Of the path that opened it, or 0. */
    struct lk_description *next_free;
    uint32_t references;
    enum lk_certainty {
        LK_CONFIRMED,
        LK_NAMED,   /* The kernel has given the name, but the status has not been seen. */
        LK_GUESSED, /* The name is from the path cache. */
        LK_FOREIGN, /* A file system in user space has made up the descriptor. */
    } certainty;
};

struct lk_slot {
    struct lk_description *description, *spare;
    void *attached; /* By a module, which hears when the descriptor closes. */
};

enum {
    LK_LEAF_SLOTS = 128,
    LK_LEAVES = 32768,
    LK_RESTING_DESCRIPTIONS = 64,
    /* In ticks: a pause in which two system calls fit; what one check uses of the budget; and the whole budget. */
    LK_PAUSE = 2000,
    LK_CHECK_COST = 10000000,
    LK_CHECK_BUDGET = 32 * LK_CHECK_COST,
    LK_LONG_USE = 1000000, /* Ticks, beside which one check costs nothing. */
};

struct lk_descriptors {
    uint32_t lending; /* Rises whenever a child gets our descriptors. */
    int32_t children; /* Started and not yet waited for. */
    uint32_t leaves_used, open;
    bool is_distrusted;
    bool has_been_replaced; /* Some descriptor has, unseen. Checks then have no budget to keep to. */
    bool has_foreign;       /* Some description has been LK_FOREIGN. */
    struct lk_description *free;
    struct lk_slot first_leaf[LK_LEAF_SLOTS];
    uint32_t rested;
    struct lk_description *resting[LK_RESTING_DESCRIPTIONS]; /* Closed, but not to be reused yet. */
    struct lk_slot *leaves[LK_LEAVES];                       /* But for the first. */
};

#pragma GCC visibility push(hidden)
extern struct lk_descriptors lk_descriptors;
#pragma GCC visibility pop

/* NULL if the table has no place for `fd` yet. */
LK_INLINE struct lk_slot *lk_slot_of(int fd)
{
    if (LK_LIKELY((unsigned)fd < LK_LEAF_SLOTS))
        return &lk_descriptors.first_leaf[fd];
    struct lk_slot *leaf = (unsigned)fd < LK_LEAVES * LK_LEAF_SLOTS
                               ? __atomic_load_n(&lk_descriptors.leaves[(unsigned)fd / LK_LEAF_SLOTS], __ATOMIC_ACQUIRE)
                               : NULL;
    return leaf ? &leaf[(unsigned)fd % LK_LEAF_SLOTS] : NULL;
}

/* What the table holds for `fd`, or NULL. Call it only if lk_tracks_descriptors. */
LK_INLINE struct lk_description *lk_description_known(int fd)
{
    struct lk_slot *slot = lk_slot_of(fd);
    return slot ? __atomic_load_n(&slot->description, __ATOMIC_ACQUIRE) : NULL;
}

/* Whether a call that begins now should go through lk_description_of, to have its description checked. */
LK_INLINE bool lk_check_is_due(const struct lk_description *description, uint64_t now)
{
    bool has_paused = (int64_t)(now - LK_LOAD_RELAXED(description->last_used)) > LK_PAUSE;
    return LK_UNLIKELY(now >= lk_thread.next_check + (has_paused ? 0 : LK_CHECK_BUDGET));
}

/* Has the next look-up check a description that has been in use for long, so that a replacement gets its notice. */
LK_INLINE void lk_check_before_close(struct lk_description *description)
{
    uint64_t last_used = LK_LOAD_RELAXED(description->last_used);
    if (LK_LIKELY(last_used - description->opened < LK_LONG_USE) || !LK_LOAD_RELAXED(description->counted_in))
        return;
    lk_thread.next_check = lk_thread.next_check < last_used ? lk_thread.next_check : last_used;
    LK_STORE_RELAXED(description->last_used, description->opened);
}

/* Gives this thread its whole budget of checks, as it is about to call code that may reach no wrapper. */
LK_INLINE void lk_renew_checks(void)
{
    lk_thread.next_check = 0;
}

/*
 * The description of `fd`, confirmed and if need be checked. One that we did not see being opened is adopted. It lies
 * in `spare` if the table cannot hold it. NULL if `fd` is not open or nothing is recorded. Call it outside lk_enter.
 */
struct lk_description *lk_description_of(int fd, struct lk_description *spare);

/* The same, when the program has just had the descriptor's status. */
struct lk_description *lk_description_by_status(int fd, const struct stat *status, uint64_t now,
                                                struct lk_description *spare);

/* What an open has led to. */
struct lk_opened {
    struct lk_file *file;               /* Never NULL. */
    struct lk_description *description; /* NULL if it cannot be kept. */
    bool is_new;                        /* Whether the open made the file. */
};

/*
 * Gives a descriptor that `path` has just opened its description. Unless `may_guess`, that is confirmed. If it is only
 * guessed, the caller notes the entry of the open in recorder->unconfirmed, to have it corrected if the guess is wrong.
 */
struct lk_opened lk_descriptor_opened(struct lk_recorder *recorder, int fd, const struct lk_path *path, int flags,
                                      const struct lk_span *span, bool may_guess);

/* Settles the open that awaits confirmation, if there is one. Needed before its entry is folded. */
void lk_confirm_open(struct lk_recorder *recorder);

/* A description of a known file at offset 0. */
struct lk_description lk_describe(struct lk_file *file, int flags, uint64_t now);

/* Gives `fd` a copy of a description, and returns the copy; NULL if it cannot be kept. */
struct lk_description *lk_descriptor_keep(int fd, const struct lk_description *content);

/* Gives `fd` a fresh description of a known file at offset 0, and returns it; NULL if it cannot be kept. */
struct lk_description *lk_descriptor_open(int fd, struct lk_file *file, int flags, uint64_t now);

/* Makes `fd` share a description. With NULL it forgets `fd`: do that before a close, while the number is still ours. */
void lk_descriptor_bind(int fd, struct lk_description *description);

void lk_descriptors_forget(unsigned first, unsigned last);

/* From now on the threads of this process have different tables, or others change ours: every call is checked. */
void lk_descriptors_distrust(void);

/* Call it when the calling thread gets a table of its own. */
void lk_descriptors_unshared(void);

/* Call these before a child starts, and after it has been waited for. */
void lk_descriptors_lend(void);
void lk_descriptors_return(void);

/* The number of descriptors that the table holds. */
LK_INLINE uint32_t lk_descriptors_open(void)
{
    return LK_LOAD_RELAXED(lk_descriptors.open);
}

void lk_descriptors_reset(void);

#endif
