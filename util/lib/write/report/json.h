/* What the JSON of a report and of a comparison share. */
#ifndef LK_WRITE_REPORT_JSON_H
#define LK_WRITE_REPORT_JSON_H

#include "analysis/summary.h"
#include "write/json/writer.h"

/* A whole number has no point. */
void lk_json_amount(struct lk_json *json, const char *key, double value);

void lk_json_caveats(struct lk_json *json, const struct lk_summary *summary);

#endif
