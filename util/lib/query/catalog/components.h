/* Ways to divide the jobs of a catalog into components. Those that return bool give false if memory ran out. */
#ifndef LK_QUERY_CATALOG_COMPONENTS_H
#define LK_QUERY_CATALOG_COMPONENTS_H

#include "model/catalog.h"

/* Never NULL or empty. */
const char *lk_component_of(const struct lk_jobs_row *job);

/* Gives each job a component of its own: NAME.JOB_ID, where it shared one. */
bool lk_split_components(struct lk_catalog *catalog);

/* Each folder of TAU profiles is a component. Several of one program are named after their paths. */
bool lk_separate_tau_runs(struct lk_catalog *catalog);

/*
 * Names each TAU run that was read from one of these paths after its folder: as typed, or as listed in an archive.
 * Appends the names, as const char *, in the order of the paths.
 */
bool lk_name_tau_runs(struct lk_catalog *catalog, char *const *paths, size_t count, struct lk_buffer *names);

#endif
