/*
 * The rule about formatted output in Fortran. Its runtime turns numbers into text before it makes any recorded call, so
 * that time is CPU time, and has to be estimated from the bytes.
 */
#include "format/prefix.h"
#include "report/findings/rules.h"

#include <string.h>

/* libgfortran writes a formatted file in pieces of 4 to 8 KiB, and an unformatted one in pieces of 64 KiB or more. */
#define LEAST_PIECE (4 * LK_KIB)
#define LARGEST_PIECE (8 * LK_KIB)

#define SECONDS_PER_BYTE 20e-9 /* Of CPU time. That is half a microsecond for a double with all its digits. */

/* The formatting that one rank does, or all the processes of a job without ranks. */
struct formatting {
    int64_t rank;
    double seconds;
};

/* Records of direct access and pieces of a stream can have these sizes too, but each comes with a seek. */
static bool has_writes_of_text(const struct lk_file_use *use)
{
    double writes = lk_measure(use, LK_ROLE_WRITES), bytes = lk_measure(use, LK_ROLE_BYTES_WRITTEN);
    double whole_pieces = writes - lk_measure(use, LK_ROLE_OPENS);
    return whole_pieces > 0 && bytes >= LEAST_PIECE * whole_pieces && bytes <= LARGEST_PIECE * writes &&
           lk_measure(use, LK_ROLE_SEEKS) - 2 * lk_measure(use, LK_ROLE_OPENS) < writes / 10;
}

/* The runtime's inner functions often have no symbols. FLUSH has one, and cuts any file into small pieces. */
static bool is_write_statement(const struct lk_frame *frame)
{
    bool is_in_runtime = false;
    for (; frame; frame = frame->caller) {
        const char *function = frame->function ?: "";
        if (lk_starts_with(function, "_gfortran") && strstr(function, "flush"))
            return false;
        is_in_runtime |= lk_starts_with(function, "_gfortran") || strstr(frame->object ?: "", "/libgfortran");
    }
    return is_in_runtime;
}

/* Fills an index with the ids of the files that WRITE statements wrote. Returns true if the log omits some of them. */
static bool find_written_files(const struct lk_rule_context *context, struct lk_index *ids)
{
    struct lk_buffer sites = {0};
    struct lk_site_query query = {context->job, LK_SITE_BIT(WRITE), .detail = LK_SITES_BY_FILE};
    bool has_memory = lk_sites_find(context->summary, &query, &sites), has_more = false;
    LK_EACH(const struct lk_site, site, sites) {
        if (site->bytes < LEAST_PIECE * site->calls || !is_write_statement(site->stack))
            continue;
        has_more |= site->has_more_files && site->bytes <= LARGEST_PIECE * site->calls;
        has_memory &= !site->id || lk_index_add(ids, site->id) >= 0;
    }
    lk_records_check(&context->summary->records, has_memory);
    lk_buffer_free(&sites);
    return has_more;
}

/*
 * Adds a file's formatting to its slowest rank, and returns the seconds. Computing takes longer on a busy node. It must
 * fit between the file's writes, and in the time that the rank computed or was ready to.
 */
static double add_file(struct lk_map *ranks, const struct lk_job_summary *job, const struct lk_file_use *use)
{
    struct formatting fresh = {job->has_ranks ? use->slowest.rank : 0, 0};
    struct formatting *sum = lk_map_entry(ranks, (uint64_t)fresh.rank, &fresh, sizeof fresh);
    const struct lk_rank_load *listed = job->has_ranks ? lk_listed_rank(job, fresh.rank) : NULL;
    const struct lk_elapsed *elapsed = &(listed ?: &job->mean)->elapsed;
    double running = elapsed->seconds[LK_TIME_CPU], ready = lk_elapsed_sum(elapsed, LK_TIME_CPU, LK_TIME_CPU_WAIT);
    if (!sum || running <= 0)
        return 0;
    double writers = job->has_ranks ? fmax(use->workers, 1) : 1;
    double between_writes = lk_measure(use, LK_ROLE_WRITE_END) - lk_measure(use, LK_ROLE_WRITE_START) -
                            lk_measure(use, LK_ROLE_WRITE_TIME) / writers;
    double modelled = SECONDS_PER_BYTE * lk_measure(use, LK_ROLE_BYTES_WRITTEN) / writers * ready / running;
    double seconds = lk_or_zero(fmin(fmin(modelled, between_writes), ready - sum->seconds));
    sum->seconds += seconds;
    return seconds;
}

/* Returns the seconds on the rank with the most, and adds up the writes. `about` is NULL, or gets the culprits. */
static double estimate(const struct lk_rule_context *context, struct lk_match *match, struct lk_index *culprits,
                       const struct lk_description *about)
{
    struct lk_summary *summary = context->summary;
    struct lk_index written = {0};
    struct lk_map ranks = {0};
    bool has_looked = false, has_more = false;
    for (size_t i = 0; i < context->files.count; i++) {
        const struct lk_job_file *file = context->files.items[i];
        const struct lk_file_use *use = lk_use_of(summary, file, LK_INTERFACE_POSIX);
        if (!has_writes_of_text(use))
            continue;
        if (!has_looked)
            has_more = find_written_files(context, &written);
        has_looked = true;
        double seconds = has_more || lk_index_find(&written, file->id) >= 0 ? add_file(&ranks, context->job, use) : 0;
        if (seconds <= 0)
            continue;
        match->count += lk_measure(use, LK_ROLE_WRITES);
        match->bytes += lk_measure(use, LK_ROLE_BYTES_WRITTEN);
        if (!about)
            continue;
        uint64_t id = lk_listed_id(summary, file->job, file->id);
        lk_records_check(&summary->records, lk_index_add(culprits, file->id) >= 0);
        lk_add_evidence(&about->finding->culprits,
                        (struct lk_evidence){LK_EVIDENCE_FILE, id, .name = lk_summary_name(summary, id),
                                             .seconds = seconds, .is_estimate = true});
    }
    double most = 0;
    LK_EACH(const struct formatting, sum, ranks.items)
        most = fmax(most, sum->seconds);
    lk_records_check(&summary->records, !ranks.items.failed);
    lk_map_free(&ranks);
    lk_index_free(&written);
    return most;
}

/* The count is that of the writes. */
static bool check_text(const struct lk_rule_context *context, struct lk_match *match, double *seconds)
{
    if (!context->summary->sites || context->job->is_cut)
        return false;
    *seconds = estimate(context, match, NULL, NULL);
    match->parts[LK_COST_UNSHARED] = 1;
    return *seconds > 0;
}

static void describe_text(const struct lk_description *about)
{
    struct lk_index files = {0};
    estimate(about->context, &(struct lk_match){0}, &files, about);
    lk_find_finding_sites(
        about->context,
        (struct lk_site_query){.operations = LK_SITE_BIT(WRITE), .ids = files.keys, .id_count = files.count},
        about->finding);
    lk_index_free(&files);
    lk_set_text(about,
                "Fortran's formatted WRITE made %s of text. Formatting is CPU time, not I/O; the stake is an estimate "
                "that takes the text to be numbers.",
                lk_as_bytes(about->tally->bytes).text);
    lk_set_remedy(about, "Write whole arrays unformatted (access='stream'), or through HDF5 or netCDF.");
    lk_add_number(about, "calls", about->tally->count);
    lk_add_number(about, "bytes", about->tally->bytes);
}

const struct lk_finding_rule lk_rule_text_output = {
    "text_output",       "Bulk data written as text", .least_count = LK_MANY_CALLS,
    .is_estimate = true, .check_job = check_text,     .describe = describe_text};
