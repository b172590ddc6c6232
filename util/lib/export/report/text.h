/* What the files of the text report share. */
#ifndef LK_EXPORT_REPORT_TEXT_H
#define LK_EXPORT_REPORT_TEXT_H

#include "base/quantity.h"
#include "base/terminal.h"
#include "export/report.h"

#include <math.h>

#define LK_PLURAL(count) ((count) == 1 ? "" : "s")

extern const char *const lk_item_titles[LK_ITEM_KINDS];
extern const char *const lk_metric_labels[LK_METRICS];

/* A time as a percentage of the run, and at most 100. */
static inline struct lk_quantity lk_as_share_of_run(double seconds, double run_time)
{
    return run_time < 0 && seconds >= 0 ? (struct lk_quantity){"-"} : lk_as_share(fmin(seconds, run_time), run_time);
}

/* In UTC. */
struct lk_quantity lk_as_date(int64_t seconds);

enum { LK_SENTENCE_SIZE = 256 };

/* Returned by value, like struct lk_quantity. It is cut to fit, so users' text does not belong in one. */
struct lk_sentence {
    char text[LK_SENTENCE_SIZE];
};

struct lk_sentence lk_phrase(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Whether a table that explains so many seconds should appear. In a crowded report, those of little time give way. */
bool lk_is_worth_room(const struct lk_report *report, double seconds);

/* "rank", "ranks", "process" or "processes". */
const char *lk_rank_word(const struct lk_job_summary *job, int64_t count);

/* "ranks", or "processes" if no job has any. */
const char *lk_ranks_heading(const struct lk_summary *summary);

/* Such as "exit status 0" or "killed by signal 9 (SIGKILL)"; empty if the log does not tell. `process` may be NULL. */
struct lk_sentence lk_ending(const struct lk_processes_row *process);

/* Writes a line for each of the first few jobs that failed, after `prefix`. */
void lk_show_failures(struct lk_terminal *terminal, const struct lk_summary *summary, const char *prefix);

/* The first of those lines, which lasts like terminal->texts; NULL if no job failed. */
const char *lk_first_failure(struct lk_terminal *terminal, const struct lk_summary *summary);

extern const char *const lk_time_class_names[LK_TIME_CLASSES];

bool lk_is_loss(const struct lk_caveat *caveat);

/* Says why an interface has no figures: "not used", "not recorded" or "not in the selection". */
const char *lk_reason_for_absence(const struct lk_summary *summary);

/* The first two lines of the brief report. */
struct lk_sentence lk_headline(const struct lk_summary *summary);
struct lk_sentence lk_volume(const struct lk_summary *summary);

/* A section has a file of its own, a line here, and a line in the list of text.c. */
typedef void lk_text_section(struct lk_terminal *terminal, const struct lk_report *report);

lk_text_section lk_show_title;
lk_text_section lk_show_headline;
lk_text_section lk_show_time;
lk_text_section lk_show_jobs;
lk_text_section lk_show_interfaces;
lk_text_section lk_show_top_files;
lk_text_section lk_show_file_details;
lk_text_section lk_show_top_mpi_sites;
lk_text_section lk_show_top_regions;
lk_text_section lk_show_caveats;

#endif
