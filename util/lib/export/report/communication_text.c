/* Waiting and transfer in MPI, and the sizes of messages, in the text report. */
#include "export/report/mpi_sections.h"

/* The section appears for a job whose mean rank spent this share of the run in MPI, in a log of a few jobs. */
#define LEAST_MPI_SHARE 0.05
#define LEAST_MPI_SECONDS 0.1
enum { MAX_JOBS = 3 };

/* A late rank is named if the waiting is this share of the MPI time, and it caused this share of the waiting. */
#define LEAST_WAITING_SHARE 0.05
#define LEAST_BLAME_SHARE 0.1

static bool matters(const struct lk_job_summary *job)
{
    double seconds = job->communication.waiting + job->communication.transfer;
    return job->communication.source != LK_WAITING_UNKNOWN &&
           seconds >= fmax(LEAST_MPI_SHARE * job->run_time, LEAST_MPI_SECONDS);
}

/* The period is given if it is well short of the run. */
static const char *describe_late_rank(struct lk_arena *texts, const struct lk_summary *summary,
                                      const struct lk_job_summary *job, const struct lk_late_rank *late)
{
    const struct lk_job_summary *own = &summary->jobs[late->job];
    struct lk_sentence period = lk_phrase("%s", "");
    if (late->from >= 0 && late->until - late->from < job->run_time * 2 / 3)
        period = lk_phrase(", from %s to %s", lk_as_seconds(late->from).text, lk_as_seconds(late->until).text);
    return lk_arena_format(texts, "rank %jd%s%s (%s%s)", (intmax_t)late->rank, own == job ? "" : " of ",
                           own == job ? "" : summary->components[own->component].name,
                           lk_as_share(late->seconds, job->communication.waiting).text, period.text)
               ?: "";
}

static void show_late_ranks(struct lk_terminal *terminal, const struct lk_summary *summary,
                            const struct lk_job_summary *job)
{
    const struct lk_communication *mpi = &job->communication;
    if (!mpi->late_count || mpi->waiting < LEAST_WAITING_SHARE * (mpi->waiting + mpi->transfer) ||
        mpi->late->seconds * (double)mpi->main_late_ranks < LEAST_BLAME_SHARE * mpi->waiting)
        return;
    const char *list = "";
    int64_t named = 0;
    for (const struct lk_late_rank *late = mpi->late; late < mpi->late + mpi->late_count; late++)
        if (!named || late->seconds >= LEAST_BLAME_SHARE * mpi->waiting)
            list = lk_arena_format(&terminal->texts, "%s%s%s", list, named++ ? ", " : "",
                                   describe_late_rank(&terminal->texts, summary, job, late))
                       ?: "";
    struct lk_sentence spread = lk_phrase("; three quarters of the waiting is spread over %s ranks",
                                          lk_as_count((double)mpi->main_late_ranks).text);
    lk_terminal_line(terminal, LK_PLAIN, 2, "Waited for %s%s", list, mpi->main_late_ranks > named ? spread.text : "");
}

/* Only the bins that any message is in get a column. */
static void show_sizes(struct lk_terminal *terminal, const struct lk_communication *mpi)
{
    static const char *const titles[LK_MESSAGE_KINDS] = {"messages", "collectives"};
    static const char *const limits[LK_SIZE_BINS] = {"100 B", "1 KiB",  "10 KiB",  "100 KiB", "1 MiB",
                                                     "4 MiB", "10 MiB", "100 MiB", "1 GiB",   "more"};
    const char *cells[LK_SIZE_BINS + 2] = {"size up to"};
    char columns[LK_SIZE_BINS + 2] = "l";
    double totals[LK_MESSAGE_KINDS] = {0};
    for (int bin = 0; bin < LK_SIZE_BINS; bin++) {
        cells[bin + 1] = limits[bin];
        columns[bin + 1] = mpi->sizes[LK_POINT_TO_POINT][bin] + mpi->sizes[LK_COLLECTIVE_PARTS][bin] > 0 ? 'r' : '-';
        for (int kind = 0; kind < LK_MESSAGE_KINDS; kind++)
            totals[kind] += mpi->sizes[kind][bin];
    }
    if (totals[LK_POINT_TO_POINT] + totals[LK_COLLECTIVE_PARTS] <= 0)
        return;
    lk_terminal_row(terminal, cells);
    for (int kind = 0; kind < LK_MESSAGE_KINDS; kind++) {
        struct lk_quantity counts[LK_SIZE_BINS];
        cells[0] = titles[kind];
        for (int bin = 0; bin < LK_SIZE_BINS; bin++) {
            counts[bin] = lk_as_count(mpi->sizes[kind][bin]);
            cells[bin + 1] = counts[bin].text;
        }
        if (totals[kind] > 0)
            lk_terminal_row(terminal, cells);
    }
    lk_terminal_table(terminal, columns);
}

void lk_show_communication(struct lk_terminal *terminal, const struct lk_report *report)
{
    static const char *const sources[] = {[LK_WAITING_FROM_SUMS] = "estimated from the calls' times",
                                          [LK_WAITING_FROM_SAMPLES] = "estimated from samples",
                                          [LK_WAITING_FROM_TRACE] = "from the trace"};
    const struct lk_summary *summary = &report->summary;
    for (size_t i = 0; i < summary->job_count && summary->job_count <= MAX_JOBS; i++) {
        const struct lk_job_summary *job = &summary->jobs[i];
        const struct lk_communication *mpi = &job->communication;
        if (!matters(job))
            continue;
        lk_terminal_heading(terminal, "MPI%s%s, mean rank: %s waiting for other ranks, %s transfer (%s)",
                            summary->job_count > 1 ? " of " : "",
                            summary->job_count > 1 ? summary->components[job->component].name : "",
                            lk_as_seconds(mpi->waiting).text, lk_as_seconds(mpi->transfer).text, sources[mpi->source]);
        show_late_ranks(terminal, summary, job);
        show_sizes(terminal, mpi);
    }
}
