/* Applies the rules to each job, keeps the worst job of each component for each kind, and puts those in order. */
#include "base/map.h"
#include "base/order.h"
#include "report/findings/rules.h"

#include <string.h>

#define LEAST_SECONDS 0.01

#define RULE_ADDRESS(kind) &lk_rule_##kind,
const struct lk_finding_rule *const lk_finding_rules[LK_RULE_COUNT] = {LK_RULES(RULE_ADDRESS)};

const struct lk_match lk_no_match = {.gain = 1};

/* A finding before it is put into words, which only the worst job's is. */
struct kept_finding {
    struct lk_rule_context context;
    struct lk_tally tally;
    struct lk_ranking ranking;
    size_t scope; /* The number of its component, or of its job if the findings of each job are kept. */
    size_t rule, jobs;
    const struct kept_finding *root; /* Itself if it has no cause. */
};

struct finding_search {
    struct lk_map kept;     /* struct kept_finding, by scope and rule. */
    struct lk_map contents; /* As in struct lk_rule_context. */
    struct lk_map stakes;   /* double, by rule and rank; for one job. */
    struct lk_late_times late_times;
    double least_stake;
    bool keeps_each_job;
};

/* Without a run time, the time in I/O or MPI is all that is known of the run. */
static double seconds_for(const struct lk_job_summary *job, double stake)
{
    double whole = job->run_time > 0 ? job->run_time : fmax(job->io_time, job->mpi_time);
    return stake > 0 ? fmax(stake * whole, LEAST_SECONDS) : 0;
}

/* Ranks work side by side, so each file's stake goes to its slowest rank, and the rank with the most counts. */
static void check_files(struct finding_search *search, struct lk_rule_context *context, struct lk_tally *tallies)
{
    double on_slowest_rank[LK_RULE_COUNT] = {0};
    struct lk_file_costs file;
    struct lk_match match;
    for (size_t i = 0; i < context->files.count; i++) {
        if (!lk_cost_file(context, context->files.items[i], &file))
            continue;
        for (size_t rule = 0; rule < LK_RULE_COUNT; rule++) {
            double seconds =
                lk_finding_rules[rule]->check_job ? 0 : lk_check_file(lk_finding_rules[rule], context, &file, &match);
            if (seconds <= 0)
                continue;
            double *of_rank = LK_MAP_ENTRY(search->stakes, double, lk_key_pair(rule, (uint64_t)file.rank));
            if (lk_records_check(&context->summary->records, of_rank))
                on_slowest_rank[rule] = fmax(on_slowest_rank[rule], *of_rank += seconds);
            struct lk_tally *tally = &tallies[rule];
            double summed = seconds * file.spread * lk_file_weight(context->summary, file.file->job, file.file->id);
            tally->seconds += summed;
            tally->saving += summed * match.gain;
            tally->count += match.count;
            tally->whole += match.whole;
            tally->bytes += match.bytes;
        }
    }
    lk_map_free(&search->stakes);
    for (size_t rule = 0; rule < LK_RULE_COUNT; rule++) {
        double summed = tallies[rule].seconds;
        if (summed > 0) {
            tallies[rule].seconds = lk_io_at_stake(context->job, summed, on_slowest_rank[rule]);
            tallies[rule].saving *= tallies[rule].seconds / summed;
        }
    }
}

static bool is_enough(const struct lk_finding_rule *rule, const struct lk_tally *tally, double ranks,
                      double least_seconds)
{
    return tally->seconds > 0 && tally->seconds >= fmax(least_seconds, rule->least_seconds) &&
           (tally->count >= fmax(rule->least_count, rule->least_count_per_rank * ranks) ||
            (rule->seconds_for_any_count > 0 && tally->seconds >= rule->seconds_for_any_count));
}

static void keep(struct finding_search *search, struct kept_finding finding)
{
    struct kept_finding *kept =
        LK_MAP_ENTRY(search->kept, struct kept_finding, lk_key_pair(finding.scope, finding.rule));
    if (!lk_records_check(&finding.context.summary->records, kept))
        return;
    finding.jobs = ++kept->jobs;
    if (finding.tally.seconds > kept->tally.seconds)
        *kept = finding;
}

static void check_job(struct finding_search *search, struct lk_rule_context *context)
{
    struct lk_tally tallies[LK_RULE_COUNT] = {0};
    double least_seconds = seconds_for(context->job, search->least_stake);
    if (context->job->io_time >= least_seconds)
        check_files(search, context, tallies);
    lk_divide_mpi_time(context);
    double ranks = context->job->has_ranks ? (double)context->job->ranks : 1;
    uint64_t found = 0;
    for (size_t rule = 0; rule < LK_RULE_COUNT; rule++) {
        if (lk_finding_rules[rule]->check_job) {
            struct lk_match match = lk_no_match;
            double seconds = 0;
            if (lk_finding_rules[rule]->check_job(context, &match, &seconds))
                tallies[rule] =
                    (struct lk_tally){seconds, seconds * match.gain, match.count, match.whole, .bytes = match.bytes};
        }
        found |= (uint64_t)is_enough(lk_finding_rules[rule], &tallies[rule], ranks, least_seconds) << rule;
    }
    size_t scope = search->keeps_each_job ? (size_t)(context->job - context->summary->jobs) : context->job->component;
    struct lk_ranking rankings[LK_RULE_COUNT];
    lk_rank_causes(context, tallies, found, rankings);
    for (size_t rule = 0; rule < LK_RULE_COUNT; rule++)
        if (found >> rule & 1)
            keep(search, (struct kept_finding){*context, tallies[rule], rankings[rule], scope, .rule = rule});
}

static void gather_contents(struct lk_summary *summary, struct lk_map *all)
{
    LK_EACH(const struct lk_variable, variable, summary->variables.in_files) {
        if (variable->fill_bytes <= 0 && variable->filters <= 0)
            continue;
        struct lk_file_contents *contents =
            LK_MAP_ENTRY(*all, struct lk_file_contents, lk_key_pair(variable->job, variable->file));
        if (!lk_records_check(&summary->records, contents))
            return;
        contents->has_filters |= variable->filters > 0;
        if (variable->fill_bytes > 0) {
            double wasted = fmin(variable->fill_bytes, lk_or_zero(variable->bytes[LEKHA_WRITE]));
            contents->fill_bytes += variable->fill_bytes;
            contents->wasted_bytes += wasted;
            contents->wasted_seconds += lk_or_zero(variable->fill_seconds) * wasted / variable->fill_bytes;
        }
    }
}

/* The items of every list that is sliced by job begin with the number of their job. */
static uint64_t job_of(const void *item)
{
    uint64_t job;
    memcpy(&job, item, sizeof job);
    return job;
}

_Static_assert(sizeof(size_t) == sizeof(uint64_t), "some items hold their job as a size_t");

static int by_job(const void *left, const void *right)
{
    const void *a = *(const void *const *)left, *b = *(const void *const *)right;
    return LK_COMPARE(job_of(a), job_of(b)) ?: LK_COMPARE(a, b);
}

/* Returns pointers to the items in order of job, and then NULL; or NULL if memory ran out. */
static const void **list_by_job(struct lk_summary *summary, const struct lk_buffer *items, size_t size)
{
    size_t count = items->size / size;
    const void **list = calloc(count + 1, sizeof *list);
    if (!lk_records_check(&summary->records, list))
        return NULL;
    for (size_t i = 0; i < count; i++)
        list[i] = items->bytes + i * size;
    if (summary->job_count > 1)
        qsort(list, count, sizeof *list, by_job);
    return list;
}

/* Moves a slice on to the items of the next job. */
static void advance(struct lk_job_slice *slice, size_t job)
{
    slice->items += slice->count;
    for (slice->count = 0; slice->items[slice->count] && job_of(slice->items[slice->count]) == job;)
        slice->count++;
}

/*
 * The findings of a component may come from different jobs, in which the causes differ. A consequence stays one only
 * if its cause is a root cause in that cause's own worst job.
 */
static void link_causes(struct lk_map *kept)
{
    LK_EACH(struct kept_finding, finding, kept->items) {
        const struct kept_finding *cause =
            finding->ranking.cause < 0 ? NULL
                                       : LK_MAP_FIND(*kept, struct kept_finding,
                                                     lk_key_pair(finding->scope, (uint64_t)finding->ranking.cause));
        finding->root = cause && cause->ranking.cause < 0 ? cause : finding;
        if (cause && finding->root == finding)
            finding->ranking.saving = finding->tally.saving;
    }
}

static int compare_savings(const struct kept_finding *a, const struct kept_finding *b)
{
    return LK_COMPARE(b->ranking.saving, a->ranking.saving) ?: LK_COMPARE(a->rule, b->rule) ?: LK_COMPARE(a, b);
}

static int causes_first(const void *left, const void *right, void *keeps_each_job)
{
    const struct kept_finding *a = *(const void *const *)left, *b = *(const void *const *)right;
    if (*(const bool *)keeps_each_job && a->scope != b->scope)
        return LK_COMPARE(a->scope, b->scope);
    return compare_savings(a->root, b->root) ?: LK_COMPARE(b->root == b, a->root == a)
               ?: LK_COMPARE(b->tally.seconds, a->tally.seconds)
                  ?: LK_COMPARE(a->rule, b->rule);
}

static void list_findings(struct lk_summary *summary, struct finding_search *search, struct lk_buffer *findings)
{
    size_t count = search->kept.keys.count;
    struct kept_finding **order = calloc(count + 1, sizeof(struct kept_finding *));
    if (!lk_records_check(&summary->records, order))
        return;
    link_causes(&search->kept);
    for (size_t i = 0; i < count; i++)
        order[i] = &LK_MAP_ITEMS(search->kept, struct kept_finding)[i];
    qsort_r(order, count, sizeof(struct kept_finding *), causes_first, &search->keeps_each_job);
    for (size_t i = 0, root = 0; i < count; i++) {
        struct kept_finding *kept = order[i];
        const struct lk_job_summary *job = kept->context.job;
        root = kept->root == kept ? i : root;
        struct lk_finding finding = {
            .kind = lk_finding_rules[kept->rule]->kind,
            .title = lk_finding_rules[kept->rule]->title,
            .job = (size_t)(job - summary->jobs),
            .jobs = kept->jobs,
            .seconds = kept->tally.seconds,
            .share = job->run_time > 0 ? fmin(kept->tally.seconds / job->run_time, 1) : LK_UNKNOWN,
            .saving = kept->ranking.saving,
            .cause = root == i ? -1 : (ssize_t)root,
            .is_estimate = lk_finding_rules[kept->rule]->is_estimate,
            .is_resolved = root != i && kept->ranking.saving < seconds_for(job, LK_USUAL_LEAST_STAKE),
        };
        lk_describe_finding(lk_finding_rules[kept->rule], &kept->context, &kept->tally, &finding);
        lk_records_check(&summary->records, lk_buffer_add(findings, &finding, sizeof finding));
    }
    free(order);
}

static enum lekha_status find(struct lk_summary *summary, struct finding_search search, struct lk_buffer *findings)
{
    const void **lists[] = {
        list_by_job(summary, &summary->files.items, sizeof(struct lk_job_file)),
        list_by_job(summary, &summary->job_items[LK_SITES].rows.items, sizeof(struct lk_item)),
        list_by_job(summary, &summary->variables.in_files, sizeof(struct lk_variable)),
        list_by_job(summary, &summary->file_details.lookups, sizeof(struct lk_folder_lookups)),
    };
    struct lk_rule_context context = {summary,
                                      .contents = &search.contents,
                                      &search.late_times,
                                      .files.items = lists[0],
                                      .mpi_calls.items = lists[1],
                                      .variables.items = lists[2],
                                      .folders.items = lists[3]};
    *findings = (struct lk_buffer){0};
    gather_contents(summary, &search.contents);
    for (size_t job = 0; job < summary->job_count && !summary->records.status; job++) {
        context.job = &summary->jobs[job];
        advance(&context.files, job);
        advance(&context.mpi_calls, job);
        advance(&context.variables, job);
        advance(&context.folders, job);
        check_job(&search, &context);
    }
    if (!summary->records.status)
        list_findings(summary, &search, findings);
    for (size_t i = 0; i < LK_COUNT_OF(lists); i++)
        free(lists[i]);
    lk_map_free(&search.kept);
    lk_map_free(&search.contents);
    lk_map_free(&search.late_times.seconds);
    return summary->records.status;
}

enum lekha_status lk_findings_find(struct lk_summary *summary, double least_stake, struct lk_buffer *findings)
{
    return find(summary, (struct finding_search){.least_stake = least_stake}, findings);
}

enum lekha_status lk_findings_of_each_job(struct lk_summary *summary, double least_stake, struct lk_buffer *findings)
{
    return find(summary, (struct finding_search){.least_stake = least_stake, .keeps_each_job = true}, findings);
}
