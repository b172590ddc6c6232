/* Asynchronous I/O of each kind. */
#include "cases.h"

#include <aio.h>
#include <libaio.h>
#include <liburing.h>
#include <sys/syscall.h>

CASE(posix_aio)
{
    int fd = create("out");
    struct aiocb slow = {.aio_fildes = fd, .aio_buf = block, .aio_nbytes = 4096};
    CHECK(aio_write(&slow) == 0);
    usleep(300000);
    CHECK(pwrite(fd, block, 10, 5000) == 10);
    while (aio_error(&slow) == EINPROGRESS)
        usleep(1000);
    CHECK(aio_return(&slow) == 4096);

    struct aiocb reading = {
        .aio_fildes = fd, .aio_lio_opcode = LIO_READ, .aio_buf = block, .aio_nbytes = 100, .aio_offset = 5000};
    struct aiocb *list[] = {NULL, &reading};
    CHECK(lio_listio(LIO_WAIT, list, 2, NULL) == 0);
}

CASE(libaio)
{
    io_context_t context = 0;
    struct iocb operation, *list[] = {&operation};
    struct io_event event;
    int fd = create("out");
    CHECK(io_setup(8, &context) == 0);
    io_prep_pwrite(&operation, fd, block, 4096, 4096);
    CHECK(io_submit(context, 1, list) == 1 && io_getevents(context, 1, 1, &event, NULL) == 1);
    io_prep_pread(&operation, fd, block, 4096, 8000);
    CHECK(io_submit(context, 1, list) == 1 && io_getevents(context, 1, 1, &event, NULL) == 1 && event.res == 192);
    CHECK(io_submit(context, 1, list) == 1); /* Never collected. */
}

/* With an argument, the file is a registered one and the ring is left open. */
CASE(liburing)
{
    struct io_uring ring;
    int fd = create("out");
    CHECK(io_uring_queue_init(4, &ring, 0) == 0 && (!arguments[0] || io_uring_register_files(&ring, &fd, 1) == 0));
    for (int i = 0; i < 100; i++) {
        struct io_uring_sqe *entry = io_uring_get_sqe(&ring);
        CHECK(entry);
        io_uring_prep_write(entry, arguments[0] ? 0 : fd, block, 4096, i * 4096);
        entry->flags = arguments[0] ? IOSQE_FIXED_FILE : 0;
        CHECK(i % 4 != 3 || io_uring_submit(&ring) == 4);
        for (int k = 0; i % 4 == 3 && k < 4; k++) {
            struct io_uring_cqe *completion;
            while (io_uring_peek_cqe(&ring, &completion))
                usleep(100);
            CHECK(completion && completion->res == 4096);
            io_uring_cqe_seen(&ring, completion);
        }
    }
    CHECK(close(fd) == 0);
    if (!arguments[0])
        io_uring_queue_exit(&ring);
}

CASE(raw_uring)
{
    struct io_uring_params parameters = {0};
    CHECK(syscall(SYS_io_uring_setup, 4, &parameters) >= 0);
}
