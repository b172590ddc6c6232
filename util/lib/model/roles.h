/* The lists of <lekha/schema/roles.h> as data. */
#ifndef LK_MODEL_ROLES_H
#define LK_MODEL_ROLES_H

#include "model/schema.h"

#define LK_IO_LAYER_ENTRY(layer, meaning) LK_IO_LAYER_##layer,
#define LK_INTERFACE_ENTRY(interface, ...) LK_INTERFACE_##interface,
#define LK_ROLE_ENTRY(role, ...) LK_ROLE_##role,
#define LK_FILE_TABLE_ENTRY(table, interface, ROLES) LK_FILE_TABLE_##table,

enum lk_io_layer { LEKHA_IO_LAYERS(LK_IO_LAYER_ENTRY) LK_IO_LAYER_COUNT };
enum lk_interface_id { LEKHA_INTERFACES(LK_INTERFACE_ENTRY) LK_INTERFACE_COUNT };
enum { LEKHA_FILE_TABLES(LK_FILE_TABLE_ENTRY) LK_FILE_TABLE_COUNT };

/* The measures come first. Adding LEKHA_WRITE to a role of reading gives the same role of writing. */
enum lk_role { LEKHA_MEASURE_ROLES(LK_ROLE_ENTRY) LEKHA_ATTRIBUTE_ROLES(LK_ROLE_ENTRY) LK_ROLE_COUNT };
enum { LK_MEASURE_COUNT = LK_ROLE_ID };

struct lk_interface_schema {
    const char *name, *heatmap_name;
    enum lk_io_layer layer;
    int trace_layer;
};

struct lk_column_role {
    enum lk_role role;
    int column;
};

struct lk_file_table {
    const struct lekha_table *table;
    enum lk_interface_id interface;
    const struct lk_column_role *(*roles)(void); /* The list ends with column -1. */
};

extern const struct lk_interface_schema lk_interfaces[LK_INTERFACE_COUNT];
extern const struct lk_file_table lk_file_tables[LK_FILE_TABLE_COUNT];

/* The interface that a heatmap's name or a value of `trace.layer` stands for; -1 if this release knows none. */
int lk_interface_of_heatmap(const char *name);
int lk_interface_of_trace_layer(int64_t layer);

/* By role, a table's first column that has it; -1 if there is none, as in a table that is not one of files. */
struct lk_role_columns {
    int of[LK_ROLE_COUNT];
};

struct lk_role_columns lk_role_columns(const struct lekha_table *table);

#endif
