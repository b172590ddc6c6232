#include "job/counter_plan.h"

#include "base/system.h"
#include "format/hash.h"
#include "format/rows.h"
#include "job/spool_file.h"

#include <sys/param.h>

const struct lk_counter_plan *lk_counter_plan_find(const struct lk_spool_header *header, const char *list)
{
    if (!(__atomic_load_n(&header->flags, __ATOMIC_ACQUIRE) & LK_SPOOL_HAS_COUNTER_PLAN))
        return NULL;
    const struct lk_counter_plan *plans = lk_spool_shared(header)->plans;
    for (const struct lk_counter_plan *plan = plans; plan < plans + LK_COUNTER_PLANS; plan++)
        if (__atomic_load_n(&plan->list, __ATOMIC_ACQUIRE) == (lk_name_id(list) | 1))
            return plan;
    return NULL;
}

/* Operands stay below this, so that nothing overflows: the program may trap such exceptions. */
static const double largest = 0x1p62;

static bool apply(char operation, double *left, double right)
{
    if (operation == '/' && right < 1 / largest && right > -1 / largest)
        return false;
    *left = operation == '+'   ? *left + right
            : operation == '-' ? *left - right
            : operation == '*' ? *left * right
                               : *left / right;
    return *left<largest && * left> - largest;
}

/* -1 if an event is unread or the formula has no result. A difference may dip below 0 between two reads. */
static int64_t evaluate(const struct lk_papi_counter *counter, const double *counts)
{
    double stack[LK_MAX_FORMULA_STEPS];
    size_t depth = 0;
    for (size_t i = 0; i < MIN(counter->step_count, LK_MAX_FORMULA_STEPS); i++) {
        struct lk_formula_step step = counter->steps[i];
        if (step.kind == 'N' && !(step.value < LK_MAX_PERF_EVENTS && counts[step.value] >= 0))
            return -1;
        if (step.kind == 'N' || step.kind == '0')
            stack[depth++] = step.kind == 'N' ? counts[step.value] : step.value;
        else if (depth >= 2 && apply(step.kind, &stack[depth - 2], stack[depth - 1]))
            depth--;
        else
            return -1;
    }
    return depth == 1 ? (int64_t)MAX(stack[0], 0) : -1;
}

bool lk_counter_plan_read(const struct lk_counter_plan *plan, const int fds[LK_MAX_PERF_EVENTS],
                          int64_t values[LK_MAX_PAPI_COUNTERS])
{
    double counts[LK_MAX_PERF_EVENTS];
    bool is_scaled = false;
    for (size_t i = 0; i < LK_MAX_PERF_EVENTS; i++) {
        struct {
            uint64_t count, enabled, running;
        } event;
        counts[i] = -1;
        if (i >= plan->event_count || fds[i] < 0 || LK_SYS(read, fds[i], &event, sizeof event) != sizeof event)
            continue;
        /* The two times of a thread that is running are not taken at quite the same moment. */
        bool took_turns = event.running < event.enabled - event.enabled / 1000;
        is_scaled |= took_turns;
        if (!took_turns || event.running)
            counts[i] =
                MIN((double)event.count * (took_turns ? (double)event.enabled / (double)event.running : 1), largest);
    }
    for (size_t i = 0; i < LK_MAX_PAPI_COUNTERS; i++)
        values[i] = i < plan->counter_count ? evaluate(&plan->counters[i], counts) : -1;
    return is_scaled;
}
