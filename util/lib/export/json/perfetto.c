/* A slice is written as a begin and an end event. With a start and a duration, a reader's rounding breaks nesting. */
#include "export/traces.h"

#include "export/json/writer.h"

#include <inttypes.h>
#include <lekha/version.h>
#include <stdlib.h>

/* A function's "name" and "cat" members as JSON, so that they are escaped only once. */
struct cached_text {
    char *text;
    size_t size;
};

struct perfetto_writer {
    struct lk_json json;
    struct lk_timeline *timeline;
    struct lk_arena texts;
    struct cached_text *functions;
    char track[64]; /* The members "pid" and "tid", and the key "ts". */
    size_t track_size;
    uint32_t counter_id;
    bool has_events;
};

#define PUT(at, literal) ((char *)mempcpy(at, literal, sizeof(literal) - 1))
#define PUT_LITERAL(writer, literal) \
    lk_text_commit(&(writer)->json.text, PUT(lk_text_room(&(writer)->json.text, sizeof(literal)), literal))

/* Begins an event, up to its time in microseconds. A metadata event always precedes it, hence the comma. */
static inline void begin(struct perfetto_writer *writer, char phase, uint64_t time)
{
    char *at = PUT(lk_text_room(&writer->json.text, 2 * (size_t)LK_NUMBER_CAPACITY), ",\n{\"ph\":\"");
    *at++ = phase;
    memcpy(at, writer->track, sizeof writer->track);
    at = lk_put_u64(at + writer->track_size, time / 1000);
    *at++ = '.';
    lk_text_commit(&writer->json.text, lk_put_digits(at, lk_digits_of((uint32_t)(time % 1000)), 3));
}

static void put_number(struct perfetto_writer *writer, const char *key, uint64_t value)
{
    lk_text_string(&writer->json.text, key);
    lk_text_u64(&writer->json.text, value);
}

static void put_text(struct perfetto_writer *writer, const char *key, const char *value)
{
    lk_text_string(&writer->json.text, key);
    lk_json_quote(&writer->json, value);
}

static void put_function(struct perfetto_writer *writer, uint32_t index)
{
    struct lk_text *text = &writer->json.text;
    struct cached_text *cached = &writer->functions[index];
    if (cached->text) {
        lk_text_commit(text, mempcpy(lk_text_room(text, cached->size), cached->text, cached->size));
        return;
    }
    const struct lk_timeline_function *function = LK_FUNCTION_AT(writer->timeline, index);
    const char *group = LK_TEXT_AT(writer->timeline->function_groups, function->group);
    const char *start = lk_text_room(text, LK_TEXT_CAPACITY);
    put_text(writer, ",\"name\":", function->name);
    put_text(writer, ",\"cat\":", group);
    if (strlen(function->name) + strlen(group) < LK_TEXT_CAPACITY / 8) {
        cached->size = (size_t)(text->bytes + text->used - start);
        cached->text = lk_arena_text(&writer->texts, start, cached->size);
    }
}

static void put_arguments(struct perfetto_writer *writer, const struct lk_trace_event *event)
{
    const struct lk_timeline *timeline = writer->timeline;
    const struct lk_trace_record *record = event->record;
    const struct lk_timeline_function *function = LK_FUNCTION_AT(timeline, record->call.function);
    uint32_t source = lk_source_of_entry(timeline, event);
    bool is_io = function->kind == LK_FUNCTION_IO;
    if (!is_io && source == LK_NO_INDEX && !event->site)
        return;
    PUT_LITERAL(writer, ",\"args\":{");
    if (is_io) {
        put_text(writer, "\"file\":", LK_FILE_AT(timeline, LK_HANDLE_AT(timeline, record->io.handle)->file)->name);
        if (record->io.offset >= 0)
            put_number(writer, ",\"offset\":", (uint64_t)record->io.offset);
        if (function->operation <= LEKHA_WRITE)
            put_number(writer, ",\"bytes\":", record->io.bytes);
    }
    if (event->site)
        put_text(writer, is_io ? ",\"site\":" : "\"site\":", event->site->name);
    if (source != LK_NO_INDEX) {
        put_text(writer, event->site ? ",\"source\":" : "\"source\":",
                 LK_TEXT_AT(timeline->source_files, LK_SOURCE_AT(timeline, source)->file));
        put_number(writer, ",\"line\":", LK_SOURCE_AT(timeline, source)->line);
    }
    PUT_LITERAL(writer, "}");
}

/* I/O that overlaps other calls goes to a track of its process. Its bytes appear once, even if it had a slice. */
static void write_async(struct perfetto_writer *writer, const struct lk_trace_event *event)
{
    begin(writer, 'b', event->record->start);
    put_function(writer, event->record->io.function);
    put_number(writer, ",\"id2\":{\"local\":\"", event->record->serial);
    PUT_LITERAL(writer, "\"}");
    if (!event->was_entered)
        put_arguments(writer, event);
    PUT_LITERAL(writer, "}");
    begin(writer, 'e', event->time);
    put_function(writer, event->record->io.function);
    put_number(writer, ",\"id2\":{\"local\":\"", event->record->serial);
    PUT_LITERAL(writer, "\"}");
}

/* Counters belong to a process, so those of further threads get the thread's number as their id. */
static void write_counter(struct perfetto_writer *writer, const struct lk_trace_event *event)
{
    const struct lk_timeline_counter *counter = LK_COUNTER_AT(writer->timeline, event->record->counter.index);
    begin(writer, 'C', event->time);
    put_text(writer, ",\"name\":", counter->name);
    if (writer->counter_id)
        put_number(writer, ",\"id\":", writer->counter_id);
    put_text(writer, ",\"args\":{", *counter->unit ? counter->unit : "value");
    PUT_LITERAL(writer, ":");
    struct lk_text *text = &writer->json.text;
    lk_text_commit(text, lk_json_put_real(lk_text_room(text, LK_NUMBER_CAPACITY + 2), event->record->counter.value));
    PUT_LITERAL(writer, "}");
}

static void put_communicator(struct perfetto_writer *writer, uint32_t index)
{
    put_text(writer, ",\"s\":\"t\",\"cat\":\"message\",\"args\":{\"communicator\":",
             LK_COMMUNICATOR_AT(writer->timeline, index)->name);
}

/* Writes an instant event with the details, and then one end of the arrow, which Perfetto ties to the last instant. */
static void write_message(struct perfetto_writer *writer, const struct lk_trace_event *event)
{
    const struct lk_timeline *timeline = writer->timeline;
    const struct lk_trace_record *record = event->record;
    enum lk_trace_event_kind kind = event->kind;
    begin(writer, 'i', event->time);
    put_text(writer, ",\"name\":",
             kind == LK_TRACE_SEND      ? "send"
             : kind == LK_TRACE_RECEIVE ? "receive"
             : kind == LK_TRACE_PUT     ? "put"
                                        : "get");
    put_communicator(writer, record->message.communicator);
    put_text(writer,
             ",\"peer\":", LK_PROCESS_AT(timeline, LK_THREAD_AT(timeline, record->message.peer)->process)->name);
    if (kind == LK_TRACE_SEND || kind == LK_TRACE_RECEIVE)
        put_number(writer, ",\"tag\":", record->message.tag);
    put_number(writer, ",\"bytes\":", record->message.bytes);
    PUT_LITERAL(writer, "}");
    if (record->message.until == LK_NEVER)
        return;
    PUT_LITERAL(writer, "}");
    begin(writer, kind == LK_TRACE_SEND ? 's' : 'f', event->time);
    put_number(writer, ",\"name\":\"message\",\"cat\":\"message\",\"bp\":\"e\",\"id\":", record->message.pair);
}

static void write_collective(struct perfetto_writer *writer, const struct lk_trace_event *event)
{
    const struct lk_trace_record *record = event->record;
    begin(writer, 'i', event->time);
    PUT_LITERAL(writer, ",\"name\":\"collective\"");
    put_communicator(writer, record->collective.communicator);
    if (record->collective.root != LK_NO_INDEX)
        put_text(writer, ",\"root\":", LK_PROCESS_AT(writer->timeline, record->collective.root)->name);
    put_number(writer, ",\"sent\":", record->collective.sent);
    put_number(writer, ",\"received\":", record->collective.received);
    PUT_LITERAL(writer, "}");
}

static enum lekha_status visit(void *context, const struct lk_trace_event *event)
{
    struct perfetto_writer *writer = context;
    enum lk_trace_event_kind kind = event->kind;
    if (kind == LK_TRACE_ENTER) {
        begin(writer, 'B', event->time);
        put_function(writer, event->record->call.function);
        put_arguments(writer, event);
    } else if (kind == LK_TRACE_LEAVE) {
        begin(writer, 'E', event->time);
    } else if (kind == LK_TRACE_IO_END && event->is_async) {
        write_async(writer, event);
    } else if (kind == LK_TRACE_COUNTER) {
        write_counter(writer, event);
    } else if (kind == LK_TRACE_COMMENT) {
        begin(writer, 'i', event->time);
        put_text(writer, ",\"s\":\"t\",\"cat\":\"comment\",\"name\":",
                 LK_TEXT_AT(writer->timeline->comments, event->record->comment));
    } else if (kind == LK_TRACE_FRAME) {
        begin(writer, 'i', event->time);
        put_number(writer, ",\"s\":\"p\",\"cat\":\"frame\",\"name\":\"end of frame ", event->record->frame);
        PUT_LITERAL(writer, "\"");
    } else if (kind == LK_TRACE_COLLECTIVE_BEGIN) {
        write_collective(writer, event);
    } else if (kind >= LK_TRACE_SEND && kind <= LK_TRACE_RECEIVE) {
        write_message(writer, event);
    } else {
        return LEKHA_OK;
    }
    PUT_LITERAL(writer, "}");
    return writer->json.text.status;
}

static void name_track(struct perfetto_writer *writer, const char *what, const char *name, uint32_t place)
{
    lk_text_format(&writer->json.text, "%s{\"ph\":\"M%s0,\"name\":\"%s_name\",", writer->has_events ? ",\n" : "",
                   writer->track, what);
    put_text(writer, "\"args\":{\"name\":", name);
    lk_text_format(&writer->json.text,
                   "}},\n{\"ph\":\"M%s0,\"name\":\"%s_sort_index\",\"args\":{\"sort_index\":%" PRIu32 "}}",
                   writer->track, what, place);
    writer->has_events = true;
}

/* Threads are numbered from 1, since those of several hosts may share an id. A process has its main thread's number. */
static enum lekha_status write_thread(struct perfetto_writer *writer, uint32_t index)
{
    const struct lk_timeline_thread *thread = LK_THREAD_AT(writer->timeline, index);
    const struct lk_timeline_process *process = LK_PROCESS_AT(writer->timeline, thread->process);
    writer->track_size =
        (size_t)snprintf(writer->track, sizeof writer->track,
                         "\",\"pid\":%" PRIu32 ",\"tid\":%" PRIu32 ",\"ts\":", process->first_thread + 1, index + 1);
    writer->counter_id = index - process->first_thread;
    char name[LK_THREAD_NAME_CAPACITY];
    if (index == process->first_thread)
        name_track(writer, "process", process->name, index);
    name_track(writer, "thread", lk_thread_name(writer->timeline, index, name), index);
    return lk_timeline_walk(writer->timeline, index, visit, writer, writer->json.text.output->error);
}

static void write_notes(struct perfetto_writer *writer)
{
    struct lk_json *json = &writer->json;
    PUT_LITERAL(writer, "\n],\"metadata\":");
    lk_json_object(json, NULL);
    lk_json_string(json, "creator", "lekha " LEKHA_VERSION);
    if (writer->timeline->origin >= 0)
        lk_json_id(json, "origin_ns", (uint64_t)writer->timeline->origin);
    lk_json_array(json, "notes");
    for (uint32_t i = 0; i < LK_TEXT_COUNT(writer->timeline->notes); i++)
        lk_json_string(json, NULL, LK_TEXT_AT(writer->timeline->notes, i));
    lk_json_end_array(json);
    lk_json_end_object(json);
    PUT_LITERAL(writer, ",\"displayTimeUnit\":\"ns\"}\n");
}

enum lekha_status lk_write_perfetto(struct lk_timeline *timeline, struct lk_output *output)
{
    struct perfetto_writer writer = {.json.text.output = output, .timeline = timeline};
    writer.functions = calloc(LK_FUNCTION_COUNT(timeline) + 1, sizeof *writer.functions);
    if (!writer.functions)
        return lk_no_memory(output->error);
    PUT_LITERAL(&writer, "{\"traceEvents\":[\n");
    enum lekha_status status = LEKHA_OK;
    for (uint32_t i = 0; i < LK_THREAD_COUNT(timeline); i++)
        status = status ?: write_thread(&writer, i);
    if (status == LEKHA_OK)
        write_notes(&writer);
    free(writer.functions);
    lk_arena_free(&writer.texts);
    return status ?: lk_text_flush(&writer.json.text);
}
