/* The functions of PnetCDF that are wrapped. Its Fortran and C++ interfaces call these. */
#include "core/adapters/entries.h"
#include "modules/netcdf/actions.h"

#define WRAP(name, action) LK_ENTRY(lk_pnetcdf_adapter, "ncmpi_" name, action)

/* clang-format off */
#define IN_EACH_TYPE(name, suffix, action) \
    WRAP(name suffix, (action) | LK_NC_FLEXIBLE) \
    WRAP(name "_text" suffix, action)   WRAP(name "_schar" suffix, action)    WRAP(name "_uchar" suffix, action) \
    WRAP(name "_short" suffix, action)  WRAP(name "_ushort" suffix, action)   WRAP(name "_int" suffix, action) \
    WRAP(name "_uint" suffix, action)   WRAP(name "_long" suffix, action)     WRAP(name "_float" suffix, action) \
    WRAP(name "_double" suffix, action) WRAP(name "_longlong" suffix, action) WRAP(name "_ulonglong" suffix, action)

#define BLOCKING(name, action) IN_EACH_TYPE(name, "", action) IN_EACH_TYPE(name, "_all", (action) | LK_NC_COLLECTIVE)

#define OF_ONE_VARIABLE(name, form) \
    BLOCKING("get_" name, LK_NC_GET | LK_NC_FORM(form)) \
    BLOCKING("put_" name, LK_NC_PUT | LK_NC_FORM(form)) \
    IN_EACH_TYPE("iget_" name, "", LK_NC_GET | LK_NC_FORM(form) | LK_NC_NONBLOCKING) \
    IN_EACH_TYPE("iput_" name, "", LK_NC_PUT | LK_NC_FORM(form) | LK_NC_NONBLOCKING) \
    IN_EACH_TYPE("bput_" name, "", LK_NC_PUT | LK_NC_FORM(form) | LK_NC_NONBLOCKING | LK_NC_BUFFERED)

#define OF_ONE_OR_MANY(name, form) \
    OF_ONE_VARIABLE(name, form) \
    BLOCKING("mget_" name, LK_NC_GET | LK_NC_FORM(form) | LK_NC_MANY) \
    BLOCKING("mput_" name, LK_NC_PUT | LK_NC_FORM(form) | LK_NC_MANY)

OF_ONE_OR_MANY("var", VAR)
OF_ONE_OR_MANY("var1", VAR1)
OF_ONE_OR_MANY("vara", VARA)
OF_ONE_OR_MANY("vars", VARS)
OF_ONE_OR_MANY("varm", VARM)
OF_ONE_VARIABLE("varn", VARN)

WRAP("get_vard",     LK_NC_GET | LK_NC_FORM(VARD))
WRAP("get_vard_all", LK_NC_GET | LK_NC_FORM(VARD) | LK_NC_COLLECTIVE)
WRAP("put_vard",     LK_NC_PUT | LK_NC_FORM(VARD))
WRAP("put_vard_all", LK_NC_PUT | LK_NC_FORM(VARD) | LK_NC_COLLECTIVE)

WRAP("create",           LK_NC_CREATE)
WRAP("open",             LK_NC_OPEN)
WRAP("close",            LK_NC_CLOSE)
WRAP("abort",            LK_NC_ABORT)
WRAP("enddef",           LK_NC_END_DEFINITIONS)
WRAP("_enddef",          LK_NC_END_DEFINITIONS)
WRAP("redef",            LK_NC_REDEFINE)
WRAP("sync",             LK_NC_SYNC)
WRAP("flush",            LK_NC_OTHER_CALL)
WRAP("sync_numrecs",     LK_NC_OTHER_CALL)
WRAP("begin_indep_data", LK_NC_OTHER_CALL)
WRAP("end_indep_data",   LK_NC_OTHER_CALL)
WRAP("def_var",          LK_NC_DEFINE_VARIABLE)
WRAP("rename_var",       LK_NC_RENAME_VARIABLE)
WRAP("inq_varid",        LK_NC_FIND_VARIABLE)
WRAP("fill_var_rec",     LK_NC_FILL_RECORD)
WRAP("wait",             LK_NC_WAIT)
WRAP("wait_all",         LK_NC_WAIT | LK_NC_COLLECTIVE)
WRAP("cancel",           LK_NC_CANCEL)
/* clang-format on */
