/*
 * Calls on a descriptor that Darshan does not see: on locks and attributes, msync and syncfs. Each kind has a time of
 * its own in `posix`, and adds nothing to Darshan's three times. They count whether or not they succeed.
 */
#ifndef LK_MODULES_POSIX_SIDE_CALLS_H
#define LK_MODULES_POSIX_SIDE_CALLS_H

#include "modules/posix/account.h"

#define LK_LOCK_CALL LK_TIMED(locks, f_lock_time)
#define LK_OTHER_SYNC LK_TIMED(other_syncs, f_other_sync_time)

/* The call ends now, unless its span has been ended. */
void lk_posix_side_call(struct lk_call *call, struct lk_meta meta);

#define LK_SIDE_CALL(type, name, params, args, kind, meta) \
    LK_WRAPPER(type, name, params)                         \
    {                                                      \
        struct lk_call call;                               \
        if (!lk_call_begin(&call, fd, LK_META))            \
            return LK_REAL(name) args;                     \
        uint64_t start = lk_call_mark(&call, kind);        \
        type result = LK_REAL(name) args;                  \
        lk_posix_side_call(&call, meta);                   \
        lk_system_call_end(start, 0);                      \
        return result;                                     \
    }

#endif
