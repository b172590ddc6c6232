/* The rules about the calls on a file that move no data. */
#include "report/findings/rules.h"

#define SMALL_FILE LK_MIB
#define SLOW_CALL 0.5       /* Seconds. A call that takes this long waits for something other than its own work. */
#define CONTENDED_LOCK 1e-3 /* Seconds. */

enum { OFTEN = 20 /* Times for each rank and file. */, MANY_FILES = 100 };

/* The sum over the file's system calls and stream calls. */
static double count_calls(const struct lk_file_costs *file, enum lk_role role)
{
    return lk_measure(file->system, role) + lk_measure(file->stream, role);
}

static double count_transfers(const struct lk_file_costs *file)
{
    return count_calls(file, LK_ROLE_READS) + count_calls(file, LK_ROLE_WRITES);
}

static double count_bytes(const struct lk_file_costs *file)
{
    return count_calls(file, LK_ROLE_BYTES_READ) + count_calls(file, LK_ROLE_BYTES_WRITTEN);
}

static double count_users(const struct lk_file_costs *file)
{
    return fmax(fmax(file->system ? file->system->ranks : 0, file->stream ? file->stream->ranks : 0), 1);
}

static const char *in_files(const struct lk_description *about)
{
    size_t files = about->finding->culprits.count;
    return lk_summary_text(about->context->summary, "%s file%s", lk_as_count((double)files).text,
                           files == 1 ? "" : "s");
}

/* Such an open waited for something, as that of a named pipe does, so fewer opens are no remedy. */
static bool has_blocked_opens(const struct lk_file_costs *file)
{
    return count_bytes(file) < SMALL_FILE &&
           file->seconds[LK_COST_OPENING] * file->spread > SLOW_CALL * count_calls(file, LK_ROLE_OPENS);
}

/* The stats, seeks and dups that a language's library makes at each open go with it. */
static void claim_calls_of_opens(const struct lk_file_costs *file, double opens, struct lk_match *match)
{
    double stats = count_calls(file, LK_ROLE_STATS), seeks = count_calls(file, LK_ROLE_SEEKS);
    double others = count_calls(file, LK_ROLE_METADATA_CALLS) - stats - seeks;
    match->parts[LK_COST_STATS] = 4 * opens / fmax(stats, 1);
    match->parts[LK_COST_SEEKING] = 4 * opens / fmax(seeks, 1);
    match->parts[LK_COST_OTHER_METADATA] = others > 0 ? 4 * opens / others : 0;
}

/* Packing the files would remove their opens and stats, and join their few short transfers. */
static bool check_small_files(const struct lk_rule_context *context, const struct lk_file_costs *file,
                              struct lk_match *match)
{
    (void)context;
    double opens = count_calls(file, LK_ROLE_OPENS), bytes = count_bytes(file), calls = count_transfers(file);
    if (file->seconds[LK_COST_OPENING] <= 0 || bytes <= 0 || bytes >= SMALL_FILE * opens ||
        fmax(lk_extent(file->system), lk_extent(file->stream)) > SMALL_FILE || opens >= OFTEN * count_users(file) ||
        has_blocked_opens(file))
        return false;
    lk_claim(match, LK_COST_READING, LK_COST_WRITING, lk_fixed_cost_part(fmin(calls, 4 * opens), calls, bytes));
    match->parts[LK_COST_OPENING] = match->parts[LK_COST_REMOVING] = 1;
    claim_calls_of_opens(file, opens, match);
    match->parts[LK_COST_MPIIO_METADATA] = 1;
    lk_set_amounts(match, 1, opens, bytes);
    return true;
}

static const char *small_files_remedy(const struct lk_description *about)
{
    const struct lk_tally *tally = about->tally;
    if (tally->is_program_code)
        return lk_program_code_remedy(about);
    if (tally->costs[LK_COST_WRITING] > tally->costs[LK_COST_READING])
        return "Write the records into a few large files, or write the small ones to node-local storage and pack them "
               "at the end.";
    return LK_BY_LANGUAGE(about,
                          [LK_ANY_LANGUAGE] = "Pack the data into a few large files, or unpack an archive of the small "
                                              "ones to node-local storage first.",
                          [LK_PYTHON] = "Pack the samples into a few large files (tar shards, HDF5 or .npy), or unpack "
                                        "an archive of them to node-local storage first.");
}

static void describe_small_files(const struct lk_description *about)
{
    const struct lk_tally *tally = about->tally;
    lk_set_text(about, "%s were opened %s times, to move %s each time.", in_files(about),
                lk_as_count(tally->whole).text, lk_as_bytes(tally->bytes / tally->whole).text);
    lk_set_remedy(about, "%s", small_files_remedy(about));
    lk_add_number(about, "files", tally->count);
    lk_add_number(about, "opens", tally->whole);
    lk_add_number(about, "bytes", tally->bytes);
}

const struct lk_finding_rule lk_rule_small_files = {"small_files",
                                                    "Many small files",
                                                    .least_count = MANY_FILES,
                                                    .effects = LK_RULE_BIT(metadata),
                                                    .check_file = check_small_files,
                                                    .describe = describe_small_files};

static bool check_reopening(const struct lk_rule_context *context, const struct lk_file_costs *file,
                            struct lk_match *match)
{
    (void)context;
    double opens = count_calls(file, LK_ROLE_OPENS), needed = count_users(file);
    if (opens < OFTEN * needed || has_blocked_opens(file))
        return false;
    match->parts[LK_COST_OPENING] = 1 - needed / opens;
    claim_calls_of_opens(file, opens, match);
    if (file->library)
        match->parts[LK_COST_LIBRARY_METADATA] = 2 * opens / fmax(lk_measure(file->library, LK_ROLE_OPENS), 1);
    lk_set_amounts(match, opens, count_calls(file, LK_ROLE_UNLINKS), count_bytes(file));
    return true;
}

static const char *reopening_remedy(const struct lk_description *about)
{
    if (about->tally->is_program_code)
        return lk_program_code_remedy(about);
    if (2 * count_calls(&about->tally->worst, LK_ROLE_UNLINKS) > count_calls(&about->tally->worst, LK_ROLE_OPENS))
        return "The file is made and removed again and again: keep its contents in memory, or keep it open and reuse "
               "it.";
    if (about->finding->culprits.count >= MANY_FILES)
        return "Keep the files' contents in memory after the first pass, or pack them into a few files that stay open.";
    return LK_BY_LANGUAGE(about, [LK_ANY_LANGUAGE] = "Open each file once, and keep it open.",
                          [LK_FORTRAN] = "Open each file once: move OPEN and CLOSE out of the loop.",
                          [LK_PYTHON] = "Open each file once in each worker: move the `with` block out of the loop.");
}

static void describe_reopening(const struct lk_description *about)
{
    const struct lk_tally *tally = about->tally;
    lk_set_text(about, "%s opens went to only %s, and moved %s each.", lk_as_count(tally->count).text, in_files(about),
                lk_as_bytes(tally->bytes / tally->count).text);
    lk_set_remedy(about, "%s", reopening_remedy(about));
    lk_add_number(about, "opens", tally->count);
    lk_add_number(about, "bytes", tally->bytes);
}

const struct lk_finding_rule lk_rule_reopening = {"reopening",
                                                  "Files opened again and again",
                                                  .least_count = LK_MANY_CALLS,
                                                  .seconds_for_any_count = 1,
                                                  .effects = LK_RULE_BIT(metadata) | LK_RULE_BIT(library_metadata),
                                                  .check_file = check_reopening,
                                                  .describe = describe_reopening};

/* Finds calls of one kind beyond the few that come with each open. */
static bool claim_excess(const struct lk_file_costs *file, enum lk_role role, enum lk_cost cost, struct lk_match *match)
{
    double calls = count_calls(file, role);
    if (calls < OFTEN * count_users(file) || calls <= 4 * count_calls(file, LK_ROLE_OPENS))
        return false;
    match->parts[cost] = 1;
    lk_set_amounts(match, calls, count_transfers(file), 0);
    return true;
}

static bool check_seeks(const struct lk_rule_context *context, const struct lk_file_costs *file, struct lk_match *match)
{
    (void)context;
    return claim_excess(file, LK_ROLE_SEEKS, LK_COST_SEEKING, match);
}

static const char *seeks_remedy(const struct lk_description *about)
{
    const struct lk_file_costs *file = &about->tally->worst;
    if (count_calls(file, LK_ROLE_SEEKS) > 2 * count_transfers(file))
        return LK_BY_LANGUAGE(about,
                              [LK_ANY_LANGUAGE] = "Keep the position in a variable, and seek only before a read "
                                                  "or write that needs it.",
                              [LK_PYTHON] = "Keep the position in a variable instead of calling tell(), and seek only "
                                            "before a read or write that needs it.");
    if (lk_measure(file->stream, LK_ROLE_SEEKS) > lk_measure(file->system, LK_ROLE_SEEKS))
        return "Each fseek may empty the stream's buffer: go through the file in order, or load it and seek in memory.";
    return LK_BY_LANGUAGE(
        about, [LK_ANY_LANGUAGE] = "Go through the file in order, or use pread and pwrite, which need no seek.",
        [LK_FORTRAN] = "Go through the file in order, so that no statement has to seek.",
        [LK_PYTHON] = "Go through the file in order, or use os.pread and os.pwrite, which need no seek.");
}

static void describe_seeks(const struct lk_description *about)
{
    const struct lk_tally *tally = about->tally;
    lk_set_text(about, "%s seeks went to %s, beside %s reads and writes.", lk_as_count(tally->count).text,
                in_files(about), lk_as_count(tally->whole).text);
    lk_set_remedy(about, "%s", seeks_remedy(about));
    lk_add_number(about, "seeks", tally->count);
    lk_add_number(about, "transfers", tally->whole);
}

const struct lk_finding_rule lk_rule_seeks = {"seeks",
                                              "Many seeks",
                                              .least_count = LK_MANY_CALLS,
                                              .effects = LK_RULE_BIT(metadata),
                                              .check_file = check_seeks,
                                              .describe = describe_seeks};

static bool check_stats(const struct lk_rule_context *context, const struct lk_file_costs *file, struct lk_match *match)
{
    (void)context;
    return claim_excess(file, LK_ROLE_STATS, LK_COST_STATS, match);
}

static const char *stats_remedy(const struct lk_description *about)
{
    if (about->tally->is_program_code)
        return lk_program_code_remedy(about);
    if (count_calls(&about->tally->worst, LK_ROLE_STATS) < OFTEN * count_users(&about->tally->worst))
        return LK_BY_LANGUAGE(about, [LK_ANY_LANGUAGE] = "Stat fewer files: keep their names and sizes in an index.",
                              [LK_PYTHON] =
                                  "Stat fewer files: list them with os.scandir, and keep their sizes in an index.");
    return "Stat each file once and remember the answer; if the program waits for a change, sleep between the looks.";
}

static void describe_stats(const struct lk_description *about)
{
    lk_set_text(about, "%s stats went to only %s.", lk_as_count(about->tally->count).text, in_files(about));
    lk_set_remedy(about, "%s", stats_remedy(about));
    lk_add_number(about, "stats", about->tally->count);
}

const struct lk_finding_rule lk_rule_repeated_stats = {"repeated_stats",
                                                       "Repeated stats",
                                                       .least_count = LK_MANY_CALLS,
                                                       .effects = LK_RULE_BIT(metadata),
                                                       .check_file = check_stats,
                                                       .describe = describe_stats};

/* A collective open also waits for late ranks, so only the lowest layer's time is surely the file system's. */
static bool check_metadata(const struct lk_rule_context *context, const struct lk_file_costs *file,
                           struct lk_match *match)
{
    (void)context;
    double opens = count_calls(file, LK_ROLE_OPENS);
    lk_claim(match, LK_COST_OPENING, LK_COST_OTHER_METADATA, 1);
    match->gain = LK_VAGUE_GAIN;
    lk_set_amounts(match, opens + count_calls(file, LK_ROLE_METADATA_CALLS), opens, 0);
    return true;
}

static const char *opens_remedy(const struct lk_description *about)
{
    const struct lk_file_costs *file = &about->tally->worst;
    double users = count_users(file);
    if (count_calls(file, LK_ROLE_OPENS) >= OFTEN * users)
        return reopening_remedy(about);
    if (users >= OFTEN)
        return lk_uses_mpi(about->context->job) && about->language != LK_PYTHON
                   ? "Every rank opens the same files: let one rank open them, and pass on what it finds."
                   : "Many processes open the same files: use fewer processes, or keep the files on node-local "
                     "storage.";
    if (about->finding->culprits.count >= MANY_FILES)
        return "Use fewer files, or keep them on node-local storage.";
    return "The calls are few but slow. Closing or truncating a file may wait for its data to be written; otherwise "
           "have the file system's metadata server checked.";
}

/* By the kind of call that took the most time. */
static const char *metadata_remedy(const struct lk_description *about)
{
    const struct lk_file_costs *file = &about->tally->worst;
    const double *costs = about->tally->costs;
    enum lk_cost worst = LK_COST_OPENING;
    for (enum lk_cost cost = LK_COST_OPENING; cost <= LK_COST_OTHER_METADATA; cost++)
        worst = costs[cost] > costs[worst] ? cost : worst;
    if (worst == LK_COST_OPENING && has_blocked_opens(file) && count_users(file) < OFTEN)
        return "A few opens took that long, so they waited: for the other end of a named pipe, for a file on tape, or "
               "for a server. If it is a pipe, the time belongs to the program at its other end.";
    if (about->tally->is_program_code)
        return lk_program_code_remedy(about);
    switch (worst) {
    case LK_COST_OPENING: return opens_remedy(about);
    case LK_COST_SEEKING: return seeks_remedy(about);
    case LK_COST_STATS: return stats_remedy(about);
    case LK_COST_REMOVING:
        return "Make fewer temporary files, keep them on node-local storage, or remove them after the run.";
    case LK_COST_LISTING: return "Make and list each folder once, and keep the list; split folders of very many files.";
    default: return "Rename, truncate, allocate and map files less often, or do so on node-local storage.";
    }
}

static void describe_metadata(const struct lk_description *about)
{
    const struct lk_tally *tally = about->tally;
    lk_set_text(about, "%s open%s and %s other metadata calls went to %s.", lk_as_count(tally->whole).text,
                tally->whole == 1 ? "" : "s", lk_as_count(tally->count - tally->whole).text, in_files(about));
    lk_set_remedy(about, "%s", metadata_remedy(about));
    lk_add_number(about, "calls", tally->count);
    lk_add_number(about, "opens", tally->whole);
}

const struct lk_finding_rule lk_rule_metadata = {"metadata",
                                                 "Heavy metadata work",
                                                 .least_count = LK_MANY_CALLS,
                                                 .seconds_for_any_count = 1,
                                                 .check_file = check_metadata,
                                                 .describe = describe_metadata};

static bool check_locks(const struct lk_rule_context *context, const struct lk_file_costs *file, struct lk_match *match)
{
    (void)context;
    double locks = count_calls(file, LK_ROLE_LOCKS);
    if (locks <= 0)
        return false;
    match->parts[LK_COST_LOCKING] = 1;
    lk_set_amounts(match, locks, count_calls(file, LK_ROLE_LOCK_TIME), 0);
    return true;
}

static void describe_locks(const struct lk_description *about)
{
    const struct lk_tally *tally = about->tally;
    lk_set_text(about, "%s call%s to lock or unlock %s took %s on average.", lk_as_count(tally->count).text,
                tally->count == 1 ? "" : "s", in_files(about), lk_as_seconds(tally->whole / tally->count).text);
    lk_set_remedy(
        about, "%s",
        tally->worst.mpiio
            ? "MPI-IO locks the file for writes with gaps, in atomic mode, for shared file pointers and on "
              "NFS: write contiguous ranges at explicit offsets."
        : tally->whole / tally->count >= CONTENDED_LOCK
            ? "Hold the lock only while the file is changed, or give each process a file of its own."
            : "Take the lock once for a batch of work; in a database, use one transaction for many statements.");
    lk_add_number(about, "locks", tally->count);
}

const struct lk_finding_rule lk_rule_lock_waits = {"lock_waits",
                                                   "Waiting for file locks",
                                                   .least_count = LK_MANY_CALLS,
                                                   .seconds_for_any_count = 0.1,
                                                   .effects = LK_RULE_BIT(straggler),
                                                   .check_file = check_locks,
                                                   .describe = describe_locks};
