/* Reads what is not a file: MPI calls, regions, counters and TAU's profiles; and heatmaps, for want of records. */
#include "format/hash.h"
#include "format/prefix.h"
#include "query/records/autoperf.h"
#include "report/summary/aggregates.h"

#include <string.h>

static bool is_mpiio(const char *function)
{
    return lk_starts_with(function, "MPI_File_");
}

static bool is_adios(const char *name)
{
    return lk_starts_with(name, "ADIOS ") || lk_starts_with(name, "adios_");
}

#define NAME(records, table, column) (lekha_name((records)->log, LK_CELL(records, table, column).u) ?: "")

static double finite_or_zero(double value)
{
    return isfinite(value) ? lk_or_zero(value) : 0;
}

static void add_mpi_time(struct lk_summary *summary, double seconds)
{
    lk_current_job(summary)->has_mpi |= seconds >= 0;
    lk_add_row_to_rank(summary, (struct lk_load){.mpi = lk_or_zero(seconds)});
}

/* The activity leaves MPI-IO out, since the records of files have its time and bytes. */
static void add_mpi_calls(struct lk_summary *summary, struct lk_item site, const double bytes[LK_MPI_BYTES_KINDS],
                          bool is_communication)
{
    site.bytes[LEKHA_READ] = bytes[LK_BYTES_RECEIVED];
    site.bytes[LEKHA_WRITE] = lk_known_sum(bytes[LK_BYTES_SENT], bytes[LK_BYTES_COLLECTIVE]);
    lk_add_row_to_item(summary, LK_SITES, site);
    if (!is_communication)
        return;
    struct lk_activity_totals *activity = &lk_current_job(summary)->activity;
    activity->mpi_calls += lk_or_zero(site.calls);
    activity->received_bytes += lk_or_zero(bytes[LK_BYTES_RECEIVED]);
    activity->sent_bytes += lk_or_zero(bytes[LK_BYTES_SENT]);
    activity->collective_bytes += lk_or_zero(bytes[LK_BYTES_COLLECTIVE]);
}

static void read_mpi(struct lk_summary *summary, struct lk_records *records)
{
    for (lk_records_start(records, LK_TABLE(mpi_calls)); lk_records_next(records);) {
        struct lk_item site = {.id = LK_CELL(records, mpi_calls, function).u, LK_CELL(records, mpi_calls, site).u};
        site.seconds = LK_AMOUNT(records, mpi_calls, time);
        site.calls = LK_AMOUNT(records, mpi_calls, calls);
        double bytes[] = {LK_AMOUNT(records, mpi_calls, bytes_received), LK_AMOUNT(records, mpi_calls, bytes_sent),
                          LK_AMOUNT(records, mpi_calls, bytes_collective)};
        bool is_communication = !is_mpiio(NAME(records, mpi_calls, function));
        add_mpi_calls(summary, site, bytes, is_communication);
        add_mpi_time(summary, is_communication ? site.seconds : 0);
        lk_current_job(summary)->activity.mpi_time += is_communication ? lk_or_zero(site.seconds) * LK_MICROSECONDS : 0;
    }
    /* A rank that never communicated has no calls, and yet its time in MPI is known. */
    for (lk_records_start(records, LK_TABLE(mpi_ranks)); lk_records_next(records);)
        if (LK_AMOUNT(records, mpi_ranks, mpi_time) == 0)
            add_mpi_time(summary, 0);
}

/* Items take their names from the catalog, so those of AutoPerf's functions are added to it. */
static void read_autoperf(struct lk_summary *summary, struct lk_records *records)
{
    if (!lekha_has_rows(summary->log, LK_TABLE(apmpi)))
        return;
    size_t count;
    const struct lk_autoperf_function *functions = lk_autoperf_functions(&count);
    lk_records_start(records, LK_TABLE(apmpi));
    lk_scan_choose(records->scan, LK_COL(apmpi, mpi_total_comm_time));
    for (const struct lk_autoperf_function *function = functions; function < functions + count; function++) {
        lk_scan_choose(records->scan, function->calls);
        lk_scan_choose(records->scan, function->bytes);
        lk_scan_choose(records->scan, function->seconds);
        lk_records_check(records,
                         lk_catalog_add_name(&summary->log->catalog, lk_name_id(function->name), function->name));
    }
    while (lk_records_next(records)) {
        double seconds = LK_AMOUNT(records, apmpi, mpi_total_comm_time);
        add_mpi_time(summary, seconds);
        lk_current_job(summary)->activity.mpi_time += lk_or_zero(seconds) * LK_MICROSECONDS;
        for (const struct lk_autoperf_function *function = functions; function < functions + count; function++) {
            struct lk_item site = {.calls = lk_amount(records, function->calls)};
            double moved = function->bytes < 0 ? 0 : lk_amount(records, function->bytes);
            if (site.calls <= 0 && moved <= 0)
                continue;
            site.id = lk_name_id(function->name);
            site.seconds = lk_amount(records, function->seconds);
            double bytes[LK_MPI_BYTES_KINDS] = {[LK_BYTES_RECEIVED] = strstr(function->name, "ecv") ? LK_UNKNOWN : 0};
            bytes[function->kind] = moved;
            add_mpi_calls(summary, site, bytes, true);
        }
    }
}

/* Returns whether a counter or an event of this name counts the output to ADIOS. */
static bool add_adios_output(struct lk_summary *summary, const char *name, double steps, double bytes)
{
    if (strcmp(name, "ADIOS data size") != 0)
        return false;
    lk_current_job(summary)->activity.adios_steps += finite_or_zero(steps);
    lk_current_job(summary)->activity.adios_bytes += round(finite_or_zero(bytes));
    return true;
}

static void read_annotations(struct lk_summary *summary, struct lk_records *records)
{
    for (lk_records_start(records, LK_TABLE(regions)); lk_records_next(records);) {
        struct lk_item region = {.id = LK_CELL(records, regions, id).u,
                                 .seconds = LK_AMOUNT(records, regions, exclusive_time),
                                 .calls = LK_AMOUNT(records, regions, calls),
                                 {LK_AMOUNT(records, regions, bytes_read), LK_AMOUNT(records, regions, bytes_written)}};
        lk_add_row_to_item(summary, LK_REGIONS, region);
        if (!is_adios(NAME(records, regions, id)))
            continue;
        double own = region.seconds - lk_or_zero(LK_AMOUNT(records, regions, io_time)) -
                     lk_or_zero(LK_AMOUNT(records, regions, mpi_time));
        lk_current_job(summary)->activity.adios_time += lk_or_zero(own) * LK_MICROSECONDS;
    }
    for (lk_records_start(records, LK_TABLE(counters)); lk_records_next(records);)
        add_adios_output(summary, NAME(records, counters, id), (double)LK_CELL(records, counters, samples).i,
                         LK_CELL(records, counters, sum).f);
}

static bool has_group(const char *groups, const char *group)
{
    for (const char *at = groups; (at = strstr(at, group)); at++)
        if ((at == groups || strchr("| ", at[-1])) && strchr("| ", at[strlen(group)]))
            return true;
    return false;
}

/* Only its name tells what an I/O timer of TAU's did. */
static void add_io_timer(struct lk_summary *summary, const char *name, double seconds)
{
    struct lk_load load = {0};
    *(strcasestr(name, "write")  ? &load.transfer[LEKHA_WRITE]
      : strcasestr(name, "read") ? &load.transfer[LEKHA_READ]
                                 : &load.metadata) = lk_or_zero(seconds);
    lk_current_job(summary)->uses[LK_INTERFACE_TAU_IO] = true;
    lk_current_job(summary)->has_io_time |= seconds >= 0;
    lk_add_row_to_rank(summary, load);
}

/* A rank's load counts MPI-IO and ADIOS as I/O. The activity follows Chimbuko: MPI-IO is MPI, and ADIOS is apart. */
static void read_tau_timers(struct lk_summary *summary, struct lk_records *records)
{
    for (lk_records_start(records, LK_TABLE(tau_timers)); lk_records_next(records);) {
        struct lk_activity_totals *activity = &lk_current_job(summary)->activity;
        lk_current_job(summary)->has_timers = true;
        if (LK_CELL(records, tau_timers, main_metric).i != 1 ||
            LK_CELL(records, tau_timers, kind).u > LEKHA_TIMER_THROTTLED)
            continue;
        const char *name = NAME(records, tau_timers, id), *groups = NAME(records, tau_timers, groups);
        bool is_time = LK_CELL(records, tau_timers, is_time).i == 1;
        bool is_mpi = lk_starts_with(name, "MPI_") || has_group(groups, "MPI");
        double time = is_time ? LK_AMOUNT(records, tau_timers, exclusive) : LK_UNKNOWN;
        struct lk_item item = {.id = LK_CELL(records, tau_timers, id).u,
                               .seconds = time < 0 ? LK_UNKNOWN : time / LK_MICROSECONDS,
                               .calls = LK_AMOUNT(records, tau_timers, calls),
                               {LK_UNKNOWN, LK_UNKNOWN}};
        double *class = is_mpi                        ? &activity->mpi_time
                        : is_adios(name)              ? &activity->adios_time
                        : has_group(groups, "TAU_IO") ? &activity->io_time
                                                      : &activity->other_time;
        /* An exclusive time below 0 is kept here, so that the classes add up to the whole. */
        double exclusive = LK_CELL(records, tau_timers, exclusive).f;
        *class += is_time && isfinite(exclusive) ? exclusive : 0;
        activity->mpi_calls += is_mpi ? lk_or_zero(item.calls) : 0;
        lk_add_row_to_item(summary, is_mpi ? LK_SITES : LK_REGIONS, item);
        if (is_mpi && !is_mpiio(name))
            add_mpi_time(summary, item.seconds);
        else if (class != &activity->other_time)
            add_io_timer(summary, name, item.seconds);
    }
}

/* For bytes of no known file. Those of the layers above the system's are in the system's too. */
static void add_bytes(struct lk_summary *summary, enum lk_interface_id interface, int direction, double bytes)
{
    struct lk_load load = {0};
    load.bytes[direction] = lk_or_zero(bytes);
    lk_add_known(&summary->interfaces[interface].total.measures[LK_ROLE_BYTES_READ + direction], bytes);
    summary->interfaces[interface].is_used = true;
    if (lk_interfaces[interface].layer <= LK_IO_LAYER_SYSTEM) {
        lk_current_job(summary)->has_bytes = true;
        lk_add_row_to_rank(summary, load);
    }
}

static void read_tau_events(struct lk_summary *summary, struct lk_records *records)
{
    for (lk_records_start(records, LK_TABLE(tau_events)); lk_records_next(records);) {
        if (LK_CELL(records, tau_events, kind).i != LEKHA_EVENT_PLAIN)
            continue;
        struct lk_activity_totals *activity = &lk_current_job(summary)->activity;
        const char *name = NAME(records, tau_events, id);
        double bytes = round(finite_or_zero(LK_CELL(records, tau_events, sum).f));
        int direction = strcmp(name, "Bytes Read") == 0 ? LEKHA_READ : LEKHA_WRITE;
        if (strcmp(name, "Message size sent to all nodes") == 0) {
            activity->sent_bytes += bytes;
        } else if (strcmp(name, "Message size received from all nodes") == 0) {
            activity->received_bytes += bytes;
        } else if (lk_starts_with(name, "Message size for ") && !strstr(name, "send") && !strstr(name, "recv")) {
            activity->collective_bytes += bytes;
        } else if (add_adios_output(summary, name, LK_CELL(records, tau_events, samples).f, bytes)) {
            summary->tau_adios_bytes += bytes;
        } else if (direction == LEKHA_READ || strcmp(name, "Bytes Written") == 0) {
            *(direction == LEKHA_READ ? &activity->bytes_read : &activity->bytes_written) += bytes;
            lk_add_known(&summary->interfaces[LK_INTERFACE_TAU_IO].total.measures[LK_ROLE_READS + direction],
                         LK_AMOUNT(records, tau_events, samples));
            add_bytes(summary, LK_INTERFACE_TAU_IO, direction, round(LK_AMOUNT(records, tau_events, sum)));
        }
    }
}

/* The part of the current bin that lies in the job's window. */
static double share_in_window(const struct lk_records *records, struct lk_window window)
{
    double width = LK_CELL(records, heatmap, bin_width).f, start = width * (double)LK_CELL(records, heatmap, bin).i;
    double share = (fmin(start + width, window.until) - fmax(start, window.from)) / width;
    return share >= 0 && share <= 1 ? share : 1;
}

static void read_heatmaps(struct lk_summary *summary, struct lk_records *records, bool gives_bytes)
{
    for (lk_records_start(records, LK_TABLE(heatmap)); lk_records_next(records);) {
        const struct lk_job_summary *job = lk_current_job(summary);
        int interface = lk_interface_of_heatmap(NAME(records, heatmap, id));
        for (int direction = 0; direction < LK_DIRECTIONS && interface >= 0; direction++) {
            double bytes = lk_amount(records, LK_COL(heatmap, bytes_read) + direction);
            if (gives_bytes && !job->is_cut)
                add_bytes(summary, interface, direction, bytes);
            if (job->covers_whole_run && lk_interfaces[interface].layer <= LK_IO_LAYER_SYSTEM)
                lk_add_known(&summary->window_bytes[direction],
                             lk_or_zero(bytes) * share_in_window(records, job->window));
        }
    }
}

void lk_read_calls(struct lk_summary *summary)
{
    read_mpi(summary, &summary->records);
    read_annotations(summary, &summary->records);
    read_tau_timers(summary, &summary->records);
    read_tau_events(summary, &summary->records);
    read_autoperf(summary, &summary->records);
    summary->window_bytes[LEKHA_READ] = summary->window_bytes[LEKHA_WRITE] = LK_UNKNOWN;
    if (!summary->files.keys.count || summary->selection)
        read_heatmaps(summary, &summary->records, !summary->files.keys.count);
}
