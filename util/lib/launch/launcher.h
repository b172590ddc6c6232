/* Running a command under the runtime, as a member of its run that outlives it. */
#ifndef LK_LAUNCH_LAUNCHER_H
#define LK_LAUNCH_LAUNCHER_H

#include "launch/launcher_image.h"

struct lk_launcher {
    struct lk_settings settings;
    struct lk_run run;
    struct lk_launcher_image image;
    int exec_error; /* The errno if the command could not be started. */
    int wait_status;
    struct lk_error error;
};

/* Fills a zeroed launcher from the environment, and checks that the log can be written; or finds it disabled. */
enum lekha_status lk_launcher_prepare(struct lk_launcher *launcher, char *const *command);

/* Runs the command to its end, handing on the signals that are sent to this process. */
enum lekha_status lk_launcher_run(struct lk_launcher *launcher, char *const *command);

/* Has the log written. If processes of the run go on, the last of them writes it again. */
void lk_launcher_finish(struct lk_launcher *launcher, lk_pack_listener *listener);

#endif
