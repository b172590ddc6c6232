#include "base/siphash.h"

#include "support/unit.h"

/* The key and the messages are the bytes 0, 1, 2 ... as in the authors' vectors. The values are OpenSSL's. */
TEST(siphash_gives_the_known_values)
{
    const uint64_t key[2] = {0x0706050403020100, 0x0f0e0d0c0b0a0908};
    const uint8_t bytes[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    assert_int_equal(lk_siphash(bytes, 0, key), 0x726fdb47dd0e0e31);
    assert_int_equal(lk_siphash(bytes, 7, key), 0xab0200f58b01d137);
    assert_int_equal(lk_siphash(bytes, 8, key), 0x93f5f5799a932462);
    assert_int_equal(lk_siphash(bytes, 15, key), 0xa129ca6149be45e5);
    assert_int_equal(lk_siphash(bytes, 16, key), 0x3f2acc7f57c29bdb);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(siphash_gives_the_known_values)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
