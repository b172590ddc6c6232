/* The summary of a workflow in Chimbuko's layout. docs/reference/formats.md describes it. */
#ifndef LK_EXPORT_WORKFLOW_WORKFLOW_H
#define LK_EXPORT_WORKFLOW_WORKFLOW_H

#include "base/output.h"
#include "model/log.h"

struct lk_workflow_options {
    const char *description_path; /* The user's JSON to start `Workflow metadata` from; or NULL. */
    const char *const *leading;   /* Names of components that come first; the rest go by their start. */
    size_t leading_count;
};

enum lekha_status lk_write_workflow(struct lekha_log *log, const struct lk_workflow_options *options,
                                    struct lk_output *output);

#endif
