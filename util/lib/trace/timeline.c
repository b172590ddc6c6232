/* Opening and closing a timeline, and saying what it lacks. */
#include "base/heap.h"
#include "query/catalog.h"
#include "query/views/selection_note.h"
#include "trace/store.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { KEPT_BUFFER_MIB = 8, KEPT_HEAP_MIB = 24 };

static void note(struct lk_timeline *timeline, const char *text)
{
    lk_timeline_require(timeline, lk_buffer_add(&timeline->notes.items, &text, sizeof text));
}

static void note_loss(struct lk_timeline *timeline, uint64_t count, const char *what)
{
    if (!count)
        return;
    const char *text = lk_timeline_text(timeline, "%s: %" PRIu64, what, count);
    note(timeline, text);
    lk_log_remark(timeline->log, "%s", text);
}

static void note_jobs(struct lk_timeline *timeline)
{
    const struct lk_catalog *catalog = &timeline->log->catalog;
    uint64_t untraced = 0, dropped = 0, incomplete = 0, faults = 0;
    LK_EACH_ROW(catalog, jobs, job) {
        note(timeline, lk_timeline_text(timeline, "job %" PRId64 ", %s: %.4000s", job->job, lk_component_of(job),
                                        job->command ?: ""));
        untraced += lk_number_of(&timeline->store->traced, (uint64_t)job->job) == LK_NO_INDEX;
    }
    LK_EACH_ROW(catalog, notices, notice) {
        note(timeline, lk_timeline_text(timeline, "job %" PRId64 ", %.100s: %.4000s", notice->job, notice->kind ?: "",
                                        notice->text ?: ""));
        faults += notice->kind && strcmp(notice->kind, "annotation") == 0;
    }
    for (size_t i = 0; i < LK_CATALOG_COUNT(catalog, processes); i++)
        dropped += (uint64_t)MAX(LK_CATALOG_ROWS(catalog, processes)[i].dropped_events, 0);
    LK_EACH_ROW(catalog, modules, module) {
        incomplete += module->incomplete == 1 && module->module && strncmp(module->module, "DXT_", 4) == 0;
    }
    note_loss(timeline, untraced, "jobs that have no trace, and so no events (record them with lekha-run --trace)");
    note_loss(timeline, dropped, "events that were dropped during the run");
    note_loss(timeline, incomplete, "trace modules that the log marks as incomplete");
    note_loss(timeline, faults, "mistakes in annotations, which the log's notices name");
}

static void set_clock(struct lk_timeline *timeline)
{
    struct lk_timeline_store *store = timeline->store;
    uint32_t count = LK_THREAD_COUNT(timeline);
    uint64_t first = LK_NEVER;
    for (uint32_t i = 0; i < count; i++)
        first = MIN(first, LK_THREAD_AT(timeline, i)->begin);
    /* For ViTE, a nanosecond for each thread lets them begin in order. */
    store->shift =
        timeline->options.for_vite && timeline->options.has_window ? first - count : MIN(first, LK_TIME_BIAS);
    for (uint32_t i = 0; i < count; i++) {
        LK_THREAD_AT(timeline, i)->begin -= store->shift;
        LK_THREAD_AT(timeline, i)->end -= store->shift;
        timeline->length = MAX(timeline->length, LK_THREAD_AT(timeline, i)->end);
    }
    timeline->origin = MAX(store->first_start - (int64_t)(LK_TIME_BIAS - store->shift), -1);
}

/* The window is no part of the log's own selection, since the timeline cuts events to it. */
static void note_selection(struct lk_timeline *timeline)
{
    const struct lk_timeline_options *window = &timeline->options;
    const char *options = lk_selection_options_of(&timeline->log->catalog);
    if (!options && !window->has_window)
        return;
    const char *from = isfinite(window->from) ? lk_timeline_text(timeline, "%.12g", window->from) : "";
    const char *until = isfinite(window->until) ? lk_timeline_text(timeline, "%.12g", window->until) : "";
    note(timeline,
         lk_timeline_text(timeline, "selection:%s%s%s", options ? " " : "", options ?: "",
                          window->has_window ? lk_timeline_text(timeline, " --time %s:%s", from, until) : ""));
}

static enum lekha_status arrange(struct lk_timeline *timeline)
{
    struct lk_timeline_store *store = timeline->store;
    if (!store->traced.keys.count)
        return lk_fail(&timeline->log->error, LEKHA_INVALID,
                       "there is no trace to export, or the selection keeps none of it; record one with lekha-run "
                       "--trace, or with Darshan's DXT_ENABLE_IO_TRACE=1");
    uint32_t *threads = lk_arrange_threads(timeline);
    if (threads) {
        set_clock(timeline);
        lk_begin_snapshots(timeline);
        lk_pair_messages(timeline, threads);
        lk_finish_snapshots(timeline);
        lk_pair_openings(timeline, threads);
        lk_arrange_communicators(timeline);
        lk_sort_finish(&store->records);
        note_selection(timeline);
        note_jobs(timeline);
        note_loss(timeline, store->unusable, "events left out because their time or kind is invalid");
        note_loss(timeline, store->unpaired, "messages left out as their other side is not in the trace");
    }
    return store->error.status;
}

enum lekha_status lk_timeline_open(struct lk_timeline *timeline, struct lekha_log *log,
                                   const struct lk_timeline_options *options)
{
    struct lk_timeline_store *store = calloc(1, sizeof *store);
    *timeline = (struct lk_timeline){.log = log, .options = *options, .store = store};
    if (!store)
        return lk_no_memory(&log->error);
    lk_keep_freed_memory(KEPT_BUFFER_MIB, KEPT_HEAP_MIB);
    store->error.subject = log->error.subject;
    store->records = LK_RECORD_SORTER(struct lk_trace_record, 3, &store->error);
    store->transfers = LK_RECORD_SORTER(struct lk_transfer, 3, &store->error);
    store->openings = LK_RECORD_SORTER(struct lk_opening, 2, &store->error);
    lk_load_processes(timeline);
    enum lekha_status status = store->error.status ?: lk_load_definitions(timeline);
    status = status ?: lk_load_communicators(timeline);
    status = status ?: lk_load_events(timeline);
    status = status ?: arrange(timeline);
    return store->error.status == LEKHA_OK ? status : lk_pass_on(&log->error, &store->error);
}

void lk_timeline_close(struct lk_timeline *timeline)
{
    struct lk_timeline_store *store = timeline->store;
    if (!store)
        return;
    note_loss(timeline, store->cut,
              "calls or regions that were shortened because they ended after the one around them");
    struct lk_map *maps[] = {&timeline->processes,
                             &timeline->threads,
                             &timeline->functions,
                             &timeline->sources,
                             &timeline->counters,
                             &timeline->files,
                             &timeline->handles,
                             &timeline->communicators,
                             &timeline->function_groups,
                             &timeline->counter_groups,
                             &timeline->file_groups,
                             &timeline->source_files,
                             &timeline->comments,
                             &timeline->notes,
                             &store->ranks,
                             &store->sites,
                             &store->local_ranks,
                             &store->traced};
    for (size_t i = 0; i < LK_COUNT_OF(maps); i++)
        lk_map_free(maps[i]);
    lk_sort_free(&store->records);
    lk_sort_free(&store->transfers);
    lk_sort_free(&store->openings);
    lk_buffer_free(&store->uses);
    lk_buffer_free(&store->members);
    lk_mounts_free(&store->mounts);
    free(store->worlds);
    free(store->messages_in_flight);
    lk_arena_free(&store->texts);
    free(store);
    *timeline = (struct lk_timeline){0};
}
