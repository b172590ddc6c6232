#include "core/lifetime/environment.h"

#include "base/system.h"
#include "core/process.h"
#include "core/system/sandbox.h"
#include "core/workers/workers.h"
#include "format/prefix.h"
#include "job/executable.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD"
#define RUN "LEKHA_RUN"
#define HIDE "LEKHA_HIDE"

enum { MAX_SETTINGS = 64, TEXT_CAPACITY = 32 << 10 };

/* Beside the settings, a copy may gain PRELOAD, RUN and the three internal variables; and NULL ends it. */
enum { OTHER_ADDED_ENTRIES = 6 };

static const char *const log_settings[] = {"LEKHA_LOGFILE", "LEKHA_LOGDIR", "DARSHAN_LOGFILE", "DARSHAN_LOGPATH", NULL};

static struct {
    bool is_filled, is_preloaded;
    char *inherited_run; /* The entry RUN=... that this program was given, or NULL. */
    size_t setting_count, names_size, text_used;
    char *settings[MAX_SETTINGS + 1];
    char library[PATH_MAX], text[TEXT_CAPACITY];
} saved LK_LARGE;

static size_t name_length(const char *entry)
{
    return strcspn(entry, "=");
}

/* The last entry whose name is the first `length` bytes of `name`: that is the one which the loader heeds. */
static char *const *find_place(char *const environment[], const char *name, size_t length)
{
    char *const *found = NULL;
    for (; environment && *environment; environment++)
        if (**environment == *name && strncmp(*environment, name, length) == 0 && (*environment)[length] == '=')
            found = environment;
    return found;
}

/* The entry with the name of `entry`, which may be a bare name; or NULL. */
static char *find_entry(char *const environment[], const char *entry)
{
    char *const *place = find_place(environment, entry, name_length(entry));
    return place ? *place : NULL;
}

static const char *preloads_of(char *const environment[])
{
    const char *entry = find_entry(environment, PRELOAD);
    return entry ? entry + strlen(PRELOAD "=") : NULL;
}

static size_t count_of(char *const environment[])
{
    size_t count = 0;
    while (environment && environment[count])
        count++;
    return count;
}

/* Those that only the runtime sets and reads, anew for each exec. */
static bool is_internal(const char *entry)
{
    return lk_starts_with(entry, HIDE "=") || lk_starts_with(entry, LK_SANDBOX_VARIABLE "=") ||
           lk_starts_with(entry, LK_ASSIGNMENT_VARIABLE "=");
}

static bool is_setting(const char *entry)
{
    return (*entry == 'L' && lk_starts_with(entry, "LEKHA_") && !lk_starts_with(entry, RUN "=") &&
            !is_internal(entry)) ||
           (*entry == 'D' && (lk_starts_with(entry, "DARSHAN_") || lk_starts_with(entry, "DXT_ENABLE_IO_TRACE=")));
}

/* NULL if there is no entry, or no room. */
static char *save_entry(const char *entry)
{
    size_t size = entry ? strlen(entry) + 1 : SIZE_MAX;
    if (size > TEXT_CAPACITY - saved.text_used)
        return NULL;
    saved.text_used += size;
    return memcpy(saved.text + saved.text_used - size, entry, size);
}

static void save_library_path(void)
{
    const char *name = lk_preload_plain_path(lk_library_name());
    long length = *name == '/' ? 1 : LK_SYS(getcwd, saved.library, PATH_MAX);
    if (length > 0)
        snprintf(saved.library + length - 1, PATH_MAX + 1 - (size_t)length, "%s%s", *name == '/' ? "" : "/", name);
}

void lk_environment_save(void)
{
    size_t length;
    if (saved.is_filled || !environ)
        return;
    saved.is_filled = true;
    save_library_path();
    lk_executable_note_own_loader();
    saved.is_preloaded = lk_preload_find(preloads_of(environ), &length);
    saved.inherited_run = save_entry(find_entry(environ, RUN));
    for (char **entry = environ; *entry && saved.setting_count < MAX_SETTINGS; entry++) {
        if (is_setting(*entry) && (saved.settings[saved.setting_count] = save_entry(*entry))) {
            saved.setting_count++;
            saved.names_size += name_length(*entry) + strlen(",");
        }
    }
}

bool lk_environment_preloads_us(void)
{
    return saved.is_preloaded;
}

char *lk_environment_library_folder(char *folder)
{
    char *name = lk_follow_links(saved.library, folder), *end = name > folder ? name - 1 : name;
    *end = '\0';
    return end;
}

/* Whether `entry` has one of the names in `list`, which commas separate. */
static bool is_listed(const char *list, const char *entry)
{
    for (size_t length; *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if (*entry == *list && strncmp(entry, list, length) == 0 && entry[length] == '=')
            return true;
    }
    return false;
}

/* In a copy, since some runtimes find the kernel's auxiliary vector by walking to the end of the original. */
void lk_environment_hide(void)
{
    const char *names = lk_variable(HIDE) ?: "", *preloads = preloads_of(environ);
    bool is_glibc_only = preloads && lk_preload_plain_path(preloads) != preloads;
    if (!*names && !is_glibc_only && !lk_sandbox_has_filters() && !lk_variable(LK_ASSIGNMENT_VARIABLE))
        return;
    size_t count = count_of(environ);
    char **copy = lk_sys_map(NULL, (count + 1) * sizeof *copy + lk_preload_size(preloads, saved.library),
                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!copy)
        return;
    struct lk_preload preload = {.library = saved.library,
                                 .form = is_listed(names, PRELOAD "=") ? LK_PRELOAD_NONE : LK_PRELOAD_PLAIN};
    char **end = copy;
    for (size_t i = 0; i < count; i++) {
        char *entry = environ[i];
        if (preloads == entry + strlen(PRELOAD "=") && (is_glibc_only || preload.form == LK_PRELOAD_NONE))
            entry = lk_preload_write((char *)(copy + count + 1), preloads, &preload);
        else if (is_internal(entry) || is_listed(names, entry))
            entry = NULL;
        if (entry)
            *end++ = entry;
    }
    environ = copy;
}

/* The entry RUN=... that our descendants should get, or NULL. */
static char *own_run(void)
{
    return *lk_run.variable ? lk_run.variable : saved.inherited_run;
}

/* A run that is neither ours nor the one that we inherited was begun by this program, which is a launcher. */
static bool names_another_run(char *const environment[])
{
    const char *run = find_entry(environment, RUN);
    return run && strcmp(run, own_run() ?: "") != 0 && strcmp(run, saved.inherited_run ?: "") != 0;
}

/* An environment that has been emptied gets the preload back. One that lacks only the preload lost it on purpose. */
static bool should_regain_preload(char *const environment[])
{
    return lk_process.has_joined && saved.is_preloaded && !find_entry(environment, RUN) &&
           !find_entry(environment, "LEKHA_LOGFILE") && !find_entry(environment, "LEKHA_LOGDIR");
}

const char *lk_environment_library_for(char *const environment[], size_t *length)
{
    const char *named = lk_preload_find(preloads_of(environment), length);
    /* A relative path or a bare name depends on the working directory or on LD_LIBRARY_PATH, which may have changed. */
    if (named && *named == '/' && *length < PATH_MAX)
        return named;
    *length = strlen(saved.library);
    return named || should_regain_preload(environment) ? saved.library : NULL;
}

const char *lk_environment_exclusion(char *const environment[])
{
    size_t length;
    bool has_own_log = names_another_run(environment);
    for (const char *const *name = log_settings; *name; name++) {
        const char *theirs = find_entry(environment, *name);
        has_own_log |= theirs && strcmp(theirs, find_entry(saved.settings, *name) ?: "") != 0;
    }
    const char *disable = find_entry(environment, "LEKHA_DISABLE") ?: find_entry(environment, "DARSHAN_DISABLE");
    if (!lk_environment_library_for(environment, &length))
        return "it was started without the preload";
    if (disable && strcmp(disable, find_entry(saved.settings, disable) ?: "") != 0)
        return "LEKHA_DISABLE or DARSHAN_DISABLE was set for it";
    return has_own_log ? "it was given a log of its own, which holds its I/O" : NULL;
}

size_t lk_environment_room(char *const environment[])
{
    size_t text = lk_preload_size(preloads_of(environment), saved.library) + sizeof HIDE "=" PRELOAD "," RUN +
                  strlen(find_entry(environment, HIDE) ?: "") + 1 + saved.names_size + LK_ASSIGNMENT_ENTRY_SIZE +
                  MAX(lk_sandbox_entry_size(), sizeof LK_SANDBOX_VARIABLE "=,");
    return count_of(environment) + saved.setting_count + OTHER_ADDED_ENTRIES + howmany(text, sizeof(char *));
}

/* A copy of an environment under construction. */
struct copy {
    char **end;
    char *hidden, *hidden_end; /* The entry HIDE=... */
};

static void hide_name(struct copy *copy, const char *name, size_t length)
{
    copy->hidden_end = mempcpy(stpcpy(copy->hidden_end, copy->hidden_end[-1] == '=' ? "" : ","), name, length);
    *copy->hidden_end = '\0';
}

static void add_hidden_entry(struct copy *copy, char *entry)
{
    *copy->end++ = entry;
    hide_name(copy, entry, name_length(entry));
}

char **lk_environment_rewrite(char *const environment[], const struct lk_preload *preload, char **room, size_t capacity)
{
    size_t count = count_of(environment), length;
    char *text = (char *)(room + count + saved.setting_count + OTHER_ADDED_ENTRIES);
    const char *preloads = preloads_of(environment), *run = find_entry(environment, RUN);
    bool is_preloaded = preload->form != LK_PRELOAD_NONE;
    bool adds_preload = is_preloaded && !lk_preload_find(preloads, &length);
    /* A program that was never meant to have the preload may be linked with the runtime. */
    bool may_load_us = is_preloaded || !preload->library;
    bool sets_run =
        own_run() && !(run && strcmp(run, own_run()) == 0) && !names_another_run(environment) && may_load_us;

    char *preload_entry = lk_preload_write(text, preloads, preload);
    text += preload_entry ? strlen(text) + 1 : 0;
    struct copy copy = {room, text, stpcpy(text, HIDE "=")};
    for (size_t i = 0; i < count; i++) {
        char *entry = environment[i];
        if (lk_starts_with(entry, PRELOAD "="))
            entry = preloads == entry + strlen(PRELOAD "=") ? preload_entry : NULL;
        else if (is_internal(entry) || (sets_run && lk_starts_with(entry, RUN "=")))
            entry = NULL;
        if (entry)
            *copy.end++ = entry;
    }
    /* A program that passes on the environment as the kernel gave it passes on what was added for it, too. */
    const char *added_before = find_entry(environment, HIDE);
    if (added_before)
        hide_name(&copy, added_before + strlen(HIDE "="), strlen(added_before) - strlen(HIDE "="));
    if (adds_preload && !preloads)
        *copy.end++ = preload_entry;
    if (adds_preload)
        hide_name(&copy, PRELOAD, strlen(PRELOAD));
    if (sets_run)
        add_hidden_entry(&copy, own_run());
    /* Beside the preload, a missing setting was unset on purpose. */
    for (size_t i = 0; adds_preload && i < saved.setting_count; i++)
        if (!find_entry(environment, saved.settings[i]))
            add_hidden_entry(&copy, saved.settings[i]);
    if (copy.hidden_end[-1] != '=')
        *copy.end++ = copy.hidden;

    text = copy.hidden_end + 1;
    if (may_load_us && lk_assignment_write(text)) {
        *copy.end++ = text;
        text += LK_ASSIGNMENT_ENTRY_SIZE;
    }
    if (lk_sandbox_has_filters() && may_load_us)
        lk_sandbox_write_entry(*copy.end++ = text, (size_t)((char *)(room + capacity) - text));
    *copy.end = NULL;
    return room;
}

char **lk_environment_extend(char *const environment[], char **room)
{
    size_t length;
    bool is_preloaded = lk_environment_library_for(environment, &length);
    struct lk_preload preload = {.library = is_preloaded ? saved.library : NULL,
                                 .form = is_preloaded ? LK_PRELOAD_PLAIN : LK_PRELOAD_NONE};
    return lk_environment_rewrite(environment, &preload, room, lk_environment_room(environment));
}

/* The array is never freed, since other threads may be reading it. It is used again while the program adds nothing. */
bool lk_environment_show_run(void)
{
    static char **roomy;
    lk_lock();
    size_t count = count_of(environ);
    bool is_missing = !find_entry(environ, RUN) && !find_entry(environ, HIDE);
    if (is_missing && environ != roomy && (roomy = lk_heap_alloc((count + 3) * sizeof *roomy)) && count)
        memcpy(roomy, environ, count * sizeof *roomy);
    bool is_added = is_missing && roomy;
    if (is_added) {
        roomy[count + 1] = HIDE "=" RUN;
        __atomic_store_n(&roomy[count], lk_run.variable, __ATOMIC_RELEASE);
        __atomic_store_n(&environ, roomy, __ATOMIC_RELEASE);
    }
    lk_unlock();
    return is_added;
}

void lk_environment_hide_run(void)
{
    unsetenv(HIDE);
    unsetenv(RUN);
}

void lk_environment_forward(const char *list_name)
{
    const char *others = lk_variable(list_name) ?: "", *preloads = preloads_of(environ);
    char *list = malloc(strlen(others) + sizeof ";" PRELOAD ";" RUN + saved.names_size);
    size_t length;
    if (!list)
        return;
    char *end = stpcpy(stpcpy(list, others), *others ? ";" : "");
    end = stpcpy(stpcpy(end, saved.is_preloaded ? PRELOAD ";" : ""), RUN);
    if (saved.is_preloaded && !lk_preload_find(preloads, &length)) {
        char entry[lk_preload_size(preloads, saved.library)];
        lk_preload_write(entry, preloads, &(struct lk_preload){.library = saved.library, .form = LK_PRELOAD_PLAIN});
        setenv(PRELOAD, entry + strlen(PRELOAD "="), true);
    }
    putenv(lk_run.variable);
    for (size_t i = 0; i < saved.setting_count; i++) {
        putenv(saved.settings[i]);
        end = mempcpy(stpcpy(end, ";"), saved.settings[i], name_length(saved.settings[i]));
    }
    *end = '\0';
    if (!strstr(others, RUN))
        setenv(list_name, list, true);
    free(list);
}
