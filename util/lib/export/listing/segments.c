/* The listing of lekha-dxt-parser. */
#include "export/listing.h"

#include "export/listing/common.h"
#include "query/catalog.h"
#include "query/records/stripes.h"
#include "query/views/trace_groups.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    BANNER_STARS = 51,
    HEAD_SIZE = 48,
    BYTES_WIDTH = 16,
    TIME_WIDTH = 12,
    LINE_CAPACITY = HEAD_SIZE + 5 * LK_NUMBER_CAPACITY
};

struct trace_listing {
    struct lk_listing *listing;
    const struct lk_trace_options *options;
    struct lk_layouts layouts;
    const struct lk_trace_group *group;
    const struct lk_lustre_layout *layout; /* The group's, or NULL. */
    unsigned layers_opened;                /* The layers whose `place` is below this have had their banner. */
    bool has_banner;
};

/* The last length and time as text. In a long trace most lines repeat those of the line before. */
struct text_cache {
    int64_t length;
    double after, before; /* All times between these have `time_text`. */
    char length_text[BYTES_WIDTH], time_text[16];
};

/* What precedes the number in the lines of one operation, and how many of them the group has had. */
struct line_prefix {
    char text[HEAD_SIZE];
    int length;
    int64_t count;
    uint64_t digits; /* The decimal digits of `count`, while it has at most eight. */
    struct text_cache recent;
};

static const struct lk_stripe_component *components_of(const struct trace_listing *trace)
{
    return LK_ITEMS(trace->layouts.components, struct lk_stripe_component) + trace->layout->first_component;
}

static void print_layout(const struct trace_listing *trace)
{
    struct lk_text *text = &trace->listing->text;
    lk_text_string(text, "# DXT, Lustre stripe components:\n");
    for (size_t i = 0; i < trace->layout->component_count; i++) {
        const struct lk_stripe_component *component = &components_of(trace)[i];
        lk_text_format(text, "#\t[Component %zu] stripe_ext: %" PRId64 " - ", i + 1, component->start);
        if (component->end == -1)
            lk_text_string(text, "EOF");
        else
            lk_text_i64(text, component->end);
        lk_text_format(text, ", stripe_size: %" PRId64 ", stripe_count: %" PRId64 ", OSTs:", component->stripe_size,
                       component->stripe_count);
        for (size_t target = 0; target < component->target_count; target++) {
            lk_text_char(text, ' ');
            lk_text_i64(text, LK_ITEMS(trace->layouts.targets, int64_t)[component->first_target + target]);
        }
        lk_text_char(text, '\n');
    }
}

static void print_heading(const struct trace_listing *trace)
{
    struct lk_listing *listing = trace->listing;
    const struct lk_trace_group *group = trace->group;
    const char *name = lekha_name(listing->log, group->id);
    const struct lk_mounts_row *mount = lk_mount_of(&listing->mounts, name);
    bool threads = trace->options->threads;
    lk_text_char(&listing->text, '\n');
    lk_listing_comment(listing, "DXT, file_id: %" PRIu64 ", file_name: %s", group->id, name ?: "(null)");
    lk_listing_comment(listing, "DXT, rank: %" PRId64 ", hostname: %s", group->rank, group->host ?: "UNKNOWN");
    if (threads)
        lk_listing_comment(listing, "DXT, number of threads: %" PRId64, group->threads);
    lk_listing_comment(listing, "DXT, write_count: %" PRId64 ", read_count: %" PRId64, group->writes, group->reads);
    lk_listing_comment(listing, "DXT, mnt_pt: %s, fs_type: %s", mount ? mount->path : "UNKNOWN",
                       (mount ? mount->type : NULL) ?: "UNKNOWN");
    if (trace->layout)
        print_layout(trace);
    lk_listing_comment(listing, "Module    Rank  Wt/Rd  Segment          Offset%*s    Start(s)      End(s)%s%s",
                       threads ? 16 : 13, "Length", trace->layout ? "   [OST]" : "", threads ? "   Pthread-ID" : "");
}

/* Prints the OST of each stripe touched, up to the component's stripe count. 128 bits keep offsets from overflowing. */
static void print_targets(const struct trace_listing *trace, int64_t offset, int64_t length)
{
    struct lk_text *text = &trace->listing->text;
    __int128 at = offset, end = at + length;
    size_t printed = 0;
    for (size_t i = 0; i < trace->layout->component_count; i++) {
        const struct lk_stripe_component *component = &components_of(trace)[i];
        if (!component->target_count || component->stripe_size <= 0)
            continue;
        while (at < end && at >= component->start && at <= INT64_MAX && (component->end == -1 || at < component->end)) {
            uint64_t stripe = (uint64_t)(at - component->start) / (uint64_t)component->stripe_size;
            int64_t target =
                LK_ITEMS(trace->layouts.targets, int64_t)[component->first_target + stripe % component->target_count];
            char *put = mempcpy(lk_text_room(text, 2 * LK_NUMBER_CAPACITY), " [", 2);
            lk_text_commit(text, mempcpy(lk_put_i64(put, target), "]", 1));
            at = component->start + ((__int128)stripe + 1) * component->stripe_size;
            if (++printed >= component->target_count)
                at = component->end == -1 ? end : component->end;
        }
    }
}

static void print_thread(struct lk_text *text, union lk_cell thread)
{
    char *at = mempcpy(lk_text_room(text, 2 * LK_NUMBER_CAPACITY), " ", 1);
    lk_text_commit(text, thread.i == -1 ? mempcpy(at, "N/A", 3)
                         : thread.i < 0 ? lk_put_u64(at, thread.u)
                                        : lk_put_i64_padded(at, thread.i, 4));
}

LK_HOT char *put_length(char *at, struct text_cache *recent, int64_t length)
{
    if (length == recent->length)
        return mempcpy(at, recent->length_text, BYTES_WIDTH);
    char *end = lk_put_i64_padded(at, length, BYTES_WIDTH);
    if (end == at + BYTES_WIDTH) {
        recent->length = length;
        memcpy(recent->length_text, at, BYTES_WIDTH);
    }
    return end;
}

LK_HOT char *put_time(char *at, struct text_cache *recent, double time)
{
    if (time > recent->after && time < recent->before)
        return (char *)memcpy(at, recent->time_text, sizeof recent->time_text) + TIME_WIDTH;
    char *end = lk_put_fixed_padded(at, time, TIME_WIDTH, 4);
    double rounded = time > 0 && time < 1e6 ? (double)(int64_t)(time * 1e4 + 0.5) : 0;
    /* The cached interval is slightly narrower than the times that round alike, to allow for rounding errors. */
    double after = (rounded - 0.49) * 1e-4, before = (rounded + 0.49) * 1e-4;
    if (rounded && time > after && time < before) {
        recent->after = after;
        recent->before = before;
        memcpy(recent->time_text, at, sizeof recent->time_text);
    }
    return end;
}

/* Puts a line up to the end of its times. */
LK_HOT char *put_event(char *at, struct line_prefix *head, const struct lk_trace_span *span, size_t i)
{
    int64_t number = head->count++;
    memcpy(at, head->text, HEAD_SIZE);
    at += head->length;
    at = number < LK_EIGHT_DIGITS ? lk_put_aligned(at, head->digits, 9) : lk_put_i64_padded(at, number, 9);
    head->digits = lk_digits_after(head->digits, (uint32_t)head->count);
    at = lk_put_i64_padded(at, span->offset[i].i, BYTES_WIDTH);
    at = put_length(at, &head->recent, span->length[i].i);
    at = put_time(at, &head->recent, span->start[i].f);
    return put_time(at, &head->recent, span->end[i].f);
}

/* The fast path, without OSTs or threads. Prints events of one operation from `first` on, and returns the next. */
static size_t print_plain_events(const struct trace_listing *trace, struct line_prefix *head, struct lk_trace_span span,
                                 size_t first)
{
    struct lk_text *text = &trace->listing->text;
    char *at = lk_text_room(text, LINE_CAPACITY), *limit = text->bytes + sizeof text->bytes - LINE_CAPACITY;
    bool has_gap = trace->group->layer == LEKHA_LAYER_POSIX;
    const char *ending = has_gap ? "   \n" : "\n   ";
    size_t i = first;
    for (uint64_t operation = span.operation[i].u; i < span.count && span.operation[i].u == operation && at <= limit;
         i++) {
        at = memcpy(put_event(at, head, &span, i), ending, 4);
        at += has_gap ? 4 : 1;
    }
    lk_text_commit(text, at);
    return i;
}

static void print_long_event(const struct trace_listing *trace, struct line_prefix *head,
                             const struct lk_trace_span *span, size_t i)
{
    struct lk_text *text = &trace->listing->text;
    char *at = memcpy(put_event(lk_text_room(text, LINE_CAPACITY), head, span, i), "   ", 4);
    lk_text_commit(text, at + (trace->options->threads ? 2 : 3));
    if (trace->layout && trace->layout->component_count) {
        print_targets(trace, span->offset[i].i, span->length[i].i);
        lk_text_string(text, trace->options->threads ? "  " : "");
    }
    if (trace->options->threads)
        print_thread(text, span->thread[i]);
    lk_text_char(text, '\n');
}

static void print_group(struct trace_listing *trace, struct lk_trace_groups *groups)
{
    static const char *const operations[] = {[LEKHA_READ] = "read",   [LEKHA_WRITE] = "write", [LEKHA_OPEN] = "open",
                                             [LEKHA_CLOSE] = "close", [LEKHA_SYNC] = "sync",   "other"};
    const struct lk_trace_group *group = trace->group;
    trace->layout = group->layer == LEKHA_LAYER_POSIX ? lk_layout_of(&trace->layouts, group->id) : NULL;
    print_heading(trace);
    struct line_prefix heads[LK_COUNT_OF(operations)] = {0};
    const char *module = lk_dxt_layers[group->layer].trace_module + strlen("DXT_");
    for (struct lk_trace_span span; lk_listing_is_ok(trace->listing) && lk_trace_groups_take(groups, &span);) {
        for (size_t i = 0; i < span.count;) {
            size_t operation = span.operation[i].u < LK_COUNT_OF(heads) ? span.operation[i].u : LK_COUNT_OF(heads) - 1;
            struct line_prefix *head = &heads[operation];
            if (!head->length) {
                head->length =
                    snprintf(head->text, HEAD_SIZE, " X_%s%8" PRId64 "%7s", module, group->rank, operations[operation]);
                memset(head->recent.length_text, ' ', BYTES_WIDTH - 1);
                head->recent.length_text[BYTES_WIDTH - 1] = '0';
            }
            if (trace->layout || trace->options->threads)
                print_long_event(trace, head, &span, i++);
            else
                i = print_plain_events(trace, head, span, i);
        }
    }
}

/* Prints the banner of the layer at `place`, after those of earlier layers that the log lists without events. */
static void open_layers(struct trace_listing *trace, unsigned place)
{
    for (; trace->layers_opened <= place; trace->layers_opened++) {
        for (int layer = 0; layer < LK_DXT_LAYER_COUNT; layer++) {
            const char *module = lk_dxt_layers[layer].trace_module;
            if (lk_dxt_layers[layer].place == trace->layers_opened &&
                (trace->layers_opened == place || lk_listing_expects(trace->listing, module))) {
                lk_listing_banner(trace->listing, module, BANNER_STARS);
                trace->has_banner = true;
            }
        }
    }
}

static enum lekha_status print_trace(struct trace_listing *trace, bool with_stdio)
{
    struct lk_listing *listing = trace->listing;
    struct lk_trace_groups *groups =
        lk_trace_groups_open(listing->log, (trace->options->all_events ? LK_GROUP_OTHERS : 0) |
                                               (trace->options->threads ? LK_GROUP_THREADS : 0));
    bool hides_stdio = false;
    if (lekha_has_rows(listing->log, LK_TABLE(trace)))
        lk_listing_warn_if_incomplete(listing, "LUSTRE");
    while (!hides_stdio && lk_listing_is_ok(listing) && (trace->group = lk_trace_groups_next(groups))) {
        if (!(hides_stdio = trace->group->layer == LEKHA_LAYER_STDIO && !with_stdio)) {
            open_layers(trace, lk_dxt_layers[trace->group->layer].place);
            print_group(trace, groups);
        }
    }
    open_layers(trace, LK_DXT_LAYER_COUNT);
    if (!trace->has_banner)
        lk_text_string(&listing->text, "\n# no DXT module data available for this Darshan log.\n");
    if (hides_stdio)
        lk_text_string(&listing->text, "\n# --all-events also prints the trace of STDIO streams.\n");
    return lk_trace_groups_close(groups);
}

static bool is_untraced_run(const struct lekha_log *log)
{
    return !lekha_has_rows(log, LK_TABLE(trace)) && !lekha_damage(log, 0) &&
           lk_job_is_from(lk_catalog_job(&log->catalog, 0), "lekha");
}

enum lekha_status lk_list_trace(struct lekha_log **log, const struct lk_selection *selection,
                                const struct lk_trace_options *options)
{
    struct trace_listing trace = {.options = options};
    /* Layouts are loaded before the selection, which may leave out the module or the rank that holds them. */
    enum lekha_status status = lekha_has_rows(*log, LK_TABLE(trace)) || lekha_has_rows(*log, LK_TABLE(dxt_records))
                                   ? lk_layouts_load(&trace.layouts, *log)
                                   : LEKHA_OK;
    if (is_untraced_run(*log))
        lk_log_remark(
            *log, "the log holds no trace; run the program again with lekha-run --trace to record each read and write");
    if (status == LEKHA_OK && lk_select(log, selection) == LEKHA_OK && (trace.listing = lk_listing_open(log))) {
        lk_listing_check(trace.listing, print_trace(&trace, options->all_events || selection->has_modules));
        status = lk_listing_close(trace.listing);
    } else {
        status = (*log)->error.status;
    }
    lk_layouts_free(&trace.layouts);
    return status;
}
