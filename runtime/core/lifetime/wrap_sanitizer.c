/*
 * AddressSanitizer refuses to start if a preloaded library comes before its own, unless an option says otherwise; and a
 * program may set the options itself. So the runtime stays out of the list of libraries while the sanitizer starts.
 */
#include "base/symbols.h"

#include <link.h>
#include <stdbool.h>

/* ThreadSanitizer calls this function before it can run code that was compiled for it. */
#ifndef __SANITIZE_THREAD__

typedef int object_visitor(struct dl_phdr_info *object, size_t size, void *argument);

struct visit {
    object_visitor *visitor;
    void *argument;
};

static bool is_constructed;

/* The sanitizer has started by now: from the executable's preinit array, or as a library that comes after this one. */
__attribute__((constructor)) static void note_construction(void)
{
    is_constructed = true;
}

static int visit_unless_ours(struct dl_phdr_info *object, size_t size, void *argument)
{
    const struct visit *visit = argument;
    return object->dlpi_name == lk_library_name() ? 0 : visit->visitor(object, size, visit->argument);
}

static __attribute__((noinline)) int visit_all_but_ours(object_visitor *visitor, void *argument)
{
    return LK_LIBC(dl_iterate_phdr)(visit_unless_ours, &(struct visit){visitor, argument});
}

/* The usual call is a jump, since glibc lists the objects of its caller's namespace. */
LK_WRAPPER(int, dl_iterate_phdr, (object_visitor * visitor, void *argument))
{
    if (!is_constructed && lk_find_symbol("__asan_init"))
        return visit_all_but_ours(visitor, argument);
    return LK_REAL(dl_iterate_phdr)(visitor, argument);
}

#endif
