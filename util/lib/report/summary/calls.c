/* Reads what is no file: MPI calls, regions and TAU's timers; and heatmaps, where a job has nothing better. */
#include "format/hash.h"
#include "query/records/autoperf.h"
#include "report/summary/evidence.h"
#include "report/workflow/activity.h"

#include <string.h>

#define AMOUNT(record, table, column) lk_amount(record, LK_COL(table, column))
#define ID(record, table, column) lk_cell_of(record, LK_COL(table, column)).u

struct autoperf {
    struct lk_autoperf_function functions[LK_MAX_AUTOPERF_FUNCTIONS];
    size_t count;
};

static void tally(const struct lk_record *record, enum lk_item_kind kind, uint64_t key, struct lk_item item)
{
    struct lk_evidence *evidence = record->summary->evidence;
    struct lk_tally fresh = {{item.name,
                              item.place,
                              .seconds = LK_UNKNOWN,
                              LK_UNKNOWN,
                              LK_UNKNOWN,
                              {LK_UNKNOWN, LK_UNKNOWN},
                              .movers = {LK_UNKNOWN, LK_UNKNOWN},
                              .metadata_calls = LK_UNKNOWN},
                             kind,
                             record->job,
                             key,
                             INT64_MIN};
    struct lk_tally *total = lk_entry(evidence, &evidence->tally_numbers, &evidence->tallies,
                                      lk_key_pair(lk_key_pair(record->job, kind), key), &fresh, sizeof fresh);
    if (!total)
        return;
    double ranks = (double)record->summary->jobs[record->job].ranks, owners = record->rank < 0 ? ranks : 1;
    if (item.seconds >= 0)
        total->item.seconds = fmax(total->item.seconds, item.seconds / owners);
    lk_add_known(&total->item.total_seconds, item.seconds);
    lk_add_known(&total->item.calls, item.calls);
    for (int side = 0; side < LK_SIDES; side++)
        lk_add_known(&total->item.bytes[side], item.bytes[side]);
    if (total->last_rank != record->rank)
        total->item.ranks = fmin(total->item.ranks + owners, ranks);
    total->last_rank = record->rank;
}

static void charge(const struct lk_record *record, const struct lk_load *load)
{
    struct lk_rank *rank = lk_rank_of(record->summary, record->job, record->rank);
    double part = record->rank < 0 ? 1 / (double)record->summary->jobs[record->job].ranks : 1;
    if (rank) {
        lk_load_add(&rank->load, load, part);
        rank->seconds[LK_TAU_IO] += lk_io_time(load) * part;
    }
}

static void charge_mpi(const struct lk_record *record, double seconds)
{
    record->summary->jobs[record->job].has_mpi |= seconds >= 0;
    charge(record, &(struct lk_load){.mpi = lk_or_zero(seconds)});
}

static bool is_mpiio(const char *function)
{
    return strncmp(function, "MPI_File_", strlen("MPI_File_")) == 0;
}

/* The time of MPI-IO is in the files' records, as I/O. */
static void take_mpi_call(const struct lk_record *record, const void *context)
{
    (void)context;
    uint64_t function = ID(record, mpi_calls, function), site = ID(record, mpi_calls, site);
    struct lk_item item = {lk_summary_name(record->summary, function), lekha_name(record->summary->log, site),
                           .seconds = AMOUNT(record, mpi_calls, time), .calls = AMOUNT(record, mpi_calls, calls),
                           .bytes = {AMOUNT(record, mpi_calls, bytes_received), AMOUNT(record, mpi_calls, bytes_sent)}};
    lk_add_known(&item.bytes[LEKHA_WRITE], AMOUNT(record, mpi_calls, bytes_collective));
    tally(record, LK_SITES, lk_key_pair(function, site), item);
    charge_mpi(record, is_mpiio(item.name) ? 0 : item.seconds);
}

/* A rank that never communicated has no calls, and yet its time in MPI is known. */
static void take_mpi_rank(const struct lk_record *record, const void *context)
{
    (void)context;
    if (AMOUNT(record, mpi_ranks, mpi_time) == 0)
        charge_mpi(record, 0);
}

static void take_autoperf(const struct lk_record *record, const void *context)
{
    const struct autoperf *autoperf = context;
    charge_mpi(record, AMOUNT(record, apmpi, mpi_total_comm_time));
    for (size_t i = 0; i < autoperf->count; i++) {
        const struct lk_autoperf_function *function = &autoperf->functions[i];
        struct lk_item item = {function->name, .calls = lk_amount(record, function->calls)};
        if (item.calls <= 0)
            continue;
        bool receives = strstr(function->name, "ecv"), sends = !receives || strstr(function->name, "Send");
        item.seconds = lk_amount(record, function->seconds);
        item.bytes[LEKHA_READ] = receives ? LK_UNKNOWN : 0;
        if (function->bytes >= 0)
            item.bytes[sends ? LEKHA_WRITE : LEKHA_READ] = lk_amount(record, function->bytes);
        tally(record, LK_SITES, lk_name_id(function->name), item);
    }
}

static enum lekha_status read_autoperf(struct lk_summary *summary)
{
    struct autoperf *autoperf = lk_arena_alloc(&summary->texts, sizeof *autoperf); /* Items keep the names. */
    if (!autoperf)
        return lk_no_memory(&summary->log->error);
    autoperf->count = lk_autoperf_functions(autoperf->functions);
    return lk_each_record(summary, LK_TABLE(apmpi), take_autoperf, autoperf);
}

static void take_region(const struct lk_record *record, const void *context)
{
    (void)context;
    uint64_t id = ID(record, regions, id);
    tally(record, LK_REGIONS, id,
          (struct lk_item){lk_summary_name(record->summary, id), .seconds = AMOUNT(record, regions, exclusive_time),
                           .calls = AMOUNT(record, regions, calls),
                           .bytes = {AMOUNT(record, regions, bytes_read), AMOUNT(record, regions, bytes_written)}});
}

/* Only its name tells what an I/O timer of TAU's did. */
static void charge_io_timer(const struct lk_record *record, const char *name, double seconds)
{
    struct lk_job_summary *job = &record->summary->jobs[record->job];
    struct lk_load load = {0};
    *(strcasestr(name, "write")  ? &load.transfer[LEKHA_WRITE]
      : strcasestr(name, "read") ? &load.transfer[LEKHA_READ]
                                 : &load.metadata) = lk_or_zero(seconds);
    job->uses[LK_TAU_IO] = true;
    job->has_io_time |= seconds >= 0;
    charge(record, &load);
}

static void take_timer(const struct lk_record *record, const void *context)
{
    (void)context;
    if (ID(record, tau_timers, main_metric) != 1 || ID(record, tau_timers, kind) > LEKHA_TIMER_THROTTLED)
        return;
    uint64_t id = ID(record, tau_timers, id);
    double time = ID(record, tau_timers, is_time) == 1 ? AMOUNT(record, tau_timers, exclusive) : LK_UNKNOWN;
    struct lk_item item = {lk_summary_name(record->summary, id), .seconds = time < 0 ? LK_UNKNOWN : time / 1e6,
                           .calls = AMOUNT(record, tau_timers, calls), .bytes = {LK_UNKNOWN, LK_UNKNOWN}};
    enum lk_timer_class class =
        lk_timer_class_of(item.name, lekha_name(record->summary->log, ID(record, tau_timers, groups)) ?: "");
    tally(record, class == LK_MPI_TIMER ? LK_SITES : LK_REGIONS, id, item);
    if (class == LK_MPI_TIMER && !is_mpiio(item.name))
        charge_mpi(record, item.seconds);
    else if (class != LK_OTHER_TIMER)
        charge_io_timer(record, item.name, item.seconds);
}

static void charge_bytes(const struct lk_record *record, enum lk_interface interface, int side, double bytes)
{
    struct lk_load load = {0};
    load.bytes[side] = lk_or_zero(bytes);
    lk_add_known(&record->summary->interfaces[interface].bytes[side], bytes);
    record->summary->interfaces[interface].is_used = true;
    if (interface != LK_MPIIO)
        charge(record, &load);
}

static void take_event(const struct lk_record *record, const void *context)
{
    (void)context;
    const char *name = lekha_name(record->summary->log, ID(record, tau_events, id)) ?: "";
    int side = strcmp(name, "Bytes Read") == 0 ? LEKHA_READ : strcmp(name, "Bytes Written") == 0 ? LEKHA_WRITE : -1;
    if (ID(record, tau_events, kind) != LEKHA_EVENT_PLAIN)
        return;
    if (strcmp(name, "ADIOS data size") == 0)
        lk_add_known(&record->summary->evidence->adios_bytes, AMOUNT(record, tau_events, sum));
    if (side < 0)
        return;
    record->summary->jobs[record->job].has_bytes = true;
    lk_add_known(&record->summary->interfaces[LK_TAU_IO].calls[side], AMOUNT(record, tau_events, samples));
    charge_bytes(record, LK_TAU_IO, side, round(AMOUNT(record, tau_events, sum)));
}

static void take_bin(const struct lk_record *record, const void *context)
{
    (void)context;
    static const char *const names[] = {
        [LK_POSIX] = "heatmap:POSIX", [LK_STDIO] = "heatmap:STDIO", [LK_MPIIO] = "heatmap:MPIIO"};
    const char *name = lekha_name(record->summary->log, ID(record, heatmap, id)) ?: "";
    for (enum lk_interface interface = 0; interface < LK_COUNT_OF(names); interface++) {
        if (strcmp(name, names[interface]) == 0) {
            record->summary->jobs[record->job].has_bytes |= interface != LK_MPIIO;
            charge_bytes(record, interface, LEKHA_READ, AMOUNT(record, heatmap, bytes_read));
            charge_bytes(record, interface, LEKHA_WRITE, AMOUNT(record, heatmap, bytes_written));
        }
    }
}

enum lekha_status lk_read_calls(struct lk_summary *summary)
{
    enum lekha_status status = lk_each_record(summary, LK_TABLE(mpi_calls), take_mpi_call, NULL);
    status = status ?: lk_each_record(summary, LK_TABLE(mpi_ranks), take_mpi_rank, NULL);
    status = status ?: lk_each_record(summary, LK_TABLE(regions), take_region, NULL);
    status = status ?: lk_each_record(summary, LK_TABLE(tau_timers), take_timer, NULL);
    status = status ?: lk_each_record(summary, LK_TABLE(tau_events), take_event, NULL);
    if (lekha_has_rows(summary->log, LK_TABLE(apmpi)))
        status = status ?: read_autoperf(summary);
    if (!summary->evidence->files.size)
        status = status ?: lk_each_record(summary, LK_TABLE(heatmap), take_bin, NULL);
    LK_EACH(struct lk_tally, total, summary->evidence->tallies)
        lk_add_item(summary, total->kind, total->job, total->key, total->item);
    return status;
}
