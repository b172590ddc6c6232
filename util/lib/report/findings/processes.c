/* The rules about the time that goes to neither files nor MPI. */
#include "report/findings/rules.h"

#define LEAST_CPU_WAIT_SHARE 0.2
#define LEAST_COMPUTING 0.5 /* Seconds. A job that computes less than this has only met a busy moment. */

enum { MANY_PROCESSES = 100 };

static double count_processes(const struct lk_job_summary *job)
{
    return job->has_ranks ? 1 : (double)job->ranks;
}

static bool check_startup(const struct lk_rule_context *context, struct lk_match *match, double *seconds)
{
    *seconds = context->job->mean.elapsed.seconds[LK_TIME_STARTUP];
    match->parts[LK_COST_UNSHARED] = 1;
    match->count = count_processes(context->job);
    match->gain = match->count >= MANY_PROCESSES ? 1 : LK_VAGUE_GAIN;
    return !context->job->is_cut;
}

static void describe_startup(const struct lk_description *about)
{
    const struct lk_job_summary *job = about->context->job;
    double processes = about->tally->count;
    if (processes >= MANY_PROCESSES) {
        lk_set_text(about, "The job started %s processes, and loading their programs took %s.",
                    lk_as_count(processes).text, lk_as_seconds(about->tally->seconds).text);
        lk_set_remedy(about,
                      "Start fewer processes: give each program many inputs, or do the small steps in one program.");
    } else {
        lk_set_text(about, "Loading the program%s took %s%s.", job->has_mpi ? " and MPI_Init" : "",
                    job->ranks > 1 && job->has_ranks ? "a mean of " : "", lk_as_seconds(about->tally->seconds).text);
        lk_set_remedy(about,
                      "Do more work in each launch, and keep the program and its libraries on node-local storage "
                      "or in a container image%s.",
                      job->has_mpi ? "; if MPI_Init is the slow part, ask the site for its launch settings" : "");
    }
    lk_add_number(about, "processes", (double)job->ranks);
}

const struct lk_finding_rule lk_rule_startup = {"startup",
                                                "Slow start-up",
                                                .least_count = MANY_PROCESSES,
                                                .seconds_for_any_count = 2,
                                                .check_job = check_startup,
                                                .describe = describe_startup};

/* A rank that waits for a CPU also keeps the others waiting. */
static bool check_cpu_wait(const struct lk_rule_context *context, struct lk_match *match, double *seconds)
{
    *seconds = context->job->mean.elapsed.seconds[LK_TIME_CPU_WAIT];
    if (*seconds <= 0 || *seconds < LEAST_CPU_WAIT_SHARE * context->job->run_time ||
        context->job->mean.elapsed.seconds[LK_TIME_CPU] < LEAST_COMPUTING)
        return false;
    double waiting = context->waiting;
    match->parts[LK_COST_UNSHARED] = 1;
    match->parts[LK_COST_MPI_WAITING] = waiting > 0 ? *seconds / waiting : 0;
    match->gain = LK_VAGUE_GAIN;
    return true;
}

static void describe_cpu_wait(const struct lk_description *about)
{
    const struct lk_job_summary *job = about->context->job;
    double running = job->mean.elapsed.seconds[LK_TIME_CPU];
    lk_set_text(about, "Outside I/O and MPI, %s was ready to run but had no CPU for %s, and ran for %s.",
                job->has_ranks && job->ranks > 1 ? "the mean rank" : "the job",
                lk_as_seconds(about->tally->seconds).text, lk_as_seconds(running).text);
    lk_set_remedy(about,
                  "Run no more %s and threads than the job has cores, check that they are not bound to the same "
                  "cores, and look for other work on the node.",
                  job->has_ranks ? "ranks" : "processes");
    lk_add_number(about, "cpu_seconds", running);
}

const struct lk_finding_rule lk_rule_cpu_wait = {"cpu_wait",
                                                 "Waiting for a CPU",
                                                 .least_seconds = 0.5,
                                                 .effects = LK_RULE_BIT(load_imbalance) | LK_RULE_BIT(mpi_wait),
                                                 .check_job = check_cpu_wait,
                                                 .describe = describe_cpu_wait};
