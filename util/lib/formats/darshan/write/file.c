/* Puts a Darshan log together: header, job, names, modules. */
#include "formats/darshan/write/state.h"
#include "query/catalog.h"
#include "query/views/view.h"

#include <stdio.h>

struct file_header {
    char version[8];
    int64_t magic;
    uint8_t codec, padding[7];
    uint64_t partial;
    struct {
        uint64_t at, size;
    } names, modules[LK_DARSHAN_SLOTS];
    uint32_t versions[LK_DARSHAN_SLOTS];
};
_Static_assert(sizeof(struct file_header) == LK_DARSHAN_HEADER_SIZE, "the header has no padding of the compiler's");

static void close_borrowed(struct lekha_log *log)
{
    log->catalog = (struct lk_catalog){0};
    ((struct lk_view *)log->state)->source = NULL;
}

/* A view closes its source, but this log is the caller's. So views are stacked on one that only borrows it. */
static enum lekha_status borrow(struct lekha_log **log)
{
    static const struct lk_view_type type = {.close = close_borrowed};
    const struct lekha_log *source = *log;
    if (!lk_view_open(log, &type, sizeof(struct lk_view)))
        return LEKHA_NO_MEMORY;
    (*log)->catalog = source->catalog;
    return LEKHA_OK;
}

/* A module is partial if the input says so, or if damage to it was reported, now or in an earlier conversion. */
static bool is_partial(const struct lekha_log *log, const char *module)
{
    const struct lk_modules_row *entry = lk_module_find(&log->catalog, module);
    bool lacks_records = entry && entry->incomplete > 0;
    char words[64];
    snprintf(words, sizeof words, "the %s module", module);
    for (size_t i = 0; lekha_damage(log, i); i++)
        lacks_records |= strstr(lk_log_without_path(log, lekha_damage(log, i)), words) != NULL;
    LK_EACH_ROW(&log->catalog, notices, notice)
        lacks_records |= strcmp(notice->kind ?: "", "damaged") == 0 && strstr(notice->text ?: "", words);
    return lacks_records;
}

/*
 * Whether a rank, or the first process of a job without ranks, has not ended by itself, or data was lost. A child that
 * its parent killed is an ordinary part of a run. Darshan's own logs of killed runs tell that by having no end.
 */
static bool is_cut_short(const struct lk_catalog *catalog)
{
    struct lk_index ranks = {0};
    bool is_cut = false;
    LK_EACH_ROW(catalog, processes, process) {
        const struct lk_jobs_row *job = lk_catalog_job(catalog, process->job);
        if (!lk_job_is_from(job, "lekha") || job->finalized != 0)
            continue;
        size_t known = ranks.count;
        lk_index_add(&ranks, lk_key_pair((uint64_t)job->job,
                                         job->ranking == LEKHA_RANKED_BY_START ? 0 : (uint64_t)process->rank));
        is_cut |=
            ranks.count > known && process->ending != LEKHA_ENDING_EXIT && process->ending != LEKHA_ENDING_FINALIZE;
    }
    LK_EACH_ROW(catalog, notices, notice)
        is_cut |= strcmp(notice->kind ?: "", "lost") == 0;
    lk_index_free(&ranks);
    return is_cut;
}

static void write_file(struct lk_darshan_writer *writer, struct lk_output *output)
{
    struct file_header header = {"3.41", LK_DARSHAN_MAGIC, .codec = writer->codec == LK_CODEC_BZIP2};
    lk_darshan_put_job(writer);
    header.names.at = sizeof header + lk_streams_flush(writer, &writer->front);
    lk_darshan_put_names(writer);
    uint64_t at = sizeof header + lk_streams_flush(writer, &writer->front);
    header.names.size = at - header.names.at;
    for (size_t slot = LK_SLOT_POSIX; slot < LK_SLOT_COUNT; at += writer->module_sizes[slot++]) {
        uint64_t partial = (writer->is_cut_short && writer->module_sizes[slot]) ||
                           is_partial(writer->log, lk_darshan_modules[slot].name);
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
    struct lk_buffer names = {0};
    size_t count = 0;
    for (size_t i = 0; i < LK_TABLE_COUNT; i++) {
        if (writer->log->has_rows[i] && lk_tables[i].kind >= LK_RECORDS && !writer->is_written[i]) {
            if (count++)
                lk_buffer_add(&names, ", ", 2);
            lk_buffer_add(&names, lk_tables[i].name, strlen(lk_tables[i].name));
        }
    }
    if (count && lk_darshan_check_memory(writer, !names.failed))
        lk_darshan_note_loss(writer, "the table%s %.*s", count > 1 ? "s" : "", (int)names.size,
                             (const char *)names.bytes);
    lk_buffer_free(&names);
    bool has_details = false;
    LK_EACH_ROW(catalog, processes, process)
        has_details |= process->pid >= 0;
    if (has_details)
        lk_darshan_note_loss(writer, "the list of processes");
    if (LK_CATALOG_COUNT(catalog, notices))
        lk_darshan_note_loss(writer, "notices");
}

static void write_modules_and_file(struct lk_darshan_writer *writer, struct lk_output *output)
{
    for (enum lk_darshan_slot slot = LK_SLOT_POSIX; slot < LK_SLOT_COUNT && writer->status == LEKHA_OK; slot++) {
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
    struct lk_darshan_writer writer = {.log = log, .codec = codec, .is_cut_short = is_cut_short(&log->catalog)};
    if (borrow(&writer.log) != LEKHA_OK)
        return LEKHA_NO_MEMORY;
    writer.status = lk_reduce(&writer.log, LK_REDUCE_MPI) ?: lk_flatten(&writer.log);
    if (LK_CATALOG_COUNT(&log->catalog, jobs) > 1)
        lk_darshan_note_loss(&writer, "separate jobs (they become one job, with their ranks numbered consecutively)");
    if (writer.status == LEKHA_OK)
        write_modules_and_file(&writer, output);

    lk_log_carry_over(log, writer.log);
    if (writer.status == LEKHA_OK && writer.losses.size)
        lk_log_remark(
            log,
            "the Darshan log is written, but its format cannot hold the following, which only a lekha log keeps: %.*s",
            (int)writer.losses.size - 2, writer.losses.bytes + 2);
    if (writer.log->error.status != LEKHA_OK)
        lk_pass_on(&log->error, &writer.log->error);
    lk_streams_free(&writer.front);
    lk_streams_free(&writer.modules);
    lk_index_free(&writer.ids);
    lk_buffer_free(&writer.losses);
    lekha_close(writer.log);
    return writer.status;
}
