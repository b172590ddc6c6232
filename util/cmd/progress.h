/* A line on standard error that tells how far long work has come. lk_cli_parse starts it for every command. */
#ifndef LK_CMD_PROGRESS_H
#define LK_CMD_PROGRESS_H

/* Does nothing unless standard error is a terminal. */
void lk_progress_start(const char *command_name);

/* Takes the line away, to make room for other text. Further work brings it back. */
void lk_progress_erase(void);

#endif
