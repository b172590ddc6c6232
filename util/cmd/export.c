#include "cmd/export.h"

#include "dataset/inputs.h"

#include <string.h>

/*
 * The intact part of a single binary log is exported without --keep-going, because checksums prove it right. TAU's
 * text has no checksums, and the export of several inputs would not show that one of them is missing.
 */
static bool can_salvage(const struct lk_export *export)
{
    const char *format = export->log->storage.format;
    return !export->gives_totals && export->input_count == 1 && strcmp(export->log->path, export->inputs[0]) == 0 &&
           strcmp(format, "tau") != 0 && strcmp(format, "merge") != 0;
}

enum lekha_status lk_export_check_damage(struct lk_export *export)
{
    if (export->keeps_going || !lekha_damage(export->log, 0))
        return LEKHA_OK;
    return lk_fail_about(
        &export->log->error, export->path, LEKHA_DAMAGED,
        "not written, as an input is damaged or unreadable; add --keep-going to use all that is intact");
}

void lk_export_take_inputs(struct lk_export *export, char **operands)
{
    if (!*operands)
        lk_cli_wrong_usage("name the logs to read");
    for (export->inputs = operands; *operands; operands++, export->input_count++)
        if (export->path)
            lk_cli_protect_input(export->path, *operands);
    lk_cli_protect_logs(export->path);
}

enum lekha_status lk_export_check_inputs(struct lk_export *export)
{
    export->keeps_going |= can_salvage(export);
    return lk_export_check_damage(export);
}

enum lekha_status lk_export_open(struct lk_export *export, char **operands)
{
    lk_export_take_inputs(export, operands);
    return lk_open_inputs(export->inputs, export->input_count, (struct lk_read_options){0}, export->keeps_going,
                          &export->log)
               ?: lk_export_check_inputs(export);
}

enum lekha_status lk_export_write(struct lk_export *export,
                                  enum lekha_status (*write)(struct lekha_log *log, struct lk_output *output))
{
    struct lk_output output;
    enum lekha_status status =
        lk_output_open_mode(&output, export->path ?: "-", lk_output_mode(export->log->is_private), &export->log->error);
    status = status ?: write(export->log, &output);
    return lk_output_close(&output, status ?: lk_export_check_damage(export));
}
