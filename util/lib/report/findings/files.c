/* The rules that look at one file at a time. */
#include "query/catalog.h"
#include "report/findings/rules.h"

#define KIB 1024.0
#define MIB (1024 * KIB)
#define CALL_COST MIB /* A call is taken to cost as much time as moving this many bytes. */
#define LARGE_FILE (256 * MIB)

enum { MANY_CALLS = 1000, SOME_CALLS = 100, MANY_RANKS = 16 };

static const char *const verbs[LK_DIRECTIONS] = {"reads", "writes"};
static const char *const participles[LK_DIRECTIONS] = {"read", "written"};
static const char tune_mpiio[] =
    "Collective MPI-IO made these calls, as it does to fill holes: access the file without "
    "holes, or try the hints cb_buffer_size and romio_ds_write.";
static const struct lk_match no_match;

static const struct lk_file_use *use_through(const struct lk_rule_context *context, const struct lk_job_file *file,
                                             enum lk_interface_id interface)
{
    return lk_use_of(context->summary, file, interface);
}

static const struct lk_file_use *system_calls(const struct lk_rule_context *context, const struct lk_job_file *file)
{
    return use_through(context, file, LK_INTERFACE_POSIX) ?: use_through(context, file, LK_INTERFACE_DFS);
}

static bool lies_under_mpiio(const struct lk_rule_context *context, const struct lk_file_use *use)
{
    const struct lk_file_use *above = use_through(context, lk_file_of(context->summary, use), LK_INTERFACE_MPIIO);
    return above && above->measures[LK_ROLE_COLLECTIVE] > above->measures[LK_ROLE_INDEPENDENT];
}

static double sum(const struct lk_file_use *use, enum lk_role role)
{
    return use ? lk_or_zero(use->measures[role]) : 0;
}

static double both_ways(const struct lk_file_use *use, enum lk_role role)
{
    return use ? lk_both_directions(&use->measures[role]) : 0;
}

/* The highest offset that was read or written. */
static double max_offset(const struct lk_file_use *use)
{
    return fmax(sum(use, LK_ROLE_MAX_OFFSET_READ), sum(use, LK_ROLE_MAX_OFFSET_WRITTEN));
}

static double part_of(const struct lk_file_use *use, double seconds)
{
    return seconds > 0 ? seconds / lk_use_time(use) : 0;
}

/* The part of the use's time that the fixed cost of `count` of its reads, or of its writes, takes. */
static struct lk_match match_calls(const struct lk_file_use *use, int direction, double count)
{
    double calls = sum(use, LK_ROLE_READS + direction), bytes = sum(use, LK_ROLE_BYTES_READ + direction);
    double seconds =
        sum(use, LK_ROLE_READ_TIME + direction) - (direction == LEKHA_WRITE ? sum(use, LK_ROLE_SYNC_TIME) : 0);
    return (struct lk_match){use, part_of(use, seconds * count / fmax(count, calls + bytes / CALL_COST)), count,
                             fmax(count, calls), bytes};
}

static void describe_calls(const struct lk_rule_context *context, const struct lk_match *total, const char *calls,
                           const char *fault, struct lk_finding *finding)
{
    finding->text =
        lk_summary_text(context->summary, "%s of %s %s %s; the mean size is %s.", lk_as_count(total->count).text,
                        lk_as_count(total->whole).text, calls, fault, lk_as_bytes(total->bytes / total->whole).text);
    lk_add_number(finding, "calls", total->count);
    lk_add_number(finding, "all_calls", total->whole);
    lk_add_number(finding, "bytes", total->bytes);
}

/* A small file cannot be read in large pieces, so a few small calls for each open are no fault. */
static struct lk_match check_small(const struct lk_rule_context *context, const struct lk_job_file *file)
{
    const struct lk_file_use *use = system_calls(context, file);
    double small = sum(use, LK_ROLE_SMALL_READS + context->direction);
    return small > 4 * sum(use, LK_ROLE_OPENS) && small > 0.1 * sum(use, LK_ROLE_READS + context->direction)
               ? match_calls(use, context->direction, small)
               : no_match;
}

static void describe_small(const struct lk_rule_context *context, const struct lk_match *total,
                           struct lk_finding *finding)
{
    describe_calls(context, total, verbs[context->direction], "were of 100 KiB or less", finding);
    bool is_shared = total->use->workers > 1 && context->job->row->ranking == LEKHA_RANKED_BY_MPI;
    finding->remedy = lies_under_mpiio(context, total->use) ? tune_mpiio
                      : is_shared ? "Gather the ranks' pieces into calls of 1 MiB or more, as collective MPI-IO does."
                      : context->direction == LEKHA_READ
                          ? "Read 1 MiB or more at a time, and serve the small reads from memory."
                          : "Buffer the data, and write 1 MiB or more at a time.";
}

/* The first call after an open follows nothing, so it never counts as sequential. */
static struct lk_match check_random(const struct lk_rule_context *context, const struct lk_job_file *file)
{
    const struct lk_file_use *use = use_through(context, file, LK_INTERFACE_POSIX);
    if (!use || use->measures[LK_ROLE_SEQUENTIAL_READS + context->direction] < 0)
        return no_match;
    double calls = sum(use, LK_ROLE_READS + context->direction);
    double jumps =
        calls - sum(use, LK_ROLE_SEQUENTIAL_READS + context->direction) - fmax(sum(use, LK_ROLE_OPENS), use->ranks);
    return jumps > 0.2 * calls ? match_calls(use, context->direction, jumps) : no_match;
}

static void describe_random(const struct lk_rule_context *context, const struct lk_match *total,
                            struct lk_finding *finding)
{
    describe_calls(context, total, verbs[context->direction], "went back in the file", finding);
    finding->remedy = context->direction == LEKHA_READ
                          ? "Sort the reads by offset, or load the file once and pick from memory."
                          : "Sort the writes by offset, or build the data in memory and write it once.";
}

/* Alignment costs where writers contend for the blocks or stripes at their edges. */
static struct lk_match check_unaligned(const struct lk_rule_context *context, const struct lk_job_file *file)
{
    const struct lk_file_use *use = use_through(context, file, LK_INTERFACE_POSIX);
    double calls = both_ways(use, LK_ROLE_READS), unaligned = fmin(sum(use, LK_ROLE_UNALIGNED_IN_FILE), calls);
    if (!use || use->workers < 2 ||
        (use->active_ranks[context->direction] >= 0 && use->active_ranks[context->direction] < 2) ||
        unaligned <= 0.5 * calls)
        return no_match;
    struct lk_match match =
        match_calls(use, context->direction, sum(use, LK_ROLE_READS + context->direction) * unaligned / calls);
    return (struct lk_match){use, match.part, unaligned, calls, both_ways(use, LK_ROLE_BYTES_READ)};
}

static void describe_unaligned(const struct lk_rule_context *context, const struct lk_match *total,
                               struct lk_finding *finding)
{
    describe_calls(context, total, "reads and writes", "began inside a block of a file that several ranks write",
                   finding);
    finding->remedy = "Give each rank whole blocks or stripes: pad the records, call H5Pset_alignment, or write "
                      "collectively.";
}

static struct lk_match check_streams(const struct lk_rule_context *context, const struct lk_job_file *file)
{
    const struct lk_file_use *use = use_through(context, file, LK_INTERFACE_STDIO);
    double calls = both_ways(use, LK_ROLE_READS), bytes = both_ways(use, LK_ROLE_BYTES_READ);
    if (calls < MANY_CALLS || bytes / calls >= KIB)
        return no_match;
    return (struct lk_match){use, part_of(use, both_ways(use, LK_ROLE_READ_TIME)), calls, calls, bytes};
}

static void describe_streams(const struct lk_rule_context *context, const struct lk_match *total,
                             struct lk_finding *finding)
{
    finding->text = lk_summary_text(context->summary, "%s went through STDIO in %s calls of %s on average.",
                                    lk_as_bytes(total->bytes).text, lk_as_count(total->count).text,
                                    lk_as_bytes(total->bytes / total->count).text);
    finding->remedy =
        "Move bulk data as binary blocks, flush less often, and give the stream a larger buffer (setvbuf).";
    lk_add_number(finding, "calls", total->count);
    lk_add_number(finding, "bytes", total->bytes);
}

/* A collective open also waits for late ranks, so only the lowest layer's time is surely the file system's. */
static struct lk_match check_metadata(const struct lk_rule_context *context, const struct lk_job_file *file)
{
    const struct lk_file_use *use = system_calls(context, file),
                             *stream = use_through(context, file, LK_INTERFACE_STDIO);
    if (sum(stream, LK_ROLE_METADATA_TIME) > sum(use, LK_ROLE_METADATA_TIME))
        use = stream;
    if (!use)
        return no_match;
    double opens = sum(use, LK_ROLE_OPENS);
    return (struct lk_match){use, part_of(use, sum(use, LK_ROLE_METADATA_TIME)),
                             opens + sum(use, LK_ROLE_METADATA_CALLS), opens, 0};
}

static void describe_metadata(const struct lk_rule_context *context, const struct lk_match *total,
                              struct lk_finding *finding)
{
    double files = (double)finding->culprits.count;
    finding->text = lk_summary_text(context->summary, "%s opens and %s other metadata calls went to %s file%s.",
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
static struct lk_match check_syncs(const struct lk_rule_context *context, const struct lk_job_file *file)
{
    const struct lk_file_use *use = use_through(context, file, LK_INTERFACE_POSIX);
    double syncs = sum(use, LK_ROLE_SYNCS), writes = sum(use, LK_ROLE_READS + context->direction),
           bytes = sum(use, LK_ROLE_BYTES_READ + context->direction);
    if (!syncs || bytes / syncs >= 16 * MIB)
        return no_match;
    double seconds = use->measures[LK_ROLE_SYNC_TIME] >= 0
                         ? use->measures[LK_ROLE_SYNC_TIME]
                         : sum(use, LK_ROLE_READ_TIME + context->direction) * syncs / (syncs + writes);
    return (struct lk_match){use, part_of(use, seconds), syncs, writes, bytes};
}

static void describe_syncs(const struct lk_rule_context *context, const struct lk_match *total,
                           struct lk_finding *finding)
{
    finding->text = lk_summary_text(context->summary, "%s syncs followed %s writes, one for each %s.",
                                    lk_as_count(total->count).text, lk_as_count(total->whole).text,
                                    lk_as_bytes(total->bytes / total->count).text);
    finding->remedy = "Call fsync once for each checkpoint or batch, not for each record.";
    lk_add_number(finding, "syncs", total->count);
    lk_add_number(finding, "bytes", total->bytes);
}

/* More bytes than the file holds below its highest offset. Darshan takes each append to begin at 0. */
static struct lk_match check_repeats(const struct lk_rule_context *context, const struct lk_job_file *file)
{
    const struct lk_file_use *use = system_calls(context, file),
                             *stream = use_through(context, file, LK_INTERFACE_STDIO);
    if (sum(stream, LK_ROLE_BYTES_READ + context->direction) > sum(use, LK_ROLE_BYTES_READ + context->direction))
        use = stream;
    double bytes = sum(use, LK_ROLE_BYTES_READ + context->direction),
           extent = sum(use, LK_ROLE_MAX_OFFSET_READ + context->direction) + 1;
    bool may_append = context->direction == LEKHA_WRITE && lk_job_is_from(context->job->row, "darshan") &&
                      !use_through(context, file, LK_INTERFACE_MPIIO);
    if (extent <= 1 || bytes < 2 * extent * (may_append ? fmax(sum(use, LK_ROLE_OPENS), 1) : 1))
        return no_match;
    return (struct lk_match){use, part_of(use, sum(use, LK_ROLE_READ_TIME + context->direction) * (1 - extent / bytes)),
                             bytes - extent, extent, bytes};
}

static void describe_repeats(const struct lk_rule_context *context, const struct lk_match *total,
                             struct lk_finding *finding)
{
    finding->text = lk_summary_text(context->summary, "%s were %s in a span of only %s: each byte about %s times.",
                                    lk_as_bytes(total->bytes).text, participles[context->direction],
                                    lk_as_bytes(total->whole).text, lk_as_count(total->bytes / total->whole).text);
    finding->remedy = context->direction == LEKHA_WRITE && lies_under_mpiio(context, total->use) ? tune_mpiio
                      : context->direction == LEKHA_WRITE
                          ? "Keep the changing data in memory, and write its final state."
                      : total->use->workers > 1 ? "Read the data on one rank and broadcast it, or copy it to each node."
                                                : "Read the data once, and keep it in memory.";
    lk_add_number(finding, "bytes", total->bytes);
    lk_add_number(finding, "extent", total->whole);
}

/* A few large independent calls lose nothing. */
static struct lk_match check_independent(const struct lk_rule_context *context, const struct lk_job_file *file)
{
    const struct lk_file_use *use = use_through(context, file, LK_INTERFACE_MPIIO);
    double calls = both_ways(use, LK_ROLE_READS), alone = sum(use, LK_ROLE_INDEPENDENT),
           bytes = both_ways(use, LK_ROLE_BYTES_READ);
    if (!use || use->workers < 2 || alone <= 0.5 * calls || bytes / calls >= 4 * MIB)
        return no_match;
    return (struct lk_match){use, part_of(use, both_ways(use, LK_ROLE_READ_TIME) * alone / (calls + bytes / CALL_COST)),
                             alone, calls, bytes};
}

static void describe_independent(const struct lk_rule_context *context, const struct lk_match *total,
                                 struct lk_finding *finding)
{
    describe_calls(context, total, "reads and writes", "of MPI-IO on shared files were independent", finding);
    finding->remedy = "Use the collective calls (MPI_File_write_at_all); in HDF5, H5Pset_dxpl_mpio with "
                      "H5FD_MPIO_COLLECTIVE.";
}

const struct lk_stripe_component *lk_striping_of(const struct lk_rule_context *context, const struct lk_file_use *use)
{
    const struct lk_lustre_layout *layout =
        lk_layout_of(&context->summary->layouts, lk_file_of(context->summary, use)->id);
    double last = max_offset(use);
    for (size_t i = 0; layout && i < layout->component_count; i++) {
        const struct lk_stripe_component *component =
            &LK_ITEMS(context->summary->layouts.components, struct lk_stripe_component)[layout->first_component + i];
        if (component->end < 0 || last < (double)component->end)
            return component;
    }
    return NULL;
}

static struct lk_match check_stripes(const struct lk_rule_context *context, const struct lk_job_file *file)
{
    const struct lk_file_use *use = use_through(context, file, LK_INTERFACE_POSIX),
                             *above = use_through(context, file, LK_INTERFACE_MPIIO) ?: use;
    double size = max_offset(use) + 1;
    if (!use || above->workers < 2 || size < LARGE_FILE || both_ways(use, LK_ROLE_BYTES_READ) < LARGE_FILE)
        return no_match;
    const struct lk_stripe_component *striping = lk_striping_of(context, use);
    if (!striping || striping->stripe_count != 1)
        return no_match;
    return (struct lk_match){above, part_of(above, both_ways(above, LK_ROLE_READ_TIME)), 1, size,
                             both_ways(use, LK_ROLE_BYTES_READ)};
}

static void describe_stripes(const struct lk_rule_context *context, const struct lk_match *total,
                             struct lk_finding *finding)
{
    finding->text = lk_summary_text(context->summary, "%s ranks moved %s through %s of %s with a stripe count of 1.",
                                    lk_as_count(total->use->ranks).text, lk_as_bytes(total->bytes).text,
                                    total->count > 1 ? "files" : "a file", lk_as_bytes(total->whole).text);
    finding->remedy = "Stripe its folder first (lfs setstripe -c 16 FOLDER), or set the MPI-IO hint striping_factor.";
    lk_add_number(finding, "ranks", total->use->ranks);
    lk_add_number(finding, "bytes", total->bytes);
    lk_add_number(finding, "size", total->whole);
}

/* An aggregator for each node is usual. Where the nodes are not known, only a single one is surely too few. */
static struct lk_match check_aggregators(const struct lk_rule_context *context, const struct lk_job_file *file)
{
    const struct lk_file_use *use = use_through(context, file, LK_INTERFACE_POSIX),
                             *above = use_through(context, file, LK_INTERFACE_MPIIO);
    double hosts = (double)context->job->hosts;
    if (!use || !above || !sum(above, LK_ROLE_COLLECTIVE) || both_ways(use, LK_ROLE_BYTES_READ) < LARGE_FILE)
        return no_match;
    double enough = hosts ? fmin(hosts, above->workers) : above->workers >= 4 * MANY_RANKS ? 2 : 1;
    if (2 * use->workers > enough)
        return no_match;
    return (struct lk_match){
        use, part_of(use, both_ways(use, LK_ROLE_READ_TIME) * (1 - use->workers / fmax(hosts, above->workers))), 1, 0,
        both_ways(use, LK_ROLE_BYTES_READ)};
}

static void describe_aggregators(const struct lk_rule_context *context, const struct lk_match *total,
                                 struct lk_finding *finding)
{
    const struct lk_file_use *use = total->use;
    finding->text = lk_summary_text(
        context->summary, "Collective I/O went through %s of %s ranks: rank %jd alone moved %s of %s, in %s.",
        lk_as_count(use->workers).text, lk_as_count((double)context->job->ranks).text, (intmax_t)use->slowest.rank,
        lk_as_bytes(use->slowest.bytes).text, lk_as_bytes(both_ways(use, LK_ROLE_BYTES_READ)).text,
        lk_as_seconds(use->slowest.time).text);
    finding->remedy = "Raise the MPI-IO hint cb_nodes to the number of nodes. On Lustre it follows the stripe count.";
    lk_add_number(finding, "aggregators", use->workers);
    lk_add_number(finding, "rank", (double)use->slowest.rank);
    lk_add_number(finding, "rank_bytes", use->slowest.bytes);
    lk_add_number(finding, "bytes", both_ways(use, LK_ROLE_BYTES_READ));
}

/* Among the ranks that moved data. One that only opened the file is no part of its balance. */
static struct lk_match check_shares(const struct lk_rule_context *context, const struct lk_job_file *file)
{
    const struct lk_file_use *use = use_through(context, file, LK_INTERFACE_MPIIO) ?: system_calls(context, file);
    if (!use || use->workers < 2 || context->job->row->ranking == LEKHA_RANKED_BY_START)
        return no_match;
    double bytes = both_ways(use, LK_ROLE_BYTES_READ), mean_time = use->workers_time / use->workers;
    if (use->slowest.bytes < 1.5 * bytes / use->workers || use->slowest.time < 1.5 * mean_time)
        return no_match;
    return (struct lk_match){use, 1 - mean_time / use->slowest.time, 1, 0, bytes};
}

static void describe_shares(const struct lk_rule_context *context, const struct lk_match *total,
                            struct lk_finding *finding)
{
    const struct lk_file_use *use = total->use;
    double mean = both_ways(use, LK_ROLE_BYTES_READ) / use->workers;
    finding->text =
        lk_summary_text(context->summary, "Rank %jd moved %s of a file whose %s readers and writers average %s.",
                        (intmax_t)use->slowest.rank, lk_as_bytes(use->slowest.bytes).text,
                        lk_as_count(use->workers).text, lk_as_bytes(mean).text);
    finding->remedy = "Divide the file evenly among the ranks, or let collective MPI-IO do so.";
    lk_add_number(finding, "rank", (double)use->slowest.rank);
    lk_add_number(finding, "rank_bytes", use->slowest.bytes);
    lk_add_number(finding, "mean_bytes", mean);
    lk_add_number(finding, "ranks", use->workers);
}

const struct lk_file_rule lk_file_rules[] = {
    {"small_reads", "Small reads", LEKHA_READ, MANY_CALLS, check_small, describe_small},
    {"small_writes", "Small writes", LEKHA_WRITE, MANY_CALLS, check_small, describe_small},
    {"random_reads", "Random reads", LEKHA_READ, MANY_CALLS, check_random, describe_random},
    {"random_writes", "Random writes", LEKHA_WRITE, MANY_CALLS, check_random, describe_random},
    {"unaligned", "Unaligned writes to a shared file", LEKHA_WRITE, SOME_CALLS, check_unaligned, describe_unaligned},
    {"small_stream_calls", "Bulk data in small stream calls", 0, MANY_CALLS, check_streams, describe_streams},
    {"metadata", "Heavy metadata work", 0, 1, check_metadata, describe_metadata},
    {"frequent_syncs", "Frequent syncs", LEKHA_WRITE, SOME_CALLS, check_syncs, describe_syncs},
    {"repeated_reads", "Repeated reads", LEKHA_READ, MIB, check_repeats, describe_repeats},
    {"repeated_writes", "Repeated writes", LEKHA_WRITE, MIB, check_repeats, describe_repeats},
    {"independent_mpiio", "Independent MPI-IO", 0, SOME_CALLS, check_independent, describe_independent},
    {"one_stripe", "A large shared file on one stripe", 0, 1, check_stripes, describe_stripes},
    {"few_aggregators", "Imbalance: too few aggregators", 0, 1, check_aggregators, describe_aggregators},
    {"file_imbalance", "Imbalance on a shared file", 0, 1, check_shares, describe_shares},
    {0},
};
