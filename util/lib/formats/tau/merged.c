/* tauprofile.xml: a series of <profile_xml> blocks, read one at a time. A malformed block is left at its fault. */
#include "formats/tau/run.h"

#include "format/hash.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

enum { READ_SIZE = 1 << 20, MAX_METRICS = 256 };
enum definition_kind { METRIC, TIMER, EVENT };

union definition {
    struct lk_tau_metric metric;
    struct lk_tau_line label;
};

struct parser {
    struct lk_tau_run *run;
    struct lk_words rest;
    const char *problem;
    struct lk_map threads;     /* size_t, by the hash of an id. */
    struct lk_map definitions; /* union definition. */
    uint64_t scope;            /* The hash of the thread id that the last enclosing tag gave. */
    size_t thread;             /* The thread of the open <thread> or <profile>, or SIZE_MAX. */
};

bool lk_tau_is_merged(struct lk_words start)
{
    start = lk_words_after_mark(start);
    return lk_words_take(&start, "<profile_xml>");
}

static bool refuse(struct parser *parser, const char *problem)
{
    parser->problem = problem;
    return false;
}

/* `key` is such as ` id="`. Empty if the tag lacks it. */
static struct lk_words attribute(struct lk_words tag, const char *key)
{
    const char *found = lk_words_find(tag, key);
    tag.at = found ? found + strlen(key) : tag.end;
    return lk_words_split(&tag, '"');
}

static bool number_attribute(struct lk_words tag, const char *key, int64_t *value)
{
    struct lk_words text = attribute(tag, key);
    return lk_words_whole(&text, value) && *value < INT32_MAX;
}

static uint64_t scope_of(struct lk_words id)
{
    return lk_hash(id.at, lk_words_size(id), 0);
}

static uint64_t definition_key(uint64_t scope, enum definition_kind kind, int64_t id)
{
    return lk_key_pair(lk_key_pair(scope, kind), (uint64_t)id);
}

/* A later item replaces an earlier one. */
static bool put(struct parser *parser, struct lk_map *map, uint64_t key, const void *item, size_t size)
{
    void *entry = lk_map_entry(map, key, NULL, size);
    if (entry)
        memcpy(entry, item, size);
    return lk_tau_check(parser->run, entry);
}

/* A thread's own definitions come before those of all threads. */
static const union definition *look_up(const struct parser *parser, enum definition_kind kind, int64_t id)
{
    return LK_MAP_FIND(parser->definitions, union definition, definition_key(parser->scope, kind, id))
               ?: LK_MAP_FIND(parser->definitions, union definition, definition_key(lk_name_id("*"), kind, id));
}

static bool parse_definition(struct parser *parser, struct lk_words tag, enum definition_kind kind)
{
    struct lk_tau_run *run = parser->run;
    struct lk_words name, groups = lk_words_of("");
    int64_t id;
    if (!number_attribute(tag, " id=\"", &id) || !lk_words_take(&parser->rest, "<name>") ||
        !lk_tau_parse_text(&parser->rest, "</name>", &run->key, &name) ||
        (lk_words_take(&parser->rest, "<group>") &&
         !lk_tau_parse_text(&parser->rest, "</group>", &run->value, &groups)))
        return refuse(parser, "expected a definition with an id and a name");
    union definition definition;
    if (kind == METRIC)
        definition.metric = lk_tau_metric(run, lk_words_trim(name));
    else
        definition.label = kind == TIMER ? lk_tau_timer_label(run, name, groups) : lk_tau_event_label(run, name);
    return put(parser, &parser->definitions, definition_key(parser->scope, kind, id), &definition, sizeof definition);
}

static bool parse_thread(struct parser *parser, struct lk_words tag)
{
    struct lk_tau_place place = {.node = -1};
    if ((!number_attribute(tag, " node=\"", &place.node) && !lk_words_are(attribute(tag, " node=\""), "-1")) ||
        !number_attribute(tag, " context=\"", &place.context) || !number_attribute(tag, " thread=\"", &place.thread))
        return refuse(parser, "expected a thread with node, context and thread numbers");
    parser->thread = (size_t)lk_tau_thread(parser->run, place);
    return put(parser, &parser->threads, scope_of(attribute(tag, " id=\"")), &parser->thread, sizeof parser->thread);
}

/* Snapshots of a thread are running totals, so the last replaces the others. */
static bool begin_profile(struct parser *parser, struct lk_words tag)
{
    parser->scope = scope_of(attribute(tag, " thread=\""));
    const size_t *thread = LK_MAP_FIND(parser->threads, size_t, parser->scope);
    if (!thread)
        return refuse(parser, "the profile is of a thread that was not defined");
    parser->thread = *thread;
    lk_tau_thread_at(parser->run, parser->thread)->first_span = LK_ITEM_COUNT(parser->run->spans, struct lk_tau_span);
    return true;
}

/* Takes a line of numbers that starts with the id of a definition, and returns a copy of its label. */
static bool take_numbers(struct parser *parser, enum definition_kind kind, struct lk_tau_line *label, double *numbers,
                         int count)
{
    struct lk_words rest = parser->rest, line = lk_words_split(&rest, '\n');
    int64_t id;
    if (!lk_words_whole(&line, &id) || !lk_words_reals(line, numbers, count))
        return refuse(parser, kind == TIMER ? "expected a timer: id, calls, subroutines and two values for each metric"
                                            : "expected a user event: id and five numbers");
    const union definition *definition = look_up(parser, kind, id);
    if (!definition)
        return refuse(parser, "the line starts with an id that was not defined");
    *label = definition->label;
    parser->rest = rest;
    return true;
}

static bool parse_timers(struct parser *parser, struct lk_words tag)
{
    struct lk_tau_metric metrics[MAX_METRICS];
    int count = 0;
    struct lk_words ids = attribute(tag, " metrics=\"");
    for (int64_t id; lk_words_whole(&ids, &id); count++) {
        const union definition *definition = look_up(parser, METRIC, id);
        if (!definition || count == MAX_METRICS)
            return refuse(parser, definition ? "more than 256 metrics" : "a metric was not defined");
        metrics[count] = definition->metric;
    }
    while (!lk_words_take(&parser->rest, "</interval_data>")) {
        double numbers[2 + 2 * MAX_METRICS];
        struct lk_tau_line line;
        if (!take_numbers(parser, TIMER, &line, numbers, 2 + 2 * count))
            return false;
        memcpy(line.numbers, numbers, 2 * sizeof *numbers);
        for (int m = 0; m < count; m++) {
            memcpy(line.numbers + 2, numbers + 2 + 2 * m, 2 * sizeof *numbers);
            lk_tau_add_timer(parser->run, parser->thread, metrics[m], &line);
        }
    }
    return true;
}

static bool parse_events(struct parser *parser)
{
    while (!lk_words_take(&parser->rest, "</atomic_data>")) {
        double numbers[5];
        struct lk_tau_line line;
        if (!take_numbers(parser, EVENT, &line, numbers, 5))
            return false;
        memcpy(line.numbers, numbers, sizeof numbers);
        lk_tau_add_event(parser->run, parser->thread, &line);
    }
    return true;
}

/* Acts on one tag. Those of statistics over ranks, which have other names, are passed over with their numbers. */
static bool parse_element(struct parser *parser, struct lk_words tag)
{
    struct lk_words rest = tag, name = lk_words_split(&rest, ' ');
    if (lk_words_are(name, "definitions"))
        parser->scope = scope_of(attribute(tag, " thread=\""));
    else if (lk_words_are(name, "/thread") || lk_words_are(name, "/profile"))
        parser->thread = SIZE_MAX;
    else if (lk_words_are(name, "metric"))
        return parse_definition(parser, tag, METRIC);
    else if (lk_words_are(name, "event"))
        return parse_definition(parser, tag, TIMER);
    else if (lk_words_are(name, "userevent"))
        return parse_definition(parser, tag, EVENT);
    else if (lk_words_are(name, "thread"))
        return parse_thread(parser, tag);
    else if (lk_words_are(name, "profile"))
        return begin_profile(parser, tag);
    else if (parser->thread == SIZE_MAX)
        return !lk_words_are(name, "interval_data") || refuse(parser, "timers lie outside any profile");
    else if (lk_words_are(name, "metadata"))
        return lk_tau_parse_metadata(parser->run, parser->thread, &parser->rest) ||
               refuse(parser, "the metadata is cut off or malformed");
    else if (lk_words_are(name, "interval_data"))
        return parse_timers(parser, tag);
    else if (lk_words_are(name, "atomic_data"))
        return parse_events(parser);
    return true;
}

static bool parse_block(struct parser *parser, struct lk_words block)
{
    parser->rest = block;
    parser->thread = SIZE_MAX;
    for (;;) {
        lk_words_split(&parser->rest, '<');
        if (parser->rest.at == parser->rest.end || parser->run->status != LEKHA_OK)
            return true;
        if (!parse_element(parser, lk_words_split(&parser->rest, '>')))
            return false;
    }
}

/* Parses the whole blocks at the start of `text`, and at the end of the file all of it. Returns the bytes used. */
static size_t parse_blocks(struct parser *parser, const char *name, struct lk_words text, bool is_last, size_t *line)
{
    static const char closing[] = "</profile_xml>";
    const char *first = text.at;
    for (const char *end; text.at < text.end && ((end = lk_words_find(text, closing)) || is_last);) {
        struct lk_words block = {text.at, end ? end + strlen(closing) : text.end};
        bool sound = parse_block(parser, block);
        if (sound && !end && lk_words_find(block, "<"))
            sound = refuse(parser, "the file ends inside a <profile_xml> block");
        if (!sound && parser->run->status == LEKHA_OK)
            lk_tau_damage(parser->run, name, *line + lk_words_newlines((struct lk_words){block.at, parser->rest.at}),
                          parser->problem);
        *line += lk_words_newlines(block);
        text.at = block.end;
    }
    return (size_t)(text.at - first);
}

void lk_tau_parse_merged(struct lk_tau_run *run, const char *name, int fd)
{
    struct parser parser = {.run = run};
    struct lk_buffer text = {0};
    size_t line = 1;
    for (ssize_t got = 1, offset = 0; got && run->status == LEKHA_OK; offset += got) {
        /* Doubling keeps the search for the end of a long block linear. */
        size_t wanted = MAX(READ_SIZE, text.size);
        char *room = lk_buffer_room(&text, wanted);
        if (!lk_tau_check(run, room))
            break;
        got = TEMP_FAILURE_RETRY(pread(fd, room, wanted, offset));
        if (got < 0) {
            run->status = lk_fail(&run->log->error, LEKHA_IO_ERROR, "cannot read: %m");
            break;
        }
        text.size += (size_t)got;
        size_t used = parse_blocks(&parser, name, (struct lk_words){(char *)text.bytes, room + got}, !got, &line);
        text.size -= used;
        memmove(text.bytes, text.bytes + used, text.size);
    }
    lk_tau_check(run, !run->key.failed && !run->value.failed);
    lk_buffer_free(&text);
    lk_map_free(&parser.threads);
    lk_map_free(&parser.definitions);
}
