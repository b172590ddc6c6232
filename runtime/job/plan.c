/* Which run a process belongs to, and the name of its log. */
#include "base/clock.h"
#include "base/system.h"
#include "format/hash.h"
#include "format/rows.h"
#include "job/run.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/utsname.h>
#include <unistd.h>

static uint64_t destination_of(const struct lk_settings *settings)
{
    const char *const choices[] = {settings->log_file, settings->darshan_log_file, settings->log_folder,
                                   settings->dated_log_root};
    for (size_t i = 0; i < LK_COUNT_OF(choices); i++)
        if (choices[i])
            return lk_hash(choices[i], strlen(choices[i]), i);
    return 0;
}

/* LEKHA_RUN is ID:DESTINATION:LENGTH:, then the spool's path of that length, then the log's. */
static bool inherit(struct lk_run *run)
{
    char *at = (char *)lk_variable("LEKHA_RUN");
    uint64_t numbers[3];
    for (size_t i = 0; at && i < LK_COUNT_OF(numbers); i++) {
        numbers[i] = strtoull(at, &at, 16);
        at = *at == ':' ? at + 1 : NULL;
    }
    /* A process that asks for another log starts a run of its own. */
    if (!at || (run->destination && run->destination != numbers[1]) || numbers[2] >= LK_SPOOL_PATH_MAX ||
        numbers[2] >= strlen(at) || strlen(at) - numbers[2] >= LK_SPOOL_PATH_MAX)
        return false;
    run->id = numbers[0];
    run->destination = numbers[1];
    memcpy(run->spool_path, at, numbers[2]);
    stpcpy(run->log_path, at + numbers[2]);
    return true;
}

/* Ranks that nothing profiled has started must arrive at the same id, each by itself. */
static uint64_t choose_id(const struct lk_run *run)
{
    uint64_t words[] = {run->destination, (uint64_t)LK_SYS(geteuid, 0), run->identity.world, 0, 0, 0};
    if (run->identity.rank < 0) {
        words[3] = (uint64_t)LK_SYS(getpid, 0);
        words[4] = lk_clock_ns(CLOCK_REALTIME);
        words[5] = lk_name_id(run->host);
    } else if (!run->identity.world) {
        words[3] = (uint64_t)LK_SYS(getppid, 0);
        words[4] = lk_process_birth((int64_t)words[3]);
    }
    return lk_hash(words, sizeof words, 0);
}

/* Appends to the log's path, which is left full if it overflows. */
static void append(struct lk_run *run, const char *text)
{
    size_t length = strlen(run->log_path);
    snprintf(run->log_path + length, sizeof run->log_path - length, "%.4095s", text);
}

/* Darshan's tree of YEAR/MONTH/DAY. The date is UTC's, as localtime takes a lock and reads files. */
static void append_date(struct lk_run *run)
{
    int64_t days = (int64_t)(lk_clock_ns(CLOCK_REALTIME) / 1000000000 / 86400) + 719468; /* Since 1 March 0000. */
    int64_t of_era = days % 146097, years = (of_era - of_era / 1460 + of_era / 36524 - of_era / 146096) / 365;
    int64_t of_year = of_era - (365 * years + years / 4 - years / 100), months = (5 * of_year + 2) / 153;
    const int64_t parts[] = {days / 146097 * 400 + years + (months >= 10), (months + 2) % 12 + 1,
                             of_year - (153 * months + 2) / 5 + 1};
    /* Whatever the umask, those who may write in the root must be able to below it. */
    struct stat root;
    bool has_root = LK_SYS(newfstatat, AT_FDCWD, run->log_path, &root, 0) == 0;
    for (size_t i = 0; i < LK_COUNT_OF(parts); i++) {
        char part[24];
        snprintf(part, sizeof part, "/%" PRId64, parts[i]);
        append(run, part);
        if (has_root && LK_SYS(mkdirat, AT_FDCWD, run->log_path, 0700) == 0)
            LK_SYS(fchmodat, AT_FDCWD, run->log_path, root.st_mode & ALLPERMS);
    }
}

/* USER_PROGRAM_idJOB_RUN.lekha, with the host before RUN if each of several will write its own. */
static void append_file_name(struct lk_run *run, const char *program, const char *format)
{
    const char *slash = strrchr(program, '/');
    char *name = run->scratch;
    bool is_ranked = run->identity.rank >= 0;
    bool has_host = is_ranked && !(run->identity.is_by_mpi && run->identity.world);
    int64_t job_id = run->identity.job_id >= 0 ? run->identity.job_id : is_ranked ? 0 : LK_SYS(getpid, 0);
    sprintf(name, "%.32s_%.64s_id%" PRId64 "_%s%s%016" PRIx64 ".%s", lk_variable("LOGNAME") ?: lk_variable("USER") ?: "user",
            slash ? slash + 1 : program, job_id, has_host ? run->host : "", has_host ? "_" : "", run->id, format && strcasecmp(format, "darshan") == 0 ? "darshan" : "lekha");
    for (char *at = name; *at; at++)
        *at = (char)(*at == '/' || (unsigned char)*at <= ' ' ? '_' : *at);
    append(run, "/");
    append(run, name);
}

static void name_log(struct lk_run *run, const struct lk_settings *settings, const char *program)
{
    const char *file = settings->log_file ?: settings->darshan_log_file;
    const char *path = file ?: settings->log_folder ?: settings->dated_log_root;
    if (*path != '/' && LK_SYS(getcwd, run->log_path, sizeof run->log_path) > 2)
        append(run, "/");
    append(run, path);
    if (!file && !settings->log_folder)
        append_date(run);
    if (!file)
        append_file_name(run, program, settings->format);
}

bool lk_run_plan(struct lk_run *run, const struct lk_settings *settings, const char *program, bool inherits)
{
    int saved_errno = errno;
    run->destination = destination_of(settings);
    run->is_inherited = inherits && inherit(run);
    errno = saved_errno;
    if (!run->destination)
        return false;
    struct utsname system;
    snprintf(run->host, sizeof run->host, "%s", LK_SYS(uname, &system) ? "" : system.nodename);
    run->identity = lk_identity_read(settings);
    if (!run->is_inherited) {
        run->id = choose_id(run);
        name_log(run, settings, program);
    }
    return true;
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
