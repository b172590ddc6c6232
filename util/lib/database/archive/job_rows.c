#include "database/archive/job_rows.h"

#include "base/threads.h"
#include "database/database.h"
#include "database/index/file.h"

#include <fnmatch.h>
#include <sys/param.h>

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

/* lies_at(path, pattern): the path or a folder above it is the pattern, or matches it. */
static void give_lies_at(sqlite3_context *result, int count __attribute__((unused)), sqlite3_value **values)
{
    const char *path = lk_sql_text(values[0]) ?: "", *pattern = lk_sql_text(values[1]) ?: "";
    size_t length = strlen(pattern);
    bool is_literal = strncmp(path, pattern, length) == 0 && (!path[length] || path[length] == '/');
    sqlite3_result_int(result, is_literal || fnmatch(pattern, path, FNM_LEADING_DIR) == 0);
}

static int length_without_slash(const char *path)
{
    int length = (int)strlen(path);
    return length - (length && path[length - 1] == '/');
}

/* The length of the start that all paths share which lie at a path or pattern. */
static int fixed_length(const char *path)
{
    return is_pattern(path) ? (int)strcspn(path, "*?[\\") : length_without_slash(path);
}

/* Each condition is a range of paths, for which there is an index. */
static void add_paths_at(sqlite3_str *sql, const char *path)
{
    int length = fixed_length(path);
    if (is_pattern(path))
        sqlite3_str_appendf(sql, "path >= %.*Q AND path < %.*Q || x'ff' AND lies_at(path, %.*Q)", length, path, length,
                            path, length_without_slash(path), path);
    else
        sqlite3_str_appendf(sql, "path = %.*Q OR path >= %.*Q || '/' AND path < %.*Q || '0'", length, path, length,
                            path, length, path);
}

static void add_folders_above(sqlite3_str *sql, const char *path)
{
    for (int i = 0, length = fixed_length(path); i < length; i++)
        if (path[i] == '/')
            sqlite3_str_appendf(sql, ", %.*Q", i + 1, path);
}

/* A row is certain if it lies at or below the path. That of a folder above it may or may not cover such a file. */
static void add_touched(sqlite3_str *sql, const char *path, const char *alias)
{
    sqlite3_str_appendall(sql,
                          "WITH touched AS (SELECT job, max(is_certain) AS is_certain, sum(bytes_read) AS bytes_read,"
                          " sum(bytes_written) AS bytes_written FROM (SELECT job, 1 AS is_certain, bytes_read,"
                          " bytes_written FROM job_files WHERE ");
    add_paths_at(sql, path);
    if (alias) {
        sqlite3_str_appendall(sql, " OR ");
        add_paths_at(sql, alias);
    }
    sqlite3_str_appendall(
        sql, " UNION ALL SELECT job, 0, NULL, NULL FROM job_files WHERE is_group AND files AND path IN (NULL");
    add_folders_above(sql, path);
    add_folders_above(sql, alias ?: "");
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

/* Begins a statement. With a path in the filter, it has the table `touched`, with each job's bytes there. */
static sqlite3_str *begin_select(const struct lk_job_filter *filter)
{
    sqlite3_str *sql = sqlite3_str_new(NULL);
    if (filter->touched)
        add_touched(sql, filter->touched, filter->touched_alias);
    return sql;
}

/* `sql` is NULL if memory ran out. */
static enum lekha_status prepare(struct lekha_log *index, const char *sql, sqlite3_stmt **statement)
{
    sqlite3 *connection = lk_database_connection(index);
    if (!sql)
        return lk_no_memory(&index->error);
    sqlite3_create_function(connection, "matches", 2, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL, give_match, NULL, NULL);
    sqlite3_create_function(connection, "lies_at", 2, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL, give_lies_at, NULL,
                            NULL);
    return sqlite3_prepare_v2(connection, sql, -1, statement, NULL) ? lk_database_fail(index) : LEKHA_OK;
}

/* Below this, a further connection costs more than it saves. */
enum { MIN_JOBS_PER_READER = 2000 };

struct range_reader {
    struct lekha_log *index;
    sqlite3_stmt *statement;
    const struct lk_job_scan *scan;
    void *state; /* Of the range that it is reading. */
};

struct scan_of_ranges {
    struct range_reader readers[LK_JOB_RANGES]; /* The first has the caller's index, and the others their own. */
    int reader_count;
    int64_t range_size;
    size_t range_count;
};

/* An aggregate function gets a row's values in one call, which is much quicker than stepping to each row. */
static void take_row(sqlite3_context *result, int count __attribute__((unused)), sqlite3_value **values)
{
    const struct range_reader *reader = sqlite3_user_data(result);
    if (!reader->scan->take(reader->state, values))
        sqlite3_result_error_nomem(result);
}

static void give_nothing(sqlite3_context *result __attribute__((unused)))
{
}

/*
 * The other table is the outer one of a join, because SQLite finds the same job or the next without a search. Only
 * where few jobs are kept is it quicker to choose those first.
 */
static char *make_range_select(const struct lk_job_filter *filter, const struct lk_job_scan *scan)
{
    const char *other = scan->kind == LK_ROW_PER_FILESYSTEM ? "job_filesystems AS fs" : "job_findings AS f";
    bool begins_with_jobs = scan->kind == LK_ROW_PER_JOB || filter->touched || filter->uids.size;
    sqlite3_str *sql = begin_select(filter);
    sqlite3_str_appendf(sql, "SELECT take_row(%s) FROM %s", scan->columns,
                        begins_with_jobs ? "job_totals AS t" : other);
    if (scan->kind != LK_ROW_PER_JOB)
        sqlite3_str_appendf(sql, " CROSS JOIN %s USING (job)", begins_with_jobs ? other : "job_totals AS t");
    add_conditions(sql, filter, scan->kind == LK_ROW_PER_FILESYSTEM);
    sqlite3_str_appendall(sql, filter->touched ? "" : " AND job BETWEEN ?1 AND ?2");
    return sqlite3_str_finish(sql);
}

static enum lekha_status start_reader(struct range_reader *reader, const struct lk_job_scan *scan, const char *sql)
{
    reader->scan = scan;
    if (sqlite3_create_function(lk_database_connection(reader->index), "take_row", -1, SQLITE_UTF8, reader, NULL,
                                take_row, give_nothing))
        return lk_database_fail(reader->index);
    return prepare(reader->index, sql, &reader->statement);
}

/* Fewer readers only take longer, so a failure here is none of the scan. */
static void add_readers(struct scan_of_ranges *ranges, const char *sql, int wanted)
{
    const struct range_reader *first = ranges->readers;
    for (; ranges->reader_count < wanted; ranges->reader_count++) {
        struct range_reader *reader = &ranges->readers[ranges->reader_count];
        if (!(reader->index = lk_database_open_again(first->index)) || start_reader(reader, first->scan, sql))
            return;
    }
}

static enum lekha_status read_range(void *context, int worker, size_t range, struct lk_error *error)
{
    struct scan_of_ranges *ranges = context;
    struct range_reader *reader = &ranges->readers[worker];
    int64_t first = (int64_t)range * ranges->range_size;
    reader->state = (char *)reader->scan->states + range * reader->scan->state_size;
    sqlite3_bind_int64(reader->statement, 1, first);
    sqlite3_bind_int64(reader->statement, 2, first + (ranges->range_size - 1));
    enum lekha_status status =
        sqlite3_step(reader->statement) == SQLITE_ROW ? LEKHA_OK : lk_database_fail(reader->index);
    sqlite3_reset(reader->statement);
    return status ? lk_pass_on(error, &reader->index->error) : LEKHA_OK;
}

/* The savepoint holds a lock that keeps lekha-index from committing, so all connections see the same jobs. */
enum lekha_status lk_scan_jobs(struct lekha_log *index, const struct lk_job_filter *filter,
                               const struct lk_job_scan *scan)
{
    struct scan_of_ranges ranges = {{{.index = index}}, .reader_count = 1};
    struct lk_error error = {.subject = index->path};
    char *sql = make_range_select(filter, scan);
    int64_t last_job = 0;
    enum lekha_status status = lk_database_run(index, "SAVEPOINT scan");
    status = status ?: lk_database_number(index, "SELECT max(max(job), 0) FROM job_totals", &last_job);
    status = status ?: start_reader(ranges.readers, scan, sql);
    if (status == LEKHA_OK) {
        /* The jobs that touched a path are found through an index, and only once. */
        ranges.range_count = filter->touched ? 1 : LK_JOB_RANGES;
        ranges.range_size = last_job / LK_JOB_RANGES + 1;
        int most = scan->state_size ? MIN(lk_processor_count(), (int)ranges.range_count) : 1;
        add_readers(&ranges, sql, (int)MIN(most, last_job / MIN_JOBS_PER_READER));
        if (lk_run_tasks_on(ranges.reader_count, ranges.range_count, read_range, &ranges, &error))
            status = lk_pass_on(&index->error, &error);
    }
    for (int i = 0; i < LK_JOB_RANGES; i++) {
        sqlite3_finalize(ranges.readers[i].statement);
        lekha_close(i ? ranges.readers[i].index : NULL);
    }
    sqlite3_free(sql);
    sqlite3_create_function(lk_database_connection(index), "take_row", -1, SQLITE_UTF8, NULL, NULL, NULL, NULL);
    return status ?: lk_database_run(index, "RELEASE scan");
}

enum lekha_status lk_archive_list_jobs(struct lekha_log *index, const struct lk_job_filter *filter,
                                       void (*visit)(void *context, const struct lk_listed_job *job), void *context)
{
    enum { TOTALS = LK_COLUMNS(job_totals) };
    sqlite3_str *sql = begin_select(filter);
    sqlite3_str_appendall(sql, filter->touched ? "SELECT t.*, touched.bytes_read, touched.bytes_written, NOT is_certain"
                                                 " FROM touched JOIN job_totals AS t USING (job)"
                                               : "SELECT t.*, NULL, NULL, 0 FROM job_totals AS t");
    add_conditions(sql, filter, false);
    sqlite3_str_appendall(sql, " ORDER BY t.start, t.job_id, t.job");
    char *text = sqlite3_str_finish(sql);
    sqlite3_stmt *row = NULL;
    enum lekha_status status = prepare(index, text, &row);
    int result = SQLITE_DONE;
    while (status == LEKHA_OK && (result = sqlite3_step(row)) == SQLITE_ROW) {
        struct lk_listed_job job = {.touched_bytes = {lk_sql_number(sqlite3_column_value(row, TOTALS)),
                                                      lk_sql_number(sqlite3_column_value(row, TOTALS + 1))},
                                    .is_uncertain = sqlite3_column_int(row, TOTALS + 2)};
        lk_database_read_row(row, LK_TABLE(job_totals), &job.totals);
        visit(context, &job);
    }
    status = status ?: result == SQLITE_DONE ? LEKHA_OK : lk_database_fail(index);
    sqlite3_finalize(row);
    sqlite3_free(text);
    return status;
}
