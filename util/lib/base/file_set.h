/*
 * An output of several files that share a stem, such as run.otf and run.0.def, of which one, the anchor, is what
 * readers open. They are written in a hidden folder, and then take the place of all of the earlier output, or of none.
 */
#ifndef LK_BASE_FILE_SET_H
#define LK_BASE_FILE_SET_H

#include "base/error.h"

#define LK_STAGING_STEM "trace" /* The stem of the files in the hidden folder. */

struct lk_file_set_format {
    const char *anchor;  /* What follows the stem in the anchor's name. */
    const char *parts;   /* An extended regular expression for what follows it in the other names. */
    const char *members; /* Likewise for the names in a part that is a folder; NULL if none is. */
};

struct lk_file_set {
    const struct lk_file_set_format *format;
    struct lk_error *error;
    char *anchor;               /* Its path. */
    char *folder, *stem;        /* Of that path. */
    char *hidden, *staging_dir; /* The writer fills `staging_dir`, which lies in `hidden`. */
};

/* `path` with the anchor's ending, unless it has that. The caller frees it; NULL if memory ran out. */
char *lk_file_set_anchor(const struct lk_file_set_format *format, const char *path);

/* Fails if something that is no such output is in the way. Failures go to `error`. */
enum lekha_status lk_file_set_open(struct lk_file_set *files, const struct lk_file_set_format *format, const char *path,
                                   struct lk_error *error);

/* Stores "anchor: cannot write: reason", and returns LEKHA_IO_ERROR. */
enum lekha_status lk_file_set_fail(const struct lk_file_set *files, const char *reason);

/* Puts the files in place if `status` is LEKHA_OK, else removes them. Returns the first failure. Fits a failed open. */
enum lekha_status lk_file_set_close(struct lk_file_set *files, enum lekha_status status);

#endif
