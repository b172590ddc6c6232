#ifndef LK_BASE_LOOKUP3_H
#define LK_BASE_LOOKUP3_H

#include <stddef.h>
#include <stdint.h>

/* Bob Jenkins' lookup3 hash `hashlittle` (public domain), with which darshan-convert obfuscates. */
uint32_t lk_lookup3(const void *bytes, size_t size, uint32_t seed);

#endif
