/* The order in which a summary is made, and its items. */
#include "base/order.h"
#include "base/short_name.h"
#include "report/summary/aggregates.h"

#include <stdarg.h>
#include <string.h>

/* Within a job an item's `seconds` is that of its slowest rank. The jobs of a component then add up. */
/* clang-format off */
#define COLUMN(kind, combined) {.type = LEKHA_##kind, .unit = LK_UNIT_NUMBER, .rule = LK_##combined}
#define ITEM_COLUMNS(job_rule, seconds_rule) { \
    COLUMN(U64, job_rule), COLUMN(U64, KEY), COLUMN(U64, KEY), COLUMN(U64, KEY), COLUMN(TEXT, NONE), COLUMN(TEXT, NONE), \
    COLUMN(F64, seconds_rule), COLUMN(F64, SUM), COLUMN(F64, SUM), COLUMN(F64, SUM), COLUMN(F64, SUM), \
    COLUMN(F64, SUM), COLUMN(F64, SUM), COLUMN(F64, SUM), COLUMN(F64, SUM), COLUMN(I64, NONE)}
/* clang-format on */

enum { ITEM_COLUMN_COUNT = sizeof(struct lk_item) / sizeof(union lk_cell) };

static const struct lk_column_schema by_job[] = ITEM_COLUMNS(KEY, MAX), by_component[] = ITEM_COLUMNS(NONE, SUM);
static const struct lekha_table job_items = {.columns = by_job, ITEM_COLUMN_COUNT};
static const struct lekha_table component_items = {.columns = by_component, ITEM_COLUMN_COUNT};
_Static_assert(LK_COUNT_OF(by_job) == ITEM_COLUMN_COUNT, "a column for each field of an item");

const char *lk_summary_text(struct lk_summary *summary, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = lk_arena_vformat(&summary->texts, format, arguments);
    va_end(arguments);
    return lk_records_check(&summary->records, text) ? text : "";
}

const char *lk_summary_name(struct lk_summary *summary, uint64_t id)
{
    const char *name = lekha_name(summary->log, id);
    return name && *name ? name : lk_summary_text(summary, "<id %ju>", (uintmax_t)id);
}

void lk_add_row_to_item(struct lk_summary *summary, enum lk_item_kind kind, struct lk_item item)
{
    struct lk_records *records = &summary->records;
    double ranks = (double)lk_current_job(summary)->ranks, owners = records->rank < 0 ? ranks : 1;
    item.job = records->job_index;
    item.total_seconds = item.seconds;
    item.seconds /= item.seconds > 0 ? owners : 1;
    item.active_ranks[LEKHA_READ] = item.active_ranks[LEKHA_WRITE] = item.metadata_calls = LK_UNKNOWN;
    summary->job_items[kind].table = &job_items;
    struct lk_item *total = lk_groups_add(&summary->job_items[kind], &item);
    if (lk_records_check(records, total) && (!total->ranks || total->last_rank != records->rank)) {
        total->ranks = fmin(total->ranks + owners, ranks);
        total->last_rank = records->rank;
    }
}

static void name_items(struct lk_summary *summary, struct lk_buffer *items, enum lk_item_kind kind)
{
    LK_EACH(struct lk_item, item, *items) {
        item->name = lk_summary_name(summary, item->id);
        const char *place = kind == LK_SITES ? lekha_name(summary->log, item->site) : NULL;
        item->place = place ? lk_short_name(&summary->texts, place) : NULL;
    }
}

/* Calls on one file may overlap, or follow one another in several processes. Neither is more than the job's time. */
static double elapsed_time_of(const struct lk_summary *summary, const struct lk_item *item, enum lk_item_kind kind)
{
    const struct lk_job_summary *job = &summary->jobs[item->job];
    double weighted = item->total_seconds * lk_file_weight(summary, item->job, item->id);
    double limit = kind == LK_FILES && !job->helper_count ? job->io_time : job->run_time;
    double in_turn = job->has_ranks || kind != LK_FILES ? LK_UNKNOWN : lk_io_at_stake(job, weighted, LK_UNKNOWN);
    return item->seconds < 0 || limit < 0 ? item->seconds : fmax(fmin(item->seconds, limit), in_turn);
}

/* Where each component is one job, there is nothing to add up. */
static void add_to_component(struct lk_summary *summary, struct lk_groups *groups, struct lk_item item,
                             enum lk_item_kind kind)
{
    item.seconds = elapsed_time_of(summary, &item, kind);
    item.component = summary->jobs[item.job].component;
    lk_records_check(&summary->records, summary->component_count == summary->job_count
                                            ? lk_buffer_add(&groups->rows.items, &item, sizeof item)
                                            : lk_groups_add(groups, &item));
}

static void list_items(struct lk_summary *summary, enum lk_item_kind kind)
{
    struct lk_groups groups = {.table = &component_items};
    LK_EACH(const struct lk_item, item, summary->job_items[kind].rows.items)
        add_to_component(summary, &groups, *item, kind);
    summary->items[kind] = groups.rows.items;
    groups.rows.items = (struct lk_buffer){0};
    lk_groups_free(&groups);
    name_items(summary, &summary->items[kind], kind);
    name_items(summary, &summary->job_items[kind].rows.items, kind);
}

enum lekha_status lk_summary_read_totals(struct lekha_log *log, struct lk_summary *summary)
{
    *summary = (struct lk_summary){.log = log, .records.log = log};
    enum lekha_status *status = &summary->records.status;
    lk_describe_jobs(summary);
    if (*status == LEKHA_OK)
        *status = lk_layouts_load(&summary->layouts, log);
    lk_read_elapsed(summary);
    lk_read_files(summary);
    lk_read_calls(summary);
    lk_read_sites(summary);
    if (*status != LEKHA_OK)
        return *status;
    lk_count_files_once(summary);
    lk_compare_ranks(summary);
    lk_form_components(summary);
    lk_share_nodes(summary);
    lk_find_outcomes(summary);
    lk_list_files(summary);
    lk_weigh_files(summary);
    lk_weigh_sites(summary);
    for (enum lk_item_kind kind = 0; kind < LK_ITEM_KINDS; kind++)
        list_items(summary, kind);
    lk_list_locks(summary);
    lk_read_mappings(summary);
    lk_read_variables(summary);
    lk_find_flows(summary);
    lk_read_communication(summary);
    return *status;
}

enum lekha_status lk_summary_read(struct lekha_log *log, struct lk_summary *summary)
{
    if (lk_summary_read_totals(log, summary) != LEKHA_OK)
        return summary->records.status;
    lk_group_files(summary);
    lk_summary_sort(summary, LK_BY_TIME);
    lk_summary_list_caveats(summary);
    return summary->records.status;
}

const char *const lk_item_order_names[LK_ITEM_ORDERS] = {"time", "bytes", "calls"};

static double weight(const struct lk_item *item, enum lk_item_order order)
{
    return lk_amount_in_order(order, item->seconds, lk_both_directions(item->bytes), item->calls);
}

static int heavier_first(const void *left, const void *right, void *order)
{
    const struct lk_item *a = left, *b = right;
    double x = weight(a, *(enum lk_item_order *)order), y = weight(b, *(enum lk_item_order *)order);
    return LK_COMPARE(y, x) ?: strcmp(a->name, b->name) ?: strcmp(a->place ?: "", b->place ?: "")
               ?: LK_COMPARE(a->component, b->component);
}

void lk_summary_sort(struct lk_summary *summary, enum lk_item_order order)
{
    for (struct lk_buffer *items = summary->items; items < summary->items + LK_ITEM_KINDS; items++)
        LK_SORT_WITH(*items, struct lk_item, heavier_first, &order);
    lk_variables_sort(&summary->variables, order);
}

void lk_summary_free(struct lk_summary *summary)
{
    for (int kind = 0; kind < LK_ITEM_KINDS; kind++) {
        lk_buffer_free(&summary->items[kind]);
        lk_groups_free(&summary->job_items[kind]);
    }
    LK_EACH(struct lk_flow, flow, summary->flows)
        lk_buffer_free(&flow->files);
    lk_buffer_free(&summary->flows);
    lk_buffer_free(&summary->caveats);
    lk_in_flight_free(&summary->in_flight);
    lk_buffer_free(&summary->file_uses);
    lk_buffer_free(&summary->file_spans);
    lk_buffer_free(&summary->samples);
    lk_map_free(&summary->process_times);
    lk_map_free(&summary->files);
    lk_map_free(&summary->ranks);
    lk_map_free(&summary->rank_parts);
    lk_renames_free(&summary->renames);
    lk_file_details_free(&summary->file_details);
    lk_variables_free(&summary->variables);
    lk_sites_free(summary->sites);
    lk_map_free(&summary->file_weights);
    lk_layouts_free(&summary->layouts);
    lk_arena_free(&summary->texts);
    free(summary->jobs);
    free(summary->components);
    *summary = (struct lk_summary){0};
}
