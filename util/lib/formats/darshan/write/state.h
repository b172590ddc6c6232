/* The state of writing one Darshan log. The modules are compressed first: the job and the names depend on them. */
#ifndef LK_FORMATS_DARSHAN_WRITE_STATE_H
#define LK_FORMATS_DARSHAN_WRITE_STATE_H

#include "base/spill.h"
#include "formats/darshan/format.h"
#include "formats/save.h"

/* Compressed streams, held until their offset in the file is known. */
struct lk_darshan_streams {
    struct lk_buffer raw; /* The content of the stream that is being filled. */
    struct lk_spill_buffer stored;
};

struct lk_darshan_writer {
    struct lekha_log *log; /* Reduced and flattened. */
    enum lk_codec codec;
    bool is_cut_short;        /* The run was killed, so every module is marked as incomplete. */
    enum lekha_status status; /* The first failure, after which nothing more is done. */

    struct lk_darshan_streams front, modules; /* `front` holds the job region and the name region. */
    uint64_t module_sizes[LK_SLOT_COUNT];
    struct lk_index ids; /* The ids that need names: of the records written, and of the files that they refer to. */
    int64_t nprocs;

    bool is_written[LK_TABLE_COUNT];
    struct lk_buffer losses; /* Text: what the format has no place for, each entry after "; ". */
};

/* streams.c */

/* Both keep the first failure in writer->status, and return whether there has been none. */
bool lk_darshan_check(struct lk_darshan_writer *writer, enum lekha_status status);
bool lk_darshan_check_memory(struct lk_darshan_writer *writer, bool has_memory);

/* Adds an entry to `losses` unless it is there. */
void lk_darshan_note_loss(struct lk_darshan_writer *writer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Appends a copy of `bytes`, or zeros if that is NULL. Returns where, valid until the next call; NULL on failure. */
uint8_t *lk_streams_add(struct lk_darshan_writer *writer, struct lk_darshan_streams *streams, const void *bytes,
                        size_t size);

/* Ends the stream if it is long. Called between records, so that damage to one stream spares the others. */
void lk_streams_flush_if_long(struct lk_darshan_writer *writer, struct lk_darshan_streams *streams);

/* Ends the stream, and returns the compressed size of all streams so far. */
uint64_t lk_streams_flush(struct lk_darshan_writer *writer, struct lk_darshan_streams *streams);

void lk_streams_write(struct lk_darshan_writer *writer, struct lk_darshan_streams *streams, struct lk_output *output);
void lk_streams_free(struct lk_darshan_streams *streams);

/* records.c */

/* Appends the fixed part of a record, and notes its id and rank. Returns as lk_streams_add does. */
uint8_t *lk_darshan_put_record(struct lk_darshan_writer *writer, const struct lk_darshan_field *fields,
                               unsigned version, void *row);

/* Writes any module but the two traces, and sets its `module_sizes`. */
void lk_darshan_put_module(struct lk_darshan_writer *writer, enum lk_darshan_slot slot);

/* traces.c: does the same for both traces, whose slots are adjacent. */
void lk_darshan_put_traces(struct lk_darshan_writer *writer);

/* job.c */
void lk_darshan_put_job(struct lk_darshan_writer *writer);
void lk_darshan_put_names(struct lk_darshan_writer *writer);

#endif
