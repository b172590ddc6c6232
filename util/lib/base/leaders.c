#include "base/leaders.h"

#include "base/order.h"

struct ranked_item {
    double value;
    size_t number;
};

static int greatest_first(const void *left, const void *right)
{
    const struct ranked_item *a = left, *b = right;
    return LK_COMPARE(b->value, a->value) ?: LK_COMPARE(a->number, b->number);
}

/* An item's turn is the earliest at which any measure names it. */
static int earliest_turn_first(const void *left, const void *right, void *turns)
{
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    return LK_COMPARE(((size_t *)turns)[a], ((size_t *)turns)[b]) ?: LK_COMPARE(a, b);
}

size_t *lk_order_leaders(const void *items, size_t count, size_t size, lk_measure_of *measure_of, int measures)
{
    size_t *order = calloc(count + 1, sizeof *order), *turns = calloc(count + 1, sizeof *turns);
    struct ranked_item *ranking = calloc(count + 1, sizeof *ranking);
    if (!order || !turns || !ranking) {
        free(order);
        order = NULL;
        goto done;
    }
    for (size_t i = 0; i < count; i++) {
        order[i] = i;
        turns[i] = SIZE_MAX;
    }
    for (int measure = 0; measure < measures; measure++) {
        size_t ranked = 0;
        for (size_t i = 0; i < count; i++) {
            ranking[ranked] = (struct ranked_item){measure_of((const char *)items + i * size, measure), i};
            ranked += ranking[ranked].value > 0;
        }
        qsort(ranking, ranked, sizeof *ranking, greatest_first);
        for (size_t place = 0, turn = (size_t)measure; place < ranked; place++, turn += (size_t)measures)
            if (turn < turns[ranking[place].number])
                turns[ranking[place].number] = turn;
    }
    qsort_r(order, count, sizeof *order, earliest_turn_first, turns);
done:
    free(turns);
    free(ranking);
    return order;
}
