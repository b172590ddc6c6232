/* Waiting and transfer in MPI, and the sizes of messages, in the JSON report. */
#include "export/report/mpi_sections.h"

static void put_late_rank(const struct lk_report_json *report, const struct lk_late_rank *late)
{
    struct lk_json *json = report->json;
    lk_json_object(json, NULL);
    lk_json_i64(json, "rank", late->rank);
    lk_json_component_name(report, "component", report->summary->jobs[late->job].component);
    lk_json_amount(json, "seconds", late->seconds);
    lk_json_amount(json, "from", late->from);
    lk_json_amount(json, "until", late->until);
    lk_json_end_object(json);
}

static void put_sizes(struct lk_json *json, const struct lk_communication *mpi)
{
    lk_json_array(json, "sizes");
    for (int bin = 0; mpi->has_sizes && bin < LK_SIZE_BINS; bin++) {
        lk_json_object(json, NULL);
        lk_json_amount(json, "up_to", bin < LK_SIZE_BINS - 1 ? lk_size_bin_limits[bin] : LK_UNKNOWN);
        lk_json_amount(json, "messages", mpi->sizes[LK_POINT_TO_POINT][bin]);
        lk_json_amount(json, "collectives", mpi->sizes[LK_COLLECTIVE_PARTS][bin]);
        lk_json_end_object(json);
    }
    lk_json_end_array(json);
}

static void put_job(const struct lk_report_json *report, size_t job)
{
    static const char *const sources[] = {NULL, [LK_WAITING_FROM_SUMS] = "sums", [LK_WAITING_FROM_SAMPLES] = "samples",
                                          [LK_WAITING_FROM_TRACE] = "trace"};
    const struct lk_communication *mpi = &report->summary->jobs[job].communication;
    struct lk_json *json = report->json;
    lk_json_object(json, NULL);
    lk_json_i64(json, "job", (int64_t)job);
    lk_json_component_name(report, "component", report->summary->jobs[job].component);
    lk_json_string(json, "source", sources[mpi->source]);
    lk_json_amount(json, "waiting_seconds", mpi->source ? mpi->waiting : LK_UNKNOWN);
    lk_json_amount(json, "transfer_seconds", mpi->source ? mpi->transfer : LK_UNKNOWN);
    lk_json_i64(json, "main_late_ranks", mpi->source ? mpi->main_late_ranks : LK_UNKNOWN);
    lk_json_array(json, "late_ranks");
    for (size_t i = 0; i < mpi->late_count; i++)
        put_late_rank(report, &mpi->late[i]);
    lk_json_end_array(json);
    put_sizes(json, mpi);
    lk_json_end_object(json);
}

void lk_json_communication(struct lk_report_json *report)
{
    const struct lk_summary *summary = report->summary;
    lk_json_begin_list(report, "mpi", LK_ABRIDGED_LIST_BYTES / 10);
    for (size_t job = 0; lk_json_list_goes_on(report, job, summary->job_count); job++)
        if (summary->jobs[job].communication.source || summary->jobs[job].communication.has_sizes)
            put_job(report, job);
}
