/* Threads and processes that write for regions. Each case is named by the first argument; sizes tell the writes apart.
 */
#include <lekha/lekha.h>

#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

#define IN(name) for (int once = (lekha_region_begin(name), 1); once; once = (lekha_region_end(name), 0))

static const char *self, *variant;

static void put(long size)
{
    static const char zeros[1 << 16];
    int fd = open("data", O_CREAT | O_WRONLY | O_APPEND, 0600);
    if (write(fd, zeros, (size_t)size) != size)
        abort();
    close(fd);
}

static bool is(const char *name)
{
    return strcmp(variant, name) == 0;
}

static void *put_in_thread(void *size)
{
    put((long)size);
    return NULL;
}

static int put_in_c11_thread(void *size)
{
    put((long)size);
    return 0;
}

static void run_thread(void *(*routine)(void *), long argument)
{
    pthread_t thread;
    pthread_create(&thread, NULL, routine, (void *)argument);
    pthread_join(thread, NULL);
}

static void *start_another(void *size)
{
    run_thread(put_in_thread, (long)size);
    return NULL;
}

static void *put_in_own_region(void *size)
{
    IN("own") put((long)size);
    put(2 * (long)size);
    return NULL;
}

static void every_way(void)
{
    char *words[] = {(char *)self, "put", "64", NULL}, command[4200];
    pid_t child;
    thrd_t thread;
    IN("thread") run_thread(put_in_thread, 1);
    IN("grandchild") run_thread(start_another, 2);
    IN("c11") thrd_create(&thread, put_in_c11_thread, (void *)4), thrd_join(thread, NULL);
    IN("outer") run_thread(put_in_own_region, 8);
    IN("fork") if (!fork()) put(32), _exit(0);
    IN("forks") if (!fork()) _exit(fork() ? wait(NULL) < 0 : (put(48), 0));
    IN("spawn") posix_spawn(&child, self, NULL, NULL, words, environ);
    /* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork) */
    IN("vfork") if (!vfork()) execve(self, words, (char *[]){NULL}), _exit(1);
    snprintf(command, sizeof command, "sh -c 'sh -c \"%s put 128; true\"; true'; true", self);
    IN("system") if (system(command)) abort();
    while (wait(NULL) > 0)
        continue;
    run_thread(put_in_thread, 256);
    lekha_region_begin("exec");
    execv(self, words);
}

/* Polls, as a busy job does not wait to be woken. */
static void *put_later(void *size)
{
    while (access("go", F_OK))
        usleep(500);
    put((long)size);
    return NULL;
}

static void background(void)
{
    pthread_t thread;
    IN("save")
    {
        if (!fork())
            put_later((void *)1), _exit(0);
        pthread_create(&thread, NULL, put_later, (void *)2);
    }
    IN("compute")
    {
        put(4);
        fclose(fopen("go", "w"));
        pthread_join(thread, NULL);
        wait(NULL);
    }
}

/* A queue of one task, which a worker waits for in the way that `variant` names. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t filled;
    pthread_barrier_t barrier;
    sem_t ready;
    int size, is_waiting, tasks[2], results[2];
    lekha_region_id region;
} queue = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

static int take_task(void)
{
    if (is("condition")) {
        pthread_mutex_lock(&queue.lock);
        for (queue.is_waiting = 1; queue.is_waiting;)
            pthread_cond_wait(&queue.filled, &queue.lock);
        pthread_mutex_unlock(&queue.lock);
    } else if (is("semaphore") || is("chosen")) {
        sem_wait(&queue.ready);
    } else if (is("barrier")) {
        pthread_barrier_wait(&queue.barrier);
    } else if (is("futex")) {
        syscall(SYS_futex, &queue.is_waiting, FUTEX_WAIT_PRIVATE, 0, NULL);
    } else if (read(queue.tasks[0], &queue.size, sizeof queue.size) <= 0) {
        abort();
    }
    return __atomic_load_n(&queue.size, __ATOMIC_ACQUIRE);
}

static void *serve(void *unused)
{
    for (int size = 1; size;) {
        size = take_task();
        if (is("chosen"))
            lekha_work_for(queue.region);
        put(size);
        if (write(queue.results[1], "", 1) != 1)
            abort();
    }
    return unused;
}

static void run_task(int size)
{
    __atomic_store_n(&queue.size, size, __ATOMIC_RELEASE);
    queue.region = lekha_region_current();
    for (bool is_woken = !is("condition"); !is_woken; usleep(200)) {
        pthread_mutex_lock(&queue.lock);
        is_woken = queue.is_waiting;
        queue.is_waiting = 0;
        pthread_cond_signal(&queue.filled);
        pthread_mutex_unlock(&queue.lock);
    }
    while (is("futex") && !syscall(SYS_futex, &queue.is_waiting, FUTEX_WAKE_PRIVATE, 1))
        usleep(200);
    if (is("barrier"))
        pthread_barrier_wait(&queue.barrier);
    sem_post(&queue.ready);
    if (write(queue.tasks[1], &size, sizeof size) < 0 || read(queue.results[0], &size, 1) != 1)
        abort();
}

static void start_worker(void)
{
    pthread_t thread;
    if (is("fork") || is("exec")) {
        if (fork())
            return;
        if (is("exec") && dup2(queue.tasks[0], 20) > 0 && dup2(queue.results[1], 21) > 0)
            execl(self, self, "serve", "pipe", NULL);
        serve(NULL);
        _exit(0);
    }
    pthread_create(&thread, NULL, serve, NULL);
}

static void pool(bool starts_outside)
{
    pthread_barrier_init(&queue.barrier, NULL, 2);
    sem_init(&queue.ready, 0, 0);
    if (pipe(queue.tasks) || pipe(queue.results))
        abort();
    if (starts_outside)
        start_worker();
    IN("first")
    {
        if (!starts_outside)
            start_worker();
        run_task(1);
        IN("step") run_task(2);
    }
    run_task(4);
    IN("second")
    {
        run_task(8);
        IN("step") run_task(16);
    }
    run_task(0);
    wait(NULL);
}

static void openmp(void)
{
    for (int size = 1; size <= 100; size *= 10) {
        IN(size == 1 ? "first" : "second")
        IN(size == 100 ? "inner" : "loop")
#pragma omp parallel num_threads(3)
        put(size);
    }
#pragma omp parallel num_threads(3)
    put(1000);
}

int main(int count, char **words)
{
    self = words[0];
    variant = words[count - 1];
    if (strcmp(words[1], "put") == 0)
        put(getenv("LEKHA_REGION") ? 0 : atol(words[2]));
    else if (strcmp(words[1], "serve") == 0)
        queue.tasks[0] = 20, queue.results[1] = 21, serve(NULL);
    else if (strcmp(words[1], "pool") == 0)
        pool(strcmp(words[2], "outside") == 0);
    else
        (is("every-way") ? every_way : is("background") ? background : openmp)();
}
