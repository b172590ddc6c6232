/* The modules whose lines are not just the columns of a table. */
#include "write/listing/lines.h"

#include "analysis/layouts.h"
#include "model/rows.h"

#include <inttypes.h>
#include <sys/param.h>

enum { MOST_BINS = 1 << 20, FLAGS_SIZE = 128 };

struct bin {
    int64_t number, bytes[2]; /* Read and written. */
};

static void print_heatmap(struct lk_lines *lines, const struct lk_heatmap_row *last, const struct lk_buffer *stored)
{
    static const struct lk_label labels[] = {{"HEATMAP_READ_BIN_", 17}, {"HEATMAP_WRITE_BIN_", 18}};
    if (last->bins > MOST_BINS || last->bin >= MOST_BINS) {
        lk_log_damage(lines->page->log, "a heatmap of rank %" PRId64 " has more than %d bins, and is left out",
                      last->rank, MOST_BINS);
        return;
    }
    lk_lines_begin(lines, "HEATMAP", last->rank, last->id);
    lk_lines_number(lines, LK_LABEL("HEATMAP_F_BIN_WIDTH_SECONDS"), LEKHA_F64, (union lk_cell){.f = last->bin_width});
    const struct bin *bins = LK_ITEMS(*stored, struct bin);
    size_t count = LK_ITEM_COUNT(*stored, struct bin);
    for (size_t way = 0; way < LK_COUNT_OF(labels); way++) {
        size_t next = 0;
        for (int64_t bin = 0; bin < MAX(last->bins, last->bin + 1); bin++)
            lk_lines_element(lines, &labels[way], bin,
                             next < count && bins[next].number == bin ? bins[next++].bytes[way] : 0);
    }
}

static bool continues_heatmap(const struct lk_heatmap_row *last, const struct lk_heatmap_row *row)
{
    return row->bin > last->bin && row->id == last->id && row->rank == last->rank && row->process == last->process &&
           row->bin_width == last->bin_width;
}

void lk_print_heatmaps(struct lk_lines *lines, const struct lk_section *section)
{
    struct lk_rows rows = {.scan = lekha_scan_open(lines->page->log, section->table)};
    struct lk_buffer bins = {0};
    struct lk_heatmap_row row, last;
    bool has_map = false;
    while (lk_lines_go_on(lines) && lk_rows_next(&rows, &row)) {
        if (has_map && !continues_heatmap(&last, &row)) {
            print_heatmap(lines, &last, &bins);
            bins.size = 0;
        }
        struct bin bin = {row.bin, {row.bytes_read, row.bytes_written}};
        if (row.bin >= 0 && row.bin < MOST_BINS && !lk_buffer_add(&bins, &bin, sizeof bin))
            lk_lines_note(lines, lk_no_memory(&lines->page->log->error));
        last = row;
        has_map = true;
    }
    if (has_map)
        print_heatmap(lines, &last, &bins);
    lk_buffer_free(&bins);
    lk_lines_note(lines, lekha_scan_close(rows.scan));
}

static const char *pattern_name(int64_t pattern)
{
    switch (pattern) {
    case 0: return "raid0";
    case 2: return "mdt";
    case 4: return "raid0,overstriped";
    case 8: return "foreign";
    default: return "N/A";
    }
}

static const char *flag_names(int64_t flags, char names[static FLAGS_SIZE])
{
    static const char *const words[] = {"stale",     "prefrd", "prefwr",   "offline", "init",    "nosync",
                                        "extension", "parity", "compress", "partial", "nocompr", "neg"};
    char *at = names;
    for (size_t bit = 0; bit < LK_COUNT_OF(words); bit++)
        if (flags >> bit & 1)
            at = stpcpy(stpcpy(at, at == names ? "" : ","), words[bit]);
    return flags == -1 ? "N/A" : at == names ? "0" : names;
}

/* `label` holds LUSTRE_COMPi_ in its first `stem` bytes. */
static const struct lk_label *ending_in(struct lk_label *label, size_t stem, const char *word)
{
    label->length = (size_t)(stpcpy(label->text + stem, word) - label->text);
    return label;
}

/* Leaves in `label` the start of the names of the component's targets. */
static void print_component(struct lk_lines *lines, const struct lk_lustre_row *row, struct lk_label *label)
{
    char flags[FLAGS_SIZE], number[LK_NUMBER_ROOM];
    *lk_put_i64(number, row->component) = '\0';
    size_t stem = (size_t)(stpcpy(stpcpy(stpcpy(label->text, "LUSTRE_COMP"), number), "_") - label->text);
    lk_lines_integer(lines, ending_in(label, stem, "STRIPE_SIZE"), row->stripe_size);
    lk_lines_integer(lines, ending_in(label, stem, "STRIPE_COUNT"), row->stripe_count);
    lk_lines_text(lines, ending_in(label, stem, "STRIPE_PATTERN"), pattern_name(row->stripe_pattern));
    lk_lines_text(lines, ending_in(label, stem, "FLAGS"), flag_names(row->flags, flags));
    lk_lines_integer(lines, ending_in(label, stem, "EXT_START"), row->ext_start);
    lk_lines_integer(lines, ending_in(label, stem, "EXT_END"), row->ext_end);
    lk_lines_integer(lines, ending_in(label, stem, "MIRROR_ID"), row->mirror_id);
    lk_lines_text(lines, ending_in(label, stem, "POOL_NAME"),
                  row->pool_name && *row->pool_name ? row->pool_name : "N/A");
    ending_in(label, stem, "OST_ID_");
}

static void begin_layout(struct lk_lines *lines, const struct lk_lustre_row *row)
{
    lk_lines_begin(lines, "LUSTRE", row->rank, row->id);
    lk_lines_integer(lines, LK_LABEL("LUSTRE_NUM_COMPONENTS"), row->num_components);
    lk_lines_integer(lines, LK_LABEL("LUSTRE_NUM_STRIPES"), row->num_stripes);
    if (lines->options->extra) {
        lk_lines_integer(lines, LK_LABEL("LUSTRE_OSTS"), row->osts);
        lk_lines_integer(lines, LK_LABEL("LUSTRE_MDTS"), row->mdts);
        lk_lines_integer(lines, LK_LABEL("LUSTRE_STRIPE_OFFSET"), row->stripe_offset);
    }
}

void lk_print_lustre(struct lk_lines *lines, const struct lk_section *section)
{
    struct lk_rows rows = {.scan = lekha_scan_open(lines->page->log, section->table)};
    struct lk_label targets = {0};
    struct lk_lustre_row row, last = {0};
    /* After damage a record may lack its first rows. */
    for (bool is_first = true; lk_lines_go_on(lines) && lk_rows_next(&rows, &row); is_first = false, last = row) {
        bool is_new = is_first || lk_lustre_begins_record(&row) || row.id != last.id || row.rank != last.rank;
        if (is_new)
            begin_layout(lines, &row);
        if (row.component >= 1 && (is_new || lk_lustre_begins_component(&row) || row.component != last.component))
            print_component(lines, &row, &targets);
        if (row.component >= 1 && row.stripe >= 0)
            lk_lines_element(lines, &targets, row.stripe, row.ost_id);
    }
    lk_lines_note(lines, lekha_scan_close(rows.scan));
}

/* A selection by time may have dropped records but not their servers. */
static void print_servers(struct lk_lines *lines, const struct lekha_batch *batch, size_t row, void *servers)
{
    struct lk_mdhim_row record;
    struct lk_mdhim_servers_row server;
    lk_batch_get_row(batch, row, &record);
    for (int64_t left = record.servers; left > 0 && lk_rows_next(servers, &server);) {
        if (server.rank == record.rank && server.id == record.id) {
            lk_lines_element(lines, LK_LABEL("MDHIM_SERVER_"), server.server, server.operations);
            left--;
        }
    }
}

void lk_print_mdhim(struct lk_lines *lines, const struct lk_section *section)
{
    struct lk_rows servers = {.scan = lekha_scan_open(lines->page->log, section->companion)};
    lk_print_records_with(lines, section, print_servers, &servers);
    lk_lines_note(lines, lekha_scan_close(servers.scan));
}

void lk_print_apmpi(struct lk_lines *lines, const struct lk_section *section)
{
    lk_print_records(lines, &(struct lk_section){.table = section->companion, .prefix = section->prefix});
    lk_print_records(lines, section);
}

static void print_mode(struct lk_lines *lines, const char *name, int64_t mode, const char *const *words, size_t count)
{
    uint64_t mixed = UINT64_C(1) << 31, number = (uint64_t)mode & (mixed - 1);
    struct lk_label label = lk_label_format("APXC_%s_MODE", name);
    lk_lines_text(lines, &label, words[number < count ? number : 0]);
    lk_lines_integer(lines, ending_in(&label, label.length, "_CONSISTENT"), !((uint64_t)mode & mixed));
}

void lk_print_apxc(struct lk_lines *lines, const struct lk_section *section)
{
    static const char *const memory[] = {"MM_UNKNOWN", "MM_FLAT", "MM_EQUAL", "MM_SPLIT", "MM_CACHE"};
    static const char *const cluster[] = {"CM_UNKNOWN", "CM_ALL2ALL", "CM_QUAD", "CM_HEMI", "CM_SNC4", "CM_SNC2"};
    struct lk_rows rows = {.scan = lekha_scan_open(lines->page->log, section->companion)};
    for (struct lk_apxc_job_row row; lk_rows_next(&rows, &row);) {
        lk_lines_begin_as(lines, "APXC", row.rank, row.id, "", "", "");
        lk_lines_integer(lines, LK_LABEL("APXC_GROUPS"), row.groups);
        lk_lines_integer(lines, LK_LABEL("APXC_CHASSIS"), row.chassis);
        lk_lines_integer(lines, LK_LABEL("APXC_BLADES"), row.blades);
        print_mode(lines, "MEMORY", row.memory_mode, memory, LK_COUNT_OF(memory));
        print_mode(lines, "CLUSTER", row.cluster_mode, cluster, LK_COUNT_OF(cluster));
        lk_lines_number(lines, LK_LABEL("APXC_APPLICATION_ID"), LEKHA_U64, (union lk_cell){.u = row.application_id});
    }
    lk_lines_note(lines, lekha_scan_close(rows.scan));
    lk_print_records(lines, section);
}
