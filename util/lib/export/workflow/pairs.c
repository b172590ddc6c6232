/* `For_each_pair_of_components`: the flows that file records show, then those that only the description tells of. */
#include "export/workflow/document.h"

#include <math.h>
#include <string.h>

#define MESSAGES_KEY "total_number_of_messages"
#define VOLUME_KEY "aggregate_communication_volume"

struct pairs {
    struct lk_document *document;
    json_t *list;
    json_t *by_names; /* Producer: consumer: pair. */
};

static const char *text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static json_t *pair_of(struct pairs *pairs, const char *producer, const char *consumer)
{
    struct lk_document *document = pairs->document;
    json_t *consumers = json_object_get(pairs->by_names, producer)
                            ?: lk_document_set(document, pairs->by_names, producer, json_object());
    json_t *pair = json_object_get(consumers, consumer);
    if (pair)
        return pair;
    pair = json_pack("{so so s[] si si}", "producer", json_string_nocheck(producer), "consumer",
                     json_string_nocheck(consumer), "files", MESSAGES_KEY, -1, VOLUME_KEY, -1);
    return lk_document_set(document, consumers, consumer, json_incref(lk_document_append(document, pairs->list, pair)));
}

static void set_volume(struct lk_document *document, json_t *pair, struct lk_transfers volume)
{
    lk_document_set(document, pair, MESSAGES_KEY, lk_document_whole(volume.calls));
    lk_document_set(document, pair, VOLUME_KEY, lk_document_whole(volume.bytes));
}

static void add_measured(struct pairs *pairs)
{
    struct lk_document *document = pairs->document;
    LK_EACH(const struct lk_flow, flow, document->summary.flows) {
        json_t *pair = pair_of(pairs, document->listings[document->places[flow->producer]].key,
                               document->listings[document->places[flow->consumer]].key);
        LK_EACH(const struct lk_flow_file, file, flow->files)
            lk_document_append(document, json_object_get(pair, "files"), json_string_nocheck(file->name));
        set_volume(
            document, pair,
            (struct lk_transfers){flow->read.calls + flow->messages.calls, flow->read.bytes + flow->messages.bytes});
    }
}

static const char *key_of(const struct pairs *pairs, const char *name)
{
    const struct lk_listed_component *listing = lk_document_find(pairs->document, name);
    return listing ? listing->key : name;
}

/* `file` may be NULL. What was measured stays as it is. */
static void declare(struct pairs *pairs, const char *producer, const char *consumer, json_t *file)
{
    if (!producer || !consumer || strcmp(key_of(pairs, producer), key_of(pairs, consumer)) == 0)
        return;
    json_t *pair = pair_of(pairs, key_of(pairs, producer), key_of(pairs, consumer)),
           *files = json_object_get(pair, "files");
    for (size_t i = 0; file && i < json_array_size(files); i++)
        if (json_equal(json_array_get(files, i), file))
            return;
    if (file && json_integer_value(json_object_get(pair, VOLUME_KEY)) < 0)
        lk_document_append(pairs->document, files, json_incref(file));
}

/* An id may be given as a number here and as a string there. */
static bool is_same_id(const json_t *a, const json_t *b)
{
    char number[32];
    if (json_is_string(a) == json_is_string(b))
        return json_equal(a, b);
    snprintf(number, sizeof number, "%.17g", json_number_value(json_is_string(a) ? b : a));
    return a && b && strcmp(number, json_string_value(json_is_string(a) ? a : b)) == 0;
}

/* The name of the component that an input or output belongs to; NULL, with a remark, if there is none. */
static const char *owner_of(const struct pairs *pairs, const json_t *file)
{
    const struct lk_document *document = pairs->document;
    const json_t *entries = json_object_get(document->description, LK_COMPONENTS_KEY);
    for (size_t i = 0; i < json_array_size(entries); i++)
        if (is_same_id(json_object_get(json_array_get(entries, i), "id"), json_object_get(file, "component-id")))
            return text_of(json_array_get(entries, i), "name");
    lk_log_remark(document->summary.log, "the file \"%s\" of %s has no \"component-id\" that is a component's \"id\"",
                  text_of(file, "name"), document->description_path);
    return NULL;
}

/* Returns the name. A described component that matches no input has had its warning. */
static const char *checked(const struct lk_document *document, const char *name)
{
    const json_t *entries = json_object_get(document->description, LK_COMPONENTS_KEY);
    bool is_known = !name || lk_document_find(document, name);
    for (size_t i = 0; !is_known && i < json_array_size(entries); i++)
        is_known = strcmp(text_of(json_array_get(entries, i), "name") ?: "", name) == 0;
    if (!is_known)
        lk_log_remark(document->summary.log, "\"%s\" in the \"%s\" of %s is the name of no component", name,
                      LK_DEPENDENCIES_KEY, document->description_path);
    return name;
}

static void add_declared(struct pairs *pairs, json_t *root)
{
    const json_t *outputs = json_object_get(root, LK_OUTPUTS_KEY), *inputs = json_object_get(root, LK_INPUTS_KEY);
    for (size_t o = 0; o < json_array_size(outputs); o++) {
        json_t *output = json_array_get(outputs, o), *file = json_object_get(output, "name");
        for (size_t i = 0; i < json_array_size(inputs); i++)
            if (json_equal(json_object_get(json_array_get(inputs, i), "name"), file))
                declare(pairs, owner_of(pairs, output), owner_of(pairs, json_array_get(inputs, i)), file);
    }
    const char *consumer;
    json_t *producers;
    json_object_foreach(json_object_get(root, LK_DEPENDENCIES_KEY), consumer, producers)
    {
        for (size_t i = 0; i < json_array_size(producers); i++)
            declare(pairs, checked(pairs->document, json_string_value(json_array_get(producers, i))), consumer, NULL);
        checked(pairs->document, consumer);
    }
}

/* Whether an event is "Bytes Read <file=PATH>" for one of the files, which may lack the start of the path. */
static bool reads_one_of(const char *event, const json_t *files)
{
    static const char prefix[] = "Bytes Read <file=";
    if (strncmp(event, prefix, strlen(prefix)) != 0)
        return false;
    const char *path = event + strlen(prefix), *end = strrchr(path, '>');
    for (size_t i = 0; end && i < json_array_size(files); i++) {
        const char *file = json_string_value(json_array_get(files, i));
        size_t length = strlen(file), whole = (size_t)(end - path);
        if (length <= whole && memcmp(end - length, file, length) == 0 &&
            (length == whole || path[whole - length - 1] == '/'))
            return true;
    }
    return false;
}

static struct lk_transfers count_reads(struct lk_summary *summary, const struct lk_component_summary *consumer,
                                       const json_t *files)
{
    struct lk_records *records = &summary->records;
    struct lk_transfers read = {0};
    for (lk_records_start(records, LK_TABLE(tau_events)); lk_records_next(records);) {
        struct lk_tau_events_row row;
        lk_batch_get_row(records->batch, records->row, &row);
        if (&summary->components[summary->jobs[records->job_index].component] == consumer &&
            row.kind == LEKHA_EVENT_PLAIN && row.sum >= 0 &&
            reads_one_of(lekha_name(summary->log, row.id) ?: "", files))
            read = (struct lk_transfers){read.calls + row.samples, read.bytes + round(row.sum)};
    }
    return read;
}

/* Profiles do not say where data went. The producer's ADIOS output stands for it, or else the consumer's reads. */
static void estimate(struct lk_document *document, json_t *pair)
{
    const struct lk_listed_component *producer = lk_document_find(document, text_of(pair, "producer"));
    const struct lk_listed_component *consumer = lk_document_find(document, text_of(pair, "consumer"));
    const json_t *files = json_object_get(pair, "files");
    struct lk_transfers volume = {0};
    if (producer && producer->component->activity.adios_steps)
        volume =
            (struct lk_transfers){producer->component->activity.adios_steps, producer->component->activity.adios_bytes};
    else if (consumer && json_array_size(files))
        volume = count_reads(&document->summary, consumer->component, files);
    if (volume.calls > 0)
        set_volume(document, pair, volume);
}

void lk_document_add_pairs(struct lk_document *document)
{
    struct pairs pairs = {document,
                          lk_document_set(document, document->metadata, "For_each_pair_of_components", json_array()),
                          json_object()};
    add_measured(&pairs);
    size_t measured = json_array_size(pairs.list);
    if (document->description)
        add_declared(&pairs, document->description);
    for (size_t i = measured; !document->failed && i < json_array_size(pairs.list); i++)
        estimate(document, json_array_get(pairs.list, i));
    json_decref(pairs.by_names);
}
