/* The end of the text report: what the log does not show. */
#include "export/report/text.h"
#include "query/catalog.h"

bool lk_is_loss(const struct lk_caveat *caveat)
{
    return strcmp(caveat->kind, "damaged") == 0 || strcmp(caveat->kind, "lost") == 0;
}

/* Only our own runtime watches for everything, and only if no caveat says that some data is missing. */
const char *lk_reason_for_absence(const struct lk_summary *summary)
{
    bool saw_all = summary->job_count;
    for (const struct lk_job_summary *job = summary->jobs; job < summary->jobs + summary->job_count; job++) {
        if (summary->lacks_files || job->lacks_ranks || job->is_cut || job->covers_whole_run)
            return "not in the selection";
        saw_all &= lk_job_is_from(job->row, "lekha");
    }
    LK_EACH(const struct lk_caveat, caveat, summary->caveats)
        saw_all &= lk_notice_rank(caveat->kind) >= lk_notice_rank("unfinished");
    return saw_all ? "not used" : "not recorded";
}

void lk_show_caveats(struct lk_terminal *terminal, const struct lk_report *report)
{
    const struct lk_summary *summary = &report->summary;
    const struct {
        const char *name;
        bool is_recorded;
    } parts[] = {
        {"POSIX", summary->interfaces[LK_INTERFACE_POSIX].is_used},
        {"STDIO", summary->interfaces[LK_INTERFACE_STDIO].is_used},
        {"MPI-IO", summary->interfaces[LK_INTERFACE_MPIIO].is_used},
        {"HDF5", summary->interfaces[LK_INTERFACE_HDF5].is_used},
        {"MPI calls", summary->total.mpi_time >= 0},
        {"regions", summary->items[LK_REGIONS].size != 0},
    };
    char absent[LK_SENTENCE_SIZE] = "", *end = absent;
    for (size_t i = 0; i < LK_COUNT_OF(parts); i++)
        if (!parts[i].is_recorded)
            end = stpcpy(stpcpy(end, *absent ? ", " : ""), parts[i].name);
    const struct lk_excluded *excluded = &summary->excluded;
    bool has_excluded = excluded->calls > 0 || lk_both_directions(excluded->bytes) > 0;
    if (*absent || summary->caveats.size || has_excluded)
        lk_terminal_heading(terminal, "What the log does not show");
    LK_EACH(const struct lk_caveat, caveat, summary->caveats)
        if (strcmp(caveat->kind, "whole_run") != 0) /* That caveat is printed under the title. */
            lk_terminal_line(terminal, lk_is_loss(caveat) ? LK_ALERT : LK_PLAIN, 2, "%s: %s%s", caveat->kind,
                             caveat->text,
                             caveat->count > 1 ? lk_phrase(" (and %zu more)", caveat->count - 1).text : "");
    if (has_excluded)
        lk_terminal_line(terminal, LK_PLAIN, 2, "on excluded paths: %s call%s, %s read, %s written",
                         lk_as_count(excluded->calls).text, LK_PLURAL(excluded->calls),
                         lk_as_bytes(excluded->bytes[LEKHA_READ]).text, lk_as_bytes(excluded->bytes[LEKHA_WRITE]).text);
    if (*absent)
        lk_terminal_line(terminal, LK_PLAIN, 2, "%s: %s", lk_reason_for_absence(summary), absent);
}
