/* The first lines of the text report: what was run, and how much of it was I/O. */
#include "export/report/text.h"

enum { MAX_COMMAND = 200 };

static struct lk_sentence time_in_io(const struct lk_summary *summary)
{
    const struct lk_component_summary *total = &summary->total;
    bool is_cut = false, is_rough = false;
    for (const struct lk_job_summary *job = summary->jobs; job < summary->jobs + summary->job_count; job++) {
        is_cut |= job->is_cut;
        is_rough |= job->has_overlap && job->io_time < lk_io_time(&job->slowest_io.load);
    }
    bool lacks_files = summary->lacks_files || total->covers_whole_run;
    struct lk_sentence subject =
        lk_phrase("%s took%s", lacks_files ? "The selected I/O" : "I/O", is_rough ? " an estimated" : "");
    if (total->run_time <= 0)
        return lk_phrase("%s %s", subject.text, lk_as_seconds(total->io_time).text);
    return lk_phrase("%s %s of the %s%s (%s of %s)", subject.text,
                     lk_as_share_of_run(total->io_time, total->run_time).text,
                     total->covers_whole_run ? "whole run"
                     : is_cut                ? "window"
                                             : "run",
                     LK_PLURAL(total->runs), lk_as_seconds(total->io_time).text, lk_as_seconds(total->run_time).text);
}

struct lk_sentence lk_headline(const struct lk_summary *summary)
{
    const struct lk_component_summary *total = &summary->total;
    const struct lk_job_summary *job = summary->jobs;
    if (total->io_time < 0 && total->bytes[LEKHA_READ] >= 0)
        return lk_phrase("The time of I/O was not recorded.");
    if (total->io_time < 0)
        return lk_phrase("%s", summary->selection ? "The selection holds no I/O." : "No I/O was recorded.");
    struct lk_sentence taken = time_in_io(summary);
    struct lk_quantity ranks = lk_as_count((double)job->ranks);
    if (summary->job_count > 1 && total->runs == 1)
        return lk_phrase("%s on the slowest rank of %zu coupled jobs.", taken.text, summary->job_count);
    if (summary->job_count > 1)
        return lk_phrase("%s, on the slowest rank of each of %zu jobs.", taken.text, summary->job_count);
    if (lk_is_helper(job, job->slowest_io.rank))
        return lk_phrase("%s in %s other than the ranks.", taken.text,
                         job->helper_count > 1 ? "processes" : "a process");
    if (job->ranks == 1)
        return lk_phrase("%s.", taken.text);
    if (!job->has_ranks)
        return lk_phrase("%s, counting all %s processes.", taken.text, ranks.text);
    if (job->lacks_ranks)
        return lk_phrase("%s on the slowest of the selected ranks.", taken.text);
    if (summary->lacks_files || job->is_cut || job->covers_whole_run)
        return lk_phrase("%s on the slowest of %s ranks.", taken.text, ranks.text);
    return lk_phrase("%s on the slowest rank; %s of %s ranks active.", taken.text,
                     lk_as_count((double)job->active_ranks).text, ranks.text);
}

struct lk_sentence lk_volume(const struct lk_summary *summary)
{
    const struct lk_component_summary *total = &summary->total;
    size_t files = LK_ITEM_COUNT(summary->items[LK_FILES], struct lk_item);
    struct lk_sentence mpi = {""};
    if (total->mpi_time >= 0)
        mpi = lk_phrase(" MPI took %s (%s)%s.", lk_as_seconds(total->mpi_time).text,
                        lk_as_share_of_run(total->mpi_time, total->run_time).text,
                        total->ranks > 1 ? " on the rank with the most" : "");
    if (total->bytes[LEKHA_READ] < 0)
        return lk_phrase("Bytes read and written: not recorded.%s", mpi.text);
    struct lk_sentence where = lk_phrase(" in %s file%s", lk_as_count((double)files).text, LK_PLURAL(files));
    return lk_phrase("Read %s and wrote %s%s.%s", lk_as_bytes(total->bytes[LEKHA_READ]).text,
                     lk_as_bytes(total->bytes[LEKHA_WRITE]).text,
                     files && summary->component_count == 1 ? where.text : "", mpi.text);
}

void lk_show_title(struct lk_terminal *terminal, const struct lk_report *report)
{
    const struct lk_summary *summary = &report->summary;
    const struct lk_job_summary *job = summary->jobs;
    if (summary->job_count != 1) {
        lk_terminal_line(terminal, LK_BOLD, 0, "%s: %zu jobs of %zu component%s", summary->log->path,
                         summary->job_count, summary->component_count, LK_PLURAL(summary->component_count));
        return;
    }
    const char *command = job->row->command && *job->row->command ? job->row->command : summary->components->name;
    int shown = (int)strnlen(command, MAX_COMMAND);
    while (shown && (command[shown] & 0xc0) == 0x80)
        shown--;
    lk_terminal_line(terminal, LK_BOLD, 0, "%s: %.*s%s", summary->log->path, shown, command,
                     command[shown] ? "..." : "");
    struct lk_sentence ranks = lk_phrase("%s", lk_as_count((double)summary->total.ranks).text);
    if (job->ranks < job->rank_limit || job->is_empty)
        ranks = lk_phrase("%s of %s", ranks.text, lk_as_count((double)job->rank_limit).text);
    struct lk_sentence ending = lk_ending(job->outcome.main);
    lk_terminal_line(terminal, LK_DIM, 0, "%s %s, run time %s, %s%sstart %s%s, recorded by %s", ranks.text,
                     lk_rank_word(job, job->rank_limit), lk_as_seconds(lk_job_run_time(job->row)).text, ending.text,
                     *ending.text ? ", " : "", lk_as_date(job->row->start_sec).text,
                     job->row->start_sec > 0 ? " UTC" : "", job->row->source ?: "an unknown profiler");
}

static void show_selection(struct lk_terminal *terminal, const struct lk_summary *summary)
{
    const double *bytes = summary->window_bytes;
    lk_terminal_line(terminal, LK_BOLD, 0, "Selection: %s", summary->selection);
    if (summary->total.covers_whole_run)
        lk_terminal_line(terminal, LK_ALERT, 0,
                         "Without a trace, the window only chooses the files that were in use in it. Their times, "
                         "calls, bytes and findings cover the whole run. For exact figures, record with --trace.");
    if (bytes[LEKHA_READ] >= 0)
        lk_terminal_line(terminal, LK_PLAIN, 0, "By the heatmap, about %s were read and %s written in the window.",
                         lk_as_bytes(bytes[LEKHA_READ]).text, lk_as_bytes(bytes[LEKHA_WRITE]).text);
}

void lk_show_headline(struct lk_terminal *terminal, const struct lk_report *report)
{
    const struct lk_summary *summary = &report->summary;
    if (summary->selection)
        show_selection(terminal, summary);
    if (lekha_damage(summary->log, 0))
        lk_terminal_line(terminal, LK_ALERT, 0, "The input is damaged. This is a report of its intact part.");
    else if (summary->caveats.size && lk_is_loss(LK_ITEMS(summary->caveats, struct lk_caveat)))
        lk_terminal_line(terminal, LK_ALERT, 0, "Some data was lost, so the figures below may be too low.");
    lk_show_failures(terminal, summary, "");
    lk_terminal_heading(terminal, "%s", lk_headline(summary).text);
    lk_terminal_line(terminal, LK_PLAIN, 0, "%s", lk_volume(summary).text);
}
