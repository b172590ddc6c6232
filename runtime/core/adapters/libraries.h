/* For adapter.c: the copies of each library that are loaded. */
#ifndef LK_CORE_ADAPTERS_LIBRARIES_H
#define LK_CORE_ADAPTERS_LIBRARIES_H

#include "core/adapters/adapter.h"

/* The library that a call would have reached without us, given its return address; NULL if none is loaded. */
struct lk_library *lk_library_for(struct lk_adapter *adapter, uintptr_t caller, const char *symbol);

/* The function that is to get the call; NULL if there is none. Keeps errno. */
void *lk_library_next(const struct lk_adapter *adapter, const struct lk_library *library, uintptr_t caller,
                      const char *symbol);

#endif
