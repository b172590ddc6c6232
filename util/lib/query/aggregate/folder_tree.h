/*
 * Totals of files by folder. Time and memory are linear in the length of the names.
 *
 *     struct lk_folder_tree tree = {0};
 *     for (each file)
 *         has_memory &= lk_folder_tree_add(&tree, path, &totals) != LK_NO_INDEX;
 *     lk_folder_tree_finish(&tree);
 *     LK_EACH(const struct lk_folder, folder, tree.folders.items) ...
 *     lk_folder_tree_free(&tree);
 */
#ifndef LK_QUERY_AGGREGATE_FOLDER_TREE_H
#define LK_QUERY_AGGREGATE_FOLDER_TREE_H

#include "base/map.h"
#include "query/records/scan.h"

/* Sums over files and ranks. All but `files` may be LK_UNKNOWN. */
struct lk_file_totals {
    double files, seconds, calls, metadata_calls;
    double bytes[LK_DIRECTIONS];
};

#define LK_NO_FILES ((struct lk_file_totals){0, LK_UNKNOWN, LK_UNKNOWN, LK_UNKNOWN, {LK_UNKNOWN, LK_UNKNOWN}})

void lk_file_totals_add(struct lk_file_totals *total, const struct lk_file_totals *part);

/* Whether `part` has more than that share of the files, of the time or of the bytes. */
bool lk_holds_share(const struct lk_file_totals *part, const struct lk_file_totals *all, double share);

struct lk_folder {
    const char *path; /* Its name is the first `length` bytes of this, and ends in a slash. */
    uint32_t length;
    uint32_t parent;           /* A lower number than its own; LK_NO_INDEX for folder 0. */
    struct lk_file_totals own; /* Of the files directly in it. */
    struct lk_file_totals all; /* With those of all folders below it, once the tree is finished. */
};

/* Folder 0 has an empty name. It holds "/", and names without a slash, such as <STDOUT>. A zeroed tree is empty. */
struct lk_folder_tree {
    struct lk_map folders; /* struct lk_folder. */
    uint32_t latest;       /* The folder of the last file, which is often that of the next. */
};

/* Adds a file, whose path must outlast the tree. Returns its folder's number, or LK_NO_INDEX if memory ran out. */
uint32_t lk_folder_tree_add(struct lk_folder_tree *tree, const char *path, const struct lk_file_totals *totals);

/* Fills in `all` of every folder. */
void lk_folder_tree_finish(struct lk_folder_tree *tree);

void lk_folder_tree_free(struct lk_folder_tree *tree);

#endif
