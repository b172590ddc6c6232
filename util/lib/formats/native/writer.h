/* Writes a native log as a stream: memory is a few MiB for each table, whatever the number of rows. */
#ifndef LK_FORMATS_NATIVE_WRITER_H
#define LK_FORMATS_NATIVE_WRITER_H

#include "base/compress.h"
#include "base/output.h"
#include "model/log.h"

struct lk_native_writer;

/* NULL on failure. Failures go to output->error. `ticks_per_second` is the log's time resolution, or 0. */
struct lk_native_writer *lk_native_begin(struct lk_output *output, enum lk_codec codec, uint64_t ticks_per_second);

/* For a log that is read back at once: uncompressed, and in chunks that stay in the processor's cache. */
struct lk_native_writer *lk_native_begin_scratch(struct lk_output *output, uint64_t ticks_per_second);

/*
 * Adds rows. Tables may come in any order, and small batches are pooled into full chunks. After a failure, these
 * do nothing and return it again.
 */
enum lekha_status lk_native_put(struct lk_native_writer *writer, const struct lekha_batch *batch);

/* Adds all rows of one table of a log. */
enum lekha_status lk_native_put_table(struct lk_native_writer *writer, struct lekha_log *log,
                                      const struct lekha_table *table);

/* Writes what is pooled, the schemas and the index, and frees the writer. Returns the first failure. */
enum lekha_status lk_native_end(struct lk_native_writer *writer);

/* Ends without schemas and index. Such parts can be concatenated, keeping only the first one's file header. */
enum lekha_status lk_native_end_part(struct lk_native_writer *writer);

/* Turns concatenated parts into a log: numbers the chunks and appends schemas and index. The file must be readable. */
enum lekha_status lk_native_join_parts(struct lk_output *output);

/* Writes a whole log. Any damage found in it is stored as notices. */
enum lekha_status lk_write_native(struct lekha_log *log, struct lk_output *output, enum lk_codec codec);

#endif
