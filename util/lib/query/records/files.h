/* The rows of every table of files in one shape, found by the roles of their columns. */
#ifndef LK_QUERY_RECORDS_FILES_H
#define LK_QUERY_RECORDS_FILES_H

#include "model/roles.h"
#include "query/records/scan.h"

enum { LK_SIZE_BINS = 10 }; /* Those of LEKHA_SIZE_BIN_COLUMNS. */

/* The largest size in each bin but the last. */
extern const double lk_size_bin_limits[LK_SIZE_BINS - 1];

static inline int lk_size_bin(double bytes)
{
    int bin = 0;
    while (bin < LK_SIZE_BINS - 1 && bytes > lk_size_bin_limits[bin])
        bin++;
    return bin;
}

struct lk_file_record {
    uint64_t file;                     /* For a dataset or variable, the file that holds it. */
    double measures[LK_MEASURE_COUNT]; /* By role; LK_UNKNOWN if not recorded. */
};

/* The first makes every measure unknown. The second combines each by the rule of its role. */
void lk_measures_clear(double measures[LK_MEASURE_COUNT]);
void lk_measures_add(double total[restrict LK_MEASURE_COUNT], const double part[restrict LK_MEASURE_COUNT]);

/* The time of reads, writes and metadata calls together; 0 if none is known. */
static inline double lk_time_in_calls(const double *measures)
{
    return lk_both_directions(&measures[LK_ROLE_READ_TIME]) + lk_or_zero(measures[LK_ROLE_METADATA_TIME]);
}

/* Opens, stats, seeks and the like. */
static inline double lk_metadata_calls(const double *measures)
{
    return lk_known_sum(measures[LK_ROLE_OPENS], measures[LK_ROLE_METADATA_CALLS]);
}

/* The caller sets the first four members, and zeroes the others. It must not be moved once it has started. */
struct lk_file_scan {
    struct lk_records *records;
    const struct lk_file_table *table;
    uint64_t unwanted; /* A bit for each role whose columns need not be decoded. It then reads as unknown. */
    double (*sizes)[LK_SIZE_BINS]; /* For each direction; the scan adds the rows' calls by size to it. */

    struct lk_role_columns columns;
    struct lk_file_record record; /* The current row. */
    struct lk_buffer sources;     /* The columns that make up its measures. */
    int duplicates, filenos;      /* The columns of the calls that count as opens but open nothing, or -1. */
};

/* These work like lk_records_start and lk_records_next. Only columns that have a role are decoded. */
void lk_file_scan_start(struct lk_file_scan *scan);
bool lk_file_scan_next(struct lk_file_scan *scan);

#endif
