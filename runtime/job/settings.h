/* The settings of a run, from the config file and then the environment. docs/settings.md lists them. */
#ifndef LK_JOB_SETTINGS_H
#define LK_JOB_SETTINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Darshan's names, and two of ours. Those from DFS on are accepted in lists, though nothing records them. */
/* clang-format off */
#define LK_MODULES(X) \
    X(POSIX, "POSIX") X(STDIO, "STDIO") X(MPIIO, "MPI-IO") X(H5F, "H5F") X(H5D, "H5D") X(HEATMAP, "HEATMAP") \
    X(DXT_POSIX, "DXT_POSIX") X(DXT_STDIO, "DXT_STDIO") X(DXT_MPIIO, "DXT_MPIIO") X(APMPI, "APMPI") \
    X(PNETCDF_FILE, "PNETCDF_FILE") X(PNETCDF_VAR, "PNETCDF_VAR") X(NETCDF, "NETCDF") X(ADIOS, "ADIOS") \
    X(LUSTRE, "LUSTRE") X(DFS, "DFS") X(DAOS, "DAOS") X(APXC, "APXC") X(MDHIM, "MDHIM") X(BGQ, "BG/Q")
/* clang-format on */
#define LK_MODULE_NUMBER(name, text) LK_MODULE_NUMBER_##name,
#define LK_MODULE_BIT(name, text) LK_MODULE_##name = 1 << LK_MODULE_NUMBER_##name,

enum { LK_MODULES(LK_MODULE_NUMBER) LK_MODULE_COUNT };
enum {
    LK_MODULES(LK_MODULE_BIT) LK_ALL_MODULES = (1 << LK_MODULE_COUNT) - 1,
    LK_RECORDED_MODULES = LK_MODULE_DFS - 1,
    LK_TRACE_MODULES = LK_MODULE_DXT_POSIX | LK_MODULE_DXT_STDIO | LK_MODULE_DXT_MPIIO,
};

enum { LK_MAX_NAME_FILTERS = 64, LK_MAX_COMPLAINTS = 16, LK_COMPLAINT_SIZE = 320, LK_SETTINGS_TEXT = 64 << 10 };

struct lk_name_filter {
    const char *patterns;
    uint32_t modules;
    bool includes;
};

/* Text is NULL if unset, and otherwise lies in `text`. */
struct lk_settings {
    bool is_disabled, traces, dumps_config, has_no_reduction, uses_collectives, takes_stacks;
    uint32_t modules; /* The modules that record. */
    uint32_t enabled_modules, disabled_modules;
    const char *log_file, *darshan_log_file, *log_folder, *dated_log_root, *spool_root, *component, *codec, *format,
        *clock, *resolution;
    const char *job_id_variable, *excluded_prefixes, *app_excludes, *app_includes, *rank_excludes, *rank_includes;
    const char *papi_counters, *papi_library;
    int64_t memory_alignment, spool_limit_mib, frame_interval_ms, mpi_writers, log_mode;
    double small_io_trigger, unaligned_io_trigger;

    size_t name_filter_count, complaint_count, text_size;
    struct lk_name_filter name_filters[LK_MAX_NAME_FILTERS];
    char complaints[LK_MAX_COMPLAINTS][LK_COMPLAINT_SIZE]; /* One for each setting that was ignored. */
    char text[LK_SETTINGS_TEXT];
};

/* Fills zeroed settings. A bad or misspelt setting is ignored, and gets a message in `complaints`. */
void lk_settings_load(struct lk_settings *settings);

/* Prints each setting that has a value to standard error. */
void lk_settings_dump(const struct lk_settings *settings);

/* Writes the name of each module, after a space. */
enum { LK_MODULE_LIST_SIZE = 192 };
void lk_list_modules(char *out, uint32_t modules);

/* The modules that record a name; 0 if it is excluded. */
uint32_t lk_settings_modules_for(const struct lk_settings *settings, const char *name);

/* Whether a process is left out, by the first word of its command or by its rank (-1 if it has none). */
bool lk_settings_exclude_process(const struct lk_settings *settings, const char *program, int64_t rank);
bool lk_settings_exclude_rank(const struct lk_settings *settings, int64_t rank);

/* Whether `rank` is in a list of *, n and a:b, or -1 if the list is malformed. */
int lk_rank_list_holds(const char *list, int64_t rank);

/* A variable's value; NULL if it is unset or empty. Reads `environ` itself, as shells replace getenv. */
const char *lk_variable(const char *name);

#endif
