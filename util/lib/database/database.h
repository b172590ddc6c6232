/*
 * An index: an SQLite file that holds the derived tables of many jobs. docs/site.md describes it.
 *
 * An open index is a log that has only those tables, and has the failures, damage and remarks of what is done with it.
 * The functions that open one set *index as lekha_open sets its log. The totals of a folder are computed through a
 * temporary index, so that they need neither a merge nor memory for each job.
 */
#ifndef LK_DATABASE_DATABASE_H
#define LK_DATABASE_DATABASE_H

#include "query/views.h"

/* False in a build without SQLite, where opening an index fails. */
extern const bool lk_has_database;

/* Whether the file is an index of any version. It opens nothing but regular files. */
bool lk_is_index_file(const char *path);

/* For reading. */
enum lekha_status lk_database_open(const char *path, struct lekha_log **index);

/* For lk_database_add. It makes the file if there is none, and refuses one that is no index. */
enum lekha_status lk_database_open_to_add(const char *path, struct lekha_log **index);

/* The same, but the index is empty and vanishes when it is closed. Messages call it `name`. */
enum lekha_status lk_database_open_temporary(const char *name, struct lekha_log **index);

/* The connection of an index; NULL for any other log. */
struct sqlite3 *lk_database_connection(const struct lekha_log *index);

/* Notes the connection's latest error as the index's failure, and returns its status. */
enum lekha_status lk_database_fail(struct lekha_log *index);

struct lk_indexing {
    /* For a temporary index. */
    const struct lk_selection *selection; /* The part of each job that counts; or NULL. */
    bool lists_jobs;                      /* It gets the table `jobs` in place of the derived ones. */
    bool omits_files;                     /* Its table `job_files` stays empty. */

    int64_t helpers; /* How many other processes are in lk_database_help for this index. */

    /* What was done, in files. A folder of TAU profiles or a tar archive is one. */
    size_t read, unchanged, damaged, unreadable;
    size_t jobs; /* In the index afterwards. */
};

/*
 * Adds the logs of files and folders, on all processors, and passes over those that it has in their present state.
 * A log that is damaged or cannot be read is noted as damage. A kill leaves a valid index, which another call
 * completes.
 */
enum lekha_status lk_database_add(struct lekha_log *index, char *const *paths, size_t count,
                                  struct lk_indexing *indexing);

/* Reads logs for the process that adds them to the index at `path`, until that has no more or fails to appear. */
enum lekha_status lk_database_help(const char *path, bool *has_joined, struct lk_error *error);

/* Numbers the jobs of a temporary index as a merge of its logs would: from 0, by their start. */
enum lekha_status lk_database_number_jobs(struct lekha_log *index);

#endif
