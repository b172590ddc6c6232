/* The functions of netCDF that are wrapped. Its Fortran, C++ and Python interfaces call these. */
#include "core/adapters/entries.h"
#include "modules/netcdf/actions.h"

#define WRAP(name, action) LK_ENTRY(lk_netcdf_adapter, "nc_" name, action)

/* clang-format off */
#define IN_EACH_TYPE(name, action) \
    WRAP(name, action)             WRAP(name "_text", action)      WRAP(name "_string", action) \
    WRAP(name "_schar", action)    WRAP(name "_uchar", action)     WRAP(name "_ubyte", action) \
    WRAP(name "_short", action)    WRAP(name "_ushort", action)    WRAP(name "_int", action) \
    WRAP(name "_uint", action)     WRAP(name "_long", action)      WRAP(name "_longlong", action) \
    WRAP(name "_ulonglong", action) WRAP(name "_float", action)    WRAP(name "_double", action)

#define GET_AND_PUT(name, form) \
    IN_EACH_TYPE("get_" name, LK_NC_GET | LK_NC_FORM(form)) IN_EACH_TYPE("put_" name, LK_NC_PUT | LK_NC_FORM(form))

GET_AND_PUT("var", VAR)
GET_AND_PUT("var1", VAR1)
GET_AND_PUT("vara", VARA)
GET_AND_PUT("vars", VARS)
GET_AND_PUT("varm", VARM)

WRAP("create",     LK_NC_CREATE | LK_NC_RESULT_AT(2))
WRAP("_create",    LK_NC_CREATE | LK_NC_RESULT_AT(4))
WRAP("_create_mp", LK_NC_CREATE | LK_NC_RESULT_AT(5))
WRAP("create_par", LK_NC_CREATE | LK_NC_RESULT_AT(4) | LK_NC_COLLECTIVE)
WRAP("open",       LK_NC_OPEN | LK_NC_RESULT_AT(2))
WRAP("_open",      LK_NC_OPEN | LK_NC_RESULT_AT(3))
WRAP("_open_mp",   LK_NC_OPEN | LK_NC_RESULT_AT(4))
WRAP("open_par",   LK_NC_OPEN | LK_NC_RESULT_AT(4) | LK_NC_COLLECTIVE)
WRAP("close",       LK_NC_CLOSE)
WRAP("close_memio", LK_NC_CLOSE)
WRAP("abort",       LK_NC_ABORT)
WRAP("enddef",      LK_NC_END_DEFINITIONS)
WRAP("_enddef",     LK_NC_END_DEFINITIONS)
WRAP("redef",       LK_NC_REDEFINE)
WRAP("sync",        LK_NC_SYNC)
WRAP("set_fill",    LK_NC_SET_FILL)
WRAP("def_var",     LK_NC_DEFINE_VARIABLE)
WRAP("rename_var",  LK_NC_RENAME_VARIABLE)
/* clang-format on */
