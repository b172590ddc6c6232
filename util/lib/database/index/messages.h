/*
 * The messages in which indexing passes work to a thread or another process, and gets the results back. A task is a
 * run of messages, and so is its result. Both ends are the same program, so numbers are in the host's form.
 */
#ifndef LK_DATABASE_INDEX_MESSAGES_H
#define LK_DATABASE_INDEX_MESSAGES_H

#include "model/log.h"

#include <stdio.h>

/* The words after each kind name its three numbers and its text. */
enum lk_index_message_kind {
    /* In a task. With families, its files are merged, and only the jobs of those families are wanted. */
    LK_MESSAGE_FAMILY, /* The family; whether its jobs replace those in the index. A result repeats this on success. */
    LK_MESSAGE_FILE,   /* The size and time that the index has, or -1; whether the user named it. The path. */

    /* In a result. A file's jobs come between its LK_MESSAGE_FILE, with its present size and time, and its end. */
    LK_MESSAGE_FILE_END,  /* An enum lk_file_state; whether it is private; whether to try again. The first damage. */
    LK_MESSAGE_UNCHANGED, /* In place of all that. */
    LK_MESSAGE_JOB,       /* The family, and a fingerprint that is equal in copies of the file. Its rows follow. */
    LK_MESSAGE_ROW,       /* The table's index. In place of a text, the row. */
    LK_MESSAGE_DAMAGE,    /* The line. */
    LK_MESSAGE_REMARK,    /* Where in the line its gist begins; see lk_remarks_add. The line. */

    LK_MESSAGE_END, /* Ends a task or a result. A scratch file is used again, so older bytes may follow. */
};

enum lk_file_state { LK_FILE_READ, LK_FILE_DAMAGED, LK_FILE_UNREADABLE, LK_FILE_NOT_A_LOG, LK_FILE_STATES };

struct lk_index_message {
    enum lk_index_message_kind kind;
    int64_t numbers[3];
    const char *text; /* NULL is written as an empty text. */

    /* Of a row. It is a row struct. */
    const struct lekha_table *table;
    const union lk_cell *row;
};

/* Failures show in ferror. */
void lk_message_write(FILE *stream, const struct lk_index_message *message);

/*
 * Reads the next message, which lasts until `storage` is used again. Returns false at LK_MESSAGE_END, and also, with
 * `storage->failed` set, if memory ran out or the stream is not what lk_message_write made.
 */
bool lk_message_read(FILE *stream, struct lk_buffer *storage, struct lk_index_message *message);

#endif
