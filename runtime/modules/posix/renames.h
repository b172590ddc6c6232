/* Counting the calls that give a file another name. Each takes the result of the real call. */
#ifndef LK_MODULES_POSIX_RENAMES_H
#define LK_MODULES_POSIX_RENAMES_H

#include "modules/posix/account.h"

/* Paths as the program gave them, each with the folder that it starts from. */
struct lk_two_paths {
    int old_folder;
    const char *old_text;
    int new_folder;
    const char *new_text;
};

/* As lk_name_begin. After a rename, the kernel could no longer say under which name a file was opened. */
uint64_t lk_rename_begin(void);

/* `flags` are those of renameat2, and of linkat. */
void lk_posix_renamed(uint64_t start, struct lk_two_paths paths, unsigned flags, int result);
void lk_posix_linked(uint64_t start, struct lk_two_paths paths, int flags, int result);
void lk_posix_symlinked(uint64_t start, int folder, const char *path, int result);

#endif
