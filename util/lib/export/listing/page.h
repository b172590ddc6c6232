/* What the two listings share: the output, the preamble, and the lines that open a module. */
#ifndef LK_EXPORT_LISTING_PAGE_H
#define LK_EXPORT_LISTING_PAGE_H

#include "base/text.h"
#include "model/log.h"
#include "query/catalog/mounts.h"

struct lk_page {
    struct lekha_log *log;  /* Of one job. */
    struct lekha_log *jobs; /* The same before it was flattened. */
    struct lk_mounts mounts;
    struct lk_output output;
    struct lk_text text;
};

/* Flattens *log and prints the preamble. On failure returns NULL, with the cause in (*log)->error. */
struct lk_page *lk_page_open(struct lekha_log **log);

/* Returns `status`, or else the output's first failure. */
enum lekha_status lk_page_close(struct lk_page *page, enum lekha_status status);

void lk_page_preamble(struct lk_page *page);

/* Prints "# " and the text, escaped, as one line. */
void lk_page_comment(struct lk_page *page, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Whether the log says that the module had data or lost some, although it may have no rows. */
bool lk_page_expects(const struct lk_page *page, const char *module);

void lk_page_banner(struct lk_page *page, const char *module, int stars);
void lk_page_warn_if_incomplete(struct lk_page *page, const char *module);

static inline bool lk_page_is_open(const struct lk_page *page)
{
    return page->text.status == LEKHA_OK;
}

#endif
