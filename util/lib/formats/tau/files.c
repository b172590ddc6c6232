/* Which files make up a run. Intermediate dumps, backups and other files in its folder are ignored. */
#include "formats/tau/run.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define MERGED_NAME "tauprofile.xml"
#define METRIC_PREFIX "MULTI__"

/* Reads the "N.C.T" that ends a file's name. */
static bool parse_thread_id(struct lk_slice name, struct lk_tau_thread_id *tid)
{
    struct lk_slice node = lk_slice_split(&name, '.'), context = lk_slice_split(&name, '.');
    tid->node = -1;
    return (lk_slice_equals(node, "-1") || lk_slice_take_integer(&node, &tid->node)) &&
           lk_slice_take_integer(&context, &tid->context) && lk_slice_take_integer(&name, &tid->thread) &&
           name.at == name.end && node.at + (tid->node < 0 ? 2 : 0) == node.end && context.at == context.end &&
           tid->node < INT32_MAX;
}

static bool is_profile_name(const char *name, struct lk_tau_thread_id *tid)
{
    struct lk_slice slice = lk_slice_of(name);
    return lk_slice_equals(lk_slice_split(&slice, '.'), "profile") && parse_thread_id(slice, tid);
}

static int is_profile_entry(const struct dirent *entry)
{
    struct lk_tau_thread_id tid;
    return is_profile_name(entry->d_name, &tid);
}

static int is_metric_entry(const struct dirent *entry)
{
    return lk_slice_starts_with(lk_slice_of(entry->d_name), METRIC_PREFIX) && entry->d_type != DT_REG;
}

static int by_thread_id(const struct dirent **a, const struct dirent **b)
{
    struct lk_tau_thread_id first = {0}, second = {0};
    is_profile_name((*a)->d_name, &first);
    is_profile_name((*b)->d_name, &second);
    return lk_tau_compare_ids(&first, &second) ?: strcmp((*a)->d_name, (*b)->d_name);
}

/* The best clock comes first: its folder has the full metadata. */
static int by_clock(const struct dirent **a, const struct dirent **b)
{
    const char *first = (*a)->d_name + strlen(METRIC_PREFIX), *second = (*b)->d_name + strlen(METRIC_PREFIX);
    return lk_tau_clock_quality(lk_slice_of(second)) - lk_tau_clock_quality(lk_slice_of(first))
               ?: strcmp(first, second);
}

static void free_entries(struct dirent **entries, int count)
{
    for (int i = 0; i < count; i++)
        free(entries[i]);
    if (count >= 0)
        free(entries);
}

static bool holds(int folder, int (*filter)(const struct dirent *))
{
    struct dirent **entries;
    int count = scandirat(folder, ".", &entries, filter, NULL);
    free_entries(entries, count);
    return count > 0;
}

static bool holds_merged(int folder)
{
    return faccessat(folder, MERGED_NAME, F_OK, 0) == 0;
}

bool lk_tau_in_folder(int folder)
{
    return holds(folder, is_profile_entry) || holds(folder, is_metric_entry) || holds_merged(folder);
}

/* Reports damage and returns -1 unless the entry is a regular file. O_NONBLOCK keeps a pipe from blocking. */
static int open_file(struct lk_tau_run *run, const char *name, size_t *size)
{
    struct stat status;
    int fd = openat(run->log->fd, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 || fstat(fd, &status)) {
        lk_log_damage(run->log, "%s: %m", name);
    } else if (!S_ISREG(status.st_mode)) {
        lk_log_damage(run->log, "%s: not a regular file", name);
    } else {
        *size = (size_t)status.st_size;
        run->log->is_private |= !(status.st_mode & S_IROTH);
        return fd;
    }
    if (fd >= 0)
        close(fd);
    return -1;
}

static void parse_file(struct lk_tau_run *run, const char *name, struct lk_tau_thread_id tid, int fd, size_t size,
                       struct lk_buffer *room)
{
    char *text = lk_buffer_room(room, size + 1);
    if (!lk_tau_check(run, text))
        return;
    size_t done = 0;
    ssize_t got = 0;
    while (done < size && (got = TEMP_FAILURE_RETRY(pread(fd, text + done, size - done, (off_t)done))) > 0)
        done += (size_t)got;
    if (got < 0)
        lk_log_damage(run->log, "%s%scannot read: %m", name ?: "", name ? ": " : "");
    else
        lk_tau_parse_profile(run, name, tid, (struct lk_slice){text, text + done});
}

/* `folder` is NULL for the input itself. */
static void parse_folder(struct lk_tau_run *run, const char *folder, struct lk_buffer *room)
{
    struct dirent **entries;
    int count = scandirat(run->log->fd, folder ?: ".", &entries, is_profile_entry, by_thread_id);
    if (count < 0)
        lk_log_damage(run->log, "%s: %m", folder ?: ".");
    struct lk_tau_thread_id tid = {0}, before;
    for (int i = 0; i < count && run->status == LEKHA_OK; i++) {
        char name[2 * NAME_MAX + 2];
        snprintf(name, sizeof name, "%s%s%s", folder ?: "", folder ? "/" : "", entries[i]->d_name);
        before = tid;
        is_profile_name(entries[i]->d_name, &tid);
        if (i && lk_tau_compare_ids(&before, &tid) == 0) {
            lk_log_damage(run->log, "%s: left out, as %s is of the same thread", name, entries[i - 1]->d_name);
            continue;
        }
        size_t size;
        int fd = open_file(run, name, &size);
        if (fd >= 0) {
            parse_file(run, name, tid, fd, size, room);
            close(fd);
        }
    }
    free_entries(entries, count);
}

/*
 * A run is stored as profile.*, as MULTI__ folders or as tauprofile.xml. TAU never cleans a folder, so a second form
 * in the same folder belongs to another run, and only the first is read.
 */
static void parse_run_folder(struct lk_tau_run *run, struct lk_buffer *room)
{
    struct dirent **metrics;
    int count = scandirat(run->log->fd, ".", &metrics, is_metric_entry, by_clock), fd;
    bool plain = holds(run->log->fd, is_profile_entry);
    size_t size;
    if (plain)
        parse_folder(run, NULL, room);
    for (int i = 0; i < count; i++) {
        if (plain)
            lk_log_remark(run->log,
                          "%s is of another run than profile.*, and is skipped; give it as an input to read it",
                          metrics[i]->d_name);
        else
            parse_folder(run, metrics[i]->d_name, room);
    }
    free_entries(metrics, count);
    if (!holds_merged(run->log->fd))
        return;
    if (plain || count > 0) {
        lk_log_remark(run->log, MERGED_NAME
                      " is skipped in favour of the profile files beside it; give it as an input to read it");
    } else if ((fd = open_file(run, MERGED_NAME, &size)) >= 0) {
        lk_tau_parse_merged(run, MERGED_NAME, fd);
        close(fd);
    }
}

/* The thread of a single file, such as a dump: the "N.C.T" that ends its name, or else 0.0.0. */
static struct lk_tau_thread_id thread_id_of_path(const char *path)
{
    struct lk_slice name = lk_slice_of(path);
    struct lk_tau_thread_id tid;
    for (lk_slice_split(&name, '.'); name.at < name.end; lk_slice_split(&name, '.'))
        if (parse_thread_id(name, &tid))
            return tid;
    return (struct lk_tau_thread_id){0};
}

void lk_tau_parse_input(struct lk_tau_run *run)
{
    struct lekha_log *log = run->log;
    struct lk_buffer room = {0};
    if (log->is_folder)
        parse_run_folder(run, &room);
    else if (lk_tau_is_merged((struct lk_slice){(char *)log->head, (char *)log->head + sizeof log->head}))
        lk_tau_parse_merged(run, NULL, log->fd);
    else
        parse_file(run, NULL, thread_id_of_path(log->path), log->fd, log->size, &room);
    lk_buffer_free(&room);
}
