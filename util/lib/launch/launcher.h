/* Running a command under the runtime, as a member of its run that outlives it. */
#ifndef LK_LAUNCH_LAUNCHER_H
#define LK_LAUNCH_LAUNCHER_H

#include "launch/inherited.h"
#include "launch/launcher_image.h"
#include "launch/witness.h"

#include <limits.h>

struct lk_launcher {
    struct lk_settings settings;
    struct lk_run run;
    struct lk_launcher_image image;
    struct lk_inherited inherited;
    struct lk_witness witness;
    char library[PATH_MAX];
    const char *unprofiled_cause; /* Why the command cannot load the runtime, or NULL. */
    int exec_error;               /* The errno if the command could not be started. */
    int wait_status;
    struct lk_error error;
};

/*
 * Fills a zeroed launcher from the environment, checks that the log can be written, and joins the run. If the settings
 * disable lekha, it only loads them. `own_words` is main's argv, and `command` the part of it that holds the command.
 */
enum lekha_status lk_launcher_prepare(struct lk_launcher *launcher, char **own_words, char *const *command);

/*
 * Runs the command to its end, passing on the signals that are sent to this process. Leaves all signals blocked.
 * If there is no spool, or no child can be started, this process becomes the command.
 */
enum lekha_status lk_launcher_run(struct lk_launcher *launcher, char *const *command);

/* Has the log written. If processes of the run go on, the last of them writes it again. */
void lk_launcher_finish(struct lk_launcher *launcher, lk_pack_listener *listener);

/*
 * brief.c: the three lines with which lekha-run ends on a terminal. It runs the lekha-report beside this program,
 * unprofiled, with its output on standard error, so that lekha-run stays small. Returns false if it could not.
 */
bool lk_show_brief(const char *log_path);

#endif
