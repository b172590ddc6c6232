/* The call sites, the stacks that lead to them, and the files and variables that they worked on. */
#include "export/html/contents.h"

#include <sys/param.h>

struct stack_writer {
    struct lk_json *json;
    const struct lk_page_contents *contents;
    const struct lk_summary *summary;
    struct lk_index sites;  /* The subjects of those that are listed. */
    struct lk_index frames; /* Their addresses, likewise. */
    struct lk_buffer found; /* struct lk_site. */
    uint64_t limit;
    bool failed;
};

static void put_site(struct stack_writer *writer, const struct lk_site *site)
{
    struct lk_json *json = writer->json;
    uint64_t subject = lk_site_subject(writer->summary, site);
    const struct lk_breakdown *part = lk_breakdown_of(&writer->contents->breakdowns, subject, 0);
    size_t known = writer->sites.count;
    writer->failed |= lk_index_add(&writer->sites, subject) < 0;
    if (writer->sites.count == known)
        return;
    lk_json_object(json, NULL);
    lk_json_short_string(json, "component",
                         writer->summary->components[writer->summary->jobs[site->job].component].name);
    lk_json_i64(json, "operation", site->operation);
    lk_json_short_string(json, "action", site->action);
    lk_json_short_string(json, "callee", site->function);
    lk_json_short_string(json, "place", site->place);
    lk_json_short_string(json, "target", site->target);
    lk_json_rounded(json, "seconds", site->seconds);
    lk_json_rounded(json, "total_seconds", site->total_seconds);
    lk_json_rounded(json, "calls", site->calls);
    lk_json_rounded(json, "bytes", site->bytes);
    lk_json_bool(json, "estimated", site->is_estimate);
    if (part)
        lk_json_rank_bars(json, part);
    lk_json_end_object(json);
}

static void put_sites(struct stack_writer *writer)
{
    writer->limit = lk_page_limit(writer->json, 0.12);
    lk_json_array(writer->json, "callSites");
    LK_EACH(const struct lk_site, site, writer->contents->sites)
        if (lk_json_size(writer->json) < writer->limit)
            put_site(writer, site);
    lk_json_end_array(writer->json);
    lk_json_i64(writer->json, "callSiteCount", (int64_t)LK_ITEM_COUNT(writer->contents->sites, struct lk_site));
}

/* Lists a frame after its callers, and returns its number; -1 for no frame, and if there is no room. */
static ssize_t list_frame(struct stack_writer *writer, const struct lk_frame *frame)
{
    ssize_t number = frame ? lk_index_find(&writer->frames, (uintptr_t)frame) : -1;
    if (!frame || number >= 0)
        return number;
    ssize_t caller = list_frame(writer, frame->caller);
    if (lk_json_size(writer->json) >= writer->limit)
        return -1;
    lk_json_array(writer->json, NULL);
    lk_json_i64(writer->json, NULL, caller);
    lk_json_short_string(writer->json, NULL, frame->label);
    lk_json_i64(writer->json, NULL, frame->origin);
    lk_json_end_array(writer->json);
    number = lk_index_add(&writer->frames, (uintptr_t)frame);
    writer->failed |= number < 0;
    return number;
}

/* Writes the site's number, `other` and the amounts, if the site is listed and there is room. */
static void put_part(const struct stack_writer *writer, const struct lk_site *part, ssize_t other, uint64_t file)
{
    ssize_t site = lk_index_find(&writer->sites, lk_site_subject(writer->summary, part));
    double values[] = {(double)site, (double)other, part->total_seconds, part->calls, part->bytes};
    if (site < 0 || lk_json_size(writer->json) >= writer->limit)
        return;
    lk_json_array(writer->json, NULL);
    for (size_t i = 0; i < LK_COUNT_OF(values); i++)
        lk_json_rounded(writer->json, NULL, values[i]);
    if (file)
        lk_json_id(writer->json, NULL, file);
    lk_json_end_array(writer->json);
}

static void put_stacks(struct stack_writer *writer)
{
    writer->failed |=
        !lk_sites_find(writer->summary, &(struct lk_site_query){.detail = LK_SITES_BY_STACK}, &writer->found);
    writer->limit = lk_page_limit(writer->json, 0.1);
    lk_json_array(writer->json, "stackFrames");
    LK_EACH(const struct lk_site, stack, writer->found)
        list_frame(writer, stack->stack);
    lk_json_end_array(writer->json);
    writer->limit = lk_page_limit(writer->json, 0.04);
    lk_json_array(writer->json, "stacks");
    LK_EACH(const struct lk_site, stack, writer->found) {
        ssize_t frame = lk_index_find(&writer->frames, (uintptr_t)stack->stack);
        if (frame >= 0)
            put_part(writer, stack, frame, 0);
    }
    lk_json_end_array(writer->json);
}

/* A variable in one file. */
struct variable_place {
    ssize_t number; /* In the summary's totals. */
    uint64_t file;
};

/* Fills `places`, by job and id, and adds the ids of the detailed variables to `ids`. */
static void find_variables(struct stack_writer *writer, struct lk_map *places, struct lk_buffer *ids)
{
    const struct lk_variables *variables = &writer->summary->variables;
    struct lk_index numbers = {0};
    LK_EACH(const struct lk_variable, variable, variables->totals)
        writer->failed |= lk_index_add(&numbers, lk_variable_subject(variable)) < 0;
    LK_EACH(const struct lk_variable, variable, variables->in_files) {
        struct variable_place place = {lk_index_find(&numbers, lk_variable_subject(variable)), variable->file};
        writer->failed |= !lk_map_entry(places, lk_key_pair(variable->job, variable->id), &place, sizeof place);
        if (place.number < LK_DETAILED_VARIABLES)
            lk_buffer_add(ids, &variable->id, sizeof variable->id);
    }
    lk_index_free(&numbers);
}

static void put_uses(struct stack_writer *writer)
{
    const struct lk_buffer *files = &writer->contents->leaders[LK_FILES];
    struct lk_map variables = {0};
    struct lk_buffer ids = {0};
    find_variables(writer, &variables, &ids);
    for (size_t i = 0; i < MIN(LK_DETAILED_FILES, LK_ITEM_COUNT(*files, struct lk_item)); i++)
        lk_buffer_add(&ids, &LK_ITEMS(*files, struct lk_item)[i].id, sizeof(uint64_t));
    struct lk_site_query query = {.operations = LK_IO_SITES,
                                  .ids = LK_ITEMS(ids, uint64_t),
                                  .id_count = LK_ITEM_COUNT(ids, uint64_t),
                                  .detail = LK_SITES_BY_FILE};
    writer->failed |= !lk_sites_find(writer->summary, &query, &writer->found) || ids.failed;
    writer->limit = lk_page_limit(writer->json, 0.08);
    lk_json_array(writer->json, "siteUses");
    LK_EACH(const struct lk_site, use, writer->found) {
        const struct variable_place *place =
            LK_MAP_FIND(variables, struct variable_place, lk_key_pair(use->job, use->id));
        if (use->id)
            put_part(writer, use, place ? place->number : -1,
                     lk_listed_id(writer->summary, use->job, place ? place->file : use->id));
    }
    lk_json_end_array(writer->json);
    lk_map_free(&variables);
    lk_buffer_free(&ids);
}

bool lk_json_call_stacks(struct lk_json *json, const struct lk_page_contents *contents)
{
    struct stack_writer writer = {json, contents, .summary = contents->summary};
    put_sites(&writer);
    put_stacks(&writer);
    put_uses(&writer);
    lk_index_free(&writer.sites);
    lk_index_free(&writer.frames);
    lk_buffer_free(&writer.found);
    return !writer.failed;
}
