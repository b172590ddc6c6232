#include "write/hdf5/objects.h"

#include "write/utf8.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef LK_HAS_LIBDEFLATE
#include <libdeflate.h>
#else
#include <zlib.h>
#endif

/* Most datasets have one chunk, and each pays for a whole node of its index. */
enum { DEFLATE_LEVEL = 1, INDEX_HALF_NODE = 4 };

/* The innermost entry has the cause, and for a system call its errno as text. */
static herr_t explain(unsigned depth, const H5E_error2_t *entry, void *context)
{
    static const char mark[] = ", errno = ";
    struct lk_h5 *h5 = context;
    if (depth > 0)
        return 0;
    const char *reason = entry->desc ?: "HDF5 failed";
    for (const char *at = reason; (at = strstr(at, mark));) {
        at += sizeof mark - 1;
        reason = strerror((int)strtol(at, NULL, 10));
    }
    lk_fail_about(&h5->log->error, h5->subject, LEKHA_IO_ERROR, "cannot write: %s", reason);
    return 0;
}

static herr_t on_failure(hid_t stack, void *context)
{
    struct lk_h5 *h5 = context;
    if (h5->status == LEKHA_OK) {
        h5->status = LEKHA_IO_ERROR;
        H5Ewalk2(stack, H5E_WALK_UPWARD, explain, h5);
    }
    return 0;
}

/* Without times, so that the same log gives the same bytes. */
static hid_t creation_list(hid_t class)
{
    hid_t list = H5Pcreate(class);
    H5Pset_obj_track_times(list, false);
    if (class != H5P_DATASET_CREATE)
        H5Pset_link_creation_order(list, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
    return list;
}

void lk_h5_create(struct lk_h5 *h5, const char *path)
{
    /* HDF5's exit handler crashes on a file that could not be closed. */
    H5dont_atexit();
    /* The superblock's extension takes its times from this list alone. Where HDF5 refuses, they merely stay. */
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    H5Pset_obj_track_times(H5P_GROUP_CREATE_DEFAULT, false);
    H5Eset_auto2(H5E_DEFAULT, on_failure, h5);
    h5->text_type = H5Tcopy(H5T_C_S1);
    H5Tset_size(h5->text_type, H5T_VARIABLE);
    H5Tset_cset(h5->text_type, H5T_CSET_UTF8);

    hid_t creation = creation_list(H5P_FILE_CREATE), access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_istore_k(creation, INDEX_HALF_NODE);
    H5Pset_fapl_sec2(access);
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18);
#if H5_VERSION_GE(1, 10, 7) && !(H5_VERS_MAJOR == 1 && H5_VERS_MINOR == 12 && H5_VERS_RELEASE == 0)
    /* Nobody else knows the file yet, and many parallel file systems have no locks. */
    H5Pset_file_locking(access, false, true);
#endif
    h5->file = H5Fcreate(path, H5F_ACC_TRUNC, creation, access);
    lk_h5_close(access);
    lk_h5_close(creation);
}

enum lekha_status lk_h5_finish(struct lk_h5 *h5)
{
    lk_h5_close(h5->text_type);
    lk_h5_close(h5->file);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    lk_buffer_free(&h5->shuffled);
    lk_buffer_free(&h5->packed);
#ifdef LK_HAS_LIBDEFLATE
    libdeflate_free_compressor(h5->compressor);
#endif
    return h5->status;
}

void lk_h5_close(hid_t object)
{
    if (object > 0)
        H5Idec_ref(object);
}

hid_t lk_h5_group(struct lk_h5 *h5, hid_t parent, const char *name)
{
    if (h5->status != LEKHA_OK)
        return H5I_INVALID_HID;
    hid_t creation = creation_list(H5P_GROUP_CREATE), link = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_char_encoding(link, H5T_CSET_UTF8);
    hid_t group = H5Gcreate2(parent, name, link, creation, H5P_DEFAULT);
    lk_h5_close(link);
    lk_h5_close(creation);
    return group;
}

hid_t lk_h5_dataset(struct lk_h5 *h5, hid_t parent, const char *name, hid_t type, const struct lk_h5_shape *shape)
{
    if (h5->status != LEKHA_OK)
        return H5I_INVALID_HID;
    hid_t creation = creation_list(H5P_DATASET_CREATE), space = H5Screate_simple(shape->rank, shape->size, NULL);
    if (shape->chunk[0]) {
        H5Pset_chunk(creation, shape->rank, shape->chunk);
        if (H5Tget_class(type) != H5T_STRING)
            H5Pset_shuffle(creation);
        H5Pset_deflate(creation, DEFLATE_LEVEL);
    }
    hid_t dataset = H5Dcreate2(parent, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    lk_h5_close(space);
    lk_h5_close(creation);
    return dataset;
}

void lk_h5_write(struct lk_h5 *h5, hid_t dataset, hid_t type, const hsize_t *start, const hsize_t *size,
                 const void *values)
{
    if (h5->status != LEKHA_OK)
        return;
    hid_t in_file = H5Dget_space(dataset);
    hid_t in_memory = H5Screate_simple(H5Sget_simple_extent_ndims(in_file), size, NULL);
    H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, size, NULL);
    H5Dwrite(dataset, type, in_memory, in_file, H5P_DEFAULT, values);
    lk_h5_close(in_memory);
    lk_h5_close(in_file);
}

static void shuffle(const uint64_t *words, size_t count, uint8_t *restrict planes)
{
    uint64_t varying = 0;
    for (size_t i = 0; i < count; i++)
        varying |= words[i] ^ words[0];
    for (unsigned shift = 0; shift < 64; shift += 8, planes += count) {
        if (!(uint8_t)(varying >> shift))
            memset(planes, (uint8_t)(words[0] >> shift), count);
        else
            for (size_t i = 0; i < count; i++)
                planes[i] = (uint8_t)(words[i] >> shift);
    }
}

/* Returns the compressed size; 0 if memory ran out. */
static size_t deflate_into(struct lk_h5 *h5, const void *bytes, size_t size, void *packed, size_t room)
{
#ifdef LK_HAS_LIBDEFLATE
    h5->compressor = h5->compressor ?: libdeflate_alloc_compressor(DEFLATE_LEVEL);
    return h5->compressor ? libdeflate_zlib_compress(h5->compressor, bytes, size, packed, room) : 0;
#else
    (void)h5;
    uLongf used = room;
    return compress2(packed, &used, bytes, size, DEFLATE_LEVEL) == Z_OK ? used : 0;
#endif
}

void lk_h5_pack(struct lk_h5 *h5, const void *chunk, size_t size, bool holds_numbers)
{
    size_t room = size + size / 64 + 1024;
    h5->packed.size = 0;
    uint8_t *planes = lk_buffer_room(&h5->shuffled, size), *packed = lk_buffer_room(&h5->packed, room);
    if (!planes || !packed) {
        lk_h5_needs(h5, false);
        return;
    }
    if (holds_numbers)
        shuffle(chunk, size / sizeof(uint64_t), planes);
    h5->packed.size = deflate_into(h5, holds_numbers ? planes : chunk, size, packed, room);
    lk_h5_needs(h5, h5->packed.size > 0);
}

void lk_h5_write_packed(struct lk_h5 *h5, hid_t dataset, const hsize_t *start, const struct lk_buffer *packed)
{
    if (h5->status == LEKHA_OK)
        H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, start, packed->size, packed->bytes);
}

static void add_attribute(struct lk_h5 *h5, hid_t object, const char *name, hid_t type, const void *value)
{
    if (h5->status != LEKHA_OK)
        return;
    hid_t space = H5Screate(H5S_SCALAR), attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    H5Awrite(attribute, type, value);
    lk_h5_close(attribute);
    lk_h5_close(space);
}

void lk_h5_text_attribute(struct lk_h5 *h5, hid_t object, const char *name, const char *text)
{
    add_attribute(h5, object, name, h5->text_type, &text);
}

void lk_h5_number_attribute(struct lk_h5 *h5, hid_t object, const char *name, int64_t number)
{
    add_attribute(h5, object, name, H5T_NATIVE_INT64, &number);
}

/* The number of bytes before the first stray one, or before the end. */
static size_t valid_length(const char *text)
{
    const unsigned char *at = (const unsigned char *)text;
    unsigned code;
    for (int length; *at && (length = *at < 0x80 ? 1 : lk_utf8_decode(at, &code));)
        at += length;
    return (size_t)((const char *)at - text);
}

const char *lk_h5_utf8(struct lk_h5 *h5, struct lk_arena *arena, const char *text)
{
    if (!text[valid_length(text)])
        return text;
    char *copy = lk_arena_alloc(arena, 4 * strlen(text) + 1), *end = copy;
    if (!copy) {
        lk_h5_needs(h5, false);
        return "";
    }
    while (*text) {
        size_t length = valid_length(text);
        end = mempcpy(end, text, length);
        text += length;
        if (*text)
            end += sprintf(end, "\\x%02x", (unsigned char)*text++);
    }
    *end = '\0';
    return copy;
}
