#include "cmd/selection.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static struct lk_selection selection;
static struct lk_buffer rank_lists;
static const char *time_range;

const struct lk_option lk_selection_options[] = {
    {"module", 0, "LIST", "Only these modules or tables, such as POSIX,STDIO", .values = &selection.module_lists},
    {"path", 0, "PATTERN", "Only files that match, such as '*.h5' or /scratch; may be repeated",
     .values = &selection.paths},
    {"rank", 0, "LIST", "Only these ranks, such as 0,4-7; -1 stands for records of all ranks", .values = &rank_lists},
    {"time", 0, "FROM:TO", "Only what overlaps these seconds of its job; either may be left out", .value = &time_range},
    {"component", 0, "PATTERN", "Only the jobs of components that match; may be repeated",
     .values = &selection.components},
    {0},
};

static void add_module(char *name) // NOLINT(readability-non-const-parameter): fits add_entries.
{
    if (!lk_selection_add_module(&selection, name))
        lk_cli_wrong_usage("--module takes names such as POSIX, MPI-IO, STDIO or DXT_POSIX, not '%s'", name);
}

static void add_ranks(char *entry)
{
    char *dash = isdigit((unsigned char)*entry) ? strchr(entry, '-') : NULL;
    if (dash)
        *dash = '\0';
    struct lk_rank_range range = {.first = lk_cli_integer("--rank", entry, -1, INT32_MAX)};
    range.last = !dash ? range.first : dash[1] ? lk_cli_integer("--rank", dash + 1, range.first, INT32_MAX) : INT64_MAX;
    lk_cli_require_memory(lk_buffer_add(&selection.ranks, &range, sizeof range));
}

static void add_entries(const char *option, const struct lk_buffer *lists, void (*add)(char *))
{
    static const char separators[] = ", ";
    for (size_t i = 0; i < LK_ITEM_COUNT(*lists, const char *); i++) {
        const char *list = LK_ITEMS(*lists, const char *)[i];
        if (!list[strspn(list, separators)])
            lk_cli_wrong_usage("the list after %s is empty", option);
        char *copy = strdup(list), *rest;
        lk_cli_require_memory(copy);
        for (char *entry = strtok_r(copy, separators, &rest); entry; entry = strtok_r(NULL, separators, &rest))
            add(entry);
        free(copy);
    }
}

/* Returns what follows the number, if there is one. */
static const char *take_seconds(const char *text, double *seconds)
{
    char *end;
    double value = strtod(text, &end);
    if (end != text)
        *seconds = value;
    return end;
}

static void set_times(const char *text)
{
    selection.has_times = true;
    selection.from = -INFINITY;
    selection.until = INFINITY;
    const char *colon = take_seconds(text, &selection.from);
    if (*colon != ':' || *take_seconds(colon + 1, &selection.until) || !(selection.from <= selection.until))
        lk_cli_wrong_usage("--time takes seconds as FROM:TO, such as 1.5:20, 60: or :60, not '%s'", text);
}

struct lk_selection *lk_cli_selection(void)
{
    add_entries("--module", &selection.module_lists, add_module);
    add_entries("--rank", &rank_lists, add_ranks);
    if (time_range)
        set_times(time_range);
    return &selection;
}
