#include "modules/mpi/abi/files.h"

#include "core/spool/spool.h"
#include "modules/mpi/abi/ordered.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct lk_map open_files;

LK_INLINE struct lk_mpi_file *enter(MPI_File handle)
{
    lk_mpi_lock(&lock);
    struct lk_mpi_file *open = lk_map_get(&open_files, LK_KEY(handle));
    lk_mpi_unlock(&lock);
    lk_mpi_leaf = open ? open->leaf : 0;
    return open;
}

struct lk_mpi_file *lk_mpi_io_enter(struct lk_mpi_call *call, MPI_File handle, unsigned control)
{
    struct lk_mpi_file *open = enter(handle);
    call->time_class = LK_UNTIMED;
    if (!open)
        return NULL;
    lk_mpi_io_classify(call, &open->record,
                       control & LK_IO_SYNC           ? LK_TIME_SYNC
                       : control & LK_IO_END_OF_READ  ? LK_TIME_READ
                       : control & LK_IO_END_OF_WRITE ? LK_TIME_WRITE
                                                      : LK_TIME_METADATA);
    if (!(control & LK_IO_LOCAL))
        lk_mpi_await_group(call, open->comm);
    return open;
}

void lk_mpi_io_before_open(struct lk_mpi_call *call, MPI_Comm comm, const char *name)
{
    call->time_class = lk_settings.modules & LK_MODULE_MPIIO ? LK_TIME_METADATA : LK_UNTIMED;
    lk_mpi_await_comm(call, comm);
    lk_mpi_leaf = name ? lk_mpi_leaf_id(name) : 0;
}

static void free_file(struct lk_mpi_file *open)
{
    if (open)
        lk_mpi_comm_release(open->comm);
    free(open);
}

/* Open MPI's `individual` component prints a complaint when it is asked for the shared pointer. */
static bool hides_shared_pointer(MPI_Info info __attribute__((unused)))
{
    int length, is_relaxed = false;
#ifdef OPEN_MPI
    if (info != MPI_INFO_NULL)
        LK_PMPI(Info_get_valuelen)(info, "OMPIO_SHAREDFP_RELAXED_ORDERING", &length, &is_relaxed);
    is_relaxed |= strncmp(lk_variable("OMPI_MCA_sharedfp") ?: "", "individual", strlen("individual")) == 0;
#else
    (void)length;
#endif
    return is_relaxed;
}

void lk_mpi_io_opened(const struct lk_mpi_call *call, MPI_Comm comm, const char *name, int mode, MPI_Info info,
                      MPI_File handle)
{
    int ranks = 1, ordered_tag = lk_mpi_ordered_choose_tag(comm);
    LK_PMPI(Comm_size)(comm, &ranks);
    struct lk_mpi_file *open = malloc(sizeof *open), *stale = NULL;
    bool is_kept = open;
    if (open) {
        *open = (struct lk_mpi_file){
            .record = lk_mpi_io_open(name, mode),
            .handle = handle,
            .comm = lk_mpi_comm_hold(lk_mpi_known_comm(comm)),
            .view = {.element_size = 1},
            .leaf = lk_mpi_leaf_id(name),
            .ranks = ranks,
            .ordered_tag = ordered_tag,
            .hides_shared_pointer = hides_shared_pointer(info),
        };
        lk_mpi_lock(&lock);
        stale = lk_map_get(&open_files, LK_KEY(handle));
        is_kept = lk_map_put(&open_files, LK_KEY(handle), open);
        lk_mpi_unlock(&lock);
    }
    if (!is_kept) {
        free_file(open);
        lk_lose_call();
        return;
    }
    free_file(stale);
    lk_mpi_io_count_control(&open->record, call,
                            (ranks > 1 ? LK_IO_OPEN_TOGETHER : LK_IO_OPEN_ALONE) |
                                (info == MPI_INFO_NULL ? 0 : LK_IO_HINT));
}

/* The file leaves the table before it is closed, as another thread may get its handle at once. */
struct lk_mpi_file *lk_mpi_io_before_close(struct lk_mpi_call *call, const MPI_File *handle)
{
    struct lk_mpi_file *open = handle ? lk_mpi_io_enter(call, *handle, LK_IO_CLOSE) : NULL;
    lk_mpi_lock(&lock);
    if (open)
        lk_map_take(&open_files, LK_KEY(*handle));
    lk_mpi_unlock(&lock);
    return open;
}

void lk_mpi_io_closed(const struct lk_mpi_call *call, struct lk_mpi_file *open, int result __attribute__((unused)))
{
    lk_mpi_io_leave();
    if (!open)
        return;
    lk_mpi_io_count_control(&open->record, call, LK_IO_CLOSE);
    free_file(open);
}

/* Both libraries report what was asked for as read, even past the end of the file, in all but the simplest case. */
static bool may_overstate(const struct lk_mpi_io *io)
{
    return io->kind.operation == LEKHA_READ &&
           (io->kind.form != LK_IO_INDEPENDENT || io->open->view.kind != LK_VIEW_CONTIGUOUS ||
            !lk_mpi_type_is_dense(io->type));
}

/* The library has not checked the type yet. Asking the size of a null one is fatal, whereas the call only fails. */
static bool can_ask_size(const struct lk_mpi_io *io)
{
    return io->count > 0 && io->type != MPI_DATATYPE_NULL && io->type;
}

void lk_mpi_io_begin(struct lk_mpi_io *io, struct lk_mpi_call *call, MPI_File handle, struct lk_mpi_io_kind kind,
                     MPI_Offset position, MPI_Count count, MPI_Datatype type)
{
    struct lk_mpi_file *open = io->open = enter(handle);
    io->kind = kind;
    io->position = position;
    io->count = count;
    io->type = type;
    io->status = NULL;
    call->is_counted_later = true;
    call->time_class = LK_UNTIMED;
    if (!open)
        return;
    lk_mpi_io_classify(call, &open->record, kind.operation == LEKHA_READ ? LK_TIME_READ : LK_TIME_WRITE);
    if (kind.form == LK_IO_COLLECTIVE || kind.form == LK_IO_SPLIT)
        lk_mpi_await_group(call, open->comm);
    /* The other ranks wait for this one's size even if it does not record the file. */
    if (LK_UNLIKELY(kind.pointer == LK_IO_ORDERED))
        io->position = lk_mpi_ordered_position(open, can_ask_size(io) ? lk_mpi_bytes(count, type) : 0);
    uint32_t modules = open->record.file->modules;
    if (!(modules & LK_MODULE_MPIIO))
        io->open = NULL;
    else if (kind.pointer != LK_IO_EXPLICIT && (kind.pointer != LK_IO_ORDERED || open->ranks == 1) &&
             ((modules & LK_MODULE_DXT_MPIIO) || (can_ask_size(io) && may_overstate(io))))
        io->position =
            kind.pointer == LK_IO_INDIVIDUAL ? lk_mpi_individual_position(open) : lk_mpi_shared_position(open);
    if (open->record.counted_in)
        call->span.busy_before = LK_LOAD_RELAXED(open->record.counted_in->busy[kind.operation].total);
}

/* For an ordered read whose position is unknown. It was whole if the shared pointer has not passed the file's end. */
static __attribute__((noinline)) uint64_t ordered_read_length(const struct lk_mpi_io *io, uint64_t asked)
{
    static bool has_noted;
    if (io->status && lk_mpi_status_bytes(io->status) < asked)
        return lk_mpi_status_bytes(io->status);
    int64_t end = LK_LOAD_RELAXED(has_noted) ? -1 : lk_mpi_shared_position(io->open);
    if (end > 0 && !lk_mpi_view_readable(io->open, end - 1, 1) &&
        !__atomic_exchange_n(&has_noted, true, __ATOMIC_RELAXED))
        lk_spool_notice("estimated", "an ordered read went past the end of its file, where MPI may report more bytes "
                                     "than it has read; a traced run counts them exactly");
    return asked;
}

void lk_mpi_io_end(struct lk_mpi_io *io, struct lk_mpi_call *call, int result)
{
    struct lk_mpi_file *open = io->open;
    if (open && result == MPI_SUCCESS) {
        uint64_t asked = lk_mpi_bytes(io->count, io->type);
        struct lk_access access = {.operation = io->kind.operation, .length = asked};
        /* The position was this call's only if no other rank has moved the pointer meanwhile. */
        if (LK_UNLIKELY(io->kind.pointer == LK_IO_SHARED) && io->position >= 0 &&
            (lk_mpi_shared_position(open) - io->position) * open->view.element_size != (int64_t)asked)
            io->position = -1;
        if (io->kind.form == LK_IO_INDEPENDENT && io->status)
            access.length = MIN(asked, lk_mpi_status_bytes(io->status));
        if (LK_UNLIKELY(open->view.kind == LK_VIEW_EMPTY))
            access.length = 0;
        if (io->position >= 0 && access.length && may_overstate(io))
            access.length = lk_mpi_view_readable(open, io->position, access.length);
        else if (LK_UNLIKELY(io->kind.pointer == LK_IO_ORDERED) && access.length && may_overstate(io))
            access.length = ordered_read_length(io, access.length);
        lk_mpi_count_call(call, access.length);
        if (open->record.file->modules & LK_MODULE_DXT_MPIIO)
            lk_mpi_view_locate(open, io->position, &access);
        size_t count = 1;
        struct lk_access *blocks =
            access.noncontiguous == LEKHA_WITH_GAPS ? lk_mpi_view_blocks(open, io->position, &access, &count) : NULL;
        lk_mpi_io_count_transfer(&open->record, &call->span, io->kind.form, access.length, blocks ?: &access, count);
        if (LK_UNLIKELY(blocks))
            free(blocks);
    } else {
        lk_mpi_count_call(call, 0);
    }
    lk_mpi_io_leave();
}

void lk_mpi_io_follow(const struct lk_mpi_io *io, const struct lk_mpi_call *call, MPI_Request made)
{
    struct lk_mpi_request *request = lk_mpi_request_follow(LK_KEY(made));
    if (!request)
        return;
    request->site = call->site;
    request->awaited.wait.waits_to = LEKHA_WAITS_FOR_FILE;
    request->file = io->open ? io->open->record : (struct lk_mpi_io_record){0};
    request->operation = io->kind.operation;
}
