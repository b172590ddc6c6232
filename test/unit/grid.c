#include "query/aggregate/grid.h"

#include "support/unit.h"

#include <math.h>

static struct lk_stretch point(double at)
{
    return (struct lk_stretch){at, at};
}

TEST(a_line_is_shared_out_among_the_cells_that_it_crosses)
{
    struct lk_grid grid;
    REQUIRE(lk_grid_open(&grid, 4, 4));
    REQUIRE(lk_grid_add(&grid, (struct lk_stretch){10, 14}, (struct lk_stretch){0, 2}, 1, 100));
    assert_int_equal(grid.x.first, 10);
    assert_int_equal(grid.x.end, 14);
    assert_int_equal(grid.y.end, 2);
    for (int column = 10; column < 14; column++)
        for (int row = 0; row < 2; row++)
            REQUIRE(lk_grid_cell(&grid, column, row)[1] == (row == (column - 10) / 2 ? 25 : 0));
    lk_grid_free(&grid);
}

TEST(growing_cells_leave_each_point_in_the_cell_that_holds_it)
{
    enum { POINTS = 200 };
    unsigned short seed[3] = {1, 2, 3};
    for (int round = 0; round < 50; round++) {
        double xs[POINTS], ys[POINTS], origin = ldexp(erand48(seed), round);
        struct lk_grid grid;
        REQUIRE(lk_grid_open(&grid, 16, 8));
        for (int i = 0; i < POINTS; i++) {
            xs[i] = fabs(origin + ldexp(erand48(seed) - 0.5, i * round / POINTS));
            ys[i] = ldexp(erand48(seed), i * 61 / POINTS);
            REQUIRE(lk_grid_add(&grid, point(xs[i]), point(ys[i]), 0, 1));
        }
        double total = 0;
        for (int64_t row = grid.y.first; row < grid.y.end; row++) {
            for (int64_t column = grid.x.first; column < grid.x.end; column++) {
                int inside = 0;
                for (int i = 0; i < POINTS; i++)
                    inside += floor(xs[i] / grid.x.step) == (double)column && floor(ys[i] / grid.y.step) == (double)row;
                REQUIRE(lk_grid_cell(&grid, column, row)[0] == inside);
                total += inside;
            }
        }
        assert_true(total == POINTS);
        lk_grid_free(&grid);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_line_is_shared_out_among_the_cells_that_it_crosses),
        cmocka_unit_test(growing_cells_leave_each_point_in_the_cell_that_holds_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
