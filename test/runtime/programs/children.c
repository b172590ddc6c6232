/* Cases for the spool: many processes, and processes that lose access to it. Each child appends 10 bytes to "out". */
#include "cases.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

enum { NOBODY = 65534, THREADS = 4 };

static void append(const char *path)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0666);
    put(fd, 10);
    close(fd);
}

static void *write_in_thread(void *barrier)
{
    append("threads");
    pthread_barrier_wait(barrier);
    return NULL;
}

static void run_threads(void)
{
    pthread_t threads[THREADS];
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, write_in_thread, &barrier) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static pid_t start_child(const char *how)
{
    pid_t child = fork();
    CHECK(child >= 0);
    if (child)
        return child;
    append("out");
    if (strcmp(how, "kill") == 0)
        raise(SIGKILL);
    if (strcmp(how, "exec") == 0)
        execl("/bin/true", "true", NULL);
    if (strcmp(how, "threads") == 0)
        run_threads();
    _exit(0);
}

/* COUNT HOW: one after another. They exit, or else "kill", "exec", start "threads" or stay a "zombie". */
CASE(in_turn)
{
    for (long i = number_argument(0); i--;) {
        siginfo_t info;
        CHECK(waitid(P_PID, start_child(arguments[1]), &info,
                     WEXITED | (strcmp(arguments[1], "zombie") == 0 ? WNOWAIT : 0)) == 0);
    }
}

/* COUNT: all are alive at the same time. */
CASE(at_once)
{
    int gate[2], ready[2];
    CHECK(pipe(gate) == 0 && pipe(ready) == 0);
    for (long i = number_argument(0); i--;) {
        if (fork() == 0) {
            close(gate[1]);
            append("out");
            put(ready[1], 1);
            _exit((int)read(gate[0], block, 1));
        }
        get(ready[0], 1);
    }
    close(gate[1]);
    while (wait(NULL) > 0)
        continue;
}

/* COUNT: every other child is killed, each a little later, while it archives its elder and takes over the room. */
CASE(killed_while_starting)
{
    for (long i = 0; i < number_argument(0); i++) {
        await_success(start_child("exit"));
        pid_t victim = fork();
        if (victim == 0) {
            timer_t timer;
            CHECK(timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_signo = SIGKILL}, &timer) == 0);
            timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1 + i * 300}, NULL);
            for (;;)
                close(open("in", O_RDONLY));
        }
        CHECK(waitpid(victim, NULL, 0) == victim);
    }
}

static void create_files(long count)
{
    char path[32];
    for (long i = 0; i < count; i++) {
        sprintf(path, "file%ld", i);
        append(path);
        CHECK(unlink(path) == 0);
    }
}

/* COUNT HOW: each file is written and removed, and may be "mapped" or "renamed" in between. */
CASE(closed_files)
{
    for (int i = 0; i < number_argument(0); i++) {
        char old[32], new[32];
        sprintf(old, "old%05d", i);
        sprintf(new, strcmp(arguments[1], "renamed") == 0 ? "new%05d" : "old%05d", i);
        int fd = open(old, O_RDWR | O_CREAT, 0644);
        put(fd, 10);
        if (strcmp(arguments[1], "mapped") == 0)
            CHECK(munmap(mmap(NULL, 10, PROT_WRITE, MAP_SHARED, fd, 0), 10) == 0);
        close(fd);
        CHECK((strcmp(old, new) == 0 || rename(old, new) == 0) && unlink(new) == 0);
    }
}

/* HOW PATH */
CASE(empty)
{
    if (strcmp(arguments[0], "truncate") == 0)
        CHECK(truncate(arguments[1], 0) == 0);
    else
        CHECK(fclose(open_stream(arguments[1], "w")) == 0);
}

/* HOW CHILDREN FILES */
CASE(restricted)
{
    const char *how = arguments[0];
    append("before");
    if (strcmp(how, "setuid") == 0)
        CHECK(setuid(NOBODY) == 0);
    else if (strcmp(how, "chroot") == 0)
        CHECK(chroot(".") == 0);
    else if (strcmp(how, "file_size") == 0)
        CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){64 << 10, 64 << 10}) == 0);
    else
        CHECK(system(how) == 0);
    for (long i = number_argument(1); i--;)
        await_success(start_child("exit"));
    create_files(number_argument(2));
}

/* FILES MIB: the program's own allocation comes last. */
CASE(files_then_memory)
{
    create_files(number_argument(0));
    void *volatile memory = malloc((size_t)number_argument(1) << 20);
    CHECK(memory);
    free(memory);
}

static int gate[2];

static int outlive_owner(void *unused __attribute__((unused)))
{
    get(gate[0], 1);
    append("clone");
    return 0;
}

/* A clone goes on in the memory, and so in the extents, of a process that is dead. */
CASE(shared_memory)
{
    static char stack[256 << 10] __attribute__((aligned(16)));
    CHECK(pipe(gate) == 0);
    pid_t owner = fork();
    if (owner == 0) {
        append("clone");
        CHECK(clone(outlive_owner, stack + sizeof stack, CLONE_VM | CLONE_PARENT | SIGCHLD, NULL) > 0);
        raise(SIGKILL);
    }
    CHECK(waitpid(owner, NULL, 0) == owner);
    for (int i = 0; i < 50; i++)
        await_success(start_child("exit"));
    put(gate[1], 1);
    await_success(wait(NULL) > 0 ? start_child("exit") : -1);
}

/* PATH...: for a static build, whose calls the runtime cannot see. */
CASE(remove)
{
    for (char **path = arguments; *path; path++)
        CHECK(unlink(*path) == 0);
}
