/* A view of a log in which what could identify people, hosts or files is replaced by keyed hashes. */
#ifndef LK_QUERY_VIEWS_ANONYMISE_H
#define LK_QUERY_VIEWS_ANONYMISE_H

#include "model/log.h"

/* docs/convert.md says what each covers. */
enum lk_secret {
    LK_SECRET_UID = 1,
    LK_SECRET_JOB_ID = 2,
    LK_SECRET_COMMANDS = 4,
    LK_SECRET_NAMES = 8,
    LK_SECRET_SITE = 16, /* Hosts, mounts and metadata. Only together with the names. */
    LK_SECRET_ALL = 31,
};

/*
 * Makes the view, as query/views/view.h describes. `secrets` is a sum of the above. If `key` is NULL, a random one is
 * drawn and never stored. Hiding all secrets clears log->is_private.
 */
enum lekha_status lk_anonymise(struct lekha_log **log, unsigned secrets, const uint64_t *key);

#endif
