#include "trace/crew.h"

#include "trace/helper.h"

#include <sys/param.h>

struct crew {
    lk_task *task;
    void *context;
    uint64_t count;
    _Atomic uint64_t next;
};

struct worker {
    struct crew *crew;
    pthread_t id;
    int number;
    enum lekha_status status;
    struct lk_error error;
};

static void *work(void *context)
{
    struct worker *worker = context;
    struct crew *crew = worker->crew;
    for (uint64_t next; worker->status == LEKHA_OK && (next = crew->next++) < crew->count;)
        worker->status = crew->task(crew->context, worker->number, (uint32_t)next, &worker->error);
    crew->next = crew->count;
    return NULL;
}

enum lekha_status lk_crew_run(const struct lk_timeline *timeline, lk_task *task, void *context, struct lk_error *error)
{
    struct crew crew = {task, context, LK_TIMELINE_COUNT(timeline, thread, threads), 0};
    struct worker workers[LK_MAX_WORKERS];
    int wanted = MIN(lk_processor_count(), LK_MAX_WORKERS), count = 0;
    do {
        workers[count] = (struct worker){&crew, .number = count, .error.subject = timeline->log->error.subject};
        if (count && !lk_helper_start(&workers[count].id, work, &workers[count]))
            break;
    } while (++count < wanted && (uint64_t)count < crew.count);
    work(workers);
    enum lekha_status status = LEKHA_OK;
    for (int i = 0; i < count; i++) {
        if (i)
            pthread_join(workers[i].id, NULL);
        if (status == LEKHA_OK && workers[i].status != LEKHA_OK)
            status = lk_pass_on(error, &workers[i].error);
    }
    return status;
}
