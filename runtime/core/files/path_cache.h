/*
 * Which file a path led to last time. Asking the kernel for a true name costs more than the call itself, so a file's
 * status stands in for it: if the path leads to the same inode, and that has not changed since (a rename changes it
 * too), the name is the one we know. The cache is only a hint until the status has confirmed it.
 */
#ifndef LK_CORE_FILES_PATH_CACHE_H
#define LK_CORE_FILES_PATH_CACHE_H

#include "core/files/files.h"

#include <string.h>

#define LK_MIXER 0x9e3779b97f4a7c15

LK_INLINE uint64_t lk_mix(uint64_t hash, uint64_t word)
{
    unsigned __int128 product = (unsigned __int128)(hash ^ word) * LK_MIXER;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* A hash of a path. `base` stands for the folder that it starts from. Never 0. */
LK_INLINE uint64_t lk_path_key(const char *text, size_t length, uint64_t base)
{
    uint64_t hash = lk_mix(base, length + LK_MIXER), word = 0;
    for (size_t at = 0; at + sizeof word < length; at += sizeof word) {
        memcpy(&word, text + at, sizeof word);
        hash = lk_mix(hash, word);
    }
    if (length >= sizeof word)
        memcpy(&word, text + length - sizeof word, sizeof word);
    for (size_t at = 0; length < sizeof word && at < length; at++)
        word = word << 8 | (uint8_t)text[at];
    return lk_mix(lk_mix(hash, word), 0) ?: 1;
}

/* NULL if the path is not known. */
struct lk_file *lk_path_cache_find(uint64_t key);

/* Whether `status` is that of the file when it was remembered. */
bool lk_path_cache_confirms(const struct lk_file *file, const struct stat *status);

/* Notes where a path has just led, unless the file is not recorded or is being changed. */
void lk_path_cache_remember(uint64_t key, struct lk_file *file, const struct stat *status);

/* Whether a file's times may yet be followed by a change that they will not show, as they come from a coarse clock. */
bool lk_changed_recently(const struct stat *status, uint64_t further_ns);

void lk_path_cache_reset(void);

#endif
