/* Which names and processes the settings leave out. */
#include "base/pattern.h"
#include "job/scratch_files.h"
#include "job/settings.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Returns what follows the folder in a path that is that folder or lies within it, and else NULL. */
static inline const char *within(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return path[1] == folder[1] && strncmp(path, folder, length) == 0 && (path[length] == '/' || !path[length])
               ? path + length
               : NULL;
}

static bool is_within_any(const char *path, const char *const *folders)
{
    for (; *path && *folders; folders++)
        if (within(path, *folders))
            return true;
    return false;
}

/*
 * The kernel's files, devices, and the system's software and configuration. Only the standard folders of /usr count,
 * because centres mount their users' data at places such as /usr/workspace.
 */
static bool is_system_file(const char *path)
{
    static const char *const software[] = {"/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", NULL};
    static const char *const in_root[] = {"/proc", "/sys", "/boot", NULL};
    static const char *const in_usr[] = {"/libexec", "/include", "/share", NULL};
    static const char *const in_var[] = {"/lib/sss",          "/lib/dpkg",
                                         "/lib/rpm",          "/db/nscd",
                                         "/cache/nscd",       "/cache/fontconfig",
                                         "/cache/ldconfig",   "/spool/pbs/mom_priv",
                                         "/spool/pbs/aux",    "/spool/torque/mom_priv",
                                         "/spool/torque/aux", NULL};
    static const char *const in_run[] = {"/systemd", "/udev", "/nscd", NULL};
    const char *rest;
    if (*path != '/')
        return false;
    if ((rest = within(path, "/usr"))) {
        rest = (*rest ? within(rest, "/local") : NULL) ?: rest;
        return !*rest || is_within_any(rest, software) || is_within_any(rest, in_usr);
    }
    if (within(path, "/dev"))
        return !within(path, "/dev/shm");
    /* The batch script is the scheduler's copy, which the shell reads as its program. */
    if ((rest = within(path, "/var")))
        return is_within_any(rest, in_var) || strcmp(basename(rest), "slurm_script") == 0;
    if ((rest = within(path, "/run")))
        return is_within_any(rest, in_run);
    return is_within_any(path, software) || is_within_any(path, in_root);
}

/* `prefixes` is a comma-separated list. */
static bool has_any_prefix(const char *name, const char *prefixes)
{
    for (size_t length; *(prefixes += strspn(prefixes, ",")); prefixes += length) {
        length = strcspn(prefixes, ",");
        /* A prefix that ends in a slash also matches that folder itself. */
        size_t stem = length - (prefixes[length - 1] == '/');
        if (strncmp(name, prefixes, stem) == 0 && (stem == length || name[stem] == '/' || !name[stem]))
            return true;
    }
    return false;
}

uint32_t lk_settings_modules_for(const struct lk_settings *settings, const char *name)
{
    bool is_excluded =
        settings->excluded_prefixes ? has_any_prefix(name, settings->excluded_prefixes) : is_system_file(name);
    uint32_t excluded = is_excluded || lk_is_scratch_file(name) ? LK_ALL_MODULES : 0, included = 0;
    for (size_t i = 0; i < settings->name_filter_count; i++) {
        const struct lk_name_filter *filter = &settings->name_filters[i];
        if (lk_patterns_match(filter->patterns, name))
            *(filter->includes ? &included : &excluded) |= filter->modules;
    }
    /* A file is in the heatmap only if another module records it. */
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
