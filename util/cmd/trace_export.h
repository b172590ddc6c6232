/* What the commands that export traces share. */
#ifndef LK_CMD_TRACE_EXPORT_H
#define LK_CMD_TRACE_EXPORT_H

#include "base/file_set.h"
#include "cmd/cli.h"
#include "query/views.h"
#include "trace/timeline.h"

/* Moves --time from the selection to the options, since messages must be paired before any is left out. */
struct lk_timeline_options lk_take_window(struct lk_selection *selection);

struct lk_trace_command {
    const char *name, *summary, *example;
    const struct lk_file_set_format *format;
    enum lekha_status (*write)(struct lk_timeline *timeline, const struct lk_file_set *output);
    bool offers_vite;
};

/* The whole of lekha-to-otf or lekha-to-otf2. */
enum lk_exit lk_trace_main(const struct lk_trace_command *command, int argc, char **argv);

#endif
