#include "export/listing/page.h"

#include "query/catalog/modules.h"
#include "query/views/flatten.h"

#include <stdlib.h>

/* The text has no place for rows that belong to no job, so the job may be missing, or have any number. */
static int64_t job_number(const struct lk_catalog *catalog)
{
    return LK_CATALOG_COUNT(catalog, jobs) ? LK_CATALOG_ROWS(catalog, jobs)[0].job : 0;
}

struct lk_page *lk_page_open(struct lekha_log **log)
{
    struct lekha_log *jobs = *log;
    if (lk_flatten(log) != LEKHA_OK)
        return NULL;
    struct lk_page *page = calloc(1, sizeof *page);
    if (!page) {
        lk_no_memory(&(*log)->error);
        return NULL;
    }
    page->log = *log;
    page->jobs = jobs;
    page->text.output = &page->output;
    enum lekha_status status = lk_output_open(&page->output, "-", &(*log)->error);
    if (status == LEKHA_OK && !lk_mounts_load(&page->mounts, &(*log)->catalog, job_number(&(*log)->catalog)))
        status = lk_no_memory(&(*log)->error);
    if (status != LEKHA_OK) {
        lk_page_close(page, status);
        return NULL;
    }
    lk_page_preamble(page);
    return page;
}

enum lekha_status lk_page_close(struct lk_page *page, enum lekha_status status)
{
    enum lekha_status written = lk_text_flush(&page->text);
    status = lk_output_close(&page->output, status != LEKHA_OK ? status : written);
    lk_mounts_free(&page->mounts);
    free(page);
    return status;
}

void lk_page_comment(struct lk_page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    lk_text_string(&page->text, "# ");
    lk_text_vformat(&page->text, lk_text_escaped, format, arguments);
    lk_text_char(&page->text, '\n');
    va_end(arguments);
}

bool lk_page_expects(const struct lk_page *page, const char *module)
{
    const struct lk_modules_row *entry = lk_module_find(&page->log->catalog, module);
    return entry && (entry->incomplete > 0 || entry->stored_size > 0);
}

void lk_page_banner(struct lk_page *page, const char *module, int stars)
{
    static const char rule[] = "*******************************************************";
    lk_text_format(&page->text, "\n# %.*s\n# %s module data\n# %.*s\n", stars, rule, module, stars, rule);
    lk_page_warn_if_incomplete(page, module);
}

void lk_page_warn_if_incomplete(struct lk_page *page, const char *module)
{
    const struct lk_modules_row *entry = lk_module_find(&page->log->catalog, module);
    if (!entry || entry->incomplete <= 0)
        return;
    lk_text_format(&page->text, "\n# *WARNING*: The %s module contains incomplete data!\n", module);
    lk_page_comment(page, "Some of its records were lost. Those below are valid, but their totals may be too low.");
    lk_log_remark(page->log, "warning: the %s module is incomplete; what it holds is printed", module);
}
