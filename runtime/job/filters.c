/* Which names and processes the settings leave out. */
#include "base/pattern.h"
#include "job/launchers.h"
#include "job/settings.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const char system_prefixes[] = "/etc/,/dev/,/usr/,/bin/,/boot/,/lib/,/opt/,/sbin/,/sys/,/proc/,/var/";
static const char burst_buffer[] = "/var/opt/cray/dws/mounts/";

static bool has_any_prefix(const char *name, const char *prefixes)
{
    for (size_t length; *(prefixes += strspn(prefixes, ",")); prefixes += length) {
        length = strcspn(prefixes, ",");
        /* The folder itself goes with what it holds. */
        size_t stem = length - (prefixes[length - 1] == '/');
        if (strncmp(name, prefixes, stem) == 0 && (stem == length || name[stem] == '/' || !name[stem]))
            return true;
    }
    return false;
}

uint32_t lk_settings_modules_for(const struct lk_settings *settings, const char *name)
{
    bool has_prefix = settings->excluded_prefixes
                          ? has_any_prefix(name, settings->excluded_prefixes)
                          : has_any_prefix(name, system_prefixes) && !has_any_prefix(name, burst_buffer);
    uint32_t excluded = has_prefix || lk_is_session_file(name) ? LK_ALL_MODULES : 0, included = 0;
    for (size_t i = 0; i < settings->name_filter_count; i++) {
        const struct lk_name_filter *filter = &settings->name_filters[i];
        if (lk_patterns_match(filter->patterns, name))
            *(filter->includes ? &included : &excluded) |= filter->modules;
    }
    /* The heatmap follows whichever module records the file. */
    uint32_t modules = settings->modules & (~excluded | included) & ~(uint32_t)LK_MODULE_HEATMAP;
    return modules ? modules | (settings->modules & LK_MODULE_HEATMAP) : 0;
}

static int64_t take_rank(const char **at, int64_t otherwise)
{
    int saved_errno = errno;
    int64_t rank = isdigit((unsigned char)**at) ? strtoll(*at, (char **)at, 10) : otherwise;
    errno = saved_errno;
    return rank;
}

int lk_rank_list_holds(const char *list, int64_t rank)
{
    bool holds = false;
    while (*(list += strspn(list, ", \t"))) {
        const char *start = list;
        int64_t first = take_rank(&list, 0), last = first;
        if (*list == ':' || (*list == '*' && list == start)) {
            list++;
            last = take_rank(&list, INT64_MAX);
        }
        if (list == start || last < first || (*list && !strchr(", \t", *list)))
            return -1;
        holds |= rank >= first && rank <= last;
    }
    return holds;
}

bool lk_settings_exclude_process(const struct lk_settings *settings, const char *program, int64_t rank)
{
    if (settings->app_excludes && lk_patterns_match(settings->app_excludes, program) &&
        !(settings->app_includes && lk_patterns_match(settings->app_includes, program)))
        return true;
    return lk_settings_exclude_rank(settings, rank);
}

bool lk_settings_exclude_rank(const struct lk_settings *settings, int64_t rank)
{
    return settings->rank_excludes && lk_rank_list_holds(settings->rank_excludes, rank) > 0 &&
           !(settings->rank_includes && lk_rank_list_holds(settings->rank_includes, rank) > 0);
}
