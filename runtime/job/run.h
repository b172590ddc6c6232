/*
 * Taking part in a run: finding or making the spool, and holding it until this process is gone.
 * lekha-run and the runtime both do this. Nothing here allocates, and no descriptor stays open.
 */
#ifndef LK_JOB_RUN_H
#define LK_JOB_RUN_H

#include "format/spool.h"
#include "job/ancestry.h"
#include "job/identity.h"

/*
 * A member holds a read lock on this byte of the spool, and the packer a write lock. The lock belongs to the open file,
 * which the mapping of the header keeps open: so a fork inherits it, and any death or exec gives it up.
 */
enum { LK_MEMBERS_BYTE = 0, LK_CREATION_BYTE = 1 };

/* Ends a message about a log that cannot be written. */
#define LK_KEPT_SPOOL_FORMAT "the data stays in the spool %s, which lekha-convert turns into a log"

/* Where a spool may be, the best first. An entry may be NULL. */
#define LK_SPOOL_FOLDERS(settings)                                                    \
    {                                                                                 \
        (settings)->spool_root, lk_variable("TMPDIR"), "/tmp", "/dev/shm", "/var/tmp" \
    }

struct lk_run {
    struct lk_spool_header *header;
    uint64_t id;
    uint64_t destination; /* A hash of the settings that say where the log goes. */
    uint64_t spool_inode;
    bool is_inherited;
    struct lk_identity identity;
    struct lk_ancestry ancestry;
    char host[72];
    char spool_path[LK_SPOOL_PATH_MAX], log_path[LK_SPOOL_PATH_MAX];
    char variable[2 * LK_SPOOL_PATH_MAX + 320]; /* LEKHA_RUN=..., by which descendants find the run. */
    char scratch[2 * LK_SPOOL_PATH_MAX + 160];
};

/*
 * Works out which run this process belongs to and where its log goes; false if no setting asks for a log.
 * `program` is the first word of the command. A launcher passes false for `inherits`.
 */
bool lk_run_plan(struct lk_run *run, const struct lk_settings *settings, const char *program, bool inherits);

/* Becomes a member, and gives the settings' complaints. Returns false, with a warning, if no folder will do. */
bool lk_run_join(struct lk_run *run, const struct lk_settings *settings);

/* Gives up membership; the header then reads as zeros. Returns whether no member is left. */
bool lk_run_leave(struct lk_run *run);

/* Says something, unless a process of this run on this node already has. */
void lk_run_warn(struct lk_run *run, const char *text);

/* 0, or the errno that writing the log would meet. */
int lk_run_check_log(struct lk_run *run);

/* F_OFD_SETLK and its like on one byte. Returns -errno, or else the type in force (F_OFD_GETLK) or asked for. */
int lk_lock_byte(int fd, int command, int type, int byte);

/* How much of the file system an extent may take. */
enum lk_need { LK_NEED_TRACE, LK_NEED_DETAIL, LK_NEED_TOTALS };

/*
 * Maps a new extent of the spool file, or of System V shared memory, which also outlives a kill. The storage is
 * reserved first, so a full disk cannot fault a later store. `size` is a multiple of the page size. NULL if no room.
 */
struct lk_spool_extent *lk_extent_in_file(struct lk_run *run, const struct lk_settings *settings, size_t size,
                                          enum lk_need need);
struct lk_spool_extent *lk_extent_in_memory(struct lk_run *run, size_t size);

/* Makes a new extent visible to readers. */
void lk_extent_publish(const struct lk_run *run, struct lk_spool_extent *extent, uint64_t image, uint64_t sequence);

/* A zeroed object of `size` bytes, header included; NULL if the extent is full. Lock-free. */
void *lk_extent_alloc(struct lk_spool_extent *extent, size_t size);

static inline void lk_object_publish(struct lk_spool_object *object, enum lk_object_kind kind)
{
    __atomic_store_n(&object->kind, kind, __ATOMIC_RELEASE);
}

/* Whether the limit on file size lets this process make a file that long. Going past it would be fatal. */
bool lk_may_grow_to(uint64_t size);

/* Backs a range of a file with storage. Returns 0 or -errno. */
long lk_reserve(int fd, uint64_t at, size_t size);

#endif
