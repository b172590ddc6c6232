/* Finds each job's exit status, and where a failure began. */
#include "model/combine.h"
#include "query/catalog.h"
#include "report/summary/aggregates.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEPTH = 64 }; /* Of the chain of failed children that is followed. Pids in a damaged log may form a ring. */

enum { FAILED_ITSELF, KILLED, TOLD_TO_STOP };

typedef const struct lk_processes_row *process_row;

/* An item of a map by job, host and pid. */
struct family {
    process_row process, failed_child; /* The child that failed last, which as a rule is why its parent did. */
};

static uint64_t key_of(process_row process, int64_t pid)
{
    return lk_key_pair(lk_key_text((uint64_t)process->job, process->host), (uint64_t)pid);
}

static bool was_stopped(process_row process)
{
    int64_t signal = process->ending == LEKHA_ENDING_SIGNAL ? process->ending_code : 0;
    return signal == SIGTERM || signal == SIGKILL || signal == SIGINT || signal == SIGHUP || signal == SIGPIPE;
}

static bool has_crashed(process_row process)
{
    return process->ending == LEKHA_ENDING_SIGNAL && !was_stopped(process);
}

/* A launcher stops the other ranks with SIGTERM first, so a rank that got SIGKILL is more likely the cause. */
static int distance_from_cause(process_row process)
{
    return !was_stopped(process) ? FAILED_ITSELF : process->ending_code == SIGKILL ? KILLED : TOLD_TO_STOP;
}

static process_row earlier_failure(process_row known, process_row process)
{
    if (!known || distance_from_cause(process) != distance_from_cause(known))
        return !known || distance_from_cause(process) < distance_from_cause(known) ? process : known;
    return process->end < known->end ? process : known;
}

/* How much a process's ending tells of its job: a failure most, and that it only got to MPI_Finalize or exited least.
 */
static int weight(process_row process)
{
    return !process                                   ? 0
           : lk_has_failed(process)                   ? 5
           : process->ending == LEKHA_ENDING_RUNNING  ? 4
           : process->ending == LEKHA_ENDING_FINALIZE ? 2
           : process->ending == LEKHA_ENDING_EXIT     ? 1
                                                      : 3;
}

static void list_families(struct lk_summary *summary, struct lk_map *families)
{
    LK_EACH_ROW(&summary->log->catalog, processes, process) {
        if (process->pid < 0 || process->ending < 0)
            continue;
        struct family *own = LK_MAP_ENTRY(*families, struct family, key_of(process, process->pid));
        if (own)
            own->process = process;
        struct family *parent = lk_has_failed(process)
                                    ? LK_MAP_ENTRY(*families, struct family, key_of(process, process->parent_pid))
                                    : NULL;
        if (parent && (!parent->failed_child || process->end >= parent->failed_child->end))
            parent->failed_child = process;
    }
    lk_records_check(&summary->records, !families->items.failed);
}

static process_row origin_of_failure(const struct lk_map *families, process_row process)
{
    for (int depth = 0; depth < MAX_DEPTH && process->ending == LEKHA_ENDING_EXIT; depth++) {
        const struct family *family = LK_MAP_FIND(*families, struct family, key_of(process, process->pid));
        if (!family || !family->failed_child)
            break;
        process = family->failed_child;
    }
    return process;
}

/* That is how Python's pools end their idle workers. */
static bool is_stopped_worker(process_row process, process_row parent)
{
    return process->ending == LEKHA_ENDING_SIGNAL && process->ending_code == SIGTERM && parent &&
           lk_has_ended_well(parent) && process->executable && parent->executable &&
           strcmp(process->executable, parent->executable) == 0;
}

static process_row parent_of(const struct lk_map *families, process_row process)
{
    const struct family *family = LK_MAP_FIND(*families, struct family, key_of(process, process->parent_pid));
    return family && family->process != process ? family->process : NULL;
}

static bool is_first_of_rank(const struct lk_job_summary *job, process_row parent, process_row process)
{
    return process->rank >= 0 && !lk_is_helper(job, process->rank) && (!parent || parent->rank != process->rank);
}

static void add_process(struct lk_job_summary *job, const struct lk_map *families, process_row process)
{
    struct lk_outcome *outcome = &job->outcome;
    process_row parent = parent_of(families, process);
    if (is_stopped_worker(process, parent))
        outcome->stopped_workers++;
    else if (!lk_has_finished(process))
        outcome->cut_short++;
    if (!parent && (weight(process) > weight(outcome->main) ||
                    (lk_has_failed(process) && earlier_failure(outcome->main, process) == process)))
        outcome->main = process;
    if (!lk_has_failed(process))
        return;
    if (!job->has_ranks) {
        if (!parent || has_crashed(process))
            outcome->first_failed = earlier_failure(outcome->first_failed, origin_of_failure(families, process));
    } else if (is_first_of_rank(job, parent, process)) {
        outcome->failed_ranks++;
        outcome->first_failed = earlier_failure(outcome->first_failed, process);
    }
}

/* Marks the jobs that were cut short, and whose logs show that no rank returned from MPI_Finalize. */
static void find_unfinalized(const struct lk_summary *summary, bool *is_unfinalized)
{
    for (size_t i = 0; i < summary->job_count; i++) {
        const struct lk_job_summary *job = &summary->jobs[i];
        is_unfinalized[i] = job->has_mpi && !job->is_cut && !job->lacks_ranks && job->outcome.cut_short;
    }
    LK_EACH(const struct lk_item, call, summary->job_items[LK_SITES].rows.items)
        is_unfinalized[call->job] &=
            call->calls <= 0 || strcmp(lekha_name(summary->log, call->id) ?: "", "MPI_Finalize") != 0;
}

/* A rank that exits with status 0 but without MPI_Finalize makes the launcher kill the others. */
static void blame_early_exits(struct lk_summary *summary, const struct lk_map *families)
{
    bool *is_unfinalized = calloc(summary->job_count + 1, sizeof *is_unfinalized);
    if (!lk_records_check(&summary->records, is_unfinalized))
        return;
    find_unfinalized(summary, is_unfinalized);
    LK_EACH_ROW(&summary->log->catalog, processes, process) {
        struct lk_job_summary *job = lk_summary_job(summary, process->job);
        if (!job || !is_unfinalized[job - summary->jobs] || process->ending != LEKHA_ENDING_EXIT ||
            process->ending_code != 0 || !is_first_of_rank(job, parent_of(families, process), process))
            continue;
        struct lk_outcome *outcome = &job->outcome;
        if (!outcome->first_failed || process->end < outcome->first_failed->end) {
            outcome->failed_ranks += !outcome->first_failed || lk_has_failed(outcome->first_failed);
            outcome->first_failed = process;
        }
    }
    free(is_unfinalized);
}

static void add_launcher(struct lk_outcome *outcome, long status)
{
    if (status < -NSIG || status > UINT8_MAX || (!status && lk_has_failed(outcome->main)))
        return;
    outcome->launcher.ending = status < 0 ? LEKHA_ENDING_SIGNAL : LEKHA_ENDING_EXIT;
    outcome->launcher.ending_code = labs(status);
    outcome->main = &outcome->launcher;
}

void lk_find_outcomes(struct lk_summary *summary)
{
    struct lk_map families = {0};
    list_families(summary, &families);
    LK_EACH_ROW(&summary->log->catalog, processes, process) {
        struct lk_job_summary *job = process->ending < 0 ? NULL : lk_summary_job(summary, process->job);
        if (job)
            add_process(job, &families, process);
    }
    blame_early_exits(summary, &families);
    lk_map_free(&families);
    LK_EACH_ROW(&summary->log->catalog, metadata, row) {
        struct lk_job_summary *job = lk_summary_job(summary, row->job);
        if (job && row->value && strcmp(row->key ?: "", LK_LAUNCHER_STATUS_KEY) == 0)
            add_launcher(&job->outcome, strtol(row->value, NULL, 10));
    }
    /* Where all ranks were told to stop, none of them is to blame, and their signal tells more than the launcher's
     * status. */
    for (struct lk_job_summary *job = summary->jobs; job < summary->jobs + summary->job_count; job++) {
        struct lk_outcome *outcome = &job->outcome;
        if ((job->ranks > 1 || job->lacks_ranks) && outcome->first_failed && outcome->failed_ranks == job->ranks &&
            distance_from_cause(outcome->first_failed) == TOLD_TO_STOP) {
            outcome->main = outcome->first_failed;
            outcome->first_failed = NULL;
        }
    }
}
