/* ADIOS 1.13 without MPI, which writes one BP3 file. */
#include "export/adios/backend.h"

#include <adios.h>
#include <adios_read.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* Each write reads and rewrites the index of all earlier steps, so small steps are aggregated into one write. */
enum {
    BUFFER_MIB = 64,
    AGGREGATED_BYTES = 16 << 20,
    MIN_AGGREGATED_STEPS = 100,
    VARIABLE_BYTES = 256, /* About what the library adds to each variable, each attribute and each step. */
    ATTRIBUTE_BYTES = 32,
    STEP_BYTES = 16 * VARIABLE_BYTES,
    FOOTER_BYTES = 56,
};

const bool lk_bp_is_slow_with_many_steps = true;

static int64_t group, file;
static uint64_t aggregated_steps; /* About how many are written at once; 0 if each is written as it ends. */
static uint64_t step_bytes;       /* About what the current step has taken. */

static bool check(struct lk_bp *bp, int result)
{
    lk_bp_check(bp, result ? adios_errmsg() : NULL);
    return bp->status == LEKHA_OK;
}

void lk_backend_open(struct lk_bp *bp, uint64_t steps, uint64_t max_step_bytes)
{
    check(bp, adios_init_noxml(0));
    adios_set_max_buffer_size(BUFFER_MIB);
    if (check(bp, adios_declare_group(&group, LK_BP_GROUP, "", adios_stat_default)))
        check(bp, adios_select_method(group, "POSIX", "quiet", ""));
    if (!bp->grows_in_place && steps >= MIN_AGGREGATED_STEPS && max_step_bytes + STEP_BYTES <= AGGREGATED_BYTES / 4)
        aggregated_steps = AGGREGATED_BYTES / (max_step_bytes + STEP_BYTES);
}

/* Asks for the whole buffer at once. The library would size it by the last step, and abort if a variable just fits. */
void lk_backend_begin_step(struct lk_bp *bp)
{
    uint64_t size;
    step_bytes = 0;
    if ((!aggregated_steps || check(bp, adios_set_time_aggregation(group, BUFFER_MIB << 20, 0))) &&
        check(bp, adios_open(&file, LK_BP_GROUP, bp->place, bp->steps ? "a" : "w", 0)))
        check(bp, adios_group_size(file, (BUFFER_MIB - 1) << 20, &size));
}

void lk_backend_put(struct lk_bp *bp, const struct lk_bp_block *block)
{
    static const enum ADIOS_DATATYPES types[] = {
        [LK_BP_U32] = adios_unsigned_integer, [LK_BP_U64] = adios_unsigned_long, [LK_BP_F64] = adios_double};
    const size_t *extents[] = {block->count, block->shape, block->start};
    char texts[3][48] = {""};
    for (int i = 0; i < 3 && block->dimensions; i++)
        sprintf(texts[i], block->dimensions == 1 ? "%zu" : "%zu,%zu", extents[i][0], extents[i][1]);
    step_bytes += VARIABLE_BYTES + (block->dimensions ? block->size : 0);
    int64_t variable = adios_define_var(group, block->name, "", types[block->type], texts[0], texts[1], texts[2]);
    check(bp, !variable || adios_write_byid(file, variable, block->values));
}

void lk_backend_attribute(struct lk_bp *bp, const char *name, const char *text)
{
    step_bytes += ATTRIBUTE_BYTES + strlen(name) + strlen(text);
    check(bp, adios_define_attribute(group, name, "", adios_string, text, ""));
}

void lk_backend_end_step(struct lk_bp *bp)
{
    /* The library divides this size by that of the current step to decide how many steps it aggregates. */
    if (aggregated_steps)
        check(bp, adios_set_time_aggregation(group, aggregated_steps * (step_bytes + VARIABLE_BYTES), 0));
    check(bp, adios_close(file));
    file = 0;
    /* Attributes that stayed defined would be stored again with each step. */
    adios_delete_attrdefs(group);
    adios_delete_vardefs(group);
}

/* The library does not notice if its last write, that of the index, is cut short. Writing one more byte shows why. */
static void check_footer(struct lk_bp *bp)
{
    static const char magic[] = "ADIOS-BP";
    char footer[sizeof magic] = "";
    int fd = open(bp->place, O_RDWR | O_APPEND | O_CLOEXEC);
    if (fd < 0) {
        lk_bp_fail(bp, strerror(errno));
        return;
    }
    if (pread(fd, footer, sizeof magic - 1, lseek(fd, -FOOTER_BYTES, SEEK_END)) < 0 || strcmp(footer, magic) != 0)
        lk_bp_fail(bp, write(fd, "", 1) < 0 ? strerror(errno) : "ADIOS left it incomplete");
    close(fd);
}

void lk_backend_close(struct lk_bp *bp)
{
    if (file)
        lk_backend_end_step(bp);
    if (group && check(bp, adios_finalize(0)) && bp->steps)
        check_footer(bp);
}
