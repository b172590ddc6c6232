/*
 * Runs the scripts of test_model.py. A script is the file script.N, an array of struct step; script 0 runs in the first
 * thread, and starts the others. Each counts the steps that it has finished in word N of the file `progress`.
 */
#include "cases.h"

#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <time.h>

enum { SLOTS = 16, MAX_SCRIPTS = 8, PATTERN_PERIOD = 251 };

enum action {
    OPEN,
    CLOSE,
    DUP,
    SEEK,
    READ,
    WRITE,
    PREAD,
    PWRITE,
    FSTAT,
    STAT,
    FOPEN,
    FCLOSE,
    FSEEK,
    FREAD,
    FWRITE,
    FPRINTF,
    FGETS,
    FFLUSH,
    THREAD,
    FORK
};

struct step {
    int32_t action, slot, a, b;
};

struct actor {
    int fds[SLOTS];
    FILE *streams[SLOTS];
    pthread_t threads[MAX_SCRIPTS];
    int thread_count;
};

static volatile int64_t *progress;
static const struct step *scripts[MAX_SCRIPTS];
static size_t lengths[MAX_SCRIPTS];
static char pattern[sizeof block] __attribute__((aligned(8)));
static long kill_after_us;

static void *run_script(void *number);

static void *map_file(const char *path, size_t *size)
{
    struct stat status;
    int fd = open(path, O_RDWR);
    if (fd < 0)
        return NULL;
    CHECK(fstat(fd, &status) == 0);
    void *bytes = mmap(NULL, *size = (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    CHECK(bytes != MAP_FAILED && close(fd) == 0);
    return bytes;
}

static void arrange_kill(void)
{
    timer_t timer;
    struct itimerspec when = {.it_value = {kill_after_us / 1000000, kill_after_us % 1000000 * 1000}};
    CHECK(timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL},
                       &timer) == 0);
    CHECK(timer_settime(timer, 0, &when, NULL) == 0);
}

static void take_step(struct actor *actor, struct step step)
{
    static const char *const modes[] = {"r", "r+", "w", "w+", "a", "a+"};
    char name[32], buffer[sizeof block] __attribute__((aligned(8)));
    struct stat status;
    int fd = actor->fds[step.slot];
    FILE *stream = actor->streams[step.slot];
    size_t size = (size_t)step.a;
    snprintf(name, sizeof name, "f%d", step.a);
    switch (step.action) {
    case OPEN: CHECK((actor->fds[step.slot] = open(name, step.b, 0644)) >= 0); break;
    case CLOSE: CHECK(close(fd) == 0); break;
    case DUP: CHECK((actor->fds[step.a] = dup(fd)) >= 0); break;
    case SEEK: CHECK(lseek(fd, step.a, step.b) >= 0); break;
    case READ: CHECK(read(fd, buffer, size) >= 0); break;
    case WRITE: CHECK(write(fd, pattern, size) == step.a); break;
    case PREAD: CHECK(pread(fd, buffer, size, step.b) >= 0); break;
    case PWRITE: CHECK(pwrite(fd, pattern, size, step.b) == step.a); break;
    case FSTAT: CHECK(fstat(fd, &status) == 0); break;
    case STAT: CHECK(stat(name, &status) == 0); break;
    case FOPEN: actor->streams[step.slot] = open_stream(name, modes[step.b]); break;
    case FCLOSE: CHECK(fclose(stream) == 0); break;
    case FSEEK: CHECK(fseek(stream, step.a, step.b) == 0); break;
    case FREAD: CHECK(fread(buffer, 1, size, stream) == size || feof(stream)); break;
    case FWRITE: CHECK(fwrite(pattern, 1, size, stream) == size); break;
    case FPRINTF: CHECK(fprintf(stream, "%*s", step.a, "") == step.a); break;
    case FGETS: CHECK(fgets(buffer, step.a, stream) || feof(stream)); break;
    case FFLUSH: CHECK(fflush(stream) == 0); break;
    case THREAD: CHECK(!pthread_create(&actor->threads[actor->thread_count++], NULL, run_script, (void *)size)); break;
    default:
        if (fork() == 0) {
            arrange_kill();
            run_script((void *)size);
            _exit(0);
        }
    }
}

static void *run_script(void *number)
{
    struct actor actor = {0};
    size_t script = (size_t)number;
    for (size_t i = 0; i < lengths[script] / sizeof **scripts; i++) {
        take_step(&actor, scripts[script][i]);
        progress[script]++;
    }
    while (actor.thread_count)
        pthread_join(actor.threads[--actor.thread_count], NULL);
    return NULL;
}

static void load(void)
{
    size_t size;
    char name[32];
    progress = map_file("progress", &size);
    for (int i = 0; i < MAX_SCRIPTS; i++) {
        snprintf(name, sizeof name, "script.%d", i);
        scripts[i] = map_file(name, &lengths[i]);
    }
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = (char)(i % PATTERN_PERIOD);
}

/* Each process is killed so many microseconds after its start; with 0, never. */
CASE(run)
{
    load();
    kill_after_us = number_argument(0);
    arrange_kill();
    run_script(0);
    while (wait(NULL) > 0)
        continue;
}

/* Runs script 0 under a tracer, which it stops for before the step given. */
CASE(stop_before)
{
    struct actor actor = {0};
    load();
    CHECK(ptrace(PTRACE_TRACEME, 0, 0, 0) == 0);
    for (size_t i = 0; i < lengths[0] / sizeof **scripts; i++) {
        if (i == (size_t)number_argument(0))
            raise(SIGSTOP);
        take_step(&actor, scripts[0][i]);
        progress[0]++;
    }
    _exit(0);
}
