/* Calls that fail or move no data, and mappings. */
#include "cases.h"

#include <dirent.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <time.h>
#include <utime.h>

#define FAILS(call, error) CHECK((errno = 0, (call)) && errno == (error))

enum { MIB = 1 << 20 };

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

CASE(failures)
{
    struct stat status;
    struct statx extended;
    struct statvfs system;
    struct dirent **list;
    char text[PATH_MAX];
    int folder = open("lib", O_RDONLY);
    FAILS(open("lib/first", O_RDONLY) < 0, ENOENT);
    FAILS(openat(folder, "first", O_RDONLY) < 0, ENOENT);
    FAILS(!fopen("./lib//second", "r"), ENOENT);
    FAILS(!opendir("lib/third/"), ENOENT);
    FAILS(scandir("lib/x", &list, NULL, NULL) < 0, ENOENT);
    FAILS(syscall(SYS_openat, AT_FDCWD, "lib/x", O_RDONLY) < 0, ENOENT);

    FAILS(stat("lib/x", &status), ENOENT);
    FAILS(lstat("lib/../lib/x", &status), ENOENT);
    FAILS(fstatat(folder, "x", &status, 0), ENOENT);
    FAILS(statx(folder, "x", 0, STATX_SIZE, &extended), ENOENT);
    FAILS(access("lib/x", F_OK), ENOENT);
    FAILS(faccessat(folder, "x", F_OK, 0), ENOENT);
    FAILS(readlink("lib/x", text, sizeof text) < 0, ENOENT);
    FAILS(!realpath("lib/x", text), ENOENT);
    FAILS(statvfs("lib/x", &system), ENOENT);
    FAILS(getxattr("lib/x", "user.a", text, 1) < 0, ENOENT);

    FAILS(unlink("lib/x"), ENOENT);
    FAILS(rename("lib/x", "y"), ENOENT);
    FAILS(link("lib/x", "y"), ENOENT);
    FAILS(chmod("lib/x", 0), ENOENT);
    FAILS(truncate("lib/x", 0), ENOENT);
    FAILS(mkdir("lib", 0755), EEXIST);
    FAILS(stat("no/such/folder/x", &status), ENOENT);
    FAILS(stat("/usr/lib/no such file", &status), ENOENT);
}

CASE(bad_paths)
{
    struct stat status;
    char *unreadable = mmap(NULL, 2 * PATH_MAX, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *endless;
    endless = memset(unreadable, 'a', PATH_MAX);
    CHECK(munmap(unreadable += PATH_MAX, PATH_MAX) == 0);
    FAILS(stat(unreadable, &status), EFAULT);
    FAILS(open(unreadable, O_RDONLY) < 0, EFAULT);
    FAILS(creat(unreadable, 0644) < 0, EFAULT);
    CHECK(utimensat(AT_FDCWD, unreadable, (struct timespec[]){{0, UTIME_OMIT}, {0, UTIME_OMIT}}, 0) == 0);
    FAILS(faccessat(AT_FDCWD, unreadable, 0x7000, 0), EINVAL);
    FAILS(readlink(unreadable, block, unknown(0)) < 0, EINVAL);
    FAILS(stat(endless, &status), ENAMETOOLONG);
    FAILS(syscall(SYS_statx, 0, NULL, 0, 0, NULL), EFAULT);
    FAILS(fstat(-1, &status), EBADF);
}

CASE(successes)
{
    struct stat status;
    struct statvfs system;
    char text[PATH_MAX];
    CHECK(symlink("f", "lib/soft") == 0 && link("lib/f", "lib/hard") == 0 && mkfifo("lib/fifo", 0600) == 0);
    CHECK(stat("lib/.", &status) == 0 && lstat("lib/soft", &status) == 0);
    CHECK(access("lib/f", R_OK) == 0);
    CHECK(readlink("lib/soft", text, sizeof text) == 1 && realpath("lib/soft", text));
    FAILS(readlink("lib/f", text, sizeof text) < 0, EINVAL);
    CHECK(!chmod("lib/f", 0600) && !chown("lib/f", -1, -1) && !utime("lib/f", NULL) && !statvfs("lib/f", &system));
    CHECK(listxattr("lib/f", text, sizeof text) >= 0);
    int fd = create("out");
    CHECK(!fchmod(fd, 0600) && !futimens(fd, NULL) && !fstatvfs(fd, &system));
}

static void *search(void *first)
{
    char path[64];
    for (long i = (long)first; i < number_argument(0); i += 2) {
        sprintf(path, "d%ld/x", i);
        CHECK(access(path, F_OK));
    }
    return NULL;
}

/* The second argument is a signal to end by, or 0. */
CASE(many_folders)
{
    pthread_t other;
    CHECK(pthread_create(&other, NULL, search, (void *)1) == 0);
    search(NULL);
    CHECK(pthread_join(other, NULL) == 0 && access("/usr/lib/none/x", F_OK));
    raise((int)number_argument(1));
}

/* The kernel lists a process that waits for a lock after an arrow. */
static bool waits_for_lock(pid_t pid)
{
    bool waits = false;
    FILE *locks = open_stream("/proc/locks", "r");
    for (int waiter; !waits && fgets(block, sizeof block, locks);)
        waits = sscanf(block, "%*d: -> POSIX %*s %*s %d", &waiter) == 1 && waiter == pid;
    fclose(locks);
    return waits;
}

/* The parent waits for the lock for at least 0.2 s. It prints how long all its calls on locks took. */
CASE(locks)
{
    int fd = create("out"), ready[2];
    struct flock all = {.l_type = F_WRLCK};
    CHECK(pipe(ready) == 0);
    pid_t child = fork();
    if (!child) {
        CHECK(lockf(fd, F_LOCK, 0) == 0 && write(ready[1], "", 1) == 1);
        while (!waits_for_lock(getppid()))
            usleep(1000);
        usleep(200000);
        _exit(0);
    }
    get(ready[0], 1);
    double start = now();
    CHECK(fcntl(fd, F_SETLKW, &all) == 0);
    CHECK(flock(fd, LOCK_EX) == 0 && fcntl(fd, F_GETLK, &all) == 0 && fcntl(fd, F_GETFD) == 0);
    FAILS(flock(open("out", O_RDONLY), LOCK_EX | LOCK_NB), EWOULDBLOCK);
    printf("%f\n", now() - start);
    await_success(child);
}

static char *map(const char *path, size_t size, int protection)
{
    int fd = create(path);
    char *bytes = ftruncate(fd, (off_t)size) ? MAP_FAILED : mmap(NULL, size, protection, MAP_SHARED, fd, 0);
    CHECK(bytes != MAP_FAILED && close(fd) == 0);
    return bytes;
}

CASE(mappings)
{
    char *bytes = memset(map("half", 16 * MIB, PROT_READ | PROT_WRITE), 1, 8 * MIB);
    CHECK(msync(bytes + MIB, MIB, MS_SYNC) == 0);
    CHECK(munmap(bytes, 4 * MIB) == 0 && munmap(bytes + 4 * MIB, 12 * MIB) == 0);
    CHECK(munmap(map("untouched", (size_t)64 << 30, PROT_READ), (size_t)64 << 30) == 0);
    CHECK(munmap(map("small", 4096, PROT_READ), 4096) == 0);
    bytes = map("grown", 4096, PROT_READ | PROT_WRITE);
    CHECK(truncate("grown", MIB) == 0 && (bytes = mremap(bytes, 4096, MIB, MREMAP_MAYMOVE)) != MAP_FAILED);
    CHECK(msync(memset(bytes, 1, MIB), MIB, MS_SYNC) == 0);
}

CASE(unnamed_file)
{
    char path[64];
    int fd = open(".", O_TMPFILE | O_WRONLY, 0644);
    put(fd, 1000);
    sprintf(path, "/proc/self/fd/%d", fd);
    CHECK(linkat(AT_FDCWD, path, AT_FDCWD, "out", AT_SYMLINK_FOLLOW) == 0);
}

CASE(exchange)
{
    put(create("other"), 1000);
    put(create("out"), 7);
    CHECK(renameat2(AT_FDCWD, "other", AT_FDCWD, "out", RENAME_EXCHANGE) == 0);
}

/* The target fills the buffer, which has no NUL then and is the last that can be read. */
CASE(link_into_its_path)
{
    size_t page = (size_t)getpagesize();
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0 && symlink("else/where", "lib/l") == 0);
    char *path = memcpy(pages + page - 8, "lib/l", sizeof "lib/l"), *volatile same = path;
    CHECK(readlink(path, same, 8) == 8 && memcmp(path, "else/whe", 8) == 0);
}
