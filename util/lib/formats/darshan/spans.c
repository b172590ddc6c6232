#include "formats/darshan/layout.h"

#include <stdio.h>

enum { UUID_SIZE = 16 };

static bool is_stored(const struct lk_span *span, unsigned version)
{
    return lk_version_has(version, span->since, span->until);
}

size_t lk_spans_size(const struct lk_span *spans, unsigned version)
{
    int size = 0;
    for (const struct lk_span *span = spans; span->kind != LK_SPAN_END; span++)
        size += is_stored(span, version) ? span->size : 0;
    return (size_t)size;
}

static bool follows_dash(int uuid_byte)
{
    return uuid_byte == 4 || uuid_byte == 6 || uuid_byte == 8 || uuid_byte == 10;
}

/* Both return what follows the text's NUL. */
static char *decode_uuid(const uint8_t *bytes, char *room)
{
    for (int i = 0; i < UUID_SIZE; i++)
        room += sprintf(room, "%s%02x", follows_dash(i) ? "-" : "", bytes[i]);
    return room + 1;
}

static char *decode_text(const uint8_t *bytes, size_t size, char *room)
{
    memcpy(room, bytes, size);
    room[size] = '\0';
    return room + size + 1;
}

/* Returns whether any word is other than 0. */
static bool decode_words(const struct lk_span *span, bool swapped, const uint8_t *bytes, union lk_cell *cells)
{
    size_t count = (size_t)span->size / sizeof *cells;
    uint64_t any = 0, sum = 0;
    if (span->kind == LK_SPAN_WORDS && !swapped) {
        memcpy(cells, bytes, (size_t)span->size);
        for (size_t i = 0; i < count && !any; i++)
            any = cells[i].u;
        return any;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t word = lk_darshan_word(bytes, i, swapped);
        any |= word;
        if (span->kind == LK_SPAN_SUM)
            cells[0].u = sum += word;
        else
            cells[i].u = word;
    }
    return any;
}

bool lk_spans_decode(const struct lk_span *spans, struct lk_dialect dialect, const uint8_t *bytes,
                     const struct lekha_table *table, void *row, char room[LK_DARSHAN_TEXT_CAPACITY])
{
    bool counts = false;
    for (const struct lk_span *span = spans; span->kind != LK_SPAN_END; span++) {
        bool is_ours = span->table == (int)lk_table_index(table);
        bool is_wanted = is_ours || (span->table == LK_SPAN_ANY_TABLE && table->kind == LK_RECORDS);
        if (!is_stored(span, dialect.version)) {
            if (is_ours && span->zero_if_lacking)
                memset((union lk_cell *)row + span->column, 0, (size_t)span->size);
            continue;
        }
        union lk_cell *cell = is_wanted ? (union lk_cell *)row + span->column : NULL;
        switch (is_wanted ? span->kind : LK_SPAN_SKIP) {
        case LK_SPAN_WORDS:
        case LK_SPAN_SUM: counts |= decode_words(span, dialect.swapped, bytes, cell) && is_ours; break;
        case LK_SPAN_I32: cell->i = (int32_t)lk_darshan_u32(bytes, dialect.swapped); break;
        case LK_SPAN_TEXT:
        case LK_SPAN_UUID:
            cell->text = room;
            room = span->kind == LK_SPAN_UUID ? decode_uuid(bytes, room) : decode_text(bytes, (size_t)span->size, room);
            break;
        default: break;
        }
        bytes += span->size;
    }
    return counts;
}

static void encode_uuid(const char *text, uint8_t *bytes)
{
    static const char digits[] = "0123456789abcdef";
    for (int nibble = 0; *text && nibble < 2 * UUID_SIZE; text++) {
        const char *digit = strchr(digits, *text);
        if (digit) {
            bytes[nibble / 2] |= (uint8_t)((digit - digits) << (nibble % 2 ? 0 : 4));
            nibble++;
        }
    }
}

void lk_spans_encode(const struct lk_span *spans, unsigned version, const void *row, uint8_t *bytes)
{
    for (const struct lk_span *span = spans; span->kind != LK_SPAN_END; span++) {
        if (!is_stored(span, version))
            continue;
        const union lk_cell *cell = (const union lk_cell *)row + span->column;
        if (span->kind == LK_SPAN_WORDS)
            memcpy(bytes, cell, (size_t)span->size);
        else if (span->kind == LK_SPAN_I32)
            memcpy(bytes, &(int32_t){(int32_t)cell->i}, sizeof(int32_t));
        else if (span->kind == LK_SPAN_TEXT && cell->text)
            memcpy(bytes, cell->text, strnlen(cell->text, (size_t)span->size - 1));
        else if (span->kind == LK_SPAN_UUID && cell->text)
            encode_uuid(cell->text, bytes);
        bytes += span->size;
    }
}
