#include "core/adapters/entries.h"

#include "modules/hdf5/api.h"

#define ENTRY(name, action, first) LK_ENTRY(lk_h5_adapter, #name, LK_H5_##action | (first) << LK_H5_FIRST_SHIFT)

LK_H5_WRAPPED(ENTRY)
