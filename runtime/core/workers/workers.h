/*
 * The region in which a thread's calls count while it has none of its own open. Every new thread and process is a
 * worker of the thread that started it, its leader.
 *
 * A worker stays with the region in which it was started, even after that has ended, as a background job should. But
 * one that wakes up to new work after that belongs to a pool, and from then on follows its leader: its calls count in
 * the region that the leader has open at the level at which the worker was started.
 *
 * Regions are known here by the ids of their names, which mean the same in every process. 0 stands for none.
 */
#ifndef LK_CORE_WORKERS_WORKERS_H
#define LK_CORE_WORKERS_WORKERS_H

#include "core/workers/published.h"
#include "format/regions.h"

enum { LK_MAX_LEADERS = 4 };

struct lk_leader {
    uint64_t thread; /* Of lk_thread_key; 0 ends a list. */
    uint32_t level;  /* How many regions it had open when it started the worker. */
    uint32_t stays;  /* 1 if it had none open and followed nobody, so that its own leaders do not matter. */
};

/* What a worker is given as it starts. A leader without regions passes on its own leaders, the nearest first. */
struct lk_assignment {
    uint64_t region;
    struct lk_leader leaders[LK_MAX_LEADERS];
};

enum lk_following {
    LK_STAYS,
    LK_FOLLOWS_LEVEL,
    LK_FOLLOWS_INNERMOST, /* The leader waits for this worker's work, so the work belongs to its innermost region. */
};

struct lk_worker {
    struct lk_spool_row *outside; /* What lk_thread.region is outside the thread's own regions. */
    bool is_leader, has_waited, has_no_place;
    enum lk_following following;
    struct lk_published_stack *published;
    const struct lk_spool_stack *stack; /* Of the thread's own regions, or NULL. */

    uint64_t epoch; /* Of the process in which the rest was set. */
    struct lk_assignment assignment;
    uint64_t chosen; /* By lekha_work_for: a region or LK_NO_REGION_CHOSEN; else 0. */
    /* A pipe or socket from which the thread has read. While that is open, it is taken to bring work. */
    struct lk_description *source;
    int source_fd;
    const void *waited_at; /* The caller of its latest wait, and whether that lies in CPython. */
    bool waited_in_python;
    struct lk_spool_row *rows; /* Those in which it has counted for others, the latest first. */

    uint64_t forked_region; /* For the child of its latest fork. */
    struct lk_leader forked_leader;
};

enum { LK_NO_REGION_CHOSEN = 1 };

#pragma GCC visibility push(hidden)
extern __thread struct lk_worker lk_worker __attribute__((tls_model("initial-exec")));

/* As lk_thread.region, it means that lk_worker_row gives the row. Nothing is counted in it. */
extern struct lk_spool_row lk_leaders_region;
#pragma GCC visibility pop

/* Under the lock, as a thread starts to record. Returns the value of lk_thread.region. */
struct lk_spool_row *lk_worker_begin(void);

/* This thread's row of the region that it works for now; NULL if there is none. */
struct lk_spool_row *lk_worker_row(void);

/* The region in which this thread's calls count now, be it the thread's own or not. */
uint64_t lk_current_region(void);

/* Call these after a wait that another thread ends, a read from a pipe or socket, and an accepted connection. */
void lk_worker_woke(void);
void lk_worker_received(int fd);
void lk_worker_accepted(void);

/* Sets lk_worker.chosen. */
void lk_worker_choose(uint64_t region);

/* The child of a fork has ended the region in which it was started, and goes on in its parent's place. */
void lk_worker_resign(void);

/* The assignment for a thread or program that the caller is about to start. */
void lk_worker_assign(struct lk_assignment *assignment);

/* Call it before a fork. */
void lk_worker_before_fork(void);

/* The variable that takes an assignment to a new program, and the size of its entry. */
#define LK_ASSIGNMENT_VARIABLE "LEKHA_REGION"
#define LK_ASSIGNMENT_ENTRY_SIZE (sizeof LK_ASSIGNMENT_VARIABLE "=" + 2 * (sizeof(struct lk_assignment) + 8))

/* Writes that entry. Returns false, and writes nothing, if the run has no regions to hand down. */
bool lk_assignment_write(char *entry);

/* Reads the variable. False if it is absent, damaged or from another run. */
bool lk_assignment_read(struct lk_assignment *assignment);

/* The module that keeps a thread's own regions calls the rest. `stack` is NULL as the thread ends. */
void lk_leader_use_stack(const struct lk_spool_stack *stack);

/* Call it after each entry and exit, if lk_worker.is_leader. */
void lk_leader_publish(void);

/* Tells the workers that were started in a region that it has yielded and not ended; or that this is over. */
void lk_leader_mark_suspended(uint64_t region, bool is_suspended);

/* For workers.c: the thread's innermost own region, and how many it has open. */
uint64_t lk_leader_innermost(uint32_t *depth);

#endif
