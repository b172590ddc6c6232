/*
 * Each node's leader puts an entry COUNT.RANK in the folder .roll. Rank 0's node renames that to .all once the counts
 * add up, and a leader that has waited too long renames it away. Only one rename can succeed, so all nodes agree.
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

#define PATIENCE_NS UINT64_C(3000000000)
enum { PATIENCE_NS_PER_RANK = 200000, FIRST_PAUSE_NS = 200000, LONGEST_PAUSE_NS = 100000000 };

char *lk_roll_path(const struct lk_roll *roll, const struct lk_run *run, const char *ending, char *path)
{
    snprintf(path, LK_ROLL_PATH_SIZE, "%.*s.lekha-%016" PRIx64 ".%.48s", (int)(basename(run->log_path) - run->log_path),
             run->log_path, roll->key, ending);
    return path;
}

void lk_roll_arrive(struct lk_roll *roll, struct lk_run *run, uint32_t modules)
{
    *roll =
        (struct lk_roll){.key = lk_hash(&run->id, sizeof run->id, run->identity.world) | 1, .node_modules = modules};
    if (!run->header || run->identity.rank < 0)
        return;
    struct lk_spool_launch *launch = &run->header->launches[roll->key / 2 % LK_SPOOL_LAUNCHES];
    uint64_t owner = __sync_val_compare_and_swap(&launch->key, 0, roll->key);
    if (owner && owner != roll->key)
        return;
    roll->launch = launch;
    __atomic_fetch_or(&launch->modules, modules, __ATOMIC_SEQ_CST);
    __atomic_fetch_or(&launch->has_first_rank, run->identity.rank == 0, __ATOMIC_SEQ_CST);
    __atomic_fetch_add(&launch->arrivals, 1, __ATOMIC_SEQ_CST);
}

static uint32_t ranks_here(const struct lk_roll *roll)
{
    return roll->launch ? __atomic_load_n(&roll->launch->arrivals, __ATOMIC_SEQ_CST) : 1;
}

/* Adds up the entries of a folder, and with `removes` takes them and the folder away. */
static int64_t count_entries(const char *path, bool removes)
{
    char entries[4096] __attribute__((aligned(8)));
    int fd = lk_sys_open(path, O_RDONLY | O_DIRECTORY);
    int64_t total = 0;
    for (long size; (size = LK_SYS(getdents64, fd, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size; at += ((struct dirent64 *)(entries + at))->d_reclen) {
            const char *name = entries + at + offsetof(struct dirent64, d_name);
            total += strtol(name, NULL, 10);
            if (removes && *name != '.')
                LK_SYS(unlinkat, fd, name, 0);
        }
    }
    if (fd >= 0)
        LK_SYS(close, fd);
    if (removes)
        LK_SYS(unlinkat, AT_FDCWD, path, AT_REMOVEDIR);
    return total;
}

static bool sign_in(const struct lk_roll *roll, const struct lk_run *run, const char *folder, int rank)
{
    char name[48], path[LK_ROLL_PATH_SIZE];
    snprintf(name, sizeof name, "roll/%" PRIu32 ".%d", ranks_here(roll), rank);
    LK_SYS(mkdirat, AT_FDCWD, folder, 0700);
    int fd = lk_sys_open(lk_roll_path(roll, run, name, path), O_WRONLY | O_CREAT | O_EXCL);
    return fd >= 0 && LK_SYS(close, fd) == 0;
}

/* Opening the log's folder makes NFS forget what it had found missing there. */
static bool exists(const struct lk_roll *roll, const struct lk_run *run, const char *ending)
{
    char path[LK_ROLL_PATH_SIZE];
    stpcpy(basename(lk_roll_path(roll, run, ending, path)), ".");
    int fd = lk_sys_open(path, O_RDONLY | O_DIRECTORY);
    if (fd >= 0)
        LK_SYS(close, fd);
    return LK_SYS(faccessat, AT_FDCWD, lk_roll_path(roll, run, ending, path), F_OK) == 0;
}

static bool rename_roll(const struct lk_roll *roll, const struct lk_run *run, const char *folder, const char *ending)
{
    char path[LK_ROLL_PATH_SIZE];
    return LK_SYS(renameat2, AT_FDCWD, folder, AT_FDCWD, lk_roll_path(roll, run, ending, path), 0) == 0;
}

static void give_up(const struct lk_roll *roll, const struct lk_run *run, const char *folder, int rank, int ranks,
                    bool complains)
{
    char ending[32], path[LK_ROLL_PATH_SIZE], text[256];
    snprintf(ending, sizeof ending, "%d", rank);
    if (!rename_roll(roll, run, folder, ending))
        return;
    snprintf(text, sizeof text,
             "only %" PRId64 " of %d ranks answered: the others are not recorded, or do not see the log's folder. "
             "LEKHA_MPI_COLLECTIVES=0 avoids the wait for them",
             count_entries(lk_roll_path(roll, run, ending, path), true), ranks);
    if (complains)
        lk_say(text);
}

static enum lk_verdict ask_other_nodes(const struct lk_roll *roll, const struct lk_run *run, int rank, int ranks)
{
    char folder[LK_ROLL_PATH_SIZE];
    bool counts = roll->launch ? roll->launch->has_first_rank : rank == 0;
    if (!sign_in(roll, run, lk_roll_path(roll, run, "roll", folder), rank))
        return LK_VERDICT_APART;
    uint64_t deadline = lk_clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS + (uint64_t)ranks * PATIENCE_NS_PER_RANK;
    for (long pause = FIRST_PAUSE_NS; exists(roll, run, "roll"); pause = MIN(pause + pause / 4, LONGEST_PAUSE_NS)) {
        bool is_alone = ranks_here(roll) == (uint32_t)ranks;
        if (is_alone || lk_clock_ns(CLOCK_MONOTONIC) > deadline) {
            give_up(roll, run, folder, rank, ranks, !is_alone);
            break;
        }
        if (counts && count_entries(folder, false) == ranks && rename_roll(roll, run, folder, "all"))
            break;
        LK_SYS(nanosleep, (&(struct timespec){0, pause}), NULL);
    }
    return exists(roll, run, "all") ? LK_VERDICT_TOGETHER : LK_VERDICT_APART;
}

static enum lk_verdict await_leader(struct lk_spool_launch *launch)
{
    while (!__atomic_load_n(&launch->verdict, __ATOMIC_SEQ_CST))
        LK_SYS(futex, &launch->verdict, FUTEX_WAIT, LK_VERDICT_PENDING, NULL);
    return launch->verdict;
}

/* The last rank to go frees the place for a later launch. */
static void depart(struct lk_spool_launch *launch)
{
    if (__atomic_add_fetch(&launch->departures, 1, __ATOMIC_SEQ_CST) != launch->arrivals)
        return;
    *launch = (struct lk_spool_launch){.key = launch->key};
    __atomic_store_n(&launch->key, 0, __ATOMIC_SEQ_CST);
}

void lk_roll_call(struct lk_roll *roll, struct lk_run *run, int rank, int ranks)
{
    struct lk_spool_launch *launch = roll->launch;
    roll->is_leader = !launch || __sync_bool_compare_and_swap(&launch->has_leader, 0, 1);
    roll->verdict = ranks_here(roll) == (uint32_t)ranks ? LK_VERDICT_ONE_NODE
                    : roll->is_leader                   ? ask_other_nodes(roll, run, rank, ranks)
                                                        : await_leader(launch);
    if (!launch)
        return;
    if (roll->is_leader) {
        __atomic_store_n(&launch->verdict, roll->verdict, __ATOMIC_SEQ_CST);
        LK_SYS(futex, &launch->verdict, FUTEX_WAKE, INT_MAX);
    }
    roll->node_modules = launch->modules;
    depart(launch);
}

void lk_roll_tidy(const struct lk_roll *roll, const struct lk_run *run)
{
    char path[LK_ROLL_PATH_SIZE];
    count_entries(lk_roll_path(roll, run, "all", path), true);
}
