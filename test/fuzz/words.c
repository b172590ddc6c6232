/* Mutations that suit binary logs, in which one inserted byte would spoil all that follows. */
#include "fuzz/fuzz.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { WORD = sizeof(uint64_t), SPAN = 2 * WORD, TRIES = 64 };

uint64_t lk_fuzz_word(unsigned *seed, uint64_t old, bool is_real)
{
    static const double reals[] = {0, -1, 0.1, 1e-9, DBL_MIN, 1e4, 1e9, 1e13, 1e19, DBL_MAX, INFINITY, NAN};
    uint64_t step = lk_fuzz_below(seed, 3) - 1, power = UINT64_C(1) << lk_fuzz_below(seed, 64);
    if (is_real)
        return (union lk_cell){.f = reals[lk_fuzz_below(seed, LK_COUNT_OF(reals))] * (step ? 1 : -1)}.u;
    const uint64_t words[] = {step,         old + step,       lk_fuzz_below(seed, 100), old ^ power,
                              power + step, INT32_MAX + step, INT64_MAX + step};
    return words[lk_fuzz_below(seed, LK_COUNT_OF(words))];
}

/* Mostly in or beside a word that is in use, since much of a file is padding. */
static uint8_t *pick_place(uint8_t *data, size_t size, unsigned *seed, bool aligned)
{
    static const uint8_t zeros[SPAN];
    size_t at = 0;
    for (int i = 0; i < TRIES; i++) {
        at = lk_fuzz_below(seed, size - SPAN);
        at -= aligned ? at % WORD : (at - size % WORD) % WORD * (at >= WORD && i % 4 != 3);
        if (memcmp(data + at, zeros, SPAN) != 0)
            break;
    }
    return data + at;
}

size_t lk_fuzz_mutate_words(uint8_t *data, size_t size, size_t most, unsigned seed, bool aligned)
{
    size_t choice = lk_fuzz_below(&seed, 8);
    if (size <= SPAN || choice == 0)
        return LLVMFuzzerMutate(data, size, most);
    uint8_t *place = pick_place(data, size, &seed, aligned);
    uint64_t word;
    memcpy(&word, choice == 1 ? pick_place(data, size, &seed, aligned) : place, WORD);
    if (choice == 2 || choice == 3)
        LLVMFuzzerMutate((uint8_t *)&word, WORD, WORD);
    else if (choice > 3)
        word = lk_fuzz_word(&seed, word, choice == 4);
    memcpy(place, &word, WORD);
    return size;
}
