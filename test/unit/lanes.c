#include "trace/lanes.h"
#include "support/unit.h"

/* Appends events whose fields all follow from their serial, and checks that each lane gives its own back in order. */
static void check_round_trip(uint32_t lane_count, uint64_t count, uint64_t settle_every)
{
    struct lk_error error = {0};
    struct lk_lanes lanes = {.error = &error};
    for (uint32_t i = 0; i < lane_count; i++)
        lk_lanes_add(&lanes);
    for (uint64_t serial = 0; serial < count; serial++) {
        uint64_t noise = lk_key_pair(serial, 0);
        *lk_lane_append(&lanes, serial % lane_count) =
            (struct lk_event){noise % 5000, noise >> 62, serial, noise, .frame = noise >> serial % 64};
        if (serial % settle_every == 0)
            lk_lanes_settle(&lanes);
    }
    uint64_t seen = 0;
    for (uint32_t i = 0; i < lane_count; i++) {
        struct lk_run_reader reader = lk_lane_open(&lanes, i, 0);
        struct lk_event before = {0};
        for (const struct lk_event *event; (event = lk_runs_next(&reader)); before = *event, seen++) {
            uint64_t noise = lk_key_pair(event->serial, 0);
            assert_true(event->serial % lane_count == i && event->start == noise % 5000 && event->duration == noise);
            assert_true(event->frame == noise >> event->serial % 64 && lk_event_precedes(&before, event));
        }
        lk_runs_close(&reader);
    }
    assert_int_equal(seen, count);
    assert_int_equal(lanes.status, LEKHA_OK);
    lk_lanes_free(&lanes);
}

TEST(events_come_back_sorted_from_the_scratch_file)
{
    check_round_trip(3, 100000, UINT64_MAX);
}

TEST(more_runs_than_can_be_merged_at_once_come_back_sorted)
{
    check_round_trip(1, 30000, 6);
}

TEST(more_lanes_than_memory_holds_come_back_sorted)
{
    check_round_trip(70000, 140000, UINT64_MAX);
}

/* Calls of three depths come as they end, so each run begins before the last has ended. */
TEST(nested_calls_come_back_by_their_starts_since_the_origin)
{
    enum { ORIGIN = 1 << 20, CALLS = 100 * 1001 };
    struct lk_error error = {0};
    struct lk_lanes lanes = {.error = &error};
    uint32_t lane = lk_lanes_add(&lanes);
    for (uint64_t outer = 1; outer <= CALLS; outer += 1001)
        for (uint64_t i = 1; i <= 1001; i++)
            *lk_lane_append(&lanes, lane) = (struct lk_event){.start = ORIGIN + outer + i % 1001};
    *lk_lane_append(&lanes, lane) = (struct lk_event){.start = ORIGIN};
    struct lk_run_reader reader = lk_lane_open(&lanes, lane, ORIGIN);
    uint64_t seen = 0;
    for (const struct lk_event *event; (event = lk_runs_next(&reader)); seen++)
        assert_int_equal(event->start, seen);
    assert_int_equal(seen, CALLS + 1);
    lk_runs_close(&reader);
    lk_lanes_free(&lanes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_come_back_sorted_from_the_scratch_file),
        cmocka_unit_test(more_runs_than_can_be_merged_at_once_come_back_sorted),
        cmocka_unit_test(more_lanes_than_memory_holds_come_back_sorted),
        cmocka_unit_test(nested_calls_come_back_by_their_starts_since_the_origin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
