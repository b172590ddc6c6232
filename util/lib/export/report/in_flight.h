/* Calls in flight and the causes of a hang, for the reports and for lekha-top. Text lasts as long as `texts`. */
#ifndef LK_EXPORT_REPORT_IN_FLIGHT_H
#define LK_EXPORT_REPORT_IN_FLIGHT_H

#include "base/terminal.h"
#include "export/report/json.h"

/* in_flight_text.c. Such as "MPI_File_write > write"; NULL if the thread is in no call. */
const char *lk_describe_call(struct lk_arena *texts, const struct lk_thread_call *call);

/* The file or the peers, such as "from rank 1, tag 77"; it may be empty. */
const char *lk_describe_target(struct lk_arena *texts, const struct lk_thread_call *call);

/* The same for a group of calls, and who is in them, such as "ranks 0-3, 7". */
const char *lk_describe_group_target(struct lk_arena *texts, const struct lk_job_summary *job,
                                     const struct lk_call_group *group);
const char *lk_describe_owners(struct lk_arena *texts, const struct lk_job_summary *job,
                               const struct lk_call_group *group);

/* A whole sentence. */
const char *lk_describe_hang(struct lk_arena *texts, const struct lk_hang_cause *cause);

/* A table with a row for each of the first `most` groups. */
void lk_show_call_groups(struct lk_terminal *terminal, const struct lk_summary *summary, size_t most);
void lk_show_hang_causes(struct lk_terminal *terminal, const struct lk_summary *summary);

/* in_flight_json.c. Adds the members that describe a call to the open object. */
void lk_json_thread_call(const struct lk_report_json *report, const struct lk_thread_call *call);

/* Adds the list `hangs`. */
void lk_json_hangs(struct lk_report_json *report);

#endif
