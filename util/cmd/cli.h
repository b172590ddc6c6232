/* What every command shares: options from one table, --help, --version, messages and the exit status. */
#ifndef LK_CMD_CLI_H
#define LK_CMD_CLI_H

#include "model/log.h"

enum lk_exit { LK_EXIT_DONE, LK_EXIT_FAILED, LK_EXIT_USAGE, LK_EXIT_DAMAGED };

/* Exactly one of `flag`, `value` and `values` is set. An entry without a name ends a list. */
struct lk_option {
    const char *name;
    char letter;          /* Or 0. */
    const char *argument; /* Its name in --help; NULL for a flag. */
    const char *help;
    bool *flag;
    const char **value;           /* The last one given. */
    struct lk_buffer *values;     /* Each one given, as const char *. The command frees the buffer. */
    const struct lk_option *more; /* In the ending entry: a further list, such as the options of selection. */
};

#define LK_KEEP_GOING_HELP "Skip unreadable inputs and damaged parts, and write the rest"

struct lk_cli_command {
    const char *name;
    const char *usage; /* What follows the name. */
    const char *summary;
    const char *example;
    const struct lk_option *options;
    bool stops_at_operand; /* Whether what follows the first operand belongs to another program. */
};

/* Returns the index of the first operand. Exits after --help, --version or wrong usage. Call it first. */
int lk_cli_parse(const struct lk_cli_command *command, int argc, char **argv);

/* Prints "command: message" as one line on standard error, with control characters escaped. */
void lk_cli_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Says what is wrong, points to --help and exits with LK_EXIT_USAGE. */
void lk_cli_wrong_usage(const char *format, ...) __attribute__((format(printf, 1, 2), noreturn));

/* Takes the result of an allocation made while the arguments are read, and exits if that failed. */
void lk_cli_require_memory(const void *memory);

/* The value of an option that takes a number. Exits on wrong usage. */
int64_t lk_cli_integer(const char *option, const char *text, int64_t min, int64_t max);

/* A percentage of 0 or more, with or without its sign, as a fraction. Exits on wrong usage. */
double lk_cli_percent(const char *option, const char *text);

/* The value of --top, which is a number or "all"; `fallback` if `text` is NULL. Exits on wrong usage. */
size_t lk_cli_top(const char *text, size_t fallback);

/* The table of this name, or else the first table of the module of this name. Exits on wrong usage. */
const struct lekha_table *lk_cli_table(const char *name);

/* Exits on wrong usage if `output` is the same file as `input`, or is read as a part of that folder. */
void lk_cli_protect_input(const char *output, const char *input);

/*
 * For commands that write something other than a log. Exits on wrong usage if `output` is a log or an index, as the
 * first log is after `--html *.lekha`. `output` may be NULL.
 */
void lk_cli_protect_logs(const char *output);

/*
 * Prints the log's remarks and damage, and the message in log->error unless `status` is LEKHA_OK; closes the log;
 * and returns the exit status. `log` is NULL if there was no memory for it.
 */
enum lk_exit lk_cli_finish(struct lekha_log *log, enum lekha_status status);

#endif
