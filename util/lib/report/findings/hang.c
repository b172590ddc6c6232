/* The rule about ranks that were stuck in MPI at the end of the log. */
#include "format/hash.h"
#include "format/prefix.h"
#include "report/findings/rules.h"

static const struct lk_hang_cause *hang_of(const struct lk_rule_context *context)
{
    LK_EACH(const struct lk_hang_cause, cause, context->summary->in_flight.causes)
        if (&context->summary->jobs[cause->job] == context->job && cause->waiting.size)
            return cause;
    return NULL;
}

static bool is_hung_call(const struct lk_rule_context *context, const struct lk_call_group *group)
{
    return &context->summary->jobs[group->first->job] == context->job && group->first->function &&
           lk_starts_with(group->first->function, "MPI_");
}

/* The count is that of the ranks that were in such calls. */
static bool check_hang(const struct lk_rule_context *context, struct lk_match *match, double *seconds)
{
    const struct lk_hang_cause *cause = hang_of(context);
    if (!cause || context->job->is_cut ||
        (!context->job->has_unfinished_process && cause->kind != LK_HANG_CYCLE && cause->kind != LK_HANG_MISMATCH))
        return false;
    double mean = 0;
    LK_EACH(const struct lk_call_group, group, context->summary->in_flight.groups) {
        if (!is_hung_call(context, group))
            continue;
        size_t count = LK_ITEM_COUNT(group->ranks, int64_t);
        double ranks = (double)count;
        *seconds = fmax(*seconds, group->seconds);
        mean += group->seconds * ranks / (double)context->job->ranks;
        match->count += ranks;
    }
    double all = context->communicating, waiting = context->waiting;
    match->parts[LK_COST_MPI_WAITING] = waiting > 0 ? mean / waiting : 0;
    match->parts[LK_COST_MPI_TRANSFER] = all > waiting ? lk_or_zero(mean - waiting) / (all - waiting) : 0;
    return true;
}

/* Several groups may be in the same call at the same site. The longest comes first, and stands for them all. */
static void add_hung_calls(const struct lk_description *about)
{
    struct lk_summary *summary = about->context->summary;
    struct lk_index seen = {0};
    LK_EACH(const struct lk_call_group, group, summary->in_flight.groups) {
        if (!is_hung_call(about->context, group))
            continue;
        const char *function = group->first->function, *site = group->first->site;
        struct lk_evidence call = {
            LK_EVIDENCE_MPI_CALL,     lk_name_id(function), site ? lk_name_id(site) : 0, function, site,
            .seconds = group->seconds};
        size_t known = seen.count;
        lk_records_check(&summary->records, lk_index_add(&seen, lk_key_pair(call.id, call.site)) >= 0);
        if (seen.count > known)
            lk_add_evidence(&about->finding->culprits, call);
    }
    lk_index_free(&seen);
}

/* A rank of the cycle that is in a collective call which others have not joined; NULL if there is none. */
static const struct lk_thread_call *collective_in_cycle(const struct lk_rule_context *context,
                                                        const struct lk_hang_cause *cycle)
{
    struct lk_summary *summary = context->summary;
    struct lk_index members = {0};
    const struct lk_thread_call *found = NULL;
    LK_EACH(const int64_t, rank, cycle->waiting)
        lk_records_check(&summary->records, lk_index_add(&members, (uint64_t)*rank) >= 0);
    LK_EACH(const struct lk_thread_call, call, summary->in_flight.calls) {
        const struct lk_job_summary *job = &summary->jobs[call->job];
        bool is_of_world = job == context->job || (job->world && job->world == context->job->world);
        if (!found && is_of_world && call->is_stuck && call->awaited_count == 1 &&
            call->awaited->waits_to == LEKHA_WAITS_FOR_GROUP &&
            lk_index_find(&members, (uint64_t)call->process->rank) >= 0)
            found = call;
    }
    lk_index_free(&members);
    return found;
}

static void describe_hang(const struct lk_description *about)
{
    const struct lk_hang_cause *cause = hang_of(about->context);
    const int64_t *waiting = LK_ITEMS(cause->waiting, int64_t);
    intmax_t awaited = cause->awaited.size ? LK_ITEMS(cause->awaited, int64_t)[0] : waiting[0];
    add_hung_calls(about);
    lk_set_text(about, "At the end of the log, %s of %s ranks had been in one MPI call for up to %s.",
                lk_as_count(about->tally->count).text, lk_as_count((double)about->context->job->ranks).text,
                lk_as_seconds(about->tally->seconds).text);
    const struct lk_thread_call *collective =
        cause->kind == LK_HANG_CYCLE ? collective_in_cycle(about->context, cause) : NULL;
    if (collective)
        lk_set_remedy(about,
                      "All ranks must make the same collective calls in the same order: rank %jd is in %s while others "
                      "wait for it in another call. Look for a branch in which it skips or delays that call%s.",
                      (intmax_t)collective->process->rank, collective->function,
                      LK_BY_LANGUAGE(about, [LK_PYTHON] = " (in mpi4py, calls like allreduce use sends and receives)"));
    else if (cause->kind == LK_HANG_MISMATCH)
        lk_set_remedy(about,
                      "All ranks must make the same collective calls in the same order: look for a branch that takes "
                      "rank %jd to %s and rank %jd to %s.",
                      (intmax_t)waiting[0], cause->function, awaited, cause->awaited_function ?: "another function");
    else if (cause->kind == LK_HANG_CYCLE)
        lk_set_remedy(about,
                      "The ranks wait for each other, rank %jd among them. Check peers and tags, and post the "
                      "receives first (MPI_Irecv) or use MPI_Sendrecv.",
                      (intmax_t)waiting[0]);
    else if (cause->kind == LK_HANG_ENDED)
        lk_set_remedy(about, "Find out why rank %jd ended while others waited for it.", awaited);
    else if (cause->kind == LK_HANG_BUSY)
        lk_set_remedy(about, "Find out what kept rank %jd from the matching call; it may only have needed more time.",
                      awaited);
    else
        lk_set_remedy(about,
                      "All ranks must make the same collective calls in the same order: find out why rank %jd "
                      "did not reach %s.",
                      awaited, cause->function ?: "this one");
    lk_add_number(about, "ranks", about->tally->count);
}

const struct lk_finding_rule lk_rule_hang = {"hang",
                                             "Ranks stuck in MPI",
                                             .least_seconds = 0.5,
                                             .effects = LK_RULE_BIT(load_imbalance) | LK_RULE_BIT(small_messages) |
                                                        LK_RULE_BIT(mpi_wait),
                                             .check_job = check_hang,
                                             .describe = describe_hang};
