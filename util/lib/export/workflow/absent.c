/* Takes the place of this folder in a build without Jansson. */
#include "export/workflow/workflow.h"

static enum lekha_status refuse(struct lk_error *error)
{
    return lk_fail_about(error, NULL, LEKHA_INVALID,
                         "the workflow layout needs Jansson, and lekha was built without it");
}

enum lekha_status lk_description_read(const char *path __attribute__((unused)), struct lk_description **description,
                                      struct lk_error *error)
{
    *description = NULL;
    return refuse(error);
}

void lk_description_free(struct lk_description *description __attribute__((unused)))
{
}

enum lekha_status lk_write_workflow(struct lekha_log *log,
                                    const struct lk_workflow_options *options __attribute__((unused)),
                                    struct lk_output *output __attribute__((unused)))
{
    return refuse(&log->error);
}
