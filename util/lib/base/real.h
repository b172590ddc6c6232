#ifndef LK_BASE_REAL_H
#define LK_BASE_REAL_H

/*
 * Writes a double with the fewest of 15, 16 or 17 digits that read back as the same value, without trailing zeros but
 * with a point or an exponent; or NaN, Infinity or -Infinity. Needs LK_NUMBER_CAPACITY bytes, and returns the new end.
 */
char *lk_put_real(char *at, double value);

#endif
