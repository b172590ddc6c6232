/* The rules about the size, the order and the repetition of a file's reads and writes. */
#include "query/catalog.h"
#include "report/findings/rules.h"

#include <string.h>

#define SYNC_INTERVAL (16 * LK_MIB)
#define ALIGNMENT_GAIN 0.5 /* Aligned calls no longer contend, but each still has its fixed cost. */

static const char *const verbs[LK_DIRECTIONS] = {"reads", "writes"};

/* The part of one of the file's two costs of transfers that this use has; the other use is a stream or not. */
static double part_of_use(const struct lk_file_costs *file, const struct lk_file_use *use, int direction)
{
    double own = lk_measure(use, LK_ROLE_READ_TIME + direction);
    return own > 0 ? own / (lk_measure(file->system, LK_ROLE_READ_TIME + direction) +
                            lk_measure(file->stream, LK_ROLE_READ_TIME + direction))
                   : 0;
}

/* Claims the fixed cost of `count` of the file's system calls in the rule's direction. */
static bool claim_calls(const struct lk_rule_context *context, const struct lk_file_costs *file, double count,
                        struct lk_match *match)
{
    int direction = context->direction;
    double calls = lk_measure(file->system, LK_ROLE_READS + direction),
           bytes = lk_measure(file->system, LK_ROLE_BYTES_READ + direction);
    match->parts[direction] = lk_fixed_cost_part(count, calls, bytes) * part_of_use(file, file->system, direction);
    match->gain = lk_fixed_cost_gain(calls, bytes, lk_measure(file->system, LK_ROLE_READ_TIME + direction));
    lk_set_amounts(match, count, fmax(count, calls), bytes);
    return true;
}

/* The calls that went back in the file. The first after an open follows nothing, so it never counts as sequential. */
static double count_jumps(const struct lk_file_use *use, int direction)
{
    if (!use || use->measures[LK_ROLE_SEQUENTIAL_READS + direction] < 0)
        return 0;
    double calls = lk_measure(use, LK_ROLE_READS + direction);
    double jumps = calls - lk_measure(use, LK_ROLE_SEQUENTIAL_READS + direction) -
                   fmax(lk_measure(use, LK_ROLE_OPENS), use->ranks);
    return jumps > 0.2 * calls ? jumps : 0;
}

/*
 * A small file cannot be read in large pieces, so a few small calls for each open are no fault. The seek or the
 * independent call of MPI-IO that comes with each small call would go with it.
 */
static bool check_small(const struct lk_rule_context *context, const struct lk_file_costs *file, struct lk_match *match)
{
    const struct lk_file_use *use = file->system;
    double small = lk_measure(use, LK_ROLE_SMALL_READS + context->direction);
    if (small <= 4 * lk_measure(use, LK_ROLE_OPENS) ||
        small <= 0.1 * lk_measure(use, LK_ROLE_READS + context->direction))
        return false;
    claim_calls(context, file, small, match);
    double of_all = small / fmax(lk_measure_both(use, LK_ROLE_READS), small);
    double seeks = lk_measure(use, LK_ROLE_SEEKS);
    if (seeks > 0 && seeks * of_all <= 2 * small)
        match->parts[LK_COST_SEEKING] = of_all;
    if (file->mpiio && !lk_is_collective(file->mpiio) && lk_mean_size(file->mpiio) <= LK_SMALL_CALL)
        match->parts[LK_COST_MPIIO_TRANSFERS] = of_all * match->parts[context->direction];
    return true;
}

static const char *scattered_remedy(const struct lk_description *about)
{
    if (about->context->direction == LEKHA_WRITE)
        return "Sort the writes by offset and join the neighbours, or build the data in memory and write it once.";
    return LK_BY_LANGUAGE(about,
                          [LK_ANY_LANGUAGE] = "Sort the reads by offset and join the neighbours, or load the file once "
                                              "and pick from memory.",
                          [LK_PYTHON] = "Load the file once and pick from memory; to shuffle a large one, read large "
                                        "blocks in random order and shuffle within them.");
}

static const char *buffer_hint(const struct lk_description *about)
{
    return LK_BY_LANGUAGE(about, [LK_C] = " (a stream with a large setvbuf does that)",
                          [LK_CXX] =
                              " (give the stream a buffer with pubsetbuf, and end lines with '\\n', not std::endl)",
                          [LK_FORTRAN] = " (whole arrays in one unformatted statement, and no FLUSH in the loop)",
                          [LK_PYTHON] = about->context->direction == LEKHA_READ
                                            ? " (open(..., buffering=1 << 20))"
                                            : " (open(..., buffering=1 << 20), and no flush() in the loop)");
}

static const char *library_remedy(const struct lk_description *about)
{
    const struct lk_file_use *library = about->tally->worst.library;
    bool has_chunks = about->tally->variable && about->tally->variable->chunk_bytes > 0;
    if (lk_mean_size(library) <= LK_SMALL_CALL)
        return "Move larger parts of each variable in a call, 1 MiB or more.";
    if (has_chunks)
        return "Give the variables chunks of about 1 MiB.";
    return library->interface == LK_INTERFACE_NETCDF
               ? "Give netCDF a buffer of 1 MiB or more (the size hint of nc__create and nc__open)."
               : "Move parts that are contiguous in the file, or store the variables in chunks of about 1 MiB.";
}

static void describe_small(const struct lk_description *about)
{
    const struct lk_file_costs *file = &about->tally->worst;
    int direction = about->context->direction;
    double calls = lk_measure_both(file->system, LK_ROLE_READS),
           consecutive = file->system->measures[LK_ROLE_CONSECUTIVE];
    bool is_direct = lk_is_used_directly(about->context, file, direction);
    lk_describe_calls(about, verbs[direction], "were of 100 KiB or less");
    if (about->tally->is_program_code)
        lk_set_remedy(about, "%s", lk_program_code_remedy(about));
    else if (!is_direct && lk_is_collective(file->mpiio))
        lk_set_remedy(about, "MPI-IO made these calls: let each call of the program cover a large range of the file "
                             "without holes, or try the hints cb_buffer_size and romio_ds_write.");
    else if (lk_would_collectives_help(about->context, file))
        lk_set_remedy(about, "Gather the ranks' pieces into calls of 1 MiB or more, as collective MPI-IO does (%s).",
                      lk_collective_calls(about));
    else if (!is_direct && lk_measure_both(file->library, LK_ROLE_READS) > 0)
        lk_set_remedy(about, "%s made these calls. %s", lk_interfaces[file->library->interface].name,
                      library_remedy(about));
    else if (count_jumps(file->system, direction) > 0)
        lk_set_remedy(about, "%s", scattered_remedy(about));
    else if (file->system->workers > 1 && about->context->job->has_ranks && consecutive >= 0 && consecutive < calls / 2)
        lk_set_remedy(about, "Give each rank a contiguous range of the file, and let it %s 1 MiB or more at a time.",
                      direction == LEKHA_READ ? "read" : "write");
    else if (direction == LEKHA_READ)
        lk_set_remedy(about, "Read 1 MiB or more at a time, and serve the small reads from memory%s.",
                      file->mpiio ? "" : buffer_hint(about));
    else
        lk_set_remedy(about, "Buffer the data, and write 1 MiB or more at a time%s.",
                      file->mpiio ? "" : buffer_hint(about));
}

#define EFFECTS_OF_SMALL_CALLS \
    (LK_RULE_BIT(mpiio_time) | LK_RULE_BIT(seeks) | LK_RULE_BIT(metadata) | LK_RULE_BIT(unaligned))

const struct lk_finding_rule lk_rule_small_reads = {"small_reads",
                                                    "Small reads",
                                                    LEKHA_READ,
                                                    LK_MANY_CALLS,
                                                    .seconds_for_any_count = 1,
                                                    .effects = EFFECTS_OF_SMALL_CALLS,
                                                    .check_file = check_small,
                                                    .describe = describe_small};
const struct lk_finding_rule lk_rule_small_writes = {"small_writes",
                                                     "Small writes",
                                                     LEKHA_WRITE,
                                                     LK_MANY_CALLS,
                                                     .seconds_for_any_count = 1,
                                                     .effects = EFFECTS_OF_SMALL_CALLS,
                                                     .check_file = check_small,
                                                     .describe = describe_small};

static bool check_random(const struct lk_rule_context *context, const struct lk_file_costs *file,
                         struct lk_match *match)
{
    double jumps = count_jumps(file->system, context->direction);
    return jumps > 0 && claim_calls(context, file, jumps, match);
}

static void describe_random(const struct lk_description *about)
{
    lk_describe_calls(about, verbs[about->context->direction], "went back in the file");
    lk_set_remedy(about, "%s",
                  about->tally->worst.library
                      ? "Go through each variable in the order in which it is stored, with its last index fastest as C "
                        "counts, or choose chunks in the shape of the accesses."
                      : scattered_remedy(about));
}

const struct lk_finding_rule lk_rule_random_reads = {
    "random_reads", "Random reads", LEKHA_READ, LK_MANY_CALLS, .check_file = check_random, .describe = describe_random};
const struct lk_finding_rule lk_rule_random_writes = {"random_writes",
                                                      "Random writes",
                                                      LEKHA_WRITE,
                                                      LK_MANY_CALLS,
                                                      .check_file = check_random,
                                                      .describe = describe_random};

/* Alignment costs where writers contend for the blocks or stripes at their edges. */
static bool check_unaligned(const struct lk_rule_context *context, const struct lk_file_costs *file,
                            struct lk_match *match)
{
    const struct lk_file_use *use = file->system;
    double calls = lk_measure_both(use, LK_ROLE_READS);
    double unaligned = fmin(lk_measure(use, LK_ROLE_UNALIGNED_IN_FILE), calls);
    if (unaligned <= 0.5 * calls || use->workers < 2 || !context->job->has_ranks ||
        (use->active_ranks[LEKHA_WRITE] >= 0 && use->active_ranks[LEKHA_WRITE] < 2))
        return false;
    claim_calls(context, file, lk_measure(use, LK_ROLE_WRITES) * unaligned / calls, match);
    match->gain *= ALIGNMENT_GAIN;
    lk_set_amounts(match, unaligned, calls, lk_measure_both(use, LK_ROLE_BYTES_READ));
    return true;
}

static void describe_unaligned(const struct lk_description *about)
{
    const struct lk_file_costs *file = &about->tally->worst;
    enum lk_interface_id top = (file->library ?: file->mpiio ?: file->system)->interface;
    lk_describe_calls(about, "reads and writes", "began inside a block of a file that several ranks write");
    lk_set_remedy(about, "Give each rank whole blocks or stripes: %s.",
                  top == LK_INTERFACE_HDF5
                      ? LK_BY_LANGUAGE(about, [LK_ANY_LANGUAGE] = "call H5Pset_alignment with the stripe size",
                                       [LK_PYTHON] = "give h5py.File the stripe size as alignment_interval")
                  : top == LK_INTERFACE_PNETCDF   ? "set the hint nc_var_align_size to the stripe size"
                  : lk_is_collective(file->mpiio) ? "set the hint striping_unit to the stripe size"
                                                  : "pad the records, and the header before them");
}

const struct lk_finding_rule lk_rule_unaligned = {
    "unaligned",   "Unaligned writes to a shared file", LEKHA_WRITE,
    LK_SOME_CALLS, .check_file = check_unaligned,       .describe = describe_unaligned};

static bool check_streams(const struct lk_rule_context *context, const struct lk_file_costs *file,
                          struct lk_match *match)
{
    (void)context;
    double calls = lk_measure_both(file->stream, LK_ROLE_READS),
           bytes = lk_measure_both(file->stream, LK_ROLE_BYTES_READ);
    if (calls < LK_MANY_CALLS || bytes / calls >= LK_KIB)
        return false;
    for (int direction = 0; direction < LK_DIRECTIONS; direction++)
        match->parts[direction] = part_of_use(file, file->stream, direction);
    lk_set_amounts(match, calls, calls, bytes);
    return true;
}

static void describe_streams(const struct lk_description *about)
{
    const struct lk_tally *tally = about->tally;
    lk_set_text(about, "%s went through STDIO in %s calls of %s on average.", lk_as_bytes(tally->bytes).text,
                lk_as_count(tally->count).text, lk_as_bytes(tally->bytes / tally->count).text);
    lk_set_remedy(about, "%s",
                  tally->costs[LK_COST_READING] > tally->costs[LK_COST_WRITING]
                      ? "Keep bulk data in a binary format and read it in blocks (fread), or read text in large blocks "
                        "and parse it in memory."
                      : "Write bulk data as binary blocks (fwrite), flush less often, and give the stream a larger "
                        "buffer (setvbuf).");
    lk_add_number(about, "calls", tally->count);
    lk_add_number(about, "bytes", tally->bytes);
}

const struct lk_finding_rule lk_rule_small_stream_calls = {"small_stream_calls", "Bulk data in small stream calls",
                                                           .least_count = LK_MANY_CALLS, .check_file = check_streams,
                                                           .describe = describe_streams};

/* A file that is locked around each sync, or one of the journals that SQLite keeps beside it. */
static bool is_database(const struct lk_rule_context *context, const struct lk_file_costs *file)
{
    const char *suffix = strrchr(lekha_name(context->summary->log, file->file->id) ?: "", '-') ?: "";
    return !file->mpiio && (lk_measure(file->system, LK_ROLE_LOCKS) >= lk_measure(file->system, LK_ROLE_SYNCS) ||
                            strcmp(suffix, "-journal") == 0 || strcmp(suffix, "-wal") == 0);
}

/* Darshan counts a sync as write time, and gives it no timer of its own. The bytes must reach storage in any case. */
static bool check_syncs(const struct lk_rule_context *context, const struct lk_file_costs *file, struct lk_match *match)
{
    double syncs = lk_measure(file->system, LK_ROLE_SYNCS);
    double writes = lk_measure(file->system, LK_ROLE_WRITES) + lk_measure(file->stream, LK_ROLE_WRITES);
    double bytes = lk_measure(file->system, LK_ROLE_BYTES_WRITTEN) + lk_measure(file->stream, LK_ROLE_BYTES_WRITTEN);
    if (!syncs || bytes / syncs >= SYNC_INTERVAL)
        return false;
    match->parts[LK_COST_SYNCING] = 1;
    /* Each transaction also takes locks, makes and removes its journal, and writes the same pages again. */
    if (is_database(context, file))
        lk_claim(match, LK_COST_READING, LK_COST_OTHER_METADATA, 1);
    else if (file->system->measures[LK_ROLE_SYNC_TIME] < 0)
        match->parts[LK_COST_WRITING] = syncs / (syncs + writes);
    match->gain = lk_fixed_cost_part(syncs, syncs, bytes);
    lk_set_amounts(match, syncs, writes, bytes);
    return true;
}

static void describe_syncs(const struct lk_description *about)
{
    const struct lk_tally *tally = about->tally;
    const struct lk_file_costs *file = &tally->worst;
    const char *call = LK_BY_LANGUAGE(about, [LK_ANY_LANGUAGE] = "fsync", [LK_PYTHON] = "os.fsync");
    if (file->mpiio)
        call = file->library ? "the library's flush or sync" : "MPI_File_sync";
    lk_set_text(about, "%s syncs followed %s writes, one for each %s.", lk_as_count(tally->count).text,
                lk_as_count(tally->whole).text, lk_as_bytes(tally->bytes / tally->count).text);
    if (is_database(about->context, file))
        lk_set_remedy(about,
                      "This looks like a database that commits each change: put many changes into one transaction.");
    else
        lk_set_remedy(about, "Call %s once for each checkpoint or batch, not for each %s.", call,
                      tally->count < 2 * (double)about->finding->culprits.count ? "file" : "record");
    lk_add_number(about, "syncs", tally->count);
    lk_add_number(about, "bytes", tally->bytes);
}

const struct lk_finding_rule lk_rule_frequent_syncs = {
    "frequent_syncs",          "Frequent syncs",          .least_count = LK_SOME_CALLS,
    .least_count_per_rank = 4, .check_file = check_syncs, .describe = describe_syncs};

static const struct lk_file_use *busier_use(const struct lk_file_costs *file, int direction)
{
    return lk_measure(file->stream, LK_ROLE_BYTES_READ + direction) >
                   lk_measure(file->system, LK_ROLE_BYTES_READ + direction)
               ? file->stream
               : file->system;
}

/* More bytes than the file holds below its highest offset. Darshan takes each append to begin at 0. */
static bool check_repeats(const struct lk_rule_context *context, const struct lk_file_costs *file,
                          struct lk_match *match)
{
    int direction = context->direction;
    const struct lk_file_use *use = busier_use(file, direction);
    double bytes = lk_measure(use, LK_ROLE_BYTES_READ + direction),
           extent = lk_measure(use, LK_ROLE_MAX_OFFSET_READ + direction) + 1;
    if (extent <= 1 || bytes < 2 * extent)
        return false;
    if (direction == LEKHA_WRITE && !file->mpiio && bytes < 2 * extent * lk_measure(use, LK_ROLE_OPENS) &&
        lk_job_is_from(context->job->row, "darshan"))
        return false;
    match->parts[direction] = (1 - extent / bytes) * part_of_use(file, use, direction);
    lk_set_amounts(match, bytes - extent, extent, bytes);
    return true;
}

/* A broadcast needs MPI and ranks that read in step, which a data loader's workers do not. */
static const char *rereading_remedy(const struct lk_description *about)
{
    const struct lk_file_costs *file = &about->tally->worst;
    const struct lk_file_use *use = busier_use(file, LEKHA_READ);
    double times = lk_measure(use, LK_ROLE_BYTES_READ) / (lk_measure(use, LK_ROLE_MAX_OFFSET_READ) + 1);
    bool are_many = about->finding->culprits.count >= LK_SOME_CALLS;
    if (about->tally->is_program_code)
        return lk_program_code_remedy(about);
    if (file->library && about->tally->variable && about->tally->variable->chunk_bytes > 0 && times > 2 * use->workers)
        return "Read each variable once, or enlarge the chunk cache until it holds the chunks that are in use.";
    if (are_many || (use->workers > 1 && about->language == LK_PYTHON))
        return "Keep the data in memory after the first pass, or copy it to node-local storage before the run.";
    if (use->workers < 2 || times > 2 * use->workers)
        return "Read the data once, and keep it in memory.";
    return lk_uses_mpi(about->context->job)
               ? "Read the data on one rank and broadcast it, or copy it to each node."
               : "Let one process do all the work on this data, or copy it to node-local storage first.";
}

static void describe_repeats(const struct lk_description *about)
{
    const struct lk_tally *tally = about->tally;
    bool reads = about->context->direction == LEKHA_READ;
    lk_set_text(about, "%s were %s, but the data spans only %s, so each byte was moved about %s times.",
                lk_as_bytes(tally->bytes).text, reads ? "read" : "written", lk_as_bytes(tally->whole).text,
                lk_as_count(tally->bytes / tally->whole).text);
    lk_set_remedy(about, "%s",
                  reads ? rereading_remedy(about)
                        : "Keep the changing data in memory, and write only its final state or what has changed.");
    lk_add_number(about, "bytes", tally->bytes);
    lk_add_number(about, "extent", tally->whole);
}

const struct lk_finding_rule lk_rule_repeated_reads = {"repeated_reads",
                                                       "Repeated reads",
                                                       LEKHA_READ,
                                                       LK_MIB,
                                                       .effects = LK_RULE_BIT(random_reads),
                                                       .check_file = check_repeats,
                                                       .describe = describe_repeats};
const struct lk_finding_rule lk_rule_repeated_writes = {"repeated_writes",
                                                        "Repeated writes",
                                                        LEKHA_WRITE,
                                                        LK_MIB,
                                                        .effects = LK_RULE_BIT(random_writes),
                                                        .check_file = check_repeats,
                                                        .describe = describe_repeats};
