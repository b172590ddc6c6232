/* Files and folders that must not outlive the process, even if a signal ends it. */
#ifndef LK_BASE_TEMP_CLEANUP_H
#define LK_BASE_TEMP_CLEANUP_H

/*
 * Has `path` removed if a signal such as SIGINT or SIGTERM ends the process, which it then still does. Signals that
 * the program handles or ignores are left alone, and all are given back once the last path is forgotten.
 */
void lk_leftover_watch(const char *path);

void lk_leftover_forget(const char *path);

/* Removes the file, or the folder with all it holds, and forgets it. Follows no link. */
void lk_leftover_remove(const char *path);

#endif
