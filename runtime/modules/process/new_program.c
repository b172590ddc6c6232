#include "modules/process/new_program.h"

#include "base/system.h"
#include "core/lifetime/environment.h"
#include "core/process.h"
#include "core/spool/spool_access.h"
#include "core/system/private_descriptors.h"
#include "core/system/sandbox.h"
#include "job/executable.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

enum { MAX_POINTERS_ON_STACK = 1024 };

/* It is kept for the thread's next use, since the child of a vfork cannot unmap it after a successful exec. */
static char **room_off_stack(size_t capacity)
{
    static __thread struct {
        char **start;
        size_t capacity;
    } kept;
    if (capacity > kept.capacity) {
        if (kept.start)
            LK_SYS(munmap, kept.start, kept.capacity * sizeof(char *));
        kept.start = lk_sys_map(NULL, capacity * sizeof(char *), MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        kept.capacity = kept.start ? capacity : 0;
    }
    return kept.start;
}

/* A process that goes on may hold a POSIX lock on the file, as a script may on itself. */
static long open_without_releasing_locks(long (*work)(void *), void *argument)
{
    long result = lk_in_helper_thread(work, argument);
    bool had_no_helper = result == -EPERM || result == -EINVAL || result == -EAGAIN || result == -ENOMEM;
    return had_no_helper ? lk_with_private_descriptors(work, argument) : result;
}

static void check_program(struct lk_new_program *program, struct lk_preload *preload)
{
    struct lk_executable executable = {
        .path = program->path,
        .folder = program->folder,
        .search_path = program->searches ? lk_executable_search_path() : NULL,
        .run_privately = program->is_spawned ? open_without_releasing_locks : lk_with_private_descriptors,
    };
    program->exists = lk_executable_check(&executable, preload);
}

static int check_and_start(struct lk_new_program *program, char *const *environment)
{
    lk_is_recording(); /* An earlier library's constructor may be the caller, and the run must be joined first. */
    lk_environment_save();
    bool were_optional = lk_sandbox_set_calls_optional(true);
    size_t length = 0;
    const char *wanted = lk_environment_library_for(environment, &length);
    char library[length + 1];
    *(char *)mempcpy(library, wanted ?: "", wanted ? length : 0) = '\0';

    struct lk_preload preload = {wanted ? library : NULL, LK_PRELOAD_NONE, NULL};
    program->exists = program->path;
    if (wanted && !lk_sandbox_allows_recording())
        preload.cause = LK_CAUSE_SANDBOX;
    else if (wanted && program->path)
        check_program(program, &preload);
    preload.cause = preload.cause ?: lk_environment_exclusion(environment);
    if (!preload.cause && lk_sandbox_has_filters())
        preload.cause = LK_CAUSE_SANDBOX;

    if (program->exists)
        lk_spool_before_start(!program->is_spawned);
    size_t capacity = lk_environment_room(environment);
    char **off_stack = capacity > MAX_POINTERS_ON_STACK ? room_off_stack(capacity) : NULL;
    char *on_stack[off_stack ? 1 : capacity], **room = off_stack ?: on_stack;
    lk_sandbox_set_calls_optional(were_optional);
    int error = program->start(program, lk_environment_rewrite(environment, &preload, room, capacity), preload.cause);
    if (error != E2BIG)
        return error;

    /* The kernel limits arguments and environment together, and what we added may have been too much. */
    preload = (struct lk_preload){library, LK_PRELOAD_NONE, "its arguments left no room for lekha's variables"};
    return program->start(program, lk_environment_rewrite(environment, &preload, room, capacity), preload.cause);
}

/* Another thread's setenv may move or shorten the array at any time, so it is read once, and quickly. */
int lk_start_program(struct lk_new_program *program, char *const *environment)
{
    size_t count = 0;
    while (environment && environment[count])
        count++;
    if (count >= MAX_POINTERS_ON_STACK)
        return check_and_start(program, environment);
    char *copy[count + 1];
    for (size_t i = 0; i < count; i++)
        copy[i] = environment[i];
    copy[count] = NULL;
    return check_and_start(program, copy);
}
