/* What the wrapped functions of netCDF and PnetCDF do. */
#ifndef LK_MODULES_NETCDF_ACTIONS_H
#define LK_MODULES_NETCDF_ACTIONS_H

enum lk_nc_action {
    LK_NC_CREATE,
    LK_NC_OPEN,
    LK_NC_CLOSE,
    LK_NC_ABORT,
    LK_NC_END_DEFINITIONS,
    LK_NC_REDEFINE,
    LK_NC_SYNC,
    LK_NC_SET_FILL,
    LK_NC_DEFINE_VARIABLE,
    LK_NC_RENAME_VARIABLE,
    /* PnetCDF alone has these. */
    LK_NC_FIND_VARIABLE,
    LK_NC_FILL_RECORD,
    LK_NC_OTHER_CALL,
    LK_NC_WAIT,
    LK_NC_CANCEL,
    /* These move data. */
    LK_NC_GET,
    LK_NC_PUT,
};

/* The ways to say which elements are meant, in the order of their columns. */
enum lk_nc_form { LK_NC_VAR, LK_NC_VAR1, LK_NC_VARA, LK_NC_VARS, LK_NC_VARM, LK_NC_VARN, LK_NC_VARD };

/* An entry's action is one of the above, with these flags and two small numbers. */
enum {
    LK_NC_ACTION_MASK = 0x1f,
    LK_NC_COLLECTIVE = 1 << 5, /* Also of an open that takes a communicator. */
    LK_NC_NONBLOCKING = 1 << 6,
    LK_NC_BUFFERED = 1 << 7,
    LK_NC_MANY = 1 << 8,     /* An mput or mget, which takes an array for each argument. */
    LK_NC_FLEXIBLE = 1 << 9, /* A count and an MPI datatype follow the buffer. */
    LK_NC_FORM_SHIFT = 10,
    LK_NC_RESULT_SHIFT = 13,
};

#define LK_NC_FORM(form) (LK_NC_##form << LK_NC_FORM_SHIFT)

/* Of an open: the index of the argument that receives the file's id. */
#define LK_NC_RESULT_AT(index) ((index) << LK_NC_RESULT_SHIFT)

static inline enum lk_nc_form lk_nc_form_of(unsigned action)
{
    return action >> LK_NC_FORM_SHIFT & 7;
}

#pragma GCC visibility push(hidden)
extern struct lk_adapter lk_netcdf_adapter, lk_pnetcdf_adapter;
#pragma GCC visibility pop

#endif
