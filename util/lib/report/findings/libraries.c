/* The rules about the time that a library such as HDF5 spends in its own code. */
#include "report/findings/rules.h"

#define COPY_RATE (1024 * LK_MIB) /* Bytes a second that a library passes on if it does nothing to them. */
#define FILTER_GAIN 0.75          /* A faster filter still takes some time, and none leaves more bytes to store. */

/* A library's own time is known if it was measured, or if the log has the calls of all layers below. */
static bool has_own_time(const struct lk_rule_context *context, const struct lk_file_costs *file)
{
    if (!file->library)
        return false;
    return file->library->measures[LK_ROLE_STORAGE_TIME] >= 0 ||
           ((file->mpiio || ((file->system || file->stream) && !context->job->lacks_system_calls &&
                             !(context->summary->lacks_files && file->library->ranks > 1))) &&
            lk_measure(file->library, LK_ROLE_IN_OTHER_FILES) <= 0);
}

static const char *library_name(const struct lk_description *about)
{
    return lk_interfaces[about->tally->worst.library->interface].name;
}

/* Claims the small calls that the library passes on one for one, or for each of which it makes a few. */
static void claim_calls_below(const struct lk_file_costs *file, double calls, double part, struct lk_match *match)
{
    double below = lk_measure_both(file->system, LK_ROLE_READS);
    if (below > 0 && lk_mean_size(file->system) <= LK_SMALL_CALL && below >= calls / 2) {
        part *= fmin(4 * calls / below, 1);
        lk_claim(match, LK_COST_READING, LK_COST_WRITING, part);
        match->parts[LK_COST_SEEKING] = match->parts[LK_COST_MPIIO_TRANSFERS] = part;
    }
}

#define EFFECTS_OF_SMALL_CALLS                                                                             \
    (LK_RULE_BIT(mpiio_time) | LK_RULE_BIT(small_reads) | LK_RULE_BIT(small_writes) | LK_RULE_BIT(seeks) | \
     LK_RULE_BIT(unaligned))

static bool check_small_calls(const struct lk_rule_context *context, const struct lk_file_costs *file,
                              struct lk_match *match)
{
    const struct lk_file_use *use = file->library;
    double calls = lk_measure_both(use, LK_ROLE_READS), bytes = lk_measure_both(use, LK_ROLE_BYTES_READ);
    if (!has_own_time(context, file) || calls <= 4 * lk_measure(use, LK_ROLE_OPENS) || bytes / calls > LK_SMALL_CALL)
        return false;
    double part = lk_fixed_cost_part(calls, calls, bytes);
    match->parts[LK_COST_LIBRARY_TRANSFERS] = part;
    claim_calls_below(file, calls, part, match);
    match->gain = lk_fixed_cost_gain(calls, bytes, lk_measure_both(use, LK_ROLE_READ_TIME)) *
                  (file->contents.has_filters ? LK_VAGUE_GAIN : 1);
    lk_set_amounts(match, calls, calls, bytes);
    return true;
}

static void describe_small_calls(const struct lk_description *about)
{
    const struct lk_tally *tally = about->tally;
    lk_set_text(about, "%s reads and writes of %s moved %s on average.", lk_as_count(tally->count).text,
                library_name(about), lk_as_bytes(tally->bytes / tally->count).text);
    lk_set_remedy(about, "Keep the values in an array in memory, and move 1 MiB or more in each call%s.",
                  LK_BY_LANGUAGE(about, [LK_PYTHON] = " (variable[a:b], not variable[i] in a loop)"));
    lk_add_number(about, "calls", tally->count);
    lk_add_number(about, "bytes", tally->bytes);
}

const struct lk_finding_rule lk_rule_small_library_calls = {
    "small_library_calls",           "Many small calls of a library",
    .least_count = LK_MANY_CALLS,    .effects = EFFECTS_OF_SMALL_CALLS,
    .check_file = check_small_calls, .describe = describe_small_calls};

/* Whether the library's opens of files and variables are too many for the bytes that they lead to. */
static bool has_small_objects(const struct lk_file_use *library)
{
    return lk_measure_both(library, LK_ROLE_BYTES_READ) < LK_SMALL_CALL * lk_metadata_calls(library->measures);
}

static bool check_metadata(const struct lk_rule_context *context, const struct lk_file_costs *file,
                           struct lk_match *match)
{
    if (!has_own_time(context, file) || !has_small_objects(file->library))
        return false;
    double opens = lk_metadata_calls(file->library->measures), calls = lk_measure_both(file->library, LK_ROLE_READS);
    match->parts[LK_COST_LIBRARY_METADATA] = 1;
    if (calls <= 4 * opens) {
        match->parts[LK_COST_LIBRARY_TRANSFERS] = 1;
        claim_calls_below(file, opens, 1, match);
    }
    lk_set_amounts(match, opens / fmax(file->library->ranks, 1), opens,
                   lk_measure_both(file->library, LK_ROLE_BYTES_READ));
    return true;
}

static void describe_metadata(const struct lk_description *about)
{
    const struct lk_tally *tally = about->tally;
    const struct lk_file_costs *file = &tally->worst;
    bool is_parallel_hdf5 = file->mpiio && file->library->interface == LK_INTERFACE_HDF5;
    lk_set_text(about, "%s opened or created files and variables %s times, to move %s each time.", library_name(about),
                lk_as_count(tally->whole).text, lk_as_bytes(tally->bytes / tally->whole).text);
    lk_set_remedy(about,
                  "Keep many records in one variable with a further dimension, and keep files and variables "
                  "open between uses%s.",
                  is_parallel_hdf5 ? "; H5Pset_all_coll_metadata_ops lets one rank read the structure for all" : "");
    lk_add_number(about, "opens", tally->whole);
    lk_add_number(about, "bytes", tally->bytes);
}

const struct lk_finding_rule lk_rule_library_metadata = {
    "library_metadata",           "Many small variables",
    .least_count = LK_SOME_CALLS, .effects = EFFECTS_OF_SMALL_CALLS | LK_RULE_BIT(amplification),
    .check_file = check_metadata, .describe = describe_metadata};

/* Chunks are compressed when they leave the cache, which is often in a flush or a close. So both costs count. */
static bool check_own_time(const struct lk_rule_context *context, const struct lk_file_costs *file,
                           struct lk_match *match)
{
    if (!has_own_time(context, file) || has_small_objects(file->library) ||
        (!file->contents.has_filters && lk_mean_size(file->library) <= LK_SMALL_CALL))
        return false;
    double bytes = lk_measure_both(file->library, LK_ROLE_BYTES_READ);
    double own = (file->seconds[LK_COST_LIBRARY_TRANSFERS] + file->seconds[LK_COST_LIBRARY_METADATA]) * file->spread;
    if (own <= 2 * bytes / COPY_RATE)
        return false;
    lk_claim(match, LK_COST_LIBRARY_TRANSFERS, LK_COST_LIBRARY_METADATA, 1 - bytes / COPY_RATE / own);
    match->gain = file->contents.has_filters ? FILTER_GAIN : LK_VAGUE_GAIN;
    lk_set_amounts(match, own, lk_use_time(file->library), bytes);
    return true;
}

static void describe_own_time(const struct lk_description *about)
{
    const struct lk_tally *tally = about->tally;
    const struct lk_file_costs *file = &tally->worst;
    double stored = lk_measure_both(file->system, LK_ROLE_BYTES_READ);
    bool is_compressed =
        file->contents.has_filters ||
        (stored > 0 && !file->mpiio && stored < 0.9 * lk_measure_both(file->library, LK_ROLE_BYTES_READ));
    lk_set_text(about, "%s of the time in %s went to its own work%s and not to storage; it handled %s.",
                lk_as_share(tally->count, tally->whole).text, library_name(about),
                is_compressed ? ", such as compression," : "", lk_as_rate(tally->bytes, tally->count).text);
    if (!is_compressed)
        lk_set_remedy(about,
                      "Use the same data type in memory as in the file, and select contiguous blocks, not "
                      "single points or strides%s.",
                      file->mpiio && file->library->ranks > 1 ? "; let the ranks reach each call at the same time"
                                                              : "");
    else if (lk_measure(file->library, LK_ROLE_READ_TIME) > lk_use_time(file->library) / 2)
        lk_set_remedy(about, "Store the data without compression or with a faster filter, in chunks of the shape that "
                             "is read, so that no chunk is unpacked twice.");
    else
        lk_set_remedy(about, "Compress at a lower level, with a faster filter or not at all (%s).",
                      file->library->interface == LK_INTERFACE_NETCDF
                          ? LK_BY_LANGUAGE(about, [LK_ANY_LANGUAGE] = "level 1 in nc_def_var_deflate",
                                           [LK_FORTRAN] = "deflate_level = 1", [LK_PYTHON] = "complevel=1")
                      : file->library->interface == LK_INTERFACE_HDF5
                          ? LK_BY_LANGUAGE(about, [LK_ANY_LANGUAGE] = "level 1 in H5Pset_deflate",
                                           [LK_PYTHON] = "compression_opts=1, or compression=\"lzf\"")
                          : "see the variable's operators");
    lk_add_number(about, "library_seconds", tally->count);
    lk_add_number(about, "all_seconds", tally->whole);
    lk_add_number(about, "bytes", tally->bytes);
}

const struct lk_finding_rule lk_rule_library_time = {"library_time", "Time inside a library", .least_seconds = 0.1,
                                                     .check_file = check_own_time, .describe = describe_own_time};
