/* What the exporting commands share: their inputs, their output, and what a bad input does to it. */
#ifndef LK_CMD_EXPORT_H
#define LK_CMD_EXPORT_H

#include "base/output.h"
#include "cmd/cli.h"

struct lk_export {
    const char *path;  /* Of the output; NULL for standard output. */
    bool keeps_going;  /* Whether bad inputs are skipped, and do not fail the export. */
    bool gives_totals; /* The output holds totals, which damage would make wrong unnoticed. */
    char **inputs;
    size_t input_count;
    struct lekha_log *log;
};

/* Opens the operands as one log. Exits on wrong usage. */
enum lekha_status lk_export_open(struct lk_export *export, char **operands);

/* What that does before and after it opens them, for a command that opens them in another way. */
void lk_export_take_inputs(struct lk_export *export, char **operands);
enum lekha_status lk_export_check_inputs(struct lk_export *export);

/* Fails if damage has been found and `keeps_going` is not set. */
enum lekha_status lk_export_check_damage(struct lk_export *export);

/* Opens the output, has `write` fill it, and closes it. After a failure, or such damage, it is removed. */
enum lekha_status lk_export_write(struct lk_export *export,
                                  enum lekha_status (*write)(struct lekha_log *log, struct lk_output *output));

#endif
