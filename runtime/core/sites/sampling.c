/*
 * Choosing the calls whose stack is taken. There are two ways, and docs/call-sites.md gives their accuracy.
 *
 * While calls are rare, each has its stack taken before it starts, within a fixed share of the time. So has the call
 * after each of a class's first calls: it is most likely another of them, whose stack would be taken anyway.
 *
 * Any other call is chosen as it ends, with a chance that grows with its weight: the largest of its parts of its
 * class's calls, time and bytes so far. Points fall at random on the running sum of the weights, and the call that
 * passes one is chosen. The gaps are exponential, so no period of the program can fall in step with them. The weights
 * shrink as the totals grow, so the samples grow only with the logarithm of the calls. A sample counts for the inverse
 * of its chance.
 *
 * After a long run of samples from one site and file, fewer are taken. That site then gets all the calls between them,
 * which the totals give exactly.
 */
#include "base/float_state.h"
#include "core/calls/current_call.h"
#include "core/calls/events.h"
#include "core/hooks.h"
#include "core/sites/store.h"

#include <sys/param.h>

enum {
    SAMPLES = 512, /* Samples while a total grows by a factor of e. This many first calls are all sampled. */
    LONG_RUN = 64,
    SAMPLES_IN_RUN = 160,  /* Takes the place of SAMPLES. */
    TIME_SHARE = 400,      /* Stacks that are taken early may cost one part in this many. */
    SAVED_TICKS = 1 << 27, /* The time whose share may be saved up: some 50 ms. */
    LONGEST_WAIT = 1 << 25,
};

/* The weight on which one point is expected. */
#define POINT (UINT64_C(1) << 50)

/* The negative logarithm of a uniform number, by its series. The runtime does not link libm. */
static double draw_exponential(struct lk_site_store *store)
{
    store->random += 0x9e3779b97f4a7c15;
    uint64_t bits = lk_site_hash(lk_site_hash(store->random >> 32, store->random), store->random >> 17) | 1;
    int zeros = __builtin_clzll(bits);
    double mantissa = (double)(bits << zeros >> 11) * 0x1p-52, z = (mantissa - 1) / (mantissa + 1), z2 = z * z;
    return (zeros + 1) * 0.6931471805599453 - 2 * z * (1 + z2 * (1. / 3 + z2 * (1. / 5 + z2 / 7)));
}

/* For how many calls beside itself a sample stands: 1 / chance - 1, which is 1 / (e^points - 1). */
static double others_for(double points)
{
    enum { CERTAIN = 16, HALVINGS = 6 };
    if (points > CERTAIN)
        return 0;
    double x = points / (1 << HALVINGS), grown = x * (1 + x / 2 * (1 + x / 3 * (1 + x / 4)));
    for (int i = 0; i < HALVINGS; i++)
        grown *= grown + 2;
    return 1 / grown;
}

static bool is_entry_of(const struct lk_entry *entry, uint64_t start)
{
    return entry->key.kind <= LK_OTHER_CALL && entry->start == start;
}

/* The journal's entry for the call that has just been recorded, or NULL. A fold leaves the entries where they were. */
static const struct lk_entry *entry_of(const struct lk_recorder *recorder, uint64_t start)
{
    enum { RECENT = 16 };
    bool is_folded = recorder->next_entry == recorder->journal;
    const struct lk_entry *entry = is_folded ? recorder->end_of_journal : recorder->next_entry;
    for (int left = RECENT; entry && entry > recorder->journal && (is_folded || left--);)
        if (is_entry_of(--entry, start))
            return entry;
    return NULL;
}

static struct lk_site_key key_of(const struct lk_recorder *recorder, const struct lk_spool_call *call, uint32_t stack)
{
    struct lk_site_key key = lk_site_key_of(call, stack);
    /* A call by path learns its file only as it is recorded. */
    const struct lk_entry *entry = key.name || key.time_class == LK_TIME_MPI ? NULL : entry_of(recorder, call->start);
    if (entry) {
        key.name = entry->key.name;
        key.has_failed = entry->key.layer == LK_LAYER_LOOKUPS && entry->key.column < LK_COL(lookups, folder_stats);
    }
    return key;
}

static void trace_call(struct lk_recorder *recorder, const struct lk_span *span, uint32_t stack)
{
    const uint64_t fields[] = {(uint64_t)lk_thread.id, UINT64_MAX, stack};
    struct lk_change change = lk_change_begin(recorder);
    lk_event_add(recorder, &change, LK_EVENTS_SITES, LK_TABLE_ID_site_trace, span, fields, LK_COUNT_OF(fields));
    lk_change_commit(&change);
}

static void add_to_latest(const struct lk_site_store *store, enum lk_site_measure measure, uint64_t amount)
{
    struct lk_spool_site *row = store->latest.row;
    if (row)
        row->seen[measure] += amount;
    if (row && store->latest.others > 0)
        row->unseen[measure] += (float)((double)amount * store->latest.others);
}

void lk_site_add_bytes(uint64_t start, uint64_t bytes)
{
    struct lk_recorder *recorder = bytes ? lk_enter() : NULL;
    if (recorder && lk_site_store_of(recorder) && recorder->sites->latest.start == start) {
        LK_KEEP_FLOAT_STATE();
        add_to_latest(recorder->sites, LK_SITE_BYTES, bytes);
    }
    if (recorder)
        lk_leave(recorder);
}

/* If a class is in a long run, gives its site the calls since the last sample, and returns that site. Else NULL. */
static const struct lk_spool_site *extend_run(const struct lk_site_run *run, const struct lk_class_totals *totals)
{
    /* The weights differ if another of the thread's recorders has taken a sample since. */
    if (run->length < LONG_RUN || run->after.sampling.call_weight != totals->sampling.call_weight)
        return NULL;
    run->row->unseen[LK_SITE_CALLS] += (float)(totals->calls - run->after.calls);
    run->row->unseen[LK_SITE_TICKS] += (float)(totals->ticks - run->after.ticks);
    run->row->unseen[LK_SITE_BYTES] += (float)(totals->bytes - run->after.bytes);
    return run->row;
}

/* Sets the chances of the calls after a sample, which is not in the totals yet. */
static void choose_next(struct lk_site_store *store, enum lk_time_class time_class, struct lk_class_totals *totals,
                        uint64_t ticks, uint64_t bytes)
{
    struct lk_site_run *run = &store->runs[time_class];
    struct lk_spool_site *row = store->latest.row;
    /* The totals of MPI have no bytes. */
    run->length = row && row == run->row && time_class != LK_TIME_MPI ? MIN(run->length + 1, LONG_RUN) : 0;
    run->row = row;
    run->after.ticks = totals->ticks + ticks;
    run->after.calls = totals->calls + 1;
    run->after.bytes = totals->bytes + bytes;
    uint64_t whole = (run->length == LONG_RUN ? SAMPLES_IN_RUN : SAMPLES) * POINT;
    totals->sampling = run->after.sampling = (struct lk_class_sampling){
        .gap = (uint64_t)(draw_exponential(store) * (double)POINT),
        .tick_weight = whole / MAX(run->after.ticks, 1),
        .call_weight = whole / run->after.calls,
        .byte_weight = whole / MAX(run->after.bytes, 1),
    };
}

/* `call` has no start if it was not timed. */
static void sample(struct lk_recorder *recorder, struct lk_spool_thread *thread, const struct lk_spool_call *call,
                   uint64_t end, uint64_t bytes)
{
    LK_KEEP_FLOAT_STATE();
    struct lk_site_store *store = recorder->sites;
    enum lk_time_class time_class = call->label.time_class;
    struct lk_class_totals *totals = &thread->totals[time_class];
    uint64_t ticks = end - call->start;
    bool is_early = call->start && thread->early_start == call->start;
    uint32_t stack = is_early ? (uint32_t)thread->early_stack : lk_stack_take(store);
    struct lk_spool_site *row = lk_site_row(store, key_of(recorder, call, stack), ticks);
    bool is_in_run = extend_run(&store->runs[time_class], totals) == row;
    double others = is_in_run || is_early || !totals->sampling.call_weight
                        ? 0
                        : others_for((double)lk_call_weight(&totals->sampling, ticks, bytes) / (double)POINT);
    store->latest = (struct lk_latest_sample){row, call->start, others};
    add_to_latest(store, LK_SITE_CALLS, 1);
    add_to_latest(store, LK_SITE_TICKS, ticks);
    add_to_latest(store, LK_SITE_BYTES, bytes);
    if (stack && call->start && (lk_settings.modules & LK_TRACE_MODULES))
        trace_call(recorder, &(struct lk_span){call->start, end, 0}, stack);
    if (totals->calls + 1 >= SAMPLES)
        choose_next(store, time_class, totals, ticks, bytes);
    else if (call->start)
        lk_thread.next_stack = 0;
}

static void stop_sampling(struct lk_class_totals *totals)
{
    totals->sampling = (struct lk_class_sampling){.gap = UINT64_MAX};
}

static bool takes_stacks(void)
{
    return lk_settings.takes_stacks && lk_settings.modules;
}

/*
 * `thread` is the record that the call is counted in. A signal handler may fork at any point. In the child, that record
 * and the call then belong to the parent. The child may also have ended the call for its parent, whose next handler
 * then uses the same level; so the call is copied before it is looked at.
 */
static void take_sample(struct lk_spool_thread *thread, const struct lk_spool_call *in_flight, uint64_t end,
                        uint64_t bytes)
{
    struct lk_recorder *recorder = lk_enter();
    if (!recorder)
        return;
    const struct lk_spool_call call = *in_flight;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (thread == lk_thread.saved && lk_site_store_of(recorder)) {
        struct lk_class_totals *totals = &thread->totals[call.label.time_class];
        if (call.label.time_class > LK_TIME_MPI)
            stop_sampling(totals);
        else if (!end || call.start)
            sample(recorder, thread, &call, end, bytes);
    }
    lk_leave(recorder);
}

static void call_is_sampled(const struct lk_spool_call *call, uint64_t end, uint64_t bytes)
{
    struct lk_spool_thread *thread = lk_thread.saved;
    if (!takes_stacks())
        for (int i = 0; i < LK_TIME_CLASSES; i++)
            stop_sampling(&thread->totals[i]);
    else if ((uintptr_t)call - (uintptr_t)thread < sizeof *thread)
        take_sample(thread, call, end, bytes);
}

void lk_sample_buffered_call(union lk_call_label label, uint64_t bytes)
{
    if (takes_stacks())
        take_sample(lk_thread.saved, &(struct lk_spool_call){.label = label}, 0, bytes);
    else
        stop_sampling(&lk_thread.saved->totals[label.time_class]);
}

/*
 * The calls that got no early stack count towards the cost too, so that a busy thread soon reaches the longest wait
 * between early stacks.
 */
static void charge(struct lk_site_store *store, uint64_t before, uint64_t after)
{
    uint64_t calls = 1;
    for (int i = 0; i < LK_TIME_CLASSES; i++)
        calls += lk_thread.saved->totals[i].calls;
    uint64_t count = MIN(MAX(calls - store->calls_before, 1), LONGEST_WAIT), cost = MIN(after - before, LONGEST_WAIT);
    uint64_t from = MAX(store->paid_until, before - MIN(before, SAVED_TICKS));
    store->calls_before = calls;
    lk_thread.next_stack = store->paid_until = MIN(from + count * cost * TIME_SHARE, after + LONGEST_WAIT);
}

uint64_t lk_take_stack_early(uint64_t now)
{
    if (!lk_is_attached())
        return now;
    struct lk_spool_thread *thread = lk_thread.saved;
    bool is_nested = thread->calls->stack > (uintptr_t)__builtin_dwarf_cfa() && thread->calls->start;
    if (!takes_stacks())
        lk_thread.next_stack = UINT64_MAX;
    struct lk_recorder *recorder = takes_stacks() && !is_nested && !lk_thread.recorder->is_busy ? lk_enter() : NULL;
    if (!recorder)
        return now;
    struct lk_site_store *store = thread == lk_thread.saved ? lk_site_store_of(recorder) : NULL;
    if (store) {
        uint64_t before = now;
        thread->early_start = 0;
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        __atomic_store_n(&thread->early_stack, lk_stack_take(store), __ATOMIC_RELAXED);
        charge(store, before, now = lk_now());
        __atomic_store_n(&thread->early_start, now, __ATOMIC_RELEASE);
        thread->next_sample = 0;
    }
    lk_leave(recorder);
    return now;
}

LK_HOOKS = {.call_is_sampled = call_is_sampled};
