#include "launch/launcher_image.h"

#include "base/clock.h"
#include "base/system.h"
#include "format/hash.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXTENT_SIZE = 16 << 10, COMMAND_SIZE = 4096, COMPONENT_SIZE = 256, STRAGGLER_WAIT_MS = 300 };

void lk_launcher_image_begin(struct lk_launcher_image *own, struct lk_run *run, const struct lk_settings *settings,
                             char *const *command)
{
    size_t size = roundup(EXTENT_SIZE, (size_t)getpagesize());
    *own = (struct lk_launcher_image){run, settings, .child_io = -1};
    if (!(own->extent = lk_extent_in_file(run, settings, size, LK_NEED_DETAIL) ?: lk_extent_in_memory(run, size)))
        return;
    struct lk_spool_image *image = lk_extent_alloc(own->extent, sizeof *image + 1 + COMMAND_SIZE + COMPONENT_SIZE);
    image->flags = LK_IMAGE_LAUNCHER;
    image->pid = getpid();
    image->ranking = run->identity.rank < 0 ? LEKHA_RANKED_BY_START : LEKHA_RANKED_BY_ENVIRONMENT;
    image->rank = run->identity.rank;
    image->ranks = run->identity.ranks;
    image->world = run->identity.world;
    image->start = lk_clock_anchor(run->header->flags & LK_SPOOL_TSC);
    char *text = image->texts + 1;
    size_t length = 0;
    for (char *const *word = command; *word && length < COMMAND_SIZE; word++)
        length += (size_t)snprintf(text + length, COMMAND_SIZE - length, "%s%s", word == command ? "" : " ", *word);
    if (length >= COMMAND_SIZE)
        stpcpy(text + COMMAND_SIZE - sizeof "...", "...");
    snprintf(text + strlen(text) + 1, COMPONENT_SIZE, "%s", settings->component ?: "");
    lk_object_publish(&image->object, LK_OBJECT_IMAGE);
    lk_extent_publish(run, own->extent, lk_hash(&image->start, sizeof image->start, (uint64_t)image->pid), 0);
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
    struct lk_spool_start *start = add_object(own, sizeof *start + strlen(program) + strlen(cause ?: "") + 2);
    if (start) {
        *start = (struct lk_spool_start){start->object, child, ticks};
        stpcpy(stpcpy(start->program, program) + 1, cause ?: "");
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
    waitpid(own->child, &status, 0);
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

void lk_launcher_image_finish(struct lk_launcher_image *own, lk_pack_listener *listener)
{
    struct lk_run *run = own->run;
    /* A second lock keeps our place while we ask whether we are alone. Among ranks, the last launcher packs for all. */
    int fd = open(run->spool_path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0) {
        listener(NULL,
                 "there is no log, because the spool was removed during the run; set LEKHA_SPOOL to a safer folder");
        return;
    }
    lk_lock_byte(fd, F_OFD_SETLKW, F_RDLCK, LK_MEMBERS_BYTE);
    lk_run_leave(run);
    int patience = run->identity.rank < 0 ? STRAGGLER_WAIT_MS : -1;
    for (; patience > 0 && lk_lock_byte(fd, F_OFD_GETLK, F_WRLCK, LK_MEMBERS_BYTE) == F_RDLCK; patience--)
        usleep(1000);
    if (patience == 0)
        lk_pack_snapshot(run->spool_path, listener);
    close(fd);
    lk_pack(run->spool_path, listener);
}
