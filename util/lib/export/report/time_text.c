/* The table of elapsed time in the text report. */
#include "export/report/text.h"

#include <sys/param.h>

#define LEAST_SHARE 0.005 /* Of the run. A class that has less in every row gets no column. */

enum { MAX_ROWS = 8, MAX_COLUMNS_WITH_SECONDS = 6 };

const char *const lk_time_class_names[LK_TIME_CLASSES] = {
    "reading", "writing", "syncs", "metadata", "MPI", "start-up", "CPU", "waiting for a CPU", "other waiting"};

struct time_row {
    const char *label;
    const struct lk_elapsed *elapsed;
    double run_time;
};

static struct lk_sentence time_cell(double seconds, double run_time, bool has_room)
{
    if (seconds < 0)
        return lk_phrase("-");
    if (run_time <= 0)
        return lk_phrase("%s", lk_as_seconds(seconds).text);
    struct lk_quantity share = lk_as_share_of_run(seconds, run_time);
    return has_room ? lk_phrase("%s %4s", lk_as_seconds(seconds).text, share.text) : lk_phrase("%s", share.text);
}

static void show_rows(struct lk_terminal *terminal, const char *heading, const struct time_row *rows, size_t count)
{
    char columns[LK_TIME_CLASSES + 2] = "l---------";
    const char *cells[LK_TIME_CLASSES + 2] = {""};
    int shown = 0;
    for (int class = 0; class < LK_TIME_CLASSES; class ++) {
        cells[1 + class] = lk_time_class_names[class];
        for (const struct time_row *row = rows; row < rows + count; row++)
            if (row->elapsed->seconds[class] > 0 && row->elapsed->seconds[class] >= LEAST_SHARE * row->run_time)
                columns[1 + class] = 'r';
        shown += columns[1 + class] == 'r';
    }
    if (!shown)
        return;
    for (const struct time_row *row = rows; row < rows + count; row++)
        if (row->elapsed->seconds[LK_TIME_CPU] < 0)
            cells[1 + LK_TIME_OTHER] = "the rest";
    columns[0] = *rows->label ? 'l' : '-';
    lk_terminal_heading(terminal, "%s", heading);
    lk_terminal_row(terminal, cells);
    for (const struct time_row *row = rows; row < rows + count; row++) {
        struct lk_sentence texts[LK_TIME_CLASSES];
        cells[0] = row->label;
        for (int class = 0; class < LK_TIME_CLASSES; class ++) {
            texts[class] = time_cell(row->elapsed->seconds[class], row->run_time, shown <= MAX_COLUMNS_WITH_SECONDS);
            cells[1 + class] = texts[class].text;
        }
        lk_terminal_row(terminal, cells);
    }
    lk_terminal_table(terminal, columns);
}

static struct lk_sentence label_of(const struct lk_job_summary *job, const char *label, int64_t rank)
{
    if (lk_is_helper(job, rank))
        return lk_phrase("%s (helpers)", label);
    return rank < 0 ? lk_phrase("%s", label) : lk_phrase("%s (rank %jd)", label, (intmax_t)rank);
}

static void show_job(struct lk_terminal *terminal, const struct lk_job_summary *job, const char *heading)
{
    struct lk_sentence io = label_of(job, "most I/O", job->slowest_io.rank);
    struct lk_sentence mpi = label_of(job, "most MPI", job->slowest_mpi.rank);
    struct time_row rows[3];
    size_t count = 0;
    bool has_several = job->has_ranks && job->ranks > 1;
    if ((has_several && job->io_time > 0 && job->io_time >= LEAST_SHARE * job->run_time) ||
        lk_is_helper(job, job->slowest_io.rank))
        rows[count++] = (struct time_row){io.text, &job->slowest_io.elapsed, job->run_time};
    if (has_several && job->mpi_time > 0 && job->mpi_time >= LEAST_SHARE * job->run_time)
        rows[count++] = (struct time_row){mpi.text, &job->slowest_mpi.elapsed, job->run_time};
    rows[count] = (struct time_row){has_several || count ? "mean" : "", &job->mean.elapsed, job->run_time};
    show_rows(terminal, heading, rows, count + 1);
    if (has_several)
        lk_terminal_line(terminal, LK_DIM, 2,
                         "Below, a time is that of the slowest rank unless it is called a mean or a sum.");
}

static void show_components(struct lk_terminal *terminal, const struct lk_summary *summary, const char *heading)
{
    struct time_row rows[MAX_ROWS] = {{"all jobs", &summary->total.elapsed, summary->total.run_time}};
    size_t count = summary->component_count <= MAX_ROWS ? summary->component_count : 0;
    for (size_t i = 0; i < count; i++) {
        const struct lk_component_summary *component = &summary->components[i];
        rows[i] = (struct time_row){component->name, &component->elapsed, component->run_time};
    }
    show_rows(terminal, heading, rows, MAX(count, 1));
}

void lk_show_time(struct lk_terminal *terminal, const struct lk_report *report)
{
    const struct lk_summary *summary = &report->summary;
    const struct lk_component_summary *total = &summary->total;
    struct lk_sentence heading = lk_phrase(
        "Where the time went%s%s%s", summary->job_count > 1 ? ", on the mean rank" : "",
        total->covers_whole_run ? ", in the whole run" : "", total->is_time_estimated ? " (estimated from sums)" : "");
    if (total->io_time < 0 && total->mpi_time < 0)
        return;
    if (summary->job_count == 1)
        show_job(terminal, summary->jobs, heading.text);
    else
        show_components(terminal, summary, heading.text);
}
