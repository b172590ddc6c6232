#include "export/report/sites_section.h"

#include <sys/param.h>

static struct lk_sentence figure(const struct lk_site *site, struct lk_quantity quantity)
{
    return lk_phrase("%s%s", site->is_estimate ? "~" : "", quantity.text);
}

static void add_site(struct lk_terminal *terminal, const struct lk_report *report, const struct lk_site *site)
{
    const struct lk_summary *summary = &report->summary;
    const struct lk_component_summary *component = &summary->components[summary->jobs[site->job].component];
    LK_ROW(terminal, component->name, figure(site, lk_as_count(site->calls)).text,
           figure(site, lk_as_bytes(site->bytes)).text, figure(site, lk_as_seconds(site->seconds)).text,
           lk_as_share_of_run(site->seconds, component->run_time).text, site->action, site->short_target ?: "",
           site->place);
    for (const struct lk_frame *frame = report->shows_stacks ? site->stack : NULL; frame; frame = frame->caller) {
        const char *line = lk_arena_format(&terminal->texts, "%s %s", frame == site->frame ? " >" : "  ", frame->label);
        terminal->cells.failed |= !line;
        LK_ROW(terminal, "", "", "", "", "", "", "", line ?: "");
    }
}

static void show_table(struct lk_terminal *terminal, const struct lk_report *report, bool is_mpi)
{
    struct lk_site_query query = {.operations = is_mpi ? LK_SITE_BIT(MPI) : LK_IO_SITES,
                                  .detail = report->shows_stacks ? LK_SITES_BY_STACK : LK_SITES_BY_TARGET,
                                  .order = report->order};
    struct lk_buffer sites = {0};
    terminal->cells.failed |= !lk_sites_find(&report->summary, &query, &sites);
    size_t all = LK_ITEM_COUNT(sites, struct lk_site), count = MIN(all, report->top);
    bool has_estimates = false;
    for (size_t i = 0; i < count; i++)
        has_estimates |= LK_ITEMS(sites, struct lk_site)[i].is_estimate;
    if (count) {
        lk_terminal_heading(terminal, "Top %scall %s by %s (%zu of %s%s)", is_mpi ? "MPI " : "",
                            report->shows_stacks ? "stacks" : "sites", lk_item_order_names[report->order], count,
                            lk_as_count((double)all).text, has_estimates ? "; ~ marks an estimate from samples" : "");
        LK_ROW(terminal, "component", "calls", "bytes", "time", "of run", "call", "file", "site");
        for (size_t i = 0; i < count; i++)
            add_site(terminal, report, &LK_ITEMS(sites, struct lk_site)[i]);
        char columns[] = "-rrrrlll";
        columns[0] = report->summary.component_count > 1 ? 'l' : '-';
        columns[6] = is_mpi ? '-' : 'l';
        lk_terminal_table(terminal, columns);
    }
    lk_buffer_free(&sites);
}

void lk_show_sites(struct lk_terminal *terminal, const struct lk_report *report)
{
    if (lk_is_worth_room(report, report->summary.total.io_time))
        show_table(terminal, report, false);
    if (!lk_is_worth_room(report, report->summary.total.mpi_time))
        return;
    if (lk_sites_cover_mpi(&report->summary))
        show_table(terminal, report, true);
    else
        lk_show_top_mpi_sites(terminal, report);
}
