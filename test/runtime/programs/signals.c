/* Prints its pid, and then a line with the number, value and sender of each signal. It exits after SIGRTMAX. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv __attribute__((unused)))
{
    sigset_t all;
    siginfo_t info = {0};
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    if (argc > 1)
        setpgid(0, 0);
    dprintf(STDOUT_FILENO, "%d\n", getpid());
    while (info.si_signo != SIGRTMAX)
        if (sigwaitinfo(&all, &info) > 0)
            dprintf(STDOUT_FILENO, "%d %d %d\n", info.si_signo, info.si_value.sival_int, info.si_pid);
    return 0;
}
