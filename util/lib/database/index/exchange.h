/*
 * How the processes of one lekha-index share tasks: through files in a folder beside the index. That needs no MPI
 * library, and so works under any launcher. The process that writes the index does a helper's task itself if no
 * result comes, so a helper that dies or cannot see the folder costs only time.
 */
#ifndef LK_DATABASE_INDEX_EXCHANGE_H
#define LK_DATABASE_INDEX_EXCHANGE_H

#include "database/database.h"

#include <stdio.h>

/* What follows the index's name in that of the folder. */
#define LK_EXCHANGE_SUFFIX ".ranks"

struct lk_index_helper {
    char name[40];
    int processors;
    bool is_lost;
};

/* A zeroed one has no helpers. */
struct lk_exchange {
    char *folder;
    struct lk_buffer helpers; /* struct lk_index_helper */
};

/* Makes the folder, and waits a while for that many helpers. Notes in a remark if some stay away. */
enum lekha_status lk_exchange_open(struct lk_exchange *exchange, struct lekha_log *index, int64_t helpers);

/* Gives a helper a copy of a task, whose number must be new. A helper that cannot get it is lost. */
void lk_exchange_send(const struct lk_exchange *exchange, struct lk_index_helper *helper, uint64_t number, FILE *task);

/* Waits for the result of that task. Returns NULL if the helper is lost. */
FILE *lk_exchange_receive(const struct lk_exchange *exchange, struct lk_index_helper *helper, uint64_t number);

/* Removes the folder, which ends the helpers. */
void lk_exchange_close(struct lk_exchange *exchange);

#endif
