#include "modules/python/layout.h"

#include "base/symbols.h"
#include "core/sites/interpreters.h"

#include <string.h>

enum { OLDEST = 6, FIRST_SELF_DESCRIBING = 13, NEWEST = 15, LARGEST_OFFSET = 4096 };

#define OBJECTS(ascii, compact)                                                                                  \
    .type = 8, .size = 16, .bytes_data = 32, .text_state = 32, .ascii_data = (ascii), .compact_data = (compact), \
    .text_kind_shift = 2
#define FRAME_OBJECT(lasti) .current_frame = 24, .previous = 24, .code = 32, .instruction = (lasti)
#define CODE(file, function, table, line) \
    .filename = (file), .name = (function), .line_table = (table), .first_line = (line)

/* The same on every 64-bit Linux, and in every patch release. The sizes are those that the two types must give. */
static const struct fixed_layout {
    uint16_t code_size, frame_size;
    struct lk_python_offsets at;
} fixed_layouts[FIRST_SELF_DESCRIBING - OLDEST] = {
    /* clang-format off */
    /* 3.6 */  {144, 384, {FRAME_OBJECT(120), CODE(96, 104, 112, 36),  OBJECTS(48, 72)}},
    /* 3.7 */  {144, 368, {FRAME_OBJECT(104), CODE(96, 104, 112, 36),  OBJECTS(48, 72)}},
    /* 3.8 */  {176, 368, {FRAME_OBJECT(104), CODE(104, 112, 120, 40), OBJECTS(48, 72)}},
    /* 3.9 */  {176, 368, {FRAME_OBJECT(104), CODE(104, 112, 120, 40), OBJECTS(48, 72)}},
    /* 3.10 */ {176, 360, {FRAME_OBJECT(96),  CODE(104, 112, 120, 40), OBJECTS(48, 72)}},
    /* 3.11 */ {184, 0,   {.cframe = 56, .current_frame = 8, .previous = 48, .code = 32, .instruction = 56, .owner = 69,
                           .bytecode = 184, CODE(112, 128, 136, 72), OBJECTS(48, 72)}},
    /* 3.12 */ {192, 0,   {.cframe = 56, .current_frame = 0, .previous = 8, .code = 0, .instruction = 56, .owner = 70,
                           .bytecode = 192, CODE(112, 128, 136, 68), OBJECTS(40, 56)}},
    /* clang-format on */
};

/*
 * Since 3.13, _PyRuntime begins with a table of offsets, in 64-bit words. Its shape changes with each version. These
 * are the words at which its sections begin; each section's first word is the size of its struct.
 */
static const struct table_shape {
    uint8_t thread, frame, code, object, type, bytes, text;
} table_shapes[NEWEST - FIRST_SELF_DESCRIBING + 1] = {
    {19, 28, 34, 44, 46, 64, 67},
    {22, 31, 39, 50, 52, 74, 77},
    {22, 39, 47, 58, 60, 86, 89},
};

/* Before 3.11, the version is told by the newest function. Py_GetVersion would write to a shared buffer. */
static int minor_version(const struct link_map *binary)
{
    static const char newest_functions[][24] = {"PyOS_FSPath", "PyThread_tss_get", "PyConfig_Read", "PyFrame_GetCode",
                                                "PyModule_AddObjectRef"};
    const unsigned long *version = lk_symbol_in(binary, "Py_Version");
    if (version)
        return *version >> 24 == 3 ? (int)(*version >> 16 & 0xff) : 0;
    int minor = OLDEST - 1;
    while (minor < 10 && lk_symbol_in(binary, newest_functions[minor + 1 - OLDEST]))
        minor++;
    return minor;
}

/* The size of a type's objects; 0 if the symbol is not the type of that name. The size follows the name. */
static uint64_t basic_size(const struct link_map *binary, const char *symbol, uint64_t name_at, const char *name)
{
    const char *type = lk_symbol_in(binary, symbol);
    struct {
        const char *name;
        uint64_t size;
    } fields;
    if (!type || name_at > LARGEST_OFFSET || !lk_is_readable(type + name_at, sizeof fields))
        return 0;
    memcpy(&fields, type + name_at, sizeof fields);
    return lk_is_readable(fields.name, strlen(name) + 1) && strcmp(fields.name, name) == 0 ? fields.size : 0;
}

static bool take_fixed_layout(const struct link_map *binary, struct lk_python *python)
{
    enum { TYPE_NAME = 24 };
    const struct fixed_layout *layout = &fixed_layouts[python->minor - OLDEST];
    python->at = layout->at;
    python->is_free_threaded = false;
    return basic_size(binary, "PyCode_Type", TYPE_NAME, "code") == layout->code_size &&
           (!layout->frame_size || basic_size(binary, "PyFrame_Type", TYPE_NAME, "frame") == layout->frame_size);
}

static bool take_described_layout(const struct link_map *binary, struct lk_python *python)
{
    const uint64_t *table = lk_symbol_in(binary, "_PyRuntime");
    if (!table || memcmp(table, "xdebugpy", sizeof *table) != 0)
        return false;
    const struct table_shape *shape = &table_shapes[python->minor - FIRST_SELF_DESCRIBING];
    const uint64_t *frame = table + shape->frame, *code = table + shape->code, *bytes = table + shape->bytes,
                   *text = table + shape->text, type_name = table[shape->type + 1];
    python->is_free_threaded = table[2];
    bool has_bytecode_per_thread = python->is_free_threaded && python->minor > 13;
    python->at = (struct lk_python_offsets){
        .current_frame = (uint16_t)table[shape->thread + 4],
        .previous = (uint16_t)frame[1],
        .code = (uint16_t)frame[2],
        .instruction = (uint16_t)frame[3],
        .owner = (uint16_t)frame[5],
        .tlbc_index = has_bytecode_per_thread ? (uint16_t)frame[7] : 0,
        CODE((uint16_t)code[1], (uint16_t)code[3], (uint16_t)code[4], (uint16_t)code[5]),
        .bytecode = (uint16_t)code[9],
        .tlbc = has_bytecode_per_thread ? (uint16_t)code[10] : 0,
        .type = (uint16_t)table[shape->object + 1],
        .size = (uint16_t)bytes[1],
        .bytes_data = (uint16_t)bytes[2],
        .text_state = (uint16_t)text[1],
        .ascii_data = (uint16_t)text[3],
        .compact_data = (uint16_t)(text[3] + 16),
        .text_kind_shift = has_bytecode_per_thread ? 8 : 2,
    };
    /* The last sections agree with the types only if the whole table has the shape that we expect. */
    return basic_size(binary, "PyCode_Type", type_name, "code") == code[9] &&
           basic_size(binary, "PyBytes_Type", type_name, "bytes") == bytes[2] + 1 &&
           basic_size(binary, "PyUnicode_Type", type_name, "str") == text[0];
}

static struct lk_python_type type_of(const struct link_map *binary, const char *symbol)
{
    return (struct lk_python_type){{(uintptr_t)lk_symbol_in(binary, symbol), (uintptr_t)lk_find_global_symbol(symbol)}};
}

bool lk_python_describe(const struct link_map *binary, struct lk_python *python)
{
    if (sizeof(void *) != 8 || __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ ||
        !(python->thread_state = lk_symbol_in(binary, "PyGILState_GetThisThreadState")))
        return false;
    bool is_debug_build = lk_symbol_in(binary, "_Py_NegativeRefcount");
    python->is_initialized = lk_symbol_in(binary, "Py_IsInitialized");
    python->minor = minor_version(binary);
    if (is_debug_build || !python->is_initialized || python->minor < OLDEST || python->minor > NEWEST)
        return false;
    python->code_type = type_of(binary, "PyCode_Type");
    python->text_type = type_of(binary, "PyUnicode_Type");
    python->bytes_type = type_of(binary, "PyBytes_Type");
    return (python->minor < FIRST_SELF_DESCRIBING ? take_fixed_layout : take_described_layout)(binary, python);
}
