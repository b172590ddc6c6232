/* An output file that appears by rename: whole or not at all. */
#ifndef LK_WRITE_OUTPUT_H
#define LK_WRITE_OUTPUT_H

#include "model/error.h"

struct lk_output {
    int fd;
    char *path;   /* As messages name it. */
    char *target; /* `path` with a symbolic link resolved. */
    /*
     * The hidden name from which the file is renamed; NULL for standard output, a pipe or a device, which are written
     * in place. A library that needs a name may write there, provided that nothing is written to `fd`.
     */
    char *temporary;
    bool is_nameless; /* `fd` gets that name only at the end. */
    uint64_t size;    /* Bytes that lk_output_write has taken. */
    struct lk_error *error;
};

/* `path` may be "-" for standard output. Failures here and below go to `error`, and name the path. */
enum lekha_status lk_output_open(struct lk_output *output, const char *path, struct lk_error *error);

enum lekha_status lk_output_write(struct lk_output *output, const void *bytes, size_t size);

/* Puts the file in place if `status` is LEKHA_OK, else removes it. Returns the first failure. Fits a failed open. */
enum lekha_status lk_output_close(struct lk_output *output, enum lekha_status status);

/* A nameless file in $TMPDIR or /tmp for data that does not fit in memory; -1 on failure. */
int lk_scratch_file(struct lk_error *error);

/* The path of a new private folder there, for lk_leftover_remove and then free; NULL on failure. */
char *lk_scratch_folder(struct lk_error *error);

/* From now on, the folder of `path` takes the place of a $TMPDIR that cannot be written. */
void lk_scratch_allow_beside(const char *path);

#endif
