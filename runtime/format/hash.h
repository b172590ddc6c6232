#ifndef LK_FORMAT_HASH_H
#define LK_FORMAT_HASH_H

#include <stddef.h>
#include <stdint.h>

/* Bob Jenkins' lookup8 hash (public domain). With seed 0 it is a name's id, here and in Darshan's logs. */
uint64_t lk_hash(const void *bytes, size_t size, uint64_t seed);

uint64_t lk_name_id(const char *name);

#endif
