/*
 * Mount points are sorted as strings. Every prefix of a name is then also a prefix of the last mount point that does
 * not sort after the name, so a search and a short walk up from there find it.
 */
#include "query/catalog.h"

#include "base/order.h"

#include <string.h>

struct mount_entry {
    const struct lk_mounts_row *row;
    size_t length;
    const struct mount_entry *parent; /* The longest earlier entry that is a prefix of this one. */
};

/* Among equals the first stored goes last, where a search meets it first. */
static int compare_entries(const void *left, const void *right)
{
    const struct mount_entry *a = left, *b = right;
    return strcmp(a->row->path, b->row->path) ?: a->row < b->row ? 1 : -1;
}

static const struct mount_entry *longest_prefix(const struct mount_entry *entry, const char *name)
{
    while (entry && strncmp(entry->row->path, name, entry->length) != 0)
        entry = entry->parent;
    return entry;
}

bool lk_mounts_load(struct lk_mounts *mounts, const struct lk_catalog *catalog, int64_t job)
{
    *mounts = (struct lk_mounts){.by_plain_prefix = lk_job_is_from(lk_catalog_job(catalog, job), "darshan")};
    LK_EACH_ROW(catalog, mounts, row)
        if ((row->job == job || job == LK_MOUNTS_OF_ALL_JOBS) && row->path && *row->path)
            lk_buffer_add(&mounts->entries, &(struct mount_entry){row, strlen(row->path), NULL},
                          sizeof(struct mount_entry));
    LK_SORT(mounts->entries, struct mount_entry, compare_entries);
    struct mount_entry *entries = LK_ITEMS(mounts->entries, struct mount_entry);
    for (size_t i = 1; i < LK_ITEM_COUNT(mounts->entries, struct mount_entry); i++)
        entries[i].parent = longest_prefix(&entries[i - 1], entries[i].row->path);
    return !mounts->entries.failed;
}

static bool ends_at_component(const struct mount_entry *entry, const char *name)
{
    return name[entry->length - 1] == '/' || name[entry->length] == '/' || !name[entry->length];
}

const struct lk_mounts_row *lk_mount_of(const struct lk_mounts *mounts, const char *name)
{
    const struct mount_entry *entries = LK_ITEMS(mounts->entries, struct mount_entry);
    size_t low = 0, high = name ? LK_ITEM_COUNT(mounts->entries, struct mount_entry) : 0;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(entries[middle].row->path, name) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    const struct mount_entry *entry = low ? longest_prefix(&entries[low - 1], name) : NULL;
    while (entry && !mounts->by_plain_prefix && !ends_at_component(entry, name))
        entry = entry->parent;
    return entry ? entry->row : NULL;
}

void lk_mounts_free(struct lk_mounts *mounts)
{
    lk_buffer_free(&mounts->entries);
}
