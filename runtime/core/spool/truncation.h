/*
 * Truncating a spool would kill every process that maps it with SIGBUS, and no kind of file that outlives a kill can
 * refuse that. So a spool that the program is about to truncate is removed, which its run survives, and an empty file
 * takes its name. This goes by the name, so it also protects the user's other jobs on the node.
 */
#ifndef LK_CORE_SPOOL_TRUNCATION_H
#define LK_CORE_SPOOL_TRUNCATION_H

#include <stdbool.h>
#include <sys/types.h>

/* Call it before a call that truncates the file at that path, which may be any pointer. */
void lk_before_truncation(int folder, const char *path);

/* Call it before an ftruncate. Returns true if the file was a spool; the call has then been done on its successor. */
bool lk_truncate_if_spool(int fd, off_t length);

#endif
