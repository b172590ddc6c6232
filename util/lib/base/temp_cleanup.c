#include "base/temp_cleanup.h"

#include "format/rows.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_PATHS = 16, MAX_PASSES = 8 };

static const int fatal_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGPIPE, SIGALRM,
                                    SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};

/* Never freed, as the handler may run in another thread. */
static char paths[MAX_PATHS][PATH_MAX];
static _Atomic pid_t owners[MAX_PATHS]; /* 0 if the place is free. A forked child owns none. */
static size_t path_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void remove_tree(int parent, const char *name);

static void empty_folder(int folder)
{
    _Alignas(struct dirent64) char entries[2048];
    for (long size; (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        for (const char *at = entries; at < entries + size; at += ((const struct dirent64 *)at)->d_reclen) {
            const char *name = at + offsetof(struct dirent64, d_name);
            if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
                remove_tree(folder, name);
        }
    }
}

/* Safe in a signal handler, unlike nftw. Other threads may be adding files, hence the further passes. */
static void remove_tree(int parent, const char *name)
{
    if (unlinkat(parent, name, 0) == 0)
        return;
    for (int pass = 0; pass < MAX_PASSES && unlinkat(parent, name, AT_REMOVEDIR); pass++) {
        int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (folder < 0)
            return;
        empty_folder(folder);
        close(folder);
    }
}

static void clean_up_and_die(int number)
{
    for (size_t i = 0; i < MAX_PATHS; i++)
        if (owners[i] == getpid())
            remove_tree(AT_FDCWD, paths[i]);
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    raise(number);
}

static void replace_handlers(sighandler_t old, sighandler_t new)
{
    struct sigaction found, wanted = {.sa_handler = new};
    sigfillset(&wanted.sa_mask);
    for (size_t i = 0; i < LK_COUNT_OF(fatal_signals); i++)
        if (sigaction(fatal_signals[i], NULL, &found) == 0 && found.sa_handler == old)
            sigaction(fatal_signals[i], &wanted, NULL);
}

void lk_temp_register(const char *path)
{
    size_t i = 0, size = strlen(path) + 1;
    pthread_mutex_lock(&lock);
    while (i < MAX_PATHS && owners[i])
        i++;
    if (i < MAX_PATHS && size <= PATH_MAX) {
        memcpy(paths[i], path, size);
        owners[i] = getpid();
        if (path_count++ == 0)
            replace_handlers(SIG_DFL, clean_up_and_die);
    }
    pthread_mutex_unlock(&lock);
}

void lk_temp_unregister(const char *path)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < MAX_PATHS; i++) {
        if (owners[i] && strcmp(paths[i], path) == 0) {
            owners[i] = 0;
            if (--path_count == 0)
                replace_handlers(clean_up_and_die, SIG_DFL);
        }
    }
    pthread_mutex_unlock(&lock);
}

void lk_temp_remove(const char *path)
{
    remove_tree(AT_FDCWD, path);
    lk_temp_unregister(path);
}
