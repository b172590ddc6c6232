/* The text of one thread's profile. Malformed lines are left out, and the first of each file is reported. */
#include "formats/tau/run.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

struct profile_parser {
    struct lk_tau_run *run;
    const char *name;
    size_t thread;
    struct lk_slice rest, line; /* `line` is trimmed, and empty at the end of the file. */
    size_t line_number;
    bool damaged;
};

__attribute__((format(printf, 2, 3))) static void report_damage(struct profile_parser *parser, const char *format, ...)
{
    char problem[200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    if (!parser->damaged)
        lk_tau_damage(parser->run, parser->name, parser->line_number ?: 1, problem);
    parser->damaged = true;
}

static void next_line(struct profile_parser *parser)
{
    parser->line = (struct lk_slice){parser->rest.at, parser->rest.at};
    while (parser->line.at == parser->line.end && parser->rest.at < parser->rest.end) {
        parser->line = lk_slice_trim(lk_slice_split(&parser->rest, '\n'));
        parser->line_number++;
    }
}

static bool at_end(const struct profile_parser *parser)
{
    return parser->line.at == parser->line.end || parser->run->status != LEKHA_OK;
}

/* Reads "<count> <word>", and leaves what follows in `line`. */
static bool take_count(struct lk_slice *line, const char *word, int64_t *count)
{
    struct lk_slice rest = *line;
    if (!lk_slice_take_integer(&rest, count) || !lk_slice_take(&rest, word))
        return false;
    *line = rest;
    return true;
}

static bool ends_timers(struct lk_slice line)
{
    int64_t count;
    return take_count(&line, "aggregates", &count);
}

bool lk_tau_is_profile(struct lk_slice start)
{
    int64_t timers;
    start = lk_slice_without_bom(start);
    return take_count(&start, "templated_functions", &timers);
}

static struct lk_slice metric_of_title(struct lk_slice rest)
{
    if (lk_slice_take(&rest, "_MULTI_"))
        return rest;
    return lk_slice_take(&rest, "_") ? rest : lk_slice_of("TIME");
}

/* Returns how many numbers a timer has. */
static int parse_heading(struct profile_parser *parser)
{
    if (!lk_slice_starts_with(parser->line, "#"))
        return 5;
    const char *metadata = lk_slice_find(parser->line, "<metadata>");
    int numbers = lk_slice_find((struct lk_slice){parser->line.at, metadata ?: parser->line.end}, "SumExclSqr") ? 6 : 5;
    if (metadata) {
        struct lk_slice rest = {metadata + strlen("<metadata>"), parser->rest.end};
        if (!lk_tau_parse_metadata(parser->run, parser->thread, &rest)) {
            report_damage(parser, "the metadata is cut off or malformed");
        } else if (rest.at > parser->line.end) {
            parser->line_number += lk_slice_count_newlines((struct lk_slice){metadata, rest.at});
            lk_slice_split(&rest, '\n');
            parser->rest = rest;
        }
    }
    next_line(parser);
    return numbers;
}

static const char *last_quote(struct lk_slice slice)
{
    return memrchr(slice.at, '"', lk_slice_size(slice));
}

/* TAU does not escape quotes in a name, so the name ends at the line's last quote. */
static bool split_line(struct lk_slice line, struct lk_slice *name, double *numbers, int count)
{
    const char *quote = last_quote(line);
    if (*line.at != '"' || quote <= line.at || memchr(line.at, '\0', lk_slice_size(line)))
        return false;
    *name = (struct lk_slice){line.at + 1, quote};
    return lk_slice_parse_reals((struct lk_slice){quote + 1, line.end}, numbers, count);
}

static struct lk_slice cut_groups(struct lk_slice *line)
{
    const ptrdiff_t key_size = sizeof "GROUP=" - 1;
    const char *quote = line->end[-1] == '"' ? last_quote((struct lk_slice){line->at, line->end - 1}) : NULL;
    if (!quote || quote - line->at <= key_size || memcmp(quote - key_size, "GROUP=", key_size) != 0)
        return lk_slice_of("");
    struct lk_slice groups = {quote + 1, line->end - 1};
    line->end = quote - key_size;
    return groups;
}

static void parse_timer(struct profile_parser *parser, struct lk_tau_metric metric, int count)
{
    double numbers[6];
    struct lk_slice text = parser->line, groups = cut_groups(&text), name;
    if (!split_line(text, &name, numbers, count)) {
        report_damage(parser, "expected a timer: \"name\" calls subroutines exclusive inclusive 0 GROUP=\"groups\"");
        return;
    }
    struct lk_tau_line line = lk_tau_timer_label(parser->run, name, groups);
    memcpy(line.numbers, numbers, 4 * sizeof *numbers);
    lk_tau_add_timer(parser->run, parser->thread, metric, &line);
}

static void parse_event(struct profile_parser *parser, bool wanted)
{
    double numbers[5];
    struct lk_slice name;
    if (!split_line(parser->line, &name, numbers, 5)) {
        report_damage(parser, "expected a user event: \"name\" samples maximum minimum mean sum-of-squares");
    } else if (wanted) {
        struct lk_tau_line line = lk_tau_event_label(parser->run, name);
        memcpy(line.numbers, numbers, sizeof numbers);
        lk_tau_add_event(parser->run, parser->thread, &line);
    }
}

static void check_count(struct profile_parser *parser, const char *what, int64_t found, int64_t announced)
{
    if (found != announced)
        report_damage(parser, "%s after %" PRId64 " %s, where %" PRId64 " were announced",
                      at_end(parser) ? "the file ends" : "the list ends", found, what, announced);
}

static void parse_events(struct profile_parser *parser)
{
    /* The folder of each metric repeats the events. */
    bool wanted = !lk_tau_thread_at(parser->run, parser->thread)->has_events;
    int64_t announced, found = 0;
    if (!take_count(&parser->line, "userevents", &announced)) {
        report_damage(parser, "expected the number of user events");
        return;
    }
    next_line(parser);
    if (lk_slice_starts_with(parser->line, "#"))
        next_line(parser);
    for (; !at_end(parser); next_line(parser), found++)
        parse_event(parser, wanted);
    check_count(parser, "user events", found, announced);
}

void lk_tau_parse_profile(struct lk_tau_run *run, const char *name, struct lk_tau_thread_id tid, struct lk_slice text)
{
    struct profile_parser parser = {.run = run, .name = name, .rest = lk_slice_without_bom(text)};
    int64_t announced, found = 0;
    next_line(&parser);
    if (!take_count(&parser.line, "templated_functions", &announced)) {
        report_damage(&parser, at_end(&parser)
                                   ? "the file is empty"
                                   : "expected a TAU profile in plain text, starting \"N templated_functions\"");
        return;
    }
    if (lk_slice_find(parser.line, "\r")) {
        report_damage(&parser, "lines end in a carriage return alone, where TAU writes a line feed");
        return;
    }
    ssize_t thread = lk_tau_thread(run, tid);
    if (thread < 0)
        return;
    parser.thread = (size_t)thread;
    struct lk_tau_metric metric = lk_tau_metric(run, metric_of_title(parser.line));
    next_line(&parser);
    int numbers = parse_heading(&parser);
    for (; !at_end(&parser) && !ends_timers(parser.line); next_line(&parser), found++)
        parse_timer(&parser, metric, numbers);
    check_count(&parser, "timers", found, announced);
    if (at_end(&parser)) {
        report_damage(&parser, "the file ends before the line \"0 aggregates\"");
        return;
    }
    next_line(&parser);
    if (!at_end(&parser))
        parse_events(&parser);
}
