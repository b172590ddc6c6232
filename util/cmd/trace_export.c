#include "cmd/trace_export.h"

#include "cmd/export.h"
#include "cmd/selection.h"

#include <stdio.h>
#include <string.h>

enum { MAX_SNAPSHOTS = 10000 };

static struct lk_export export;
static bool for_vite;
static const char *path, *snapshots = "10";

static const struct lk_option options[] = {
    {"output", 'o', "OUT", "The trace to write; its other files go beside it", .value = &path},
    {"snapshots", 0, "N", "How many snapshots to write, from which a viewer can load a part; 10 by default",
     .value = &snapshots},
    {"keep-going", 'k', NULL, LK_KEEP_GOING_HELP, .flag = &export.keeps_going},
    {.more = lk_selection_options},
};

static const struct lk_option vite_options[] = {
    {"vite", 0, NULL, "Work around versions of ViTE that do not show where a nested call ends", .flag = &for_vite},
    {.more = options},
};

struct lk_timeline_options lk_take_window(struct lk_selection *selection)
{
    struct lk_timeline_options window = {
        .has_window = selection->has_times, .from = selection->from, .until = selection->until};
    selection->has_times = false;
    return window;
}

static enum lekha_status write_trace(const struct lk_trace_command *command, const struct lk_timeline_options *wanted)
{
    struct lk_file_set output;
    struct lk_timeline timeline = {0};
    enum lekha_status status =
        lk_file_set_open(&output, command->format, path, export.log->is_private, &export.log->error);
    status = status ?: lk_timeline_open(&timeline, export.log, wanted);
    status = status ?: lk_export_check_damage(&export);
    status = status ?: command->write(&timeline, &output);
    lk_timeline_close(&timeline);
    return lk_file_set_close(&output, status);
}

static void check_path(const struct lk_file_set_format *format)
{
    if (!path)
        lk_cli_wrong_usage("name the trace to write with -o");
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    if (!name[strspn(name, ".")] || strcmp(path, "-") == 0 || strcmp(name, format->anchor) == 0)
        lk_cli_wrong_usage("-o takes a file's name, such as run%s, not '%s'", format->anchor, path);
}

enum lk_exit lk_trace_main(const struct lk_trace_command *command, int argc, char **argv)
{
    const struct lk_cli_command parsed = {command->name,
                                          "-o OUT [OPTION...] IN...",
                                          command->summary,
                                          command->example,
                                          command->offers_vite ? vite_options : options,
                                          false};
    int first = lk_cli_parse(&parsed, argc, argv);
    check_path(command->format);
    struct lk_selection *selection = lk_cli_selection();
    struct lk_timeline_options wanted = lk_take_window(selection);
    wanted.snapshots = (unsigned)lk_cli_integer("--snapshots", snapshots, 0, MAX_SNAPSHOTS);
    wanted.for_vite = for_vite;
    static char anchor[2 * PATH_MAX];
    snprintf(anchor, sizeof anchor, "%s%s", path, lk_file_set_ending(command->format, path));
    export.path = anchor;
    enum lekha_status status = lk_export_open(&export, argv + first);
    status = status ?: lk_select(&export.log, selection);
    status = status ?: write_trace(command, &wanted);
    return lk_cli_finish(export.log, status);
}
