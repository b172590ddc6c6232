/* MPI calls, summed in the ways that people ask for: by rank, function, call site, and pair of ranks. */
#include "export/listing/lines.h"

#include "base/order.h"
#include "query/aggregate/group_by.h"

#include <inttypes.h>
#include <sys/param.h>

struct mpi_rank_times {
    int64_t rank;
    double app_time, mpi_time;
};

struct calls {
    uint64_t function, site;
    int64_t calls;
    double time;
    int64_t bytes_sent, bytes_received, bytes_collective;
};

struct pair {
    int64_t rank, destination, messages, bytes;
};

static const struct lk_group_query by_rank = LK_QUERY(
    mpi_ranks, LK_FIELD(mpi_ranks, rank, KEY), LK_FIELD(mpi_ranks, app_time, SUM), LK_FIELD(mpi_ranks, mpi_time, SUM));
static const struct lk_group_query by_site =
    LK_QUERY(mpi_calls, LK_FIELD(mpi_calls, function, KEY), LK_FIELD(mpi_calls, site, KEY),
             LK_FIELD(mpi_calls, calls, SUM), LK_FIELD(mpi_calls, time, SUM), LK_FIELD(mpi_calls, bytes_sent, SUM),
             LK_FIELD(mpi_calls, bytes_received, SUM), LK_FIELD(mpi_calls, bytes_collective, SUM));
static const struct lk_group_query by_pair =
    LK_QUERY(mpi_messages, LK_FIELD(mpi_messages, rank, KEY), LK_FIELD(mpi_messages, destination, KEY),
             LK_FIELD(mpi_messages, messages, SUM), LK_FIELD(mpi_messages, bytes, SUM));

static int compare_ranks(const void *left, const void *right)
{
    return LK_COMPARE(((const struct mpi_rank_times *)left)->rank, ((const struct mpi_rank_times *)right)->rank);
}

static int compare_pairs(const void *left, const void *right)
{
    const struct pair *a = left, *b = right;
    return LK_COMPARE(a->rank, b->rank) ?: LK_COMPARE(a->destination, b->destination);
}

static int longest_first(const void *left, const void *right)
{
    const struct calls *a = left, *b = right;
    return LK_COMPARE(b->time, a->time) ?: LK_COMPARE(a->function, b->function) ?: LK_COMPARE(a->site, b->site);
}

static double percent(double part, double whole)
{
    return whole > 0 && part > 0 ? 100 * part / whole : 0;
}

static void print_ranks(struct lk_listing *listing, const char *margin)
{
    struct lk_text *text = &listing->text;
    struct lk_groups ranks = {0};
    lk_listing_check(listing, lk_group_by(listing->log, &by_rank, &ranks));
    LK_SORT(ranks.rows.items, struct mpi_rank_times, compare_ranks);
    lk_text_string(text, "\n# <kind>\t<rank>\t<application time>\t<MPI time>\t<% of application time>\n");
    LK_EACH(const struct mpi_rank_times, row, ranks.rows.items)
        lk_text_format(text, "%sMPI_RANK\t%" PRId64 "\t%.6f\t%.6f\t%.1f\n", margin, row->rank, row->app_time,
                       row->mpi_time, percent(row->mpi_time, row->app_time));
    lk_groups_free(&ranks);
}

static void print_name(struct lk_listing *listing, uint64_t id)
{
    lk_text_char(&listing->text, '\t');
    lk_text_escaped(&listing->text, lekha_name(listing->log, id) ?: "(null)");
}

static void print_calls(struct lk_listing *listing, const char *margin, bool shows_sites)
{
    struct lk_text *text = &listing->text;
    struct lk_groups calls = {0};
    struct lk_group_query query = by_site;
    query.fields[1].rule = shows_sites ? LK_KEY : LK_NONE;
    lk_listing_check(listing, lk_group_by(listing->log, &query, &calls));
    LK_SORT(calls.rows.items, struct calls, longest_first);
    double time = 0;
    LK_EACH(const struct calls, row, calls.rows.items)
        time += MAX(row->time, 0);
    lk_text_format(text,
                   "\n# <kind>\t<function>\t<calls>\t<time>\t<%% of MPI time>\t<bytes sent>\t<bytes received>"
                   "\t<bytes in collectives>%s\n",
                   shows_sites ? "\t<call site>" : "");
    LK_EACH(const struct calls, row, calls.rows.items) {
        lk_text_format(text, "%s%s", margin, shows_sites ? "MPI_SITE" : "MPI_FUNCTION");
        print_name(listing, row->function);
        lk_text_format(text, "\t%" PRId64 "\t%.6f\t%.1f\t%" PRId64 "\t%" PRId64 "\t%" PRId64, row->calls, row->time,
                       percent(row->time, time), row->bytes_sent, row->bytes_received, row->bytes_collective);
        if (shows_sites)
            print_name(listing, row->site);
        lk_text_char(text, '\n');
    }
    lk_groups_free(&calls);
}

static void print_pairs(struct lk_listing *listing)
{
    struct lk_groups pairs = {0};
    lk_listing_check(listing, lk_group_by(listing->log, &by_pair, &pairs));
    LK_SORT(pairs.rows.items, struct pair, compare_pairs);
    lk_text_string(&listing->text, "\n# <kind>\t<rank>\t<destination>\t<messages>\t<bytes>\n");
    LK_EACH(const struct pair, row, pairs.rows.items)
        lk_text_format(&listing->text, "MPI_PAIR\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\n", row->rank,
                       row->destination, row->messages, row->bytes);
    lk_groups_free(&pairs);
}

void lk_print_communication(struct lk_listing *listing)
{
    struct lk_text *text = &listing->text;
    bool is_asked_for = listing->options->mpi;
    const char *margin = is_asked_for ? "" : "# ";
    if (!lekha_has_rows(listing->log, LK_TABLE(mpi_ranks))) {
        if (is_asked_for)
            lk_text_string(text, "\n# no MPI communication was recorded.\n");
        return;
    }
    lk_text_string(text, "\n# MPI calls. Times are seconds, summed over threads and the chosen ranks.\n");
    if (!is_asked_for)
        lk_text_string(text, "# --mpi prints these as data lines, with the messages of each pair of ranks.\n");
    print_ranks(listing, margin);
    print_calls(listing, margin, false);
    print_calls(listing, margin, true);
    if (is_asked_for)
        print_pairs(listing);
}
