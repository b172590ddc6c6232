#ifndef LK_WRITE_JSON_TABLES_H
#define LK_WRITE_JSON_TABLES_H

#include "model/log.h"
#include "write/output.h"

/* Writes every table that has rows, as docs/json.md says: one document, or JSON Lines. */
enum lekha_status lk_write_json_tables(struct lekha_log *log, struct lk_output *output, bool as_lines);

#endif
