/* Prints docs/tables.md from the schema lists. */
#include "model/schema.h"

#include <stdio.h>

static const char introduction[] =
    "# Tables\n\n"
    "Every input reads as these tables. `make docs` writes this page from the lists in `include/lekha/schema/`.\n"
    "A field that a log did not record reads as -1.\n\n"
    "| Unit | Meaning |\n| --- | --- |\n"
    "| seconds | A duration |\n"
    "| time | Seconds since the start of the row's job |\n"
    "| timestamp | The same, but 0 means never |\n"
    "| name | An id of the `names` table |\n\n"
    "The rule says what a column holds when rows with equal keys are combined, as over ranks: `same` is the first\n"
    "value that is not 0, `owner` the common value or -1, `with` goes with another column's maximum, and\n"
    "`over-ranks` is computed from the totals of all ranks. A field that was not recorded takes no part.\n";

int main(void)
{
    fputs(introduction, stdout);
    for (const struct lekha_table *table = lk_tables; table < lk_tables + LK_TABLE_COUNT; table++) {
        printf("\n## %s\n\n%s. Table %u, version %u", table->name, table->meaning, table->id, table->version);
        if (*table->module)
            printf("; Darshan's module %s", table->module);
        puts(".\n\n| Id | Column | Type | Unit | Rule | Meaning |\n| --- | --- | --- | --- | --- | --- |");
        for (int c = 0; c < table->column_count; c++) {
            const struct lk_column_schema *column = &table->columns[c];
            printf("| %u | `%s` | %s | %s | %s | %s |\n", column->id, column->name, lk_type_name(column->type),
                   lk_unit_name(column->unit), lk_rule_name(column->rule), column->meaning);
        }
    }
    return fflush(stdout) != 0;
}
