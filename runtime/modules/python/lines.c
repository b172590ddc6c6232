/* CPython describes the three forms in Objects/lnotab_notes.txt and InternalDocs/code_objects.md. */
#include "modules/python/lines.h"

static bool has_more(const struct lk_line_table *table)
{
    return table->next < table->end && !table->memory->has_failed;
}

static uint8_t next_byte(struct lk_line_table *table)
{
    return has_more(table) ? lk_safe_byte(table->memory, table->next++) : 0;
}

/* Up to 3.9: pairs of a step in the bytecode and the change of line that takes effect there. */
static int64_t line_by_starts(struct lk_line_table *table, int64_t line, int64_t offset)
{
    while (has_more(table) && (offset -= next_byte(table)) >= 0)
        line += (int8_t)next_byte(table);
    return line;
}

/* 3.10: pairs of a range's length and its change of line. */
static int64_t line_by_ranges(struct lk_line_table *table, int64_t line, int64_t offset)
{
    while (has_more(table)) {
        offset -= next_byte(table);
        int change = (next_byte(table) ^ 0x80) - 0x80;
        line += change == INT8_MIN ? 0 : change;
        if (offset < 0)
            return change == INT8_MIN ? 0 : line;
    }
    return 0;
}

/* Six bits a byte, the lowest first; the lowest bit of all is the sign. */
static int64_t signed_varint(struct lk_line_table *table)
{
    int64_t value = 0;
    for (int shift = 0, byte = 64; byte & 64 && shift < 36; shift += 6)
        value |= (int64_t)((byte = next_byte(table)) & 63) << shift;
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* From 3.11: entries whose first byte alone has its top bit set. It gives their form and their range's length. */
static int64_t line_by_locations(struct lk_line_table *table, int64_t line, int64_t offset)
{
    enum { SAME_LINE = 10, NO_COLUMNS = 13, LONG_FORM, NO_LOCATION };
    while (has_more(table)) {
        int head = next_byte(table), form = head >> 3 & 15;
        if (!(head & 0x80))
            continue;
        if (form == NO_COLUMNS || form == LONG_FORM)
            line += signed_varint(table);
        else if (form > SAME_LINE && form < NO_COLUMNS)
            line += form - SAME_LINE;
        if ((offset -= 2 * (int64_t)((head & 7) + 1)) < 0)
            return form == NO_LOCATION ? 0 : line;
    }
    return 0;
}

int64_t lk_python_line(struct lk_line_table table, int minor, int64_t first_line, int64_t offset)
{
    if (offset < 0)
        return first_line;
    return (minor < 10 ? line_by_starts : minor == 10 ? line_by_ranges : line_by_locations)(&table, first_line, offset);
}
