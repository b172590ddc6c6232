/*
 * The options that select part of a log, the same in every command. End a command's list with
 * {.more = lk_selection_options}, and after lk_cli_parse hand lk_cli_selection() to lk_select.
 */
#ifndef LK_CMD_SELECTION_H
#define LK_CMD_SELECTION_H

#include "cmd/cli.h"
#include "query/views.h"

/* --module, --path, --rank, --time and --component. */
extern const struct lk_option lk_selection_options[];

/* What those options say. Exits on wrong usage, so call it before opening anything. It lasts until exit. */
struct lk_selection *lk_cli_selection(void);

#endif
