/* The sizes of messages, and the messages between the components of one launch. */
#include "base/order.h"
#include "query/catalog.h"
#include "report/summary/aggregates.h"

static void read_sizes(struct lk_summary *summary)
{
    static const int first_columns[LK_MESSAGE_KINDS] = {LK_COL(mpi_ranks, sends_0_100),
                                                        LK_COL(mpi_ranks, collectives_0_100)};
    struct lk_records *records = &summary->records;
    for (lk_records_start(records, LK_TABLE(mpi_ranks)); lk_records_next(records);) {
        struct lk_job_summary *job = lk_current_job(summary);
        for (int kind = 0; kind < LK_MESSAGE_KINDS && !job->is_cut; kind++)
            for (int bin = 0; bin < LK_SIZE_BINS; bin++) {
                double calls = lk_amount(records, first_columns[kind] + bin);
                job->communication.has_sizes |= calls >= 0;
                job->communication.sizes[kind][bin] += lk_or_zero(calls);
            }
    }
}

static void count_size(struct lk_summary *summary, enum lk_size_kind kind, int64_t bytes)
{
    struct lk_job_summary *job = lk_current_job(summary);
    if (!job->is_cut || bytes < 0)
        return;
    job->communication.has_sizes = true;
    job->communication.sizes[kind][lk_size_bin((double)bytes)]++;
}

/* For the jobs that are cut to a window of time. */
static void read_traced_sizes(struct lk_summary *summary)
{
    struct lk_records *records = &summary->records;
    for (lk_records_start(records, LK_TABLE(mpi_transfers)); lk_records_next(records);) {
        int64_t operation = LK_CELL(records, mpi_transfers, operation).i;
        if (operation == LEKHA_MPI_SEND || operation == LEKHA_MPI_PUT)
            count_size(summary, LK_POINT_TO_POINT, LK_CELL(records, mpi_transfers, bytes).i);
    }
    for (lk_records_start(records, LK_TABLE(mpi_collectives)); lk_records_next(records);)
        count_size(summary, LK_COLLECTIVE_PARTS,
                   LK_CELL(records, mpi_collectives, bytes_sent).i
                       ?: LK_CELL(records, mpi_collectives, bytes_received).i);
}

/* `components` has the component of each world's ranks, and `pairs` numbers the flows as the summary lists them. */
static void add_messages(struct lk_summary *summary, const size_t *worlds, const struct lk_map *components,
                         struct lk_index *pairs)
{
    struct lk_records *records = &summary->records;
    for (lk_records_start(records, LK_TABLE(mpi_messages)); lk_records_next(records);) {
        const size_t *consumer =
            LK_MAP_FIND(*components, size_t,
                        lk_key_pair(worlds[records->job_index], LK_CELL(records, mpi_messages, destination).u));
        struct lk_flow fresh = {.producer = lk_current_job(summary)->component, .consumer = consumer ? *consumer : 0};
        if (!consumer || fresh.consumer == fresh.producer || LK_AMOUNT(records, mpi_messages, messages) <= 0)
            continue;
        ssize_t number = lk_index_add(pairs, lk_key_pair(fresh.producer, fresh.consumer));
        bool is_listed = number >= 0 && (size_t)number < LK_ITEM_COUNT(summary->flows, struct lk_flow);
        if (!lk_records_check(records,
                              is_listed || (number >= 0 && lk_buffer_add(&summary->flows, &fresh, sizeof fresh))))
            continue;
        struct lk_flow *flow = &LK_ITEMS(summary->flows, struct lk_flow)[number];
        flow->messages.calls += LK_AMOUNT(records, mpi_messages, messages);
        flow->messages.bytes += lk_or_zero(LK_AMOUNT(records, mpi_messages, bytes));
    }
}

static void find_message_flows(struct lk_summary *summary, const size_t *worlds)
{
    struct lk_map components = {0};
    struct lk_index pairs = {0};
    LK_EACH_ROW(&summary->log->catalog, processes, process) {
        const struct lk_job_summary *job = lk_summary_job(summary, process->job);
        if (job && process->rank >= 0 && !lk_is_helper(job, process->rank))
            lk_records_check(&summary->records,
                             lk_map_entry(&components,
                                          lk_key_pair(worlds[job - summary->jobs], (uint64_t)process->rank),
                                          &job->component, sizeof job->component));
    }
    LK_EACH(const struct lk_flow, flow, summary->flows)
        lk_records_check(&summary->records, lk_index_add(&pairs, lk_key_pair(flow->producer, flow->consumer)) >= 0);
    add_messages(summary, worlds, &components, &pairs);
    lk_sort_flows(summary);
    lk_index_free(&pairs);
    lk_map_free(&components);
}

void lk_read_communication(struct lk_summary *summary)
{
    size_t *worlds = lk_world_of_each_job(&summary->log->catalog);
    if (!lk_records_check(&summary->records, worlds))
        return;
    bool has_coupled_jobs = false, has_cut_jobs = false;
    for (size_t job = 0; job < summary->job_count; job++) {
        has_coupled_jobs |= worlds[job] != job;
        has_cut_jobs |= summary->jobs[job].is_cut;
    }
    if (has_coupled_jobs)
        find_message_flows(summary, worlds);
    read_sizes(summary);
    if (has_cut_jobs)
        read_traced_sizes(summary);
    lk_read_in_flight(summary, worlds);
    lk_split_mpi_time(summary, worlds);
    free(worlds);
}
