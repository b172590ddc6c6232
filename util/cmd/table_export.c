#include "cmd/table_export.h"

#include "database/tables.h"
#include "query/catalog.h"

enum lekha_status lk_export_open_tables(struct lk_export *export, char **operands, const struct lk_selection *selection,
                                        const struct lekha_table *only, bool per_job)
{
    if (per_job) {
        enum lekha_status status = lk_export_open(export, operands);
        if (status == LEKHA_OK && !lk_split_components(&export->log->catalog))
            status = lk_no_memory(&export->log->error);
        return status ?: lk_select_and_derive(&export->log, selection);
    }
    lk_export_take_inputs(export, operands);
    struct lk_table_request request = {selection, export->keeps_going, .wants = lk_wants_table(only)};
    return lk_open_tables(export->inputs, export->input_count, request, &export->log) ?: lk_export_check_inputs(export);
}
