/* The user's description of a workflow, and the components that its names stand for. */
#include "export/workflow/document.h"

#include <string.h>

struct description_file {
    FILE *file;
    bool has_begun;
};

static bool is_list_of_named(const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!json_is_string(json_object_get(json_array_get(list, i), "name")))
            return false;
    return json_is_array(list);
}

static bool is_graph(json_t *graph)
{
    const char *name;
    json_t *list;
    json_object_foreach(graph, name, list)
    {
        if (!json_is_array(list))
            return false;
        for (size_t i = 0; i < json_array_size(list); i++)
            if (!json_is_string(json_array_get(list, i)))
                return false;
    }
    return json_is_object(graph);
}

static enum lekha_status check_shapes(json_t *root, struct lk_error *error)
{
    static const char *const lists[] = {LK_COMPONENTS_KEY, LK_INPUTS_KEY, LK_OUTPUTS_KEY};
    json_t *instance = json_object_get(root, LK_INSTANCE_KEY), *graph = json_object_get(root, LK_DEPENDENCIES_KEY);
    if (!json_is_object(root))
        return lk_fail(error, LEKHA_INVALID, "the description of a workflow must be a JSON object");
    if (instance && !json_is_object(json_array_size(instance) == 1 ? json_array_get(instance, 0) : instance))
        return lk_fail(error, LEKHA_INVALID, "\"" LK_INSTANCE_KEY "\" must be an object, or an array of one");
    for (size_t i = 0; i < LK_COUNT_OF(lists); i++)
        if (json_object_get(root, lists[i]) && !is_list_of_named(json_object_get(root, lists[i])))
            return lk_fail(error, LEKHA_INVALID, "\"%s\" must be an array of objects that have a \"name\"", lists[i]);
    if (graph && !is_graph(graph))
        return lk_fail(error, LEKHA_INVALID, "\"" LK_DEPENDENCIES_KEY "\" must map names to arrays of names");
    return LEKHA_OK;
}

/* Passes over the byte order mark that some editors add. */
static size_t read_more(void *room, size_t size, void *context)
{
    struct description_file *source = context;
    size_t got = fread(room, 1, size, source->file);
    if (!source->has_begun && got >= 3 && memcmp(room, "\xef\xbb\xbf", 3) == 0)
        memset(room, ' ', 3);
    source->has_begun = true;
    return got;
}

static enum lekha_status load(const char *path, json_t **root, struct lk_error *error)
{
    struct description_file source = {fopen(path, "re"), false};
    json_error_t fault;
    *root = source.file ? json_load_callback(read_more, &source, JSON_REJECT_DUPLICATES, &fault) : NULL;
    enum lekha_status status = LEKHA_OK;
    if (!source.file || ferror(source.file))
        status = lk_fail(error, LEKHA_IO_ERROR, "%m");
    else if (!*root)
        status = lk_fail(error, LEKHA_INVALID, "line %d: not valid JSON in UTF-8: %s", fault.line, fault.text);
    if (source.file)
        fclose(source.file);
    return status;
}

enum lekha_status lk_document_read_description(struct lk_document *document, struct lk_error *error)
{
    struct lk_error cause = {.subject = document->description_path};
    json_t *file;
    enum lekha_status status = load(document->description_path, &file, &cause);
    /* An earlier summary serves too. */
    document->description = json_incref(json_object_get(file, LK_METADATA_KEY) ?: file);
    json_decref(file);
    status = status ?: check_shapes(document->description, &cause);
    return status == LEKHA_OK ? status : lk_pass_on(error, &cause);
}

/* A folder is the same with ./ in front or slashes behind. */
static const char *plain_name(const char *name, size_t *length)
{
    while (strncmp(name, "./", 2) == 0 && name[2])
        name += 2;
    for (*length = strlen(name); *length > 1 && name[*length - 1] == '/';)
        --*length;
    return name;
}

static void add_alias(struct lk_document *document, const char *name, bool last_part, size_t place)
{
    size_t length;
    const char *start = plain_name(name, &length), *slash = last_part ? memrchr(start, '/', length) : NULL;
    const char *alias = slash ? slash + 1 : start;
    length -= (size_t)(alias - start);
    if (!json_object_getn(document->aliases, alias, length))
        document->failed |=
            json_object_setn_new_nocheck(document->aliases, alias, length, json_integer((json_int_t)place)) != 0;
}

/* An alias keeps its first meaning, so names come before folders and programs, and whole paths before last parts. */
void lk_document_learn_names(struct lk_document *document)
{
    enum { NAME, INPUT, PROGRAM, KINDS };
    document->aliases = json_object();
    for (int round = 0; round < 2 * KINDS; round++) {
        for (size_t place = 0; place < document->summary.component_count; place++) {
            const struct lk_listed_component *listing = &document->listings[place];
            const char *names[KINDS] = {listing->component->name, listing->input, listing->program};
            if (names[round % KINDS])
                add_alias(document, names[round % KINDS], round >= KINDS, place);
        }
    }
}

struct lk_listed_component *lk_document_find(const struct lk_document *document, const char *name)
{
    size_t length;
    name = plain_name(name, &length);
    json_t *place = json_object_getn(document->aliases, name, length);
    return place ? &document->listings[json_integer_value(place)] : NULL;
}
