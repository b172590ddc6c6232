/* Counts each file's time and bytes once, though they passed through several interfaces. */
#include "report/summary/evidence.h"

/* What one rank did in one use, beyond the use's `even`. */
struct part {
    size_t use;
    int64_t rank;
    struct lk_load load;
};

/* From the bottom up. The system calls beneath a stream are out of any profiler's sight, so streams stand apart. */
static const enum lk_interface stack[] = {LK_POSIX, LK_DFS, LK_DAOS, LK_MPIIO, LK_HDF5, LK_PNETCDF};

static struct lk_file *file_of(const struct lk_evidence *evidence, const struct lk_use *use)
{
    return &LK_ITEMS(evidence->files, struct lk_file)[use->file];
}

/* DAOS's objects have ids of their own, but repeat what went through DFS. */
static bool is_hidden(const struct lk_summary *summary, const struct lk_file *file)
{
    return file->uses[LK_DAOS] && summary->jobs[file->job].uses[LK_DFS];
}

static void charge(struct lk_summary *summary, const struct lk_use *use, int64_t number, const struct lk_load *load)
{
    const struct lk_file *file = file_of(summary->evidence, use);
    struct lk_rank *rank = lk_rank_of(summary, file->job, number);
    if (!rank)
        return;
    rank->seconds[use->interface] += lk_io_time(load);
    if (is_hidden(summary, file))
        return;
    struct lk_load counted = {0};
    if (use->interface == LK_STDIO || use->interface == file->timed)
        counted = (struct lk_load){{load->transfer[0], load->transfer[1]}, .metadata = load->metadata};
    for (int side = 0; side < LK_SIDES && (use->interface == LK_STDIO || use->interface == file->counted); side++)
        counted.bytes[side] = load->bytes[side];
    lk_load_add(&rank->load, &counted, 1);
}

static void compare_rank(struct lk_use *use, int64_t rank, const struct lk_load *load)
{
    double time = lk_io_time(load) + lk_io_time(&use->even);
    double bytes = load->bytes[0] + load->bytes[1] + lk_both_sides(use->even.bytes);
    use->most_bytes = fmax(use->most_bytes, bytes);
    if (time > use->slowest.time || (!use->ranks && !use->slowest.time))
        use->slowest = (typeof(use->slowest)){rank, time, bytes};
    use->ranks++;
    for (int side = 0; side < LK_SIDES; side++)
        use->movers[side] += load->bytes[side] > 0;
    if (bytes > 0 && !use->is_summed) {
        use->workers++;
        use->workers_time += time;
    }
}

static bool has_upper_layer(const struct lk_file *file)
{
    for (size_t i = 1; i < LK_COUNT_OF(stack); i++)
        if (file->uses[stack[i]])
            return true;
    return false;
}

void lk_add_part(struct lk_summary *summary, struct lk_use *use, int64_t rank, const struct lk_load *load)
{
    struct lk_evidence *evidence = summary->evidence;
    const struct lk_file *file = file_of(evidence, use);
    if (rank < 0) {
        lk_load_add(&use->even, load, 1);
    } else if (use->is_summed || has_upper_layer(file) || evidence->jobs[file->job].shares_ranks) {
        struct part fresh = {.use = (size_t)(use - LK_ITEMS(evidence->uses, struct lk_use)), .rank = rank};
        struct part *part = lk_entry(evidence, &evidence->part_numbers, &evidence->parts,
                                     lk_key_pair(fresh.use, (uint64_t)rank), &fresh, sizeof fresh);
        if (part)
            lk_load_add(&part->load, load, 1);
    } else {
        /* Most rows: all that a rank did to a file that has no other layer, so nothing need be kept. */
        compare_rank(use, rank, load);
        charge(summary, use, rank, load);
    }
}

static void choose_layers(const struct lk_evidence *evidence, struct lk_file *file)
{
    double longest = -1, bytes = 0;
    for (size_t i = 0; i < LK_COUNT_OF(stack); i++) {
        const struct lk_use *use = lk_use_of(evidence, file, stack[i]);
        bool may_be_short = !bytes || evidence->jobs[file->job].lacks_system_calls;
        if (use && (longest < 0 || (may_be_short && lk_both_sides(&use->sums[LK_BYTES]) > bytes))) {
            bytes = lk_both_sides(&use->sums[LK_BYTES]);
            file->counted = stack[i];
        }
        if (use && lk_use_time(use) > longest) {
            longest = lk_use_time(use);
            file->timed = stack[i];
        }
    }
}

static bool is_timed(const struct lk_use *use)
{
    return use->sums[LK_TIME] >= 0 || use->sums[LK_TIME + 1] >= 0 || use->sums[LK_METADATA_TIME] >= 0;
}

static void add_habits(struct lk_habits *habits, const struct lk_use *use)
{
    const double *sums = use->sums;
    double calls = lk_both_sides(&sums[LK_CALLS]);
    if (use->interface == LK_POSIX) {
        lk_add_known(&habits->calls, calls);
        lk_add_known(&habits->sequential, sums[LK_SEQUENTIAL]);
        lk_add_known(&habits->sequential, sums[LK_SEQUENTIAL + 1]);
        lk_add_known(&habits->unaligned_in_file, sums[LK_UNALIGNED]);
        lk_add_known(&habits->unaligned_in_memory, sums[LK_UNALIGNED_IN_MEMORY]);
    } else if (use->interface == LK_MPIIO) {
        lk_add_known(&habits->mpiio_calls, calls);
        lk_add_known(&habits->collective, sums[LK_COLLECTIVE]);
        lk_add_known(&habits->nonblocking, sums[LK_NONBLOCKING]);
    }
}

static void settle_use(struct lk_summary *summary, struct lk_use *use)
{
    struct lk_job_summary *job = &summary->jobs[file_of(summary->evidence, use)->job];
    if (use->is_summed) {
        charge(summary, use, -1, &use->even);
        compare_rank(use, LK_UNKNOWN, &(struct lk_load){0});
        use->ranks = (double)job->ranks;
        use->workers_time = fmin(lk_use_time(use), use->workers * use->slowest.time);
        for (int side = 0; side < LK_SIDES; side++)
            use->movers[side] = use->sums[LK_BYTES + side] ? LK_UNKNOWN : 0;
    }
    if (is_timed(use))
        lk_add_known(&summary->interfaces[use->interface].seconds, 0);
    job->has_io_time |= is_timed(use);
    job->has_bytes |= use->sums[LK_BYTES] >= 0 || use->sums[LK_BYTES + 1] >= 0;
    if (use->interface == LK_POSIX)
        *(use->ranks > 1 ? &job->has_shared_files : &job->has_own_files) = true;

    struct lk_interface_use *total = &summary->interfaces[use->interface];
    lk_add_known(&total->files, 1);
    lk_add_known(&total->metadata_calls, use->sums[LK_METADATA_CALLS]);
    lk_add_known(&total->metadata_calls, use->sums[LK_OPENS]);
    for (int side = 0; side < LK_SIDES; side++) {
        lk_add_known(&total->calls[side], use->sums[LK_CALLS + side]);
        lk_add_known(&total->bytes[side], use->sums[LK_BYTES + side]);
    }
    add_habits(&summary->habits, use);
}

static void add_time(struct lk_item *item, const struct lk_use *use)
{
    if (use && is_timed(use)) {
        lk_add_known(&item->seconds, use->slowest.time);
        lk_add_known(&item->total_seconds, lk_use_time(use));
    }
    item->ranks = fmax(item->ranks, use ? use->ranks : 0);
}

static void add_bytes(struct lk_item *item, const struct lk_use *use)
{
    if (!use)
        return;
    lk_add_known(&item->metadata_calls, use->sums[LK_OPENS]);
    lk_add_known(&item->metadata_calls, use->sums[LK_METADATA_CALLS]);
    for (int side = 0; side < LK_SIDES; side++) {
        lk_add_known(&item->calls, use->sums[LK_CALLS + side]);
        lk_add_known(&item->bytes[side], use->sums[LK_BYTES + side]);
        bool is_known = use->movers[side] >= 0 && item->movers[side] >= 0;
        item->movers[side] = is_known ? fmax(item->movers[side], use->movers[side]) : LK_UNKNOWN;
    }
    item->ranks = fmax(item->ranks, use->ranks);
}

static void list_file(struct lk_summary *summary, const struct lk_file *file)
{
    const struct lk_evidence *evidence = summary->evidence;
    const struct lk_use *stream = lk_use_of(evidence, file, LK_STDIO), *timed = lk_use_of(evidence, file, file->timed);
    struct lk_item item = {lk_summary_name(summary, file->id), .seconds = LK_UNKNOWN,
                           .total_seconds = LK_UNKNOWN,        .calls = LK_UNKNOWN,
                           .bytes = {LK_UNKNOWN, LK_UNKNOWN},  .metadata_calls = LK_UNKNOWN};
    add_time(&item, timed);
    add_time(&item, stream);
    if (timed && stream && item.seconds > 0 && timed->slowest.rank != stream->slowest.rank)
        item.seconds = fmax(timed->slowest.time, stream->slowest.time);
    add_bytes(&item, lk_use_of(evidence, file, file->counted));
    add_bytes(&item, stream);
    lk_add_item(summary, LK_FILES, file->job, file->id, item);
}

void lk_settle_files(struct lk_summary *summary)
{
    struct lk_evidence *evidence = summary->evidence;
    LK_EACH(struct lk_file, file, evidence->files)
        choose_layers(evidence, file);
    LK_EACH(struct part, part, evidence->parts) {
        struct lk_use *use = &LK_ITEMS(evidence->uses, struct lk_use)[part->use];
        compare_rank(use, part->rank, &part->load);
        charge(summary, use, part->rank, &part->load);
    }
    lk_buffer_free(&evidence->parts);
    lk_index_free(&evidence->part_numbers);
    LK_EACH(struct lk_use, use, evidence->uses)
        settle_use(summary, use);
    LK_EACH(struct lk_file, file, evidence->files)
        if (!is_hidden(summary, file))
            list_file(summary, file);
}
