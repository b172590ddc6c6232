/* The report of an archive and the comparison of two periods, for the terminal. */
#include "base/user_name.h"
#include "export/archive.h"
#include "export/report/text.h"

#include <stdio.h>
#include <sys/param.h>
#include <time.h>

enum { REMEDIES_SHOWN = 3, JOBS_ALIGNED_AT_ONCE = 10000 };

#define LEAST_HOURS 0.001

const char *const lk_group_key_names[] = {"user", "program", "filesystem", "component", "day", "week", "month", NULL};

struct lk_quantity lk_as_user(int64_t uid)
{
    struct lk_quantity name = {"unknown"};
    const char *user = lk_user_name(uid);
    if (user)
        snprintf(name.text, sizeof name.text, "%s", user);
    else if (uid >= 0)
        snprintf(name.text, sizeof name.text, "%jd", (intmax_t)uid);
    return name;
}

struct lk_quantity lk_as_period(int64_t start, unsigned keys)
{
    struct lk_quantity period = {"unknown"};
    struct tm date;
    if (start >= 0 && gmtime_r(&(time_t){start}, &date))
        strftime(period.text, sizeof period.text,
                 keys & LK_BY_MONTH  ? "%Y-%m"
                 : keys & LK_BY_WEEK ? "%G-W%V"
                                     : "%F",
                 &date);
    return period;
}

static struct lk_quantity as_day(double seconds)
{
    return lk_as_period(seconds >= 0 && seconds < 1e11 ? (int64_t)seconds : LK_UNKNOWN, LK_BY_DAY);
}

static struct lk_quantity as_hours(double hours)
{
    struct lk_quantity text = lk_as_count(hours < 0 ? hours : round(hours));
    if (hours >= 0 && hours < 100)
        snprintf(text.text, sizeof text.text,
                 hours && hours < LEAST_HOURS ? "<0.001"
                 : hours < 1                  ? "%.3f"
                                              : "%.1f",
                 hours);
    return text;
}

static struct lk_quantity as_change(double before, double after)
{
    struct lk_quantity text = {"-"};
    if (before > 0 && after >= 0) {
        double percent = round(100 * (after - before) / before);
        snprintf(text.text, sizeof text.text, percent ? "%+.0f%%" : "%.0f%%", percent ?: 0);
    }
    return text;
}

static struct lk_quantity as_change_of_hours(double hours)
{
    struct lk_quantity text = {"~0"};
    if (fabs(hours) >= LEAST_HOURS)
        snprintf(text.text, sizeof text.text, "%c%.20s", hours < 0 ? '-' : '+', as_hours(fabs(hours)).text);
    return text;
}

static void show_total(struct lk_terminal *terminal, const struct lk_archive_report *report, const char *selection)
{
    const struct lk_job_group *total = &report->total;
    lk_terminal_line(terminal, LK_BOLD, 0, "%s: %s job%s, from %s to %s", report->index->path,
                     lk_as_count(total->jobs).text, LK_PLURAL(total->jobs), as_day(total->starts.from).text,
                     as_day(total->starts.until).text);
    if (selection)
        lk_terminal_line(terminal, LK_PLAIN, 2, "Selected by %s", selection);
    lk_terminal_line(terminal, LK_PLAIN, 2, "Node hours: %s, of which I/O%s took %s. Read: %s. Written: %s.",
                     as_hours(total->node_hours).text,
                     report->filter->filesystems.size ? " on the selected file systems" : "",
                     lk_as_share(total->io_node_hours, total->node_hours).text,
                     lk_as_bytes(total->bytes[LEKHA_READ]).text, lk_as_bytes(total->bytes[LEKHA_WRITE]).text);
    if (report->wants_counts)
        lk_show_job_counts(terminal, &report->counts);
}

static void show_more(struct lk_terminal *terminal, size_t count, size_t shown)
{
    if (count > shown)
        lk_terminal_line(terminal, LK_DIM, 2, "and %s more; --top all shows them",
                         lk_as_count((double)(count - shown)).text);
}

static void show_grouping(struct lk_terminal *terminal, const struct lk_grouping_of_jobs *grouping, size_t top)
{
    unsigned keys = grouping->keys;
    char title[80] = "", columns[] = "-----rrrrrr", *end = title;
    const char *period = "";
    for (int i = 0; lk_group_key_names[i]; i++) {
        if (!(keys >> i & 1))
            continue;
        end += sprintf(end, "%s%s", end == title ? "" : " and ",
                       1U << i == LK_BY_FILESYSTEM ? "file system" : lk_group_key_names[i]);
        period = 1U << i & LK_BY_PERIOD ? lk_group_key_names[i] : period;
        columns[1U << i & LK_BY_PERIOD ? 0 : i + 1] = 'l';
    }
    lk_terminal_heading(terminal, "By %s", title);
    LK_ROW(terminal, period, "user", "program", "file system", "component", "jobs", "node hours", "in I/O", "share",
           "read", "written");
    size_t shown = 0, in_period = 0;
    LK_EACH(const struct lk_job_group, group, grouping->groups.items) {
        in_period = shown && group->period == group[-1].period ? in_period + 1 : 0;
        if (in_period >= top)
            continue;
        LK_ROW(terminal, lk_as_period(group->period, keys).text, lk_as_user(group->uid).text,
               group->program ?: "unknown", group->mount ?: "other", group->component ?: "",
               lk_as_count(group->jobs).text, as_hours(group->node_hours).text, as_hours(group->io_node_hours).text,
               lk_as_share(group->io_node_hours, group->node_hours).text, lk_as_bytes(group->bytes[LEKHA_READ]).text,
               lk_as_bytes(group->bytes[LEKHA_WRITE]).text);
        shown++;
    }
    lk_terminal_table(terminal, columns);
    show_more(terminal, grouping->groups.keys.count, shown);
}

static void show_findings(struct lk_terminal *terminal, const struct lk_archive_report *report, size_t top)
{
    const struct lk_finding_cost *costs = LK_MAP_ITEMS(report->findings, struct lk_finding_cost);
    size_t count = MIN(report->findings.keys.count, top);
    lk_terminal_heading(terminal,
                        count ? "Findings, by the node hours that their remedies should save" : "Findings: none");
    if (!count)
        return;
    LK_ROW(terminal, "node hours", "jobs", "program", "finding", "costliest job");
    for (const struct lk_finding_cost *cost = costs; cost < costs + count; cost++)
        LK_ROW(terminal, as_hours(cost->node_hours).text, lk_as_count(cost->jobs).text, cost->program ?: "unknown",
               cost->title ?: cost->kind, cost->log ?: "");
    lk_terminal_table(terminal, "rrlll");
    show_more(terminal, report->findings.keys.count, count);
    for (const struct lk_finding_cost *cost = costs; cost < costs + MIN(count, REMEDIES_SHOWN); cost++)
        lk_terminal_line(terminal, LK_PLAIN, 2, "%s in %s%s%s: %s", cost->title ?: cost->kind,
                         cost->program ?: "unknown", cost->site ? ", from " : "", cost->site ?: "", cost->remedy ?: "");
}

static void show_like_runs(struct lk_terminal *terminal, const struct lk_buffer *list, size_t top, bool shows_date)
{
    size_t count = LK_ITEM_COUNT(*list, struct lk_like_runs);
    LK_ROW(terminal, "program", "user", "ranks", "since", "runs", "median run time", "change", "median I/O time",
           "node hours");
    for (size_t i = 0; i < MIN(count, top); i++) {
        const struct lk_like_runs *like = &LK_ITEMS(*list, struct lk_like_runs)[i];
        const double *before = like->medians[LK_BEFORE], *after = like->medians[LK_AFTER];
        LK_ROW(
            terminal, like->program, lk_as_user(like->uid).text, lk_as_count((double)like->ranks).text,
            as_day(like->changed_at).text, lk_phrase("%.0f -> %.0f", like->runs[LK_BEFORE], like->runs[LK_AFTER]).text,
            lk_phrase("%s -> %s", lk_as_seconds(before[LK_METRIC_TIME]).text, lk_as_seconds(after[LK_METRIC_TIME]).text)
                .text,
            as_change(before[LK_METRIC_TIME], after[LK_METRIC_TIME]).text,
            lk_phrase("%s -> %s", lk_as_seconds(before[LK_METRIC_IO_TIME]).text,
                      lk_as_seconds(after[LK_METRIC_IO_TIME]).text)
                .text,
            as_change_of_hours(like->node_hours).text);
    }
    lk_terminal_table(terminal, shows_date ? "llrlrrrrr" : "llr-rrrrr");
    show_more(terminal, count, top);
}

static struct lk_sentence describe_reason(const struct lk_unlike_runs *unlike)
{
    bool has_before = unlike->runs[LK_BEFORE] > 0, has_after = unlike->runs[LK_AFTER] > 0;
    if (unlike->reason == LK_UNFINISHED)
        return lk_phrase("did not finish");
    if (!unlike->program)
        return lk_phrase("the program is unknown");
    if (unlike->reason == LK_ONE_SIDE)
        return lk_phrase("no finished run with these ranks in %s", has_before ? "B" : "A");
    if (has_before && has_after)
        return lk_phrase("the bytes moved differ: %s -> %s", lk_as_bytes(unlike->bytes[LK_BEFORE]).text,
                         lk_as_bytes(unlike->bytes[LK_AFTER]).text);
    return lk_phrase("no run in %s moved about %s", has_before ? "B" : "A",
                     lk_as_bytes(unlike->bytes[has_before ? LK_BEFORE : LK_AFTER]).text);
}

static void show_unlike_runs(struct lk_terminal *terminal, const struct lk_buffer *list, size_t top)
{
    size_t count = LK_ITEM_COUNT(*list, struct lk_unlike_runs);
    if (!count)
        return;
    lk_terminal_heading(terminal, "Runs that cannot be compared");
    LK_ROW(terminal, "program", "user", "ranks", "runs", "median run time", "why");
    for (size_t i = 0; i < MIN(count, top); i++) {
        const struct lk_unlike_runs *unlike = &LK_ITEMS(*list, struct lk_unlike_runs)[i];
        LK_ROW(terminal, unlike->program ?: "unknown", lk_as_user(unlike->uid).text,
               lk_as_count((double)unlike->ranks).text,
               lk_phrase("%.0f -> %.0f", unlike->runs[LK_BEFORE], unlike->runs[LK_AFTER]).text,
               lk_phrase("%s -> %s", unlike->runs[LK_BEFORE] ? lk_as_seconds(unlike->seconds[LK_BEFORE]).text : "none",
                         unlike->runs[LK_AFTER] ? lk_as_seconds(unlike->seconds[LK_AFTER]).text : "none")
                   .text,
               describe_reason(unlike).text);
    }
    lk_terminal_table(terminal, "llrrrl");
    show_more(terminal, count, top);
}

struct job_listing {
    struct lk_terminal *terminal;
    bool has_path;
    size_t count, uncertain;
};

static void add_job_line(void *context, const struct lk_listed_job *job)
{
    struct job_listing *listing = context;
    const struct lk_job_totals_row *row = &job->totals;
    if (listing->count && listing->count % JOBS_ALIGNED_AT_ONCE == 0)
        lk_terminal_table(listing->terminal, "rllrrrrrll");
    if (listing->count++ % JOBS_ALIGNED_AT_ONCE == 0)
        LK_ROW(listing->terminal, "job id", "start (UTC)", "user", "ranks", "run time", "I/O",
               listing->has_path ? "read there" : "read", listing->has_path ? "written there" : "written", "program",
               "log");
    listing->uncertain += job->is_uncertain;
    double read = listing->has_path ? job->touched_bytes[LEKHA_READ] : (double)row->bytes_read;
    double written = listing->has_path ? job->touched_bytes[LEKHA_WRITE] : (double)row->bytes_written;
    LK_ROW(listing->terminal, row->job_id < 0 ? "-" : lk_phrase("%jd", (intmax_t)row->job_id).text,
           lk_as_date(row->start < 1e11 ? (int64_t)row->start : LK_UNKNOWN).text, lk_as_user(row->uid).text,
           lk_as_count((double)row->ranks).text, lk_as_seconds(row->run_seconds).text,
           lk_as_share_of_run(row->io_seconds, row->run_seconds).text,
           job->is_uncertain ? "perhaps" : lk_as_bytes(read).text,
           job->is_uncertain ? "perhaps" : lk_as_bytes(written).text, row->program ?: "unknown", row->log ?: "");
}

static enum lekha_status show_jobs(struct lk_terminal *terminal, const struct lk_archive_report *report)
{
    struct job_listing listing = {terminal, .has_path = report->filter->touched};
    lk_terminal_heading(terminal, "Jobs");
    enum lekha_status status = lk_archive_list_jobs(report->index, report->filter, add_job_line, &listing);
    if (listing.count)
        lk_terminal_table(terminal, "rllrrrrrll");
    if (listing.uncertain)
        lk_terminal_line(terminal, LK_DIM, 2,
                         "\"perhaps\": the job used many files in a folder above the path, which are not listed one by "
                         "one. To be sure, run lekha-report --path on its log.");
    return status;
}

static void show_caveats(struct lk_terminal *terminal, const struct lk_archive_report *report)
{
    if (report->bad_logs || report->pending || report->notices.keys.count)
        lk_terminal_heading(terminal, "Limits");
    if (report->pending)
        lk_terminal_line(terminal, LK_ALERT, 2,
                         "%zu job%s may lack some logs, since lekha-index has not finished; run it again.",
                         report->pending, LK_PLURAL(report->pending));
    if (report->bad_logs)
        lk_terminal_line(terminal, LK_ALERT, 2, "Logs that are damaged or cannot be read: %zu.%s", report->bad_logs,
                         strcmp(report->index->storage.format, "index") == 0
                             ? " lekha-query 'SELECT path, cause FROM logs' lists the causes."
                             : "");
    LK_EACH(const struct lk_caveat, kind, report->notices.items)
        lk_terminal_line(terminal, LK_PLAIN, 2, "Jobs with a notice of the kind %s: %s", kind->kind,
                         lk_as_count((double)kind->count).text);
}

static enum lekha_status show_sections(struct lk_terminal *terminal, const struct lk_archive_report *report,
                                       const struct lk_archive_layout *layout)
{
    show_total(terminal, report, layout->selection);
    for (int i = 0; i < LK_MAX_GROUPINGS; i++)
        if (report->groupings[i].keys)
            show_grouping(terminal, &report->groupings[i], layout->top);
    if (report->wants_findings)
        show_findings(terminal, report, layout->top);
    if (report->wants_slower)
        lk_terminal_heading(terminal, "Comparable runs that got slower%s", report->slower.size ? "" : ": none");
    if (report->slower.size)
        show_like_runs(terminal, &report->slower, layout->top, true);
    return layout->lists_jobs ? show_jobs(terminal, report) : LEKHA_OK;
}

enum lekha_status lk_write_archive_text(const struct lk_archive_report *report, const struct lk_archive_layout *layout,
                                        struct lk_output *output)
{
    struct lk_terminal terminal;
    lk_terminal_open(&terminal, output);
    enum lekha_status status = report->total.jobs ? show_sections(&terminal, report, layout) : LEKHA_OK;
    if (!report->total.jobs)
        lk_terminal_line(&terminal, LK_BOLD, 0, "%s: no job%s%s", report->index->path,
                         layout->selection ? " matches " : "s", layout->selection ?: "");
    show_caveats(&terminal, report);
    return lk_terminal_close(&terminal) ?: status;
}

enum lekha_status lk_write_periods_text(const struct lk_period_comparison *comparison,
                                        const char *const names[LK_VERSIONS], const struct lk_archive_layout *layout,
                                        struct lk_output *output)
{
    struct lk_terminal terminal;
    lk_terminal_open(&terminal, output);
    for (enum lk_version version = 0; version < LK_VERSIONS; version++)
        lk_terminal_line(&terminal, LK_BOLD, 0, "%s: %s, with %s job%s, of which %s can be compared",
                         version ? "B" : "A", names[version], lk_as_count(comparison->jobs[version]).text,
                         LK_PLURAL(comparison->jobs[version]), lk_as_count(comparison->compared[version]).text);
    if (layout->selection)
        lk_terminal_line(&terminal, LK_PLAIN, 2, "Selected by %s", layout->selection);
    if (!comparison->pairs.size) {
        lk_terminal_line(&terminal, LK_PLAIN, 2,
                         "No run of B has the user, program and ranks of one of A, and about as many bytes.");
        show_unlike_runs(&terminal, &comparison->unlike, layout->top);
        return lk_terminal_close(&terminal);
    }
    lk_terminal_heading(&terminal, "Totals for the comparable runs of B, if each took the median of A or of B");
    LK_ROW(&terminal, "", "A", "B", "change");
    for (enum lk_metric metric = 0; metric < LK_METRICS; metric++) {
        double before = comparison->total.values[LK_BEFORE][metric], after = comparison->total.values[LK_AFTER][metric];
        if (before >= 0)
            LK_ROW(&terminal, lk_metric_labels[metric], lk_as_metric(metric, before).text,
                   lk_as_metric(metric, after).text, as_change(before, after).text);
    }
    lk_terminal_table(&terminal, "lrrr");
    lk_terminal_heading(&terminal, "Comparable runs, the largest change first");
    show_like_runs(&terminal, &comparison->pairs, layout->top, false);
    show_unlike_runs(&terminal, &comparison->unlike, layout->top);
    return lk_terminal_close(&terminal);
}
