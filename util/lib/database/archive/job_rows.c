#include "database/archive/job_rows.h"

#include "database/database.h"
#include "database/index/file.h"

#include <fnmatch.h>
#include <string.h>

/* matches(text, pattern) follows the shell's rules, as the other options of selection do. GLOB has others. */
static void give_match(sqlite3_context *result, int count __attribute__((unused)), sqlite3_value **values)
{
    const char *text = (const char *)sqlite3_value_text(values[0]),
               *pattern = (const char *)sqlite3_value_text(values[1]);
    sqlite3_result_int(result, text && pattern && (strcmp(pattern, text) == 0 || fnmatch(pattern, text, 0) == 0));
}

static bool is_pattern(const char *text)
{
    return strpbrk(text, "*?[");
}

static void add_match(sqlite3_str *sql, const char *column, const char *pattern)
{
    sqlite3_str_appendf(sql, is_pattern(pattern) ? " OR matches(%s, %Q)" : " OR %s = %Q", column, pattern);
}

/* `other_column` may be NULL. */
static void add_patterns(sqlite3_str *sql, const struct lk_buffer *patterns, const char *column,
                         const char *other_column)
{
    sqlite3_str_appendall(sql, patterns->size ? " AND (0" : "");
    LK_EACH(typeof(const char *), pattern, *patterns) {
        add_match(sql, column, *pattern);
        if (other_column)
            add_match(sql, other_column, *pattern);
    }
    sqlite3_str_appendall(sql, patterns->size ? ")" : "");
}

/*
 * A row is certain if it lies at or below the path. That of a folder above it may or may not cover such a file. Each
 * condition is a range of paths, for which there is an index.
 */
static void add_touched(sqlite3_str *sql, const char *path)
{
    int length = (int)strcspn(path, "*?[");
    sqlite3_str_appendall(sql,
                          "WITH touched AS (SELECT job, max(is_certain) AS is_certain, sum(bytes_read) AS bytes_read,"
                          " sum(bytes_written) AS bytes_written FROM (SELECT job, 1 AS is_certain, bytes_read,"
                          " bytes_written FROM job_files WHERE ");
    if (is_pattern(path)) {
        sqlite3_str_appendf(sql, "path >= %.*Q AND path < %.*Q || x'ff' AND matches(path, %Q)", length, path, length,
                            path, path);
    } else {
        length -= length && path[length - 1] == '/';
        sqlite3_str_appendf(sql, "path = %.*Q OR path >= %.*Q || '/' AND path < %.*Q || '0'", length, path, length,
                            path, length, path);
    }
    sqlite3_str_appendall(sql, " UNION ALL SELECT job, 0, NULL, NULL FROM job_files WHERE is_group AND path IN (NULL");
    for (int i = 0; i < length; i++)
        if (path[i] == '/')
            sqlite3_str_appendf(sql, ", %.*Q", i + 1, path);
    sqlite3_str_appendall(sql, ")) GROUP BY job) ");
}

static void add_conditions(sqlite3_str *sql, const struct lk_job_filter *filter, bool has_filesystems)
{
    sqlite3_str_appendall(sql, filter->uids.size ? " WHERE t.uid IN (NULL" : " WHERE (1");
    LK_EACH(const int64_t, uid, filter->uids)
        sqlite3_str_appendf(sql, ", %lld", (long long)*uid);
    sqlite3_str_appendall(sql, ")");
    add_patterns(sql, &filter->programs, "t.program", NULL);
    add_patterns(sql, &filter->components, "t.component", NULL);
    if (filter->has_dates)
        sqlite3_str_appendf(sql, " AND t.start >= %.0f AND t.start < %.0f", fmax(filter->dates.from, 0),
                            fmin(filter->dates.until, 1e15));
    if (filter->touched)
        sqlite3_str_appendall(sql, " AND t.job IN (SELECT job FROM touched)");
    bool needs_subquery = filter->filesystems.size && !has_filesystems;
    sqlite3_str_appendall(sql, needs_subquery ? " AND EXISTS (SELECT 1 FROM job_filesystems AS fs WHERE fs.job = t.job"
                                              : "");
    add_patterns(sql, &filter->filesystems, "fs.mount", "fs.type");
    sqlite3_str_appendall(sql, needs_subquery ? ")" : "");
}

void lk_job_rows_start(struct lk_job_rows *rows, const char *select, bool has_filesystems, const char *tail)
{
    sqlite3 *connection = lk_database_connection(rows->index);
    sqlite3_create_function(connection, "matches", 2, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL, give_match, NULL, NULL);
    sqlite3_str *sql = sqlite3_str_new(NULL);
    if (rows->filter->touched)
        add_touched(sql, rows->filter->touched);
    sqlite3_str_appendall(sql, select ?: "");
    add_conditions(sql, rows->filter, has_filesystems);
    sqlite3_str_appendf(sql, " %s", tail);
    char *text = sqlite3_str_finish(sql);
    if (lk_job_rows_check(rows, text && select) && sqlite3_prepare_v2(connection, text, -1, &rows->statement, NULL))
        rows->status = lk_database_fail(rows->index);
    sqlite3_free(text);
}

bool lk_job_rows_next(struct lk_job_rows *rows)
{
    int result = rows->status ? SQLITE_DONE : sqlite3_step(rows->statement);
    if (result != SQLITE_ROW && result != SQLITE_DONE)
        rows->status = lk_database_fail(rows->index);
    return result == SQLITE_ROW;
}

enum lekha_status lk_job_rows_end(struct lk_job_rows *rows)
{
    sqlite3_finalize(rows->statement);
    rows->statement = NULL;
    return rows->status;
}

bool lk_job_rows_check(struct lk_job_rows *rows, bool has_memory)
{
    if (!has_memory && !rows->status)
        rows->status = lk_no_memory(&rows->index->error);
    return has_memory;
}

const char *lk_job_rows_keep(struct lk_job_rows *rows, struct lk_arena *texts, const char *text)
{
    const char *copy = text ? lk_arena_text(texts, text, strlen(text)) : NULL;
    lk_job_rows_check(rows, copy || !text);
    return copy;
}

enum lekha_status lk_archive_list_jobs(struct lekha_log *index, const struct lk_job_filter *filter,
                                       void (*visit)(void *context, const struct lk_listed_job *job), void *context)
{
    enum { TOTALS = LK_COLUMNS(job_totals) };
    struct lk_job_rows rows = {index, .filter = filter};
    lk_job_rows_start(&rows,
                      filter->touched ? "SELECT t.*, touched.bytes_read, touched.bytes_written, NOT is_certain"
                                        " FROM touched JOIN job_totals AS t USING (job)"
                                      : "SELECT t.*, NULL, NULL, 0 FROM job_totals AS t",
                      false, "ORDER BY t.start, t.job_id, t.job");
    while (lk_job_rows_next(&rows)) {
        struct lk_listed_job job = {.touched_bytes = {lk_row_number(&rows, TOTALS), lk_row_number(&rows, TOTALS + 1)},
                                    .is_uncertain = lk_row_integer(&rows, TOTALS + 2)};
        lk_database_read_row(rows.statement, LK_TABLE(job_totals), &job.totals);
        visit(context, &job);
    }
    return lk_job_rows_end(&rows);
}
