#include "base/map.h"
#include "base/sort.h"
#include "support/unit.h"

#include <string.h>

/* `serial` is no part of the key. The other fields follow from it. */
struct record {
    uint64_t high, low, serial, noise, narrow;
};

/* The keys repeat, and include the largest. */
static struct record record_of(uint64_t serial, uint64_t distinct)
{
    uint64_t noise = lk_key_pair(serial, 0);
    return (struct record){noise % distinct - 1, noise >> 62, serial, noise, noise >> serial % 64};
}

static void check_round_trip(size_t partitions, uint64_t count, uint64_t distinct, size_t run_records)
{
    struct lk_error error = {0};
    struct lk_record_sorter sorter = LK_RECORD_SORTER(struct record, 2, &error);
    sorter.run_records = run_records;
    sorter.max_held = 1 << 20;
    for (uint64_t serial = 0; serial < count; serial++)
        *(struct record *)lk_sort_append(&sorter, serial % partitions) = record_of(serial, distinct);
    uint64_t seen = 0;
    for (size_t i = 0; i <= partitions; i++) {
        struct lk_sorted_reader reader = {.error = &error};
        lk_sorted_include(&reader, &sorter, i);
        struct record before = {0};
        uint64_t first = seen;
        for (const struct record *next; (next = lk_sorted_next(&reader)); before = *next, seen++) {
            struct record expected = record_of(next->serial, distinct);
            REQUIRE(next->serial % partitions == i && memcmp(next, &expected, sizeof expected) == 0);
            REQUIRE(seen == first || (before.high != next->high ? before.high < next->high
                                      : before.low != next->low ? before.low < next->low
                                                                : before.serial < next->serial));
        }
        assert_int_equal(lk_sorted_close(&reader), LEKHA_OK);
    }
    assert_int_equal(seen, count);
    lk_sort_free(&sorter);
}

TEST(records_come_back_in_stable_order_from_memory_and_from_the_scratch_file)
{
    for (uint64_t count = 0; count < 40; count++)
        check_round_trip(1, count, 3, 8192);
    check_round_trip(3, 200000, 5000, 8192);
    check_round_trip(1, 200000, 1, 8192);
    check_round_trip(1, 100000, UINT64_MAX, 8192);
}

TEST(more_runs_than_can_be_merged_at_once_come_back_in_stable_order)
{
    check_round_trip(1, 30000, 50, 6);
}

TEST(more_partitions_than_memory_holds_come_back_in_stable_order)
{
    check_round_trip(20000, 100000, 5, 8192);
}

/* Calls of three depths come as they end, so each run begins before the last has ended. */
TEST(nested_calls_come_back_by_their_starts)
{
    enum { CALLS = 100 * 1001 };
    struct lk_error error = {0};
    struct lk_record_sorter sorter = LK_RECORD_SORTER(uint64_t, 1, &error);
    for (uint64_t outer = 1; outer <= CALLS; outer += 1001)
        for (uint64_t i = 1; i <= 1001; i++)
            *(uint64_t *)lk_sort_append(&sorter, 0) = outer + i % 1001;
    *(uint64_t *)lk_sort_append(&sorter, 0) = 0;
    struct lk_sorted_reader reader = {.error = &error};
    lk_sorted_include(&reader, &sorter, 0);
    uint64_t seen = 0;
    for (const uint64_t *start; (start = lk_sorted_next(&reader)); seen++)
        assert_int_equal(*start, seen);
    assert_int_equal(seen, CALLS + 1);
    assert_int_equal(lk_sorted_close(&reader), LEKHA_OK);
    lk_sort_free(&sorter);
}

TEST(a_scratch_file_that_cannot_be_made_is_reported_by_the_reader)
{
    struct lk_error sorting = {0}, reading = {0};
    struct lk_record_sorter sorter = LK_RECORD_SORTER(struct record, 2, &sorting);
    setenv("TMPDIR", "/proc/missing", 1);
    for (uint64_t serial = 0; serial < 200000; serial++)
        *(struct record *)lk_sort_append(&sorter, 0) = record_of(serial, 5000);
    struct lk_sorted_reader reader = {.error = &reading};
    lk_sorted_include(&reader, &sorter, 0);
    assert_null(lk_sorted_next(&reader));
    assert_int_equal(lk_sorted_close(&reader), LEKHA_IO_ERROR);
    assert_non_null(strstr(reading.message, "TMPDIR"));
    lk_sort_free(&sorter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_come_back_in_stable_order_from_memory_and_from_the_scratch_file),
        cmocka_unit_test(more_runs_than_can_be_merged_at_once_come_back_in_stable_order),
        cmocka_unit_test(more_partitions_than_memory_holds_come_back_in_stable_order),
        cmocka_unit_test(nested_calls_come_back_by_their_starts),
        cmocka_unit_test(a_scratch_file_that_cannot_be_made_is_reported_by_the_reader),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
