#include "launch/witness.h"

#include "base/compat.h"
#include "base/system.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define NAME "witness"

enum { WATCH_INTERVAL_MS = 50, ANSWER_TIMEOUT_MS = 200 };

/* Each gets an answer of one byte. */
struct request {
    enum { TAKE, FORGET_ALL, WATCH_STOPPED } kind;
    int number, code;
    pid_t pid; /* The signal's sender, or the command. */
};

/* The last of its kind that the witness has had. Only real-time signals are counted beyond 1, as in the kernel. */
struct received_signal {
    int count, code;
    pid_t sender;
};

/* pkill and its like choose by name. They should choose the witness with the command, and not with lekha-run. */
static void rename_process(char **own_words, char *const *command)
{
    size_t size = (size_t)(*command - *own_words);
    memset(*own_words, 0, size);
    snprintf(*own_words, size, "%s", NAME);
    prctl(PR_SET_NAME, NAME);
}

static void receive_signals(struct received_signal received[NSIG], const sigset_t *all)
{
    siginfo_t info;
    for (int number; (number = sigtimedwait(all, &info, &(struct timespec){0})) > 0;) {
        int count = number >= SIGRTMIN && received[number].sender == info.si_pid ? received[number].count : 0;
        received[number] = (struct received_signal){count + 1, info.si_code, info.si_pid};
        for (int other = 1; other < NSIG; other++)
            if (lk_signal_cancels(number, other))
                received[other].count = 0;
    }
}

/* Also true if a debugger holds it, or /proc cannot tell. */
static bool is_stopped(pid_t pid)
{
    char path[32], text[128];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    lk_read_text(path, text, sizeof text);
    const char *name_end = strrchr(text, ')');
    return !name_end || strncasecmp(name_end, ") T", strlen(") T")) == 0;
}

static bool answer(const struct request *request, struct received_signal received[NSIG])
{
    if (request->kind == FORGET_ALL)
        memset(received, 0, NSIG * sizeof *received);
    if (request->kind != TAKE)
        return true;
    struct received_signal *signal = &received[request->number];
    bool has_had = signal->count && signal->sender == request->pid && signal->code == request->code;
    signal->count -= has_had;
    return has_had;
}

static void serve(int socket, pid_t launcher, const sigset_t *all)
{
    struct received_signal received[NSIG] = {{0}};
    struct pollfd events[] = {{socket, POLLIN, 0}, {signalfd(-1, all, 0), POLLIN, 0}};
    for (pid_t stopped_command = 0;;) {
        int ready = poll(events, 2, stopped_command ? WATCH_INTERVAL_MS : -1);
        receive_signals(received, all);
        if (ready > 0 && events[0].revents) {
            struct request request;
            if (recv(socket, &request, sizeof request, 0) != sizeof request)
                return;
            stopped_command = request.kind == WATCH_STOPPED ? request.pid : 0;
            send(socket, &(bool){answer(&request, received)}, sizeof(bool), MSG_NOSIGNAL);
        } else if (ready == 0 && !is_stopped(stopped_command)) {
            /* Again and again, as the launcher may not have stopped yet. Any request shows that it runs. */
            kill(launcher, SIGCONT);
        }
    }
}

void lk_witness_start(struct lk_witness *witness, char **own_words, char *const *command)
{
    int ends[2];
    sigset_t all, mask;
    *witness = (struct lk_witness){0, -1};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &mask);
    pid_t launcher = getpid(), pid = fork();
    if (pid == 0) {
        rename_process(own_words, command);
        dup2(ends[1], 0);
        lk_close_from(1, syscall);
        serve(0, launcher, &all);
        _exit(0);
    }
    sigprocmask(SIG_SETMASK, &mask, NULL);
    close(ends[1]);
    if (pid > 0)
        *witness = (struct lk_witness){pid, ends[0]};
    else
        close(ends[0]);
}

static bool ask(struct lk_witness *witness, struct request request)
{
    bool reply = false;
    if (!witness->pid || send(witness->socket, &request, sizeof request, MSG_NOSIGNAL) < 0)
        return false;
    /* SIGSTOP may have been sent to the group, and SIGCONT to this process alone. */
    while (poll(&(struct pollfd){witness->socket, POLLIN, 0}, 1, ANSWER_TIMEOUT_MS) == 0)
        if (is_stopped(witness->pid))
            kill(witness->pid, SIGCONT);
    return recv(witness->socket, &reply, sizeof reply, 0) > 0 && reply;
}

bool lk_witness_take(struct lk_witness *witness, const siginfo_t *signal)
{
    return ask(witness, (struct request){TAKE, signal->si_signo, signal->si_code, signal->si_pid});
}

void lk_witness_forget_all(struct lk_witness *witness)
{
    ask(witness, (struct request){.kind = FORGET_ALL});
}

void lk_witness_watch_stopped(struct lk_witness *witness, pid_t command)
{
    ask(witness, (struct request){.kind = WATCH_STOPPED, .pid = command});
}

void lk_witness_end(struct lk_witness *witness)
{
    if (!witness->pid)
        return;
    /* It may be stopped. Otherwise it exits by itself, and is not taken for a killed process by an outer run. */
    close(witness->socket);
    kill(witness->pid, SIGCONT);
    waitpid(witness->pid, NULL, 0);
    witness->pid = 0;
}
