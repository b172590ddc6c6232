#include "base/arena.h"
#include "base/map.h"
#include "base/order.h"

#include "support/unit.h"

#include <math.h>
#include <string.h>

struct item {
    uint64_t key, meetings;
};

TEST(a_map_keeps_one_item_for_each_key_in_order_of_first_appearance)
{
    enum { KEYS = 300 };
    uint64_t seed = 1, meetings[KEYS] = {0}, order[KEYS];
    size_t count = 0;
    struct lk_map map = {0};
    for (int i = 0; i < 10 * KEYS; i++) {
        uint64_t key = random_below(&seed, KEYS);
        struct item *known = LK_MAP_FIND(map, struct item, key);
        struct item *item = lk_map_entry(&map, key, &(struct item){key, 0}, sizeof *item);
        REQUIRE(item && item->key == key && item->meetings++ == meetings[key]);
        assert_ptr_equal(known, meetings[key] ? item : NULL);
        if (!meetings[key]++)
            order[count++] = key;
    }
    assert_int_equal(map.keys.count, count);
    assert_int_equal(LK_ITEM_COUNT(map.items, struct item), count);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(LK_MAP_ITEMS(map, struct item)[i].key, order[i]);
    lk_map_free(&map);
}

TEST(a_map_without_room_for_an_item_does_not_keep_its_key)
{
    struct lk_map map = {0};
    assert_null(lk_map_entry(&map, 7, NULL, SIZE_MAX / 2));
    assert_true(map.items.failed);
    assert_int_equal(map.keys.count, 0);
    lk_map_free(&map);
}

static int by_value(const void *left, const void *right)
{
    return LK_COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

TEST(sorting_takes_an_empty_buffer_and_values_too_far_apart_to_subtract)
{
    const int64_t values[] = {INT64_MAX, 0, INT64_MIN}, sorted[] = {INT64_MIN, 0, INT64_MAX};
    struct lk_buffer buffer = {0};
    LK_SORT(buffer, int64_t, by_value);
    REQUIRE(lk_buffer_add(&buffer, values, sizeof values));
    LK_SORT(buffer, int64_t, by_value);
    assert_memory_equal(buffer.bytes, sorted, sizeof sorted);
    assert_int_equal(LK_COMPARE(NAN, 1), 0);
    lk_buffer_free(&buffer);
}

TEST(formatted_text_may_be_longer_than_a_block_of_the_arena)
{
    struct lk_arena arena = {0};
    const char *first = lk_arena_format(&arena, "%s.%d", "job", 7), *wide = lk_arena_format(&arena, "%*d", 2 << 20, 1);
    REQUIRE(first && wide);
    assert_string_equal(first, "job.7");
    assert_int_equal(strlen(wide), 2 << 20);
    lk_arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_keeps_one_item_for_each_key_in_order_of_first_appearance),
        cmocka_unit_test(a_map_without_room_for_an_item_does_not_keep_its_key),
        cmocka_unit_test(sorting_takes_an_empty_buffer_and_values_too_far_apart_to_subtract),
        cmocka_unit_test(formatted_text_may_be_longer_than_a_block_of_the_arena),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
