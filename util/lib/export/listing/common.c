#include "export/listing/common.h"

#include "query/catalog.h"
#include "query/views.h"

#include <stdlib.h>

struct lk_listing *lk_listing_open(struct lekha_log **log)
{
    struct lekha_log *jobs = *log;
    if (lk_flatten(log) != LEKHA_OK)
        return NULL;
    struct lk_listing *listing = calloc(1, sizeof *listing);
    if (!listing) {
        lk_no_memory(&(*log)->error);
        return NULL;
    }
    listing->log = *log;
    listing->jobs = jobs;
    listing->text.output = &listing->output;
    listing->status = lk_output_open(&listing->output, "-", &(*log)->error);
    /* The one job may have any number, or be missing after damage. */
    const struct lk_catalog *catalog = &(*log)->catalog;
    if (!lk_mounts_load(&listing->mounts, catalog,
                        LK_CATALOG_COUNT(catalog, jobs) ? LK_CATALOG_ROWS(catalog, jobs)->job : 0))
        lk_listing_no_memory(listing);
    if (listing->status != LEKHA_OK) {
        lk_listing_close(listing);
        return NULL;
    }
    lk_listing_preamble(listing);
    return listing;
}

enum lekha_status lk_listing_close(struct lk_listing *listing)
{
    lk_listing_check(listing, lk_text_flush(&listing->text));
    enum lekha_status status = lk_output_close(&listing->output, listing->status);
    lk_mounts_free(&listing->mounts);
    lk_groups_free(&listing->old_mounts);
    lk_buffer_free(&listing->separator);
    free(listing);
    return status;
}

void lk_listing_comment(struct lk_listing *listing, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    lk_text_string(&listing->text, "# ");
    lk_text_vformat(&listing->text, lk_text_escaped, format, arguments);
    lk_text_char(&listing->text, '\n');
    va_end(arguments);
}

bool lk_listing_expects(const struct lk_listing *listing, const char *module)
{
    const struct lk_modules_row *entry = lk_module_find(&listing->log->catalog, module);
    return entry && (entry->incomplete > 0 || entry->stored_size > 0);
}

void lk_listing_banner(struct lk_listing *listing, const char *module, int stars)
{
    static const char rule[] = "*******************************************************";
    lk_text_format(&listing->text, "\n# %.*s\n# %s module data\n# %.*s\n", stars, rule, module, stars, rule);
    lk_listing_warn_if_incomplete(listing, module);
}

void lk_listing_warn_if_incomplete(struct lk_listing *listing, const char *module)
{
    const struct lk_modules_row *entry = lk_module_find(&listing->log->catalog, module);
    if (!entry || entry->incomplete <= 0)
        return;
    lk_text_format(&listing->text, "\n# *WARNING*: The %s module contains incomplete data!\n", module);
    lk_listing_comment(listing,
                       "Some of its records were lost. Those below are valid, but their totals may be too low.");
    lk_log_remark(listing->log, "warning: the %s module is incomplete; what it holds is printed", module);
}
