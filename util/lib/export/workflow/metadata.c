/* `Workflow metadata`, which is small, and is built as a tree because the user's description goes into it. */
#include "export/workflow/document.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MICROSECONDS 1e6

json_t *lk_document_set(struct lk_document *document, json_t *object, const char *key, json_t *value)
{
    bool failed = json_object_set_new_nocheck(object, key, value) != 0;
    document->failed |= failed;
    return failed ? NULL : value;
}

json_t *lk_document_append(struct lk_document *document, json_t *array, json_t *value)
{
    bool failed = json_array_append_new(array, value) != 0;
    document->failed |= failed;
    return failed ? NULL : value;
}

json_t *lk_document_whole(double value)
{
    return json_integer(value < 9e18 ? llround(value) : INT64_MAX);
}

/* Sets a key unless the description has it, and returns the value that the key then has. */
static json_t *set_default(struct lk_document *document, json_t *object, const char *key, json_t *value)
{
    json_t *given = json_object_get(object, key);
    if (!given)
        return lk_document_set(document, object, key, value);
    json_decref(value);
    return given;
}

static json_t *digits(int64_t value)
{
    return json_sprintf("%" PRId64, value);
}

/* Such as 2017-08-21T12:58:54-04:00. Only TAU records a time zone; for other logs it is the reader's. */
static json_t *local_time(const struct lk_listed_component *listing)
{
    time_t seconds = listing->component->period.start / 1000000;
    struct tm parts;
    char text[64];
    if (listing->local_time || listing->component->period.start < 0 || !localtime_r(&seconds, &parts))
        return json_string_nocheck(listing->local_time ?: "");
    int length = (int)strftime(text, sizeof text, "%FT%T%z", &parts);
    return json_sprintf("%.*s:%s", length - 2, text, text + length - 2);
}

static void set_times(struct lk_document *document, json_t *object, const struct lk_listed_component *listing)
{
    lk_document_set(document, object, "start-timestamp", digits(listing->component->period.start));
    lk_document_set(document, object, "end-timestamp", digits(listing->component->period.end));
    lk_document_set(document, object, "Local-Time", local_time(listing));
}

/* An earlier summary may serve as the description, and its marks must not stay. */
static void set_mark(struct lk_document *document, json_t *entry, const char *key, bool is_set)
{
    if (is_set)
        lk_document_set(document, entry, key, json_true());
    else
        json_object_del(entry, key);
}

static void set_metrics(struct lk_document *document, json_t *entry, const struct lk_component_summary *component)
{
    const struct lk_activity_totals *activity = &component->activity;
    double processes = component->timed_ranks;
    bool is_elapsed = !component->first_job->has_timers;
    const struct {
        const char *key;
        double value;
    } metrics[] = {
        {"aggr_communication_calls", round(activity->mpi_calls)},
        {"aggr_communication_time", activity->mpi_time / processes},
        {"aggr_adios_time", activity->adios_time / processes},
        {"aggr_io_time", activity->io_time / processes},
        {"aggr_execution_time", activity->other_time / processes},
        {"aggr_communication_collective_bytes", activity->collective_bytes},
        {"aggr_communication_sent_bytes", activity->sent_bytes},
        {"aggr_communication_recv_bytes", activity->received_bytes},
        {"aggr_adios_bytes", activity->adios_bytes},
        {"aggr_io_read_bytes", activity->bytes_read},
        {"aggr_io_write_bytes", activity->bytes_written},
        {"summed_io_time", is_elapsed ? lk_or_zero(component->summed_io_time) * MICROSECONDS : 0},
        {"summed_communication_time", is_elapsed ? lk_or_zero(component->summed_mpi_time) * MICROSECONDS : 0},
    };
    lk_document_set(document, entry, "Processes", json_integer(component->processes));
    for (size_t i = 0; i < LK_COUNT_OF(metrics); i++) {
        double value = metrics[i].value;
        if (value == 0 || !isfinite(value))
            json_object_del(entry, metrics[i].key);
        else
            lk_document_set(document, entry, metrics[i].key, i == 0 ? lk_document_whole(value) : json_real(value));
    }
    lk_document_set(document, entry, "total_time", json_integer(component->period.elapsed));
    set_mark(document, entry, "time_is_estimated", is_elapsed && component->is_time_estimated);
    set_mark(document, entry, "covers_whole_run", component->covers_whole_run);
}

static void set_instance(struct lk_document *document)
{
    json_t *instance = set_default(document, document->metadata, LK_INSTANCE_KEY, json_object());
    instance = json_array_get(instance, 0) ?: instance;
    set_default(document, instance, "id", json_integer(1));
    set_default(document, instance, "name", json_string(LK_INSTANCE_KEY));
    set_default(document, instance, "location-id", json_integer(1));
    set_default(document, instance, "version", json_string(""));
    lk_document_set(document, instance, "execution_time", json_integer(document->summary.total.period.elapsed));
    if (document->summary.selection)
        lk_document_set(document, instance, "selection", json_string_nocheck(document->summary.selection));
    else
        json_object_del(instance, "selection");
}

/* Gives each component the described entry that names it. Returns the highest id among the entries. */
static json_int_t match_entries(struct lk_document *document, json_t *entries)
{
    json_int_t highest = 0;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *entry = json_array_get(entries, i), *id = json_object_get(entry, "id");
        const char *name = json_string_value(json_object_get(entry, "name"));
        struct lk_listed_component *listing = lk_document_find(document, name);
        double number = json_is_string(id) ? (double)strtoll(json_string_value(id), NULL, 10) : json_number_value(id);
        highest = number > (double)highest && number < INT32_MAX ? (json_int_t)number : highest;
        if (listing && !listing->entry)
            listing->entry = entry;
        else
            lk_log_remark(document->summary.log,
                          "the component \"%s\" of %s matches no %sinput, and gets no figures; check its name", name,
                          document->description_path, listing ? "further " : "");
    }
    return highest;
}

/* Chimbuko names a folder of profiles after its program. A name that the user chose stays. */
static const char *name_of(const struct lk_listed_component *listing)
{
    const char *name = listing->component->name;
    bool is_chosen =
        !listing->input || !(strstr(listing->input, name) || strcmp(name, basename(listing->program)) == 0);
    return is_chosen ? name : listing->program;
}

/* `ids` maps each program listed so far to its id. */
static json_int_t application_id(struct lk_document *document, json_t *applications, json_t *ids, const char *program)
{
    json_t *known = json_object_get(ids, program);
    if (known)
        return json_integer_value(known);
    json_int_t id = (json_int_t)json_array_size(applications) + 1;
    lk_document_set(document, ids, program, json_integer(id));
    lk_document_append(document, applications,
                       json_pack("{sI si so ss ss}", "id", id, "location-id", 1, "name", json_string_nocheck(program),
                                 "version", "0.1", "uri", ""));
    return id;
}

void lk_document_describe(struct lk_document *document)
{
    json_t *metadata = document->metadata =
        document->description ? json_deep_copy(document->description) : json_object();
    set_instance(document);
    json_t *entries = set_default(document, metadata, LK_COMPONENTS_KEY, json_array()), *ids = json_object();
    json_t *applications = lk_document_set(document, metadata, "Application", json_array());
    json_t *instances = lk_document_set(document, metadata, "Application-instance", json_array());
    json_int_t highest = match_entries(document, entries);
    for (size_t place = 0; place < document->summary.component_count; place++) {
        struct lk_listed_component *listing = &document->listings[place];
        const struct lk_job_summary *job = listing->component->first_job;
        json_t *entry = listing->entry = listing->entry ?: lk_document_append(document, entries, json_object());
        json_int_t application = application_id(document, applications, ids, listing->program);
        if (!json_object_get(entry, "id"))
            lk_document_set(document, entry, "id", json_integer(++highest));
        set_default(document, entry, "name", json_string_nocheck(name_of(listing)));
        set_default(document, entry, "location-id", json_integer(1));
        lk_document_set(document, entry, "application-id", json_integer(application));
        set_times(document, entry, listing);
        set_metrics(document, entry, listing->component);

        json_t *instance = json_pack("{sI so sI ss}", "id", (json_int_t)place + 1, "process-id",
                                     digits(job->first_process ? job->first_process->pid : -1), "application-id",
                                     application, "event-type", "");
        set_times(document, lk_document_append(document, instances, instance), listing);
    }
    json_decref(ids);
    set_default(document, metadata, "Metrics",
                json_pack("[{si si ss ss ss}]", "id", 1, "location-id", 1, "measurement", "Time", "units",
                          "microseconds", "description", "Times are means over processes; calls and bytes are totals"));
}
