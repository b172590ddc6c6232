#include "job/settings.h"

#include "base/pattern.h"
#include "base/spelling.h"
#include "base/system.h"
#include "format/delivery.h"
#include "format/rows.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREFIX "LEKHA_"
#define BLANKS " \t\r\f\v"
#define BAD_PATTERNS "not a list of regular expressions, with groups at most 4 deep and 65,536 atoms once repeated"

enum { MAX_NAME_LENGTH = 64, FAULT_SIZE = 112, CASE_BIT = 'a' - 'A' };

enum setting_kind {
    SWITCH,
    PRESENCE,
    TEXT,
    CHOICE,
    NUMBER,
    FRACTION,
    FILE_MODE,
    MODULES,
    PATTERNS,
    RANKS,
    NAME_EXCLUDE,
    NAME_INCLUDE,
    UNUSED
};

struct setting {
    const char *variable, *key; /* In the environment and in the config file; either may be NULL. */
    enum setting_kind kind;
    size_t field;
    int64_t max;         /* Of a NUMBER. */
    const char *choices; /* Of a CHOICE, each followed by a space. */
};

#define AT(name) .field = offsetof(struct lk_settings, name)

/* If two variables set the same field, the later one in this table wins. */
static const struct setting table[] = {
    {"DARSHAN_DISABLE", NULL, PRESENCE, AT(is_disabled)},
    {"DARSHAN_LOGFILE", NULL, TEXT, AT(darshan_log_file)},
    {"DARSHAN_LOGPATH", "LOGPATH", TEXT, AT(dated_log_root)},
    {"DARSHAN_LOGDIR", NULL, TEXT, AT(log_folder)},
    {"DARSHAN_MMAP_LOGPATH", "MMAP_LOGPATH", TEXT, AT(spool_root)},
    {"DARSHAN_JOBID", "JOBID", TEXT, AT(job_id_variable)},
    {"DARSHAN_MEMALIGN", "MEM_ALIGNMENT", NUMBER, AT(memory_alignment), .max = 1 << 30},
    {"DARSHAN_MOD_ENABLE", "MOD_ENABLE", MODULES, AT(enabled_modules)},
    {"DARSHAN_MOD_DISABLE", "MOD_DISABLE", MODULES, AT(disabled_modules)},
    {NULL, "NAME_EXCLUDE", .kind = NAME_EXCLUDE},
    {NULL, "NAME_INCLUDE", .kind = NAME_INCLUDE},
    {"DARSHAN_APP_EXCLUDE", "APP_EXCLUDE", PATTERNS, AT(app_excludes)},
    {"DARSHAN_APP_INCLUDE", "APP_INCLUDE", PATTERNS, AT(app_includes)},
    {"DARSHAN_RANK_EXCLUDE", "RANK_EXCLUDE", RANKS, AT(rank_excludes)},
    {"DARSHAN_RANK_INCLUDE", "RANK_INCLUDE", RANKS, AT(rank_includes)},
    {"DARSHAN_DISABLE_SHARED_REDUCTION", "DISABLE_SHARED_REDUCTION", PRESENCE, AT(has_no_reduction)},
    {"DXT_ENABLE_IO_TRACE", NULL, PRESENCE, AT(traces)},
    {"DARSHAN_DXT_SMALL_IO_TRIGGER", "DXT_SMALL_IO_TRIGGER", FRACTION, AT(small_io_trigger)},
    {"DARSHAN_DXT_UNALIGNED_IO_TRIGGER", "DXT_UNALIGNED_IO_TRIGGER", FRACTION, AT(unaligned_io_trigger)},
    {"DARSHAN_EXCLUDE_DIRS", NULL, TEXT, AT(excluded_prefixes)},
    {"DARSHAN_DUMP_CONFIG", "DUMP_CONFIG", PRESENCE, AT(dumps_config)},
    {"DARSHAN_MODMEM", "MODMEM", NUMBER, .max = INT32_MAX},
    {"DARSHAN_NAMEMEM", "NAMEMEM", NUMBER, .max = INT32_MAX},
    {NULL, "MAX_RECORDS", .kind = UNUSED},
    {"DARSHAN_LOGHINTS", "LOGHINTS", .kind = UNUSED},
    {"DARSHAN_INTERNAL_TIMING", "INTERNAL_TIMING", .kind = UNUSED},

    {"LEKHA_DISABLE", NULL, SWITCH, AT(is_disabled)},
    {"LEKHA_LOGFILE", NULL, TEXT, AT(log_file)},
    {"LEKHA_LOGDIR", NULL, TEXT, AT(log_folder)},
    {"LEKHA_LOG_MODE", "LOG_MODE", FILE_MODE, AT(log_mode)},
    {"LEKHA_TRACE", "TRACE", SWITCH, AT(traces)},
    {"LEKHA_SITES", "SITES", SWITCH, AT(takes_stacks)},
    {"LEKHA_COMPONENT", "COMPONENT", TEXT, AT(component)},
    {"LEKHA_SPOOL", "SPOOL", TEXT, AT(spool_root)},
    {"LEKHA_SPOOL_LIMIT", "SPOOL_LIMIT", NUMBER, AT(spool_limit_mib), .max = INT32_MAX},
    {"LEKHA_FRAME_MS", "FRAME_MS", NUMBER, AT(frame_interval_ms), .max = INT32_MAX},
    {"LEKHA_PAPI", "PAPI", TEXT, AT(papi_counters)},
    {"LEKHA_PAPI_LIBRARY", "PAPI_LIBRARY", TEXT, AT(papi_library)},
    {"LEKHA_EXCLUDE_DIRS", "EXCLUDE_DIRS", TEXT, AT(excluded_prefixes)},
    {"LEKHA_CODEC", "CODEC", CHOICE, AT(codec), .choices = "zstd zlib bzip2 none "},
    {"LEKHA_FORMAT", "FORMAT", CHOICE, AT(format), .choices = "lekha darshan "},
    {"LEKHA_CLOCK", "CLOCK", CHOICE, AT(clock), .choices = "auto monotonic "},
    {"LEKHA_TIME_RESOLUTION", "TIME_RESOLUTION", CHOICE, AT(resolution),
     .choices = "1ns 10ns 100ns 1us 10us 100us 1ms "},
    {"LEKHA_MPI_COLLECTIVES", "MPI_COLLECTIVES", SWITCH, AT(uses_collectives)},
    {"LEKHA_MPI_WRITERS", "MPI_WRITERS", NUMBER, AT(mpi_writers), .max = INT32_MAX},
};

#define MODULE_NAME(name, text) text,
static const char *const module_names[] = {LK_MODULES(MODULE_NAME)};

const char *lk_variable(const char *name)
{
    size_t length = strlen(name);
    for (char **entry = environ; entry && *entry; entry++)
        if (**entry == *name && strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return (*entry)[length + 1] ? *entry + length + 1 : NULL;
    return NULL;
}

static void complain(struct lk_settings *settings, const char *where, const char *value, const char *fault)
{
    if (settings->complaint_count == LK_MAX_COMPLAINTS)
        return;
    char *text = settings->complaints[settings->complaint_count++];
    snprintf(text, LK_COMPLAINT_SIZE, "ignoring %.130s '%.60s%s': %s", where, value, strlen(value) > 60 ? "..." : "",
             fault);
}

/* Whether `word`, in any letter case, is among words that are each followed by a space. */
static bool is_among(const char *word, const char *words)
{
    size_t length = strlen(word);
    for (; *words; words = strchr(words, ' ') + 1)
        if (strcspn(words, " ") == length && strncasecmp(words, word, length) == 0)
            return true;
    return false;
}

static bool parse_modules(const char *list, uint32_t *modules)
{
    uint32_t found = 0;
    for (size_t length; *(list += strspn(list, "," BLANKS)); list += length) {
        length = strcspn(list, "," BLANKS);
        uint32_t these = length == 1 && *list == '*' ? LK_ALL_MODULES : 0;
        for (int i = 0; i < LK_MODULE_COUNT; i++)
            if (strlen(module_names[i]) == length && strncasecmp(list, module_names[i], length) == 0)
                these = 1u << i;
        if (!these)
            return false;
        found |= these;
    }
    *modules |= found;
    return true;
}

static const char *add_name_filter(struct lk_settings *settings, char *value, bool includes)
{
    struct lk_name_filter filter = {value, 0, includes};
    char *gap = value + strcspn(value, BLANKS), separator = *gap;
    if (!parse_modules(gap, &filter.modules) || !filter.modules)
        return "patterns must be followed by * or a list of modules";
    *gap = '\0';
    if (!lk_patterns_are_valid(value) || settings->name_filter_count == LK_MAX_NAME_FILTERS) {
        *gap = separator;
        return settings->name_filter_count == LK_MAX_NAME_FILTERS ? "past the limit of 64 filters" : BAD_PATTERNS;
    }
    settings->name_filters[settings->name_filter_count++] = filter;
    return NULL;
}

static const char *set_number(const struct setting *setting, const char *value, void *field)
{
    char *end;
    if (setting->kind == FRACTION) {
        double fraction = strtod_l(value, &end, newlocale(LC_ALL_MASK, "C", (locale_t)0));
        if (*end || !(fraction >= 0 && fraction <= 1))
            return "not a fraction from 0 to 1";
        *(double *)field = fraction;
        return NULL;
    }
    int64_t number = strtoll(value, &end, 10);
    if (*end || number < 1 || number > setting->max)
        return *end || number < 1 ? "not a whole number above 0" : "too large";
    if (setting->field)
        *(int64_t *)field = number;
    return NULL;
}

/* The owner must be able to read the log, since the nodes of a job add to it. */
static const char *set_mode(const char *value, int64_t *field)
{
    char *end;
    int64_t mode = strtoll(value, &end, 8);
    if (*end || (mode & ~DEFFILEMODE) || !(mode & S_IRUSR))
        return "not an octal mode such as 0640, readable by its owner and executable by nobody";
    *field = mode;
    return NULL;
}

static const char *list_choices(const char *choices, char fault[FAULT_SIZE])
{
    char *end = stpcpy(fault, "the choices are ");
    for (; choices[1]; choices++)
        end = *choices == ' ' ? stpcpy(end, ", ") : mempcpy(end, choices, 1);
    *end = '\0';
    return fault;
}

/* `value` lies in settings->text. Returns what is wrong with it, which may be written to `fault`, or NULL. */
static const char *apply(struct lk_settings *settings, const struct setting *setting, char *value,
                         char fault[FAULT_SIZE])
{
    void *field = (char *)settings + setting->field;
    if (!*value && setting->kind != PRESENCE && setting->kind != UNUSED)
        return "it has no value";
    switch (setting->kind) {
    case SWITCH:
        if (!is_among(value, "1 on yes true 0 off no false "))
            return "use 1 to turn it on, or 0 to turn it off";
        *(bool *)field = is_among(value, "1 on yes true ");
        return NULL;
    case PRESENCE: *(bool *)field = true; return NULL;
    case NUMBER:
    case FRACTION: return set_number(setting, value, field);
    case FILE_MODE: return set_mode(value, field);
    case MODULES:
        return parse_modules(value, field) ? NULL : "not * or a list of modules such as POSIX,STDIO,DXT_POSIX";
    case NAME_EXCLUDE:
    case NAME_INCLUDE: return add_name_filter(settings, value, setting->kind == NAME_INCLUDE);
    case UNUSED: return NULL;
    default: break;
    }
    if (setting->kind == CHOICE && !is_among(value, setting->choices))
        return list_choices(setting->choices, fault);
    if (setting->kind == PATTERNS && !lk_patterns_are_valid(value))
        return BAD_PATTERNS;
    if (setting->kind == RANKS && lk_rank_list_holds(value, 0) < 0)
        return "not * or a list of ranks and ranges such as 0,4:7";
    *(const char **)field = value;
    return NULL;
}

static char *trim(char *text)
{
    text += strspn(text, BLANKS);
    for (char *end = text + strlen(text); end > text && strchr(BLANKS, end[-1]);)
        *--end = '\0';
    return text;
}

/* Lines that repeat a list add to it: the earlier value is copied to the free text, with the new one after it. */
static char *join_lists(struct lk_settings *settings, const struct setting *setting, char *value)
{
    bool is_list = setting->kind == PATTERNS || setting->kind == RANKS;
    const char *earlier = is_list ? *(const char **)((char *)settings + setting->field) : NULL;
    if (!earlier || strlen(earlier) + strlen(value) + 2 > LK_SETTINGS_TEXT - settings->text_size)
        return value;
    char *joined = settings->text + settings->text_size;
    settings->text_size += (size_t)sprintf(joined, "%s,%s", earlier, value) + 1;
    return joined;
}

/* What follows LEKHA_ or DARSHAN_ in a name, or else the whole name. */
static const char *without_prefix(const char *name)
{
    bool has_prefix =
        strncasecmp(name, PREFIX, strlen(PREFIX)) == 0 || strncasecmp(name, "DARSHAN_", strlen("DARSHAN_")) == 0;
    return has_prefix ? strchr(name, '_') + 1 : name;
}

static const char *explain_unknown_key(const char *key, char fault[FAULT_SIZE])
{
    struct lk_nearest nearest = {.word = without_prefix(key)};
    const struct setting *meant = NULL;
    for (size_t i = LK_COUNT_OF(table); i-- > 0;) /* Backwards, so that ours is preferred to Darshan's. */
        if (lk_nearest_offer(&nearest, table[i].key ?: without_prefix(table[i].variable)))
            meant = &table[i];
    if (!meant)
        return "no such setting";
    snprintf(fault, FAULT_SIZE,
             meant->key ? "no such setting; did you mean %s?"
                        : "no such setting in a config file; did you mean the environment variable %s?",
             meant->key ?: meant->variable);
    return fault;
}

static void apply_line(struct lk_settings *settings, const char *path, int number, char *line)
{
    for (char *hash = strchr(line, '#'); hash; hash = strchr(hash + 1, '#'))
        if (hash == line || strchr(BLANKS, hash[-1]))
            *hash = '\0';
    char *key = trim(line), *gap = key + strcspn(key, "=" BLANKS), *value = gap + strspn(gap, "=" BLANKS);
    if (!*key)
        return;
    *gap = '\0';
    const struct setting *setting = table, *end = table + LK_COUNT_OF(table);
    while (setting < end && !(setting->key && strcasecmp(setting->key, key) == 0))
        setting++;
    char text[FAULT_SIZE];
    const char *fault = setting < end ? apply(settings, setting, join_lists(settings, setting, value), text)
                                      : explain_unknown_key(key, text);
    if (fault) {
        char where[144];
        snprintf(where, sizeof where, "%.90s:%d: %.32s", path, number, key);
        complain(settings, where, value, fault);
    }
}

static void load_file(struct lk_settings *settings, const char *variable)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    const char *path = lk_variable(variable);
    char *text = settings->text;
    long length = lk_read_text(path, text, LK_SETTINGS_TEXT / 2 + 2);
    if (length < 0 || length > LK_SETTINGS_TEXT / 2 || strlen(text) != (size_t)length) {
        complain(settings, variable, path,
                 length < 0                      ? lk_error_text((int)-length)
                 : length > LK_SETTINGS_TEXT / 2 ? "the file is over 32 KiB"
                                                 : "the file is not ASCII or UTF-8 text");
        return;
    }
    settings->text_size = (size_t)length + 1;
    text += strncmp(text, byte_order_mark, 3) == 0 ? 3 : 0;
    const char *line_end = strchr(text, '\n') ? "\n" : "\r";
    for (int number = 1; text; number++)
        apply_line(settings, path, number, strsep(&text, line_end));
}

static void load_variable(struct lk_settings *settings, const struct setting *setting, const char *value)
{
    size_t size = strlen(value) + 1;
    char text[FAULT_SIZE];
    const char *fault = "past the limit of 4,095 bytes, or of 64 KiB for all settings";
    if (size <= PATH_MAX && size <= LK_SETTINGS_TEXT - settings->text_size) {
        char *copy = memcpy(settings->text + settings->text_size, value, size);
        settings->text_size += size;
        fault = apply(settings, setting, setting->kind == TEXT ? copy : trim(copy), text);
    }
    if (fault)
        complain(settings, setting->variable, value, fault);
}

/* Returns what follows LEKHA_ in a variable's name, also if that prefix has a typing error; NULL if it is absent. */
static const char *after_our_prefix(const char *name)
{
    size_t letters = strlen(PREFIX) - 1, length = strcspn(name, "_");
    char first_word[sizeof PREFIX] = "";
    struct lk_nearest nearest = {.word = first_word};
    if (name[length] && length + 1 >= letters && length <= letters + 1) {
        memcpy(first_word, name, length);
        if (lk_nearest_offer(&nearest, "LEKHA") && nearest.distance <= 2)
            return name + length + 1;
    }
    return strncasecmp(name, PREFIX, letters) == 0 ? name + letters : NULL;
}

/* The variable that someone who wrote LEKHA_ and `word` probably meant, or NULL. */
static const char *variable_meant_by(const char *word)
{
    static const char *const read_elsewhere[] = {"LEKHA_CONFIG", "LEKHA_JOBID"};
    struct lk_nearest nearest = {.word = word};
    const char *ours = NULL, *darshans = NULL;
    for (size_t i = 0; i < LK_COUNT_OF(table) + LK_COUNT_OF(read_elsewhere); i++) {
        const char *known = i < LK_COUNT_OF(table) ? table[i].variable : read_elsewhere[i - LK_COUNT_OF(table)];
        if (known && *known == 'L' && lk_nearest_offer(&nearest, without_prefix(known)))
            ours = known;
        else if (known && *known == 'D' && strcasecmp(word, without_prefix(known)) == 0)
            darshans = known;
    }
    if (darshans && nearest.distance != 1)
        return darshans;
    return ours
               ?: strncasecmp(word, "LOG", strlen("LOG")) == 0 || is_among(word, "OUT OUTPUT ") ? "LEKHA_LOGFILE"
                                                                                                : NULL;
}

/* Users and module files have variables of their own that begin with LEKHA_, so only a near miss gets a warning. */
static void check_spelling(struct lk_settings *settings, const char *entry, size_t length)
{
    /* Those that lekha reads elsewhere, and those by which build scripts and module files say where it is installed. */
    static const char no_settings[][16] = {"RUN",   "HIDE",   "REGION",      "SECCOMP",     "CONFIG",
                                           "JOBID", "LIBDIR", "INCLUDE_DIR", "INCLUDE_DIRS"};
    char name[MAX_NAME_LENGTH + 1];
    if (length > MAX_NAME_LENGTH || (*entry | CASE_BIT) != 'l')
        return;
    *(char *)mempcpy(name, entry, length) = '\0';
    for (size_t i = 0; i < LK_COUNT_OF(no_settings); i++)
        if (strncmp(name, PREFIX, strlen(PREFIX)) == 0 && strcmp(name + strlen(PREFIX), no_settings[i]) == 0)
            return;
    const char *word = after_our_prefix(name), *meant = word ? variable_meant_by(word) : NULL;
    if (meant && settings->complaint_count < LK_MAX_COMPLAINTS)
        snprintf(settings->complaints[settings->complaint_count++], LK_COMPLAINT_SIZE,
                 "ignoring %s: no such setting; did you mean %s?", name, meant);
}

/* Two letters rule out nearly all of the environment, which every process goes through at its start. */
static bool may_be_setting(const char *entry)
{
    if ((*entry | CASE_BIT) == 'l')
        return (entry[1] | CASE_BIT) == 'e' || (entry[1] | CASE_BIT) == 'k';
    return *entry == 'D' && (entry[1] == 'A' || entry[1] == 'X');
}

static void load_environment(struct lk_settings *settings)
{
    const char *values[LK_COUNT_OF(table)] = {0};
    for (char **entry = environ; entry && *entry; entry++) {
        size_t length = may_be_setting(*entry) ? strcspn(*entry, "=") : 0;
        if (!length || !(*entry)[length])
            continue;
        size_t i = 0;
        while (i < LK_COUNT_OF(table) &&
               !(table[i].variable && strncmp(table[i].variable, *entry, length) == 0 && !table[i].variable[length]))
            i++;
        if (i < LK_COUNT_OF(table))
            values[i] = *entry + length + 1;
        else
            check_spelling(settings, *entry, length);
    }
    for (size_t i = 0; i < LK_COUNT_OF(table); i++)
        if (values[i] && table[i].kind != UNUSED)
            load_variable(settings, &table[i], values[i]);
}

/* Warns of settings that ask for something that Darshan records or sends and lekha does not. */
static void warn_of_unsupported(struct lk_settings *settings)
{
    char names[LK_MODULE_LIST_SIZE];
    uint32_t unsupported = settings->enabled_modules & ~(uint32_t)LK_RECORDED_MODULES;
    if (unsupported && settings->enabled_modules != LK_ALL_MODULES) {
        lk_list_modules(names, unsupported);
        complain(settings, "the modules", names + 1, "lekha reads them in Darshan's logs, but does not record them");
    }
    if (lk_variable("DARSHAN_LDMS_ENABLE"))
        complain(settings, "DARSHAN_LDMS_ENABLE", lk_variable("DARSHAN_LDMS_ENABLE"), "lekha sends nothing to LDMS");
}

void lk_settings_load(struct lk_settings *settings)
{
    int saved_errno = errno;
    settings->memory_alignment = 8;
    settings->log_mode = LK_DEFAULT_LOG_MODE;
    settings->uses_collectives = settings->takes_stacks = true;
    settings->small_io_trigger = settings->unaligned_io_trigger = -1;
    if (lk_variable("LEKHA_CONFIG") || lk_variable("DARSHAN_CONFIG_PATH"))
        load_file(settings, lk_variable("LEKHA_CONFIG") ? "LEKHA_CONFIG" : "DARSHAN_CONFIG_PATH");
    if (lk_variable("DARSHAN_MOD_ENABLE") || lk_variable("DARSHAN_MOD_DISABLE"))
        settings->enabled_modules = settings->disabled_modules = 0;
    load_environment(settings);
    warn_of_unsupported(settings);
    uint32_t by_default = settings->traces ? LK_ALL_MODULES : LK_ALL_MODULES & ~LK_TRACE_MODULES;
    settings->modules = (by_default & ~settings->disabled_modules) | settings->enabled_modules;
    errno = saved_errno;
}

void lk_list_modules(char *out, uint32_t modules)
{
    for (int i = 0; i < LK_MODULE_COUNT; i++)
        if (modules >> i & 1)
            out = stpcpy(stpcpy(out, " "), module_names[i]);
}

void lk_settings_dump(const struct lk_settings *settings)
{
    char line[512];
    lk_list_modules(stpcpy(line, "modules ="), settings->modules & LK_RECORDED_MODULES);
    lk_say(line);
    for (const struct setting *setting = table; setting < table + LK_COUNT_OF(table); setting++) {
        const void *field = (const char *)settings + setting->field;
        bool is_text =
            setting->kind == TEXT || setting->kind == CHOICE || setting->kind == PATTERNS || setting->kind == RANKS;
        if (is_text && *(const char *const *)field)
            snprintf(line, sizeof line, "%s = %s", setting->variable, *(const char *const *)field);
        else if (setting->kind == NUMBER && setting->field && *(const int64_t *)field)
            snprintf(line, sizeof line, "%s = %" PRId64, setting->variable, *(const int64_t *)field);
        else if (setting->kind == FILE_MODE)
            snprintf(line, sizeof line, "%s = %04" PRIo64, setting->variable, *(const int64_t *)field);
        else if (setting->kind == FRACTION && *(const double *)field >= 0)
            snprintf(line, sizeof line, "%s = %g", setting->variable, *(const double *)field);
        else
            continue;
        lk_say(line);
    }
    for (size_t i = 0; i < settings->name_filter_count; i++) {
        const struct lk_name_filter *filter = &settings->name_filters[i];
        lk_list_modules(line + sprintf(line, "NAME_%sCLUDE = %.300s", filter->includes ? "IN" : "EX", filter->patterns),
                        filter->modules);
        lk_say(line);
    }
}
