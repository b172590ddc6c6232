#ifndef LK_EXPORT_CSV_H
#define LK_EXPORT_CSV_H

#include "base/output.h"
#include "model/log.h"

/*
 * Writes one table, quoted as RFC 4180 says. Unless `verbatim`, text that a spreadsheet would take for a formula gets
 * an apostrophe in front, and so does text that starts with one: dropping a leading apostrophe gives the original.
 */
enum lekha_status lk_write_csv(struct lekha_log *log, const struct lekha_table *table, struct lk_output *output,
                               bool verbatim);

#endif
