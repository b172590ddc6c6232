#include "core/unwind/unwinder.h"

#include "core/hooks.h"
#include "core/process.h"
#include "format/rows.h"

#include <string.h>

enum { FIRST_PLACE_BITS = 5, MAX_PLACE_BITS = 11, GROWTH_BITS = 3 };

_Static_assert(LK_COUNT_OF(((struct lk_unwinder *)0)->first_places) == 1 << FIRST_PLACE_BITS, "the first cache fits");
_Static_assert(offsetof(struct lk_unwinding, live) == 16, "lk_unwind_begin stores there");

/* The calls of dlclose that have begun and ended. Nothing that is learnt while they differ can be kept. */
static uint64_t unloads_begun, unloads_ended;

void lk_unloading_begins(void)
{
    __atomic_fetch_add(&unloads_begun, 1, __ATOMIC_SEQ_CST);
}

void lk_unloading_ends(void)
{
    __atomic_fetch_add(&unloads_ended, 1, __ATOMIC_SEQ_CST);
}

static void check_for_unloads(struct lk_unwinder *unwinder)
{
    uint64_t ended = __atomic_load_n(&unloads_ended, __ATOMIC_ACQUIRE);
    if (LK_LIKELY(unwinder->unloads == __atomic_load_n(&unloads_begun, __ATOMIC_ACQUIRE)))
        return;
    unwinder->unloads = ended;
    unwinder->clearings++;
    unwinder->misses = 0;
    memset(unwinder->places, 0, sizeof *unwinder->places << unwinder->place_bits);
    for (struct lk_binary *binary = unwinder->binaries; binary; binary = binary->next)
        binary->may_be_unloaded = true;
}

/* Whether a call ends just before an address. A word of a damaged stack seldom passes for that. */
static bool follows_call(const struct lk_binary *binary, uintptr_t address)
{
    struct lk_address_range code = lk_binary_segment(binary, address - 1, PF_R | PF_X);
    const uint8_t *end = (const uint8_t *)address;
    if (!code.end)
        return false;
#ifdef __x86_64__
    enum { DIRECT = 0xe8, DIRECT_SIZE = 5, INDIRECT = 0xff, LONGEST = 7 };
    for (size_t size = 2; size <= LONGEST && size <= address - code.start; size++)
        if ((size == DIRECT_SIZE && *(end - size) == DIRECT) ||
            (*(end - size) == INDIRECT && (*(end - size + 1) >> 3 & 7) == 2))
            return true;
    return false;
#else
    uint32_t instruction = address % sizeof instruction ? 0 : ((const uint32_t *)end)[-1];
#ifdef __aarch64__
    return instruction >> 26 == 0x25 || (instruction & 0xfeff0000) == 0xd63f0000; /* bl, or a form of blr. */
#else
    return (instruction >> 26 == 18 || instruction >> 26 == 19) && (instruction & 1); /* A branch that sets the link. */
#endif
#endif
}

/* Each address has two places in the cache, side by side. */
LK_INLINE struct lk_code_place *pair_of(const struct lk_unwinder *unwinder, uintptr_t address)
{
    return &unwinder->places[address * 0x9e3779b97f4a7c15 >> (64 - unwinder->place_bits) & ~(size_t)1];
}

static __attribute__((noinline)) const struct lk_code_place *learn(struct lk_unwinder *unwinder, uintptr_t address,
                                                                   bool is_return_address)
{
    if (++unwinder->misses > 1U << unwinder->place_bits && unwinder->place_bits < MAX_PLACE_BITS) {
        struct lk_code_place *larger = lk_heap_alloc(sizeof *larger << (unwinder->place_bits + GROWTH_BITS));
        unwinder->places = larger ?: unwinder->places;
        unwinder->place_bits += larger ? GROWTH_BITS : 0;
        unwinder->misses = 0;
    }
    struct lk_code_place *place = pair_of(unwinder, address);
    place[1] = place[0];
    *place = (struct lk_code_place){.binary = lk_binary_at(&unwinder->binaries, address - 1),
                                    .rule.bases[LK_CALLER_STACK] = LK_UNSUPPORTED};
    if (place->binary)
        lk_cfi_find(place->binary, address - 1, &place->rule);
    if (place->binary && is_return_address && !place->rule.is_signal_frame && !follows_call(place->binary, address))
        *place = (struct lk_code_place){.rule.bases[LK_CALLER_STACK] = LK_UNSUPPORTED};
    place->address = address;
    return place;
}

LK_INLINE const struct lk_code_place *place_of(struct lk_unwinder *unwinder, uintptr_t address, bool is_return_address)
{
    const struct lk_code_place *pair = pair_of(unwinder, address);
    return pair[0].address == address   ? pair
           : pair[1].address == address ? pair + 1
                                        : learn(unwinder, address, is_return_address);
}

void lk_unwind_prepare(struct lk_unwinding *frame, struct lk_unwinder *unwinder)
{
    if (LK_UNLIKELY(!unwinder->places)) {
        unwinder->places = unwinder->first_places;
        unwinder->place_bits = FIRST_PLACE_BITS;
    }
    check_for_unloads(unwinder);
    for (int i = 0; i < LK_SAVED_REGISTERS; i++)
        frame->saved[i] = (uintptr_t)&frame->live[i];
    frame->unwinder = unwinder;
    frame->noted = NULL;
    frame->readable = (struct lk_address_range){0, 0};
    frame->place = place_of(unwinder, frame->address ?: 1, false);
}

/* A word of the stack, or 0 if it cannot be read. */
LK_CHECKS_FOR_RACES static inline uintptr_t read_word(struct lk_unwinding *frame, uintptr_t address)
{
    if (LK_UNLIKELY(!address || address % sizeof address))
        return 0;
    if (LK_UNLIKELY(!lk_range_holds(frame->readable, address)))
        frame->readable = lk_readable_stack_at(address);
    return lk_range_holds(frame->readable, address) ? *(const uintptr_t *)address : 0;
}

LK_INLINE uintptr_t load(struct lk_unwinding *frame, uintptr_t address)
{
    uintptr_t value = read_word(frame, address);
    struct lk_walk *walk = frame->noted;
    if (walk && walk->word_count++ < LK_MAX_WALK_WORDS)
        walk->words[walk->word_count - 1] = (struct lk_stack_word){address, value};
    return value;
}

void lk_unwind_note(struct lk_unwinding *frame, struct lk_walk *walk)
{
    walk->stack = frame->stack;
    walk->clearings = frame->unwinder->clearings;
    walk->word_count = 0;
    frame->noted = walk;
}

/* Each address follows from the words before it, so this reads only what the steps would. */
bool lk_unwind_repeats(struct lk_unwinding *frame, const struct lk_walk *walk)
{
    if (walk->stack != frame->stack || walk->clearings != frame->unwinder->clearings ||
        walk->word_count > LK_MAX_WALK_WORDS)
        return false;
    for (const struct lk_stack_word *word = walk->words; word < walk->words + walk->word_count; word++)
        if (read_word(frame, word->address) != word->value)
            return false;
    return true;
}

/* Where the rule puts a value, or 0. */
LK_INLINE uintptr_t locate(struct lk_unwinding *frame, enum lk_unwound value, uintptr_t caller_stack)
{
    unsigned from = frame->place->rule.bases[value];
    uintptr_t base = from == LK_FROM_CALLER_STACK ? caller_stack
                     : from == LK_FROM_STACK      ? frame->stack
                     : from < LK_SAVED_REGISTERS  ? load(frame, frame->saved[from])
                                                  : 0;
    return base ? base + (uintptr_t)frame->place->rule.offsets[value] : 0;
}

static inline uintptr_t without_signature(uintptr_t address)
{
#ifdef __aarch64__
    register uintptr_t link __asm__("x30") = address;
    __asm__("hint 7" : "+r"(link)); /* xpaclri, which does nothing on a CPU that signs no addresses. */
    return link;
#else
    return address;
#endif
}

bool lk_unwind_step(struct lk_unwinding *frame)
{
    const struct lk_frame_rule *rule = &frame->place->rule;
    uintptr_t stack = locate(frame, LK_CALLER_STACK, 0);
    if (LK_UNLIKELY(rule->is_caller_stack_saved))
        stack = load(frame, stack);
    if (!stack || (stack <= frame->stack && !rule->is_signal_frame))
        return false;
    uintptr_t slot = locate(frame, LK_RETURN_ADDRESS, stack), address = without_signature(load(frame, slot));
    if (!address)
        return false;
    uintptr_t saved[LK_SAVED_REGISTERS];
    LK_UNROLL
    for (int i = 0; i < LK_SAVED_REGISTERS; i++)
        saved[i] = rule->bases[i] == LK_UNCHANGED ? frame->saved[i] : locate(frame, i, stack);
    memcpy(frame->saved, saved, sizeof saved);
    frame->address = address + rule->is_signal_frame;
    frame->stack = stack;
    frame->return_slot = slot;
    frame->place = place_of(frame->unwinder, frame->address ?: 1, !rule->is_signal_frame);
    return true;
}

/* A thread that was in dlclose at a fork does not exist in the child, so its call never ends there. */
static void forget_unloading(void)
{
    uint64_t begun = LK_LOAD_RELAXED(unloads_begun);
    if (LK_LOAD_RELAXED(unloads_ended) != begun)
        LK_STORE_RELAXED(unloads_ended, begun);
}

LK_HOOKS = {.image_begins = forget_unloading};
