/* Functions, counters, files and their groups, each numbered when first met. */
#include "format/hash.h"
#include "model/rows.h"

#include "trace/store.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

static const char default_group[] = "Application";

bool lk_timeline_require(struct lk_timeline *timeline, bool has_memory)
{
    if (!has_memory)
        lk_no_memory(&timeline->store->error);
    return has_memory;
}

const char *lk_timeline_text(struct lk_timeline *timeline, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *kept = lk_arena_vformat(&timeline->store->texts, format, arguments);
    va_end(arguments);
    return lk_timeline_require(timeline, kept) ? kept : "";
}

uint32_t lk_number_of(const struct lk_map *map, uint64_t key)
{
    const uint32_t *number = LK_MAP_FIND(*map, uint32_t, key);
    return number ? *number : LK_NO_INDEX;
}

void lk_set_number(struct lk_timeline *timeline, struct lk_map *map, uint64_t key, uint32_t value)
{
    uint32_t *number = lk_map_entry(map, key, NULL, sizeof *number);
    if (lk_timeline_require(timeline, number))
        *number = value;
}

uint32_t lk_define(struct lk_timeline *timeline, struct lk_map *map, uint64_t key, size_t size, void *fresh)
{
    size_t known = map->keys.count;
    uint8_t *item = lk_map_entry(map, key, NULL, size);
    memcpy(fresh, &(void *){map->keys.count > known ? item : NULL}, sizeof item);
    return lk_timeline_require(timeline, item) ? (uint32_t)((size_t)(item - map->items.bytes) / size) : LK_NO_INDEX;
}

static const char *name_of(struct lk_timeline *timeline, uint64_t id)
{
    const char *name = lk_catalog_name(&timeline->log->catalog, id);
    return name && *name ? name : lk_timeline_text(timeline, "<%" PRIu64 ">", id);
}

static uint32_t define_text(struct lk_timeline *timeline, struct lk_map *texts, const char *text)
{
    const char **fresh;
    uint32_t index = lk_define(timeline, texts, lk_name_id(text), sizeof *fresh, &fresh);
    if (fresh)
        *fresh = text;
    return index;
}

static const char *name_or(struct lk_timeline *timeline, uint64_t id, const char *otherwise)
{
    return id == UINT64_MAX ? otherwise : name_of(timeline, id);
}

uint32_t lk_define_comment(struct lk_timeline *timeline, uint64_t id)
{
    const char **fresh;
    uint32_t index = lk_define(timeline, &timeline->comments, id, sizeof *fresh, &fresh);
    if (fresh)
        *fresh = name_of(timeline, id);
    return index;
}

static uint32_t define_source(struct lk_timeline *timeline, uint64_t file, int64_t line)
{
    if (file == UINT64_MAX)
        return LK_NO_INDEX;
    struct lk_timeline_source *fresh;
    uint32_t index = lk_define(timeline, &timeline->sources, lk_key_pair(file, (uint64_t)line), sizeof *fresh, &fresh);
    if (fresh)
        *fresh = (struct lk_timeline_source){define_text(timeline, &timeline->source_files, name_of(timeline, file)),
                                             line > 0 && line <= INT32_MAX ? (uint32_t)line : 0};
    return index;
}

static struct lk_timeline_function *add_function(struct lk_timeline *timeline, enum lk_function_kind kind, uint64_t id,
                                                 const char *group, uint32_t *index)
{
    struct lk_timeline_function *fresh;
    *index = lk_define(timeline, &timeline->functions, lk_key_pair(kind, id), sizeof *fresh, &fresh);
    if (fresh)
        *fresh = (struct lk_timeline_function){
            .name = kind == LK_FUNCTION_REGION || kind == LK_FUNCTION_MPI ? name_of(timeline, id) : NULL,
            .group = define_text(timeline, &timeline->function_groups, group),
            .source = LK_NO_INDEX,
            .kind = kind};
    return fresh;
}

uint32_t lk_define_function(struct lk_timeline *timeline, enum lk_function_kind kind, uint64_t id)
{
    uint32_t index;
    struct lk_timeline_function *fresh =
        add_function(timeline, kind, id, kind == LK_FUNCTION_MPI ? "MPI" : default_group, &index);
    if (fresh && kind == LK_FUNCTION_MPI)
        fresh->collective = lk_collective_named(fresh->name);
    return index;
}

uint32_t lk_define_operation(struct lk_timeline *timeline, enum lekha_layer layer, enum lekha_operation operation)
{
    static const char *const names[] = {"read", "write", "open", "close", "sync"};
    const char *layer_name = lk_layer_name(layer);
    if (!layer_name)
        return LK_NO_INDEX;
    uint32_t index;
    struct lk_timeline_function *fresh =
        add_function(timeline, LK_FUNCTION_IO, layer << 8 | operation, layer_name, &index);
    if (fresh) {
        fresh->name = lk_timeline_text(timeline, "%s %s", layer_name, names[operation]);
        fresh->operation = operation;
    }
    return index;
}

uint32_t lk_define_program(struct lk_timeline *timeline, const char *name)
{
    uint32_t index;
    struct lk_timeline_function *fresh =
        add_function(timeline, LK_FUNCTION_COMPILED, lk_name_id(name), default_group, &index);
    if (fresh)
        fresh->name = name;
    return index;
}

static uint32_t add_counter(struct lk_timeline *timeline, uint64_t key, struct lk_timeline_counter counter,
                            const char *group)
{
    struct lk_timeline_counter *fresh;
    uint32_t index = lk_define(timeline, &timeline->counters, key, sizeof *fresh, &fresh);
    if (fresh) {
        *fresh = counter;
        fresh->name = counter.name ?: name_of(timeline, key);
        fresh->group = define_text(timeline, &timeline->counter_groups, group);
    }
    return index;
}

uint32_t lk_define_counter(struct lk_timeline *timeline, uint64_t id)
{
    return add_counter(timeline, id, (struct lk_timeline_counter){.unit = ""}, default_group);
}

uint32_t lk_define_memory(struct lk_timeline *timeline, const char *name)
{
    return add_counter(timeline, ~lk_name_id(name), (struct lk_timeline_counter){.name = name, .unit = "bytes"},
                       "Memory");
}

/* A library's datasets get a group of their own, so that a mount's totals do not count their bytes again. */
static uint32_t define_file(struct lk_timeline *timeline, uint64_t id, enum lekha_layer layer)
{
    struct lk_timeline_file *fresh;
    uint32_t index = lk_define(timeline, &timeline->files, id, sizeof *fresh, &fresh);
    if (fresh) {
        fresh->name = name_of(timeline, id);
        const struct lk_mounts_row *mount = lk_mount_of(&timeline->store->mounts, fresh->name);
        fresh->group = define_text(timeline, &timeline->file_groups,
                                   layer > LEKHA_LAYER_MPIIO ? "Datasets"
                                   : mount                   ? mount->path
                                                             : "Other");
    }
    return index;
}

uint32_t lk_define_handle(struct lk_timeline *timeline, uint32_t process, enum lekha_layer layer, uint64_t file)
{
    struct lk_timeline_handle *fresh;
    uint32_t index = lk_define(timeline, &timeline->handles, lk_key_pair((uint64_t)process << 8 | layer, file),
                               sizeof *fresh, &fresh);
    if (!fresh)
        return index;
    *fresh =
        (struct lk_timeline_handle){.file = define_file(timeline, file, layer), .process = process, .layer = layer};
    struct lk_handle_use use = {.first_use = LK_NEVER, .first_open = LK_NEVER};
    return lk_timeline_require(timeline, lk_buffer_add(&timeline->store->uses, &use, sizeof use)) ? index : LK_NO_INDEX;
}

static enum lekha_status load_regions(struct lk_timeline *timeline)
{
    struct lk_rows rows = {.scan = lekha_scan_open(timeline->log, LK_TABLE(region_definitions))};
    for (struct lk_region_definitions_row row; lk_rows_next(&rows, &row);) {
        uint32_t index;
        struct lk_timeline_function *fresh =
            add_function(timeline, LK_FUNCTION_REGION, row.id, name_or(timeline, row.group, default_group), &index);
        if (fresh) {
            fresh->source = define_source(timeline, row.file, row.line);
            fresh->kind = row.is_function == 1 ? LK_FUNCTION_COMPILED : LK_FUNCTION_REGION;
        }
    }
    return lekha_scan_close(rows.scan);
}

static enum lekha_status load_counters(struct lk_timeline *timeline)
{
    struct lk_rows rows = {.scan = lekha_scan_open(timeline->log, LK_TABLE(counter_definitions))};
    for (struct lk_counter_definitions_row row; lk_rows_next(&rows, &row);)
        add_counter(timeline, row.id,
                    (struct lk_timeline_counter){.unit = name_or(timeline, row.unit, ""), .is_total = row.kind == 1},
                    name_or(timeline, row.group, default_group));
    return lekha_scan_close(rows.scan);
}

static enum lekha_status load_sites(struct lk_timeline *timeline)
{
    struct lk_rows rows = {.scan = lekha_scan_open(timeline->log, LK_TABLE(mpi_sites))};
    for (struct lk_mpi_sites_row row; lk_rows_next(&rows, &row);)
        if (row.file != UINT64_MAX)
            lk_set_number(timeline, &timeline->store->sites, row.site, define_source(timeline, row.file, row.line));
    return lekha_scan_close(rows.scan);
}

/* Gives each stack the source of its site. That is its caller's, unless its own frame is as much the user's. */
static enum lekha_status load_stacks(struct lk_timeline *timeline)
{
    if (!lekha_has_rows(timeline->log, LK_TABLE(site_trace)))
        return LEKHA_OK;
    struct lk_map origins = {0}, *sources = &timeline->store->sites;
    struct lk_rows rows = {.scan = lekha_scan_open(timeline->log, LK_TABLE(stack_frames))};
    for (struct lk_stack_frames_row row; lk_rows_next(&rows, &row);) {
        uint32_t outer = lk_number_of(&origins, row.caller);
        bool is_site = outer == LK_NO_INDEX || row.origin >= outer;
        lk_set_number(timeline, &origins, row.stack, is_site ? (uint32_t)row.origin : outer);
        lk_set_number(timeline, sources, row.stack,
                      is_site ? define_source(timeline, row.file, row.line) : lk_number_of(sources, row.caller));
    }
    lk_map_free(&origins);
    return lekha_scan_close(rows.scan);
}

enum lekha_status lk_load_definitions(struct lk_timeline *timeline)
{
    if (!lk_mounts_load(&timeline->store->mounts, &timeline->log->catalog, LK_MOUNTS_OF_ALL_JOBS))
        return lk_no_memory(&timeline->log->error);
    return load_regions(timeline) ?: load_counters(timeline) ?: load_sites(timeline) ?: load_stacks(timeline);
}
