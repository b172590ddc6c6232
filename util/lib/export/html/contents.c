/* Chooses the files, variables, call sites and jobs of a page, and reads their details. */
#include "export/html/contents.h"

#include <stdlib.h>
#include <sys/param.h>

/* By each order. More would not fit the page. */
static const size_t max_leaders[LK_ITEM_KINDS] = {[LK_FILES] = 20000, [LK_SITES] = 1500, [LK_REGIONS] = 1500};

static void add_leader(struct lk_map *leaders, const struct lk_item *item)
{
    lk_map_entry(leaders, lk_key_pair(lk_key_pair(lk_key_pair(item->id, item->site), item->component), 0), item,
                 sizeof *item);
}

/* The links of a finding must lead somewhere. */
static bool add_evidence(const struct lk_page_contents *contents, struct lk_map *files)
{
    struct lk_index named = {0};
    bool has_memory = true;
    LK_EACH(const struct lk_finding, finding, *contents->findings) {
        size_t component = contents->summary->jobs[finding->job].component;
        for (size_t i = 0; i < MIN(finding->culprits.count, LK_MAX_EVIDENCE); i++)
            has_memory &= lk_index_add(&named, lk_file_subject(component, finding->culprits.worst[i].id)) >= 0;
    }
    LK_EACH(const struct lk_item, file, contents->summary->items[LK_FILES])
        if (named.count && lk_index_find(&named, lk_file_subject(file->component, file->id)) >= 0)
            add_leader(files, file);
    lk_index_free(&named);
    return has_memory;
}

/* The leaders by each order are interleaved, so that a list that is cut short still has the first of each. */
static bool choose_leaders(struct lk_page_contents *contents)
{
    static const enum lk_item_order orders[LK_ITEM_ORDERS] = {LK_BY_BYTES, LK_BY_CALLS, LK_BY_TIME};
    struct lk_summary *summary = contents->summary;
    struct lk_buffer firsts[LK_ITEM_KINDS] = {0};
    size_t counts[LK_ITEM_KINDS];
    for (int turn = 0; turn < LK_ITEM_ORDERS; turn++) {
        lk_summary_sort(summary, orders[turn]);
        for (int kind = 0; kind < LK_ITEM_KINDS; kind++) {
            counts[kind] = MIN(max_leaders[kind], LK_ITEM_COUNT(summary->items[kind], struct lk_item));
            lk_buffer_add(&firsts[kind], summary->items[kind].bytes, counts[kind] * sizeof(struct lk_item));
        }
    }
    bool has_memory = true;
    for (int kind = 0; kind < LK_ITEM_KINDS; kind++) {
        struct lk_map kept = {0};
        has_memory &= !firsts[kind].failed && (kind != LK_FILES || add_evidence(contents, &kept));
        for (size_t place = 0; has_memory && place < counts[kind]; place++)
            for (size_t turn = 0; turn < LK_ITEM_ORDERS; turn++)
                add_leader(&kept, &LK_ITEMS(firsts[kind], struct lk_item)[turn * counts[kind] + place]);
        has_memory &= !kept.items.failed;
        contents->leaders[kind] = kept.items;
        lk_index_free(&kept.keys);
        lk_buffer_free(&firsts[kind]);
    }
    return has_memory;
}

static bool choose_subjects(struct lk_page_contents *contents)
{
    const struct lk_buffer *files = &contents->leaders[LK_FILES], *variables = &contents->summary->variables.totals;
    struct lk_index *subjects = &contents->breakdowns.subjects;
    bool has_memory = true;
    for (size_t i = 0; i < MIN(LK_DETAILED_FILES, LK_ITEM_COUNT(*files, struct lk_item)); i++) {
        const struct lk_item *file = &LK_ITEMS(*files, struct lk_item)[i];
        has_memory &= lk_index_add(subjects, lk_file_subject(file->component, file->id)) >= 0;
    }
    for (size_t i = 0; i < MIN(LK_DETAILED_VARIABLES, LK_ITEM_COUNT(*variables, struct lk_variable)); i++)
        has_memory &= lk_index_add(subjects, lk_variable_subject(&LK_ITEMS(*variables, struct lk_variable)[i])) >= 0;
    for (size_t i = 0; i < MIN(LK_DETAILED_SITES, LK_ITEM_COUNT(contents->sites, struct lk_site)); i++) {
        const struct lk_site *site = &LK_ITEMS(contents->sites, struct lk_site)[i];
        has_memory &= lk_index_add(subjects, lk_site_subject(contents->summary, site)) >= 0;
    }
    for (size_t i = 0; contents->summary->job_count > 1 && i < MIN(LK_DETAILED_JOBS, contents->summary->job_count); i++)
        has_memory &= lk_index_add(subjects, lk_job_subject(contents->job_order[i])) >= 0;
    return has_memory;
}

enum lekha_status lk_page_contents_read(struct lk_page_contents *contents)
{
    struct lk_summary *summary = contents->summary;
    if (!choose_leaders(contents) || !lk_sites_find(summary, &(struct lk_site_query){0}, &contents->sites) ||
        !lk_page_order_jobs(contents) || !choose_subjects(contents))
        return lk_no_memory(&summary->log->error);
    return lk_breakdowns_read(summary, &contents->breakdowns);
}

void lk_page_contents_free(struct lk_page_contents *contents)
{
    for (int kind = 0; kind < LK_ITEM_KINDS; kind++)
        lk_buffer_free(&contents->leaders[kind]);
    lk_buffer_free(&contents->sites);
    free(contents->job_order);
    free(contents->component_order);
    lk_breakdowns_free(&contents->breakdowns);
}
