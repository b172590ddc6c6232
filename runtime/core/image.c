#include "core/image.h"

#include "base/system.h"
#include "core/process.h"
#include "core/spool.h"
#include "format/hash.h"

#include <lekha/tables.h>
#include <string.h>

enum { COMPONENT_SIZE = 256 };

/* What a fork hands down. */
static struct {
    bool has_mpi_rank;
    uint32_t flags; /* Of the image. */
    size_t texts_size;
    char texts[sizeof(struct lk_command) + COMPONENT_SIZE]; /* As in struct lk_spool_image. */
} lineage;

void lk_image_describe(const struct lk_command *command, uint32_t flags)
{
    char *component = stpcpy(stpcpy(lineage.texts, command->executable) + 1, command->words) + 1;
    strncat(component, lk_settings.component ?: "", COMPONENT_SIZE - 1);
    lineage.texts_size = (size_t)(component - lineage.texts) + strlen(component) + 1;
    lineage.flags = flags;
}

static void describe_rank(struct lk_spool_image *image)
{
    image->rank = lk_run.identity.rank;
    image->ranks = lk_run.identity.ranks;
    image->world = lk_run.identity.world;
    image->ranking = lineage.has_mpi_rank ? LEKHA_RANKED_BY_MPI
                     : image->rank < 0    ? LEKHA_RANKED_BY_START
                                          : LEKHA_RANKED_BY_ENVIRONMENT;
}

void lk_take_mpi_rank(int rank, int ranks)
{
    /* Started without mpirun, each is a world of its own. */
    if (lk_run.identity.rank < 0 && ranks == 1)
        lk_run.identity.world = lk_hash(&lk_process.image->birth, sizeof(uint64_t), (uint64_t)lk_process.pid);
    lk_run.identity.rank = rank;
    lk_run.identity.ranks = ranks;
    lineage.has_mpi_rank = true;
    if (lk_settings_exclude_rank(&lk_settings, rank)) {
        lineage.flags |= LK_IMAGE_RANK_EXCLUDED;
        lk_settings.modules = 0;
    }
    describe_rank(lk_process.image);
    __atomic_fetch_or(&lk_process.image->flags, lineage.flags | LK_IMAGE_CALLED_MPI_INIT, __ATOMIC_RELEASE);
}

bool lk_image_begin(void)
{
    lk_spool_reset();
    struct lk_spool_image *image = lk_spool_alloc(sizeof *image + lineage.texts_size);
    if (!image) {
        __atomic_fetch_add(&lk_run.header->unrecorded_processes, 1, __ATOMIC_RELAXED);
        lk_run_warn(&lk_run, "a process is not recorded: there is no room for its spool; set LEKHA_SPOOL");
        return false;
    }
    image->flags = lineage.flags;
    image->pid = lk_process.pid = (int)LK_SYS(getpid, 0);
    image->parent_pid = LK_SYS(getppid, 0);
    image->birth = lk_process_birth(0);
    describe_rank(image);
    image->start = lk_clock_anchor(lk_process.uses_tsc);
    image->exit_status = -1;
    memcpy(image->texts, lineage.texts, lineage.texts_size);
    lk_object_publish(&image->object, LK_OBJECT_IMAGE);
    lk_process.image = image;
    return true;
}

static int64_t own_bytes[2];

/* Both are -1 if the kernel does not tell. */
static void count_kernel_bytes(int64_t *bytes_read, int64_t *bytes_written)
{
    int fd = lk_sys_open("/proc/self/io", O_RDONLY);
    lk_read_kernel_bytes(fd, bytes_read, bytes_written);
    if (fd >= 0)
        LK_SYS(close, fd);
}

static void add_own_bytes(int sign)
{
    int64_t bytes_read, bytes_written;
    count_kernel_bytes(&bytes_read, &bytes_written);
    own_bytes[LEKHA_READ] += sign * bytes_read;
    own_bytes[LEKHA_WRITE] += sign * bytes_written;
}

void lk_own_io_begin(void)
{
    add_own_bytes(-1);
}

void lk_own_io_end(void)
{
    add_own_bytes(1);
}

void lk_image_end(int exit_status, uint64_t unflushed)
{
    struct lk_spool_image *image = lk_process.image;
    int64_t bytes_read, bytes_written;
    count_kernel_bytes(&bytes_read, &bytes_written);
    bool is_counted = bytes_read >= 0;
    image->kernel_bytes_read = (uint64_t)(bytes_read - own_bytes[LEKHA_READ]);
    image->kernel_bytes_written = (uint64_t)(bytes_written - own_bytes[LEKHA_WRITE]) + unflushed;
    image->exit_status = exit_status;
    image->end = lk_clock_anchor(lk_process.uses_tsc);
    __atomic_fetch_or(&image->flags, LK_IMAGE_EXITED | (is_counted ? LK_IMAGE_KERNEL_COUNTED : 0), __ATOMIC_RELEASE);
}

struct lk_spool_start *lk_image_note_start(long pid, uint64_t ticks, const char *program, const char *cause)
{
    size_t length = program ? strnlen(program, PATH_MAX) : 0;
    size_t cause_length = cause ? strnlen(cause, PATH_MAX) : 0;
    struct lk_spool_start *start = lk_is_recording() ? lk_spool_alloc(sizeof *start + length + cause_length + 2) : NULL;
    if (start) {
        start->pid = pid;
        start->ticks = ticks;
        memcpy(start->program, program ?: "", length);
        memcpy(start->program + length + 1, cause ?: "", cause_length);
        lk_object_publish(&start->object, LK_OBJECT_START);
    }
    return start;
}

void lk_image_note_child(pid_t pid, int status)
{
    struct lk_spool_child *child = lk_is_recording() ? lk_spool_alloc(sizeof *child) : NULL;
    if (child) {
        *child = (struct lk_spool_child){child->object, pid, status, lk_now(), -1, -1};
        lk_object_publish(&child->object, LK_OBJECT_CHILD);
    }
}

void lk_image_note_sandbox(enum lk_sandbox_effect effect, long call)
{
    struct lk_spool_image *image = lk_process.unforked->epoch ? lk_process.image : NULL;
    if (!image && lk_run.header)
        __atomic_fetch_or(&lk_run.header->flags, LK_SPOOL_SANDBOXED, __ATOMIC_RELAXED);
    if (image && effect > LK_LOAD_RELAXED(image->sandbox_effect)) {
        LK_STORE_RELAXED(image->sandbox_call, (uint32_t)call);
        LK_STORE_RELAXED(image->sandbox_effect, effect);
    }
}
