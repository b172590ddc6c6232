#include "core/spool/spool_access.h"

#include "base/system.h"
#include "core/process.h"
#include "core/system/sandbox.h"
#include "job/annex.h"
#include "job/restore.h"
#include "job/slots.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>

static bool needs_annex;

/* If a seccomp filter refuses a call here, no data is lost by that alone. */
static void run_as_member(long (*work)(void *), void *argument)
{
    bool were_optional = lk_sandbox_set_calls_optional(true);
    lk_lock();
    if (lk_run.membership)
        lk_with_private_descriptors(work, argument);
    lk_unlock();
    lk_sandbox_set_calls_optional(were_optional);
}

static bool has_other_host_name(void)
{
    struct utsname system;
    return LK_SYS(uname, &system) == 0 && strcmp(system.nodename, lk_run.host) != 0;
}

/* This process may have capabilities that it will lose in the exec. The new program joins only its own user's spool. */
static int open_as_new_program(void)
{
    struct stat status;
    int fd = lk_restore_open(&lk_run);
    if (fd < 0 || LK_SYS(fstat, fd, &status) || status.st_uid == LK_SYS(geteuid, 0))
        return fd;
    LK_SYS(close, fd);
    return -EPERM;
}

static long check_access(void *is_exec)
{
    int fd = open_as_new_program(), error = fd < 0 ? fd : 0;
    if (error == -EMFILE)
        return error;
    /* If no process stayed behind, nobody would pack the spool and its annex. */
    if (error && *(bool *)is_exec)
        fd = lk_restore_if_last(&lk_run, false);
    if (fd >= 0)
        LK_SYS(close, fd);
    LK_STORE_RELAXED(needs_annex, fd < 0 || has_other_host_name());
    if (needs_annex)
        lk_annex_expect(&lk_run, fd < 0 ? error : 0);
    return 0;
}

void lk_spool_before_start(bool is_exec)
{
    if (lk_is_recording())
        run_as_member(check_access, &(bool){is_exec && !lk_is_vfork_child()});
}

bool lk_spool_start_needs_annex(void)
{
    return LK_LOAD_RELAXED(needs_annex);
}

static long hand_over(void *unused __attribute__((unused)))
{
    int fd = lk_run.superseded_count ? lk_restore_open(&lk_run) : -ENOENT;
    lk_restore_hand_over(&lk_run, fd);
    if (fd >= 0)
        LK_SYS(close, fd);
    return fd;
}

void lk_spool_before_exec(void)
{
    if (LK_LOAD_RELAXED(lk_run.superseded_count))
        run_as_member(hand_over, NULL);
    else
        lk_slots_mark(&lk_run, LK_LOAD_RELAXED(lk_run.header), LK_SLOT_LEFT, true);
}

void lk_spool_after_failed_exec(void)
{
    lk_lock();
    lk_slots_mark(&lk_run, lk_run.header, LK_SLOT_LEFT, false);
    for (size_t i = 0; i < lk_run.superseded_count; i++)
        lk_slots_mark(&lk_run, lk_run.superseded[i], LK_SLOT_LEFT, false);
    lk_unlock();
}

static long lengthen(void *unused __attribute__((unused)))
{
    struct lk_room room = lk_room_open(&lk_run);
    lk_room_lengthen_ahead(&room);
    lk_room_close(&room);
    return room.fd;
}

void lk_spool_expect_restrictions(void)
{
    if (!lk_is_recording())
        return;
    __atomic_fetch_or(&lk_run.header->flags, LK_SPOOL_HAS_ANNEXES, __ATOMIC_RELAXED);
    run_as_member(lengthen, NULL);
}

void lk_spool_before_clone(uint64_t flags)
{
    if (flags & (CLONE_NEWNS | CLONE_NEWUSER))
        lk_spool_expect_restrictions();
    if ((flags & (CLONE_VM | CLONE_THREAD | CLONE_VFORK)) != CLONE_VM || !lk_is_recording())
        return;
    lk_lock();
    lk_run.owner |= LK_SLOT_SHARED;
    lk_slots_mark(&lk_run, lk_run.header, LK_SLOT_SHARED, true);
    lk_unlock();
}

static long sweep(void *child)
{
    lk_slots_sweep(&lk_run, *(long *)child);
    return 0;
}

void lk_spool_after_child(long pid)
{
    if (lk_slots_need_sweeping(LK_LOAD_RELAXED(lk_run.header)))
        run_as_member(sweep, &pid);
}
