/* The job and the processes of a Darshan log of any version. */
#include "format/hash.h"
#include "formats/darshan/read/ahead.h"
#include "formats/darshan/read/reader.h"
#include "formats/readers.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

/* A larger job lists only the ranks that have records, so that one stored number cannot claim all memory. */
enum { MAX_LISTED_RANKS = 1 << 17, HASHED_END = 1 << 15 };

static bool skips_hosts;

void lk_darshan_skip_hosts(void)
{
    skips_hosts = true;
}

struct lk_darshan *lk_darshan_begin(struct lekha_log *log, enum lk_packing packing, struct lk_darshan_job *job)
{
    *job = (struct lk_darshan_job){0};
    lk_row_clear(LK_TABLE(jobs), &job->row);
    snprintf(log->storage.format, sizeof log->storage.format, "darshan");
    log->storage.codec = packing == LK_PACKED_NOT ? "none" : packing == LK_PACKED_BZIP2 ? "bzip2" : "zlib";
    return log->state = calloc(1, sizeof(struct lk_darshan));
}

enum lekha_status lk_darshan_load(struct lekha_log *log, const struct lk_region *region, char *bytes, size_t most,
                                  size_t *size)
{
    struct lk_region_cursor cursor = {0};
    if (lk_extent_count(region) && lk_extent_at(region, 0)->at == region->at)
        lk_cursor_open(&cursor, log, region, 0);
    lk_cursor_need(&cursor, most);
    *size = MIN(cursor.available, most);
    if (*size)
        memcpy(bytes, cursor.next, *size);
    bytes[*size] = '\0';
    return lk_cursor_close(&cursor);
}

/* A stream ends with a checksum of its content, and the header holds every length. */
enum lekha_status lk_darshan_identify(struct lekha_log *log, struct lk_darshan_job *job, uint64_t at, uint64_t size)
{
    uint8_t bytes[HASHED_END];
    size_t part = (size_t)MIN(size, sizeof bytes);
    for (int end = 0; end <= (size > part); end++) {
        enum lekha_status status = lk_read_at(log, end ? at + size - part : at, bytes, part);
        if (status != LEKHA_OK)
            return status;
        job->row.run = lk_hash(bytes, part, job->row.run + size);
    }
    return LEKHA_OK;
}

static bool add_metadata(struct lk_catalog *catalog, char *lines)
{
    for (char *line; (line = strsep(&lines, "\n"));) {
        const char *key = strsep(&line, "=");
        if (line && !lk_catalog_add(catalog, LK_TABLE(metadata), &(struct lk_metadata_row){0, -1, -1, key, line}))
            return false;
    }
    return true;
}

static bool add_mounts(struct lekha_log *log, char *lines, bool has_devices)
{
    struct lk_darshan *darshan = log->state;
    for (char *line; (line = strsep(&lines, "\n"));) {
        const char *number = has_devices ? strsep(&line, "\t") : NULL, *type = strsep(&line, "\t");
        if (!line || !*line)
            continue;
        struct lk_device device = {number ? strtoll(number, NULL, 10) : 0, LK_CATALOG_COUNT(&log->catalog, mounts)};
        if ((number && !lk_buffer_add(&darshan->devices, &device, sizeof device)) ||
            !lk_catalog_add(&log->catalog, LK_TABLE(mounts), &(struct lk_mounts_row){0, line, type}))
            return false;
    }
    return true;
}

/* The log of a killed run has no end. */
static void set_times(struct lk_darshan_job *job)
{
    struct lk_jobs_row *row = &job->row;
    row->finalized = row->end_sec != 0;
    if (!job->has_nanoseconds)
        row->start_nsec = row->end_nsec = 0;
    if (row->finalized)
        row->run_time = ((double)row->end_sec + (double)row->end_nsec / 1e9) -
                        ((double)row->start_sec + (double)row->start_nsec / 1e9) + !job->has_nanoseconds;
}

enum lekha_status lk_darshan_add_job(struct lekha_log *log, struct lk_darshan_job *job)
{
    struct lk_darshan *darshan = log->state;
    struct lk_jobs_row *row = &job->row;
    char program[LK_DARSHAN_JOB_SIZE + 1], *mounts = job->text;
    if (job->text && (row->nprocs < 1 || row->nprocs > INT32_MAX)) {
        lk_log_damage(log, "the job region is damaged: it claims %" PRId64 " processes, where 1 to %d can be",
                      row->nprocs, INT32_MAX);
        row->nprocs = -1;
    }
    darshan->nprocs = row->nprocs < 0 ? INT32_MAX : row->nprocs;
    if (job->text)
        set_times(job);
    row->job = 0;
    row->ranking = LEKHA_RANKED_BY_MPI;
    row->source = "darshan";
    row->source_version = log->storage.version;
    row->command = strsep(&mounts, "\n");
    snprintf(program, sizeof program, "%s", row->command ?: "");
    const char *name = basename(strtok_r(program, " ", &(char *){0}) ?: "");
    row->component = *name ? name : "unknown";
    bool fits = lk_catalog_add(&log->catalog, LK_TABLE(jobs), row) && add_metadata(&log->catalog, job->metadata) &&
                add_mounts(log, mounts, job->has_devices);
    return fits ? LEKHA_OK : lk_no_memory(&log->error);
}

/* NULL if memory ran out. */
static struct lk_processes_row *add_process(struct lk_catalog *catalog, int64_t rank)
{
    struct lk_processes_row row;
    lk_row_clear(LK_TABLE(processes), &row);
    row.job = 0;
    row.process = row.rank = rank;
    if (!lk_catalog_add(catalog, LK_TABLE(processes), &row))
        return NULL;
    return (struct lk_processes_row *)lk_catalog_process(catalog, 0, rank);
}

static bool learn_from_row(struct lk_catalog *catalog, const struct lekha_batch *batch, size_t row)
{
    const struct lekha_table *table = batch->table;
    if (table == LK_TABLE(bgq) && !lk_catalog_add_name(catalog, LK_CELLS(batch, bgq, id)[row].u, "darshan-bgq-record"))
        return false;
    int64_t rank = batch->columns[LK_COL_RANK].cells[row].i;
    if (rank < 0)
        return true;
    struct lk_processes_row *process = add_process(catalog, rank);
    const char *host = table == LK_TABLE(dxt_records) ? LK_CELLS(batch, dxt_records, hostname)[row].text
                       : table == LK_TABLE(apmpi)     ? LK_CELLS(batch, apmpi, mpi_processor_name)[row].text
                                                      : "";
    if (!process || process->host || !*host)
        return process;
    return (process->host = lk_arena_text(&catalog->texts, host, strlen(host)));
}

/* Takes ranks and hosts from a table's rows, and settles whether it has any. */
static enum lekha_status learn_from(struct lekha_log *log, const struct lekha_table *table)
{
    struct lekha_scan *scan = lekha_scan_open(log, table);
    size_t rows = 0;
    bool fits = true;
    for (const struct lekha_batch *batch; fits && (batch = lekha_scan_next(scan)); rows += batch->rows)
        for (size_t row = 0; fits && row < batch->rows; row++)
            fits = learn_from_row(&log->catalog, batch, row);
    enum lekha_status status = lekha_scan_close(scan);
    log->has_rows[lk_table_index(table)] = rows > 0;
    if (table == LK_TABLE(posix_streams) && rows)
        lk_log_remark(log, "the POSIX records of files opened as streams (%zu) are in the table posix_streams", rows);
    return fits ? status : lk_no_memory(&log->error);
}

static bool has_lessons(const struct lekha_table *table)
{
    bool names_hosts = table == LK_TABLE(dxt_records) || table == LK_TABLE(apmpi);
    return names_hosts ? !skips_hosts : table == LK_TABLE(bgq) || table == LK_TABLE(posix_streams);
}

static bool has_any_rows(const struct lekha_log *log)
{
    for (size_t i = 0; i < LK_TABLE_COUNT; i++)
        if (log->has_rows[i] && lk_tables[i].kind == LK_RECORDS)
            return true;
    return false;
}

enum lekha_status lk_darshan_finish(struct lekha_log *log)
{
    struct lk_darshan *darshan = log->state;
    struct lk_jobs_row *job = LK_CATALOG_ROWS(&log->catalog, jobs);
    lk_ahead_start(log);
    /* A killed run leaves a log for each rank. */
    bool lists_all = job->finalized == 1 && darshan->nprocs <= MAX_LISTED_RANKS;
    if (lists_all)
        lk_buffer_room(&log->catalog.rows[LK_TABLE_INDEX_processes],
                       (size_t)darshan->nprocs * sizeof(struct lk_processes_row));
    for (int64_t rank = 0; lists_all && rank < darshan->nprocs; rank++)
        if (!add_process(&log->catalog, rank))
            return lk_no_memory(&log->error);

    for (size_t slot = 0; slot < LK_SLOT_COUNT; slot++)
        lk_part_mark_tables(&darshan->parts[slot], log->has_rows);
    enum lekha_status status = LEKHA_OK;
    for (size_t i = 0; i < LK_TABLE_COUNT && status == LEKHA_OK; i++) {
        if (log->has_rows[i] && lk_tables[i].kind == LK_RECORDS && (!lists_all || has_lessons(&lk_tables[i])))
            status = learn_from(log, &lk_tables[i]);
    }
    if (status == LEKHA_OK && !job->command && !has_any_rows(log))
        return lk_fail(&log->error, LEKHA_DAMAGED,
                       "the Darshan log is damaged: neither its job nor any record is intact");
    if (job->nprocs < 0) {
        job->nprocs = 1;
        for (size_t i = 0; i < LK_CATALOG_COUNT(&log->catalog, processes); i++)
            job->nprocs = MAX(job->nprocs, LK_CATALOG_ROWS(&log->catalog, processes)[i].rank + 1);
    }
    return status;
}
