#include "export/adios/backend.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>

enum {
    MAX_ARRAY_BYTES = 48000000,
    BLOCK_BYTES = 12000000, /* Of an array that is larger. */
    MAX_TEXT = 30000,       /* BP3 holds lengths in 16 bits. */
};

/* ADIOS 1 writes a file and ADIOS2 a folder. Either may replace the other. */
static const struct lk_file_set_format format = {"", NULL,
                                                 "^((data|md|mmd)\\.[0-9]+|md\\.idx|profiling\\.json|\\.bpversion)$"};

void lk_bp_fail(struct lk_bp *bp, const char *reason)
{
    if (bp->status == LEKHA_OK)
        bp->status = lk_fail_about(bp->error, bp->path, LEKHA_IO_ERROR, "cannot write: %.*s",
                                   (int)strcspn(reason, "\n"), reason);
}

void lk_bp_check(struct lk_bp *bp, const char *reason)
{
    if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG || errno == EIO)
        reason = strerror(errno);
    if (reason)
        lk_bp_fail(bp, reason);
    errno = 0;
}

/* Returns whether the backend may be called, and clears errno for it. */
static bool is_ready(const struct lk_bp *bp)
{
    errno = 0;
    return *bp->place && bp->status == LEKHA_OK;
}

void lk_bp_open(struct lk_bp *bp, uint64_t steps, uint64_t max_step_bytes)
{
    struct stat status;
    char target[PATH_MAX];
    if (!bp->path || *bp->place || bp->status != LEKHA_OK)
        return;
    bool exists = stat(bp->path, &status) == 0;
    if (strcmp(bp->path, "-") == 0 || (exists && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)))
        lk_bp_fail(bp, "ADIOS needs a regular file");
    else if (!exists && (errno != ENOENT || !*bp->path))
        lk_bp_fail(bp, strerror(errno));
    else if (lk_bp_note(bp,
                        lk_file_set_open(&bp->output, &format, exists && realpath(bp->path, target) ? target : bp->path,
                                         bp->is_private, bp->error)))
        snprintf(bp->place, sizeof bp->place, "%s/" LK_STAGING_STEM, bp->output.staging_dir);
    if (is_ready(bp))
        lk_backend_open(bp, steps, max_step_bytes);
}

void lk_bp_begin_step(struct lk_bp *bp)
{
    if (is_ready(bp))
        lk_backend_begin_step(bp);
}

void lk_bp_end_step(struct lk_bp *bp)
{
    if (is_ready(bp))
        lk_backend_end_step(bp);
    bp->steps++;
    if (is_ready(bp) && bp->grows_in_place && !bp->output.is_published)
        bp->status = lk_file_set_publish(&bp->output);
}

void lk_bp_scalar(struct lk_bp *bp, const char *name, uint64_t value)
{
    if (is_ready(bp) && value > UINT32_MAX)
        lk_bp_fail(bp, "a step has more rows than the layout can count; use a smaller --every, or select less with "
                       "--rank or --time");
    if (is_ready(bp))
        lk_backend_put(bp, &(struct lk_bp_block){name, LK_BP_U32, .values = &(uint32_t){(uint32_t)value}, .size = 4});
}

void lk_bp_attribute(struct lk_bp *bp, const char *value, const char *name_format, ...)
{
    if (!is_ready(bp) || !value || !*value)
        return;
    char name[256], text[MAX_TEXT];
    va_list arguments;
    va_start(arguments, name_format);
    vsnprintf(name, sizeof name, name_format, arguments);
    va_end(arguments);
    snprintf(text, sizeof text, "%s", value);
    lk_backend_attribute(bp, name, text);
}

static void put_block(struct lk_bp *bp, struct lk_bp_array *array)
{
    static const uint64_t nothing;
    size_t rows = array->size / lk_bp_row_size(array), columns = array->columns;
    struct lk_bp_block block = {array->name,
                                array->type,
                                columns ? 2 : 1,
                                {array->rows, columns},
                                {array->written, 0},
                                {rows, columns},
                                rows ? (const void *)array->block : &nothing,
                                array->size};
    if (is_ready(bp))
        lk_backend_put(bp, &block);
    array->written += rows;
    array->size = 0;
}

bool lk_bp_reserve_row(struct lk_bp *bp, struct lk_bp_array *array)
{
    if (array->capacity) {
        put_block(bp, array);
        return true;
    }
    size_t size = lk_bp_row_size(array);
    size_t capacity = size * (array->rows > MAX_ARRAY_BYTES / size ? BLOCK_BYTES / size : MAX(array->rows, 1));
    char *block = realloc(array->block, capacity);
    if (!block)
        return lk_bp_require(bp, false);
    array->block = block;
    array->capacity = capacity;
    return true;
}

void lk_bp_end_array(struct lk_bp *bp, struct lk_bp_array *array)
{
    put_block(bp, array);
    array->written = array->capacity = 0;
}

enum lekha_status lk_bp_close(struct lk_bp *bp)
{
    errno = 0;
    if (*bp->place)
        lk_backend_close(bp);
    return bp->output.format ? lk_file_set_close(&bp->output, bp->status) : bp->status;
}
