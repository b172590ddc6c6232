/* The rules about the time in MPI. Their times are means over the ranks: what an even division of work would save. */
#include "format/hash.h"
#include "format/prefix.h"
#include "report/findings/rules.h"

#include <string.h>

#define LEAST_MPI_SHARE 0.25
#define LEAST_WAITING 0.1        /* Seconds. Shorter waits can come from scheduling alone. */
#define LEAST_WAITING_FOR_IO 1.0 /* Seconds. Shorter waits come from the normal variation of storage. */
#define BATCHING_GAIN 0.75       /* Some messages cannot be joined, since each depends on the last. */
#define SMALL_MESSAGE (4 * LK_KIB)
#define MESSAGE_COST (16 * LK_KIB) /* A message is taken to cost as much time as sending this many bytes. */
#define MAX_LATENCY 1e-4           /* Seconds. A small message that takes longer has waited for something. */

/* Starting and ending MPI is no communication, and MPI-IO is I/O. */
static bool is_communication(const struct lk_item *call)
{
    return call->total_seconds > 0 && !lk_starts_with(call->name, "MPI_Init") &&
           !lk_starts_with(call->name, "MPI_Finalize") && !lk_starts_with(call->name, "MPI_File_");
}

static double mean_time(const struct lk_rule_context *context, const struct lk_item *call)
{
    return call->total_seconds / (double)context->job->ranks;
}

static double summed_time(const struct lk_rule_context *context)
{
    double seconds = 0;
    for (size_t i = 0; i < context->mpi_calls.count; i++)
        if (is_communication(context->mpi_calls.items[i]))
            seconds += mean_time(context, context->mpi_calls.items[i]);
    return seconds;
}

/* The calls' sums also hold what overlaps between threads, and the calls that MPI-IO makes or that wait for it. */
static double time_communicating(const struct lk_rule_context *context)
{
    const struct lk_job_summary *job = context->job;
    if (job->rank_limit < 2 || !job->has_ranks || !job->listed_count)
        return 0;
    return fmin(summed_time(context), lk_or_zero(job->mean.elapsed.seconds[LK_TIME_MPI]));
}

static const struct lk_rank_load *rank_with_least_mpi(const struct lk_job_summary *job)
{
    const struct lk_rank_load *least = job->listed;
    for (size_t i = 1; i < job->listed_count; i++)
        if (job->listed[i].elapsed.seconds[LK_TIME_MPI] < least->elapsed.seconds[LK_TIME_MPI])
            least = &job->listed[i];
    return least;
}

/* Where the log says no more, the rank that is least in MPI is taken to be the one that the others wait for. */
static struct lk_communication find_waiting(const struct lk_rule_context *context)
{
    const struct lk_job_summary *job = context->job;
    struct lk_communication found = job->communication;
    double all = context->communicating;
    if (found.source == LK_WAITING_UNKNOWN && all > 0 && !job->lacks_ranks) {
        const struct lk_rank_load *least = rank_with_least_mpi(job);
        found.waiting = lk_or_zero(job->mean.elapsed.seconds[LK_TIME_MPI] - least->elapsed.seconds[LK_TIME_MPI]);
        found.late[0] = (struct lk_late_rank){least->rank, least->job, found.waiting, LK_UNKNOWN, LK_UNKNOWN};
        found.late_count = found.main_late_ranks = 1;
    }
    if (found.source == LK_WAITING_FROM_SUMS && job->lacks_ranks)
        found = (struct lk_communication){0};
    found.waiting = fmin(found.waiting, all);
    return found;
}

void lk_divide_mpi_time(struct lk_rule_context *context)
{
    const struct lk_job_summary *job = context->job;
    context->communicating = time_communicating(context);
    struct lk_communication found = find_waiting(context);
    context->waiting = found.waiting;
    context->waiting_for_io = 0;
    if (found.late_count && &context->summary->jobs[found.late->job] == job &&
        found.late->rank == job->slowest_io.rank) {
        double excess = lk_elapsed_io(&job->slowest_io.elapsed) - lk_elapsed_io(&job->mean.elapsed);
        context->waiting_for_io = fmin(lk_or_zero(excess), fmin(found.late->seconds, found.waiting));
    }
}

static void add_call(const struct lk_description *about, const struct lk_item *call, double seconds)
{
    lk_add_evidence(&about->finding->culprits, (struct lk_evidence){LK_EVIDENCE_MPI_CALL, call->id, call->site,
                                                                    call->name, call->place, .seconds = seconds});
}

/* Each call gets the share of the finding's time that it has of all communication. */
static void add_all_calls(const struct lk_description *about)
{
    const struct lk_rule_context *context = about->context;
    double scale = about->tally->seconds / summed_time(context);
    for (size_t i = 0; i < context->mpi_calls.count; i++)
        if (is_communication(context->mpi_calls.items[i]))
            add_call(about, context->mpi_calls.items[i], scale * mean_time(context, context->mpi_calls.items[i]));
}

/* Waiting for a rank that is in I/O is the same time as that I/O, so it is claimed on that rank's files. */
static bool claim_late_io(const struct lk_rule_context *context, const struct lk_file_costs *file,
                          struct lk_match *match)
{
    if (file->rank != context->job->slowest_io.rank)
        return false;
    lk_claim(match, 0, LK_FILE_COSTS - 1, context->waiting_for_io / lk_elapsed_io(&context->job->slowest_io.elapsed));
    match->gain = LK_VAGUE_GAIN;
    return context->waiting_for_io > 0;
}

/* Claims the rest of the waiting, and returns the part that is for I/O. */
static double claim_waiting(const struct lk_rule_context *context, struct lk_match *match)
{
    double for_io = context->waiting > 0 ? context->waiting_for_io / context->waiting : 1;
    match->parts[LK_COST_MPI_WAITING] = 1 - for_io;
    return for_io;
}

/* The waiting for ranks that were late, which leaves out that in a deadlock. */
static double waiting_for_late_ranks(const struct lk_communication *found)
{
    return lk_or_zero(found->waiting - found->deadlocked);
}

/*
 * Whether the late rank was late mostly for want of a CPU. On a busy node a rank with more work also waits longer for a
 * CPU, so only its waiting beyond the mean rank's for as much computing counts.
 */
static bool is_late_for_cpu(const struct lk_rule_context *context, const struct lk_communication *found)
{
    const struct lk_job_summary *job = context->job;
    const double *mean = job->mean.elapsed.seconds;
    if (!found->late_count || &context->summary->jobs[found->late->job] != job || mean[LK_TIME_CPU] <= 0)
        return false;
    const struct lk_rank_load *rank = lk_listed_rank(job, found->late->rank);
    const double *late = rank ? rank->elapsed.seconds : NULL;
    return late && late[LK_TIME_CPU_WAIT] > 0 &&
           late[LK_TIME_CPU_WAIT] - mean[LK_TIME_CPU_WAIT] * fmax(late[LK_TIME_CPU] / mean[LK_TIME_CPU], 1) >
               waiting_for_late_ranks(found) / 2;
}

/* If the late rank is in I/O, the remedy of that I/O should come first, so it counts for less here. */
static bool check_load(const struct lk_rule_context *context, struct lk_match *match, double *seconds)
{
    match->gain = 1 - (1 - LK_VAGUE_GAIN) * claim_waiting(context, match);
    struct lk_communication found = find_waiting(context);
    *seconds = waiting_for_late_ranks(&found);
    if (*seconds > 0)
        match->parts[LK_COST_MPI_WAITING] *= *seconds / context->waiting;
    return (*seconds - context->waiting_for_io >= LEAST_WAITING || *seconds >= LEAST_WAITING_FOR_IO) &&
           found.late_count > 0 && !is_late_for_cpu(context, &found);
}

static const char *name_rank(const struct lk_description *about, const struct lk_late_rank *late)
{
    struct lk_summary *summary = about->context->summary;
    const struct lk_job_summary *job = &summary->jobs[late->job];
    bool is_foreign = job != about->context->job;
    return lk_summary_text(summary, "rank %jd%s%s", (intmax_t)late->rank, is_foreign ? " of " : "",
                           is_foreign ? summary->components[job->component].name : "");
}

static const char *load_remedy(const struct lk_description *about, const struct lk_communication *found)
{
    struct lk_summary *summary = about->context->summary;
    const struct lk_job_summary *job = about->context->job;
    const char *first = name_rank(about, found->late);
    if (&summary->jobs[found->late->job] != job)
        return lk_summary_text(summary, "The ranks wait for %s: give that component more of the ranks, or less work.",
                               first);
    if (about->context->waiting_for_io > found->waiting / 2)
        return lk_summary_text(
            summary, "The others wait while %s does I/O: shorten that, or overlap it with their work.", first);
    if (is_late_for_cpu(about->context, found))
        return lk_summary_text(summary,
                               "The others wait while %s has no CPU: give each rank a core of its own, and look for "
                               "other work on the node.",
                               first);
    if (found->main_late_ranks > 1 && 2 * found->main_late_ranks > job->ranks)
        return lk_summary_text(summary,
                               "The ranks take turns being late, %s most. Even out the work within each step, or "
                               "synchronize less often.",
                               first);
    if (found->late_count > 1 && found->late[1].seconds > found->late[0].seconds / 2)
        return lk_summary_text(summary, "The others wait for %s and %s: move work from those to the others.", first,
                               name_rank(about, &found->late[1]));
    return lk_summary_text(summary, "The others wait for %s: move work from it to the others.", first);
}

static uint64_t key_of_call(size_t job, uint64_t function, uint64_t site)
{
    return lk_key_pair(lk_key_pair(job, function), site);
}

/* The rank that the others wait for, chosen as in find_waiting; LK_UNKNOWN if there is none in this job. */
static int64_t late_rank_of(const struct lk_job_summary *job, size_t number)
{
    const struct lk_communication *found = &job->communication;
    if (found->source == LK_WAITING_UNKNOWN)
        return job->listed_count ? rank_with_least_mpi(job)->rank : LK_UNKNOWN;
    return found->late_count && found->late->job == number ? found->late->rank : LK_UNKNOWN;
}

static void read_late_times(struct lk_summary *summary, struct lk_late_times *times)
{
    struct lk_records *records = &summary->records;
    size_t job = SIZE_MAX;
    int64_t late = LK_UNKNOWN;
    times->is_read = true;
    for (lk_records_start(records, LK_TABLE(mpi_calls)); lk_records_next(records);) {
        if (records->job_index != job) {
            job = records->job_index;
            late = late_rank_of(&summary->jobs[job], job);
        }
        if (late < 0 || late != records->rank)
            continue;
        uint64_t key = key_of_call(job, LK_CELL(records, mpi_calls, function).u, LK_CELL(records, mpi_calls, site).u);
        double *seconds = LK_MAP_ENTRY(times->seconds, double, key);
        if (lk_records_check(records, seconds))
            *seconds += lk_or_zero(LK_AMOUNT(records, mpi_calls, time));
    }
}

/* The late rank does not wait, so the others' waiting in a call is the time by which they exceed it there. */
static double waiting_in(const struct lk_rule_context *context, const struct lk_item *call)
{
    const double *late =
        LK_MAP_FIND(context->late_times->seconds, double, key_of_call(call->job, call->id, call->site));
    return is_communication(call) ? lk_or_zero(mean_time(context, call) - (late ? *late : 0)) : 0;
}

/* If that explains little of the waiting, the ranks take turns being late, and any call may be the one. */
static void add_waiting_calls(const struct lk_description *about)
{
    const struct lk_rule_context *context = about->context;
    if (!context->late_times->is_read)
        read_late_times(context->summary, context->late_times);
    double explained = 0;
    for (size_t i = 0; i < context->mpi_calls.count; i++)
        explained += waiting_in(context, context->mpi_calls.items[i]);
    if (explained < about->tally->seconds / 2) {
        add_all_calls(about);
        return;
    }
    for (size_t i = 0; i < context->mpi_calls.count; i++) {
        const struct lk_item *call = context->mpi_calls.items[i];
        if (waiting_in(context, call) > 0)
            add_call(about, call, waiting_in(context, call) * about->tally->seconds / explained);
    }
}

static void describe_load(const struct lk_description *about)
{
    struct lk_communication found = find_waiting(about->context);
    found.waiting = waiting_for_late_ranks(&found);
    add_waiting_calls(about);
    if (found.source > LK_WAITING_FROM_SUMS)
        lk_set_text(about, "Ranks waited a mean of %s in MPI for others to arrive, %s of it for %s.",
                    lk_as_seconds(found.waiting).text,
                    lk_as_share(fmin(found.late->seconds, found.waiting), found.waiting).text,
                    name_rank(about, found.late));
    else
        lk_set_text(about, "By their times in MPI, ranks waited a mean of %s for others to arrive, most of all for %s.",
                    lk_as_seconds(found.waiting).text, name_rank(about, found.late));
    about->finding->remedy = load_remedy(about, &found);
    lk_add_number(about, "rank", (double)found.late->rank);
    lk_add_number(about, "rank_seconds", found.late->seconds);
    lk_add_number(about, "late_ranks", (double)found.main_late_ranks);
}

const struct lk_finding_rule lk_rule_load_imbalance = {"load_imbalance",
                                                       "Load imbalance",
                                                       .least_seconds = LEAST_WAITING,
                                                       .effects = LK_RULE_BIT(mpi_wait),
                                                       .check_file = claim_late_io,
                                                       .site_operations = LK_SITE_BIT(MPI),
                                                       .check_job = check_load,
                                                       .describe = describe_load};

static bool is_point_to_point(const char *function)
{
    static const char *const words[] = {"send", "recv", "probe", "_wait", "_test", "_start"};
    for (size_t i = 0; i < LK_COUNT_OF(words); i++)
        if (strcasestr(function, words[i]))
            return true;
    return false;
}

/* Messages or collective calls, summed over the ranks, with their mean time on a rank. */
struct traffic {
    double calls, bytes, seconds;
};

/* Receives and waits serve the sends of any site, so all point-to-point calls are judged together. */
static struct traffic sum_messages(const struct lk_rule_context *context)
{
    struct traffic sum = {0};
    for (size_t i = 0; i < context->mpi_calls.count; i++) {
        const struct lk_item *call = context->mpi_calls.items[i];
        if (!is_communication(call) || !is_point_to_point(call->name))
            continue;
        sum.seconds += mean_time(context, call);
        if (call->bytes[LEKHA_WRITE] >= 0 && (strcasestr(call->name, "send") || call->bytes[LEKHA_WRITE] > 0)) {
            sum.calls += lk_or_zero(call->calls);
            sum.bytes += call->bytes[LEKHA_WRITE];
        }
    }
    return sum;
}

/* The part of the traffic's time that is the latency of small messages; 0 if they are large. */
static double latency_part(const struct lk_rule_context *context, struct traffic traffic)
{
    if (traffic.calls <= 0 || traffic.seconds <= 0 || traffic.bytes < 0 ||
        traffic.bytes > SMALL_MESSAGE * traffic.calls)
        return 0;
    return fmin(traffic.calls / (traffic.calls + traffic.bytes / MESSAGE_COST),
                MAX_LATENCY * traffic.calls / (double)context->job->ranks / traffic.seconds);
}

/* Adds up the small messages, and lists their calls as culprits if `about` is given. */
static struct traffic sum_small_traffic(const struct lk_rule_context *context, const struct lk_description *about,
                                        double scale, double *collective_seconds)
{
    struct traffic messages = sum_messages(context), small = {0};
    double of_messages = latency_part(context, messages);
    if (of_messages > 0)
        small = (struct traffic){messages.calls, messages.bytes, 0};
    for (size_t i = 0; i < context->mpi_calls.count; i++) {
        const struct lk_item *call = context->mpi_calls.items[i];
        if (!is_communication(call))
            continue;
        struct traffic own = {call->calls, lk_known_total(call->bytes), mean_time(context, call)};
        bool is_collective = !is_point_to_point(call->name);
        double seconds = own.seconds * (is_collective ? latency_part(context, own) : of_messages);
        if (seconds <= 0)
            continue;
        small.seconds += seconds;
        if (is_collective) {
            small.calls += own.calls;
            small.bytes += own.bytes;
            *collective_seconds += seconds;
        }
        if (about)
            add_call(about, call, scale * seconds);
    }
    return small;
}

/* The count is that of one rank. The last amount is the mean time of the calls before waiting is taken out. */
static bool check_messages(const struct lk_rule_context *context, struct lk_match *match, double *seconds)
{
    double all = context->communicating, transfer = all - context->waiting, in_collectives = 0;
    if (transfer <= 0)
        return false;
    struct traffic small = sum_small_traffic(context, NULL, 0, &in_collectives);
    *seconds = fmin(small.seconds * all / summed_time(context), transfer);
    match->parts[LK_COST_MPI_TRANSFER] = *seconds / transfer;
    match->gain = BATCHING_GAIN;
    lk_set_amounts(match, small.calls / (double)context->job->ranks, small.seconds, small.bytes);
    return true;
}

static void describe_messages(const struct lk_description *about)
{
    const struct lk_tally *tally = about->tally;
    double in_collectives = 0;
    struct traffic small = sum_small_traffic(about->context, about, tally->seconds / tally->whole, &in_collectives);
    lk_set_text(about, "Each rank made %s sends and collective calls of %s on average.", lk_as_count(tally->count).text,
                lk_as_bytes(small.bytes / small.calls).text);
    lk_set_remedy(about, "%s",
                  2 * in_collectives > small.seconds
                      ? "Reduce or broadcast several values in one call, do so less often, and drop needless barriers."
                      : "Pack the values for each neighbour into one message, and exchange less often.");
    lk_add_number(about, "calls", small.calls);
    lk_add_number(about, "calls_per_rank", tally->count);
    lk_add_number(about, "bytes", small.bytes);
}

const struct lk_finding_rule lk_rule_small_messages = {"small_messages",
                                                       "Many small messages",
                                                       .least_count = 10 * LK_MANY_CALLS,
                                                       .effects = LK_RULE_BIT(mpi_wait),
                                                       .site_operations = LK_SITE_BIT(MPI),
                                                       .check_job = check_messages,
                                                       .describe = describe_messages};

static bool check_mpi(const struct lk_rule_context *context, struct lk_match *match, double *seconds)
{
    *seconds = context->communicating;
    if (*seconds <= 0 || *seconds < LEAST_MPI_SHARE * context->job->run_time)
        return false;
    claim_waiting(context, match);
    match->parts[LK_COST_MPI_TRANSFER] = 1;
    match->gain = LK_VAGUE_GAIN;
    return true;
}

static void describe_mpi(const struct lk_description *about)
{
    const struct lk_job_summary *job = about->context->job;
    const struct lk_rank_load *least = rank_with_least_mpi(job), *most = &job->slowest_mpi;
    double least_time = least->elapsed.seconds[LK_TIME_MPI], most_time = most->elapsed.seconds[LK_TIME_MPI];
    struct lk_communication found = find_waiting(about->context);
    add_all_calls(about);
    lk_set_text(about,
                "Ranks spent a mean of %s communicating; their time in MPI runs from %s (rank %jd) to %s (rank %jd).",
                lk_as_seconds(about->tally->seconds).text, lk_as_seconds(least_time).text, (intmax_t)least->rank,
                lk_as_seconds(most_time).text, (intmax_t)most->rank);
    if (found.late_count && waiting_for_late_ranks(&found) > about->tally->seconds / 2)
        about->finding->remedy = load_remedy(about, &found);
    else
        lk_set_remedy(about, "Send less data or send it less often, overlap the messages with computing, or use fewer "
                             "ranks.");
    lk_add_number(about, "mean_seconds", about->tally->seconds);
    lk_add_number(about, "most_rank", (double)most->rank);
    lk_add_number(about, "most_seconds", most_time);
    lk_add_number(about, "least_rank", (double)least->rank);
    lk_add_number(about, "least_seconds", least_time);
}

const struct lk_finding_rule lk_rule_mpi_wait = {"mpi_wait",
                                                 "Waiting in MPI",
                                                 .least_seconds = LEAST_WAITING,
                                                 .check_file = claim_late_io,
                                                 .site_operations = LK_SITE_BIT(MPI),
                                                 .check_job = check_mpi,
                                                 .describe = describe_mpi};
