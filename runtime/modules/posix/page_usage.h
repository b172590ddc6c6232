/*
 * What the kernel can cheaply tell of the use of memory. These are only estimates, so they are given up under a seccomp
 * filter, and whenever they have taken a hundredth of the process's time.
 */
#ifndef LK_MODULES_POSIX_PAGE_USAGE_H
#define LK_MODULES_POSIX_PAGE_USAGE_H

#include <stddef.h>
#include <stdint.h>

struct lk_faults {
    uint64_t major, minor;
};

/* Of the whole process. Both are 0 if they are not to be had. */
struct lk_faults lk_faults_so_far(void);

/* The bytes of a range whose pages are in the page tables, or -1. Call it outside lk_enter. */
int64_t lk_bytes_touched(uintptr_t address, size_t length);

#endif
