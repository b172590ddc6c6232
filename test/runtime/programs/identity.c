/* Descriptors and paths that come to mean another file, for test_identity.py. */
#include "cases.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>

/* libc's own function, which no preloaded library hides. */
#define UNSEEN(name) ((typeof(&name))dlsym(dlopen("libc.so.6", RTLD_NOW), #name))

/* Longer than file times lag the clock, so that the runtime trusts a file's status. */
static void let_files_settle(void)
{
    usleep(40000);
}

CASE(reopened_unseen)
{
    int fd = create("first");
    for (long i = 0; i < number_argument(0); i++)
        put(fd, 10);
    CHECK(UNSEEN(close)(fd) == 0 && UNSEEN(open)("second", O_WRONLY | O_CREAT, 0644) == fd);
    for (long i = 0; i < number_argument(0); i++)
        put(fd, 500);
}

CASE(pipe_replaced_unseen)
{
    int fds[2];
    CHECK(pipe(fds) == 0);
    put(fds[1], 10);
    CHECK(UNSEEN(dup2)(create("second"), fds[1]) == fds[1]);
    put(fds[1], 500);
}

CASE(stream_reopened_unseen)
{
    FILE *stream = open_stream("first", "w");
    CHECK(fwrite(block, 1, 10, stream) == 10 && UNSEEN(freopen)("second", "w", stream) == stream);
    CHECK(fwrite(block, 1, 500, stream) == 500 && fclose(stream) == 0);
}

CASE(renamed_while_open)
{
    int fd = create("first");
    put(fd, 10);
    CHECK(UNSEEN(rename)("first", "second") == 0);
    let_files_settle();
    put(fd, 500);
}

static int shared_number;
static pthread_barrier_t both_ready;

static void *write_in_own_table(void *how)
{
    if (strcmp(how, "unshare") == 0)
        CHECK(unshare(CLONE_FILES) == 0 && close(shared_number) == 0);
    else
        CHECK(syscall(SYS_unshare, CLONE_FILES) == 0 && close(shared_number) == 0);
    CHECK(create("second") == shared_number);
    pthread_barrier_wait(&both_ready);
    for (int i = 0; i < 1000; i++)
        put(shared_number, 500);
    return NULL;
}

CASE(private_table)
{
    pthread_t thread;
    put(shared_number = create("first"), 10);
    pthread_barrier_init(&both_ready, NULL, 2);
    CHECK(pthread_create(&thread, NULL, write_in_own_table, arguments[0]) == 0);
    pthread_barrier_wait(&both_ready);
    for (int i = 1; i < 1000; i++)
        put(shared_number, 10);
    pthread_join(thread, NULL);
}

static void read_all_of(const char *path, const char *how)
{
    struct stat status;
    int fd = open(path, O_RDONLY);
    CHECK(fd >= 0 && (strcmp(how, "fstat") != 0 || fstat(fd, &status) == 0));
    CHECK(strcmp(how, "close") == 0 || read(fd, block, sizeof block) > 0);
    CHECK(close(fd) == 0 && stat(path, &status) == 0);
}

/* `path` has 10 bytes, and is used before and after it is turned into a link to `target`. */
CASE(becomes_link)
{
    let_files_settle();
    read_all_of("path", arguments[1]);
    if (strcmp(arguments[0], "moved") == 0)
        CHECK(UNSEEN(rename)("path", "target") == 0);
    else
        CHECK(UNSEEN(unlink)("path") == 0);
    CHECK(UNSEEN(symlink)("target", "path") == 0);
    read_all_of("path", arguments[1]);
}

/* The same relative path leads to another file in each folder. */
CASE(same_path_elsewhere)
{
    let_files_settle();
    for (int round = 0; round < 2; round++) {
        for (const char *folder = "ab"; *folder; folder++) {
            CHECK(UNSEEN(chdir)((char[]){*folder, '\0'}) == 0);
            read_all_of("data", "fstat");
            CHECK(UNSEEN(chdir)("..") == 0);
        }
    }
}

CASE(write_to)
{
    int fd = open(arguments[0], O_WRONLY | O_CREAT, 0644);
    for (int i = 0; i < 16; i++)
        put(fd, 4096);
    CHECK(close(fd) == 0);
}

CASE(child_writes_to)
{
    int fd = open(arguments[0], O_WRONLY | O_CREAT, 0644);
    put(fd, 100);
    pid_t child = fork();
    if (!child) {
        put(fd, 500);
        _exit(0);
    }
    await_success(child);
}

/* The second open finds the path in the cache, and the name is gone before the descriptor is first used. */
CASE(loses_name_after_open)
{
    CHECK(link("path", "other") == 0);
    let_files_settle();
    read_all_of("path", "close");
    int fd = open("path", O_RDONLY);
    CHECK((strcmp(arguments[0], "rename") == 0 ? rename("path", "moved") : unlink("path")) == 0);
    get(fd, 10);
}

/* Calls with pauses between them use up the budget of checks before the descriptor is replaced. */
CASE(reopened_unseen_late)
{
    typeof(&dup2) replace = UNSEEN(dup2);
    int fd = create("first"), second = create("second");
    for (int i = 0; i < 100; i++) {
        usleep(10);
        put(fd, 10);
    }
    CHECK((strcmp(arguments[0], "looked_up_late") == 0 ? UNSEEN(dup2) : replace)(second, fd) == fd);
    put(fd, 500);
    CHECK(close(fd) == 0);
}

static void *read_from_fifo(void *reader)
{
    __atomic_store_n((long *)reader, syscall(SYS_gettid), __ATOMIC_RELEASE);
    get(shared_number, 100);
    return NULL;
}

static void await_read_by(const long *reader)
{
    for (long call = -1; call != SYS_read; usleep(1000)) {
        char path[64];
        snprintf(path, sizeof path, "/proc/self/task/%ld/syscall", __atomic_load_n(reader, __ATOMIC_ACQUIRE));
        FILE *state = fopen(path, "r");
        if (state && fscanf(state, "%ld", &call) != 1)
            call = -1;
        CHECK(!state || fclose(state) == 0);
    }
}

CASE(closed_under_a_blocked_read)
{
    pthread_t thread;
    long reader = 0;
    CHECK(mkfifo("fifo", 0600) == 0);
    int writer = open("fifo", O_RDWR);
    shared_number = open("fifo", O_RDONLY);
    CHECK(pthread_create(&thread, NULL, read_from_fifo, &reader) == 0);
    await_read_by(&reader);
    CHECK(close(shared_number) == 0 && create("second") == shared_number);
    put(writer, 100);
    pthread_join(thread, NULL);
    put(shared_number, 10);
}

static int write_own_files(void *who)
{
    for (int i = 0; i < 1500; i++) {
        int fd = open((char[]){*(char *)who, (char)('a' + i % 26), '\0'}, O_WRONLY | O_CREAT | O_APPEND, 0644);
        if (fd < 0 || write(fd, "x", 1) != 1 || close(fd))
            return 1;
    }
    return 0;
}

/* The children have no thread-local data of their own. The argument gives further flags. */
CASE(clone_sharing_memory)
{
    static char stacks[2][256 << 10] __attribute__((aligned(16)));
    int flags = CLONE_VM | SIGCHLD | (int)number_argument(0);
    pid_t a = clone(write_own_files, stacks[0] + sizeof *stacks, flags, "a");
    pid_t b = clone(write_own_files, stacks[1] + sizeof *stacks, flags, "b");
    CHECK(write_own_files("c") == 0);
    await_success(a);
    await_success(b);
}
