#include "query/aggregate/folder_tree.h"

#include "format/hash.h"

#include <string.h>

void lk_file_totals_add(struct lk_file_totals *total, const struct lk_file_totals *part)
{
    total->files += part->files;
    lk_add_known(&total->seconds, part->seconds);
    lk_add_known(&total->calls, part->calls);
    lk_add_known(&total->metadata_calls, part->metadata_calls);
    for (int direction = 0; direction < LK_DIRECTIONS; direction++)
        lk_add_known(&total->bytes[direction], part->bytes[direction]);
}

bool lk_holds_share(const struct lk_file_totals *part, const struct lk_file_totals *all, double share)
{
    return part->files > share * all->files || lk_or_zero(part->seconds) > share * lk_or_zero(all->seconds) ||
           lk_both_directions(part->bytes) > share * lk_both_directions(all->bytes);
}

static struct lk_folder *folder_at(const struct lk_folder_tree *tree, uint32_t number)
{
    return &LK_MAP_ITEMS(tree->folders, struct lk_folder)[number];
}

/* The folder in `parent` whose name ends at `end`. Its key hashes only the last component. */
static uint32_t find_or_add(struct lk_folder_tree *tree, uint32_t parent, const char *path, size_t start, size_t end)
{
    struct lk_folder fresh = {path, (uint32_t)end, parent, LK_NO_FILES, LK_NO_FILES};
    uint64_t key = lk_key_pair(parent, lk_hash(path + start, end - start, 0));
    const struct lk_folder *folder = lk_map_entry(&tree->folders, key, &fresh, sizeof fresh);
    return folder ? (uint32_t)(folder - folder_at(tree, 0)) : LK_NO_INDEX;
}

static uint32_t folder_of(struct lk_folder_tree *tree, const char *path)
{
    const char *slash = strrchr(path, '/');
    size_t length = slash ? (size_t)(slash + 1 - path) : 0;
    const struct lk_folder *latest = tree->folders.keys.count ? folder_at(tree, tree->latest) : NULL;
    if (latest && latest->length == length && memcmp(latest->path, path, length) == 0)
        return tree->latest;
    uint32_t number = find_or_add(tree, LK_NO_INDEX, path, 0, 0);
    for (size_t start = 0, end; number != LK_NO_INDEX && start < length; start = end) {
        end = start + strcspn(path + start, "/") + 1;
        number = find_or_add(tree, number, path, start, end);
    }
    return number;
}

uint32_t lk_folder_tree_add(struct lk_folder_tree *tree, const char *path, const struct lk_file_totals *totals)
{
    uint32_t number = folder_of(tree, path);
    if (number != LK_NO_INDEX)
        lk_file_totals_add(&folder_at(tree, tree->latest = number)->own, totals);
    return number;
}

void lk_folder_tree_finish(struct lk_folder_tree *tree)
{
    LK_EACH(struct lk_folder, folder, tree->folders.items)
        folder->all = folder->own;
    for (uint32_t number = (uint32_t)tree->folders.keys.count; number-- > 1;)
        lk_file_totals_add(&folder_at(tree, folder_at(tree, number)->parent)->all, &folder_at(tree, number)->all);
}

void lk_folder_tree_free(struct lk_folder_tree *tree)
{
    lk_map_free(&tree->folders);
    tree->latest = 0;
}
