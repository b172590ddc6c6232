/* TAU profiles, plain and merged. */
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    lk_fuzz_log(&lk_tau_reader, lk_fuzz_file(data, size), data, size);
    return 0;
}
