/*
 * One pass over the text finds names, and masks the value that follows a secret one. An argument may itself be a
 * script, as for `sh -c`, so a value is either the rest of an argument or one word by the shell's rules.
 */
#include "job/secrets.h"

#include "format/rows.h"

#include <string.h>
#include <sys/param.h>

#define MASK "***"
#define BLANKS " \t\r\n"
#define SHELL_SEPARATORS BLANKS ";&|<>)"
#define DIGITS "0123456789"

/* A user name in a URL that is this long, and has no password, is an access token. */
enum { MIN_URL_TOKEN_LENGTH = 20, MAX_PART_LENGTH = 23 };

/* An option whose value is secret only in one program. The lists have a space on both sides of each entry. */
static const struct program_option {
    const char *programs, *options;
    enum { WHOLE_VALUE, AFTER_COLON, ATTACHED_VALUE } secret;
} program_options[] = {
    {" curl ", " -u --user -U --proxy-user ", AFTER_COLON},
    {" mysql mysqldump mysqladmin mysqlimport mariadb mariadb-dump ", " -p ", ATTACHED_VALUE},
    {" sshpass mongosh mongodump ", " -p ", WHOLE_VALUE},
    {" zip unzip ", " -P ", WHOLE_VALUE},
    {" redis-cli valkey-cli ", " -a ", WHOLE_VALUE},
    {" lekha-convert ", " --key ", WHOLE_VALUE},
};

struct scan {
    char *end, *limit; /* The final NUL, and the last byte of the buffer. */
    bool is_cut;
    const char *word, *previous_word;     /* The argument being scanned, and the one before it. */
    const struct program_option *program; /* The entry of the latest such program that was named; or NULL. */
};

/* The parts of a name such as --api-key, DB_PASSWORD or authToken, in lower case. */
struct name_parts {
    char last[MAX_PART_LENGTH + 1], before_last[MAX_PART_LENGTH + 1];
    bool mentions_password; /* In any part. */
    bool is_upper_case;
};

/* The classes of ctype.h depend on the program's locale. */
static bool is_upper(char c)
{
    return c >= 'A' && c <= 'Z';
}

static bool is_lower(char c)
{
    return c >= 'a' && c <= 'z';
}

static bool is_name_character(char c)
{
    return is_lower(c) || is_upper(c) || (c >= '0' && c <= '9') || c == '-' || c == '_' || c == '.';
}

static bool is_quote(char c)
{
    return c == '"' || c == '\'';
}

static bool is_listed(const char *text, size_t length, const char *list)
{
    for (const char *entry = list + 1, *end; (end = strchr(entry, ' ')); entry = end + 1)
        if ((size_t)(end - entry) == length && memcmp(entry, text, length) == 0)
            return true;
    return false;
}

static bool is_one_of(const char *part, const char *list)
{
    return is_listed(part, strlen(part), list);
}

static bool ends_with(const char *part, const char *ending)
{
    return strlen(part) >= strlen(ending) && strcmp(part + strlen(part) - strlen(ending), ending) == 0;
}

static struct name_parts split_name(const char *at, const char *end)
{
    struct name_parts name = {.is_upper_case = true};
    while (at < end) {
        if (!is_lower(*at) && !is_upper(*at)) {
            at++;
            continue;
        }
        memcpy(name.before_last, name.last, sizeof name.last);
        size_t length = 0;
        do {
            name.is_upper_case &= is_upper(*at);
            if (length < MAX_PART_LENGTH)
                name.last[length++] = (char)(*at | ('a' - 'A'));
            at++;
        } while (at < end && (is_lower(*at) || (is_upper(*at) && is_upper(at[-1]))));
        name.last[length] = '\0';
        name.mentions_password |= ends_with(name.last, "password") || ends_with(name.last, "passwd") ||
                                  ends_with(name.last, "passphrase") || ends_with(name.last, "secret");
    }
    return name;
}

/* The last part of a name says what its value is: --password-file names a file, and --max-tokens gives a count. */
static bool is_secret_name(const struct name_parts *name, const char *value)
{
    const char *last = name->last, *before = name->before_last;
    if (name->mentions_password)
        return !is_one_of(last, " file files path dir name id arn stdin fd env var length len size policy prompt "
                                "command cmd type mode store ref ");
    if (ends_with(last, "token"))
        return !is_one_of(before, " max min num n per eos bos eot pad unk sep cls mask start end stop special first "
                                  "last next image placeholder initializer separator ");
    if (strcmp(last, "key") == 0)
        return is_one_of(before, " api access auth account app client master encryption license private sas "
                                 "subscription wandb openai ") &&
               !strchr("/.~", *value);
    /* PWD is the shell's folder, and encoders and compilers have numbered and named passes. */
    if (strcmp(last, "pwd") == 0)
        return *value != '/';
    if (strcmp(last, "pass") == 0)
        return is_one_of(before, " db user admin root login auth proxy smtp ftp ssh sql mysql pg redis ") ||
               ((!*before || name->is_upper_case) && strspn(value, DIGITS) != strcspn(value, SHELL_SEPARATORS));
    return is_one_of(last, " apikey accesskey secretkey sshpass passcode authorization bearer jwt ");
}

/* Replaces the text from `start` to `end`, and returns where the scan goes on. */
static char *mask(struct scan *scan, char *start, char *end)
{
    if (start == end)
        return end;
    char *after = MIN(start + strlen(MASK), scan->limit);
    size_t rest = MIN((size_t)(scan->end - end), (size_t)(scan->limit - after));
    memmove(after, end, rest);
    memcpy(start, MASK, (size_t)(after - start));
    scan->end = after + rest;
    *scan->end = '\0';
    return after;
}

/* The quote that is open at `at` within the current argument, or NUL. */
static char open_quote(const struct scan *scan, const char *at)
{
    char quote = '\0';
    for (const char *c = scan->word; c < at; c++) {
        if (*c == '\\' && quote != '\'')
            c++;
        else if (is_quote(*c) && (!quote || *c == quote))
            quote = (char)(quote ? '\0' : *c);
    }
    return quote;
}

/* The end of the shell word that goes on at `at`. A quote that was opened earlier ends it too. */
static char *end_of_shell_word(const struct scan *scan, char *at)
{
    char outer = open_quote(scan, at), inner = '\0';
    for (; *at; at++) {
        if (*at == '\\' && at[1] && inner != '\'')
            at++;
        else if (!inner && (*at == outer || strchr(SHELL_SEPARATORS, *at) || (*at == ',' && is_quote(at[-1]))))
            break;
        else if (is_quote(*at) && (!inner || *at == inner))
            inner = (char)(inner ? '\0' : *at);
    }
    return at;
}

/* Whether the current argument follows -c, -lc or the like. */
static bool is_script(const struct scan *scan)
{
    const char *option = scan->previous_word;
    return *option == '-' && option[1] != '-' && strlen(option) <= strlen("-euxc") && strchr(option, 'c');
}

/* The end of the value at `value`, which belongs to the name at `name`. */
static char *end_of_value(const struct scan *scan, const char *name, char *value)
{
    if ((name == scan->word && !is_script(scan)) || !value[-1])
        return value + strlen(value);
    /* In a script, a pair such as "--password=two words" may be quoted as a whole. */
    if (name > scan->word && is_quote(name[-1]) && open_quote(scan, name) == name[-1])
        return strchrnul(value, name[-1]);
    return end_of_shell_word(scan, value);
}

/* `at` follows the "://" of a URL. */
static char *scan_url(struct scan *scan, char *at)
{
    size_t length = strcspn(at, "/\"'" BLANKS);
    char *host = memrchr(at, '@', length);
    if (!host && scan->is_cut && at + length == scan->end)
        host = scan->end;
    char *colon = host ? memchr(at, ':', (size_t)(host - at)) : NULL;
    if (colon && !memchr(at, '?', (size_t)(colon - at)))
        return mask(scan, colon + 1, host);
    return host && host - at >= MIN_URL_TOKEN_LENGTH && !memchr(at, '.', (size_t)(host - at)) ? mask(scan, at, host)
                                                                                              : at;
}

/* `colon` ends the name of a header, or of a field in JSON or YAML. */
static char *scan_field(struct scan *scan, char *start, char *end, char *colon)
{
    char *value = colon + 1 + strspn(colon + 1, " \t");
    struct name_parts name = split_name(start, end);
    bool is_header = is_one_of(name.last, " authorization cookie ") ||
                     is_one_of(scan->previous_word, " -H --header ") || memchr(start, '-', (size_t)(end - start));
    if (!is_secret_name(&name, value) && strcmp(name.last, "cookie") != 0)
        return end;
    if (end != colon) {
        bool is_escaped = *value == '\\';
        if (!is_quote(value[is_escaped]))
            return mask(scan, value, value + strcspn(value, ",}\"'" BLANKS));
        char quote = value[is_escaped], *closing = value += is_escaped + 1;
        while (*closing && closing[is_escaped] != quote)
            closing += 1 + (!is_escaped && *closing == '\\' && closing[1]);
        return mask(scan, value, closing);
    }
    char quote = open_quote(scan, start);
    if (strncmp(start, "pass:", strlen("pass:")) == 0) /* As openssl takes it. */
        return mask(scan, value, end_of_value(scan, start, value));
    /* Without a blank it may be HOST:PATH, and among the words of a script it may be anything. */
    bool is_line = quote || start == scan->word || start[-1] == '\n';
    if (value == colon + 1 ? !is_header || *value == '/' : !is_header && !is_line)
        return end;
    bool ends_with_word = !quote && is_script(scan) && !is_line;
    return mask(scan, value,
                ends_with_word ? end_of_shell_word(scan, value) : value + strcspn(value, (char[]){'\n', quote, '\0'}));
}

/* Where the value of an option that ends at `end` begins; NULL if the option is followed by none, or by an option. */
static char *separate_value(const struct scan *scan, char *end)
{
    char *value = *end ? end + strspn(end, BLANKS) : end + 1;
    while (*end && value[0] == '\\' && value[1] == '\n')
        value += 1 + strspn(value + 1, BLANKS);
    if (value == end || value >= scan->end)
        return NULL;
    return *value == '-' && (value[1] == '-' || strcspn(value, BLANKS) <= strlen("-x")) ? NULL : value;
}

/* `start` and `end` enclose an option, or the name before an equals sign. */
static char *scan_option(struct scan *scan, char *start, char *end)
{
    const struct program_option *program = scan->program;
    bool is_attached = program && *start == '-' && end - start >= 2 && is_listed(start, 2, program->options);
    if (is_attached && (end - start > 2 || (*end && !strchr(BLANKS, *end))))
        end = start + 2;
    else if (is_attached && program->secret == ATTACHED_VALUE)
        return end;
    else
        is_attached = false;

    char *value = is_attached ? end : *end == '=' ? end + 1 : separate_value(scan, end);
    if (!value)
        return end;
    bool is_programs = program && is_listed(start, (size_t)(end - start), program->options);
    if (!is_programs) {
        struct name_parts name = split_name(start, end);
        bool is_switch = *end != '=' && is_one_of(name.before_last, " no ask prompt show print with use skip ");
        bool signs_url = start > scan->word && strchr("?&", start[-1]) && is_one_of(name.last, " sig signature ");
        if (is_switch || !(signs_url || is_secret_name(&name, value)))
            return end;
    }
    char *value_end = end_of_value(scan, start, value);
    if (is_programs && program->secret == AFTER_COLON) {
        char *colon = memchr(value, ':', (size_t)(value_end - value));
        value = colon ? colon + 1 : value_end;
    }
    if (is_programs)
        scan->program = NULL;
    /* The next argument is taken here, so the scan does not see it begin. */
    if (!*end)
        scan->word = end + 1;
    return mask(scan, value, value_end);
}

static char *scan_name(struct scan *scan, char *start)
{
    char *end = start;
    while (is_name_character(*end))
        end++;
    if (strncmp(end, "://", strlen("://")) == 0)
        return scan_url(scan, end + strlen("://"));
    bool is_in_path = start > scan->word && start[-1] == '/';
    if (*end != '=' && *start != '-' && (!*end || strchr(BLANKS, *end)) && !memchr(start, '.', (size_t)(end - start)))
        for (size_t i = 0; i < LK_COUNT_OF(program_options); i++)
            if (is_listed(start, (size_t)(end - start), program_options[i].programs))
                scan->program = &program_options[i];
    if (is_in_path)
        return end;
    char *colon = end + (*end == '\\');
    colon += is_quote(*colon);
    if (*start != '-' && *colon == ':')
        return scan_field(scan, start, end, colon);
    if (strncmp(start, "-H", strlen("-H")) == 0 && *end == ':')
        return scan_field(scan, start + strlen("-H"), end, end);
    return *end == '=' || *start == '-' ? scan_option(scan, start, end) : end;
}

size_t lk_mask_secrets(char *words, size_t length, size_t capacity, bool is_cut)
{
    struct scan scan = {words + length, words + capacity - 1, is_cut, words, "", NULL};
    for (char *at = words; at < scan.end;) {
        if (is_name_character(*at)) {
            at = scan_name(&scan, at);
        } else if (!*at++) {
            scan.previous_word = scan.word;
            scan.word = at;
        }
    }
    return (size_t)(scan.end - words);
}
