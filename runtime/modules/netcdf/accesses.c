#include "modules/netcdf/accesses.h"

#include <sys/param.h>

/* MPI_DATATYPE_NULL in MPICH and its relatives, and in the standard ABI of MPI 5. */
enum { MPICH_NULL_DATATYPE = 0x0c000000, STANDARD_NULL_DATATYPE = 0x200 };

/* Without counts, a block is one element. */
static uint64_t points_in(const uint64_t *counts, int dimensions)
{
    uint64_t points = 1;
    for (int i = 0; counts && i < dimensions; i++)
        points *= counts[i];
    return points;
}

/* A rank that only takes part in a collective call passes the null datatype, whose size must not be asked for. */
static uint64_t datatype_size(const struct lk_nc_library *library, int64_t datatype)
{
    bool is_null = library->null_datatype ? datatype == (intptr_t)library->null_datatype
                                          : (int)datatype == MPICH_NULL_DATATYPE ||
                                                (int)datatype == STANDARD_NULL_DATATYPE || !(int)datatype;
    int64_t size = 0;
    if (!is_null && (!library->type_size || library->type_size(datatype, &size)))
        lk_lose_call();
    return (uint64_t)MAX(size, 0);
}

/* As in Darshan, a shape has the last five dimensions, and only a vars or a varm has strides. */
struct lk_shape lk_nc_measure(const struct lk_nc_file *file, const struct lk_nc_variable *variable,
                              enum lk_nc_form form, const int64_t *selection)
{
    struct lk_shape shape = {0};
    uint64_t points = 1;
    if (form == LK_NC_VARD) {
        shape.bytes = datatype_size(file->library, selection[0]);
        return shape;
    }
    if (lk_nc_is_whole(form, selection)) {
        points = variable->points && !variable->is_record ? variable->points : lk_nc_count_points(file, variable, 0);
    } else if (form == LK_NC_VARN) {
        const uint64_t *const *counts = (const uint64_t *const *)selection[2];
        points = 0;
        for (int block = 0; block < (int)selection[0]; block++)
            points += points_in(counts ? counts[block] : NULL, variable->dimensions);
    } else if (form != LK_NC_VAR1) {
        const uint64_t *counts = (const uint64_t *)selection[1];
        const uint64_t *strides = form == LK_NC_VARA ? NULL : (const uint64_t *)selection[2];
        points = points_in(counts, variable->dimensions);
        for (int i = MAX(variable->dimensions - LK_SHAPE_DIMENSIONS, 0), place = 0; i < variable->dimensions; i++) {
            shape.lengths[place] = counts[i];
            shape.strides[place++] = strides ? strides[i] : form != LK_NC_VARA;
        }
    }
    shape.bytes = points * variable->element_size;
    return shape;
}
