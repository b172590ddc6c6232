/* What must go on as if no profiler were there. */
#include "cases.h"

#include <dlfcn.h>
#include <fenv.h>
#include <malloc.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>

static volatile sig_atomic_t signals;
static int shared_fd;
static sigjmp_buf escape;

static void start_timer(void (*handler)(int))
{
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL) == 0);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL) == 0);
}

static void stop_timer(void)
{
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL) == 0);
}

static void write_in_handler(int number __attribute__((unused)))
{
    int fd = open("handler", O_WRONLY | O_CREAT | O_APPEND, 0644);
    put(fd, 1);
    close(fd);
    put(shared_fd, 1);
    signals++;
}

CASE(signal_handlers)
{
    shared_fd = create("out");
    FILE *stream = open_stream("stream", "w");
    start_timer(write_in_handler);
    while (signals < 500) {
        put(shared_fd, 1);
        for (int i = 0; i < 5; i++)
            CHECK(fputc('x', stream) == 'x');
    }
    stop_timer();
}

static void jump_out(int number __attribute__((unused)))
{
    signals++;
    siglongjmp(escape, 1);
}

CASE(long_jumps)
{
    shared_fd = open("in", O_RDONLY);
    if (!sigsetjmp(escape, 1))
        start_timer(jump_out);
    while (signals < 1000)
        CHECK(pread(shared_fd, block, 10, 0) == 10);
    stop_timer();
    put(create("out"), 100);
}

static void open_on_small_stack(int number __attribute__((unused)))
{
    struct stat status;
    put(create("out"), 100);
    CHECK(stat("in", &status) == 0);
    _exit(0);
}

/* The stack has 3 KiB beyond what the kernel needs, and a page below it that faults. */
CASE(small_stack)
{
    size_t size = (size_t)sysconf(_SC_MINSIGSTKSZ) + 3072, page = (size_t)getpagesize();
    char *memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(memory, page, PROT_NONE) == 0 &&
          sigaltstack(&(stack_t){.ss_sp = memory + page, .ss_size = size}, NULL) == 0);
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = open_on_small_stack, .sa_flags = SA_ONSTACK}, NULL) ==
          0);
    raise(SIGUSR1);
}

static void *stay_busy(void *unused __attribute__((unused)))
{
    for (long i = 0;; i++) {
        char name[32];
        snprintf(name, sizeof name, "busy%ld", i % 300);
        int fd = create(name);
        put(fd, 1);
        close(fd);
    }
}

CASE(forks_beside_threads)
{
    pthread_t thread;
    for (int i = 0; i < 2; i++)
        CHECK(pthread_create(&thread, NULL, stay_busy, NULL) == 0);
    int fd = create("out");
    for (int i = 0; i < 40; i++) {
        pid_t child = fork();
        if (!child) {
            put(fd, 10);
            _exit(0);
        }
        await_success(child);
    }
}

static void *wait_in_read(void *stream)
{
    CHECK(!(stream ? fgets(block, 10, stream) != NULL : read(shared_fd, block, 1) >= 0));
    return NULL;
}

CASE(cancellation)
{
    CHECK(mkfifo("fifo", 0600) == 0);
    FILE *stream = fdopen(shared_fd = open("fifo", O_RDWR), "r");
    put(shared_fd, 1);
    CHECK(stream && fgetc(stream) != EOF);
    for (int i = 0; i < 4; i++) {
        pthread_t thread;
        void *result;
        CHECK(pthread_create(&thread, NULL, wait_in_read, i % 2 ? stream : NULL) == 0);
        usleep(20000);
        CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
    }
    put(shared_fd, 1);
    CHECK(fgetc(stream) != EOF);
}

#define KEEPS_ERRNO(condition) (errno = EDOM, CHECK((condition) && errno == EDOM))

CASE(errno_and_dlerror)
{
    struct stat status;
    int ends[2], fd;
    CHECK(!dlopen("/no/such/library.so", RTLD_NOW));
    KEEPS_ERRNO((fd = open("out", O_RDWR | O_CREAT | O_APPEND, 0644)) >= 0 && write(fd, block, 1) == 1);
    KEEPS_ERRNO(stat("in", &status) == 0 && rename("out", "moved") == 0 && unlink("moved") == 0);
    KEEPS_ERRNO(pipe(ends) == 0 && write(ends[1], block, 1) == 1 && close(dup(ends[0])) == 0);
    CHECK(write(99, block, 1) == -1 && errno == EBADF && open("missing/x", O_RDONLY) == -1 && errno == ENOENT);
    const char *message = dlerror();
    CHECK(message && strstr(message, "/no/such/library.so"));
}

CASE(closes_everything)
{
    int first = create("out");
    CHECK(first == 3);
    put(first, 100);
    for (int fd = 0; fd < 1024; fd++)
        close(fd);
    CHECK(open("out", O_WRONLY | O_APPEND) == 0);
    for (int i = 0; i < 20000; i++)
        put(0, 1);
    CHECK(dup(0) == 1);
}

CASE(has_no_descriptor_left)
{
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){4, 1024}) == 0);
    for (int i = 0; i < 200; i++) {
        char name[16];
        snprintf(name, sizeof name, "f%d", i);
        int fd = create(name);
        put(fd, 1);
        CHECK(i == 199 || close(fd) == 0);
    }
}

static void note_signal(int number __attribute__((unused)))
{
    put(STDOUT_FILENO, 1);
}

CASE(watches_children)
{
    CHECK(sigaction(SIGCHLD, &(struct sigaction){.sa_handler = note_signal}, NULL) == 0);
    CHECK(wait(NULL) == -1 && errno == ECHILD);
}

static void *load_and_unload(void *name)
{
    for (;;) {
        void *library = dlopen(name, RTLD_NOW);
        CHECK(library && dlclose(library) == 0);
    }
}

static void *do_nothing(void *unused)
{
    return unused;
}

/* Freed memory is overwritten, so following an entry that has left the loader's list is a crash. */
CASE(starts_threads_beside_unloading)
{
    pthread_t thread;
    CHECK(mallopt(M_PERTURB, 0x5a) && pthread_create(&thread, NULL, load_and_unload, arguments[0]) == 0);
    for (int i = 0; i < 20000; i++)
        CHECK(pthread_create(&thread, NULL, do_nothing, NULL) == 0 && pthread_join(thread, NULL) == 0);
    put(create("out"), 1);
    _exit(0);
}

/* As the memory hooks of MPI libraries look for the code that they overwrite. */
CASE(looks_for_memory_functions)
{
    static const char *const names[] = {"mmap", "mmap64", "munmap", "mremap"};
    void *libc = dlopen("libc.so.6", RTLD_NOW);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        CHECK(dlsym(RTLD_DEFAULT, names[i]) == dlsym(libc, names[i]) &&
              dlsym(RTLD_NEXT, names[i]) == dlsym(libc, names[i]));
    CHECK(mmap(NULL, 1, PROT_READ, MAP_PRIVATE, open("in", O_RDONLY), 0) != MAP_FAILED);
}

static void *use_files_without_rounding(void *unused)
{
    feclearexcept(FE_ALL_EXCEPT);
    int fd = open("out", O_WRONLY | O_CREAT | O_APPEND, 0644);
    FILE *stream = open_stream("stream", "a");
    for (int i = 0; i < 30000; i++) {
        put(fd, 1);
        CHECK(fwrite(block, 1, unknown(9), stream) == 9 && (i % 3000 || usleep(10000) == 0));
    }
    CHECK(fclose(stream) == 0 && !fetestexcept(FE_ALL_EXCEPT));
    return unused;
}

/* With an argument, every floating-point exception is a trap, where the CPU can do that. */
CASE(keeps_floating_point_flags)
{
    pthread_t thread;
    if (arguments[0])
        feenableexcept(FE_ALL_EXCEPT);
    CHECK(pthread_create(&thread, NULL, use_files_without_rounding, NULL) == 0 && pthread_join(thread, NULL) == 0);
    pid_t child = fork();
    use_files_without_rounding(NULL);
    if (child)
        await_success(child);
}
