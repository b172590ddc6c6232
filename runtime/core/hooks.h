/* How modules hear of what happens to the process. The linker gathers their hooks, so that core names no module. */
#ifndef LK_CORE_HOOKS_H
#define LK_CORE_HOOKS_H

#include "format/spool.h"

#include <stdbool.h>

struct lk_recorder;
struct lk_spool_call;

/* Any of these may be NULL. */
struct lk_hooks {
    /* Under the lock, as a program or the child of a fork starts to record: forget what the parent had. */
    void (*image_begins)(void);

    /* The thread still has its recorder. */
    void (*thread_ends)(void);

    /* A descriptor to which the module had attached something is closed or replaced. */
    void (*descriptor_closes)(int fd, void *attached);

    /* While lk_thread.library_call is set: whether the library opens a file for itself, which is then not recorded. */
    bool (*is_library_file)(const char *name);

    /* A recorder has read the kernel's clock. Returns the nanoseconds after which it should again, or 0 for any time.
     */
    uint64_t (*time_passes)(struct lk_recorder *recorder, struct lk_anchor now);

    /*
     * An outermost timed call has returned at the tick `end`, and is a sample for its site. It is still in flight. Its
     * wrapper is among the callers, and holds no recorder. lk_thread.saved->totals has all the calls before this one.
     */
    void (*call_is_sampled)(const struct lk_spool_call *call, uint64_t end, uint64_t bytes);

    /* At exit, records the calls that the module knows of but has not counted. Returns the bytes yet to be flushed. */
    uint64_t (*catch_up)(bool flushes_streams);

    /* At exit, after every module has caught up. */
    void (*process_exits)(void);
};

/* Begins the definition of a file's hooks. */
#define LK_HOOKS static const struct lk_hooks hooks __attribute__((used, section("lk_hooks"), aligned(sizeof(void *))))

extern const struct lk_hooks lk_first_hooks[] __asm__("__start_lk_hooks") __attribute__((visibility("hidden")));
extern const struct lk_hooks lk_end_of_hooks[] __asm__("__stop_lk_hooks") __attribute__((visibility("hidden")));

/* A loop over the modules that have the hook `name`. */
#define LK_EACH_HOOK(module, name)                                                           \
    for (const struct lk_hooks *module = lk_first_hooks; module < lk_end_of_hooks; module++) \
        if (module->name)

#endif
