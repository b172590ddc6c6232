/* The report as JSON. What was not recorded is -1, as in every export. */
#include "export/report/json.h"

#include "export/report/findings_section.h"

#include <math.h>
#include <sys/param.h>

enum { FORMAT_VERSION = 1, KEPT_TEXT_BYTES = 500, ABRIDGED_FLOW_FILES = 3 };

/* Moves back to the first byte of a character of UTF-8. */
static size_t character_at(const char *text, size_t at)
{
    for (int i = 0; i < 3 && (text[at] & 0xc0) == 0x80; i++)
        at--;
    return at;
}

void lk_json_short_string(struct lk_json *json, const char *key, const char *text)
{
    char clipped[2 * KEPT_TEXT_BYTES + 16];
    size_t length = text ? strlen(text) : 0;
    if (length >= sizeof clipped) {
        snprintf(clipped, sizeof clipped, "%.*s … %s", (int)character_at(text, KEPT_TEXT_BYTES), text,
                 text + character_at(text, length - KEPT_TEXT_BYTES));
        text = clipped;
    }
    lk_json_string(json, key, text);
}

static void put_text(const struct lk_report_json *report, const char *key, const char *text)
{
    (report->is_abridged ? lk_json_short_string : lk_json_string)(report->json, key, text);
}

static void put_component_name(const struct lk_report_json *report, const char *key, size_t component)
{
    put_text(report, key, report->summary->components[component].name);
}

static void begin_list(struct lk_report_json *report, const char *key, uint64_t abridged_bytes)
{
    lk_json_array(report->json, key);
    report->list_end = report->is_abridged ? lk_json_size(report->json) + abridged_bytes : UINT64_MAX;
}

/* Whether the list gets entry `index` of `count`. If not, this ends the list. */
static bool list_goes_on(const struct lk_report_json *report, size_t index, size_t count)
{
    if (index < count && lk_json_size(report->json) < report->list_end)
        return true;
    lk_json_end_array(report->json);
    return false;
}

static void put_bytes(struct lk_json *json, const double bytes[LK_DIRECTIONS])
{
    lk_json_amount(json, "bytes_read", round(bytes[LEKHA_READ]));
    lk_json_amount(json, "bytes_written", round(bytes[LEKHA_WRITE]));
}

void lk_json_rank_load(struct lk_json *json, const char *key, const struct lk_job_summary *job,
                       const struct lk_rank_load *rank)
{
    static const char *const keys[LK_TIME_PARTS] = {"read_seconds", "write_seconds", "metadata_seconds", "mpi_seconds",
                                                    "rest_seconds"};
    struct lk_load_figures figures = lk_load_figures(job, &rank->load);
    lk_json_object(json, key);
    lk_json_i64(json, "rank", rank->rank);
    lk_json_amount(json, "io_seconds", figures.io_time);
    for (enum lk_time_part part = 0; part < LK_TIME_PARTS; part++)
        lk_json_amount(json, keys[part], figures.times[part]);
    put_bytes(json, figures.bytes);
    lk_json_end_object(json);
}

static void put_job(const struct lk_report_json *report, const struct lk_job_summary *job)
{
    struct lk_json *json = report->json;
    lk_json_object(json, NULL);
    put_text(report, "log", job->origin);
    put_component_name(report, "component", job->component);
    put_text(report, "command", job->row->command);
    put_text(report, "source", job->row->source);
    lk_json_i64(json, "job_id", job->row->job_id);
    lk_json_i64(json, "start", job->row->start_sec);
    lk_json_amount(json, "run_seconds", job->run_time);
    lk_json_i64(json, "ranks", job->ranks);
    lk_json_i64(json, "active_ranks", job->active_ranks);
    put_bytes(json, lk_load_figures(job, &job->total).bytes);
    lk_json_rank_load(json, "most_io", job, &job->slowest_io);
    lk_json_rank_load(json, "most_mpi", job, &job->slowest_mpi);
    lk_json_rank_load(json, "mean", job, &job->mean);
    lk_json_end_object(json);
}

static void put_component(const struct lk_report_json *report, const char *key,
                          const struct lk_component_summary *component)
{
    struct lk_json *json = report->json;
    lk_json_object(json, key);
    if (component->name)
        put_text(report, "name", component->name);
    lk_json_i64(json, "jobs", (int64_t)component->jobs);
    lk_json_i64(json, "ranks", component->ranks);
    lk_json_amount(json, "run_seconds", component->run_time);
    lk_json_amount(json, "io_seconds", component->io_time);
    lk_json_amount(json, "mpi_seconds", component->mpi_time);
    put_bytes(json, component->bytes);
    lk_json_end_object(json);
}

static void put_job_counts(struct lk_json *json, const struct lk_summary *summary)
{
    struct lk_job_counts counts = lk_count_jobs(summary);
    lk_json_object(json, "job_counts");
    lk_json_i64(json, "shared_files", (int64_t)counts.with_shared_files);
    lk_json_i64(json, "own_files", (int64_t)counts.with_own_files);
    for (int i = 0; i < LK_INTERFACE_COUNT; i++)
        lk_json_i64(json, lk_interfaces[i].name, (int64_t)counts.with_interface[i]);
    lk_json_array(json, "by_io_share");
    for (int i = 0; i < LK_FIFTHS; i++)
        lk_json_i64(json, NULL, (int64_t)counts.by_io_share[i]);
    lk_json_end_array(json);
    lk_json_i64(json, "without_io_share", (int64_t)counts.without_io_share);
    lk_json_end_object(json);
}

static void put_flow(const struct lk_report_json *report, const struct lk_flow *flow)
{
    struct lk_json *json = report->json;
    size_t files = LK_ITEM_COUNT(flow->files, const char *);
    lk_json_object(json, NULL);
    put_component_name(report, "from", flow->producer);
    put_component_name(report, "to", flow->consumer);
    lk_json_amount(json, "bytes", flow->read.bytes);
    if (report->is_abridged) {
        lk_json_i64(json, "file_count", (int64_t)files);
        files = MIN(files, ABRIDGED_FLOW_FILES);
    }
    lk_json_array(json, "files");
    for (size_t i = 0; i < files; i++)
        put_text(report, NULL, LK_ITEMS(flow->files, const char *)[i]);
    lk_json_end_array(json);
    lk_json_end_object(json);
}

static void put_interfaces(struct lk_json *json, const struct lk_summary *summary)
{
    lk_json_object(json, "interfaces");
    for (int i = 0; i < LK_INTERFACE_COUNT; i++) {
        const struct lk_interface_summary *interface = &summary->interfaces[i];
        const double *measures = interface->total.measures;
        if (!interface->is_used)
            continue;
        lk_json_object(json, lk_interfaces[i].name);
        lk_json_amount(json, "files", interface->files);
        lk_json_amount(json, "reads", measures[LK_ROLE_READS]);
        lk_json_amount(json, "writes", measures[LK_ROLE_WRITES]);
        lk_json_amount(json, "metadata_calls", lk_metadata_calls(measures));
        put_bytes(json, &measures[LK_ROLE_BYTES_READ]);
        lk_json_amount(json, "seconds", interface->seconds);
        if (i == LK_INTERFACE_POSIX) {
            lk_json_amount(json, "sequential", lk_known_total(&measures[LK_ROLE_SEQUENTIAL_READS]));
            lk_json_amount(json, "unaligned_in_file", measures[LK_ROLE_UNALIGNED_IN_FILE]);
            lk_json_amount(json, "unaligned_in_memory", measures[LK_ROLE_UNALIGNED_IN_MEMORY]);
        } else if (i == LK_INTERFACE_MPIIO) {
            lk_json_amount(json, "collective", measures[LK_ROLE_COLLECTIVE]);
            lk_json_amount(json, "nonblocking", measures[LK_ROLE_NONBLOCKING]);
        }
        lk_json_end_object(json);
    }
    lk_json_end_object(json);
}

static void put_item(const struct lk_report_json *report, const struct lk_item *item, enum lk_item_kind kind)
{
    struct lk_json *json = report->json;
    lk_json_object(json, NULL);
    put_text(report, "name", item->name);
    put_component_name(report, "component", item->component);
    lk_json_amount(json, "seconds", item->seconds);
    lk_json_amount(json, "total_seconds", item->total_seconds);
    lk_json_amount(json, "calls", item->calls);
    lk_json_amount(json, "ranks", item->ranks);
    if (kind == LK_SITES) {
        put_text(report, "place", item->place);
        lk_json_amount(json, "bytes_received", item->bytes[LEKHA_READ]);
        lk_json_amount(json, "bytes_sent", item->bytes[LEKHA_WRITE]);
    } else {
        put_bytes(json, item->bytes);
    }
    if (kind == LK_FILES) {
        lk_json_amount(json, "metadata_calls", item->metadata_calls);
        lk_json_amount(json, "readers", item->active_ranks[LEKHA_READ]);
        lk_json_amount(json, "writers", item->active_ranks[LEKHA_WRITE]);
    }
    lk_json_end_object(json);
}

void lk_json_caveats(struct lk_report_json *report)
{
    begin_list(report, "caveats", LK_ABRIDGED_LIST_BYTES);
    for (size_t i = 0; list_goes_on(report, i, LK_ITEM_COUNT(report->summary->caveats, struct lk_caveat)); i++) {
        const struct lk_caveat *caveat = &LK_ITEMS(report->summary->caveats, struct lk_caveat)[i];
        lk_json_object(report->json, NULL);
        put_text(report, "kind", caveat->kind);
        put_text(report, "text", caveat->text);
        lk_json_i64(report->json, "count", (int64_t)caveat->count);
        lk_json_end_object(report->json);
    }
}

void lk_json_report(struct lk_report_json *report)
{
    static const char *const item_keys[LK_ITEM_KINDS] = {"files", "sites", "regions"};
    const struct lk_summary *summary = report->summary;
    struct lk_json *json = report->json;
    size_t findings = LK_ITEM_COUNT(*report->findings, struct lk_finding);
    size_t flows = LK_ITEM_COUNT(summary->flows, struct lk_flow);
    lk_json_i64(json, "lekha_report", FORMAT_VERSION);
    put_component(report, "total", &summary->total);
    if (report->is_abridged) {
        lk_json_i64(json, "finding_count", (int64_t)findings);
        lk_json_i64(json, "component_count", (int64_t)summary->component_count);
        lk_json_i64(json, "flow_count", (int64_t)flows);
    }
    begin_list(report, "findings", LK_ABRIDGED_LIST_BYTES);
    for (size_t i = 0; list_goes_on(report, i, findings); i++)
        lk_json_finding(report, &LK_ITEMS(*report->findings, struct lk_finding)[i]);
    lk_json_caveats(report);
    lk_json_object(json, "excluded");
    lk_json_amount(json, "calls", summary->excluded.calls);
    put_bytes(json, summary->excluded.bytes);
    lk_json_end_object(json);
    put_interfaces(json, summary);
    for (enum lk_item_kind kind = 0; kind < LK_ITEM_KINDS; kind++) {
        size_t count = MIN(report->top, LK_ITEM_COUNT(summary->items[kind], struct lk_item));
        begin_list(report, item_keys[kind], LK_ABRIDGED_LIST_BYTES);
        for (size_t i = 0; list_goes_on(report, i, count); i++)
            put_item(report, &LK_ITEMS(summary->items[kind], struct lk_item)[i], kind);
    }
    begin_list(report, "components", LK_ABRIDGED_LIST_BYTES);
    for (size_t i = 0; list_goes_on(report, i, summary->component_count); i++)
        put_component(report, NULL, &summary->components[i]);
    begin_list(report, "flows", LK_ABRIDGED_LIST_BYTES);
    for (size_t i = 0; list_goes_on(report, i, flows); i++)
        put_flow(report, &LK_ITEMS(summary->flows, struct lk_flow)[i]);
    put_job_counts(json, summary);
    begin_list(report, "jobs", 2 * LK_ABRIDGED_LIST_BYTES);
    for (size_t i = 0; list_goes_on(report, i, summary->job_count); i++)
        put_job(report, &summary->jobs[report->job_order ? report->job_order[i] : i]);
}

enum lekha_status lk_write_report_json(const struct lk_report *report, struct lk_output *output)
{
    struct lk_json json = {.text.output = output, .open_depth = 2};
    lk_json_object(&json, NULL);
    lk_json_report(&(struct lk_report_json){&json, &report->summary, &report->findings, .top = report->top});
    lk_json_end_line(&json);
    return lk_text_flush(&json.text);
}
