/* What the JSON of a report shares with that of a comparison and of the page. */
#ifndef LK_EXPORT_REPORT_JSON_H
#define LK_EXPORT_REPORT_JSON_H

#include "export/json/writer.h"
#include "report/findings.h"

void lk_json_caveats(struct lk_json *json, const struct lk_summary *summary);

/* How values are written, since the page shortens both kinds. */
struct lk_json_style {
    void (*text)(struct lk_json *json, const char *key, const char *text);
    void (*amount)(struct lk_json *json, const char *key, double value);
};

void lk_json_caveat(struct lk_json *json, const struct lk_json_style *style, const struct lk_caveat *caveat);
void lk_json_culprits(struct lk_json *json, const struct lk_json_style *style, const struct lk_finding *finding);

#endif
