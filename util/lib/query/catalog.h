/* What can be told from a catalog alone: its modules by Darshan's names, its components, and the mounts of files. */
#ifndef LK_QUERY_CATALOG_H
#define LK_QUERY_CATALOG_H

#include "model/catalog.h"

/* A key in a job's metadata: the exit status of its MPI launcher, or minus the number of the signal that killed it. */
#define LK_LAUNCHER_STATUS_KEY "lekha_launcher_status"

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

/* Whether that is `program`. */
bool lk_runs_program(const char *command, const char *program);

/* The script or module, if `command` gives one to an interpreter; else the same as lk_program_name. */
const char *lk_script_name(const char *command, size_t *length);

/* Never NULL or empty. */
const char *lk_component_of(const struct lk_jobs_row *job);

/*
 * For each job in the catalog's order, the place there of the job that stands for its MPI_COMM_WORLD. That is the job
 * itself unless it is one of the coupled components of a launch. The caller frees the array; NULL if memory ran out.
 */
size_t *lk_world_of_each_job(const struct lk_catalog *catalog);

/* Gives each job a component of its own: NAME.JOB_ID, where it shared one. These three give false without memory. */
bool lk_split_components(struct lk_catalog *catalog);

/* Each folder of TAU profiles is a component. Several of one program are named after their paths. */
bool lk_separate_tau_runs(struct lk_catalog *catalog);

/*
 * Names each TAU run that was read from one of these paths after its folder: as typed, or as listed in an archive.
 * Appends the names, as const char *, in the order of the paths.
 */
bool lk_name_tau_runs(struct lk_catalog *catalog, char *const *paths, size_t count, struct lk_buffer *names);

/* Finds the mount that holds a file in logarithmic time. A zeroed one has no mounts. */
struct lk_mounts {
    struct lk_buffer entries;
    bool by_plain_prefix; /* Darshan's rule, under which /a holds /ab. Otherwise whole path components must match. */
};

#define LK_MOUNTS_OF_ALL_JOBS INT64_MIN

/* Gathers the mounts of one job; false if memory ran out. They stay the catalog's, which must get no more. */
bool lk_mounts_load(struct lk_mounts *mounts, const struct lk_catalog *catalog, int64_t job);

/* For many jobs in turn, in one pass over the catalog. The result of the second lies in `all`, and is never freed. */
bool lk_mounts_load_each_job(struct lk_mounts *all, const struct lk_catalog *catalog);
struct lk_mounts lk_mounts_of_job(const struct lk_mounts *all, const struct lk_jobs_row *job);

/* The longest mount point that holds `name`, the first stored among equals; NULL if none does or `name` is NULL. */
const struct lk_mounts_row *lk_mount_of(const struct lk_mounts *mounts, const char *name);

void lk_mounts_free(struct lk_mounts *mounts);

#endif
