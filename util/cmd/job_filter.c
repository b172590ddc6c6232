#include "cmd/job_filter.h"

#include "base/heap.h"
#include "database/database.h"

#include <ctype.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { SECONDS_PER_DAY = 86400 };

static struct lk_job_filter filter;
static struct lk_buffer users;
static const char *dates, *touched;

const struct lk_option lk_job_filter_options[] = {
    {"user", 'u', "USER", "Only the jobs of this user, by name or number; may be repeated", .values = &users},
    {"program", 0, "PATTERN", "Only the jobs of programs whose name matches, such as 'lmp*'; may be repeated",
     .values = &filter.programs},
    {"date", 0, "DATES", "Only the jobs that began in this period (UTC): 2026-03, 2026-03-02:2026-03-08, 2026-W10, 7d",
     .value = &dates},
    {"filesystem", 0, "PATTERN", "Only the I/O on file systems of this mount point or type; may be repeated",
     .values = &filter.filesystems},
    {"touched", 0, "PATH", "Only the jobs that used this file, a file in this folder, or a file matching this pattern",
     .value = &touched},
    {.more = lk_selection_options},
};

static int64_t uid_of(const char *user)
{
    const struct passwd *entry = getpwnam(user);
    if (!entry && !isdigit((unsigned char)*user))
        lk_cli_wrong_usage("this machine has no user '%s'; give the user's number", user);
    return entry ? entry->pw_uid : lk_cli_integer("--user", user, 0, INT64_MAX);
}

/* timegm accepts the 31st of any month, and moves on to the next. */
static bool read_calendar_date(const char *text, struct lk_dates *span)
{
    int year, month = 1, day = 1, ends[3] = {0};
    // NOLINTNEXTLINE(cert-err34-c)
    int count = sscanf(text, "%4d%n-%2d%n-%2d%n", &year, &ends[0], &month, &ends[1], &day, &ends[2]);
    if (count < 1 || ends[0] != 4 || text[ends[count - 1]] || month < 1 || month > 12)
        return false;
    struct tm first = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day}, next = first;
    ++*(count == 1 ? &next.tm_year : count == 2 ? &next.tm_mon : &next.tm_mday);
    *span = (struct lk_dates){(double)timegm(&first), (double)timegm(&next)};
    return first.tm_mday == day;
}

/* The first week of a year is the one with the 4th of January, and a week belongs to the year of its Thursday. */
static bool read_week(const char *text, struct lk_dates *span)
{
    int year, week, end = 0;
    // NOLINTNEXTLINE(cert-err34-c)
    if (sscanf(text, "%4d-%*1[Ww]%2d%n", &year, &week, &end) != 2 || text[end] || text[4] != '-')
        return false;
    struct tm fourth = {.tm_year = year - 1900, .tm_mday = 4};
    double monday = (double)timegm(&fourth);
    monday += (7 * (week - 1) - (fourth.tm_wday + 6) % 7) * SECONDS_PER_DAY;
    *span = (struct lk_dates){monday, monday + 7 * SECONDS_PER_DAY};
    struct tm thursday;
    return gmtime_r(&(time_t){(time_t)monday + 3L * SECONDS_PER_DAY}, &thursday) && thursday.tm_year == year - 1900;
}

static bool read_recent(const char *text, struct lk_dates *span)
{
    time_t now = time(NULL);
    double midnight = (double)(now - now % SECONDS_PER_DAY);
    char *unit;
    double days = (double)strtol(text, &unit, 10);
    if (strcasecmp(text, "today") == 0)
        *span = (struct lk_dates){midnight, midnight + SECONDS_PER_DAY};
    else if (strcasecmp(text, "yesterday") == 0)
        *span = (struct lk_dates){midnight - SECONDS_PER_DAY, midnight};
    else if (days > 0 && strcasecmp(unit, "d") == 0)
        *span = (struct lk_dates){(double)now - days * SECONDS_PER_DAY, INFINITY};
    else
        return false;
    return true;
}

static bool read_span(const char *text, size_t length, struct lk_dates *span)
{
    char word[32];
    *span = (struct lk_dates){-INFINITY, INFINITY};
    snprintf(word, sizeof word, "%.*s", (int)length, text);
    return !length || (length < sizeof word &&
                       (read_recent(word, span) || read_week(word, span) || read_calendar_date(word, span)));
}

struct lk_dates lk_cli_dates(const char *option, const char *text)
{
    const char *colon = strchrnul(text, ':'), *last = *colon ? colon + 1 : text;
    struct lk_dates first_span, last_span;
    if (!*text || !read_span(text, (size_t)(colon - text), &first_span) || !read_span(last, strlen(last), &last_span))
        lk_cli_wrong_usage("%s takes dates such as 2026-03, 2026-03-02:2026-03-08, 2026-W10, yesterday or 7d, not '%s'",
                           option, text);
    /* As the end of a range, 7d is the moment at which those days begin. */
    double until = *colon && *last && isinf(last_span.until) ? last_span.from : last_span.until;
    if (first_span.from >= until)
        lk_cli_wrong_usage("in %s %s, the end comes before the start", option, text);
    return (struct lk_dates){first_span.from, until};
}

/* Follows the symbolic links in as much of an absolute path as exists. NULL if that is nothing but the root. */
static char *resolve_start(const char *path)
{
    char start[PATH_MAX], resolved[PATH_MAX], *whole = NULL;
    snprintf(start, sizeof start, "%s", path);
    while (*start && !realpath(start, resolved))
        *strrchr(start, '/') = '\0';
    if (*start && strcmp(resolved, "/") != 0 && asprintf(&whole, "%s%s", resolved, path + strlen(start)) < 0)
        lk_cli_require_memory(NULL);
    return whole;
}

/* A log may name a file by the path that the program used, or by its path without links, so both are looked for. */
static void choose_touched(const char *path)
{
    if (*path == '/') {
        filter.touched = path;
        filter.touched_alias = resolve_start(path);
    } else if (!(filter.touched = realpath(path, NULL))) {
        if (!*path || !strchr("*<", *path))
            lk_cli_wrong_usage("--touched takes an absolute path, an existing one, or a pattern such as '*/%s'", path);
        filter.touched = path;
    } else if (!strstr(path, "..")) {
        char *folder = get_current_dir_name(), *typed = NULL;
        const char *rest = strcmp(path, ".") == 0 ? "" : strncmp(path, "./", 2) == 0 ? path + 2 : path;
        if (folder && asprintf(&typed, "%s/%s", folder, rest) >= 0)
            filter.touched_alias = typed;
        free(folder);
    }
}

struct lk_job_filter *lk_cli_job_filter(void)
{
    LK_EACH(typeof(const char *), user, users)
        lk_cli_require_memory(lk_buffer_add(&filter.uids, &(int64_t){uid_of(*user)}, sizeof(int64_t)));
    LK_EACH(typeof(const char *), mount, filter.filesystems) {
        size_t length = strlen(*mount);
        if (length > 1 && (*mount)[length - 1] == '/')
            lk_cli_require_memory(*mount = strndup(*mount, length - 1));
    }
    if ((filter.has_dates = dates))
        filter.dates = lk_cli_dates("--date", dates);
    if (touched)
        choose_touched(touched);
    return &filter;
}

bool lk_cli_filters_jobs(void)
{
    return users.size || filter.programs.size || filter.filesystems.size || dates || touched;
}

static void add_option(struct lk_buffer *words, const struct lk_option *option, const char *value)
{
    const char *const pair[] = {option->name, value};
    lk_cli_require_memory(lk_buffer_add(words, pair, sizeof pair));
}

const struct lk_buffer *lk_cli_job_filter_words(void)
{
    static struct lk_buffer words;
    words.size = 0;
    for (const struct lk_option *option = lk_job_filter_options; option;
         option = option->name ? option + 1 : option->more) {
        if (option->value && *option->value)
            add_option(&words, option, *option->value);
        if (option->values)
            LK_EACH(typeof(const char *), value, *option->values)
                add_option(&words, option, *value);
    }
    return &words;
}

const char *lk_cli_job_filter_text(void)
{
    static struct lk_buffer text;
    const struct lk_buffer *words = lk_cli_job_filter_words();
    for (size_t i = 0; i < LK_ITEM_COUNT(*words, const char *); i++) {
        const char *prefix = i % 2 ? " " : i ? " --" : "--", *word = LK_ITEMS(*words, const char *)[i];
        lk_buffer_add(&text, prefix, strlen(prefix));
        lk_buffer_add(&text, word, strlen(word));
    }
    if (text.size)
        lk_cli_require_memory(lk_buffer_add(&text, "", 1));
    return (const char *)text.bytes;
}

enum lekha_status lk_cli_open_archive(char *const *paths, size_t count, const struct lk_selection *selection,
                                      struct lk_job_filter *jobs, bool shows_files, struct lekha_log **index)
{
    /* A job's component is known only once its pieces are joined. */
    struct lk_selection part = *selection;
    jobs->components = selection->components;
    part.components = (struct lk_buffer){0};
    for (size_t i = 0; i < count; i++) {
        struct stat file;
        if (strcmp(paths[i], "-") == 0 ||
            (stat(paths[i], &file) == 0 && !S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode)))
            lk_cli_wrong_usage(
                "'%s' is not a file or a folder; to choose or group jobs, save the input to a file first", paths[i]);
        if (!lk_is_index_file(paths[i]))
            continue;
        if (count > 1)
            lk_cli_wrong_usage(
                "the index %s cannot be read together with other inputs; add those to it with lekha-index", paths[i]);
        if (part.has_modules || part.has_times || part.paths.size || part.ranks.size)
            lk_cli_wrong_usage(
                "an index holds only totals, so --module, --path, --rank and --time need the logs themselves;"
                " --touched finds the jobs that used a path, and --date those of some days");
        return lk_database_open(paths[i], index);
    }
    lk_keep_memory_between_logs();
    struct lk_indexing indexing = {.selection = &part, .omits_files = !shows_files && !jobs->touched};
    enum lekha_status status = lk_database_open_temporary(count == 1 ? paths[0] : "the inputs", index)
                                   ?: lk_database_add(*index, paths, count, &indexing);
    return status ?: indexing.read ? LEKHA_OK : lk_fail(&(*index)->error, LEKHA_NOT_A_LOG, "no log could be read");
}
