/* The shape of a wrapper whose call takes a path. */
#ifndef LK_MODULES_POSIX_BY_NAME_H
#define LK_MODULES_POSIX_BY_NAME_H

#include "modules/posix/lookups.h"

/* `after` counts the call, and can use `start` and `result`. */
#define LK_BY_NAME_WITH(begin, kind, path, type, name, params, args, after) \
    LK_WRAPPER(type, name, params)                                          \
    {                                                                       \
        uint64_t start = lk_name_mark(begin(), LK_CALL_##kind, path);       \
        type result = LK_REAL(name) args;                                   \
        after;                                                              \
        lk_system_call_end(start, 0);                                       \
        return result;                                                      \
    }
#define LK_BY_NAME(...) LK_BY_NAME_WITH(lk_name_begin, __VA_ARGS__)

/* A call that counts under its folder, in the column `count` if `succeeded` and else in `failure`. */
#define LK_BY_FOLDER(kind, type, name, params, args, folder, succeeded, count, failure) \
    LK_BY_NAME(kind, path, type, name, params, args,                                    \
               (succeeded) ? lk_count_lookup(start, folder, path, LK_LOOKUP(count))     \
                           : lk_count_failure(start, folder, path, LK_LOOKUP(failure)))

#endif
