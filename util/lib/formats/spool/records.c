/* Rows of records: the parts that the threads and images of a process counted apart are combined. */
#include "base/order.h"
#include "format/hash.h"
#include "formats/spool/counters.h"
#include "formats/spool/threads.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define CELLS(loaded, table) ((const struct lk_##table##_cells *)(loaded).cells)

/* A loop over the parts of a row from `first` on, each of which is loaded into `loaded`. */
#define EACH_PART(part, loaded, spool, first)                                                                          \
    for (const struct lk_row_part *part = part_at(spool, first); part && (lk_part_load(spool, part, &(loaded)), true); \
         part = part_at(spool, part->next))

static struct lk_row_part *part_at(const struct lk_spool *spool, uint32_t index)
{
    return index == LK_NO_INDEX ? NULL : &LK_ITEMS(spool->calls->parts, struct lk_row_part)[index];
}

static bool is_standard_stream(uint64_t id)
{
    return id == lk_name_id("<STDIN>") || id == lk_name_id("<STDOUT>") || id == lk_name_id("<STDERR>");
}

/* Indexing. The rows arrive process by process. */

struct grouping {
    uint32_t process;
    struct lk_map places; /* uint32_t by key: its record's position in its table's list. */
    size_t first_stream, first_file;
    int key_ends[LK_TABLE_COUNT]; /* end_of_keys of each table, or 0 until it is needed. */
};

/* The column after the last of the key. In a wide table, most columns come after it. */
static int end_of_keys(const struct lekha_table *table)
{
    int end = table->column_count;
    while (end > LK_OWNER_COLUMNS && table->columns[end - 1].rule != LK_KEY)
        end--;
    return end;
}

/* No column from `end` on is part of the key. */
static uint64_t key_of(const struct lk_loaded_part *loaded, const struct lekha_table *table, int end)
{
    uint64_t key = table->id;
    for (int c = LK_OWNER_COLUMNS; c < MIN(end, loaded->columns); c++)
        if (table->columns[c].rule == LK_KEY)
            key = lk_key_pair(key, loaded->cells[c]);
    return key;
}

static struct lk_spooled_record *find_record(const struct lk_spool *spool, const struct grouping *grouping,
                                             const struct lekha_table *table, uint64_t key)
{
    const uint32_t *place = LK_MAP_FIND(grouping->places, uint32_t, key);
    const struct lk_buffer *records = &spool->records[lk_table_index(table)];
    return place && *place < LK_ITEM_COUNT(*records, struct lk_spooled_record)
               ? &LK_ITEMS(*records, struct lk_spooled_record)[*place]
               : NULL;
}

static bool add_part(struct lk_spool *spool, struct grouping *grouping, const struct lekha_table *table, uint64_t key,
                     struct lk_row_part *part)
{
    struct lk_spooled_record *record = find_record(spool, grouping, table, key);
    if (!record) {
        struct lk_buffer *records = &spool->records[lk_table_index(table)];
        uint32_t place = (uint32_t)LK_ITEM_COUNT(*records, struct lk_spooled_record);
        record = lk_buffer_add(records, &(struct lk_spooled_record){grouping->process, LK_NO_INDEX, LK_NO_INDEX},
                               sizeof *record);
        if (!record || !lk_map_entry(&grouping->places, key, &place, sizeof place))
            return false;
    }
    /* Latest first, so that its `mode` wins. */
    part->next = record->first_part;
    record->first_part = (uint32_t)(part - part_at(spool, 0));
    return true;
}

/* A shell that only looks for a command along its PATH has done no I/O. */
static bool has_more_than_stats(const struct lk_loaded_part *row)
{
    for (int c = LK_OWNER_COLUMNS; c < row->columns; c++)
        if (LK_TABLE(posix)->columns[c].unit == LK_UNIT_COUNT && c != LK_COL(posix, stats) && row->cells[c])
            return true;
    return false;
}

static bool has_long_search(const struct lk_loaded_part *row)
{
    enum { MANY_LOOKUPS = 1000 };
    uint64_t calls = 0;
    for (int c = LK_OWNER_COLUMNS; c < row->columns; c++)
        calls += LK_TABLE(lookups)->columns[c].unit == LK_UNIT_COUNT ? row->cells[c] : 0;
    return calls >= MANY_LOOKUPS;
}

/* What the process as a whole needs of a row, taken while it is at hand. */
static void take_totals(struct lk_spooled_process *process, const struct lekha_table *table,
                        const struct lk_loaded_part *row)
{
    /* Whether a stream counts is settled with its record. */
    if (!process->has_records)
        process->has_records = table == LK_TABLE(posix)     ? has_more_than_stats(row)
                               : table == LK_TABLE(lookups) ? has_long_search(row)
                                                            : table != LK_TABLE(stdio);
    for (int c = LK_OWNER_COLUMNS; c < row->columns; c++)
        if (table->columns[c].unit == LK_UNIT_TIMESTAMP && row->cells[c] != UINT64_MAX)
            process->end_ticks = MAX(process->end_ticks, row->cells[c]);
    if (table != LK_TABLE(posix) && table != LK_TABLE(stdio))
        return;
    bool is_posix = table == LK_TABLE(posix);
    process->seen_bytes[LEKHA_READ] += row->cells[is_posix ? LK_COL(posix, bytes_read) : LK_COL(stdio, bytes_read)];
    if (!is_posix && row->cells[LK_COL(stdio, bytes_read)])
        process->stream_refills += row->cells[LK_COL(stdio, opens)] + row->cells[LK_COL(stdio, seeks)];
    process->seen_bytes[LEKHA_WRITE] +=
        row->cells[is_posix ? LK_COL(posix, bytes_written) : LK_COL(stdio, bytes_written)];
}

/*
 * C++ streams call fopen and then use the descriptor alone. Their open goes to the POSIX record, so that the file has
 * one open and no empty STDIO record. An inherited stream that was never used is left out, as in Darshan.
 */
static void settle_stream(struct lk_spool *spool, const struct grouping *grouping, struct lk_spooled_record *stream)
{
    struct lk_loaded_part loaded;
    uint64_t transfers = 0, controls = 0, filenos = 0, raw_transfers = 0, opens = 0, id = 0;
    EACH_PART(part, loaded, spool, stream->first_part) {
        id = CELLS(loaded, stdio)->id;
        transfers |= CELLS(loaded, stdio)->reads | CELLS(loaded, stdio)->writes | CELLS(loaded, stdio)->bytes_read;
        opens |= CELLS(loaded, stdio)->opens;
        controls |= CELLS(loaded, stdio)->seeks | CELLS(loaded, stdio)->fdopens;
    }
    struct lk_spooled_record *file =
        transfers || controls ? NULL
                              : find_record(spool, grouping, LK_TABLE(posix), lk_key_pair(LK_TABLE_ID_posix, id));
    EACH_PART(part, loaded, spool, file ? file->first_part : LK_NO_INDEX) {
        filenos |= CELLS(loaded, posix)->filenos;
        raw_transfers |= CELLS(loaded, posix)->reads | CELLS(loaded, posix)->writes;
    }
    if (filenos && raw_transfers)
        file->borrowed = stream->first_part;
    if ((filenos && raw_transfers) || !(transfers || controls || opens))
        stream->first_part = LK_NO_INDEX;
    else
        lk_process_at(spool, stream->process)->has_records = true;
}

/* Darshan's triggers: a file's trace is kept only if enough of its accesses are small, or unaligned. */
static bool apply_triggers(struct lk_spool *spool, const struct lk_spooled_record *file)
{
    struct lk_loaded_part loaded;
    double accesses = 0, small = 0, unaligned = 0;
    uint64_t id = 0;
    EACH_PART(part, loaded, spool, file->first_part) {
        const struct lk_posix_cells *cells = CELLS(loaded, posix);
        id = cells->id;
        accesses += (double)(cells->reads + cells->writes);
        unaligned += (double)cells->file_not_aligned;
        small += (double)(cells->size_read_0_100 + cells->size_read_100_1k + cells->size_read_1k_10k +
                          cells->size_write_0_100 + cells->size_write_100_1k + cells->size_write_1k_10k);
    }
    bool is_kept = small >= spool->header.small_io_trigger * accesses &&
                   unaligned >= spool->header.unaligned_io_trigger * accesses;
    return is_kept || lk_index_add(&spool->untraced, lk_key_pair(file->process, id)) >= 0;
}

static bool end_process(struct lk_spool *spool, struct grouping *grouping, uint32_t next)
{
    struct lk_buffer *streams = &spool->records[LK_TABLE_INDEX_stdio], *files = &spool->records[LK_TABLE_INDEX_posix];
    bool has_triggers = spool->header.small_io_trigger > 0 || spool->header.unaligned_io_trigger > 0, has_memory = true;
    for (; grouping->first_stream < LK_ITEM_COUNT(*streams, struct lk_spooled_record); grouping->first_stream++)
        settle_stream(spool, grouping, &LK_ITEMS(*streams, struct lk_spooled_record)[grouping->first_stream]);
    for (; grouping->first_file < LK_ITEM_COUNT(*files, struct lk_spooled_record); grouping->first_file++)
        has_memory &=
            !has_triggers || apply_triggers(spool, &LK_ITEMS(*files, struct lk_spooled_record)[grouping->first_file]);
    lk_map_free(&grouping->places);
    grouping->process = next;
    return has_memory;
}

/* The columns that the code above reads, which every version of these two tables has. */
static bool is_usable(const struct lekha_table *table, const struct lk_loaded_part *loaded)
{
    int least = table == LK_TABLE(posix)   ? LK_COL(posix, f_mmap_time) + 1
                : table == LK_TABLE(stdio) ? LK_COL(stdio, temporary) + 1
                                           : LK_OWNER_COLUMNS;
    return table->kind == LK_RECORDS && table != LK_TABLE(heatmap) && loaded->columns >= least;
}

/* Within an image, the parts stay in the order in which they were found; `next` holds that for the sort. */
static int by_image(const void *left, const void *right)
{
    const struct lk_row_part *a = left, *b = right;
    return LK_COMPARE(a->image, b->image) ?: LK_COMPARE(a->next, b->next);
}

static bool index_part(struct lekha_log *log, struct grouping *grouping, struct lk_row_part *part)
{
    struct lk_spool *spool = log->state;
    struct lk_spooled_process *process = lk_owner_of(spool, &(struct lk_found){.image = part->image});
    const struct lekha_table *table = lk_part_table(part);
    struct lk_loaded_part loaded;
    if (!table) {
        lk_log_remark(log, "a table is newer than this release of lekha, and is skipped; upgrade lekha to read it");
    } else if (process && (!lk_part_load(spool, part, &loaded) || !is_usable(table, &loaded))) {
        lk_log_damage(log, "a row of table %s is damaged", table->name);
    } else if (process) {
        uint32_t index = lk_image_at(spool, part->image)->process;
        int *key_end = &grouping->key_ends[lk_table_index(table)];
        *key_end = *key_end ?: end_of_keys(table);
        take_totals(process, table, &loaded);
        return (index == grouping->process || end_process(spool, grouping, index)) &&
               add_part(spool, grouping, table, key_of(&loaded, table, *key_end), part);
    }
    return true;
}

bool lk_spool_index_records(struct lekha_log *log)
{
    struct lk_spool *spool = log->state;
    struct grouping grouping = {.process = LK_NO_INDEX};
    bool has_memory = lk_spool_index_names(log) && lk_spool_count_calls_in_flight(spool);
    LK_EACH(struct lk_row_part, part, spool->calls->parts)
        part->next = (uint32_t)(part - part_at(spool, 0));
    LK_SORT(spool->calls->parts, struct lk_row_part, by_image);
    LK_EACH(struct lk_row_part, part, spool->calls->parts)
        has_memory = has_memory && index_part(log, &grouping, part);
    has_memory &= end_process(spool, &grouping, LK_NO_INDEX);
    for (size_t i = 0; i < LK_TABLE_COUNT; i++)
        LK_EACH(struct lk_spooled_record, record, spool->records[i])
            log->has_rows[i] |= record->first_part != LK_NO_INDEX;
    return has_memory;
}

/* Scanning. */

static void convert_part(const struct lk_spool *spool, const struct lk_loaded_part *part,
                         const struct lekha_table *table, int64_t offset_ns, union lk_cell *row)
{
    lk_row_clear(table, row);
    for (int c = LK_OWNER_COLUMNS; c < part->columns; c++) {
        const struct lk_column_schema *column = &table->columns[c];
        uint64_t cell = part->cells[c];
        if (column->type == LEKHA_TEXT || cell == UINT64_MAX)
            continue;
        if (!cell ||
            (column->unit != LK_UNIT_SECONDS && column->unit != LK_UNIT_TIME && column->unit != LK_UNIT_TIMESTAMP))
            row[c].u = cell;
        else if (column->unit == LK_UNIT_SECONDS)
            row[c].f = (double)cell * spool->ns_per_tick / 1e9;
        else
            row[c].f = lk_seconds_on_grid(MAX(lk_spool_ns(spool, cell) - (double)offset_ns, 1), 1);
    }
}

/* The values of the tallies of all parts of a row, so that one counts even if it is fifth in each part. */
struct tallies {
    struct lk_buffer entries[LK_TALLY_LISTS]; /* struct lk_top_entry */
    bool is_inexact;
};

/* `tallies` may be NULL. */
static void combine_parts(struct lk_spool *spool, uint32_t first, const struct lekha_table *table, int64_t offset_ns,
                          union lk_cell *total, struct tallies *tallies)
{
    union lk_cell row[table->column_count];
    struct lk_loaded_part loaded;
    lk_row_clear(table, total);
    EACH_PART(part, loaded, spool, first) {
        bool is_first = part == part_at(spool, first);
        convert_part(spool, &loaded, table, offset_ns, is_first ? total : row);
        if (!is_first)
            lk_combine(table, total, row);
        /* This is the source of the first rename, and the earliest part comes last. */
        if (table == LK_TABLE(posix) && CELLS(loaded, posix)->renamed_from)
            total[LK_COL(posix, renamed_from)].u = CELLS(loaded, posix)->renamed_from;
        for (int list = 0; tallies && list < LK_TALLY_LISTS; list++)
            tallies->is_inexact |= !lk_part_tally(spool, part, &loaded, list, &tallies->entries[list]);
    }
}

static int by_value(const void *left, const void *right)
{
    return memcmp(left, right, sizeof((struct lk_top_entry *)0)->words);
}

static void fill_top_four(const struct lekha_table *table, unsigned list, struct lk_buffer *entries, union lk_cell *row)
{
    if (!entries->size)
        return;
    struct lk_top_entry best[LK_TOP_PLACES] = {0}, *all = LK_ITEMS(*entries, struct lk_top_entry);
    size_t count = LK_ITEM_COUNT(*entries, struct lk_top_entry);
    qsort(all, count, sizeof *all, by_value);
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < count && by_value(&all[i], &all[i + 1]) == 0)
            all[i + 1].count = (int64_t)((uint64_t)all[i + 1].count + (uint64_t)all[i].count);
        else
            lk_top_offer(best, &all[i]);
    }
    lk_top_store(table, list, best, row);
    entries->size = 0;
}

static void take_over_stream(struct lk_spool *spool, const struct lk_spooled_record *record, int64_t offset_ns,
                             void *file)
{
    struct lk_stdio_row stream;
    struct lk_posix_row row;
    combine_parts(spool, record->borrowed, LK_TABLE(stdio), offset_ns, (union lk_cell *)&stream, NULL);
    lk_row_clear(LK_TABLE(posix), &row);
    row.opens = stream.opens;
    row.creates = stream.creates;
    row.temporary = stream.temporary;
    row.f_first_emptied_timestamp = stream.f_first_emptied_timestamp;
    row.f_last_emptied_timestamp = stream.f_last_emptied_timestamp;
    row.f_meta_time = stream.f_meta_time;
    row.f_open_start_timestamp = stream.f_open_start_timestamp;
    row.f_open_end_timestamp = stream.f_open_end_timestamp;
    row.f_close_start_timestamp = stream.f_close_start_timestamp;
    row.f_close_end_timestamp = stream.f_close_end_timestamp;
    lk_combine(LK_TABLE(posix), file, &row);
}

#define MARK_ROLES(row, opens)                                                         \
    ((row)->ranks_opening = (opens) > 0, (row)->ranks_reading = (row)->bytes_read > 0, \
     (row)->ranks_writing = (row)->bytes_written > 0)

static void mark_roles(const struct lekha_table *table, void *row)
{
    struct lk_posix_row *file = row;
    struct lk_stdio_row *stream = row;
    struct lk_mpiio_row *mpi_file = row;
    if (table == LK_TABLE(posix))
        MARK_ROLES(file, file->opens);
    else if (table == LK_TABLE(stdio))
        MARK_ROLES(stream, stream->opens);
    else if (table == LK_TABLE(mpiio))
        MARK_ROLES(mpi_file, mpi_file->indep_opens | mpi_file->coll_opens);
}

static bool add_record(struct lk_spool *spool, const struct lk_spooled_record *record, struct tallies *tallies,
                       struct lekha_batch *batch)
{
    const struct lekha_table *table = batch->table;
    const struct lk_spooled_process *process = lk_process_at(spool, record->process);
    int64_t offset_ns = lk_job_of(spool, process)->offset_ns;
    union lk_cell row[table->column_count];
    tallies->is_inexact = false;
    combine_parts(spool, record->first_part, table, offset_ns, row, tallies);
    for (unsigned list = 0; list < LK_TALLY_LISTS; list++) {
        if (tallies->entries[list].failed)
            return false;
        fill_top_four(table, list, &tallies->entries[list], row);
    }
    int mark = tallies->is_inexact ? lekha_column_find(table, "top_four_inexact") : -1;
    if (mark >= 0)
        row[mark].i = 1;
    if (record->borrowed != LK_NO_INDEX)
        take_over_stream(spool, record, offset_ns, row);
    if (table == LK_TABLE(stdio) && is_standard_stream(row[LK_COL(stdio, id)].u))
        row[LK_COL(stdio, opens)].i = MAX(row[LK_COL(stdio, opens)].i, 1);
    if (table == LK_TABLE(mpi_sites))
        lk_spool_fill_site(spool, row);
    mark_roles(table, row);
    /* Times compress on a grid of nanoseconds. */
    for (int c = LK_OWNER_COLUMNS; c < table->column_count; c++)
        if (table->columns[c].unit == LK_UNIT_SECONDS && row[c].f > 0)
            row[c].f = lk_seconds_on_grid(row[c].f * 1e9, 1);
    row[LK_COL_JOB].i = process->row.job;
    row[LK_COL_PROCESS].i = process->row.process;
    row[LK_COL_RANK].i = process->row.rank;
    return lk_batch_add_row(batch, row);
}

/* The batches of a table are of one size, so that the last is no remainder that a writer would copy into a pool. */
static size_t rows_per_batch(const struct lekha_table *table, size_t total)
{
    return total ? howmany(total, howmany(total, lk_batch_target(table))) : 0;
}

enum lekha_status lk_spool_next_records(struct lekha_scan *scan)
{
    struct lk_spool *spool = scan->log->state;
    struct lekha_batch *batch = &scan->batch;
    const struct lk_buffer *records = &spool->records[lk_table_index(batch->table)];
    const struct lk_buffer *extra = &spool->extra_rows[lk_table_index(batch->table)];
    size_t row_size = (size_t)batch->table->column_count * sizeof(union lk_cell);
    size_t record_count = LK_ITEM_COUNT(*records, struct lk_spooled_record);
    size_t total = record_count + extra->size / row_size, target = rows_per_batch(batch->table, total);
    struct tallies tallies = {0};
    bool has_memory = lk_batch_reserve(batch, target);
    while (has_memory && scan->position < record_count && batch->rows < target) {
        const struct lk_spooled_record *record = &LK_ITEMS(*records, struct lk_spooled_record)[scan->position++];
        has_memory = record->first_part == LK_NO_INDEX || add_record(spool, record, &tallies, batch);
    }
    for (int list = 0; list < LK_TALLY_LISTS; list++)
        lk_buffer_free(&tallies.entries[list]);
    while (has_memory && scan->position < total && batch->rows < target)
        has_memory = lk_batch_add_row(batch, extra->bytes + (scan->position++ - record_count) * row_size);
    scan->is_last = scan->position == total;
    return has_memory ? LEKHA_OK : lk_no_memory(&scan->log->error);
}

/* Flushes are left out, and with them times, since MPI libraries flush stdout after the log has been written. */
static bool is_digested(const struct lekha_table *table, int column)
{
    return table->columns[column].rule == LK_SUM && table->columns[column].unit != LK_UNIT_SECONDS &&
           !(table == LK_TABLE(stdio) && column == LK_COL(stdio, flushes));
}

/* Of a file's row, only the sums count, and each by a factor of its own: so it does not matter which part holds them.
 */
static uint64_t digest_parts(struct lk_spool *spool, uint32_t first, const struct lekha_table *table)
{
    uint64_t digest = 0;
    struct lk_loaded_part loaded;
    EACH_PART(part, loaded, spool, first) {
        if (part->form == LK_PART_ROW)
            digest += lk_hash(loaded.cells, (size_t)loaded.columns * sizeof *loaded.cells, table->id);
        uint64_t key = part->form == LK_PART_ROW ? 0 : key_of(&loaded, table, loaded.columns);
        for (int c = LK_OWNER_COLUMNS; key && c < loaded.columns; c++)
            if (loaded.cells[c] && is_digested(table, c))
                digest += loaded.cells[c] * (lk_key_pair(key + (uint64_t)c, 0) | 1);
    }
    return digest;
}

uint64_t lk_spool_digest_counters(struct lk_spool *spool)
{
    uint64_t digest = 0;
    for (size_t i = 0; i < LK_TABLE_COUNT; i++)
        LK_EACH(struct lk_spooled_record, record, spool->records[i])
            digest += digest_parts(spool, record->first_part, &lk_tables[i]) +
                      digest_parts(spool, record->borrowed, LK_TABLE(stdio));
    /* Each event of the trace is in the counters too. */
    LK_EACH(struct lk_block, block, spool->blocks) {
        uint32_t table = ((const struct lk_spool_events *)block->found.object)->table;
        digest += table == LK_TABLE_ID_trace || table == LK_TABLE_ID_site_trace ? 0 : block->used;
    }
    return digest;
}
