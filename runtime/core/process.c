/* Starting to record: in a process, in the child of a fork, and in a thread. */
#include "core/process.h"

#include "base/cpu_time.h"
#include "base/system.h"
#include "core/calls/journal.h"
#include "core/files/descriptors.h"
#include "core/files/path_cache.h"
#include "core/files/paths.h"
#include "core/hooks.h"
#include "core/lifetime/image.h"
#include "core/lifetime/start.h"
#include "core/spool/spool.h"
#include "core/spool/spool_access.h"
#include "core/system/private_descriptors.h"
#include "core/system/sandbox.h"
#include "core/workers/workers.h"

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

static struct lk_unforked before_start;

struct lk_process lk_process = {.unforked = &before_start};
__thread struct lk_thread lk_thread = {.epoch = LK_EPOCH_NEW};
struct lk_settings lk_settings LK_LARGE;
struct lk_run lk_run LK_LARGE;

/* The child of a fork forgets all that its parent knew, and meets its descriptors anew like an executed program. */
static bool begin_image(void)
{
    static uint64_t epochs;
    lk_heap_reset();
    lk_recorders_reset();
    lk_files_reset();
    lk_path_cache_reset();
    lk_descriptors_reset();
    if (!lk_image_begin())
        return false;
    LK_EACH_HOOK(module, image_begins)
        module->image_begins();
    __atomic_store_n(&lk_process.unforked->epoch, ++epochs, __ATOMIC_RELEASE);
    return true;
}

static bool map_unforked_page(void)
{
    size_t size = (size_t)getpagesize();
    struct lk_unforked *page = lk_sys_map(NULL, size, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page) {
        LK_SYS(madvise, page, size, MADV_WIPEONFORK);
        __sync_bool_compare_and_swap(&lk_process.unforked, &before_start, page);
    }
    return page;
}

bool lk_is_vfork_child(void)
{
    if (lk_thread.epoch != LK_EPOCH_VFORKED || !lk_process.unforked->epoch)
        return false;
    if (LK_SYS(getpid, 0) != lk_process.pid)
        return true;
    lk_thread.epoch = lk_process.unforked->epoch;
    lk_paths_forget(); /* The child may have had another working directory. */
    return false;
}

bool lk_attach(void)
{
    /* Without `environ`, libc itself has not started. With the lock, this is a call of our own. */
    if (lk_process.is_off || lk_holds_lock() || (!environ && !lk_process.has_joined))
        return false;
    if (lk_is_vfork_child() || lk_is_attached() || (lk_thread.epoch == LK_EPOCH_CLONED && lk_process.unforked->epoch))
        return true;
    if (lk_process.unforked == &before_start && !map_unforked_page())
        return false;
    lk_thread.epoch = LK_EPOCH_NEW;
    lk_lock();
    if (!lk_process.unforked->epoch && !lk_process.is_off)
        lk_process.is_off = !(lk_process.has_joined || lk_join_run()) || !begin_image();
    if (!lk_process.is_off && !lk_is_attached()) {
        lk_thread.id = (int)LK_SYS(gettid, 0);
        lk_thread.region = lk_worker_begin();
        lk_thread.recorder = lk_recorder_for_thread();
        lk_thread.epoch = lk_thread.recorder ? lk_process.unforked->epoch : LK_EPOCH_NEW;
    }
    lk_unlock();
    return lk_is_attached();
}

void lk_before_vfork(void)
{
    if (lk_is_recording() && lk_is_attached()) {
        lk_descriptors_lend();
        lk_thread.epoch = LK_EPOCH_VFORKED;
    }
}

void lk_before_clone(uint64_t flags)
{
    lk_spool_before_clone(flags);
    if (flags & CLONE_FILES)
        lk_note_shared_descriptor_table();
    if ((flags & (CLONE_VM | CLONE_VFORK | CLONE_SETTLS)) == (CLONE_VM | CLONE_VFORK)) {
        lk_before_vfork();
        return;
    }
    if (!(flags & CLONE_THREAD))
        lk_descriptors_lend();
    if (!(flags & CLONE_VM))
        lk_worker_before_fork();
    /* An ordinary thread shares both memory and descriptors, and has its own thread-local data. A fork shares nothing.
     */
    uint64_t shared = flags & (CLONE_VM | CLONE_FILES | CLONE_SETTLS);
    if (!(flags & (CLONE_VM | CLONE_FILES)) || shared == (CLONE_VM | CLONE_FILES | CLONE_SETTLS) || !lk_is_recording())
        return;
    lk_descriptors_distrust();
    if ((flags & (CLONE_VM | CLONE_SETTLS)) == CLONE_VM && lk_is_attached()) {
        lk_spool_notice("unseen", "a thread has started a child that shares its memory and its thread-local data; "
                                  "their later stream calls, MPI calls and annotations are not counted");
        lk_thread.region = NULL;
        lk_thread.epoch = LK_EPOCH_CLONED;
    }
}

void lk_after_fork_in_child(void)
{
    struct lk_recorder *inherited =
        lk_process.has_joined && lk_thread.epoch != LK_EPOCH_NEW ? lk_thread.recorder : NULL;
    /* For kernels that do not know MADV_WIPEONFORK. */
    *lk_process.unforked = (struct lk_unforked){0};
    if (inherited)
        lk_recorders_after_fork(inherited);
}

static __thread struct lk_anchor fork_began;

static void before_fork(void)
{
    if (lk_process.has_joined && !lk_process.is_off)
        fork_began = lk_clock_anchor(lk_process.uses_tsc);
    lk_descriptors_lend();
    lk_worker_before_fork();
}

static void after_fork_in_child(void)
{
    lk_after_fork_in_child();
    lk_process.unforked->forked = fork_began;
}

void lk_watch_forks(void)
{
    pthread_atfork(before_fork, NULL, after_fork_in_child);
}

/* The others leave no image, as a shell's many short subshells should cost nothing. */
void lk_attach_if_busy_fork(void)
{
    enum { BUSY_NS = 10000000 };
    uint64_t forked_ns = lk_process.unforked->forked.monotonic_ns;
    if (!lk_process.unforked->epoch && forked_ns && !lk_process.is_off && !lk_sandbox_has_filters() &&
        lk_clock_ns(CLOCK_MONOTONIC) - forked_ns >= BUSY_NS && lk_process_cpu_ns(0) >= BUSY_NS)
        lk_attach();
}

void lk_recording_tidy(void)
{
    struct lk_recorder *recorder = lk_is_attached() ? lk_enter() : NULL;
    if (recorder) {
        lk_journal_tidy(recorder);
        lk_leave(recorder);
    }
}

uint64_t lk_recording_end(bool flushes_streams)
{
    uint64_t unflushed = 0;
    LK_EACH_HOOK(module, catch_up)
        unflushed += module->catch_up(flushes_streams);
    LK_EACH_HOOK(module, process_exits)
        module->process_exits();
    lk_recording_tidy();
    return unflushed;
}

void lk_recording_stop(void)
{
    lk_process.is_off = true;
    __atomic_store_n(&lk_process.unforked->epoch, 0, __ATOMIC_RELEASE);
}
