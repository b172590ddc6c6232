/* Which files make up a run. Dumps taken on the way, backups and other strays are no part of it. */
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
static bool parse_place(struct lk_words name, struct lk_tau_place *place)
{
    struct lk_words node = lk_words_split(&name, '.'), context = lk_words_split(&name, '.');
    place->node = -1;
    return (lk_words_are(node, "-1") || lk_words_whole(&node, &place->node)) &&
           lk_words_whole(&context, &place->context) && lk_words_whole(&name, &place->thread) && name.at == name.end &&
           node.at + (place->node < 0 ? 2 : 0) == node.end && context.at == context.end && place->node < INT32_MAX;
}

static bool is_profile_name(const char *name, struct lk_tau_place *place)
{
    struct lk_words words = lk_words_of(name);
    return lk_words_are(lk_words_split(&words, '.'), "profile") && parse_place(words, place);
}

static int wants_profile(const struct dirent *entry)
{
    struct lk_tau_place place;
    return is_profile_name(entry->d_name, &place);
}

static int wants_metric(const struct dirent *entry)
{
    return lk_words_start(lk_words_of(entry->d_name), METRIC_PREFIX) && entry->d_type != DT_REG;
}

static int by_place(const struct dirent **a, const struct dirent **b)
{
    struct lk_tau_place first = {0}, second = {0};
    is_profile_name((*a)->d_name, &first);
    is_profile_name((*b)->d_name, &second);
    return lk_tau_compare_places(&first, &second) ?: strcmp((*a)->d_name, (*b)->d_name);
}

/* The best clock comes first: its folder has the full metadata. */
static int by_clock(const struct dirent **a, const struct dirent **b)
{
    const char *first = (*a)->d_name + strlen(METRIC_PREFIX), *second = (*b)->d_name + strlen(METRIC_PREFIX);
    return lk_tau_clock_quality(lk_words_of(second)) - lk_tau_clock_quality(lk_words_of(first))
               ?: strcmp(first, second);
}

static void free_entries(struct dirent **entries, int count)
{
    for (int i = 0; i < count; i++)
        free(entries[i]);
    if (count >= 0)
        free(entries);
}

static bool holds(int folder, int (*wants)(const struct dirent *))
{
    struct dirent **entries;
    int count = scandirat(folder, ".", &entries, wants, NULL);
    free_entries(entries, count);
    return count > 0;
}

static bool holds_merged(int folder)
{
    return faccessat(folder, MERGED_NAME, F_OK, 0) == 0;
}

bool lk_tau_in_folder(int folder)
{
    return holds(folder, wants_profile) || holds(folder, wants_metric) || holds_merged(folder);
}

/* Returns -1, having noted why, unless the entry is a regular file. A pipe must not block us. */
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
        return fd;
    }
    if (fd >= 0)
        close(fd);
    return -1;
}

static void parse_file(struct lk_tau_run *run, const char *name, struct lk_tau_place place, int fd, size_t size,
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
        lk_tau_parse_profile(run, name, place, (struct lk_words){text, text + done});
}

/* `folder` is NULL for the input itself. */
static void parse_folder(struct lk_tau_run *run, const char *folder, struct lk_buffer *room)
{
    struct dirent **entries;
    int count = scandirat(run->log->fd, folder ?: ".", &entries, wants_profile, by_place);
    if (count < 0)
        lk_log_damage(run->log, "%s: %m", folder ?: ".");
    struct lk_tau_place place = {0}, before;
    for (int i = 0; i < count && run->status == LEKHA_OK; i++) {
        char name[2 * NAME_MAX + 2];
        snprintf(name, sizeof name, "%s%s%s", folder ?: "", folder ? "/" : "", entries[i]->d_name);
        before = place;
        is_profile_name(entries[i]->d_name, &place);
        if (i && lk_tau_compare_places(&before, &place) == 0) {
            lk_log_damage(run->log, "%s: left out, as %s is of the same thread", name, entries[i - 1]->d_name);
            continue;
        }
        size_t size;
        int fd = open_file(run, name, &size);
        if (fd >= 0) {
            parse_file(run, name, place, fd, size, room);
            close(fd);
        }
    }
    free_entries(entries, count);
}

/* TAU never cleans a folder, so several forms in one are several runs. */
static void parse_one_form(struct lk_tau_run *run, struct lk_buffer *room)
{
    struct dirent **metrics;
    int count = scandirat(run->log->fd, ".", &metrics, wants_metric, by_clock), fd;
    bool plain = holds(run->log->fd, wants_profile);
    size_t size;
    if (plain)
        parse_folder(run, NULL, room);
    for (int i = 0; i < count; i++) {
        if (plain)
            lk_log_remark(run->log, "%s is of another run than profile.*; name it to read it", metrics[i]->d_name);
        else
            parse_folder(run, metrics[i]->d_name, room);
    }
    free_entries(metrics, count);
    if (!holds_merged(run->log->fd))
        return;
    if (plain || count > 0) {
        lk_log_remark(run->log, MERGED_NAME " is passed over for the profile files beside it; name it to read it");
    } else if ((fd = open_file(run, MERGED_NAME, &size)) >= 0) {
        lk_tau_parse_merged(run, MERGED_NAME, fd);
        close(fd);
    }
}

/* A lone file, a dump too, is of the thread that ends its name, or else of the first. */
static struct lk_tau_place place_of_path(const char *path)
{
    struct lk_words name = lk_words_of(path);
    struct lk_tau_place place;
    for (lk_words_split(&name, '.'); name.at < name.end; lk_words_split(&name, '.'))
        if (parse_place(name, &place))
            return place;
    return (struct lk_tau_place){0};
}

void lk_tau_parse_input(struct lk_tau_run *run)
{
    struct lekha_log *log = run->log;
    struct lk_buffer room = {0};
    if (log->is_folder)
        parse_one_form(run, &room);
    else if (lk_tau_is_merged((struct lk_words){(char *)log->head, (char *)log->head + sizeof log->head}))
        lk_tau_parse_merged(run, NULL, log->fd);
    else
        parse_file(run, NULL, place_of_path(log->path), log->fd, log->size, &room);
    lk_buffer_free(&room);
}
