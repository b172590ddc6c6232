/* The orders in which a report lists files, groups of files, variables, call sites and regions. */
#ifndef LK_REPORT_SUMMARY_ITEM_ORDER_H
#define LK_REPORT_SUMMARY_ITEM_ORDER_H

enum lk_item_order { LK_BY_TIME, LK_BY_BYTES, LK_BY_CALLS, LK_ITEM_ORDERS };

/* "time", "bytes" and "calls". */
extern const char *const lk_item_order_names[LK_ITEM_ORDERS];

/* The one of an item's three amounts that it is sorted by. */
static inline double lk_amount_in_order(enum lk_item_order order, double seconds, double bytes, double calls)
{
    return order == LK_BY_TIME ? seconds : order == LK_BY_BYTES ? bytes : calls;
}

#endif
