/* A step of a hash that is quick enough for every frame of a stack. Its values are never stored in the spool. */
#ifndef LK_MODULES_PYTHON_MIX_H
#define LK_MODULES_PYTHON_MIX_H

#include "format/compiler.h"

#include <stdint.h>

/* Different words give different results. */
LK_INLINE uint64_t lk_python_mix(uint64_t word)
{
    word = (word ^ word >> 32) * 0x9e3779b97f4a7c15;
    return word ^ word >> 29;
}

#endif
