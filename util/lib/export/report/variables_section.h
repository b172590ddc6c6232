/* The costliest datasets and variables, in the text report and in its JSON. */
#ifndef LK_EXPORT_REPORT_VARIABLES_SECTION_H
#define LK_EXPORT_REPORT_VARIABLES_SECTION_H

#include "export/report/json.h"
#include "export/report/text.h"

/* Shows nothing if the log has no variables. */
void lk_show_variables(struct lk_terminal *terminal, const struct lk_report *report);

/* Adds the members "variable_count" and "variables" to the open object. */
void lk_json_variables(struct lk_report_json *report);

#endif
