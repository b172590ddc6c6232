#include "job/claim.h"

#include "base/system.h"
#include "format/delivery.h"
#include "job/job_id.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The index in the hash set that holds the rank or is free for it; -1 if the set is full. */
static int find_root(const struct lk_spool_delivery *delivery, uint32_t root_rank)
{
    for (uint32_t step = 0; step < LK_SPOOL_ROOTS; step++) {
        uint32_t index = (root_rank + step) % LK_SPOOL_ROOTS;
        uint32_t found = __atomic_load_n(&delivery->roots[index], __ATOMIC_RELAXED);
        if (!found || found == root_rank)
            return (int)index;
    }
    return -1;
}

static bool is_alive(int fd, const struct lk_spool_delivery *delivery)
{
    return lk_lock_byte(fd, F_OFD_GETLK, F_WRLCK, LK_MEMBERS_BYTE) == F_RDLCK ||
           (delivery->creator_birth && lk_process_birth(delivery->creator_pid) == delivery->creator_birth);
}

/* Returns 1 if the spool is another run's. A file that is missing, half made or no spool is left to lk_run_join. */
static long is_another_runs(void *argument)
{
    const struct lk_run *run = argument;
    struct lk_spool_delivery found;
    char magic[sizeof run->header->magic];
    int fd = lk_sys_open(run->spool_path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return fd;
    bool is_other = false;
    if (LK_SYS(pread64, fd, magic, sizeof magic, 0) == sizeof magic &&
        memcmp(magic, LK_SPOOL_MAGIC, sizeof magic) == 0 &&
        LK_SYS(pread64, fd, &found, sizeof found, offsetof(struct lk_spool_header, delivery)) == sizeof found) {
        int index = find_root(&found, (uint32_t)run->ancestry.root_rank);
        is_other = run->is_inherited ? found.root_spool != run->ancestry.root_spool
                                     : index < 0 || found.roots[index] || !is_alive(fd, &found);
    }
    LK_SYS(close, fd);
    return is_other;
}

bool lk_run_may_join(const struct lk_run *run)
{
    return !run->ancestry.root_rank || lk_with_private_descriptors(is_another_runs, (void *)run) <= 0;
}

bool lk_run_claim_rank(struct lk_run *run)
{
    struct lk_spool_delivery *delivery = &run->header->delivery;
    uint32_t rank = (uint32_t)run->ancestry.root_rank, found = rank;
    if (!rank)
        return true;
    /* A descendant records its root's rank too, so that its spool can be matched with a log by itself. */
    for (int index; (index = find_root(delivery, rank)) >= 0;)
        if (!(found = __sync_val_compare_and_swap(&delivery->roots[index], 0, rank)) || found == rank)
            break;
    if (run->is_inherited)
        return true;
    run->ancestry.root_spool = found ? 0 : delivery->root_spool;
    return !found;
}

/* Said at the start, because many programs have closed their standard error by the end. */
static void warn_of_other_file(struct lk_run *run)
{
    run->header->flags |= LK_SPOOL_WARNED_OF_OLD_LOG;
    snprintf(run->scratch, sizeof run->scratch,
             "%s is not a log and will not be replaced, so the new log gets .%016" PRIx64 " before its suffix",
             run->log_path, run->id);
    lk_say(run->scratch);
}

void lk_run_describe_delivery(struct lk_run *run, const struct lk_settings *settings)
{
    struct lk_spool_delivery *delivery = &run->header->delivery;
    delivery->log_mode = (uint32_t)settings->log_mode;
    delivery->earlier_file = run->ancestry.earlier_file;
    delivery->run_start_ns = run->is_inherited ? (int64_t)run->ancestry.root_start_ns : 0;
    if (!run->ancestry.is_log_named)
        delivery->flags |= LK_DELIVERY_NAME_GENERATED;
    if (delivery->earlier_file && !run->is_inherited && run->identity.rank <= 0 &&
        lk_run_would_replace_other_file(run, settings))
        warn_of_other_file(run);

    const char *job = lk_job_id_text(settings);
    if (job && job[strspn(job, "0123456789")])
        snprintf(delivery->job_name, sizeof delivery->job_name, "%s", job);
    if (!run->ancestry.root_rank)
        return;
    delivery->flags |= LK_DELIVERY_ID_MAY_REPEAT;
    delivery->root_spool = run->is_inherited ? run->ancestry.root_spool : lk_run_unique_number(run);
    delivery->creator_pid = LK_SYS(getpid, 0);
    delivery->creator_birth = lk_process_birth(0);
}
