/* The parts of the page's data, which add members to the open object. page/data.d.ts has their shapes. */
#ifndef LK_EXPORT_HTML_PAGE_H
#define LK_EXPORT_HTML_PAGE_H

#include "export/report/json.h"

/* The data ends before this size of the page, which leaves room for the script within 5 MB. */
enum { LK_PAGE_DATA_END = 4650000 };

/* html.c. These write all that comes before the data, which is one JSON object, and all that comes after it. */
struct lk_json lk_page_begin(struct lk_output *output);
enum lekha_status lk_page_end(struct lk_json *json);

/* request.c. A command with some words missing would give another report, so a list that is too long is null. */
void lk_json_words(struct lk_json *json, const char *key, const char *const *words, size_t count);

#endif
