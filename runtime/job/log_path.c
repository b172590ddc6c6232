#include "job/log_path.h"

#include "base/clock.h"
#include "base/system.h"
#include "format/rows.h"
#include "job/launchers.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#define WRITABLE_BY_OTHERS (S_IWGRP | S_IWOTH)

/* A native log begins with its magic. A Darshan log has a version of 8 bytes, and then its magic in either byte order.
 */
#define NATIVE_MAGIC "\x89LEKHA\r\n"
#define DARSHAN_MAGIC UINT64_C(6567223)

/* Appends to the log's path, which is left full if it overflows. */
static void append(struct lk_run *run, const char *text)
{
    size_t length = strlen(run->log_path);
    snprintf(run->log_path + length, sizeof run->log_path - length, "%.4095s", text);
}

/* The year, month and day by UTC. localtime would take a lock and read files. */
static void get_date(int64_t date[3])
{
    int64_t days = (int64_t)(lk_clock_ns(CLOCK_REALTIME) / 1000000000 / 86400) + 719468; /* Since 1 March 0000. */
    int64_t of_era = days % 146097, years = (of_era - of_era / 1460 + of_era / 36524 - of_era / 146096) / 365;
    int64_t of_year = of_era - (365 * years + years / 4 - years / 100), months = (5 * of_year + 2) / 153;
    date[0] = days / 146097 * 400 + years + (months >= 10);
    date[1] = (months + 2) % 12 + 1;
    date[2] = of_year - (153 * months + 2) / 5 + 1;
}

/*
 * The walk down a dated tree. Whoever owns a folder can remove all that is in it, even with the sticky bit. So in a
 * tree that users share, a log goes only below folders that belong to its user, to root or to the owner of the tree.
 */
struct tree_walk {
    struct lk_run *run; /* Its log_path is the current folder. */
    uid_t user, tree_owner;
    mode_t tree_mode;
    struct stat folder;
};

static bool is_trusted(const struct tree_walk *walk, uid_t owner)
{
    return owner == walk->user || owner == walk->tree_owner || owner == 0;
}

/* Enters a subfolder, after making it with `mode` unless that is 0. It refuses one that another user has made. */
static bool enter(struct tree_walk *walk, const char *name, mode_t mode)
{
    char *path = walk->run->log_path, *end = path + strlen(path);
    struct stat entry;
    append(walk->run, name);
    /* Made private first and then opened up, so that the umask has no say. */
    bool is_new = mode && LK_SYS(mkdirat, AT_FDCWD, path, S_IRWXU) == 0;
    if (is_new)
        LK_SYS(fchmodat, AT_FDCWD, path, mode);
    if (LK_SYS(newfstatat, AT_FDCWD, path, &entry, AT_SYMLINK_NOFOLLOW) == 0 &&
        (is_new || is_trusted(walk, entry.st_uid) || !(walk->folder.st_mode & WRITABLE_BY_OTHERS)) &&
        (!S_ISLNK(entry.st_mode) || LK_SYS(newfstatat, AT_FDCWD, path, &entry, 0) == 0) && S_ISDIR(entry.st_mode)) {
        walk->folder = entry;
        return true;
    }
    *end = '\0';
    return false;
}

/* Those who may read the logs may also enter the user's folders. */
static mode_t private_folder_mode(const struct tree_walk *walk, const struct lk_settings *settings)
{
    mode_t readers = (mode_t)settings->log_mode & (S_IRGRP | S_IROTH);
    return S_IRWXU | readers | readers >> 2 | (walk->tree_mode & S_ISGID);
}

/* Appends Darshan's YEAR/MONTH/DAY, with a folder of the user's own before the first level that cannot be shared. */
static void append_date(struct lk_run *run, const struct lk_settings *settings)
{
    struct tree_walk walk = {.run = run, .user = (uid_t)LK_SYS(geteuid, 0)};
    if (LK_SYS(newfstatat, AT_FDCWD, run->log_path, &walk.folder, 0))
        return;
    walk.tree_owner = walk.folder.st_uid;
    walk.tree_mode = walk.folder.st_mode & ALLPERMS;
    bool is_shared = walk.tree_mode & WRITABLE_BY_OTHERS;
    bool may_extend_tree = !is_shared || walk.user == walk.tree_owner || walk.user == 0;
    mode_t mode = may_extend_tree ? walk.tree_mode | (is_shared ? S_ISVTX : 0) : 0;

    int64_t date[3];
    char names[LK_COUNT_OF(date)][24], own_name[24];
    get_date(date);
    for (size_t i = 0; i < LK_COUNT_OF(date); i++)
        snprintf(names[i], sizeof names[i], "/%" PRId64, date[i]);
    size_t level = 0;
    while (level < LK_COUNT_OF(date) && enter(&walk, names[level], mode))
        level++;
    bool is_safe = !(walk.folder.st_mode & WRITABLE_BY_OTHERS) || (walk.folder.st_mode & S_ISVTX) ||
                   walk.folder.st_uid == walk.user;
    if (level == LK_COUNT_OF(date) && is_safe)
        return;

    /* If another user has taken this name too, the log stays in the current folder, where the sticky bit guards it. */
    snprintf(own_name, sizeof own_name, "/uid-%u", (unsigned)walk.user);
    mode = private_folder_mode(&walk, settings);
    if (enter(&walk, own_name, mode))
        while (level < LK_COUNT_OF(date) && enter(&walk, names[level], mode))
            level++;
}

/* USER_PROGRAM_idJOB_RUN.lekha. The host comes before RUN if each node will write a log of its own. */
static void append_file_name(struct lk_run *run, const char *program, const char *format)
{
    char *name = run->scratch;
    bool is_ranked = run->identity.rank >= 0;
    bool has_host = is_ranked && !(run->identity.is_by_mpi && run->identity.world);
    int64_t job_id = run->identity.job_id >= 0 ? run->identity.job_id : is_ranked ? 0 : LK_SYS(getpid, 0);
    const char *user = lk_variable("LOGNAME") ?: lk_variable("USER") ?: "user";
    const char *suffix = format && strcasecmp(format, "darshan") == 0 ? "darshan" : "lekha";
    sprintf(name, "%.32s_%.64s_id%" PRId64 "_%s%s%016" PRIx64 ".%s", user, basename(program), job_id,
            has_host ? run->host : "", has_host ? "_" : "", run->id, suffix);
    for (char *at = name; *at; at++)
        *at = (char)(*at == '/' || (unsigned char)*at <= ' ' ? '_' : *at);
    append(run, "/");
    append(run, name);
}

void lk_run_name_log(struct lk_run *run, const struct lk_settings *settings, const struct lk_command *command)
{
    const char *file = settings->log_file ?: settings->darshan_log_file;
    const char *path = file ?: settings->log_folder ?: settings->dated_log_root;
    *run->log_path = '\0';
    if (*path != '/' && LK_SYS(getcwd, run->log_path, sizeof run->log_path) > 2)
        append(run, "/");
    append(run, path);
    if (!file && !settings->log_folder)
        append_date(run, settings);
    if (!file)
        append_file_name(run, lk_command_program(command), settings->format);
}

int lk_run_check_log(struct lk_run *run)
{
    struct stat status;
    struct statfs space;
    long found = LK_SYS(newfstatat, AT_FDCWD, run->log_path, &status, 0);
    if (strlen(run->log_path) == sizeof run->log_path - 1)
        return ENAMETOOLONG;
    if (found < 0 && found != -ENOENT)
        return (int)-found;
    if (found == 0 && !S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? EISDIR : (int)-LK_SYS(faccessat, AT_FDCWD, run->log_path, W_OK);

    char *folder = run->scratch, *slash = strrchr(memcpy(folder, run->log_path, sizeof run->log_path), '/');
    stpcpy(slash ? slash + 1 : folder, ".");
    long result = LK_SYS(faccessat, AT_FDCWD, folder, W_OK | X_OK);
    if (result == 0 && LK_SYS(statfs, folder, &space) == 0 && space.f_blocks && !space.f_bfree)
        return ENOSPC;
    return (int)-result;
}

bool lk_is_other_file(const char *path)
{
    struct stat status;
    if (LK_SYS(newfstatat, AT_FDCWD, path, &status, 0) || !S_ISREG(status.st_mode) || !status.st_size)
        return false;
    uint64_t head[3] = {0};
    if (lk_read_text(path, (char *)head, 2 * sizeof *head + 1) == -ENOENT)
        return false;
    return memcmp(head, NATIVE_MAGIC, sizeof *head) != 0 && head[1] != DARSHAN_MAGIC &&
           __builtin_bswap64(head[1]) != DARSHAN_MAGIC;
}

bool lk_run_would_replace_other_file(const struct lk_run *run, const struct lk_settings *settings)
{
    return settings->log_file && lk_is_other_file(run->log_path);
}
