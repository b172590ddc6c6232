#include "query/aggregate/group_by.h"

#include "formats/native/columns.h"
#include "support/unit.h"

#include <string.h>

enum { ROWS = 300, FILES = 5, SIZES = 7 };

/* Times are multiples of 1/8, so that their sums are exact in any order. A tenth of the fields are absent. */
static struct lk_dfs_row random_row(uint64_t *seed)
{
    static const char *const pools[] = {NULL, "one", "two"};
    struct lk_dfs_row row;
    union lk_cell *cells = (union lk_cell *)&row;
    lk_row_clear(LK_TABLE(dfs), &row);
    for (int c = 0; c < LK_COLUMNS(dfs); c++) {
        enum lekha_type type = LK_TABLE(dfs)->columns[c].type;
        int64_t value = (int64_t)random_below(seed, 1000);
        if (type != LEKHA_TEXT && random_below(seed, 10))
            cells[c] = type == LEKHA_F64 ? (union lk_cell){.f = (double)value / 8} : (union lk_cell){.i = value};
    }
    row.job = 0;
    row.id = random_below(seed, FILES);
    row.pool_uuid = pools[random_below(seed, 3)];
    for (int place = 0, first = (int)random_below(seed, SIZES); place < LK_TOP_PLACES; place++) {
        cells[LK_COL(dfs, access1_access) + place].i = 1 + (first + place) % SIZES;
        cells[LK_COL(dfs, access1_count) + place].i = 1 + (int64_t)random_below(seed, 1000);
    }
    return row;
}

static void assert_same_rows(struct lk_groups *a, struct lk_groups *b)
{
    REQUIRE(lk_groups_finish(a) && lk_groups_finish(b) && a->rows.items.size == b->rows.items.size);
    const union lk_cell *other = LK_MAP_ITEMS(b->rows, union lk_cell);
    for (size_t i = 0; i < LK_ITEM_COUNT(a->rows.items, union lk_cell); i++) {
        union lk_cell cell = LK_MAP_ITEMS(a->rows, union lk_cell)[i];
        if (a->table->columns[i % (size_t)a->table->column_count].type == LEKHA_TEXT)
            assert_string_equal(cell.text ?: "absent", other[i].text ?: "absent");
        else
            assert_int_equal(cell.u, other[i].u);
    }
}

TEST(each_group_holds_the_sums_and_the_most_common_value_of_its_rows)
{
    uint64_t seed = 1;
    int64_t bytes[FILES] = {0}, counts[FILES][1 + SIZES] = {{0}};
    struct lk_groups groups = {.table = LK_TABLE(dfs)};
    for (int i = 0; i < ROWS; i++) {
        struct lk_dfs_row row = random_row(&seed);
        REQUIRE(lk_groups_add(&groups, &row));
        bytes[row.id] += row.bytes_read == -1 ? 0 : row.bytes_read;
        counts[row.id][row.access1_access] += row.access1_count;
        counts[row.id][row.access2_access] += row.access2_count;
        counts[row.id][row.access3_access] += row.access3_count;
        counts[row.id][row.access4_access] += row.access4_count;
    }
    REQUIRE(lk_groups_finish(&groups) && groups.rows.keys.count == FILES);
    LK_EACH(const struct lk_dfs_row, row, groups.rows.items) {
        assert_int_equal(row->bytes_read, bytes[row->id]);
        assert_int_equal(row->access1_count, counts[row->id][row->access1_access]);
        for (int size = 1; size <= SIZES; size++)
            assert_true(counts[row->id][size] <= row->access1_count);
    }
    lk_groups_free(&groups);
}

TEST(partial_results_merge_to_what_one_pass_gives_wherever_the_rows_are_cut)
{
    for (uint64_t round = 0, seed = 2; round < 20; round++) {
        struct lk_groups whole = {.table = LK_TABLE(dfs)}, merged = whole, part = whole;
        for (int i = 0; i < ROWS; i++) {
            struct lk_dfs_row row = random_row(&seed);
            REQUIRE(lk_groups_add(&whole, &row) && lk_groups_add(&part, &row));
            if (i == ROWS - 1 || !random_below(&seed, 2 + 5 * round)) {
                REQUIRE(round % 2 || lk_groups_finish(&part));
                assert_int_equal(lk_groups_merge(&merged, &part), LEKHA_OK);
                lk_groups_free(&part);
                part.table = LK_TABLE(dfs);
            }
        }
        assert_int_equal(lk_groups_merge(&merged, &part), LEKHA_OK);
        assert_same_rows(&whole, &merged);
        lk_groups_free(&whole);
        lk_groups_free(&merged);
    }
}

static enum lekha_status merge_into_new_groups(const struct lekha_table *table, const uint8_t *bytes, size_t size)
{
    struct lk_groups groups = {.table = table};
    enum lekha_status status = lk_groups_merge_bytes(&groups, bytes, size);
    REQUIRE(status != LEKHA_OK || lk_groups_finish(&groups));
    lk_groups_free(&groups);
    return status;
}

TEST(bytes_that_are_cut_or_of_other_columns_are_refused_and_altered_ones_do_no_harm)
{
    uint64_t seed = 3;
    struct lk_groups groups = {.table = LK_TABLE(dfs)};
    struct lk_buffer encoded = {0};
    for (int i = 0; i < 4; i++) {
        struct lk_dfs_row row = random_row(&seed);
        REQUIRE(lk_groups_add(&groups, &row));
    }
    REQUIRE(lk_groups_encode(&groups, &encoded));
    assert_int_equal(merge_into_new_groups(LK_TABLE(dfs), encoded.bytes, encoded.size), LEKHA_OK);
    assert_int_equal(merge_into_new_groups(LK_TABLE(daos), encoded.bytes, encoded.size), LEKHA_INVALID);
    for (size_t at = 0; at < encoded.size; at++) {
        assert_int_equal(merge_into_new_groups(LK_TABLE(dfs), encoded.bytes, at), LEKHA_INVALID);
        encoded.bytes[at] ^= 0x55;
        assert_int_not_equal(merge_into_new_groups(LK_TABLE(dfs), encoded.bytes, encoded.size), LEKHA_NO_MEMORY);
        encoded.bytes[at] ^= 0x55;
    }
    lk_buffer_free(&encoded);
    lk_groups_free(&groups);
}

/* Process n runs on host n % 2, reads n bytes from excluded paths, and ends at second n. */
static struct lekha_log *log_of_processes(int first, int end)
{
    struct lekha_log *log = lk_log_new("processes", -1);
    for (int n = first; n < end; n++) {
        struct lk_processes_row row;
        lk_row_clear(LK_TABLE(processes), &row);
        row.process = row.excluded_bytes_read = n;
        row.end = n;
        row.host = n % 2 ? "odd" : "even";
        REQUIRE(log && lk_catalog_add(&log->catalog, LK_TABLE(processes), &row));
    }
    return log;
}

TEST(a_query_adds_up_one_log_after_another_and_leaves_unrecorded_fields_absent)
{
    struct by_host {
        const char *host;
        int64_t processes, bytes, calls;
        double last_end;
    };
    const struct lk_group_query query =
        LK_QUERY(processes, LK_FIELD(processes, host, KEY), {LK_ROW_COUNT, LK_SUM},
                 LK_FIELD(processes, excluded_bytes_read, SUM), LK_FIELD(processes, excluded_calls, SUM),
                 LK_FIELD(processes, end, MAX));
    struct lk_groups groups = {0}, received = {0};
    for (int first = 0; first < 10; first += 5) {
        struct lekha_log *log = log_of_processes(first, first + 5);
        assert_int_equal(lk_group_by(log, &query, &groups), LEKHA_OK);
        lekha_close(log);
    }
    REQUIRE(lk_groups_prepare(&received, &query) && lk_groups_merge(&received, &groups) == LEKHA_OK);
    lk_groups_free(&groups);
    REQUIRE(received.rows.keys.count == 2);
    const struct by_host *odd = &LK_MAP_ITEMS(received.rows, struct by_host)[1];
    assert_string_equal(odd->host, "odd");
    assert_true(odd->processes == 5 && odd->bytes == 1 + 3 + 5 + 7 + 9 && odd->calls == -1 && odd->last_end == 9);
    lk_groups_free(&received);
}

/* Neighbouring columns are alike, so that the encoder predicts one from the other. */
TEST(any_choice_of_columns_decodes_to_the_values_that_were_encoded)
{
    uint64_t seed = 4;
    struct lekha_batch all = {.table = LK_TABLE(dfs)}, some = all;
    for (int i = 0; i < ROWS; i++) {
        struct lk_dfs_row row = random_row(&seed);
        row.opens = (int64_t)random_below(&seed, 1 << 30);
        row.global_opens = row.opens + 1;
        row.lookups = row.opens + 2;
        row.dups = row.opens + 3;
        REQUIRE(lk_batch_add_row(&all, &row));
    }
    struct lk_column_coder coder = {0};
    struct lk_buffer payload = {0}, ends = {0};
    REQUIRE(lk_columns_encode(&coder, &all, 0, &payload, &ends));
    for (int round = 0; round < 200; round++) {
        bool chosen[LK_COLUMNS(dfs)];
        for (int c = 0; c < LK_COLUMNS(dfs); c++)
            chosen[c] = all.table->columns[c].type == LEKHA_TEXT || !random_below(&seed, 3);
        lk_batch_clear(&some);
        some.chosen = chosen;
        assert_int_equal(lk_columns_decode(&coder, payload.bytes, payload.size, ROWS, &some), LEKHA_OK);
        for (int c = 0; c < LK_COLUMNS(dfs); c++) {
            if (chosen[c] && all.table->columns[c].type != LEKHA_TEXT) {
                assert_memory_equal(some.columns[c].cells, all.columns[c].cells, ROWS * sizeof(union lk_cell));
                assert_memory_equal(some.columns[c].absent, all.columns[c].absent, ROWS);
            }
        }
    }
    lk_column_coder_free(&coder);
    lk_buffer_free(&payload);
    lk_buffer_free(&ends);
    lk_batch_free(&all);
    lk_batch_free(&some);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_group_holds_the_sums_and_the_most_common_value_of_its_rows),
        cmocka_unit_test(partial_results_merge_to_what_one_pass_gives_wherever_the_rows_are_cut),
        cmocka_unit_test(bytes_that_are_cut_or_of_other_columns_are_refused_and_altered_ones_do_no_harm),
        cmocka_unit_test(a_query_adds_up_one_log_after_another_and_leaves_unrecorded_fields_absent),
        cmocka_unit_test(any_choice_of_columns_decodes_to_the_values_that_were_encoded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
