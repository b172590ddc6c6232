#include "query/catalog.h"

#include <string.h>

const struct lk_dxt_layer lk_dxt_layers[LK_DXT_LAYER_COUNT] = {
    [LEKHA_LAYER_POSIX] = {"POSIX", "DXT_POSIX", 0},
    [LEKHA_LAYER_MPIIO] = {"MPI-IO", "DXT_MPIIO", 1},
    [LEKHA_LAYER_STDIO] = {"STDIO", "DXT_STDIO", 2},
};

const struct lk_modules_row *lk_module_find(const struct lk_catalog *catalog, const char *module)
{
    LK_EACH_ROW(catalog, modules, row)
        if (row->module && strcmp(row->module, module) == 0)
            return row;
    return NULL;
}

bool lk_job_is_from(const struct lk_jobs_row *job, const char *profiler)
{
    return job && job->source && strcmp(job->source, profiler) == 0;
}

const char *lk_program_name(const char *command, size_t *length)
{
    const char *word = command ? command + strspn(command, " ") : "", *end = word + strcspn(word, " ");
    const char *slash = memrchr(word, '/', (size_t)(end - word)), *name = slash ? slash + 1 : word;
    *length = (size_t)(end - name);
    return name;
}
