/*
 * What the walks through folders, archives and pipes share. Each lk_walk function that takes a mutable log closes it,
 * or hands it to the visitor.
 */
#ifndef LK_DATASET_INPUTS_WALK_H
#define LK_DATASET_INPUTS_WALK_H

#include "base/map.h"
#include "dataset/inputs.h"

struct lk_walk {
    const struct lk_visitor *visitor;
    enum lekha_status status; /* The walk continues while this is LEKHA_OK. */
    size_t visits, notes;
    struct lk_index folders; /* Those entered, by device and inode. */

    unsigned depth;                /* Of archives within archives. */
    uint64_t outer_size, unpacked; /* The size of the outermost archive, and the bytes taken from it so far. */
};

/* walk.c */

/* Visits what a file or folder holds. `log` has a descriptor. */
void lk_walk_file(struct lk_walk *walk, struct lekha_log *log, bool is_transient);

/* Visits the failure in log->error. */
void lk_walk_fail(struct lk_walk *walk, struct lekha_log *log);

/* Tells the visitor that the file is skipped. */
void lk_walk_skip(struct lk_walk *walk, struct lekha_log *log, const char *reason);

/* Skips a file that is no log; but if the user named that file, it is a failure. */
void lk_walk_skip_non_log(struct lk_walk *walk, struct lekha_log *log);

/* Makes a log without a descriptor for a member of `parent`. If memory runs out, ends the walk and returns NULL. */
struct lekha_log *lk_walk_child(struct lk_walk *walk, const struct lekha_log *parent, const char *name);

/* Whether the file begins as tar, zip, gzip, bzip2, xz, zstd or LZ4 do. For use when there is no libarchive. */
bool lk_has_archive_magic(const struct lekha_log *log);

/* Inspects the file, of which the start is enough. Returns true too if it cannot be read. */
bool lk_may_be_log_or_archive(struct lekha_log *log);

/* archive.c: a compressed file counts as an archive of one member. */

bool lk_is_archive(const struct lekha_log *log);
void lk_walk_archive(struct lk_walk *walk, struct lekha_log *log);

/* stream.c */

/* Bytes that can be read only once. `read` works as read(2), but leaves the reason for a failure in `error`. */
struct lk_byte_source {
    ssize_t (*read)(void *source, void *bytes, size_t size, struct lk_error *error);
    void *source;
};

/* Reads a pipe or a file from its current position. */
struct lk_byte_source lk_source_of_fd(int *fd);

/* Appends all of a source to log->fd. */
enum lekha_status lk_source_copy(struct lekha_log *log, const struct lk_byte_source *stream);

/* Copies a source and visits the copy, unless its start shows that it is no log. */
void lk_walk_stream(struct lk_walk *walk, struct lekha_log *log, const struct lk_byte_source *stream);

/* staging.c */

/* Holds those members of one archive that make up a log only as a folder. A zeroed one is empty. */
struct lk_staging_dir {
    char *root;            /* A private scratch folder, with a numbered folder for each folder of the archive. */
    struct lk_map folders; /* char *: the path in the archive, by its hash. */
};

bool lk_is_staged_member(const char *member);

/* Creates a file for the member, and opens it as log->fd. Failures go to log->error. */
enum lekha_status lk_staging_add(struct lk_staging_dir *staging, const char *member, struct lekha_log *log);

/* Visits each folder, and removes them all. */
void lk_staging_finish(struct lk_staging_dir *staging, struct lk_walk *walk, const struct lekha_log *archive);

#endif
