/* The id that a batch scheduler has given the job. */
#ifndef LK_JOB_JOB_ID_H
#define LK_JOB_JOB_ID_H

#include "job/settings.h"

/* The id as the environment gives it; NULL if there is none. */
const char *lk_job_id_text(const struct lk_settings *settings);

/*
 * The number that an id stands for: 123 for "123.server", and the decoded value of a Flux id. An id that stands for no
 * number gets a hash of its text, so that the logs of one job still share an id. Returns -1 for NULL.
 */
int64_t lk_job_id_number(const char *text);

#endif
