/* Finding out which file a descriptor is open on, and that it still is. descriptors.h explains when each is done. */
#include "base/system.h"
#include "core/files/descriptors.h"
#include "core/files/lustre.h"
#include "core/files/path_cache.h"
#include "core/spool/spool.h"
#include "core/system/sandbox.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sysmacros.h>

static uint64_t inode_key(uint64_t device, uint64_t number)
{
    return (number * 0x9e3779b97f4a7c15 + device) ?: 1;
}

static uint64_t inode_of(const struct stat *status)
{
    return inode_key(status->st_dev, status->st_ino);
}

/* Completes a description that is not confirmed. `status` may be NULL. */
static void confirm(struct lk_recorder *recorder, struct lk_description *description, int fd, const struct stat *status)
{
    struct stat own;
    struct lk_file *file = LK_LOAD_RELAXED(description->file);
    status = status ?: LK_SYS(fstat, fd, &own) == 0 ? &own : NULL;
    bool is_guessed = LK_LOAD_RELAXED(description->certainty) == LK_GUESSED;
    bool has_changed = status && !(is_guessed && lk_path_cache_confirms(file, status));
    if (has_changed) {
        if (is_guessed)
            LK_STORE_RELAXED(description->file, file = lk_file_of_descriptor(recorder, fd, NULL) ?: file);
        lk_file_take_status(file, status);
        lk_path_cache_remember(description->path_key, file, status);
    }
    if (LK_UNLIKELY(LK_LOAD_RELAXED(file->is_on_lustre)) && (has_changed || !LK_LOAD_RELAXED(file->layout_hash)))
        lk_lustre_record(recorder, file, fd);
    LK_STORE_RELAXED(description->inode, status ? inode_of(status) : 0);
    __atomic_store_n(&description->certainty, LK_CONFIRMED, __ATOMIC_RELEASE);
}

static bool is_unconfirmed(const struct lk_description *description)
{
    enum lk_certainty certainty = __atomic_load_n(&description->certainty, __ATOMIC_ACQUIRE);
    return certainty == LK_NAMED || certainty == LK_GUESSED;
}

void lk_confirm_open(struct lk_recorder *recorder)
{
    struct lk_unconfirmed_open open = recorder->unconfirmed;
    recorder->unconfirmed.entry = NULL;
    /* Another thread may have closed the descriptor meanwhile, and the child of a vfork has other descriptors. */
    if (!open.entry || !open.description || !lk_is_attached() || lk_description_known(open.fd) != open.description ||
        open.description->opened != open.entry->end)
        return;
    if (is_unconfirmed(open.description))
        confirm(recorder, open.description, open.fd, NULL);
    const struct lk_file *file = LK_LOAD_RELAXED(open.description->file);
    if (file == open.guess)
        return;
    /* The open of a file that is not recorded becomes an entry that adds nothing. */
    if (file->modules & open.module)
        open.entry->key.name = file->name->serial;
    else
        open.entry->key = (union lk_entry_key){{open.entry->key.name, open.entry->key.layer, LK_ADD_TO_CELLS, 0, 0}};
}

/* No call tells whether O_CREAT made the file; but only a new one is empty with all its times equal and recent. */
static bool looks_new(const struct stat *status, const struct lk_span *span)
{
    return !status->st_size && memcmp(&status->st_atim, &status->st_ctim, sizeof status->st_ctim) == 0 &&
           lk_changed_recently(status, span->end - span->start);
}

struct lk_opened lk_descriptor_opened(struct lk_recorder *recorder, int fd, const struct lk_path *path, int flags,
                                      const struct lk_span *span, bool may_guess)
{
    lk_confirm_open(recorder);
    bool is_tmpfile = (flags & O_TMPFILE) == O_TMPFILE, is_new = is_tmpfile || ((flags & O_CREAT) && (flags & O_EXCL));
    bool may_create = (flags & O_CREAT) && !is_new;
    struct lk_description content = lk_describe(NULL, flags, span->end);
    content.path_key = is_new || (flags & O_PATH) ? 0 : lk_path_cache_key(path);
    content.file = content.path_key ? lk_path_cache_find(content.path_key) : NULL;
    content.certainty = content.file ? LK_GUESSED : LK_NAMED;
    if (!content.file && !(content.file = lk_file_of_descriptor(recorder, fd, path))) {
        content.file = lk_file_as_spelt(recorder, path);
        content.certainty = LK_FOREIGN;
        LK_STORE_RELAXED(lk_descriptors.has_foreign, true);
    }
    /* A library's own file needs its inode, or a later check would take it for a file of the program's. */
    if (!content.file->modules && !lk_thread.library_call && content.certainty == LK_NAMED)
        content.certainty = LK_CONFIRMED;

    struct stat status;
    bool waits = may_guess && !may_create && content.file->modules && lk_is_attached() &&
                 !LK_LOAD_RELAXED(lk_descriptors.is_distrusted);
    if (!waits && is_unconfirmed(&content) && LK_SYS(fstat, fd, &status) == 0) {
        confirm(recorder, &content, fd, &status);
        is_new |= may_create && (!LK_LOAD_RELAXED(content.file->exists) || LK_LOAD_RELAXED(content.file->is_folded)) &&
                  looks_new(&status, span);
    }
    if (content.file->modules)
        LK_STORE_RELAXED(content.file->exists, true);
    return (struct lk_opened){content.file, lk_descriptor_keep(fd, &content), is_new};
}

/* Describes a descriptor that we did not see being opened. */
static struct lk_description describe_unseen(int fd, struct lk_file *file)
{
    struct stat status;
    struct lk_description content =
        lk_describe(file, file->modules ? (int)MAX(LK_SYS(fcntl, fd, F_GETFL), 0) : 0, lk_now());
    content.is_moved_unseen = true;
    if (file->modules && LK_SYS(fstat, fd, &status) == 0) {
        lk_file_take_status(file, &status);
        content.inode = inode_of(&status);
    }
    struct lk_recorder *recorder = LK_LOAD_RELAXED(file->is_on_lustre) ? lk_enter() : NULL;
    if (recorder) {
        lk_lustre_record(recorder, file, fd);
        lk_leave(recorder);
    }
    return content;
}

/* Puts `spare` into the table in place of `old`. Two threads may do so at once, and then the first one's stays. */
static struct lk_description *replace(int fd, const struct lk_description *old, struct lk_description *spare)
{
    if (!lk_is_attached())
        return spare;
    lk_lock();
    struct lk_description *known = lk_description_known(fd);
    if (known == old || !known)
        known = lk_descriptor_keep(fd, spare);
    lk_unlock();
    return known ?: spare;
}

static void tell_of_replacement(int fd, const struct lk_file *old)
{
    char text[400];
    if (!old->modules || __atomic_exchange_n(&lk_descriptors.has_been_replaced, true, __ATOMIC_RELAXED))
        return;
    lk_renew_checks();
    snprintf(text, sizeof text,
             "descriptor %d of %.200s was closed and reused by code that lekha cannot intercept; a few milliseconds of "
             "calls on another file may be counted for this one",
             fd, old->name->text);
    lk_spool_notice("unseen", text);
}

/* It asks for nothing else. Once a file's times have been read, Linux 6.13 and later take longer over the next writes.
 */
static bool is_on_inode(int fd, uint64_t inode)
{
    struct statx status;
    bool were_optional = lk_sandbox_set_calls_optional(true);
    bool is_told = LK_SYS(statx, fd, "", AT_EMPTY_PATH, STATX_INO, &status) == 0;
    lk_sandbox_set_calls_optional(were_optional);
    return is_told && inode == inode_key(makedev(status.stx_dev_major, status.stx_dev_minor), status.stx_ino);
}

/* Returns the file that `fd` is open on if that is no longer the description's, and else NULL. */
static struct lk_file *other_file(struct lk_recorder *recorder, const struct lk_description *description, int fd)
{
    /* The name costs several times as much as a local file's inode, but far less than a round trip to a server. */
    struct stat status;
    const struct lk_file *old = description->file;
    if (description->certainty == LK_FOREIGN ||
        (LK_LOAD_RELAXED(old->is_local) && is_on_inode(fd, description->inode)) ||
        (old->modules && lk_descriptor_path(fd, recorder->name) && strcmp(recorder->name, old->name->text) == 0) ||
        (description->inode && (LK_SYS(fstat, fd, &status) || inode_of(&status) == description->inode)))
        return NULL;
    struct lk_file *file = lk_file_of_descriptor(recorder, fd, NULL);
    return file == old ? NULL : file;
}

static struct lk_description *find(int fd, const struct stat *status, uint64_t now, struct lk_description *spare)
{
    struct lk_description *known = lk_is_attached() ? lk_description_known(fd) : NULL;
    bool is_distrusted = LK_LOAD_RELAXED(lk_descriptors.is_distrusted);
    bool confirms = known && is_unconfirmed(known), has_inode = known && status && LK_LOAD_RELAXED(known->inode);
    /* The pause of our own fold gave no other code time to run. */
    if (known && now - lk_thread.recorder->folded_at < LK_PAUSE)
        LK_STORE_RELAXED(known->last_used, now);
    bool checks = known && !confirms &&
                  (has_inode ? known->inode != inode_of(status) : is_distrusted || lk_check_is_due(known, now));
    struct lk_recorder *recorder = !known || confirms || checks ? lk_enter() : NULL;
    struct lk_file *file = NULL;
    if (recorder && confirms) {
        confirm(recorder, known, fd, status);
        if (recorder->unconfirmed.description == known)
            lk_confirm_open(recorder);
    } else if (recorder) {
        file = known ? other_file(recorder, known, fd) : lk_file_of_descriptor(recorder, fd, NULL);
    }
    if (recorder)
        lk_leave(recorder);
    if (checks && !has_inode && !is_distrusted && !LK_LOAD_RELAXED(lk_descriptors.has_been_replaced))
        lk_thread.next_check = MAX(lk_thread.next_check, now - MIN(now, LK_CHECK_BUDGET)) + LK_CHECK_COST;
    if (known)
        LK_STORE_RELAXED(known->last_used, recorder && !status ? lk_now() : now);
    if (!file)
        return known;
    *spare = describe_unseen(fd, file);
    /* The table may be right for another thread. */
    if (known && is_distrusted)
        return spare;
    if (known)
        tell_of_replacement(fd, known->file);
    return replace(fd, known, spare);
}

struct lk_description *lk_description_of(int fd, struct lk_description *spare)
{
    return fd >= 0 && lk_is_recording() ? find(fd, NULL, lk_now(), spare) : NULL;
}

struct lk_description *lk_description_by_status(int fd, const struct stat *status, uint64_t now,
                                                struct lk_description *spare)
{
    return fd >= 0 && lk_is_recording() ? find(fd, status->st_ino ? status : NULL, now, spare) : NULL;
}
