/* What the walks through folders and through archives share. */
#ifndef LK_DATASET_INPUTS_WALK_H
#define LK_DATASET_INPUTS_WALK_H

#include "dataset/inputs.h"

struct lk_walk {
    const struct lk_visitor *visitor;
    enum lekha_status status; /* The walk goes on while this is LEKHA_OK. */
    size_t visits, notes;
    struct lk_index folders; /* Those entered, by device and inode. */

    /* Of the archive being read. */
    unsigned depth;
    uint64_t outer_size, unpacked;
};

/* Visits what a file or folder holds, and closes it. `log` has a descriptor, or is NULL for lack of memory. */
void lk_walk_file(struct lk_walk *walk, struct lekha_log *log, bool is_transient);

/* These three close the log too. The first visits the failure in log->error. */
void lk_walk_fail(struct lk_walk *walk, struct lekha_log *log);
void lk_walk_pass_over(struct lk_walk *walk, struct lekha_log *log, const char *reason);
void lk_walk_stranger(struct lk_walk *walk, struct lekha_log *log);

/* A log named "`parent`/`name`" that owns `fd`. If memory runs out, ends the walk and returns NULL. */
struct lekha_log *lk_walk_child(struct lk_walk *walk, const char *parent, const char *name, int fd);

/* Whether libarchive takes the file, of which the start is enough, for an archive or a compressed file. */
bool lk_is_packed(const struct lekha_log *log);

/* Visits what such a file holds, and closes it. */
void lk_walk_archive(struct lk_walk *walk, struct lekha_log *log);

/* False if the start of a file shows that it is neither a log nor packed. */
bool lk_is_promising(struct lekha_log *log);

/* A source of bytes: as read(2), but a failure leaves its reason in `error`. */
struct lk_stream {
    ssize_t (*read)(void *source, void *bytes, size_t size, struct lk_error *error);
    void *source;
};

/* Reads a pipe or a file from where it stands. */
struct lk_stream lk_stream_of(int *fd);

/* Copies a stream and visits the copy, unless its start shows it to be no log. Closes the log. */
void lk_walk_stream(struct lk_walk *walk, struct lekha_log *log, const struct lk_stream *stream);

/* Copies all of a stream to log->fd. */
enum lekha_status lk_stream_copy(struct lekha_log *log, const struct lk_stream *stream);

/* The members of one archive that are logs only as a folder. A zeroed one is empty. */
struct lk_gathering {
    char *root;             /* A private scratch folder, with a numbered one for each stored folder. */
    struct lk_index stored; /* By the hash of the stored path. */
    struct lk_buffer names; /* const char *: those paths. */
    struct lk_arena texts;
};

bool lk_is_gathered(const char *member);

/* Gives log->fd a new file for the member; failures go to log->error. */
enum lekha_status lk_gather(struct lk_gathering *gathering, const char *member, struct lekha_log *log);

/* Visits each folder, and removes them all. */
void lk_gathering_finish(struct lk_gathering *gathering, struct lk_walk *walk, const char *archive);

#endif
