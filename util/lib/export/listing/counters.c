/* The listing of lekha-parser: which tables it shows, and in what order. */
#include "export/listing/lines.h"

#include "model/rows.h"
#include "query/catalog/modules.h"
#include "query/views/reduce.h"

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

static const char *keep_text(struct lk_lines *lines, const char *text)
{
    const char *copy = text ? lk_arena_text(&lines->texts, text, strlen(text)) : NULL;
    if (text && !copy)
        lk_lines_note(lines, lk_no_memory(&lines->page->log->error));
    return copy;
}

static void load_old_mounts(struct lk_lines *lines)
{
    struct lk_rows rows = {.scan = lekha_scan_open(lines->page->log, LK_TABLE(cp))};
    for (struct lk_cp_row row; lk_lines_go_on(lines) && lk_rows_next(&rows, &row);) {
        if (LK_MAP_FIND(lines->old_mounts, struct lk_mounts_row, row.id))
            continue;
        struct lk_mounts_row mount = {0, keep_text(lines, row.mount_point), keep_text(lines, row.fs_type)};
        if (!lk_map_entry(&lines->old_mounts, row.id, &mount, sizeof mount))
            lk_lines_note(lines, lk_no_memory(&lines->page->log->error));
    }
    lk_lines_note(lines, lekha_scan_close(rows.scan));
}

static void print_section(struct lk_lines *lines, const struct lk_section *section)
{
    struct lk_page *page = lines->page;
    lk_page_banner(page, lk_section_name(section).text, BANNER_STARS);
    if (!has_rows(page->log, section))
        return;
    if (lines->options->base) {
        lk_text_format(&page->text, "\n# %s.\n", section->table->meaning);
        lk_text_string(&page->text,
                       "\n#<module>\t<rank>\t<record id>\t<counter>\t<value>\t<file name>\t<mount pt>\t<fs type>\n");
    }
    (section->has_summaries ? lk_print_summaries : section->print ?: lk_print_records)(lines, section);
}

/* Darshan's parser mentions a trace only if all of it was lost. */
static void print_lost_traces(struct lk_page *page)
{
    for (int layer = 0; layer < LK_LAYER_COUNT; layer++) {
        const struct lk_modules_row *entry = lk_module_find(&page->log->catalog, lk_layers[layer].trace_module);
        if (entry && entry->incomplete > 0 && entry->stored_size == 0)
            lk_page_banner(page, entry->module, BANNER_STARS);
    }
}

static void print_modules(struct lk_lines *lines)
{
    struct lk_page *page = lines->page;
    for (size_t i = 0; i < LK_COUNT_OF(modules) && lk_lines_go_on(lines); i++) {
        const struct lk_section *section = &modules[i];
        if ((has_rows(page->log, section) || lk_page_expects(page, section->table->module)) &&
            (lines->options->base || section->has_summaries))
            print_section(lines, section);
        if (section->table == LK_TABLE(stdio))
            print_lost_traces(page);
    }
}

static void print_process_metadata(struct lk_page *page)
{
    const struct lk_catalog *catalog = &page->log->catalog;
    for (size_t i = 0; i < LK_CATALOG_COUNT(catalog, metadata); i++) {
        const struct lk_metadata_row *entry = &LK_CATALOG_ROWS(catalog, metadata)[i];
        if (entry->process >= 0)
            lk_page_comment(page, "process %lld, thread %lld: %s = %s", (long long)entry->process,
                            (long long)entry->thread, entry->key ?: "", entry->value ?: "");
    }
}

/* A table that the selection names is shown without --extra. */
static void print_own_tables(struct lk_lines *lines, const struct lk_selection *selection)
{
    struct lk_page *page = lines->page;
    for (size_t i = 0; i < LK_TABLE_COUNT && lk_lines_go_on(lines); i++) {
        const struct lekha_table *table = &lk_tables[i];
        if (!is_our_own(table) || !lekha_has_rows(page->log, table))
            continue;
        if (lines->options->extra || selection->has_modules)
            print_section(lines, &(struct lk_section){.table = table});
        else
            lk_text_format(&page->text, "\n# --extra also prints the table %s: %s.\n", table->name, table->meaning);
    }
    if (lines->options->extra && !selection->has_modules && lekha_has_rows(page->log, LK_TABLE(processes))) {
        print_section(lines, &(struct lk_section){LK_TABLE(processes), .prefix = "PROCESS_"});
        print_process_metadata(page);
    }
}

static bool has_any_rows(const struct lekha_log *log)
{
    return memchr(log->has_rows, true, sizeof log->has_rows);
}

/* A chosen rank is shown with its own part of a shared file, unless rank -1 is chosen too. */
static enum lekha_status open_views(struct lekha_log **log, const struct lk_selection *selection, bool per_rank)
{
    bool reduces = !per_rank && lk_selection_has_rank(selection, -1);
    return lk_reduce(log, reduces ? LK_REDUCE_MPI : LK_REDUCE_PER_RANK) ?: lk_select(log, selection);
}

enum lekha_status lk_list_counters(struct lekha_log **log, const struct lk_selection *selection,
                                   const struct lk_counter_options *options)
{
    struct lk_page *page = open_views(log, selection, options->per_rank) == LEKHA_OK ? lk_page_open(log) : NULL;
    if (!page)
        return (*log)->error.status;
    struct lk_lines lines = {.page = page, .options = options};
    if (!lk_buffer_room(&lines.separator, LK_LINE_CAPACITY))
        return lk_page_close(page, lk_no_memory(&page->log->error));
    if (options->base) {
        lk_text_string(&page->text, "\n# Each line below is one counter of one record, in tab-separated fields.\n"
                                    "# Rank -1 stands for all ranks together, and a value of -1 was not recorded.\n"
                                    "# Times are seconds; timestamps count from the job's start, and 0 means never.\n");
        load_old_mounts(&lines);
    }
    if (options->base || options->total || options->file || options->perf || options->file_list ||
        options->file_list_detailed)
        print_modules(&lines);
    if (options->base || options->mpi)
        lk_print_communication(&lines);
    if (options->base)
        print_own_tables(&lines, selection);
    if (options->base || options->regions)
        lk_print_annotations(&lines);
    if (!has_any_rows(*log))
        lk_text_string(&page->text, "\n# no module data available.\n");
    lk_buffer_free(&lines.separator);
    lk_map_free(&lines.old_mounts);
    lk_arena_free(&lines.texts);
    return lk_page_close(page, lines.status);
}
