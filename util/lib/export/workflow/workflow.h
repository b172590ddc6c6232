/* The summary of a workflow in Chimbuko's layout. docs/workflows.md describes it. */
#ifndef LK_EXPORT_WORKFLOW_WORKFLOW_H
#define LK_EXPORT_WORKFLOW_WORKFLOW_H

#include "base/output.h"
#include "model/log.h"

/* What the user says of the workflow, to start `Workflow metadata` from. */
struct lk_description;

/* Failures name the file, and the line if the fault is one of syntax. */
enum lekha_status lk_description_read(const char *path, struct lk_description **description, struct lk_error *error);
void lk_description_free(struct lk_description *description);

struct lk_workflow_options {
    const struct lk_description *description; /* Or NULL. */
    const char *const *leading;               /* Names of components that come first; the rest go by their start. */
    size_t leading_count;
};

enum lekha_status lk_write_workflow(struct lekha_log *log, const struct lk_workflow_options *options,
                                    struct lk_output *output);

#endif
