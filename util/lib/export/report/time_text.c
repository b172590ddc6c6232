/* The table of elapsed time in the text report. */
#include "export/report/text.h"

static struct lk_sentence time_cell(const struct lk_job_summary *job, double seconds)
{
    if (seconds < 0 || job->run_time < 0)
        return lk_phrase("%s", lk_as_seconds(seconds).text);
    return lk_phrase("%s %4s", lk_as_seconds(seconds).text, lk_as_share_of_run(seconds, job->run_time).text);
}

static void add_load(struct lk_terminal *terminal, const struct lk_job_summary *job, const char *label,
                     const struct lk_rank_load *load)
{
    struct lk_sentence cells[LK_TIME_CLASSES];
    for (enum lk_time_class part = 0; part < LK_TIME_CLASSES; part++)
        cells[part] = time_cell(job, load->elapsed.seconds[part]);
    int64_t rank = load->rank;
    const char *member = rank >= job->ranks && job->helper_count ? "helper" : lk_rank_word(job, 1);
    LK_ROW(terminal, rank < 0 ? label : lk_phrase("%s (%s %jd)", label, member, (intmax_t)rank).text, cells[0].text,
           cells[1].text, cells[LK_TIME_METADATA].text, cells[LK_TIME_MPI].text, cells[LK_TIME_OTHER].text);
}

void lk_show_time(struct lk_terminal *terminal, const struct lk_report *report)
{
    const struct lk_job_summary *job = report->summary.jobs;
    if (report->summary.job_count != 1 || (!job->has_io_time && !job->has_mpi))
        return;
    lk_terminal_heading(terminal, "Where the time went");
    LK_ROW(terminal, "", "reading", "writing", "metadata", "MPI", "the rest");
    bool are_several = job->ranks > 1 || job->slowest_io.rank > 0;
    if (are_several && job->has_io_time)
        add_load(terminal, job, "most I/O", &job->slowest_io);
    if (job->ranks > 1 && job->has_mpi)
        add_load(terminal, job, "most MPI", &job->slowest_mpi);
    add_load(terminal, job, "mean", &job->mean);
    lk_terminal_table(terminal, are_several ? "lrrrrr" : "-rrrrr");
}
