/* The part of a spool's header that decides which log its data goes into. All zeros in a spool of version 1. */
#ifndef LK_FORMAT_DELIVERY_H
#define LK_FORMAT_DELIVERY_H

#include "format/hash.h"

#include <sys/stat.h>

enum { LK_SPOOL_ROOTS = 512, LK_DEFAULT_LOG_MODE = 0600 };

enum lk_delivery_flag {
    LK_DELIVERY_ID_MAY_REPEAT = 1,  /* The run's id comes from a launcher's variables, so a rerun may have it too. */
    LK_DELIVERY_NAME_GENERATED = 2, /* lekha chose the log's name, so no other run's log may be replaced. */
};

/*
 * A root is a process that was not started by a recorded one, and so finds its run from its rank variables alone.
 * Within one run, no two roots have the same rank: that is how a rerun with a repeated id is recognised.
 */
struct lk_spool_delivery {
    uint32_t flags;
    uint32_t log_mode;      /* 0 stands for LK_DEFAULT_LOG_MODE. */
    uint64_t root_spool;    /* A unique number for the spool that the roots joined: this one, or an ancestor's. */
    uint64_t earlier_file;  /* lk_file_version of what was at the log's path when the run began; 0 if nothing. */
    int64_t run_start_ns;   /* When the run began, if that was in another spool; else 0. */
    int64_t creator_pid;    /* With the birth, it tells a spool whose only member is in exec from an abandoned one. */
    uint64_t creator_birth; /* 0 unless the id may repeat. */
    char job_name[64];      /* The scheduler's job id as text, if it is not a plain number. */
    uint32_t roots[LK_SPOOL_ROOTS]; /* A hash set of the roots' ranks, each plus 1. */
};

/* A number that changes when a file is replaced or written. It is never 0. */
static inline uint64_t lk_file_version(const struct stat *status)
{
    const uint64_t words[] = {status->st_ino, (uint64_t)status->st_size, (uint64_t)status->st_mtim.tv_sec,
                              (uint64_t)status->st_mtim.tv_nsec};
    return lk_hash(words, sizeof words, 0) | 1;
}

#endif
