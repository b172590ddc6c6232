// Regions that end with their block, and functions for -finstrument-functions.
#include <cstdlib>
#include <lekha/lekha.h>

namespace solver
{
__attribute__((noinline)) int descend(int depth)
{
    if (!depth)
        throw depth;
    return descend(depth - 1) + 1;
}
}

__attribute__((noinline)) static void attempt()
{
    LEKHA_REGION_SCOPE("attempt", "phases");
    solver::descend(3);
}

int main()
{
    for (int i = 0; i < 2; i++) {
        try {
            attempt();
        } catch (int) {
        }
    }
    std::exit(lekha_is_recording() ? 0 : 7);
}
