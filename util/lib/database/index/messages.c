/* A message is a head, the cells of a row if it has one, and its texts, each ended by NUL. */
#include "database/index/messages.h"

#include <string.h>

enum { MAX_BODY_SIZE = 1 << 30 };

struct message_head {
    uint32_t kind, body_size;
    int64_t numbers[3];
};

static bool has_text(const struct lekha_table *table, const union lk_cell *row, int column)
{
    return table->columns[column].type == LEKHA_TEXT && row[column].text;
}

void lk_message_write(FILE *stream, const struct lk_index_message *message)
{
    const struct lekha_table *table = message->table;
    struct message_head head = {message->kind, 0, {message->numbers[0], message->numbers[1], message->numbers[2]}};
    if (message->kind != LK_MESSAGE_ROW) {
        head.body_size = (uint32_t)strlen(message->text ?: "") + 1;
        fwrite_unlocked(&head, sizeof head, 1, stream);
        fwrite_unlocked(message->text ?: "", head.body_size, 1, stream);
        return;
    }
    size_t cells_size = (size_t)table->column_count * sizeof *message->row;
    head.numbers[0] = (int64_t)lk_table_index(table);
    head.body_size = (uint32_t)cells_size;
    for (int c = 0; c < table->column_count; c++)
        head.body_size += has_text(table, message->row, c) ? (uint32_t)strlen(message->row[c].text) + 1 : 0;
    fwrite_unlocked(&head, sizeof head, 1, stream);
    fwrite_unlocked(message->row, cells_size, 1, stream);
    for (int c = 0; c < table->column_count; c++)
        if (has_text(table, message->row, c))
            fwrite_unlocked(message->row[c].text, strlen(message->row[c].text) + 1, 1, stream);
}

/* The cell of a text holds the writer's pointer, which tells only whether there is a text. */
static bool place_row(char *body, size_t size, struct lk_index_message *message)
{
    if ((uint64_t)message->numbers[0] >= LK_TABLE_COUNT)
        return false;
    const struct lekha_table *table = message->table = &lk_tables[message->numbers[0]];
    union lk_cell *row = (union lk_cell *)(void *)body;
    size_t used = (size_t)table->column_count * sizeof *row;
    for (int c = 0; used <= size && c < table->column_count; c++) {
        if (has_text(table, row, c)) {
            row[c].text = body + used;
            used += strlen(body + used) + 1;
        }
    }
    message->row = row;
    return used == size;
}

bool lk_message_read(FILE *stream, struct lk_buffer *storage, struct lk_index_message *message)
{
    struct message_head head;
    bool is_known = fread_unlocked(&head, sizeof head, 1, stream) == 1 && head.kind <= LK_MESSAGE_END &&
                    head.body_size <= MAX_BODY_SIZE;
    char *body = is_known ? lk_buffer_room(storage, (size_t)head.body_size + 1) : NULL;
    bool is_whole = body && fread_unlocked(body, head.body_size, 1, stream) == 1;
    if (is_whole) {
        body[head.body_size] = '\0';
        *message =
            (struct lk_index_message){head.kind, {head.numbers[0], head.numbers[1], head.numbers[2]}, .text = body};
        is_whole = head.kind != LK_MESSAGE_ROW || place_row(body, head.body_size, message);
    }
    storage->failed |= !is_whole;
    return is_whole && head.kind != LK_MESSAGE_END;
}
