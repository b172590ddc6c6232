#include "base/threads.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/param.h>

static int processor_count(cpu_set_t *allowed)
{
    return sched_getaffinity(0, sizeof *allowed, allowed) ? 1 : CPU_COUNT(allowed);
}

/* Left to itself, the kernel tends to run two threads that wake each other on the same processor. */
bool lk_start_thread(pthread_t *thread, void *(*work)(void *), void *context)
{
    cpu_set_t others;
    pthread_attr_t attributes;
    if (processor_count(&others) < 2 || pthread_attr_init(&attributes))
        return false;
    CPU_CLR(sched_getcpu(), &others);
    pthread_attr_setaffinity_np(&attributes, sizeof others, &others);
    bool is_started = pthread_create(thread, &attributes, work, context) == 0;
    pthread_attr_destroy(&attributes);
    return is_started;
}

struct worker_pool {
    lk_task *task;
    void *context;
    size_t count;
    _Atomic size_t next;
};

struct worker {
    struct worker_pool *pool;
    pthread_t thread;
    int number;
    enum lekha_status status;
    struct lk_error error;
};

static void *take_tasks(void *context)
{
    struct worker *worker = context;
    struct worker_pool *pool = worker->pool;
    for (size_t next; worker->status == LEKHA_OK && (next = pool->next++) < pool->count;)
        worker->status = pool->task(pool->context, worker->number, next, &worker->error);
    pool->next = pool->count;
    return NULL;
}

int lk_processor_count(void)
{
    return processor_count(&(cpu_set_t){0});
}

enum lekha_status lk_run_tasks(size_t count, lk_task *task, void *context, struct lk_error *error)
{
    return lk_run_tasks_on(MIN(lk_processor_count(), LK_MAX_WORKERS), count, task, context, error);
}

enum lekha_status lk_run_tasks_on(int worker_count, size_t count, lk_task *task, void *context, struct lk_error *error)
{
    struct worker_pool pool = {task, context, count, 0};
    struct worker *workers = malloc((size_t)worker_count * sizeof *workers);
    int started = 0;
    if (!workers)
        return lk_no_memory(error);
    do {
        workers[started] = (struct worker){&pool, .number = started, .error.subject = error->subject};
        if (started && !lk_start_thread(&workers[started].thread, take_tasks, &workers[started]))
            break;
    } while (++started < worker_count && (size_t)started < count);
    take_tasks(workers);
    enum lekha_status status = LEKHA_OK;
    for (int i = 0; i < started; i++) {
        if (i)
            pthread_join(workers[i].thread, NULL);
        if (status == LEKHA_OK && workers[i].status != LEKHA_OK)
            status = lk_pass_on(error, &workers[i].error);
    }
    free(workers);
    return status;
}

/* The slot that was taken last is still in use. */
static size_t slots_in_use(const struct lk_prefetch_queue *queue)
{
    return queue->filled - queue->taken + 1;
}

static void *fill_slots(void *context)
{
    struct lk_prefetch_queue *queue = context;
    pthread_mutex_lock(&queue->lock);
    while (!queue->has_ended) {
        if (slots_in_use(queue) == queue->slots) {
            pthread_cond_wait(&queue->changed, &queue->lock);
            continue;
        }
        size_t slot = queue->filled % queue->slots;
        pthread_mutex_unlock(&queue->lock);
        bool is_filled = queue->fill(queue->context, slot);
        pthread_mutex_lock(&queue->lock);
        queue->filled += is_filled;
        queue->has_ended |= !is_filled;
        pthread_cond_signal(&queue->changed);
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

void lk_prefetch_start(struct lk_prefetch_queue *queue)
{
    if (queue->has_thread)
        return;
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->changed, NULL);
    queue->has_thread = lk_start_thread(&queue->thread, fill_slots, queue);
}

ssize_t lk_prefetch_next(struct lk_prefetch_queue *queue)
{
    if (!queue->has_thread) {
        queue->has_ended = queue->has_ended || !queue->fill(queue->context, queue->filled % queue->slots);
        queue->filled += !queue->has_ended;
        return queue->has_ended ? -1 : (ssize_t)(queue->taken++ % queue->slots);
    }
    pthread_mutex_lock(&queue->lock);
    while (queue->taken == queue->filled && !queue->has_ended)
        pthread_cond_wait(&queue->changed, &queue->lock);
    ssize_t slot = queue->taken < queue->filled ? (ssize_t)(queue->taken++ % queue->slots) : -1;
    pthread_cond_signal(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
    return slot;
}

void lk_prefetch_stop(struct lk_prefetch_queue *queue)
{
    if (!queue->has_thread)
        return;
    pthread_mutex_lock(&queue->lock);
    queue->has_ended = true;
    pthread_cond_signal(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
    pthread_join(queue->thread, NULL);
    queue->has_thread = false;
}
