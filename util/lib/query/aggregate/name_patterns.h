/*
 * Groups of files whose names follow a pattern, such as img_*.jpg. Time is linear in the length of the names.
 *
 * Names that differ only in their numbers come together first. Then so do those of one extension in one folder, in
 * sibling folders, and in the folders of sibling folders, if they would otherwise make a long list.
 */
#ifndef LK_QUERY_AGGREGATE_NAME_PATTERNS_H
#define LK_QUERY_AGGREGATE_NAME_PATTERNS_H

#include "base/arena.h"
#include "base/buffer.h"

struct lk_patterned_name {
    const char *name;
    uint64_t kind;  /* Names of different kinds stay apart. */
    double weight;  /* A name that has over a quarter of its group's weight stays out of it. */
    uint32_t group; /* The result. Groups are numbered in order of their first names. */
};

/*
 * Gives each name its group, and appends each group's pattern to `patterns` as a const char *. That of a group of one
 * is its name; the others are kept in `texts`. False if memory ran out.
 */
bool lk_group_names(struct lk_patterned_name *names, size_t count, struct lk_buffer *patterns, struct lk_arena *texts);

#endif
