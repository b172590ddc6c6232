/* Decides which pieces are one job. */
#include "dataset/merge/pieces.h"
#include "query/catalog.h"

#include <string.h>
#include <sys/param.h>

/* How far apart the ranks of one MPI run may start, clock skew included, and how long a killed process may have run. */
#define START_WINDOW_NS (60 * LK_NS_PER_SECOND)
#define UNKNOWN_LIFE_NS (86400 * LK_NS_PER_SECOND)

/*
 * The ranks of a killed run share a job id if a scheduler gave one; otherwise each has its pid as the id. Pieces with
 * equal ids are joined first, which keeps the runs of a job array apart.
 */
enum grouping_pass { WITH_JOB_IDS, KILLED_WITHOUT_JOB_IDS };

/* The job to which pieces are being added. */
struct open_job {
    struct lk_piece *leader;
    int64_t key, end_ns;
    struct lk_index ranks; /* Its ranks, each hashed with the leader so that one set serves all jobs. */
    bool failed;
};

/* The component that the user chose; NULL if it is just a program's name, which may differ between pieces. */
static const char *chosen_component(const struct lk_piece *piece)
{
    const char *component = piece->job.component;
    if (!component || lk_runs_program(piece->job.command, component))
        return NULL;
    for (const struct lk_piece_member *member = piece->first_member; member; member = member->next)
        if (lk_runs_program(member->row.executable, component) || lk_runs_program(member->row.command, component))
            return NULL;
    return component;
}

static uint64_t grouping_key(const struct lk_piece *piece, enum grouping_pass pass)
{
    const struct lk_jobs_row *job = &piece->job;
    if (piece->kind == LK_PIECE_OF_RUN)
        return lk_key_text(lk_key_pair(piece->kind, job->run), chosen_component(piece));
    uint64_t key = lk_key_text(lk_key_pair(piece->kind, (uint64_t)job->uid), job->component);
    if (piece->kind == LK_PIECE_KILLED)
        key = lk_key_text(lk_key_pair(key, (uint64_t)job->nprocs), job->command);
    return lk_key_pair(key, pass == WITH_JOB_IDS ? (uint64_t)job->job_id : 0);
}

static bool takes_part(const struct lk_piece *piece, enum grouping_pass pass)
{
    if (pass == KILLED_WITHOUT_JOB_IDS)
        return piece->kind == LK_PIECE_KILLED;
    return piece->kind != LK_PIECE_WHOLE && (piece->kind != LK_PIECE_SERIAL || piece->job.job_id > 0);
}

/* Returns whether the job has any rank of the chain of pieces from `first`; or with `adding`, gives it those ranks. */
static bool check_or_add_ranks(struct open_job *job, const struct lk_piece *first, bool adding)
{
    for (const struct lk_piece *piece = first; piece; piece = piece->next) {
        for (const struct lk_piece_member *member = piece->first_member; member; member = member->next) {
            uint64_t key = lk_key_pair((uintptr_t)job->leader, (uint64_t)member->row.rank);
            if (member->is_dropped)
                continue;
            if (adding)
                job->failed |= lk_index_add(&job->ranks, key) < 0;
            else if (lk_index_find(&job->ranks, key) >= 0)
                return true;
        }
    }
    return false;
}

static bool belongs(struct open_job *job, const struct lk_piece *piece)
{
    if (piece->kind == LK_PIECE_KILLED)
        return piece->start_ns - job->leader->start_ns <= START_WINDOW_NS && !check_or_add_ranks(job, piece, false);
    return piece->kind != LK_PIECE_SERIAL || piece->start_ns <= job->end_ns;
}

/* Pieces come by key, and then by start. */
static void add_piece(struct open_job *job, struct lk_piece *piece, int64_t key)
{
    if (job->leader && job->key == key && belongs(job, piece)) {
        job->leader->last->next = piece;
        job->leader->last = piece->last;
        piece->is_leader = false;
    } else {
        job->leader = piece;
        job->key = key;
        job->end_ns = 0;
    }
    int64_t life = piece->job.end_sec > 0 ? lk_nanoseconds(piece->job.run_time) : UNKNOWN_LIFE_NS;
    job->end_ns = MAX(job->end_ns, piece->start_ns + life);
    if (piece->kind == LK_PIECE_KILLED)
        check_or_add_ranks(job, piece, true);
}

static void run_pass(struct lekha_log *merged, enum grouping_pass pass)
{
    struct lk_buffer entries = {0};
    LK_EACH(struct lk_piece, piece, ((struct lk_merge *)merged->state)->pieces.items) {
        /* A piece without a start must not lead, as the others count their times from the leader's. */
        if (piece->is_leader && takes_part(piece, pass) && (piece->start_ns || piece->kind == LK_PIECE_OF_RUN)) {
            struct lk_merge_entry entry = {{(int64_t)grouping_key(piece, pass), piece->start_ns ?: INT64_MAX}, piece};
            lk_buffer_add(&entries, &entry, sizeof entry);
        }
    }
    lk_merge_sort(&entries);
    struct open_job job = {0};
    LK_EACH(const struct lk_merge_entry, entry, entries)
        add_piece(&job, entry->item, entry->keys[0]);
    merged->catalog.failed |= entries.failed || job.failed;
    lk_index_free(&job.ranks);
    lk_buffer_free(&entries);
}

void lk_merge_group(struct lekha_log *merged)
{
    LK_EACH(struct lk_piece, piece, ((struct lk_merge *)merged->state)->pieces.items) {
        piece->is_leader = !piece->is_dropped;
        piece->last = piece;
    }
    run_pass(merged, WITH_JOB_IDS);
    run_pass(merged, KILLED_WITHOUT_JOB_IDS);
}
