/* What the readers of Darshan 3.x logs and of 1.x and 2.x logs share. */
#ifndef LK_FORMATS_DARSHAN_READ_READER_H
#define LK_FORMATS_DARSHAN_READ_READER_H

#include "formats/darshan/format.h"
#include "formats/darshan/read/cursor.h"

#include <pthread.h>

/* The part of the file that holds the job, the names or one module. */
struct lk_darshan_region {
    char name[32]; /* For messages, as in "the POSIX module". */
    uint64_t at, size;
    enum lk_darshan_codec codec;
    bool is_cut; /* The file ends before the region does; `size` is what is left. */

    /* The first pass over the region sets these. */
    bool is_checked, is_damaged;
    struct lk_buffer ranges; /* struct lk_stream_range: the streams that passed their checksums. */
    struct lk_buffer cache;  /* All decompressed bytes, if the region is intact and small. */
};

/* One module of an open log. */
struct lk_stored_module {
    const struct lk_darshan_module *layout; /* NULL if the log has no records of this module. */
    struct lk_record_format format;
    struct lk_darshan_region region;
    size_t start; /* The bytes before the first record. */

    bool is_verified, has_thread;
    pthread_t thread; /* Advances `first_pass` until the module is first used. */
    struct lk_darshan_cursor first_pass;
    struct lk_buffer trace_records; /* Of a DXT module: its records without their segments. */
};

struct lk_darshan_device {
    int64_t number;
    size_t mount; /* Its row of the `mounts` table. */
};

/* log->state. A 1.x or 2.x log has one module, in slot 0. */
struct lk_darshan {
    struct lk_stored_module modules[LK_SLOT_COUNT];
    uint64_t run;             /* A hash of the file, for `jobs.run`. */
    int64_t nprocs;           /* INT32_MAX if it is unknown. */
    struct lk_buffer devices; /* struct lk_darshan_device; only 1.x and 2.x logs have them. */
};

/* The fixed part of a record, valid until the cursor is used again. */
struct lk_darshan_record {
    const uint8_t *bytes;
    size_t size;
    uint64_t arrays_size; /* The bytes that follow the fixed part. */
    int64_t rank;
    bool is_header, has_valid_rank;
};

static inline bool lk_module_is_trace(const struct lk_stored_module *module)
{
    return module->layout->table == LK_TABLE(dxt_records);
}

/* The region's intact range number `index`, or NULL past the last. */
static inline struct lk_stream_range *lk_region_range(const struct lk_darshan_region *region, size_t index)
{
    size_t count = LK_ITEM_COUNT(region->ranges, struct lk_stream_range);
    return index < count ? &LK_ITEMS(region->ranges, struct lk_stream_range)[index] : NULL;
}

/* region.c */

/* Starts the first pass. Its bytes can be trusted only if lk_region_finish then leaves `is_damaged` clear. */
void lk_region_begin(struct lk_darshan_cursor *cursor, struct lekha_log *log, const struct lk_darshan_region *region);

/* Reads the rest and closes the cursor. Reports any damage, and finds the intact streams around it. */
enum lekha_status lk_region_finish(struct lk_darshan_cursor *cursor, struct lk_darshan_region *region);

/* Makes the whole first pass. */
enum lekha_status lk_region_check(struct lekha_log *log, struct lk_darshan_region *region);

/* Opens a cursor on one intact range of a checked region. */
void lk_region_open(struct lk_darshan_cursor *cursor, struct lekha_log *log, const struct lk_darshan_region *region,
                    const struct lk_stream_range *range);

void lk_region_free(struct lk_darshan_region *region);

/* verify.c */

/* Describes the record at the cursor without consuming it. Returns false if no valid record begins there. */
bool lk_record_peek(struct lk_darshan_cursor *cursor, const struct lk_stored_module *module,
                    struct lk_darshan_record *record);

/* Starts to decompress the module on another thread, if it is large enough for that to pay. */
void lk_module_prefetch(struct lekha_log *log, struct lk_stored_module *module);

/* Checks the module's streams and records, once. Reports damage, and trims the intact ranges to whole records. */
enum lekha_status lk_module_verify(struct lekha_log *log, struct lk_stored_module *module);

/* Opens a cursor at the first record of one intact range. */
void lk_module_open(struct lk_darshan_cursor *cursor, struct lekha_log *log, const struct lk_stored_module *module,
                    const struct lk_stream_range *range);

void lk_module_free(struct lk_stored_module *module);

/* rows.c */

/* Sets the entries of the tables that get rows from the module, and leaves the others. */
void lk_module_mark_tables(const struct lk_stored_module *module, bool is_fed[LK_TABLE_COUNT]);

enum lekha_status lk_darshan_next(struct lekha_scan *scan);
void lk_darshan_end_scan(struct lekha_scan *scan);

/* job.c */

/* A job region holds uid, start, end, nprocs and job id; then the metadata; then the command and the mounts. */
struct lk_job_format {
    size_t numbers_at, metadata_size;
    size_t fixed_size; /* 0 in 3.x, where the region may end after the text. */
    bool has_nanoseconds;
    bool has_devices;  /* Each mount begins with its device number. */
    bool is_version_1; /* The numbers have 32 bits, and there is no job id. */
};

/* Makes log->state. Returns NULL if memory ran out. */
struct lk_darshan *lk_darshan_begin(struct lekha_log *log, enum lk_darshan_codec codec);

/* Adds both ends of a range of the file to the hash in `run`. */
enum lekha_status lk_darshan_hash_range(struct lekha_log *log, uint64_t at, uint64_t size);

/* Checks the region, and adds the job at its start, with its metadata and mounts, to the catalog. */
enum lekha_status lk_darshan_add_job(struct lekha_log *log, struct lk_darshan_region *region,
                                     const struct lk_job_format *format, bool swapped);

/* Sets `has_rows` and adds the processes. The job, the names and the modules must be in place. */
enum lekha_status lk_darshan_add_processes(struct lekha_log *log);

void lk_darshan_close(struct lekha_log *log);

#endif
