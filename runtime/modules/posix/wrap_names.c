/* Wrappers of the calls that look at or change the namespace. */
#include "core/spool/truncation.h"
#include "modules/posix/by_name.h"
#include "modules/posix/renames.h"

#include <dirent.h>
#include <fcntl.h>

#define LK_STAT(name, params, args, folder, path, flags)                    \
    LK_WRAPPER(int, name, params)                                           \
    {                                                                       \
        uint64_t start = lk_name_mark(lk_name_begin(), LK_CALL_STAT, path); \
        int result = LK_REAL(name) args;                                    \
        if (result) {                                                       \
            lk_count_failure(start, folder, path, LK_LOOKUP(failed_stats)); \
            return result;                                                  \
        }                                                                   \
        lk_posix_stated(start, folder, path, flags, status);                \
        lk_system_call_end(start, 0);                                       \
        return 0;                                                           \
    }
#define LK_FSTAT(name, params, args)                                       \
    LK_BY_NAME(FSTAT, (const char *)(intptr_t)fd, int, name, params, args, \
               result ? lk_system_call_is_untimed() : lk_posix_stated(start, fd, NULL, 0, status))
#define LK_REMOVE(name, params, args, folder) \
    LK_BY_NAME(REMOVE, path, int, name, params, args, lk_posix_named(start, folder, path, LK_REMOVES, !result))
#define LK_RENAME(name, params, args, from, to, flags)                      \
    LK_BY_NAME_WITH(lk_rename_begin, RENAME, path, int, name, params, args, \
                    lk_posix_renamed(start, (struct lk_two_paths){from, path, to, new_path}, flags, result))
#define LK_LINK(name, params, args, from, to, flags) \
    LK_BY_NAME(LINK, path, int, name, params, args,  \
               lk_posix_linked(start, (struct lk_two_paths){from, path, to, new_path}, flags, result))
#define LK_SYMLINK(name, params, args, folder) \
    LK_BY_NAME(LINK, path, int, name, params, args, lk_posix_symlinked(start, folder, path, result))
#define LK_MKFIFO(name, params, args, folder) \
    LK_BY_FOLDER(LINK, int, name, params, args, folder, !result, links, failed_changes)
#define LK_MKDIR(type, name, params, args, folder, succeeded) \
    LK_BY_NAME(MKDIR, path, type, name, params, args, lk_posix_named(start, folder, path, LK_MAKES_FOLDER, succeeded))
#define LK_TRUNCATE(name)                                                              \
    LK_WRAPPER(int, name, (const char *path, off_t n))                                 \
    {                                                                                  \
        lk_before_truncation(AT_FDCWD, path);                                          \
        uint64_t start = lk_name_mark(lk_name_begin(), LK_CALL_TRUNCATE, path);        \
        int result = LK_REAL(name)(path, n);                                           \
        lk_posix_named(start, AT_FDCWD, path, n ? LK_TRUNCATES : LK_EMPTIES, !result); \
        lk_system_call_end(start, 0);                                                  \
        return result;                                                                 \
    }
#define LK_SCANDIR(name)                                                                                \
    LK_BY_NAME(SCAN_FOLDER, path, int, name, (const char *path, void *list, void *filter, void *order), \
               (path, list, filter, order), lk_posix_named(start, AT_FDCWD, path, LK_SCANS_FOLDER, result >= 0))

#define LK_READ_FOLDER(type, name, params, args, fd)                       \
    LK_WRAPPER(type, name, params)                                         \
    {                                                                      \
        struct lk_call call;                                               \
        if (!lk_call_begin(&call, fd, LK_META))                            \
            return LK_REAL(name) args;                                     \
        uint64_t start = lk_call_mark(&call, LK_CALL_READ_FOLDER);         \
        type result = LK_REAL(name) args;                                  \
        lk_posix_meta(&call, LK_TIMED(directory_reads, f_directory_time)); \
        lk_system_call_end(start, 0);                                      \
        return result;                                                     \
    }

/* Not counted, but a path may mean another file afterwards. */
#define LK_REDIRECT(name, params, args)  \
    LK_WRAPPER(int, name, params)        \
    {                                    \
        int result = LK_REAL(name) args; \
        lk_paths_change_base();          \
        return result;                   \
    }

#define NOFOLLOW AT_SYMLINK_NOFOLLOW

/* Programs built before glibc 2.33 call the forms that take a version. */
/* clang-format off */
LK_STAT(stat,         (const char *path, void *status),              (path, status),          AT_FDCWD, path, 0)
LK_STAT(stat64,       (const char *path, void *status),              (path, status),          AT_FDCWD, path, 0)
LK_STAT(lstat,        (const char *path, void *status),              (path, status),          AT_FDCWD, path, NOFOLLOW)
LK_STAT(lstat64,      (const char *path, void *status),              (path, status),          AT_FDCWD, path, NOFOLLOW)
LK_FSTAT(fstat,        (int fd, void *status),                        (fd, status))
LK_FSTAT(fstat64,      (int fd, void *status),                        (fd, status))
LK_STAT(__xstat,      (int version, const char *path, void *status), (version, path, status), AT_FDCWD, path, 0)
LK_STAT(__xstat64,    (int version, const char *path, void *status), (version, path, status), AT_FDCWD, path, 0)
LK_STAT(__lxstat,     (int version, const char *path, void *status), (version, path, status), AT_FDCWD, path, NOFOLLOW)
LK_STAT(__lxstat64,   (int version, const char *path, void *status), (version, path, status), AT_FDCWD, path, NOFOLLOW)
LK_FSTAT(__fxstat,     (int version, int fd, void *status),           (version, fd, status))
LK_FSTAT(__fxstat64,   (int version, int fd, void *status),           (version, fd, status))
LK_STAT(fstatat,      (int fd, const char *path, void *status, int flags),              (fd, path, status, flags),          fd, path, flags)
LK_STAT(fstatat64,    (int fd, const char *path, void *status, int flags),              (fd, path, status, flags),          fd, path, flags)
LK_STAT(__fxstatat,   (int version, int fd, const char *path, void *status, int flags), (version, fd, path, status, flags), fd, path, flags)
LK_STAT(__fxstatat64, (int version, int fd, const char *path, void *status, int flags), (version, fd, path, status, flags), fd, path, flags)
LK_BY_NAME(STAT, path, int, statx, (int fd, const char *path, int flags, unsigned mask, void *status), (fd, path, flags, mask, status),
           lk_posix_stated_x(start, fd, path, flags, status, result))

LK_REMOVE(unlink,   (const char *path),                        (path),                AT_FDCWD)
LK_REMOVE(remove,   (const char *path),                        (path),                AT_FDCWD)
LK_REMOVE(rmdir,    (const char *path),                        (path),                AT_FDCWD)
LK_REMOVE(unlinkat, (int folder, const char *path, int flags), (folder, path, flags), folder)

LK_RENAME(rename,    (const char *path, const char *new_path),                                   (path, new_path),                  AT_FDCWD, AT_FDCWD, 0)
LK_RENAME(renameat,  (int from, const char *path, int to, const char *new_path),                 (from, path, to, new_path),        from, to, 0)
LK_RENAME(renameat2, (int from, const char *path, int to, const char *new_path, unsigned flags), (from, path, to, new_path, flags), from, to, flags)

LK_LINK(link,   (const char *path, const char *new_path),                              (path, new_path),                  AT_FDCWD, AT_FDCWD, 0)
LK_LINK(linkat, (int from, const char *path, int to, const char *new_path, int flags), (from, path, to, new_path, flags), from, to, flags)
LK_SYMLINK(symlink,   (const char *target, const char *path),             (target, path),         AT_FDCWD)
LK_SYMLINK(symlinkat, (const char *target, int folder, const char *path), (target, folder, path), folder)
LK_MKFIFO(mkfifo,     (const char *path, mode_t mode),                    (path, mode),           AT_FDCWD)
LK_MKFIFO(mkfifoat,   (int folder, const char *path, mode_t mode),        (folder, path, mode),   folder)

LK_MKDIR(int,    mkdir,   (const char *path, mode_t mode),             (path, mode),         AT_FDCWD, !result)
LK_MKDIR(int,    mkdirat, (int folder, const char *path, mode_t mode), (folder, path, mode), folder,   !result)
LK_MKDIR(char *, mkdtemp, (char *path),                                (path),               AT_FDCWD, result)

LK_TRUNCATE(truncate)
LK_TRUNCATE(truncate64)
LK_SCANDIR(scandir)
LK_SCANDIR(scandir64)

LK_READ_FOLDER(void *,  readdir,     (DIR *folder),                           (folder),              dirfd(folder))
LK_READ_FOLDER(void *,  readdir64,   (DIR *folder),                           (folder),              dirfd(folder))
LK_READ_FOLDER(int,     readdir_r,   (DIR *folder, void *entry, void *found), (folder, entry, found), dirfd(folder))
LK_READ_FOLDER(int,     readdir64_r, (DIR *folder, void *entry, void *found), (folder, entry, found), dirfd(folder))
LK_READ_FOLDER(ssize_t, getdents64,  (int fd, void *buffer, size_t n),        (fd, buffer, n),       fd)

LK_REDIRECT(chdir,  (const char *path), (path))
LK_REDIRECT(fchdir, (int fd),           (fd))
/* clang-format on */
