#include "base/clock.h"

#include "base/system.h"

#include <string.h>

bool lk_clock_tsc_is_trusted(void)
{
    char source[16];
    lk_read_text("/sys/devices/system/clocksource/clocksource0/current_clocksource", source, sizeof source);
    return strcmp(source, "tsc\n") == 0;
}

/* The tightest of a few tries, as the thread may be interrupted between the two clocks. */
struct lk_anchor lk_clock_anchor(bool uses_tsc)
{
    struct lk_anchor best = {0};
    uint64_t least = UINT64_MAX;
    for (int try = 0; try < 3; try++) {
        uint64_t before = lk_clock_ticks(uses_tsc), now = lk_clock_ns(CLOCK_MONOTONIC);
        uint64_t spread = lk_clock_ticks(uses_tsc) - before;
        if (spread <= least) {
            least = spread;
            best = (struct lk_anchor){uses_tsc ? before + spread / 2 : now, now};
        }
    }
    return best;
}
