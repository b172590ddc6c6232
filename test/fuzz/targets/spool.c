/* Spools. */
#include "format/spool.h"
#include "fuzz/fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* The shared memory that such a spool names would be another program's. */
    uint32_t segments = 0;
    if (size >= offsetof(struct lk_spool_header, segments))
        memcpy(&segments, data + offsetof(struct lk_spool_header, segment_count), sizeof segments);
    if (!segments)
        lk_fuzz_log(&lk_spool_reader, lk_fuzz_file(data, size), data, size);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    return lk_fuzz_mutate_words(data, size, most, seed, true);
}
