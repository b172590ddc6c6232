/* Tells whether inputs hold many logs, without reading more than a few. */
#include "dataset/inputs/walk.h"

#include <string.h>
#include <sys/stat.h>

/* No archive below this size is unpacked to count its logs. */
enum { SMALL_ARCHIVE_SIZE = 32 << 10 };

/* The next two functions count down the logs that are still allowed, and end the walk when the count is used up. */
static enum lekha_status count_log(void *context, struct lk_found_log *found __attribute__((unused)))
{
    return (*(size_t *)context)-- ? LEKHA_OK : LEKHA_TOO_LARGE;
}

static enum lekha_status count_file(void *context, const char *path, bool is_named __attribute__((unused)))
{
    struct stat file;
    struct lekha_log *log = stat(path, &file) == 0 && file.st_size > SMALL_ARCHIVE_SIZE ? lk_log_new(path, -1) : NULL;
    bool is_archive = log && lk_log_inspect(log) == LEKHA_OK && !log->is_folder && lk_has_archive_magic(log);
    lekha_close(log);
    struct lk_visitor members = {count_log, .context = context,
                                 .options = {.skips_hosts = true, .skips_idle_ranks = true}};
    return is_archive ? lk_visit_logs(path, &members) : count_log(context, NULL);
}

bool lk_has_more_logs(char *const *paths, size_t count, size_t limit)
{
    struct stat file;
    for (size_t i = 0; i < count; i++)
        if (strcmp(paths[i], "-") == 0 || stat(paths[i], &file) || !(S_ISREG(file.st_mode) || S_ISDIR(file.st_mode)))
            return false;
    for (size_t i = 0; i < count; i++)
        if (lk_visit_logs(paths[i], &(struct lk_visitor){count_log, .context = &limit, .list = count_file}) ==
            LEKHA_TOO_LARGE)
            return true;
    return false;
}
