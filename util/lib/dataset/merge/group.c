/* Decides which pieces are one job. */
#include "dataset/merge/pieces.h"
#include "query/catalog/modules.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* How far apart the ranks of one MPI run may start, clock skew included, and how long a killed process may have run. */
#define START_WINDOW_NS (60 * LK_NS_PER_SECOND)
#define UNKNOWN_LIFE_NS (86400 * LK_NS_PER_SECOND)

/*
 * The ranks of a killed run share a job id if a scheduler gave one; otherwise each has its pid as the id. Pieces with
 * equal ids are joined first, which keeps the runs of a job array apart.
 */
enum pass { WITH_JOB_IDS, KILLED_WITHOUT_JOB_IDS };

struct candidate {
    uint64_t key;
    int64_t start_ns;
    ssize_t piece;
};

/* The job to which pieces are being added. */
struct open_job {
    struct lk_merge *merge;
    const struct candidate *leader;
    int64_t end_ns;
    struct lk_index ranks; /* Its ranks, each hashed with the leader so that one set serves all jobs. */
    bool failed;
};

static bool is_program(const char *component, const char *command)
{
    size_t length;
    const char *name = lk_program_name(command, &length);
    return strncmp(component, name, length) == 0 && !component[length];
}

/* The component that the user chose; NULL if it is just a program's name, which may differ between pieces. */
static const char *chosen_component(const struct lk_merge *merge, const struct lk_piece *piece)
{
    const char *component = piece->job.component;
    if (!component || is_program(component, piece->job.command))
        return NULL;
    for (ssize_t m = piece->first_member; m >= 0; m = LK_MEMBERS(merge)[m].next) {
        const struct lk_processes_row *row = &LK_MEMBERS(merge)[m].row;
        if (is_program(component, row->executable) || is_program(component, row->command))
            return NULL;
    }
    return component;
}

static uint64_t grouping_key(const struct lk_merge *merge, const struct lk_piece *piece, enum pass pass)
{
    const struct lk_jobs_row *job = &piece->job;
    if (piece->kind == LK_PIECE_OF_RUN)
        return lk_key_text(lk_key_pair(piece->kind, job->run), chosen_component(merge, piece));
    uint64_t key = lk_key_text(lk_key_pair(piece->kind, (uint64_t)job->uid), job->component);
    if (piece->kind == LK_PIECE_KILLED)
        key = lk_key_text(lk_key_pair(key, (uint64_t)job->nprocs), job->command);
    return lk_key_pair(key, pass == WITH_JOB_IDS ? (uint64_t)job->job_id : 0);
}

static bool takes_part(const struct lk_piece *piece, enum pass pass)
{
    if (pass == KILLED_WITHOUT_JOB_IDS)
        return piece->kind == LK_PIECE_KILLED;
    return piece->kind != LK_PIECE_WHOLE && (piece->kind != LK_PIECE_SERIAL || piece->job.job_id > 0);
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return LK_COMPARE(a->key, b->key) ?: LK_COMPARE(a->start_ns, b->start_ns) ?: LK_COMPARE(a->piece, b->piece);
}

/* Returns whether the job has any rank of the chain of pieces from `first`; or with `adding`, gives it those ranks. */
static bool check_or_add_ranks(struct open_job *job, ssize_t first, bool adding)
{
    const struct lk_piece_member *members = LK_MEMBERS(job->merge);
    for (ssize_t p = first; p >= 0; p = LK_PIECES(job->merge)[p].next) {
        for (ssize_t m = LK_PIECES(job->merge)[p].first_member; m >= 0; m = members[m].next) {
            uint64_t key = lk_key_pair((uint64_t)job->leader->piece, (uint64_t)members[m].row.rank);
            if (members[m].is_dropped)
                continue;
            if (adding)
                job->failed |= lk_index_add(&job->ranks, key) < 0;
            else if (lk_index_find(&job->ranks, key) >= 0)
                return true;
        }
    }
    return false;
}

static bool belongs(struct open_job *job, const struct candidate *candidate)
{
    if (!job->leader || job->leader->key != candidate->key)
        return false;
    switch (LK_PIECES(job->merge)[candidate->piece].kind) {
    case LK_PIECE_SERIAL: return candidate->start_ns <= job->end_ns;
    case LK_PIECE_KILLED:
        return candidate->start_ns - job->leader->start_ns <= START_WINDOW_NS &&
               !check_or_add_ranks(job, candidate->piece, false);
    default: return true;
    }
}

static void add_candidate(struct open_job *job, const struct candidate *candidate)
{
    struct lk_piece *pieces = LK_PIECES(job->merge), *piece = &pieces[candidate->piece];
    if (belongs(job, candidate)) {
        struct lk_piece *leader = &pieces[job->leader->piece];
        pieces[leader->last].next = candidate->piece;
        leader->last = piece->last;
        piece->is_leader = false;
    } else {
        job->leader = candidate;
        job->end_ns = 0;
    }
    int64_t life = piece->job.end_sec > 0 ? lk_nanoseconds(piece->job.run_time) : UNKNOWN_LIFE_NS;
    job->end_ns = MAX(job->end_ns, piece->start_ns + life);
    if (piece->kind == LK_PIECE_KILLED)
        check_or_add_ranks(job, candidate->piece, true);
}

static bool run_pass(struct lk_merge *merge, struct candidate *candidates, enum pass pass)
{
    size_t count = 0;
    for (ssize_t p = 0; p < LK_PIECE_COUNT(merge); p++) {
        const struct lk_piece *piece = &LK_PIECES(merge)[p];
        /* A piece without a start must not lead, as the others count their times from the leader's. */
        if (piece->is_leader && takes_part(piece, pass) && (piece->start_ns || piece->kind == LK_PIECE_OF_RUN))
            candidates[count++] = (struct candidate){grouping_key(merge, piece, pass), piece->start_ns ?: INT64_MAX, p};
    }
    qsort(candidates, count, sizeof *candidates, compare_candidates);
    struct open_job job = {.merge = merge};
    for (size_t i = 0; i < count; i++)
        add_candidate(&job, &candidates[i]);
    lk_index_free(&job.ranks);
    return !job.failed;
}

bool lk_merge_group(struct lk_merge *merge)
{
    for (ssize_t p = 0; p < LK_PIECE_COUNT(merge); p++) {
        struct lk_piece *piece = &LK_PIECES(merge)[p];
        piece->is_leader = !piece->is_dropped;
        piece->next = -1;
        piece->last = p;
    }
    struct candidate *candidates = calloc((size_t)LK_PIECE_COUNT(merge) + 1, sizeof *candidates);
    bool done =
        candidates && run_pass(merge, candidates, WITH_JOB_IDS) && run_pass(merge, candidates, KILLED_WITHOUT_JOB_IDS);
    free(candidates);
    return done;
}
