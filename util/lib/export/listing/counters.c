/* The listing of lekha-parser: which tables it shows, and in what order. */
#include "export/listing/lines.h"

#include "query/catalog.h"
#include "query/views.h"

enum { BANNER_STARS = 55 };

/* Darshan's modules, in its order. */
static const struct lk_section modules[] = {
    {LK_TABLE(posix), .last_counter = "f_variance_rank_bytes", .has_summaries = true},
    {LK_TABLE(mpiio), .last_counter = "f_variance_rank_bytes", .has_summaries = true},
    {LK_TABLE(h5f), .last_counter = "f_meta_time"},
    {LK_TABLE(h5d), .last_counter = "file_rec_id"},
    {LK_TABLE(pnetcdf_file), .last_counter = "f_wait_time"},
    {LK_TABLE(pnetcdf_var), .last_counter = "file_rec_id"},
    {LK_TABLE(bgq), .last_counter = "f_timestamp"},
    {LK_TABLE(lustre), .print = lk_print_lustre},
    {LK_TABLE(stdio), .last_counter = "f_variance_rank_bytes", .has_summaries = true},
    {LK_TABLE(mdhim), .print = lk_print_mdhim, .companion = LK_TABLE(mdhim_servers)},
    {LK_TABLE(apxc), .print = lk_print_apxc, .companion = LK_TABLE(apxc_job)},
    {LK_TABLE(apmpi), .prefix = "", .print = lk_print_apmpi, .companion = LK_TABLE(apmpi_job)},
    {LK_TABLE(heatmap), .print = lk_print_heatmaps},
    {LK_TABLE(dfs), .last_counter = "f_slowest_rank_time", .has_summaries = true},
    {LK_TABLE(daos), .last_counter = "f_slowest_rank_time", .has_summaries = true},
    {LK_TABLE(cp), .last_counter = "size_at_open"},
};

static bool is_our_own(const struct lekha_table *table)
{
    for (size_t i = 0; i < LK_COUNT_OF(modules); i++)
        if (table == modules[i].table || table == modules[i].companion)
            return false;
    return table->kind == LK_RECORDS && table != LK_TABLE(dxt_records);
}

static bool has_rows(const struct lekha_log *log, const struct lk_section *section)
{
    return lekha_has_rows(log, section->table) || (section->companion && lekha_has_rows(log, section->companion));
}

/* Darshan 2 stores the mount with each record. The first record of a file counts. */
static void load_old_mounts(struct lk_listing *listing)
{
    static const struct lk_group_query query =
        LK_QUERY(cp, LK_FIELD(cp, id, KEY), LK_FIELD(cp, mount_point, NONE), LK_FIELD(cp, fs_type, NONE));
    lk_listing_check(listing, lk_group_by(listing->log, &query, &listing->old_mounts));
}

static void print_section(struct lk_listing *listing, const struct lk_section *section)
{
    lk_listing_banner(listing, lk_section_name(section).text, BANNER_STARS);
    if (!has_rows(listing->log, section))
        return;
    if (listing->options->base) {
        lk_text_format(&listing->text, "\n# %s.\n", section->table->meaning);
        lk_text_string(&listing->text,
                       "\n#<module>\t<rank>\t<record id>\t<counter>\t<value>\t<file name>\t<mount pt>\t<fs type>\n");
    }
    (section->has_summaries ? lk_print_summaries : section->print ?: lk_print_records)(listing, section);
}

/* Darshan's parser mentions a trace only if all of it was lost. */
static void print_lost_traces(struct lk_listing *listing)
{
    for (int layer = 0; layer < LK_DXT_LAYER_COUNT; layer++) {
        const struct lk_modules_row *entry = lk_module_find(&listing->log->catalog, lk_dxt_layers[layer].trace_module);
        if (entry && entry->incomplete > 0 && entry->stored_size == 0)
            lk_listing_banner(listing, entry->module, BANNER_STARS);
    }
}

static void print_modules(struct lk_listing *listing)
{
    for (size_t i = 0; i < LK_COUNT_OF(modules) && lk_listing_is_ok(listing); i++) {
        const struct lk_section *section = &modules[i];
        if ((has_rows(listing->log, section) || lk_listing_expects(listing, section->table->module)) &&
            (listing->options->base || section->has_summaries))
            print_section(listing, section);
        if (section->table == LK_TABLE(stdio))
            print_lost_traces(listing);
    }
}

static void print_process_metadata(struct lk_listing *listing)
{
    const struct lk_catalog *catalog = &listing->log->catalog;
    LK_EACH_ROW(catalog, metadata, entry) {
        if (entry->process >= 0)
            lk_listing_comment(listing, "process %lld, thread %lld: %s = %s", (long long)entry->process,
                               (long long)entry->thread, entry->key ?: "", entry->value ?: "");
    }
}

/* A table that the selection names is shown without --extra. */
static void print_own_tables(struct lk_listing *listing, const struct lk_selection *selection)
{
    for (size_t i = 0; i < LK_TABLE_COUNT && lk_listing_is_ok(listing); i++) {
        const struct lekha_table *table = &lk_tables[i];
        if (!is_our_own(table) || !lekha_has_rows(listing->log, table))
            continue;
        if (listing->options->extra || selection->has_modules)
            print_section(listing, &(struct lk_section){.table = table});
        else
            lk_text_format(&listing->text, "\n# --extra also prints the table %s: %s.\n", table->name, table->meaning);
    }
    if (listing->options->extra && !selection->has_modules && lekha_has_rows(listing->log, LK_TABLE(processes))) {
        print_section(listing, &(struct lk_section){LK_TABLE(processes), .prefix = "PROCESS_"});
        print_process_metadata(listing);
    }
}

/* Shared files are reduced to rank -1 only if that rank is selected; otherwise each rank shows its own part. */
static enum lekha_status open_views(struct lekha_log **log, const struct lk_selection *selection, bool per_rank)
{
    bool keeps_shared = !selection->ranks.size;
    LK_EACH(const struct lk_rank_range, range, selection->ranks)
        keeps_shared |= range->first < 0;
    bool reduces = !per_rank && keeps_shared;
    return lk_reduce(log, reduces ? LK_REDUCE_MPI : LK_REDUCE_PER_RANK) ?: lk_select(log, selection);
}

enum lekha_status lk_list_counters(struct lekha_log **log, const struct lk_selection *selection,
                                   const struct lk_counter_options *options)
{
    struct lk_listing *listing = open_views(log, selection, options->per_rank) ? NULL : lk_listing_open(log);
    if (!listing)
        return (*log)->error.status;
    listing->options = options;
    if (!lk_buffer_room(&listing->separator, LK_LINE_CAPACITY)) {
        lk_listing_no_memory(listing);
        return lk_listing_close(listing);
    }
    if (options->base) {
        lk_text_string(&listing->text,
                       "\n# Each line below is one counter of one record, in tab-separated fields.\n"
                       "# Rank -1 stands for all ranks together, and a value of -1 was not recorded.\n"
                       "# Times are seconds; timestamps count from the job's start, and 0 means never.\n");
        load_old_mounts(listing);
    }
    if (options->base || options->total || options->file || options->perf || options->file_list ||
        options->file_list_detailed)
        print_modules(listing);
    if (options->base || options->mpi)
        lk_print_communication(listing);
    if (options->base)
        print_own_tables(listing, selection);
    if (options->base || options->regions)
        lk_print_annotations(listing);
    if (!memchr((*log)->has_rows, true, sizeof(*log)->has_rows))
        lk_text_string(&listing->text, "\n# no module data available.\n");
    return lk_listing_close(listing);
}
