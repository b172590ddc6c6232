/*
 * The spool as a file: where it goes, and making, opening and mapping it.
 * Functions that take or return a descriptor, or open a file, must run within lk_with_private_descriptors.
 */
#ifndef LK_JOB_SPOOL_FILE_H
#define LK_JOB_SPOOL_FILE_H

#include "format/shared.h"
#include "job/run.h"

/* Where a spool may be, the best first. An entry may be NULL. TMPDIR comes late, because it is the job's own. */
#define LK_SPOOL_FOLDERS(chosen)                                      \
    {                                                                 \
        chosen, "/tmp", "/var/tmp", lk_variable("TMPDIR"), "/dev/shm" \
    }

enum { LK_SPOOL_NAME_SIZE = 80 };

/* The header, the slots and the shared part, which every member maps. */
#define LK_SPOOL_HEAD_SIZE \
    (sizeof(struct lk_spool_header) + LK_SPOOL_SLOTS * sizeof(struct lk_spool_slot) + sizeof(struct lk_spool_shared))

static inline struct lk_spool_slot *lk_spool_slots(const struct lk_spool_header *header)
{
    return (struct lk_spool_slot *)(header + 1);
}

static inline struct lk_spool_shared *lk_spool_shared(const struct lk_spool_header *header)
{
    return (struct lk_spool_shared *)(lk_spool_slots(header) + LK_SPOOL_SLOTS);
}

/* A spool that this process is about to join. */
struct lk_spool_file {
    /* Fills the header of a new file, all but the magic, and returns 0 or -errno. NULL if none is to be made. */
    long (*fill)(struct lk_spool_header *header, int fd, void *context);
    void *context;
    uint64_t size; /* The storage that `fill` needs. */

    bool is_new;
    struct lk_spool_header *header;
    void *membership;
    uint64_t device, inode;
};

/* "/lekha-UID-HOST-KEY.spool", with "-copy" before the dot for the generations after the first. */
void lk_spool_file_name(const struct lk_run *run, bool is_copy, char name[LK_SPOOL_NAME_SIZE]);

/* Whether the name says that root made the spool. */
bool lk_spool_file_is_roots(const char *path);

/* Joins `folder`, made absolute, and `name`. Returns false if the path is too long. */
bool lk_spool_file_path(const char *folder, const char *name, char path[LK_SPOOL_PATH_MAX]);

/*
 * Calls `try_folder` for the folders that may hold a new spool, the best first, until it returns 0, -EEXIST or -EMFILE.
 * Returns its last result. *chosen_error gets the -errno with which the folder that a setting names was passed over.
 */
long lk_spool_file_try_folders(const struct lk_run *run, long (*try_folder)(const char *folder, void *context),
                               void *context, long *chosen_error);

/* Locks and maps the spool at `path`, after making it if `file->fill` allows. Returns 0 or -errno. */
long lk_spool_file_attach(const char *path, struct lk_spool_file *file);

/* Either undoes lk_spool_file_attach, or makes the file the run's spool. */
void lk_spool_file_detach(const struct lk_spool_file *file);
void lk_spool_file_adopt(struct lk_run *run, const struct lk_spool_file *file);

/* Opens the run's spool. Returns -errno if the path no longer leads this process to that file. */
int lk_spool_file_open(const struct lk_run *run);

/* Maps a range of a spool through `fd`, or if that is negative through the mapping of its header. NULL on failure. */
void *lk_spool_file_map(struct lk_spool_header *header, int fd, uint64_t at, size_t size);

/* Gives a mapped range storage without changing it, so that no access can raise SIGBUS. False if there is no room. */
bool lk_reserve_mapped(void *address, size_t size);

/* The same for a range of an open file, which grows if needed. Returns 0 or -errno. */
long lk_reserve(int fd, uint64_t at, size_t size);

/* Writes a range of a spool to the same offsets of `fd`. Returns 0 or -errno. */
long lk_spool_file_copy(const struct lk_run *run, struct lk_spool_header *header, uint64_t from, uint64_t to, int fd);

#endif
