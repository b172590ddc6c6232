/*
 * Visits each log of an input: a file, a folder, an archive, a compressed file, a pipe, or "-" for standard input.
 * docs/logs.md gives the order, and docs/limits.md the limits.
 *
 * A reader must reach its content through log->fd alone (openat in a folder). log->path is for messages and for
 * naming a component: inside an archive it is "ARCHIVE/MEMBER", which no system call can open.
 */
#ifndef LK_DATASET_INPUTS_H
#define LK_DATASET_INPUTS_H

#include "model/log.h"

struct lk_found_log {
    struct lekha_log *log;    /* Closed after the visit, unless the visitor takes it by setting this to NULL. */
    enum lekha_status status; /* The result of opening it. After a failure, only lekha_message may be used. */
    bool is_transient;        /* Its files vanish after the visit, so it cannot be taken for later reading. */
};

struct lk_visitor {
    /* Takes each log, and each part that cannot be read. Any result but LEKHA_OK ends the walk. */
    enum lekha_status (*visit)(void *context, struct lk_found_log *found);

    /* Takes a line about each file that is passed over as no log. May be NULL. */
    void (*note)(void *context, const char *line);

    void *context;
    struct lk_read_options options; /* For the readers. */

    /*
     * If this is set, files are not opened. It takes the path of each, and of each folder that is one log, and `visit`
     * gets only failures. `is_named` is false for what was found in a folder. The input must be no pipe.
     */
    enum lekha_status (*list)(void *context, const char *path, bool is_named);
};

/*
 * Visits at least once: an input that holds no log is visited as a failure. Returns LEKHA_OK, the result that ended
 * the walk, or LEKHA_NO_MEMORY.
 */
enum lekha_status lk_visit_logs(const char *path, const struct lk_visitor *visitor);

/* Whether a walk through its folder would read this regular file, and not pass it over. */
bool lk_may_hold_logs(const char *path);

/* Whether the inputs are files and folders that hold more than `limit` logs. Other files in a folder count too. */
bool lk_has_more_logs(char *const *paths, size_t count, size_t limit);

/*
 * As lekha_open, for the merge of all logs of `count` inputs, and without the derived tables. Each input must hold a
 * log that can be read. With `skips_unreadable`, one that holds none is noted as damage, provided that another holds
 * one.
 */
enum lekha_status lk_open_inputs(char *const *paths, size_t count, struct lk_read_options options,
                                 bool skips_unreadable, struct lekha_log **log);

/* The same for one input. */
enum lekha_status lk_open_with(const char *path, struct lk_read_options options, struct lekha_log **log);

#endif
