/* Darshan's names for what the model holds. */
#ifndef LK_QUERY_CATALOG_MODULES_H
#define LK_QUERY_CATALOG_MODULES_H

#include "model/catalog.h"

/* The values of `trace.layer` below this have a trace module. Those of libraries have none, and follow them. */
enum { LK_DXT_LAYER_COUNT = LEKHA_LAYER_MPIIO + 1 };

struct lk_dxt_layer {
    const char *module, *trace_module;
    unsigned place; /* In the order in which Darshan prints and stores its traces. */
};

/* By enum lekha_layer. */
extern const struct lk_dxt_layer lk_dxt_layers[LK_DXT_LAYER_COUNT];

/* The first entry of the `modules` table for a module, or NULL. */
const struct lk_modules_row *lk_module_find(const struct lk_catalog *catalog, const char *module);

/* Whether `profiler` recorded the job, which may be NULL. */
bool lk_job_is_from(const struct lk_jobs_row *job, const char *profiler);

/* The file name of the first word of `command`, which may be NULL. */
const char *lk_program_name(const char *command, size_t *length);

#endif
