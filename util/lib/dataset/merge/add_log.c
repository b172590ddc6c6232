/* Reads one log into a merge: its jobs become pieces, and its rows go to the scratch log. */
#include "dataset/merge/pieces.h"
#include "query/catalog.h"

#include <inttypes.h>
#include <string.h>

/* Starts after the year 2223 are taken as unknown, so that nanoseconds never overflow. */
#define LATEST_START INT64_C(8000000000)

struct merge_input {
    struct lekha_log *merged, *log;
    struct lk_merge *merge;
    const char *path, *component; /* The address of `path` tells this input from all others. */
    bool failed;                  /* Memory ran out. */
};

/* Returns a copy of the text that lasts as long as the merge. Thousands of logs repeat the same few texts. */
static const char *intern_text(struct merge_input *in, const char *text, size_t length)
{
    const char **known = LK_MAP_ENTRY(in->merge->texts, const char *, lk_hash(text, length, 0));
    if (known && (!*known || strncmp(*known, text, length) != 0 || (*known)[length]))
        *known = lk_arena_text(&in->merged->catalog.texts, text, length);
    in->failed |= !known || !*known;
    return known ? *known : NULL;
}

static void intern_texts(struct merge_input *in, const struct lekha_table *table, void *row)
{
    union lk_cell *fields = row;
    for (int c = 0; c < table->column_count; c++)
        if (table->columns[c].type == LEKHA_TEXT && fields[c].text)
            fields[c].text = intern_text(in, fields[c].text, strlen(fields[c].text));
}

static enum lk_piece_kind kind_of(const struct lk_jobs_row *job)
{
    if (lk_job_is_from(job, "darshan")) {
        if (job->nprocs == 1 || job->ranking == LEKHA_RANKED_BY_START)
            return LK_PIECE_SERIAL;
        return job->finalized == 0 ? LK_PIECE_KILLED : LK_PIECE_WHOLE;
    }
    bool has_run = job->run != 0 && job->run != UINT64_MAX;
    return has_run && !lk_job_is_from(job, "tau") ? LK_PIECE_OF_RUN : LK_PIECE_WHOLE;
}

/* It holds only what the keys of both repeats.c and group.c have. Whole jobs are copies only if they begin together. */
uint64_t lk_merge_family(const struct lk_jobs_row *job)
{
    enum lk_piece_kind kind = kind_of(job);
    uint64_t key = lk_key_pair(kind, kind == LK_PIECE_OF_RUN ? job->run : (uint64_t)job->uid);
    if (kind == LK_PIECE_KILLED)
        return lk_key_text(lk_key_pair(key, 0), job->command);
    if (kind != LK_PIECE_OF_RUN)
        key = lk_key_pair(key, (uint64_t)job->job_id);
    if (kind == LK_PIECE_WHOLE || (kind == LK_PIECE_SERIAL && job->job_id <= 0))
        key = lk_key_pair(lk_key_pair(key, (uint64_t)job->start_sec), (uint64_t)job->start_nsec);
    return key;
}

static void describe_piece(struct merge_input *in, struct lk_piece *piece, const struct lk_jobs_row *job)
{
    *piece = (struct lk_piece){.path = in->path, .ticks_per_second = in->log->ticks_per_second};
    if (job)
        piece->job = *job;
    else
        lk_row_clear(LK_TABLE(jobs), &piece->job);
    job = &piece->job;
    piece->job.component = in->component ?: job->component;
    intern_texts(in, LK_TABLE(jobs), &piece->job);
    size_t length;
    const char *program = lk_program_name(job->command, &length);
    if ((!job->component || !*job->component) && length)
        piece->job.component = intern_text(in, program, length);

    bool has_fraction = job->start_nsec > 0 && job->start_nsec < LK_NS_PER_SECOND;
    if (job->start_sec > 0 && job->start_sec < LATEST_START)
        piece->start_ns = job->start_sec * LK_NS_PER_SECOND + (has_fraction ? job->start_nsec : 0);
    piece->kind = kind_of(job);
    piece->is_spooled = strcmp(in->log->storage.format, "spool") == 0;
    piece->needs_fingerprint = piece->kind != LK_PIECE_OF_RUN;
}

/* These two find or add, so rows whose job or process was lost to damage get one too. Without memory they give NULL. */
static struct lk_piece *piece_of(struct merge_input *in, int64_t job)
{
    struct lk_piece *piece =
        LK_MAP_ENTRY(in->merge->pieces, struct lk_piece, lk_key_pair((uintptr_t)in->path, (uint64_t)job));
    if (piece && !piece->path)
        describe_piece(in, piece, lk_catalog_job(&in->log->catalog, job));
    in->failed |= !piece;
    return piece;
}

static struct lk_piece_member *member_of(struct merge_input *in, int64_t job, int64_t process, int64_t rank)
{
    struct lk_piece *piece = piece_of(in, job);
    size_t owner = piece ? (size_t)(piece - LK_PIECES(in->merge)) : 0, known = in->merge->members.keys.count;
    struct lk_piece_member *member =
        piece ? LK_MAP_ENTRY(in->merge->members, struct lk_piece_member, lk_key_pair(owner, (uint64_t)process)) : NULL;
    in->failed |= !member;
    if (!member || in->merge->members.keys.count == known)
        return member;

    const struct lk_processes_row *row = lk_catalog_process(&in->log->catalog, job, process);
    if (row) {
        member->row = *row;
        intern_texts(in, LK_TABLE(processes), &member->row);
    } else {
        lk_row_clear(LK_TABLE(processes), &member->row);
        member->row.process = process;
        member->row.rank = rank;
    }
    member->piece = owner;
    piece->needs_fingerprint |= piece->kind == LK_PIECE_OF_RUN && member->row.pid < 0;
    piece->members++;
    return member;
}

/* A hash of the row without the fields that a merge changes, so that a merged copy of it has the same hash. */
static uint64_t fingerprint(const struct lekha_batch *batch, size_t row)
{
    uint64_t key = batch->table->id;
    for (int c = LK_OWNER_COLUMNS; c < batch->table->column_count; c++) {
        const struct lk_column_schema *column = &batch->table->columns[c];
        if (!batch->columns[c].absent[row] && !lk_unit_is_time(column->unit) && column->rule != LK_OVER_RANKS)
            key = lk_key_cell(key + column->id, column, batch->columns[c].cells[row]);
    }
    return lk_key_pair(key, 0);
}

static void add_content(struct lk_content *total, struct lk_content part)
{
    total->rows += part.rows;
    total->fingerprint += part.fingerprint;
}

/* Replaces each row's job and process by the numbers of its piece and member, and counts it for them. */
static void label_rows(struct merge_input *in, struct lekha_batch *batch)
{
    union lk_cell *jobs = batch->columns[LK_COL_JOB].cells, *processes = batch->columns[LK_COL_PROCESS].cells;
    int64_t job = 0, process = 0;
    struct lk_piece *piece = NULL;
    struct lk_piece_member *member = NULL;
    for (size_t row = 0; row < batch->rows; row++) {
        if (!piece || jobs[row].i != job || processes[row].i != process) {
            job = jobs[row].i;
            process = processes[row].i;
            piece = piece_of(in, job);
            member = process < 0 ? NULL : member_of(in, job, process, batch->columns[LK_COL_RANK].cells[row].i);
            if (!piece || in->failed)
                return;
        }
        jobs[row].i = piece - LK_PIECES(in->merge);
        processes[row].i = member ? member - LK_MEMBERS(in->merge) : -1;
        if (batch->table == LK_TABLE(heatmap)) {
            lk_heatmap_extend(&piece->extent, batch, row);
            if (member)
                member->has_heatmap = true;
            continue;
        }
        /* Frames belong to no process, but they are names and not sums over ranks, so a repeat of them is harmless. */
        if (batch->table == LK_TABLE(stack_frames))
            continue;
        struct lk_content content = {1, piece->needs_fingerprint ? fingerprint(batch, row) : 0};
        add_content(&piece->all, content);
        add_content(member ? &member->content : &piece->shared, content);
    }
    memset(batch->columns[LK_COL_JOB].absent, false, batch->rows);
}

static enum lekha_status add_rows(struct merge_input *in, const struct lekha_table *table)
{
    struct lekha_scan *scan = lekha_scan_open(in->log, table);
    while (!in->failed && !in->merge->has_failed && lekha_scan_next(scan)) {
        label_rows(in, &scan->batch);
        in->merge->has_failed = !in->failed && lk_native_put(in->merge->writer, &scan->batch) != LEKHA_OK;
    }
    if (lekha_scan_close(scan) != LEKHA_OK)
        return lk_pass_on(&in->merged->error, &in->log->error);
    return in->merge->has_failed ? in->merged->error.status : LEKHA_OK;
}

/* For the tables of the catalog whose rows describe a job or one of its processes. */
static void add_descriptions(struct merge_input *in, const struct lekha_table *table)
{
    size_t count = lk_catalog_count(&in->log->catalog, table);
    int process = count ? lekha_column_find(table, "process") : -1;
    for (size_t i = 0; i < count && !in->failed; i++) {
        union lk_cell row[table->column_count];
        memcpy(row, lk_catalog_row(&in->log->catalog, table, i), sizeof row);
        struct lk_piece *piece = piece_of(in, row[LK_COL_JOB].i);
        struct lk_piece_member *member =
            process >= 0 && row[process].i >= 0 ? member_of(in, row[LK_COL_JOB].i, row[process].i, -1) : NULL;
        if (!piece)
            return;
        if (member)
            row[process].i = member - LK_MEMBERS(in->merge);
        row[LK_COL_JOB].i = piece - LK_PIECES(in->merge);
        piece->is_damaged |=
            table == LK_TABLE(notices) && strcmp(row[LK_COL(notices, kind)].text ?: "", "damaged") == 0;
        intern_texts(in, table, row);
        in->failed |= !lk_buffer_add(&in->merged->catalog.rows[lk_table_index(table)], row, sizeof row);
    }
}

static void add_names(struct merge_input *in)
{
    LK_EACH_ROW(&in->log->catalog, names, row) {
        const char *known = lk_catalog_name(&in->merged->catalog, row->id);
        if (!known || !*known)
            lk_catalog_add(&in->merged->catalog, LK_TABLE(names), row);
        else if (row->name && *row->name && strcmp(known, row->name) != 0)
            lk_log_remark(
                in->log,
                "id %" PRIu64
                " is named %s here and %s in an earlier input; the merged log shows both under the earlier name",
                row->id, row->name, known);
    }
}

static void finish_piece(struct merge_input *in, size_t number)
{
    struct lk_piece *piece = &LK_PIECES(in->merge)[number];
    if (piece->kind == LK_PIECE_SERIAL && !piece->members)
        member_of(in, piece->job.job, 0, 0);
    for (size_t i = 0; lekha_damage(in->log, i); i++) {
        const char *text = lk_log_without_path(in->log, lekha_damage(in->log, i));
        piece->is_damaged = true;
        lk_catalog_notice(&in->merged->catalog, (int64_t)number, -1, "damaged", "%s", text);
    }
}

enum lekha_status lk_merge_read_log(struct lekha_log *merged, struct lekha_log *log, const char *component)
{
    struct lk_merge *merge = merged->state;
    struct merge_input in = {
        merged, log, merge, lk_arena_text(&merged->catalog.texts, log->path, strlen(log->path)), component, false};
    size_t first = merge->pieces.keys.count;
    in.failed = !in.path;
    LK_EACH_ROW(&log->catalog, jobs, row)
        piece_of(&in, row->job);
    LK_EACH_ROW(&log->catalog, processes, row)
        member_of(&in, row->job, row->process, -1);

    enum lekha_status status = LEKHA_OK;
    for (const struct lekha_table *table = lk_tables; table < lk_tables + LK_TABLE_COUNT; table++)
        if (status == LEKHA_OK && table->kind > LK_CATALOG && lekha_has_rows(log, table))
            status = add_rows(&in, table);
    for (const struct lekha_table *table = lk_tables; table < lk_tables + LK_TABLE_COUNT; table++)
        if (status == LEKHA_OK && lk_describes_job(table))
            add_descriptions(&in, table);
    if (status == LEKHA_OK)
        add_names(&in);
    for (size_t i = first; i < merge->pieces.keys.count; i++)
        if (!(LK_PIECES(merge)[i].is_dropped = status != LEKHA_OK))
            finish_piece(&in, i);
    merge->has_failed |= merged->catalog.failed |= in.failed;
    return lk_log_check_catalog(merged) ?: status;
}

void lk_merge_link_members(struct lk_merge *merge)
{
    LK_EACH(struct lk_piece_member, member, merge->members.items) {
        struct lk_piece *piece = &LK_PIECES(merge)[member->piece];
        member->next = piece->first_member;
        piece->first_member = member;
    }
    LK_EACH(struct lk_piece, piece, merge->pieces.items) {
        if (lk_piece_is_one_process(piece))
            piece->first_member->content = piece->all;
        /* Darshan's log of a killed run lists all ranks of the run, and only its rows show which of them it covers. */
        for (struct lk_piece_member *member = piece->first_member; member; member = member->next) {
            member->is_dropped = piece->kind == LK_PIECE_KILLED && !member->content.rows && !member->has_heatmap;
            piece->members -= member->is_dropped;
        }
    }
}
