#include "job/annex.h"

#include "base/clock.h"
#include "base/system.h"
#include "format/hash.h"
#include "job/plan.h"
#include "job/spool_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

/* The low bits of an id are a hash of the boot id, so a spool on another machine is never taken for an annex. */
enum { BOOT_MASK = 0xffff };

/* Anyone may see a file's name, so it must not give the id away. */
static uint32_t public_form(uint64_t id)
{
    return (uint32_t)lk_hash(&id, sizeof id, 0);
}

void lk_annex_handover_folder(const struct lk_spool_header *header, char path[LK_HANDOVER_PATH_SIZE])
{
    snprintf(path, LK_HANDOVER_PATH_SIZE, "%.*s", LK_SPOOL_PATH_MAX - 1, header->log_path);
    char *slash = strrchr(path, '/');
    sprintf(slash ? slash + 1 : path, ".lekha-%08" PRIx32 "%08" PRIx32 ".spools", (uint32_t)header->run,
            public_form(header->family));
}

static bool is_refusal(long error)
{
    return error == -EACCES || error == -EPERM;
}

static bool is_expected(struct lk_run *run, const struct lk_spool_header *header)
{
    lk_annex_handover_folder(header, run->scratch);
    return LK_SYS(faccessat, AT_FDCWD, run->scratch, F_OK) == 0;
}

/* Ticks and heatmaps of the two spools must count from the same moment. */
static void take_inherited_clock(const struct lk_run *run, struct lk_spool_header *header)
{
    header->origin_realtime_ns -= (int64_t)(header->origin.monotonic_ns - run->ancestry.origin_monotonic_ns);
    header->origin = (struct lk_anchor){run->ancestry.origin_ticks, run->ancestry.origin_monotonic_ns};
    header->flags = (header->flags & ~(uint32_t)LK_SPOOL_TSC) | (run->ancestry.uses_tsc ? LK_SPOOL_TSC : 0);
}

void lk_annex_describe(struct lk_run *run, struct lk_spool_header *header, long inherited_error, bool is_roots)
{
    uint64_t random = 0, boot = lk_name_id(header->boot_id) & BOOT_MASK;
    LK_SYS(getrandom, &random, sizeof random, GRND_NONBLOCK);
    header->id = ((random ^ lk_run_unique_number(run)) & ~(uint64_t)BOOT_MASK) | boot;
    header->family = run->ancestry.spool_family;

    bool is_same_boot = header->family && (!*header->boot_id || (header->family & BOOT_MASK) == boot);
    bool is_left_for_root = is_same_boot && is_roots && is_refusal(inherited_error);
    if (!is_left_for_root && !(is_same_boot && is_expected(run, header))) {
        header->family = header->id;
        return;
    }
    /* Under another host name, no spool was inherited, and the processes count as another node's. */
    header->flags |= LK_SPOOL_ANNEX | (is_left_for_root ? LK_SPOOL_LEFT_FOR_ROOT : 0) |
                     (inherited_error ? 0 : LK_SPOOL_PACKS_ITSELF);
    if (inherited_error)
        take_inherited_clock(run, header);
}

void lk_annex_expect(struct lk_run *run, int error)
{
    __atomic_fetch_or(&run->header->flags, LK_SPOOL_HAS_ANNEXES, __ATOMIC_SEQ_CST);
    /* An annex cannot know whether the packer is still to come, so it never makes the folder again. */
    if ((run->header->flags & LK_SPOOL_ANNEX) || (is_refusal(error) && lk_spool_file_is_roots(run->spool_path)))
        return;
    lk_annex_handover_folder(run->header, run->scratch);
    LK_SYS(mkdirat, AT_FDCWD, run->scratch, 0700);
}

static long write_copy(const struct lk_run *run, const char *path)
{
    struct lk_spool_header *header = run->header;
    int fd = lk_sys_open(path, O_WRONLY | O_CREAT | O_EXCL);
    if (fd < 0)
        return fd;
    long result = lk_spool_file_copy(run, header, 0, sizeof *header, fd);
    if (!result && !(header->flags & LK_SPOOL_PACKS_ITSELF))
        result = lk_spool_file_copy(run, header, header->mounts_at, header->end, fd);
    long closed = LK_SYS(close, fd);
    return result ?: closed;
}

/* The packer removes the folder when it has taken all that is in it, so a rename that succeeds will be seen. */
static bool put_in_handover_folder(struct lk_run *run)
{
    char *path = run->scratch, *temporary = run->scratch + sizeof run->scratch / 2;
    _Static_assert(sizeof run->scratch / 2 >= LK_HANDOVER_PATH_SIZE, "Both paths must fit");
    lk_annex_handover_folder(run->header, path);
    char *end = path + strlen(path);
    sprintf(end, "/%08" PRIx32, public_form(run->header->id));
    stpcpy(mempcpy(temporary, path, strlen(path)), ".partial");
    stpcpy(end + strlen(end), ".spool");
    if (write_copy(run, temporary) == 0 && LK_SYS(renameat, AT_FDCWD, temporary, AT_FDCWD, path) == 0)
        return true;
    LK_SYS(unlinkat, AT_FDCWD, temporary, 0);
    return false;
}

bool lk_annex_hand_over(struct lk_run *run, int fd)
{
    struct stat status;
    uint32_t flags = __atomic_load_n(&run->header->flags, __ATOMIC_SEQ_CST);
    if (lk_annex_is_left_for_root(flags))
        return true;
    /* MPI ranks write their part of the log as a node of their own, and have a watcher that packs the rest. */
    if (flags & (LK_SPOOL_PACKS_ITSELF | LK_SPOOL_DELIVERED | LK_SPOOL_WATCHED)) {
        __atomic_fetch_or(&run->header->flags, LK_SPOOL_PACKS_ITSELF, __ATOMIC_SEQ_CST);
        put_in_handover_folder(run);
        return false;
    }
    /* If another process has joined or is leaving too, the annex is its to hand over. */
    if (lk_lock_byte(fd, F_OFD_SETLK, F_WRLCK, LK_MEMBERS_BYTE) < 0 || LK_SYS(fstat, fd, &status) || !status.st_nlink)
        return true;
    if (!put_in_handover_folder(run))
        return false;
    LK_SYS(unlinkat, AT_FDCWD, run->spool_path, 0);
    return true;
}
