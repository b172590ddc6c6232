/* Wrappers of the calls after which a process may be unable to open or lengthen the spool, or has another clock. */
#include "base/symbols.h"
#include "base/system.h"
#include "base/time_namespace.h"
#include "core/files/descriptors.h"
#include "core/process.h"
#include "core/spool/spool_access.h"
#include "core/system/sandbox.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/types.h>

static void before_user_change(uid_t user)
{
    bool were_optional = lk_sandbox_set_calls_optional(true);
    if (user != (uid_t)-1 && user != LK_SYS(geteuid, 0))
        lk_spool_expect_restrictions();
    lk_sandbox_set_calls_optional(were_optional);
}

#define LK_USER_CHANGE(name, params, args) \
    LK_WRAPPER(int, name, params)          \
    {                                      \
        before_user_change(effective);     \
        return LK_REAL(name) args;         \
    }

LK_USER_CHANGE(setuid, (uid_t effective), (effective))
LK_USER_CHANGE(seteuid, (uid_t effective), (effective))
LK_USER_CHANGE(setfsuid, (uid_t effective), (effective))
LK_USER_CHANGE(setreuid, (uid_t real, uid_t effective), (real, effective))
LK_USER_CHANGE(setresuid, (uid_t real, uid_t effective, uid_t saved), (real, effective, saved))

LK_WRAPPER(int, chroot, (const char *path))
{
    lk_spool_expect_restrictions();
    int result = LK_REAL(chroot)(path);
    lk_paths_change_base();
    return result;
}

LK_WRAPPER(int, unshare, (int flags))
{
    if (flags & CLONE_FILES)
        lk_descriptors_unshared();
    lk_spool_before_clone((unsigned)flags & (CLONE_NEWNS | CLONE_NEWUSER));
    return LK_REAL(unshare)(flags);
}

LK_WRAPPER(int, setns, (int fd, int kinds))
{
    lk_spool_before_clone(kinds ? (unsigned)kinds & (CLONE_NEWNS | CLONE_NEWUSER) : CLONE_NEWNS);
    int result = LK_REAL(setns)(fd, kinds);
    if (!result && lk_is_recording())
        lk_time_offsets_update();
    return result;
}

/* The new limit is not read, since the kernel answers a bad pointer with an error and not a signal. */
static void before_limit_change(int resource, const struct rlimit *limit)
{
    if (limit && resource == RLIMIT_FSIZE)
        lk_spool_expect_restrictions();
}

#define LK_LIMIT_CHANGE(name, params, args)   \
    LK_WRAPPER(int, name, params)             \
    {                                         \
        before_limit_change(resource, limit); \
        return LK_REAL(name) args;            \
    }

/* ThreadSanitizer calls this one before code that it has instrumented can run. */
#ifndef __SANITIZE_THREAD__
LK_LIMIT_CHANGE(setrlimit, (int resource, const struct rlimit *limit), (resource, limit))
#endif
LK_LIMIT_CHANGE(setrlimit64, (int resource, const struct rlimit *limit), (resource, limit))
LK_LIMIT_CHANGE(prlimit, (pid_t pid, int resource, const struct rlimit *limit, void *old), (pid, resource, limit, old))
LK_LIMIT_CHANGE(prlimit64, (pid_t pid, int resource, const struct rlimit *limit, void *old),
                (pid, resource, limit, old))
