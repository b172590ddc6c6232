#include "query/aggregate/rebin.h"

#include "support/unit.h"

#include <math.h>

enum { BINS = 50 };

static void spread(const struct lk_heatmap_row *row, struct lk_bins bins, int64_t written[BINS])
{
    struct lk_heatmap_row part;
    int64_t previous = -1;
    for (struct lk_bin_split split = lk_bin_split(row, bins); lk_bin_split_next(&split, &part); previous = part.bin) {
        REQUIRE(part.bin > previous && part.bin < bins.count && part.bytes_written >= 0 && part.bytes_read == -1);
        written[part.bin] += part.bytes_written;
    }
}

TEST(each_new_bin_gets_its_share_by_overlap_and_no_byte_is_lost)
{
    unsigned short seed[3] = {1, 2, 3};
    for (int round = 0; round < 5000; round++) {
        struct lk_heatmap_row row = {.bin_width = 0.01 + 9 * erand48(seed), .bin = round % 7, .bytes_read = -1};
        row.bytes_written = (int64_t)ldexp(erand48(seed), round % 64);
        struct lk_bins bins = {0.1 + erand48(seed), BINS, 20 * erand48(seed) - 5};
        double start = bins.shift + (double)row.bin * row.bin_width, end = start + row.bin_width;
        int64_t written[BINS] = {0}, total = 0;
        spread(&row, bins, written);
        for (int bin = 0; bin < BINS; bin++) {
            double from = bin ? bin * bins.width : -INFINITY, to = bin < BINS - 1 ? (bin + 1) * bins.width : INFINITY;
            double due = (double)row.bytes_written * fmax(fmin(to, end) - fmax(from, start), 0) / row.bin_width;
            REQUIRE(fabs((double)written[bin] - due) <= 1 + 1e-6 * (double)row.bytes_written);
            total += written[bin];
        }
        assert_int_equal(total, row.bytes_written);
    }
}

TEST(bins_whose_edges_coincide_are_not_split_by_rounding)
{
    for (int64_t bin = 0; bin < 4 * BINS; bin++) {
        struct lk_heatmap_row row = {.bin_width = 0.1, .bin = bin, .bytes_read = -1, .bytes_written = INT64_MAX};
        int64_t written[BINS] = {0};
        spread(&row, (struct lk_bins){0.4, BINS, 0}, written);
        assert_int_equal(written[bin / 4], INT64_MAX);
    }
}

TEST(a_bin_of_an_impossible_width_keeps_its_bytes)
{
    const double widths[] = {0, -1, NAN, INFINITY, 1e300};
    for (size_t i = 0; i < LK_COUNT_OF(widths); i++) {
        int64_t written[BINS] = {0}, total = 0;
        spread(&(struct lk_heatmap_row){.bin_width = widths[i], .bin = 3, .bytes_read = -1, .bytes_written = 77},
               (struct lk_bins){1, BINS, 0}, written);
        for (int bin = 0; bin < BINS; bin++)
            total += written[bin];
        assert_int_equal(total, 77);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_new_bin_gets_its_share_by_overlap_and_no_byte_is_lost),
        cmocka_unit_test(bins_whose_edges_coincide_are_not_split_by_rounding),
        cmocka_unit_test(a_bin_of_an_impossible_width_keeps_its_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
