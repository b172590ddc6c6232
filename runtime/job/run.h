/*
 * Taking part in a run: finding or making the spool, and holding it until this process is gone.
 * lekha-run and the runtime both do this. Nothing here allocates, and no descriptor stays open.
 */
#ifndef LK_JOB_RUN_H
#define LK_JOB_RUN_H

#include "format/spool.h"
#include "job/ancestry.h"
#include "job/command.h"
#include "job/identity.h"

/* Ends a message about a log that cannot be written. */
#define LK_KEPT_SPOOL_FORMAT "the data stays in the spool %s, which lekha-convert turns into a log"

enum { LK_MAX_SUPERSEDED = 32 };

struct lk_run {
    struct lk_spool_header *header;
    uint64_t id;
    uint64_t destination; /* A hash of the settings that say where the log goes. */
    bool is_inherited;
    struct lk_identity identity;
    struct lk_ancestry ancestry;
    char host[72];

    const struct lk_settings *settings;
    void *membership; /* The mapping that holds the lock on LK_MEMBERS_BYTE; NULL once this process has left. */
    uint64_t spool_device, spool_inode;
    uint64_t owner;               /* This process, as in struct lk_spool_slot. */
    struct lk_spool_image *image; /* The runtime's latest; NULL in a launcher. */
    bool has_extents;             /* In the current file. */
    size_t superseded_count;
    struct lk_spool_header *superseded[LK_MAX_SUPERSEDED]; /* Earlier files in which this process has extents. */

    char spool_path[LK_SPOOL_PATH_MAX], log_path[LK_SPOOL_PATH_MAX];
    char variable[2 * LK_SPOOL_PATH_MAX + 320]; /* LEKHA_RUN=..., by which descendants find the run. */
    char scratch[2 * LK_SPOOL_PATH_MAX + 160];
};

/*
 * Works out which run this process belongs to and where its log goes; false if no setting asks for a log.
 * `command` has not been joined yet. A launcher passes false for `inherits`.
 */
bool lk_run_plan(struct lk_run *run, const struct lk_settings *settings, const struct lk_command *command,
                 bool inherits);

/* Becomes a member, and gives the settings' complaints. Returns false, with a warning, if no folder will do. */
bool lk_run_join(struct lk_run *run, const struct lk_settings *settings);

/* Call it before a process takes its first extent. The child of a fork thereby disowns those of its parent. */
void lk_run_set_owner(struct lk_run *run, uint64_t pid_namespace, int64_t pid);

/*
 * Gives up membership, after which the spool gives no more room. Returns true if the caller must have the spool packed.
 * It may change run->spool_path.
 */
bool lk_run_leave(struct lk_run *run);

/* Only gives up the lock of a member; lk_run_leave does that and more. */
void lk_run_unlock(struct lk_run *run);

/* Prints a message, unless a process of this run on this node already has. */
void lk_run_warn(struct lk_run *run, const char *text);

/* 0, or the errno that writing the log would meet. */
int lk_run_check_log(struct lk_run *run);

/* F_OFD_SETLK and its like on one byte. Returns -errno, or else the type in force (F_OFD_GETLK) or asked for. */
int lk_lock_byte(int fd, int command, int type, uint64_t byte);

/* Whether the limit on file size lets this process make a file that long. Going past it would be fatal. */
bool lk_may_grow_to(uint64_t size);

static inline void lk_object_publish(struct lk_spool_object *object, enum lk_object_kind kind)
{
    __atomic_store_n(&object->kind, kind, __ATOMIC_RELEASE);
}

#endif
