/*
 * Reads the tables of files, and counts each file's time and bytes once, though they passed through several layers.
 * This is the one definition of I/O time.
 */
#include "report/summary/aggregates.h"

#include <string.h>
#include <sys/param.h>

/* What one rank did in one use, beyond the use's `even`. It waits until it is known whether that use counts. */
struct rank_part {
    size_t use;
    int64_t rank;
    struct lk_load load;
};

static bool is_stream(enum lk_interface_id interface)
{
    return interface == LK_INTERFACE_STDIO;
}

/* The tables of these interfaces are read last, so that their rows can tell whether the file has any other use. */
static bool is_read_last(enum lk_interface_id interface)
{
    return interface == LK_INTERFACE_POSIX || is_stream(interface);
}

static bool has_use_read_earlier(const struct lk_job_file *file)
{
    for (enum lk_interface_id i = 0; i < LK_INTERFACE_COUNT; i++)
        if (file->uses[i] && !is_read_last(i))
            return true;
    return false;
}

static void add_to_rank(struct lk_summary *summary, const struct lk_file_use *use, int64_t number, struct lk_load load)
{
    const struct lk_job_file *file = lk_file_of(summary, use);
    struct lk_rank_load *rank = lk_rank_of(summary, file->job, number);
    if (!rank)
        return;
    rank->interface_seconds[use->interface] += lk_io_time(&load);
    if (!is_stream(use->interface) && use->interface != file->timed)
        load.transfer[LEKHA_READ] = load.transfer[LEKHA_WRITE] = load.metadata = 0;
    if (!is_stream(use->interface) && use->interface != file->counted)
        load.bytes[LEKHA_READ] = load.bytes[LEKHA_WRITE] = 0;
    if (!file->is_duplicate)
        lk_load_add(&rank->load, &load, 1);
}

/* Takes all that one rank did in the use. */
static void count_rank(struct lk_summary *summary, struct lk_file_use *use, int64_t rank, const struct lk_load *load)
{
    double time = lk_io_time(load) + lk_io_time(&use->even);
    double bytes = load->bytes[LEKHA_READ] + load->bytes[LEKHA_WRITE] + lk_both_directions(use->even.bytes);
    if (time > use->slowest.time || (!use->ranks && !use->slowest.time))
        use->slowest = (typeof(use->slowest)){rank, time, bytes};
    use->ranks++;
    for (int direction = 0; direction < LK_DIRECTIONS; direction++)
        use->active_ranks[direction] += load->bytes[direction] > 0;
    if (bytes > 0 && !use->is_summed) {
        use->workers++;
        use->workers_time += time;
    }
    add_to_rank(summary, use, rank, rank < 0 ? use->even : *load);
}

static void add_part(struct lk_summary *summary, struct lk_file_use *use, int64_t rank, const struct lk_load *load)
{
    /* Most rows are all that a rank did to a file that has no other layer, so nothing need be kept of them. */
    if (!use->is_summed && !lk_current_job(summary)->has_shared_ranks &&
        !has_use_read_earlier(lk_file_of(summary, use))) {
        count_rank(summary, use, rank, load);
        return;
    }
    struct rank_part fresh = {.use = (size_t)(use - LK_ITEMS(summary->file_uses, struct lk_file_use)), .rank = rank};
    struct rank_part *part =
        lk_map_entry(&summary->rank_parts, lk_key_pair(fresh.use, (uint64_t)rank), &fresh, sizeof fresh);
    if (lk_records_check(&summary->records, part))
        lk_load_add(&part->load, load, 1);
}

static struct lk_load scaled(const struct lk_load *load, double time, double bytes)
{
    return (struct lk_load){{load->transfer[LEKHA_READ] * time, load->transfer[LEKHA_WRITE] * time},
                            load->metadata * time,
                            .bytes = {load->bytes[LEKHA_READ] * bytes, load->bytes[LEKHA_WRITE] * bytes}};
}

/* As many ranks as would give this variance if they shared the bytes alike and the others had none. */
static double estimate_workers(double bytes, double variance, double ranks)
{
    double mean = bytes / ranks;
    return !bytes ? 0 : fmax(1, round(ranks * mean * mean / (mean * mean + lk_or_zero(variance))));
}

/* In a record of all ranks, the slowest rank gets what the record says of it, and the others share the rest alike. */
static void share_out(struct lk_summary *summary, const int *columns, struct lk_file_use *use,
                      const struct lk_load *load)
{
    struct lk_records *records = &summary->records;
    struct lk_job_summary *job = lk_current_job(summary);
    double ranks = (double)job->ranks, time = lk_io_time(load), bytes = lk_both_directions(load->bytes);
    int64_t slowest =
        columns[LK_ROLE_SLOWEST_RANK] < 0 ? -1 : lk_records_cell(records, columns[LK_ROLE_SLOWEST_RANK]).i;
    double time_share = time > 0 ? fmin(lk_amount(records, columns[LK_ROLE_SLOWEST_TIME]) / time, 1) : 0;
    double bytes_share = bytes > 0 ? fmin(lk_amount(records, columns[LK_ROLE_SLOWEST_BYTES]) / bytes, 1) : 0;
    double variance = lk_amount(records, columns[LK_ROLE_BYTES_VARIANCE]);
    use->is_summed = job->is_estimate = true;
    use->workers = fmax(use->workers, estimate_workers(bytes, variance, ranks));
    double even_time = 1 / ranks, even_bytes = 1 / ranks;
    if (slowest >= 0 && slowest < job->rank_limit && time_share > 1 / ranks) {
        bytes_share = bytes_share < 0 ? 1 / ranks : bytes_share;
        even_time = (1 - time_share) / (ranks - 1);
        even_bytes = (1 - bytes_share) / (ranks - 1);
        struct lk_load surplus = scaled(load, time_share - even_time, bytes_share - even_bytes);
        add_part(summary, use, slowest, &surplus);
    }
    struct lk_load even = scaled(load, even_time, even_bytes);
    lk_load_add(&use->even, &even, 1);
}

/* Adds a record to the totals of its use, and returns that use; NULL if memory ran out. */
static struct lk_file_use *add_to_use(struct lk_summary *summary, enum lk_interface_id interface,
                                      const struct lk_file_record *record)
{
    struct lk_job_file fresh = {summary->records.job_index, record->file, .timed = LK_INTERFACE_POSIX,
                                LK_INTERFACE_POSIX};
    struct lk_job_file *file = lk_map_entry(&summary->files, lk_key_pair(fresh.job, fresh.id), &fresh, sizeof fresh);
    struct lk_file_use *use = file ? lk_use_of(summary, file, interface) : NULL;
    if (use) {
        lk_measures_add(use->measures, record->measures);
    } else if (file && (use = lk_buffer_add(&summary->file_uses, NULL, sizeof *use))) {
        use->file = (size_t)(file - LK_MAP_ITEMS(summary->files, struct lk_job_file));
        use->interface = interface;
        use->slowest.rank = LK_UNKNOWN;
        memcpy(use->measures, record->measures, sizeof use->measures);
        file->uses[interface] = (uint32_t)LK_ITEM_COUNT(summary->file_uses, struct lk_file_use);
    }
    return use;
}

static void read_table(struct lk_summary *summary, const struct lk_file_table *table)
{
    struct lk_file_scan scan = {&summary->records, table, .sizes = summary->interfaces[table->interface].sizes};
    for (lk_file_scan_start(&scan); lk_file_scan_next(&scan);) {
        struct lk_file_use *use = add_to_use(summary, table->interface, &scan.record);
        lk_current_job(summary)->uses[table->interface] = true;
        if (!lk_records_check(&summary->records, use))
            continue;
        const double *measures = scan.record.measures;
        lk_note_file_span(summary, table->interface, measures);
        struct lk_load load = {.metadata = lk_or_zero(measures[LK_ROLE_METADATA_TIME])};
        for (int direction = 0; direction < LK_DIRECTIONS; direction++) {
            load.transfer[direction] = lk_or_zero(measures[LK_ROLE_READ_TIME + direction]);
            load.bytes[direction] = lk_or_zero(measures[LK_ROLE_BYTES_READ + direction]);
        }
        if (summary->records.rank < 0 && lk_current_job(summary)->ranks > 1)
            share_out(summary, scan.columns.of, use, &load);
        else
            add_part(summary, use, summary->records.rank < 0 ? 0 : summary->records.rank, &load);
    }
}

void lk_read_files(struct lk_summary *summary)
{
    for (int i = 0; i < LK_INTERFACE_COUNT; i++) {
        summary->interfaces[i].files = summary->interfaces[i].seconds = LK_UNKNOWN;
        lk_measures_clear(summary->interfaces[i].total.measures);
    }
    for (int is_last = false; is_last <= true; is_last++)
        for (size_t i = 0; i < LK_FILE_TABLE_COUNT; i++)
            if (is_read_last(lk_file_tables[i].interface) == is_last)
                read_table(summary, &lk_file_tables[i]);
    lk_read_lookups(summary);
    lk_renames_load(&summary->renames, &summary->records);
}

/*
 * The layer with the most time gives the file's time, and the lowest that has any bytes gives its bytes. A DFS file has
 * the id of its DAOS object. The job's other objects are DFS's directories, whose time is in the calls of DFS.
 * A folder that ADIOS2 or Zarr treats as one file counts through the files inside it.
 */
static void choose_layers(const struct lk_summary *summary, struct lk_job_file *file)
{
    const struct lk_job_summary *job = &summary->jobs[file->job];
    double longest = -1, bytes = 0;
    for (enum lk_io_layer layer = LK_IO_LAYER_SYSTEM; layer < LK_IO_LAYER_COUNT; layer++) {
        for (enum lk_interface_id i = 0; i < LK_INTERFACE_COUNT; i++) {
            const struct lk_file_use *use = lk_use_of(summary, file, i);
            if (!use || lk_interfaces[i].layer != layer || use->measures[LK_ROLE_IN_OTHER_FILES] > 0)
                continue;
            double own_bytes = lk_both_directions(&use->measures[LK_ROLE_BYTES_READ]);
            if (longest < 0 || ((!bytes || job->lacks_system_calls) && own_bytes > bytes)) {
                bytes = own_bytes;
                file->counted = i;
            }
            if (lk_use_time(use) > longest) {
                longest = lk_use_time(use);
                file->timed = i;
            }
        }
    }
    file->is_duplicate =
        (longest < 0 && !file->uses[LK_INTERFACE_STDIO]) ||
        (file->uses[LK_INTERFACE_DAOS] && !file->uses[LK_INTERFACE_DFS] && job->uses[LK_INTERFACE_DFS]);
}

static bool is_timed(const struct lk_file_use *use)
{
    const double *measures = use->measures;
    return measures[LK_ROLE_READ_TIME] >= 0 || measures[LK_ROLE_WRITE_TIME] >= 0 ||
           measures[LK_ROLE_METADATA_TIME] >= 0;
}

static void finish_use(struct lk_summary *summary, struct lk_file_use *use)
{
    struct lk_job_summary *job = &summary->jobs[lk_file_of(summary, use)->job];
    struct lk_interface_summary *interface = &summary->interfaces[use->interface];
    if (use->is_summed) {
        count_rank(summary, use, LK_UNKNOWN, &(struct lk_load){0});
        use->ranks = (double)job->ranks;
        use->workers_time = fmin(lk_use_time(use), use->workers * use->slowest.time);
        for (int direction = 0; direction < LK_DIRECTIONS; direction++)
            use->active_ranks[direction] = use->measures[LK_ROLE_BYTES_READ + direction] ? LK_UNKNOWN : 0;
    }
    job->has_io_time |= is_timed(use);
    job->has_bytes |= use->measures[LK_ROLE_BYTES_READ] >= 0 || use->measures[LK_ROLE_BYTES_WRITTEN] >= 0;
    if (use->interface == LK_INTERFACE_POSIX)
        *(use->ranks > 1 ? &job->has_shared_files : &job->has_own_files) = true;
    lk_add_known(&interface->seconds, is_timed(use) ? 0 : LK_UNKNOWN);
    lk_add_known(&interface->files, 1);
    lk_measures_add(interface->total.measures, use->measures);
}

/* The uses of a file that count, in the order of their interfaces. */
struct counted_uses {
    const struct lk_file_use *uses[2];
    size_t count;
};

/* That of streams counts beside the `chosen` one. */
static inline struct counted_uses counted_uses(const struct lk_summary *summary, const struct lk_job_file *file,
                                               enum lk_interface_id chosen)
{
    const enum lk_interface_id interfaces[] = {MIN(chosen, LK_INTERFACE_STDIO), MAX(chosen, LK_INTERFACE_STDIO)};
    struct counted_uses counted = {0};
    for (size_t i = 0; i < LK_COUNT_OF(interfaces); i++)
        if (file->uses[interfaces[i]])
            counted.uses[counted.count++] = lk_use_of(summary, file, interfaces[i]);
    return counted;
}

double lk_file_measure(const struct lk_summary *summary, const struct lk_job_file *file, enum lk_role role)
{
    struct counted_uses counted = counted_uses(summary, file, file->counted);
    double sum = LK_UNKNOWN;
    for (size_t i = 0; i < counted.count; i++)
        lk_add_known(&sum, counted.uses[i]->measures[role]);
    return sum;
}

/* The times of a stream and of other calls add up only if the same rank was the slowest in both. */
struct lk_item lk_file_item(const struct lk_summary *summary, const struct lk_job_file *file)
{
    struct lk_item item = {.job = file->job,
                           .id = file->id,
                           .seconds = LK_UNKNOWN,
                           LK_UNKNOWN,
                           LK_UNKNOWN,
                           {LK_UNKNOWN, LK_UNKNOWN},
                           .metadata_calls = LK_UNKNOWN};
    struct counted_uses timed = counted_uses(summary, file, file->timed);
    const struct lk_file_use *before = NULL;
    for (size_t i = 0; i < timed.count; i++) {
        const struct lk_file_use *use = timed.uses[i];
        item.ranks = fmax(item.ranks, use->ranks);
        if (!is_timed(use))
            continue;
        item.last_rank = use->slowest.time > item.seconds ? use->slowest.rank : item.last_rank;
        item.seconds = before && before->slowest.rank == use->slowest.rank ? item.seconds + use->slowest.time
                                                                           : fmax(item.seconds, use->slowest.time);
        lk_add_known(&item.total_seconds, lk_use_time(use));
        before = use;
    }
    struct counted_uses counted = counted_uses(summary, file, file->counted);
    for (size_t i = 0; i < counted.count; i++) {
        const struct lk_file_use *use = counted.uses[i];
        item.ranks = fmax(item.ranks, use->ranks);
        lk_add_known(&item.metadata_calls, lk_metadata_calls(use->measures));
        for (int direction = 0; direction < LK_DIRECTIONS; direction++) {
            double *active = &item.active_ranks[direction], own = use->active_ranks[direction];
            *active = *active >= 0 && own >= 0 ? fmax(*active, own) : LK_UNKNOWN;
            lk_add_known(&item.calls, use->measures[LK_ROLE_READS + direction]);
            lk_add_known(&item.bytes[direction], use->measures[LK_ROLE_BYTES_READ + direction]);
        }
    }
    return item;
}

void lk_count_files_once(struct lk_summary *summary)
{
    LK_EACH(struct lk_job_file, file, summary->files.items)
        choose_layers(summary, file);
    LK_EACH(const struct rank_part, part, summary->rank_parts.items)
        count_rank(summary, &LK_ITEMS(summary->file_uses, struct lk_file_use)[part->use], part->rank, &part->load);
    lk_map_free(&summary->rank_parts);
    LK_EACH(struct lk_file_use, use, summary->file_uses)
        finish_use(summary, use);
    lk_add_files_to_activity(summary);
}
