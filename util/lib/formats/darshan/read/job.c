/* The job and the processes of a Darshan log of any version. */
#include "format/hash.h"
#include "formats/darshan/read/reader.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

/* A larger job lists only the ranks that have records, so that one stored number cannot claim all memory. */
enum { MAX_LISTED_RANKS = 1 << 17, HASHED_BYTES = 1 << 15 };

struct lk_darshan *lk_darshan_begin(struct lekha_log *log, enum lk_darshan_codec codec)
{
    struct lk_darshan *darshan = log->state = calloc(1, sizeof *darshan);
    strcpy(log->storage.format, "darshan");
    log->storage.codec = codec == LK_DARSHAN_PLAIN ? "none" : codec == LK_DARSHAN_BZIP2 ? "bzip2" : "zlib";
    if (darshan)
        darshan->run = UINT64_MAX;
    return darshan;
}

void lk_darshan_close(struct lekha_log *log)
{
    struct lk_darshan *darshan = log->state;
    for (size_t slot = 0; slot < LK_SLOT_COUNT; slot++)
        if (darshan->modules[slot].layout)
            lk_module_free(&darshan->modules[slot]);
    lk_buffer_free(&darshan->devices);
    free(darshan);
}

/* The two ends identify a range well enough, because each stream ends with a checksum of its content. */
enum lekha_status lk_darshan_hash_range(struct lekha_log *log, uint64_t at, uint64_t size)
{
    struct lk_darshan *darshan = log->state;
    uint8_t bytes[HASHED_BYTES];
    size_t part = (size_t)MIN(size, sizeof bytes);
    for (int end = 0; end <= (size > part); end++) {
        enum lekha_status status = lk_read_at(log, end ? at + size - part : at, bytes, part);
        if (status != LEKHA_OK)
            return status;
        darshan->run = lk_hash(bytes, part, darshan->run + size);
    }
    return LEKHA_OK;
}

static void add_metadata(struct lk_catalog *catalog, char *lines)
{
    for (char *line; (line = strsep(&lines, "\n"));) {
        const char *key = strsep(&line, "=");
        if (line)
            lk_catalog_add_metadata(catalog, 0, key, line);
    }
}

static void add_mounts(struct lekha_log *log, char *lines, bool has_devices)
{
    struct lk_darshan *darshan = log->state;
    for (char *line; (line = strsep(&lines, "\n"));) {
        const char *number = has_devices ? strsep(&line, "\t") : NULL, *type = strsep(&line, "\t");
        if (!line || !*line)
            continue;
        struct lk_darshan_device device = {strtoll(number ?: "", NULL, 10), LK_CATALOG_COUNT(&log->catalog, mounts)};
        log->catalog.failed |= number && !lk_buffer_add(&darshan->devices, &device, sizeof device);
        lk_catalog_add(&log->catalog, LK_TABLE(mounts), &(struct lk_mounts_row){0, line, type});
    }
}

/* Copies the start of a checked region to `bytes`, and sets *size: to 0 if the first stream is damaged. */
static enum lekha_status copy_start(struct lekha_log *log, const struct lk_darshan_region *region, char *bytes,
                                    size_t capacity, size_t *size)
{
    struct lk_darshan_cursor cursor = {0};
    const struct lk_stream_range *first = lk_region_range(region, 0);
    if (first && first->at == region->at)
        lk_region_open(&cursor, log, region, first);
    lk_darshan_need(&cursor, capacity);
    *size = MIN(cursor.available, capacity);
    if (*size)
        memcpy(bytes, cursor.next, *size);
    return lk_darshan_cursor_close(&cursor);
}

static void decode_numbers(const uint8_t *bytes, const struct lk_job_format *format, bool swapped,
                           struct lk_jobs_row *row)
{
    int64_t *fields[] = {&row->uid,      &row->start_sec, &row->start_nsec, &row->end_sec,
                         &row->end_nsec, &row->nprocs,    &row->job_id};
    for (size_t i = 0, stored = 0; i < LK_COUNT_OF(fields); i++) {
        bool is_nanoseconds = fields[i] == &row->start_nsec || fields[i] == &row->end_nsec;
        if ((is_nanoseconds && !format->has_nanoseconds) || (fields[i] == &row->job_id && format->is_version_1))
            *fields[i] = 0;
        else if (format->is_version_1)
            *fields[i] = lk_darshan_u32(bytes + sizeof(uint32_t) * stored++, swapped);
        else
            *fields[i] = (int64_t)lk_darshan_word(bytes, stored++, swapped);
    }
    /* The log of a killed run has no end. Without nanoseconds, Darshan counts the whole last second. */
    row->finalized = row->end_sec != 0;
    if (row->finalized)
        row->run_time = ((double)row->end_sec + (double)row->end_nsec / 1e9) -
                        ((double)row->start_sec + (double)row->start_nsec / 1e9) + !format->has_nanoseconds;
}

enum lekha_status lk_darshan_add_job(struct lekha_log *log, struct lk_darshan_region *region,
                                     const struct lk_job_format *format, bool swapped)
{
    struct lk_darshan *darshan = log->state;
    char bytes[LK_DARSHAN_JOB_SIZE + 1] = "", metadata[LK_DARSHAN_METADATA_SIZE + 1] = "", *text = NULL;
    size_t size = 0;
    enum lekha_status status =
        lk_region_check(log, region) ?: copy_start(log, region, bytes, format->fixed_size ?: sizeof bytes - 1, &size);
    if (status != LEKHA_OK)
        return status;

    struct lk_jobs_row row;
    lk_row_clear(LK_TABLE(jobs), &row);
    size_t metadata_at =
        format->numbers_at +
        (format->is_version_1 ? 4 * sizeof(uint32_t) : (format->has_nanoseconds ? 7 : 5) * sizeof(int64_t));
    if (size >= MAX(format->fixed_size, metadata_at + format->metadata_size)) {
        decode_numbers((uint8_t *)bytes + format->numbers_at, format, swapped, &row);
        memcpy(metadata, bytes + metadata_at, format->metadata_size);
        text = bytes + metadata_at + format->metadata_size;
    } else if (!region->is_damaged && !region->is_cut) {
        lk_log_damage(log, "the job region is damaged: it holds only %zu bytes", size);
    }
    if (text && (row.nprocs < 1 || row.nprocs > INT32_MAX)) {
        lk_log_damage(log, "the job region is damaged: it claims %" PRId64 " processes, where 1 to %d can be",
                      row.nprocs, INT32_MAX);
        row.nprocs = -1;
    }
    darshan->nprocs = row.nprocs < 0 ? INT32_MAX : row.nprocs;
    row.job = 0;
    row.run = darshan->run;
    row.ranking = LEKHA_RANKED_BY_MPI;
    row.source = "darshan";
    row.source_version = log->storage.version;
    row.command = strsep(&text, "\n");
    char program[LK_DARSHAN_JOB_SIZE + 1];
    snprintf(program, sizeof program, "%s", row.command ?: "");
    const char *name = basename(strtok_r(program, " ", &(char *){0}) ?: "");
    row.component = *name ? name : "unknown";
    lk_catalog_add(&log->catalog, LK_TABLE(jobs), &row);
    add_metadata(&log->catalog, metadata);
    add_mounts(log, text, format->has_devices);
    return lk_log_check_catalog(log);
}

/* Adds the rank's process unless it is there, and gives it `host` if it has none. */
static void add_process(struct lk_catalog *catalog, int64_t rank, const char *host)
{
    struct lk_processes_row row;
    lk_row_clear(LK_TABLE(processes), &row);
    row.job = 0;
    row.process = row.rank = rank;
    lk_catalog_add(catalog, LK_TABLE(processes), &row);
    struct lk_processes_row *process = *host ? (struct lk_processes_row *)lk_catalog_process(catalog, 0, rank) : NULL;
    if (process && !process->host)
        catalog->failed |= !(process->host = lk_arena_text(&catalog->texts, host, strlen(host)));
}

static void index_row(struct lk_catalog *catalog, const struct lekha_batch *batch, size_t row)
{
    const struct lekha_table *table = batch->table;
    if (table == LK_TABLE(bgq))
        lk_catalog_add_name(catalog, LK_CELLS(batch, bgq, id)[row].u, "darshan-bgq-record");
    int64_t rank = batch->columns[LK_COL_RANK].cells[row].i;
    const char *host = table == LK_TABLE(dxt_records) ? LK_CELLS(batch, dxt_records, hostname)[row].text
                       : table == LK_TABLE(apmpi)     ? LK_CELLS(batch, apmpi, mpi_processor_name)[row].text
                                                      : "";
    if (rank >= 0)
        add_process(catalog, rank, host);
}

/* Adds the ranks, hosts and names that a table's rows reveal to the catalog, and makes its `has_rows` exact. */
static enum lekha_status index_table(struct lekha_log *log, const struct lekha_table *table)
{
    struct lekha_scan *scan = lekha_scan_open(log, table);
    lk_scan_choose(scan, LK_DARSHAN_COL_ID);
    size_t rows = 0;
    for (const struct lekha_batch *batch; (batch = lekha_scan_next(scan)); rows += batch->rows)
        for (size_t row = 0; row < batch->rows; row++)
            index_row(&log->catalog, batch, row);
    log->has_rows[lk_table_index(table)] = rows > 0;
    if (table == LK_TABLE(posix_streams) && rows)
        lk_log_remark(log,
                      "the POSIX records of files opened as streams (%zu) are in the table posix_streams, and not "
                      "among the POSIX counters",
                      rows);
    return lekha_scan_close(scan);
}

/* Whether opening the log must scan the table even if the ranks are known. */
static bool needs_indexing(const struct lekha_log *log, const struct lekha_table *table)
{
    bool has_hosts = table == LK_TABLE(dxt_records) || table == LK_TABLE(apmpi);
    return has_hosts ? !log->options.skips_hosts : table == LK_TABLE(bgq) || table == LK_TABLE(posix_streams);
}

enum lekha_status lk_darshan_add_processes(struct lekha_log *log)
{
    struct lk_darshan *darshan = log->state;
    for (struct lk_stored_module *module = darshan->modules; module < darshan->modules + LK_SLOT_COUNT; module++) {
        if (module->layout && (lk_module_is_trace(module) ? log->options.reads_events : log->options.reads_records))
            lk_module_prefetch(log, module);
        if (module->layout)
            lk_module_mark_tables(module, log->has_rows);
    }
    /* A killed run leaves a log for each rank, which lists that rank alone. */
    struct lk_jobs_row *job = LK_CATALOG_ROWS(&log->catalog, jobs);
    bool lists_all = job->finalized == 1 && (log->options.skips_idle_ranks || darshan->nprocs <= MAX_LISTED_RANKS);
    bool has_records = false;
    int64_t listed = log->options.skips_idle_ranks ? MIN(darshan->nprocs, 1) : darshan->nprocs;
    for (int64_t rank = 0; lists_all && rank < listed; rank++)
        add_process(&log->catalog, rank, "");

    enum lekha_status status = LEKHA_OK;
    for (size_t i = 0; i < LK_TABLE_COUNT && status == LEKHA_OK; i++) {
        if (!log->has_rows[i] || lk_tables[i].kind != LK_RECORDS)
            continue;
        if (!lists_all || needs_indexing(log, &lk_tables[i]))
            status = index_table(log, &lk_tables[i]);
        has_records |= log->has_rows[i];
    }
    if (status == LEKHA_OK && !job->command && !has_records)
        return lk_fail(&log->error, LEKHA_DAMAGED,
                       "the Darshan log is damaged: neither its job nor any record is intact");
    if (job->nprocs < 0) {
        job->nprocs = 1;
        LK_EACH_ROW(&log->catalog, processes, process)
            job->nprocs = MAX(job->nprocs, process->rank + 1);
    }
    return status ?: lk_log_check_catalog(log);
}
