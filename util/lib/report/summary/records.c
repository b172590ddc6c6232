/* Reads the tables of files, by the names of their columns. */
#include "format/hash.h"
#include "report/summary/evidence.h"

#include <string.h>

enum { SMALL_BINS = 4, MAX_COLUMNS = 96 }; /* Those bins reach 100 KiB. */

/* A table has only some of each line's columns, which add up. */
static const char *const column_names[LK_SUMS][20] = {
    [LK_CALLS] = {"reads", "indep_reads", "coll_reads", "split_reads", "nb_reads", "readxs", "freads", "obj_fetches",
                  "array_reads", "kv_gets"},
    [LK_CALLS + 1] = {"writes", "indep_writes", "coll_writes", "split_writes", "nb_writes", "writexs", "fwrites",
                      "obj_updates", "array_writes", "kv_puts"},
    [LK_BYTES] = {"bytes_read"},
    [LK_BYTES + 1] = {"bytes_written"},
    [LK_TIME] = {"f_read_time"},
    [LK_TIME + 1] = {"f_write_time"},
    [LK_SEQUENTIAL] = {"seq_reads"},
    [LK_SEQUENTIAL + 1] = {"seq_writes"},
    [LK_EXTENT] = {"max_byte_read"},
    [LK_EXTENT + 1] = {"max_byte_written"},
    [LK_METADATA_TIME] = {"f_meta_time"},
    [LK_METADATA_CALLS] = {"stats", "other_stats", "seeks", "fseeks", "unlinks", "truncates", "fallocates", "mkdirs",
                           "directory_reads", "rename_sources", "views", "lookups", "removes", "get_sizes"},
    [LK_OPENS] = {"opens", "indep_opens", "coll_opens", "fopens", "obj_opens", "array_opens", "kv_opens"},
    [LK_UNALIGNED] = {"file_not_aligned"},
    [LK_UNALIGNED_IN_MEMORY] = {"mem_not_aligned"},
    [LK_INDEPENDENT] = {"indep_reads", "indep_writes"},
    [LK_COLLECTIVE] = {"coll_reads", "coll_writes", "split_reads", "split_writes"},
    [LK_NONBLOCKING] = {"nb_reads", "nb_writes"},
    [LK_SYNCS] = {"fsyncs", "fdsyncs"},
    [LK_SYNC_TIME] = {"f_sync_time"},
};

struct plan {
    enum lk_interface interface;
    struct {
        int column;
        enum lk_sum sum;
    } columns[MAX_COLUMNS];
    size_t count;
    int id, holder, bins[LK_SIDES], slowest_rank, slowest_time, slowest_bytes, bytes_variance;
};

/* PnetCDF's files repeat the bytes of their variables, and DFS's nonblocking calls repeat its other calls. */
static bool is_repeat(const struct lekha_table *table, enum lk_sum sum, const char *name)
{
    return (table == LK_TABLE(pnetcdf_file) && (sum == LK_BYTES || sum == LK_BYTES + 1)) ||
           (table == LK_TABLE(dfs) && sum < LK_BYTES && strncmp(name, "nb_", strlen("nb_")) == 0);
}

static int either_column(const struct lekha_table *table, const char *one, const char *other)
{
    int column = lekha_column_find(table, one);
    return column >= 0 ? column : lekha_column_find(table, other);
}

static struct plan plan_for(const struct lekha_table *table, enum lk_interface interface)
{
    struct plan plan = {
        interface,
        .id = lekha_column_find(table, "id"),
        .holder = lekha_column_find(table, "file_rec_id"),
        .bins = {either_column(table, "size_read_0_100", "size_read_agg_0_100"),
                 either_column(table, "size_write_0_100", "size_write_agg_0_100")},
        .slowest_rank = lekha_column_find(table, "slowest_rank"),
        .slowest_time = lekha_column_find(table, "f_slowest_rank_time"),
        .slowest_bytes = lekha_column_find(table, "slowest_rank_bytes"),
        .bytes_variance = lekha_column_find(table, "f_variance_rank_bytes"),
    };
    for (enum lk_sum sum = 0; sum < LK_SUMS; sum++) {
        for (const char *const *name = column_names[sum]; *name; name++) {
            plan.columns[plan.count].column = lekha_column_find(table, *name);
            plan.columns[plan.count].sum = sum;
            plan.count += plan.columns[plan.count].column >= 0 && !is_repeat(table, sum, *name);
        }
    }
    return plan;
}

/* A dataset or variable goes with its file. Old logs give that only in the name, as file:dataset. */
static uint64_t file_id(const struct lk_record *record, const struct plan *plan)
{
    uint64_t id = lk_cell_of(record, plan->id).u;
    if (plan->holder < 0)
        return id;
    uint64_t holder = lk_cell_of(record, plan->holder).u;
    if (holder && holder != UINT64_MAX)
        return holder;
    const char *name = lekha_name(record->summary->log, id), *colon = name ? strrchr(name, ':') : NULL;
    holder = colon ? lk_hash(name, (size_t)(colon - name), 0) : id;
    return lekha_name(record->summary->log, holder) ? holder : id;
}

static struct lk_use *use_for(const struct lk_record *record, const struct plan *plan)
{
    struct lk_evidence *evidence = record->summary->evidence;
    struct lk_file fresh = {.job = record->job, .id = file_id(record, plan)};
    struct lk_file *file = lk_entry(evidence, &evidence->file_numbers, &evidence->files,
                                    lk_key_pair(fresh.job, fresh.id), &fresh, sizeof fresh);
    if (!file || file->uses[plan->interface])
        return file ? lk_use_of(evidence, file, plan->interface) : NULL;
    struct lk_use *use = lk_buffer_add(&evidence->uses, NULL, sizeof *use);
    evidence->failed |= !use;
    if (!use)
        return NULL;
    file->uses[plan->interface] = (uint32_t)LK_ITEM_COUNT(evidence->uses, struct lk_use);
    use->file = (size_t)(file - LK_ITEMS(evidence->files, struct lk_file));
    use->interface = plan->interface;
    use->slowest.rank = LK_UNKNOWN;
    for (int sum = 0; sum < LK_SUMS; sum++)
        use->sums[sum] = LK_UNKNOWN;
    return use;
}

static void add_sizes(const struct lk_record *record, const struct plan *plan, struct lk_use *use)
{
    for (int side = 0; side < LK_SIDES && plan->bins[side] >= 0; side++) {
        for (int bin = 0; bin < LK_SIZE_BINS; bin++) {
            double calls = lk_amount(record, plan->bins[side] + bin);
            record->summary->interfaces[plan->interface].sizes[side][bin] += lk_or_zero(calls);
            if (bin < SMALL_BINS)
                lk_add_known(&use->sums[LK_SMALL + side], calls);
        }
    }
}

static struct lk_load scaled(const struct lk_load *load, double time, double bytes)
{
    return (struct lk_load){{load->transfer[0] * time, load->transfer[1] * time},
                            load->metadata * time,
                            .bytes = {load->bytes[0] * bytes, load->bytes[1] * bytes}};
}

/* As many ranks as would give this variance if they shared the bytes alike and the others had none. */
static double estimate_workers(double bytes, double variance, double ranks)
{
    double mean = bytes / ranks;
    return !bytes ? 0 : fmax(1, round(ranks * mean * mean / (mean * mean + lk_or_zero(variance))));
}

/* The slowest rank gets what the record says of it, and the others share the rest alike. */
static void share_out(const struct lk_record *record, const struct plan *plan, struct lk_use *use,
                      const struct lk_load *load)
{
    struct lk_job_summary *job = &record->summary->jobs[record->job];
    double ranks = (double)job->ranks, time = lk_io_time(load), bytes = lk_both_sides(load->bytes);
    int64_t slowest = plan->slowest_rank < 0 ? -1 : lk_cell_of(record, plan->slowest_rank).i;
    double time_part = time > 0 ? fmin(lk_amount(record, plan->slowest_time) / time, 1) : 0;
    double bytes_part = bytes > 0 ? fmin(lk_amount(record, plan->slowest_bytes) / bytes, 1) : 0;
    use->is_summed = job->is_estimate = true;
    use->workers = fmax(use->workers, estimate_workers(bytes, lk_amount(record, plan->bytes_variance), ranks));
    if (slowest < 0 || slowest >= job->ranks || time_part <= 1 / ranks) {
        struct lk_load even = scaled(load, 1 / ranks, 1 / ranks);
        lk_add_part(record->summary, use, -1, &even);
        return;
    }
    bytes_part = bytes_part < 0 ? 1 / ranks : bytes_part;
    double even_time = (1 - time_part) / (ranks - 1), even_bytes = (1 - bytes_part) / (ranks - 1);
    struct lk_load even = scaled(load, even_time, even_bytes);
    struct lk_load surplus = scaled(load, time_part - even_time, bytes_part - even_bytes);
    lk_add_part(record->summary, use, -1, &even);
    lk_add_part(record->summary, use, slowest, &surplus);
}

static void take_record(const struct lk_record *record, const void *context)
{
    const struct plan *plan = context;
    struct lk_use *use = use_for(record, plan);
    if (!use)
        return;
    double own[LK_SUMS] = {0};
    for (size_t i = 0; i < plan->count; i++) {
        enum lk_sum sum = plan->columns[i].sum;
        double value = lk_amount(record, plan->columns[i].column);
        own[sum] += lk_or_zero(value);
        if (sum == LK_EXTENT || sum == LK_EXTENT + 1)
            use->sums[sum] = fmax(use->sums[sum], value);
        else
            lk_add_known(&use->sums[sum], value);
    }
    add_sizes(record, plan, use);
    struct lk_load load = {
        {own[LK_TIME], own[LK_TIME + 1]}, own[LK_METADATA_TIME], .bytes = {own[LK_BYTES], own[LK_BYTES + 1]}};
    struct lk_job_summary *job = &record->summary->jobs[record->job];
    job->uses[plan->interface] = true;
    if (record->rank < 0 && job->ranks > 1)
        share_out(record, plan, use, &load);
    else
        lk_add_part(record->summary, use, record->rank < 0 ? 0 : record->rank, &load);
}

enum lekha_status lk_read_file_records(struct lk_summary *summary)
{
    /* From the top down, so that a system call's row finds out at once whether anything lies above it. */
    const struct {
        const struct lekha_table *table;
        enum lk_interface interface;
    } tables[] = {
        {LK_TABLE(h5f), LK_HDF5},
        {LK_TABLE(h5d), LK_HDF5},
        {LK_TABLE(pnetcdf_file), LK_PNETCDF},
        {LK_TABLE(pnetcdf_var), LK_PNETCDF},
        {LK_TABLE(mpiio), LK_MPIIO},
        {LK_TABLE(dfs), LK_DFS},
        {LK_TABLE(daos), LK_DAOS},
        {LK_TABLE(posix), LK_POSIX},
        {LK_TABLE(stdio), LK_STDIO},
        {LK_TABLE(posix_streams), LK_STDIO},
    };
    enum lekha_status status = lk_layouts_load(&summary->evidence->layouts, summary->log);
    for (size_t i = 0; i < LK_COUNT_OF(tables) && status == LEKHA_OK; i++) {
        if (lekha_has_rows(summary->log, tables[i].table)) {
            struct plan plan = plan_for(tables[i].table, tables[i].interface);
            status = lk_each_record(summary, tables[i].table, take_record, &plan);
        }
    }
    return status;
}
