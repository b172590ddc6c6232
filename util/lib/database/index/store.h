/* Puts the results of tasks into an index, and tells what is left to do. */
#ifndef LK_DATABASE_INDEX_STORE_H
#define LK_DATABASE_INDEX_STORE_H

#include "database/index/file.h"
#include "database/index/messages.h"
#include "dataset/remarks.h"

struct lk_store;

/* Returns NULL on failure, which is in index->error like those of the functions below. */
struct lk_store *lk_store_open(struct lekha_log *index, struct lk_indexing *indexing);

/* Commits what is stored if `status` is LEKHA_OK, and gives the index its remarks. Returns the first failure. */
enum lekha_status lk_store_close(struct lk_store *store, enum lekha_status status);

void lk_store_remark(struct lk_store *store, const char *line, const char *gist);

/* Writes the message that asks for a file, with what the index knows of it. */
enum lekha_status lk_store_ask_for_file(struct lk_store *store, FILE *task, const char *path, bool is_named);

/* Queues the pending families, and sets `*has_any`. Call it only once all results are stored. */
enum lekha_status lk_store_queue_families(struct lk_store *store, bool *has_any);

/* Writes a task for up to `limit` families from the queue, and sets `*is_written`; it is false at the queue's end. */
enum lekha_status lk_store_ask_for_families(struct lk_store *store, FILE *task, size_t limit, bool *is_written);

/* Stores a whole result, from the stream's position on. It commits now and then, between results. */
enum lekha_status lk_store_result(struct lk_store *store, FILE *result);

#endif
