/*
 * What the adapter uses of the namespace adios2::core, which the C, C++, Fortran and Python interfaces all call.
 * ADIOS2's PerfStubs timers would tell neither bytes nor names, and serve only one tool at a time.
 */
#ifndef LK_MODULES_ADIOS_API_H
#define LK_MODULES_ADIOS_API_H

#include <stddef.h>

/* Parts of mangled names. */
#define LK_ADIOS_CORE "6adios24core"
#define LK_STRING_TYPE "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"

/*
 * X(name, mangled type, t, variable, vector): the types of variables. A mangled name refers to its own earlier parts by
 * number, which depends on the type. These are the numbers of T and of Variable<T> where a variable is the first
 * parameter, and of T where a variable's name is.
 */
/* clang-format off */
#define LK_ADIOS_NUMBER_TYPES(X) \
    X(CHAR, "c", "4", "5", "C")   X(INT8, "a", "4", "5", "C")    X(UINT8, "h", "4", "5", "C") \
    X(INT16, "s", "4", "5", "C")  X(UINT16, "t", "4", "5", "C")  X(INT32, "i", "4", "5", "C") \
    X(UINT32, "j", "4", "5", "C") X(INT64, "l", "4", "5", "C")   X(UINT64, "m", "4", "5", "C") \
    X(FLOAT, "f", "4", "5", "C")  X(DOUBLE, "d", "4", "5", "C")  X(LONG_DOUBLE, "e", "4", "5", "C") \
    X(FLOAT_COMPLEX, "St7complexIfE", "6", "7", "E") X(DOUBLE_COMPLEX, "St7complexIdE", "6", "7", "E")
/* clang-format on */

#define LK_ADIOS_TYPE_ID(name, ...) LK_ADIOS_##name,
enum lk_adios_type { LK_ADIOS_NUMBER_TYPES(LK_ADIOS_TYPE_ID) LK_ADIOS_STRING, LK_ADIOS_STRUCT, LK_ADIOS_TYPES };

enum lk_adios_action {
    LK_ADIOS_OPEN,
    LK_ADIOS_CLOSE,
    LK_ADIOS_BEGIN_STEP,
    LK_ADIOS_END_STEP,
    LK_ADIOS_PERFORM_PUTS,
    LK_ADIOS_PERFORM_GETS,
    LK_ADIOS_FLUSH,
    LK_ADIOS_PUT,
    LK_ADIOS_GET,
};

/* An entry's action is one of the above. That of a Put or a Get also has these flags, and its type. */
enum {
    LK_ADIOS_ACTION_MASK = 0xf,
    LK_ADIOS_BY_NAME = 1 << 4,
    LK_ADIOS_WITH_SELECTION = 1 << 5, /* It follows the data. */
    LK_ADIOS_WITHOUT_DATA = 1 << 6,   /* The launch mode, if there is one, follows the variable. */
    LK_ADIOS_IN_VECTOR = 1 << 7,
    LK_ADIOS_TYPE_SHIFT = 8,
};

/* The values of adios2::Mode. */
enum lk_adios_mode { LK_ADIOS_WRITE = 1, LK_ADIOS_READ, LK_ADIOS_APPEND, LK_ADIOS_READ_ANY_STEP, LK_ADIOS_SYNC };

/* A std::string of libstdc++. A library that was built with another has other symbols, and is not counted. */
struct lk_cxx_string {
    const char *text;
    size_t length;
    char room[16];
};

/* How the classes Engine and VariableBase begin, in all known releases. */
struct lk_adios_engine {
    const void *virtual_functions;
    struct lk_cxx_string type;
    const void *io;
    struct lk_cxx_string name;
    int mode;
};

struct lk_adios_variable_base {
    const void *virtual_functions;
    struct lk_cxx_string name;
    int type;
    size_t element_size;
};

extern struct lk_adapter lk_adios_adapter __attribute__((visibility("hidden")));

#endif
