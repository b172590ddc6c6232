#include "core/system/own_io.h"

#include "base/system.h"
#include "core/process.h"

#include <lekha/tables.h>

/* Counted before this process had an image. */
static uint64_t early[2];

/* The kernel counts these for the child, but only its parent has an image to note them in. */
static __thread uint64_t vfork_reads;

static struct {
    int depth;
    bool is_known;
    uint64_t before[2];
} section;

/* Returns the new total. */
static uint64_t add(int side, uint64_t bytes)
{
    if (!__atomic_load_n(&lk_process.unforked->epoch, __ATOMIC_ACQUIRE))
        return __atomic_add_fetch(&early[side], bytes, __ATOMIC_RELAXED);
    return __atomic_add_fetch(&lk_process.image->own_bytes[side], bytes, __ATOMIC_RELAXED);
}

void lk_count_own_io(long number, long result)
{
    bool is_read = number == SYS_read || number == SYS_pread64;
    if (result <= 0 || !(is_read || number == SYS_write || number == SYS_pwrite64))
        return;
    if (is_read && lk_is_vfork_child())
        vfork_reads += (uint64_t)result;
    else
        add(is_read ? LEKHA_READ : LEKHA_WRITE, (uint64_t)result);
}

void lk_own_io_take_early(uint64_t bytes[2])
{
    for (int side = LEKHA_READ; side <= LEKHA_WRITE; side++)
        bytes[side] = __atomic_exchange_n(&early[side], 0, __ATOMIC_RELAXED);
}

uint64_t lk_own_io_take_vfork_reads(void)
{
    uint64_t bytes = vfork_reads;
    vfork_reads = 0;
    return bytes;
}

static long read_kernel_counts(void *argument)
{
    int64_t *counts = argument;
    int fd = lk_sys_open("/proc/self/io", O_RDONLY);
    if (fd < 0)
        return fd;
    lk_read_kernel_bytes(fd, &counts[LEKHA_READ], &counts[LEKHA_WRITE]);
    return LK_SYS(close, fd);
}

/* Our totals come first, since the kernel's counts do not include the read that fetches them. */
bool lk_own_io_subtract_from_kernel(uint64_t bytes[2])
{
    const uint64_t own[] = {[LEKHA_READ] = add(LEKHA_READ, 0), [LEKHA_WRITE] = add(LEKHA_WRITE, 0)};
    int64_t counts[] = {-1, -1};
    lk_with_private_descriptors(read_kernel_counts, counts);
    for (int side = LEKHA_READ; side <= LEKHA_WRITE; side++)
        bytes[side] = (uint64_t)counts[side] - own[side];
    return counts[LEKHA_READ] >= 0;
}

void lk_own_io_begin(void)
{
    if (__atomic_fetch_add(&section.depth, 1, __ATOMIC_ACQ_REL) == 0)
        section.is_known = lk_own_io_subtract_from_kernel(section.before);
}

void lk_own_io_end(void)
{
    uint64_t after[2];
    if (__atomic_load_n(&section.depth, __ATOMIC_ACQUIRE) == 1 && section.is_known &&
        lk_own_io_subtract_from_kernel(after))
        for (int side = LEKHA_READ; side <= LEKHA_WRITE; side++)
            add(side, after[side] - section.before[side]);
    __atomic_fetch_sub(&section.depth, 1, __ATOMIC_ACQ_REL);
}
