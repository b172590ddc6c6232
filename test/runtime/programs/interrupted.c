/* Signal handlers that fork, and whose children return into whatever call or bookkeeping was interrupted. */
#include "cases.h"

#include <signal.h>
#include <sys/time.h>

enum { FILES = 40 };

static volatile sig_atomic_t forks, is_child, child_writes_in_handler;
static int children_fd;

static void start_timer(void)
{
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 30 + forks % 50}}, NULL) == 0);
}

static void fork_in_handler(int number __attribute__((unused)))
{
    int saved_errno = errno;
    pid_t child = fork();
    if (child) {
        await_success(child);
        if (++forks < number_argument(0))
            start_timer();
    } else {
        is_child = 1;
        if (child_writes_in_handler)
            put(children_fd, 1);
    }
    errno = saved_errno;
}

/*
 * The parent pushes a byte into one stream after another, which needs no system call, so that most signals find it
 * within the runtime. Each child finishes the interrupted call, and writes one byte to a file of its own.
 */
CASE(forks)
{
    static char buffers[FILES][1 << 20];
    FILE *streams[FILES];
    child_writes_in_handler = strcmp(arguments[1], "in_handler") == 0;
    children_fd = create("children");
    for (int i = 0; i < FILES; i++) {
        char name[16];
        snprintf(name, sizeof name, "f%d", i);
        CHECK(setvbuf(streams[i] = open_stream(name, "w"), buffers[i], _IOFBF, sizeof *buffers) == 0);
    }
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = fork_in_handler, .sa_flags = SA_RESTART}, NULL) == 0);
    start_timer();
    for (long i = 0; forks < number_argument(0) && !is_child; i++)
        CHECK(fputc('x', streams[i % FILES]) == 'x');
    if (is_child && !child_writes_in_handler)
        put(children_fd, 1);
    if (is_child)
        _exit(0);
}
