#include "base/scratch.h"
#include "formats/darshan/write/writer.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

enum { STREAM_SIZE = 1 << 20, MAX_HELD = 4 << 20 };

bool lk_writer_note(struct lk_darshan_writer *writer, enum lekha_status status)
{
    writer->status = writer->status ?: status;
    return writer->status == LEKHA_OK;
}

bool lk_writer_fits(struct lk_darshan_writer *writer, bool fits)
{
    return lk_writer_note(writer, fits || writer->status ? LEKHA_OK : lk_no_memory(&writer->log->error));
}

void lk_writer_loses(struct lk_darshan_writer *writer, const char *format, ...)
{
    struct lk_buffer *losses = &writer->losses;
    char entry[256] = "; ";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(entry + 2, sizeof entry - 2, format, arguments);
    va_end(arguments);
    if (!losses->size || !memmem(losses->bytes, losses->size, entry, strlen(entry)))
        lk_writer_fits(writer, lk_buffer_add(losses, entry, strlen(entry)));
}

uint8_t *lk_streams_add(struct lk_darshan_writer *writer, struct lk_streams *streams, const void *bytes, size_t size)
{
    uint8_t *added = writer->status == LEKHA_OK ? lk_buffer_add(&streams->raw, bytes, size) : NULL;
    lk_writer_fits(writer, added || !size);
    return added;
}

static void spill(struct lk_darshan_writer *writer, struct lk_streams *streams)
{
    lk_writer_note(
        writer, lk_scratch_write(&streams->scratch, streams->stored.bytes, streams->stored.size, &writer->log->error));
    streams->stored.size = 0;
}

uint64_t lk_streams_flush(struct lk_darshan_writer *writer, struct lk_streams *streams)
{
    if (!streams->raw.size || writer->status != LEKHA_OK)
        return streams->size;
    size_t before = streams->stored.size;
    lk_writer_fits(writer, lk_compress(&(struct lk_compressor){0}, writer->codec, &streams->raw, &(struct lk_buffer){0},
                                       &streams->stored));
    streams->size += streams->stored.size - before;
    streams->raw.size = 0;
    if (streams->stored.size > MAX_HELD && writer->status == LEKHA_OK)
        spill(writer, streams);
    return streams->size;
}

void lk_streams_pause(struct lk_darshan_writer *writer, struct lk_streams *streams)
{
    if (streams->raw.size >= STREAM_SIZE)
        lk_streams_flush(writer, streams);
}

void lk_streams_write(struct lk_darshan_writer *writer, struct lk_streams *streams, struct lk_output *output)
{
    uint8_t bytes[1 << 16];
    for (uint64_t at = 0; at < streams->scratch.size && writer->status == LEKHA_OK; at += sizeof bytes) {
        size_t size = MIN(sizeof bytes, streams->scratch.size - at);
        writer->status = lk_scratch_read(&streams->scratch, at, bytes, size, &writer->log->error)
                             ?: lk_output_write(output, bytes, size);
    }
    if (writer->status == LEKHA_OK)
        writer->status = lk_output_write(output, streams->stored.bytes, streams->stored.size);
}

void lk_streams_free(struct lk_streams *streams)
{
    lk_scratch_close(&streams->scratch);
    lk_buffer_free(&streams->raw);
    lk_buffer_free(&streams->stored);
}
