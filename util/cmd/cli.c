#include "cmd/cli.h"

#include "base/spelling.h"
#include "cmd/progress.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <lekha/version.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_OPTIONS = 64, MAX_NAME_SIZE = 64, FIRST_LONG_CODE = 256, HELP_COLUMN = 26 };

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
        /* At least two spaces, by which maint/packaging/man-page tells the meaning from the argument. */
        printf("%*s  %s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 0, "", option->help);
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

/* Exits if `word`, without its dashes and its value, resembles the name of an option. */
static void suggest_option(const char *word, const struct lk_option **options, int count)
{
    char name[MAX_NAME_SIZE];
    const char *start = word + strspn(word, "-"), *meant = NULL;
    int length = (int)strcspn(start, "=");
    snprintf(name, sizeof name, "%.*s", length, start);
    struct lk_nearest nearest = {.word = name};
    for (int i = 0; i < count; i++)
        if (lk_nearest_offer(&nearest, options[i]->name))
            meant = options[i]->name;
    if (meant)
        lk_cli_wrong_usage("unknown option %.*s; did you mean --%s?", (int)(start - word) + length, word, meant);
}

/* Exits if `word` is the beginning of several long options. */
static void refuse_ambiguous(const char *word, const struct lk_option **options, int count)
{
    char names[MAX_OPTIONS * MAX_NAME_SIZE], *end = names;
    int length = (int)strcspn(word, "="), matches = 0;
    for (int i = 0; i < count && length > 2; i++)
        if (strncmp(options[i]->name, word + 2, (size_t)length - 2) == 0)
            end += sprintf(end, "%s--%s", matches++ ? " or " : "", options[i]->name);
    if (matches > 1)
        lk_cli_wrong_usage("option %.*s is ambiguous; write %s", length, word, names);
}

/* Says why getopt_long has returned '?'. */
__attribute__((noreturn)) static void refuse_option(char **argv, const struct lk_option **options, int count)
{
    if (!optopt) {
        refuse_ambiguous(argv[optind - 1], options, count);
        suggest_option(argv[optind - 1], options, count);
        lk_cli_wrong_usage("unknown option %s", argv[optind - 1]);
    }
    for (int i = 0; i < count; i++)
        if (optopt == (options[i]->letter ?: FIRST_LONG_CODE + i))
            lk_cli_wrong_usage("option --%s takes no value", options[i]->name);
    /* It may be a long option with one dash. getopt has moved past the word only if the letter was its last. */
    for (char **word = argv + optind - 1; word <= argv + optind && *word; word++)
        if (**word == '-' && (*word)[1] != '-' && strchr(*word, optopt))
            suggest_option(*word, options, count);
    lk_cli_wrong_usage("unknown option -%c", optopt);
}

/* getopt takes -output for -o with the value "utput". */
static void refuse_single_dash(const struct lk_option *option, const char *word)
{
    if (optarg == word + 2 && strcmp(word + 1, option->name) == 0)
        lk_cli_wrong_usage("unknown option %s; did you mean -%s?", word, word);
}

/* Users often name the output as the last operand, as they would for cp. */
static void warn_of_output_as_operand(const struct lk_option *option, const char *last)
{
    static const char *const endings[] = {".txt", ".csv", ".json", ".html", ".h5", ".otf", ".otf2", ".bp"};
    if (option->letter != 'o' || !option->value || *option->value)
        return;
    for (size_t i = 0; i < LK_COUNT_OF(endings); i++)
        if (strcasecmp(strrchr(last, '.') ?: "", endings[i]) == 0 && access(last, F_OK) != 0)
            lk_cli_say("%s is being read as an input; if it is the file to write, put %s before it", last,
                       strcmp(endings[i], ".html") == 0 ? "--html" : "-o");
}

int lk_cli_parse(const struct lk_cli_command *command, int argc, char **argv)
{
    bool wants_help = false, wants_version = false;
    const struct lk_option common[] = {
        {"help", 'h', NULL, "Print this help", .flag = &wants_help},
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
        if (code == '?')
            refuse_option(argv, options, count);
        for (int i = 0; i < count; i++) {
            if (long_options[i].val == code) {
                refuse_single_dash(options[i], argv[optind - 1]);
                apply(options[i]);
            }
        }
    }
    if (wants_help)
        print_help(command, options, count);
    else if (wants_version)
        printf("%s %s\n", command->name, LEKHA_VERSION);
    if (wants_help || wants_version)
        exit(finish_printing());
    for (int i = 0; i < count && !command->stops_at_operand && argc - optind > 1; i++)
        warn_of_output_as_operand(options[i], argv[argc - 1]);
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

const struct lekha_table *lk_cli_table(const char *name)
{
    struct lk_nearest nearest = {.word = name};
    const struct lekha_table *table, *meant = NULL, *of_module = NULL;
    char names[LK_TABLE_COUNT * MAX_NAME_SIZE], *end = names;
    for (size_t i = 0; (table = lekha_table_at(i)); i++) {
        if (strcasecmp(table->name, name) == 0)
            return table;
        if (!of_module && *name && strcasecmp(table->module, name) == 0)
            of_module = table;
        if (lk_nearest_offer(&nearest, table->name))
            meant = table;
        end += sprintf(end, "%s%s", i ? ", " : "", table->name);
    }
    if (of_module)
        return of_module;
    if (meant)
        lk_cli_wrong_usage("there is no table '%s'; did you mean %s?", name, meant->name);
    lk_cli_wrong_usage("there is no table '%s'; the tables are %s", name, names);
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
