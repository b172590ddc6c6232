/*
 * An output of several files that share a stem, such as run.otf and run.0.def, of which one, the anchor, is what
 * readers open. They are written in a hidden folder, and then take the place of all of the earlier output, or of none.
 */
#ifndef LK_BASE_BUNDLE_H
#define LK_BASE_BUNDLE_H

#include "base/error.h"

#define LK_BUNDLE_STEM "trace" /* The stem of the files in the hidden folder. */

struct lk_bundle_format {
    const char *anchor;  /* What follows the stem in the anchor's name. */
    const char *parts;   /* An extended regular expression for what follows it in the other names. */
    const char *members; /* Likewise for the names in a part that is a folder; NULL if none is. */
};

struct lk_bundle {
    const struct lk_bundle_format *format;
    struct lk_error *error;
    char *anchor;            /* Its path. */
    char *folder, *stem;     /* Of that path. */
    char *hidden, *workshop; /* The writer fills `workshop`, which lies in `hidden`. */
};

/* `path` with the anchor's ending, unless it has that. The caller frees it; NULL if memory ran out. */
char *lk_bundle_anchor(const struct lk_bundle_format *format, const char *path);

/* Fails if something that is no such output is in the way. Failures go to `error`. */
enum lekha_status lk_bundle_open(struct lk_bundle *bundle, const struct lk_bundle_format *format, const char *path,
                                 struct lk_error *error);

/* Stores "anchor: cannot write: reason", and returns LEKHA_IO_ERROR. */
enum lekha_status lk_bundle_fail(const struct lk_bundle *bundle, const char *reason);

/* Puts the files in place if `status` is LEKHA_OK, else removes them. Returns the first failure. Fits a failed open. */
enum lekha_status lk_bundle_close(struct lk_bundle *bundle, enum lekha_status status);

#endif
