/* The rules about how the I/O is spread over ranks and storage targets. */
#include "report/findings/rules.h"

#define UNEVEN 1.5
#define LARGE_FILE (256 * LK_MIB)
#define SPREADING_GAIN 0.75 /* Storage seldom gets faster in step with the ranks that use it. */

/* Seconds. Smaller differences come from scheduling alone, above all where the ranks move the same bytes. */
#define LEAST_IMBALANCE 0.1
#define LEAST_STRAGGLING 1.0

enum { ADVISED_STRIPES = 16, RANKS_OF_A_LARGE_NODE = 64 };

/* Others wait for a rank that has more I/O to do. */
#define EFFECTS_IN_MPI (LK_RULE_BIT(load_imbalance) | LK_RULE_BIT(mpi_wait))
#define EFFECTS_ON_RANKS (LK_RULE_BIT(imbalance) | LK_RULE_BIT(straggler) | EFFECTS_IN_MPI)

/* The striping of the file's last used byte; NULL if it is not known. */
static const struct lk_stripe_component *striping_of(const struct lk_rule_context *context,
                                                     const struct lk_file_costs *file)
{
    const struct lk_layouts *layouts = &context->summary->layouts;
    const struct lk_lustre_layout *layout = lk_layout_of(layouts, file->file->id);
    double extent = lk_extent(file->system);
    for (size_t i = 0; layout && i < layout->component_count; i++) {
        const struct lk_stripe_component *component =
            &LK_ITEMS(layouts->components, struct lk_stripe_component)[layout->first_component + i];
        if (component->end < 0 || extent <= (double)component->end)
            return component;
    }
    return NULL;
}

static void claim_transfers(struct lk_match *match, double part)
{
    lk_claim(match, LK_COST_READING, LK_COST_SYNCING, part);
    match->parts[LK_COST_MPIIO_TRANSFERS] = part;
}

/*
 * MPI-IO tells the size of a file whose system calls are missing from an incomplete log. More stripes raise the
 * bandwidth, and so do not help with the time that goes to the fixed cost of small calls.
 */
static bool check_stripes(const struct lk_rule_context *context, const struct lk_file_costs *file,
                          struct lk_match *match)
{
    const struct lk_file_use *calls = file->mpiio ?: file->system, *lowest = file->system;
    if (!calls || calls->workers < 2)
        return false;
    double size = lk_extent(lowest);
    if (file->mpiio && 2 * lk_measure_both(lowest, LK_ROLE_BYTES_READ) < lk_measure_both(calls, LK_ROLE_BYTES_READ)) {
        lowest = calls;
        size = fmax(size, fmax(lk_measure(calls, LK_ROLE_BYTES_READ), lk_measure(calls, LK_ROLE_BYTES_WRITTEN)));
    }
    double bytes = lk_measure_both(lowest, LK_ROLE_BYTES_READ);
    const struct lk_stripe_component *striping = fmin(size, bytes) < LARGE_FILE ? NULL : striping_of(context, file);
    if (!striping || striping->stripe_count != 1)
        return false;
    claim_transfers(match, 1);
    match->gain = (1 - 1 / fmin(calls->workers, ADVISED_STRIPES)) *
                  (1 - lk_fixed_cost_part(lk_measure_both(lowest, LK_ROLE_SMALL_READS),
                                          lk_measure_both(lowest, LK_ROLE_READS), bytes));
    lk_set_amounts(match, 1, size, bytes);
    return true;
}

static void describe_stripes(const struct lk_description *about)
{
    const struct lk_tally *tally = about->tally;
    double ranks = (tally->worst.mpiio ?: tally->worst.system)->ranks;
    lk_set_text(about, "%s ranks moved %s through %s of %s with a stripe count of 1.", lk_as_count(ranks).text,
                lk_as_bytes(tally->bytes).text, tally->count > 1 ? "files" : "a file", lk_as_bytes(tally->whole).text);
    lk_set_remedy(about, "Stripe the folder before the file is made (lfs setstripe -c %d FOLDER)%s.", ADVISED_STRIPES,
                  tally->costs[LK_COST_READING] > tally->costs[LK_COST_WRITING] && !tally->worst.mpiio
                      ? ", or restripe an existing file with lfs migrate"
                  : tally->worst.mpiio ? ", or set the MPI-IO hint striping_factor"
                                       : "");
    lk_add_number(about, "ranks", ranks);
    lk_add_number(about, "bytes", tally->bytes);
    lk_add_number(about, "size", tally->whole);
}

const struct lk_finding_rule lk_rule_one_stripe = {"one_stripe",
                                                   "A large shared file on one stripe",
                                                   .least_count = 1,
                                                   .effects = LK_RULE_BIT(few_aggregators),
                                                   .check_file = check_stripes,
                                                   .describe = describe_stripes};

/* An aggregator for each node is usual. Where the nodes are not known, only a single one is surely too few. */
static bool check_aggregators(const struct lk_rule_context *context, const struct lk_file_costs *file,
                              struct lk_match *match)
{
    double hosts = (double)context->job->hosts, bytes = lk_measure_both(file->system, LK_ROLE_BYTES_READ);
    if (bytes < LARGE_FILE || !lk_measure(file->mpiio, LK_ROLE_COLLECTIVE) || context->job->lacks_ranks ||
        (context->job->lacks_system_calls && 2 * bytes < lk_measure_both(file->mpiio, LK_ROLE_BYTES_READ)))
        return false;
    double members = file->mpiio->workers, aggregators = file->system->workers;
    if (2 * aggregators > (hosts ? fmin(hosts, members) : members >= RANKS_OF_A_LARGE_NODE ? 2 : 1))
        return false;
    lk_claim(match, LK_COST_READING, LK_COST_WRITING, 1 - aggregators / fmax(hosts, members));
    match->gain = SPREADING_GAIN;
    lk_set_amounts(match, 1, 0, bytes);
    return true;
}

static void describe_aggregators(const struct lk_description *about)
{
    const struct lk_file_use *use = about->tally->worst.system;
    double bytes = lk_measure_both(use, LK_ROLE_BYTES_READ);
    lk_set_text(about, "Collective I/O went through %s of %s ranks: rank %jd alone moved %s of %s, in %s.",
                lk_as_count(use->workers).text, lk_as_count((double)about->context->job->ranks).text,
                (intmax_t)use->slowest.rank, lk_as_bytes(use->slowest.bytes).text, lk_as_bytes(bytes).text,
                lk_as_seconds(use->slowest.time).text);
    lk_set_remedy(about,
                  "Raise the MPI-IO hint cb_nodes to the number of nodes. On Lustre it follows the stripe count.");
    lk_add_number(about, "aggregators", use->workers);
    lk_add_number(about, "rank", (double)use->slowest.rank);
    lk_add_number(about, "rank_bytes", use->slowest.bytes);
    lk_add_number(about, "bytes", bytes);
}

const struct lk_finding_rule lk_rule_few_aggregators = {
    "few_aggregators",           "Imbalance: too few aggregators", .least_count = 1,
    .effects = EFFECTS_ON_RANKS, .check_file = check_aggregators,  .describe = describe_aggregators};

/* Processes that are numbered by their start need not be alike, and a part of a job says nothing of its balance. */
static bool has_balance(const struct lk_job_summary *job)
{
    return job->has_ranks && job->ranks > 1 && !job->lacks_ranks && !job->is_cut;
}

/* Among the ranks that moved data. One that only opened the file is no part of its balance. */
static bool check_shares(const struct lk_rule_context *context, const struct lk_file_costs *file,
                         struct lk_match *match)
{
    const struct lk_file_use *use = file->mpiio ?: file->system;
    if (!use || use->workers < 2 || !has_balance(context->job))
        return false;
    double bytes = lk_measure_both(use, LK_ROLE_BYTES_READ), mean_time = use->workers_time / use->workers;
    if (use->slowest.bytes < UNEVEN * bytes / use->workers || use->slowest.time < UNEVEN * mean_time)
        return false;
    lk_claim(match, 0, LK_COST_MPIIO_METADATA, 1 - mean_time / use->slowest.time);
    match->gain = SPREADING_GAIN;
    lk_set_amounts(match, 1, 0, bytes);
    return true;
}

static void describe_shares(const struct lk_description *about)
{
    const struct lk_file_use *use = about->tally->worst.mpiio ?: about->tally->worst.system;
    double mean = lk_measure_both(use, LK_ROLE_BYTES_READ) / use->workers;
    lk_set_text(about, "Rank %jd moved %s of a file whose %s readers and writers average %s.",
                (intmax_t)use->slowest.rank, lk_as_bytes(use->slowest.bytes).text, lk_as_count(use->workers).text,
                lk_as_bytes(mean).text);
    lk_set_remedy(about, "Divide the file evenly among the ranks.");
    lk_add_number(about, "rank", (double)use->slowest.rank);
    lk_add_number(about, "rank_bytes", use->slowest.bytes);
    lk_add_number(about, "mean_bytes", mean);
    lk_add_number(about, "ranks", use->workers);
}

const struct lk_finding_rule lk_rule_file_imbalance = {"file_imbalance",           "Imbalance on a shared file",
                                                       .least_count = 1,           .effects = EFFECTS_ON_RANKS,
                                                       .check_file = check_shares, .describe = describe_shares};

/* The rank with the most I/O time, beside the mean of the active ranks, or of all ranks if only few are active. */
struct io_balance {
    double time, mean_time, bytes, mean_bytes;
    bool is_uneven, are_few, has_more_bytes;
};

static struct io_balance judge_balance(const struct lk_rule_context *context)
{
    const struct lk_job_summary *job = context->job;
    const struct lk_rank_load *slowest = &job->slowest_io;
    if (!has_balance(job) || context->summary->lacks_files || job->active_ranks <= 0 || slowest->rank < 0 ||
        lk_is_helper(job, slowest->rank))
        return (struct io_balance){0};
    bool are_few = 4 * job->active_ranks <= job->ranks || job->active_ranks == 1;
    double scale = are_few ? 1 : (double)job->ranks / (double)job->active_ranks;
    struct io_balance balance = {lk_elapsed_io(&slowest->elapsed), lk_elapsed_io(&job->mean.elapsed) * scale,
                                 lk_both_directions(slowest->load.bytes),
                                 lk_both_directions(job->mean.load.bytes) * scale, .are_few = are_few};
    balance.has_more_bytes = are_few || !job->has_bytes || balance.bytes > UNEVEN * balance.mean_bytes;
    balance.is_uneven = balance.time > 0 && balance.time >= UNEVEN * balance.mean_time;
    return balance;
}

static bool check_imbalance(const struct lk_rule_context *context, struct lk_match *match, double *seconds)
{
    struct io_balance balance = judge_balance(context);
    match->gain = SPREADING_GAIN;
    *seconds = balance.time - balance.mean_time;
    return balance.is_uneven && balance.has_more_bytes;
}

static bool check_straggler(const struct lk_rule_context *context, struct lk_match *match, double *seconds)
{
    (void)match;
    struct io_balance balance = judge_balance(context);
    *seconds = balance.time - balance.mean_time;
    return balance.is_uneven && !balance.has_more_bytes;
}

static bool claim_slowest_rank(const struct lk_rule_context *context, const struct lk_file_costs *file,
                               struct lk_match *match)
{
    if (file->rank != context->job->slowest_io.rank)
        return false;
    struct io_balance balance = judge_balance(context);
    lk_claim(match, 0, LK_FILE_COSTS - 1, 1 - balance.mean_time / balance.time);
    match->gain = balance.has_more_bytes ? SPREADING_GAIN : 1;
    return true;
}

static struct io_balance describe_balance(const struct lk_description *about)
{
    const struct lk_job_summary *job = about->context->job;
    struct io_balance balance = judge_balance(about->context);
    lk_set_text(about, "Rank %jd spent %s in I/O against a mean of %s; %s of %s ranks are active.",
                (intmax_t)job->slowest_io.rank, lk_as_seconds(balance.time).text, lk_as_seconds(balance.mean_time).text,
                lk_as_count((double)job->active_ranks).text, lk_as_count((double)job->ranks).text);
    lk_add_number(about, "rank", (double)job->slowest_io.rank);
    lk_add_number(about, "rank_seconds", balance.time);
    lk_add_number(about, "mean_seconds", balance.mean_time);
    lk_add_number(about, "rank_bytes", job->has_bytes ? balance.bytes : LK_UNKNOWN);
    lk_add_number(about, "mean_bytes", job->has_bytes ? balance.mean_bytes : LK_UNKNOWN);
    lk_add_number(about, "active_ranks", (double)job->active_ranks);
    return balance;
}

static void describe_imbalance(const struct lk_description *about)
{
    if (describe_balance(about).are_few)
        about->finding->title = "Imbalance: few ranks do the I/O";
    lk_set_remedy(about, "Let each rank move its own part of the data%s, or overlap the I/O with computing.",
                  lk_uses_mpi(about->context->job) ? ", through MPI-IO or to a file of its own" : "");
}

const struct lk_finding_rule lk_rule_imbalance = {"imbalance",
                                                  "Imbalance among the ranks",
                                                  .least_seconds = LEAST_IMBALANCE,
                                                  .effects = EFFECTS_IN_MPI,
                                                  .check_file = claim_slowest_rank,
                                                  .check_job = check_imbalance,
                                                  .describe = describe_imbalance};

static void describe_straggler(const struct lk_description *about)
{
    const struct lk_file_costs *file = &about->tally->worst;
    const struct lk_stripe_component *striping = file->file ? striping_of(about->context, file) : NULL;
    describe_balance(about);
    if (striping && striping->target_count == 1)
        lk_set_remedy(about,
                      "It has no more data than the others. Its file lies on storage target %jd: have that checked.",
                      (intmax_t)LK_ITEMS(about->context->summary->layouts.targets, int64_t)[striping->first_target]);
    else
        lk_set_remedy(about, "It has no more data than the others: look for a slow node or storage target, or for lock "
                             "contention.");
}

const struct lk_finding_rule lk_rule_straggler = {"straggler",
                                                  "A straggler",
                                                  .least_seconds = LEAST_STRAGGLING,
                                                  .effects = EFFECTS_IN_MPI,
                                                  .check_file = claim_slowest_rank,
                                                  .check_job = check_straggler,
                                                  .describe = describe_straggler};
