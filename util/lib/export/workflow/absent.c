/* Takes the place of this folder in a build without Jansson. */
#include "export/workflow/workflow.h"

enum lekha_status lk_write_workflow(struct lekha_log *log,
                                    const struct lk_workflow_options *options __attribute__((unused)),
                                    struct lk_output *output __attribute__((unused)))
{
    return lk_fail_about(&log->error, NULL, LEKHA_INVALID,
                         "the workflow layout needs Jansson, and lekha was built without it");
}
