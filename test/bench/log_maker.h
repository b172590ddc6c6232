/* The one builder of benchmarks' logs, which are too large for test/support/logs.py. Any failure ends the program. */
#ifndef LK_BENCH_LOG_MAKER_H
#define LK_BENCH_LOG_MAKER_H

#include "format/hash.h"
#include "formats/native/headers.h"
#include "formats/native/writer.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct log_maker {
    struct lk_error error;
    struct lk_output output;
    struct lk_native_writer *writer;
    struct lekha_batch batches[LK_TABLE_COUNT];
    struct lk_index names;
};

static inline void maker_require(const struct log_maker *maker, bool condition)
{
    if (!condition) {
        fprintf(stderr, "%s\n", *maker->error.message ? maker->error.message : "the log could not be made");
        exit(1);
    }
}

static inline void maker_open(struct log_maker *maker, const char *path, uint64_t ticks_per_second)
{
    *maker = (struct log_maker){0};
    maker_require(maker, lk_output_open(&maker->output, path, &maker->error) == LEKHA_OK);
    maker->writer = lk_native_begin(&maker->output, LK_CODEC_ZSTD, ticks_per_second);
    maker_require(maker, maker->writer);
}

static inline void maker_add(struct log_maker *maker, const struct lekha_table *table, const void *row)
{
    struct lekha_batch *batch = &maker->batches[lk_table_index(table)];
    batch->table = table;
    maker_require(maker, lk_batch_add_row(batch, row));
    if (batch->rows == lk_batch_target(table)) {
        maker_require(maker, lk_native_put(maker->writer, batch) == LEKHA_OK);
        lk_batch_clear(batch);
    }
}

#define MAKER_ADD(maker, table, ...) maker_add(maker, LK_TABLE(table), &(struct lk_##table##_row){__VA_ARGS__})

/* A name gets its row when it is first used. */
static inline uint64_t maker_add_name(struct log_maker *maker, uint64_t id, const char *name)
{
    size_t known = maker->names.count;
    if (lk_index_add(&maker->names, id) == (ssize_t)known)
        MAKER_ADD(maker, names, id, name);
    return id;
}

__attribute__((format(printf, 2, 3))) static inline uint64_t maker_name(struct log_maker *maker, const char *format,
                                                                        ...)
{
    char name[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    return maker_add_name(maker, lk_name_id(name), name);
}

/* `end` is lk_native_end or lk_native_end_part. */
static inline void maker_close(struct log_maker *maker, enum lekha_status (*end)(struct lk_native_writer *))
{
    for (struct lekha_batch *batch = maker->batches; batch < maker->batches + LK_TABLE_COUNT; batch++) {
        if (batch->rows)
            lk_native_put(maker->writer, batch);
        lk_batch_free(batch);
    }
    lk_index_free(&maker->names);
    maker_require(maker, lk_output_close(&maker->output, end(maker->writer)) == LEKHA_OK);
}

/* Appends a part's file to the log that is open as `log`, and returns the bytes added. Only the first keeps its header.
 */
static inline off_t maker_append_part(const struct log_maker *maker, int log, const char *path)
{
    int part = open(path, O_RDONLY);
    off_t skipped = lseek(log, 0, SEEK_CUR) ? LK_FILE_HEADER_SIZE : 0, size = lseek(part, 0, SEEK_END) - skipped;
    maker_require(maker, copy_file_range(part, &skipped, log, NULL, (size_t)size, 0) == size);
    close(part);
    return size;
}

/* Turns the appended parts into a whole log. */
static inline void maker_join_parts(struct log_maker *maker, int log, char *path)
{
    struct lk_output output = {.fd = log, .path = path, .error = &maker->error};
    maker_require(maker, lseek(log, 0, SEEK_SET) == 0 && lk_native_join_parts(&output) == LEKHA_OK);
}

#endif
