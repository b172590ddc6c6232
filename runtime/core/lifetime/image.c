#include "core/lifetime/image.h"

#include "base/cpu_time.h"
#include "base/system.h"
#include "core/calls/current_call.h"
#include "core/lifetime/other_threads.h"
#include "core/spool/spool.h"
#include "core/spool/spool_access.h"
#include "core/system/sandbox.h"
#include "format/hash.h"
#include "job/slots.h"

#include <lekha/tables.h>
#include <string.h>
#include <sys/param.h>

/* A fork repeats texts up to LONGEST_REPEATED bytes, and refers to its ancestor for longer ones. */
enum { COMPONENT_SIZE = 256, LONGEST_REPEATED = 128 };

/* What a fork hands down. */
static struct {
    bool has_mpi_rank;
    uint32_t flags;              /* Of the image. */
    uint64_t image, texts_image; /* The numbers of the latest image and of the first; 0 until there is one. */
    size_t texts_size;
    char texts[sizeof(struct lk_command) + COMPONENT_SIZE]; /* As in struct lk_spool_image. */
} lineage LK_LARGE;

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

/* The pid by which the namespace that mounted /proc knows this process, if that is another; else 0. */
static int64_t outer_pid(int64_t pid)
{
    char text[16] = "";
    int64_t outer = 0;
    LK_SYS(readlinkat, AT_FDCWD, "/proc/self", text, sizeof text - 1);
    for (const char *digit = text; *digit >= '0' && *digit <= '9'; digit++)
        outer = 10 * outer + (*digit - '0');
    return outer == pid ? 0 : outer;
}

static void count_unrecorded_process(void)
{
    if (!lk_run.membership || (LK_LOAD_RELAXED(lk_run.header->flags) & LK_SPOOL_SANDBOXED))
        return;
    __atomic_fetch_add(&lk_run.header->unrecorded_processes, 1, __ATOMIC_RELAXED);
    lk_run_warn(
        &lk_run,
        "a process is not recorded: there is no room for its spool; set LEKHA_SPOOL to a local folder with free space");
}

bool lk_image_begin(void)
{
    if (lineage.image)
        lk_time_offsets_update(); /* A fork enters the namespace that its parent has made with unshare. */
    struct lk_anchor forked = lk_process.unforked->forked;
    struct lk_anchor start = forked.ticks ? forked : lk_clock_anchor(lk_process.uses_tsc);
    int64_t pid = LK_SYS(getpid, 0), parent_pid = LK_SYS(getppid, 0);
    bool is_fork = lineage.image, repeats_texts = !is_fork || lineage.texts_size <= LONGEST_REPEATED;
    /* A parent in another namespace has the pid 0. */
    uint64_t pid_namespace = is_fork && parent_pid == lk_process.pid ? lk_run.owner >> 32 : lk_pid_namespace();
    lk_run_set_owner(&lk_run, pid_namespace, pid);
    uint64_t number = lk_spool_reset();
    struct lk_spool_image *image = lk_spool_alloc(sizeof *image + (repeats_texts ? lineage.texts_size : sizeof "\0\0"));
    if (!image) {
        count_unrecorded_process();
        return false;
    }
    image->flags = lineage.flags | (is_fork ? LK_IMAGE_FORKED : 0);
    image->pid = lk_process.pid = (int)pid;
    image->parent_pid = parent_pid;
    image->pid_namespace = pid_namespace;
    image->outer_pid = parent_pid ? 0 : outer_pid(pid);
    image->birth = lk_process_birth(0);
    image->forked_from = lineage.image;
    describe_rank(image);
    image->start = start;
    image->exit_status = -1;
    lk_own_io_take_early(image->own_bytes);
    if (repeats_texts)
        memcpy(image->texts, lineage.texts, lineage.texts_size);
    else
        image->texts_from = lineage.texts_image;
    lk_object_publish(&image->object, LK_OBJECT_IMAGE);
    lineage.image = number;
    lineage.texts_image = lineage.texts_image ?: number;
    lk_process.image = lk_run.image = image;
    return true;
}

/* 0 if it is unknown. */
static uint64_t own_cpu_ns(void)
{
    bool were_optional = lk_sandbox_set_calls_optional(true);
    int64_t cpu_ns = lk_process_cpu_ns(0);
    lk_sandbox_set_calls_optional(were_optional);
    return (uint64_t)MAX(cpu_ns, 0);
}

void lk_image_note_loaded(void)
{
    if (!lk_is_attached())
        return;
    struct lk_spool_image *image = lk_process.image;
    uint64_t ticks = lk_span_since(image->start.ticks).end - image->start.ticks, timed = lk_current_call_total_ticks();
    image->startup_ticks = ticks - MIN(timed, ticks);
    image->loaded_cpu_ns = own_cpu_ns();
}

/* A process with one thread that has been on a CPU nearly all the time cannot have waited for one, and need not ask. */
static void note_cpu_time(struct lk_spool_image *image)
{
    enum { NEGLIGIBLE_NS = 500000 };
    image->cpu_ns = own_cpu_ns();
    int64_t idle_ns = (int64_t)(lk_clock_ns(CLOCK_MONOTONIC) - image->start.monotonic_ns) -
                      (int64_t)(image->cpu_ns - image->loaded_cpu_ns);
    bool is_negligible = image->cpu_ns && idle_ns < NEGLIGIBLE_NS && idle_ns > -NEGLIGIBLE_NS;
    int64_t wait_ns = is_negligible             ? 0
                      : lk_count_threads() == 1 ? lk_thread_cpu_wait_ns(0)
                                                : lk_process_cpu_wait_ns(0);
    image->cpu_wait_ns = (uint64_t)(1 + wait_ns);
}

void lk_image_end(int exit_status, uint64_t unflushed)
{
    struct lk_spool_image *image = lk_process.image;
    lk_current_call_tidy();
    note_cpu_time(image);
    uint64_t bytes[2];
    bool is_counted = lk_own_io_subtract_from_kernel(bytes);
    image->kernel_bytes_read = bytes[LEKHA_READ];
    image->kernel_bytes_written = bytes[LEKHA_WRITE] + unflushed;
    image->exit_status = exit_status;
    image->end = lk_clock_anchor(lk_process.uses_tsc);
    __atomic_fetch_or(&image->flags, LK_IMAGE_EXITED | (is_counted ? LK_IMAGE_KERNEL_COUNTED : 0), __ATOMIC_RELEASE);
}

void lk_image_note_abort(int exit_status)
{
    if (!lk_is_recording())
        return;
    struct lk_spool_image *image = lk_process.image;
    image->end = lk_clock_anchor(lk_process.uses_tsc);
    image->exit_status = exit_status;
    if (exit_status >= 0)
        __atomic_fetch_or(&image->flags, LK_IMAGE_ABORTING, __ATOMIC_RELEASE);
    else
        __atomic_fetch_and(&image->flags, ~(uint32_t)LK_IMAGE_ABORTING, __ATOMIC_RELAXED);
}

struct lk_spool_start *lk_image_note_start(long pid, uint64_t ticks, const char *program, const char *cause)
{
    if (!lk_is_recording())
        return NULL;
    bool is_vfork_child = lk_is_vfork_child();
    size_t length = program ? strnlen(program, PATH_MAX) : 0, cause_length = cause ? strnlen(cause, PATH_MAX) : 0;
    struct lk_spool_start *start = lk_spool_alloc(sizeof *start + length + cause_length + 2);
    if (start) {
        start->pid = (is_vfork_child && !LK_SYS(getppid, 0) ? outer_pid(pid) : 0) ?: pid;
        start->ticks = ticks;
        start->own_bytes_read = lk_own_io_take_vfork_reads();
        start->needs_annex = lk_spool_start_needs_annex();
        memcpy(start->program, program ?: "", length);
        memcpy(start->program + length + 1, cause ?: "", cause_length);
        lk_object_publish(&start->object, LK_OBJECT_START);
    }
    /* A program without the runtime may still start one with it, as another user. */
    if (cause)
        __atomic_fetch_or(&lk_run.header->flags, LK_SPOOL_HAS_ANNEXES, __ATOMIC_RELAXED);
    if (!is_vfork_child && pid == lk_process.pid) {
        lk_current_call_tidy();
        lk_process.image->cpu_ns = own_cpu_ns();
        __atomic_fetch_or(&lk_process.image->flags, LK_IMAGE_EXECUTING, __ATOMIC_RELAXED);
        lk_spool_before_exec();
    }
    return start;
}

void lk_image_cancel_start(struct lk_spool_start *start)
{
    if (start)
        start->pid = 0;
    if (!lk_is_attached() || !(LK_LOAD_RELAXED(lk_process.image->flags) & LK_IMAGE_EXECUTING))
        return;
    __atomic_fetch_and(&lk_process.image->flags, ~(uint32_t)LK_IMAGE_EXECUTING, __ATOMIC_RELAXED);
    lk_process.image->cpu_ns = 0;
    lk_spool_after_failed_exec();
}

void lk_image_note_child(pid_t pid, int status)
{
    if (!lk_is_recording())
        return;
    struct lk_spool_child *child = lk_spool_alloc(sizeof *child);
    if (child) {
        bool were_optional = lk_sandbox_set_calls_optional(true);
        *child = (struct lk_spool_child){child->object, pid, status, lk_now(), -1, -1, lk_children_cpu_ns()};
        lk_sandbox_set_calls_optional(were_optional);
        lk_object_publish(&child->object, LK_OBJECT_CHILD);
    }
    lk_spool_after_child(pid);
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
