/* A library whose signal handler writes to a file, whatever the program is doing. */
#include <fcntl.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

static int fd;
static volatile sig_atomic_t count;

static void on_alarm(int number)
{
    count += number == SIGALRM && write(fd, "x", 1) == 1;
}

void write_on_alarms(void)
{
    fd = open("alarms", O_CREAT | O_WRONLY, 0600);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
}

int alarms(void)
{
    return count;
}

void stop_alarms(void)
{
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}
