/* Puts a Darshan log together: header, job, names, modules. */
#include "formats/darshan/write/writer.h"
#include "query/flatten.h"
#include "query/modules.h"
#include "query/reduce.h"
#include "query/view.h"

#include <stdio.h>
#include <stdlib.h>

struct header {
    char version[8];
    int64_t magic;
    uint8_t packing, padding[7];
    uint64_t partial;
    struct {
        uint64_t at, size;
    } names, modules[LK_DARSHAN_SLOTS];
    uint32_t versions[LK_DARSHAN_SLOTS];
};
_Static_assert(sizeof(struct header) == LK_DARSHAN_HEADER_SIZE, "the header has no padding of the compiler's");

static void give_back(struct lekha_log *log)
{
    log->catalog = (struct lk_catalog){0};
    free(log->state);
}

/* Views own their source, and the log is the caller's. So they get a stand-in, which shares its catalog. */
static enum lekha_status borrow(struct lekha_log **log)
{
    static const struct lk_reader reader = {.next = lk_view_pull, .end_scan = lk_view_end_scan, .close = give_back};
    const struct lekha_log *source = *log;
    if (!lk_view_open(log, &reader, sizeof(struct lk_view)))
        return LEKHA_NO_MEMORY;
    (*log)->catalog = source->catalog;
    return LEKHA_OK;
}

/* Damage that names the module, now or when the log was converted before, counts as lost records. */
static bool is_partial(const struct lekha_log *log, const char *module)
{
    const struct lk_modules_row *entry = lk_module_find(&log->catalog, module);
    bool lacks_records = entry && entry->incomplete > 0;
    char words[64];
    snprintf(words, sizeof words, "the %s module", module);
    for (size_t i = 0; lekha_damage(log, i); i++)
        lacks_records |= strstr(lk_log_without_path(log, lekha_damage(log, i)), words) != NULL;
    for (size_t i = 0; i < LK_CATALOG_COUNT(&log->catalog, notices); i++) {
        const struct lk_notices_row *notice = &LK_CATALOG_ROWS(&log->catalog, notices)[i];
        lacks_records |= strcmp(notice->kind ?: "", "damaged") == 0 && strstr(notice->text ?: "", words);
    }
    return lacks_records;
}

static void write_file(struct lk_darshan_writer *writer, struct lk_output *output)
{
    struct header header = {"3.41", LK_DARSHAN_MAGIC, .packing = writer->codec == LK_CODEC_BZIP2};
    lk_darshan_put_job(writer);
    header.names.at = sizeof header + lk_streams_flush(writer, &writer->front);
    lk_darshan_put_names(writer);
    uint64_t at = sizeof header + lk_streams_flush(writer, &writer->front);
    header.names.size = at - header.names.at;
    for (size_t slot = LK_SLOT_POSIX; slot < LK_SLOT_COUNT; at += writer->module_sizes[slot++]) {
        uint64_t partial = is_partial(writer->log, lk_darshan_modules[slot].name);
        if (!writer->module_sizes[slot] && !partial)
            continue;
        header.partial |= partial << slot;
        header.modules[slot].at = at;
        header.modules[slot].size = writer->module_sizes[slot];
        header.versions[slot] = lk_darshan_modules[slot].written;
    }
    if (writer->status == LEKHA_OK)
        writer->status = lk_output_write(output, &header, sizeof header);
    lk_streams_write(writer, &writer->front, output);
    lk_streams_write(writer, &writer->modules, output);
}

static void note_lost_tables(struct lk_darshan_writer *writer)
{
    const struct lk_catalog *catalog = &writer->log->catalog;
    for (size_t i = 0; i < LK_TABLE_COUNT; i++)
        if (writer->log->has_rows[i] && lk_tables[i].kind >= LK_RECORDS && !writer->is_written[i])
            lk_writer_loses(writer, "the table %s", lk_tables[i].name);
    for (size_t i = 0; i < LK_CATALOG_COUNT(catalog, processes); i++) {
        if (LK_CATALOG_ROWS(catalog, processes)[i].pid >= 0) {
            lk_writer_loses(writer, "the details of processes");
            break;
        }
    }
    if (LK_CATALOG_COUNT(catalog, notices))
        lk_writer_loses(writer, "notices");
}

static void write_view(struct lk_darshan_writer *writer, struct lk_output *output)
{
    for (enum lk_slot slot = LK_SLOT_POSIX; slot < LK_SLOT_COUNT && writer->status == LEKHA_OK; slot++) {
        if (slot == LK_SLOT_DXT_POSIX)
            lk_darshan_put_traces(writer);
        else if (slot != LK_SLOT_DXT_MPIIO)
            lk_darshan_put_module(writer, slot);
    }
    note_lost_tables(writer);
    write_file(writer, output);
}

enum lekha_status lk_write_darshan(struct lekha_log *log, struct lk_output *output, enum lk_codec codec)
{
    if (codec != LK_CODEC_ZLIB && codec != LK_CODEC_BZIP2)
        return lk_fail(&log->error, LEKHA_INVALID, "a Darshan log takes zlib or bzip2, not %s", lk_codec_name(codec));
    struct lk_darshan_writer writer = {.log = log, .codec = codec};
    if (borrow(&writer.log) != LEKHA_OK)
        return LEKHA_NO_MEMORY;
    writer.status = lk_reduce(&writer.log, LK_REDUCE_MPI) ?: lk_flatten(&writer.log);
    if (LK_CATALOG_COUNT(&log->catalog, jobs) > 1)
        lk_writer_loses(&writer, "separate jobs (they become one, with their ranks in a row)");
    if (writer.status == LEKHA_OK)
        write_view(&writer, output);

    lk_log_carry_over(log, writer.log);
    if (writer.status == LEKHA_OK && writer.losses.size)
        lk_log_remark(log, "Darshan's format has no place for %.*s", (int)writer.losses.size - 2,
                      writer.losses.bytes + 2);
    if (writer.log->error.status != LEKHA_OK)
        lk_pass_on(&log->error, &writer.log->error);
    lk_streams_free(&writer.front);
    lk_streams_free(&writer.modules);
    lk_index_free(&writer.ids);
    lk_buffer_free(&writer.losses);
    lekha_close(writer.log);
    return writer.status;
}
