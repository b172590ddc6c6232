#include "write/adios/bp.h"

#include <adios.h>
#include <adios_read.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#define GROUP "TAU_metrics"

/* The library reads and rewrites the index of all earlier steps with each write, so small steps are gathered. */
enum {
    BLOCK_BYTES = 48000000,
    BUFFER_MIB = 64,
    GATHERED_BYTES = 16 << 20,
    LEAST_GATHERED_STEPS = 100,
    LONGEST_TEXT = 30000, /* The format holds lengths in 16 bits. */
};

static const enum ADIOS_DATATYPES types[] = {
    [LK_BP_U32] = adios_unsigned_integer, [LK_BP_U64] = adios_unsigned_long, [LK_BP_F64] = adios_double};

static void fail(struct lk_bp *bp, const char *why)
{
    struct lk_error cause = {.subject = bp->path};
    lk_fail(&cause, LEKHA_IO_ERROR, "cannot write: %.*s", (int)strcspn(why, "\n"), why);
    bp->status = bp->status ?: lk_pass_on(bp->error, &cause);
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
    if (is_open(bp) && !bp->grows_in_place && steps >= LEAST_GATHERED_STEPS &&
        most_bytes_of_a_step < GATHERED_BYTES / 4)
        check(bp, adios_set_time_aggregation(bp->group, GATHERED_BYTES, 0));
}

void lk_bp_begin_step(struct lk_bp *bp)
{
    errno = 0;
    if (is_open(bp))
        check(bp, adios_open(&bp->file, GROUP, bp->place, bp->steps ? "a" : "w", 0));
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
    check(bp, adios_close(bp->file));
    bp->file = 0;
    adios_delete_attrdefs(bp->group);
    adios_delete_vardefs(bp->group);
    if (bp->grows_in_place && bp->output.temporary)
        put_in_place(bp);
}

static void put(struct lk_bp *bp, const char *name, enum lk_bp_type type, char shapes[3][48], const void *values)
{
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
    array->written += rows;
    array->size = 0;
}

bool lk_bp_make_room(struct lk_bp *bp, struct lk_bp_array *array)
{
    if (array->block) {
        put_block(bp, array);
        return true;
    }
    size_t capacity = MAX(MIN(array->rows, BLOCK_BYTES / lk_bp_row_size(array)), 1) * lk_bp_row_size(array);
    if ((array->block = malloc(capacity)))
        array->capacity = capacity;
    else
        lk_bp_note(bp, lk_no_memory(bp->error));
    return array->block;
}

void lk_bp_end_array(struct lk_bp *bp, struct lk_bp_array *array)
{
    put_block(bp, array);
    free(array->block);
}

enum lekha_status lk_bp_close(struct lk_bp *bp)
{
    if (bp->file)
        lk_bp_end_step(bp);
    errno = 0;
    if (bp->group)
        check(bp, adios_finalize(0));
    if (bp->output.path)
        lk_bp_note(bp, lk_output_close(&bp->output, bp->status));
    free(bp->place);
    return bp->status;
}
