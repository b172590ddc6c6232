/* What the files of the workflow layout share. */
#ifndef LK_EXPORT_WORKFLOW_DOCUMENT_H
#define LK_EXPORT_WORKFLOW_DOCUMENT_H

#include "export/json/writer.h"
#include "export/workflow/workflow.h"
#include "report/summary.h"

#include <jansson.h>

#define LK_METADATA_KEY "Workflow metadata"
#define LK_INSTANCE_KEY "Workflow Instance"
#define LK_COMPONENTS_KEY "Workflow Component"
#define LK_INPUTS_KEY "Workflow Component-input"
#define LK_OUTPUTS_KEY "Workflow Component-output"
#define LK_DEPENDENCIES_KEY "Dependency Graph"

/* What a component has in the document. */
struct lk_listed_component {
    const struct lk_component_summary *component;
    const char *key;        /* At the top level. */
    const char *program;    /* Of its first job; else its name. */
    const char *input;      /* The folder that its profiles were read from, or NULL. */
    const char *local_time; /* As its profiles give it, or NULL. */
    json_t *entry;          /* In `Workflow Component`. */
};

struct lk_document {
    struct lk_summary summary;
    const char *description_path;
    json_t *description; /* Or NULL. Those of the keys above that it has are known to have the right shape. */
    struct lk_listed_component *listings; /* In the order of the output. */
    size_t *places;                       /* For each of the workflow's components, that of its listing. */
    json_t *aliases;                      /* Each name by which a description may mean a component: its place. */
    json_t *metadata;
    struct lk_arena texts;
    bool failed; /* Memory ran out. */
};

/* These take over `value`, which may be NULL if memory ran out, and return it or NULL. */
json_t *lk_document_set(struct lk_document *document, json_t *object, const char *key, json_t *value);
json_t *lk_document_append(struct lk_document *document, json_t *array, json_t *value);

/* A count or a size as an integer. */
json_t *lk_document_whole(double value);

/* Fills `description`. Failures name the file, and the line if the fault is one of syntax. */
enum lekha_status lk_document_read_description(struct lk_document *document, struct lk_error *error);

/* Fills `aliases`. */
void lk_document_learn_names(struct lk_document *document);

/* The component that a description means by a name, or NULL. */
struct lk_listed_component *lk_document_find(const struct lk_document *document, const char *name);

/* Fills `metadata`, but for the pairs. */
void lk_document_describe(struct lk_document *document);

/* Adds `For_each_pair_of_components` to it. */
void lk_document_add_pairs(struct lk_document *document);

/* Writes the member of each component. */
enum lekha_status lk_document_write_components(struct lk_document *document, struct lk_json *json);

#endif
