#include "launch/pack.h"

#include "base/system.h"
#include "formats/readers.h"
#include "formats/spool/spool.h"
#include "job/run.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

/* Remarks begin with the name of the spool, which is about to go. */
static const char *without_name(const struct lekha_log *spool, const char *remark)
{
    size_t length = strlen(spool->path);
    return !remark ? "out of memory" : strncmp(remark, spool->path, length) ? remark : remark + length + strlen(": ");
}

static void tell_of(const struct lekha_log *spool, lk_pack_listener *listener)
{
    for (size_t i = 0; i < LK_CATALOG_COUNT(&spool->catalog, notices); i++)
        listener(LK_CATALOG_ROWS(&spool->catalog, notices)[i].kind, LK_CATALOG_ROWS(&spool->catalog, notices)[i].text);
    for (size_t i = 0; i < LK_ITEM_COUNT(spool->remarks, char *); i++)
        listener("remark", without_name(spool, LK_ITEMS(spool->remarks, char *)[i]));
    for (size_t i = 0; lekha_damage(spool, i); i++)
        listener(NULL, lekha_damage(spool, i));
}

static enum lekha_status write_log(const char *spool_path, struct lk_spool_header *header, lk_pack_listener *listener)
{
    struct lekha_log *spool;
    signal(SIGXFSZ, SIG_IGN);
    enum lekha_status status = lk_log_open_as(&lk_spool_reader, spool_path, &spool);
    *header = (struct lk_spool_header){0};
    if (status == LEKHA_OK)
        status = lk_read_at(spool, 0, header, sizeof *header);
    if (status == LEKHA_OK)
        header->delivery = ((struct lk_spool *)spool->state)->header.delivery;
    /* If the settings left out every process, there is no log. */
    if (status == LEKHA_OK && !LK_CATALOG_COUNT(&spool->catalog, jobs))
        lk_deliver_nothing(header, listener);
    else if (status == LEKHA_OK && !lk_spool_is_delivered(spool->state))
        status = lk_deliver(spool, header, false, listener);
    if (status == LEKHA_OK) {
        tell_of(spool, listener);
    } else if (!(header->flags & LK_SPOOL_WARNED_OF_LOG)) {
        char text[3 * PATH_MAX];
        snprintf(text, sizeof text, "%s; " LK_KEPT_SPOOL_FORMAT, lekha_message(spool), spool_path);
        listener(NULL, text);
        header->flags |= LK_SPOOL_WARNED_OF_LOG;
    }
    lekha_close(spool);
    return status;
}

enum lekha_status lk_pack_snapshot(const char *spool_path, lk_pack_listener *listener)
{
    struct lk_spool_header header;
    return write_log(spool_path, &header, listener);
}

/* An id may have been given to another segment since. */
static void remove_segments(const struct lk_spool_header *header)
{
    for (uint32_t i = 0; i < MIN(header->segment_count, LK_SPOOL_SEGMENTS); i++) {
        const struct lk_spool_extent *extent =
            header->segments[i] > 0 ? shmat(header->segments[i] - 1, NULL, SHM_RDONLY) : MAP_FAILED;
        if (extent == MAP_FAILED)
            continue;
        if (extent->run == header->run)
            shmctl(header->segments[i] - 1, IPC_RMID, NULL);
        shmdt(extent);
    }
}

/* Waits for another packer, so that the log is there when the last process is gone; but never for a member. */
static bool lock_out_members(int fd)
{
    while (lk_lock_byte(fd, F_OFD_SETLK, F_WRLCK, LK_MEMBERS_BYTE) < 0) {
        int holder = lk_lock_byte(fd, F_OFD_GETLK, F_WRLCK, LK_MEMBERS_BYTE);
        if (holder != F_WRLCK && holder != F_UNLCK)
            return false;
        usleep(1000);
    }
    return true;
}

enum lekha_status lk_pack(const char *spool_path, lk_pack_listener *listener)
{
    struct stat status;
    struct lk_spool_header header;
    enum lekha_status result = LEKHA_OK;
    int fd = open(spool_path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    /* A spool names the file to write, so root must not be led by a user's. */
    if (fd >= 0 && fstat(fd, &status) == 0 && status.st_uid != geteuid()) {
        listener(NULL, "the spool is another user's; pack it as that user");
        close(fd);
        return LEKHA_INVALID;
    }
    if (fd >= 0 && lock_out_members(fd) && fstat(fd, &status) == 0 && status.st_nlink &&
        (result = write_log(spool_path, &header, listener)) == LEKHA_OK) {
        unlink(spool_path);
        remove_segments(&header);
    }
    /* Another packer may be waiting to try, and need not warn again. */
    if (result != LEKHA_OK && header.version == LK_SPOOL_VERSION)
        LK_SYS(pwrite64, fd, &header.flags, sizeof header.flags, offsetof(struct lk_spool_header, flags));
    if (fd >= 0)
        close(fd);
    return result;
}
