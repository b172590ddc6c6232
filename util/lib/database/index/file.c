/* Opening and making an index. docs/site.md describes its tables. */
#include "database/index/file.h"

#include "formats/index_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { VERSION = 1, BUSY_TIMEOUT_MS = 600000, CACHE_KIB = 96 << 10, SMALL_CACHE_KIB = 8 << 10 };

/* Most questions read a whole table, with a system call for each page. */
enum { PAGE_BYTES = 16384 };

const bool lk_has_database = true;

/*
 * Logs whose jobs share a `family` may hold pieces or copies of one job, so their totals are computed together. Until
 * that is done, the family is pending, and the index has only the jobs that it had before.
 */
static const char bookkeeping[] =
    "CREATE TABLE logs (log INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, size INTEGER, modified_ns INTEGER,"
    " state TEXT, cause TEXT);"
    "CREATE INDEX bad_logs ON logs (state) WHERE cause NOT NULL;"
    "CREATE TABLE lekha_log_families (log INTEGER, family INTEGER, fingerprint INTEGER, is_counted INTEGER,"
    " PRIMARY KEY (log, family)) WITHOUT ROWID;"
    "CREATE INDEX lekha_logs_by_family ON lekha_log_families (family);"
    "CREATE TABLE lekha_job_families (family INTEGER, job INTEGER, PRIMARY KEY (family, job)) WITHOUT ROWID;"
    "CREATE TABLE lekha_pending_families (family INTEGER PRIMARY KEY);";

sqlite3 *lk_database_connection(const struct lekha_log *index)
{
    return index->reader == &lk_database_reader ? ((struct lk_database *)index->state)->connection : NULL;
}

enum lekha_status lk_database_fail(struct lekha_log *index)
{
    sqlite3 *connection = lk_database_connection(index);
    int code = sqlite3_errcode(connection);
    if (code == SQLITE_NOMEM)
        return lk_no_memory(&index->error);
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        return lk_fail(&index->error, LEKHA_DAMAGED, "the index is damaged (%s); remove it, and index the logs again",
                       sqlite3_errmsg(connection));
    if (sqlite3_extended_errcode(connection) == SQLITE_READONLY_ROLLBACK)
        return lk_fail(
            &index->error, LEKHA_IO_ERROR,
            "lekha-index was interrupted, and only a user who may write to the index can undo its last step; "
            "ask the owner to run lekha-index again");
    if (sqlite3_extended_errcode(connection) == SQLITE_READONLY_DIRECTORY)
        return lk_fail(&index->error, LEKHA_IO_ERROR, "cannot write to its folder, where SQLite keeps a journal");
    if (((struct lk_database *)index->state)->is_temporary)
        return lk_fail(&index->error, LEKHA_IO_ERROR, "%s, in a scratch file (set TMPDIR to move it)",
                       sqlite3_errmsg(connection));
    return lk_fail(&index->error, LEKHA_IO_ERROR, "%s", sqlite3_errmsg(connection));
}

enum lekha_status lk_database_run(struct lekha_log *index, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    enum lekha_status status = !sql ? lk_no_memory(&index->error)
                               : sqlite3_exec(lk_database_connection(index), sql, NULL, NULL, NULL)
                                   ? lk_database_fail(index)
                                   : LEKHA_OK;
    sqlite3_free(sql);
    return status;
}

enum lekha_status lk_database_number(struct lekha_log *index, const char *sql, int64_t *number)
{
    sqlite3_stmt *statement;
    int result =
        sqlite3_prepare_v2(lk_database_connection(index), sql, -1, &statement, NULL) ?: sqlite3_step(statement);
    *number = result == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
    enum lekha_status status = result == SQLITE_ROW || result == SQLITE_DONE ? LEKHA_OK : lk_database_fail(index);
    sqlite3_finalize(statement);
    return status;
}

/* Tables with a row for each job are stored by its number, and the others have an index on that. */
static enum lekha_status create_table(struct lekha_log *index, const struct lekha_table *table)
{
    static const char *const types[] = {
        [LEKHA_I64] = "INTEGER", [LEKHA_U64] = "INTEGER", [LEKHA_F64] = "REAL", [LEKHA_TEXT] = "TEXT"};
    bool is_by_job = table == LK_TABLE(job_totals) || table == LK_TABLE(jobs);
    sqlite3_str *sql = sqlite3_str_new(NULL);
    sqlite3_str_appendf(sql, "CREATE TABLE %s (job INTEGER%s", table->name, is_by_job ? " PRIMARY KEY" : "");
    for (int c = 1; c < table->column_count; c++)
        sqlite3_str_appendf(sql, ", %s %s", table->columns[c].name, types[table->columns[c].type]);
    sqlite3_str_appendall(sql, ");");
    if (!is_by_job)
        sqlite3_str_appendf(sql, "CREATE INDEX %s_by_job ON %s (job)", table->name, table->name);
    char *text = sqlite3_str_finish(sql);
    enum lekha_status status = text ? lk_database_run(index, "%s", text) : lk_no_memory(&index->error);
    sqlite3_free(text);
    return status;
}

static enum lekha_status create_tables(struct lekha_log *index)
{
    enum lekha_status status = lk_database_run(index, "PRAGMA application_id = %d; PRAGMA user_version = %d; %s",
                                               LK_INDEX_APPLICATION_ID, VERSION, bookkeeping);
    for (const struct lekha_table *table = lk_tables; table < lk_tables + LK_TABLE_COUNT; table++)
        if (status == LEKHA_OK && lk_database_stores(index->state, table))
            status = create_table(index, table);
    return status;
}

static enum lekha_status check_version(struct lekha_log *index)
{
    int64_t version;
    enum lekha_status status = lk_database_number(index, "PRAGMA user_version", &version);
    if (status == LEKHA_OK && version != VERSION)
        return lk_fail(&index->error, LEKHA_TOO_NEW,
                       "the index has version %" PRId64
                       ", and this release of lekha knows only version %d; index the logs again into a new file",
                       version, VERSION);
    snprintf(index->storage.version, sizeof index->storage.version, "%d", VERSION);
    return status;
}

/* `file` is empty for a temporary index. SQLite falls back to reading if the file cannot be written. */
static enum lekha_status connect_to(const char *name, const char *file, struct lekha_log **opened)
{
    struct lekha_log *index = *opened = lk_log_new(name, -1);
    struct lk_database *database = index ? calloc(1, sizeof *database) : NULL;
    if (!database)
        return index ? lk_no_memory(&index->error) : LEKHA_NO_MEMORY;
    index->reader = &lk_database_reader;
    index->state = database;
    database->is_temporary = !*file;
    stpcpy(index->storage.format, *file ? "index" : "merge");
    for (size_t i = 0; i < LK_TABLE_COUNT; i++)
        index->has_rows[i] = lk_database_stores(database, &lk_tables[i]);

    /* SQLite would take some relative names, such as :memory: and file:a, for something other than a file. */
    struct stat status;
    char *path = sqlite3_mprintf("%s%s", *file && *file != '/' ? "./" : "", file);
    index->is_private = *file && (stat(file, &status) || !(status.st_mode & S_IROTH));
    int result = path ? sqlite3_open_v2(path, &database->connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL)
                      : SQLITE_NOMEM;
    sqlite3_free(path);
    if (result == SQLITE_CANTOPEN && (errno = sqlite3_system_errno(database->connection)))
        return lk_fail(&index->error, LEKHA_IO_ERROR, "%m");
    if (result != SQLITE_OK)
        return lk_database_fail(index);
    sqlite3_busy_timeout(database->connection, BUSY_TIMEOUT_MS);
    /* The file may be anybody's, so nothing in it may run. */
    sqlite3_db_config(database->connection, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    return LEKHA_OK;
}

/* The file is opened for writing if that is allowed, as SQLite must undo what a killed lekha-index left half done. */
enum lekha_status lk_database_open(const char *path, struct lekha_log **index)
{
    return connect_to(path, path, index) ?: lk_database_run(*index, "PRAGMA query_only = 1") ?: check_version(*index);
}

/* Another file may have taken the name since. */
struct lekha_log *lk_database_open_again(const struct lekha_log *index)
{
    const struct lk_database *database = index->state;
    struct lekha_log *again = NULL;
    int has_moved = true;
    if (!database->is_temporary && lk_database_open(index->path, &again) == LEKHA_OK)
        sqlite3_file_control(database->connection, "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
    if (!has_moved)
        return again;
    lekha_close(again);
    return NULL;
}

enum lekha_status lk_database_open_to_add(const char *path, struct lekha_log **opened)
{
    struct stat file;
    int fd = open(path, O_RDWR | O_CREAT | O_NONBLOCK | O_CLOEXEC, S_IRUSR | S_IWUSR);
    bool is_usable = fd >= 0 && fstat(fd, &file) == 0 && S_ISREG(file.st_mode) && (!file.st_size || lk_is_index(fd));
    int error = errno;
    if (fd >= 0)
        close(fd);
    if (!is_usable) {
        if (!(*opened = lk_log_new(path, -1)))
            return LEKHA_NO_MEMORY;
        return fd < 0 ? lk_fail(&(*opened)->error, LEKHA_IO_ERROR, "cannot write: %s", strerror(error))
                      : lk_fail(&(*opened)->error, LEKHA_INVALID,
                                "it is not an index, and is left as it is; -o names the index, and the logs follow it");
    }
    int64_t id;
    enum lekha_status status = connect_to(path, path, opened);
    struct lekha_log *index = *opened;
    status = status
                 ?: lk_database_run(index, "PRAGMA page_size = %d; PRAGMA cache_size = -%d; BEGIN IMMEDIATE", PAGE_BYTES, CACHE_KIB)
                        ?: lk_database_number(index, "PRAGMA application_id", &id);
    return status ?: (id ? LEKHA_OK : create_tables(index)) ?: lk_database_run(index, "COMMIT") ?: check_version(index);
}

enum lekha_status lk_database_open_temporary(const char *name, struct lekha_log **index)
{
    return connect_to(name, "", index)
               ?: lk_database_run(*index, "PRAGMA journal_mode = OFF; PRAGMA cache_size = -%d", SMALL_CACHE_KIB)
                      ?: create_tables(*index);
}

/* The numbers pass through negative ones, so that no two jobs ever have the same. */
enum lekha_status lk_database_number_jobs(struct lekha_log *index)
{
    enum lekha_status status = lk_database_run(
        index, "BEGIN; CREATE TABLE lekha_order (job INTEGER);"
               "INSERT INTO lekha_order SELECT job FROM jobs ORDER BY start_sec, start_nsec, job_id, job;"
               "INSERT INTO lekha_order SELECT job FROM job_totals ORDER BY start, job_id, job;"
               "CREATE INDEX lekha_order_by_job ON lekha_order (job)");
    for (const struct lekha_table *table = lk_tables; table < lk_tables + LK_TABLE_COUNT; table++)
        if (status == LEKHA_OK && lk_database_stores(index->state, table))
            status =
                lk_database_run(index,
                                "UPDATE %s SET job = -(SELECT rowid FROM lekha_order WHERE lekha_order.job = %s.job);"
                                "UPDATE %s SET job = -1 - job",
                                table->name, table->name, table->name);
    return status ?: lk_database_run(index, "COMMIT");
}
