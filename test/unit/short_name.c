#include "base/short_name.h"

#include "support/unit.h"

static void check(const char *name, const char *wanted)
{
    struct lk_arena arena = {0};
    assert_string_equal(lk_short_name(&arena, name), wanted);
    lk_arena_free(&arena);
}

TEST(types_and_parameters_go_and_the_place_stays)
{
    check("void ns::Grid<double, 3>::save(int) const (io.cpp:7)", "ns::Grid::save (io.cpp:7)");
    check("std::vector<int, std::allocator<int> > (anonymous namespace)::load<char>(char const*)", "load");
    check("Log::name[abi:cxx11]() const", "Log::name");
    check("std::__cxx11::basic_string<char>::swap(int&) [clone .isra.0]", "std::basic_string::swap");
    check("main::{lambda(int)#1}::operator()(int) const (app+0x12)", "main::{lambda#1}::operator() (app+0x12)");
    check("std::enable_if<((3)>(2)), int>::type f<3>()", "f");
}

TEST(operators_keep_their_signs)
{
    check("std::ostream& std::operator<< <char>(std::ostream&, char)", "std::operator<<");
    check("Key::operator<(Key const&) const", "Key::operator<");
    check("Handle::operator bool() const", "Handle::operator bool");
    check("Table::operator[](unsigned long)", "Table::operator[]");
}

TEST(other_names_stay_as_they_are)
{
    const char *const names[] = {"",    "main",     "main (a.c:12)", "libx.so+0x10", "<module> (run.py:3)",
                                 "f<(", "time step"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        check(names[i], names[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(types_and_parameters_go_and_the_place_stays),
        cmocka_unit_test(operators_keep_their_signs),
        cmocka_unit_test(other_names_stay_as_they_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
