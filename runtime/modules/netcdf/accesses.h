/* The size and the shape of a read or a write. Call these only after the call has succeeded. */
#ifndef LK_MODULES_NETCDF_ACCESSES_H
#define LK_MODULES_NETCDF_ACCESSES_H

#include "modules/netcdf/actions.h"
#include "modules/netcdf/files.h"

/* A call that could not convert some value reports this error, and has still moved all of them. */
enum { LK_NC_OUT_OF_RANGE = -60 };

static inline bool lk_nc_has_moved_data(const struct lk_adapted_call *call)
{
    return (int)call->result == 0 || (int)call->result == LK_NC_OUT_OF_RANGE;
}

/* All of a variable is meant if the form says so, or if the counts are left out. */
static inline bool lk_nc_is_whole(enum lk_nc_form form, const int64_t *selection)
{
    return form == LK_NC_VAR || (form >= LK_NC_VARA && form <= LK_NC_VARM && !selection[1]);
}

/* `selection` has the arguments that follow the variable's id: for a vars, the starts, the counts and the strides. */
struct lk_shape lk_nc_measure(const struct lk_nc_file *file, const struct lk_nc_variable *variable,
                              enum lk_nc_form form, const int64_t *selection);

#endif
