/* The open engines of ADIOS2, each of which reads or writes one file or stream, and the variables that they have met.
 */
#ifndef LK_MODULES_ADIOS_STREAMS_H
#define LK_MODULES_ADIOS_STREAMS_H

#include "core/adapters/rows.h"
#include "core/handle_map.h"
#include "modules/adios/api.h"

struct lk_adios_library {
    struct lk_library common;
    /* By type: IO::InquireVariable, and Variable::SelectionSize without and with a selection. Any may be NULL. */
    struct lk_adios_queries {
        void *find_variable, *selected, *selected_by;
    } queries[LK_ADIOS_TYPES];
    void *total_size;

    uint64_t epoch;
    struct lk_map streams; /* By the engine's address. */
};

struct lk_adios_variable {
    struct lk_file *name;
    uint64_t element_size;
    uint64_t described_in;  /* See struct lk_row_call. */
    uint64_t waiting_bytes; /* Those that a later call on the engine will move. */
    struct lk_adios_variable *next_waiting;
};

struct lk_adios_stream {
    struct lk_file *name;
    bool writes, is_in_other_files;
    struct lk_map variables; /* By the hash of the name, since a reader makes its variables anew for each step. */
    struct lk_adios_variable *waiting;
    uint64_t waiting_bytes;
};

/* All that follows needs the library's lock, which this takes. */
void lk_adios_lock(struct lk_adios_library *library);

/* These find or add an entry; NULL if memory ran out. */
struct lk_adios_stream *lk_adios_stream(struct lk_adios_library *library, const struct lk_adios_engine *engine);
struct lk_adios_variable *lk_adios_variable(struct lk_adios_stream *stream, const struct lk_cxx_string *name);

/* Forgets the engine at an address, if there is one. */
void lk_adios_remove_stream(struct lk_adios_library *library, const struct lk_adios_engine *engine);

void lk_adios_add_waiting(struct lk_adios_stream *stream, struct lk_adios_variable *variable, uint64_t bytes);
void lk_adios_clear_waiting(struct lk_adios_stream *stream);

#endif
