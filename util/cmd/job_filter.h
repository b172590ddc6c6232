/* The options that choose whole jobs of an archive. End a command's list with {.more = lk_job_filter_options}. */
#ifndef LK_CMD_JOB_FILTER_H
#define LK_CMD_JOB_FILTER_H

#include "cmd/selection.h"
#include "database/archive.h"
#include "database/tables.h"

/* --user, --program, --date, --filesystem and --touched, followed by lk_selection_options. */
extern const struct lk_option lk_job_filter_options[];

/* What those options say; it lasts until exit. Exits on wrong usage. */
struct lk_job_filter *lk_cli_job_filter(void);

/* Whether any of the five was given. */
bool lk_cli_filters_jobs(void);

/* Those five and the selection's: const char *, the name of each and then its value. It lasts until exit. */
const struct lk_buffer *lk_cli_job_filter_words(void);

/* The same, as the user could type them; NULL if there is none. It lasts until exit. */
const char *lk_cli_job_filter_text(void);

/* The value of an option such as --date. Exits on wrong usage. */
struct lk_dates lk_cli_dates(const char *option, const char *text);

/*
 * Opens an index, or makes a temporary one of the selected part of the logs. Exits on wrong usage, as when the
 * selection would have to cut the totals of an index. A temporary index has the jobs' files only if the caller
 * `shows_files` or the filter needs them.
 */
enum lekha_status lk_cli_open_archive(char *const *paths, size_t count, const struct lk_selection *selection,
                                      struct lk_job_filter *filter, bool shows_files, struct lekha_log **index);

#endif
