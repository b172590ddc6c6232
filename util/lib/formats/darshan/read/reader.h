/* What the readers of Darshan's two generations of logs share. */
#ifndef LK_FORMATS_DARSHAN_READ_READER_H
#define LK_FORMATS_DARSHAN_READ_READER_H

#include "formats/darshan/layout.h"
#include "formats/darshan/read/region.h"

/* The records of one module. */
struct lk_part {
    const struct lk_darshan_module *module; /* NULL if there are none to read. */
    struct lk_dialect dialect;
    struct lk_region region;
    size_t start; /* The bytes before the first record. */
    bool is_surveyed;
    struct lk_region heads; /* Of a trace: its records without their segments, all in the cache. */
};

struct lk_device {
    int64_t number;
    size_t mount; /* Its row of the `mounts` table. */
};

/* log->state. A 1.x or 2.x log has one part, in slot 0. */
struct lk_darshan {
    struct lk_part parts[LK_SLOT_COUNT];
    int64_t nprocs;           /* INT32_MAX if it is unknown. */
    struct lk_buffer devices; /* Of a 1.x or 2.x log. */
};

/* The fixed part of a record, valid until the cursor is used again. */
struct lk_raw_record {
    const uint8_t *bytes;
    size_t size;
    uint64_t tail_size;
    int64_t rank;
    bool is_lead;
};

static inline bool lk_part_is_trace(const struct lk_part *part)
{
    return part->module->table == LK_TABLE(dxt_records);
}

static inline bool lk_darshan_has_rank(const struct lk_darshan *darshan, int64_t rank)
{
    return rank >= -1 && rank < darshan->nprocs;
}

/* survey.c */

/* Describes the record at the cursor without taking it; false if what is left is none. */
bool lk_record_peek(struct lk_region_cursor *cursor, const struct lk_part *part, struct lk_raw_record *record);

/* Checks the part's streams and sizes, once. Notes damage, and trims the extents to whole records. */
enum lekha_status lk_part_survey(struct lekha_log *log, struct lk_part *part);

/* Opens an extent of a surveyed part at its first record. */
void lk_part_open(struct lk_region_cursor *cursor, struct lekha_log *log, const struct lk_part *part, size_t extent);

/* rows.c: these fit struct lk_reader. */
enum lekha_status lk_darshan_next(struct lekha_scan *scan);
void lk_darshan_end_scan(struct lekha_scan *scan);
void lk_darshan_close(struct lekha_log *log);

/* Sets the entry of each table that the part can have rows of. */
void lk_part_mark_tables(const struct lk_part *part, bool tables[LK_TABLE_COUNT]);

/* job.c */

/* What a job region says. Its texts are cut up in place. */
struct lk_darshan_job {
    struct lk_jobs_row row; /* uid, job_id, the times and nprocs; absent if the region is damaged. */
    char *metadata, *text;  /* NULL then. */
    bool has_nanoseconds, has_devices;
};

/* Makes log->state, and a job in which all is absent. NULL if memory ran out. */
struct lk_darshan *lk_darshan_begin(struct lekha_log *log, enum lk_packing packing, struct lk_darshan_job *job);

/*
 * Copies the start of a checked region to `bytes`, which gets a NUL after `most` bytes at the latest. Sets *size to
 * the number copied, which is 0 if the region's first stream is damaged.
 */
enum lekha_status lk_darshan_load(struct lekha_log *log, const struct lk_region *region, char *bytes, size_t most,
                                  size_t *size);

/* Folds both ends of a range of the file into job->row.run. */
enum lekha_status lk_darshan_identify(struct lekha_log *log, struct lk_darshan_job *job, uint64_t at, uint64_t size);

/* Adds the job, its metadata and its mounts to the catalog. */
enum lekha_status lk_darshan_add_job(struct lekha_log *log, struct lk_darshan_job *job);

/* Sets `has_rows` and adds the processes. The job, the names and the parts must be in place. */
enum lekha_status lk_darshan_finish(struct lekha_log *log);

/* names.c */

/* Adds the names of a 3.x log to the catalog. In version 3.00 they are `counted` and have no NUL. */
enum lekha_status lk_darshan_add_names(struct lekha_log *log, struct lk_region *region, bool swapped, bool counted);

#endif
