/* Opens and closes the writer, and hands each log to the chosen layout. */
#include "export/adios/writer.h"

#include <stdlib.h>

enum { MANY_STEPS = 5000 };

void *lk_adios_entry(struct lk_adios *adios, struct lk_map *map, uint64_t key, size_t size)
{
    void *item = lk_map_entry(map, key, NULL, size);
    lk_bp_require(&adios->bp, item);
    return item;
}

void lk_adios_note_log(struct lk_adios *adios, enum lekha_status status)
{
    if (status != LEKHA_OK && adios->bp.status == LEKHA_OK)
        adios->bp.status = lk_pass_on(adios->bp.error, &adios->log->error);
}

struct lk_adios *lk_adios_open(const struct lk_adios_options *options, struct lk_error *error)
{
    struct lk_adios *adios = malloc(sizeof *adios);
    if (adios)
        *adios = (struct lk_adios){.options = *options,
                                   .bp = {.path = options->path, .grows_in_place = options->follows, .error = error}};
    return adios;
}

enum lekha_status lk_adios_write(struct lk_adios *adios, struct lekha_log *log, int64_t limit)
{
    static void (*const layouts[])(struct lk_adios *) = {[LK_ADIOS_TRACE] = lk_adios_write_trace,
                                                         [LK_ADIOS_METRICS] = lk_adios_write_metrics,
                                                         [LK_ADIOS_PROFILE] = lk_adios_write_profile};
    adios->limit = limit;
    adios->bp.is_private = log->is_private || adios->options.follows; /* A running job's spool is private. */
    lk_adios_load_frames(adios, log);
    if (adios->bp.status == LEKHA_OK && adios->bp.path && lk_bp_is_slow_with_many_steps &&
        LK_ITEM_COUNT(adios->steps, struct lk_frame_end) > MANY_STEPS)
        lk_log_remark(log, "this may take long, as the time that ADIOS takes grows with the square of the steps; "
                           "--every N puts N frames into each step");
    if (adios->bp.status == LEKHA_OK)
        layouts[adios->options.layout](adios);
    return adios->bp.status;
}

enum lekha_status lk_adios_close(struct lk_adios *adios, enum lekha_status status)
{
    lk_bp_note(&adios->bp, status);
    status = lk_bp_close(&adios->bp);
    LK_EACH(struct lk_adios_process, process, adios->processes.items)
        lk_buffer_free(&process->frames);
    struct lk_map *maps[] = {&adios->processes, &adios->threads,        &adios->threads_of_ranks,
                             &adios->totals,    &adios->process_places, &adios->programs_of_jobs};
    struct lk_index *indices[] = {&adios->programs, &adios->ranks, &adios->timers, &adios->counters,
                                  &adios->event_types};
    for (size_t i = 0; i < LK_COUNT_OF(maps); i++)
        lk_map_free(maps[i]);
    for (size_t i = 0; i < LK_COUNT_OF(indices); i++)
        lk_index_free(indices[i]);
    lk_buffer_free(&adios->steps);
    free(adios);
    return status;
}
