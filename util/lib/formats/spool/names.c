/* The names that each image has numbered. They are read last, so that a running process has named all that it counted.
 */
#include "format/hash.h"
#include "formats/spool/counters.h"
#include "formats/spool/threads.h"

/* Threads that add names at once leave them a little out of order, and a kill may leave gaps. */
enum { MAX_SERIALS_AHEAD = 4096 };

static size_t first_name_of(const struct lk_spool_calls *calls, uint32_t image)
{
    return LK_ITEMS(calls->first_names, size_t)[image];
}

struct lk_held_name lk_spool_name(const struct lk_spool *spool, uint32_t image, uint64_t serial)
{
    if (serial == LK_FOLDED_SERIAL)
        return (struct lk_held_name){lk_name_id(LK_FOLDED), 0};
    size_t first = first_name_of(spool->calls, image), count = first_name_of(spool->calls, image + 1) - first;
    return serial - 1 < count ? LK_ITEMS(spool->calls->names, struct lk_held_name)[first + serial - 1]
                              : (struct lk_held_name){0};
}

static bool take_name(struct lekha_log *log, const struct lk_found *found)
{
    struct lk_spool *spool = log->state;
    struct lk_spool_calls *calls = spool->calls;
    const struct lk_spool_name *name = found->object;
    if (__atomic_load_n(&name->object.kind, __ATOMIC_ACQUIRE) != LK_OBJECT_NAME || !lk_owner_of(spool, found))
        return true;
    size_t held = LK_ITEM_COUNT(calls->names, struct lk_held_name);
    size_t place = lk_spool_text(found, name->text) && name->serial
                       ? first_name_of(calls, found->image) + name->serial - 1
                       : SIZE_MAX;
    if (place > ++calls->names_seen + MAX_SERIALS_AHEAD) {
        lk_log_damage(log, "the names of some files are damaged");
        return true;
    }
    if (place >= held && !lk_buffer_add(&calls->names, NULL, (place + 1 - held) * sizeof(struct lk_held_name)))
        return false;
    LK_ITEMS(calls->names, struct lk_held_name)[place] = (struct lk_held_name){name->id, name->alignment};
    /* Only the names of files have an alignment. */
    if (spool->is_live && name->alignment &&
        lk_index_find(&calls->names_in_use, lk_key_pair(found->image, name->serial)) < 0)
        return true;
    /* A label that was given another's id has that one's text. */
    return lk_name_id(name->text) != name->id || lk_catalog_add_name(&log->catalog, name->id, name->text);
}

static bool note_names_in_use(struct lk_spool *spool)
{
    struct lk_index *names = &spool->calls->names_in_use;
    bool has_memory = true;
    LK_EACH(struct lk_row_part, part, spool->calls->parts)
        has_memory &= lk_index_add(names, lk_key_pair(part->image, part->name)) >= 0;
    LK_EACH(struct lk_held_thread, thread, spool->threads) {
        for (uint32_t level = 0; level < thread->depth; level++)
            has_memory &= lk_index_add(names, lk_key_pair(thread->image, thread->saved.calls[level].label.name)) >= 0;
        for (int i = 0; i < LK_MAX_WAITS; i++)
            has_memory &= lk_index_add(names, lk_key_pair(thread->image, thread->saved.waits[i].name)) >= 0;
    }
    return has_memory;
}

bool lk_spool_index_names(struct lekha_log *log)
{
    struct lk_spool *spool = log->state;
    struct lk_spool_calls *calls = spool->calls;
    if (spool->is_live && !note_names_in_use(spool))
        return false;
    LK_EACH(struct lk_row_part, part, calls->parts)
        if (part->name == LK_FOLDED_SERIAL && !lk_catalog_add_name(&log->catalog, lk_name_id(LK_FOLDED), LK_FOLDED))
            return false;
    for (uint32_t image = 0;; image++) {
        size_t first = LK_ITEM_COUNT(calls->names, struct lk_held_name);
        if (!lk_buffer_add(&calls->first_names, &first, sizeof first))
            return false;
        if (image == LK_ITEM_COUNT(spool->images, struct lk_image))
            return true;
        if (!lk_spool_walk(log, image, take_name))
            return false;
    }
}
