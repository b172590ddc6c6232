/* Each leader asks its parent in a binomial tree for the time, and keeps the answer that came back soonest. */
#include "modules/mpi/abi/launch.h"

enum { ROUND_TRIPS = 8 };

static struct lk_clock_sample ask(int parent, MPI_Comm comm)
{
    struct lk_clock_sample best = {0};
    uint64_t shortest = UINT64_MAX;
    for (int trip = 0; trip < ROUND_TRIPS; trip++) {
        int64_t answer = 0;
        uint64_t sent = lk_clock_ns(CLOCK_MONOTONIC);
        LK_PMPI(Sendrecv)(NULL, 0, MPI_BYTE, parent, 0, &answer, 1, MPI_INT64_T, parent, 0, comm, MPI_STATUS_IGNORE);
        uint64_t duration = lk_clock_ns(CLOCK_MONOTONIC) - sent;
        if (duration < shortest) {
            shortest = duration;
            best = (struct lk_clock_sample){sent + duration / 2, answer};
        }
    }
    return best;
}

static void answer(int child, MPI_Comm comm, struct lk_clock_sample own)
{
    for (int trip = 0; trip < ROUND_TRIPS; trip++) {
        LK_PMPI(Recv)(NULL, 0, MPI_BYTE, child, 0, comm, MPI_STATUS_IGNORE);
        int64_t now = own.realtime_ns + (int64_t)(lk_clock_ns(CLOCK_MONOTONIC) - own.monotonic_ns);
        LK_PMPI(Send)(&now, 1, MPI_INT64_T, child, 0, comm);
    }
}

void lk_mpi_align_clocks(const struct lk_mpi_leaders *leaders, int sample)
{
    struct lk_spool_header *header = lk_run.header;
    struct lk_clock_sample own = {lk_clock_ns(CLOCK_MONOTONIC), (int64_t)lk_clock_ns(CLOCK_REALTIME)};
    if (header)
        own.realtime_ns = lk_clock_aligned_ns(header, own.monotonic_ns);
    for (int64_t step = 1; step < leaders->count; step *= 2) {
        if (leaders->rank >= step && leaders->rank < 2 * step)
            own = ask(leaders->rank - (int)step, leaders->comm);
        else if (leaders->rank < step && leaders->rank + step < leaders->count)
            answer(leaders->rank + (int)step, leaders->comm, own);
    }
    if (header && !header->clock_samples[0].monotonic_ns)
        header->clock_samples[0] = own;
    if (header && sample)
        header->clock_samples[1] = own;
}
