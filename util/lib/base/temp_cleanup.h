/* Files and folders that must not outlive the process, even if a signal ends it. */
#ifndef LK_BASE_TEMP_CLEANUP_H
#define LK_BASE_TEMP_CLEANUP_H

/*
 * Has `path` removed if a signal such as SIGINT or SIGTERM ends the process, which it then still does. Signals that
 * the program handles or ignores are left alone, and all are given back once the last path is forgotten.
 */
void lk_temp_register(const char *path);

void lk_temp_unregister(const char *path);

/* Removes the file, or the folder with all it holds, and forgets it. Follows no link. */
void lk_temp_remove(const char *path);

/* The old names. */
#define lk_leftover_watch lk_temp_register
#define lk_leftover_forget lk_temp_unregister
#define lk_leftover_remove lk_temp_remove

#endif
