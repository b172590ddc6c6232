/*
 * Merges logs into one; docs/reference/measurement.md has the rules. Logs are added one after another, and their rows
 * wait in a scratch file, so memory follows jobs, processes and names. Links no reader but the native one.
 *
 *     struct lekha_log *merged = lk_merge_begin("name for messages");
 *     status = lk_merge_add(merged, log, NULL);     for each log, which may then be closed
 *     status = lk_merge_end(merged);
 *     status = lk_save(merged, path, LK_CODEC_DEFAULT);
 *     lekha_close(merged);
 *
 * Failures are in merged->error.
 */
#ifndef LK_DATASET_MERGE_H
#define LK_DATASET_MERGE_H

#include "model/log.h"

/* Returns a log that cannot be read before lk_merge_end, or NULL if memory ran out. */
struct lekha_log *lk_merge_begin(const char *name);

/*
 * Reads all of `log`, and carries over its damage and remarks. `component` renames its jobs, unless NULL.
 * If `log` cannot be read to its end, none of it is merged, and others may still be added.
 */
enum lekha_status lk_merge_add(struct lekha_log *merged, struct lekha_log *log, const char *component);

/* Records in a notice why a log could not be opened or added; false if memory ran out. */
bool lk_merge_note_omission(struct lekha_log *merged, const struct lekha_log *log);

/* False once the merge itself has failed, as when the scratch file has no room. */
bool lk_merge_can_go_on(const struct lekha_log *merged);

/* Joins the pieces of each job, and leaves out with a remark what was added twice. */
enum lekha_status lk_merge_end(struct lekha_log *merged);

/* The remarks that lk_merge_end will hand to the log. */
struct lk_remarks *lk_merge_remarks(struct lekha_log *merged);

/*
 * Jobs that may be pieces or copies of one another have the same family, and so has the job that they are joined to.
 * So a log whose families no other log has need not be merged with any.
 */
uint64_t lk_merge_family(const struct lk_jobs_row *job);

#define LK_ORIGIN_KEY "origin"

/* Adds to each job's metadata the input that it came from, if the log is a merge. */
enum lekha_status lk_merge_note_origins(struct lekha_log *log);

/* After lk_merge_end: gives this end, in seconds since 1970, to the jobs that have none, or else to the last to end. */
enum lekha_status lk_merge_set_end(struct lekha_log *merged, int64_t end_sec);

#endif
