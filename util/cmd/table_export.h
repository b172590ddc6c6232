/* The inputs of the commands that export tables. This is apart from export.h, because it links SQLite. */
#ifndef LK_CMD_TABLE_EXPORT_H
#define LK_CMD_TABLE_EXPORT_H

#include "cmd/export.h"
#include "query/views.h"

/*
 * As lk_export_open, but the log is selected and has the derived tables, and the input may be an index. `only` is the
 * one table that will be written, or NULL. With `per_job`, each job becomes a component of its own first.
 */
enum lekha_status lk_export_open_tables(struct lk_export *export, char **operands, const struct lk_selection *selection,
                                        const struct lekha_table *only, bool per_job);

#endif
