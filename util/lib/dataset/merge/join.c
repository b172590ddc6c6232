/* Makes one job of each chain of pieces, and the catalog of the merged log. */
#include "dataset/merge/pieces.h"
#include "model/combine.h"

#include <string.h>
#include <sys/param.h>

/* A job or a process, by its number among the pieces or members, with what decides its place. */
struct sort_entry {
    int64_t keys[4];
    ssize_t number;
};

static int compare_entries(const void *left, const void *right)
{
    const struct sort_entry *a = left, *b = right;
    for (size_t i = 0; i < LK_COUNT_OF(a->keys); i++)
        if (a->keys[i] != b->keys[i])
            return LK_COMPARE(a->keys[i], b->keys[i]);
    return LK_COMPARE(a->number, b->number);
}

/* Returns the count; -1 if memory ran out while the list grew. */
static ssize_t sort_entries(struct lk_buffer *list)
{
    if (!lk_buffer_room(list, 0) || list->failed)
        return -1;
    LK_SORT(*list, struct sort_entry, compare_entries);
    return (ssize_t)LK_ITEM_COUNT(*list, struct sort_entry);
}

static void extend_job(struct lk_jobs_row *job, const struct lk_piece *piece)
{
    const struct lk_jobs_row *part = &piece->job;
    if (lk_compare_ends(part, job) > 0) {
        job->end_sec = part->end_sec;
        job->end_nsec = part->end_nsec;
    }
    if (part->run_time > 0)
        job->run_time = MAX(job->run_time, lk_piece_shift(piece, part->run_time));
    if (lk_piece_keeps_ranks(piece)) {
        job->ranking = MAX(job->ranking, part->ranking);
        job->nprocs = MAX(job->nprocs, part->nprocs);
    }
    job->finalized = MIN(job->finalized, part->finalized);
}

/* The piece's row of `jobs` is dropped, so a process takes from it the command and times that it lacks. */
static void move_member(struct lk_piece_member *member, const struct lk_piece *piece)
{
    struct lk_processes_row *row = &member->row;
    row->command = row->command ?: piece->job.command;
    row->start = row->start == -1 ? 0 : row->start;
    if (row->end == -1 && piece->job.end_sec > 0)
        row->end = piece->job.run_time;
    union lk_cell *fields = (union lk_cell *)row;
    for (int c = 0; c < LK_COLUMNS(processes); c++)
        if (LK_TABLE(processes)->columns[c].unit == LK_UNIT_TIME && fields[c].f != -1)
            fields[c].f = lk_piece_shift(piece, fields[c].f);
}

static void list_members(struct lk_merge *merge, const struct lk_piece *piece, struct lk_buffer *list)
{
    for (ssize_t m = piece->first_member; m >= 0; m = LK_MEMBERS(merge)[m].next) {
        struct lk_piece_member *member = &LK_MEMBERS(merge)[m];
        struct sort_entry sort_entry = {{member->row.process}, m};
        if (member->is_dropped)
            continue;
        if (piece->is_renumbered) {
            move_member(member, piece);
            int64_t rank = lk_piece_keeps_ranks(piece) ? member->row.rank : INT64_MAX;
            int64_t tie = (int64_t)(member->content.fingerprint ^ lk_key_text(0, member->row.host));
            sort_entry = (struct sort_entry){{rank, lk_nanoseconds(member->row.start), member->row.pid, tie}, m};
        }
        lk_buffer_add(list, &sort_entry, sizeof sort_entry);
    }
}

/* Processes come by rank, and those without one of their own then get the next free ranks, in order of start. */
static void renumber(struct lk_jobs_row *job, struct lk_piece_member *member, const struct lk_piece *piece,
                     int64_t process)
{
    member->row.process = process;
    if (!lk_piece_keeps_ranks(piece))
        member->row.rank = job->nprocs;
    if (member->row.rank >= job->nprocs && member->row.rank < INT64_MAX)
        job->nprocs = member->row.rank + 1;
}

static int64_t shift_on_grid(const struct lk_piece *piece, int64_t origin_ns)
{
    int64_t shift = piece->start_ns ? piece->start_ns - origin_ns : 0;
    if (!piece->ticks_per_second || LK_NS_PER_SECOND % piece->ticks_per_second)
        return shift;
    int64_t tick = LK_NS_PER_SECOND / (int64_t)piece->ticks_per_second;
    return (shift + tick / 2) / tick * tick;
}

static bool add_job(struct lekha_log *merged, ssize_t first, int64_t number, struct lk_buffer *list)
{
    struct lk_merge *merge = merged->state;
    const struct lk_piece *leader = &LK_PIECES(merge)[first];
    struct lk_jobs_row job = leader->job;
    bool is_renumbered = leader->next >= 0 || leader->repeated_members;
    job.job = number;
    if (is_renumbered) {
        job.ranking = LEKHA_RANKED_BY_START;
        job.nprocs = 0;
    }
    list->size = 0;
    for (ssize_t p = first; p >= 0; p = LK_PIECES(merge)[p].next) {
        struct lk_piece *piece = &LK_PIECES(merge)[p];
        piece->number = number;
        piece->is_renumbered = is_renumbered;
        piece->shift_ns = shift_on_grid(piece, leader->start_ns);
        if (is_renumbered)
            extend_job(&job, piece);
        list_members(merge, piece, list);
    }
    ssize_t count = sort_entries(list);
    for (ssize_t i = 0; i < count; i++) {
        struct lk_piece_member *member = &LK_MEMBERS(merge)[LK_ITEMS(*list, struct sort_entry)[i].number];
        member->row.job = number;
        if (is_renumbered)
            renumber(&job, member, &LK_PIECES(merge)[member->piece], i);
        if (!lk_catalog_add(&merged->catalog, LK_TABLE(processes), &member->row))
            return false;
    }
    return count >= 0 && lk_catalog_add(&merged->catalog, LK_TABLE(jobs), &job);
}

static bool add_jobs(struct lekha_log *merged)
{
    const struct lk_merge *merge = merged->state;
    struct lk_buffer jobs = {0}, members = {0};
    for (ssize_t p = 0; p < LK_PIECE_COUNT(merge); p++) {
        const struct lk_piece *piece = &LK_PIECES(merge)[p];
        if (piece->is_leader)
            lk_buffer_add(&jobs, &(struct sort_entry){{piece->start_ns, piece->job.job_id}, p},
                          sizeof(struct sort_entry));
    }
    ssize_t count = sort_entries(&jobs);
    bool done = count >= 0;
    for (ssize_t i = 0; done && i < count; i++)
        done = add_job(merged, LK_ITEMS(jobs, struct sort_entry)[i].number, i, &members);
    lk_buffer_free(&jobs);
    lk_buffer_free(&members);
    return done;
}

/* Rows of one job become one if their keys are equal and the table can combine them, or else if all fields are. */
static uint64_t duplicate_key(const struct lekha_table *table, const union lk_cell *row)
{
    uint64_t key = 0;
    for (int c = 0; c < table->column_count; c++) {
        if (table->columns[c].rule > LK_KEY)
            return lk_row_key(table, row);
        key = lk_key_cell(key, &table->columns[c], row[c]);
    }
    return key;
}

static bool renumber_descriptions(struct lekha_log *merged, const struct lekha_table *table)
{
    const struct lk_merge *merge = merged->state;
    struct lk_buffer *rows = &merged->catalog.rows[lk_table_index(table)], places = {0};
    struct lk_index seen = {0};
    size_t width = (size_t)table->column_count, count = lk_catalog_count(&merged->catalog, table), kept = 0;
    int process = lekha_column_find(table, "process");
    for (size_t i = 0; i < count && !places.failed; i++) {
        union lk_cell *cells = LK_ITEMS(*rows, union lk_cell), *row = cells + i * width;
        const struct lk_piece *piece = &LK_PIECES(merge)[row[LK_COL_JOB].i];
        const struct lk_piece_member *member =
            process >= 0 && row[process].i >= 0 ? &LK_MEMBERS(merge)[row[process].i] : NULL;
        if (piece->is_dropped || (member && member->is_dropped))
            continue;
        row[LK_COL_JOB].i = piece->number;
        if (member)
            row[process].i = member->row.process;
        if (piece->is_renumbered) {
            ssize_t earlier = lk_index_add(&seen, duplicate_key(table, row));
            places.failed |= earlier < 0;
            if ((size_t)earlier < LK_ITEM_COUNT(places, size_t)) {
                lk_combine(table, cells + LK_ITEMS(places, size_t)[earlier] * width, row);
                continue;
            }
            lk_buffer_add(&places, &kept, sizeof kept);
        }
        memmove(cells + kept++ * width, row, width * sizeof *row);
    }
    rows->size = kept * width * sizeof(union lk_cell);
    bool done = !places.failed;
    lk_buffer_free(&places);
    lk_index_free(&seen);
    return done;
}

bool lk_merge_join(struct lekha_log *merged)
{
    bool done = add_jobs(merged);
    for (const struct lekha_table *table = lk_tables; done && table < lk_tables + LK_TABLE_COUNT; table++)
        if (lk_describes_job(table))
            done = renumber_descriptions(merged, table);
    return done;
}
