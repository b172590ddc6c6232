/* Applies the rules to each job, and ranks what they find. */
#include "base/map.h"
#include "base/order.h"
#include "format/hash.h"
#include "report/findings/rules.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define LEAST_SECONDS 0.01

struct inquiry {
    struct lk_map findings; /* struct lk_finding, by component and kind. */
    double least_stake;
};

void lk_blame(struct lk_finding *finding, struct lk_culprit culprit)
{
    size_t place = MIN(finding->culprit_count, LK_MAX_CULPRITS);
    finding->culprit_count++;
    for (; place && finding->culprits[place - 1].seconds < culprit.seconds; place--)
        if (place < LK_MAX_CULPRITS)
            finding->culprits[place] = finding->culprits[place - 1];
    if (place < LK_MAX_CULPRITS)
        finding->culprits[place] = culprit;
}

void lk_add_number(struct lk_finding *finding, const char *name, double value)
{
    struct lk_number *number = finding->numbers;
    while (number->name)
        number++;
    if (number < finding->numbers + LK_MAX_NUMBERS)
        *number = (struct lk_number){name, value};
}

/* Time on standard streams and devices is mostly waiting for whatever is at their other end. */
static bool is_stored(const char *name)
{
    return strncmp(name, "<STD", strlen("<STD")) != 0 &&
           (strncmp(name, "/dev/", strlen("/dev/")) != 0 || strncmp(name, "/dev/shm/", strlen("/dev/shm/")) == 0);
}

/* Ranks work side by side, so each file's stake goes to its slowest rank, and the rank with the most counts. */
static void apply_rule(const struct lk_case *job, const struct lk_file_rule *rule, struct lk_finding *finding)
{
    struct lk_map stakes = {0}; /* double, by rank. */
    struct lk_charge sum = {0};
    double of_all = 0, of_worst = 0;
    for (size_t i = 0; i < job->file_count; i++) {
        struct lk_charge charge = rule->judge(job, job->files[i], rule->side);
        const char *name = charge.use && charge.part > 0 ? lk_summary_name(job->summary, job->files[i]->id) : NULL;
        if (!name || !is_stored(name))
            continue;
        double part = fmin(charge.part, 1), seconds = part * charge.use->slowest.time;
        double *of_rank = lk_map_entry(&stakes, (uint64_t)charge.use->slowest.rank, NULL, sizeof(double));
        if (of_rank)
            of_worst = fmax(of_worst, *of_rank += seconds);
        of_all += part * lk_use_time(charge.use);
        sum.use = !sum.use || seconds > finding->culprits[0].seconds ? charge.use : sum.use;
        sum.count += charge.count;
        sum.whole += charge.whole;
        sum.bytes += charge.bytes;
        lk_blame(finding, (struct lk_culprit){name, NULL, seconds});
    }
    job->summary->evidence->failed |= stakes.items.failed;
    lk_map_free(&stakes);
    if (!sum.use || sum.count < rule->least_count)
        return;
    finding->kind = rule->kind;
    finding->title = rule->title;
    finding->seconds = fmin(fmax(of_worst, of_all / (double)job->job->ranks), lk_io_time(&job->job->slowest_io.load));
    rule->describe(job, &sum, rule->side, finding);
}

/* Without a run time, the time in I/O or MPI is all that is known of the run. */
static void consider(struct inquiry *inquiry, const struct lk_case *job, struct lk_finding *finding)
{
    const struct lk_job_summary *summary = job->job;
    double run_time = summary->run_time;
    double measure =
        run_time > 0 ? run_time : fmax(lk_io_time(&summary->slowest_io.load), summary->slowest_mpi.load.mpi);
    if (finding->seconds <= 0 || finding->seconds < inquiry->least_stake * measure ||
        (inquiry->least_stake > 0 && finding->seconds < LEAST_SECONDS))
        return;
    finding->job = job->number;
    finding->share = run_time > 0 ? fmin(finding->seconds / run_time, 1) : LK_UNKNOWN;
    struct lk_finding *kept = lk_map_entry(
        &inquiry->findings, lk_key_pair(summary->component, lk_name_id(finding->kind)), NULL, sizeof *kept);
    if (!kept)
        return;
    finding->jobs = ++kept->jobs;
    if (finding->seconds > kept->seconds)
        *kept = *finding;
}

static void examine(struct inquiry *inquiry, const struct lk_case *job)
{
    for (const struct lk_file_rule *rule = lk_file_rules; rule->kind; rule++) {
        struct lk_finding finding = {0};
        apply_rule(job, rule, &finding);
        consider(inquiry, job, &finding);
    }
    struct lk_finding balance = {0}, mpi = {0};
    lk_judge_balance(job, &balance);
    consider(inquiry, job, &balance);
    lk_judge_mpi(job, &mpi);
    consider(inquiry, job, &mpi);
}

static int files_by_job(const void *left, const void *right)
{
    const struct lk_file *a = *(const struct lk_file *const *)left, *b = *(const struct lk_file *const *)right;
    return LK_COMPARE(a->job, b->job) ?: LK_COMPARE(a, b);
}

static int sites_by_job(const void *left, const void *right)
{
    const struct lk_tally *a = *(const struct lk_tally *const *)left, *b = *(const struct lk_tally *const *)right;
    return LK_COMPARE(a->job, b->job) ?: LK_COMPARE(a, b);
}

static void examine_jobs(struct inquiry *inquiry, struct lk_summary *summary, const struct lk_file **files,
                         const struct lk_tally **sites)
{
    size_t file_count = 0, site_count = 0;
    LK_EACH(const struct lk_file, file, summary->evidence->files)
        files[file_count++] = file;
    LK_EACH(const struct lk_tally, tally, summary->evidence->tallies)
        if (tally->kind == LK_SITES)
            sites[site_count++] = tally;
    qsort(files, file_count, sizeof(void *), files_by_job);
    qsort(sites, site_count, sizeof(void *), sites_by_job);
    for (size_t number = 0; number < summary->job_count; number++) {
        struct lk_case job = {summary, &summary->jobs[number], number, .files = files, .sites = sites};
        for (; *files && (*files)->job == number; files++)
            job.file_count++;
        for (; *sites && (*sites)->job == number; sites++)
            job.site_count++;
        examine(inquiry, &job);
    }
}

static int by_stake(const void *left, const void *right)
{
    const struct lk_finding *a = left, *b = right;
    return LK_COMPARE(b->seconds, a->seconds) ?: strcmp(a->kind, b->kind);
}

enum lekha_status lk_findings_find(struct lk_summary *summary, double least_stake, struct lk_buffer *findings)
{
    struct lk_evidence *evidence = summary->evidence;
    struct inquiry inquiry = {.least_stake = least_stake};
    const struct lk_file **files = calloc(LK_ITEM_COUNT(evidence->files, struct lk_file) + 1, sizeof(void *));
    const struct lk_tally **sites = calloc(LK_ITEM_COUNT(evidence->tallies, struct lk_tally) + 1, sizeof(void *));
    evidence->failed |= !files || !sites;
    if (files && sites)
        examine_jobs(&inquiry, summary, files, sites);
    free(files);
    free(sites);
    lk_index_free(&inquiry.findings.keys);
    *findings = inquiry.findings.items;
    LK_SORT(*findings, struct lk_finding, by_stake);
    return evidence->failed || findings->failed ? lk_no_memory(&summary->log->error) : LEKHA_OK;
}
