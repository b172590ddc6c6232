/*
 * A selection leaves a note in the metadata of each job. So every output can name it, and a log that was written from
 * a selection gets the same report as the selection itself.
 */
#ifndef LK_QUERY_VIEWS_SELECTION_NOTE_H
#define LK_QUERY_VIEWS_SELECTION_NOTE_H

#include "query/views.h"

#include <math.h>

/* Only lk_select_for_summary sets this key, in a job whose figures it has cut to the window of time. */
#define LK_CUT_KEY "lekha_cut"

/* What all selections so far have left of one job. A zeroed one says that nothing was selected. */
struct lk_selection_note {
    const char *options;    /* The catalog's own text; or NULL. */
    struct lk_buffer ranks; /* struct lk_rank_range, united. */
    double from, until;
    bool has_ranks, has_times, lacks_files, is_cut;
};

/* A note for each job of the catalog, in its order; NULL if memory ran out. The notes of a job's pieces unite. */
struct lk_selection_note *lk_selection_notes_read(const struct lk_catalog *catalog);
void lk_selection_notes_free(struct lk_selection_note *notes, const struct lk_catalog *catalog);

/* The options of the first job that has a note; NULL if none has. */
const char *lk_selection_options_of(const struct lk_catalog *catalog);

/* Sorts a buffer of struct lk_rank_range, and joins the ranges that overlap or touch. */
void lk_unite_rank_ranges(struct lk_buffer *ranges);

/* How many of the ranks from `first` to `last` lie in such ranges. */
int64_t lk_count_ranks_in(const struct lk_buffer *united, int64_t first, int64_t last);

/* How many of them are kept. */
static inline int64_t lk_selection_note_count_ranks(const struct lk_selection_note *note, int64_t first, int64_t last)
{
    return note->has_ranks ? lk_count_ranks_in(&note->ranks, first, last) : last - first + 1;
}

/* Whether the selected time is all of the job's. */
static inline bool lk_window_holds_job(const struct lk_selection_note *note, const struct lk_jobs_row *job)
{
    return note->from <= 0 && note->until >= (job->run_time > 0 ? job->run_time : INFINITY);
}

/* Narrows the note of each job by a further selection. Sets catalog->failed if memory ran out. */
void lk_selection_notes_add(struct lk_catalog *catalog, const struct lk_selection *selection);

#endif
