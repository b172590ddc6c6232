/* Writes or reads three steps of "s.bp" with the engine of ADIOS2 that its argument names. */
#include "../cases.h"

#include <adios2_c.h>

#define ADIOS(call) CHECK((call) == adios2_error_none)

enum { STEPS = 3, LENGTH = 1 << 16 };

static double field[LENGTH];
static int32_t ids[LENGTH];

/* Staging stays on the loopback interface. */
static adios2_io *declare(void)
{
    adios2_io *io = adios2_declare_io(adios2_init_serial(), "io");
    ADIOS(adios2_set_engine(io, arguments[0]));
    if (strcmp(arguments[0], "SST") == 0)
        ADIOS(adios2_set_parameters(io, "DataTransport=WAN,ControlTransport=sockets,NetworkInterface=lo"));
    return io;
}

static adios2_variable *define(adios2_io *io, const char *name, adios2_type type, size_t dimensions)
{
    const size_t shape[] = {LENGTH}, start[] = {0};
    return adios2_define_variable(io, name, type, dimensions, shape, start, shape, adios2_constant_dims_true);
}

CASE(produce)
{
    adios2_io *io = declare();
    adios2_variable *variables[] = {define(io, "field", adios2_type_double, 1),
                                    define(io, "ids", adios2_type_int32_t, 1),
                                    define(io, "label", adios2_type_string, 0)};
    adios2_engine *engine = adios2_open(io, "s.bp", adios2_mode_write);
    adios2_step_status status;
    for (int step = 0; step < STEPS; step++) {
        ADIOS(adios2_begin_step(engine, adios2_step_mode_append, -1, &status));
        ADIOS(adios2_put(engine, variables[0], field, adios2_mode_deferred));
        ADIOS(adios2_put_by_name(engine, "ids", ids, adios2_mode_sync));
        ADIOS(adios2_put(engine, variables[2], "seven..", adios2_mode_sync));
        ADIOS(adios2_end_step(engine));
    }
    ADIOS(adios2_close(engine));
}

/* Reads all of one variable, and 100 elements of the other. */
CASE(consume)
{
    adios2_io *io = declare();
    adios2_engine *engine = adios2_open(io, "s.bp", adios2_mode_read);
    adios2_step_status status;
    while (!adios2_begin_step(engine, adios2_step_mode_read, 60, &status) && status == adios2_step_status_ok) {
        adios2_variable *part = adios2_inquire_variable(io, "ids");
        ADIOS(adios2_set_selection(part, 1, (size_t[]){5}, (size_t[]){100}));
        ADIOS(adios2_get(engine, part, ids, adios2_mode_sync));
        ADIOS(adios2_get_by_name(engine, "field", field, adios2_mode_deferred));
        ADIOS(adios2_end_step(engine));
    }
    ADIOS(adios2_close(engine));
}

/* Prints the results of calls within which ADIOS2 throws, and then reads one variable. */
CASE(mistakes)
{
    adios2_io *io = declare();
    CHECK(!adios2_open(io, "absent.bp", adios2_mode_readRandomAccess));
    adios2_engine *engine = adios2_open(io, "s.bp", adios2_mode_readRandomAccess);
    adios2_variable *beyond = adios2_inquire_variable(io, "ids");
    printf("%d\n", adios2_put(engine, beyond, ids, adios2_mode_sync));
    ADIOS(adios2_get_by_name(engine, "field", field, adios2_mode_sync));
    ADIOS(adios2_set_block_selection(beyond, 99));
    printf("%d\n", adios2_get(engine, beyond, ids, adios2_mode_deferred));
    printf("%d\n", adios2_close(engine));
}
