/*
 * A sanitizer replaces libc's functions on strings and memory with ones that check their arguments. It sees neither the
 * runtime's lock nor its stores, so it would report the runtime's own calls as races or bad reads, and fail the
 * program. In such a program, those calls are bound to libc itself.
 */
#include "base/symbols.h"
#include "core/loader/loaded_objects.h"
#include "core/loader/relro.h"
#include "format/rows.h"

#include <stdio.h>
#include <string.h>

/* A runtime that is built for ThreadSanitizer is meant to be checked. */
#ifndef __SANITIZE_THREAD__

extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

/* Whatever allocates must stay with the sanitizer, whose free gets the result. */
static bool only_touches_arguments(const char *name)
{
    static const char prefixes[][sizeof "vsnprintf"] = {"mem",      "str",       "stp",     "bcmp",
                                                        "snprintf", "vsnprintf", "sprintf", "wcslen"};
    for (size_t i = 0; i < LK_COUNT_OF(prefixes); i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return !strstr(name, "dup") && !strstr(name, "align");
    return false;
}

__attribute__((constructor)) static void bypass_interceptors(void)
{
    /* Every sanitizer replaces this one, also where it is linked statically and exports no name of its own. */
    if ((void *)snprintf == lk_find_libc_symbol("snprintf"))
        return;
    uintptr_t base = (uintptr_t)&__ehdr_start;
    for (struct lk_references reference = {.object = lk_own_object()}; lk_references_next(&reference);) {
        void *in_libc = only_touches_arguments(reference.name) ? lk_find_libc_symbol(reference.name) : NULL;
        if (in_libc && *reference.slot != in_libc)
            lk_rebind(reference.slot, in_libc, base, (const void *)(base + __ehdr_start.e_phoff), __ehdr_start.e_phnum);
    }
}

#endif
