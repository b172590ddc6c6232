/*
 * Does what its arguments say, in order:
 *   +NAME, -NAME     begins, ends a region; no name is NULL     NAME=VALUE    a counter
 *   @NAME            begins a region that this file defines     #TEXT         a comment
 *   write:N, put:N   writes N bytes to `data`, or `stream`      read:N        reads N from `data`
 *   sleep:MS         sleeps                                     grow:MIB      touches that much memory for a moment
 *   keep:MIB         the same, for good                         await:FILE    waits until that exists
 *   names:N          N regions with different names             touch:FILE    makes it
 *   thread( ... )    runs those in a thread, until `join`       fork( ... )   in a child, and waits for that
 *   repeat:N( ... )  runs those N times                         exec          runs the rest in a new image
 *   input            waits for a byte of standard input
 *   frame, kill, define, alarms
 */
#include <errno.h>
#include <fcntl.h>
#include <lekha/lekha.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_t threads[64];
static int thread_count;
static char bytes[1 << 16];

static void *perform(void *words);

static void check(bool holds)
{
    if (!holds)
        abort();
}

static char **closing(char **word)
{
    for (int depth = 0;; word++)
        if (!(depth += (strchr(*word, '(') != NULL) - (strcmp(*word, ")") == 0)))
            return word;
}

static void move_bytes(char kind, size_t size)
{
    if (kind == 'p') {
        FILE *stream = fopen("stream", "a");
        check(stream && fwrite(bytes, 1, size, stream) == size && fclose(stream) == 0);
        return;
    }
    int fd = open("data", O_RDWR | O_CREAT | O_APPEND, 0600);
    check((kind == 'w' ? write(fd, bytes, size) : read(fd, bytes, size)) == (ssize_t)size);
    close(fd);
}

static void use_memory(size_t size, bool keeps)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    check(memory != MAP_FAILED && (keeps || munmap(memory, size) == 0));
}

static void on_alarm(int number)
{
    lekha_region_begin("handler");
    lekha_region_end("handler");
    check(number && write(STDOUT_FILENO, ".", 1) == 1);
}

static void use_names(long count)
{
    for (long i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "name %ld", i);
        lekha_region_begin(name);
        lekha_region_end(name);
    }
}

static bool annotate(const char *word)
{
    static __thread char name[8192]; /* Every name comes from the same place. */
    const char *equals = strchr(word, '=');
    snprintf(name, sizeof name, "%.*s", equals ? (int)(equals - word) : (int)sizeof name - 1, word + !equals);
    double value = equals ? strtod(equals + 1, NULL) : 0;
    errno = EDOM;
    if (equals)
        lekha_counter(*name ? name : NULL, value);
    else if (*word == '+')
        lekha_region_begin(*name ? name : NULL);
    else if (*word == '-')
        lekha_region_end(*name ? name : NULL);
    else if (*word == '@')
        LEKHA_REGION_BEGIN(name, "phases");
    else if (*word == '#')
        lekha_comment(name);
    else if (strcmp(word, "frame") == 0)
        lekha_frame();
    else
        return false;
    check(errno == EDOM);
    return true;
}

#define IS(command) (strncmp(*word, command, strlen(command)) == 0)

static void act(char **word, const char *argument, long number)
{
    if (IS("write:") || IS("put:") || IS("read:")) {
        move_bytes(**word, (size_t)number);
    } else if (IS("sleep:")) {
        check(usleep((useconds_t)number * 1000) == 0);
    } else if (IS("grow:") || IS("keep:")) {
        use_memory((size_t)number << 20, IS("keep:"));
    } else if (IS("await:")) {
        for (int tries = 0; access(argument, F_OK); tries++)
            check(usleep(2000) == 0 && tries < 30000);
    } else if (IS("input")) {
        check(read(STDIN_FILENO, bytes, 1) == 1);
    } else if (IS("touch:")) {
        close(creat(argument, 0600));
    } else if (IS("names:")) {
        use_names(number);
    } else if (IS("define")) {
        lekha_counter_define("ops", "work", "flop", LEKHA_RUNNING_TOTAL);
    } else if (IS("alarms")) {
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_RESTART}, NULL);
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    } else if (IS("kill")) {
        raise(SIGKILL);
    } else if (IS("exec")) {
        execv("/proc/self/exe", word);
    } else {
        check(IS("join"));
        while (thread_count)
            pthread_join(threads[--thread_count], NULL);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): brackets nest. */
static void *perform(void *words)
{
    for (char **word = words; *word && strcmp(*word, ")") != 0; word++) {
        const char *argument = strchr(*word, ':') ? strchr(*word, ':') + 1 : "";
        long number = strtol(argument, NULL, 10);
        if (IS("thread(")) {
            pthread_create(&threads[thread_count++], NULL, perform, word + 1);
        } else if (IS("fork(")) {
            if (fork() == 0)
                _exit(perform(word + 1) != NULL);
            wait(NULL);
        } else if (IS("repeat:")) {
            while (number--)
                perform(word + 1);
        } else if (!annotate(*word)) {
            act(word, argument, number);
        }
        word = closing(word);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    perform(argv + (argc > 0));
    signal(SIGALRM, SIG_IGN);
}
