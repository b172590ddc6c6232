/* The modules whose lines are not just the columns of a table. */
#include "export/listing/lines.h"

#include "model/rows.h"
#include "query/records/stripes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

enum { MAX_BINS = 1 << 20, FLAGS_SIZE = 128 };

/* Prints the first `count` bins. */
static void print_bins(struct lk_listing *listing, int64_t (*bytes)[2], uint32_t count)
{
    static const struct lk_line_label labels[] = {{"HEATMAP_READ_BIN_", 17}, {"HEATMAP_WRITE_BIN_", 18}};
    struct lk_line_writer writer = lk_line_writer_begin(listing);
    for (size_t way = 0; way < LK_COUNT_OF(labels); way++) {
        uint64_t digits = 0;
        for (uint32_t bin = 0; bin < count; digits = lk_digits_after(digits, ++bin)) {
            memcpy(writer.at, labels[way].text, LK_LABEL_SIZE / 2);
            char *at = lk_put_leading(writer.at + labels[way].length, false, digits, 0);
            lk_line_put_value(listing, &writer, at, LEKHA_I64, (union lk_cell){.i = bytes[bin][way]});
        }
    }
    lk_line_writer_end(listing, &writer);
}

static void print_heatmap(struct lk_listing *listing, const struct lk_heatmap_row *last, int64_t (*bytes)[2])
{
    if (last->bins > MAX_BINS || last->bin >= MAX_BINS) {
        lk_log_damage(listing->log, "a heatmap of rank %" PRId64 " has more than %d bins, and is left out", last->rank,
                      MAX_BINS);
        return;
    }
    lk_begin_record(listing, "HEATMAP", last->rank, last->id);
    lk_print_number_line(listing, LK_LABEL("HEATMAP_F_BIN_WIDTH_SECONDS"), LEKHA_F64,
                         (union lk_cell){.f = last->bin_width});
    print_bins(listing, bytes, (uint32_t)MAX(MAX(last->bins, last->bin + 1), 0));
}

static bool continues_heatmap(const struct lk_heatmap_row *last, const struct lekha_batch *batch, size_t row)
{
    return LK_CELLS(batch, heatmap, bin)[row].i > last->bin && LK_CELLS(batch, heatmap, id)[row].u == last->id &&
           LK_CELLS(batch, heatmap, rank)[row].i == last->rank &&
           LK_CELLS(batch, heatmap, process)[row].i == last->process &&
           LK_CELLS(batch, heatmap, bin_width)[row].f == last->bin_width;
}

/* Only bins that hold something have rows. `bytes` gathers what was read and written in each bin of one map. */
void lk_print_heatmaps(struct lk_listing *listing, const struct lk_section *section)
{
    int64_t(*bytes)[2] = calloc(MAX_BINS, sizeof *bytes);
    if (!bytes) {
        lk_listing_no_memory(listing);
        return;
    }
    struct lekha_scan *scan = lekha_scan_open(listing->log, section->table);
    struct lk_heatmap_row last;
    bool has_map = false;
    for (const struct lekha_batch *batch; lk_listing_is_ok(listing) && (batch = lekha_scan_next(scan));) {
        for (size_t row = 0; row < batch->rows && lk_listing_is_ok(listing); row++, has_map = true) {
            bool is_new = !has_map || !continues_heatmap(&last, batch, row);
            if (is_new && has_map) {
                print_heatmap(listing, &last, bytes);
                memset(bytes, 0, (size_t)(MIN(MAX(last.bin, 0), MAX_BINS - 1) + 1) * sizeof *bytes);
            }
            if (is_new)
                lk_batch_get_row(batch, row, &last);
            last.bin = LK_CELLS(batch, heatmap, bin)[row].i;
            last.bins = LK_CELLS(batch, heatmap, bins)[row].i;
            if (last.bin >= 0 && last.bin < MAX_BINS) {
                bytes[last.bin][0] = LK_CELLS(batch, heatmap, bytes_read)[row].i;
                bytes[last.bin][1] = LK_CELLS(batch, heatmap, bytes_written)[row].i;
            }
        }
    }
    if (has_map)
        print_heatmap(listing, &last, bytes);
    free(bytes);
    lk_listing_check(listing, lekha_scan_close(scan));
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
LK_HOT const struct lk_line_label *with_suffix(struct lk_line_label *label, size_t stem, const char *word)
{
    memcpy(label->text + stem, word, strlen(word) + 1);
    label->length = stem + strlen(word);
    return label;
}

/* Afterwards `label` holds LUSTRE_COMPi_OST_ID_, for the lines of the component's OSTs. */
static void print_component(struct lk_listing *listing, const struct lk_lustre_row *row, struct lk_line_label *label)
{
    char flags[FLAGS_SIZE], number[LK_NUMBER_CAPACITY];
    *lk_put_i64(number, row->component) = '\0';
    size_t stem = (size_t)(stpcpy(stpcpy(stpcpy(label->text, "LUSTRE_COMP"), number), "_") - label->text);
    lk_print_integer_line(listing, with_suffix(label, stem, "STRIPE_SIZE"), row->stripe_size);
    lk_print_integer_line(listing, with_suffix(label, stem, "STRIPE_COUNT"), row->stripe_count);
    lk_print_text_line(listing, with_suffix(label, stem, "STRIPE_PATTERN"), pattern_name(row->stripe_pattern));
    lk_print_text_line(listing, with_suffix(label, stem, "FLAGS"), flag_names(row->flags, flags));
    lk_print_integer_line(listing, with_suffix(label, stem, "EXT_START"), row->ext_start);
    lk_print_integer_line(listing, with_suffix(label, stem, "EXT_END"), row->ext_end);
    lk_print_integer_line(listing, with_suffix(label, stem, "MIRROR_ID"), row->mirror_id);
    lk_print_text_line(listing, with_suffix(label, stem, "POOL_NAME"),
                       row->pool_name && *row->pool_name ? row->pool_name : "N/A");
    with_suffix(label, stem, "OST_ID_");
}

static void begin_layout(struct lk_listing *listing, const struct lk_lustre_row *row)
{
    lk_begin_record(listing, "LUSTRE", row->rank, row->id);
    lk_print_integer_line(listing, LK_LABEL("LUSTRE_NUM_COMPONENTS"), row->num_components);
    lk_print_integer_line(listing, LK_LABEL("LUSTRE_NUM_STRIPES"), row->num_stripes);
    if (listing->options->extra) {
        lk_print_integer_line(listing, LK_LABEL("LUSTRE_OSTS"), row->osts);
        lk_print_integer_line(listing, LK_LABEL("LUSTRE_MDTS"), row->mdts);
        lk_print_integer_line(listing, LK_LABEL("LUSTRE_STRIPE_OFFSET"), row->stripe_offset);
    }
}

void lk_print_lustre(struct lk_listing *listing, const struct lk_section *section)
{
    struct lk_rows rows = {.scan = lekha_scan_open(listing->log, section->table)};
    struct lk_line_label targets = {0};
    struct lk_lustre_row row, last = {0};
    /* After damage a record may lack its first rows. */
    for (bool is_first = true; lk_listing_is_ok(listing) && lk_rows_next(&rows, &row); is_first = false, last = row) {
        bool is_new = is_first || lk_lustre_begins_record(&row) || row.id != last.id || row.rank != last.rank;
        if (is_new)
            begin_layout(listing, &row);
        if (row.component >= 1 && (is_new || lk_lustre_begins_component(&row) || row.component != last.component))
            print_component(listing, &row, &targets);
        if (row.component >= 1 && row.stripe >= 0)
            lk_print_element_line(listing, &targets, row.stripe, row.ost_id);
    }
    lk_listing_check(listing, lekha_scan_close(rows.scan));
}

/* A selection by time may have dropped records but not their servers. */
static void print_servers(struct lk_listing *listing, const struct lekha_batch *batch, size_t row, void *servers)
{
    struct lk_mdhim_row record;
    struct lk_mdhim_servers_row server;
    lk_batch_get_row(batch, row, &record);
    for (int64_t left = record.servers; left > 0 && lk_rows_next(servers, &server);) {
        if (server.rank == record.rank && server.id == record.id) {
            lk_print_element_line(listing, LK_LABEL("MDHIM_SERVER_"), server.server, server.operations);
            left--;
        }
    }
}

void lk_print_mdhim(struct lk_listing *listing, const struct lk_section *section)
{
    struct lk_rows servers = {.scan = lekha_scan_open(listing->log, section->companion)};
    lk_print_records_with(listing, section, print_servers, &servers);
    lk_listing_check(listing, lekha_scan_close(servers.scan));
}

void lk_print_apmpi(struct lk_listing *listing, const struct lk_section *section)
{
    lk_print_records(listing, &(struct lk_section){.table = section->companion, .prefix = section->prefix});
    lk_print_records(listing, section);
}

static void print_mode(struct lk_listing *listing, const char *name, int64_t mode, const char *const *words,
                       size_t count)
{
    uint64_t mixed = UINT64_C(1) << 31, number = (uint64_t)mode & (mixed - 1);
    struct lk_line_label label = lk_label_of("APXC_", name, "_MODE");
    lk_print_text_line(listing, &label, words[number < count ? number : 0]);
    lk_print_integer_line(listing, with_suffix(&label, label.length, "_CONSISTENT"), !((uint64_t)mode & mixed));
}

void lk_print_apxc(struct lk_listing *listing, const struct lk_section *section)
{
    static const char *const memory[] = {"MM_UNKNOWN", "MM_FLAT", "MM_EQUAL", "MM_SPLIT", "MM_CACHE"};
    static const char *const cluster[] = {"CM_UNKNOWN", "CM_ALL2ALL", "CM_QUAD", "CM_HEMI", "CM_SNC4", "CM_SNC2"};
    struct lk_rows rows = {.scan = lekha_scan_open(listing->log, section->companion)};
    for (struct lk_apxc_job_row row; lk_rows_next(&rows, &row);) {
        lk_begin_record_as(listing, "APXC", row.rank, row.id, "", "", "");
        lk_print_integer_line(listing, LK_LABEL("APXC_GROUPS"), row.groups);
        lk_print_integer_line(listing, LK_LABEL("APXC_CHASSIS"), row.chassis);
        lk_print_integer_line(listing, LK_LABEL("APXC_BLADES"), row.blades);
        print_mode(listing, "MEMORY", row.memory_mode, memory, LK_COUNT_OF(memory));
        print_mode(listing, "CLUSTER", row.cluster_mode, cluster, LK_COUNT_OF(cluster));
        lk_print_number_line(listing, LK_LABEL("APXC_APPLICATION_ID"), LEKHA_U64,
                             (union lk_cell){.u = row.application_id});
    }
    lk_listing_check(listing, lekha_scan_close(rows.scan));
    lk_print_records(listing, section);
}
