/* ADIOS2 through its C API, without MPI. It writes a folder in its default format, which is BP5 since version 2.9. */
#include "export/adios/backend.h"

#include <adios2_c.h>

const bool lk_bp_is_slow_with_many_steps = false;

static adios2_adios *library;
static adios2_io *io;
static adios2_engine *engine;

/* The C API prints its own reason on standard error, and returns only a code. */
static bool check(struct lk_bp *bp, bool has_failed)
{
    lk_bp_check(bp, has_failed ? "ADIOS2 failed" : NULL);
    return bp->status == LEKHA_OK;
}

/* The files are opened on this thread, so that errno gives the cause of a failure. */
void lk_backend_open(struct lk_bp *bp, uint64_t steps, uint64_t max_step_bytes)
{
    (void)steps, (void)max_step_bytes;
    check(bp, !(library = adios2_init_serial()) || !(io = adios2_declare_io(library, LK_BP_GROUP)) ||
                  adios2_set_parameter(io, "AsyncOpen", "Off") ||
                  !(engine = adios2_open(io, bp->place, adios2_mode_write)));
}

void lk_backend_begin_step(struct lk_bp *bp)
{
    adios2_step_status status;
    check(bp, adios2_begin_step(engine, adios2_step_mode_append, -1, &status) || status != adios2_step_status_ok);
}

void lk_backend_put(struct lk_bp *bp, const struct lk_bp_block *block)
{
    static const adios2_type types[] = {
        [LK_BP_U32] = adios2_type_uint32_t, [LK_BP_U64] = adios2_type_uint64_t, [LK_BP_F64] = adios2_type_double};
    size_t dimensions = block->dimensions;
    adios2_variable *variable =
        adios2_inquire_variable(io, block->name)
            ?: adios2_define_variable(io, block->name, types[block->type], dimensions, dimensions ? block->shape : NULL,
                                      dimensions ? block->start : NULL, dimensions ? block->count : NULL,
                                      adios2_constant_dims_false);
    bool has_failed =
        !variable || (dimensions && (adios2_set_shape(variable, dimensions, block->shape) ||
                                     adios2_set_selection(variable, dimensions, block->start, block->count)));
    if (!check(bp, has_failed || adios2_put(engine, variable, block->values, adios2_mode_sync)))
        return;
#if ADIOS2_VERSION_MAJOR > 2 || ADIOS2_VERSION_MINOR >= 9
    /* An array comes in blocks because it is too large for memory, where the library would keep it until the step ends.
     */
    if (block->count[0] < block->shape[0])
        check(bp, adios2_perform_data_write(engine));
#endif
}

void lk_backend_attribute(struct lk_bp *bp, const char *name, const char *text)
{
    check(bp, !adios2_define_attribute(io, name, adios2_type_string, text));
}

void lk_backend_end_step(struct lk_bp *bp)
{
    check(bp, adios2_end_step(engine));
}

/* After a failure the engine stays open: closing would try the failed writes again, and report them again. */
void lk_backend_close(struct lk_bp *bp)
{
    if (bp->status == LEKHA_OK)
        check(bp, adios2_close(engine) || adios2_finalize(library));
}
