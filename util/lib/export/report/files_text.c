/* The text report's sections on files: the top files and groups, folders, lookups, locks and mappings. */
#include "export/report/files.h"
#include "export/report/text.h"

#include <sys/param.h>

enum {
    MAX_LINES = 3,          /* Of each section but the top files, unless more were asked for. */
    USUAL_TOP = 10,         /* A larger --top asks for more. */
    MANY_CALLS = 1000,      /* A section is shown for this many calls, or for a hundredth of the run. */
    MIN_GROUPED_FILES = 16, /* Fewer are listed one by one. */
    MANY_GROUPS = 20,
    MANY_MAPPED_BYTES = 1 << 20,
};

static size_t lines_for(const struct lk_report *report, size_t count)
{
    return MIN(count, report->top > USUAL_TOP ? report->top : MIN(report->top, MAX_LINES));
}

static bool matters(const struct lk_summary *summary, double calls, double seconds)
{
    double ranks = (double)MAX(summary->jobs->has_ranks ? summary->jobs->ranks : 1, 1);
    return calls >= MANY_CALLS * ranks || seconds >= ranks * fmax(0.01, summary->total.run_time / 100);
}

static struct lk_quantity if_known(double value, struct lk_quantity (*show)(double))
{
    return value < 0 ? (struct lk_quantity){"-"} : show(value);
}

bool lk_show_file_groups(struct lk_terminal *terminal, const struct lk_report *report)
{
    const struct lk_summary *summary = &report->summary;
    size_t files = LK_ITEM_COUNT(summary->items[LK_FILES], struct lk_item);
    size_t groups = LK_ITEM_COUNT(summary->file_details.groups, struct lk_file_group);
    struct lk_buffer top = {0};
    if (files <= report->top || files < MIN_GROUPED_FILES || groups == files || !report->top ||
        !lk_top_groups(summary, report->order, 1, report->top, &top))
        return false;
    double shown = 0;
    LK_EACH(const struct lk_file_group, group, top)
        shown += group->totals.files;
    lk_terminal_heading(terminal, "Top files by %s (%s of %s)", lk_item_order_names[report->order],
                        lk_as_count(shown).text, lk_as_count((double)files).text);
    LK_ROW(terminal, "time", "read", "written", "calls", lk_ranks_heading(summary), "files", "component", "file");
    LK_EACH(const struct lk_file_group, group, top)
        LK_ROW(terminal, lk_as_seconds(group->seconds).text, lk_as_bytes(group->totals.bytes[LEKHA_READ]).text,
               lk_as_bytes(group->totals.bytes[LEKHA_WRITE]).text, lk_as_count(group->totals.calls).text,
               lk_as_count(group->ranks).text, lk_as_count(group->totals.files).text,
               summary->components[group->component].name, group->name);
    lk_terminal_table(terminal, summary->component_count > 1 ? "rrrrrrll" : "rrrrrr-l");
    lk_buffer_free(&top);
    return true;
}

/* The folders are shown only if there are far too many groups of files to list. */
static void show_folders(struct lk_terminal *terminal, const struct lk_report *report)
{
    const struct lk_file_details *details = &report->summary.file_details;
    size_t count = lines_for(report, LK_ITEM_COUNT(details->busy_folders, struct lk_busy_folder));
    if (!count || LK_ITEM_COUNT(details->groups, struct lk_file_group) <= MANY_GROUPS)
        return;
    lk_terminal_heading(terminal, "Top folders (without the listed folders below them; times are summed over %s)",
                        lk_ranks_heading(&report->summary));
    LK_ROW(terminal, "time", "read", "written", "calls", "files", "folder");
    for (size_t i = 0; i < count; i++) {
        const struct lk_busy_folder *folder = &LK_ITEMS(details->busy_folders, struct lk_busy_folder)[i];
        LK_ROW(terminal, lk_as_seconds(folder->totals.seconds).text, lk_as_bytes(folder->totals.bytes[LEKHA_READ]).text,
               lk_as_bytes(folder->totals.bytes[LEKHA_WRITE]).text, lk_as_count(folder->totals.calls).text,
               lk_as_count(folder->totals.files).text, folder->name);
    }
    lk_terminal_table(terminal, "rrrrrl");
}

static void show_lookups(struct lk_terminal *terminal, const struct lk_report *report)
{
    const struct lk_summary *summary = &report->summary;
    const struct lk_file_details *details = &summary->file_details;
    double calls = 0, failed = 0, seconds = 0;
    for (enum lk_lookup_kind kind = 0; kind < LK_LOOKUP_KINDS; kind++) {
        calls += details->lookup_kinds[kind].calls;
        failed += kind < LK_FAILED_KINDS ? details->lookup_kinds[kind].calls : 0;
        seconds += details->lookup_kinds[kind].seconds;
    }
    size_t count = lines_for(report, LK_ITEM_COUNT(details->lookups, struct lk_folder_lookups));
    if (!count || !matters(summary, calls, seconds))
        return;
    lk_terminal_heading(terminal, "Lookups and other calls by path (%s, of which %s failed)", lk_as_count(calls).text,
                        lk_as_count(failed).text);
    LK_ROW(terminal, "time", "calls", "failed", "component", "folder", failed ? "not found there" : "");
    for (size_t i = 0; i < count; i++) {
        const struct lk_folder_lookups *folder = &LK_ITEMS(details->lookups, struct lk_folder_lookups)[i];
        const struct lk_job_summary *job = &summary->jobs[folder->job];
        const char *const *sought = folder->sought;
        LK_ROW(terminal, lk_as_seconds(lk_io_at_stake(job, folder->all.seconds, folder->slowest_all)).text,
               lk_as_count(folder->all.calls).text, lk_as_count(folder->failed.calls).text,
               summary->components[job->component].name, folder->name,
               sought[1] ? lk_arena_format(&terminal->texts, "%s, %s", sought[0], sought[1]) ?: "" : sought[0] ?: "");
    }
    lk_terminal_table(terminal, summary->component_count > 1 ? "rrrlll" : "rrr-ll");
}

static void show_locks(struct lk_terminal *terminal, const struct lk_report *report)
{
    const struct lk_summary *summary = &report->summary;
    const double *total = summary->interfaces[LK_INTERFACE_POSIX].total.measures;
    size_t count = lines_for(report, LK_ITEM_COUNT(summary->file_details.locks, struct lk_file_locks));
    if (!count || !matters(summary, total[LK_ROLE_LOCKS], total[LK_ROLE_LOCK_TIME]))
        return;
    lk_terminal_heading(terminal, "File locks (times are summed over %s)", lk_ranks_heading(&report->summary));
    LK_ROW(terminal, "time", "calls", "component", "file");
    for (size_t i = 0; i < count; i++) {
        const struct lk_file_locks *file = &LK_ITEMS(summary->file_details.locks, struct lk_file_locks)[i];
        LK_ROW(terminal, lk_as_seconds(file->cost.seconds).text, lk_as_count(file->cost.calls).text,
               summary->components[file->component].name, file->name);
    }
    lk_terminal_table(terminal, summary->component_count > 1 ? "rrll" : "rr-l");
}

static struct lk_sentence estimate(double value, struct lk_quantity (*show)(double))
{
    return lk_phrase("%s%s", value < 0 ? "" : "~", if_known(value, show).text);
}

static void show_mappings(struct lk_terminal *terminal, const struct lk_report *report)
{
    const struct lk_summary *summary = &report->summary;
    const struct lk_buffer *files = &summary->file_details.mappings;
    size_t all = LK_ITEM_COUNT(*files, struct lk_file_mappings), count = lines_for(report, all);
    double bytes = LK_UNKNOWN;
    LK_EACH(const struct lk_file_mappings, file, *files)
        lk_add_known(&bytes, file->bytes);
    if (!count || (bytes >= 0 && bytes < fmin(MANY_MAPPED_BYTES, lk_both_directions(summary->total.bytes) / 100)))
        return;
    lk_terminal_heading(terminal, "Mapped files (%zu of %s; not included in the bytes read and written%s)", count,
                        lk_as_count((double)all).text, bytes < 0 ? "" : "; ~ marks an estimate");
    LK_ROW(terminal, "mapped", "writable", "touched", "major faults", "component", "file");
    for (size_t i = 0; i < count; i++) {
        const struct lk_file_mappings *file = &LK_ITEMS(*files, struct lk_file_mappings)[i];
        LK_ROW(terminal, lk_as_bytes(file->bytes).text, if_known(file->bytes_writable, lk_as_bytes).text,
               estimate(file->bytes_touched, lk_as_bytes).text, estimate(file->major_faults, lk_as_count).text,
               summary->components[file->component].name, file->name);
    }
    lk_terminal_table(terminal, summary->component_count > 1 ? "rrrrll" : "rrrr-l");
}

void lk_show_file_details(struct lk_terminal *terminal, const struct lk_report *report)
{
    show_folders(terminal, report);
    show_lookups(terminal, report);
    show_locks(terminal, report);
    show_mappings(terminal, report);
}
