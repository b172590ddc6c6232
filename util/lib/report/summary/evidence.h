/* What the parts of the summary share, and what it keeps for the findings. */
#ifndef LK_REPORT_SUMMARY_EVIDENCE_H
#define LK_REPORT_SUMMARY_EVIDENCE_H

#include "query/records/stripes.h"
#include "report/summary.h"

#include <math.h>

/* What a record adds to its use. Add LEKHA_WRITE to the first of a pair for the second. */
enum lk_sum {
    LK_CALLS,
    LK_BYTES = LK_CALLS + LK_SIDES,
    LK_TIME = LK_BYTES + LK_SIDES,
    LK_SMALL = LK_TIME + LK_SIDES,
    LK_SEQUENTIAL = LK_SMALL + LK_SIDES,
    LK_EXTENT = LK_SEQUENTIAL + LK_SIDES, /* The highest offset, which is no sum. */
    LK_METADATA_TIME = LK_EXTENT + LK_SIDES,
    LK_METADATA_CALLS,
    LK_OPENS,
    LK_UNALIGNED,
    LK_UNALIGNED_IN_MEMORY,
    LK_INDEPENDENT,
    LK_COLLECTIVE,
    LK_NONBLOCKING,
    LK_SYNCS,
    LK_SYNC_TIME,
    LK_SUMS,
};

/* What one job did to one file through one interface. */
struct lk_use {
    size_t file;
    enum lk_interface interface;
    bool is_summed; /* Some record holds only a sum over all ranks, so `movers` is unknown. */
    double sums[LK_SUMS];
    struct lk_load even; /* What such records give to every rank. */
    double ranks, movers[LK_SIDES];
    double workers, workers_time; /* The ranks that moved any byte. With `is_summed`, an estimate. */
    double most_bytes;
    struct {
        int64_t rank;
        double time, bytes;
    } slowest;
};

struct lk_file {
    size_t job;
    uint64_t id;
    uint32_t uses[LK_INTERFACES];     /* Number + 1, or 0. */
    enum lk_interface timed, counted; /* Whose time and whose bytes count, beside those of streams. */
};

struct lk_rank {
    size_t job;
    int64_t rank;
    struct lk_load load;
    double seconds[LK_INTERFACES];
};

struct lk_job_evidence {
    struct lk_rank even; /* To be added to every rank. */
    int64_t hosts;
    int64_t first_helper;    /* 0 if unknown. */
    bool lacks_system_calls; /* Of some ranks or files, so a higher layer may have more of the bytes. */
    bool shares_ranks;       /* Some rank has several processes. */
};

/* A call site or region of one job. */
struct lk_tally {
    struct lk_item item;
    enum lk_item_kind kind;
    size_t job;
    uint64_t key;
    int64_t last_rank;
};

struct lk_evidence {
    struct lk_job_evidence *jobs;
    struct lk_index file_numbers, rank_numbers, part_numbers, tally_numbers, item_numbers[LK_ITEM_KINDS];
    struct lk_buffer files, uses, ranks, tallies; /* Of the structs above. */
    struct lk_buffer parts;                       /* What ranks did to files, until it is known whether that counts. */
    struct lk_buffer loads;                       /* struct lk_rank_load: the jobs' lists. */
    struct lk_layouts layouts;
    struct {
        size_t count;
        const struct lekha_table *table;
        const char *column;
        double value;
    } impossible;       /* How many such values there were, and the first. */
    double adios_bytes; /* That programs said they gave to ADIOS, in TAU profiles. */
    size_t orphans;     /* Rows of jobs that the catalog lacks. */
    bool failed;        /* Memory ran out. */
};

static inline void lk_add_known(double *sum, double value)
{
    if (value >= 0)
        *sum = *sum < 0 ? value : *sum + value;
}

static inline double lk_or_zero(double value)
{
    return value > 0 ? value : 0;
}

static inline double lk_both_sides(const double sides[LK_SIDES])
{
    return lk_or_zero(sides[LEKHA_READ]) + lk_or_zero(sides[LEKHA_WRITE]);
}

static inline double lk_use_time(const struct lk_use *use)
{
    return lk_both_sides(&use->sums[LK_TIME]) + lk_or_zero(use->sums[LK_METADATA_TIME]);
}

/* NULL if the file was not used that way. */
static inline struct lk_use *lk_use_of(const struct lk_evidence *evidence, const struct lk_file *file,
                                       enum lk_interface interface)
{
    return file->uses[interface] ? &LK_ITEMS(evidence->uses, struct lk_use)[file->uses[interface] - 1] : NULL;
}

/* The entry of `entries` under a key, which starts as a copy of `fresh`; NULL if memory ran out, which is noted. */
void *lk_entry(struct lk_evidence *evidence, struct lk_index *numbers, struct lk_buffer *entries, uint64_t key,
               const void *fresh, size_t size);

/* Text that lasts as long as the summary; "" if memory ran out, which is noted. */
const char *lk_summary_text(struct lk_summary *summary, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Never NULL or empty. */
const char *lk_summary_name(struct lk_summary *summary, uint64_t id);

/* One row of a table, with its owner looked up. */
struct lk_record {
    struct lk_summary *summary;
    const struct lekha_batch *batch;
    size_t row, job;
    int64_t rank; /* Below 0 in a row of all ranks. */
};

static inline union lk_cell lk_cell_of(const struct lk_record *record, int column)
{
    return record->batch->columns[column].cells[record->row];
}

/* A field as a number; LK_UNKNOWN if the column is -1, or the value is absent or impossible, which is noted. */
double lk_amount(const struct lk_record *record, int column);

enum lekha_status lk_each_record(struct lk_summary *summary, const struct lekha_table *table,
                                 void (*take)(const struct lk_record *record, const void *context),
                                 const void *context);

/* ranks.c. A rank below 0 stands for every rank of the job. NULL if memory ran out. */
struct lk_rank *lk_rank_of(struct lk_summary *summary, size_t job, int64_t rank);
void lk_load_add(struct lk_load *total, const struct lk_load *part, double times);
void lk_settle_ranks(struct lk_summary *summary);

/* records.c */
enum lekha_status lk_read_file_records(struct lk_summary *summary);

/* files.c. Credits a rank, or every rank, with a part of a use. */
void lk_add_part(struct lk_summary *summary, struct lk_use *use, int64_t rank, const struct lk_load *load);
void lk_settle_files(struct lk_summary *summary);

/* calls.c: MPI, regions, TAU's timers, and heatmaps in place of absent records. */
enum lekha_status lk_read_calls(struct lk_summary *summary);

/* Adds an item of one job to that of its component with the same key. */
void lk_add_item(struct lk_summary *summary, enum lk_item_kind kind, size_t job, uint64_t key, struct lk_item item);

#endif
