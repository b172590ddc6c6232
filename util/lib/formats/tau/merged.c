/* tauprofile.xml: a series of <profile_xml> blocks, read one at a time. The rest of a malformed block is skipped. */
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

struct xml_parser {
    struct lk_tau_run *run;
    struct lk_slice rest;
    const char *problem;
    struct lk_map threads;     /* size_t, by the hash of an id. */
    struct lk_map definitions; /* union definition. */
    uint64_t scope;            /* The hash of the thread id that the last enclosing tag gave. */
    size_t thread;             /* The thread of the open <thread> or <profile>, or SIZE_MAX. */
};

bool lk_tau_is_merged(struct lk_slice start)
{
    start = lk_slice_without_bom(start);
    return lk_slice_take(&start, "<profile_xml>");
}

static bool reject(struct xml_parser *parser, const char *problem)
{
    parser->problem = problem;
    return false;
}

/* `key` is such as ` id="`. Empty if the tag lacks it. */
static struct lk_slice attribute(struct lk_slice tag, const char *key)
{
    const char *found = lk_slice_find(tag, key);
    tag.at = found ? found + strlen(key) : tag.end;
    return lk_slice_split(&tag, '"');
}

static bool number_attribute(struct lk_slice tag, const char *key, int64_t *value)
{
    struct lk_slice text = attribute(tag, key);
    return lk_slice_take_integer(&text, value) && *value < INT32_MAX;
}

static uint64_t scope_of(struct lk_slice id)
{
    return lk_hash(id.at, lk_slice_size(id), 0);
}

static uint64_t definition_key(uint64_t scope, enum definition_kind kind, int64_t id)
{
    return lk_key_pair(lk_key_pair(scope, kind), (uint64_t)id);
}

/* A later item replaces an earlier one. */
static bool put(struct xml_parser *parser, struct lk_map *map, uint64_t key, const void *item, size_t size)
{
    void *entry = lk_map_entry(map, key, NULL, size);
    if (entry)
        memcpy(entry, item, size);
    return lk_tau_check(parser->run, entry);
}

/* A thread's own definitions take precedence over those of thread "*". */
static const union definition *look_up(const struct xml_parser *parser, enum definition_kind kind, int64_t id)
{
    return LK_MAP_FIND(parser->definitions, union definition, definition_key(parser->scope, kind, id))
               ?: LK_MAP_FIND(parser->definitions, union definition, definition_key(lk_name_id("*"), kind, id));
}

static bool parse_definition(struct xml_parser *parser, struct lk_slice tag, enum definition_kind kind)
{
    struct lk_tau_run *run = parser->run;
    struct lk_slice name, groups = lk_slice_of("");
    int64_t id;
    if (!number_attribute(tag, " id=\"", &id) || !lk_slice_take(&parser->rest, "<name>") ||
        !lk_tau_parse_text(&parser->rest, "</name>", &run->key, &name) ||
        (lk_slice_take(&parser->rest, "<group>") &&
         !lk_tau_parse_text(&parser->rest, "</group>", &run->value, &groups)))
        return reject(parser, "expected a definition with an id and a name");
    union definition definition;
    if (kind == METRIC)
        definition.metric = lk_tau_metric(run, lk_slice_trim(name));
    else
        definition.label = kind == TIMER ? lk_tau_timer_label(run, name, groups) : lk_tau_event_label(run, name);
    return put(parser, &parser->definitions, definition_key(parser->scope, kind, id), &definition, sizeof definition);
}

static bool parse_thread(struct xml_parser *parser, struct lk_slice tag)
{
    struct lk_tau_thread_id tid = {.node = -1};
    if ((!number_attribute(tag, " node=\"", &tid.node) && !lk_slice_equals(attribute(tag, " node=\""), "-1")) ||
        !number_attribute(tag, " context=\"", &tid.context) || !number_attribute(tag, " thread=\"", &tid.thread))
        return reject(parser, "expected a thread with node, context and thread numbers");
    parser->thread = (size_t)lk_tau_thread(parser->run, tid);
    return put(parser, &parser->threads, scope_of(attribute(tag, " id=\"")), &parser->thread, sizeof parser->thread);
}

/* Snapshots of a thread are running totals, so the last replaces the others. */
static bool begin_profile(struct xml_parser *parser, struct lk_slice tag)
{
    parser->scope = scope_of(attribute(tag, " thread=\""));
    const size_t *thread = LK_MAP_FIND(parser->threads, size_t, parser->scope);
    if (!thread)
        return reject(parser, "the profile is of a thread that was not defined");
    parser->thread = *thread;
    lk_tau_thread_at(parser->run, parser->thread)->first_range =
        LK_ITEM_COUNT(parser->run->ranges, struct lk_tau_line_range);
    return true;
}

/* Takes a line of numbers that starts with the id of a definition, and returns a copy of its label. */
static bool take_numbers(struct xml_parser *parser, enum definition_kind kind, struct lk_tau_line *label,
                         double *numbers, int count)
{
    struct lk_slice rest = parser->rest, line = lk_slice_split(&rest, '\n');
    int64_t id;
    if (!lk_slice_take_integer(&line, &id) || !lk_slice_parse_reals(line, numbers, count))
        return reject(parser, kind == TIMER ? "expected a timer: id, calls, subroutines and two values for each metric"
                                            : "expected a user event: id and five numbers");
    const union definition *definition = look_up(parser, kind, id);
    if (!definition)
        return reject(parser, "the line starts with an id that was not defined");
    *label = definition->label;
    parser->rest = rest;
    return true;
}

static bool parse_timers(struct xml_parser *parser, struct lk_slice tag)
{
    struct lk_tau_metric metrics[MAX_METRICS];
    int count = 0;
    struct lk_slice ids = attribute(tag, " metrics=\"");
    for (int64_t id; lk_slice_take_integer(&ids, &id); count++) {
        const union definition *definition = look_up(parser, METRIC, id);
        if (!definition || count == MAX_METRICS)
            return reject(parser, definition ? "more than 256 metrics" : "a metric was not defined");
        metrics[count] = definition->metric;
    }
    while (!lk_slice_take(&parser->rest, "</interval_data>")) {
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

static bool parse_events(struct xml_parser *parser)
{
    while (!lk_slice_take(&parser->rest, "</atomic_data>")) {
        double numbers[5];
        struct lk_tau_line line;
        if (!take_numbers(parser, EVENT, &line, numbers, 5))
            return false;
        memcpy(line.numbers, numbers, sizeof numbers);
        lk_tau_add_event(parser->run, parser->thread, &line);
    }
    return true;
}

/* Handles one tag. Unknown tags, such as those of statistics over ranks, are skipped with their content. */
static bool parse_element(struct xml_parser *parser, struct lk_slice tag)
{
    struct lk_slice rest = tag, name = lk_slice_split(&rest, ' ');
    if (lk_slice_equals(name, "definitions"))
        parser->scope = scope_of(attribute(tag, " thread=\""));
    else if (lk_slice_equals(name, "/thread") || lk_slice_equals(name, "/profile"))
        parser->thread = SIZE_MAX;
    else if (lk_slice_equals(name, "metric"))
        return parse_definition(parser, tag, METRIC);
    else if (lk_slice_equals(name, "event"))
        return parse_definition(parser, tag, TIMER);
    else if (lk_slice_equals(name, "userevent"))
        return parse_definition(parser, tag, EVENT);
    else if (lk_slice_equals(name, "thread"))
        return parse_thread(parser, tag);
    else if (lk_slice_equals(name, "profile"))
        return begin_profile(parser, tag);
    else if (parser->thread == SIZE_MAX)
        return !lk_slice_equals(name, "interval_data") || reject(parser, "timers lie outside any profile");
    else if (lk_slice_equals(name, "metadata"))
        return lk_tau_parse_metadata(parser->run, parser->thread, &parser->rest) ||
               reject(parser, "the metadata is cut off or malformed");
    else if (lk_slice_equals(name, "interval_data"))
        return parse_timers(parser, tag);
    else if (lk_slice_equals(name, "atomic_data"))
        return parse_events(parser);
    return true;
}

static bool parse_block(struct xml_parser *parser, struct lk_slice block)
{
    parser->rest = block;
    parser->thread = SIZE_MAX;
    for (;;) {
        lk_slice_split(&parser->rest, '<');
        if (parser->rest.at == parser->rest.end || parser->run->status != LEKHA_OK)
            return true;
        if (!parse_element(parser, lk_slice_split(&parser->rest, '>')))
            return false;
    }
}

/* Parses the whole blocks at the start of `text`, and at the end of the file all of it. Returns the bytes used. */
static size_t parse_blocks(struct xml_parser *parser, const char *name, struct lk_slice text, bool is_last,
                           size_t *line)
{
    static const char closing[] = "</profile_xml>";
    const char *first = text.at;
    for (const char *end; text.at < text.end && ((end = lk_slice_find(text, closing)) || is_last);) {
        struct lk_slice block = {text.at, end ? end + strlen(closing) : text.end};
        bool is_valid = parse_block(parser, block);
        if (is_valid && !end && lk_slice_find(block, "<"))
            is_valid = reject(parser, "the file ends inside a <profile_xml> block");
        if (!is_valid && parser->run->status == LEKHA_OK)
            lk_tau_damage(parser->run, name,
                          *line + lk_slice_count_newlines((struct lk_slice){block.at, parser->rest.at}),
                          parser->problem);
        *line += lk_slice_count_newlines(block);
        text.at = block.end;
    }
    return (size_t)(text.at - first);
}

void lk_tau_parse_merged(struct lk_tau_run *run, const char *name, int fd)
{
    struct xml_parser parser = {.run = run};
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
        size_t used = parse_blocks(&parser, name, (struct lk_slice){(char *)text.bytes, room + got}, !got, &line);
        text.size -= used;
        memmove(text.bytes, text.bytes + used, text.size);
    }
    lk_tau_check(run, !run->key.failed && !run->value.failed);
    lk_buffer_free(&text);
    lk_map_free(&parser.threads);
    lk_map_free(&parser.definitions);
}
