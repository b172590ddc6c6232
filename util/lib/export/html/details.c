/* The layers, sizes and ranks of a file, variable or call site, and the calls in flight. */
#include "base/short_name.h"
#include "export/html/contents.h"
#include "export/report/in_flight.h"

#include <sys/param.h>

void lk_json_rank_bars(struct lk_json *json, const struct lk_breakdown *part)
{
    const struct lk_grid *grid = &part->ranks;
    if (!grid->cells)
        return;
    lk_json_rounded(json, "step", grid->x.step);
    lk_json_array(json, "bars");
    for (int64_t bar = grid->x.first; bar < grid->x.end; bar++) {
        const double *bytes = lk_grid_cell(grid, bar, LK_ROW_OF_BYTES);
        double values[] = {(double)bar * grid->x.step, *lk_grid_cell(grid, bar, LK_ROW_OF_TIME), bytes[LEKHA_READ],
                           bytes[LEKHA_WRITE]};
        if (values[1] || lk_both_directions(bytes) || grid->x.end - grid->x.first == 1)
            lk_json_numbers(json, NULL, values, LK_COUNT_OF(values));
    }
    lk_json_end_array(json);
}

/* The bins that have any calls: each one's number, its reads and its writes. */
static void put_sizes(struct lk_json *json, const struct lk_breakdown *part)
{
    lk_json_array(json, "sizes");
    for (int bin = 0; bin < LK_SIZE_BINS; bin++)
        if (part->sizes[LEKHA_READ][bin] || part->sizes[LEKHA_WRITE][bin])
            lk_json_numbers(json, NULL, (double[]){bin, part->sizes[LEKHA_READ][bin], part->sizes[LEKHA_WRITE][bin]},
                            3);
    lk_json_end_array(json);
}

void lk_json_layers(struct lk_json *json, const char *key, const struct lk_breakdowns *breakdowns, uint64_t subject)
{
    lk_json_array(json, key);
    for (enum lk_interface_id interface = LK_INTERFACE_COUNT; interface-- > 0;) {
        const struct lk_breakdown *part = lk_breakdown_of(breakdowns, subject, interface);
        if (!part)
            continue;
        const double *measures = part->measures;
        double totals[] = {measures[LK_ROLE_READS],         measures[LK_ROLE_WRITES],    measures[LK_ROLE_BYTES_READ],
                           measures[LK_ROLE_BYTES_WRITTEN], measures[LK_ROLE_READ_TIME], measures[LK_ROLE_WRITE_TIME],
                           measures[LK_ROLE_METADATA_TIME], lk_metadata_calls(measures)};
        lk_json_object(json, NULL);
        lk_json_string(json, "name", lk_interfaces[interface].name);
        lk_json_numbers(json, "totals", totals, LK_COUNT_OF(totals));
        put_sizes(json, part);
        lk_json_rank_bars(json, part);
        if (part->has_summed_rows)
            lk_json_numbers(json, "slowest", (double[]){(double)part->slowest_rank, part->slowest_seconds}, 2);
        lk_json_end_object(json);
    }
    lk_json_end_array(json);
}

void lk_json_variable_layers(struct lk_json *json, const struct lk_page_contents *contents)
{
    const struct lk_buffer *variables = &contents->summary->variables.totals;
    size_t count = MIN(LK_DETAILED_VARIABLES, LK_ITEM_COUNT(*variables, struct lk_variable));
    uint64_t limit = lk_page_limit(json, 0.08);
    lk_json_array(json, "variableLayers");
    for (size_t i = 0; i < count && lk_json_size(json) < limit; i++)
        lk_json_layers(json, NULL, &contents->breakdowns,
                       lk_variable_subject(&LK_ITEMS(*variables, struct lk_variable)[i]));
    lk_json_end_array(json);
}

static void put_call_group(struct lk_json *json, const struct lk_summary *summary, const struct lk_call_group *group)
{
    const struct lk_thread_call *call = group->first;
    const struct lk_job_summary *job = &summary->jobs[call->job];
    struct lk_arena texts = {0};
    lk_json_object(json, NULL);
    lk_json_short_string(json, "component", summary->components[job->component].name);
    lk_json_short_string(json, "who", lk_describe_owners(&texts, job, group));
    lk_json_short_string(json, "call", lk_describe_call(&texts, call));
    lk_json_bool(json, "hasEnded", group->has_ended);
    lk_json_bool(json, "isRunning", call->process->ending == LEKHA_ENDING_RUNNING);
    lk_json_rounded(json, "start", call->function ? lk_or_zero(group->start) : LK_UNKNOWN);
    lk_json_rounded(json, "seconds", call->function ? group->seconds : LK_UNKNOWN);
    lk_json_short_string(json, "target", lk_describe_group_target(&texts, job, group));
    lk_json_short_string(json, "site", call->site ? lk_short_name(&texts, call->site) : "");
    lk_json_end_object(json);
    lk_arena_free(&texts);
}

void lk_json_call_groups(struct lk_json *json, const struct lk_summary *summary)
{
    const struct lk_in_flight *in_flight = &summary->in_flight;
    size_t count = in_flight->is_notable ? LK_ITEM_COUNT(in_flight->groups, struct lk_call_group) : 0;
    uint64_t limit = lk_page_limit(json, 0.05);
    lk_json_i64(json, "callGroupCount", (int64_t)count);
    lk_json_array(json, "callGroups");
    for (size_t i = 0; i < count && lk_json_size(json) < limit; i++)
        put_call_group(json, summary, &LK_ITEMS(in_flight->groups, struct lk_call_group)[i]);
    lk_json_end_array(json);
}
