/* Makes one job of each chain of pieces, and the catalog of the merged log. */
#include "dataset/merge/pieces.h"

#include <string.h>
#include <sys/param.h>

static int compare_entries(const void *left, const void *right)
{
    const struct lk_merge_entry *a = left, *b = right;
    for (size_t i = 0; i < LK_COUNT_OF(a->keys); i++)
        if (a->keys[i] != b->keys[i])
            return LK_COMPARE(a->keys[i], b->keys[i]);
    return LK_COMPARE(a->item, b->item);
}

void lk_merge_sort(struct lk_buffer *entries)
{
    LK_SORT(*entries, struct lk_merge_entry, compare_entries);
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

static void list_members(const struct lk_piece *piece, struct lk_buffer *list)
{
    for (struct lk_piece_member *member = piece->first_member; member; member = member->next) {
        struct lk_merge_entry entry = {{member->row.process}, member};
        if (member->is_dropped)
            continue;
        if (piece->is_renumbered) {
            move_member(member, piece);
            int64_t rank = lk_piece_keeps_ranks(piece) ? member->row.rank : INT64_MAX;
            int64_t tie = (int64_t)(member->content.fingerprint ^ lk_key_text(0, member->row.host));
            entry = (struct lk_merge_entry){{rank, lk_nanoseconds(member->row.start), member->row.pid, tie}, member};
        }
        lk_buffer_add(list, &entry, sizeof entry);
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

static void add_job(struct lekha_log *merged, struct lk_piece *leader, struct lk_buffer *members)
{
    struct lk_jobs_row job = leader->job;
    bool is_renumbered = leader->next || leader->repeated_members;
    job.job = (int64_t)LK_CATALOG_COUNT(&merged->catalog, jobs);
    if (is_renumbered) {
        job.ranking = LEKHA_RANKED_BY_START;
        job.nprocs = 0;
    }
    members->size = 0;
    for (struct lk_piece *piece = leader; piece; piece = piece->next) {
        piece->number = job.job;
        piece->is_renumbered = is_renumbered;
        piece->shift_ns = shift_on_grid(piece, leader->start_ns);
        if (is_renumbered)
            extend_job(&job, piece);
        list_members(piece, members);
    }
    lk_merge_sort(members);
    int64_t process = 0;
    LK_EACH(const struct lk_merge_entry, entry, *members) {
        struct lk_piece_member *member = entry->item;
        member->row.job = job.job;
        if (is_renumbered)
            renumber(&job, member, &LK_PIECES((struct lk_merge *)merged->state)[member->piece], process++);
        lk_catalog_add(&merged->catalog, LK_TABLE(processes), &member->row);
    }
    lk_catalog_add(&merged->catalog, LK_TABLE(jobs), &job);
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

static void renumber_descriptions(struct lekha_log *merged, const struct lekha_table *table)
{
    const struct lk_merge *merge = merged->state;
    struct lk_buffer *rows = &merged->catalog.rows[lk_table_index(table)];
    struct lk_map places = {0}; /* size_t: the row that was kept for each key. */
    size_t width = (size_t)table->column_count, count = lk_catalog_count(&merged->catalog, table), kept = 0;
    int process = lekha_column_find(table, "process");
    for (size_t i = 0; i < count; i++) {
        union lk_cell *cells = LK_ITEMS(*rows, union lk_cell), *row = cells + i * width;
        const struct lk_piece *piece = &LK_PIECES(merge)[row[LK_COL_JOB].i];
        const struct lk_piece_member *member =
            process >= 0 && row[process].i >= 0 ? &LK_MEMBERS(merge)[row[process].i] : NULL;
        if (piece->is_dropped || (member && member->is_dropped))
            continue;
        row[LK_COL_JOB].i = piece->number;
        if (member)
            row[process].i = member->row.process;
        size_t *place =
            piece->is_renumbered ? lk_map_entry(&places, duplicate_key(table, row), &kept, sizeof kept) : NULL;
        if (place && *place < kept)
            lk_combine(table, cells + *place * width, row);
        else
            memmove(cells + kept++ * width, row, width * sizeof *row);
    }
    rows->size = kept * width * sizeof(union lk_cell);
    merged->catalog.failed |= places.items.failed;
    lk_map_free(&places);
}

void lk_merge_join(struct lekha_log *merged)
{
    struct lk_buffer jobs = {0}, members = {0};
    LK_EACH(struct lk_piece, piece, ((struct lk_merge *)merged->state)->pieces.items)
        if (piece->is_leader)
            lk_buffer_add(&jobs, &(struct lk_merge_entry){{piece->start_ns, piece->job.job_id}, piece},
                          sizeof(struct lk_merge_entry));
    lk_merge_sort(&jobs);
    LK_EACH(const struct lk_merge_entry, job, jobs)
        add_job(merged, job->item, &members);
    merged->catalog.failed |= jobs.failed || members.failed;
    lk_buffer_free(&jobs);
    lk_buffer_free(&members);
    for (const struct lekha_table *table = lk_tables; table < lk_tables + LK_TABLE_COUNT; table++)
        if (lk_describes_job(table))
            renumber_descriptions(merged, table);
}
