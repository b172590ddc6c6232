/* The first lines of the text report: what was run, and how much of it was I/O. */
#include "export/report/text.h"

enum { MAX_COMMAND = 200 };

static struct lk_sentence time_in_io(const struct lk_component_summary *total)
{
    if (total->run_time < 0)
        return lk_phrase("I/O took %s", lk_as_seconds(total->io_time).text);
    return lk_phrase("I/O took %s of the run%s (%s of %s)", lk_as_share_of_run(total->io_time, total->run_time).text,
                     LK_PLURAL(total->jobs), lk_as_seconds(total->io_time).text, lk_as_seconds(total->run_time).text);
}

struct lk_sentence lk_headline(const struct lk_summary *summary)
{
    const struct lk_component_summary *total = &summary->total;
    const struct lk_job_summary *job = summary->jobs;
    if (total->io_time < 0)
        return lk_phrase("%s",
                         total->bytes[LEKHA_READ] < 0 ? "No I/O was recorded." : "The time of I/O was not recorded.");
    struct lk_sentence taken = time_in_io(total);
    if (summary->job_count > 1)
        return lk_phrase("%s, on the slowest rank of each of %zu jobs.", taken.text, summary->job_count);
    if (job->slowest_io.rank >= job->ranks && job->helper_count)
        return lk_phrase("%s in a process beside the ranks.", taken.text);
    if (job->ranks == 1)
        return lk_phrase("%s.", taken.text);
    return lk_phrase("%s on the slowest %s; %s of %s %s active.", taken.text, lk_rank_word(job, 1),
                     lk_as_count((double)job->active_ranks).text, lk_as_count((double)job->ranks).text,
                     lk_rank_word(job, job->ranks));
}

struct lk_sentence lk_volume(const struct lk_summary *summary)
{
    const struct lk_component_summary *total = &summary->total;
    size_t files = LK_ITEM_COUNT(summary->items[LK_FILES], struct lk_item);
    struct lk_sentence mpi = total->mpi_time < 0
                                 ? lk_phrase("%s", "")
                                 : lk_phrase(" MPI took up to %s (%s).", lk_as_seconds(total->mpi_time).text,
                                             lk_as_share_of_run(total->mpi_time, total->run_time).text);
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
    lk_terminal_line(terminal, LK_DIM, 0, "%s %s, run time %s, start %s%s, recorded by %s",
                     lk_as_count((double)job->ranks).text, lk_rank_word(job, job->ranks),
                     lk_as_seconds(job->run_time).text, lk_as_date(job->row->start_sec).text,
                     job->row->start_sec > 0 ? " UTC" : "", job->row->source ?: "an unknown profiler");
}

void lk_show_headline(struct lk_terminal *terminal, const struct lk_report *report)
{
    const struct lk_summary *summary = &report->summary;
    if (lekha_damage(summary->log, 0))
        lk_terminal_line(terminal, LK_ALERT, 0, "The input is damaged. This is a report of its intact part.");
    else if (summary->caveats.size && lk_is_loss(LK_ITEMS(summary->caveats, struct lk_caveat)))
        lk_terminal_line(terminal, LK_ALERT, 0, "Some data was lost, so the figures below may be too low.");
    lk_terminal_heading(terminal, "%s", lk_headline(summary).text);
    lk_terminal_line(terminal, LK_PLAIN, 0, "%s", lk_volume(summary).text);
}
