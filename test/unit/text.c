#include "base/text.h"

#include "support/unit.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static void check_real(double value, int width, int decimals)
{
    char got[LK_NUMBER_CAPACITY], wanted[LK_NUMBER_CAPACITY];
    *lk_put_fixed_padded(got, value, width, decimals) = '\0';
    snprintf(wanted, sizeof wanted, "%*.*f", width, decimals, value);
    assert_string_equal(got, wanted);
}

static void check_integer(uint64_t value, int width)
{
    char got[LK_NUMBER_CAPACITY], wanted[LK_NUMBER_CAPACITY];
    *lk_put_i64_padded(got, (int64_t)value, width) = '\0';
    assert_in_range(snprintf(wanted, sizeof wanted, "%*" PRId64, width, (int64_t)value), 1, sizeof wanted - 1);
    assert_string_equal(got, wanted);
    *lk_put_u64(got, value) = '\0';
    snprintf(wanted, sizeof wanted, "%" PRIu64, value);
    assert_string_equal(got, wanted);
}

TEST(reals_are_those_of_printf_ties_included)
{
    const double edges[] = {0,       0.5,      0.99999995, 1e-7,   DBL_MIN,         0x1p-1074,
                            DBL_MAX, INFINITY, NAN,        0x1p32, 4294967295.99999};
    uint64_t seed = 1;
    for (int decimals = 1; decimals <= 9; decimals++) {
        for (size_t i = 0; i < sizeof edges / sizeof *edges; i++) {
            check_real(edges[i], 12, decimals);
            check_real(-edges[i], 0, decimals);
        }
        for (int i = 0; i < 10000; i++) {
            int width = (int)random_below(&seed, 33);
            double near_tie = ((double)random_below(&seed, 100000000) + 0.5) / pow(10, decimals);
            check_real(ldexp((double)(int64_t)random_word(&seed), -20 - (int)random_below(&seed, 110)), width,
                       decimals);
            check_real(ldexp((double)random_below(&seed, 1 << 20), -decimals - 1), width, decimals);
            check_real(near_tie, width, decimals);
            check_real(nextafter(near_tie, 0), width, decimals);
        }
    }
}

TEST(integers_are_those_of_printf)
{
    uint64_t seed = 2, power = 1;
    for (int digits = 0; digits < 20; digits++, power *= 10) {
        check_integer(power, 16);
        check_integer(power - 1, 16);
        check_integer(-power, 9);
    }
    check_integer(UINT64_C(1) << 63, 32);
    for (int i = 0; i < 50000; i++)
        check_integer(random_word(&seed) >> i % 64, i % 33);
}

TEST(every_control_character_is_escaped_wherever_it_stands)
{
    for (int letter = 1; letter < 256; letter++) {
        for (int place = 0; place < 20; place++) {
            char text[] = "abcdefghijklmnopqrst", wanted[32];
            text[place] = (char)letter;
            snprintf(wanted, sizeof wanted, letter < ' ' || letter == 127 ? "%.*s\\x%02x%s" : "%.*s%c%s", place, text,
                     letter, text + place + 1);
            struct lk_buffer got = {0};
            lk_buffer_add_escaped(&got, text);
            assert_int_equal(got.size, strlen(wanted));
            assert_memory_equal(got.bytes, wanted, got.size);
            lk_buffer_free(&got);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reals_are_those_of_printf_ties_included),
        cmocka_unit_test(integers_are_those_of_printf),
        cmocka_unit_test(every_control_character_is_escaped_wherever_it_stands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
