/* The findings' part of the reports. */
#ifndef LK_EXPORT_REPORT_FINDINGS_SECTION_H
#define LK_EXPORT_REPORT_FINDINGS_SECTION_H

#include "base/terminal.h"
#include "export/report/json.h"

/* The section of the text report: each root cause, with its consequences under it. */
void lk_show_findings(struct lk_terminal *terminal, const struct lk_report *report);

/* The last line of the brief report. */
void lk_show_verdict(struct lk_terminal *terminal, const struct lk_report *report);

/* One entry of the open array. */
void lk_json_finding(const struct lk_report_json *report, const struct lk_finding *finding);

#endif
