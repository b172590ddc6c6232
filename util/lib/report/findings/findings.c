/* Applies the rules to each job, and ranks what they find. */
#include "base/map.h"
#include "base/order.h"
#include "format/hash.h"
#include "report/findings/rules.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define LEAST_SECONDS 0.01

struct finding_search {
    struct lk_map findings; /* struct lk_finding, by component and kind. */
    double least_stake;
};

void lk_add_culprit(struct lk_finding *finding, struct lk_evidence culprit)
{
    size_t place = MIN(finding->culprits.count, LK_MAX_EVIDENCE);
    finding->culprits.count++;
    for (; place && finding->culprits.worst[place - 1].seconds < culprit.seconds; place--)
        if (place < LK_MAX_EVIDENCE)
            finding->culprits.worst[place] = finding->culprits.worst[place - 1];
    if (place < LK_MAX_EVIDENCE)
        finding->culprits.worst[place] = culprit;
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
static void apply_rule(const struct lk_rule_context *context, const struct lk_file_rule *rule,
                       struct lk_finding *finding)
{
    struct lk_map stakes = {0}; /* double, by rank. */
    struct lk_match sum = {0};
    double of_all = 0, of_worst = 0;
    for (size_t i = 0; i < context->file_count; i++) {
        struct lk_match match = rule->check(context, context->files[i]);
        const char *name =
            match.use && match.part > 0 ? lk_summary_name(context->summary, context->files[i]->id) : NULL;
        if (!name || !is_stored(name))
            continue;
        double part = fmin(match.part, 1), seconds = part * match.use->slowest.time;
        double *of_rank = lk_map_entry(&stakes, (uint64_t)match.use->slowest.rank, NULL, sizeof(double));
        if (of_rank)
            of_worst = fmax(of_worst, *of_rank += seconds);
        of_all += part * lk_use_time(match.use);
        sum.use = !sum.use || seconds > finding->culprits.worst[0].seconds ? match.use : sum.use;
        sum.count += match.count;
        sum.whole += match.whole;
        sum.bytes += match.bytes;
        lk_add_culprit(finding, (struct lk_evidence){LK_EVIDENCE_FILE, context->files[i]->id, 0, name, NULL, seconds});
    }
    lk_records_check(&context->summary->records, !stakes.items.failed);
    lk_map_free(&stakes);
    if (!sum.use || sum.count < rule->least_count)
        return;
    finding->kind = rule->kind;
    finding->title = rule->title;
    finding->seconds =
        fmin(fmax(of_worst, of_all / (double)context->job->ranks), lk_io_time(&context->job->slowest_io.load));
    rule->describe(context, &sum, finding);
}

/* Without a run time, the time in I/O or MPI is all that is known of the run. */
static void consider(struct finding_search *search, const struct lk_rule_context *context, struct lk_finding *finding)
{
    const struct lk_job_summary *summary = context->job;
    double run_time = summary->run_time;
    double measure =
        run_time > 0 ? run_time : fmax(lk_io_time(&summary->slowest_io.load), summary->slowest_mpi.load.mpi);
    if (finding->seconds <= 0 || finding->seconds < search->least_stake * measure ||
        (search->least_stake > 0 && finding->seconds < LEAST_SECONDS))
        return;
    finding->job = (size_t)(summary - context->summary->jobs);
    finding->saving = finding->seconds;
    finding->cause = -1;
    finding->share = run_time > 0 ? fmin(finding->seconds / run_time, 1) : LK_UNKNOWN;
    struct lk_finding *kept =
        lk_map_entry(&search->findings, lk_key_pair(summary->component, lk_name_id(finding->kind)), NULL, sizeof *kept);
    if (!kept)
        return;
    finding->jobs = ++kept->jobs;
    if (finding->seconds > kept->seconds)
        *kept = *finding;
}

static void check_job(struct finding_search *search, struct lk_rule_context *context)
{
    for (const struct lk_file_rule *rule = lk_file_rules; rule->kind; rule++) {
        struct lk_finding finding = {0};
        context->direction = rule->direction;
        apply_rule(context, rule, &finding);
        consider(search, context, &finding);
    }
    struct lk_finding balance = {0}, mpi = {0};
    lk_check_balance(context, &balance);
    consider(search, context, &balance);
    lk_check_mpi(context, &mpi);
    consider(search, context, &mpi);
}

/* Files and items both begin with their job. */
static int by_job(const void *left, const void *right)
{
    const uint64_t *a = *(const uint64_t *const *)left, *b = *(const uint64_t *const *)right;
    return LK_COMPARE(*a, *b) ?: LK_COMPARE(a, b);
}

/* Returns pointers to the map's items in order of job, and then NULL; or NULL if memory ran out. */
static void *list_by_job(const struct lk_map *map, size_t size)
{
    const void **list = calloc(map->keys.count + 1, sizeof *list);
    for (size_t i = 0; list && i < map->keys.count; i++)
        list[i] = map->items.bytes + i * size;
    if (list)
        qsort(list, map->keys.count, sizeof *list, by_job);
    return list;
}

static int by_stake(const void *left, const void *right)
{
    const struct lk_finding *a = left, *b = right;
    return LK_COMPARE(b->seconds, a->seconds) ?: strcmp(a->kind, b->kind);
}

enum lekha_status lk_findings_find(struct lk_summary *summary, double least_stake, struct lk_buffer *findings)
{
    struct finding_search search = {.least_stake = least_stake};
    const struct lk_job_file **files = list_by_job(&summary->files, sizeof **files), **file = files;
    const struct lk_item **sites = list_by_job(&summary->job_items[LK_SITES].rows, sizeof **sites), **site = sites;
    for (size_t job = 0; lk_records_check(&summary->records, files && sites) && job < summary->job_count; job++) {
        struct lk_rule_context context = {summary, &summary->jobs[job], .files = file, .sites = site};
        for (; *file && (*file)->job == job; file++)
            context.file_count++;
        for (; *site && (*site)->job == job; site++)
            context.site_count++;
        check_job(&search, &context);
    }
    free(files);
    free(sites);
    lk_index_free(&search.findings.keys);
    *findings = search.findings.items;
    LK_SORT(*findings, struct lk_finding, by_stake);
    lk_records_check(&summary->records, !findings->failed);
    return summary->records.status;
}
