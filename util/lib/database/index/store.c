#include "database/index/store.h"

#include "base/clock.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A commit waits for the disk, and rewrites every page of the indexes that has changed. */
#define COMMIT_INTERVAL_NS UINT64_C(3000000000)

/* A task with this many files gets further families only if they need no other file, as those of one tar do. */
enum { USUAL_TASK_FILES = 64 };

/* clang-format off */
#define STATEMENTS(S) \
    S(FIND_LOG,      "SELECT log, size, modified_ns FROM logs WHERE path = ?4") \
    S(ADD_LOG,       "INSERT OR IGNORE INTO logs (size, modified_ns, state, path) VALUES (?1, ?2, 'read', ?4)") \
    S(RENEW_LOG,     "UPDATE logs SET size = ?2, modified_ns = ?3, state = 'read', cause = NULL WHERE log = ?1") \
    S(SET_STATE,     "UPDATE logs SET size = CASE WHEN ?3 THEN -1 ELSE size END, cause = nullif(?4, ''), state = CASE ?2" \
                     " WHEN 1 THEN 'damaged' WHEN 2 THEN 'unreadable' ELSE 'not a log' END WHERE log = ?1") \
    S(REOPEN_LOG,    "INSERT OR IGNORE INTO lekha_pending_families SELECT family FROM lekha_log_families WHERE log = ?1") \
    S(UNLINK_LOG,    "DELETE FROM lekha_log_families WHERE log = ?1") \
    S(FIND_FAMILY,   "SELECT 1 FROM lekha_job_families WHERE family = ?1") \
    S(LINK,          "INSERT OR IGNORE INTO lekha_log_families VALUES (?1, ?2, ?3, ?4 = 'counted')") \
    S(UNLINK,        "DELETE FROM lekha_log_families WHERE log = ?1 AND family = ?2") \
    S(DROP_UNLINKED, "DELETE FROM logs WHERE log = ?1 AND NOT EXISTS (SELECT 1 FROM lekha_log_families WHERE log = ?1)") \
    S(ADD_PENDING,   "INSERT OR IGNORE INTO lekha_pending_families VALUES (?1)") \
    S(END_PENDING,   "DELETE FROM lekha_pending_families WHERE family = ?1") \
    S(SET_COUNTED,   "UPDATE lekha_log_families SET is_counted = 1 WHERE family = ?1") \
    S(ADD_JOB,       "INSERT INTO lekha_job_families VALUES (?1, ?2)") \
    S(DROP_JOBS,     "DELETE FROM lekha_job_families WHERE family = ?1 AND ?2 IN (job, -1)") \
    S(FIND_EARLIER,  "SELECT old.job FROM lekha_job_families JOIN job_totals AS old USING (job), job_totals AS new" \
                     " WHERE family = ?1 AND new.job = ?2 AND old.job < ?3 AND abs(old.start - new.start) < 1e-6" \
                     " AND old.command IS new.command AND ifnull(old.bytes_read, 0) <= ifnull(new.bytes_read, 0)" \
                     " AND ifnull(old.bytes_written, 0) <= ifnull(new.bytes_written, 0)") \
    S(NEXT_FAMILY,   "SELECT rowid, family FROM temp.lekha_queue WHERE rowid > ?1 ORDER BY rowid LIMIT 1") \
    S(LIST_LOGS,     "SELECT log, fingerprint, is_counted, path FROM lekha_log_families JOIN logs USING (log)" \
                     " WHERE family = ?1 ORDER BY path")
/* clang-format on */

#define STATEMENT_NAME(name, sql) name,
#define STATEMENT_TEXT(name, sql) [name] = (sql),
enum statement { STATEMENTS(STATEMENT_NAME) STATEMENT_COUNT };

struct lk_store {
    struct lekha_log *index;
    struct lk_indexing *indexing;
    enum lekha_status status; /* After a failure, no statement runs. */
    sqlite3_stmt *statements[STATEMENT_COUNT], *inserts[LK_TABLE_COUNT], *deletes[LK_TABLE_COUNT];
    struct lk_remarks remarks;
    struct lk_buffer storage;

    uint64_t began_ns; /* When the transaction began; 0 outside one. */
    bool was_empty;
    int64_t next_job;
    int64_t log;           /* The one whose result is being stored; 0 in the result of a merge. */
    int64_t job;           /* The one whose rows are being stored; -1 if they are dropped. */
    int64_t family;        /* Of that job. */
    int64_t first_new_job; /* Of a result whose jobs go beside the old ones of their family; else 0. */
    int64_t queue_position;
};

static bool check(struct lk_store *store, int result)
{
    if (result != SQLITE_OK && result != SQLITE_ROW && result != SQLITE_DONE && !store->status)
        store->status = lk_database_fail(store->index);
    return result == SQLITE_ROW;
}

/* Binds ?1 to ?3 and the text ?4, as far as the statement has them, and steps once. Returns it if it gave a row. */
static sqlite3_stmt *run(struct lk_store *store, sqlite3_stmt *statement, const int64_t numbers[3], const char *text)
{
    if (store->status)
        return NULL;
    sqlite3_reset(statement);
    int count = sqlite3_bind_parameter_count(statement);
    for (int i = 0; i < count && i < 3; i++)
        sqlite3_bind_int64(statement, i + 1, numbers[i]);
    if (count > 3)
        sqlite3_bind_text(statement, 4, text, -1, SQLITE_STATIC);
    return check(store, sqlite3_step(statement)) ? statement : NULL;
}

#define RUN(store, name, text, ...) run(store, (store)->statements[name], (const int64_t[3]){__VA_ARGS__}, text)

static void prepare(struct lk_store *store, sqlite3_stmt **statement, char *sql)
{
    check(store,
          sql ? sqlite3_prepare_v2(lk_database_connection(store->index), sql, -1, statement, NULL) : SQLITE_NOMEM);
    sqlite3_free(sql);
}

static void prepare_table(struct lk_store *store, const struct lekha_table *table)
{
    sqlite3_str *insert = sqlite3_str_new(NULL);
    sqlite3_str_appendf(insert, "INSERT INTO %s VALUES (?", table->name);
    for (int c = 1; c < table->column_count; c++)
        sqlite3_str_appendall(insert, ", ?");
    sqlite3_str_appendall(insert, ")");
    prepare(store, &store->inserts[lk_table_index(table)], sqlite3_str_finish(insert));
    prepare(store, &store->deletes[lk_table_index(table)],
            sqlite3_mprintf("DELETE FROM %s WHERE job IN"
                            " (SELECT job FROM lekha_job_families WHERE family = ?1 AND ?2 IN (job, -1))",
                            table->name));
}

/* Another lekha-index may have added jobs since the last transaction. */
static void begin(struct lk_store *store)
{
    if (store->began_ns)
        return;
    store->began_ns = lk_clock_ns(CLOCK_MONOTONIC);
    int64_t next_job = 0;
    store->status = store->status ?: lk_database_run(store->index, "BEGIN IMMEDIATE")
                                         ?: lk_database_number(store->index, "SELECT max(job) + 1 FROM job_totals", &next_job);
    store->next_job = next_job > store->next_job ? next_job : store->next_job;
}

static void commit(struct lk_store *store)
{
    for (int i = 0; i < STATEMENT_COUNT; i++)
        sqlite3_reset(store->statements[i]);
    store->status = store->status ?: store->began_ns ? lk_database_run(store->index, "COMMIT") : LEKHA_OK;
    store->began_ns = 0;
}

struct lk_store *lk_store_open(struct lekha_log *index, struct lk_indexing *indexing)
{
    static const char *const texts[] = {STATEMENTS(STATEMENT_TEXT)};
    struct lk_store *store = calloc(1, sizeof *store);
    if (!store) {
        lk_no_memory(&index->error);
        return NULL;
    }
    int64_t has_logs = 0;
    *store = (struct lk_store){index, indexing, .job = -1};
    store->status = lk_database_run(index, "CREATE TEMP TABLE IF NOT EXISTS lekha_queue (family INTEGER)")
                        ?: lk_database_number(index, "SELECT 1 FROM logs LIMIT 1", &has_logs);
    store->was_empty = !has_logs;
    for (int i = 0; i < STATEMENT_COUNT; i++)
        prepare(store, &store->statements[i], sqlite3_mprintf("%s", texts[i]));
    for (const struct lekha_table *table = lk_tables; table < lk_tables + LK_TABLE_COUNT; table++)
        if (lk_database_stores(index->state, table))
            prepare_table(store, table);
    if (store->status == LEKHA_OK)
        return store;
    lk_store_close(store, store->status);
    return NULL;
}

/* Sorting all paths once is much quicker than keeping them in order, so a new index gets that order last. */
static void finish(struct lk_store *store)
{
    int64_t jobs = 0;
    commit(store);
    if (!((struct lk_database *)store->index->state)->is_temporary)
        store->status =
            store->status
                ?: lk_database_run(store->index, "PRAGMA cache_size = -32768;"
                                                 "CREATE INDEX IF NOT EXISTS job_files_by_path ON job_files (path)");
    store->status = store->status ?: lk_database_number(store->index, "SELECT count(*) FROM lekha_job_families", &jobs);
    store->indexing->jobs = (size_t)jobs;
}

enum lekha_status lk_store_close(struct lk_store *store, enum lekha_status status)
{
    if (!store)
        return status;
    if (status == LEKHA_OK)
        finish(store);
    status = status ?: store->status;
    lk_remarks_hand_over(&store->remarks, store->index);
    for (int i = 0; i < STATEMENT_COUNT; i++)
        sqlite3_finalize(store->statements[i]);
    for (size_t i = 0; i < LK_TABLE_COUNT; i++) {
        sqlite3_finalize(store->inserts[i]);
        sqlite3_finalize(store->deletes[i]);
    }
    lk_buffer_free(&store->storage);
    free(store);
    return status;
}

void lk_store_remark(struct lk_store *store, const char *line, const char *gist)
{
    lk_remarks_add(&store->remarks, line, gist);
}

enum lekha_status lk_store_ask_for_file(struct lk_store *store, FILE *task, const char *path, bool is_named)
{
    begin(store);
    sqlite3_stmt *known = store->was_empty ? NULL : RUN(store, FIND_LOG, path, 0);
    lk_message_write(task, &(struct lk_index_message){LK_MESSAGE_FILE,
                                                      {known ? sqlite3_column_int64(known, 1) : -1,
                                                       known ? sqlite3_column_int64(known, 2) : -1, is_named},
                                                      .text = path});
    return store->status;
}

/* A log that holds a job of the family that is being looked at. */
struct family_log {
    int64_t log;
    uint64_t fingerprint;
    const char *path;
    bool is_counted, exists;
};

struct family_task {
    struct lk_buffer families; /* Pairs of int64_t, as the numbers of their messages. */
    struct lk_map paths;       /* const char *, by log. */
    struct lk_arena texts;
};

static void list_logs(struct lk_store *store, int64_t family, struct family_task *task, struct lk_buffer *logs)
{
    for (sqlite3_stmt *row = RUN(store, LIST_LOGS, NULL, family); row;
         row = check(store, sqlite3_step(row)) ? row : NULL) {
        struct family_log log = {sqlite3_column_int64(row, 0), (uint64_t)sqlite3_column_int64(row, 1), NULL,
                                 sqlite3_column_int(row, 2), true};
        const char *path = (const char *)sqlite3_column_text(row, 3) ?: "";
        const char **listed = LK_MAP_FIND(task->paths, const char *, (uint64_t)log.log);
        log.path = listed ? *listed : lk_arena_text(&task->texts, path, strlen(path));
        log.exists = listed || access(path, F_OK) == 0;
        logs->failed |= !log.path || !lk_buffer_add(logs, &log, sizeof log);
    }
}

/*
 * A log that has been removed keeps its jobs in the index, so they cannot be computed again. A family that has one gets
 * only the jobs of its new logs, beside the old. Returns whether that is so. A log that has only moved is forgotten.
 */
static bool has_removed_log(struct lk_store *store, int64_t family, struct lk_buffer *logs)
{
    struct lk_index present = {0}, counted = {0};
    bool has_removed = false;
    LK_EACH(const struct family_log, log, *logs) {
        logs->failed |= log->exists && lk_index_add(&present, log->fingerprint) < 0;
        logs->failed |= log->is_counted && lk_index_add(&counted, log->fingerprint) < 0;
    }
    LK_EACH(struct family_log, log, *logs) {
        if (!log->exists && (!log->is_counted || lk_index_find(&present, log->fingerprint) >= 0)) {
            RUN(store, UNLINK, NULL, log->log, family);
            RUN(store, DROP_UNLINKED, NULL, log->log);
        } else {
            has_removed |= !log->exists;
        }
        log->is_counted = lk_index_find(&counted, log->fingerprint) >= 0;
    }
    lk_index_free(&present);
    lk_index_free(&counted);
    return has_removed;
}

/* Returns false if the family must wait for the next task. */
static bool add_family(struct lk_store *store, int64_t family, struct family_task *task)
{
    struct lk_buffer logs = {0};
    list_logs(store, family, task, &logs);
    bool keeps_jobs = !logs.failed && has_removed_log(store, family, &logs), needs_more = false;
    LK_EACH(const struct family_log, log, logs)
        needs_more |= lk_index_find(&task->paths.keys, (uint64_t)log->log) < 0;
    /* A family that keeps its jobs has a task to itself, where no other can bring in a log that is counted already. */
    const int64_t *first = LK_ITEMS(task->families, int64_t);
    bool fits = !first || (!keeps_jobs && first[1] && (!needs_more || task->paths.keys.count < USUAL_TASK_FILES));
    if (fits)
        lk_buffer_add(&task->families, (const int64_t[]){family, !keeps_jobs}, 2 * sizeof(int64_t));
    LK_EACH(const struct family_log, log, logs)
        if (fits && log->exists && !(keeps_jobs && log->is_counted))
            lk_map_entry(&task->paths, (uint64_t)log->log, &log->path, sizeof log->path);
    if (logs.failed || task->families.failed || task->paths.items.failed)
        store->status = store->status ?: lk_no_memory(&store->index->error);
    lk_buffer_free(&logs);
    return fits;
}

enum lekha_status lk_store_queue_families(struct lk_store *store, bool *has_any)
{
    static const char sql[] =
        "DELETE FROM temp.lekha_queue;"
        "INSERT INTO temp.lekha_queue SELECT family FROM lekha_pending_families AS pending ORDER BY"
        " (SELECT min(log) FROM lekha_log_families WHERE family = pending.family), family";
    begin(store);
    sqlite3_reset(store->statements[NEXT_FAMILY]);
    store->status = store->status ?: lk_database_run(store->index, "%s", sql);
    store->queue_position = 0;
    *has_any = RUN(store, NEXT_FAMILY, NULL, 0);
    return store->status;
}

enum lekha_status lk_store_ask_for_families(struct lk_store *store, FILE *stream, size_t limit, bool *is_written)
{
    struct family_task task = {0};
    begin(store);
    size_t count = 0;
    for (sqlite3_stmt *next; count < limit && (next = RUN(store, NEXT_FAMILY, NULL, store->queue_position)); count++) {
        int64_t position = sqlite3_column_int64(next, 0);
        if (!add_family(store, sqlite3_column_int64(next, 1), &task))
            break;
        store->queue_position = position;
    }
    const int64_t *pair = LK_ITEMS(task.families, int64_t);
    for (size_t i = 0; !store->status && i < count; i++, pair += 2)
        lk_message_write(stream, &(struct lk_index_message){LK_MESSAGE_FAMILY, .numbers = {pair[0], pair[1]}});
    LK_EACH(typeof(const char *), path, task.paths.items)
        lk_message_write(stream, &(struct lk_index_message){LK_MESSAGE_FILE, .text = *path});
    *is_written = count;
    lk_buffer_free(&task.families);
    lk_map_free(&task.paths);
    lk_arena_free(&task.texts);
    return store->status;
}

/* The families of a file that has changed become pending, so that its old jobs are replaced. */
static void begin_file(struct lk_store *store, const struct lk_index_message *file)
{
    sqlite3 *connection = lk_database_connection(store->index);
    RUN(store, ADD_LOG, file->text, file->numbers[0], file->numbers[1]);
    store->log = sqlite3_last_insert_rowid(connection);
    sqlite3_stmt *known = sqlite3_changes(connection) ? NULL : RUN(store, FIND_LOG, file->text, 0);
    if (!known)
        return;
    store->log = sqlite3_column_int64(known, 0);
    RUN(store, RENEW_LOG, NULL, store->log, file->numbers[0], file->numbers[1]);
    RUN(store, REOPEN_LOG, NULL, store->log);
    RUN(store, UNLINK_LOG, NULL, store->log);
}

static void end_file(struct lk_store *store, const struct lk_index_message *end)
{
    int64_t state = end->numbers[0];
    if (state != LK_FILE_READ)
        RUN(store, SET_STATE, end->text, store->log, state, end->numbers[2]);
    store->indexing->read += state == LK_FILE_READ || state == LK_FILE_DAMAGED;
    store->indexing->damaged += state == LK_FILE_DAMAGED;
    store->indexing->unreadable += state == LK_FILE_UNREADABLE;
    store->index->is_private |= end->numbers[1] != 0;
    store->log = 0;
}

/* `job` is -1 for all of the family. */
static void drop_jobs(struct lk_store *store, int64_t family, int64_t job)
{
    for (size_t i = 0; i < LK_TABLE_COUNT; i++)
        if (store->deletes[i])
            run(store, store->deletes[i], (const int64_t[3]){family, job}, NULL);
    RUN(store, DROP_JOBS, NULL, family, job);
}

/*
 * A removed log may have been converted, merged with the other pieces, or packed from a spool. Its job is then an
 * earlier state of the new one: it has the same start and command, and no more bytes.
 */
static void drop_earlier_state(struct lk_store *store)
{
    sqlite3_stmt *earlier = RUN(store, FIND_EARLIER, NULL, store->family, store->job, store->first_new_job);
    int64_t job = earlier ? sqlite3_column_int64(earlier, 0) : -1;
    sqlite3_reset(earlier);
    if (job >= 0)
        drop_jobs(store, store->family, job);
}

static void end_pending(struct lk_store *store, int64_t family, bool replaces_jobs)
{
    if (replaces_jobs)
        drop_jobs(store, family, -1);
    else
        store->first_new_job = store->next_job;
    RUN(store, SET_COUNTED, NULL, family);
    RUN(store, END_PENDING, NULL, family);
}

/* A job whose family has one already is left to the merge, so that nothing ever counts twice. */
static void begin_job(struct lk_store *store, int64_t family, int64_t fingerprint)
{
    bool must_wait = store->log && RUN(store, FIND_FAMILY, NULL, family);
    if (store->log)
        RUN(store, LINK, must_wait ? "" : "counted", store->log, family, fingerprint);
    store->family = family;
    store->job = must_wait ? -1 : store->next_job++;
    if (must_wait)
        RUN(store, ADD_PENDING, NULL, family);
    else
        RUN(store, ADD_JOB, NULL, family, store->job);
}

static void add_row(struct lk_store *store, const struct lekha_table *table, const union lk_cell *row)
{
    sqlite3_stmt *insert = store->inserts[lk_table_index(table)];
    if (store->job < 0 || !insert)
        return;
    sqlite3_bind_int64(insert, 1, store->job);
    for (int c = 1; c < table->column_count; c++) {
        if (lk_row_lacks(&table->columns[c], row[c]))
            sqlite3_bind_null(insert, c + 1);
        else if (table->columns[c].type == LEKHA_TEXT)
            sqlite3_bind_text(insert, c + 1, row[c].text, -1, SQLITE_STATIC);
        else if (table->columns[c].type == LEKHA_F64)
            sqlite3_bind_double(insert, c + 1, row[c].f);
        else
            sqlite3_bind_int64(insert, c + 1, row[c].i);
    }
    check(store, sqlite3_step(insert));
    sqlite3_reset(insert);
    if (store->first_new_job && table == LK_TABLE(job_totals))
        drop_earlier_state(store);
}

enum lekha_status lk_store_result(struct lk_store *store, FILE *result)
{
    struct lk_index_message message;
    begin(store);
    store->first_new_job = 0;
    while (!store->status && lk_message_read(result, &store->storage, &message)) {
        const int64_t *numbers = message.numbers;
        switch (message.kind) {
        case LK_MESSAGE_FAMILY: end_pending(store, numbers[0], numbers[1]); break;
        case LK_MESSAGE_FILE: begin_file(store, &message); break;
        case LK_MESSAGE_FILE_END: end_file(store, &message); break;
        case LK_MESSAGE_UNCHANGED: store->indexing->unchanged++; break;
        case LK_MESSAGE_END: break;
        case LK_MESSAGE_JOB: begin_job(store, numbers[0], numbers[1]); break;
        case LK_MESSAGE_ROW: add_row(store, message.table, message.row); break;
        case LK_MESSAGE_DAMAGE: lk_log_add_line(store->index, &store->index->damage, message.text); break;
        case LK_MESSAGE_REMARK:
            lk_store_remark(store, message.text, message.text + strnlen(message.text, (size_t)numbers[0]));
            break;
        }
    }
    if (store->storage.failed && !store->status)
        store->status = lk_fail(&store->index->error, LEKHA_IO_ERROR,
                                "the results of some logs could not be read back from the other processes; run "
                                "lekha-index again to add them");
    if (lk_clock_ns(CLOCK_MONOTONIC) - store->began_ns > COMMIT_INTERVAL_NS)
        commit(store);
    return store->status;
}
