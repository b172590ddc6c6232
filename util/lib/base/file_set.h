/*
 * An output of several files that share a stem, such as run.otf and run.0.def, of which one, the anchor, is what
 * readers open. They are written in a hidden folder, and then take the place of all of the earlier output, or of none.
 */
#ifndef LK_BASE_FILE_SET_H
#define LK_BASE_FILE_SET_H

#include "base/arena.h"
#include "base/error.h"

#define LK_STAGING_STEM "trace" /* The stem of the files in the staging folder. */

struct lk_file_set_format {
    const char *anchor;  /* What follows the stem in the anchor's name. */
    const char *parts;   /* An extended regular expression for what follows it in the other names; or NULL. */
    const char *members; /* The same for the names in a folder that is called just the stem; or NULL. */
};

struct lk_file_set {
    const struct lk_file_set_format *format;
    struct lk_error *error;
    char *anchor;               /* Its path. */
    char *folder, *stem;        /* Of that path. */
    char *hidden, *staging_dir; /* The writer fills `staging_dir`, which lies in the folder `hidden`. */
    struct lk_arena paths;
    bool is_private, is_published;
};

/* What `path` lacks to be the anchor's: its ending, or "". */
const char *lk_file_set_ending(const struct lk_file_set_format *format, const char *path);

/*
 * Makes the staging folder. Fails if anything but an earlier output of this format is in the way. If `is_private`, the
 * output will be for its owner alone.
 */
enum lekha_status lk_file_set_open(struct lk_file_set *files, const struct lk_file_set_format *format, const char *path,
                                   bool is_private, struct lk_error *error);

/* Stores "anchor: cannot write: reason", and returns LEKHA_IO_ERROR. */
enum lekha_status lk_file_set_fail(const struct lk_file_set *files, const char *reason);

/*
 * Puts an output that is only an anchor in place before it is whole. Its path in the staging folder becomes a link to
 * it, so that the writer can go on. Closing then leaves it there, whatever the status.
 */
enum lekha_status lk_file_set_publish(struct lk_file_set *files);

/*
 * Puts the files in place if `status` is LEKHA_OK, else removes them. Returns the first failure. Call it even if
 * opening failed.
 */
enum lekha_status lk_file_set_close(struct lk_file_set *files, enum lekha_status status);

#endif
