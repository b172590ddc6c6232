/* The state of writing one Darshan log. The modules are packed first, since the rest depends on what they hold. */
#ifndef LK_FORMATS_DARSHAN_WRITE_WRITER_H
#define LK_FORMATS_DARSHAN_WRITE_WRITER_H

#include "formats/darshan/layout.h"
#include "formats/darshan/write.h"

/* Compressed bytes that wait for their place in the file. Those that outgrow memory go to a scratch file. */
struct lk_streams {
    struct lk_buffer raw, stored;
    struct lk_output scratch;
    uint64_t size; /* Stored, so far. */
};

struct lk_darshan_writer {
    struct lekha_log *log; /* Reduced and flattened. */
    enum lk_codec codec;
    enum lekha_status status; /* The first failure, after which nothing more is done. */

    struct lk_streams front, modules; /* The job and the names; all else. */
    uint64_t module_sizes[LK_SLOT_COUNT];
    struct lk_index ids; /* Of the records written, and of the files that they point to. */
    int64_t nprocs;

    bool is_written[LK_TABLE_COUNT];
    struct lk_buffer losses; /* Text: what the format has no place for, each entry after "; ". */
};

/* streams.c */

/* Keeps the first failure. Returns whether all is still well. */
bool lk_writer_note(struct lk_darshan_writer *writer, enum lekha_status status);
bool lk_writer_fits(struct lk_darshan_writer *writer, bool fits);

/* Adds an entry to `losses` unless it is there. */
void lk_writer_loses(struct lk_darshan_writer *writer, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Appends a copy of `bytes`, or zeros if that is NULL. Returns where, valid until the next call; NULL on failure. */
uint8_t *lk_streams_add(struct lk_darshan_writer *writer, struct lk_streams *streams, const void *bytes, size_t size);

/* Ends the stream if it is long. Called between records, so that damage to one stream spares the others. */
void lk_streams_pause(struct lk_darshan_writer *writer, struct lk_streams *streams);

/* Ends the stream, and returns streams->size. */
uint64_t lk_streams_flush(struct lk_darshan_writer *writer, struct lk_streams *streams);

void lk_streams_write(struct lk_darshan_writer *writer, struct lk_streams *streams, struct lk_output *output);
void lk_streams_free(struct lk_streams *streams);

/* records.c */

/* Appends the fixed part of a record, and notes its id and rank. Returns as lk_streams_add does. */
uint8_t *lk_darshan_put_record(struct lk_darshan_writer *writer, const struct lk_span *spans, unsigned version,
                               void *row);

/* Any module but the two traces. */
void lk_darshan_put_module(struct lk_darshan_writer *writer, enum lk_slot slot);

/* traces.c: both traces, whose slots are adjacent. Sets their `module_sizes`. */
void lk_darshan_put_traces(struct lk_darshan_writer *writer);

/* job.c */
void lk_darshan_put_job(struct lk_darshan_writer *writer);
void lk_darshan_put_names(struct lk_darshan_writer *writer);

#endif
