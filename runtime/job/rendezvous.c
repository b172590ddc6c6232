/*
 * Each node's leader puts an entry COUNT.RANK in the folder "arriving". Rank 0's node renames that folder to "complete"
 * once the counts add up, and a leader that has waited too long renames it to something else. Only one rename can
 * succeed, so all nodes agree.
 */
#include "job/rendezvous.h"

#include "base/clock.h"
#include "base/system.h"
#include "format/hash.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define ARRIVING "arriving"
#define COMPLETE "complete"
#define TIMEOUT_NS UINT64_C(3000000000)
enum { TIMEOUT_NS_PER_RANK = 200000, MIN_PAUSE_NS = 200000, MAX_PAUSE_NS = 100000000 };

/* A node's leader, as it meets the other nodes. */
struct leader {
    const struct lk_rendezvous *rendezvous;
    const struct lk_run *run;
    int rank, ranks;
    char folder[LK_RENDEZVOUS_PATH_SIZE];
};

char *lk_rendezvous_path(const struct lk_rendezvous *rendezvous, const struct lk_run *run, const char *suffix,
                         char *path)
{
    snprintf(path, LK_RENDEZVOUS_PATH_SIZE, "%.*s.lekha-%016" PRIx64 ".%.48s",
             (int)(basename(run->log_path) - run->log_path), run->log_path, rendezvous->key, suffix);
    return path;
}

void lk_rendezvous_arrive(struct lk_rendezvous *rendezvous, struct lk_run *run, uint32_t modules)
{
    uint64_t key = lk_hash(&run->id, sizeof run->id, run->identity.world) | 1;
    *rendezvous = (struct lk_rendezvous){.key = key, .node_modules = modules};
    if (!run->header || run->identity.rank < 0)
        return;
    struct lk_spool_launch *launch = &run->header->launches[key / 2 % LK_SPOOL_LAUNCHES];
    uint64_t owner = __sync_val_compare_and_swap(&launch->key, 0, key);
    if (owner && owner != key)
        return;
    rendezvous->launch = launch;
    __atomic_fetch_or(&launch->modules, modules, __ATOMIC_SEQ_CST);
    __atomic_fetch_or(&launch->has_first_rank, run->identity.rank == 0, __ATOMIC_SEQ_CST);
    __atomic_fetch_add(&launch->arrivals, 1, __ATOMIC_SEQ_CST);
}

static uint32_t ranks_here(const struct lk_rendezvous *rendezvous)
{
    return rendezvous->launch ? __atomic_load_n(&rendezvous->launch->arrivals, __ATOMIC_SEQ_CST) : 1;
}

struct folder_visit {
    const char *path;
    bool removes;
};

static long add_up_entries(void *argument)
{
    const struct folder_visit *listing = argument;
    char entries[4096] __attribute__((aligned(8)));
    int fd = lk_sys_open(listing->path, O_RDONLY | O_DIRECTORY);
    if (fd < 0)
        return fd;
    long total = 0;
    for (long size; (size = LK_SYS(getdents64, fd, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size; at += ((struct dirent64 *)(entries + at))->d_reclen) {
            const char *name = entries + at + offsetof(struct dirent64, d_name);
            total += strtol(name, NULL, 10);
            if (listing->removes && *name != '.')
                LK_SYS(unlinkat, fd, name, 0);
        }
    }
    LK_SYS(close, fd);
    return total;
}

/* Returns the sum of the counts in a folder. With `removes`, it also removes the folder. */
static long count_ranks(const char *path, bool removes)
{
    long total = lk_with_private_descriptors(add_up_entries, &(struct folder_visit){path, removes});
    if (removes)
        LK_SYS(unlinkat, AT_FDCWD, path, AT_REMOVEDIR);
    return MAX(total, 0);
}

struct opening {
    const char *path;
    int flags;
};

static long open_and_close(void *argument)
{
    const struct opening *opening = argument;
    int fd = lk_sys_open(opening->path, opening->flags);
    return fd < 0 ? fd : LK_SYS(close, fd);
}

/* The entry may be left from a killed launch with the same id. It counts all the same, as the others will count it. */
static bool add_entry(const struct leader *leader)
{
    char name[48], path[LK_RENDEZVOUS_PATH_SIZE];
    snprintf(name, sizeof name, ARRIVING "/%" PRIu32 ".%d", ranks_here(leader->rendezvous), leader->rank);
    lk_rendezvous_path(leader->rendezvous, leader->run, name, path);
    LK_SYS(mkdirat, AT_FDCWD, leader->folder, 0700);
    return lk_with_private_descriptors(open_and_close, &(struct opening){path, O_WRONLY | O_CREAT | O_NOFOLLOW}) == 0;
}

/* The log's folder is opened first, which makes NFS drop its cached result for a name that was missing. */
static bool exists(const struct leader *leader, const char *suffix)
{
    char path[LK_RENDEZVOUS_PATH_SIZE];
    stpcpy(basename(lk_rendezvous_path(leader->rendezvous, leader->run, suffix, path)), ".");
    lk_with_private_descriptors(open_and_close, &(struct opening){path, O_RDONLY | O_DIRECTORY});
    return LK_SYS(faccessat, AT_FDCWD, lk_rendezvous_path(leader->rendezvous, leader->run, suffix, path), F_OK) == 0;
}

/* `path` receives the new name. */
static bool rename_folder(const struct leader *leader, const char *suffix, char path[LK_RENDEZVOUS_PATH_SIZE])
{
    lk_rendezvous_path(leader->rendezvous, leader->run, suffix, path);
    return LK_SYS(renameat2, AT_FDCWD, leader->folder, AT_FDCWD, path, 0) == 0;
}

static void cancel(const struct leader *leader, bool warns)
{
    char suffix[32], path[LK_RENDEZVOUS_PATH_SIZE], text[256];
    snprintf(suffix, sizeof suffix, "%d", leader->rank);
    if (!rename_folder(leader, suffix, path))
        return;
    snprintf(text, sizeof text,
             "only %ld of %d ranks answered at the job's start; the others run without lekha or cannot see the log's "
             "folder. If that is intended, set LEKHA_MPI_COLLECTIVES=0 to avoid the wait for them",
             count_ranks(path, true), leader->ranks);
    if (warns)
        lk_say(text);
}

static enum lk_rendezvous_outcome meet_other_nodes(struct leader *leader)
{
    char path[LK_RENDEZVOUS_PATH_SIZE];
    const struct lk_rendezvous *rendezvous = leader->rendezvous;
    bool has_first_rank = rendezvous->launch ? rendezvous->launch->has_first_rank : leader->rank == 0;
    lk_rendezvous_path(rendezvous, leader->run, ARRIVING, leader->folder);
    if (!add_entry(leader))
        return LK_RENDEZVOUS_INCOMPLETE;
    uint64_t deadline = lk_clock_ns(CLOCK_MONOTONIC) + TIMEOUT_NS + (uint64_t)leader->ranks * TIMEOUT_NS_PER_RANK;
    for (long pause = MIN_PAUSE_NS; exists(leader, ARRIVING); pause = MIN(pause + pause / 4, MAX_PAUSE_NS)) {
        /* Where MPI_Init is no barrier, the missing ranks may yet arrive on this node. */
        bool has_all = ranks_here(rendezvous) == (uint32_t)leader->ranks;
        if (has_all || lk_clock_ns(CLOCK_MONOTONIC) > deadline) {
            cancel(leader, !has_all);
            if (has_all)
                return LK_RENDEZVOUS_ONE_NODE;
            break;
        }
        if (has_first_rank && count_ranks(leader->folder, false) == leader->ranks &&
            rename_folder(leader, COMPLETE, path))
            break;
        LK_SYS(nanosleep, (&(struct timespec){0, pause}), NULL);
    }
    return exists(leader, COMPLETE) ? LK_RENDEZVOUS_COMPLETE : LK_RENDEZVOUS_INCOMPLETE;
}

/* The first outcome that a rank proposes holds for its whole node. A rank that has none waits for the leader's. */
static enum lk_rendezvous_outcome agree_within_node(struct lk_spool_launch *launch, enum lk_rendezvous_outcome proposed)
{
    if (proposed && __sync_bool_compare_and_swap(&launch->outcome, LK_RENDEZVOUS_PENDING, proposed))
        LK_SYS(futex, &launch->outcome, FUTEX_WAKE, INT_MAX);
    while (!__atomic_load_n(&launch->outcome, __ATOMIC_SEQ_CST))
        LK_SYS(futex, &launch->outcome, FUTEX_WAIT, LK_RENDEZVOUS_PENDING, NULL);
    return launch->outcome;
}

/* The last rank to leave frees the place for a later launch. */
static void depart(struct lk_spool_launch *launch)
{
    if (__atomic_add_fetch(&launch->departures, 1, __ATOMIC_SEQ_CST) != launch->arrivals)
        return;
    *launch = (struct lk_spool_launch){.key = launch->key};
    __atomic_store_n(&launch->key, 0, __ATOMIC_SEQ_CST);
}

void lk_rendezvous_wait(struct lk_rendezvous *rendezvous, struct lk_run *run, int rank, int ranks)
{
    struct lk_spool_launch *launch = rendezvous->launch;
    rendezvous->is_leader = !launch || __sync_bool_compare_and_swap(&launch->has_leader, 0, 1);
    if (ranks_here(rendezvous) == (uint32_t)ranks)
        rendezvous->outcome = LK_RENDEZVOUS_ONE_NODE;
    else if (rendezvous->is_leader)
        rendezvous->outcome = meet_other_nodes(&(struct leader){rendezvous, run, rank, .ranks = ranks});
    if (!launch)
        return;
    rendezvous->outcome = agree_within_node(launch, rendezvous->outcome);
    rendezvous->node_modules = launch->modules;
    depart(launch);
}

void lk_rendezvous_clean_up(const struct lk_rendezvous *rendezvous, const struct lk_run *run)
{
    char path[LK_RENDEZVOUS_PATH_SIZE];
    count_ranks(lk_rendezvous_path(rendezvous, run, COMPLETE, path), true);
}
