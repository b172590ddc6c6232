/* Counts the runtime's own reads and writes, which the kernel adds to the program's. The reader takes them out again.
 */
#ifndef LK_CORE_SYSTEM_OWN_IO_H
#define LK_CORE_SYSTEM_OWN_IO_H

#include <stdbool.h>
#include <stdint.h>

/* lk_system_call passes every call through this, with its result. */
void lk_count_own_io(long number, long result);

/*
 * All that the kernel counts between these two is ours, though it does not pass through lk_system_call: the I/O of the
 * packer, or of the MPI library on our behalf. They nest.
 */
void lk_own_io_begin(void);
void lk_own_io_end(void);

/* The kernel's counts for this process less this image's own, by enum lekha_operation. False if it does not tell. */
bool lk_own_io_subtract_from_kernel(uint64_t bytes[2]);

/* Moves what was counted before this process had an image to `bytes`. */
void lk_own_io_take_early(uint64_t bytes[2]);

/* Returns what this thread has read as the child of a vfork since the last call. */
uint64_t lk_own_io_take_vfork_reads(void);

#endif
