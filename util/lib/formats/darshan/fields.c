/* Converts between stored records and row structs, following a list of fields. */
#include "formats/darshan/format.h"

#include <stdio.h>

enum { UUID_SIZE = 16 };

static bool is_stored(const struct lk_darshan_field *field, unsigned version)
{
    return lk_version_in(version, field->since, field->until);
}

static bool belongs_to(const struct lk_darshan_field *field, const struct lekha_table *table)
{
    return field->table == (int)lk_table_index(table) ||
           (field->table == LK_FIELD_ANY_TABLE && table->kind == LK_RECORDS);
}

size_t lk_fields_size(const struct lk_darshan_field *fields, unsigned version)
{
    int size = 0;
    for (const struct lk_darshan_field *field = fields; field->kind != LK_FIELD_END; field++)
        size += is_stored(field, version) ? field->size : 0;
    return (size_t)size;
}

static bool follows_dash(int uuid_byte)
{
    return uuid_byte == 4 || uuid_byte == 6 || uuid_byte == 8 || uuid_byte == 10;
}

/* This and decode_text return the position after the NUL that they write. */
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
static bool decode_words(const struct lk_darshan_field *field, bool swapped, const uint8_t *bytes, union lk_cell *cells)
{
    size_t count = (size_t)field->size / sizeof *cells;
    uint64_t any = 0, sum = 0;
    /* Nearly all words are of this kind, and the first of them is seldom 0. */
    if (field->kind == LK_FIELD_WORDS && !swapped) {
        memcpy(cells, bytes, count * sizeof *cells);
        for (size_t i = 0; i < count && !any; i++)
            any = cells[i].u;
        return any;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t word = lk_darshan_word(bytes, i, swapped);
        any |= word;
        if (field->kind == LK_FIELD_SUM)
            cells[0].u = sum += word;
        else
            cells[i].u = word;
    }
    return any;
}

bool lk_fields_decode(const struct lk_darshan_field *fields, struct lk_record_format format, const uint8_t *bytes,
                      const struct lekha_table *table, void *row, char room[LK_DARSHAN_TEXT_CAPACITY])
{
    bool counts = false;
    for (const struct lk_darshan_field *field = fields; field->kind != LK_FIELD_END; field++) {
        bool is_ours = field->table == (int)lk_table_index(table);
        bool is_wanted = belongs_to(field, table);
        if (!is_stored(field, format.version)) {
            if (is_ours && field->is_zero_if_missing)
                memset((union lk_cell *)row + field->column, 0, (size_t)field->size);
            continue;
        }
        union lk_cell *cell = is_wanted ? (union lk_cell *)row + field->column : NULL;
        switch (is_wanted ? field->kind : LK_FIELD_SKIP) {
        case LK_FIELD_WORDS:
        case LK_FIELD_SUM: counts |= decode_words(field, format.swapped, bytes, cell) && is_ours; break;
        case LK_FIELD_I32: cell->i = (int32_t)lk_darshan_u32(bytes, format.swapped); break;
        case LK_FIELD_TEXT:
        case LK_FIELD_UUID:
            cell->text = room;
            room =
                field->kind == LK_FIELD_UUID ? decode_uuid(bytes, room) : decode_text(bytes, (size_t)field->size, room);
            break;
        default: break;
        }
        bytes += field->size;
    }
    return counts;
}

bool lk_fields_locate(const struct lk_darshan_field *fields, unsigned version, const struct lekha_table *table,
                      int *words)
{
    enum { WORD = sizeof(uint64_t) };
    for (int c = 0; c < table->column_count; c++) {
        words[c] = -1;
        if (table->columns[c].type == LEKHA_TEXT)
            return false;
    }
    int offset = 0;
    for (const struct lk_darshan_field *field = fields; field->kind != LK_FIELD_END; field++) {
        if (!is_stored(field, version))
            continue;
        if (field->kind != LK_FIELD_SKIP && belongs_to(field, table)) {
            if (field->kind != LK_FIELD_WORDS || offset % WORD)
                return false;
            for (int i = 0; i < field->size / WORD; i++)
                words[field->column + i] = offset / WORD + i;
        }
        offset += field->size;
    }
    return true;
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

void lk_fields_encode(const struct lk_darshan_field *fields, unsigned version, const void *row, uint8_t *bytes)
{
    for (const struct lk_darshan_field *field = fields; field->kind != LK_FIELD_END; field++) {
        if (!is_stored(field, version))
            continue;
        const union lk_cell *cell = (const union lk_cell *)row + field->column;
        if (field->kind == LK_FIELD_WORDS)
            memcpy(bytes, cell, (size_t)field->size);
        else if (field->kind == LK_FIELD_I32)
            memcpy(bytes, &(int32_t){(int32_t)cell->i}, sizeof(int32_t));
        else if (field->kind == LK_FIELD_TEXT && cell->text)
            memcpy(bytes, cell->text, strnlen(cell->text, (size_t)field->size - 1));
        else if (field->kind == LK_FIELD_UUID && cell->text)
            encode_uuid(cell->text, bytes);
        bytes += field->size;
    }
}
