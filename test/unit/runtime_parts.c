/* The runtime's pure functions: its pattern matcher against regexec, the hash of names, the heatmap's shares. */
#include "base/pattern.h"
#include "format/hash.h"
#include "format/rows.h"
#include "format/spread.h"
#include "support/unit.h"

#include <regex.h>
#include <string.h>

static char *random_pattern(uint64_t *seed, char *out, int depth)
{
    static const char *const atoms[] = {"a", "b", "/", ".", "\\.", "[ab]", "[^a]", "[a-c/]", "[],]", "[[:digit:]]"};
    static const char *const quantifiers[] = {"", "", "", "*", "+", "?", "{2}", "{0,2}", "{1,}"};
    /* glibc mishandles anchors within repeated groups. */
    out = stpcpy(out, !depth && !random_below(seed, 3) ? "^" : "");
    for (uint64_t count = 1 + random_below(seed, 3); count; count--) {
        if (depth < 2 && !random_below(seed, 4))
            out = stpcpy(random_pattern(seed, stpcpy(out, "("), depth + 1), ")");
        else
            out = stpcpy(out, atoms[random_below(seed, LK_COUNT_OF(atoms))]);
        out = stpcpy(out, quantifiers[random_below(seed, LK_COUNT_OF(quantifiers))]);
    }
    out = stpcpy(out, !depth && !random_below(seed, 3) ? "$" : "");
    return random_below(seed, 5) ? out : random_pattern(seed, stpcpy(out, "|"), depth);
}

TEST(patterns_match_what_regexec_matches)
{
    int matches = 0, tries = 0;
    for (uint64_t round = 0, seed = 1; round < 1000; round++) {
        char pattern[8192], text[100];
        regex_t compiled;
        random_pattern(&seed, pattern, 0);
        REQUIRE(regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) == 0);
        assert_true(lk_patterns_are_valid(pattern));
        for (int i = 0; i < 10; i++, tries++) {
            size_t length = random_below(&seed, i ? 8 : sizeof text);
            for (size_t k = 0; k < length; k++)
                text[k] = "aab/.1,"[random_below(&seed, 7)];
            text[length] = '\0';
            bool is_match = regexec(&compiled, text, 0, NULL, 0) == 0;
            if (lk_patterns_match(pattern, text) != is_match)
                fail_msg("%s against '%s'", pattern, text);
            matches += is_match;
        }
        regfree(&compiled);
    }
    assert_in_range(matches, tries / 5, tries * 4 / 5);
}

TEST(a_list_matches_by_any_member_and_malformed_ones_are_refused)
{
    assert_true(lk_patterns_match("^/home,\\.log$", "/tmp/a.log"));
    assert_false(lk_patterns_match("^/home,,\\.log$,", "/tmp/a.out"));
    static const char *const malformed[] = {"(", "[a", "*a", "a{3,1}", "a{", "\\", "[[:no:]]", "[z-a]", "(((((a)))))"};
    for (size_t i = 0; i < LK_COUNT_OF(malformed); i++)
        assert_false(lk_patterns_are_valid(malformed[i]));
}

/* The ids under which Darshan's logs hold these names. */
TEST(ids_agree_with_darshans)
{
    assert_int_equal(lk_name_id("<STDOUT>"), 15920181672442173319ULL);
    assert_int_equal(lk_name_id("heatmap:POSIX"), 16592106915301738621ULL);
    assert_int_equal(lk_name_id("darshan-apmpi-header"), 7713204788897956166ULL);
    assert_int_equal(lk_name_id("abcdefghijklmnopqrstuvwx"), 12207599811442368889ULL);
    assert_int_equal(lk_name_id("/lustre/project/run42/output/checkpoint_000017.h5:/fields/density"),
                     7568618498911766678ULL);
}

TEST(bytes_are_spread_in_proportion_and_none_is_lost)
{
    uint64_t bins[4][2] = {0};
    lk_spread(bins, 4, 0, 0.5, 2.5, 1001);
    lk_spread(bins, 4, 1, -1, 7, 800);
    const uint64_t expected[4][2] = {{250, 200}, {500, 100}, {251, 100}, {0, 400}};
    assert_memory_equal(bins, expected, sizeof bins);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patterns_match_what_regexec_matches),
        cmocka_unit_test(a_list_matches_by_any_member_and_malformed_ones_are_refused),
        cmocka_unit_test(ids_agree_with_darshans),
        cmocka_unit_test(bytes_are_spread_in_proportion_and_none_is_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
