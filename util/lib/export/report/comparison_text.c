#include "export/report/text.h"

#include <sys/param.h>

const char *const lk_metric_labels[LK_METRICS] = {"run time", "I/O time",         "MPI time",      "read",
                                                  "written",  "reads and writes", "metadata calls"};
static const char *const kinds[LK_ITEM_KINDS] = {"file", "call", "region"};
static const char *const letters[LK_VERSIONS] = {"A", "B"};

struct lk_quantity lk_as_metric(enum lk_metric metric, double value)
{
    if (lk_metric_is_time(metric))
        return lk_as_seconds(value);
    return metric == LK_METRIC_READ || metric == LK_METRIC_WRITTEN ? lk_as_bytes(value) : lk_as_count(value);
}

static struct lk_quantity with_sign(double growth, struct lk_quantity size)
{
    struct lk_quantity quantity = {""};
    if (growth)
        snprintf(quantity.text, sizeof quantity.text, "%c%.38s", growth < 0 ? '-' : '+', size.text);
    return quantity;
}

/* Empty if nothing changed, and "?" if only one side records it. */
static struct lk_quantity difference(const struct lk_difference *change, enum lk_metric metric)
{
    double growth = lk_growth(change, metric), before = change->values[LK_BEFORE][metric],
           after = change->values[LK_AFTER][metric];
    if (fmin(before, after) < 0 && fmax(before, after) > 0)
        return (struct lk_quantity){"?"};
    return with_sign(growth, lk_as_metric(metric, fabs(growth)));
}

static struct lk_quantity proportion(const struct lk_difference *change, enum lk_metric metric)
{
    double growth = lk_growth(change, metric), before = change->values[LK_BEFORE][metric];
    return with_sign(before > 0 && fabs(growth) >= 0.005 * before ? growth : 0, lk_as_share(fabs(growth), before));
}

static const char *presence(const struct lk_difference *change)
{
    return !change->names[LK_BEFORE] ? "only in B" : !change->names[LK_AFTER] ? "only in A" : "";
}

static void show_total(struct lk_terminal *terminal, const struct lk_difference *total)
{
    lk_terminal_heading(terminal, "Totals (elapsed times, on the slowest rank)");
    LK_ROW(terminal, "", "A", "B", "change", "");
    for (enum lk_metric metric = 0; metric < LK_METRICS; metric++) {
        double before = total->values[LK_BEFORE][metric], after = total->values[LK_AFTER][metric];
        if (before >= 0 || after >= 0)
            LK_ROW(terminal, lk_metric_labels[metric], lk_as_metric(metric, before).text,
                   lk_as_metric(metric, after).text, difference(total, metric).text, proportion(total, metric).text);
    }
    lk_terminal_table(terminal, "lrrrr");
}

/* Only classes that both sides know are compared. Those that changed by under a hundredth of the run are left out. */
static void show_elapsed(struct lk_terminal *terminal, const struct lk_summary *summaries)
{
    const struct lk_component_summary *before = &summaries[LK_BEFORE].total, *after = &summaries[LK_AFTER].total;
    int rows = 0;
    bool know_the_same = true;
    for (int class = 0; class < LK_TIME_CLASSES; class ++) {
        double a = before->elapsed.seconds[class], b = after->elapsed.seconds[class];
        know_the_same &= (a < 0) == (b < 0);
        if (a < 0 || b < 0 || fabs(b - a) <= 0.01 * fmax(before->run_time, after->run_time) ||
            (class == LK_TIME_OTHER && !know_the_same))
            continue;
        if (!rows++) {
            lk_terminal_heading(terminal, "Where the time changed, on the mean rank%s",
                                before->is_time_estimated || after->is_time_estimated ? " (estimated from sums)" : "");
            LK_ROW(terminal, "", "A", "B", "change");
        }
        LK_ROW(terminal,
               class == LK_TIME_OTHER && before->elapsed.seconds[LK_TIME_CPU] < 0 ? "the rest"
                                                                                  : lk_time_class_names[class],
               lk_as_seconds(a).text, lk_as_seconds(b).text, with_sign(b - a, lk_as_seconds(fabs(b - a))).text);
    }
    if (rows)
        lk_terminal_table(terminal, "lrrr");
}

static void show_components(struct lk_terminal *terminal, const struct lk_comparison *comparison)
{
    lk_terminal_heading(terminal, "Changes by component");
    LK_ROW(terminal, "run time", "I/O time", "MPI time", "read", "written", "calls", "metadata", "component", "");
    LK_EACH(const struct lk_difference, change, comparison->components) {
        struct lk_quantity cells[LK_METRICS];
        for (enum lk_metric metric = 0; metric < LK_METRICS; metric++)
            cells[metric] = difference(change, metric);
        LK_ROW(terminal, cells[0].text, cells[1].text, cells[2].text, cells[3].text, cells[4].text, cells[5].text,
               cells[6].text, change->component, presence(change));
    }
    lk_terminal_table(terminal, "rrrrrrrll");
}

/* For a group of files; NULL if memory ran out. */
static const char *file_count(struct lk_terminal *terminal, const struct lk_difference *change)
{
    size_t before = change->files[LK_BEFORE], after = change->files[LK_AFTER], count = after ?: before;
    if (before && after && before != after)
        return lk_arena_format(&terminal->texts, " (%s files, then %s)", lk_as_count((double)before).text,
                               lk_as_count((double)after).text);
    return count ? lk_arena_format(&terminal->texts, " (%s files)", lk_as_count((double)count).text) : "";
}

static void add_item(struct lk_terminal *terminal, const struct lk_difference *change)
{
    const char *before = change->names[LK_BEFORE], *after = change->names[LK_AFTER], *remark = presence(change);
    const char *place = change->places[LK_AFTER] ?: change->places[LK_BEFORE];
    const char *earlier = change->kind == LK_FILES ? before : change->places[LK_BEFORE];
    const char *later = change->kind == LK_FILES ? after : change->places[LK_AFTER];
    bool has_moved = earlier && later && strcmp(earlier, later) != 0;
    const char *note =
        has_moved ? lk_arena_format(&terminal->texts, " (%swas %s)", change->is_estimate ? "estimated; " : "", earlier)
        : *remark ? lk_arena_format(&terminal->texts, " (%s)", remark)
        : change->is_estimate ? " (estimated)"
                              : "";
    const char *count = file_count(terminal, change);
    const char *name = lk_arena_format(&terminal->texts, "%s%s%s%s%s", after ?: before, count ?: "",
                                       place ? " in " : "", place ?: "", note ?: "");
    terminal->cells.failed |= !count || !note || !name;
    LK_ROW(terminal, difference(change, LK_METRIC_TIME).text, proportion(change, LK_METRIC_TIME).text,
           difference(change, LK_METRIC_READ).text, difference(change, LK_METRIC_WRITTEN).text,
           difference(change, LK_METRIC_CALLS).text, difference(change, LK_METRIC_METADATA_CALLS).text,
           change->component, kinds[change->kind], name ?: "");
}

static void show_items(struct lk_terminal *terminal, const struct lk_comparison *comparison, size_t top,
                       bool has_components)
{
    size_t all = LK_ITEM_COUNT(comparison->items, struct lk_difference), count = MIN(all, top);
    if (!all)
        lk_terminal_heading(terminal, "No file, call site or region changed.");
    if (!count)
        return;
    lk_terminal_heading(terminal, "Changes, largest first (%zu of %s)", count, lk_as_count((double)all).text);
    LK_ROW(terminal, "time", "", "read", "written", "calls", "metadata", "component", "", "");
    for (size_t i = 0; i < count; i++)
        add_item(terminal, &LK_ITEMS(comparison->items, struct lk_difference)[i]);
    lk_terminal_table(terminal, has_components ? "rrrrrrlll" : "rrrrrr-ll");
}

static void show_findings(struct lk_terminal *terminal, const struct lk_comparison *comparison, bool has_components)
{
    if (!comparison->finding_changes.size)
        return;
    lk_terminal_heading(terminal, "Findings, and their time at stake");
    LK_ROW(terminal, "", "A", "B", "component", "finding");
    LK_EACH(const struct lk_finding_change, change, comparison->finding_changes) {
        const struct lk_finding *before = change->findings[LK_BEFORE], *after = change->findings[LK_AFTER];
        const struct lk_finding *either = after ?: before;
        LK_ROW(terminal,
               !before  ? "new"
               : !after ? "gone"
                        : "stays",
               before ? lk_as_seconds(before->seconds).text : "-", after ? lk_as_seconds(after->seconds).text : "-",
               change->component, either ? either->title : "");
    }
    lk_terminal_table(terminal, has_components ? "lrrll" : "lrr-l");
}

static void show_caveats(struct lk_terminal *terminal, const struct lk_comparison *comparison)
{
    const struct lk_summary *summaries = comparison->summaries;
    bool has_any = summaries[LK_BEFORE].caveats.size || summaries[LK_AFTER].caveats.size;
    for (enum lk_item_kind kind = 0; kind < LK_ITEM_KINDS; kind++)
        has_any |= comparison->is_one_sided[kind];
    if (has_any)
        lk_terminal_heading(terminal, "What the logs do not show");
    for (enum lk_version version = 0; version < LK_VERSIONS; version++) {
        LK_EACH(const struct lk_caveat, caveat, summaries[version].caveats)
            lk_terminal_line(terminal, LK_PLAIN, 2, "%s: %s: %s", letters[version], caveat->kind, caveat->text);
        for (enum lk_item_kind kind = 0; kind < LK_ITEM_KINDS; kind++)
            if (comparison->is_one_sided[kind] && !summaries[version].items[kind].size)
                lk_terminal_line(terminal, LK_PLAIN, 2, "%s: not recorded, and so not compared: %s", letters[version],
                                 lk_item_titles[kind]);
    }
}

enum lekha_status lk_write_comparison_text(const struct lk_comparison *comparison, size_t top, struct lk_output *output)
{
    struct lk_terminal terminal;
    lk_terminal_open(&terminal, output);
    for (enum lk_version version = 0; version < LK_VERSIONS; version++) {
        const struct lk_summary *summary = &comparison->summaries[version];
        bool are_processes = summary->job_count == 1 && !summary->jobs->has_ranks;
        const char *unit =
            summary->total.ranks == 1 ? (are_processes ? "process" : "rank") : (are_processes ? "processes" : "ranks");
        lk_terminal_line(&terminal, LK_BOLD, 0, "%s: %s (%zu job%s, %s %s)", letters[version], summary->log->path,
                         summary->job_count, LK_PLURAL(summary->job_count),
                         lk_as_count((double)summary->total.ranks).text, unit);
    }
    const struct lk_summary *summaries = comparison->summaries;
    for (enum lk_version version = 0; version < LK_VERSIONS; version++) {
        if (summaries[version].selection)
            lk_terminal_line(
                &terminal, LK_PLAIN, 0, "%s: Selection: %s%s", letters[version], summaries[version].selection,
                summaries[version].total.covers_whole_run
                    ? "; without a trace, the figures are those of the files then in use, over the whole run"
                    : "");
        lk_show_failures(&terminal, &summaries[version], version == LK_BEFORE ? "A: " : "B: ");
    }
    bool has_components = LK_ITEM_COUNT(comparison->components, struct lk_difference) > 1;
    show_total(&terminal, &comparison->total);
    show_elapsed(&terminal, summaries);
    if (has_components)
        show_components(&terminal, comparison);
    show_items(&terminal, comparison, top, has_components);
    show_findings(&terminal, comparison, has_components);
    show_caveats(&terminal, comparison);
    return lk_terminal_close(&terminal);
}
