/* The rows of every table of files in one shape, found by the roles of their columns. */
#ifndef LK_QUERY_RECORDS_FILES_H
#define LK_QUERY_RECORDS_FILES_H

#include "model/roles.h"
#include "query/records/scan.h"

enum { LK_SIZE_BINS = 10 }; /* Those of LEKHA_SIZE_BIN_COLUMNS. */

/* A row of lk_file_record_table, so that group-by can add these up. The first three fields are its keys. */
struct lk_file_record {
    uint64_t job_index;
    uint64_t file; /* For a dataset or variable, the file that holds it. */
    uint64_t interface;
    double measures[LK_MEASURE_COUNT]; /* By role; LK_UNKNOWN if not recorded. */
};

extern const struct lekha_table lk_file_record_table;

/* Opens, stats, seeks and the like. */
static inline double lk_metadata_calls(const double *measures)
{
    return lk_known_sum(measures[LK_ROLE_OPENS], measures[LK_ROLE_METADATA_CALLS]);
}

struct lk_file_scan {
    struct lk_records *records;
    const struct lk_file_table *table;
    struct lk_role_columns columns;

    struct lk_file_record record;
    double sizes[LK_DIRECTIONS][LK_SIZE_BINS]; /* The row's calls by size; 0 if not recorded. */
};

/* These work like lk_records_start and lk_records_next. Only the columns that have a role are decoded. */
void lk_file_scan_start(struct lk_file_scan *scan, struct lk_records *records, const struct lk_file_table *table);
bool lk_file_scan_next(struct lk_file_scan *scan);

#endif
