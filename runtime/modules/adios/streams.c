#include "modules/adios/streams.h"

#include "format/hash.h"

#include <stdlib.h>
#include <string.h>

void lk_adios_lock(struct lk_adios_library *library)
{
    uint64_t epoch = lk_library_lock(&library->common);
    if (LK_UNLIKELY(library->epoch != epoch)) {
        library->epoch = epoch;
        library->streams = (struct lk_map){0};
    }
}

/* The staging engines use no file for their data, and that of HDF5 uses the one that was named. */
static bool uses_other_files(const char *engine)
{
    static const char others[][sizeof "DataSpaces"] = {"Sst", "Ssc", "DataMan", "DataSpaces", "Inline", "HDF5"};
    for (size_t i = 0; i < LK_COUNT_OF(others); i++)
        if (strncmp(engine, others[i], strlen(others[i])) == 0)
            return false;
    return true;
}

struct lk_adios_stream *lk_adios_stream(struct lk_adios_library *library, const struct lk_adios_engine *engine)
{
    struct lk_adios_stream *stream = lk_map_get(&library->streams, (uintptr_t)engine);
    if (LK_LIKELY(stream) || !(stream = calloc(1, sizeof *stream)))
        return stream;
    stream->name = lk_library_file(engine->name.text, false);
    stream->writes = engine->mode == LK_ADIOS_WRITE || engine->mode == LK_ADIOS_APPEND;
    stream->is_in_other_files = uses_other_files(engine->type.text);
    if (stream->name && lk_map_put(&library->streams, (uintptr_t)engine, stream))
        return stream;
    free(stream);
    return NULL;
}

struct lk_adios_variable *lk_adios_variable(struct lk_adios_stream *stream, const struct lk_cxx_string *name)
{
    uint64_t key = lk_hash(name->text, name->length, 0);
    struct lk_adios_variable *variable = lk_map_get(&stream->variables, key);
    if (LK_LIKELY(variable) || !(variable = calloc(1, sizeof *variable)))
        return variable;
    variable->name = lk_variable_name(stream->name, name->text);
    if (lk_map_put(&stream->variables, key, variable))
        return variable;
    free(variable);
    return NULL;
}

void lk_adios_remove_stream(struct lk_adios_library *library, const struct lk_adios_engine *engine)
{
    struct lk_adios_stream *stream = lk_map_take(&library->streams, (uintptr_t)engine);
    if (!stream)
        return;
    for (uint32_t slot = 0; stream->variables.slots && slot <= stream->variables.mask; slot++)
        free(stream->variables.slots[slot].value);
    free(stream->variables.slots);
    free(stream);
}

void lk_adios_add_waiting(struct lk_adios_stream *stream, struct lk_adios_variable *variable, uint64_t bytes)
{
    if (bytes && !variable->waiting_bytes) {
        variable->next_waiting = stream->waiting;
        stream->waiting = variable;
    }
    variable->waiting_bytes += bytes;
    stream->waiting_bytes += bytes;
}

void lk_adios_clear_waiting(struct lk_adios_stream *stream)
{
    for (; stream->waiting; stream->waiting = stream->waiting->next_waiting)
        stream->waiting->waiting_bytes = 0;
    stream->waiting_bytes = 0;
}
