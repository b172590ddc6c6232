/* Collects the writer's compressed streams, its first failure, and the list of what the format cannot hold. */
#include "formats/darshan/write/state.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

enum { STREAM_SIZE = 1 << 20, MAX_IN_MEMORY = 4 << 20 };

bool lk_darshan_check(struct lk_darshan_writer *writer, enum lekha_status status)
{
    writer->status = writer->status ?: status;
    return writer->status == LEKHA_OK;
}

bool lk_darshan_check_memory(struct lk_darshan_writer *writer, bool has_memory)
{
    return lk_darshan_check(writer, has_memory || writer->status ? LEKHA_OK : lk_no_memory(&writer->log->error));
}

void lk_darshan_note_loss(struct lk_darshan_writer *writer, const char *format, ...)
{
    struct lk_buffer *losses = &writer->losses;
    char entry[32 * LK_TABLE_COUNT] = "; ";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(entry + 2, sizeof entry - 2, format, arguments);
    va_end(arguments);
    if (!losses->size || !memmem(losses->bytes, losses->size, entry, strlen(entry)))
        lk_darshan_check_memory(writer, lk_buffer_add(losses, entry, strlen(entry)));
}

uint8_t *lk_streams_add(struct lk_darshan_writer *writer, struct lk_darshan_streams *streams, const void *bytes,
                        size_t size)
{
    uint8_t *added = writer->status == LEKHA_OK ? lk_buffer_add(&streams->raw, bytes, size) : NULL;
    lk_darshan_check_memory(writer, added || !size);
    return added;
}

uint64_t lk_streams_flush(struct lk_darshan_writer *writer, struct lk_darshan_streams *streams)
{
    if (streams->raw.size && writer->status == LEKHA_OK &&
        lk_darshan_check_memory(writer, lk_compress(&(struct lk_compressor){0}, writer->codec, &streams->raw,
                                                    &(struct lk_buffer){0}, &streams->stored.memory)))
        writer->status = lk_spill_if_over(&streams->stored, MAX_IN_MEMORY, &writer->log->error);
    streams->raw.size = 0;
    return lk_spill_size(&streams->stored);
}

void lk_streams_flush_if_long(struct lk_darshan_writer *writer, struct lk_darshan_streams *streams)
{
    if (streams->raw.size >= STREAM_SIZE)
        lk_streams_flush(writer, streams);
}

void lk_streams_write(struct lk_darshan_writer *writer, struct lk_darshan_streams *streams, struct lk_output *output)
{
    uint8_t bytes[1 << 16];
    for (uint64_t at = 0, end = lk_spill_size(&streams->stored); at < end && !writer->status; at += sizeof bytes) {
        size_t size = MIN(sizeof bytes, end - at);
        writer->status = lk_spill_read(&streams->stored, at, bytes, size, &writer->log->error)
                             ?: lk_output_write(output, bytes, size);
    }
}

void lk_streams_free(struct lk_darshan_streams *streams)
{
    lk_spill_free(&streams->stored);
    lk_buffer_free(&streams->raw);
}
