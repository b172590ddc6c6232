/*
 * The state that lekha-run was started with, which belongs to the command: descriptors, signal actions and masks, and
 * what an exec keeps but a fork does not.
 */
#ifndef LK_LAUNCH_INHERITED_H
#define LK_LAUNCH_INHERITED_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/time.h>

struct lk_inherited {
    sigset_t mask, ignored;
    struct itimerval timers[3]; /* By their number, as for setitimer. */
    int parent_death_signal;
    bool watches_stderr; /* It is a pipe or a socket, which we still hold. */
    struct stat stderr_file;
    int stderr_handle;   /* Lets us open the pipe again without being one of its writers; or -1. */
    int commands_stderr; /* The command's descriptor for it, when last seen; or -1. */
    uint64_t start_ns, next_look_ns;
};

/* Call it first. It fills closed standard descriptors with ones that the command will not inherit. */
void lk_inherited_save(struct lk_inherited *inherited);

/* Call it just before the fork of the command. */
void lk_inherited_take_timers(struct lk_inherited *inherited);

/* Call it in the command's process, as the last thing before the exec. */
void lk_inherited_restore(const struct lk_inherited *inherited);

/*
 * Closes the inherited descriptors, so that the command's peers see a pipe end when the command closes it. Standard
 * error stays for now, and so does a descriptor through which `log_path` leads, as with /dev/stdout.
 */
void lk_inherited_close_descriptors(struct lk_inherited *inherited, const char *log_path);

/*
 * Closes standard error too, if the command has closed it and goes on running. Returns the nanoseconds until it should
 * be called again, or UINT64_MAX.
 */
uint64_t lk_inherited_follow_stderr(struct lk_inherited *inherited, pid_t command);

/* Opens standard error again for our last messages, if we closed it and the pipe still has a reader. */
void lk_inherited_regain_stderr(struct lk_inherited *inherited);

#endif
