#include "cmd/job_filter.h"
#include "database/archive/load.h"
#include "database/database.h"
#include "dataset/inputs.h"
#include "dataset/merge.h"
#include "export/archive.h"
#include "export/report.h"
#include "query/window.h"

#include <string.h>

enum { USUAL_TOP = 5 };

static const char *path, *page, *top, *order, *least_stake, *grouping;
static bool as_json, is_brief, lists_jobs, lists_findings, lists_slower, merges, shows_stacks, is_folded;

static const struct lk_option options[] = {
    {"top", 'n', "N", "Show this many files, call sites and regions, or 'all'; up to 5 by default", .value = &top},
    {"sort", 's', "KEY", "Sort those lists by time (the default), bytes or calls", .value = &order},
    {"min-stake", 0, "PERCENT", "Show only findings that concern at least this share of the run time; 5 by default",
     .value = &least_stake},
    {"jobs", 0, NULL, "List every job on a line of its own", .flag = &lists_jobs},
    {"stacks", 0, NULL, "Show the whole stack of each call site", .flag = &shows_stacks},
    {"folded", 0, NULL, "Write only the call stacks, in the form that flame graph tools read", .flag = &is_folded},
    {"brief", 0, NULL, "Print a summary of three lines", .flag = &is_brief},
    {"json", 0, NULL, "Write the report as JSON", .flag = &as_json},
    {"html", 0, "OUT", "Write the report to this file, as a self-contained web page with charts", .value = &page},
    {"output", 'o', "OUT", "Write to this file instead of standard output", .value = &path},
    {"by", 0, "KEYS", "Add up the jobs by any of user, program, filesystem and component, and by day, week or month",
     .value = &grouping},
    {"findings", 0, NULL, "List the findings that cost all jobs the most node hours", .flag = &lists_findings},
    {"slower", 0, NULL, "List the programs whose comparable runs got slower", .flag = &lists_slower},
    {"merge", 0, NULL, "Treat even over 1,000 logs as one workflow, with its files; this needs more memory",
     .flag = &merges},
    {.more = lk_job_filter_options},
};

static const struct lk_cli_command command = {
    "lekha-report",
    "[OPTION...] IN...",
    "Shows where the time and the bytes of a run went, and what to change. IN is a lekha or Darshan log, TAU "
    "profiles,\n"
    "or a folder of them. For several logs, it also shows which program read the files of which. For an index from\n"
    "lekha-index, or over 1,000 logs, it shows who loads each file system and which programs got slower.",
    "lekha-report --top 10 --sort bytes run.lekha",
    options,
    false,
};

static enum lk_item_order choose_order(void)
{
    static const char *const names[] = {[LK_BY_TIME] = "time", [LK_BY_BYTES] = "bytes", [LK_BY_CALLS] = "calls"};
    for (enum lk_item_order i = 0; i < LK_COUNT_OF(names); i++)
        if (strcasecmp(order ?: "time", names[i]) == 0)
            return i;
    lk_cli_wrong_usage("--sort takes time, bytes or calls, not '%s'", order);
}

static enum lekha_status write_report(struct lk_report *report, struct lekha_log *log,
                                      const struct lk_page_request *request)
{
    struct lk_output output;
    enum lekha_status status = lk_output_open_mode(&output, path ?: "-", lk_output_mode(log->is_private), &log->error);
    if (status == LEKHA_OK)
        status = page        ? lk_write_html(&report->summary, &report->findings, request, &output)
                 : is_folded ? lk_write_folded_stacks(report, &output)
                 : as_json   ? lk_write_report_json(report, &output)
                 : is_brief  ? lk_write_report_brief(report, &output)
                             : lk_write_report_text(report, &output);
    return lk_output_close(&output, status);
}

static unsigned choose_keys(void)
{
    unsigned keys = 0;
    for (const char *word = grouping; *(word += strspn(word, ", "));) {
        size_t length = strcspn(word, ", ");
        int i = 0;
        while (lk_group_key_names[i] &&
               (strncasecmp(word, lk_group_key_names[i], length) != 0 || lk_group_key_names[i][length]))
            i++;
        if (!lk_group_key_names[i])
            lk_cli_wrong_usage("--by takes user, program, filesystem, component, day, week and month, not '%.*s'",
                               (int)length, word);
        keys |= 1U << i;
        word += length;
    }
    if (!keys || __builtin_popcount(keys & LK_BY_PERIOD) > 1)
        lk_cli_wrong_usage("--by takes a list such as user,week, with at most one of day, week and month");
    return keys;
}

/* Unless the user asks one question, the report answers all but that for each job. */
static struct lk_archive_report plan_archive_report(const struct lk_job_filter *filter)
{
    struct lk_archive_report report = {filter, .wants_findings = lists_findings, .wants_slower = lists_slower};
    if (grouping || lists_findings || lists_slower || lists_jobs || filter->touched)
        report.groupings[0].keys = grouping ? choose_keys() : 0;
    else
        report = lk_archive_overview(filter, as_json);
    return report;
}

/* The page answers all questions at once. */
static enum lk_exit make_archive_page(char *const *inputs, size_t count, const struct lk_selection *selection,
                                      struct lk_job_filter *filter)
{
    struct lk_page_command given = {lk_cli_job_filter_words(), inputs, count, grouping ? choose_keys() : 0};
    struct lk_archive_load load = {0};
    struct lk_archive_report report = lk_archive_overview(filter, false);
    report.top = LK_FINDINGS_IN_PAGE;
    report.load = &load;
    struct lekha_log *index;
    enum lekha_status status =
        lk_cli_open_archive(inputs, count, selection, filter, true, &index) ?: lk_archive_report_read(index, &report);
    if (status == LEKHA_OK) {
        struct lk_output output;
        status = lk_output_open_mode(&output, page, lk_output_mode(index->is_private), &index->error)
                     ?: lk_write_archive_html(&report, &given, &output);
        status = lk_output_close(&output, status);
    }
    lk_archive_load_free(&load);
    lk_archive_report_free(&report);
    return lk_cli_finish(index, status);
}

/* These options describe the report of a run. */
static bool needs_merge(void)
{
    return merges || is_brief || order || least_stake || shows_stacks || is_folded;
}

static enum lk_exit report_on_archive(char *const *inputs, size_t count, const struct lk_selection *selection)
{
    if (needs_merge())
        lk_cli_wrong_usage("--brief, --sort, --min-stake, --stacks, --folded and --merge cannot be used with an index, "
                           "or with options that choose or group jobs, such as --user and --by");
    struct lk_job_filter *filter = lk_cli_job_filter();
    if (page)
        return make_archive_page(inputs, count, selection, filter);
    struct lk_archive_report report = plan_archive_report(filter);
    bool has_default_limit = !as_json && !grouping;
    struct lk_archive_layout layout = {
        lk_cli_job_filter_text(), report.top = lk_cli_top(top, has_default_limit ? USUAL_TOP : SIZE_MAX),
        lists_jobs || (filter->touched && !grouping) || (as_json && report.wants_counts && !lk_is_index_file(*inputs))};
    struct lekha_log *index;
    enum lekha_status status =
        lk_cli_open_archive(inputs, count, selection, filter, false, &index) ?: lk_archive_report_read(index, &report);
    if (status == LEKHA_OK) {
        struct lk_output output;
        status = lk_output_open_mode(&output, path ?: "-", lk_output_mode(index->is_private), &index->error)
                     ?: (as_json ? lk_write_archive_json : lk_write_archive_text)(&report, &layout, &output);
        status = lk_output_close(&output, status);
    }
    lk_archive_report_free(&report);
    return lk_cli_finish(index, status);
}

static bool is_about_archive(char *const *inputs, size_t count)
{
    if (grouping || lists_findings || lists_slower || lk_cli_filters_jobs() || lk_is_index_file(*inputs))
        return true;
    return !needs_merge() && lk_is_archive_of_jobs(inputs, count);
}

int main(int argc, char **argv)
{
    int first = lk_cli_parse(&command, argc, argv);
    struct lk_report report = {
        .top = lk_cli_top(top, USUAL_TOP), .order = choose_order(), .fits_screen = !top, .shows_stacks = shows_stacks};
    double stake = least_stake ? lk_cli_percent("--min-stake", least_stake) : LK_USUAL_LEAST_STAKE;
    const struct lk_selection *selection = lk_cli_selection();
    if (first == argc)
        lk_cli_wrong_usage("name the logs to read%s", page ? ", as in --html report.html run.lekha" : "");
    if (as_json && is_brief)
        lk_cli_wrong_usage("--brief cannot be used with --json");
    if (is_folded && (as_json || is_brief || page))
        lk_cli_wrong_usage("--folded cannot be used with --json, --brief or --html");
    if (page && (as_json || is_brief || path))
        lk_cli_wrong_usage("--html cannot be used with --json, --brief or --output");
    if (page && page[0] == '-' && page[1])
        lk_cli_wrong_usage("--html takes the file to write, as in --html report.html; for a file '%s', write ./%s",
                           page, page);
    path = page ?: path;
    for (int i = first; path && i < argc; i++)
        lk_cli_protect_input(path, argv[i]);
    lk_cli_protect_logs(path);

    size_t count = (size_t)(argc - first);
    if (is_about_archive(argv + first, count))
        return report_on_archive(argv + first, count, selection);

    struct lekha_log *log;
    enum lekha_status status =
        lk_open_inputs(argv + first, count, (struct lk_read_options){.skips_idle_ranks = true}, true, &log);
    if (status == LEKHA_OK) {
        report.lists_jobs =
            lists_jobs || (strcmp(log->storage.format, "merge") == 0 && LK_CATALOG_COUNT(&log->catalog, jobs) > 1);
        status = lk_merge_note_origins(log) ?: lk_select_for_summary(&log, selection);
    }
    status = status ?: lk_summary_read(log, &report.summary);
    status = status ?: lk_findings_find(&report.summary, stake, &report.findings);
    if (status == LEKHA_OK && report.order != LK_BY_TIME)
        lk_summary_sort(&report.summary, report.order);
    status = status ?: write_report(&report, log, &(struct lk_page_request){argv + first, count, selection});
    lk_buffer_free(&report.findings);
    lk_summary_free(&report.summary);
    return lk_cli_finish(log, status);
}
