/* What the spool says of this process image (from a fork or exec to the next exec or the end), and of its children. */
#ifndef LK_CORE_LIFETIME_IMAGE_H
#define LK_CORE_LIFETIME_IMAGE_H

#include "core/system/own_io.h"
#include "format/spool.h"
#include "job/command.h"

#include <stdbool.h>
#include <sys/types.h>

/* Sets the command and the enum lk_image_flag of this program's image, and of those of its forks. */
void lk_image_describe(const struct lk_command *command, uint32_t flags);

/* Starts a new image in the spool, and sets lk_process.image; false if there is no room. Call it under the lock. */
bool lk_image_begin(void);

/* Notes that the process exits. The status is -1 if unknown; `unflushed` are the bytes that exit will yet write. */
void lk_image_end(int exit_status, uint64_t unflushed);

/* Notes that the process is ending its MPI job with that status; -1 takes the note back. */
void lk_image_note_abort(int exit_status);

/* Keeps the gravest effect, with its first call. It only stores, so it is safe anywhere. */
void lk_image_note_sandbox(enum lk_sandbox_effect effect, long call);

/*
 * Notes an exec or a spawn. `cause` says why the new program cannot load the runtime, as a clause such as "it is
 * statically linked"; NULL if nothing is known to prevent it. Returns the note, or NULL.
 * For an exec, it must be the last thing that is recorded before the call.
 */
struct lk_spool_start *lk_image_note_start(long pid, uint64_t ticks, const char *program, const char *cause);

/* Takes a note back after a failed exec. `start` may be NULL. */
void lk_image_cancel_start(struct lk_spool_start *start);

/* Notes how a child ended, given its wait status. */
void lk_image_note_child(pid_t pid, int status);

/* Gives this process, and the children that it will fork, their place in MPI_COMM_WORLD. */
void lk_take_mpi_rank(int rank, int ranks);

/* Call it as the runtime's constructor ends, which is as near to main as can be known. */
void lk_image_note_loaded(void);

#endif
