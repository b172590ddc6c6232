#include "formats/spool/symbols/debug_reader.h"

#include "base/own_stack.h"
#include "formats/spool/symbols/debug_info.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MESSAGE_TEXTS = 2 * LK_MAX_INLINED };

/*
 * A question is an address with one location, whose function is the symbol. An answer has the locations of the address.
 * The function and the file of each follow the message.
 */
struct message {
    uint64_t address;
    int64_t count;
    int lines[LK_MAX_INLINED];
    uint32_t sizes[MESSAGE_TEXTS]; /* With the NUL; 0 for NULL. */
};

static bool send_locations(int socket, uint64_t address, const struct lk_source_location *locations, int count)
{
    struct message message = {.address = address, .count = count};
    struct iovec parts[1 + MESSAGE_TEXTS] = {{&message, sizeof message}};
    size_t total = sizeof message;
    for (int i = 0; i < 2 * count; i++) {
        const char *text = i % 2 ? locations[i / 2].file : locations[i / 2].function;
        message.lines[i / 2] = locations[i / 2].line;
        total += message.sizes[i] = text ? (uint32_t)strlen(text) + 1 : 0;
        parts[1 + i] = (struct iovec){(void *)text, message.sizes[i]};
    }
    ssize_t sent;
    do
        sent = sendmsg(socket, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 1 + 2 * (size_t)count}, MSG_NOSIGNAL);
    while (sent < 0 && errno == EINTR);
    return sent == (ssize_t)total;
}

static bool receive(int socket, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = recv(socket, (char *)bytes + done, size - done, 0);
        if (got == 0 || (got < 0 && errno != EINTR))
            return false;
        done += got > 0 ? (size_t)got : 0;
    }
    return true;
}

/* Returns their number, or -1. */
static int receive_locations(int socket, uint64_t *address, struct lk_arena *texts,
                             struct lk_source_location locations[LK_MAX_INLINED])
{
    struct message message;
    size_t total = 0;
    if (!receive(socket, &message, sizeof message) || (uint64_t)message.count > LK_MAX_INLINED)
        return -1;
    for (int i = 0; i < MESSAGE_TEXTS; i++)
        total += message.sizes[i];
    char *text = lk_arena_alloc(texts, total + 1);
    if (!text || !receive(socket, text, total))
        return -1;
    for (size_t i = 0; i < (size_t)message.count; i++) {
        uint32_t function_size = message.sizes[2 * i], file_size = message.sizes[2 * i + 1];
        locations[i] = (struct lk_source_location){function_size ? text : NULL, file_size ? text + function_size : NULL,
                                                   message.lines[i]};
        text += (size_t)function_size + file_size;
    }
    *address = message.address;
    return (int)message.count;
}

/* It ends by _exit, since the streams and the exit handlers are the parent's. */
static _Noreturn void answer_questions(void *descriptors)
{
    int fd = ((int *)descriptors)[0], socket = ((int *)descriptors)[1];
    struct lk_debug_info *info = lk_debug_info_open(fd);
    struct lk_source_location locations[LK_MAX_INLINED];
    struct lk_arena texts = {0};
    for (uint64_t address; info && receive_locations(socket, &address, &texts, locations) == 1; lk_arena_free(&texts))
        if (!send_locations(socket, address, locations,
                            lk_debug_info_find(info, address, locations->function, &texts, locations)))
            break;
    _exit(0);
}

/* The child dumps no core and prints nothing. Its stack is its own, so that `ulimit -s` does not bound it. */
static _Noreturn void run_child(int fd, int socket)
{
    prctl(PR_SET_DUMPABLE, 0);
    if (fd != STDERR_FILENO && socket != STDERR_FILENO)
        close(STDERR_FILENO);
    lk_switch_stack(answer_questions, (int[]){fd, socket});
    _exit(0);
}

static const char *start_child(struct lk_debug_reader *reader, int fd)
{
    int ends[2];
    sigset_t all, mask;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return strerror(errno);
    /* The child keeps all signals blocked, so that none runs a handler of the parent's. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        run_child(fd, ends[1]);
    }
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return "no process can be started to read its debug information";
    }
    *reader = (struct lk_debug_reader){pid, ends[0]};
    return NULL;
}

/* One starts at a time. A child that had another's end of a socket would hide that one's death. */
const char *lk_debug_reader_start(struct lk_debug_reader *reader, int fd)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    const char *why = lk_debug_info_load();
    pthread_mutex_lock(&lock);
    why = why ?: start_child(reader, fd);
    pthread_mutex_unlock(&lock);
    return why;
}

int lk_debug_reader_find(struct lk_debug_reader *reader, uint64_t address, const char *symbol, struct lk_arena *texts,
                         struct lk_source_location locations[LK_MAX_INLINED])
{
    int count = send_locations(reader->socket, address, &(struct lk_source_location){.function = symbol}, 1)
                    ? receive_locations(reader->socket, &address, texts, locations)
                    : -1;
    if (count < 0)
        lk_debug_reader_stop(reader);
    return count;
}

/* Closing the socket would not do, since later children have copies of it. */
void lk_debug_reader_stop(struct lk_debug_reader *reader)
{
    if (!reader->pid)
        return;
    shutdown(reader->socket, SHUT_RDWR);
    close(reader->socket);
    while (waitpid(reader->pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    *reader = (struct lk_debug_reader){0};
}
