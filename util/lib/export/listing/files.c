/* --file and --file-list: all records of one id taken together. */
#include "export/listing/summaries.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

/* clang-format off */
#define FILE_COLUMNS(X) \
    X(id, U64, KEY)         X(bytes, U64, SUM)       X(records, U64, SUM)      X(ranks, U64, SUM) \
    X(max_offset, I64, MAX) X(time, F64, SUM)        X(slowest_time, F64, MAX) \
    X(was_read, I64, OR)    X(was_written, I64, OR)  X(has_shared_record, I64, OR)
/* clang-format on */
LK_DERIVED_TABLE(file, FILE_COLUMNS);

enum file_class { TOTAL, READ_ONLY, WRITE_ONLY, READ_WRITE, UNIQUE, SHARED, CLASS_COUNT };

bool lk_file_summary_add(struct lk_module_summary *summary, const union lk_cell *row, struct lk_rank_cost cost,
                         double slowest_time)
{
    const int *of = summary->columns.of;
    struct file file = {.id = row[of[LK_ROLE_ID]].u,
                        .bytes = (uint64_t)cost.bytes,
                        .records = 1,
                        .ranks = cost.rank >= 0,
                        .time = cost.time,
                        .slowest_time = fmax(slowest_time, 0),
                        .was_read = row[of[LK_ROLE_BYTES_READ]].i > 0,
                        .was_written = row[of[LK_ROLE_BYTES_WRITTEN]].i > 0,
                        .has_shared_record = cost.rank < 0};
    if (of[LK_ROLE_MAX_OFFSET_READ] >= 0)
        file.max_offset = MAX(row[of[LK_ROLE_MAX_OFFSET_READ]].i, row[of[LK_ROLE_MAX_OFFSET_WRITTEN]].i);
    summary->files.table = &file_table;
    return lk_groups_add_under(&summary->files, file.id, &file) &&
           (!summary->listing->options->file_list_detailed ||
            lk_groups_add_under(&summary->file_details, file.id, row));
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

void lk_file_summary_print_classes(const struct lk_module_summary *summary)
{
    static const char *const names[CLASS_COUNT] = {"total",      "read_only", "write_only",
                                                   "read_write", "unique",    "shared"};
    struct lk_text *text = &summary->listing->text;
    lk_text_string(text, "\n# Files by their use: how many, the bytes read and written, and the highest offset.\n"
                         "# A file is unique if one rank used it, and shared if several did.\n");
    for (enum file_class class = TOTAL; class < CLASS_COUNT; class ++) {
        struct file sum = {0};
        LK_EACH(const struct file, file, summary->files.rows.items) {
            if (is_in_class(file, class)) {
                sum.records++;
                sum.bytes += file->bytes;
                sum.max_offset =
                    summary->columns.of[LK_ROLE_MAX_OFFSET_READ] < 0 ? -1 : MAX(sum.max_offset, file->max_offset);
            }
        }
        lk_text_format(text, "# %s: %" PRIu64 " %" PRId64 " %" PRId64 "\n", names[class], sum.records,
                       summary->has_bytes || !sum.records ? (int64_t)sum.bytes : -1, sum.max_offset);
    }
}

/* A record of rank -1 stands for all ranks of its own job. Only the log before flattening knows that job. */
static void count_ranks_of_shared_records(struct lk_module_summary *summary)
{
    struct lekha_log *jobs = summary->listing->jobs;
    struct lekha_scan *scan = lekha_scan_open(jobs, summary->section->table);
    int id = summary->columns.of[LK_ROLE_ID];
    lk_scan_choose(scan, id);
    for (const struct lekha_batch *batch; (batch = lekha_scan_next(scan));) {
        for (size_t row = 0; row < batch->rows; row++) {
            const struct lk_jobs_row *job = lk_catalog_job(&jobs->catalog, batch->columns[LK_COL_JOB].cells[row].i);
            struct file *file = lk_groups_find(&summary->files, batch->columns[id].cells[row].u);
            if (batch->columns[LK_COL_RANK].cells[row].i < 0 && file)
                file->ranks += job && job->nprocs > 0 ? (uint64_t)job->nprocs : 1;
        }
    }
    if (lekha_scan_close(scan) != LEKHA_OK)
        lk_listing_check(summary->listing, lk_pass_on(&summary->listing->log->error, &jobs->error));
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

static void print_number(struct lk_text *text, enum lekha_type type, union lk_cell cell)
{
    lk_text_char(text, '\t');
    lk_text_commit(text, lk_put_number(lk_text_room(text, LK_NUMBER_CAPACITY), type, cell));
}

static void print_file(const struct lk_module_summary *summary, const struct file *file, const int *details,
                       int detail_count)
{
    struct lk_text *text = &summary->listing->text;
    uint64_t id = file->id;
    lk_text_u64(text, id);
    lk_text_char(text, '\t');
    lk_text_escaped(text, lekha_name(summary->listing->log, id) ?: "(null)");
    print_number(text, LEKHA_U64, (union lk_cell){.u = file->ranks});
    print_number(text, LEKHA_F64, (union lk_cell){.f = summary->has_times ? file->slowest_time : -1});
    print_number(text, LEKHA_F64, (union lk_cell){.f = summary->has_times ? file->time / (double)file->ranks : -1});
    const union lk_cell *total = lk_groups_find(&summary->file_details, id);
    for (int i = 0; i < detail_count; i++)
        print_number(text, summary->section->table->columns[details[i]].type, total[details[i]]);
    lk_text_char(text, '\n');
}

void lk_file_summary_print_list(struct lk_module_summary *summary)
{
    struct lk_text *text = &summary->listing->text;
    int details[summary->section->table->column_count];
    int detail_count =
        summary->listing->options->file_list_detailed ? list_details(summary->section->table, details) : 0;
    count_ranks_of_shared_records(summary);
    lk_text_string(text,
                   "\n# A line for each file: the ranks that used it, and the I/O time of the slowest and on average.\n"
                   "# <record_id>\t<file_name>\t<nprocs>\t<slowest>\t<avg>");
    for (int i = 0; i < detail_count; i++)
        lk_text_format(text, "\t<%s>", lk_counter_label(summary->section, details[i]).text);
    lk_text_char(text, '\n');
    for (size_t i = 0; i < summary->files.rows.keys.count && lk_listing_is_ok(summary->listing); i++)
        print_file(summary, &LK_MAP_ITEMS(summary->files.rows, struct file)[i], details, detail_count);
}
