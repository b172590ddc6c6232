/* System calls whose right counts are known. The file `in` has 100 lines of 10 bytes. */
#include "cases.h"

#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/uio.h>

CASE(patterns)
{
    int fd = create("out");
    for (int i = 0; i < 3; i++)
        put(fd, 100);
    CHECK(pwrite(fd, block + 1, 101, 400) == 101 && pwrite(fd, block, 1024, 4096) == 1024);
    CHECK(pread(fd, block, 100, 0) == 100 && pread(fd, block, 100, 100) == 100);
    CHECK(lseek(fd, 0, SEEK_CUR) == 300 && fsync(fd) == 0 && fdatasync(fd) == 0);
    CHECK(read(-1, block, 1) < 0 && pread(fd, block, 1, -5) < 0 && open("missing", O_RDONLY) < 0 && close(fd) == 0);
}

/* Runs of like transfers, as the arguments say: read (0) or write (1), size, first offset or -1, distance, count. */
CASE(runs)
{
    int fds[] = {create("out"), create("other")};
    CHECK(ftruncate(fds[0], 1 << 24) == 0);
    for (int run = 0; arguments[run]; run += 5) {
        size_t size = (size_t)number_argument(run + 1);
        for (long i = 0, at = number_argument(run + 2); i < number_argument(run + 4);
             i++, at += number_argument(run + 3)) {
            char *buffer = block + (i % 300 == 299);
            if (number_argument(run + 2) < 0)
                CHECK((number_argument(run) ? write(fds[0], buffer, size) : read(fds[0], buffer, size)) ==
                      (ssize_t)size);
            else
                CHECK((number_argument(run) ? pwrite(fds[0], buffer, size, at) : pread(fds[0], buffer, size, at)) ==
                      (ssize_t)size);
            put(fds[1], 3);
        }
    }
    raise(SIGKILL);
}

CASE(sizes)
{
    int fd = create("out");
    char *zeros = mmap(NULL, 16 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; arguments[i]; i++)
        CHECK(pwrite(fd, zeros, (size_t)number_argument(i), 0) == number_argument(i));
}

CASE(common_size_comes_late)
{
    int fd = create("out");
    for (long size = 1; size <= number_argument(0); size++)
        CHECK(pwrite(fd, block, (size_t)size, 0) == size);
    for (int i = 0; i < 1000; i++)
        CHECK(pwrite(fd, block, 8000, 0) == 8000);
}

CASE(every_build)
{
    int flags = (int)unknown(O_RDONLY), fd = open("in", flags), other = openat(AT_FDCWD, "in", flags);
    get(fd, 100);
    CHECK(pread(other, block, unknown(100), 500) == 100);
    FILE *in = open_stream("in", "r"), *out = open_stream("out", "w");
    CHECK(fread(block, 1, unknown(100), in) == 100 && fgets(block, (int)unknown(100), in));
    CHECK(fprintf(out, "%05d", 1) == 5 && printf("%05d", 2) == 5 && fseeko(in, 0, SEEK_END) == 0);
    struct stat status;
    CHECK(stat("in", &status) == 0 && fclose(in) == 0 && fclose(out) == 0);
}

CASE(stats)
{
    struct stat status;
    struct statx extended;
    int fd = open("in", O_RDONLY);
    CHECK(!stat("in", &status) && !lstat("in", &status) && !fstat(fd, &status) && !fstatat(AT_FDCWD, "in", &status, 0));
    CHECK(!statx(AT_FDCWD, "in", 0, STATX_BASIC_STATS, &extended) && stat("missing", &status) && !stat(".", &status));
}

CASE(kernel_copies)
{
    int in = open("in", O_RDONLY), out = create("out"), ends[2];
    CHECK(pipe(ends) == 0 && copy_file_range(in, NULL, out, NULL, 100, 0) == 100 &&
          sendfile(out, in, NULL, 100) == 100);
    CHECK(splice(in, NULL, ends[1], NULL, 100, 0) == 100 && splice(ends[0], NULL, out, NULL, 100, 0) == 100);
    put(out, 10);
    off_t from = 700, to = 2000;
    CHECK(copy_file_range(in, &from, create("far"), &to, 50, 0) == 50);
}

CASE(mapping)
{
    const char *bytes = mmap(NULL, 1000, PROT_READ, MAP_PRIVATE, open("in", O_RDONLY), 0);
    CHECK(bytes != MAP_FAILED && bytes[999] == '\n');
}

CASE(renames)
{
    CHECK(rename("in", "second") == 0 && renameat(AT_FDCWD, "second", AT_FDCWD, "third") == 0);
}

CASE(inherited)
{
    get(0, 100);
    put(1, 100);
    put(9, 100);
}

CASE(append)
{
    put(open("in", O_WRONLY | O_APPEND), 100);
    FILE *stream = open_stream("in", "a");
    CHECK(fwrite(block, 1, 100, stream) == 100 && fclose(stream) == 0);
    int fd = open("in", O_WRONLY);
    CHECK(fcntl(fd, F_SETFL, O_APPEND) == 0 && pwrite(fd, block, 10, 0) == 10);
}

CASE(cursors)
{
    int out = create("out"), first = open("in", O_RDONLY), second = open("in", O_RDONLY), third = open("in", O_RDONLY);
    CHECK(pwrite(out, block, 100, 5000) == 100);
    put(out, 100);
    get(first, 100);
    get(second, 100);
    for (int i = 0; i < 3; i++)
        CHECK(preadv2(third, &(struct iovec){block, 100}, 1, -1, 0) == 100);
    CHECK(pwrite(create("empty"), block, 0, 5000) == 0);
}

CASE(duplicates)
{
    int fd = create("out");
    put(fd, 100);
    CHECK(close(dup(fd)) == 0);
    put(fd, 100);
    put(fcntl(fd, F_DUPFD_CLOEXEC, 20), 100);
}

static void fill_a_pipe_at(int fd)
{
    int ends[2];
    CHECK(syscall(SYS_pipe2, ends, 0) == 0 && (ends[0] == fd || ends[1] == fd));
    put(ends[1], 100);
    get(ends[0], 100);
    CHECK(close(ends[0]) == 0 && close(ends[1]) == 0);
}

CASE(reused_numbers)
{
    int fd = create("out");
    CHECK(close_range((unsigned)fd, ~0u, 0) == 0);
    fill_a_pipe_at(fd);
    FILE *stream = fdopen(fd = create("out"), "w");
    CHECK(stream && fileno(stream) == fd && fclose(stream) == 0);
    fill_a_pipe_at(fd);
    CHECK(syscall(SYS_close, fd = create("out")) == 0);
    fill_a_pipe_at(fd);
    fd = create("out");
    int other = create("other");
    CHECK(dup2(other, fd) == fd && close(fd) == 0 && close(other) == 0);
    fill_a_pipe_at(fd);
    fd = create("out");
    CHECK(dup2(open("/dev/null", O_WRONLY), fd) == fd);
    put(fd, 100);
}

CASE(names)
{
    CHECK(mkdir("d", 0755) == 0 && mkdir("e", 0755) == 0 && symlink("in", "link") == 0);
    const char *const paths[] = {"in", "d/../in", "link", ".//in"};
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++)
        get(open(paths[i], O_RDONLY), 10);
    DIR *folder = opendir("e");
    CHECK(folder);
    put(openat(dirfd(folder), "b", O_WRONLY | O_CREAT, 0644), 1);
    while (readdir(folder))
        continue;
    CHECK(closedir(folder) == 0);

    /* The same words, meaning another file each time. */
    put(create("same"), 1);
    CHECK(chdir("d") == 0);
    put(create("same"), 2);
    CHECK(unlink("same") == 0 && symlink("../e/same", "same") == 0);
    put(create("same"), 4);
}

CASE(nameless_file)
{
    struct stat status;
    umask(0);
    int fd = open(".", O_TMPFILE | O_WRONLY, 0640);
    put(fd, 100);
    CHECK(fstat(fd, &status) == 0 && (status.st_mode & 0777) == 0640);
}

CASE(short_lives)
{
    for (int i = 0; i < 100; i++) {
        char name[16];
        snprintf(name, sizeof name, "t%d", i);
        int fd = create(name);
        CHECK(posix_fallocate(fd, 0, 10) == 0 && (i % 2 ? ftruncate(fd, 5) : truncate(name, 5)) == 0);
        CHECK(close(fd) == 0 && (i % 2 ? unlink(name) : remove(name)) == 0);
    }
    CHECK(close(create("in")) == 0 && unlink("in") == 0);
}

CASE(by_number)
{
    int fd = (int)syscall(SYS_openat, AT_FDCWD, "out", O_RDWR | O_CREAT, 0644);
    CHECK(syscall(SYS_write, fd, block, 100) == 100 && syscall(SYS_pread64, fd, block, 30, 10) == 30);
}

CASE(paced)
{
    int fd = create("out");
    put(fd, 1000);
    usleep(350000);
    put(fd, 24);
}

static void *write_a_share(void *fd)
{
    for (int i = 0; i < 5000; i++)
        put(*(int *)fd, 8);
    return NULL;
}

CASE(threads)
{
    int fd = create("out");
    pthread_t threads[4];
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 4; i++)
            CHECK(pthread_create(&threads[i], NULL, write_a_share, &fd) == 0);
        for (int i = 0; i < 4; i++)
            pthread_join(threads[i], NULL);
    }
}

static void *read_one(void *fd)
{
    get(*(int *)fd, 1);
    return NULL;
}

/* Four reads wait side by side for 0.3 s. */
CASE(overlap)
{
    CHECK(mkfifo("fifo", 0600) == 0);
    int fd = open("fifo", O_RDWR);
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], NULL, read_one, &fd) == 0);
    usleep(300000);
    put(fd, 4);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

/* COUNT files with long names, in folders of 1000, of one byte each. */
CASE(many_files)
{
    for (long i = 0; i < number_argument(0); i++) {
        char name[256];
        int length = snprintf(name, sizeof name, "folder%ld", i / 1000);
        CHECK(i % 1000 || mkdir(name, 0755) == 0);
        snprintf(name + length, sizeof name - (size_t)length, "/%0200ld", i);
        int fd = create(name);
        put(fd, 1);
        CHECK(close(fd) == 0);
    }
}

CASE(many_reads)
{
    int fd = open("in", O_RDONLY);
    for (long i = 0; i < number_argument(0); i++)
        CHECK(pread(fd, block, 10, i % 97 * 10) == 10);
}
