/* Logs of Darshan 1 and 2. Plain ones have no checksum, and reach the decoders; compressed ones reach the salvage. */
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    lk_fuzz_log(&lk_darshan2_reader, lk_fuzz_file(data, size), data, size);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    return lk_fuzz_mutate_words(data, size, most, seed, true);
}
