/* The charts' part of the page's JSON. page/data.d.ts gives its shape, which is private to the page. */
#ifndef LK_EXPORT_HTML_CHARTS_H
#define LK_EXPORT_HTML_CHARTS_H

#include "export/report/json.h"
#include "report/charts.h"

/* Adds members to the open object. Heatmaps and plots of offsets are left out once they would take it past 5 MB. */
void lk_json_charts(struct lk_json *json, const struct lk_charts *charts);

#endif
