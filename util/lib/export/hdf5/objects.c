#include "export/hdf5/objects.h"

#include <stdlib.h>
#include <string.h>

/* Most datasets have one chunk but store a whole node of the chunk index, so the nodes are kept small. */
enum { INDEX_HALF_NODE = 4 };

/* Takes the reason from the innermost entry of HDF5's error stack, or from the errno that its text mentions. */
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
    /* Only the default list can turn off times in the superblock's extension. It does no harm if HDF5 refuses. */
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
    lk_h5_free_packing(h5);
    lk_arena_free(&h5->texts);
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
        H5Pset_deflate(creation, LK_H5_DEFLATE_LEVEL);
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
