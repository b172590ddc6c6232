/* The parts of an archive's JSON that its page has too. In a page, long texts lose their middle. */
#ifndef LK_EXPORT_REPORT_ARCHIVE_JSON_H
#define LK_EXPORT_REPORT_ARCHIVE_JSON_H

#include "export/archive.h"
#include "export/report/json.h"

/* Each of these writes one object. */
void lk_json_job_group(struct lk_json *json, const char *key, const struct lk_job_group *group, unsigned keys);
void lk_json_finding_cost(struct lk_json *json, const struct lk_finding_cost *cost);
void lk_json_like_runs(struct lk_json *json, const struct lk_like_runs *like);

/* Writes `uid` and `user`. */
void lk_json_user(struct lk_json *json, int64_t uid);

/* Writes `caveats`. */
void lk_json_archive_caveats(struct lk_json *json, const struct lk_archive_report *report);

#endif
