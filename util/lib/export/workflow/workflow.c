#include "export/workflow/document.h"
#include "format/hash.h"

#include <stdlib.h>
#include <string.h>

static const char *program_of(struct lk_document *document, const struct lk_component_summary *component)
{
    const struct lk_job_summary *job = component->first_job;
    if (job->first_process && job->first_process->executable)
        return job->first_process->executable;
    const char *command = job->row->command ?: "";
    size_t length = strcspn(command, " ");
    const char *program = length ? lk_arena_text(&document->texts, command, length) : component->name;
    document->failed |= !program;
    return program ?: "";
}

static void list_component(struct lk_document *document, size_t number, size_t *listed)
{
    const struct lk_component_summary *component = &document->summary.components[number];
    if (document->places[number] < *listed && document->listings[document->places[number]].component == component)
        return;
    document->places[number] = *listed;
    document->listings[(*listed)++] = (struct lk_listed_component){
        .component = component,
        .key = strcmp(component->name, LK_METADATA_KEY) == 0 ? LK_METADATA_KEY " (component)" : component->name,
        .program = program_of(document, component),
    };
}

static void list_components(struct lk_document *document, const struct lk_workflow_options *options)
{
    const struct lk_summary *summary = &document->summary;
    struct lk_index names = {0};
    size_t listed = 0;
    for (size_t i = 0; i < summary->component_count && !document->failed; i++)
        document->failed = lk_index_add(&names, lk_name_id(summary->components[i].name)) < 0;
    for (size_t i = 0; i < options->leading_count; i++) {
        ssize_t number = lk_index_find(&names, lk_name_id(options->leading[i]));
        if (number >= 0)
            list_component(document, (size_t)number, &listed);
    }
    for (size_t i = 0; i < summary->component_count; i++)
        list_component(document, i, &listed);
    lk_index_free(&names);
}

static void read_tau_metadata(struct lk_document *document)
{
    LK_EACH_ROW(&document->summary.log->catalog, metadata, row) {
        const struct lk_job_summary *job = lk_summary_job(&document->summary, row->job);
        struct lk_listed_component *listing = job ? &document->listings[document->places[job->component]] : NULL;
        if (!listing || listing->component->first_job != job || !row->key)
            continue;
        if (strcmp(row->key, LEKHA_TAU_INPUT_KEY) == 0)
            listing->input = row->value;
        else if (job->first_process && row->process == job->first_process->process &&
                 strcmp(row->key, "Local Time") == 0)
            listing->local_time = listing->local_time ?: row->value;
    }
}

/* Jansson limits the depth of what it parses. Its own writer would refuse names that are not UTF-8. */
static void write_tree(struct lk_json *json, const char *key, json_t *value) // NOLINT(misc-no-recursion)
{
    const char *name;
    json_t *member;
    switch (json_typeof(value)) {
    case JSON_OBJECT:
        lk_json_object(json, key);
        json_object_foreach(value, name, member)
        {
            write_tree(json, name, member);
        }
        lk_json_end_object(json);
        break;
    case JSON_ARRAY:
        lk_json_array(json, key);
        for (size_t i = 0; i < json_array_size(value); i++)
            write_tree(json, NULL, json_array_get(value, i));
        lk_json_end_array(json);
        break;
    case JSON_INTEGER: lk_json_i64(json, key, json_integer_value(value)); break;
    case JSON_REAL: lk_json_real(json, key, json_real_value(value)); break;
    case JSON_TRUE:
    case JSON_FALSE: lk_json_bool(json, key, json_is_true(value)); break;
    default: lk_json_string(json, key, json_string_value(value));
    }
}

static enum lekha_status build_metadata(struct lk_document *document, const struct lk_workflow_options *options)
{
    struct lk_error *error = &document->summary.log->error;
    document->listings = calloc(document->summary.component_count + 1, sizeof *document->listings);
    document->places = calloc(document->summary.component_count + 1, sizeof *document->places);
    if (!document->listings || !document->places)
        return lk_no_memory(error);
    list_components(document, options);
    read_tau_metadata(document);
    lk_document_learn_names(document);
    lk_document_describe(document);
    lk_document_add_pairs(document);
    return document->summary.records.status ?: document->failed ? lk_no_memory(error) : LEKHA_OK;
}

static enum lekha_status write_document(struct lk_document *document, struct lk_output *output)
{
    struct lk_json json = {.text.output = output, .open_depth = INT32_MAX, .ascii = true};
    lk_json_object(&json, NULL);
    write_tree(&json, LK_METADATA_KEY, document->metadata);
    enum lekha_status status = lk_document_write_components(document, &json);
    lk_json_end_object(&json);
    return status ?: lk_text_flush(&json.text);
}

enum lekha_status lk_write_workflow(struct lekha_log *log, const struct lk_workflow_options *options,
                                    struct lk_output *output)
{
    struct lk_document document = {.description_path = options->description_path};
    enum lekha_status status =
        options->description_path ? lk_document_read_description(&document, &log->error) : LEKHA_OK;
    status = status ?: lk_summary_read(log, &document.summary);
    status = status ?: build_metadata(&document, options) ?: write_document(&document, output);
    json_decref(document.description);
    json_decref(document.metadata);
    json_decref(document.aliases);
    free(document.listings);
    free(document.places);
    lk_arena_free(&document.texts);
    lk_summary_free(&document.summary);
    return status;
}
