/* The end of a process. Nothing needs saving, as all is in the spool already; but the last process has the log written.
 */
#ifndef LK_CORE_LIFETIME_FINISH_H
#define LK_CORE_LIFETIME_FINISH_H

#include "core/lifetime/packer.h"

/* Arranges for the runtime's exit handlers to run after all others. Only the first call acts. May allocate. */
void lk_watch_exit(void);

/* Call it just before the process ends without running exit handlers, as by _exit. The caller must then end it. */
void lk_finish_at_once(int exit_status);

#endif
