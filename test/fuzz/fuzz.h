/* What the libFuzzer targets share. An input of a log's target is a plain file, which the commands can replay. */
#ifndef LK_FUZZ_FUZZ_H
#define LK_FUZZ_FUZZ_H

#include "formats/readers.h"

#include <stdlib.h>

/* libFuzzer's side. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

/* A descriptor of a file in memory that holds the bytes. */
int lk_fuzz_file(const void *data, size_t size);

/* Reads the file, if the reader claims it, and does with it what one of the commands would. Closes it. */
void lk_fuzz_log(const struct lk_reader *reader, int fd, const uint8_t *data, size_t size);

static inline size_t lk_fuzz_below(unsigned *seed, size_t bound)
{
    return (size_t)rand_r(seed) % bound;
}

/* A word near `old`, or at an edge of the integers or of the reals. */
uint64_t lk_fuzz_word(unsigned *seed, uint64_t old, bool is_real);

/* Changes a file of 8-byte words, as a rule without moving any. Its words may begin at any offset unless `aligned`. */
size_t lk_fuzz_mutate_words(uint8_t *data, size_t size, size_t most, unsigned seed, bool aligned);

#endif
