#include "format/sites.h"

#include "format/hash.h"

uint64_t lk_binary_fingerprint(uint64_t size, int64_t modified_s, int64_t modified_ns, const void *headers,
                               uint64_t headers_size)
{
    const uint64_t status[] = {size, (uint64_t)modified_s, (uint64_t)modified_ns};
    return lk_hash(status, sizeof status, lk_hash(headers, headers_size, 0));
}
