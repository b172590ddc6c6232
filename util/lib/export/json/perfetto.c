/* Slices are a begin and an end: a start and a duration, each rounded by the reader, might not nest. */
#include "export/json/perfetto.h"

#include "export/json/writer.h"

#include <inttypes.h>
#include <lekha/version.h>
#include <stdlib.h>

/* Members as they were first written, to be copied from then on. */
struct phrase {
    char *text;
    size_t size;
};

struct writer {
    struct lk_json json;
    struct lk_timeline *timeline;
    struct lk_arena texts;
    struct phrase *functions;
    char track[64]; /* The members "pid" and "tid", and the key "ts". */
    size_t track_size;
    uint32_t counter_id;
    bool has_events;
};

#define PUT(at, literal) ((char *)mempcpy(at, literal, sizeof(literal) - 1))
#define SAY(writer, literal) \
    lk_text_commit(&(writer)->json.text, PUT(lk_text_room(&(writer)->json.text, sizeof(literal)), literal))

/* Begins an event, up to its time in microseconds. Every event follows one of metadata, and hence a comma. */
static inline void begin(struct writer *writer, char phase, uint64_t time)
{
    char *at = PUT(lk_text_room(&writer->json.text, 2 * (size_t)LK_NUMBER_CAPACITY), ",\n{\"ph\":\"");
    *at++ = phase;
    memcpy(at, writer->track, sizeof writer->track);
    at = lk_put_u64(at + writer->track_size, time / 1000);
    *at++ = '.';
    lk_text_commit(&writer->json.text, lk_put_digits(at, lk_digits_of((uint32_t)(time % 1000)), 3));
}

static void say_number(struct writer *writer, const char *key, uint64_t value)
{
    lk_text_string(&writer->json.text, key);
    lk_text_u64(&writer->json.text, value);
}

static void say_text(struct writer *writer, const char *key, const char *value)
{
    lk_text_string(&writer->json.text, key);
    lk_json_quote(&writer->json, value);
}

static void say_function(struct writer *writer, uint32_t index)
{
    struct lk_text *text = &writer->json.text;
    struct phrase *phrase = &writer->functions[index];
    if (phrase->text) {
        lk_text_commit(text, mempcpy(lk_text_room(text, phrase->size), phrase->text, phrase->size));
        return;
    }
    const struct lk_timeline_function *function = LK_FUNCTION_AT(writer->timeline, index);
    const char *group = LK_TEXT_AT(writer->timeline->function_groups, function->group);
    const char *start = lk_text_room(text, LK_TEXT_CAPACITY);
    say_text(writer, ",\"name\":", function->name);
    say_text(writer, ",\"cat\":", group);
    if (strlen(function->name) + strlen(group) < LK_TEXT_CAPACITY / 8) {
        phrase->size = (size_t)(text->bytes + text->used - start);
        phrase->text = lk_arena_text(&writer->texts, start, phrase->size);
    }
}

static void say_arguments(struct writer *writer, const struct lk_event *event)
{
    const struct lk_timeline *timeline = writer->timeline;
    const struct lk_timeline_function *function = LK_FUNCTION_AT(timeline, event->call.function);
    if (function->kind == LK_FUNCTION_IO) {
        say_text(writer,
                 ",\"args\":{\"file\":", LK_FILE_AT(timeline, LK_HANDLE_AT(timeline, event->io.handle)->file)->name);
        if (event->io.offset >= 0)
            say_number(writer, ",\"offset\":", (uint64_t)event->io.offset);
        if (function->operation <= LEKHA_WRITE)
            say_number(writer, ",\"bytes\":", event->io.bytes);
        SAY(writer, "}");
    } else if (event->call.source != LK_NO_INDEX) {
        const struct lk_timeline_source *source = LK_SOURCE_AT(timeline, event->call.source);
        say_text(writer, ",\"args\":{\"source\":", LK_TEXT_AT(timeline->source_files, source->file));
        say_number(writer, ",\"line\":", source->line);
        SAY(writer, "}");
    }
}

/* I/O that overlaps other calls goes to a track of its process. Its bytes appear once, even if it had a slice. */
static void write_detached(struct writer *writer, const struct lk_moment *moment)
{
    begin(writer, 'b', moment->event->start);
    say_function(writer, moment->event->io.function);
    say_number(writer, ",\"id2\":{\"local\":\"", moment->event->serial);
    SAY(writer, "\"}");
    if (!moment->was_entered)
        say_arguments(writer, moment->event);
    SAY(writer, "}");
    begin(writer, 'e', moment->time);
    say_function(writer, moment->event->io.function);
    say_number(writer, ",\"id2\":{\"local\":\"", moment->event->serial);
    SAY(writer, "\"}");
}

/* Counters belong to a process, so those of further threads get the thread's number as their id. */
static void write_counter(struct writer *writer, const struct lk_moment *moment)
{
    const struct lk_timeline_counter *counter = LK_COUNTER_AT(writer->timeline, moment->event->counter.index);
    begin(writer, 'C', moment->time);
    say_text(writer, ",\"name\":", counter->name);
    if (writer->counter_id)
        say_number(writer, ",\"id\":", writer->counter_id);
    say_text(writer, ",\"args\":{", *counter->unit ? counter->unit : "value");
    SAY(writer, ":");
    struct lk_text *text = &writer->json.text;
    lk_text_commit(text, lk_json_put_real(lk_text_room(text, LK_NUMBER_CAPACITY + 2), moment->event->counter.value));
    SAY(writer, "}");
}

static void say_communicator(struct writer *writer, uint32_t index)
{
    say_text(writer, ",\"s\":\"t\",\"cat\":\"message\",\"args\":{\"communicator\":",
             LK_COMMUNICATOR_AT(writer->timeline, index)->name);
}

/* A mark with the details, and then an end of the arrow: Perfetto ties that to the latest mark, even an older one. */
static void write_message(struct writer *writer, const struct lk_moment *moment)
{
    const struct lk_timeline *timeline = writer->timeline;
    const struct lk_event *event = moment->event;
    enum lk_moment_kind kind = moment->kind;
    begin(writer, 'i', moment->time);
    say_text(writer, ",\"name\":",
             kind == LK_AT_SEND      ? "send"
             : kind == LK_AT_RECEIVE ? "receive"
             : kind == LK_AT_PUT     ? "put"
                                     : "get");
    say_communicator(writer, event->message.communicator);
    say_text(writer, ",\"peer\":", LK_PROCESS_AT(timeline, LK_THREAD_AT(timeline, event->message.peer)->process)->name);
    if (kind == LK_AT_SEND || kind == LK_AT_RECEIVE)
        say_number(writer, ",\"tag\":", event->message.tag);
    say_number(writer, ",\"bytes\":", event->message.bytes);
    SAY(writer, "}");
    if (event->message.until == LK_NEVER)
        return;
    SAY(writer, "}");
    begin(writer, kind == LK_AT_SEND ? 's' : 'f', moment->time);
    say_number(writer, ",\"name\":\"message\",\"cat\":\"message\",\"bp\":\"e\",\"id\":", event->message.pair);
}

static void write_collective(struct writer *writer, const struct lk_moment *moment)
{
    const struct lk_event *event = moment->event;
    begin(writer, 'i', moment->time);
    SAY(writer, ",\"name\":\"collective\"");
    say_communicator(writer, event->collective.communicator);
    if (event->collective.root != LK_NO_INDEX)
        say_text(writer, ",\"root\":", LK_PROCESS_AT(writer->timeline, event->collective.root)->name);
    say_number(writer, ",\"sent\":", event->collective.sent);
    say_number(writer, ",\"received\":", event->collective.received);
    SAY(writer, "}");
}

static enum lekha_status visit(void *context, const struct lk_moment *moment)
{
    struct writer *writer = context;
    enum lk_moment_kind kind = moment->kind;
    if (kind == LK_AT_ENTER) {
        begin(writer, 'B', moment->time);
        say_function(writer, moment->event->call.function);
        say_arguments(writer, moment->event);
    } else if (kind == LK_AT_LEAVE) {
        begin(writer, 'E', moment->time);
    } else if (kind == LK_AT_IO_END && moment->is_detached) {
        write_detached(writer, moment);
    } else if (kind == LK_AT_COUNTER) {
        write_counter(writer, moment);
    } else if (kind == LK_AT_COMMENT) {
        begin(writer, 'i', moment->time);
        say_text(writer, ",\"s\":\"t\",\"cat\":\"comment\",\"name\":",
                 LK_TEXT_AT(writer->timeline->comments, moment->event->comment));
    } else if (kind == LK_AT_FRAME) {
        begin(writer, 'i', moment->time);
        say_number(writer, ",\"s\":\"p\",\"cat\":\"frame\",\"name\":\"end of frame ", moment->event->frame);
        SAY(writer, "\"");
    } else if (kind == LK_AT_COLLECTIVE_BEGIN) {
        write_collective(writer, moment);
    } else if (kind >= LK_AT_SEND && kind <= LK_AT_RECEIVE) {
        write_message(writer, moment);
    } else {
        return LEKHA_OK;
    }
    SAY(writer, "}");
    return writer->json.text.status;
}

static void name_track(struct writer *writer, const char *what, const char *name, uint32_t place)
{
    lk_text_format(&writer->json.text, "%s{\"ph\":\"M%s0,\"name\":\"%s_name\",", writer->has_events ? ",\n" : "",
                   writer->track, what);
    say_text(writer, "\"args\":{\"name\":", name);
    lk_text_format(&writer->json.text,
                   "}},\n{\"ph\":\"M%s0,\"name\":\"%s_sort_index\",\"args\":{\"sort_index\":%" PRIu32 "}}",
                   writer->track, what, place);
    writer->has_events = true;
}

/* Threads are numbered from 1, since those of several hosts may share an id. A process has its main thread's number. */
static enum lekha_status write_thread(struct writer *writer, uint32_t index)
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

static void write_notes(struct writer *writer)
{
    struct lk_json *json = &writer->json;
    SAY(writer, "\n],\"metadata\":");
    lk_json_object(json, NULL);
    lk_json_string(json, "creator", "lekha " LEKHA_VERSION);
    if (writer->timeline->origin >= 0)
        lk_json_id(json, "origin_ns", (uint64_t)writer->timeline->origin);
    lk_json_array(json, "notes");
    for (uint32_t i = 0; i < LK_TEXT_COUNT(writer->timeline->notes); i++)
        lk_json_string(json, NULL, LK_TEXT_AT(writer->timeline->notes, i));
    lk_json_end_array(json);
    lk_json_end_object(json);
    SAY(writer, ",\"displayTimeUnit\":\"ns\"}\n");
}

enum lekha_status lk_write_perfetto(struct lk_timeline *timeline, struct lk_output *output)
{
    struct writer writer = {.json.text.output = output, .timeline = timeline};
    writer.functions = calloc(LK_TIMELINE_COUNT(timeline, function, functions) + 1, sizeof *writer.functions);
    if (!writer.functions)
        return lk_no_memory(output->error);
    SAY(&writer, "{\"traceEvents\":[\n");
    enum lekha_status status = LEKHA_OK;
    for (uint32_t i = 0; i < LK_TIMELINE_COUNT(timeline, thread, threads); i++)
        status = status ?: write_thread(&writer, i);
    if (status == LEKHA_OK)
        write_notes(&writer);
    free(writer.functions);
    lk_arena_free(&writer.texts);
    return status ?: lk_text_flush(&writer.json.text);
}
