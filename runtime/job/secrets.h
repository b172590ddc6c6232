/* Masks the passwords and tokens in a command line, before it is recorded. docs/running.md lists the forms. */
#ifndef LK_JOB_SECRETS_H
#define LK_JOB_SECRETS_H

#include <stdbool.h>
#include <stddef.h>

/*
 * `words` holds `length` bytes of NUL-separated arguments and a final NUL, in a buffer of `capacity` bytes. Each secret
 * value is replaced by "***", and the new length is returned. `is_cut` says that the last word lacks its end.
 * Allocates nothing.
 */
size_t lk_mask_secrets(char *words, size_t length, size_t capacity, bool is_cut);

#endif
