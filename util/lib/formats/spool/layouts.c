/* The rows of `lustre`: for each job and file, the layout that any of its processes read last. */
#include "format/layouts.h"

#include "formats/spool/spool.h"

#include <string.h>

struct latest_layout {
    struct lk_found found;
    const struct lk_spooled_process *process;
    bool is_shared; /* Several ranks have read it. */
};

static bool is_sound(const struct lk_found *found)
{
    const struct lk_spool_layout *layout = found->object;
    uint64_t stripes = 0, size = sizeof *layout + (uint64_t)layout->component_count * sizeof *layout->components +
                                 (uint64_t)layout->stripe_count * sizeof(uint32_t);
    for (uint32_t i = 0; size <= found->size && i < layout->component_count; i++)
        stripes += layout->components[i].stripe_count;
    return size <= found->size && stripes == layout->stripe_count;
}

/*
 * Other nodes may have read a composite layout when it had fewer components. Rows of all ranks are never combined, so
 * each node's record stays whole.
 */
static bool add_rows(struct lekha_log *log, const struct latest_layout *latest)
{
    struct lk_spool *spool = log->state;
    struct lk_buffer *rows = &spool->extra_rows[LK_TABLE_INDEX_lustre];
    const struct lk_spool_layout *layout = latest->found.object;
    const uint32_t *target = (const uint32_t *)&layout->components[layout->component_count];
    bool is_shared = latest->is_shared || (spool->part && layout->component_count > 1);
    struct lk_lustre_row row;
    lk_row_clear(LK_TABLE(lustre), &row);
    row.job = latest->process->row.job;
    row.process = is_shared ? -1 : latest->process->row.process;
    row.rank = is_shared ? -1 : latest->process->row.rank;
    row.id = layout->id;
    row.num_components = layout->component_count;
    row.num_stripes = layout->stripe_count;
    for (uint32_t i = 0; i < layout->component_count; i++) {
        const struct lk_spool_component *component = &layout->components[i];
        size_t pool_length = strnlen(component->pool, sizeof component->pool - 1);
        row.component = i + 1;
        row.stripe_size = component->stripe_size;
        row.stripe_count = component->stripe_count;
        row.stripe_pattern = component->pattern;
        row.flags = component->flags;
        row.ext_start = component->start;
        row.ext_end = component->end;
        row.mirror_id = component->mirror;
        if (!(row.pool_name = pool_length ? lk_arena_text(&log->catalog.texts, component->pool, pool_length) : ""))
            return false;
        row.stripe = row.ost_id = -1;
        if (!component->stripe_count)
            lk_buffer_add(rows, &row, sizeof row);
        for (row.stripe = 0; row.stripe < component->stripe_count; row.stripe++) {
            row.ost_id = *target++;
            lk_buffer_add(rows, &row, sizeof row);
        }
    }
    log->has_rows[LK_TABLE_INDEX_lustre] = rows->size;
    return !rows->failed;
}

bool lk_spool_fill_layouts(struct lekha_log *log)
{
    struct lk_spool *spool = log->state;
    struct lk_map files = {0};
    LK_EACH(const struct lk_found, found, spool->found[LK_OBJECT_LAYOUT]) {
        const struct lk_spool_layout *layout = found->object;
        struct latest_layout fresh = {*found, .process = lk_owner_of(spool, found)};
        if (!is_sound(found)) {
            lk_log_damage(log, "the Lustre layout of a file is damaged");
            continue;
        }
        struct latest_layout *latest =
            fresh.process
                ? lk_map_entry(&files, lk_key_pair((uint64_t)fresh.process->row.job, layout->id), &fresh, sizeof fresh)
                : NULL;
        if (!latest)
            continue;
        fresh.is_shared = latest->is_shared |= latest->process->row.rank != fresh.process->row.rank;
        if (layout->ticks > ((const struct lk_spool_layout *)latest->found.object)->ticks)
            *latest = fresh;
    }
    bool has_memory = !files.items.failed;
    LK_EACH(const struct latest_layout, latest, files.items)
        has_memory = has_memory && add_rows(log, latest);
    lk_map_free(&files);
    return has_memory;
}
