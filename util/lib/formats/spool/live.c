#include "formats/spool/live.h"

#include "formats/spool/threads.h"

bool lk_spool_list_live_threads(struct lk_spool *spool)
{
    LK_EACH(struct lk_held_thread, thread, spool->threads) {
        const struct lk_spooled_process *process = lk_owner_of(spool, &(struct lk_found){.image = thread->image});
        const struct lk_class_totals *reads = &thread->saved.totals[LK_TIME_READ],
                                     *writes = &thread->saved.totals[LK_TIME_WRITE];
        if (process)
            lk_buffer_add(&spool->live_threads,
                          &(struct lk_live_thread){process->row.job, process->row.process,
                                                   lk_image_is_running(spool, thread->image) ? thread->saved.id : 0,
                                                   reads->calls, writes->calls, reads->bytes, writes->bytes},
                          sizeof(struct lk_live_thread));
    }
    return !spool->live_threads.failed;
}

size_t lk_spool_live_threads(const struct lekha_log *log, const struct lk_live_thread **threads)
{
    const struct lk_spool *spool = log->state;
    *threads = LK_ITEMS(spool->live_threads, struct lk_live_thread);
    return LK_ITEM_COUNT(spool->live_threads, struct lk_live_thread);
}
