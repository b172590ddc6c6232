#include "cmd/selection.h"

static struct lk_buffer module_lists, paths, rank_lists, components;
static const char *time_range;

const struct lk_option lk_selection_options[] = {
    {"module", 0, "LIST", "Only these modules or tables, such as POSIX,STDIO", .values = &module_lists},
    {"path", 0, "PATTERN", "Only files that match, such as '*.h5' or /scratch; may be repeated", .values = &paths},
    {"rank", 0, "LIST", "Only these ranks, such as 0,4-7; -1 means the combined records of all ranks",
     .values = &rank_lists},
    {"time", 0, "FROM:TO", "Only this period, in seconds from the job's start, such as 10:20, 60: or :60",
     .value = &time_range},
    {"component", 0, "PATTERN", "Only the jobs whose component name matches; may be repeated", .values = &components},
    {0},
};

static void add(struct lk_selection *selection, const struct lk_option *option, const char *value)
{
    struct lk_error error = {0};
    if (lk_selection_add(selection, option->name, value, &error) == LEKHA_INVALID)
        lk_cli_wrong_usage("%s", error.message);
    lk_cli_require_memory(error.status == LEKHA_OK ? selection : NULL);
}

struct lk_selection *lk_cli_selection(void)
{
    static struct lk_selection selection;
    for (const struct lk_option *option = lk_selection_options; option->name; option++) {
        if (option->values)
            LK_EACH(typeof(const char *), value, *option->values)
                add(&selection, option, *value);
        else if (*option->value)
            add(&selection, option, *option->value);
    }
    return &selection;
}
