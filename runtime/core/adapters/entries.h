/*
 * The exported names of an adapter. The arguments and results of these libraries' functions are integers or pointers,
 * and at most one float. So each entry passes on as many as the longest function takes, and a function that takes fewer
 * ignores the rest.
 *
 * An entry declares only the arguments that come in registers, since a caller with fewer has made no room for the
 * others. It has no data that needs relocating, so it costs a process nothing until it is called. A file of entries
 * includes only this header.
 */
#ifndef LK_CORE_ADAPTERS_ENTRIES_H
#define LK_CORE_ADAPTERS_ENTRIES_H

#include "base/symbols.h"

#include <stdint.h>

enum { LK_MAX_ENTRIES = 1024, LK_ACTION_BITS = 20, LK_ENTRY_WORDS = 11 };

#ifdef __x86_64__
enum { LK_REGISTER_WORDS = 6 };
#define LK_ENTRY_PARAMETERS int64_t a, int64_t b, int64_t c, int64_t d, int64_t e, int64_t f, float real
#define LK_ENTRY_REGISTERS a, b, c, d, e, f
#else
enum { LK_REGISTER_WORDS = 8 };
#define LK_ENTRY_PARAMETERS \
    int64_t a, int64_t b, int64_t c, int64_t d, int64_t e, int64_t f, int64_t g, int64_t h, float real
#define LK_ENTRY_REGISTERS a, b, c, d, e, f, g, h
#endif

struct lk_adapter;

/* `entry` is the entry's number in its file, above the bits of its action. `words` gets the arguments on the stack. */
int64_t lk_adapter_call(struct lk_adapter *adapter, const char *symbol, unsigned entry, int64_t words[LK_ENTRY_WORDS],
                        void *caller, void *stack, float real);

/* Exports `symbol`, which is a string. `action` tells the adapter what the function does. */
#define LK_ENTRY(adapter, symbol, action) LK_ENTRY_WITH_COUNTER(adapter, symbol, action, __COUNTER__)
#define LK_ENTRY_WITH_COUNTER(adapter, symbol, action, number) LK_NUMBERED_ENTRY(adapter, symbol, action, number)
#define LK_NUMBERED_ENTRY(adapter, symbol, action, number)                                       \
    _Static_assert((number) < LK_MAX_ENTRIES, "a library has a place for each entry");           \
    LK_EXPORT int64_t lk_wrap_entry_##number(LK_ENTRY_PARAMETERS) __asm__(symbol);               \
    int64_t lk_wrap_entry_##number(LK_ENTRY_PARAMETERS)                                          \
    {                                                                                            \
        int64_t words[LK_ENTRY_WORDS] = {LK_ENTRY_REGISTERS};                                    \
        return lk_adapter_call(&(adapter), symbol, (number) << LK_ACTION_BITS | (action), words, \
                               __builtin_return_address(0), __builtin_dwarf_cfa(), real);        \
    }

#endif
