/*
 * Tells root causes from their consequences, by applying the remedies one after another to the costs that they claim.
 *
 * The remedy that saves the most is applied first, but a fault waits for those that are known to bring it about. A
 * finding that loses half of its claim to the remedies before it is a consequence of the one that took the most.
 */
#include "report/findings/rules.h"

#include <stdlib.h>

#define MOST 0.5
#define NOTABLE_OVERLAP 0.1 /* A fault waits for a cause that accounts for this much of it. */

/* A rule's claim on one cost of one file, or of the job. The claims on the same cost are neighbours. */
struct cost_claim {
    float part, left; /* Of the cost: what it claims, and what the remedies so far have left of that. */
    float seconds;    /* Of the whole cost. */
    float gain;
    uint8_t rule;
    bool begins_cost;
};

struct cause_search {
    struct lk_buffer claims;                      /* struct cost_claim, of the costs that several rules claim. */
    double claimed[LK_RULE_COUNT];                /* Seconds of all its claims. */
    double lost[LK_RULE_COUNT][LK_RULE_COUNT];    /* The claimed seconds that each root cause's remedy removed. */
    double left[LK_RULE_COUNT];                   /* The part of the claims that remains. */
    double overlap[LK_RULE_COUNT][LK_RULE_COUNT]; /* The claimed seconds that each possible cause claims too. */
};

#define EACH_RULE(number, bits)                                                                       \
    for (uint64_t rest_ = (bits), number; rest_ && (number = (uint64_t)__builtin_ctzll(rest_), true); \
         rest_ &= rest_ - 1)

static bool has_effect(size_t cause, size_t effect)
{
    return lk_finding_rules[cause]->effects >> effect & 1;
}

static void add_claims(struct cause_search *search, const struct lk_match *matches, uint64_t matched, enum lk_cost cost,
                       double seconds)
{
    struct cost_claim claims[LK_RULE_COUNT];
    size_t count = 0;
    EACH_RULE(rule, seconds > 0 ? matched : 0)
    {
        float part = (float)fmin(matches[rule].parts[cost], 1);
        if (part <= 0)
            continue;
        claims[count] =
            (struct cost_claim){part, part, (float)seconds, (float)matches[rule].gain, (uint8_t)rule, !count};
        search->claimed[rule] += part * seconds;
        count++;
    }
    for (const struct cost_claim *effect = claims; effect < claims + count; effect++)
        for (const struct cost_claim *cause = claims; cause < claims + count; cause++)
            if (has_effect(cause->rule, effect->rule))
                search->overlap[effect->rule][cause->rule] += fminf(cause->part, effect->part) * seconds;
    if (count > 1)
        lk_buffer_add(&search->claims, claims, count * sizeof *claims);
}

static void collect_claims(struct cause_search *search, struct lk_rule_context *context, uint64_t found)
{
    struct lk_match matches[LK_RULE_COUNT];
    struct lk_file_costs file;
    for (size_t i = 0; i < context->files.count; i++) {
        uint64_t matched = 0;
        EACH_RULE(rule, lk_cost_file(context, context->files.items[i], &file) ? found : 0)
        matched |= (uint64_t)(lk_check_file(lk_finding_rules[rule], context, &file, &matches[rule]) > 0) << rule;
        for (enum lk_cost cost = 0; matched && cost < LK_FILE_COSTS; cost++)
            add_claims(search, matches, matched, cost, file.seconds[cost]);
    }
    uint64_t matched = 0;
    EACH_RULE(rule, found)
    {
        double seconds = 0;
        matches[rule] = (struct lk_match){.gain = 1};
        if (lk_finding_rules[rule]->check_job && lk_finding_rules[rule]->check_job(context, &matches[rule], &seconds)) {
            matched |= UINT64_C(1) << rule;
            search->claimed[rule] += matches[rule].parts[LK_COST_UNSHARED] * seconds;
        }
    }
    double waiting = context->waiting;
    add_claims(search, matches, matched, LK_COST_MPI_WAITING, waiting);
    add_claims(search, matches, matched, LK_COST_MPI_TRANSFER, context->communicating - waiting);
}

/*
 * A known effect lies within its cause's part of a cost, and goes with it. Of any other claim nothing is known but its
 * size, so it shrinks as the cost does.
 */
static void apply_to_cost(struct cause_search *search, const struct cost_claim *remedy, struct cost_claim *claim,
                          const struct cost_claim *end, size_t root)
{
    do {
        if (claim == remedy)
            continue;
        float lost = has_effect(remedy->rule, claim->rule) ? fminf(claim->left, remedy->part)
                                                           : claim->left * remedy->part * remedy->gain;
        claim->left -= lost;
        search->lost[claim->rule][root] += lost * claim->seconds;
        search->left[claim->rule] -= lost * claim->seconds / search->claimed[claim->rule];
    } while (++claim < end && !claim->begins_cost);
}

static void apply_remedy(struct cause_search *search, size_t rule, size_t root)
{
    struct cost_claim *first = NULL;
    LK_EACH(struct cost_claim, claim, search->claims) {
        first = claim->begins_cost ? claim : first;
        if (claim->rule == rule && first)
            apply_to_cost(search, claim, first, claim_end, root);
    }
}

static bool waits_for_cause(const struct cause_search *search, size_t rule, uint64_t unplaced)
{
    EACH_RULE(cause, unplaced)
    if (search->overlap[rule][cause] > NOTABLE_OVERLAP * search->claimed[rule])
        return true;
    return false;
}

/* Consequences are placed as soon as they show, and otherwise the remedy that saves the most. */
static size_t choose_next(const struct cause_search *search, const struct lk_tally *tallies, uint64_t unplaced)
{
    size_t best = 0;
    int best_urgency = -1;
    double best_saving = 0;
    EACH_RULE(rule, unplaced)
    {
        int urgency = waits_for_cause(search, rule, unplaced) ? 0 : search->left[rule] > MOST ? 1 : 2;
        double saving = tallies[rule].saving * (urgency == 2 ? 1 : search->left[rule]);
        if (urgency > best_urgency || (urgency == best_urgency && saving > best_saving)) {
            best = rule;
            best_urgency = urgency;
            best_saving = saving;
        }
    }
    return best;
}

void lk_rank_causes(struct lk_rule_context *context, const struct lk_tally *tallies, uint64_t found,
                    struct lk_ranking rankings[LK_RULE_COUNT])
{
    EACH_RULE(rule, found)
    rankings[rule] = (struct lk_ranking){-1, tallies[rule].saving};
    struct cause_search *search = found & (found - 1) ? calloc(1, sizeof *search) : NULL;
    if (!(found & (found - 1)) || !lk_records_check(&context->summary->records, search))
        return;
    EACH_RULE(rule, found)
    search->left[rule] = 1;
    collect_claims(search, context, found);
    lk_records_check(&context->summary->records, !search->claims.failed);
    for (uint64_t unplaced = found; unplaced;) {
        size_t rule = choose_next(search, tallies, unplaced), root = rule;
        EACH_RULE(other, search->left[rule] > MOST ? 0 : found & ~unplaced)
        if (search->lost[rule][other] > (root == rule ? 0 : search->lost[rule][root]))
            root = other;
        rankings[rule] =
            (struct lk_ranking){root == rule ? -1 : (int)root, tallies[rule].saving * lk_or_zero(search->left[rule])};
        unplaced &= ~(UINT64_C(1) << rule);
        apply_remedy(search, rule, root);
    }
    lk_buffer_free(&search->claims);
    free(search);
}
