/* From file pointers and views to byte offsets. No call here may true_extent an error handler of the program's. */
#include "base/float_state.h"
#include "base/system.h"
#include "modules/mpi/abi/files.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* To find an element's offset, the library steps through the filetype's blocks. MAX_STEPS limits that for one call. */
enum { MAX_BLOCKS = 1024, MAX_STEPS = 4 << 20 };

bool lk_mpi_type_is_dense(MPI_Datatype type)
{
    MPI_Count size = 0, first = 0, extent = 0, true_first = 0, true_extent = 0;
    if (type == MPI_BYTE || type == MPI_CHAR || type == MPI_INT || type == MPI_DOUBLE)
        return true;
    LK_PMPI(Type_size_x)(type, &size);
    LK_PMPI(Type_get_extent_x)(type, &first, &extent);
    LK_PMPI(Type_get_true_extent_x)(type, &true_first, &true_extent);
    return size == extent && size == true_extent && !first && !true_first;
}

void lk_mpi_view_set(struct lk_mpi_file *open, MPI_Offset start, MPI_Datatype element, MPI_Datatype filetype,
                     const char *representation)
{
    MPI_Count first = 0, true_extent = 0, extent = 0;
    struct lk_mpi_view view = {
        .start = start, .element_size = (int64_t)lk_mpi_bytes(1, element), .kind = LK_VIEW_STRIDED};
    LK_PMPI(Type_get_true_extent_x)(element, &first, &true_extent);
    LK_PMPI(Type_get_extent_x)(filetype, &first, &extent);
    view.has_gaps_in_element = true_extent > view.element_size;
    view.filetype_elements = view.element_size ? (int64_t)lk_mpi_bytes(1, filetype) / view.element_size : 0;
    if (!view.filetype_elements || !extent)
        view.kind = LK_VIEW_EMPTY;
    else if (strcasecmp(representation, "native") != 0)
        view.kind = LK_VIEW_CONVERTED;
    else if (start >= 0 && lk_mpi_type_is_dense(filetype))
        view.kind = LK_VIEW_CONTIGUOUS;
    open->view = view;
}

static int64_t offset_of(const struct lk_mpi_file *open, int64_t position)
{
    MPI_Offset offset = -1;
    if (position < 0 || open->view.kind == LK_VIEW_EMPTY)
        return -1;
    if (open->view.kind == LK_VIEW_CONTIGUOUS)
        return open->view.start + position * open->view.element_size;
    return LK_PMPI(File_get_byte_offset)(open->handle, position, &offset) == MPI_SUCCESS ? offset : -1;
}

/* Whether `count` elements from that position, which lies at `offset`, follow each other in the file. */
static bool are_adjacent(const struct lk_mpi_file *open, int64_t position, int64_t offset, int64_t count)
{
    return count == 1 || offset_of(open, position + count - 1) - offset == (count - 1) * open->view.element_size;
}

void lk_mpi_view_locate(const struct lk_mpi_file *open, int64_t position, struct lk_access *access)
{
    const struct lk_mpi_view *view = &open->view;
    access->offset = offset_of(open, position);
    if (view->kind == LK_VIEW_CONTIGUOUS || !access->length)
        return;
    int64_t elements = howmany((int64_t)access->length, view->element_size);
    if (access->offset < 0 || view->kind == LK_VIEW_CONVERTED)
        access->noncontiguous = -1;
    else if (view->has_gaps_in_element || !are_adjacent(open, position, access->offset, elements))
        access->noncontiguous = LEKHA_WITH_GAPS;
}

/* How many of the next `left` elements are adjacent. `guess` is the last block's length, which most blocks share. */
static int64_t block_elements(const struct lk_mpi_file *open, int64_t position, int64_t offset, int64_t left,
                              int64_t guess)
{
    int64_t enough = 1, too_many = MIN(guess, left);
    for (int64_t step = 1; too_many <= left && are_adjacent(open, position, offset, too_many); step *= 2) {
        enough = too_many;
        too_many = MIN(too_many + step, left + 1);
    }
    while (too_many - enough > 1) {
        int64_t middle = enough + (too_many - enough) / 2;
        *(are_adjacent(open, position, offset, middle) ? &enough : &too_many) = middle;
    }
    return enough;
}

/* Extrapolates from the `found` blocks that hold the first `done` elements. The first block may be a partial one. */
static bool are_too_many(const struct lk_mpi_view *view, int64_t elements, int64_t done, int64_t found)
{
    LK_KEEP_FLOAT_STATE();
    double per_element = found >= 2 ? (double)found / (double)done : 0;
    return found == MAX_BLOCKS ||
           (double)elements * per_element * (double)view->filetype_elements * per_element > MAX_STEPS;
}

struct lk_access *lk_mpi_view_blocks(const struct lk_mpi_file *open, int64_t position, const struct lk_access *access,
                                     size_t *count)
{
    int64_t size = open->view.element_size, elements = howmany((int64_t)access->length, size), found = 0;
    struct lk_access *blocks =
        open->view.has_gaps_in_element ? NULL : malloc((size_t)MIN(elements, MAX_BLOCKS) * sizeof *blocks);
    for (int64_t done = 0, taken = 1; blocks && done < elements; done += taken) {
        int64_t offset = offset_of(open, position + done);
        if (offset < 0 || are_too_many(&open->view, elements, done, found)) {
            free(blocks);
            return NULL;
        }
        taken = block_elements(open, position + done, offset, elements - done, taken);
        blocks[found++] = (struct lk_access){access->operation, offset,
                                             MIN((uint64_t)(taken * size), access->length - (uint64_t)(done * size)),
                                             LEKHA_ONE_OF_BLOCKS};
    }
    *count = blocks ? (size_t)found : 1;
    return blocks;
}

/* The kernel is asked only about bytes beyond those known to exist, as a stat is slow on a parallel file system. */
uint64_t lk_mpi_view_readable(struct lk_mpi_file *open, int64_t position, uint64_t bytes)
{
    struct stat status;
    int64_t size = open->view.element_size, count = howmany((int64_t)bytes, size), whole = 0;
    if (open->view.kind == LK_VIEW_CONVERTED || offset_of(open, position + count - 1) + size <= open->known_size ||
        LK_SYS(newfstatat, AT_FDCWD, open->record.file->name->text, &status, 0) || !S_ISREG(status.st_mode))
        return bytes;
    open->known_size = status.st_size;
    while (whole < count) {
        int64_t middle = whole + (count - whole) / 2;
        if (offset_of(open, position + middle) + size <= status.st_size)
            whole = middle + 1;
        else
            count = middle;
    }
    return MIN(bytes, (uint64_t)(whole * size + MAX(status.st_size - offset_of(open, position + whole), 0)));
}

static bool has_pointers(const struct lk_mpi_file *open)
{
    return open->view.kind != LK_VIEW_EMPTY && !(open->record.mode & MPI_MODE_SEQUENTIAL);
}

int64_t lk_mpi_individual_position(const struct lk_mpi_file *open)
{
    MPI_Offset position = -1;
    return has_pointers(open) && LK_PMPI(File_get_position)(open->handle, &position) == MPI_SUCCESS ? position : -1;
}

int64_t lk_mpi_shared_position(struct lk_mpi_file *open)
{
    MPI_Offset position = -1;
    MPI_Errhandler handler;
    if (!has_pointers(open) || open->hides_shared_pointer ||
        LK_PMPI(File_get_errhandler)(open->handle, &handler) != MPI_SUCCESS)
        return -1;
    /* The query fails on a file system without shared pointers, and that must not call the program's handler. */
    if (handler != MPI_ERRORS_RETURN)
        LK_PMPI(File_set_errhandler)(open->handle, MPI_ERRORS_RETURN);
    open->hides_shared_pointer = LK_PMPI(File_get_position_shared)(open->handle, &position) != MPI_SUCCESS;
    if (handler != MPI_ERRORS_RETURN)
        LK_PMPI(File_set_errhandler)(open->handle, handler);
    LK_PMPI(Errhandler_free)(&handler);
    return open->hides_shared_pointer ? -1 : position;
}
