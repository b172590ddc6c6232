/* The rules that compare a job's ranks. */
#include "report/findings/rules.h"

#include <string.h>

#define UNEVEN 1.5
#define LEAST_MPI_SHARE 0.25
/* Seconds. Less comes of scheduling alone, most of all where nothing but the time differs. */
#define LEAST_IMBALANCE 0.1
#define LEAST_STRAGGLING 1.0

/* Returns the use that took the rank longest. */
static const struct lk_use *blame_files_of(const struct lk_case *job, int64_t rank, struct lk_finding *finding)
{
    const struct lk_evidence *evidence = job->summary->evidence;
    const struct lk_use *worst = NULL;
    for (size_t i = 0; i < job->file_count; i++) {
        const struct lk_file *file = job->files[i];
        const struct lk_use *use = lk_use_of(evidence, file, file->timed),
                            *stream = lk_use_of(evidence, file, LK_STDIO);
        if (!use || (stream && stream->slowest.time > use->slowest.time))
            use = stream;
        if (!use || use->slowest.rank != rank || use->slowest.time < 0.01 * finding->seconds)
            continue;
        lk_blame(finding, (struct lk_culprit){lk_summary_name(job->summary, file->id), NULL, use->slowest.time});
        worst = !worst || use->slowest.time > worst->slowest.time ? use : worst;
    }
    return worst;
}

static const char *straggler_remedy(const struct lk_case *job, const struct lk_use *worst)
{
    const struct lk_stripe_component *striping = worst ? lk_striping_of(job, worst) : NULL;
    if (!striping || striping->target_count != 1)
        return "It has no more data than the others: look for a slow node or storage target, or for lock contention.";
    int64_t target = LK_ITEMS(job->summary->evidence->layouts.targets, int64_t)[striping->first_target];
    return lk_summary_text(
        job->summary, "It has no more data than the others. Its file lies on storage target %jd: have that checked.",
        (intmax_t)target);
}

/* Processes that are ranked by their start need not be alike, nor run at the same time. */
void lk_judge_balance(const struct lk_case *job, struct lk_finding *finding)
{
    const struct lk_job_summary *run = job->job;
    const struct lk_rank_load *slowest = &run->slowest_io;
    if (run->ranks < 2 || !run->active_ranks || slowest->rank < 0 || slowest->rank >= run->ranks ||
        run->row->ranking == LEKHA_RANKED_BY_START)
        return;
    bool are_few = 4 * run->active_ranks <= run->ranks || run->active_ranks == 1;
    double scale = are_few ? 1 : (double)run->ranks / (double)run->active_ranks;
    struct lk_load mean = lk_mean_load(run);
    double time = lk_io_time(&slowest->load), mean_time = lk_io_time(&mean) * scale;
    double bytes = lk_both_sides(slowest->load.bytes), mean_bytes = lk_both_sides(mean.bytes) * scale;
    bool has_more = are_few || !run->has_bytes || bytes > UNEVEN * mean_bytes;
    if (time < UNEVEN * mean_time || time - mean_time < (has_more ? LEAST_IMBALANCE : LEAST_STRAGGLING))
        return;
    finding->seconds = time - mean_time;
    const struct lk_use *worst = blame_files_of(job, slowest->rank, finding);

    finding->kind = has_more ? "imbalance" : "straggler";
    finding->title = are_few    ? "Imbalance: few ranks do the I/O"
                     : has_more ? "Imbalance among the ranks"
                                : "A straggler";
    finding->remedy = has_more
                          ? "Spread the I/O over more ranks, as with collective MPI-IO, or overlap it with computing."
                          : straggler_remedy(job, worst);
    finding->text =
        lk_summary_text(job->summary, "Rank %jd spent %s in I/O against a mean of %s; %s of %s ranks are active.",
                        (intmax_t)slowest->rank, lk_as_seconds(time).text, lk_as_seconds(mean_time).text,
                        lk_as_count((double)run->active_ranks).text, lk_as_count((double)run->ranks).text);
    lk_add_number(finding, "rank", (double)slowest->rank);
    lk_add_number(finding, "rank_seconds", time);
    lk_add_number(finding, "mean_seconds", mean_time);
    lk_add_number(finding, "rank_bytes", run->has_bytes ? bytes : LK_UNKNOWN);
    lk_add_number(finding, "mean_bytes", run->has_bytes ? mean_bytes : LK_UNKNOWN);
    lk_add_number(finding, "active_ranks", (double)run->active_ranks);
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
void lk_judge_mpi(const struct lk_case *job, struct lk_finding *finding)
{
    const struct lk_job_summary *run = job->job;
    double mean = 0;
    for (size_t i = 0; i < job->site_count; i++) {
        const struct lk_item *site = &job->sites[i]->item;
        if (site->total_seconds > 0 && is_communication(site->name)) {
            mean += site->total_seconds / (double)run->ranks;
            lk_blame(finding, (struct lk_culprit){site->name, site->place, site->total_seconds / (double)run->ranks});
        }
    }
    /* Some profilers also count the calls that MPI-IO makes, whose time is that of I/O. */
    struct lk_load load = lk_mean_load(run);
    mean = fmin(mean, run->run_time - lk_io_time(&load));
    if (run->ranks < 2 || !run->listed_count || mean < fmax(LEAST_MPI_SHARE * run->run_time, LEAST_IMBALANCE))
        return;
    const struct lk_rank_load *least = run->listed, *most = &run->slowest_mpi;
    for (size_t i = 1; i < run->listed_count; i++)
        least = run->listed[i].load.mpi < least->load.mpi ? &run->listed[i] : least;
    finding->kind = "mpi_wait";
    finding->title = "Waiting in MPI";
    finding->seconds = mean;
    finding->text = lk_summary_text(
        job->summary, "Ranks waited a mean of %s; their time in MPI runs from %s (rank %jd) to %s (rank %jd).",
        lk_as_seconds(mean).text, lk_as_seconds(least->load.mpi).text, (intmax_t)least->rank,
        lk_as_seconds(most->load.mpi).text, (intmax_t)most->rank);
    finding->remedy =
        most->load.mpi - least->load.mpi > 0.5 * mean
            ? lk_summary_text(job->summary,
                              "The others wait for rank %jd and its like: even out the work between the calls.",
                              (intmax_t)least->rank)
            : "All ranks wait alike: send fewer and larger messages, overlap them with computing, or use fewer ranks.";
    lk_add_number(finding, "mean_seconds", mean);
    lk_add_number(finding, "most_rank", (double)most->rank);
    lk_add_number(finding, "most_seconds", most->load.mpi);
    lk_add_number(finding, "least_rank", (double)least->rank);
    lk_add_number(finding, "least_seconds", least->load.mpi);
}
