#include "core/unwind/readable.h"

#include "base/system.h"
#include "base/valgrind.h"
#include "core/process.h"
#include "core/system/sandbox.h"

#include <errno.h>
#include <linux/futex.h>

enum {
    INITIAL_STACK = 32 << 10, /* The kernel maps more than this for a new program. */
    REMEMBERED_STACK = 1 << 20,
};

extern void *__libc_stack_end;

/* How many bytes below the top of the first thread's stack, and of this thread's, are known to be readable. */
static uintptr_t checked_of_first = INITIAL_STACK;
static __thread uintptr_t checked_of_own;

/* The kernel compares the word and moves no waiter. Under seccomp, the runtime depends on futex anyway. */
static bool is_word_readable(uintptr_t address)
{
    uint32_t unused = 0;
    bool were_optional = lk_sandbox_set_calls_optional(true);
    lk_valgrind_change_silence(1);
    long result = LK_SYS(futex, address & -sizeof unused, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, &unused, 0);
    lk_valgrind_change_silence(-1);
    lk_sandbox_set_calls_optional(were_optional);
    return result == 0 || result == -EAGAIN;
}

bool lk_is_readable(const void *address, size_t size)
{
    uintptr_t at = (uintptr_t)address, end = at + size;
    while (at < end && is_word_readable(at))
        at = (at | (LK_SMALLEST_PAGE - 1)) + 1;
    return at >= end && end >= (uintptr_t)address;
}

/* A thread's own stack stays mapped. Checking every page from its top down stops at the guard below it. */
static bool is_on_stack(uintptr_t address, uintptr_t top, uintptr_t *checked)
{
    if (top - address - 1 >= REMEMBERED_STACK)
        return false;
    for (uintptr_t low; address < (low = top - LK_LOAD_RELAXED(*checked));) {
        if (!is_word_readable(low - 1))
            return false;
        LK_STORE_RELAXED(*checked, top - ((low - 1) & -(uintptr_t)LK_SMALLEST_PAGE));
    }
    return true;
}

struct lk_address_range lk_readable_stack_at(uintptr_t address)
{
    /* The static thread-local data of every thread but the first lie just above its stack. */
    uintptr_t first_top = (uintptr_t)__libc_stack_end, own_top = (uintptr_t)&checked_of_own;
    if (is_on_stack(address, first_top, &checked_of_first))
        return (struct lk_address_range){address, first_top};
    if (lk_thread.id != lk_process.pid && is_on_stack(address, own_top, &checked_of_own))
        return (struct lk_address_range){address, own_top};
    /* Any other stack, such as a coroutine's, may be freed at any time. */
    uintptr_t page = address & -(uintptr_t)LK_SMALLEST_PAGE;
    return (struct lk_address_range){page, is_word_readable(address) ? page + LK_SMALLEST_PAGE : page};
}

bool lk_canary_is_intact(const uintptr_t *canary)
{
    uintptr_t address = (uintptr_t)canary;
    return lk_is_on_readable_stack(address, (uintptr_t)__builtin_frame_address(0)) && *canary == ~address;
}
