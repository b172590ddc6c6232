#include "export/workflow/parts.h"
#include "format/hash.h"

#include <stdlib.h>
#include <string.h>

static const char *program_of(struct lk_layout *layout, const struct lk_component *component)
{
    const struct lk_workflow_job *job = component->first_job;
    if (job->lead && job->lead->executable)
        return job->lead->executable;
    const char *command = job->row->command ?: "";
    size_t length = strcspn(command, " ");
    const char *program = length ? lk_arena_text(&layout->texts, command, length) : component->name;
    layout->failed |= !program;
    return program ?: "";
}

static void list_component(struct lk_layout *layout, size_t number, size_t *listed)
{
    const struct lk_component *component = &layout->workflow.components[number];
    if (layout->places[number] < *listed && layout->listings[layout->places[number]].component == component)
        return;
    layout->places[number] = *listed;
    layout->listings[(*listed)++] = (struct lk_listing){
        .component = component,
        .key = strcmp(component->name, LK_METADATA_KEY) == 0 ? LK_METADATA_KEY " (component)" : component->name,
        .program = program_of(layout, component),
    };
}

static void list_components(struct lk_layout *layout, const struct lk_workflow_options *options)
{
    const struct lk_workflow *workflow = &layout->workflow;
    struct lk_index names = {0};
    size_t listed = 0;
    for (size_t i = 0; i < workflow->component_count && !layout->failed; i++)
        layout->failed = lk_index_add(&names, lk_name_id(workflow->components[i].name)) < 0;
    for (size_t i = 0; i < options->leading_count; i++) {
        ssize_t number = lk_index_find(&names, lk_name_id(options->leading[i]));
        if (number >= 0)
            list_component(layout, (size_t)number, &listed);
    }
    for (size_t i = 0; i < workflow->component_count; i++)
        list_component(layout, i, &listed);
    lk_index_free(&names);
}

static void read_tau_metadata(struct lk_layout *layout)
{
    const struct lk_catalog *catalog = &layout->workflow.log->catalog;
    for (size_t i = 0; i < LK_CATALOG_COUNT(catalog, metadata); i++) {
        const struct lk_metadata_row *row = &LK_CATALOG_ROWS(catalog, metadata)[i];
        const struct lk_workflow_job *job = lk_workflow_job(&layout->workflow, row->job);
        struct lk_listing *listing = job ? &layout->listings[layout->places[job->component]] : NULL;
        if (!listing || listing->component->first_job != job || !row->key)
            continue;
        if (strcmp(row->key, LEKHA_TAU_INPUT_KEY) == 0)
            listing->input = row->value;
        else if (job->lead && row->process == job->lead->process && strcmp(row->key, "Local Time") == 0)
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

static enum lekha_status lay_out(struct lk_layout *layout, const struct lk_workflow_options *options)
{
    struct lk_error *error = &layout->workflow.log->error;
    layout->listings = calloc(layout->workflow.component_count + 1, sizeof *layout->listings);
    layout->places = calloc(layout->workflow.component_count + 1, sizeof *layout->places);
    if (!layout->listings || !layout->places)
        return lk_no_memory(error);
    list_components(layout, options);
    read_tau_metadata(layout);
    lk_layout_learn_names(layout);
    lk_layout_describe(layout);
    return lk_layout_add_pairs(layout) ?: layout->failed ? lk_no_memory(error) : LEKHA_OK;
}

static enum lekha_status write_layout(const struct lk_layout *layout, struct lk_output *output)
{
    struct lk_json json = {.text.output = output, .open_depth = INT32_MAX, .ascii = true};
    lk_json_object(&json, NULL);
    write_tree(&json, LK_METADATA_KEY, layout->metadata);
    enum lekha_status status = lk_layout_write_components(layout, &json);
    lk_json_end_object(&json);
    return status ?: lk_text_flush(&json.text);
}

enum lekha_status lk_write_workflow(struct lekha_log *log, const struct lk_workflow_options *options,
                                    struct lk_output *output)
{
    struct lk_layout layout = {.description = options->description};
    enum lekha_status status = lk_workflow_read(log, &layout.workflow) ?: lay_out(&layout, options) ?: write_layout(&layout, output);
    json_decref(layout.metadata);
    json_decref(layout.aliases);
    free(layout.listings);
    free(layout.places);
    lk_arena_free(&layout.texts);
    lk_workflow_free(&layout.workflow);
    return status;
}
