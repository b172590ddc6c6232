/*
 * Mount points are sorted as strings. Every prefix of a name is then also a prefix of the last mount point that does
 * not sort after the name, so a search and a short walk up from there find it.
 */
#include "query/catalog/mounts.h"

#include "base/order.h"
#include "query/catalog/modules.h"

#include <string.h>

struct entry {
    const struct lk_mounts_row *row;
    size_t length;
    const struct entry *parent; /* The longest earlier entry that is a prefix of this one. */
};

/* Among equals the first stored goes last, where a search meets it first. */
static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return strcmp(a->row->path, b->row->path) ?: a->row < b->row ? 1 : -1;
}

static const struct entry *longest_prefix(const struct entry *entry, const char *name)
{
    while (entry && strncmp(entry->row->path, name, entry->length) != 0)
        entry = entry->parent;
    return entry;
}

bool lk_mounts_load(struct lk_mounts *mounts, const struct lk_catalog *catalog, int64_t job)
{
    *mounts = (struct lk_mounts){.by_plain_prefix = lk_job_is_from(lk_catalog_job(catalog, job), "darshan")};
    for (size_t i = 0; i < LK_CATALOG_COUNT(catalog, mounts); i++) {
        const struct lk_mounts_row *row = &LK_CATALOG_ROWS(catalog, mounts)[i];
        if ((row->job == job || job == LK_MOUNTS_OF_ALL_JOBS) && row->path && *row->path)
            lk_buffer_add(&mounts->entries, &(struct entry){row, strlen(row->path), NULL}, sizeof(struct entry));
    }
    LK_SORT(mounts->entries, struct entry, compare_entries);
    struct entry *entries = LK_ITEMS(mounts->entries, struct entry);
    for (size_t i = 1; i < LK_ITEM_COUNT(mounts->entries, struct entry); i++)
        entries[i].parent = longest_prefix(&entries[i - 1], entries[i].row->path);
    return !mounts->entries.failed;
}

static bool ends_at_component(const struct entry *entry, const char *name)
{
    return name[entry->length - 1] == '/' || name[entry->length] == '/' || !name[entry->length];
}

const struct lk_mounts_row *lk_mount_of(const struct lk_mounts *mounts, const char *name)
{
    const struct entry *entries = LK_ITEMS(mounts->entries, struct entry);
    size_t low = 0, high = name ? LK_ITEM_COUNT(mounts->entries, struct entry) : 0;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(entries[middle].row->path, name) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    const struct entry *entry = low ? longest_prefix(&entries[low - 1], name) : NULL;
    while (entry && !mounts->by_plain_prefix && !ends_at_component(entry, name))
        entry = entry->parent;
    return entry ? entry->row : NULL;
}

void lk_mounts_free(struct lk_mounts *mounts)
{
    lk_buffer_free(&mounts->entries);
}
