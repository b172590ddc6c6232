/* The rules about what MPI-IO costs, and about what a layer makes of the calls that it is given. */
#include "report/findings/rules.h"

#include <float.h>

#define MAX_WAITING 2    /* Seconds that ranks wait in MPI-IO for each second of a system call. */
#define AMPLIFIED 1.5    /* A layer moves this many times the bytes that it was given. */
#define FRAGMENTED 8     /* It makes this many calls for each that it is given. */
#define TIMER_SLACK 1.05 /* The calls inside a layer cannot take longer than it does, but for the clocks' error. */
#define LARGE_INDEPENDENT_CALL (4 * LK_MIB)
#define TINY_CALL (4 * LK_KIB)

enum { OFTEN = 20 /* Times for each rank. */ };

/* The findings that appear in the lower layers when a layer multiplies the calls or the bytes that it is given. */
#define EFFECTS_BELOW                                                                                                  \
    (LK_RULE_BIT(small_reads) | LK_RULE_BIT(small_writes) | LK_RULE_BIT(random_reads) | LK_RULE_BIT(random_writes) |   \
     LK_RULE_BIT(unaligned) | LK_RULE_BIT(repeated_reads) | LK_RULE_BIT(repeated_writes) | LK_RULE_BIT(seeks) |        \
     LK_RULE_BIT(repeated_stats) | LK_RULE_BIT(metadata) | LK_RULE_BIT(lock_waits) | LK_RULE_BIT(small_stream_calls) | \
     LK_RULE_BIT(mpiio_time))

static const struct lk_file_use *below_library(const struct lk_file_costs *file)
{
    return file->mpiio ?: file->system ?: file->stream;
}

/*
 * Whether the calls of `lower` can be set against those of `upper`. They cannot if they took longer, since the program
 * then also used the file directly. Aggregators work for other ranks, which a selection may have left out. A window
 * without a trace may leave out some of a file's variables, and keep all of its system calls.
 */
static bool are_comparable(const struct lk_rule_context *context, const struct lk_file_costs *file,
                           const struct lk_file_use *upper, const struct lk_file_use *lower)
{
    return upper && lower && lk_measure_both(upper, LK_ROLE_BYTES_READ) > 0 &&
           lk_measure_both(lower, LK_ROLE_READ_TIME) <= TIMER_SLACK * lk_use_time(upper) &&
           !(context->job->lacks_ranks && lower == file->system && lk_measure(file->mpiio, LK_ROLE_COLLECTIVE) > 0) &&
           !(context->job->covers_whole_run && upper == file->library) &&
           !(context->job->is_cut && lk_measure_both(upper, LK_ROLE_READS) < OFTEN * upper->workers);
}

/*
 * The part of `lower` that the program made itself, as when it copies a file that a library wrote. Sites do not tell
 * system calls from streams, so where a file has both, all of its streams are taken to be the program's.
 */
static struct lk_direct_use direct_part(const struct lk_rule_context *context, const struct lk_file_costs *file,
                                        const struct lk_file_use *lower)
{
    if (lower == file->mpiio)
        return (struct lk_direct_use){0};
    struct lk_direct_use direct = lk_direct_use_of(context->summary, file->file->job, file->file->id);
    for (int i = 0; lower != file->stream && i < LK_DIRECTIONS; i++) {
        direct.calls[i] = fmax(direct.calls[i] - lk_measure(file->stream, LK_ROLE_READS + i), 0);
        direct.bytes[i] = fmax(direct.bytes[i] - lk_measure(file->stream, LK_ROLE_BYTES_READ + i), 0);
    }
    return direct;
}

bool lk_is_used_directly(const struct lk_rule_context *context, const struct lk_file_costs *file, int direction)
{
    return file->system && 2 * direct_part(context, file, file->system).calls[direction] >
                               lk_measure(file->system, LK_ROLE_READS + direction);
}

static bool is_amplified(const struct lk_rule_context *context, const struct lk_file_costs *file,
                         const struct lk_file_use *upper, const struct lk_file_use *lower)
{
    return are_comparable(context, file, upper, lower) &&
           lk_measure_both(lower, LK_ROLE_BYTES_READ) - lk_both_directions(direct_part(context, file, lower).bytes) >=
               AMPLIFIED * lk_measure_both(upper, LK_ROLE_BYTES_READ);
}

static bool is_fragmented(const struct lk_rule_context *context, const struct lk_file_costs *file,
                          const struct lk_file_use *upper, const struct lk_file_use *lower)
{
    return are_comparable(context, file, upper, lower) &&
           lk_measure_both(lower, LK_ROLE_SMALL_READS) - lk_both_directions(direct_part(context, file, lower).calls) >=
               FRAGMENTED * lk_measure_both(upper, LK_ROLE_READS) &&
           lk_mean_size(lower) <= LK_SMALL_CALL;
}

/* Claims a part of the system calls' transfers, with the locks and seeks that come with them. */
static void claim_system_calls(struct lk_match *match, double part)
{
    lk_claim(match, LK_COST_READING, LK_COST_WRITING, part);
    match->parts[LK_COST_LOCKING] = match->parts[LK_COST_SEEKING] = part;
}

/* The amounts are the bytes too many, those that `upper` was given, and those of `lower` that were read. */
static double claim_surplus(const struct lk_file_use *upper, const struct lk_file_use *lower, struct lk_match *match)
{
    double given = lk_measure_both(upper, LK_ROLE_BYTES_READ), moved = lk_measure_both(lower, LK_ROLE_BYTES_READ);
    claim_system_calls(match, 1 - given / moved);
    for (int direction = 0; direction < LK_DIRECTIONS; direction++) {
        double wanted = lk_measure(upper, LK_ROLE_BYTES_READ + direction);
        /* Reads that only serve writes are all waste, even those that return nothing. */
        if (lk_measure(lower, LK_ROLE_READS + direction) > 0)
            match->parts[direction] = 1 - wanted / fmax(lk_measure(lower, LK_ROLE_BYTES_READ + direction), 1);
    }
    lk_set_amounts(match, moved - given, given, lk_measure(lower, LK_ROLE_BYTES_READ));
    return 1 - given / moved;
}

static void describe_surplus(const struct lk_description *about, const struct lk_file_use *upper, const char *reason)
{
    const struct lk_tally *tally = about->tally;
    double moved = tally->count + tally->whole;
    const char *done = tally->bytes <= 0 ? "wrote" : tally->bytes >= moved ? "read" : "read and wrote";
    lk_set_text(about, "The program moved %s through %s, which %s %s, %.1f times as much%s.",
                lk_as_bytes(tally->whole).text, lk_interfaces[upper->interface].name, done, lk_as_bytes(moved).text,
                moved / tally->whole, reason);
    lk_add_number(about, "bytes", moved);
    lk_add_number(about, "requested_bytes", tally->whole);
    lk_add_number(about, "factor", moved / tally->whole);
}

static bool check_sieving(const struct lk_rule_context *context, const struct lk_file_costs *file,
                          struct lk_match *match)
{
    if (!is_amplified(context, file, file->mpiio, file->system))
        return false;
    double surplus = claim_surplus(file->mpiio, file->system, match);
    /* In MPI-IO, ranks wait for the system calls of others. That explains no more than a small multiple of their time.
     */
    double waiting = MAX_WAITING * (file->seconds[LK_COST_READING] + file->seconds[LK_COST_WRITING]);
    match->parts[LK_COST_MPIIO_TRANSFERS] =
        surplus * waiting / fmax(file->seconds[LK_COST_MPIIO_TRANSFERS], waiting + DBL_MIN);
    match->parts[LK_COST_LOCKING] = 1;
    return true;
}

/* Whether the ranks' pieces together leave few holes in the file. */
static bool is_covered(const struct lk_file_costs *file)
{
    return 2 * lk_measure_both(file->mpiio, LK_ROLE_BYTES_READ) >= lk_extent(file->system);
}

static void describe_sieving(const struct lk_description *about)
{
    const struct lk_file_costs *file = &about->tally->worst;
    bool writes = lk_measure(file->mpiio, LK_ROLE_BYTES_WRITTEN) > 0;
    const char *hint = writes ? "romio_ds_write" : "romio_ds_read";
    describe_surplus(about, file->mpiio,
                     writes ? ": it reads and rewrites the gaps between the pieces"
                            : ": it also reads the gaps between the pieces");
    if (!lk_is_collective(file->mpiio) && lk_would_collectives_help(about->context, file))
        lk_set_remedy(about, "The other ranks' pieces fill the gaps, so use collective calls (%s).",
                      lk_collective_calls(about));
    else if (lk_is_collective(file->mpiio) && file->library && file->library->interface == LK_INTERFACE_PNETCDF)
        lk_set_remedy(about,
                      "Leave no gaps in what one call covers: post all variables of a record (ncmpi_i%s_vara) "
                      "before one ncmpi_wait_all. If the pieces are large, set the hint %s to disable.",
                      writes ? "put" : "get", hint);
    else
        lk_set_remedy(about,
                      "Lay out the file so that the pieces of one call lie together, without gaps. If the pieces "
                      "are large, set the hint %s to disable.",
                      hint);
}

const struct lk_finding_rule lk_rule_data_sieving = {"data_sieving",
                                                     "Data sieving",
                                                     .least_count = LK_MIB,
                                                     .effects = EFFECTS_BELOW | LK_RULE_BIT(independent_mpiio) |
                                                                LK_RULE_BIT(fragmented_calls) |
                                                                LK_RULE_BIT(file_imbalance),
                                                     .check_file = check_sieving,
                                                     .describe = describe_sieving};

/*
 * A copy inside the kernel, as cp makes, has no site on its source. It shows as large reads of a file that the library
 * was not asked to read, and that it wrote only once.
 */
static bool was_copied(const struct lk_file_costs *file)
{
    return !file->mpiio && lk_measure(file->library, LK_ROLE_READS) <= 0 &&
           lk_measure(file->system, LK_ROLE_READS) > lk_measure(file->system, LK_ROLE_SMALL_READS) &&
           lk_measure(file->system, LK_ROLE_BYTES_WRITTEN) <
               AMPLIFIED * lk_measure(file->library, LK_ROLE_BYTES_WRITTEN);
}

static bool check_amplification(const struct lk_rule_context *context, const struct lk_file_costs *file,
                                struct lk_match *match)
{
    if (!is_amplified(context, file, file->library, below_library(file)) || was_copied(file))
        return false;
    match->parts[LK_COST_MPIIO_TRANSFERS] = match->parts[LK_COST_LIBRARY_TRANSFERS] =
        claim_surplus(file->library, below_library(file), match);
    return true;
}

static const char *chunk_cache_setting(const struct lk_description *about)
{
    if (about->tally->worst.library->interface == LK_INTERFACE_NETCDF)
        return LK_BY_LANGUAGE(
            about, [LK_ANY_LANGUAGE] = "nc_set_var_chunk_cache",
            [LK_FORTRAN] = "cache_size in nf90_open or nf90_create", [LK_PYTHON] = "variable.set_var_chunk_cache");
    return LK_BY_LANGUAGE(about, [LK_ANY_LANGUAGE] = "H5Pset_chunk_cache", [LK_FORTRAN] = "h5pset_chunk_cache_f",
                          [LK_PYTHON] = "rdcc_nbytes of h5py.File");
}

static const char *chunk_setting(const struct lk_description *about)
{
    if (about->tally->worst.library->interface == LK_INTERFACE_NETCDF)
        return LK_BY_LANGUAGE(about, [LK_ANY_LANGUAGE] = "nc_def_var_chunking in netCDF-4",
                              [LK_FORTRAN] = "chunksizes of nf90_def_var in netCDF-4",
                              [LK_PYTHON] = "chunksizes of createVariable in netCDF-4");
    return LK_BY_LANGUAGE(about, [LK_ANY_LANGUAGE] = "H5Pset_chunk", [LK_FORTRAN] = "h5pset_chunk_f",
                          [LK_PYTHON] = "chunks of create_dataset");
}

static void advise_storage_order(const struct lk_description *about)
{
    enum lk_interface_id library = about->tally->worst.library->interface;
    const char *order = LK_BY_LANGUAGE(
        about, [LK_ANY_LANGUAGE] = "whole rows, not columns", [LK_FORTRAN] = "the first index varies fastest");
    if (library == LK_INTERFACE_HDF5 || library == LK_INTERFACE_NETCDF)
        lk_set_remedy(about,
                      "Move parts that are contiguous in the file (%s), or store the variable in chunks of the "
                      "shape that is moved (%s).",
                      order, chunk_setting(about));
    else
        lk_set_remedy(about, "Move parts that are contiguous in the file (%s).", order);
}

static void describe_amplification(const struct lk_description *about)
{
    const struct lk_file_costs *file = &about->tally->worst;
    const struct lk_variable *variable = about->tally->variable;
    describe_surplus(about, file->library, "");
    if (2 * lk_measure(file->library, LK_ROLE_OPENS) > lk_measure_both(file->library, LK_ROLE_READS) &&
        lk_mean_size(file->library) <= LK_SMALL_CALL)
        lk_set_remedy(about, "Most of that describes the file's structure: use fewer and larger variables, and keep "
                             "the file open.");
    else if (variable && variable->chunk_bytes > 0)
        lk_set_remedy(about,
                      "Each call moves whole chunks of %s: choose chunks in the shape of the accesses (%s), or "
                      "enlarge the chunk cache (%s).",
                      lk_as_bytes(variable->chunk_bytes).text, chunk_setting(about), chunk_cache_setting(about));
    else
        advise_storage_order(about);
}

const struct lk_finding_rule lk_rule_amplification = {"amplification",
                                                      "A library moves more than it is given",
                                                      .least_count = LK_MIB,
                                                      .effects = EFFECTS_BELOW | LK_RULE_BIT(fragmented_calls) |
                                                                 LK_RULE_BIT(small_library_calls) |
                                                                 LK_RULE_BIT(library_time),
                                                      .check_file = check_amplification,
                                                      .describe = describe_amplification};

/* A filled variable is also read back, in the pages that a later write covers in part. */
static bool check_prefill(const struct lk_rule_context *context, const struct lk_file_costs *file,
                          struct lk_match *match)
{
    (void)context;
    const struct lk_file_contents *contents = &file->contents;
    if (contents->wasted_bytes <= 0 || lk_use_time(file->library) <= 0)
        return false;
    double written = lk_measure(file->library, LK_ROLE_BYTES_WRITTEN);
    lk_claim(match, 0, LK_FILE_COSTS - 1,
             fmax(contents->wasted_seconds / lk_use_time(file->library),
                  contents->wasted_bytes / (contents->fill_bytes + written)));
    match->parts[LK_COST_READING] = lk_measure(file->library, LK_ROLE_READS) <= 0;
    lk_set_amounts(match, contents->wasted_bytes, written, 0);
    return true;
}

static void describe_prefill(const struct lk_description *about)
{
    const struct lk_tally *tally = about->tally;
    enum lk_interface_id library = tally->worst.library->interface;
    lk_set_text(about, "%s wrote %s of fill values that the program then overwrote with its %s of data.",
                lk_interfaces[library].name, lk_as_bytes(tally->count).text, lk_as_bytes(tally->whole).text);
    lk_set_remedy(
        about, "If the program writes every element, turn filling off before it defines the variables (%s).",
        library == LK_INTERFACE_PNETCDF ? "ncmpi_set_fill with NC_NOFILL"
        : library == LK_INTERFACE_HDF5
            ? "H5Pset_fill_time with H5D_FILL_TIME_NEVER"
            : LK_BY_LANGUAGE(about, [LK_ANY_LANGUAGE] = "nc_set_fill with NC_NOFILL",
                             [LK_FORTRAN] = "nf90_set_fill with NF90_NOFILL", [LK_PYTHON] = "Dataset.set_fill_off()"));
    lk_add_number(about, "fill_bytes", tally->count);
    lk_add_number(about, "bytes", tally->whole);
}

const struct lk_finding_rule lk_rule_prefill = {"prefill",
                                                "Variables filled before they are written",
                                                .least_count = LK_MIB,
                                                .effects = EFFECTS_BELOW | LK_RULE_BIT(amplification) |
                                                           LK_RULE_BIT(fragmented_calls) | LK_RULE_BIT(library_time),
                                                .check_file = check_prefill,
                                                .describe = describe_prefill};

/*
 * A collective call makes the ranks wait for each other, and pays only if it joins their pieces. It does where each
 * call is scattered over a range that the other ranks fill. It also does where the ranks' calls interleave and one from
 * each is large in sum. A rank that writes a range of its own in small steps gains nothing.
 */
bool lk_would_collectives_help(const struct lk_rule_context *context, const struct lk_file_costs *file)
{
    const struct lk_file_use *calls = file->mpiio ?: file->system;
    if (!calls || calls->workers < 2 || !lk_uses_mpi(context->job))
        return false;
    /* The system calls may be those of collective calls that the selection has left out. */
    if (!file->mpiio && context->summary->lacks_files)
        return false;
    if (is_amplified(context, file, file->mpiio, file->system) ||
        is_fragmented(context, file, file->mpiio, file->system))
        return is_covered(file);
    if (2 * lk_measure(file->system, LK_ROLE_CONSECUTIVE) > lk_measure_both(file->system, LK_ROLE_READS))
        return false;
    return is_fragmented(context, file, file->library, file->mpiio) || calls->workers * lk_mean_size(calls) >= LK_MIB;
}

/* A few large independent calls lose nothing. The fixed cost is that of the layer with the most calls. */
static bool check_independent(const struct lk_rule_context *context, const struct lk_file_costs *file,
                              struct lk_match *match)
{
    double calls = lk_measure_both(file->mpiio, LK_ROLE_READS), alone = lk_measure(file->mpiio, LK_ROLE_INDEPENDENT),
           bytes = lk_measure_both(file->mpiio, LK_ROLE_BYTES_READ);
    if (alone <= 0.5 * calls || bytes / calls >= LARGE_INDEPENDENT_CALL || !lk_would_collectives_help(context, file))
        return false;
    double pieces = fmax(calls, lk_measure_both(file->system, LK_ROLE_READS));
    double part = lk_fixed_cost_part(pieces * alone / calls, pieces, bytes);
    claim_system_calls(match, part);
    match->parts[LK_COST_MPIIO_TRANSFERS] = part;
    if (is_fragmented(context, file, file->library, file->mpiio))
        match->parts[LK_COST_LIBRARY_TRANSFERS] = part;
    match->gain = lk_fixed_cost_gain(pieces, bytes, lk_measure_both(file->mpiio, LK_ROLE_READ_TIME));
    lk_set_amounts(match, alone, calls, bytes);
    return true;
}

static void describe_independent(const struct lk_description *about)
{
    const struct lk_file_costs *file = &about->tally->worst;
    bool has_tried = file->library && file->library->interface == LK_INTERFACE_HDF5 &&
                     lk_measure(file->mpiio, LK_ROLE_COLLECTIVE) > 0;
    lk_describe_calls(about, "reads and writes", "of MPI-IO on shared files were independent");
    lk_set_remedy(about, "Use the collective calls (%s)%s.", lk_collective_calls(about),
                  has_tried ? " for every dataset; H5Pget_mpio_no_collective_cause tells why HDF5 declined one" : "");
}

const struct lk_finding_rule lk_rule_independent_mpiio = {"independent_mpiio",
                                                          "Independent MPI-IO",
                                                          .least_count = LK_SOME_CALLS,
                                                          .effects = EFFECTS_BELOW | LK_RULE_BIT(fragmented_calls) |
                                                                     LK_RULE_BIT(library_time),
                                                          .check_file = check_independent,
                                                          .describe = describe_independent};

/* The highest layer that splits its calls, or NULL; and the layer that gets them. */
static const struct lk_file_use *find_splitter(const struct lk_rule_context *context, const struct lk_file_costs *file,
                                               const struct lk_file_use **lower)
{
    *lower = below_library(file);
    if (is_fragmented(context, file, file->library, *lower))
        return file->library;
    *lower = file->system;
    return is_fragmented(context, file, file->mpiio, *lower) ? file->mpiio : NULL;
}

static bool check_fragments(const struct lk_rule_context *context, const struct lk_file_costs *file,
                            struct lk_match *match)
{
    const struct lk_file_use *lower, *upper = find_splitter(context, file, &lower);
    if (!upper)
        return false;
    double given = lk_measure_both(upper, LK_ROLE_READS), made = lk_measure_both(lower, LK_ROLE_READS),
           bytes = lk_measure_both(lower, LK_ROLE_BYTES_READ);
    double part = lk_fixed_cost_part(lk_measure_both(lower, LK_ROLE_SMALL_READS) - given, made, bytes);
    claim_system_calls(match, part);
    match->parts[LK_COST_MPIIO_TRANSFERS] = part;
    if (upper == file->library && !file->contents.has_filters)
        match->parts[LK_COST_LIBRARY_TRANSFERS] = part;
    match->gain = lk_fixed_cost_gain(made, bytes, lk_use_time(file->contents.has_filters ? lower : upper));
    lk_set_amounts(match, made, given, bytes);
    return true;
}

static void describe_fragments(const struct lk_description *about)
{
    const struct lk_tally *tally = about->tally;
    const struct lk_file_use *lower, *upper = find_splitter(about->context, &tally->worst, &lower);
    lk_set_text(about, "%s split %s call%s of the program into %s calls of %s on average.",
                lk_interfaces[upper->interface].name, lk_as_count(tally->whole).text, tally->whole == 1 ? "" : "s",
                lk_as_count(tally->count).text, lk_as_bytes(tally->bytes / tally->count).text);
    if (upper == tally->worst.mpiio)
        lk_set_remedy(about, "Lay out the file so that the pieces of one call lie together, without gaps.");
    else if (tally->variable && tally->variable->chunk_bytes > 0 && tally->variable->chunk_bytes <= LK_SMALL_CALL)
        lk_set_remedy(about, "The chunks hold only %s: make them about 1 MiB (%s).",
                      lk_as_bytes(tally->variable->chunk_bytes).text, chunk_setting(about));
    else if (upper->interface == LK_INTERFACE_NETCDF && !tally->worst.file->uses[LK_INTERFACE_HDF5])
        lk_set_remedy(about, "Give netCDF a buffer of 1 MiB or more (the size hint of nc__create and nc__open).");
    else
        advise_storage_order(about);
    lk_add_number(about, "calls", tally->count);
    lk_add_number(about, "requested_calls", tally->whole);
    lk_add_number(about, "bytes", tally->bytes);
}

const struct lk_finding_rule lk_rule_fragmented_calls = {"fragmented_calls",
                                                         "Calls split into small pieces",
                                                         .least_count = LK_MANY_CALLS,
                                                         .effects = EFFECTS_BELOW | LK_RULE_BIT(library_time),
                                                         .check_file = check_fragments,
                                                         .describe = describe_fragments};

/* Each call makes all ranks meet, so it should move much in sum. The count is that of one rank. */
static bool check_collectives(const struct lk_rule_context *context, const struct lk_file_costs *file,
                              struct lk_match *match)
{
    const struct lk_file_use *use = file->mpiio;
    if (!lk_is_collective(use))
        return false;
    double calls = lk_measure(use, LK_ROLE_COLLECTIVE), bytes = lk_measure_both(use, LK_ROLE_BYTES_READ);
    double members = fmax(use->ranks, context->job->lacks_ranks ? (double)context->job->rank_limit : 1);
    if (bytes / calls > LK_SMALL_CALL || (bytes / calls > TINY_CALL && members * bytes / calls >= LK_MIB))
        return false;
    double part = lk_fixed_cost_part(calls, lk_measure_both(use, LK_ROLE_READS), bytes);
    claim_system_calls(match, part);
    match->parts[LK_COST_MPIIO_TRANSFERS] = match->parts[LK_COST_LIBRARY_TRANSFERS] = part;
    if (lk_measure(use, LK_ROLE_METADATA_CALLS) >= calls / 2)
        match->parts[LK_COST_MPIIO_METADATA] = part;
    lk_set_amounts(match, calls / fmax(use->ranks, 1), calls, bytes);
    return true;
}

static void describe_collectives(const struct lk_description *about)
{
    const struct lk_tally *tally = about->tally;
    const struct lk_file_use *library = tally->worst.library;
    lk_set_text(about, "Each rank made %s collective reads and writes of %s on average, and the ranks meet in each.",
                lk_as_count(tally->count).text, lk_as_bytes(tally->bytes / tally->whole).text);
    lk_set_remedy(about, "Gather many steps or variables in memory, and move them in one call%s.",
                  library && library->interface == LK_INTERFACE_PNETCDF
                      ? "; PnetCDF does that for nonblocking calls (ncmpi_iput_vara, then one ncmpi_wait_all)"
                      : "");
    lk_add_number(about, "calls", tally->whole);
    lk_add_number(about, "calls_per_rank", tally->count);
    lk_add_number(about, "bytes", tally->bytes);
}

const struct lk_finding_rule lk_rule_small_collectives = {"small_collectives",
                                                          "Many small collective calls",
                                                          .least_count = LK_SOME_CALLS,
                                                          .effects = EFFECTS_BELOW | LK_RULE_BIT(mpiio_metadata) |
                                                                     LK_RULE_BIT(small_library_calls) |
                                                                     LK_RULE_BIT(file_imbalance),
                                                          .check_file = check_collectives,
                                                          .describe = describe_collectives};

/* The count is that of one rank; the other amounts are all opens and all views. */
static bool check_mpiio_metadata(const struct lk_rule_context *context, const struct lk_file_costs *file,
                                 struct lk_match *match)
{
    if (!file->mpiio)
        return false;
    double opens = lk_measure(file->mpiio, LK_ROLE_OPENS), views = lk_measure(file->mpiio, LK_ROLE_METADATA_CALLS);
    match->parts[LK_COST_MPIIO_METADATA] = 1;
    if (opens >= OFTEN * file->mpiio->ranks)
        match->parts[LK_COST_OPENING] = match->parts[LK_COST_STATS] = 1;
    lk_set_amounts(match, (opens + views) / (double)context->job->ranks, opens, views);
    return true;
}

static void describe_mpiio_metadata(const struct lk_description *about)
{
    const struct lk_tally *tally = about->tally;
    double files = (double)about->finding->culprits.count, opens = tally->whole / fmax(tally->worst.mpiio->ranks, 1);
    lk_set_text(about, "MPI-IO opened %s file%s %s times and set %s views, summed over the ranks.",
                lk_as_count(files).text, files == 1 ? "" : "s", lk_as_count(tally->whole).text,
                lk_as_count(tally->bytes).text);
    lk_set_remedy(
        about, "%s",
        tally->count < OFTEN ? "These calls are few, and each waits for the last rank: even out the work before "
                               "them, or have the file system's metadata server checked."
        : tally->bytes > 4 * tally->whole
            ? tally->worst.library ? "The library sets a view for each collective call: make fewer and larger ones."
                                   : "Set the view once, and address the data by explicit offsets."
        : opens > 2 * files ? "Open each file once, and keep it open from step to step."
                            : "Keep many steps or variables in one file.");
    lk_add_number(about, "opens", tally->whole);
    lk_add_number(about, "views", tally->bytes);
}

const struct lk_finding_rule lk_rule_mpiio_metadata = {"mpiio_metadata",
                                                       "Opens and views of MPI-IO",
                                                       .least_count = OFTEN,
                                                       .seconds_for_any_count = 1,
                                                       .effects = LK_RULE_BIT(metadata) | LK_RULE_BIT(reopening),
                                                       .check_file = check_mpiio_metadata,
                                                       .describe = describe_mpiio_metadata};

/* MPI-IO's own time is known only if the log has the system calls that moved its bytes. */
static bool check_mpiio_time(const struct lk_rule_context *context, const struct lk_file_costs *file,
                             struct lk_match *match)
{
    double own = file->seconds[LK_COST_MPIIO_TRANSFERS], bytes = lk_measure_both(file->mpiio, LK_ROLE_BYTES_READ);
    if (!are_comparable(context, file, file->mpiio, file->system) || 2 * own < file->mpiio->slowest.time ||
        2 * lk_measure_both(file->system, LK_ROLE_BYTES_READ) < bytes)
        return false;
    match->parts[LK_COST_MPIIO_TRANSFERS] = 1;
    match->gain = LK_VAGUE_GAIN;
    lk_set_amounts(match, own, file->mpiio->slowest.time, bytes);
    return true;
}

static void describe_mpiio_time(const struct lk_description *about)
{
    const struct lk_tally *tally = about->tally;
    lk_set_text(about, "%s of the time in MPI-IO was spent outside the system calls that moved its %s.",
                lk_as_share(tally->count, tally->whole).text, lk_as_bytes(tally->bytes).text);
    lk_set_remedy(
        about, "%s",
        lk_is_collective(tally->worst.mpiio)
            ? "A collective call waits for the last rank, and then exchanges the data. Even out the work before "
              "it; an MPI_Barrier there shows how much is waiting."
            : "MPI-IO locks and flushes around each call on NFS and in atomic mode, and copies data that is "
              "scattered in memory: use a parallel file system and contiguous buffers.");
    lk_add_number(about, "bytes", tally->bytes);
}

const struct lk_finding_rule lk_rule_mpiio_time = {"mpiio_time", "Time inside MPI-IO", .least_seconds = 0.5,
                                                   .check_file = check_mpiio_time, .describe = describe_mpiio_time};
