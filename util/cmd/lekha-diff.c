#include "cmd/selection.h"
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

static const char *path, *top;
static struct lk_buffer thresholds;
static struct limit limits[LK_METRICS];
static const struct lk_selection *selection;
static bool as_json;

static const struct lk_option options[] = {
    {"threshold", 't', "[WHAT=]PERCENT", "Exit with 1 if a total of B exceeds that of A by more; may be repeated",
     .values = &thresholds},
    {"top", 'n', "N", "Show this many changes, or all; 10 by default", .value = &top},
    {"json", 0, NULL, "Write the comparison as JSON", .flag = &as_json},
    {"output", 'o', "OUT", "The file to write, in place of standard output", .value = &path},
    {.more = lk_selection_options},
};

static const struct lk_cli_command command = {
    "lekha-diff",
    "[OPTION...] A B",
    "Tells what changed from run A to run B, largest first, by component, file, call site and region. The two may\n"
    "differ in format. WHAT is seconds, io_seconds, mpi_seconds, bytes_read, bytes_written, calls or metadata_calls.",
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
        lk_cli_wrong_usage("--threshold knows no measure '%.*s'", (int)length, text);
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

/* A check that was asked for by name and cannot be made must not pass. */
static bool fails(const struct lk_comparison *comparison, enum lk_metric metric)
{
    bool lacks_before = comparison->total.values[LK_BEFORE][metric] < 0;
    bool lacks_after = comparison->total.values[LK_AFTER][metric] < 0;
    if (lacks_before || lacks_after) {
        if (limits[metric].is_named || lacks_before != lacks_after)
            lk_cli_say("%s cannot be checked: it is not recorded in %s", lk_metric_names[metric],
                       comparison->summaries[lacks_before ? LK_BEFORE : LK_AFTER].log->path);
        return limits[metric].is_named;
    }
    bool has_failed = exceeds(&comparison->total, metric);
    if (LK_ITEM_COUNT(comparison->components, struct lk_difference) > 1)
        LK_EACH(const struct lk_difference, change, comparison->components)
            has_failed |= exceeds(change, metric);
    return has_failed;
}

static enum lekha_status read_side(struct lk_comparison *comparison, enum lk_version version, const char *input,
                                   struct lekha_log **log)
{
    struct lk_summary *summary = &comparison->summaries[version];
    enum lekha_status status = lekha_open(input, log) ?: lk_select_for_summary(log, selection);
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
    if (argc - first != LK_VERSIONS)
        lk_cli_wrong_usage("name two inputs, the earlier one first");
    for (int i = first; path && i < argc; i++)
        lk_cli_protect_input(path, argv[i]);

    struct lk_comparison comparison = {0};
    struct lekha_log *before = NULL, *after = NULL;
    enum lekha_status of_before = read_side(&comparison, LK_BEFORE, argv[first], &before);
    enum lekha_status of_after = read_side(&comparison, LK_AFTER, argv[first + 1], &after);
    bool has_failed = false;
    if (of_before == LEKHA_OK && of_after == LEKHA_OK &&
        (of_after = compare(&comparison, most, &after->error)) == LEKHA_OK)
        for (enum lk_metric metric = 0; metric < LK_METRICS; metric++)
            has_failed |= limits[metric].is_set && fails(&comparison, metric);
    lk_comparison_free(&comparison);
    enum lk_exit one = lk_cli_finish(before, of_before), other = lk_cli_finish(after, of_after);
    return has_failed || one == LK_EXIT_FAILED || other == LK_EXIT_FAILED ? LK_EXIT_FAILED : one ?: other;
}
