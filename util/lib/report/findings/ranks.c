/* The rules that compare a job's ranks. */
#include "report/findings/rules.h"

#include <string.h>

#define UNEVEN 1.5
#define LEAST_MPI_SHARE 0.25
/* Seconds. Smaller differences come from scheduling alone, above all where the ranks move the same bytes. */
#define LEAST_IMBALANCE 0.1
#define LEAST_STRAGGLING 1.0

/* Lists as culprits the files on which this rank was the slowest. Returns the use that took it longest. */
static const struct lk_file_use *add_files_of_rank(const struct lk_rule_context *context, int64_t rank,
                                                   struct lk_finding *finding)
{
    const struct lk_file_use *worst = NULL;
    for (size_t i = 0; i < context->file_count; i++) {
        const struct lk_job_file *file = context->files[i];
        const struct lk_file_use *use = lk_use_of(context->summary, file, file->timed),
                                 *stream = lk_use_of(context->summary, file, LK_INTERFACE_STDIO);
        if (!use || (stream && stream->slowest.time > use->slowest.time))
            use = stream;
        if (!use || use->slowest.rank != rank || use->slowest.time < 0.01 * finding->seconds)
            continue;
        lk_add_culprit(finding,
                       (struct lk_evidence){LK_EVIDENCE_FILE, file->id, 0, lk_summary_name(context->summary, file->id),
                                            NULL, use->slowest.time});
        worst = !worst || use->slowest.time > worst->slowest.time ? use : worst;
    }
    return worst;
}

static const char *straggler_remedy(const struct lk_rule_context *context, const struct lk_file_use *worst)
{
    const struct lk_stripe_component *striping = worst ? lk_striping_of(context, worst) : NULL;
    if (!striping || striping->target_count != 1)
        return "It has no more data than the others: look for a slow node or storage target, or for lock contention.";
    int64_t target = LK_ITEMS(context->summary->layouts.targets, int64_t)[striping->first_target];
    return lk_summary_text(
        context->summary,
        "It has no more data than the others. Its file lies on storage target %jd: have that checked.",
        (intmax_t)target);
}

/* Processes that are ranked by their start need not be alike, nor run at the same time. */
void lk_check_balance(const struct lk_rule_context *context, struct lk_finding *finding)
{
    const struct lk_job_summary *job = context->job;
    const struct lk_rank_load *slowest = &job->slowest_io;
    if (job->ranks < 2 || job->active_ranks <= 0 || slowest->rank < 0 || slowest->rank >= job->ranks ||
        job->row->ranking == LEKHA_RANKED_BY_START)
        return;
    bool are_few = 4 * job->active_ranks <= job->ranks || job->active_ranks == 1;
    double scale = are_few ? 1 : (double)job->ranks / (double)job->active_ranks;
    double time = lk_io_time(&slowest->load), mean_time = lk_io_time(&job->mean.load) * scale;
    double bytes = lk_both_directions(slowest->load.bytes),
           mean_bytes = lk_both_directions(job->mean.load.bytes) * scale;
    bool has_more = are_few || !job->has_bytes || bytes > UNEVEN * mean_bytes;
    if (time < UNEVEN * mean_time || time - mean_time < (has_more ? LEAST_IMBALANCE : LEAST_STRAGGLING))
        return;
    finding->seconds = time - mean_time;
    const struct lk_file_use *worst = add_files_of_rank(context, slowest->rank, finding);

    finding->kind = has_more ? "imbalance" : "straggler";
    finding->title = are_few    ? "Imbalance: few ranks do the I/O"
                     : has_more ? "Imbalance among the ranks"
                                : "A straggler";
    finding->remedy = has_more
                          ? "Spread the I/O over more ranks, as with collective MPI-IO, or overlap it with computing."
                          : straggler_remedy(context, worst);
    finding->text =
        lk_summary_text(context->summary, "Rank %jd spent %s in I/O against a mean of %s; %s of %s ranks are active.",
                        (intmax_t)slowest->rank, lk_as_seconds(time).text, lk_as_seconds(mean_time).text,
                        lk_as_count((double)job->active_ranks).text, lk_as_count((double)job->ranks).text);
    lk_add_number(finding, "rank", (double)slowest->rank);
    lk_add_number(finding, "rank_seconds", time);
    lk_add_number(finding, "mean_seconds", mean_time);
    lk_add_number(finding, "rank_bytes", job->has_bytes ? bytes : LK_UNKNOWN);
    lk_add_number(finding, "mean_bytes", job->has_bytes ? mean_bytes : LK_UNKNOWN);
    lk_add_number(finding, "active_ranks", (double)job->active_ranks);
}

/* Starting and ending MPI is nothing that a program can change, and MPI-IO is I/O. */
static bool is_communication(const char *function)
{
    static const char *const others[] = {"MPI_Init", "MPI_Finalize", "MPI_File_"};
    for (size_t i = 0; i < LK_COUNT_OF(others); i++)
        if (strncmp(function, others[i], strlen(others[i])) == 0)
            return false;
    return true;
}

/* When all wait for one, the mean is what an even division of the work would save. */
void lk_check_mpi(const struct lk_rule_context *context, struct lk_finding *finding)
{
    const struct lk_job_summary *job = context->job;
    double mean = 0;
    for (size_t i = 0; i < context->site_count; i++) {
        const struct lk_item *site = context->sites[i];
        if (site->total_seconds > 0 && is_communication(site->name)) {
            mean += site->total_seconds / (double)job->ranks;
            lk_add_culprit(finding, (struct lk_evidence){LK_EVIDENCE_MPI_CALL, site->id, site->site, site->name,
                                                         site->place, site->total_seconds / (double)job->ranks});
        }
    }
    /* Some profilers also count the calls that MPI-IO makes, whose time is that of I/O. */
    mean = fmin(mean, job->run_time - lk_io_time(&job->mean.load));
    if (job->ranks < 2 || !job->listed_count || mean < fmax(LEAST_MPI_SHARE * job->run_time, LEAST_IMBALANCE))
        return;
    const struct lk_rank_load *least = job->listed, *most = &job->slowest_mpi;
    for (size_t i = 1; i < job->listed_count; i++)
        least = job->listed[i].load.mpi < least->load.mpi ? &job->listed[i] : least;
    finding->kind = "mpi_wait";
    finding->title = "Waiting in MPI";
    finding->seconds = mean;
    finding->text = lk_summary_text(
        context->summary, "Ranks waited a mean of %s; their time in MPI runs from %s (rank %jd) to %s (rank %jd).",
        lk_as_seconds(mean).text, lk_as_seconds(least->load.mpi).text, (intmax_t)least->rank,
        lk_as_seconds(most->load.mpi).text, (intmax_t)most->rank);
    finding->remedy =
        most->load.mpi - least->load.mpi > 0.5 * mean
            ? lk_summary_text(context->summary,
                              "The others wait for rank %jd and its like: even out the work between the calls.",
                              (intmax_t)least->rank)
            : "All ranks wait alike: send fewer and larger messages, overlap them with computing, or use fewer ranks.";
    lk_add_number(finding, "mean_seconds", mean);
    lk_add_number(finding, "most_rank", (double)most->rank);
    lk_add_number(finding, "most_seconds", most->load.mpi);
    lk_add_number(finding, "least_rank", (double)least->rank);
    lk_add_number(finding, "least_seconds", least->load.mpi);
}
