/* The report for the terminal, and its three-line form. */
#include "export/report/text.h"

#include "export/report/findings_section.h"
#include "export/report/mpi_sections.h"
#include "export/report/sites_section.h"
#include "export/report/variables_section.h"

#define LEAST_SHARE_IF_CROWDED 0.05

enum { SCREEN_LINES = 50, FEWEST_ROWS = 2 };

/* In the order in which they appear. A section writes nothing unless it matters to this run. */
/* clang-format off */
static lk_text_section *const sections[] = {
    lk_show_title,
    lk_show_headline,
    lk_show_in_flight,
    lk_show_time,
    lk_show_findings,
    lk_show_jobs,
    lk_show_interfaces,
    lk_show_top_files,
    lk_show_file_details,
    lk_show_variables,
    lk_show_communication,
    lk_show_sites,
    lk_show_top_regions,
    lk_show_caveats,
};
/* clang-format on */

struct lk_sentence lk_phrase(const char *format, ...)
{
    struct lk_sentence sentence;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence.text, sizeof sentence.text, format, arguments);
    va_end(arguments);
    return sentence;
}

bool lk_is_worth_room(const struct lk_report *report, double seconds)
{
    return !report->is_crowded || seconds < 0 || seconds >= LEAST_SHARE_IF_CROWDED * report->summary.total.run_time;
}

const char *lk_rank_word(const struct lk_job_summary *job, int64_t count)
{
    return job->has_ranks ? count == 1 ? "rank" : "ranks" : count == 1 ? "process" : "processes";
}

const char *lk_ranks_heading(const struct lk_summary *summary)
{
    for (size_t i = 0; i < summary->job_count; i++)
        if (summary->jobs[i].has_ranks)
            return "ranks";
    return "processes";
}

static size_t count_lines(const struct lk_text *text)
{
    size_t lines = 0;
    for (size_t i = 0; i < text->used; i++)
        lines += text->bytes[i] == '\n';
    return lines;
}

/* While the text is too long and still in its buffer, it is made again with fewer rows in each table. */
enum lekha_status lk_write_report_text(const struct lk_report *report, struct lk_output *output)
{
    const struct lk_summary *summary = &report->summary;
    size_t most_lines = SCREEN_LINES + (report->lists_jobs ? summary->job_count + summary->component_count : 0);
    uint64_t written = output->size;
    struct lk_report shown = *report;
    struct lk_terminal terminal;
    lk_terminal_open(&terminal, output);
    for (;; shown.top = (shown.top + 1) / 2) {
        for (size_t i = 0; i < LK_COUNT_OF(sections); i++)
            sections[i](&terminal, &shown);
        if (!report->fits_screen || shown.top <= FEWEST_ROWS || output->size != written ||
            count_lines(&terminal.text) <= most_lines)
            return lk_terminal_close(&terminal);
        terminal.text.used = 0;
        shown.is_crowded = true;
    }
}

enum lekha_status lk_write_report_brief(const struct lk_report *report, struct lk_output *output)
{
    const struct lk_summary *summary = &report->summary;
    struct lk_terminal terminal;
    lk_terminal_open(&terminal, output);
    terminal.width = 0;
    const char *failure = lk_first_failure(&terminal, summary);
    lk_terminal_line(&terminal, LK_PLAIN, 0, "lekha: %s%s%s", lk_headline(summary).text,
                     summary->selection ? " Selection: " : "", summary->selection ?: "");
    lk_terminal_line(&terminal, LK_PLAIN, 0, "lekha: %s%s%s", lk_volume(summary).text, failure ? " " : "",
                     failure ?: "");
    lk_show_verdict(&terminal, report);
    return lk_terminal_close(&terminal);
}
