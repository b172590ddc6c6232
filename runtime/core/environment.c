#include "core/environment.h"

#include "base/system.h"
#include "core/paths.h"
#include "core/process.h"
#include "format/hash.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD="
#define HIDE "LEKHA_HIDE="

/* A larger environment is left alone, since its copy is made on the stack. */
enum { MAX_SAVED = 48, SAVED_TEXT = 16 << 10, MAX_ENTRIES = 2048, MAX_PRELOAD_TEXT = 4096 };

static struct {
    bool is_preloaded;
    uint64_t inherited_run; /* A hash of the LEKHA_RUN that this program was given. */
    size_t count, names_size;
    char *entries[MAX_SAVED];
    char text[SAVED_TEXT], library[PATH_MAX];
} saved;

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The last entry whose name is the first `length` bytes of `name`: that is the one which the loader heeds. */
static char *const *find(char *const environment[], const char *name, size_t length)
{
    char *const *found = NULL;
    for (; environment && *environment; environment++)
        if (strncmp(*environment, name, length) == 0 && (*environment)[length] == '=')
            found = environment;
    return found;
}

static const char *preloads_of(char *const environment[])
{
    char *const *entry = find(environment, PRELOAD, strlen(PRELOAD) - 1);
    return entry ? *entry + strlen(PRELOAD) : "";
}

bool lk_environment_preloads_us(void)
{
    return strstr(preloads_of(environ), "liblekha.so");
}

static void keep(char *entry)
{
    saved.entries[saved.count++] = entry;
    saved.names_size += strcspn(entry, "=") + 1;
}

void lk_environment_save(void)
{
    const char *name = lk_library_name();
    long length = *name == '/' ? 1 : LK_SYS(getcwd, saved.library, PATH_MAX);
    if (length > 0)
        snprintf(saved.library + length - 1, PATH_MAX + 1 - (size_t)length, "%s%s", *name == '/' ? "" : "/", name);
    saved.is_preloaded = lk_environment_preloads_us();

    char *const *run = find(environ, "LEKHA_RUN", strlen("LEKHA_RUN"));
    saved.inherited_run = run ? lk_name_id(*run) : 0;
    keep(lk_run.variable);
    char *end = saved.text;
    for (char **entry = environ; *entry && saved.count < MAX_SAVED; entry++) {
        bool is_setting =
            (starts_with(*entry, "LEKHA_") && !starts_with(*entry, "LEKHA_RUN=") && !starts_with(*entry, HIDE)) ||
            starts_with(*entry, "DARSHAN_") || starts_with(*entry, "DXT_ENABLE_IO_TRACE=");
        if (is_setting && strlen(*entry) < (size_t)(saved.text + SAVED_TEXT - end)) {
            keep(memcpy(end, *entry, strlen(*entry) + 1));
            end += strlen(end) + 1;
        }
    }
}

static size_t count_of(char *const environment[])
{
    size_t count = 0;
    while (environment && environment[count])
        count++;
    return count;
}

/* In a copy, since some runtimes find the kernel's auxiliary vector by walking to the end of the original. */
void lk_environment_hide(void)
{
    const char *names = lk_variable("LEKHA_HIDE");
    size_t count = count_of(environ);
    char **copy = names ? lk_heap_alloc((count + 1) * sizeof *copy) : NULL;
    if (!copy)
        return;
    memcpy(copy, environ, count * sizeof *copy);
    for (size_t length; *names; names += length + (names[length] == ',')) {
        length = strcspn(names, ",");
        char **entry = (char **)find(copy, names, length);
        if (entry)
            memmove(entry, entry + 1, (size_t)(copy + count-- - entry) * sizeof *copy);
    }
    environ = copy;
}

size_t lk_environment_room(char *const environment[])
{
    char *const *entry = find(environment, "LEKHA_RUN", strlen("LEKHA_RUN"));
    const char *run = entry ? *entry : NULL;
    size_t count = count_of(environment), preloads = strlen(preloads_of(environment));
    /* One that names our run but not the library has lost the library on purpose. */
    if (!saved.count || (run && strcmp(run, lk_run.variable) == 0) || count > MAX_ENTRIES ||
        preloads > MAX_PRELOAD_TEXT)
        return 0;
    /* A run that differs from the one we inherited is a launcher's, started below us. */
    if (run && lk_name_id(run) != saved.inherited_run)
        return 0;
    size_t text =
        sizeof PRELOAD + strlen(saved.library) + 1 + preloads + 2 * sizeof HIDE + sizeof PRELOAD + saved.names_size;
    return count + saved.count + 3 + howmany(text, sizeof(char *));
}

char **lk_environment_extend(char *const environment[], char **room)
{
    size_t count = count_of(environment);
    char **entry = room, *text = (char *)(room + count + saved.count + 3);
    for (size_t i = 0; i < count; i++)
        if (!starts_with(environment[i], "LEKHA_RUN=") && !starts_with(environment[i], HIDE))
            *entry++ = environment[i];

    const char *preloads = preloads_of(environment);
    bool adds_preload = saved.is_preloaded && !strstr(preloads, "liblekha.so") &&
                        !find(environment, "LEKHA_LOGFILE", strlen("LEKHA_LOGFILE")) &&
                        !find(environment, "LEKHA_LOGDIR", strlen("LEKHA_LOGDIR"));
    if (adds_preload) {
        *entry++ = text;
        text = stpcpy(stpcpy(stpcpy(stpcpy(text, PRELOAD), saved.library), *preloads ? ":" : ""), preloads) + 1;
    }
    *entry++ = text;
    text = stpcpy(text, adds_preload ? HIDE "LEKHA_HIDE,LD_PRELOAD" : HIDE "LEKHA_HIDE");
    for (size_t i = 0; i < saved.count; i++) {
        size_t length = strcspn(saved.entries[i], "=");
        /* Beside the preload, a missing setting was unset on purpose. */
        if (i == 0 || (adds_preload && !find(environment, saved.entries[i], length))) {
            *entry++ = saved.entries[i];
            text = mempcpy(stpcpy(text, ","), saved.entries[i], length);
        }
    }
    *text = '\0';
    *entry = NULL;
    return room;
}

void lk_environment_forward(const char *list_name)
{
    const char *others = lk_variable(list_name) ?: "";
    char *list = malloc(strlen(others) + sizeof PRELOAD + saved.names_size + 1);
    if (!list)
        return;
    if (saved.is_preloaded && !lk_environment_preloads_us())
        setenv("LD_PRELOAD", saved.library, true);
    char *end = stpcpy(stpcpy(stpcpy(list, others), *others ? ";" : ""), saved.is_preloaded ? "LD_PRELOAD;" : "");
    for (size_t i = 0; i < saved.count; i++) {
        putenv(saved.entries[i]);
        end = stpcpy(mempcpy(end, saved.entries[i], strcspn(saved.entries[i], "=")), ";");
    }
    end[-1] = '\0';
    if (!strstr(others, "LEKHA_RUN"))
        setenv(list_name, list, true);
    free(list);
}

char *lk_environment_library_folder(char *folder)
{
    int fd = lk_sys_open(saved.library, O_PATH);
    if (fd < 0 || !lk_descriptor_path(fd, folder))
        stpcpy(folder, saved.library);
    if (fd >= 0)
        LK_SYS(close, fd);
    char *end = strrchr(folder, '/') ?: folder;
    *end = '\0';
    return end;
}
