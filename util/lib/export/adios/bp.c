#include "export/adios/bp.h"

#include <adios.h>
#include <adios_read.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define GROUP "TAU_metrics"

/* The library reads and rewrites the index of all earlier steps with each write, so small steps are gathered. */
enum {
    WHOLE_BYTES = 48000000,
    BLOCK_BYTES = 12000000, /* Of a larger array. */
    BUFFER_MIB = 64,
    GATHERED_BYTES = 16 << 20,
    LEAST_GATHERED_STEPS = 100,
    VARIABLE_BYTES = 256, /* About what the library adds to each variable, each attribute and each step. */
    ATTRIBUTE_BYTES = 32,
    STEP_BYTES = 16 * VARIABLE_BYTES,
    FOOTER_BYTES = 56,
    LONGEST_TEXT = 30000, /* The format holds lengths in 16 bits. */
};

static const enum ADIOS_DATATYPES types[] = {
    [LK_BP_U32] = adios_unsigned_integer, [LK_BP_U64] = adios_unsigned_long, [LK_BP_F64] = adios_double};

static void fail(struct lk_bp *bp, const char *why)
{
    if (bp->status == LEKHA_OK)
        bp->status =
            lk_fail_about(bp->error, bp->path, LEKHA_IO_ERROR, "cannot write: %.*s", (int)strcspn(why, "\n"), why);
}

/* The library passes over some failed writes, which then show only in errno. */
static void check(struct lk_bp *bp, int result)
{
    if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG || errno == EIO)
        fail(bp, strerror(errno));
    else if (result)
        fail(bp, adios_errmsg());
    errno = 0;
}

static bool is_open(const struct lk_bp *bp)
{
    return bp->group && bp->status == LEKHA_OK;
}

void lk_bp_open(struct lk_bp *bp, uint64_t steps, uint64_t most_bytes_of_a_step)
{
    if (!bp->path || bp->place || bp->status || !lk_bp_note(bp, lk_output_open(&bp->output, bp->path, bp->error)))
        return;
    if (!bp->output.temporary) {
        fail(bp, "ADIOS needs a regular file");
        lk_output_close(&bp->output, bp->status);
        return;
    }
    if (!(bp->place = strdup(bp->output.temporary))) {
        lk_bp_note(bp, lk_output_close(&bp->output, lk_no_memory(bp->error)));
        return;
    }
    errno = 0;
    check(bp, adios_init_noxml(0));
    adios_set_max_buffer_size(BUFFER_MIB);
    check(bp, adios_declare_group(&bp->group, GROUP, "", adios_stat_default));
    if (is_open(bp))
        check(bp, adios_select_method(bp->group, "POSIX", "quiet", ""));
    if (!bp->grows_in_place && steps >= LEAST_GATHERED_STEPS && most_bytes_of_a_step + STEP_BYTES <= GATHERED_BYTES / 4)
        bp->gathered_steps = GATHERED_BYTES / (most_bytes_of_a_step + STEP_BYTES);
}

/* The buffer is made whole at once. The library would size it by the last step, and abort if a variable just fits. */
void lk_bp_begin_step(struct lk_bp *bp)
{
    uint64_t size;
    bp->step_bytes = 0;
    errno = 0;
    if (is_open(bp) && bp->gathered_steps)
        check(bp, adios_set_time_aggregation(bp->group, BUFFER_MIB << 20, 0));
    if (is_open(bp))
        check(bp, adios_open(&bp->file, GROUP, bp->place, bp->steps ? "a" : "w", 0));
    if (is_open(bp))
        check(bp, adios_group_size(bp->file, (BUFFER_MIB - 1) << 20, &size));
}

static void put_in_place(struct lk_bp *bp)
{
    free(bp->place);
    bp->place = bp->output.target;
    bp->output.target = strdup(bp->place);
    lk_bp_note(bp, lk_output_close(&bp->output, bp->output.target ? bp->status : lk_no_memory(bp->error)));
}

/* Attributes that stayed defined would be stored again with each step. */
void lk_bp_end_step(struct lk_bp *bp)
{
    bp->steps++;
    if (!bp->file)
        return;
    errno = 0;
    /* The library gathers as many steps as this has room for, if all are like the first. But later ones may be larger.
     */
    if (bp->gathered_steps)
        check(bp, adios_set_time_aggregation(bp->group, bp->gathered_steps * (bp->step_bytes + VARIABLE_BYTES), 0));
    check(bp, adios_close(bp->file));
    bp->file = 0;
    adios_delete_attrdefs(bp->group);
    adios_delete_vardefs(bp->group);
    if (bp->grows_in_place && bp->output.temporary)
        put_in_place(bp);
}

static void put(struct lk_bp *bp, const char *name, enum lk_bp_type type, char shapes[3][48], const void *values)
{
    bp->step_bytes += VARIABLE_BYTES;
    errno = 0;
    int64_t variable = adios_define_var(bp->group, name, "", types[type], shapes[0], shapes[1], shapes[2]);
    check(bp, !variable || adios_write_byid(bp->file, variable, values));
}

void lk_bp_scalar(struct lk_bp *bp, const char *name, uint64_t value)
{
    if (is_open(bp) && value > UINT32_MAX)
        fail(bp, "a step has more rows than the layout can count");
    if (is_open(bp))
        put(bp, name, LK_BP_U32, (char[3][48]){""}, &(uint32_t){(uint32_t)value});
}

void lk_bp_attribute(struct lk_bp *bp, const char *value, const char *name_format, ...)
{
    if (!is_open(bp) || !value || !*value)
        return;
    char name[256], text[LONGEST_TEXT];
    va_list arguments;
    va_start(arguments, name_format);
    vsnprintf(name, sizeof name, name_format, arguments);
    va_end(arguments);
    snprintf(text, sizeof text, "%s", value);
    bp->step_bytes += ATTRIBUTE_BYTES + strlen(name) + strlen(text);
    errno = 0;
    check(bp, adios_define_attribute(bp->group, name, "", adios_string, text, ""));
}

static void put_block(struct lk_bp *bp, struct lk_bp_array *array)
{
    static const uint64_t nothing;
    uint64_t rows = array->size / lk_bp_row_size(array), firsts[] = {rows, array->rows, array->written};
    char shapes[3][48]; /* Of the block, of the array, and the block's offset. */
    for (int i = 0; i < 3; i++) {
        int length = sprintf(shapes[i], "%" PRIu64, firsts[i]);
        if (array->columns)
            sprintf(shapes[i] + length, ",%zu", i < 2 ? array->columns : 0);
    }
    if (is_open(bp))
        put(bp, array->name, array->type, shapes, rows ? (const void *)array->block : &nothing);
    bp->step_bytes += array->size;
    array->written += rows;
    array->size = 0;
}

bool lk_bp_make_room(struct lk_bp *bp, struct lk_bp_array *array)
{
    if (array->capacity) {
        put_block(bp, array);
        return true;
    }
    size_t size = lk_bp_row_size(array);
    size_t capacity = size * (array->rows > WHOLE_BYTES / size ? BLOCK_BYTES / size : MAX(array->rows, 1));
    char *block = realloc(array->block, capacity);
    if (!block)
        return lk_bp_note(bp, lk_no_memory(bp->error));
    array->block = block;
    array->capacity = capacity;
    return true;
}

void lk_bp_end_array(struct lk_bp *bp, struct lk_bp_array *array)
{
    put_block(bp, array);
    array->written = array->capacity = 0;
}

/* The library does not notice if its last write, that of the index, is cut short. One more byte tells why. */
static void check_footer(struct lk_bp *bp)
{
    static const char magic[] = "ADIOS-BP";
    char footer[sizeof magic] = "";
    int fd = open(bp->place, O_RDWR | O_APPEND | O_CLOEXEC);
    if (fd < 0) {
        fail(bp, strerror(errno));
        return;
    }
    if (pread(fd, footer, sizeof magic - 1, lseek(fd, -FOOTER_BYTES, SEEK_END)) < 0 || strcmp(footer, magic) != 0)
        fail(bp, write(fd, "", 1) < 0 ? strerror(errno) : "ADIOS left it incomplete");
    close(fd);
}

enum lekha_status lk_bp_close(struct lk_bp *bp)
{
    if (bp->file)
        lk_bp_end_step(bp);
    errno = 0;
    if (bp->group)
        check(bp, adios_finalize(0));
    if (is_open(bp) && bp->steps)
        check_footer(bp);
    if (bp->output.path)
        lk_bp_note(bp, lk_output_close(&bp->output, bp->status));
    free(bp->place);
    return bp->status;
}
