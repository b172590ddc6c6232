/* The end of a process. */
#ifndef LK_CORE_FINISH_H
#define LK_CORE_FINISH_H

#include <stdbool.h>

/* Notes how the process ends and, if it is the run's last on this node, has the log written. */
void lk_finish(int exit_status, bool flushes_streams);

/* Runs lekha-pack on the spool with up to three more arguments, which NULL ends, and returns its exit status. */
int lk_run_packer(const char *const *arguments);

#endif
