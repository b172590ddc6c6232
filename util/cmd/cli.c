#include "cmd/cli.h"

#include "cmd/progress.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <lekha/version.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_OPTIONS = 64, FIRST_LONG_CODE = 256, HELP_COLUMN = 26 };

static const char *command_name = "lekha";

static void say(const char *format, va_list arguments, const char *ending)
{
    char text[2 * PATH_MAX], line[4 * sizeof text], *out = line;
    vsnprintf(text, sizeof text, format, arguments);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        out += sprintf(out, *at < ' ' || *at == 0x7f ? "\\x%02x" : "%c", *at);
    lk_progress_erase();
    fprintf(stderr, "%s: %.*s%s\n", command_name, (int)(out - line), line, ending);
}

void lk_cli_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments, "");
    va_end(arguments);
}

void lk_cli_wrong_usage(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments, " (see --help)");
    va_end(arguments);
    exit(LK_EXIT_USAGE);
}

static void print_help(const struct lk_cli_command *command, const struct lk_option **options, int count)
{
    printf("Usage: %s %s\n\n%s\n\nOptions:\n", command->name, command->usage, command->summary);
    for (int i = 0; i < count; i++) {
        const struct lk_option *option = options[i];
        int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
        width += printf("--%s %s", option->name, option->argument ?: "");
        printf("%*s %s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 0, "", option->help);
    }
    printf("\nExample:\n  %s\n", command->example);
}

static enum lk_exit finish_printing(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return LK_EXIT_DONE;
    if (errno != EPIPE)
        lk_cli_say("standard output: cannot write: %m");
    return LK_EXIT_FAILED;
}

static int collect_options(const struct lk_option *option, const struct lk_option **options, int count)
{
    for (; option && count < MAX_OPTIONS; option = option->name ? option + 1 : option->more)
        if (option->name)
            options[count++] = option;
    return count;
}

void lk_cli_require_memory(const void *memory)
{
    if (!memory) {
        lk_cli_say("out of memory");
        exit(LK_EXIT_FAILED);
    }
}

static void apply(const struct lk_option *option)
{
    if (option->flag)
        *option->flag = true;
    else if (option->value)
        *option->value = optarg;
    else
        lk_cli_require_memory(lk_buffer_add(option->values, &optarg, sizeof optarg));
}

int lk_cli_parse(const struct lk_cli_command *command, int argc, char **argv)
{
    bool wants_help = false, wants_version = false;
    const struct lk_option common[] = {
        {"help", 'h', NULL, "Print this text", .flag = &wants_help},
        {"version", 0, NULL, "Print the version", .flag = &wants_version},
        {0},
    };
    const struct lk_option *options[MAX_OPTIONS];
    int count = collect_options(common, options, collect_options(command->options, options, 0));

    struct option long_options[MAX_OPTIONS + 1] = {0};
    char letters[2 * MAX_OPTIONS + 3], *end = stpcpy(letters, command->stops_at_operand ? "+:" : ":");
    for (int i = 0; i < count; i++) {
        long_options[i] = (struct option){options[i]->name, options[i]->argument ? required_argument : no_argument,
                                          NULL, options[i]->letter ?: FIRST_LONG_CODE + i};
        if (options[i]->letter)
            end += sprintf(end, options[i]->argument ? "%c:" : "%c", options[i]->letter);
    }

    command_name = command->name;
    for (int code; (code = getopt_long(argc, argv, letters, long_options, NULL)) != -1;) {
        if (code == ':')
            lk_cli_wrong_usage("option %s needs a value", argv[optind - 1]);
        if (code == '?' && optopt > 0 && optopt < FIRST_LONG_CODE && strncmp(argv[optind - 1], "--", 2) != 0)
            lk_cli_wrong_usage("unknown option -%c", optopt);
        if (code == '?')
            lk_cli_wrong_usage("unknown option %s", argv[optind - 1]);
        for (int i = 0; i < count; i++)
            if (long_options[i].val == code)
                apply(options[i]);
    }
    if (wants_help)
        print_help(command, options, count);
    else if (wants_version)
        printf("%s %s\n", command->name, LEKHA_VERSION);
    if (wants_help || wants_version)
        exit(finish_printing());
    lk_progress_start(command->name);
    return optind;
}

int64_t lk_cli_integer(const char *option, const char *text, int64_t min, int64_t max)
{
    char *end;
    errno = 0;
    int64_t value = strtoll(text, &end, 10);
    if (errno || end == text || *end || value < min || value > max)
        lk_cli_wrong_usage("%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'", option, min, max, text);
    return value;
}

double lk_cli_percent(const char *option, const char *text)
{
    char *end;
    double value = strtod(text, &end);
    if (end == text || end[*end == '%'] || !(value >= 0 && value <= INT32_MAX))
        lk_cli_wrong_usage("%s takes a percentage, such as 10 or 2.5%%, not '%s'", option, text);
    return value / 100;
}

size_t lk_cli_top(const char *text, size_t fallback)
{
    if (!text)
        return fallback;
    return strcasecmp(text, "all") == 0 ? SIZE_MAX : (size_t)lk_cli_integer("--top", text, 0, INT32_MAX);
}

enum lk_exit lk_cli_finish(struct lekha_log *log, enum lekha_status status)
{
    size_t damage = 0;
    for (size_t i = 0; log && i < LK_ITEM_COUNT(log->remarks, char *); i++)
        lk_cli_say("%s", LK_ITEMS(log->remarks, char *)[i]);
    for (; log && lekha_damage(log, damage); damage++)
        lk_cli_say("%s", lekha_damage(log, damage));
    if (status != LEKHA_OK)
        lk_cli_say("%s", lekha_message(log));
    lekha_close(log);
    return status != LEKHA_OK ? LK_EXIT_FAILED : damage ? LK_EXIT_DAMAGED : LK_EXIT_DONE;
}
