#include "base/quantity.h"

#include "base/numbers.h"

#include <stdio.h>
#include <string.h>

#define MAX_IN_FULL 1e18

static const struct lk_quantity not_recorded = {"not recorded"}, no_ratio = {"-"};

struct lk_quantity lk_as_count(double count)
{
    if (!(count >= 0))
        return not_recorded;
    struct lk_quantity quantity = {0};
    char digits[LK_NUMBER_CAPACITY], *at = quantity.text;
    int length = count < MAX_IN_FULL && !signbit(count) ? (int)(lk_put_i64(digits, llrint(count)) - digits)
                                                        : snprintf(digits, sizeof digits, "%.3g", count);
    for (int i = 0; i < length; i++) {
        if (i && count < MAX_IN_FULL && (length - i) % 3 == 0)
            *at++ = ',';
        *at++ = digits[i];
    }
    return quantity;
}

/* Shows at least three significant digits. */
static struct lk_quantity with_unit(double value, const char *unit)
{
    struct lk_quantity quantity;
    char number[LK_NUMBER_CAPACITY];
    if (value >= 99.95 || value == 0 || *unit == 'B')
        *(char *)mempcpy(number, lk_as_count(value).text, 28) = '\0';
    else
        *lk_put_fixed(number, value, value >= 9.995 ? 1 : 2) = '\0';
    stpcpy(stpcpy(stpcpy(quantity.text, number), " "), unit);
    return quantity;
}

struct lk_quantity lk_as_bytes(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB", NULL};
    const char *const *unit = units;
    for (; bytes >= 1023.5 && unit[1]; unit++)
        bytes /= 1024;
    return bytes >= 0 ? with_unit(bytes, *unit) : not_recorded;
}

struct lk_quantity lk_as_seconds(double seconds)
{
    if (!(seconds >= 0))
        return not_recorded;
    if (seconds == 0 || seconds >= 0.9995)
        return with_unit(seconds, "s");
    return seconds >= 0.9995e-3 ? with_unit(seconds * 1e3, "ms") : with_unit(seconds * 1e6, "us");
}

struct lk_quantity lk_as_rate(double bytes, double seconds)
{
    if (bytes < 0 || seconds < 0)
        return not_recorded;
    if (!(seconds > 0 && bytes > 0))
        return no_ratio;
    struct lk_quantity quantity = lk_as_bytes(bytes / seconds);
    stpcpy(quantity.text + strlen(quantity.text), "/s");
    return quantity;
}

struct lk_quantity lk_as_share(double part, double whole)
{
    if (part < 0 || whole < 0)
        return not_recorded;
    if (!(whole > 0))
        return no_ratio;
    struct lk_quantity quantity = {"<1%"};
    double percent = 100 * part / whole;
    if (percent == 0 || percent >= 0.95)
        snprintf(quantity.text, sizeof quantity.text, "%.28s%%", lk_as_count(percent).text);
    return quantity;
}
