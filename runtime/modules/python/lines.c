/* CPython describes the three forms in Objects/lnotab_notes.txt and InternalDocs/code_objects.md. */
#include "modules/python/lines.h"

#include "format/rows.h"
#include "modules/python/mix.h"

#include <sys/param.h>

enum { SHORTEST_MARKED = 128 }; /* A search of fewer bytes is quick, and must not displace a mark. */

struct line_decoder {
    struct lk_line_table table;
    struct lk_line_position at;
};

LK_INLINE bool has_more(const struct line_decoder *decoder)
{
    return decoder->at.used < decoder->table.size && !decoder->table.memory->has_failed;
}

LK_INLINE uint8_t next_byte(struct line_decoder *decoder)
{
    const struct lk_line_table *table = &decoder->table;
    return decoder->at.used < table->size ? lk_safe_byte(table->memory, table->start + decoder->at.used++) : 0;
}

/* Up to 3.9: a pair of a step in the bytecode and the change of line that takes effect there. */
LK_INLINE void pass_start(struct line_decoder *decoder)
{
    decoder->at.offset += next_byte(decoder);
    decoder->at.line += (int8_t)next_byte(decoder);
}

/* 3.10: a pair of a range's length and its change of line. Returns whether the range has a line. */
LK_INLINE bool pass_range(struct line_decoder *decoder)
{
    decoder->at.offset += next_byte(decoder);
    int change = (next_byte(decoder) ^ 0x80) - 0x80;
    decoder->at.line += change == INT8_MIN ? 0 : change;
    return change != INT8_MIN;
}

/* Six bits a byte, the lowest first; the lowest bit of all is the sign. */
LK_INLINE int64_t signed_varint(struct line_decoder *decoder)
{
    int64_t value = 0;
    for (int shift = 0, byte = 64; byte & 64 && shift < 36; shift += 6)
        value |= (int64_t)((byte = next_byte(decoder)) & 63) << shift;
    return value & 1 ? -(value >> 1) : value >> 1;
}

/*
 * From 3.11: an entry whose first byte alone has its top bit set. It gives the entry's form and its range's length.
 * Returns whether the range has a line.
 */
LK_INLINE bool pass_location(struct line_decoder *decoder)
{
    enum { SAME_LINE = 10, NO_COLUMNS = 13, LONG_FORM, NO_LOCATION };
    int head = next_byte(decoder), form = head >> 3 & 15;
    if (!(head & 0x80))
        return false;
    if (form == NO_COLUMNS || form == LONG_FORM)
        decoder->at.line += signed_varint(decoder);
    else if (form > SAME_LINE && form < NO_COLUMNS)
        decoder->at.line += form - SAME_LINE;
    decoder->at.offset += 2 * (int64_t)((head & 7) + 1);
    return form != NO_LOCATION;
}

/* Moves `position` on to the entry that reaches past `offset`, and returns the line there; 0 if there is none. */
static int64_t search(const struct lk_line_table *table, struct lk_line_position *position, int64_t first_line,
                      int64_t offset)
{
    struct line_decoder decoder = {*table, *position};
    struct lk_line_position before = *position;
    bool has_line = false;
    while (decoder.at.offset <= offset && has_more(&decoder)) {
        before = decoder.at;
        if (table->minor < 10)
            pass_start(&decoder);
        else
            has_line = table->minor == 10 ? pass_range(&decoder) : pass_location(&decoder);
    }
    *position = before;
    bool is_found = decoder.at.offset > offset;
    if (table->minor < 10)
        return first_line + (is_found ? before.line : decoder.at.line);
    return is_found && has_line ? first_line + decoder.at.line : 0;
}

/*
 * The checksums of adjoining parts of a table add up to that of the whole. Both ends are rounded up to whole words,
 * which cannot leave the table's last page, as its start is aligned.
 */
__attribute__((no_sanitize_thread)) static uint64_t checksum(const struct lk_line_table *table, uintptr_t from,
                                                             uintptr_t to)
{
    const uint64_t salt_step = 0xd6e8feb86659fd93;
    struct lk_safe_memory *memory = table->memory;
    uint64_t sum = 0, word;
    for (uintptr_t at = roundup(from, sizeof sum); at < to && !memory->has_failed;) {
        uint64_t salt = (at / sizeof word + (uint64_t)table->minor) * salt_step;
        sum += lk_python_mix(lk_safe_number(memory, table->start + at, sizeof word) + salt);
        /* That read has left the following words in view. */
        uintptr_t view = memory->start - table->start, end = memory->has_failed ? 0 : view + memory->size;
        for (at += sizeof word; at < to && at + sizeof word <= end; at += sizeof word) {
            __builtin_memcpy(&word, memory->bytes + (at - view), sizeof word);
            sum += lk_python_mix(word + (salt += salt_step));
        }
    }
    return sum;
}

int64_t lk_python_line(const struct lk_line_table *table, struct lk_line_marks *marks, int64_t first_line,
                       int64_t offset)
{
    if (offset < 0)
        return first_line;
    struct lk_line_mark *slot = &marks->of_tables[lk_python_mix(table->start) % LK_COUNT_OF(marks->of_tables)];
    struct lk_line_mark mark = *slot;
    if (mark.table != table->start || mark.position.offset > offset || mark.position.used > table->size ||
        mark.checksum != checksum(table, 0, mark.position.used))
        mark = (struct lk_line_mark){.table = table->start};
    uintptr_t checked = mark.position.used;
    int64_t line = search(table, &mark.position, first_line, offset);
    if (mark.position.used >= SHORTEST_MARKED) {
        mark.checksum += checksum(table, checked, mark.position.used);
        if (!table->memory->has_failed)
            *slot = mark;
    }
    return line;
}
