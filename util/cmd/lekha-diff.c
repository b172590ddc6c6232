#include "cmd/job_filter.h"
#include "dataset/inputs.h"
#include "export/archive.h"
#include "export/report.h"
#include "query/window.h"

#include <string.h>

#define NOISE_SECONDS 0.05

enum { USUAL_TOP = 10 };

/* The growth that a metric may have, as a fraction. */
struct limit {
    bool is_set, is_named;
    double growth;
};

static const char *path, *top, *periods[LK_VERSIONS];
static struct lk_buffer thresholds;
static struct limit limits[LK_METRICS];
static const struct lk_selection *selection;
static bool as_json, compares_like_runs, merges;

static const struct lk_option options[] = {
    {"threshold", 't', "[WHAT=]PERCENT",
     "Exit with 1 if WHAT (by default, any total) grew by over PERCENT; may be repeated", .values = &thresholds},
    {"top", 'n', "N", "Show this many changes, or 'all'; 10 by default", .value = &top},
    {"json", 0, NULL, "Write the comparison as JSON", .flag = &as_json},
    {"output", 'o', "OUT", "Write to this file instead of standard output", .value = &path},
    {"before", 0, "DATES", "Use as A the jobs that began in this period, written as for --date",
     .value = &periods[LK_BEFORE]},
    {"after", 0, "DATES", "Use as B the jobs that began in this period; with --before, one input is enough",
     .value = &periods[LK_AFTER]},
    {"like-runs", 0, NULL, "Compare runs with the same user, program, ranks and data size, not the sums of A and B",
     .flag = &compares_like_runs},
    {"merge", 0, NULL, "Compare the sums of A and B even if one has over 1,000 logs", .flag = &merges},
    {.more = lk_job_filter_options},
};

static const struct lk_cli_command command = {
    "lekha-diff",
    "[OPTION...] A B",
    "Shows what changed from run A to run B, largest change first, by component, file, call site and region.\n"
    "Each is a lekha or Darshan log, TAU profiles, or a folder of them. Given an index or over 1,000 logs, it\n"
    "compares the runs that have the same user, program, number of ranks and about the same amount of data.\n"
    "In --threshold, WHAT is seconds, io_seconds, mpi_seconds, bytes_read, bytes_written, calls or metadata_calls.",
    "lekha-diff --threshold io_seconds=20 --threshold bytes_written=0 before.darshan after.lekha",
    options,
    false,
};

static void read_threshold(const char *text)
{
    const char *equals = strchr(text, '=');
    struct limit limit = {true, equals != NULL, lk_cli_percent("--threshold", equals ? equals + 1 : text)};
    size_t length = equals ? (size_t)(equals - text) : 0;
    bool is_known = !equals;
    for (enum lk_metric metric = 0; metric < LK_METRICS; metric++) {
        const char *name = lk_metric_names[metric];
        if (equals ? strlen(name) == length && strncasecmp(name, text, length) == 0 : !limits[metric].is_named) {
            limits[metric] = limit;
            is_known = true;
        }
    }
    if (!is_known)
        lk_cli_wrong_usage("--threshold knows no measure '%.*s'; it takes seconds, io_seconds, mpi_seconds, "
                           "bytes_read, bytes_written, calls or metadata_calls",
                           (int)length, text);
}

static bool exceeds(const struct lk_difference *change, enum lk_metric metric)
{
    double before = change->values[LK_BEFORE][metric], growth = lk_growth(change, metric);
    if (growth <= limits[metric].growth * before || growth <= (lk_metric_is_time(metric) ? NOISE_SECONDS : 0))
        return false;
    lk_cli_say("%s%s%s grew from %s to %s, by more than %g%%", lk_metric_names[metric], change->component ? " of " : "",
               change->component ?: "", lk_as_metric(metric, before).text,
               lk_as_metric(metric, change->values[LK_AFTER][metric]).text, 100 * limits[metric].growth);
    return true;
}

/* A check that was asked for by name and cannot be made must not pass. `components` may be empty. */
static bool fails(const struct lk_difference *total, const struct lk_buffer *components,
                  const char *const names[LK_VERSIONS], enum lk_metric metric)
{
    bool lacks_before = total->values[LK_BEFORE][metric] < 0, lacks_after = total->values[LK_AFTER][metric] < 0;
    if (lacks_before || lacks_after) {
        if (limits[metric].is_named || lacks_before != lacks_after)
            lk_cli_say("%s cannot be checked: it is not recorded in %s", lk_metric_names[metric],
                       names[lacks_before ? LK_BEFORE : LK_AFTER]);
        return limits[metric].is_named;
    }
    bool has_failed = exceeds(total, metric);
    if (LK_ITEM_COUNT(*components, struct lk_difference) > 1)
        LK_EACH(const struct lk_difference, change, *components)
            has_failed |= exceeds(change, metric);
    return has_failed;
}

static bool fails_any(const struct lk_difference *total, const struct lk_buffer *components,
                      const char *const names[LK_VERSIONS])
{
    bool has_failed = false;
    for (enum lk_metric metric = 0; metric < LK_METRICS; metric++)
        has_failed |= limits[metric].is_set && fails(total, components, names, metric);
    return has_failed;
}

static enum lk_exit worst_exit(bool has_failed, enum lk_exit one, enum lk_exit other)
{
    return has_failed || one == LK_EXIT_FAILED || other == LK_EXIT_FAILED ? LK_EXIT_FAILED : one ?: other;
}

static enum lekha_status write_periods(struct lk_period_comparison *comparison, const char *const names[LK_VERSIONS],
                                       size_t most)
{
    struct lekha_log *const *indexes = comparison->indexes;
    struct lk_archive_layout layout = {lk_cli_job_filter_text(), .top = most};
    struct lk_output output;
    enum lekha_status status = lk_output_open_mode(
        &output, path ?: "-", lk_output_mode(indexes[LK_BEFORE]->is_private || indexes[LK_AFTER]->is_private),
        &indexes[LK_AFTER]->error);
    status = status ?: (as_json ? lk_write_periods_json : lk_write_periods_text)(comparison, names, &layout, &output);
    return lk_output_close(&output, status);
}

/* `count` is 1 if both periods are of one input. */
static enum lk_exit compare_periods(char *const *inputs, size_t count, size_t most)
{
    struct lk_period_comparison comparison = {0};
    struct lk_job_filter *filter = lk_cli_job_filter();
    if (merges || (filter->has_dates && (periods[LK_BEFORE] || periods[LK_AFTER])))
        lk_cli_wrong_usage(merges ? "--merge needs logs; it cannot be used with an index, --like-runs, or options that "
                                    "choose jobs, such as --user"
                                  : "--date cannot be used with --before or --after");
    struct lk_dates dates[LK_VERSIONS];
    const char *names[LK_VERSIONS];
    for (enum lk_version version = 0; version < LK_VERSIONS; version++) {
        dates[version] =
            periods[version] ? lk_cli_dates(version ? "--after" : "--before", periods[version]) : filter->dates;
        names[version] = count == 1 ? periods[version] : inputs[version];
    }
    enum lekha_status statuses[LK_VERSIONS] = {LEKHA_OK, LEKHA_OK};
    for (enum lk_version version = 0; version < LK_VERSIONS; version++) {
        if (version < count)
            statuses[version] =
                lk_cli_open_archive(inputs + version, 1, selection, filter, false, &comparison.indexes[version]);
        comparison.filters[version] = *filter;
        comparison.filters[version].has_dates |= periods[version] != NULL;
        comparison.filters[version].dates = dates[version];
    }
    comparison.indexes[LK_AFTER] = comparison.indexes[count - 1];
    bool has_failed = false;
    if (!statuses[LK_BEFORE] && !statuses[LK_AFTER] &&
        !(statuses[count - 1] = lk_compare_periods(&comparison) ?: write_periods(&comparison, names, most)))
        has_failed = fails_any(&comparison.total, &(struct lk_buffer){0}, names);
    lk_period_comparison_free(&comparison);
    enum lk_exit one = lk_cli_finish(comparison.indexes[LK_BEFORE], statuses[LK_BEFORE]);
    return worst_exit(has_failed, one,
                      count == 1 ? one : lk_cli_finish(comparison.indexes[LK_AFTER], statuses[LK_AFTER]));
}

static enum lekha_status read_side(struct lk_comparison *comparison, enum lk_version version, const char *input,
                                   struct lekha_log **log)
{
    struct lk_summary *summary = &comparison->summaries[version];
    enum lekha_status status = lk_open_with(input, (struct lk_read_options){.skips_idle_ranks = true}, log)
                                   ?: lk_select_for_summary(log, selection);
    status = status ?: lk_summary_read(*log, summary);
    return status ?: lk_findings_find(summary, LK_USUAL_LEAST_STAKE, &comparison->findings[version]);
}

static enum lekha_status compare(struct lk_comparison *comparison, size_t most, struct lk_error *error)
{
    if (!lk_compare(comparison))
        return lk_no_memory(error);
    struct lk_output output;
    bool is_private =
        comparison->summaries[LK_BEFORE].log->is_private || comparison->summaries[LK_AFTER].log->is_private;
    enum lekha_status status = lk_output_open_mode(&output, path ?: "-", lk_output_mode(is_private), error);
    status = status ?: (as_json ? lk_write_comparison_json : lk_write_comparison_text)(comparison, most, &output);
    return lk_output_close(&output, status);
}

int main(int argc, char **argv)
{
    int first = lk_cli_parse(&command, argc, argv);
    size_t most = lk_cli_top(top, USUAL_TOP);
    selection = lk_cli_selection();
    LK_EACH(typeof(const char *), text, thresholds)
        read_threshold(*text);
    lk_buffer_free(&thresholds);
    size_t count = (size_t)(argc - first);
    if (count != LK_VERSIONS && !(count == 1 && periods[LK_BEFORE] && periods[LK_AFTER]))
        lk_cli_wrong_usage("name two inputs, the earlier one first, or one input with --before and --after");
    for (int i = first; path && i < argc; i++)
        lk_cli_protect_input(path, argv[i]);
    lk_cli_protect_logs(path);
    if (compares_like_runs || periods[LK_BEFORE] || periods[LK_AFTER] || lk_cli_filters_jobs() ||
        (!merges && (lk_is_archive_of_jobs(argv + first, 1) || lk_is_archive_of_jobs(argv + first + 1, 1))))
        return compare_periods(argv + first, count, most);

    struct lk_comparison comparison = {0};
    struct lekha_log *before = NULL, *after = NULL;
    enum lekha_status of_before = read_side(&comparison, LK_BEFORE, argv[first], &before);
    enum lekha_status of_after = read_side(&comparison, LK_AFTER, argv[first + 1], &after);
    bool has_failed = false;
    if (of_before == LEKHA_OK && of_after == LEKHA_OK &&
        (of_after = compare(&comparison, most, &after->error)) == LEKHA_OK)
        has_failed =
            fails_any(&comparison.total, &comparison.components, (const char *const[]){before->path, after->path});
    lk_comparison_free(&comparison);
    enum lk_exit one = lk_cli_finish(before, of_before), other = lk_cli_finish(after, of_after);
    return worst_exit(has_failed, one, other);
}
