#include "core/recorder.h"

#include "core/spool.h"
#include "modules/annotate/hooks.h"

#include <pthread.h>

/* For later keys, pthread_setspecific allocates. */
enum { KEYS_WITHOUT_MALLOC = 32 };

static struct lk_recorder *all;
static pthread_key_t end_of_thread = KEYS_WITHOUT_MALLOC;

void lk_recorders_reset(void)
{
    all = NULL;
}

void lk_lose_call(void)
{
    __atomic_fetch_add(&lk_process.image->lost_calls, 1, __ATOMIC_RELAXED);
}

void lk_streak_end(struct lk_recorder *recorder, struct lk_streak *streak)
{
    struct lk_spool_streak *saved = streak->saved;
    uint64_t count = streak->file ? saved->count : 0;
    streak->file = NULL;
    if (!count)
        return;
    struct lk_change change = lk_change_begin(recorder);
    lk_set(&change, &saved->count, 0);
    lk_set_max(&change, (uint64_t *)saved->highest_address, saved->highest + count * saved->advance);
    for (int i = 0; i < LK_STREAK_SUMS && saved->sums[i].address; i++)
        lk_add(&change, (uint64_t *)saved->sums[i].address, count * saved->sums[i].step);
    lk_change_commit(&change);
}

/* Under the lock. Reuse keeps memory in step with the threads alive, not with those that ever were. */
static struct lk_recorder *acquire(void)
{
    struct lk_recorder *recorder = all;
    while (recorder && !recorder->is_free)
        recorder = recorder->next;
    if (!recorder) {
        struct lk_spool_recorder *saved = lk_spool_alloc(sizeof *saved);
        if (!saved || !(recorder = lk_heap_alloc(sizeof *recorder))) {
            lk_lose_call();
            return NULL;
        }
        lk_object_publish(&saved->object, LK_OBJECT_RECORDER);
        recorder->saved = saved;
        recorder->next = all;
        all = recorder;
    }
    recorder->is_free = false;
    recorder->next_of_thread = recorder;
    return recorder;
}

/* One that is still busy was left by longjmp. It stays so, and a reader takes back its unfinished operation. */
static void release_recorders(void *unused __attribute__((unused)))
{
    if (lk_is_vfork_child() || !lk_is_attached())
        return;
    lk_annotations_end_thread();
    lk_lock();
    struct lk_recorder *recorder = lk_thread.recorder;
    do
        recorder->is_free = !recorder->is_busy;
    while ((recorder = recorder->next_of_thread) != lk_thread.recorder);
    lk_thread.epoch = LK_EPOCH_NEW;
    lk_unlock();
}

void lk_recorders_watch_threads(void)
{
    pthread_key_create(&end_of_thread, release_recorders);
}

struct lk_recorder *lk_recorder_for_thread(void)
{
    if (end_of_thread < KEYS_WITHOUT_MALLOC)
        pthread_setspecific(end_of_thread, &end_of_thread);
    return acquire();
}

/* Under the lock: an idle recorder of this thread's ring, which grows if it has none. */
static struct lk_recorder *find_idle(void)
{
    struct lk_recorder *current = lk_thread.recorder, *recorder = current;
    do
        if (!recorder->is_busy)
            return recorder;
    while ((recorder = recorder->next_of_thread) != current);
    if ((recorder = acquire())) {
        recorder->next_of_thread = current->next_of_thread;
        current->next_of_thread = recorder;
    }
    return recorder;
}

struct lk_recorder *lk_enter_slowly(void)
{
    if (!lk_is_recording())
        return NULL;
    lk_lock();
    struct lk_recorder *recorder = find_idle();
    if (recorder) {
        recorder->is_busy = true;
        lk_thread.recorder = recorder;
    }
    lk_unlock();
    return recorder;
}
