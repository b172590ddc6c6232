/* Hands out a table through the Arrow C stream interface, which needs no Arrow library. Link with -llekha-log. */
#ifndef LEKHA_ARROW_H
#define LEKHA_ARROW_H

#include <lekha/log.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The Apache Arrow project specifies these structs and their guards, for every producer to declare alike. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};
#endif

#pragma GCC visibility push(default)

enum lekha_arrow_flag {
    LEKHA_ARROW_ONE_BATCH = 1,    /* All rows come in one batch, so that each column is one array. */
    LEKHA_ARROW_ALLOW_DAMAGE = 2, /* Damaged rows are passed over. Otherwise the stream of a damaged log fails. */
};

/*
 * Starts a stream of a table's rows. `columns` lists the wanted names and ends with NULL; it is NULL itself for all.
 *
 * Numbers are int64, uint64 or float64, and text is large UTF-8, in which any other byte is written as \xNN. A field
 * that was not recorded is null. A column of ids is followed by COLUMN_name, a dictionary of the names behind them.
 *
 * The stream keeps the log open, even past lekha_close. Streams of one log may be used in different threads at once, as
 * long as nothing else uses the log. A failure here is in lekha_message, and a later one in get_last_error.
 */
enum lekha_status lekha_arrow_stream(struct lekha_log *log, const struct lekha_table *table, const char *const *columns,
                                     unsigned flags, struct ArrowArrayStream *stream);

/* The destructor for a Python capsule named arrow_array_stream, whose stream came from malloc. */
void lekha_arrow_release_capsule(void *capsule);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
