/* The path of a run's log, and what may already be there. lk_run_check_log is declared in job/run.h. */
#ifndef LK_JOB_LOG_PATH_H
#define LK_JOB_LOG_PATH_H

#include "job/run.h"

/* Fills run->log_path from the settings, and makes the folders of a dated tree. */
void lk_run_name_log(struct lk_run *run, const struct lk_settings *settings, const struct lk_command *command);

/*
 * Whether a path names a regular file that has content and is not known to be a log, in lekha's format or Darshan's.
 * Such a file is never replaced.
 */
bool lk_is_other_file(const char *path);

/* Whether the settings ask for the log to replace such a file. */
bool lk_run_would_replace_other_file(const struct lk_run *run, const struct lk_settings *settings);

#endif
