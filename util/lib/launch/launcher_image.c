#include "launch/launcher_image.h"

#include "base/clock.h"
#include "base/cpu_time.h"
#include "base/system.h"
#include "format/hash.h"
#include "job/command.h"
#include "job/extent.h"
#include "job/restore.h"
#include "job/slots.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COMPONENT_SIZE = 256, CAUSE_SIZE = 1024, STRAGGLER_WAIT_MS = 300 };

void lk_launcher_image_begin(struct lk_launcher_image *own, struct lk_run *run, const struct lk_settings *settings,
                             struct lk_command *command)
{
    size_t program_length = strlen(command->words);
    lk_command_join(command);
    size_t image_size = sizeof(struct lk_spool_image) + 1 + command->length + 1 + COMPONENT_SIZE;
    size_t notes_size =
        sizeof(struct lk_spool_start) + program_length + 1 + CAUSE_SIZE + 2 * sizeof(struct lk_spool_child);
    size_t size = roundup(sizeof(struct lk_spool_extent) + image_size + notes_size, (size_t)getpagesize());
    struct lk_anchor start = lk_clock_anchor(run->header->flags & LK_SPOOL_TSC);
    lk_run_set_owner(run, lk_pid_namespace(), getpid());
    struct lk_extent_request request = {
        lk_hash(&start, sizeof start, run->owner), 0, size, size, LK_NEED_FILES, LK_NEED_TOTALS};
    *own = (struct lk_launcher_image){run, settings, lk_extent_take(run, &request), .child_io = -1};
    if (!own->extent)
        return;
    struct lk_spool_image *image = lk_extent_alloc(own->extent, image_size);
    image->pid_namespace = run->owner >> 32;
    image->flags = LK_IMAGE_LAUNCHER;
    image->pid = getpid();
    image->ranking = run->identity.rank < 0 ? LEKHA_RANKED_BY_START : LEKHA_RANKED_BY_ENVIRONMENT;
    image->rank = run->identity.rank;
    image->ranks = run->identity.ranks;
    image->world = run->identity.world;
    image->start = start;
    snprintf(stpcpy(image->texts + 1, command->words) + 1, COMPONENT_SIZE, "%s", settings->component ?: "");
    lk_object_publish(&image->object, LK_OBJECT_IMAGE);
}

uint64_t lk_launcher_image_now(const struct lk_launcher_image *own)
{
    return lk_clock_ticks(own->run->header->flags & LK_SPOOL_TSC);
}

static void *add_object(const struct lk_launcher_image *own, size_t size)
{
    return own->extent ? lk_extent_alloc(own->extent, size) : NULL;
}

void lk_launcher_image_note_start(struct lk_launcher_image *own, pid_t child, uint64_t ticks, const char *program,
                                  const char *cause)
{
    size_t length = strnlen(program, PATH_MAX), cause_length = cause ? strnlen(cause, CAUSE_SIZE) : 0;
    struct lk_spool_start *start = add_object(own, sizeof *start + length + cause_length + 2);
    /* A program without the runtime may still start one with it, as another user. */
    if (cause)
        __atomic_fetch_or(&own->run->header->flags, LK_SPOOL_HAS_ANNEXES, __ATOMIC_RELAXED);
    if (start) {
        *start = (struct lk_spool_start){start->object, .pid = child, .ticks = ticks};
        memcpy(start->program, program, length);
        memcpy(start->program + length + 1, cause ?: "", cause_length);
        lk_object_publish(&start->object, LK_OBJECT_START);
    }
    /* Now, as only root may open it once the child has ended. */
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/io", child);
    own->child = child;
    own->child_io = open(path, O_RDONLY | O_CLOEXEC);
}

int lk_launcher_image_reap(struct lk_launcher_image *own)
{
    struct lk_spool_child ending = {.pid = own->child, .ticks = lk_launcher_image_now(own)};
    lk_read_kernel_bytes(own->child_io, &ending.kernel_bytes_read, &ending.kernel_bytes_written);
    if (own->child_io >= 0)
        close(own->child_io);
    int status = 0;
    int64_t earlier_cpu_ns = lk_children_cpu_ns();
    waitpid(own->child, &status, 0);
    ending.children_cpu_ns = lk_children_cpu_ns() - earlier_cpu_ns;
    struct lk_spool_child *record = add_object(own, sizeof *record);
    if (record) {
        ending.object = record->object;
        ending.wait_status = status;
        *record = ending;
        lk_object_publish(&record->object, LK_OBJECT_CHILD);
        struct lk_spool_image *image = (void *)(own->extent + 1);
        image->end = lk_clock_anchor(own->run->header->flags & LK_SPOOL_TSC);
        __atomic_fetch_or(&image->flags, LK_IMAGE_EXITED, __ATOMIC_RELEASE);
    }
    return status;
}

/* Processes that still write to a removed file of the spool hold no lock on the new one. */
static bool has_other_members(struct lk_run *run, int fd)
{
    if (run->header->stale_generations)
        lk_restore_hand_over(run, fd);
    return run->header->stale_generations || lk_lock_byte(fd, F_OFD_GETLK, F_WRLCK, LK_MEMBERS_BYTE) == F_RDLCK;
}

void lk_launcher_image_finish(struct lk_launcher_image *own, lk_pack_listener *listener)
{
    struct lk_run *run = own->run;
    int fd = lk_restore_open(run);
    if (fd < 0 && (fd = lk_restore_if_last(run, true)) < 0) {
        listener(NULL, "there is no log, because the spool was removed or hidden during the run, and could not be "
                       "restored; set LEKHA_SPOOL to a safer folder");
        return;
    }
    /* A second lock keeps our place while we ask whether we are alone. Among ranks, the last launcher packs for all. */
    lk_lock_byte(fd, F_OFD_SETLKW, F_RDLCK, LK_MEMBERS_BYTE);
    lk_run_unlock(run);
    int patience = run->identity.rank < 0 ? STRAGGLER_WAIT_MS : -1;
    for (; patience > 0 && has_other_members(run, fd); patience--)
        usleep(1000);
    if (patience == 0)
        lk_pack_snapshot(run->spool_path, listener);
    /* Only now, so that until here a last process that cannot reach the spool leaves the packing to us. */
    lk_restore_hand_over(run, fd);
    close(fd);
    if (!run->header->stale_generations)
        lk_pack(run->spool_path, listener);
}
