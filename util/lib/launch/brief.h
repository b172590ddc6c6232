/* The three lines with which lekha-run ends on a terminal. lekha-report makes them, so that lekha-run stays small. */
#ifndef LK_LAUNCH_BRIEF_H
#define LK_LAUNCH_BRIEF_H

#include <stdbool.h>

/* Runs the lekha-report beside this program, unprofiled, with its output on standard error; false if it could not. */
bool lk_show_brief(const char *log_path);

#endif
