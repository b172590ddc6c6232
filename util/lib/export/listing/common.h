/* What the two listings share: the output, the preamble, and the lines that open a module. */
#ifndef LK_EXPORT_LISTING_COMMON_H
#define LK_EXPORT_LISTING_COMMON_H

#include "base/text.h"
#include "export/listing.h"
#include "query/aggregate/group_by.h"
#include "query/catalog.h"

struct lk_listing {
    struct lekha_log *log;  /* Flattened to one job. */
    struct lekha_log *jobs; /* The same before it was flattened. */
    enum lekha_status status;
    struct lk_mounts mounts;
    struct lk_output output;

    /* These four serve lekha-parser alone. */
    const struct lk_counter_options *options;
    struct lk_groups old_mounts; /* Of Darshan 2 files, whose names are too short to find the mount by. */

    /*
     * The text between a value of the current record and the next counter: the last `tail_size` bytes of one line, and
     * the head of the next. LK_LABEL_SIZE bytes past its end may be read.
     */
    struct lk_buffer separator;
    size_t tail_size;

    struct lk_text text;
};

/* Flattens *log and prints the preamble. On failure returns NULL, with the cause in (*log)->error. */
struct lk_listing *lk_listing_open(struct lekha_log **log);

/* Returns the first failure. */
enum lekha_status lk_listing_close(struct lk_listing *listing);

/* Keeps the first failure. */
static inline void lk_listing_check(struct lk_listing *listing, enum lekha_status status)
{
    listing->status = listing->status ?: status;
}

static inline void lk_listing_no_memory(struct lk_listing *listing)
{
    lk_listing_check(listing, lk_no_memory(&listing->log->error));
}

static inline bool lk_listing_is_ok(const struct lk_listing *listing)
{
    return listing->status == LEKHA_OK && listing->text.status == LEKHA_OK;
}

void lk_listing_preamble(struct lk_listing *listing);

/* Prints "# " and the text, escaped, as one line. */
void lk_listing_comment(struct lk_listing *listing, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Whether the log says that the module had data or lost some, although it may have no rows. */
bool lk_listing_expects(const struct lk_listing *listing, const char *module);

void lk_listing_banner(struct lk_listing *listing, const char *module, int stars);
void lk_listing_warn_if_incomplete(struct lk_listing *listing, const char *module);

#endif
