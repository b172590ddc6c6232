/* The objects of an HDF5 file that is being written. After the first failure, everything here does nothing. */
#ifndef LK_EXPORT_HDF5_OBJECTS_H
#define LK_EXPORT_HDF5_OBJECTS_H

#include "export/tables.h"

#include <hdf5.h>

enum { LK_H5_DEFLATE_LEVEL = 1 };

struct lk_h5 {
    struct lekha_log *log;
    const char *subject; /* What messages call the file. */
    enum lekha_status status;
    hid_t file, text_type; /* `text_type` is for UTF-8 strings of variable length. */
    struct lk_arena texts; /* For what is kept until the file is finished. */
    struct lk_buffer shuffled, packed;
    struct libdeflate_compressor *compressor;
};

/* Set `log` and `subject` first. From here on, a failure in HDF5 prints nothing and sets `status`. */
void lk_h5_create(struct lk_h5 *h5, const char *path);
enum lekha_status lk_h5_finish(struct lk_h5 *h5);

/* Notes that memory ran out, unless `has_memory`. Returns whether all is still well. */
static inline bool lk_h5_require(struct lk_h5 *h5, bool has_memory)
{
    if (!has_memory && h5->status == LEKHA_OK)
        h5->status = lk_no_memory(&h5->log->error);
    return has_memory && h5->status == LEKHA_OK;
}

/* Keeps the first failure. Its message is already in the log. */
static inline void lk_h5_note(struct lk_h5 *h5, enum lekha_status status)
{
    h5->status = h5->status ?: status;
}

/* Creates a group that lists its members in the order of their creation. */
hid_t lk_h5_group(struct lk_h5 *h5, hid_t parent, const char *name);

struct lk_h5_shape {
    int rank;
    hsize_t size[3];
    hsize_t chunk[3]; /* Zeros for a contiguous dataset. Chunks are compressed, and read as 0 unless written. */
};

hid_t lk_h5_dataset(struct lk_h5 *h5, hid_t parent, const char *name, hid_t type, const struct lk_h5_shape *shape);

/* Writes the block of extent `size` that begins at `start`. */
void lk_h5_write(struct lk_h5 *h5, hid_t dataset, hid_t type, const hsize_t *start, const hsize_t *size,
                 const void *values);

/*
 * Compresses a whole chunk into h5->packed, as HDF5's filters would but faster. Its elements are numbers
 * of 8 bytes, or else text of a fixed width.
 */
void lk_h5_pack(struct lk_h5 *h5, const void *chunk, size_t size, bool holds_numbers);
void lk_h5_write_packed(struct lk_h5 *h5, hid_t dataset, const hsize_t *start, const struct lk_buffer *packed);
void lk_h5_free_packing(struct lk_h5 *h5);

void lk_h5_text_attribute(struct lk_h5 *h5, hid_t object, const char *name, const char *text);
void lk_h5_number_attribute(struct lk_h5 *h5, hid_t object, const char *name, int64_t number);

/* Closes an object of any kind. It accepts the invalid id of one that could not be made. */
void lk_h5_close(hid_t object);

/* Like lk_escape, but gives "" after a failure. HDF5 is told that all text is UTF-8, so stray bytes are always escaped.
 */
static inline const char *lk_h5_text(struct lk_h5 *h5, struct lk_arena *arena, const char *text, unsigned escapes)
{
    text = text ? lk_escape(arena, text, escapes | LK_ESCAPE_STRAY_BYTES) : NULL;
    return lk_h5_require(h5, text) ? text : "";
}

/* tables.c: a group for each table that has rows. */
void lk_h5_write_tables(struct lk_h5 *h5);

/* loupe.c: Loupe's datasets and, unless `symbols` is NULL, its .sym file. False if the log has no MPI data. */
bool lk_h5_write_loupe(struct lk_h5 *h5, struct lk_output *symbols);

#endif
