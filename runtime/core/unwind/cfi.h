/*
 * A reader of call frame information: the tables in .eh_frame that say, for each instruction, where its function keeps
 * the return address. It follows only the registers that compilers base a frame on.
 */
#ifndef LK_CORE_UNWIND_CFI_H
#define LK_CORE_UNWIND_CFI_H

#include "core/unwind/binaries.h"

/* The caller's stack pointer is what DWARF calls the CFA. The base pointer is rbx, in frames that x86-64 realigns. */
enum lk_unwound {
    LK_FRAME_POINTER,
    LK_BASE_POINTER,
    LK_RETURN_ADDRESS,
    LK_CALLER_STACK,
    LK_UNWOUND_VALUES,
    LK_SAVED_REGISTERS = LK_RETURN_ADDRESS,
};

/* What an offset is added to. */
enum lk_frame_base {
    LK_FROM_FRAME_POINTER = LK_FRAME_POINTER,
    LK_FROM_BASE_POINTER = LK_BASE_POINTER,
    LK_FROM_STACK,
    LK_FROM_CALLER_STACK,
    LK_UNCHANGED, /* The register still has the caller's value. */
    LK_UNDEFINED, /* Of the return address: this is the outermost frame. */
    LK_UNSUPPORTED,
};

/* Base plus offset is where each value is saved, or for LK_CALLER_STACK the value itself. */
struct lk_frame_rule {
    int32_t offsets[LK_UNWOUND_VALUES];
    uint8_t bases[LK_UNWOUND_VALUES];
    bool is_caller_stack_saved; /* That value is saved too. */
    bool is_signal_frame;       /* The caller was interrupted, and may be on another stack. */
};

/* Finds the rule for the instruction at `address`. False if the binary has none, or a damaged one. */
bool lk_cfi_find(const struct lk_binary *binary, uintptr_t address, struct lk_frame_rule *rule);

#endif
