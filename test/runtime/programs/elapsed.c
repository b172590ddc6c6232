/* Programs that measure where their own time goes. Each prints lines of a word and the two ends of an interval. */
#include "cases.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <time.h>

enum { MAX_WORKERS = 8, MAX_INTERVALS = 4096, LARGE = 256 << 10 };

static struct interval {
    const char *what;
    double start, end;
} intervals[MAX_INTERVALS];
static int interval_count;
static char large[LARGE];

static double read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

static void note(const char *what, double start)
{
    double end = now();
    int at = __atomic_fetch_add(&interval_count, 1, __ATOMIC_RELAXED);
    CHECK(at < MAX_INTERVALS);
    intervals[at] = (struct interval){what, start, end};
}

#define TIMED(what, work)     \
    do {                      \
        double start = now(); \
        work;                 \
        note(what, start);    \
    } while (0)

/* One write for each line, as several processes share the pipe. */
static void print_intervals(void)
{
    for (int i = 0; i < interval_count; i++)
        dprintf(STDOUT_FILENO, "%s %.9f %.9f\n", intervals[i].what, intervals[i].start, intervals[i].end);
    interval_count = 0;
}

static void compute(double seconds)
{
    for (double end = read_clock(CLOCK_THREAD_CPUTIME_ID) + seconds; read_clock(CLOCK_THREAD_CPUTIME_ID) < end;)
        ;
}

static int create_own(long number)
{
    char name[32];
    int fd;
    snprintf(name, sizeof name, "out%ld", number);
    TIMED("metadata", fd = create(name));
    return fd;
}

static void write_large(int fd, int count)
{
    for (int i = 0; i < count; i++)
        CHECK(pwrite(fd, large, LARGE, 0) == LARGE);
}

static void in_threads(void *(*work)(void *), long count)
{
    pthread_t threads[MAX_WORKERS];
    for (long i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], NULL, work, (void *)i) == 0);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    print_intervals();
}

CASE(classes)
{
    int fd = create_own(0);
    struct stat status;
    for (int round = 0; round < 10; round++) {
        TIMED("write", write_large(fd, 100));
        TIMED("sync", CHECK(fsync(fd) == 0));
        TIMED("read", for (int i = 0; i < 100; i++) CHECK(pread(fd, large, LARGE, 0) == LARGE));
        TIMED("metadata", for (int i = 0; i < 2000; i++) CHECK(stat(i % 2 ? "out0" : "missing", &status) == i % 2 - 1));
        usleep(5000);
    }
    print_intervals();
}

static void *work_in_pool(void *number)
{
    int fd = create_own((long)number);
    unsigned seed = (unsigned)(long)number;
    for (int round = 0; round < 40; round++) {
        TIMED("write", write_large(fd, 1 + rand_r(&seed) % 60));
        usleep((unsigned)rand_r(&seed) % 10000);
    }
    return NULL;
}

CASE(thread_pool)
{
    in_threads(work_in_pool, 4);
}

static void *take_turns(void *number)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    int fd = create_own((long)number);
    for (int round = 0; round < 30; round++) {
        pthread_mutex_lock(&lock);
        TIMED("write", write_large(fd, 30));
        usleep(500);
        pthread_mutex_unlock(&lock);
    }
    return NULL;
}

CASE(turns)
{
    in_threads(take_turns, 4);
}

static pthread_barrier_t barrier;

static void *keep_step(void *number)
{
    int fd = create_own((long)number);
    for (int round = 0; round < 20; round++) {
        pthread_barrier_wait(&barrier);
        TIMED("write", write_large(fd, 100));
        pthread_barrier_wait(&barrier);
        usleep(5000);
    }
    return NULL;
}

CASE(lockstep)
{
    pthread_barrier_init(&barrier, NULL, 4);
    in_threads(keep_step, 4);
}

CASE(processes_in_turn)
{
    for (int i = 0; i < 60; i++) {
        pid_t child = fork();
        if (!child) {
            int fd = create_own(i % 2);
            TIMED("write", write_large(fd, 30));
            print_intervals();
            _exit(0);
        }
        await_success(child);
    }
}

CASE(process_pool)
{
    for (long i = 0; i < 4; i++) {
        if (!fork()) {
            work_in_pool((void *)i);
            print_intervals();
            _exit(0);
        }
    }
    for (int i = 0, status; i < 4; i++)
        CHECK(wait(&status) > 0 && status == 0);
}

CASE(tiny_calls)
{
    int fd = create_own(0);
    put(fd, 1);
    double cpu = read_clock(CLOCK_THREAD_CPUTIME_ID);
    TIMED("read", for (int i = 0; i < 300000; i++) CHECK(pread(fd, block, 1, 0) == 1));
    dprintf(STDOUT_FILENO, "cpu 0 %.9f\n", read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu);
    usleep(50000);
    print_intervals();
}

/* The argument names the function. Prints the CPU time of its calls too. */
CASE(stream_calls)
{
    FILE *stream = open_stream("out0", "w");
    double cpu = read_clock(CLOCK_THREAD_CPUTIME_ID), start = now();
    if (strcmp(arguments[0], "fprintf") == 0)
        for (int i = 0; i < 400000; i++)
            fprintf(stream, "%d %.3f\n", i, i * 0.37);
    else
        for (int i = 0; i < 2000000; i++)
            fwrite(block, 1, unknown(8), stream);
    CHECK(fflush(stream) == 0);
    note("write", start);
    printf("cpu 0 %.9f\n", read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu);
    usleep(50000);
    print_intervals();
}

/* Goes on as the case that the arguments name, if there are any. */
CASE(write_compute_sleep)
{
    int fd = create_own(0);
    for (int round = 0; round < 5; round++) {
        TIMED("write", write_large(fd, 500));
        TIMED("compute", compute(0.02));
        TIMED("sleep", usleep(20000));
    }
    print_intervals();
    if (arguments[0])
        CHECK(execv("/proc/self/exe", arguments - 1) == 0);
}

CASE(compute_and_die)
{
    compute(0.2);
    usleep(100000);
    raise(SIGKILL);
}

/* The argument says how the child ends. */
CASE(compute_in_fork)
{
    const char *how = arguments[0];
    if (strcmp(how, "unawaited") == 0)
        signal(SIGCHLD, SIG_IGN);
    if (!fork()) {
        compute(strcmp(how, "brief") ? 0.1 : 0);
        if (strcmp(how, "writing") == 0)
            put(create("result"), 1);
        if (strcmp(how, "killed") == 0)
            raise(SIGKILL);
        _exit(0);
    }
    wait(NULL);
    usleep(100000);
}

static void stat_in_handler(int number __attribute__((unused)))
{
    struct stat status;
    CHECK(stat(".", &status) == 0);
}

static void *wait_for_lock(void *alternate_stack)
{
    CHECK(sigaltstack(alternate_stack, NULL) == 0);
    TIMED("metadata", CHECK(flock(open("lock", O_RDWR), LOCK_EX) == 0));
    return NULL;
}

/* The handler's stack is a part of the first thread's, and so lies above that of the thread which it interrupts. */
CASE(handler_on_higher_stack)
{
    char memory[1 << 16];
    pthread_t thread;
    int fd;
    TIMED("metadata", CHECK(flock(fd = create("lock"), LOCK_EX) == 0));
    struct sigaction action = {.sa_handler = stat_in_handler, .sa_flags = SA_ONSTACK | SA_RESTART};
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0);
    stack_t alternate = {.ss_sp = memory, .ss_size = sizeof memory};
    CHECK(pthread_create(&thread, NULL, wait_for_lock, &alternate) == 0);
    for (int i = 0; i < 10; i++)
        CHECK(usleep(20000) == 0 && pthread_kill(thread, SIGUSR1) == 0);
    TIMED("metadata", CHECK(close(fd) == 0));
    CHECK(pthread_join(thread, NULL) == 0);
    print_intervals();
}

static void *compute_in_thread(void *unused)
{
    compute(0.1);
    return unused;
}

CASE(parallel_compute)
{
    in_threads(compute_in_thread, 4);
}

/* The seconds for which the kernel has kept this thread waiting for a CPU. */
static double cpu_wait(void)
{
    double nanoseconds;
    FILE *counts = open_stream("/proc/thread-self/schedstat", "r");
    CHECK(fscanf(counts, "%*f %lf", &nanoseconds) == 1 && fclose(counts) == 0);
    return nanoseconds / 1e9;
}

/* All are bound to one CPU by the test, so each waits while the others compute. */
CASE(crowd)
{
    for (int i = 0; i < 3; i++) {
        if (!fork()) {
            create_own(i);
            double before = cpu_wait();
            TIMED("compute_and_sleep", (compute(0.05), usleep(50000)));
            dprintf(STDOUT_FILENO, "waited %.9f %.9f\n", before, cpu_wait());
            print_intervals();
            exit(0);
        }
    }
    while (wait(NULL) > 0)
        ;
}

static void say_ready(void)
{
    dprintf(STDOUT_FILENO, "%d\n", getpid());
}

static void write_in_handler(int number)
{
    put(create("handled"), (size_t)number);
    say_ready();
}

static sigjmp_buf escape;

static void jump_out(int number)
{
    siglongjmp(escape, number);
}

static void *read_pipe(void *unused)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    get(ends[0], 1);
    return unused;
}

/* Prints its pid and blocks for good, in the way that the argument names. */
CASE(hang)
{
    const char *how = arguments[0];
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = write_in_handler, .sa_flags = SA_RESTART}, NULL) == 0);
    signal(SIGUSR2, jump_out);
    mkfifo("fifo", 0600);
    int fd = strcmp(how, "open") ? open("fifo", O_RDWR) : -1;
    if (sigsetjmp(escape, 1)) {
        say_ready();
        for (;;)
            pause();
    }
    if (strcmp(how, "child") == 0 && fork())
        wait(NULL);
    say_ready();
    if (strcmp(how, "open") == 0)
        open("fifo", O_RDONLY);
    if (strcmp(how, "pipe") == 0)
        read_pipe(NULL);
    if (strcmp(how, "threads") == 0)
        in_threads(read_pipe, 3);
    if (strcmp(how, "fgets") == 0)
        CHECK(fgets(block, 100, fdopen(fd, "r")));
    for (FILE *stream = strcmp(how, "fprintf") == 0 ? fdopen(fd, "w") : NULL; stream;)
        fprintf(stream, "%d\n", fd);
    get(fd, 1);
}

/* Another process holds a lease on the file, so its open blocks as it would on a stuck file system. */
CASE(hang_on_lease)
{
    close(create("leased"));
    signal(SIGIO, SIG_IGN);
    CHECK(fcntl(open("leased", O_RDONLY), F_SETLEASE, F_RDLCK) == 0);
    if (fork())
        wait(NULL);
    say_ready();
    open("leased", O_WRONLY);
}

static void stop_forever(int number)
{
    signal(number, SIG_DFL);
    say_ready();
    for (;;)
        pause();
}

/* The write earns a signal whose handler never returns, so it stays in flight on a regular file. */
CASE(hang_in_write)
{
    int fd = create("out");
    put(fd, 10);
    CHECK(sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = stop_forever}, NULL) == 0);
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 30, 1 << 30}) == 0);
    CHECK(pwrite(fd, block, 1, 1 << 30) == 1);
}
