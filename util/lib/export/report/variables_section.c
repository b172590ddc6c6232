#include "export/report/variables_section.h"

#include <sys/param.h>

static double library_seconds(const struct lk_variable *variable)
{
    return variable->storage_seconds < 0 ? LK_UNKNOWN : variable->total_seconds - variable->storage_seconds;
}

/* The parts are known as sums over the ranks, so they are shown as shares. */
static struct lk_quantity as_part(const struct lk_variable *variable, double seconds)
{
    struct lk_quantity share = seconds < 0 ? (struct lk_quantity){"-"} : lk_as_share(seconds, variable->total_seconds);
    struct lk_quantity marked;
    snprintf(marked.text, sizeof marked.text, "%s%.30s", variable->is_storage_estimated ? "~" : "", share.text);
    return marked;
}

static const char *describe(struct lk_terminal *terminal, const struct lk_variable *variable)
{
    const char *text = variable->name;
    if (variable->files > 1)
        text = lk_arena_format(&terminal->texts, "%s in %s files", variable->name, lk_as_count(variable->files).text);
    else if (variable->file_name)
        text = lk_arena_format(&terminal->texts, "%s in %s", variable->name, variable->file_name);
    return text ?: variable->name;
}

void lk_show_variables(struct lk_terminal *terminal, const struct lk_report *report)
{
    const struct lk_summary *summary = &report->summary;
    const struct lk_variable *variables = LK_ITEMS(summary->variables.totals, struct lk_variable);
    size_t all = LK_ITEM_COUNT(summary->variables.totals, struct lk_variable), count = MIN(all, report->top);
    if (!count)
        return;
    bool has_storage = false, has_fill = false, has_estimate = false, is_hdf5 = true;
    for (size_t i = 0; i < count; i++) {
        has_storage |= variables[i].storage_seconds >= 0;
        has_estimate |= variables[i].is_storage_estimated;
        has_fill |= variables[i].fill_bytes > 0;
        is_hdf5 &= variables[i].interface == LK_INTERFACE_HDF5;
    }
    lk_terminal_heading(terminal, "Top %s by %s (%zu of %s)", is_hdf5 ? "datasets" : "variables",
                        lk_item_order_names[report->order], count, lk_as_count((double)all).text);
    LK_ROW(terminal, "time", "in library", "in storage", "read", "written", "prefill", "calls", "component",
           is_hdf5 ? "dataset" : "variable");
    for (const struct lk_variable *variable = variables; variable < variables + count; variable++)
        LK_ROW(terminal, lk_as_seconds(variable->seconds).text, as_part(variable, library_seconds(variable)).text,
               as_part(variable, variable->storage_seconds).text, lk_as_bytes(variable->bytes[LEKHA_READ]).text,
               lk_as_bytes(variable->bytes[LEKHA_WRITE]).text,
               variable->fill_bytes < 0 ? "-" : lk_as_bytes(variable->fill_bytes).text,
               lk_as_count(lk_both_directions(variable->calls)).text, summary->components[variable->component].name,
               describe(terminal, variable));
    char columns[] = "r--rr-r-l";
    columns[1] = columns[2] = has_storage ? 'r' : '-';
    columns[5] = has_fill ? 'r' : '-';
    columns[7] = summary->component_count > 1 ? 'l' : '-';
    lk_terminal_table(terminal, columns);
    if (has_estimate)
        lk_terminal_line(terminal, LK_DIM, 2, "~ Estimated from the times of the whole file.");
}

static void put_variable(const struct lk_report_json *report, const struct lk_variable *variable)
{
    struct lk_json *json = report->json;
    lk_json_object(json, NULL);
    lk_json_text(report, "name", variable->name);
    lk_json_text(report, "file", variable->file_name);
    lk_json_amount(json, "files", variable->files);
    lk_json_component_name(report, "component", variable->component);
    lk_json_string(json, "interface", lk_interfaces[variable->interface].name);
    lk_json_amount(json, "seconds", variable->seconds);
    lk_json_amount(json, "total_seconds", variable->total_seconds);
    lk_json_amount(json, "library_seconds", library_seconds(variable));
    lk_json_amount(json, "storage_seconds", variable->storage_seconds);
    lk_json_bool(json, "storage_is_estimate", variable->is_storage_estimated);
    lk_json_amount(json, "deferred_seconds", variable->deferred_seconds);
    lk_json_amount(json, "reads", variable->calls[LEKHA_READ]);
    lk_json_amount(json, "writes", variable->calls[LEKHA_WRITE]);
    lk_json_amount(json, "bytes_read", variable->bytes[LEKHA_READ]);
    lk_json_amount(json, "bytes_written", variable->bytes[LEKHA_WRITE]);
    lk_json_amount(json, "fill_bytes", variable->fill_bytes);
    lk_json_amount(json, "fill_seconds", variable->fill_seconds);
    lk_json_amount(json, "filters", variable->filters);
    lk_json_amount(json, "chunk_bytes", variable->chunk_bytes);
    lk_json_amount(json, "ranks", variable->ranks);
    lk_json_end_object(json);
}

void lk_json_variables(struct lk_report_json *report)
{
    const struct lk_buffer *totals = &report->summary->variables.totals;
    size_t all = LK_ITEM_COUNT(*totals, struct lk_variable);
    lk_json_i64(report->json, "variable_count", (int64_t)all);
    lk_json_begin_list(report, "variables", LK_ABRIDGED_LIST_BYTES);
    for (size_t i = 0; lk_json_list_goes_on(report, i, MIN(all, report->top)); i++)
        put_variable(report, &LK_ITEMS(*totals, struct lk_variable)[i]);
}
