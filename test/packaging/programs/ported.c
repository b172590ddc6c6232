/* What depends on the processor: calling conventions, symbol versions, wide atomics, the clock and the size of pages.
 */
#include "runtime/programs/cases.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <wchar.h>

static void *write_a_share(void *fd)
{
    for (int i = 0; i < 5000; i++)
        put(*(int *)fd, 1 + i % 2);
    return NULL;
}

static void write_from_threads(void)
{
    int fd = create("threads");
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        CHECK(pthread_create(&threads[i], NULL, write_a_share, &fd) == 0);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}

static void print_long_doubles(void)
{
    long double value = 0;
    FILE *text = open_stream("text-\xc3\xa9", "w+"), *wide = open_stream("wide", "w");
    for (int i = 0; i < 20000; i++)
        CHECK(fprintf(text, "%.2Lf\n", 1.25L) == 5 && fwprintf(wide, L"%.2Lf\n", 1.25L) == 5);
    rewind(text);
    for (int i = 0; i < 20000; i++)
        CHECK(fscanf(text, "%Lf ", &value) == 1 && value == 1.25L); // NOLINT(cert-err34-c)
    CHECK(fclose(text) == 0 && fclose(wide) == 0);
}

static void refuse_fork(void)
{
    fail("vfork is no fork", __LINE__);
}

CASE(works)
{
    write_from_threads();
    print_long_doubles();

    int fd = create("paced");
    CHECK(syscall(SYS_pwrite64, fd, block, 100, 5L << 30) == 100);
    usleep(300000);
    put(fd, 10);

    int messages = dup(STDERR_FILENO);
    CHECK(dup2(create("messages"), STDERR_FILENO) >= 0);
    errno = ENOENT;
    perror(NULL);
    CHECK(dup2(messages, STDERR_FILENO) >= 0);

    pthread_atfork(refuse_fork, NULL, NULL);
    pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (child == 0)
        _exit(0);
    await_success(child);
    printf("%d\n", getpagesize());
}

#ifdef WITH_HDF5
/* The test links a library in which this fails. The runtime's wrapper takes more words than this passes. */
int H5Fclose(long file);

CASE(calls_hdf5)
{
    volatile long guarded[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    CHECK(H5Fclose(99) < 0);
    for (int i = 0; i < 8; i++)
        CHECK(guarded[i] == i + 1);
}
#endif
