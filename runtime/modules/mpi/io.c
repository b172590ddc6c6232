#include "modules/mpi/io.h"

#include "base/system.h"
#include "core/calls/journal.h"
#include "core/files/paths.h"

#include <string.h>
#include <unistd.h>

struct lk_mpi_io_record lk_mpi_io_open(const char *name, int mode)
{
    /* "lustre:/a/b" names a driver and a file, but a file's own name may hold a colon too. */
    const char *colon = strchr(name, ':');
    if (colon && colon[1] && LK_SYS(faccessat, AT_FDCWD, name, F_OK) != 0)
        name = colon + 1;
    struct lk_path path = lk_path(AT_FDCWD, name);
    struct lk_recorder *recorder = lk_enter();
    if (!recorder)
        return (struct lk_mpi_io_record){&lk_nameless_file, NULL, mode};
    struct lk_file *file = lk_file_of_path(recorder, &path, true, NULL, lk_now());
    lk_leave(recorder);
    static const struct lk_layer layer = {LEKHA_LAYER_MPIIO, LK_MODULE_MPIIO, LK_MODULE_DXT_MPIIO};
    return (struct lk_mpi_io_record){file, lk_file_layer(file, &layer), mode};
}

static struct lk_file_call describe_control(unsigned control)
{
    if (control & (LK_IO_OPEN_ALONE | LK_IO_OPEN_TOGETHER))
        return (struct lk_file_call){
            LEKHA_OPEN, control & LK_IO_OPEN_ALONE ? LK_COL(mpiio, indep_opens) : LK_COL(mpiio, coll_opens),
            .activity = LK_META};
    if (control & LK_IO_CLOSE)
        return (struct lk_file_call){LEKHA_CLOSE, .activity = LK_META};
    if (control & LK_IO_SYNC)
        return (struct lk_file_call){LEKHA_SYNC, LK_COL(mpiio, syncs), .activity = LK_WRITING};
    return (struct lk_file_call){LK_OTHER_CALL, control & LK_IO_VIEW ? LK_COL(mpiio, views) : 0,
                                 .activity = control & LK_IO_END_OF_READ    ? LK_READING
                                             : control & LK_IO_END_OF_WRITE ? LK_WRITING
                                                                            : LK_META};
}

void lk_mpi_io_count_control(const struct lk_mpi_io_record *record, const struct lk_mpi_call *call, unsigned control)
{
    struct lk_recorder *recorder = record->counted_in ? lk_enter() : NULL;
    if (!recorder)
        return;
    struct lk_span span = {call->span.start, call->span.end, 0};
    struct lk_file_call what = describe_control(control);
    const struct lk_cell_update updates[] = {
        {LK_SET_CELLS, LK_COL(mpiio, mode), what.kind == LEKHA_OPEN ? (uint64_t)record->mode : 0},
        {LK_ADD_TO_CELLS, LK_COL(mpiio, hints), (control & LK_IO_HINT) != 0},
        {LK_RAISE_CELLS, LK_COL(mpiio, f_read_end_timestamp), control & LK_IO_END_OF_READ ? span.end : 0},
        {LK_RAISE_CELLS, LK_COL(mpiio, f_write_end_timestamp), control & LK_IO_END_OF_WRITE ? span.end : 0},
    };
    lk_record_with(recorder, record->counted_in, &span, what, updates, LK_COUNT_OF(updates));
    lk_leave(recorder);
}

LK_INLINE struct lk_file_call describe_access(const struct lk_access *access)
{
    return (struct lk_file_call){.kind = access->operation,
                                 .options = (unsigned)(access->noncontiguous & 3) << LK_CONTIGUITY_SHIFT,
                                 .offset = access->offset,
                                 .length = access->length};
}

void lk_mpi_io_count_transfer(const struct lk_mpi_io_record *record, const struct lk_span *span,
                              enum lk_mpi_io_form form, uint64_t size, const struct lk_access *access, size_t count)
{
    struct lk_recorder *recorder = record->counted_in ? lk_enter() : NULL;
    if (!recorder)
        return;
    /* Each form has a column for reads, and then one for writes. */
    struct lk_file_call call = describe_access(access);
    call.column = (unsigned)LK_COL(mpiio, indep_reads) + 2 * form + access->operation;
    call.length = size;
    call.without = count > 1 ? LK_IN_HEATMAP | LK_IN_TRACE : 0;
    lk_record(recorder, record->counted_in, span, call);
    for (size_t i = 0; LK_UNLIKELY(count > 1) && i < count; i++) {
        call = describe_access(&access[i]);
        call.options |= LK_NOT_COUNTED;
        lk_record(recorder, record->counted_in, span, call);
    }
    lk_leave(recorder);
}
