/* Each module's fields in stored order. A new version of a module is a field with `since` or `until`. */
#include "formats/darshan/format.h"

#define FIELD(kind, table, column, size, ...)                                                        \
    {                                                                                                \
        LK_FIELD_##kind, LK_TABLE_INDEX_##table, LK_COL(table, column), size, .since = 0 __VA_ARGS__ \
    }
#define RUN(table, first, last, ...) \
    FIELD(WORDS, table, first, 8 * (LK_COL(table, last) - LK_COL(table, first) + 1), __VA_ARGS__)
#define ONE(table, column, ...) FIELD(WORDS, table, column, 8, __VA_ARGS__)
#define COMMON(kind, column, size, ...)                                           \
    {                                                                             \
        LK_FIELD_##kind, LK_FIELD_ANY_TABLE, column, size, .since = 0 __VA_ARGS__ \
    }
#define SKIP(size, ...) COMMON(SKIP, 0, size, __VA_ARGS__)
#define ID_AND_RANK COMMON(WORDS, LK_DARSHAN_COL_ID, 8), COMMON(WORDS, LK_COL_RANK, 8)
#define END                  \
    {                        \
        .kind = LK_FIELD_END \
    }

/* The last argument of a field, if not all versions have it. */
#define SINCE(version) +(version)
#define UNTIL(version) , .until = (version)
#define ZERO_BEFORE(version) +(version), .is_zero_if_missing = true

/* clang-format off */
static const struct lk_darshan_field posix[] = {
    ID_AND_RANK,
    ONE(posix, opens),
    RUN(posix, filenos, dups, SINCE(4)),
    RUN(posix, reads, mmaps),
    RUN(posix_streams, fopens, fseeks, UNTIL(1)),
    RUN(posix, fsyncs, fdsyncs),
    RUN(posix, rename_sources, rename_targets, SINCE(4)),
    ONE(posix, renamed_from, ZERO_BEFORE(4)),
    RUN(posix, mode, f_write_start_timestamp),
    RUN(posix, f_close_start_timestamp, f_open_end_timestamp, SINCE(3)),
    RUN(posix, f_read_end_timestamp, f_variance_rank_bytes),
    END,
};

static const struct lk_darshan_field mpiio[] = {
    ID_AND_RANK,
    RUN(mpiio, indep_opens, f_write_start_timestamp),
    RUN(mpiio, f_close_start_timestamp, f_open_end_timestamp, SINCE(3)),
    RUN(mpiio, f_read_end_timestamp, f_variance_rank_bytes),
    END,
};

static const struct lk_darshan_field h5f[] = {
    ID_AND_RANK,
    ONE(h5f, opens),
    RUN(h5f, flushes, use_mpiio, SINCE(3)),
    ONE(h5f, f_open_start_timestamp),
    RUN(h5f, f_close_start_timestamp, f_open_end_timestamp, SINCE(2)),
    ONE(h5f, f_close_end_timestamp),
    ONE(h5f, f_meta_time, SINCE(3)),
    END,
};

static const struct lk_darshan_field h5d[] = {
    ID_AND_RANK, ONE(h5d, file_rec_id, ZERO_BEFORE(2)), RUN(h5d, opens, f_variance_rank_bytes), END,
};

static const struct lk_darshan_field pnetcdf_file[] = {
    ID_AND_RANK,
    FIELD(SUM, pnetcdf_file, opens, 16, UNTIL(2)),
    RUN(pnetcdf_file, creates, wait_failures, SINCE(3)),
    ONE(pnetcdf_file, f_open_start_timestamp),
    ONE(pnetcdf_file, f_close_start_timestamp, SINCE(2)),
    ONE(pnetcdf_file, f_wait_start_timestamp, SINCE(3)),
    ONE(pnetcdf_file, f_open_end_timestamp, SINCE(2)),
    ONE(pnetcdf_file, f_close_end_timestamp),
    RUN(pnetcdf_file, f_wait_end_timestamp, f_wait_time, SINCE(3)),
    END,
};

static const struct lk_darshan_field pnetcdf_var[] = {
    ID_AND_RANK, ONE(pnetcdf_var, file_rec_id), RUN(pnetcdf_var, opens, f_variance_rank_bytes), END,
};

static const struct lk_darshan_field bgq[] = {ID_AND_RANK, SKIP(8, UNTIL(1)), RUN(bgq, csjobid, f_timestamp), END};

static const struct lk_darshan_field lustre[] = {
    ID_AND_RANK,
    RUN(lustre, osts, stripe_offset, UNTIL(1)),
    RUN(lustre, stripe_size, stripe_count, UNTIL(1)),
    RUN(lustre, num_components, num_stripes, SINCE(2)),
    END,
};

const struct lk_darshan_field lk_darshan_component[] = {
    RUN(lustre, stripe_size, mirror_id), FIELD(TEXT, lustre, pool_name, 16), END,
};

static const struct lk_darshan_field stdio[] = {
    ID_AND_RANK, ONE(stdio, opens), ONE(stdio, fdopens, SINCE(2)), RUN(stdio, reads, f_variance_rank_bytes), END,
};

static const struct lk_darshan_field dxt[] = {
    ID_AND_RANK,
    ONE(dxt_records, shared_record),
    FIELD(TEXT, dxt_records, hostname, 64),
    RUN(dxt_records, write_count, read_count),
    END,
};

static const struct lk_darshan_field mdhim[] = {ID_AND_RANK, RUN(mdhim, puts, f_get_max_duration), END};

static const struct lk_darshan_field apxc_job[] = {
    ID_AND_RANK,
    SKIP(8),
    ONE(apxc_job, blades),
    ONE(apxc_job, chassis),
    ONE(apxc_job, groups),
    RUN(apxc_job, memory_mode, application_id),
    END,
};

static const struct lk_darshan_field apxc[] = {ID_AND_RANK, RUN(apxc, group, ar_rtr_pt_5_7_inq_prf_rsp_rowbus_stall_cnt), END};

static const struct lk_darshan_field apmpi_job[] = {
    ID_AND_RANK,
    SKIP(8),
    FIELD(I32, apmpi_job, sync_flag, 4),
    SKIP(4),
    RUN(apmpi_job, mpi_total_comm_time_variance, mpi_total_comm_sync_time_variance),
    END,
};

static const struct lk_darshan_field apmpi[] = {
    ID_AND_RANK,
    RUN(apmpi, mpi_send_call_count, mpi_total_comm_sync_time),
    FIELD(TEXT, apmpi, mpi_processor_name, 128),
    END,
};

static const struct lk_darshan_field heatmap[] = {ID_AND_RANK, RUN(heatmap, bin_width, bins), SKIP(16), END};

static const struct lk_darshan_field dfs[] = {
    ID_AND_RANK,
    RUN(dfs, opens, f_slowest_rank_time),
    FIELD(UUID, dfs, pool_uuid, 16),
    FIELD(UUID, dfs, cont_uuid, 16),
    END,
};

static const struct lk_darshan_field daos[] = {
    ID_AND_RANK,
    RUN(daos, obj_opens, f_slowest_rank_time),
    FIELD(UUID, daos, pool_uuid, 16),
    FIELD(UUID, daos, cont_uuid, 16),
    RUN(daos, oid_hi, oid_lo),
    END,
};

/* The end of the file's name goes to the `names` table. */
static const struct lk_darshan_field cp[] = {
    COMMON(WORDS, LK_DARSHAN_COL_ID, 8),
    COMMON(I32, LK_COL_RANK, 4, UNTIL(124)),
    SKIP(4, UNTIL(124)),
    COMMON(WORDS, LK_COL_RANK, 8, SINCE(200)),
    FIELD(TEXT, names, name, 16, SINCE(200)),
    RUN(mpiio, indep_opens, syncs),
    RUN(posix, reads, writes),
    ONE(posix, opens),
    RUN(posix, seeks, mmaps),
    RUN(stdio, reads, writes),
    ONE(stdio, opens),
    ONE(stdio, seeks),
    RUN(posix, fsyncs, fdsyncs),
    FIELD(SUM, pnetcdf_file, opens, 16, SINCE(122)),
    SKIP(-16, SINCE(122)),
    RUN(cp, indep_nc_opens, coll_nc_opens, ZERO_BEFORE(122)),
    ONE(h5f, opens, SINCE(122)),
    RUN(cp, combiner_named, combiner_resized),
    RUN(mpiio, hints, views),
    RUN(posix, mode, file_alignment),
    RUN(posix, max_read_time_size, max_write_time_size, ZERO_BEFORE(122)),
    RUN(posix, size_read_0_100, size_write_1g_plus),
    RUN(mpiio, size_read_agg_0_100, size_write_agg_1g_plus),
    RUN(cp, extent_read_0_100, extent_write_1g_plus),
    RUN(posix, stride1_stride, access4_count),
    RUN(cp, device, size_at_open, ZERO_BEFORE(123)),
    RUN(posix, fastest_rank, slowest_rank_bytes, ZERO_BEFORE(200)),
    RUN(posix, f_open_start_timestamp, f_write_start_timestamp),
    ONE(posix, f_close_end_timestamp),
    RUN(posix, f_read_end_timestamp, f_write_end_timestamp),
    RUN(posix, f_read_time, f_meta_time),
    ONE(mpiio, f_meta_time),
    RUN(mpiio, f_read_time, f_write_time),
    RUN(posix, f_max_read_time, f_max_write_time, ZERO_BEFORE(122)),
    RUN(posix, f_fastest_rank_time, f_variance_rank_bytes, ZERO_BEFORE(200)),
    FIELD(TEXT, names, name, 12, UNTIL(124)),
    SKIP(4, UNTIL(124)),
    END,
};

#define MODULE(name, newest_, written_, table_, record_, ...) \
    {name, newest_, written_, LK_TABLE(table_), .record = record_, __VA_ARGS__}
#define HEADER(table, magic) .header_table = LK_TABLE(table), .header = (table), .header_magic = (magic)
/* A trace record is followed by its writes and its reads. From version `threads` on, a segment ends with a thread id. */
#define SEGMENTS(threads) \
    .arrays = {{11, 32, .until = (threads) - 1}, {12, 32, .until = (threads) - 1}, \
              {11, 40, .since = (threads)}, {12, 40, .since = (threads)}}

const struct lk_darshan_module lk_darshan_modules[LK_SLOT_COUNT] = {
    [LK_SLOT_POSIX]        = MODULE("POSIX",        4, 4, posix,        posix),
    [LK_SLOT_MPIIO]        = MODULE("MPI-IO",       3, 3, mpiio,        mpiio),
    [LK_SLOT_H5F]          = MODULE("H5F",          3, 3, h5f,          h5f),
    [LK_SLOT_H5D]          = MODULE("H5D",          2, 2, h5d,          h5d),
    [LK_SLOT_PNETCDF_FILE] = MODULE("PNETCDF_FILE", 3, 3, pnetcdf_file, pnetcdf_file),
    [LK_SLOT_PNETCDF_VAR]  = MODULE("PNETCDF_VAR",  1, 1, pnetcdf_var,  pnetcdf_var),
    [LK_SLOT_BGQ]          = MODULE("BG/Q",         2, 2, bgq,          bgq),
    [LK_SLOT_LUSTRE]       = MODULE("LUSTRE",       2, 2, lustre,       lustre,
                                    .arrays = {{6, 8, .until = 1}, {2, 72, .since = 2}, {3, 8, .since = 2}}),
    [LK_SLOT_STDIO]        = MODULE("STDIO",        2, 2, stdio,        stdio),
    [LK_SLOT_DXT_POSIX]    = MODULE("DXT_POSIX",    2, 1, dxt_records,  dxt, SEGMENTS(2)),
    [LK_SLOT_DXT_MPIIO]    = MODULE("DXT_MPIIO",    3, 2, dxt_records,  dxt, SEGMENTS(3)),
    [LK_SLOT_MDHIM]        = MODULE("MDHIM",        1, 1, mdhim,        mdhim, .arrays = {{6, 8, .min_items = 1}}),
    [LK_SLOT_APXC]         = MODULE("APXC",         1, 1, apxc,         apxc, HEADER(apxc_job, 0x4155544F50455246)),
    [LK_SLOT_APMPI]        = MODULE("APMPI",        1, 1, apmpi,        apmpi, HEADER(apmpi_job, 0x41504D5049)),
    [LK_SLOT_HEATMAP]      = MODULE("HEATMAP",      1, 1, heatmap,      heatmap, .arrays = {{3, .item_size = 16}}),
    [LK_SLOT_DFS]          = MODULE("DFS",          1, 1, dfs,          dfs),
    [LK_SLOT_DAOS]         = MODULE("DAOS",         1, 1, daos,         daos),
};
/* clang-format on */

const struct lk_darshan_module lk_darshan_cp = {"CP", 206, .table = LK_TABLE(cp), .record = cp};
