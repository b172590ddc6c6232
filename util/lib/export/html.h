/* The report as one page that needs no other file and no network. docs/html.md describes it. */
#ifndef LK_EXPORT_HTML_H
#define LK_EXPORT_HTML_H

#include "base/output.h"
#include "report/findings.h"

/* Reads the log's events. It lists the summary's caveats afresh, and leaves it only the items that the page shows. */
enum lekha_status lk_write_html(struct lk_summary *summary, const struct lk_buffer *findings, struct lk_output *output);

#endif
