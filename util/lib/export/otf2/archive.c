/* The archive and its files. */
#include "base/threads.h"
#include "export/otf2/writer.h"

#include <lekha/version.h>
#include <otf2/OTF2_Pthread_Locks.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { MAX_DESCRIPTION = 64 << 10, BYTES_PER_MEMBER = 10 };

/* The writer on whose behalf this thread calls the library. */
static __thread struct lk_otf2 *caller;

const struct lk_file_set_format lk_otf2_format = {".otf2", "^(\\.def|\\.marker|\\.[0-9]+\\.thumb)?$",
                                                  "^[0-9]+\\.(evt|def|snap)$"};

static OTF2_ErrorCode note_failure(void *context, const char *file, uint64_t line, const char *function,
                                   OTF2_ErrorCode code, const char *format, va_list arguments)
{
    (void)context, (void)file, (void)line, (void)function, (void)format, (void)arguments;
    struct lk_otf2 *writer = caller;
    if (code > OTF2_SUCCESS && writer->status == LEKHA_OK)
        writer->status = lk_file_set_fail(writer->output, OTF2_Error_GetDescription(code));
    return code;
}

/* After a failed write the library has freed the file's buffer, and would use it again to flush or to close. */
static OTF2_FlushType flush_unless_failed(void *context, OTF2_FileType type, OTF2_LocationRef location, void *data,
                                          bool is_final)
{
    (void)context, (void)type, (void)location, (void)data, (void)is_final;
    return caller->status == LEKHA_OK ? OTF2_FLUSH : OTF2_NO_FLUSH;
}

/* Each buffer gets one chunk, where the library would take 128 MiB. It flushes when it is refused a second. */
struct chunk {
    bool is_taken;
    _Alignas(16) char bytes[];
};

static void *take_chunk(void *context, OTF2_FileType type, OTF2_LocationRef location, void **state, uint64_t size)
{
    (void)context, (void)type, (void)location;
    struct chunk *chunk = *state;
    if (chunk ? chunk->is_taken : !(chunk = *state = malloc(sizeof *chunk + size)))
        return NULL;
    chunk->is_taken = true;
    return chunk->bytes;
}

static void return_chunk(void *context, OTF2_FileType type, OTF2_LocationRef location, void **state, bool is_final)
{
    (void)context, (void)type, (void)location;
    struct chunk *chunk = *state;
    if (chunk)
        chunk->is_taken = false;
    if (is_final) {
        free(chunk);
        *state = NULL;
    }
}

static void describe(const struct lk_otf2 *writer)
{
    struct lk_buffer text = {0};
    for (uint32_t i = 0; i < LK_TEXT_COUNT(writer->timeline->notes) && text.size < MAX_DESCRIPTION; i++) {
        const char *note = LK_TEXT_AT(writer->timeline->notes, i);
        lk_buffer_add(&text, "; ", i ? 2 : 0);
        lk_buffer_add(&text, note, strlen(note));
    }
    if (lk_buffer_add(&text, "", 1))
        OTF2_Archive_SetDescription(writer->archive, (char *)text.bytes);
    OTF2_Archive_SetCreator(writer->archive, "lekha " LEKHA_VERSION);
    lk_buffer_free(&text);
}

static void fill_location(struct lk_otf2 *writer)
{
    uint32_t thread = writer->thread;
    writer->events = OTF2_Archive_GetEvtWriter(writer->archive, thread);
    if (writer->timeline->options.snapshots)
        writer->snapshots = OTF2_Archive_GetSnapWriter(writer->archive, thread);
    writer->status =
        writer->status ?: lk_timeline_walk(writer->timeline, thread, lk_otf2_visit, writer, writer->output->error);
    if (writer->status != LEKHA_OK)
        return;
    OTF2_EvtWriter_GetNumberOfEvents(writer->events, &writer->event_counts[thread]);
    OTF2_Archive_CloseEvtWriter(writer->archive, writer->events);
    if (writer->snapshots)
        OTF2_Archive_CloseSnapWriter(writer->archive, writer->snapshots);
    OTF2_Archive_CloseDefWriter(writer->archive, OTF2_Archive_GetDefWriter(writer->archive, thread));
}

static enum lekha_status write_location(void *shared, int worker, size_t thread, struct lk_error *error)
{
    (void)worker;
    struct lk_otf2 writer = *(const struct lk_otf2 *)shared;
    struct lk_file_set output = *writer.output;
    output.error = error;
    writer.output = &output;
    writer.thread = thread;
    if (!(writer.attributes = OTF2_AttributeList_New()))
        return lk_no_memory(error);
    caller = &writer;
    fill_location(&writer);
    OTF2_AttributeList_Delete(writer.attributes);
    caller = shared;
    return writer.status;
}

static void write_archive(struct lk_otf2 *writer)
{
    static const OTF2_FlushCallbacks flushing = {flush_unless_failed, NULL};
    static const OTF2_MemoryCallbacks memory = {take_chunk, return_chunk};
    OTF2_Archive *archive = writer->archive;
    unsigned snapshots = writer->timeline->options.snapshots;
    OTF2_Archive_SetFlushCallbacks(archive, &flushing, NULL);
    OTF2_Archive_SetMemoryCallbacks(archive, &memory, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(archive);
    OTF2_Pthread_Archive_SetLockingCallbacks(archive, NULL);
    if (writer->status != LEKHA_OK)
        return;
    describe(writer);
    OTF2_Archive_OpenEvtFiles(archive);
    OTF2_Archive_OpenDefFiles(archive);
    OTF2_Archive_OpenSnapFiles(archive);
    OTF2_Archive_SetNumberOfSnapshots(archive, snapshots);
    writer->definitions = OTF2_Archive_GetGlobalDefWriter(archive);
    lk_otf2_assign_ids(writer);
    writer->status =
        writer->status
            ?: lk_run_tasks(LK_THREAD_COUNT(writer->timeline), write_location, writer, writer->output->error);
    if (writer->status != LEKHA_OK)
        return;
    OTF2_Archive_CloseEvtFiles(archive);
    OTF2_Archive_CloseDefFiles(archive);
    OTF2_Archive_CloseSnapFiles(archive);
    lk_otf2_define(writer);
}

/* A chunk of definitions must hold the largest group. */
static uint64_t definition_chunk_size(const struct lk_timeline *timeline)
{
    uint64_t members = MAX(LK_FUNCTION_COUNT(timeline), LK_COUNTER_COUNT(timeline));
    uint64_t needed = BYTES_PER_MEMBER * MAX(members, LK_THREAD_COUNT(timeline)) + 1024, size = OTF2_CHUNK_SIZE_MIN;
    while (size < needed && size < OTF2_CHUNK_SIZE_MAX)
        size *= 2;
    return size;
}

enum lekha_status lk_write_otf2(struct lk_timeline *timeline, const struct lk_file_set *output)
{
    size_t threads = LK_THREAD_COUNT(timeline);
    struct lk_otf2 writer = {
        .timeline = timeline,
        .output = output,
        .event_counts = calloc(threads + 1, sizeof *writer.event_counts),
        .windows = calloc(LK_COMMUNICATOR_COUNT(timeline) + 1, sizeof *writer.windows),
        .thread_comms = calloc(LK_PROCESS_COUNT(timeline) + 1, sizeof *writer.thread_comms),
    };
    if (!writer.event_counts || !writer.windows || !writer.thread_comms)
        writer.status = lk_no_memory(output->error);
    caller = &writer;
    OTF2_Error_RegisterCallback(note_failure, NULL);

    if (writer.status == LEKHA_OK)
        writer.archive =
            OTF2_Archive_Open(output->staging_dir, LK_STAGING_STEM, OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                              definition_chunk_size(timeline), OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    if (writer.archive) {
        write_archive(&writer);
        if (writer.status == LEKHA_OK)
            OTF2_Archive_Close(writer.archive);
    } else if (writer.status == LEKHA_OK) {
        writer.status = lk_file_set_fail(output, "OTF2 cannot make an archive");
    }

    OTF2_Error_RegisterCallback(NULL, NULL);
    caller = NULL;
    lk_index_free(&writer.strings);
    free(writer.event_counts);
    free(writer.windows);
    free(writer.thread_comms);
    return writer.status;
}
