#include "cmd/selection.h"
#include "cmd/table_export.h"
#include "cmd/trace_export.h"
#include "export/tables.h"
#include "export/traces.h"
#include "export/workflow/workflow.h"
#include "query/catalog.h"
#include "query/window.h"

#include <string.h>

static struct lk_export export;
static struct lk_workflow_options workflow;
static struct lk_timeline_options window;
static const char *layout_name;
static bool as_lines, per_job;

static const struct lk_option options[] = {
    {"layout", 0, "NAME", "What to write: tables (the default), workflow (a summary) or perfetto (a timeline)",
     .value = &layout_name},
    {"output", 'o', "OUT", "Write to this file instead of standard output", .value = &export.path},
    {"outfile", 0, "OUT", "The same as --output, for Chimbuko's scripts", .value = &export.path},
    {"lines", 0, NULL, "Write the tables as JSON Lines, with one row on each line", .flag = &as_lines},
    {"workflow", 'w', "META.json",
     "Fill in this description of the workflow, in Chimbuko's format; implies --layout workflow",
     .value = &workflow.description_path},
    {"per-job", 0, NULL, "Keep jobs apart, even if they have the same component name", .flag = &per_job},
    {"keep-going", 'k', NULL, LK_KEEP_GOING_HELP, .flag = &export.keeps_going},
    {.more = lk_selection_options},
};

static const struct lk_cli_command command = {
    "lekha-to-json",
    "[--layout tables|workflow|perfetto] [-o OUT] [OPTION...] IN...",
    "Writes logs, TAU profiles, or folders and archives of them as JSON: all their tables, a summary of the\n"
    "workflow that they make up, in Chimbuko's layout, or their trace as a timeline for Perfetto.",
    "lekha-to-json --layout workflow -o merged.json simulate.lekha analyse_profiles/",
    options,
    false,
};

static enum lekha_status write_tables(struct lekha_log *log, struct lk_output *output)
{
    return lk_write_json_tables(log, output, as_lines);
}

static enum lekha_status write_workflow(struct lekha_log *log, struct lk_output *output)
{
    return lk_write_workflow(log, &workflow, output);
}

static enum lekha_status write_perfetto(struct lekha_log *log, struct lk_output *output)
{
    struct lk_timeline timeline;
    enum lekha_status status = lk_timeline_open(&timeline, log, &window) ?: lk_write_perfetto(&timeline, output);
    lk_timeline_close(&timeline);
    return status;
}

static const struct json_layout {
    const char *name;
    enum lekha_status (*write)(struct lekha_log *log, struct lk_output *output);
} layouts[] = {{"tables", write_tables}, {"workflow", write_workflow}, {"perfetto", write_perfetto}};

static const struct json_layout *choose_layout(void)
{
    const char *name = layout_name ?: workflow.description_path ? "workflow" : "tables";
    const struct json_layout *layout = layouts;
    while (strcasecmp(layout->name, name) != 0)
        if (++layout == layouts + LK_COUNT_OF(layouts))
            lk_cli_wrong_usage("--layout takes tables, workflow or perfetto, not '%s'", name);
    if (as_lines && layout->write != write_tables)
        lk_cli_wrong_usage("--lines works only with --layout tables");
    if (workflow.description_path && layout->write != write_workflow)
        lk_cli_wrong_usage("--workflow works only with --layout workflow");
    return layout;
}

static enum lekha_status name_components(struct lk_buffer *leading)
{
    struct lk_catalog *catalog = &export.log->catalog;
    if ((export.gives_totals && !lk_name_tau_runs(catalog, export.inputs, export.input_count, leading)) ||
        (per_job && !lk_split_components(catalog)))
        return lk_no_memory(&export.log->error);
    workflow.leading = LK_ITEMS(*leading, const char *);
    workflow.leading_count = LK_ITEM_COUNT(*leading, const char *);
    return LEKHA_OK;
}

int main(int argc, char **argv)
{
    int first = lk_cli_parse(&command, argc, argv);
    const struct json_layout *layout = choose_layout();
    struct lk_selection *selection = lk_cli_selection();
    if (layout->write == write_perfetto)
        window = lk_take_window(selection);
    if (workflow.description_path && export.path)
        lk_cli_protect_input(export.path, workflow.description_path);
    export.gives_totals = layout->write == write_workflow;

    struct lk_buffer leading = {0};
    enum lekha_status status =
        layout->write == write_tables
            ? lk_export_open_tables(&export, argv + first, selection, NULL, per_job)
            : lk_export_open(&export, argv + first) ?: name_components(&leading)
                  ?: (export.gives_totals ? lk_select_for_summary : lk_select)(&export.log, selection);
    status = status ?: lk_export_write(&export, layout->write);
    lk_buffer_free(&leading);
    return lk_cli_finish(export.log, status);
}
