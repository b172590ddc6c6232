#include "job/restore.h"

#include "base/system.h"
#include "format/rows.h"
#include "job/plan.h"
#include "job/room.h"
#include "job/slots.h"
#include "job/spool_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* A file up to this size is copied by every process that leaves it, so that a later kill loses less. */
enum { SMALL_FILE = 16 << 20 };

static uint64_t generation_bit(const struct lk_spool_header *header)
{
    enum { BITS = 64 };
    /* The first file keeps a bit to itself, since a launcher may hold it through any number of removals. */
    return UINT64_C(1) << (header->generation ? 1 + header->generation % (BITS - 1) : 0);
}

static uint64_t end_of_extents(const struct lk_spool_header *header)
{
    uint64_t end = __atomic_load_n(&header->end, __ATOMIC_SEQ_CST);
    return MIN(end, __atomic_load_n(&header->final_length, __ATOMIC_SEQ_CST) ?: end);
}

/* Extents keep their offsets, and the old file keeps some room beyond them for processes that cannot follow. */
static long fill_copy(struct lk_spool_header *copy, int fd, void *context)
{
    const struct lk_run *run = context;
    struct lk_spool_header *old = run->header;
    uint64_t page_size = (uint64_t)getpagesize(), length = MIN(old->length, old->end + LK_SPOOL_HEADROOM);
    __sync_bool_compare_and_swap(&old->final_length, 0, length - length % page_size);
    /* A process that took room before it could see that bound has moved `end` past it by now. */
    uint64_t end = MAX(old->final_length, __atomic_load_n(&old->end, __ATOMIC_SEQ_CST));

    size_t magic_size = sizeof old->magic;
    memcpy((char *)copy + magic_size, (char *)old + magic_size, sizeof *old - magic_size);
    /* An earlier copy is gone, and cannot have been packed, as it was still waiting for this file. */
    if ((old->flags & LK_SPOOL_SUPERSEDED) && !(old->flags & LK_SPOOL_COPIED_BACK))
        copy->flags |= LK_SPOOL_LOST_FILE;
    copy->flags &= ~(uint32_t)(LK_SPOOL_SUPERSEDED | LK_SPOOL_COPIED_BACK | LK_SPOOL_OUT_OF_SLOTS);
    copy->flags &= ~(uint32_t)(LK_SPOOL_HAS_PUBLISHED_STACKS | LK_SPOOL_HAS_COUNTER_PLAN); /* Those are not copied. */
    copy->generation++;
    copy->stale_generations |= generation_bit(old);
    copy->own_extents_at = copy->end = end;
    copy->archive = copy->final_length = copy->slot_count = 0;
    copy->length = lk_room_length_for(copy, end);
    if (!lk_may_grow_to(copy->length))
        return -EFBIG;
    return LK_SYS(ftruncate, fd, copy->length) ?: lk_spool_file_copy(run, old, old->mounts_at, MIN(old->end, end), fd);
}

struct restore_search {
    struct lk_run *run;
    bool may_use_old_folder;
    char name[LK_SPOOL_NAME_SIZE];
    struct lk_spool_file file;
};

/* Leaves the path in run->scratch. */
static long try_folder(const char *folder, void *context)
{
    struct restore_search *search = context;
    struct lk_run *run = search->run;
    char *path = run->scratch;
    if (!lk_spool_file_path(folder, search->name, path))
        return -ENAMETOOLONG;
    /* A job that has emptied a folder expects it to stay empty. */
    size_t length = strlen(path) - strlen(search->name);
    if (!search->may_use_old_folder && strncmp(path, run->spool_path, length + 1) == 0 &&
        !strchr(run->spool_path + length + 1, '/'))
        return -EBUSY;
    long result = lk_spool_file_attach(path, &search->file);
    if (result ||
        (search->file.header->id == run->header->id && search->file.header->generation > run->header->generation))
        return result;
    lk_spool_file_detach(&search->file);
    return -ESTALE;
}

static long find_or_make_copy(struct restore_search *search)
{
    const char *const folders[] = LK_SPOOL_FOLDERS(search->run->settings->spool_root);
    search->may_use_old_folder = true;
    for (size_t i = 0; i < LK_COUNT_OF(folders); i++)
        if (folders[i] && try_folder(folders[i], search) == 0)
            return 0;
    long unused;
    search->file =
        (struct lk_spool_file){.fill = fill_copy, .context = search->run, .size = end_of_extents(search->run->header)};
    search->may_use_old_folder = false;
    if (lk_spool_file_try_folders(search->run, try_folder, search, &unused) == 0)
        return 0;
    search->may_use_old_folder = true;
    return lk_spool_file_try_folders(search->run, try_folder, search, &unused);
}

static void take_path(struct lk_run *run, const char *path)
{
    stpcpy(run->spool_path, path);
    lk_run_set_variable(run);
}

/* The lock keeps an older state of the file from being written over a newer one. */
static void copy_back(struct lk_run *run, struct lk_spool_header *old, bool is_last, int fd)
{
    lk_lock_byte(fd, F_OFD_SETLKW, F_WRLCK, LK_CREATION_BYTE);
    if (lk_spool_file_copy(run, old, old->own_extents_at, end_of_extents(old), fd))
        __atomic_fetch_or(&run->header->flags, LK_SPOOL_LOST_FILE, __ATOMIC_SEQ_CST);
    lk_lock_byte(fd, F_OFD_SETLK, F_UNLCK, LK_CREATION_BYTE);
    if (!is_last)
        return;
    __atomic_fetch_or(&old->flags, LK_SPOOL_COPIED_BACK, __ATOMIC_SEQ_CST);
    __atomic_fetch_and(&run->header->stale_generations, ~generation_bit(old), __ATOMIC_SEQ_CST);
}

static bool is_last_writer(const struct lk_run *run, const struct lk_spool_header *old)
{
    return lk_slots_other_writers(run, old) != LK_OTHER_WRITER;
}

/* The header stays mapped in any case, since other threads may be using it. */
static void keep_or_drop(struct lk_run *run, struct lk_spool_header *old, int fd)
{
    if (run->has_extents && run->superseded_count < LK_MAX_SUPERSEDED) {
        run->superseded[run->superseded_count++] = old;
    } else {
        if (run->has_extents)
            __atomic_fetch_or(&run->header->flags, LK_SPOOL_LOST_FILE, __ATOMIC_SEQ_CST);
        if (fd >= 0 && (run->header->stale_generations & generation_bit(old)) && is_last_writer(run, old))
            copy_back(run, old, true, fd);
    }
    run->has_extents = false;
}

static int move_to_copy(struct lk_run *run, bool is_complete)
{
    struct restore_search search = {.run = run};
    struct lk_spool_header *old = run->header;
    lk_spool_file_name(run, true, search.name);
    long result = find_or_make_copy(&search);
    if (result)
        return (int)result;
    if (search.file.is_new)
        __atomic_fetch_and(&old->flags, ~(uint32_t)LK_SPOOL_COPIED_BACK, __ATOMIC_SEQ_CST);
    if (!is_complete)
        __atomic_fetch_or(&old->flags, LK_SPOOL_SUPERSEDED, __ATOMIC_SEQ_CST);
    lk_run_unlock(run);
    lk_spool_file_adopt(run, &search.file);
    take_path(run, run->scratch);
    int fd = lk_spool_file_open(run);
    keep_or_drop(run, old, fd);
    return fd;
}

/* The kernel knows what has become of a mapped file. Returns its path in run->scratch, or NULL. */
static char *current_path(struct lk_run *run)
{
    char link[64];
    unsigned long start = (unsigned long)run->membership;
    snprintf(link, sizeof link, "/proc/self/map_files/%lx-%lx", start, start + (unsigned long)getpagesize());
    long length = LK_SYS(readlinkat, AT_FDCWD, link, run->scratch, LK_SPOOL_PATH_MAX);
    if (length <= 0 || length == LK_SPOOL_PATH_MAX)
        return NULL;
    run->scratch[length] = '\0';
    return run->scratch;
}

static bool is_deleted(const char *path)
{
    return strcmp(strrchr(path, ' ') ?: "", " (deleted)") == 0;
}

static bool leads_to_spool(const struct lk_run *run, const char *path)
{
    struct stat status;
    return LK_SYS(newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           status.st_dev == run->spool_device && status.st_ino == run->spool_inode;
}

int lk_restore_open(struct lk_run *run)
{
    int fd = lk_spool_file_open(run);
    const char *path = fd >= 0 || fd == -EMFILE ? NULL : current_path(run);
    if (path && is_deleted(path))
        return move_to_copy(run, false);
    if (!path || strcmp(path, run->spool_path) == 0 || !leads_to_spool(run, path))
        return fd;
    take_path(run, path);
    return lk_spool_file_open(run);
}

int lk_restore_if_last(struct lk_run *run, bool is_complete)
{
    return lk_slots_other_writers(run, run->header) == LK_NO_OTHER_WRITER ? move_to_copy(run, is_complete) : -EBUSY;
}

/* Each process marks itself before it looks for others, so of two that leave at once at least one is the last. */
void lk_restore_hand_over(struct lk_run *run, int fd)
{
    lk_slots_mark(run, run->header, LK_SLOT_LEFT, true);
    for (size_t i = run->superseded_count; i-- > 0;) {
        struct lk_spool_header *old = run->superseded[i];
        lk_slots_mark(run, old, LK_SLOT_LEFT, true);
        bool is_last = is_last_writer(run, old);
        if (fd >= 0 && (is_last || end_of_extents(old) - old->own_extents_at <= SMALL_FILE))
            copy_back(run, old, is_last, fd);
    }
}
