/* The start of a new program. */
#ifndef LK_CORE_LIFETIME_START_H
#define LK_CORE_LIFETIME_START_H

#include <stdbool.h>

/* Reads the settings and joins the run; false if this program is not to be recorded. Call it under the lock. */
bool lk_join_run(void);

#endif
