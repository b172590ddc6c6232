/* The rules that judge one file at a time. */
#include "query/catalog/modules.h"
#include "report/findings/rules.h"

#define KIB 1024.0
#define MIB (1024 * KIB)
#define CALL_COST MIB /* A call is taken to cost as much time as moving this many bytes. */
#define LARGE_FILE (256 * MIB)

enum { MANY_CALLS = 1000, SOME_CALLS = 100, MANY_RANKS = 16 };

static const char *const verbs[LK_SIDES] = {"reads", "writes"}, *const participles[LK_SIDES] = {"read", "written"};
static const char tune_mpiio[] =
    "Collective MPI-IO made these calls, as it does to fill holes: access the file without "
    "holes, or try the hints cb_buffer_size and romio_ds_write.";
static const struct lk_charge blameless;

static const struct lk_use *through(const struct lk_case *job, const struct lk_file *file, enum lk_interface interface)
{
    return lk_use_of(job->summary->evidence, file, interface);
}

static const struct lk_use *system_calls(const struct lk_case *job, const struct lk_file *file)
{
    return through(job, file, LK_POSIX) ?: through(job, file, LK_DFS);
}

static bool lies_under_mpiio(const struct lk_case *job, const struct lk_use *use)
{
    const struct lk_use *above =
        through(job, &LK_ITEMS(job->summary->evidence->files, struct lk_file)[use->file], LK_MPIIO);
    return above && above->sums[LK_COLLECTIVE] > above->sums[LK_INDEPENDENT];
}

static double sum(const struct lk_use *use, int which)
{
    return use ? lk_or_zero(use->sums[which]) : 0;
}

static double both(const struct lk_use *use, enum lk_sum which)
{
    return use ? lk_both_sides(&use->sums[which]) : 0;
}

static double part_of(const struct lk_use *use, double seconds)
{
    return seconds > 0 ? seconds / lk_use_time(use) : 0;
}

/* The part of the use's time that the fixed cost of `count` of one side's calls takes. */
static struct lk_charge charge_calls(const struct lk_use *use, int side, double count)
{
    double calls = sum(use, LK_CALLS + side), bytes = sum(use, LK_BYTES + side);
    double seconds = sum(use, LK_TIME + side) - (side == LEKHA_WRITE ? sum(use, LK_SYNC_TIME) : 0);
    return (struct lk_charge){use, part_of(use, seconds * count / fmax(count, calls + bytes / CALL_COST)), count,
                              fmax(count, calls), bytes};
}

static void describe_calls(const struct lk_case *job, const struct lk_charge *total, int side, const char *fault,
                           struct lk_finding *finding)
{
    finding->text =
        lk_summary_text(job->summary, "%s of %s %s %s; the mean size is %s.", lk_as_count(total->count).text,
                        lk_as_count(total->whole).text, side < 0 ? "reads and writes" : verbs[side], fault,
                        lk_as_bytes(total->bytes / total->whole).text);
    lk_add_number(finding, "calls", total->count);
    lk_add_number(finding, "all_calls", total->whole);
    lk_add_number(finding, "bytes", total->bytes);
}

/* A small file cannot be read in large pieces, so a few small calls for each open are no fault. */
static struct lk_charge judge_small(const struct lk_case *job, const struct lk_file *file, int side)
{
    const struct lk_use *use = system_calls(job, file);
    double small = sum(use, LK_SMALL + side);
    return small > 4 * sum(use, LK_OPENS) && small > 0.1 * sum(use, LK_CALLS + side) ? charge_calls(use, side, small)
                                                                                     : blameless;
}

static void describe_small(const struct lk_case *job, const struct lk_charge *total, int side,
                           struct lk_finding *finding)
{
    describe_calls(job, total, side, "were of 100 KiB or less", finding);
    bool is_shared = total->use->workers > 1 && job->job->row->ranking == LEKHA_RANKED_BY_MPI;
    finding->remedy = lies_under_mpiio(job, total->use) ? tune_mpiio
                      : is_shared ? "Gather the ranks' pieces into calls of 1 MiB or more, as collective MPI-IO does."
                      : side == LEKHA_READ ? "Read 1 MiB or more at a time, and serve the small reads from memory."
                                           : "Buffer the data, and write 1 MiB or more at a time.";
}

/* The first call after an open follows nothing, so it never counts as sequential. */
static struct lk_charge judge_random(const struct lk_case *job, const struct lk_file *file, int side)
{
    const struct lk_use *use = through(job, file, LK_POSIX);
    if (!use || use->sums[LK_SEQUENTIAL + side] < 0)
        return blameless;
    double calls = sum(use, LK_CALLS + side);
    double jumps = calls - sum(use, LK_SEQUENTIAL + side) - fmax(sum(use, LK_OPENS), use->ranks);
    return jumps > 0.2 * calls ? charge_calls(use, side, jumps) : blameless;
}

static void describe_random(const struct lk_case *job, const struct lk_charge *total, int side,
                            struct lk_finding *finding)
{
    describe_calls(job, total, side, "went back in the file", finding);
    finding->remedy = side == LEKHA_READ ? "Sort the reads by offset, or load the file once and pick from memory."
                                         : "Sort the writes by offset, or build the data in memory and write it once.";
}

/* Alignment costs where writers contend for the blocks or stripes at their edges. */
static struct lk_charge judge_unaligned(const struct lk_case *job, const struct lk_file *file, int side)
{
    const struct lk_use *use = through(job, file, LK_POSIX);
    double calls = both(use, LK_CALLS), unaligned = fmin(sum(use, LK_UNALIGNED), calls);
    if (!use || use->workers < 2 || (use->movers[side] >= 0 && use->movers[side] < 2) || unaligned <= 0.5 * calls)
        return blameless;
    struct lk_charge charge = charge_calls(use, side, sum(use, LK_CALLS + side) * unaligned / calls);
    return (struct lk_charge){use, charge.part, unaligned, calls, both(use, LK_BYTES)};
}

static void describe_unaligned(const struct lk_case *job, const struct lk_charge *total, int side,
                               struct lk_finding *finding)
{
    (void)side;
    describe_calls(job, total, -1, "began inside a block of a file that several ranks write", finding);
    finding->remedy = "Give each rank whole blocks or stripes: pad the records, call H5Pset_alignment, or write "
                      "collectively.";
}

static struct lk_charge judge_streams(const struct lk_case *job, const struct lk_file *file, int side)
{
    (void)side;
    const struct lk_use *use = through(job, file, LK_STDIO);
    double calls = both(use, LK_CALLS), bytes = both(use, LK_BYTES);
    if (calls < MANY_CALLS || bytes / calls >= KIB)
        return blameless;
    return (struct lk_charge){use, part_of(use, both(use, LK_TIME)), calls, calls, bytes};
}

static void describe_streams(const struct lk_case *job, const struct lk_charge *total, int side,
                             struct lk_finding *finding)
{
    (void)side;
    finding->text = lk_summary_text(job->summary, "%s went through STDIO in %s calls of %s on average.",
                                    lk_as_bytes(total->bytes).text, lk_as_count(total->count).text,
                                    lk_as_bytes(total->bytes / total->count).text);
    finding->remedy =
        "Move bulk data as binary blocks, flush less often, and give the stream a larger buffer (setvbuf).";
    lk_add_number(finding, "calls", total->count);
    lk_add_number(finding, "bytes", total->bytes);
}

/* A collective open also waits for late ranks, so only the lowest layer's time is surely the file system's. */
static struct lk_charge judge_metadata(const struct lk_case *job, const struct lk_file *file, int side)
{
    (void)side;
    const struct lk_use *use = system_calls(job, file), *stream = through(job, file, LK_STDIO);
    if (sum(stream, LK_METADATA_TIME) > sum(use, LK_METADATA_TIME))
        use = stream;
    if (!use)
        return blameless;
    double opens = sum(use, LK_OPENS);
    return (struct lk_charge){use, part_of(use, sum(use, LK_METADATA_TIME)), opens + sum(use, LK_METADATA_CALLS), opens,
                              0};
}

static void describe_metadata(const struct lk_case *job, const struct lk_charge *total, int side,
                              struct lk_finding *finding)
{
    (void)side;
    double files = (double)finding->culprit_count;
    finding->text = lk_summary_text(job->summary, "%s opens and %s other metadata calls went to %s file%s.",
                                    lk_as_count(total->whole).text, lk_as_count(total->count - total->whole).text,
                                    lk_as_count(files).text, files == 1 ? "" : "s");
    finding->remedy = files >= SOME_CALLS && total->whole < 4 * files
                          ? "Use fewer and larger files, or keep the small ones on node-local storage."
                          : "Open each file once and keep it open; let one rank look things up and tell the others.";
    lk_add_number(finding, "calls", total->count);
    lk_add_number(finding, "opens", total->whole);
    if (total->count < MANY_CALLS && finding->seconds < 1)
        finding->seconds = 0;
}

/* Darshan counts a sync as write time, and gives it no timer of its own. */
static struct lk_charge judge_syncs(const struct lk_case *job, const struct lk_file *file, int side)
{
    const struct lk_use *use = through(job, file, LK_POSIX);
    double syncs = sum(use, LK_SYNCS), writes = sum(use, LK_CALLS + side), bytes = sum(use, LK_BYTES + side);
    if (!syncs || bytes / syncs >= 16 * MIB)
        return blameless;
    double seconds =
        use->sums[LK_SYNC_TIME] >= 0 ? use->sums[LK_SYNC_TIME] : sum(use, LK_TIME + side) * syncs / (syncs + writes);
    return (struct lk_charge){use, part_of(use, seconds), syncs, writes, bytes};
}

static void describe_syncs(const struct lk_case *job, const struct lk_charge *total, int side,
                           struct lk_finding *finding)
{
    (void)side;
    finding->text =
        lk_summary_text(job->summary, "%s syncs followed %s writes, one for each %s.", lk_as_count(total->count).text,
                        lk_as_count(total->whole).text, lk_as_bytes(total->bytes / total->count).text);
    finding->remedy = "Call fsync once for each checkpoint or batch, not for each record.";
    lk_add_number(finding, "syncs", total->count);
    lk_add_number(finding, "bytes", total->bytes);
}

/* More bytes than the file holds below its highest offset. Darshan takes each append to begin at 0. */
static struct lk_charge judge_repeats(const struct lk_case *job, const struct lk_file *file, int side)
{
    const struct lk_use *use = system_calls(job, file), *stream = through(job, file, LK_STDIO);
    if (sum(stream, LK_BYTES + side) > sum(use, LK_BYTES + side))
        use = stream;
    double bytes = sum(use, LK_BYTES + side), extent = sum(use, LK_EXTENT + side) + 1;
    bool may_append = side == LEKHA_WRITE && lk_job_is_from(job->job->row, "darshan") && !through(job, file, LK_MPIIO);
    if (extent <= 1 || bytes < 2 * extent * (may_append ? fmax(sum(use, LK_OPENS), 1) : 1))
        return blameless;
    return (struct lk_charge){use, part_of(use, sum(use, LK_TIME + side) * (1 - extent / bytes)), bytes - extent,
                              extent, bytes};
}

static void describe_repeats(const struct lk_case *job, const struct lk_charge *total, int side,
                             struct lk_finding *finding)
{
    finding->text = lk_summary_text(job->summary, "%s were %s in a span of only %s: each byte about %s times.",
                                    lk_as_bytes(total->bytes).text, participles[side], lk_as_bytes(total->whole).text,
                                    lk_as_count(total->bytes / total->whole).text);
    finding->remedy = side == LEKHA_WRITE && lies_under_mpiio(job, total->use) ? tune_mpiio
                      : side == LEKHA_WRITE     ? "Keep the changing data in memory, and write its final state."
                      : total->use->workers > 1 ? "Read the data on one rank and broadcast it, or copy it to each node."
                                                : "Read the data once, and keep it in memory.";
    lk_add_number(finding, "bytes", total->bytes);
    lk_add_number(finding, "extent", total->whole);
}

/* A few large independent calls lose nothing. */
static struct lk_charge judge_independent(const struct lk_case *job, const struct lk_file *file, int side)
{
    (void)side;
    const struct lk_use *use = through(job, file, LK_MPIIO);
    double calls = both(use, LK_CALLS), alone = sum(use, LK_INDEPENDENT), bytes = both(use, LK_BYTES);
    if (!use || use->workers < 2 || alone <= 0.5 * calls || bytes / calls >= 4 * MIB)
        return blameless;
    return (struct lk_charge){use, part_of(use, both(use, LK_TIME) * alone / (calls + bytes / CALL_COST)), alone, calls,
                              bytes};
}

static void describe_independent(const struct lk_case *job, const struct lk_charge *total, int side,
                                 struct lk_finding *finding)
{
    (void)side;
    describe_calls(job, total, -1, "of MPI-IO on shared files were independent", finding);
    finding->remedy = "Use the collective calls (MPI_File_write_at_all); in HDF5, H5Pset_dxpl_mpio with "
                      "H5FD_MPIO_COLLECTIVE.";
}

const struct lk_stripe_component *lk_striping_of(const struct lk_case *job, const struct lk_use *use)
{
    const struct lk_evidence *evidence = job->summary->evidence;
    const struct lk_lustre_layout *layout =
        lk_layout_of(&evidence->layouts, LK_ITEMS(evidence->files, struct lk_file)[use->file].id);
    double last = fmax(sum(use, LK_EXTENT), sum(use, LK_EXTENT + 1));
    for (size_t i = 0; layout && i < layout->component_count; i++) {
        const struct lk_stripe_component *component =
            &LK_ITEMS(evidence->layouts.components, struct lk_stripe_component)[layout->first_component + i];
        if (component->end < 0 || last < (double)component->end)
            return component;
    }
    return NULL;
}

static struct lk_charge judge_stripes(const struct lk_case *job, const struct lk_file *file, int side)
{
    (void)side;
    const struct lk_use *use = through(job, file, LK_POSIX), *above = through(job, file, LK_MPIIO) ?: use;
    double size = fmax(sum(use, LK_EXTENT), sum(use, LK_EXTENT + 1)) + 1;
    if (!use || above->workers < 2 || size < LARGE_FILE || both(use, LK_BYTES) < LARGE_FILE)
        return blameless;
    const struct lk_stripe_component *striping = lk_striping_of(job, use);
    if (!striping || striping->stripe_count != 1)
        return blameless;
    return (struct lk_charge){above, part_of(above, both(above, LK_TIME)), 1, size, both(use, LK_BYTES)};
}

static void describe_stripes(const struct lk_case *job, const struct lk_charge *total, int side,
                             struct lk_finding *finding)
{
    (void)side;
    finding->text = lk_summary_text(job->summary, "%s ranks moved %s through %s of %s with a stripe count of 1.",
                                    lk_as_count(total->use->ranks).text, lk_as_bytes(total->bytes).text,
                                    total->count > 1 ? "files" : "a file", lk_as_bytes(total->whole).text);
    finding->remedy = "Stripe its folder first (lfs setstripe -c 16 FOLDER), or set the MPI-IO hint striping_factor.";
    lk_add_number(finding, "ranks", total->use->ranks);
    lk_add_number(finding, "bytes", total->bytes);
    lk_add_number(finding, "size", total->whole);
}

/* An aggregator for each node is usual. Where the nodes are not known, only a single one is surely too few. */
static struct lk_charge judge_aggregators(const struct lk_case *job, const struct lk_file *file, int side)
{
    (void)side;
    const struct lk_use *use = through(job, file, LK_POSIX), *above = through(job, file, LK_MPIIO);
    double hosts = (double)job->summary->evidence->jobs[job->number].hosts;
    if (!use || !above || !sum(above, LK_COLLECTIVE) || both(use, LK_BYTES) < LARGE_FILE)
        return blameless;
    double enough = hosts ? fmin(hosts, above->workers) : above->workers >= 4 * MANY_RANKS ? 2 : 1;
    if (2 * use->workers > enough)
        return blameless;
    return (struct lk_charge){use, part_of(use, both(use, LK_TIME) * (1 - use->workers / fmax(hosts, above->workers))),
                              1, 0, both(use, LK_BYTES)};
}

static void describe_aggregators(const struct lk_case *job, const struct lk_charge *total, int side,
                                 struct lk_finding *finding)
{
    (void)side;
    const struct lk_use *use = total->use;
    finding->text = lk_summary_text(job->summary,
                                    "Collective I/O went through %s of %s ranks: rank %jd alone moved %s of %s, in %s.",
                                    lk_as_count(use->workers).text, lk_as_count((double)job->job->ranks).text,
                                    (intmax_t)use->slowest.rank, lk_as_bytes(use->slowest.bytes).text,
                                    lk_as_bytes(both(use, LK_BYTES)).text, lk_as_seconds(use->slowest.time).text);
    finding->remedy = "Raise the MPI-IO hint cb_nodes to the number of nodes. On Lustre it follows the stripe count.";
    lk_add_number(finding, "aggregators", use->workers);
    lk_add_number(finding, "rank", (double)use->slowest.rank);
    lk_add_number(finding, "rank_bytes", use->slowest.bytes);
    lk_add_number(finding, "bytes", both(use, LK_BYTES));
}

/* Among the ranks that moved data. One that only opened the file is no part of its balance. */
static struct lk_charge judge_shares(const struct lk_case *job, const struct lk_file *file, int side)
{
    (void)side;
    const struct lk_use *use = through(job, file, LK_MPIIO) ?: system_calls(job, file);
    if (!use || use->workers < 2 || job->job->row->ranking == LEKHA_RANKED_BY_START)
        return blameless;
    double bytes = both(use, LK_BYTES), mean_time = use->workers_time / use->workers;
    if (use->slowest.bytes < 1.5 * bytes / use->workers || use->slowest.time < 1.5 * mean_time)
        return blameless;
    return (struct lk_charge){use, 1 - mean_time / use->slowest.time, 1, 0, bytes};
}

static void describe_shares(const struct lk_case *job, const struct lk_charge *total, int side,
                            struct lk_finding *finding)
{
    (void)side;
    const struct lk_use *use = total->use;
    double mean = both(use, LK_BYTES) / use->workers;
    finding->text =
        lk_summary_text(job->summary, "Rank %jd moved %s of a file whose %s readers and writers average %s.",
                        (intmax_t)use->slowest.rank, lk_as_bytes(use->slowest.bytes).text,
                        lk_as_count(use->workers).text, lk_as_bytes(mean).text);
    finding->remedy = "Divide the file evenly among the ranks, or let collective MPI-IO do so.";
    lk_add_number(finding, "rank", (double)use->slowest.rank);
    lk_add_number(finding, "rank_bytes", use->slowest.bytes);
    lk_add_number(finding, "mean_bytes", mean);
    lk_add_number(finding, "ranks", use->workers);
}

const struct lk_file_rule lk_file_rules[] = {
    {"small_reads", "Small reads", LEKHA_READ, MANY_CALLS, judge_small, describe_small},
    {"small_writes", "Small writes", LEKHA_WRITE, MANY_CALLS, judge_small, describe_small},
    {"random_reads", "Random reads", LEKHA_READ, MANY_CALLS, judge_random, describe_random},
    {"random_writes", "Random writes", LEKHA_WRITE, MANY_CALLS, judge_random, describe_random},
    {"unaligned", "Unaligned writes to a shared file", LEKHA_WRITE, SOME_CALLS, judge_unaligned, describe_unaligned},
    {"small_stream_calls", "Bulk data in small stream calls", 0, MANY_CALLS, judge_streams, describe_streams},
    {"metadata", "Heavy metadata work", 0, 1, judge_metadata, describe_metadata},
    {"frequent_syncs", "Frequent syncs", LEKHA_WRITE, SOME_CALLS, judge_syncs, describe_syncs},
    {"repeated_reads", "Repeated reads", LEKHA_READ, MIB, judge_repeats, describe_repeats},
    {"repeated_writes", "Repeated writes", LEKHA_WRITE, MIB, judge_repeats, describe_repeats},
    {"independent_mpiio", "Independent MPI-IO", 0, SOME_CALLS, judge_independent, describe_independent},
    {"one_stripe", "A large shared file on one stripe", 0, 1, judge_stripes, describe_stripes},
    {"few_aggregators", "Imbalance: too few aggregators", 0, 1, judge_aggregators, describe_aggregators},
    {"file_imbalance", "Imbalance on a shared file", 0, 1, judge_shares, describe_shares},
    {0},
};
