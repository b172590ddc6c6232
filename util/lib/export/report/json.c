/* The report as JSON. What was not recorded is -1, as in every export. */
#include "export/report/json.h"
#include "export/json/writer.h"
#include "export/report.h"
#include "report/recorded.h"

#include <sys/param.h>

enum { FORMAT_VERSION = 1 };

static const struct lk_json_style in_full = {lk_json_string, lk_json_amount};

static void put_bytes(struct lk_json *json, const double bytes[LK_SIDES])
{
    lk_json_amount(json, "bytes_read", round(bytes[LEKHA_READ]));
    lk_json_amount(json, "bytes_written", round(bytes[LEKHA_WRITE]));
}

static void put_load(struct lk_json *json, const char *key, const struct lk_job_summary *job,
                     const struct lk_rank_load *rank)
{
    static const char *const keys[LK_TIME_PARTS] = {"read_seconds", "write_seconds", "metadata_seconds", "mpi_seconds",
                                                    "rest_seconds"};
    const struct lk_load *load = &rank->load;
    lk_json_object(json, key);
    lk_json_i64(json, "rank", rank->rank);
    lk_json_amount(json, "io_seconds", job->has_io_time ? lk_io_time(load) : LK_UNKNOWN);
    for (enum lk_time_part part = 0; part < LK_TIME_PARTS; part++)
        lk_json_amount(json, keys[part], lk_recorded_time(job, load, part));
    put_bytes(json, lk_recorded_bytes(job, load));
    lk_json_end_object(json);
}

static void put_job(struct lk_json *json, const struct lk_summary *summary, const struct lk_job_summary *job)
{
    lk_json_object(json, NULL);
    lk_json_string(json, "log", job->origin);
    lk_json_string(json, "component", summary->components[job->component].name);
    lk_json_string(json, "command", job->row->command);
    lk_json_string(json, "source", job->row->source);
    lk_json_i64(json, "job_id", job->row->job_id);
    lk_json_i64(json, "start", job->row->start_sec);
    lk_json_amount(json, "run_seconds", job->run_time);
    lk_json_i64(json, "ranks", job->ranks);
    lk_json_i64(json, "active_ranks", lk_recorded_active_ranks(job));
    put_bytes(json, lk_recorded_bytes(job, &job->total));
    put_load(json, "most_io", job, &job->slowest_io);
    put_load(json, "most_mpi", job, &job->slowest_mpi);
    put_load(json, "mean", job, &(struct lk_rank_load){LK_UNKNOWN, lk_mean_load(job)});
    lk_json_end_object(json);
}

static void put_component(struct lk_json *json, const char *key, const struct lk_component_summary *component)
{
    lk_json_object(json, key);
    if (component->name)
        lk_json_string(json, "name", component->name);
    lk_json_i64(json, "jobs", (int64_t)component->jobs);
    lk_json_i64(json, "ranks", component->ranks);
    lk_json_amount(json, "run_seconds", component->run_time);
    lk_json_amount(json, "io_seconds", component->io_time);
    lk_json_amount(json, "mpi_seconds", component->mpi_time);
    put_bytes(json, component->bytes);
    lk_json_end_object(json);
}

static void put_census(struct lk_json *json, const struct lk_summary *summary)
{
    struct lk_job_census census = lk_job_census_of(summary);
    lk_json_object(json, "job_counts");
    lk_json_i64(json, "shared_files", (int64_t)census.with_shared_files);
    lk_json_i64(json, "own_files", (int64_t)census.with_own_files);
    for (int i = 0; i < LK_INTERFACES; i++)
        lk_json_i64(json, lk_interface_names[i], (int64_t)census.with_interface[i]);
    lk_json_array(json, "by_io_share");
    for (int i = 0; i < LK_FIFTHS; i++)
        lk_json_i64(json, NULL, (int64_t)census.by_io_share[i]);
    lk_json_end_array(json);
    lk_json_i64(json, "without_io_share", (int64_t)census.without_io_share);
    lk_json_end_object(json);
}

static void put_flows(struct lk_json *json, const struct lk_summary *summary)
{
    lk_json_array(json, "flows");
    LK_EACH(const struct lk_flow, flow, summary->flows) {
        lk_json_object(json, NULL);
        lk_json_string(json, "from", summary->components[flow->producer].name);
        lk_json_string(json, "to", summary->components[flow->consumer].name);
        lk_json_amount(json, "bytes", flow->read.bytes);
        lk_json_array(json, "files");
        LK_EACH(typeof(const char *), name, flow->files)
            lk_json_string(json, NULL, *name);
        lk_json_end_array(json);
        lk_json_end_object(json);
    }
    lk_json_end_array(json);
}

static void put_interfaces(struct lk_json *json, const struct lk_summary *summary)
{
    lk_json_object(json, "interfaces");
    for (int i = 0; i < LK_INTERFACES; i++) {
        const struct lk_interface_use *use = &summary->interfaces[i];
        if (!use->is_used)
            continue;
        lk_json_object(json, lk_interface_names[i]);
        lk_json_amount(json, "files", use->files);
        lk_json_amount(json, "reads", use->calls[LEKHA_READ]);
        lk_json_amount(json, "writes", use->calls[LEKHA_WRITE]);
        lk_json_amount(json, "metadata_calls", use->metadata_calls);
        put_bytes(json, use->bytes);
        lk_json_amount(json, "seconds", use->seconds);
        if (i == LK_POSIX) {
            lk_json_amount(json, "sequential", summary->habits.sequential);
            lk_json_amount(json, "unaligned_in_file", summary->habits.unaligned_in_file);
            lk_json_amount(json, "unaligned_in_memory", summary->habits.unaligned_in_memory);
        } else if (i == LK_MPIIO) {
            lk_json_amount(json, "collective", summary->habits.collective);
            lk_json_amount(json, "nonblocking", summary->habits.nonblocking);
        }
        lk_json_end_object(json);
    }
    lk_json_end_object(json);
}

static void put_items(struct lk_json *json, const struct lk_report *report, enum lk_item_kind kind)
{
    static const char *const keys[] = {"files", "sites", "regions"};
    const struct lk_summary *summary = &report->summary;
    lk_json_array(json, keys[kind]);
    for (size_t i = 0; i < MIN(report->top, LK_ITEM_COUNT(summary->items[kind], struct lk_item)); i++) {
        const struct lk_item *item = &LK_ITEMS(summary->items[kind], struct lk_item)[i];
        lk_json_object(json, NULL);
        lk_json_string(json, "name", item->name);
        lk_json_string(json, "component", summary->components[item->component].name);
        lk_json_amount(json, "seconds", item->seconds);
        lk_json_amount(json, "total_seconds", item->total_seconds);
        lk_json_amount(json, "calls", item->calls);
        lk_json_amount(json, "ranks", item->ranks);
        if (kind == LK_SITES) {
            lk_json_string(json, "place", item->place);
            lk_json_amount(json, "bytes_received", item->bytes[LEKHA_READ]);
            lk_json_amount(json, "bytes_sent", item->bytes[LEKHA_WRITE]);
        } else {
            put_bytes(json, item->bytes);
        }
        if (kind == LK_FILES) {
            lk_json_amount(json, "metadata_calls", item->metadata_calls);
            lk_json_amount(json, "readers", item->movers[LEKHA_READ]);
            lk_json_amount(json, "writers", item->movers[LEKHA_WRITE]);
        }
        lk_json_end_object(json);
    }
    lk_json_end_array(json);
}

void lk_json_culprits(struct lk_json *json, const struct lk_json_style *style, const struct lk_finding *finding)
{
    lk_json_array(json, "culprits");
    for (size_t i = 0; i < MIN(finding->culprit_count, LK_MAX_CULPRITS); i++) {
        lk_json_object(json, NULL);
        style->text(json, "name", finding->culprits[i].name);
        style->text(json, "place", finding->culprits[i].place);
        style->amount(json, "seconds", finding->culprits[i].seconds);
        lk_json_end_object(json);
    }
    lk_json_end_array(json);
}

static void put_finding(struct lk_json *json, const struct lk_summary *summary, const struct lk_finding *finding)
{
    lk_json_object(json, NULL);
    lk_json_string(json, "kind", finding->kind);
    lk_json_string(json, "title", finding->title);
    lk_json_amount(json, "seconds", finding->seconds);
    lk_json_amount(json, "share", finding->share);
    lk_json_string(json, "component", summary->components[summary->jobs[finding->job].component].name);
    lk_json_i64(json, "job", (int64_t)finding->job);
    lk_json_i64(json, "jobs", (int64_t)finding->jobs);
    lk_json_string(json, "text", finding->text);
    lk_json_string(json, "remedy", finding->remedy);
    lk_json_object(json, "numbers");
    for (const struct lk_number *number = finding->numbers; number->name; number++)
        lk_json_amount(json, number->name, number->value);
    lk_json_end_object(json);
    lk_json_i64(json, "culprit_count", (int64_t)finding->culprit_count);
    lk_json_culprits(json, &in_full, finding);
    lk_json_end_object(json);
}

void lk_json_caveat(struct lk_json *json, const struct lk_json_style *style, const struct lk_caveat *caveat)
{
    lk_json_object(json, NULL);
    style->text(json, "kind", caveat->kind);
    style->text(json, "text", caveat->text);
    lk_json_i64(json, "count", (int64_t)caveat->count);
    lk_json_end_object(json);
}

void lk_json_caveats(struct lk_json *json, const struct lk_summary *summary)
{
    lk_json_array(json, "caveats");
    LK_EACH(const struct lk_caveat, caveat, summary->caveats)
        lk_json_caveat(json, &in_full, caveat);
    lk_json_end_array(json);
}

enum lekha_status lk_write_report_json(const struct lk_report *report, struct lk_output *output)
{
    const struct lk_summary *summary = &report->summary;
    struct lk_json json = {.text.output = output, .open_depth = 2};
    lk_json_object(&json, NULL);
    lk_json_i64(&json, "lekha_report", FORMAT_VERSION);
    put_component(&json, "total", &summary->total);
    lk_json_array(&json, "findings");
    LK_EACH(const struct lk_finding, finding, report->findings)
        put_finding(&json, summary, finding);
    lk_json_end_array(&json);
    lk_json_caveats(&json, summary);
    put_interfaces(&json, summary);
    for (enum lk_item_kind kind = 0; kind < LK_ITEM_KINDS; kind++)
        put_items(&json, report, kind);
    lk_json_array(&json, "components");
    for (size_t i = 0; i < summary->component_count; i++)
        put_component(&json, NULL, &summary->components[i]);
    lk_json_end_array(&json);
    put_flows(&json, summary);
    put_census(&json, summary);
    lk_json_array(&json, "jobs");
    for (size_t i = 0; i < summary->job_count; i++)
        put_job(&json, summary, &summary->jobs[i]);
    lk_json_end_array(&json);
    lk_json_end_object(&json);
    lk_json_end_line(&json);
    return lk_text_flush(&json.text);
}
