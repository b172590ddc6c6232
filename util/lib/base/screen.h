/* The old names of base/terminal.h. */
#include "base/terminal.h"
#define lk_screen lk_terminal
#define lk_screen_open lk_terminal_open
#define lk_screen_close lk_terminal_close
#define lk_screen_line lk_terminal_line
#define lk_screen_heading lk_terminal_heading
#define lk_screen_row lk_terminal_row
#define lk_screen_table lk_terminal_table
