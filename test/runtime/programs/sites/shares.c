/* Calls from several places. It prints what each place did by its own account: name, calls, bytes and seconds. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define SEPARATE static __attribute__((noinline, noclone))

struct account {
    const char *name;
    long calls, bytes;
    double seconds;
};

static __thread struct account first_account = {"first"}, second_account = {"second"};
static char data[64 << 20];
static int fd;
static FILE *stream;
static __thread volatile int sink;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

SEPARATE void helper(struct account *account, size_t size)
{
    double start = now();
    account->bytes += stream ? (long)fwrite(data, 1, size, stream) : pwrite(fd, data, size, 0); /* the transfer */
    account->seconds += now() - start;
    account->calls++;
}

/* The two have frames of one size, so `helper` has the same return address and stack pointer under both. */
SEPARATE int first(size_t size)
{
    helper(&first_account, size); /* from first */
    return ++sink;
}

SEPARATE int second(size_t size)
{
    helper(&second_account, size); /* from second */
    return --sink;
}

static void print_accounts(void)
{
    for (const struct account *account = &first_account; account;
         account = account == &first_account ? &second_account : NULL)
        printf("%s %ld %ld %f\n", account->name, account->calls, account->bytes, account->seconds);
}

static void *take_turns(void *rounds)
{
    for (long i = 0; i < (long)rounds; i++) {
        first(16);
        first(16);
        first(16);
        second(144);
    }
    print_accounts();
    return NULL;
}

static inline __attribute__((always_inline)) void inlined(void)
{
    if (write(fd, data, 5) != 5) /* in inlined */
        abort();
}

SEPARATE int outer(void)
{
    inlined(); /* in outer */
    return 0;
}

SEPARATE int search(void)
{
    struct stat status;
    return stat("missing/file", &status) + 1; /* the search */
}

/* Each value of `path` leads through other frames. */
SEPARATE int turn_left(unsigned path, int depth);
SEPARATE int turn_right(unsigned path, int depth);

static inline __attribute__((always_inline)) int branch(unsigned path, int depth)
{
    return !depth ? (int)pwrite(fd, data, 1, 0) : (path & 1 ? turn_left : turn_right)(path >> 1, depth - 1);
}

SEPARATE int turn_left(unsigned path, int depth)
{
    return branch(path, depth) + ++sink;
}

SEPARATE int turn_right(unsigned path, int depth)
{
    return branch(path, depth) + --sink;
}

SEPARATE int write_file(int number)
{
    char name[32];
    snprintf(name, sizeof name, "part-%d.dat", number);
    int file = open(name, O_WRONLY | O_CREAT, 0600);
    return (int)write(file, data, 10) + close(file); /* each file */
}

int main(int argc, char **argv)
{
    const char *mode = argv[1];
    long count = argc > 2 ? atol(argv[2]) : 0;
    fd = open("out.dat", O_WRONLY | O_CREAT, 0600); /* the open */
    stream = strcmp(mode, "stream") == 0 ? fdopen(fd, "w") : NULL;
    if (strcmp(mode, "plain") == 0) {
        first(100); /* main to first */
        outer();
        search();  /* main to search */
        fsync(fd); /* the sync */
    } else if (strcmp(mode, "periodic") == 0 || stream) {
        take_turns((void *)count);
    } else if (strcmp(mode, "threads") == 0) {
        pthread_t threads[3];
        for (int i = 0; i < 3; i++)
            pthread_create(&threads[i], NULL, take_turns, (void *)count);
        for (int i = 0; i < 3; i++)
            pthread_join(threads[i], NULL);
    } else if (strcmp(mode, "phases") == 0) {
        for (long i = 0; i < count; i++)
            i < count * 7 / 10 ? first(8) : second(8);
        print_accounts();
    } else if (strcmp(mode, "one-slow") == 0) {
        for (long i = 0; i < count; i++)
            i == count * 7 / 10 ? second(sizeof data) : first(1);
        print_accounts();
    } else if (strcmp(mode, "stacks") == 0) {
        for (unsigned path = 0; path < count; path++)
            turn_left(path * 40503, 24);
    } else if (strcmp(mode, "files") == 0) {
        for (int i = 0; i < count; i++)
            write_file(i);
    } else if (strcmp(mode, "endless") == 0) {
        for (long i = 0;; i++) {
            first(1);
            if (i == count)
                write(STDOUT_FILENO, "ready\n", 6);
        }
    }
    return 0;
}
