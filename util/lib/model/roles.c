#include "model/roles.h"

#include <string.h>

/* Each list lies in a function of its own, so that `cells` can name the table that its columns belong to. */
#define COLUMN_ROLE(role, column) {LK_ROLE_##role, offsetof(cells, column) / sizeof(uint64_t)},
#define ROLES_OF(table, interface, ROLES)                                                     \
    static const struct lk_column_role *table##_roles(void)                                   \
    {                                                                                         \
        typedef struct lk_##table##_cells cells;                                              \
        static const struct lk_column_role roles[] = {ROLES(COLUMN_ROLE){LK_ROLE_COUNT, -1}}; \
        return roles;                                                                         \
    }
#define FILE_TABLE(table, interface, ROLES) {LK_TABLE(table), LK_INTERFACE_##interface, table##_roles},
#define INTERFACE(interface, name, layer, heatmap, trace_layer) {name, heatmap, LK_IO_LAYER_##layer, trace_layer},

LEKHA_FILE_TABLES(ROLES_OF)

const struct lk_file_table lk_file_tables[] = {LEKHA_FILE_TABLES(FILE_TABLE)};
const struct lk_interface_schema lk_interfaces[] = {LEKHA_INTERFACES(INTERFACE)};

int lk_interface_of_heatmap(const char *name)
{
    for (int i = 0; name && i < LK_INTERFACE_COUNT; i++)
        if (strcmp(lk_interfaces[i].heatmap_name, name) == 0)
            return i;
    return -1;
}

int lk_interface_of_trace_layer(int64_t layer)
{
    for (int i = 0; layer >= 0 && i < LK_INTERFACE_COUNT; i++)
        if (lk_interfaces[i].trace_layer == layer)
            return i;
    return -1;
}

struct lk_role_columns lk_role_columns(const struct lekha_table *table)
{
    struct lk_role_columns columns;
    for (int role = 0; role < LK_ROLE_COUNT; role++)
        columns.of[role] = -1;
    for (const struct lk_file_table *files = lk_file_tables; files < lk_file_tables + LK_FILE_TABLE_COUNT; files++)
        for (const struct lk_column_role *entry = files->roles(); files->table == table && entry->column >= 0; entry++)
            if (columns.of[entry->role] < 0)
                columns.of[entry->role] = entry->column;
    return columns;
}
