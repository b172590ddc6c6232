#ifndef LK_BASE_SIPHASH_H
#define LK_BASE_SIPHASH_H

#include <stddef.h>
#include <stdint.h>

/* SipHash-2-4 by Aumasson and Bernstein. Unlike our other hashes, known inputs and outputs do not reveal its key. */
uint64_t lk_siphash(const void *bytes, size_t size, const uint64_t key[2]);

#endif
