/* Files and folders that must not outlive the process, even if a signal ends it. */
#ifndef LK_BASE_TEMP_CLEANUP_H
#define LK_BASE_TEMP_CLEANUP_H

/*
 * Has `path` removed if a signal such as SIGINT or SIGTERM arrives, which then still ends the process. Signals that the
 * program handles or ignores are left alone. The default actions return once the last path is unregistered.
 */
void lk_temp_register(const char *path);

void lk_temp_unregister(const char *path);

/* Removes the file, or the folder with all it holds, and unregisters it. Follows no link. */
void lk_temp_remove(const char *path);

#endif
