/* Numbers with units, for people. Each gives "not recorded" for a value below 0. */
#ifndef LK_BASE_QUANTITY_H
#define LK_BASE_QUANTITY_H

/* Returned by value, so that lk_as_bytes(size).text can be an argument of printf. */
struct lk_quantity {
    char text[40];
};

struct lk_quantity lk_as_bytes(double bytes);     /* 512 B, 1.50 MiB */
struct lk_quantity lk_as_seconds(double seconds); /* 12.0 ms, 1,479 s */
struct lk_quantity lk_as_count(double count);     /* 1,234,567 */

/* These give "-" if there is nothing to divide by. */
struct lk_quantity lk_as_rate(double bytes, double seconds); /* 1.50 MiB/s */
struct lk_quantity lk_as_share(double part, double whole);   /* 42%, <1% */

#endif
