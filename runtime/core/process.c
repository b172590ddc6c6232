/* Starting: a process, the child of a fork, and a thread. */
#include "core/process.h"

#include "base/system.h"
#include "core/descriptors.h"
#include "core/environment.h"
#include "core/paths.h"
#include "core/recorder.h"
#include "core/spool.h"
#include "format/hash.h"
#include "format/rows.h"
#include "job/launchers.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

enum { COMMAND_SIZE = 4096, COMPONENT_SIZE = 256 };

static struct lk_unforked before_start;

struct lk_process lk_process = {.unforked = &before_start};
__thread struct lk_thread lk_thread = {.epoch = LK_EPOCH_NEW};
struct lk_settings lk_settings;
struct lk_run lk_run;

/* What a fork hands down. */
static struct {
    bool has_joined, has_mpi_rank;
    uint32_t flags; /* Of the image. */
    uint64_t epochs;
    size_t texts_size;
    char texts[PATH_MAX + COMMAND_SIZE + COMPONENT_SIZE]; /* As in struct lk_spool_image. */
} lineage;

/* Returns the first word of the command, which is still ended by NUL like the others. */
static char *read_texts(size_t *command_length)
{
    long length = LK_SYS(readlinkat, AT_FDCWD, "/proc/self/exe", lineage.texts, PATH_MAX - 1);
    char *command = lineage.texts + MAX(length, 0) + 1;
    length = lk_read_text("/proc/self/cmdline", command, COMMAND_SIZE);
    *command_length = (size_t)MAX(length - 1, 0);
    if (length == COMMAND_SIZE - 1)
        stpcpy(command + *command_length - strlen("..."), "...");
    return command;
}

static bool join_run(void)
{
    lk_settings_load(&lk_settings);
    size_t length;
    char *command = read_texts(&length);
    if (lk_settings.is_disabled)
        return false;
    if (!lk_run_plan(&lk_run, &lk_settings, command, true)) {
        for (size_t i = 0; i < lk_settings.complaint_count; i++)
            lk_say(lk_settings.complaints[i]);
        struct winsize *unused = (void *)lk_run.scratch;
        if (lk_environment_preloads_us() && LK_SYS(ioctl, STDERR_FILENO, TIOCGWINSZ, unused) == 0)
            lk_say("nothing is recorded: set LEKHA_LOGFILE or LEKHA_LOGDIR, or use lekha-run");
        return false;
    }
    if (!lk_run_join(&lk_run, &lk_settings))
        return false;
    lk_process.uses_tsc = lk_run.header->flags & LK_SPOOL_TSC;
    lk_process.origin = lk_run.header->origin;
    if (lk_starts_ranks(lineage.texts)) {
        lineage.flags = LK_IMAGE_LEFT_OUT | LK_IMAGE_STARTS_RANKS;
        __atomic_fetch_or(&lk_run.header->flags, LK_SPOOL_WATCHED, __ATOMIC_RELAXED);
    }
    if (lk_is_task_hook() || lk_settings_exclude_process(&lk_settings, command, lk_run.identity.rank))
        lineage.flags |= LK_IMAGE_LEFT_OUT;
    if (lineage.flags)
        lk_settings.modules = 0;
    for (size_t i = 0; i < length; i++)
        command[i] = command[i] ?: ' ';
    char *component = command + length + 1;
    strncat(component, lk_settings.component ?: "", COMPONENT_SIZE - 1);
    lineage.texts_size = (size_t)(component - lineage.texts) + strlen(component) + 1;
    lk_environment_save();
    return lineage.has_joined = true;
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

/* The child of a fork forgets all that its parent knew, and meets its descriptors anew like an executed program. */
static bool begin_image(void)
{
    lk_heap_reset();
    lk_spool_reset();
    lk_recorders_reset();
    lk_files_reset();
    lk_descriptors_reset();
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
    __atomic_store_n(&lk_process.unforked->epoch, ++lineage.epochs, __ATOMIC_RELEASE);
    return true;
}

static bool map_unforked_page(void)
{
    size_t size = (size_t)getpagesize();
    struct lk_unforked *page = lk_sys_map(NULL, size, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page) {
        LK_SYS(madvise, page, size, MADV_WIPEONFORK);
        __sync_bool_compare_and_swap(&lk_process.unforked, &before_start, page);
    }
    return page;
}

bool lk_is_vfork_child(void)
{
    if (lk_thread.epoch != LK_EPOCH_VFORKED || !lk_process.unforked->epoch)
        return false;
    if (LK_SYS(getpid, 0) != lk_process.pid)
        return true;
    lk_thread.epoch = lk_process.unforked->epoch;
    lk_paths_forget(); /* The child may have had another working directory. */
    return false;
}

bool lk_attach(void)
{
    /* Without `environ`, libc itself has not started. With the lock, this is a call of our own. */
    if (lk_process.is_off || lk_thread.lock_depth || (!environ && !lineage.has_joined))
        return false;
    if (lk_is_vfork_child() || lk_is_attached())
        return true;
    if (lk_process.unforked == &before_start && !map_unforked_page())
        return false;
    lk_lock();
    if (!lk_process.unforked->epoch && !lk_process.is_off)
        lk_process.is_off = !(lineage.has_joined || join_run()) || !begin_image();
    if (!lk_process.is_off && !lk_is_attached()) {
        lk_thread.id = (int)LK_SYS(gettid, 0);
        lk_thread.region = NULL;
        lk_thread.recorder = lk_recorder_for_thread();
        lk_thread.epoch = lk_thread.recorder ? lk_process.unforked->epoch : LK_EPOCH_NEW;
    }
    lk_unlock();
    return lk_is_attached();
}

void lk_before_vfork(void)
{
    if (lk_is_recording() && lk_is_attached()) {
        lk_descriptors_lend();
        lk_thread.epoch = LK_EPOCH_VFORKED;
    }
}

/* For kernels that do not know MADV_WIPEONFORK. */
static void after_fork_in_child(void)
{
    *lk_process.unforked = (struct lk_unforked){0};
}

static void at_exit(int status, void *unused __attribute__((unused)))
{
    lk_finish(status, true);
}

static void at_quick(void)
{
    lk_finish(-1, false);
}

/*
 * Only what may allocate waits for the constructor. Exit handlers run last first, and these are registered before
 * the one by which libc runs all destructors.
 */
__attribute__((constructor)) static void start(void)
{
    lk_recorders_watch_threads();
    lk_attach();
    if (!lineage.has_joined)
        return;
    lk_environment_hide();
    if (lineage.flags & LK_IMAGE_STARTS_RANKS)
        lk_environment_forward(lk_forwarding_list(lineage.texts));
    pthread_atfork(lk_descriptors_lend, NULL, after_fork_in_child);
    on_exit(at_exit, NULL);
    at_quick_exit(at_quick);
}

/* AddressSanitizer refuses to start behind a preloaded library unless it is told this. A program's own options win. */
LK_WRAPPER(const char *, __asan_default_options, (void))
{
    const char *(*theirs)(void) = lk_find_symbol("__asan_default_options");
    return theirs && *theirs() ? theirs() : "verify_asan_link_order=0";
}
