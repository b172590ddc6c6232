/* Reads a selection's conditions as users write them, for the commands and the C API. */
#include "query/views.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static enum lekha_status read_rank(const char *text, int64_t least, int64_t *rank, struct lk_error *error)
{
    char *end;
    errno = 0;
    *rank = strtoll(text, &end, 10);
    if (errno || end == text || *end || *rank < least || *rank > INT32_MAX)
        return lk_fail_about(error, NULL, LEKHA_INVALID, "--rank takes a whole number from %jd to %d, not '%s'",
                             (intmax_t)least, INT32_MAX, text);
    return LEKHA_OK;
}

static enum lekha_status add_ranks(struct lk_selection *selection, char *entry, struct lk_error *error)
{
    char *dash = isdigit((unsigned char)*entry) ? strchr(entry, '-') : NULL;
    if (dash)
        *dash = '\0';
    struct lk_rank_range range;
    enum lekha_status status = read_rank(entry, -1, &range.first, error);
    range.last = dash ? INT64_MAX : range.first;
    if (status == LEKHA_OK && dash && dash[1])
        status = read_rank(dash + 1, range.first, &range.last, error);
    return status ?: lk_buffer_add(&selection->ranks, &range, sizeof range) ? LEKHA_OK : lk_no_memory(error);
}

static enum lekha_status add_list(struct lk_selection *selection, bool is_of_ranks, const char *list,
                                  struct lk_error *error)
{
    static const char separators[] = ", ";
    if (!list[strspn(list, separators)])
        return lk_fail_about(error, NULL, LEKHA_INVALID, "the list after %s is empty",
                             is_of_ranks ? "--rank" : "--module");
    char *copy = strdup(list), *rest;
    enum lekha_status status = copy ? LEKHA_OK : lk_no_memory(error);
    for (char *entry = copy ? strtok_r(copy, separators, &rest) : NULL; entry && !status;
         entry = strtok_r(NULL, separators, &rest)) {
        if (is_of_ranks)
            status = add_ranks(selection, entry, error);
        else if (!lk_selection_add_module(selection, entry))
            status = lk_fail_about(error, NULL, LEKHA_INVALID,
                                   "--module takes names such as POSIX, MPI-IO, STDIO or DXT_POSIX, not '%s'", entry);
    }
    free(copy);
    return status;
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

static enum lekha_status set_times(struct lk_selection *selection, const char *text, struct lk_error *error)
{
    selection->has_times = true;
    selection->from = -INFINITY;
    selection->until = INFINITY;
    const char *colon = take_seconds(text, &selection->from);
    if (*colon != ':' || *take_seconds(colon + 1, &selection->until) || !(selection->from <= selection->until))
        return lk_fail_about(error, NULL, LEKHA_INVALID,
                             "--time takes seconds as FROM:TO, such as 1.5:20, 60: or :60, not '%s'", text);
    return LEKHA_OK;
}

enum lekha_status lk_selection_add(struct lk_selection *selection, const char *option, const char *value,
                                   struct lk_error *error)
{
    if (strcmp(option, "rank") == 0)
        return add_list(selection, true, value, error);
    if (strcmp(option, "time") == 0)
        return set_times(selection, value, error);
    struct lk_buffer *list = strcmp(option, "module") == 0      ? &selection->module_lists
                             : strcmp(option, "path") == 0      ? &selection->paths
                             : strcmp(option, "component") == 0 ? &selection->components
                                                                : NULL;
    if (!list)
        return lk_fail_about(error, NULL, LEKHA_INVALID,
                             "a selection has module, path, rank, time and component, not '%s'", option);
    if (!lk_buffer_add(list, &value, sizeof value))
        return lk_no_memory(error);
    return list == &selection->module_lists ? add_list(selection, false, value, error) : LEKHA_OK;
}
