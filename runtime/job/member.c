/* Joining and leaving the spool of a run. */
#include "base/clock.h"
#include "base/system.h"
#include "format/hash.h"
#include "format/rows.h"
#include "job/annex.h"
#include "job/claim.h"
#include "job/restore.h"
#include "job/room.h"
#include "job/slots.h"
#include "job/spool_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define NO_RUN "none"

enum { MAX_KEYS = 1000, MAX_MOUNT_TEXT = 1 << 20, ROOM_TO_START = 32 << 10 };

struct joining {
    struct lk_spool_file file;
    struct lk_run *run;
    char name[LK_SPOOL_NAME_SIZE];
    long inherited_error; /* 0 if no spool of this node was inherited. */
    bool inherits_from_root;
    long chosen_error;
};

void lk_run_warn(struct lk_run *run, const char *text)
{
    uint64_t hash = lk_name_id(text) | 1;
    for (size_t i = 0; i < LK_COUNT_OF(run->header->warnings); i++) {
        uint64_t found = __sync_val_compare_and_swap(&run->header->warnings[i], 0, hash);
        if (!found)
            lk_say(text);
        if (!found || found == hash)
            return;
    }
}

static uint64_t copy_mounts(struct lk_run *run, int fd, uint64_t at)
{
    int source = lk_sys_open("/proc/self/mounts", O_RDONLY);
    uint64_t size = 0, most = run->header->limit ? MIN(run->header->limit / 4, MAX_MOUNT_TEXT) : MAX_MOUNT_TEXT;
    for (long got; size < most && (got = LK_SYS(read, source, run->scratch, sizeof run->scratch)) > 0;
         size += (uint64_t)got)
        if (!lk_may_grow_to(at + size + (uint64_t)got) || LK_SYS(pwrite64, fd, run->scratch, got, at + size) != got)
            break;
    if (source >= 0)
        LK_SYS(close, source);
    return size;
}

static uint64_t resolution_ns(const char *text)
{
    char *unit;
    uint64_t count = strtoull(text, &unit, 10);
    return count * (strchr("nN", *unit) ? 1 : strchr("uU", *unit) ? 1000 : 1000000);
}

static uint32_t flags_of(const struct lk_run *run, const struct lk_settings *settings)
{
    bool uses_tsc = !(settings->clock && strcasecmp(settings->clock, "monotonic") == 0) && lk_clock_tsc_is_trusted();
    uint32_t flags = (uses_tsc ? LK_SPOOL_TSC : 0) | (settings->has_no_reduction ? LK_SPOOL_NO_REDUCTION : 0) |
                     (settings->darshan_log_file && !settings->log_file ? LK_SPOOL_KEEP_OLD_LOG : 0);
    if (run->is_inherited || run->identity.rank < 0)
        flags |= run->is_inherited ? LK_SPOOL_AWAY : LK_SPOOL_HOME | LK_SPOOL_WATCHED;
    return flags;
}

static long lay_out_file(struct lk_run *run, struct lk_spool_header *header, int fd)
{
    header->limit = (uint64_t)run->settings->spool_limit_mib << 20;
    header->slots_at = sizeof *header;
    header->mounts_at = LK_SPOOL_HEAD_SIZE;
    header->mounts_size = copy_mounts(run, fd, header->mounts_at);
    header->own_extents_at = header->end = roundup(header->mounts_at + header->mounts_size, (uint64_t)getpagesize());
    header->length = lk_room_length_for(header, header->end);
    if (!lk_may_grow_to(header->length))
        header->length = header->end + ROOM_TO_START;
    header->capacity = header->length;
    return lk_may_grow_to(header->length) ? LK_SYS(ftruncate, fd, header->length) : -EFBIG;
}

static long fill_header(struct lk_spool_header *header, int fd, void *context)
{
    const struct joining *joining = context;
    struct lk_run *run = joining->run;
    const struct lk_settings *settings = run->settings;
    run->header = header;
    long result = lay_out_file(run, header, fd);
    if (result)
        return result;
    header->version = LK_SPOOL_VERSION;
    header->flags = flags_of(run, settings);
    header->run = run->id;
    header->creator_pid = LK_SYS(getpid, 0);
    header->uid = LK_SYS(getuid, 0);
    header->job_id = run->identity.job_id;
    header->resolution_ns = resolution_ns(settings->resolution ?: "100ns");
    header->small_io_trigger = settings->small_io_trigger;
    header->unaligned_io_trigger = settings->unaligned_io_trigger;
    snprintf(header->codec, sizeof header->codec, "%s", settings->codec ?: "");
    lk_read_text("/proc/sys/kernel/random/boot_id", header->boot_id, sizeof header->boot_id);
    memcpy(header->host, run->host, sizeof header->host);
    stpcpy(header->log_path, run->log_path);
    lk_run_describe_delivery(run, settings);
    header->origin = lk_clock_anchor(header->flags & LK_SPOOL_TSC);
    header->origin_realtime_ns = (int64_t)lk_clock_ns(CLOCK_REALTIME);
    lk_annex_describe(run, header, joining->inherited_error, joining->inherits_from_root);
    return 0;
}

/* Returns -EEXIST if the spool there is that of another run with the same id. */
static long join_at_path(struct joining *joining)
{
    struct lk_run *run = joining->run;
    long result = lk_run_may_join(run) ? lk_spool_file_attach(run->spool_path, &joining->file) : -EEXIST;
    if (result)
        return result;
    lk_spool_file_adopt(run, &joining->file);
    if (lk_run_claim_rank(run))
        return 0;
    lk_spool_file_detach(&joining->file);
    return -EEXIST;
}

static long join_in_folder(const char *folder, void *context)
{
    struct joining *joining = context;
    return lk_spool_file_path(folder, joining->name, joining->run->spool_path) ? join_at_path(joining) : -ENAMETOOLONG;
}

/* The user's number in the name may differ, as it does in a user namespace. */
static bool inherits_spool_of_this_node(const struct lk_run *run)
{
    char part[32];
    snprintf(part, sizeof part, "-%08x-%016" PRIx64, (unsigned)lk_name_id(run->host), run->ancestry.spool_key);
    return run->is_inherited && strstr(basename(run->spool_path), part);
}

/* If the spool was removed after our environment was made, the run goes on in a copy. */
static long join_inherited(struct joining *joining)
{
    struct lk_run *run = joining->run;
    joining->inherits_from_root = lk_spool_file_is_roots(run->spool_path);
    long result = joining->inherited_error = join_at_path(joining);
    const char *const folders[] = LK_SPOOL_FOLDERS(run->settings->spool_root);
    if (result)
        lk_spool_file_name(run, true, joining->name);
    for (size_t i = 0; result && i < LK_COUNT_OF(folders); i++)
        if (folders[i])
            result = join_in_folder(folders[i], joining);
    return result;
}

static long join(void *argument)
{
    struct joining *joining = argument;
    struct lk_run *run = joining->run;
    if (inherits_spool_of_this_node(run) && join_inherited(joining) == 0)
        return 0;
    if (joining->inherited_error == -EMFILE)
        return -EMFILE;
    joining->file = (struct lk_spool_file){.fill = fill_header, .context = joining, .size = ROOM_TO_START};
    for (int keys = 1;; keys++, run->ancestry.spool_key++) {
        lk_spool_file_name(run, false, joining->name);
        long result = lk_spool_file_try_folders(run, join_in_folder, joining, &joining->chosen_error);
        if (result != -EEXIST || keys == MAX_KEYS)
            return result;
    }
}

static void give_warnings(struct lk_run *run, const struct lk_settings *settings, long spool_error, bool is_first)
{
    char *text = run->scratch;
    for (size_t i = 0; i < settings->complaint_count; i++)
        lk_run_warn(run, settings->complaints[i]);
    if (is_first && settings->dumps_config)
        lk_settings_dump(settings);
    if (spool_error) {
        snprintf(text, sizeof run->scratch,
                 "ignoring LEKHA_SPOOL (or DARSHAN_MMAP_LOGPATH) '%.200s': %s; the spool is %s", settings->spool_root,
                 spool_error == -EREMOTE ? "not a local file system" : lk_error_text((int)-spool_error),
                 run->spool_path);
        lk_run_warn(run, text);
    }
    /* Now rather than at the end, when many programs have closed their standard error. */
    int log_error = is_first && !(run->header->flags & LK_SPOOL_ANNEX) ? lk_run_check_log(run) : 0;
    if (is_first && !run->is_inherited && run->identity.rank < 0 && (run->header->flags & LK_SPOOL_KEEP_OLD_LOG) &&
        LK_SYS(faccessat, AT_FDCWD, run->log_path, F_OK) == 0) {
        run->header->flags |= LK_SPOOL_WARNED_OF_OLD_LOG;
        sprintf(text, "DARSHAN_LOGFILE exists already, so the new log gets .%016" PRIx64 " before its suffix", run->id);
        lk_say(text);
    }
    if (log_error) {
        __atomic_fetch_or(&run->header->flags, LK_SPOOL_WARNED_OF_LOG, __ATOMIC_RELAXED);
        snprintf(text, sizeof run->scratch, "cannot write the log %s: %s; " LK_KEPT_SPOOL_FORMAT, run->log_path,
                 lk_error_text(log_error), run->spool_path);
        lk_say(text);
    }
}

/* Descendants try again, as their limits and folders may differ. A LEKHA_RUN that names no run keeps them silent. */
static void report_failure(struct lk_run *run, int error)
{
    if (!run->is_inherited)
        stpcpy(run->variable, "LEKHA_RUN=" NO_RUN);
    if (strcmp(lk_variable("LEKHA_RUN") ?: "", NO_RUN) == 0)
        return;
    snprintf(run->scratch, sizeof run->scratch, "this process is not recorded: no folder can hold a spool (%s); %s",
             lk_error_text(error),
             error == EFBIG    ? "raise ulimit -f"
             : error == EMFILE ? "raise ulimit -n"
                               : "set LEKHA_SPOOL to a local folder that you can write to");
    lk_say(run->scratch);
}

bool lk_run_join(struct lk_run *run, const struct lk_settings *settings)
{
    struct joining joining = {.run = run};
    run->settings = settings;
    long result = lk_with_private_descriptors(join, &joining);
    if (result) {
        run->header = NULL;
        run->membership = NULL;
        report_failure(run, (int)-result);
        return false;
    }
    /* A container or another user is not expected to reach the folder that was chosen for the run. */
    give_warnings(run, settings,
                  joining.inherited_error || (run->header->flags & LK_SPOOL_ANNEX) ? 0 : joining.chosen_error,
                  joining.file.is_new);
    run->ancestry.spool_family = run->header->family;
    run->ancestry.origin_ticks = run->header->origin.ticks;
    run->ancestry.origin_monotonic_ns = run->header->origin.monotonic_ns;
    run->ancestry.uses_tsc = run->header->flags & LK_SPOOL_TSC;
    lk_run_set_variable(run);
    return true;
}

void lk_run_set_owner(struct lk_run *run, uint64_t pid_namespace, int64_t pid)
{
    run->owner = lk_slot_owner(pid_namespace, pid);
    run->has_extents = false;
    run->superseded_count = 0;
}

void lk_run_unlock(struct lk_run *run)
{
    if (run->membership)
        LK_SYS(munmap, run->membership, getpagesize());
    run->membership = NULL;
}

/*
 * A process that has changed its user or its root cannot test the lock. If the slots show that it is the last, it goes
 * on in a copy, whose descriptor this returns. It unlocks first, so that another that leaves now does not miss it.
 */
static int leave_out_of_reach(struct lk_run *run)
{
    lk_restore_hand_over(run, -1);
    lk_run_unlock(run);
    if (lk_slots_other_writers(run, run->header) != LK_NO_OTHER_WRITER)
        return -EBUSY;
    int fd = lk_run_check_log(run) ? -EACCES : lk_restore_if_last(run, true);
    if (fd < 0) {
        snprintf(run->scratch, sizeof run->scratch,
                 "the log is not written, as the run's last process cannot reach the spool or the "
                 "log; " LK_KEPT_SPOOL_FORMAT,
                 run->spool_path);
        lk_say(run->scratch);
    }
    return fd;
}

/* Returns 1 if the spool is ready to be packed. */
static long leave(void *argument)
{
    struct lk_run *run = argument;
    int fd = lk_restore_open(run);
    if (fd == -EMFILE)
        return fd;
    if (fd < 0 && (fd = leave_out_of_reach(run)) < 0)
        return 0;
    lk_restore_hand_over(run, fd);
    lk_run_unlock(run);
    bool is_ready = lk_lock_byte(fd, F_OFD_GETLK, F_WRLCK, LK_MEMBERS_BYTE) != F_RDLCK &&
                    !__atomic_load_n(&run->header->stale_generations, __ATOMIC_SEQ_CST) &&
                    !((run->header->flags & LK_SPOOL_ANNEX) && lk_annex_hand_over(run, fd));
    LK_SYS(close, fd);
    return is_ready;
}

bool lk_run_leave(struct lk_run *run)
{
    /* The child of a fork that has recorded nothing still has its parent's. */
    long pid = LK_SYS(getpid, 0);
    if ((run->owner & LK_SLOT_PID_MASK) != (uint64_t)pid)
        lk_run_set_owner(run, lk_pid_namespace(), pid);
    return run->membership && lk_with_private_descriptors(leave, run) > 0;
}
