#include "model/log.h"

#include "base/progress.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINES = 100, MAX_HELD = 32 << 10 };

struct lekha_log *lk_log_new(const char *path, int fd)
{
    struct lekha_log *log = calloc(1, sizeof *log);
    char *copy = strdup(path);
    /* Room for one line of damage now, so that a lack of memory later cannot hide that there was some. */
    if (!log || !copy || !lk_buffer_room(&log->damage, sizeof(char *))) {
        free(log);
        free(copy);
        if (fd >= 0)
            close(fd);
        return NULL;
    }
    log->error.subject = log->path = copy;
    log->fd = fd;
    log->stream_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    log->storage.codec = "none";
    return log;
}

enum lekha_status lk_log_inspect(struct lekha_log *log)
{
    struct stat status;
    if (log->fd < 0)
        log->fd = open(log->path, O_RDONLY | O_CLOEXEC);
    if (log->fd < 0 || fstat(log->fd, &status))
        return lk_fail(&log->error, LEKHA_IO_ERROR, "%m");
    log->is_folder = S_ISDIR(status.st_mode);
    log->size = S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
    memset(log->head, 0, sizeof log->head);
    return lk_read_at(log, 0, log->head, MIN(log->size, sizeof log->head));
}

enum lekha_status lk_log_open_as(const struct lk_reader *reader, const char *path, struct lekha_log **log)
{
    return lk_log_open_fd(reader, path, -1, log);
}

enum lekha_status lk_log_open_fd(const struct lk_reader *reader, const char *name, int fd, struct lekha_log **out)
{
    struct lekha_log *log = *out = lk_log_new(name, fd);
    enum lekha_status status = log ? lk_log_inspect(log) : LEKHA_NO_MEMORY;
    if (status != LEKHA_OK)
        return status;
    log->reader = reader;
    return reader->claims(log) ? reader->open(log)
                               : lk_fail(&log->error, LEKHA_NOT_A_LOG, "not a log of the expected kind");
}

void lk_log_hold(struct lekha_log *log)
{
    uint8_t *bytes = log->size <= MAX_HELD && !log->held ? malloc(log->size + 1) : NULL;
    if (bytes && pread(log->fd, bytes, log->size, 0) == (ssize_t)log->size)
        log->held = bytes;
    else
        free(bytes);
}

enum lekha_status lk_read_at(struct lekha_log *log, uint64_t at, void *bytes, size_t size)
{
    bool is_held = log->held && at <= log->size && size <= log->size - at;
    if (is_held)
        memcpy(bytes, log->held + at, size);
    for (size_t done = 0; !is_held && done < size;) {
        ssize_t got = at > INT64_MAX - size ? 0 : pread(log->fd, (char *)bytes + done, size - done, (off_t)(at + done));
        if (got == 0)
            return lk_fail(&log->error, LEKHA_DAMAGED, "the file ends before byte %" PRIu64, at + size);
        if (got < 0 && errno != EINTR)
            return lk_fail(&log->error, LEKHA_IO_ERROR, "cannot read byte %" PRIu64 ": %m", at + done);
        done += (size_t)MAX(got, 0);
    }
    lk_progress(LK_WORK_BYTES_READ, size);
    return LEKHA_OK;
}

void lk_log_add_line(struct lekha_log *log, struct lk_buffer *lines, const char *text)
{
    size_t count = LK_ITEM_COUNT(*lines, char *);
    if (count > MAX_LINES)
        return;
    LK_EACH(typeof(const char *), earlier, *lines)
        if (strcmp(*earlier, text) == 0)
            return;
    const char *line =
        count < MAX_LINES
            ? lk_arena_text(&log->lines, text, strlen(text))
            : lk_arena_format(&log->lines, "%s: there are more messages, which are not listed", log->path);
    line = line ?: "something is wrong, and no memory is left to say what";
    lk_buffer_add(lines, &line, sizeof line);
}

static void add_line(struct lekha_log *log, struct lk_buffer *lines, const char *format, va_list arguments)
{
    char text[PATH_MAX + sizeof log->error.message];
    int used = snprintf(text, sizeof text, "%.*s: ", PATH_MAX, log->path);
    vsnprintf(text + used, sizeof text - (size_t)used, format, arguments);
    lk_log_add_line(log, lines, text);
}

void lk_log_carry_over(struct lekha_log *log, const struct lekha_log *from)
{
    for (size_t i = 0; i < LK_ITEM_COUNT(from->damage, char *); i++)
        lk_log_add_line(log, &log->damage, LK_ITEMS(from->damage, char *)[i]);
    for (size_t i = 0; i < LK_ITEM_COUNT(from->remarks, char *); i++)
        lk_log_add_line(log, &log->remarks, LK_ITEMS(from->remarks, char *)[i]);
}

const char *lk_log_without_path(const struct lekha_log *log, const char *line)
{
    size_t length = strlen(log->path);
    return strncmp(line, log->path, length) == 0 && strncmp(line + length, ": ", 2) == 0 ? line + length + 2 : line;
}

void lk_log_damage(struct lekha_log *log, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_line(log, &log->damage, format, arguments);
    va_end(arguments);
}

void lk_log_remark(struct lekha_log *log, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_line(log, &log->remarks, format, arguments);
    va_end(arguments);
}

void lk_log_drop_lines(struct lk_buffer *lines, size_t kept)
{
    lines->size = MIN(lines->size, kept * sizeof(char *));
}

void lekha_close(struct lekha_log *log)
{
    if (!log || log->other_owners-- > 0)
        return;
    if (log->state)
        log->reader->close(log);
    if (log->fd >= 0)
        close(log->fd);
    lk_catalog_free(&log->catalog);
    lk_buffer_free(&log->damage);
    lk_buffer_free(&log->remarks);
    lk_arena_free(&log->lines);
    lk_arena_free(&log->selection_lists);
    free(log->held);
    free(log->path);
    free(log);
}

const char *lekha_message(const struct lekha_log *log)
{
    return log ? log->error.message : "out of memory";
}

const char *lekha_damage(const struct lekha_log *log, size_t index)
{
    return index < LK_ITEM_COUNT(log->damage, char *) ? LK_ITEMS(log->damage, char *)[index] : NULL;
}

const char *lekha_name(const struct lekha_log *log, uint64_t id)
{
    return lk_catalog_name(&log->catalog, id);
}

bool lekha_has_rows(const struct lekha_log *log, const struct lekha_table *table)
{
    return log->has_rows[lk_table_index(table)] || lk_catalog_count(&log->catalog, table) > 0;
}
