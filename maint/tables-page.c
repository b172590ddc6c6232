/* Prints docs/tables.md from the schema lists. */
#include "model/roles.h"

#include <ctype.h>
#include <stdio.h>

struct term {
    const char *name, *meaning;
};

#define TERM(name, meaning) {#name, meaning},
#define MEASURE(name, unit, rule, meaning) TERM(name, meaning)

static const struct term layers[] = {LEKHA_IO_LAYERS(TERM)};
static const struct term roles[] = {LEKHA_MEASURE_ROLES(MEASURE) LEKHA_ATTRIBUTE_ROLES(TERM)};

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
    "`over-ranks` is computed from the totals of all ranks. A field that was not recorded takes no part.\n\n"
    "A table of files belongs to an interface, which lies in a layer. Reports find its columns by their roles, and\n"
    "use the layers to [count time and bytes once](report.md#how-time-and-bytes-are-counted).\n";

static void print_name(const struct term *term)
{
    for (const char *letter = term->name; *letter; letter++)
        putchar(tolower(*letter));
}

static void print_terms(const char *heading, const struct term *terms, size_t count)
{
    printf("\n| %s | Meaning |\n| --- | --- |\n", heading);
    for (size_t i = 0; i < count; i++) {
        fputs("| ", stdout);
        print_name(&terms[i]);
        printf(" | %s |\n", terms[i].meaning);
    }
}

static void print_roles(const struct lk_file_table *files)
{
    printf("\nIts interface is %s, in the layer ", lk_interfaces[files->interface].name);
    print_name(&layers[lk_interfaces[files->interface].layer]);
    puts(".\n\n| Role | Columns |\n| --- | --- |");
    for (enum lk_role role = 0; role < LK_ROLE_COUNT; role++) {
        if (lk_role_columns(files->table).of[role] < 0)
            continue;
        fputs("| ", stdout);
        print_name(&roles[role]);
        fputs(" |", stdout);
        for (const struct lk_column_role *entry = files->roles(); entry->column >= 0; entry++)
            if (entry->role == role)
                printf(" `%s`", files->table->columns[entry->column].name);
        puts(" |");
    }
}

int main(void)
{
    fputs(introduction, stdout);
    print_terms("Layer", layers, LK_COUNT_OF(layers));
    print_terms("Role", roles, LK_COUNT_OF(roles));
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
        for (size_t i = 0; i < LK_FILE_TABLE_COUNT; i++)
            if (lk_file_tables[i].table == table)
                print_roles(&lk_file_tables[i]);
    }
    return fflush(stdout) != 0;
}
