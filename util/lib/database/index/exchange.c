/*
 * A helper has a folder of its own in the shared one, named by its processors and a random number. It gets NUMBER.task
 * there, and leaves NUMBER.result; both appear by rename. It ends when the other side removes its folder.
 */
#include "database/index/exchange.h"

#include "base/clock.h"
#include "base/threads.h"
#include "database/index/task.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ARRIVAL_SECONDS = 30, RESULT_SECONDS = 120, IDLE_SECONDS = 900, MIN_PAUSE_US = 500, MAX_PAUSE_US = 200000 };

/* A helper that finds this in its folder knows that it has been admitted, and not left over from a killed run. */
#define WELCOME "welcome"

/* Pauses for a tenth of the time waited so far. Returns false once that time is over `seconds`. */
static bool keep_waiting(uint64_t since_ns, int seconds)
{
    uint64_t waited_us = (lk_clock_ns(CLOCK_MONOTONIC) - since_ns) / 1000;
    usleep((useconds_t)MIN(MIN_PAUSE_US + waited_us / 10, MAX_PAUSE_US));
    return waited_us < (uint64_t)seconds * 1000000;
}

static int remove_entry(const char *path, const struct stat *status __attribute__((unused)),
                        int type __attribute__((unused)), struct FTW *place __attribute__((unused)))
{
    remove(path);
    return 0;
}

/* A helper may be adding a file meanwhile. */
static void remove_folder(const char *folder)
{
    enum { TRIES = 10, OPEN_FOLDERS = 4 };
    for (int i = 0; i < TRIES && access(folder, F_OK) == 0; i++)
        nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

static char *file_path(char path[PATH_MAX], const char *folder, const char *helper, uint64_t number, const char *suffix)
{
    snprintf(path, PATH_MAX, "%s/%s/%" PRIu64 ".%s", folder, helper, number, suffix);
    return path;
}

static int is_helper_folder(const struct dirent *entry)
{
    return *entry->d_name != '.' && strlen(entry->d_name) < sizeof((struct lk_index_helper *)0)->name;
}

static void admit_helper(struct lk_exchange *exchange, const char *name)
{
    char path[PATH_MAX];
    struct lk_index_helper helper = {.processors = (int)MIN(MAX(strtol(name, NULL, 10), 1), 1024)};
    stpcpy(helper.name, name);
    snprintf(path, sizeof path, "%s/%s/" WELCOME, exchange->folder, name);
    if (mkdir(path, S_IRWXU) == 0)
        lk_buffer_add(&exchange->helpers, &helper, sizeof helper);
}

enum lekha_status lk_exchange_open(struct lk_exchange *exchange, struct lekha_log *index, int64_t helpers)
{
    if (asprintf(&exchange->folder, "%s" LK_EXCHANGE_SUFFIX, index->path) < 0) {
        exchange->folder = NULL;
        return lk_no_memory(&index->error);
    }
    remove_folder(exchange->folder);
    if (mkdir(exchange->folder, S_IRWXU))
        return lk_fail_about(&index->error, exchange->folder, LEKHA_IO_ERROR, "cannot make the folder: %m");
    int64_t count = 0;
    for (uint64_t began = lk_clock_ns(CLOCK_MONOTONIC); count < helpers && keep_waiting(began, ARRIVAL_SECONDS);) {
        struct dirent **entries = NULL;
        int found = scandir(exchange->folder, &entries, is_helper_folder, alphasort);
        for (int i = 0; i < found; i++) {
            admit_helper(exchange, entries[i]->d_name);
            free(entries[i]);
        }
        free(entries);
        count = (int64_t)LK_ITEM_COUNT(exchange->helpers, struct lk_index_helper);
    }
    if (count < helpers)
        lk_log_remark(index,
                      "%" PRId64 " of the other %" PRId64
                      " ranks took no part; all must be able to write to the index's folder",
                      helpers - count, helpers);
    return LEKHA_OK;
}

void lk_exchange_send(const struct lk_exchange *exchange, struct lk_index_helper *helper, uint64_t number, FILE *task)
{
    char draft[PATH_MAX], path[PATH_MAX], bytes[BUFSIZ];
    FILE *copy = fopen(file_path(draft, exchange->folder, helper->name, number, "draft"), "we");
    rewind(task);
    for (size_t size; copy && (size = fread(bytes, 1, sizeof bytes, task));)
        fwrite(bytes, 1, size, copy);
    helper->is_lost |= !copy || ferror(task) || ferror(copy);
    helper->is_lost |= copy && fclose(copy);
    helper->is_lost = helper->is_lost || rename(draft, file_path(path, exchange->folder, helper->name, number, "task"));
}

FILE *lk_exchange_receive(const struct lk_exchange *exchange, struct lk_index_helper *helper, uint64_t number)
{
    char path[PATH_MAX], folder[PATH_MAX];
    FILE *result = NULL;
    snprintf(folder, sizeof folder, "%s/%s", exchange->folder, helper->name);
    file_path(path, exchange->folder, helper->name, number, "result");
    for (uint64_t began = lk_clock_ns(CLOCK_MONOTONIC); !helper->is_lost && !(result = fopen(path, "re"));)
        helper->is_lost = errno != ENOENT || access(folder, F_OK) || !keep_waiting(began, RESULT_SECONDS);
    unlink(path);
    return result;
}

void lk_exchange_close(struct lk_exchange *exchange)
{
    if (exchange->folder)
        remove_folder(exchange->folder);
    free(exchange->folder);
    lk_buffer_free(&exchange->helpers);
}

/* A helper's view of its folder. */
struct inbox {
    char path[PATH_MAX / 2];
    struct dirent **tasks;
};

static int is_task(const struct dirent *entry)
{
    return strcmp(strrchr(entry->d_name, '.') ?: "", ".task") == 0;
}

/* A task that cannot be opened has gone with the folder. */
static enum lekha_status do_task(void *context, int worker __attribute__((unused)), size_t place,
                                 struct lk_error *error)
{
    const struct inbox *inbox = context;
    char path[PATH_MAX], draft[PATH_MAX];
    uint64_t number = strtoull(inbox->tasks[place]->d_name, NULL, 10);
    FILE *task = fopen(file_path(path, inbox->path, ".", number, "task"), "re");
    FILE *result = task ? fopen(file_path(draft, inbox->path, ".", number, "draft"), "we") : NULL;
    enum lekha_status status = result ? lk_task_run(task, result, &(struct lk_indexing){0}, error) : LEKHA_OK;
    if (task)
        fclose(task);
    unlink(path);
    if (result && fclose(result) == 0 && status == LEKHA_OK)
        rename(draft, file_path(path, inbox->path, ".", number, "result"));
    return status;
}

/* The shared folder may not be there yet, or be one that a killed run has left and that is about to be removed. */
static bool join(const struct inbox *inbox)
{
    char welcome[PATH_MAX];
    snprintf(welcome, sizeof welcome, "%s/" WELCOME, inbox->path);
    for (uint64_t began = lk_clock_ns(CLOCK_MONOTONIC); access(welcome, F_OK);) {
        mkdir(inbox->path, S_IRWXU);
        if (!keep_waiting(began, ARRIVAL_SECONDS))
            return false;
    }
    return true;
}

enum lekha_status lk_database_help(const char *path, bool *has_joined, struct lk_error *error)
{
    struct inbox inbox;
    uint64_t random = (uint64_t)getpid();
    if (getrandom(&random, sizeof random, 0) < 0)
        return lk_fail(error, LEKHA_IO_ERROR, "cannot draw a random number: %m");
    snprintf(inbox.path, sizeof inbox.path, "%s" LK_EXCHANGE_SUFFIX "/%d-%016" PRIx64, path, lk_processor_count(),
             random);
    enum lekha_status status = LEKHA_OK;
    uint64_t idle_since = lk_clock_ns(CLOCK_MONOTONIC);
    for (bool goes_on = *has_joined = join(&inbox); goes_on && status == LEKHA_OK;) {
        int count = scandir(inbox.path, &inbox.tasks, is_task, versionsort);
        if (count > 0) {
            status = lk_run_tasks_on(lk_processor_count(), (size_t)count, do_task, &inbox, error);
            idle_since = lk_clock_ns(CLOCK_MONOTONIC);
        }
        for (int i = 0; i < count; i++)
            free(inbox.tasks[i]);
        if (count >= 0)
            free(inbox.tasks);
        goes_on = count > 0 || (count == 0 && keep_waiting(idle_since, IDLE_SECONDS));
    }
    return status;
}
