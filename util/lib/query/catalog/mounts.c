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
    int64_t job;                      /* 0 if the jobs are not kept apart. */
    const struct mount_entry *parent; /* The longest earlier entry that is a prefix of this one. */
};

/* Among equals the first stored goes last, where a search meets it first. */
static int compare_entries(const void *left, const void *right)
{
    const struct mount_entry *a = left, *b = right;
    return LK_COMPARE(a->job, b->job) ?: strcmp(a->row->path, b->row->path) ?: LK_COMPARE(b->row, a->row);
}

static const struct mount_entry *longest_prefix(const struct mount_entry *entry, const char *name)
{
    while (entry && strncmp(entry->row->path, name, entry->length) != 0)
        entry = entry->parent;
    return entry;
}

static void add_entry(struct lk_mounts *mounts, const struct lk_mounts_row *row, int64_t job)
{
    if (row->path && *row->path)
        lk_buffer_add(&mounts->entries, &(struct mount_entry){row, strlen(row->path), job, NULL},
                      sizeof(struct mount_entry));
}

static bool link_entries(struct lk_mounts *mounts)
{
    LK_SORT(mounts->entries, struct mount_entry, compare_entries);
    struct mount_entry *entries = LK_ITEMS(mounts->entries, struct mount_entry);
    for (size_t i = 1; i < LK_ITEM_COUNT(mounts->entries, struct mount_entry); i++)
        if (entries[i].job == entries[i - 1].job)
            entries[i].parent = longest_prefix(&entries[i - 1], entries[i].row->path);
    return !mounts->entries.failed;
}

bool lk_mounts_load(struct lk_mounts *mounts, const struct lk_catalog *catalog, int64_t job)
{
    *mounts = (struct lk_mounts){.by_plain_prefix = lk_job_is_from(lk_catalog_job(catalog, job), "darshan")};
    LK_EACH_ROW(catalog, mounts, row)
        if (row->job == job || job == LK_MOUNTS_OF_ALL_JOBS)
            add_entry(mounts, row, 0);
    return link_entries(mounts);
}

bool lk_mounts_load_each_job(struct lk_mounts *all, const struct lk_catalog *catalog)
{
    *all = (struct lk_mounts){0};
    LK_EACH_ROW(catalog, mounts, row)
        add_entry(all, row, row->job);
    return link_entries(all);
}

struct lk_mounts lk_mounts_of_job(const struct lk_mounts *all, const struct lk_jobs_row *job)
{
    struct mount_entry *entries = LK_ITEMS(all->entries, struct mount_entry);
    size_t count = LK_ITEM_COUNT(all->entries, struct mount_entry);
    size_t first = LK_LOWER_BOUND(i, 0, count, entries[i].job < job->job);
    size_t end = LK_LOWER_BOUND(i, first, count, entries[i].job == job->job);
    return (struct lk_mounts){
        {first < end ? (uint8_t *)&entries[first] : NULL, .size = (end - first) * sizeof *entries},
        lk_job_is_from(job, "darshan")};
}

static bool ends_at_component(const struct mount_entry *entry, const char *name)
{
    return name[entry->length - 1] == '/' || name[entry->length] == '/' || !name[entry->length];
}

const struct lk_mounts_row *lk_mount_of(const struct lk_mounts *mounts, const char *name)
{
    const struct mount_entry *entries = LK_ITEMS(mounts->entries, struct mount_entry);
    size_t count = name ? LK_ITEM_COUNT(mounts->entries, struct mount_entry) : 0;
    size_t low = LK_LOWER_BOUND(i, 0, count, strcmp(entries[i].row->path, name) <= 0);
    const struct mount_entry *entry = low ? longest_prefix(&entries[low - 1], name) : NULL;
    while (entry && !mounts->by_plain_prefix && !ends_at_component(entry, name))
        entry = entry->parent;
    return entry ? entry->row : NULL;
}

void lk_mounts_free(struct lk_mounts *mounts)
{
    lk_buffer_free(&mounts->entries);
}
