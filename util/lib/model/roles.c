#include "model/roles.h"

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
#define INTERFACE(interface, name, layer) {name, "heatmap:" #interface, LK_IO_LAYER_##layer},

LEKHA_FILE_TABLES(ROLES_OF)

const struct lk_file_table lk_file_tables[] = {LEKHA_FILE_TABLES(FILE_TABLE)};
const struct lk_interface_schema lk_interfaces[] = {LEKHA_INTERFACES(INTERFACE)};

int lk_role_column(const struct lekha_table *table, enum lk_role role)
{
    for (const struct lk_file_table *files = lk_file_tables; files < lk_file_tables + LK_FILE_TABLE_COUNT; files++) {
        if (files->table != table)
            continue;
        const struct lk_column_role *entry = files->roles();
        while (entry->column >= 0 && entry->role != role)
            entry++;
        return entry->column;
    }
    return -1;
}
