/*
 * Lustre's client gives a file's layout as the extended attribute lustre.lov, in the form that its header lustre_user.h
 * documents: a lov_user_md of version 1 or 3, or a lov_comp_md_v1 whose entries each lead to one of those.
 */
#include "core/files/lustre.h"

#include "base/system.h"
#include "core/hooks.h"
#include "format/hash.h"
#include "format/layouts.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

enum {
    MAGIC_V1 = 0x0bd10bd0,
    MAGIC_V3 = 0x0bd30bd0, /* With a pool's name before the stripes. */
    MAGIC_COMPOSITE = 0x0bd60bd0,
    MAGIC_FOREIGN = 0x0bd70bd0, /* The data lie outside Lustre. */
    MAGIC_SELF_EXTENDING = 0x0bd80bd0,
    PATTERN_MDT = 0x100,
    PATTERN_OVERSTRIPED = 0x200,
    RELEASED_SHIFT = 31, /* Of the pattern: the data are in an archive, and the file has no stripes. */
    COMPONENT_IN_USE = 0x10,
    MIRROR_SHIFT = 16,
    MIRROR_MASK = 0x7fff,
    MAX_ATTRIBUTE_BYTES = 64 << 10,
};

/* Values of lustre.stripe_pattern, which are those of Lustre's library. */
enum { SHOWN_RAID0 = 0, SHOWN_MDT = 2, SHOWN_OVERSTRIPED = 4, SHOWN_FOREIGN = 8 };

struct plain_header {
    uint32_t magic, pattern;
    uint64_t object[2];
    uint32_t stripe_size;
    uint16_t stripe_count, generation;
};

struct plain_stripe {
    uint64_t object[2];
    uint32_t generation, target;
};

struct composite_header {
    uint32_t magic, size, generation;
    uint16_t flags, entry_count;
    uint64_t unused[2];
};

struct composite_entry {
    uint32_t id, flags;
    int64_t start, end;
    uint32_t offset, size;
    uint64_t unused[2];
};

/* The attribute is parsed twice: first only to count, and then to fill `layout`. */
struct parser {
    struct lk_spool_layout *layout;
    uint32_t components, stripes;
    bool may_grow;
};

static uint32_t magic_of(const char *bytes, size_t size)
{
    uint32_t magic = 0;
    memcpy(&magic, bytes, MIN(size, sizeof magic));
    return magic;
}

static void add_component(struct parser *parser, const struct lk_spool_component *component, const char *stripes)
{
    struct lk_spool_layout *layout = parser->layout;
    if (layout)
        layout->components[parser->components] = *component;
    for (uint32_t i = 0; layout && i < component->stripe_count; i++)
        memcpy((uint32_t *)&layout->components[layout->component_count] + parser->stripes + i,
               stripes + i * sizeof(struct plain_stripe) + offsetof(struct plain_stripe, target), sizeof(uint32_t));
    parser->components++;
    parser->stripes += component->stripe_count;
}

/* These return false if the bytes are no layout. */
static bool parse_plain(struct parser *parser, const char *bytes, size_t size, struct lk_spool_component component)
{
    struct plain_header header;
    uint32_t magic = magic_of(bytes, size);
    size_t stripes_at = sizeof header + (magic == MAGIC_V3 ? sizeof component.pool : 0);
    if (magic == MAGIC_FOREIGN) {
        component.pattern = SHOWN_FOREIGN;
        add_component(parser, &component, NULL);
        return true;
    }
    if ((magic != MAGIC_V1 && magic != MAGIC_V3) || size < stripes_at)
        return false;
    memcpy(&header, bytes, sizeof header);
    memcpy(component.pool, bytes + sizeof header, stripes_at - sizeof header);
    if (header.pattern >> RELEASED_SHIFT) {
        parser->may_grow = true;
        return true;
    }
    component.pattern = header.pattern & PATTERN_MDT           ? SHOWN_MDT
                        : header.pattern & PATTERN_OVERSTRIPED ? SHOWN_OVERSTRIPED
                                                               : SHOWN_RAID0;
    component.stripe_size = header.stripe_size;
    component.stripe_count = component.pattern == SHOWN_MDT ? 0 : header.stripe_count;
    if ((size - stripes_at) / sizeof(struct plain_stripe) < component.stripe_count)
        return false;
    add_component(parser, &component, bytes + stripes_at);
    return true;
}

/* As in Darshan, a component that no write has reached is left out. */
static bool parse(struct parser *parser, const char *bytes, size_t size)
{
    struct composite_header header;
    struct composite_entry entry;
    if (magic_of(bytes, size) != MAGIC_COMPOSITE && magic_of(bytes, size) != MAGIC_SELF_EXTENDING)
        return parse_plain(parser, bytes, size, (struct lk_spool_component){.end = -1});
    if (size < sizeof header)
        return false;
    memcpy(&header, bytes, sizeof header);
    if ((size - sizeof header) / sizeof entry < header.entry_count)
        return false;
    for (size_t i = 0; i < header.entry_count; i++) {
        memcpy(&entry, bytes + sizeof header + i * sizeof entry, sizeof entry);
        struct lk_spool_component component = {entry.start, entry.end, .flags = entry.flags,
                                               .mirror = entry.id >> MIRROR_SHIFT & MIRROR_MASK};
        if (!(entry.flags & COMPONENT_IN_USE))
            parser->may_grow = true;
        else if (entry.offset > size || entry.size > size - entry.offset || entry.start < 0 ||
                 (uint64_t)entry.end < (uint64_t)entry.start ||
                 !parse_plain(parser, bytes + entry.offset, entry.size, component))
            return false;
    }
    return true;
}

static bool has_warned, has_growing_layouts;

static void note_growth(struct lk_file *file, bool may_grow)
{
    LK_STORE_RELAXED(file->layout_may_grow, may_grow);
    if (may_grow)
        LK_STORE_RELAXED(has_growing_layouts, true);
}

static void record(struct lk_file *file, const char *bytes, size_t size)
{
    uint32_t hash = (uint32_t)lk_hash(bytes, size, 0) | 1;
    if (__atomic_exchange_n(&file->layout_hash, hash, __ATOMIC_RELAXED) == hash)
        return;
    struct parser counted = {0};
    bool is_sound = parse(&counted, bytes, size);
    size_t object_size = sizeof(struct lk_spool_layout) + counted.components * sizeof(struct lk_spool_component) +
                         counted.stripes * sizeof(uint32_t);
    note_growth(file, is_sound && counted.may_grow);
    if (!is_sound || object_size > LK_LARGEST_OBJECT) {
        if (!__atomic_exchange_n(&has_warned, true, __ATOMIC_RELAXED))
            lk_spool_notice("layout", "the Lustre layout of some file has a form that lekha does not know, so its "
                                      "stripes are not recorded; its I/O is");
        return;
    }
    struct lk_spool_layout *layout = counted.components ? lk_spool_alloc(object_size) : NULL;
    if (!layout)
        return;
    layout->id = file->id;
    layout->ticks = lk_now();
    layout->component_count = counted.components;
    layout->stripe_count = counted.stripes;
    parse(&(struct parser){.layout = layout}, bytes, size);
    lk_object_publish(&layout->object, LK_OBJECT_LAYOUT);
}

void lk_lustre_record(struct lk_recorder *recorder, struct lk_file *file, int fd)
{
    if (!(file->modules & LK_MODULE_LUSTRE) || LK_LOAD_RELAXED(file->is_folded) ||
        lk_spool_pressure() != LK_ROOM_FOR_FILES)
        return;
    long size = LK_SYS(fgetxattr, fd, "lustre.lov", recorder->unresolved, sizeof recorder->unresolved);
    char *large = size == -ERANGE ? lk_sys_map(NULL, MAX_ATTRIBUTE_BYTES, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) : NULL;
    if (large)
        size = LK_SYS(fgetxattr, fd, "lustre.lov", large, MAX_ATTRIBUTE_BYTES);
    if (size > 0)
        record(file, large ?: recorder->unresolved, (size_t)size);
    /* A program may make a file without a layout, and choose one afterwards. */
    else if (size == -ENODATA)
        note_growth(file, true);
    if (large)
        LK_SYS(munmap, large, MAX_ATTRIBUTE_BYTES);
}

void lk_lustre_record_growth(const struct lk_description *description, int fd)
{
    struct lk_file *file = LK_LOAD_RELAXED(description->file);
    bool may_have_grown = LK_LOAD_RELAXED(description->last_byte[LEKHA_WRITE]) ||
                          LK_LOAD_RELAXED(description->is_streamed) || !LK_LOAD_RELAXED(file->layout_hash);
    struct lk_recorder *recorder = may_have_grown ? lk_enter() : NULL;
    if (recorder) {
        lk_lustre_record(recorder, file, fd);
        lk_leave(recorder);
    }
}

/* lk_description_of checks that the descriptor is still open on the same file. */
static uint64_t record_open_files(bool flushes_streams __attribute__((unused)))
{
    bool is_needed = LK_LOAD_RELAXED(has_growing_layouts) && lk_is_attached();
    for (int fd = 0; is_needed && (unsigned)fd < lk_descriptors.leaves_used * LK_LEAF_SLOTS; fd++) {
        struct lk_description spare, *description = lk_description_known(fd) ? lk_description_of(fd, &spare) : NULL;
        if (description)
            lk_lustre_before_close(description, fd);
    }
    return 0;
}

LK_HOOKS = {.catch_up = record_open_files};
