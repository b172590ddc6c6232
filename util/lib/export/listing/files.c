/* --file and --file-list: all records of one id taken together. */
#include "export/listing/summaries.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

struct file {
    uint64_t bytes, records, ranks;
    int64_t max_offset;
    double slowest_time, time;
    bool was_read, was_written, has_shared_record;
};

enum file_class { TOTAL, READ_ONLY, WRITE_ONLY, READ_WRITE, UNIQUE, SHARED, CLASS_COUNT };

void lk_file_summary_begin(struct lk_file_summary *summary)
{
    const struct lekha_table *table = summary->details.table = summary->section->table;
    summary->effort = lk_effort_columns(table);
    summary->max_byte_read = lekha_column_find(table, "max_byte_read");
    summary->max_byte_written = lekha_column_find(table, "max_byte_written");
}

bool lk_file_summary_add(struct lk_file_summary *summary, const union lk_cell *row, struct lk_effort effort,
                         double slowest_time)
{
    uint64_t id = row[LK_OWNER_COLUMNS].u;
    struct file *file = lk_map_entry(&summary->files, id, NULL, sizeof *file);
    if (!file)
        return false;
    file->bytes += (uint64_t)effort.bytes;
    file->records++;
    file->ranks += effort.rank >= 0;
    file->has_shared_record |= effort.rank < 0;
    file->was_read |= row[summary->effort.bytes_read].i > 0;
    file->was_written |= row[summary->effort.bytes_written].i > 0;
    file->time += effort.time;
    file->slowest_time = fmax(file->slowest_time, slowest_time);
    if (summary->max_byte_read >= 0)
        file->max_offset = MAX(file->max_offset, MAX(row[summary->max_byte_read].i, row[summary->max_byte_written].i));
    return !summary->lines->options->file_list_detailed || lk_totals_add(&summary->details, id, row);
}

static bool is_in_class(const struct file *file, enum file_class class)
{
    bool is_shared = file->has_shared_record || file->records > 1;
    switch (class) {
    case READ_ONLY: return file->was_read && !file->was_written;
    case WRITE_ONLY: return file->was_written && !file->was_read;
    case READ_WRITE: return file->was_read && file->was_written;
    case UNIQUE: return !is_shared;
    case SHARED: return is_shared;
    default: return true;
    }
}

void lk_file_summary_print_classes(const struct lk_file_summary *summary)
{
    static const char *const names[CLASS_COUNT] = {"total",      "read_only", "write_only",
                                                   "read_write", "unique",    "shared"};
    struct lk_text *text = &summary->lines->page->text;
    lk_text_string(text, "\n# Files by their use: how many, the bytes read and written, and the highest offset.\n"
                         "# A file is unique if one rank used it, and shared if several did.\n");
    for (enum file_class class = TOTAL; class < CLASS_COUNT; class ++) {
        struct file sum = {0};
        LK_EACH(const struct file, file, summary->files.items) {
            if (is_in_class(file, class)) {
                sum.records++;
                sum.bytes += file->bytes;
                sum.max_offset = summary->max_byte_read < 0 ? -1 : MAX(sum.max_offset, file->max_offset);
            }
        }
        lk_text_format(text, "# %s: %" PRIu64 " %" PRId64 " %" PRId64 "\n", names[class], sum.records,
                       summary->has_bytes || !sum.records ? (int64_t)sum.bytes : -1, sum.max_offset);
    }
}

/* A record of rank -1 stands for the ranks of its own job, which only the log before flattening tells. */
static void count_ranks_of_shared_records(struct lk_file_summary *summary)
{
    struct lekha_log *jobs = summary->lines->page->jobs;
    struct lekha_scan *scan = lekha_scan_open(jobs, summary->section->table);
    for (const struct lekha_batch *batch; (batch = lekha_scan_next(scan));) {
        for (size_t row = 0; row < batch->rows; row++) {
            const struct lk_jobs_row *job = lk_catalog_job(&jobs->catalog, batch->columns[LK_COL_JOB].cells[row].i);
            struct file *file = LK_MAP_FIND(summary->files, struct file, batch->columns[LK_OWNER_COLUMNS].cells[row].u);
            if (batch->columns[LK_COL_RANK].cells[row].i < 0 && file)
                file->ranks += job && job->nprocs > 0 ? (uint64_t)job->nprocs : 1;
        }
    }
    if (lekha_scan_close(scan) != LEKHA_OK)
        lk_lines_note(summary->lines, lk_pass_on(&summary->lines->page->log->error, &jobs->error));
}

/* The timestamps, the counts of opens, the size histograms, and then the bytes. Returns how many. */
static int list_details(const struct lekha_table *table, int *columns)
{
    int count = 0;
    for (int part = 0; part < 4; part++) {
        for (int c = 0; c < table->column_count; c++) {
            const char *name = table->columns[c].name;
            bool belongs[] = {table->columns[c].unit == LK_UNIT_TIMESTAMP,
                              strstr(name, "opens") && strcmp(name, "fdopens") != 0, strncmp(name, "size_", 5) == 0,
                              strcmp(name, "bytes_read") == 0 || strcmp(name, "bytes_written") == 0};
            if (belongs[part])
                columns[count++] = c;
        }
    }
    return count;
}

static void print_file(const struct lk_file_summary *summary, size_t place, const int *details, int detail_count)
{
    struct lk_text *text = &summary->lines->page->text;
    const struct file *file = &LK_MAP_ITEMS(summary->files, struct file)[place];
    uint64_t id = summary->files.keys.keys[place];
    lk_text_u64(text, id);
    lk_text_char(text, '\t');
    lk_text_escaped(text, lekha_name(summary->lines->page->log, id) ?: "(null)");
    lk_text_char(text, '\t');
    lk_text_u64(text, file->ranks);
    lk_text_char(text, '\t');
    lk_text_fixed(text, summary->has_times ? file->slowest_time : -1, 6);
    lk_text_char(text, '\t');
    lk_text_fixed(text, summary->has_times ? file->time / (double)file->ranks : -1, 6);
    const union lk_cell *total = lk_totals_row(&summary->details, id);
    for (int i = 0; i < detail_count; i++) {
        enum lekha_type type = summary->section->table->columns[details[i]].type;
        lk_text_char(text, '\t');
        lk_text_commit(text, lk_put_number(lk_text_room(text, LK_NUMBER_CAPACITY), type, total[details[i]]));
    }
    lk_text_char(text, '\n');
}

void lk_file_summary_print_list(struct lk_file_summary *summary)
{
    struct lk_text *text = &summary->lines->page->text;
    int details[summary->section->table->column_count];
    int detail_count = summary->lines->options->file_list_detailed ? list_details(summary->section->table, details) : 0;
    count_ranks_of_shared_records(summary);
    lk_text_string(text,
                   "\n# A line for each file: the ranks that used it, and the I/O time of the slowest and on average.\n"
                   "# <record_id>\t<file_name>\t<nprocs>\t<slowest>\t<avg>");
    for (int i = 0; i < detail_count; i++)
        lk_text_format(text, "\t<%s>", lk_counter_label(summary->section, details[i]).text);
    lk_text_char(text, '\n');
    for (size_t i = 0; i < summary->files.keys.count && lk_lines_go_on(summary->lines); i++)
        print_file(summary, i, details, detail_count);
}

void lk_file_summary_free(struct lk_file_summary *summary)
{
    lk_map_free(&summary->files);
    lk_totals_free(&summary->details);
}
