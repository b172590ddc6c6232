/* What the parts of the workflow layout share. */
#ifndef LK_EXPORT_WORKFLOW_PARTS_H
#define LK_EXPORT_WORKFLOW_PARTS_H

#include "export/json/writer.h"
#include "export/workflow/workflow.h"
#include "report/workflow.h"

#include <jansson.h>

#define LK_METADATA_KEY "Workflow metadata"
#define LK_INSTANCE_KEY "Workflow Instance"
#define LK_COMPONENTS_KEY "Workflow Component"
#define LK_INPUTS_KEY "Workflow Component-input"
#define LK_OUTPUTS_KEY "Workflow Component-output"
#define LK_DEPENDENCIES_KEY "Dependency Graph"

/* Those of the keys above that `root` has are known to have the right shape. */
struct lk_description {
    json_t *root;
    const char *path;
};

/* What a component has in the layout. */
struct lk_listing {
    const struct lk_component *component;
    const char *key;        /* At the top level. */
    const char *program;    /* Of its first job; else its name. */
    const char *input;      /* The folder that its profiles were read from, or NULL. */
    const char *local_time; /* As its profiles give it, or NULL. */
    json_t *entry;          /* In `Workflow Component`. */
};

struct lk_layout {
    struct lk_workflow workflow;
    const struct lk_description *description; /* Or NULL. */
    struct lk_listing *listings;              /* In the order of the output. */
    size_t *places;                           /* For each of the workflow's components, that of its listing. */
    json_t *aliases;                          /* Each name by which a description may mean a component: its place. */
    json_t *metadata;
    struct lk_arena texts;
    bool failed; /* Memory ran out. */
};

/* These take over `value`, which may be NULL if memory ran out, and return it or NULL. */
json_t *lk_layout_set(struct lk_layout *layout, json_t *object, const char *key, json_t *value);
json_t *lk_layout_append(struct lk_layout *layout, json_t *array, json_t *value);

/* A count or a size as an integer. */
json_t *lk_layout_whole(double value);

/* Fills `aliases`. */
void lk_layout_learn_names(struct lk_layout *layout);

/* The component that a description means by a name, or NULL. */
struct lk_listing *lk_layout_find(const struct lk_layout *layout, const char *name);

/* Fills `metadata`, but for the pairs. */
void lk_layout_describe(struct lk_layout *layout);

/* Adds `For_each_pair_of_components` to it. */
enum lekha_status lk_layout_add_pairs(struct lk_layout *layout);

/* Writes the member of each component. */
enum lekha_status lk_layout_write_components(const struct lk_layout *layout, struct lk_json *json);

#endif
