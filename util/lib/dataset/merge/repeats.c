/* Finds what was added more than once, and keeps the fullest copy. */
#include "dataset/merge.h"
#include "dataset/merge/pieces.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Two readings of a spool may place a start a little apart. No pid is reused this soon. */
enum { PID_TOLERANCE_NS = 100000000 };

/* No program starts this soon after the call that executes it. */
enum { EXEC_TOLERANCE_NS = 100000 };

/*
 * A process that lekha recorded is identified by its pid. Others are identified by their job and their records. A
 * second round goes by the job alone, if its start is exact enough to tell runs apart, and so finds copies that were
 * damaged or reduced over ranks.
 *
 * A row that lacks its process's last program has no pid namespace, since that program may have a row of its own in
 * another piece. A third round drops such a row if it was read while the process ran, and another has the same start.
 */
enum round { WITH_RECORDS, WITHOUT_RECORDS, WITHOUT_NAMESPACE };

enum quality { HAS_SHARED_ROWS, HAS_ENDED, ROWS, LAST_SEEN, IS_SPOOLED, PROCESSES_IN_PIECE, QUALITIES };

/* A member, or a piece as a whole. Copies have one key, and starts within the tolerance. */
struct run_copy {
    uint64_t key;
    int64_t start_ns, tolerance_ns;
    struct lk_piece *piece;
    struct lk_piece_member *member; /* Or NULL. */
    int64_t qualities[QUALITIES];   /* The first matters most. */
};

static uint64_t job_key(const struct lk_piece *piece, uint64_t fingerprint)
{
    uint64_t key = lk_key_pair(lk_key_pair(piece->kind, (uint64_t)piece->job.uid), fingerprint);
    if (piece->kind == LK_PIECE_OF_RUN)
        return lk_key_pair(key, piece->job.run);
    return lk_key_pair(key, (uint64_t)(piece->kind == LK_PIECE_KILLED ? piece->job.nprocs : piece->job.job_id));
}

static struct run_copy whole_copy(struct lk_piece *piece, enum round round)
{
    uint64_t key = lk_key_text(job_key(piece, round == WITH_RECORDS ? piece->all.fingerprint : 0), piece->job.command);
    return (struct run_copy){
        .key = lk_key_pair(key, (uint64_t)piece->job.nprocs),
        .start_ns = piece->start_ns,
        .piece = piece,
        .qualities = {[ROWS] = (int64_t)piece->all.rows},
    };
}

static struct run_copy member_copy(struct lk_piece *piece, struct lk_piece_member *member, enum round round)
{
    const struct lk_processes_row *row = &member->row;
    bool has_pid = piece->kind == LK_PIECE_OF_RUN && row->pid >= 0;
    bool has_ended = row->ending == LEKHA_ENDING_EXIT || row->ending == LEKHA_ENDING_SIGNAL;
    uint64_t key = job_key(piece, has_pid || round == WITHOUT_RECORDS ? 0 : member->content.fingerprint);
    if (has_pid) {
        key = lk_key_pair(lk_key_text(key, row->host), (uint64_t)row->pid);
        key = lk_key_pair(key, (uint64_t)(round == WITHOUT_NAMESPACE ? row->parent_pid : row->pid_namespace));
    } else {
        key = lk_key_text(lk_key_text(key, row->host), row->command ?: piece->job.command);
        key = lk_key_pair(key, lk_piece_keeps_ranks(piece) ? (uint64_t)row->rank : 0);
    }
    /* Each join may have moved the start by half a tick. */
    int64_t ticks = piece->ticks_per_second ? (int64_t)(4 * LK_NS_PER_SECOND / piece->ticks_per_second) : 0;
    return (struct run_copy){
        .key = key,
        .start_ns = piece->start_ns + lk_nanoseconds(row->start),
        .tolerance_ns = !has_pid                     ? ticks + 2
                        : round == WITHOUT_NAMESPACE ? EXEC_TOLERANCE_NS
                                                     : PID_TOLERANCE_NS,
        .piece = piece,
        .member = member,
        .qualities =
            {
                [HAS_SHARED_ROWS] = piece->shared.rows && !lk_piece_is_one_process(piece),
                [HAS_ENDED] = has_ended,
                [ROWS] = (int64_t)member->content.rows,
                [LAST_SEEN] = has_pid && !has_ended ? piece->start_ns + lk_nanoseconds(row->end) : 0,
                [IS_SPOOLED] = piece->is_spooled,
                [PROCESSES_IN_PIECE] = (int64_t)piece->members,
            },
    };
}

static void list_copies(const struct lk_merge *merge, enum round round, struct lk_buffer *copies)
{
    LK_EACH(struct lk_piece, piece, merge->pieces.items) {
        if (piece->is_dropped || (round == WITHOUT_NAMESPACE && piece->kind != LK_PIECE_OF_RUN) ||
            (round == WITHOUT_RECORDS && (piece->kind == LK_PIECE_OF_RUN || piece->job.start_nsec <= 0)))
            continue;
        if (piece->kind == LK_PIECE_WHOLE || !piece->members) {
            struct run_copy copy = whole_copy(piece, round);
            lk_buffer_add(copies, &copy, sizeof copy);
            continue;
        }
        for (struct lk_piece_member *member = piece->first_member; member; member = member->next) {
            struct run_copy copy = member_copy(piece, member, round);
            if (!member->is_dropped)
                lk_buffer_add(copies, &copy, sizeof copy);
        }
    }
}

static int compare_copies(const void *left, const void *right)
{
    const struct run_copy *a = left, *b = right;
    return LK_COMPARE(a->key, b->key) ?: LK_COMPARE(a->start_ns, b->start_ns);
}

static bool is_better(const struct run_copy *a, const struct run_copy *b)
{
    for (int i = 0; i < QUALITIES; i++)
        if (a->qualities[i] != b->qualities[i])
            return a->qualities[i] > b->qualities[i];
    return a->piece < b->piece;
}

static bool is_provisional(const struct lk_piece_member *member)
{
    return member && member->row.pid_namespace == 0 && member->row.ending == LEKHA_ENDING_RUNNING;
}

/* Two processes of the same input are never copies of each other, however alike they are. */
static void keep_best(const struct run_copy *first, const struct run_copy *end, enum round round)
{
    const struct run_copy *best = first;
    for (const struct run_copy *copy = first; copy < end; copy++)
        best = is_better(copy, best) ? copy : best;
    const char *input = best->piece->path;
    for (const struct run_copy *copy = first; copy < end; copy++) {
        struct lk_piece *piece = copy->piece;
        if (piece->path == input || (round == WITHOUT_NAMESPACE && !is_provisional(copy->member)))
            continue;
        if (round == WITHOUT_RECORDS && !piece->is_damaged && !best->qualities[HAS_SHARED_ROWS]) {
            piece->conflicts_with = input;
            continue;
        }
        piece->repeats = input;
        if (copy->member)
            copy->member->is_dropped = true;
        piece->repeated_members += copy->member ? 1 : piece->members;
        piece->is_dropped = piece->repeated_members == piece->members;
    }
}

/* Warnings with one `ending` are counted, or a folder that is given twice would get a line for each log. */
__attribute__((format(printf, 3, 4))) static void warn(struct lekha_log *merged, const char *ending, const char *format,
                                                       ...)
{
    char start[3 * PATH_MAX], line[4 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(start, sizeof start, format, arguments);
    va_end(arguments);
    snprintf(line, sizeof line, "%s: warning: %s%s", merged->path, start, ending);
    lk_remarks_add(lk_merge_remarks(merged), line, line + strlen(line) - strlen(ending));
}

static enum lekha_status report_repeats(struct lekha_log *merged, const struct lk_piece *piece)
{
    if (piece->conflicts_with)
        warn(merged, "; both count, so totals may be too high unless you leave one out",
             "%s and %s are of the same run but differ in their records", piece->path, piece->conflicts_with);
    if (!piece->repeats)
        return LEKHA_OK;
    if (piece->is_dropped)
        warn(merged, "; that data counts once", "%s repeats what %s holds", piece->path, piece->repeats);
    else if (!piece->shared.rows)
        warn(merged, ", and count once", "%zu of the %zu processes of a job in %s are in %s too",
             piece->repeated_members, piece->members, piece->path, piece->repeats);
    else
        return lk_fail(&merged->error, LEKHA_INVALID,
                       "some processes of %s are in %s too, and would be counted twice, as its ranks are already added "
                       "up; merge the logs that it was made from",
                       piece->path, piece->repeats);
    return LEKHA_OK;
}

static void run_round(struct lekha_log *merged, enum round round)
{
    struct lk_buffer list = {0};
    list_copies(merged->state, round, &list);
    LK_SORT(list, struct run_copy, compare_copies);
    const struct run_copy *copies = LK_ITEMS(list, struct run_copy);
    for (size_t first = 0, next = 0, count = LK_ITEM_COUNT(list, struct run_copy); first < count; first = next) {
        while (next < count && copies[next].key == copies[first].key &&
               copies[next].start_ns - copies[first].start_ns <= copies[first].tolerance_ns)
            next++;
        keep_best(copies + first, copies + next, round);
    }
    merged->catalog.failed |= list.failed;
    lk_buffer_free(&list);
}

enum lekha_status lk_merge_drop_repeats(struct lekha_log *merged)
{
    run_round(merged, WITH_RECORDS);
    run_round(merged, WITHOUT_RECORDS);
    run_round(merged, WITHOUT_NAMESPACE);
    enum lekha_status status = lk_log_check_catalog(merged);
    LK_EACH(const struct lk_piece, piece, ((struct lk_merge *)merged->state)->pieces.items)
        status = status ?: report_repeats(merged, piece);
    return status;
}
