/*
 * C++ exceptions in the runtime's own frames. The runtime is C and links no unwinder, but the unwinder of a program
 * that throws calls the personality routine of each frame on its way, and a frame of C can name one too.
 */
#ifndef LK_CORE_ADAPTERS_EXCEPTIONS_H
#define LK_CORE_ADAPTERS_EXCEPTIONS_H

#include <stdbool.h>
#include <stdint.h>
#include <unwind.h>

/* Begins the definition of a personality routine. */
#define LK_PERSONALITY(name)                                                                                           \
    static __attribute__((used)) _Unwind_Reason_Code name(int version __attribute__((unused)), _Unwind_Action actions, \
                                                          uint64_t language __attribute__((unused)),                   \
                                                          struct _Unwind_Exception *exception __attribute__((unused)), \
                                                          struct _Unwind_Context *context __attribute__((unused)))

/*
 * Gives the enclosing function that routine; 0x1b is the encoding of a relative 32-bit address. The function must not
 * be inlined, and this must follow its call, which also keeps that from being a tail call.
 */
#define LK_HAS_PERSONALITY(name) __asm__ volatile(".cfi_personality 0x1b, " #name ::: "memory")

/* Calls a C++ function of two words. If that throws, the exception is destroyed, and this returns false. */
bool lk_call_catching(void *function, const void *first, const void *second, uint64_t *result);

#endif
