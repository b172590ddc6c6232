/* Folded stacks: a line for each stack, with its frames from the outside in and then a count. */
#include "export/report/sites_section.h"

/* A semicolon would begin a new frame, and a control character may end the line. */
static void put_frame(struct lk_text *text, const char *label)
{
    for (const unsigned char *at = (const unsigned char *)label; *at; at++)
        lk_text_char(text, (char)(*at == ';' ? ':' : *at < ' ' || *at == 0x7f ? '?' : *at));
}

static void put_stack(struct lk_text *text, const struct lk_frame *frame)
{
    if (frame->caller)
        put_stack(text, frame->caller);
    put_frame(text, frame->label);
    lk_text_char(text, ';');
}

enum lekha_status lk_write_folded_stacks(const struct lk_report *report, struct lk_output *output)
{
    const struct lk_summary *summary = &report->summary;
    struct lk_site_query query = {.detail = LK_SITES_BY_STACK, .order = report->order};
    struct lk_buffer sites = {0};
    struct lk_text text = {.output = output};
    if (!summary->sites)
        return lk_fail(output->error, LEKHA_INVALID,
                       "the input has no call stacks; record the run with lekha-run, and without LEKHA_SITES=0");
    if (!lk_sites_find(summary, &query, &sites))
        text.status = lk_no_memory(output->error);
    LK_EACH(const struct lk_site, site, sites) {
        double count = round(lk_amount_in_order(report->order, site->total_seconds * 1e6, site->bytes, site->calls));
        if (count < 1)
            continue;
        put_frame(&text, summary->components[summary->jobs[site->job].component].name);
        lk_text_char(&text, ';');
        put_stack(&text, site->stack ?: &(struct lk_frame){.label = "unknown"});
        put_frame(&text, site->action);
        lk_text_format(&text, " %.0f\n", count);
    }
    lk_buffer_free(&sites);
    return lk_text_flush(&text);
}
