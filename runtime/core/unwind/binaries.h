/*
 * Finding the program or library that holds an address. dl_iterate_phdr and dladdr would take a lock of the loader's,
 * which the interrupted code or a thread that a fork left behind may hold. So this reads the loader's list without one,
 * and trusts nothing in it until the binary's own headers agree.
 */
#ifndef LK_CORE_UNWIND_BINARIES_H
#define LK_CORE_UNWIND_BINARIES_H

#include "core/unwind/readable.h"

#include <link.h>

struct lk_interpreter;

/* Its pointers are valid while it has a frame on the calling thread's stack. */
struct lk_binary {
    const struct link_map *loaded;
    uintptr_t base;
    struct lk_address_range span;
    const ElfW(Phdr) * headers;
    const uint8_t *frame_table; /* .eh_frame_hdr, or NULL. */
    const uint8_t *build_id;
    uint32_t header_count, build_id_size;
    uint64_t content, identity; /* Hashes of its address, headers and build id; `identity` adds the name. */
    bool is_program, is_ours, is_libc;
    bool may_be_unloaded; /* A library was unloaded since this one was found, so look it up again. */
    struct lk_binary *next;

    /* Kept by core/sites. */
    bool is_examined;
    uint32_t number; /* In the spool, or 0. */
    const struct lk_interpreter *interpreter;
};

/* Looks in a list, and adds to it if need be. Returns NULL if no binary holds the address, or without memory. */
struct lk_binary *lk_binary_at(struct lk_binary **known, uintptr_t address);

/* The loaded segment that holds an address and has these PF_ flags, or an empty range. */
struct lk_address_range lk_binary_segment(const struct lk_binary *binary, uintptr_t address, unsigned flags);

/* Finds the GNU build id among the notes of a loaded binary. Returns its size, or 0. */
uint32_t lk_find_build_id(uintptr_t base, const ElfW(Phdr) * notes, const uint8_t **bytes);

#endif
