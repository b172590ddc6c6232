/* Seeded properties of the column codec and the native log. */
#include "formats/native/columns.h"
#include "formats/native/headers.h"
#include "formats/native/writer.h"
#include "support/unit.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

enum { TICKS = 10000000, SHAPES = 9 };

/* Values in the shapes that select each encoding and predictor, and the extremes of each type. */
static union lk_cell random_number(uint64_t *seed, enum lekha_type type, uint64_t shape, size_t row)
{
    static const double odd_reals[] = {-0.0, 0.0, -1, NAN, INFINITY, 1e300, 0x1p-1074, 0x1p53, 0.1 + 0.2};
    static const int64_t odd_integers[] = {INT64_MIN, INT64_MAX, -1, 0, 1};
    uint64_t word = random_word(seed);
    const uint64_t integers[SHAPES - 2] = {
        42, word % 3, row * 4096, row * 1000 + word % 50, (row % 3) * 1000000007 + row, word % 1000 - 500, word >> 20,
    };
    if (shape == SHAPES - 1)
        return (union lk_cell){.u = word};
    if (shape == SHAPES - 2)
        return type == LEKHA_F64 ? (union lk_cell){.f = odd_reals[word % LK_COUNT_OF(odd_reals)]}
                                 : (union lk_cell){.i = odd_integers[word % LK_COUNT_OF(odd_integers)]};
    int64_t value = (int64_t)integers[shape];
    return type == LEKHA_F64 ? (union lk_cell){.f = (double)value / TICKS} : (union lk_cell){.i = value};
}

static struct lekha_batch random_batch(uint64_t *seed, const struct lekha_table *table, size_t rows)
{
    static const char *const texts[] = {"", "a", "/a b/\"c\"\n", "\xff\xfe", "-1"};
    struct lekha_batch batch = {.table = table};
    REQUIRE(lk_batch_reserve(&batch, rows));
    batch.rows = rows;
    for (int c = 0; c < table->column_count; c++) {
        lk_batch_fill_absent(&batch, c, 0, rows);
        uint64_t shape = random_below(seed, SHAPES), absent_in_4 = random_below(seed, 3) ? 0 : random_below(seed, 5);
        for (size_t row = 0; row < rows; row++) {
            union lk_cell value = random_number(seed, table->columns[c].type, shape, row);
            if (table->columns[c].type == LEKHA_TEXT)
                value.text = texts[value.u % LK_COUNT_OF(texts)];
            if (random_below(seed, 4) >= absent_in_4)
                lk_batch_fill(&batch, c, row, 1, value);
        }
    }
    return batch;
}

static void assert_same_rows(const struct lekha_batch *got, const struct lekha_batch *want, size_t first)
{
    REQUIRE(first + got->rows <= want->rows);
    for (int c = 0; c < want->table->column_count; c++) {
        assert_memory_equal(got->columns[c].absent, want->columns[c].absent + first, got->rows);
        if (want->table->columns[c].type != LEKHA_TEXT)
            assert_memory_equal(got->columns[c].cells, want->columns[c].cells + first, got->rows * 8);
        for (size_t row = 0; want->table->columns[c].type == LEKHA_TEXT && row < got->rows; row++)
            assert_string_equal(got->columns[c].cells[row].text, want->columns[c].cells[first + row].text);
    }
}

TEST(every_batch_comes_back_bit_for_bit)
{
    struct lk_column_coder coder = {0};
    for (uint64_t round = 0, seed = 1; round < 400; round++) {
        const struct lekha_table *table = &lk_tables[round % LK_TABLE_COUNT];
        struct lekha_batch batch = random_batch(&seed, table, 1 + random_below(&seed, 200)), back = {.table = table};
        struct lk_buffer payload = {0}, seams = {0};
        REQUIRE(lk_buffer_room(&payload, 0) && lk_columns_encode(&coder, &batch, TICKS, &payload, &seams));
        assert_int_equal(lk_columns_decode(&coder, payload.bytes, payload.size, batch.rows, &back), LEKHA_OK);
        assert_int_equal(back.rows, batch.rows);
        assert_same_rows(&back, &batch, 0);

        /* An altered payload, as a faulty writer would seal it, gives all its rows or none. */
        for (int i = 0; i < 20 && payload.size; i++) {
            payload.bytes[random_below(&seed, payload.size)] = (uint8_t)random_word(&seed);
            lk_batch_clear(&back);
            enum lekha_status status = lk_columns_decode(&coder, payload.bytes, payload.size, batch.rows, &back);
            assert_int_equal(back.rows, status == LEKHA_OK ? batch.rows : 0);
        }
        lk_batch_free(&batch);
        lk_batch_free(&back);
        lk_buffer_free(&payload);
        lk_buffer_free(&seams);
    }
    lk_column_coder_free(&coder);
}

/* Writes the rows in pieces of random size. */
static void write_log(const char *path, enum lk_codec codec, const struct lekha_batch *batch, uint64_t *seed)
{
    struct lk_error error = {0};
    struct lk_output output;
    REQUIRE(lk_output_open(&output, path, &error) == LEKHA_OK);
    struct lk_native_writer *writer = lk_native_begin(&output, codec, TICKS);
    struct lekha_batch piece = {.table = batch->table};
    for (size_t first = 0; first < batch->rows; first += piece.rows) {
        lk_batch_clear(&piece);
        REQUIRE(lk_batch_add_rows(&piece, batch, first, 1 + random_below(seed, batch->rows - first)));
        lk_native_put(writer, &piece);
    }
    lk_batch_free(&piece);
    assert_int_equal(lk_output_close(&output, lk_native_end(writer)), LEKHA_OK);
}

/* Returns how many rows a log yields, each checked against `want`, and whether it owned up to damage. */
static size_t read_log(const char *path, const struct lekha_batch *want, bool *is_damaged)
{
    struct lekha_log *log;
    size_t rows = 0;
    *is_damaged = lekha_open(path, &log) != LEKHA_OK;
    if (!*is_damaged) {
        struct lekha_scan *scan = lekha_scan_open(log, want->table);
        for (const struct lekha_batch *batch; (batch = lekha_scan_next(scan)); rows += batch->rows)
            assert_same_rows(batch, want, rows);
        assert_int_equal(lekha_scan_close(scan), LEKHA_OK);
        *is_damaged = lekha_damage(log, 0);
    }
    lekha_close(log);
    return rows;
}

TEST(a_log_of_many_chunks_comes_back_under_every_codec)
{
    for (uint64_t codec = 0, seed = 2; codec < LK_CODEC_COUNT; codec++) {
        struct lekha_batch batch = random_batch(&seed, LK_TABLE(trace), 70000);
        bool is_damaged;
        write_log("log", codec, &batch, &seed);
        assert_int_equal(read_log("log", &batch, &is_damaged), batch.rows);
        assert_false(is_damaged);
        lk_batch_free(&batch);
    }
}

TEST(no_altered_byte_goes_unnoticed)
{
    uint64_t seed = 3;
    struct lekha_batch batch = random_batch(&seed, LK_TABLE(trace), 20);
    write_log("log", LK_CODEC_ZSTD, &batch, &seed);
    FILE *file = fopen("log", "r+");
    REQUIRE(file);
    uint8_t byte;
    off_t at = 0;
    for (; pread(fileno(file), &byte, 1, at) == 1; at++) {
        bool is_damaged;
        REQUIRE(pwrite(fileno(file), &(uint8_t){byte ^ 1 << random_below(&seed, 8)}, 1, at) == 1);
        read_log("log", &batch, &is_damaged);
        assert_true(is_damaged);
        REQUIRE(pwrite(fileno(file), &byte, 1, at) == 1);
    }
    assert_true(at > LK_FILE_HEADER_SIZE + LK_CHUNK_HEADER_SIZE + LK_TRAILER_SIZE);
    fclose(file);
    lk_batch_free(&batch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_batch_comes_back_bit_for_bit),
        cmocka_unit_test(a_log_of_many_chunks_comes_back_under_every_codec),
        cmocka_unit_test(no_altered_byte_goes_unnoticed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
