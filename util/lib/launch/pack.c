#include "launch/pack.h"

#include "format/hash.h"
#include "formats/readers.h"
#include "formats/spool/annexes.h"
#include "formats/spool/spool.h"
#include "job/annex.h"
#include "launch/provenance.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_CLEANUPS = 100 };

/* The gravest first. Remarks lose the name of the spool, which is about to go. */
static void pass_on_notices(const struct lekha_log *spool, lk_pack_listener *listener)
{
    for (size_t i = 0; lekha_damage(spool, i); i++)
        listener(NULL, lekha_damage(spool, i));
    LK_EACH_ROW(&spool->catalog, notices, notice)
        listener(notice->kind, notice->text);
    LK_EACH(typeof(const char *), remark, spool->remarks)
        listener("remark", lk_log_without_path(spool, *remark));
}

/* A run that could no longer reach this spool went on in a copy, and could not remove this one. */
static bool is_copy_in_log(struct lk_spool_header header)
{
    char key[LK_SPOOL_KEY_SIZE];
    struct stat status;
    struct lk_provenance found = {0};
    struct lekha_log *log = NULL;
    header.log_path[sizeof header.log_path - 1] = '\0';
    if (!(header.flags & LK_SPOOL_COPIED_BACK) || stat(header.log_path, &status) || !S_ISREG(status.st_mode))
        return false;
    if (lk_log_open_as(&lk_native_reader, header.log_path, &log) == LEKHA_OK)
        lk_provenance_add(&found, log, header.run);
    header.generation++;
    lk_spool_key(&header, key);
    bool has_copy = lk_index_find(&found.spools, lk_name_id(key)) >= 0;
    lk_provenance_free(&found);
    lekha_close(log);
    return has_copy;
}

/* `annexes` is NULL to use all that can be found. Sets LK_SPOOL_WARNED_OF_LOG in *flags once it has warned. */
static enum lekha_status write_log(const char *spool_path, const struct lk_buffer *annexes, uint32_t *flags,
                                   lk_pack_listener *listener)
{
    struct lekha_log *spool;
    struct lk_spool_header header = {0};
    signal(SIGXFSZ, SIG_IGN);
    enum lekha_status status = lk_spool_open_with(spool_path, annexes, &spool);
    status = status ?: lk_spool_read_header(spool, spool->fd, &header);
    if (status == LEKHA_OK && is_copy_in_log(header)) {
        lekha_close(spool);
        return LEKHA_OK;
    }
    /* If the settings left out every process, there is no log. */
    if (status == LEKHA_OK && !LK_CATALOG_COUNT(&spool->catalog, jobs))
        lk_deliver_nothing(&header, listener);
    else if (status == LEKHA_OK && !lk_spool_is_delivered(spool->state))
        status = lk_deliver(spool, &header, false, listener);
    *flags = header.flags;
    if (status == LEKHA_OK) {
        pass_on_notices(spool, listener);
    } else if (!(header.flags & LK_SPOOL_WARNED_OF_LOG)) {
        char text[3 * PATH_MAX];
        snprintf(text, sizeof text, "%s; " LK_KEPT_SPOOL_FORMAT, lekha_message(spool), spool_path);
        listener(NULL, text);
        *flags |= header.version ? LK_SPOOL_WARNED_OF_LOG : 0;
    }
    lekha_close(spool);
    return status;
}

enum lekha_status lk_pack_snapshot(const char *spool_path, lk_pack_listener *listener)
{
    return write_log(spool_path, NULL, &(uint32_t){0}, listener);
}

/* Those of a spool of version 1. An id may have been given to another segment since. */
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

static bool write_flags(int fd, uint32_t flags)
{
    return pwrite(fd, &flags, sizeof flags, offsetof(struct lk_spool_header, flags)) == sizeof flags;
}

/*
 * Locks an annex that still lies where it was made, and returns the descriptor. One that has members is told to pack
 * itself, and left out; so is one that has been removed, since it was handed over.
 */
static int lock_annex(const char *path, const struct lk_spool_header *first)
{
    struct lk_spool_header header;
    struct stat status;
    int fd = lk_annex_open(path, O_RDWR, first, &header);
    if (fd < 0)
        return -1;
    /* Its last member may have left between the first try and the change. */
    bool is_locked = !(header.flags & (LK_SPOOL_PACKS_ITSELF | LK_SPOOL_SUPERSEDED)) &&
                     (lock_out_members(fd) ||
                      (write_flags(fd, header.flags & ~(uint32_t)LK_SPOOL_LEFT_FOR_ROOT) && lock_out_members(fd)));
    if (is_locked && fstat(fd, &status) == 0 && status.st_nlink)
        return fd;
    close(fd);
    return -1;
}

/* Keeps only the annexes that this packer may read and remove, and adds the descriptors that lock them to `locks`. */
static bool take_annexes(const char *spool_path, const struct lk_spool_header *header, struct lk_buffer *annexes,
                         struct lk_buffer *locks)
{
    bool has_memory = lk_annexes_find(spool_path, header, annexes);
    size_t count = 0;
    LK_EACH(struct lk_annex, annex, *annexes) {
        int fd = annex->is_handed_over ? -1 : lock_annex(annex->path, header);
        if (fd >= 0 && !(has_memory &= lk_buffer_add(locks, &fd, sizeof fd) != NULL))
            close(fd);
        if (annex->is_handed_over || fd >= 0)
            LK_ITEMS(*annexes, struct lk_annex)[count++] = *annex;
        else
            free(annex->path);
    }
    annexes->size = count * sizeof(struct lk_annex);
    return has_memory;
}

/* Their writers will find them gone, and pack their annexes themselves. */
static void remove_partial_copies(const char *path)
{
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (strcmp(strrchr(entry->d_name, '.') ?: "", ".partial") == 0)
            unlinkat(dirfd(folder), entry->d_name, 0);
    if (folder)
        closedir(folder);
}

static enum lekha_status pack_late_annex(const char *path, const struct lk_spool_header *first,
                                         lk_pack_listener *listener)
{
    struct lk_spool_header header;
    struct stat status;
    int fd = lk_annex_open(path, O_RDONLY, first, &header);
    bool is_ours = fd >= 0 && fstat(fd, &status) == 0 && status.st_uid == geteuid();
    if (fd >= 0)
        close(fd);
    if (!is_ours)
        return LEKHA_INVALID;
    enum lekha_status result =
        header.flags & LK_SPOOL_PACKS_ITSELF ? LEKHA_OK : write_log(path, NULL, &header.flags, listener);
    return result ?: unlink(path) ? LEKHA_IO_ERROR : LEKHA_OK;
}

/* Annexes that were handed over while the log was written are joined with it now. Later ones pack themselves. */
static void remove_handover_folder(const struct lk_spool_header *header, lk_pack_listener *listener)
{
    char path[LK_HANDOVER_PATH_SIZE];
    lk_annex_handover_folder(header, path);
    enum lekha_status status = LEKHA_OK;
    for (int i = 0; i < MAX_CLEANUPS && status == LEKHA_OK && rmdir(path) && errno == ENOTEMPTY; i++) {
        struct lk_buffer annexes = {0};
        remove_partial_copies(path);
        lk_annexes_find_handed_over(header, &annexes);
        LK_EACH(struct lk_annex, annex, annexes)
            status = pack_late_annex(annex->path, header, listener) ?: status;
        lk_annexes_free(&annexes);
    }
}

static enum lekha_status pack_locked(const char *spool_path, int fd, lk_pack_listener *listener)
{
    struct lk_spool_header header = {0};
    struct lk_buffer annexes = {0}, locks = {0};
    uint32_t flags = 0;
    bool has_header = pread(fd, &header, sizeof header, 0) > 0;
    if (lk_annex_is_left_for_root(header.flags))
        return LEKHA_OK;
    header.host[sizeof header.host - 1] = '\0';
    enum lekha_status status = !has_header || take_annexes(spool_path, &header, &annexes, &locks)
                                   ? write_log(spool_path, &annexes, &flags, listener)
                                   : LEKHA_NO_MEMORY;
    if (status == LEKHA_OK) {
        /* The spool goes first: packed again without its annexes, it would replace the log with less. */
        unlink(spool_path);
        LK_EACH(struct lk_annex, annex, annexes)
            unlink(annex->path);
        remove_segments(&header);
        if ((header.flags & LK_SPOOL_HAS_ANNEXES) && !(header.flags & LK_SPOOL_ANNEX))
            remove_handover_folder(&header, listener);
    } else if (flags) {
        write_flags(fd, flags); /* Another packer may be waiting to try, and need not warn again. */
    }
    LK_EACH(int, lock, locks)
        close(*lock);
    lk_buffer_free(&locks);
    lk_annexes_free(&annexes);
    return status;
}

enum lekha_status lk_pack(const char *spool_path, lk_pack_listener *listener)
{
    struct stat status;
    enum lekha_status result = LEKHA_OK;
    int fd = open(spool_path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return LEKHA_OK;
    /* A spool names the file to write, so root must not be led by a user's. */
    if (fstat(fd, &status) == 0 && status.st_uid != geteuid()) {
        listener(NULL, "the spool is another user's; pack it as that user");
        result = LEKHA_INVALID;
    } else if (lock_out_members(fd) && fstat(fd, &status) == 0 && status.st_nlink) {
        result = pack_locked(spool_path, fd, listener);
    }
    close(fd);
    return result;
}
