/*
 * Wrappers of longjmp. A signal handler that jumps out of a blocked call leaves that call for good, and the thread may
 * make no other before it is killed.
 */
#include "core/calls/current_call.h"

#define LK_JUMP(name)                                 \
    LK_WRAPPER(void, name, (void *target, int value)) \
    {                                                 \
        lk_system_calls_abandon();                    \
        LK_REAL(name)(target, value);                 \
    }

LK_JUMP(longjmp)
LK_JUMP(_longjmp)
LK_JUMP(siglongjmp)
LK_JUMP(__longjmp_chk)
