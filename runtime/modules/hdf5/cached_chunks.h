/*
 * HDF5 keeps the chunks that are written in a cache, and compresses and stores them when they leave it. A flush or a
 * close of the file does that for all of its datasets in one call. So we estimate the bytes that each dataset has
 * waiting, and share that call's time among them.
 */
#ifndef LK_MODULES_HDF5_CACHED_CHUNKS_H
#define LK_MODULES_HDF5_CACHED_CHUNKS_H

#include "modules/hdf5/objects.h"

/* Call it after a write of that many bytes through `id`. */
void lk_h5_note_cached_chunks(struct lk_h5_library *library, struct lk_h5_dataset *dataset, lk_hid id, uint64_t bytes);

/* Call it after a flush or the last close of the dataset, whose time is its own. */
void lk_h5_forget_cached_chunks(struct lk_h5_library *library, struct lk_h5_dataset *dataset);

bool lk_h5_has_cached_chunks(struct lk_h5_library *library, const struct lk_file *file);

/* Records the shares of a call that has flushed the file. Returns false if no dataset had any chunk waiting. */
bool lk_h5_share_flush(struct lk_adapted_call *call, const struct lk_file *file);

#endif
