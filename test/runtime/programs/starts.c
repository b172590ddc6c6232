/* The ways in which a program starts another. */
#include "cases.h"

#include <dlfcn.h>
#include <libgen.h>
#include <pthread.h>
#include <spawn.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <wordexp.h>

static bool is(const char *how)
{
    return strcmp(arguments[0], how) == 0;
}

static int status_of(pid_t child)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status));
    return WEXITSTATUS(status);
}

static int spawn_by_pidfd(const char *function, const char *path, char **words)
{
    enum { BY_PIDFD = 3 };
    typeof(posix_spawn) *spawn = dlsym(RTLD_DEFAULT, function);
    siginfo_t info;
    int pidfd;
    CHECK(spawn && spawn(&pidfd, path, NULL, NULL, words, environ) == 0);
    CHECK(waitid((idtype_t)BY_PIDFD, (id_t)pidfd, &info, WEXITED) == 0);
    return info.si_status;
}

static int spawn_in_folder(char *path, char **words)
{
    int (*add_chdir)(void *, const char *) = dlsym(RTLD_DEFAULT, "posix_spawn_file_actions_addchdir_np");
    posix_spawn_file_actions_t actions;
    pid_t child;
    char *name = basename(strdupa(path));
    posix_spawn_file_actions_init(&actions);
    CHECK(chdir("/usr") == 0 && add_chdir && add_chdir(&actions, "/") == 0 &&
          add_chdir(&actions, dirname(strdupa(path)) + 1) == 0);
    CHECK(posix_spawn(&child, name, &actions, NULL, words, environ) == 0);
    return status_of(child);
}

/* by HOW PATH [ARGUMENT]: runs a program, whose path is absolute, and exits as it did. */
CASE(by)
{
    char *path = arguments[1], **words = arguments + 1, *name = basename(strdupa(path)), *line, search[4096];
    snprintf(search, sizeof search, "/missing::%s", dirname(strdupa(path)));
    CHECK(setenv("PATH", search, 1) == 0 && asprintf(&line, "exec %s %s", path, words[1] ?: "") > 0);
    pid_t child = 0;
    if (is("execve"))
        execve(path, words, environ);
    if (is("empty environment"))
        execve(path, words, NULL);
    if (is("execlp"))
        execlp(name, name, words[1], NULL);
    if (is("fexecve"))
        fexecve(open(path, O_RDONLY), words, environ);
    if (is("execveat"))
        syscall(SYS_execveat, open(dirname(strdupa(path)), O_PATH), name, words, environ, 0);
    if (is("syscall"))
        syscall(SYS_execve, path, words, environ);
    if (is("vfork") && (child = vfork()) == 0) // NOLINT(clang-analyzer-security.insecureAPI.vfork)
        _exit(execv(path, words));
    if (is("posix_spawn"))
        CHECK(posix_spawn(&child, path, NULL, NULL, words, environ) == 0);
    if (is("posix_spawnp"))
        CHECK(posix_spawnp(&child, name, NULL, NULL, words, environ) == 0);
    if (is("spawn in folder"))
        exit(spawn_in_folder(path, words));
    if (is("pidfd_spawn") || is("pidfd_spawnp"))
        exit(spawn_by_pidfd(arguments[0], is("pidfd_spawn") ? path : name, words));
    if (is("system"))
        exit(WEXITSTATUS(system(line)));
    if (is("popen"))
        exit(WEXITSTATUS(pclose(popen(line, "w"))));
    CHECK(child > 0);
    exit(status_of(child));
}

/* Finds the longest list of arguments that the kernel takes, by starting `true`, and prints its length. */
CASE(fills_arguments)
{
    enum { WORDS = 200, WORD_SIZE = 100000 };
    char *words[WORDS + 1], *text = memset(calloc(WORD_SIZE + 1, 1), 'x', WORD_SIZE), *environment[] = {NULL};
    long fits = 0, too_long = (long)WORDS * WORD_SIZE;
    while (too_long - fits > 1) {
        long length = (fits + too_long) / 2, count = 0;
        for (long left = length; left > 0; left -= WORD_SIZE)
            words[count++] = text + (left < WORD_SIZE ? WORD_SIZE - left : 0);
        words[count] = NULL;
        pid_t child;
        int error = posix_spawn(&child, "/bin/true", NULL, NULL, words, environment);
        CHECK(error == E2BIG || (error == 0 && status_of(child) == 0));
        *(error ? &too_long : &fits) = length;
    }
    printf("%ld\n", fits);
}

/* Holds a POSIX lock on a script while it starts that. */
CASE(locks_script)
{
    int fd = open(arguments[0], O_RDONLY);
    pid_t child;
    struct flock lock = {.l_type = F_RDLCK}, query = {.l_type = F_WRLCK};
    CHECK(fcntl(fd, F_SETLK, &lock) == 0 && posix_spawn(&child, arguments[0], NULL, NULL, arguments, environ) == 0);
    await_success(child);
    CHECK(fcntl(fd, F_OFD_GETLK, &query) == 0 && query.l_type == F_RDLCK);
}

static void *run_command(void *command)
{
    CHECK(system(command) == 0);
    return NULL;
}

/* While one thread is in system, another finds `environ` as it was, and changes it for good. */
CASE(changes_environment)
{
    pthread_t thread;
    CHECK(setenv("STAGE", "old", 1) == 0 && mkfifo("fifo", 0600) == 0);
    char **before = environ;
    pthread_create(&thread, NULL, run_command, "read word <fifo");
    int fifo = open("fifo", O_WRONLY);
    CHECK(environ == before && !getenv("LEKHA_RUN") && !getenv("LEKHA_HIDE"));
    CHECK(setenv("STAGE", "new", 1) == 0 && write(fifo, "\n", 1) == 1);
    pthread_join(thread, NULL);
    run_command("test $STAGE = new");
}

static void on_signal(int number)
{
    printf("signal %d\n", number); // NOLINT(bugprone-signal-handler): the program only waits meanwhile.
}

/* Prints all that a program can observe of system. */
CASE(observes_system)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    signal(SIGINT, on_signal);
    signal(SIGCHLD, on_signal);
    const char *commands[] = {
        NULL, "exit 3", "kill $$", "kill -INT $PPID", "-x", "echo $0; exec grep 'Sig[BI]' /proc/self/status"};
    for (int round = 0; round < 2; round++, signal(SIGQUIT, SIG_IGN))
        for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
            printf("status %d\n", system(commands[i]));
    signal(SIGCHLD, SIG_DFL);
    pthread_t thread;
    void *result;
    CHECK(mkfifo("fifo", 0600) == 0);
    pthread_create(&thread, NULL, run_command, "read word <fifo");
    open("fifo", O_WRONLY);
    CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0 && unlink("fifo") == 0);
    printf("cancelled %d, child %d\n", result == PTHREAD_CANCELED, wait(NULL));
    raise(SIGINT);
}

/* And of popen. */
CASE(observes_popen)
{
    char line[64];
    setvbuf(stdout, NULL, _IONBF, 0);
    for (const char *const *mode = (const char *const[]){"", "rw", "rb", "e", NULL}; *mode; mode++) {
        FILE *stream = popen("true", *mode);
        printf("%d %d\n", !stream, errno);
    }
    FILE *first = popen("wc -c", "w"), *second = popen("ls /proc/self/fd; exit 4", "re");
    printf("%d %d %d %d\n", fileno(first), fcntl(fileno(first), F_GETFD), fileno(second),
           fcntl(fileno(second), F_GETFD));
    while (fgets(line, sizeof line, second))
        printf("has %s", line);
    for (int i = 0; i < 5000; i++)
        putc('x', first);
    printf("buffered %d, at %ld\n", (int)(first->_IO_write_ptr - first->_IO_write_base), ftell(second));
    printf("status %d\n", pclose(first));
    printf("status %d\n", fclose(second));
    close(STDIN_FILENO);
    first = popen("cat", "w");
    fputs("through descriptor 0\n", first);
    printf("status %d\n", pclose(first));
    first = popen("echo into descriptor 0", "r");
    printf("%d %s", fileno(first), fgets(line, sizeof line, first));
    printf("status %d\n", pclose(first));
    printf("child %d\n", wait(NULL));
}

/* WORDS */
CASE(expands)
{
    for (int i = 0; i < 3; i++) {
        wordexp_t found;
        CHECK(wordexp(arguments[0], &found, WRDE_SHOWERR) == 0);
        printf("%s %s\n", found.we_wordv[0], getenv("ASSIGNED") ?: "unset");
        wordfree(&found);
        CHECK(!getenv("LEKHA_RUN") && !getenv("LEKHA_HIDE"));
    }
}
