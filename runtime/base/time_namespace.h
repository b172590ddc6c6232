/* A time namespace shifts the clocks that count from the boot. We take the shift out of every reading. */
#ifndef LK_BASE_TIME_NAMESPACE_H
#define LK_BASE_TIME_NAMESPACE_H

#include <stdint.h>

/* How far this process's clocks are ahead of the node's. Both are 0 before the first update. */
struct lk_time_offsets {
    int64_t monotonic_ns, boot_ns;
};

#pragma GCC visibility push(hidden)
extern struct lk_time_offsets lk_time_offsets;
#pragma GCC visibility pop

/* Call this before a reading that is compared with another process's, and again after a fork or a setns. */
void lk_time_offsets_update(void);

#endif
