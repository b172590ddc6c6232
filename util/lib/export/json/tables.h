#ifndef LK_EXPORT_JSON_TABLES_H
#define LK_EXPORT_JSON_TABLES_H

#include "base/output.h"
#include "model/log.h"

/* Writes every table that has rows, as docs/json.md says: one document, or JSON Lines. */
enum lekha_status lk_write_json_tables(struct lekha_log *log, struct lk_output *output, bool as_lines);

#endif
