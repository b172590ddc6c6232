#include "core/calls/recorder.h"

#include "core/calls/journal.h"
#include "core/hooks.h"
#include "core/spool/spool.h"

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

static struct lk_recorder *add_recorder(void)
{
    static uint32_t last_number;
    struct lk_spool_recorder *saved = lk_spool_alloc(sizeof *saved);
    struct lk_recorder *recorder = saved ? lk_heap_alloc(sizeof *recorder) : NULL;
    if (!recorder)
        return NULL;
    recorder->saved = saved;
    recorder->number = ++last_number;
    saved->memory_alignment = (uint64_t)lk_settings.memory_alignment;
    for (unsigned layer = 0; layer < LK_MAX_LAYERS; layer++)
        saved->columns[layer] = lk_layer_columns(layer) ? lk_layer_columns(layer)->count : 0;
    if (!lk_journal_create(recorder))
        return NULL;
    lk_object_publish(&saved->object, LK_OBJECT_RECORDER);
    recorder->next = all;
    return all = recorder;
}

/* Under the lock. Reuse keeps memory in step with the threads alive, not with those that ever were. */
static struct lk_recorder *acquire(void)
{
    struct lk_recorder *recorder = all;
    while (recorder && !recorder->is_free)
        recorder = recorder->next;
    /* The journal names one thread for all its entries. */
    if (recorder)
        lk_journal_fold(recorder);
    else if (!(recorder = add_recorder())) {
        lk_lose_call();
        return NULL;
    }
    recorder->saved->thread = (uint64_t)lk_thread.id;
    recorder->is_free = false;
    recorder->next_of_thread = recorder;
    return recorder;
}

/* One that is still busy was left by longjmp. It stays so, and a reader takes back its unfinished change. */
static void release_recorders(void *unused __attribute__((unused)))
{
    if (lk_is_vfork_child() || !lk_is_attached())
        return;
    LK_EACH_HOOK(module, thread_ends)
        module->thread_ends();
    lk_lock();
    lk_current_call_end_thread();
    struct lk_recorder *recorder = lk_thread.recorder;
    do
        if ((recorder->is_free = !recorder->is_busy))
            lk_journal_tidy(recorder);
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
    LK_STORE_RELAXED(lk_process.has_threads, all != NULL);
    if (end_of_thread < KEYS_WITHOUT_MALLOC)
        pthread_setspecific(end_of_thread, &end_of_thread);
    struct lk_recorder *recorder = acquire();
    if (recorder && !recorder->thread && (recorder->thread = lk_spool_alloc(sizeof *recorder->thread)))
        lk_object_publish(&recorder->thread->object, LK_OBJECT_THREAD);
    if (recorder && !recorder->thread) {
        recorder->is_free = true;
        lk_lose_call();
        return NULL;
    }
    if (recorder)
        lk_current_call_start_thread(recorder->thread);
    return recorder;
}

/* Under the lock: an idle recorder of this thread's ring, which grows if it has none. */
static struct lk_recorder *find_idle(void)
{
    struct lk_recorder *current = lk_thread.recorder, *recorder = current;
    do
        if (!__atomic_load_n(&recorder->is_busy, __ATOMIC_ACQUIRE))
            return recorder;
    while ((recorder = recorder->next_of_thread) != current);
    if ((recorder = acquire())) {
        recorder->next_of_thread = current->next_of_thread;
        current->next_of_thread = recorder;
    }
    return recorder;
}

void lk_recorder_detach(struct lk_recorder *recorder)
{
    recorder->counters.is_detached = true;
    for (int kind = 0; kind < LK_EVENT_KINDS; kind++)
        recorder->events[kind].is_detached = true;
    lk_spool_detach();
}

/* An idle one may be within lk_enter. Its journal is made to look full, so that it is detached only if it is used. */
void lk_recorders_after_fork(struct lk_recorder *ring)
{
    struct lk_recorder *recorder = ring;
    do
        if (recorder->is_busy)
            lk_recorder_detach(recorder);
        else
            recorder->end_of_journal = NULL;
    while ((recorder = recorder->next_of_thread) != ring);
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
