/* MPI calls, summed in the ways that people ask for: by rank, function, call site, and pair of ranks. */
#include "export/listing/lines.h"

#include "base/order.h"
#include "model/rows.h"
#include "query/totals.h"

#include <inttypes.h>
#include <sys/param.h>

struct listing {
    struct lk_lines *lines;
    struct lk_text *text;
    const char *margin;
};

/* Sums a table over all but two columns, and returns the number of rows, which are sorted in totals->sets. */
static size_t sum(struct lk_lines *lines, struct lk_totals *totals, int first_key, int second_key,
                  int (*order)(const void *, const void *))
{
    union lk_cell row[totals->table->column_count];
    struct lk_rows rows = {.scan = lekha_scan_open(lines->page->log, totals->table)};
    while (lk_lines_go_on(lines) && lk_rows_next(&rows, row))
        if (!lk_totals_add(totals, lk_key_pair(row[first_key].u, row[second_key].u), row))
            lk_lines_note(lines, lk_no_memory(&lines->page->log->error));
    lk_lines_note(lines, lekha_scan_close(rows.scan));
    lk_buffer_sort(&totals->sets.items, sizeof row, order);
    return totals->sets.keys.count;
}

static int by_rank(const void *left, const void *right)
{
    return LK_COMPARE(((const union lk_cell *)left)[LK_COL_RANK].i, ((const union lk_cell *)right)[LK_COL_RANK].i);
}

static int by_pair(const void *left, const void *right)
{
    const struct lk_mpi_messages_row *a = left, *b = right;
    return by_rank(left, right) ?: LK_COMPARE(a->destination, b->destination);
}

static int by_time(const void *left, const void *right)
{
    const struct lk_mpi_calls_row *a = left, *b = right;
    return LK_COMPARE(b->time, a->time) ?: LK_COMPARE(a->function, b->function) ?: LK_COMPARE(a->site, b->site);
}

static double percent(double part, double whole)
{
    return whole > 0 && part > 0 ? 100 * part / whole : 0;
}

static void print_ranks(struct listing *listing)
{
    struct lk_totals totals = {.table = LK_TABLE(mpi_ranks)};
    size_t count = sum(listing->lines, &totals, LK_COL_RANK, LK_COL_JOB, by_rank);
    lk_text_string(listing->text, "\n# <kind>\t<rank>\t<application time>\t<MPI time>\t<% of application time>\n");
    for (size_t i = 0; i < count; i++) {
        const struct lk_mpi_ranks_row *row = &LK_MAP_ITEMS(totals.sets, struct lk_mpi_ranks_row)[i];
        lk_text_format(listing->text, "%sMPI_RANK\t%" PRId64 "\t%.6f\t%.6f\t%.1f\n", listing->margin, row->rank,
                       row->app_time, row->mpi_time, percent(row->mpi_time, row->app_time));
    }
    lk_totals_free(&totals);
}

static void print_name(struct listing *listing, uint64_t id)
{
    lk_text_char(listing->text, '\t');
    lk_text_escaped(listing->text, lekha_name(listing->lines->page->log, id) ?: "(null)");
}

static void print_calls(struct listing *listing, bool by_site)
{
    struct lk_totals totals = {.table = LK_TABLE(mpi_calls)};
    int function = LK_COL(mpi_calls, function);
    size_t count = sum(listing->lines, &totals, function, by_site ? LK_COL(mpi_calls, site) : LK_COL_JOB, by_time);
    const struct lk_mpi_calls_row *rows = LK_MAP_ITEMS(totals.sets, struct lk_mpi_calls_row);
    double time = 0;
    for (size_t i = 0; i < count; i++)
        time += MAX(rows[i].time, 0);
    lk_text_format(listing->text,
                   "\n# <kind>\t<function>\t<calls>\t<time>\t<%% of MPI time>\t<bytes sent>\t<bytes received>"
                   "\t<bytes in collectives>%s\n",
                   by_site ? "\t<call site>" : "");
    for (size_t i = 0; i < count; i++) {
        const struct lk_mpi_calls_row *row = &rows[i];
        lk_text_format(listing->text, "%s%s", listing->margin, by_site ? "MPI_SITE" : "MPI_FUNCTION");
        print_name(listing, row->function);
        lk_text_format(listing->text, "\t%" PRId64 "\t%.6f\t%.1f\t%" PRId64 "\t%" PRId64 "\t%" PRId64, row->calls,
                       row->time, percent(row->time, time), row->bytes_sent, row->bytes_received,
                       row->bytes_collective);
        if (by_site)
            print_name(listing, row->site);
        lk_text_char(listing->text, '\n');
    }
    lk_totals_free(&totals);
}

static void print_pairs(struct listing *listing)
{
    struct lk_totals totals = {.table = LK_TABLE(mpi_messages)};
    size_t count = sum(listing->lines, &totals, LK_COL_RANK, LK_COL(mpi_messages, destination), by_pair);
    lk_text_string(listing->text, "\n# <kind>\t<rank>\t<destination>\t<messages>\t<bytes>\n");
    for (size_t i = 0; i < count; i++) {
        const struct lk_mpi_messages_row *row = &LK_MAP_ITEMS(totals.sets, struct lk_mpi_messages_row)[i];
        lk_text_format(listing->text, "MPI_PAIR\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\n", row->rank,
                       row->destination, row->messages, row->bytes);
    }
    lk_totals_free(&totals);
}

void lk_print_communication(struct lk_lines *lines)
{
    bool is_asked_for = lines->options->mpi;
    struct listing listing = {lines, &lines->page->text, is_asked_for ? "" : "# "};
    if (!lekha_has_rows(lines->page->log, LK_TABLE(mpi_ranks))) {
        if (is_asked_for)
            lk_text_string(listing.text, "\n# no MPI communication was recorded.\n");
        return;
    }
    lk_text_string(listing.text, "\n# MPI calls. Times are seconds, summed over threads and the chosen ranks.\n");
    if (!is_asked_for)
        lk_text_string(listing.text, "# --mpi prints these as data lines, with the messages of each pair of ranks.\n");
    print_ranks(&listing);
    print_calls(&listing, false);
    print_calls(&listing, true);
    if (is_asked_for)
        print_pairs(&listing);
}
