#include "query/sort.h"

#include "support/unit.h"

enum { ROWS = 20000 };

/* Rank falling, then start rising, then the order of arrival, which `process` holds. */
static int compare(const void *left, const void *right)
{
    const struct lk_processes_row *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank > b->rank ? -1 : 1;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return a->process < b->process ? -1 : 1;
}

static void check_sort(size_t count, size_t memory, bool arrives_sorted)
{
    static const char *const hosts[] = {NULL, "", "node1", "a longer name"};
    static struct lk_processes_row rows[ROWS];
    uint64_t seed = count + memory;
    for (size_t i = 0; i < count; i++) {
        lk_row_clear(LK_TABLE(processes), &rows[i]);
        rows[i].process = (int64_t)i;
        rows[i].rank = ((int64_t)random_below(&seed, 9) - 4) * 300 - 1;
        rows[i].start = ((double)random_below(&seed, 99) - 50) / 7;
        rows[i].host = hosts[random_below(&seed, 4)];
    }
    if (arrives_sorted)
        qsort(rows, count, sizeof *rows, compare);

    struct lk_error error = {0};
    struct lk_sort sort = {
        LK_TABLE(processes), {{LK_COL(processes, rank), true}, {LK_COL(processes, start), false}}, 2, memory, 0};
    struct lk_sorter *sorter = lk_sorter_open(&sort, &error);
    struct lekha_batch batch = {.table = sort.table};
    for (size_t i = 0; i < count; i++) {
        REQUIRE(lk_batch_add_row(&batch, &rows[i]));
        if (i + 1 == count || !random_below(&seed, 500)) {
            assert_int_equal(lk_sorter_add(sorter, &batch), LEKHA_OK);
            lk_batch_free(&batch);
        }
    }

    qsort(rows, count, sizeof *rows, compare);
    size_t seen = 0;
    for (const struct lekha_batch *sorted; (sorted = lk_sorter_next(sorter));) {
        for (size_t i = 0; i < sorted->rows; i++, seen++) {
            struct lk_processes_row row;
            lk_batch_get_row(sorted, i, &row);
            REQUIRE(seen < count && row.process == rows[seen].process && row.start == rows[seen].start);
            assert_string_equal(row.host ?: "absent", rows[seen].host ?: "absent");
            assert_false(lekha_batch_recorded(sorted, LK_COL(processes, pid), i));
        }
    }
    assert_int_equal(seen, count);
    assert_int_equal(lk_sorter_close(sorter), LEKHA_OK);
}

TEST(rows_come_out_in_stable_order_from_memory)
{
    check_sort(0, 0, false);
    check_sort(1, 0, false);
    check_sort(ROWS, 0, false);
    check_sort(ROWS, 0, true);
}

TEST(rows_come_out_in_stable_order_from_few_runs_and_from_more_than_one_merge_takes)
{
    check_sort(ROWS, 1 << 20, false);
    check_sort(ROWS, 1 << 20, true);
    check_sort(ROWS, 1 << 15, false);
    check_sort(1001, 1, false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_come_out_in_stable_order_from_memory),
        cmocka_unit_test(rows_come_out_in_stable_order_from_few_runs_and_from_more_than_one_merge_takes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
