/* Puts each row's time and bytes in its class. */
#include "report/workflow/activity.h"

#include "model/rows.h"

#include <math.h>
#include <string.h>

#define MICROSECONDS 1e6

/* What a row adds to. `name` is the text behind its id. */
struct entry {
    const struct lekha_log *log;
    struct lk_workflow_job *job;
    struct lk_activity *activity;
    const char *name;
};

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool has_group(const char *groups, const char *group)
{
    for (const char *at = groups; (at = strstr(at, group)); at++)
        if ((at == groups || strchr("| ", at[-1])) && strchr("| ", at[strlen(group)]))
            return true;
    return false;
}

static bool is_adios(const char *name)
{
    return starts_with(name, "ADIOS ") || starts_with(name, "adios_");
}

/* ADIOS 1 writes NAME.bp and NAME.bp.dir/, and ADIOS 2 a folder NAME.bp, NAME.bp4 or NAME.bp5. */
static bool is_adios_file(const char *path)
{
    for (const char *at = path; (at = strstr(at, ".bp"));) {
        at += strlen(".bp");
        at += starts_with(at, ".dir") ? strlen(".dir") : *at >= '3' && *at <= '5';
        if (!*at || *at == '/')
            return true;
    }
    return false;
}

/* An absent or impossible value adds nothing. */
static double amount(double value)
{
    return value > 0 && isfinite(value) ? value : 0;
}

enum lk_timer_class lk_timer_class_of(const char *name, const char *groups)
{
    if (starts_with(name, "MPI_") || has_group(groups, "MPI"))
        return LK_MPI_TIMER;
    return is_adios(name) ? LK_ADIOS_TIMER : has_group(groups, "TAU_IO") ? LK_IO_TIMER : LK_OTHER_TIMER;
}

static void add_timer(const struct entry *entry, const void *fields)
{
    const struct lk_tau_timers_row *row = fields;
    entry->job->has_timers = true;
    if (row->main_metric != 1 || row->kind > LEKHA_TIMER_THROTTLED)
        return;
    enum lk_timer_class class = lk_timer_class_of(entry->name, lekha_name(entry->log, row->groups) ?: "");
    double time = row->is_time == 1 && isfinite(row->exclusive) ? row->exclusive : 0;
    if (class == LK_MPI_TIMER) {
        entry->job->has_mpi = true;
        entry->activity->mpi_calls += amount(row->calls);
        entry->activity->mpi_time += time;
    } else if (class == LK_ADIOS_TIMER) {
        entry->activity->adios_time += time;
    } else if (class == LK_IO_TIMER) {
        entry->job->has_io = true;
        entry->activity->io_time += time;
    } else {
        entry->activity->other_time += time;
    }
}

static void add_adios_output(const struct entry *entry, double steps, double bytes)
{
    if (strcmp(entry->name, "ADIOS data size") == 0) {
        entry->activity->adios_steps += amount(steps);
        entry->activity->adios_bytes += round(amount(bytes));
    }
}

static void add_event(const struct entry *entry, const void *fields)
{
    const struct lk_tau_events_row *row = fields;
    struct lk_activity *activity = entry->activity;
    const char *name = entry->name;
    double bytes = round(amount(row->sum));
    if (row->kind != LEKHA_EVENT_PLAIN)
        return;
    if (strcmp(name, "Message size sent to all nodes") == 0)
        activity->sent_bytes += bytes;
    else if (strcmp(name, "Message size received from all nodes") == 0)
        activity->received_bytes += bytes;
    else if (starts_with(name, "Message size for ") && !strstr(name, "send") && !strstr(name, "recv"))
        activity->collective_bytes += bytes;
    else if (strcmp(name, "Bytes Read") == 0)
        activity->bytes_read += bytes;
    else if (strcmp(name, "Bytes Written") == 0)
        activity->bytes_written += bytes;
    add_adios_output(entry, row->samples, row->sum);
}

/* The time of MPI-IO is in the files' records, as I/O. */
static void add_mpi_call(const struct entry *entry, const void *fields)
{
    const struct lk_mpi_calls_row *row = fields;
    entry->job->has_mpi = true;
    if (starts_with(entry->name, "MPI_File_"))
        return;
    entry->activity->mpi_calls += amount((double)row->calls);
    entry->activity->mpi_time += amount(row->time) * MICROSECONDS;
    entry->activity->sent_bytes += amount((double)row->bytes_sent);
    entry->activity->received_bytes += amount((double)row->bytes_received);
    entry->activity->collective_bytes += amount((double)row->bytes_collective);
}

/* AutoPerf gives a call that both sends and receives one figure, which is taken as sent. */
static double *bytes_of_function(struct lk_activity *activity, const char *column)
{
    if (strstr(column, "send") || strstr(column, "_put_") || strstr(column, "accumulate"))
        return &activity->sent_bytes;
    return strstr(column, "recv") || strstr(column, "_get_") ? &activity->received_bytes : &activity->collective_bytes;
}

static void add_autoperf(const struct entry *entry, const void *fields)
{
    const union lk_cell *cells = fields;
    entry->job->has_mpi = true;
    entry->activity->mpi_time += amount(cells[LK_COL(apmpi, mpi_total_comm_time)].f) * MICROSECONDS;
    for (int c = 0; c < LK_COLUMNS(apmpi); c++) {
        const struct lk_column_schema *column = &LK_TABLE(apmpi)->columns[c];
        if (column->type != LEKHA_U64 || cells[c].i <= 0)
            continue;
        if (column->unit == LK_UNIT_BYTES)
            *bytes_of_function(entry->activity, column->name) += (double)cells[c].i;
        else if (strstr(column->name, "_call_count"))
            entry->activity->mpi_calls += (double)cells[c].i;
    }
}

static void add_region(const struct entry *entry, const void *fields)
{
    const struct lk_regions_row *row = fields;
    if (is_adios(entry->name))
        entry->activity->adios_time +=
            amount(row->exclusive_time - amount(row->io_time) - amount(row->mpi_time)) * MICROSECONDS;
}

static void add_counter(const struct entry *entry, const void *fields)
{
    const struct lk_counters_row *row = fields;
    add_adios_output(entry, (double)row->samples, row->sum);
}

struct source {
    const struct lekha_table *table;
    int name_column;
    void (*add)(const struct entry *entry, const void *fields);
};

static enum lekha_status add_rows(struct lk_workflow *workflow, const struct source *source)
{
    struct lk_rows rows = {.scan = lekha_scan_open(workflow->log, source->table)};
    struct lk_workflow_job *job = NULL;
    for (union lk_cell fields[source->table->column_count]; lk_rows_next(&rows, fields);) {
        if (!job || job->row->job != fields[LK_COL_JOB].i)
            job = lk_workflow_job(workflow, fields[LK_COL_JOB].i);
        const char *name = lekha_name(workflow->log, fields[source->name_column].u) ?: "";
        if (job)
            source->add(&(struct entry){workflow->log, job, &job->activity, name}, fields);
    }
    return lekha_scan_close(rows.scan);
}

/* A job that counts its ADIOS output itself has told of the bytes that it wrote to ADIOS's files. */
static void add_file(struct lk_workflow_job *job, const struct lk_file_use *use, const char *path)
{
    struct lk_activity *activity = &job->activity;
    job->has_io = true;
    activity->bytes_read += use->read.bytes;
    activity->bytes_written += use->written.bytes;
    if (!is_adios_file(path)) {
        activity->io_time += use->seconds * MICROSECONDS;
        return;
    }
    activity->adios_time += use->seconds * MICROSECONDS;
    activity->adios_bytes += use->read.bytes + (activity->adios_steps ? 0 : use->written.bytes);
}

enum lekha_status lk_measure_activity(struct lk_workflow *workflow)
{
    const struct source sources[] = {
        {LK_TABLE(tau_timers), LK_COL(tau_timers, id), add_timer},
        {LK_TABLE(tau_events), LK_COL(tau_events, id), add_event},
        {LK_TABLE(mpi_calls), LK_COL(mpi_calls, function), add_mpi_call},
        {LK_TABLE(apmpi), LK_COL(apmpi, id), add_autoperf},
        {LK_TABLE(regions), LK_COL(regions, id), add_region},
        {LK_TABLE(counters), LK_COL(counters, id), add_counter},
    };
    enum lekha_status status = lk_file_uses_read(workflow->log, &workflow->files);
    for (size_t i = 0; i < LK_COUNT_OF(sources) && status == LEKHA_OK; i++)
        status = add_rows(workflow, &sources[i]);
    for (size_t i = 0; status == LEKHA_OK && i < LK_ITEM_COUNT(workflow->files.uses, struct lk_file_use); i++) {
        const struct lk_file_use *use = &LK_ITEMS(workflow->files.uses, struct lk_file_use)[i];
        struct lk_workflow_job *job = lk_workflow_job(workflow, use->job);
        if (job)
            add_file(job, use, lekha_name(workflow->log, use->id) ?: "");
    }
    return status;
}
