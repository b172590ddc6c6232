/* The top files, MPI call sites and regions in the text report. */
#include "base/short_name.h"
#include "export/report/files.h"
#include "export/report/text.h"

#include <sys/param.h>

const char *const lk_item_titles[LK_ITEM_KINDS] = {"files", "MPI call sites", "regions"};

static void show_items(struct lk_terminal *terminal, const struct lk_report *report, enum lk_item_kind kind)
{
    static const char *const heads[][3] = {
        {"read", "written", "file"}, {"received", "sent", "call"}, {"read", "written", "region"}};
    const struct lk_summary *summary = &report->summary;
    size_t all = LK_ITEM_COUNT(summary->items[kind], struct lk_item), count = MIN(all, report->top);
    if (!count || (kind == LK_FILES && lk_show_file_groups(terminal, report)))
        return;
    lk_terminal_heading(terminal, "Top %s by %s (%zu of %s)", lk_item_titles[kind], lk_item_order_names[report->order],
                        count, lk_as_count((double)all).text);
    LK_ROW(terminal, "time", heads[kind][0], heads[kind][1], "calls", lk_ranks_heading(summary), "component",
           heads[kind][2], "");
    char columns[] = "r--rr-ll";
    for (size_t i = 0; i < count; i++) {
        const struct lk_item *item = &LK_ITEMS(summary->items[kind], struct lk_item)[i];
        /* A region's name is the user's own text, unless it looks like that of an instrumented C++ function. */
        bool is_function = kind == LK_REGIONS && strstr(item->name, "::") && strchr(item->name, '(');
        LK_ROW(terminal, lk_as_seconds(item->seconds).text, lk_as_bytes(item->bytes[0]).text,
               lk_as_bytes(item->bytes[1]).text, lk_as_count(item->calls).text, lk_as_count(item->ranks).text,
               summary->components[item->component].name,
               is_function ? lk_short_name(&terminal->texts, item->name) : item->name, item->place ?: "");
        for (int direction = 0; direction < LK_DIRECTIONS; direction++)
            if (kind == LK_FILES || item->bytes[direction] >= 0)
                columns[1 + direction] = 'r';
    }
    columns[5] = summary->component_count > 1 ? 'l' : '-';
    lk_terminal_table(terminal, columns);
}

void lk_show_top_files(struct lk_terminal *terminal, const struct lk_report *report)
{
    show_items(terminal, report, LK_FILES);
}

void lk_show_top_mpi_sites(struct lk_terminal *terminal, const struct lk_report *report)
{
    show_items(terminal, report, LK_SITES);
}

void lk_show_top_regions(struct lk_terminal *terminal, const struct lk_report *report)
{
    show_items(terminal, report, LK_REGIONS);
}
