/* Which run a log, or a piece of one, comes from. It is kept in the log's metadata. docs/reference/runtime.md has the
 * rules. */
#ifndef LK_LAUNCH_PROVENANCE_H
#define LK_LAUNCH_PROVENANCE_H

#include "base/map.h"
#include "format/spool.h"
#include "model/log.h"

struct lk_provenance {
    bool has_id;              /* The log has the run id that was asked about. */
    bool is_of_all_nodes;     /* It has what MPI_Finalize gathered, which names no spool in particular. */
    int64_t start_ns, end_ns; /* Since 1970. */
    int64_t not_before_ns;    /* A piece that began before this is of an earlier run with the same id. */
    struct lk_index spools, root_spools, root_ranks;
    bool is_out_of_memory;
};

enum lk_relation {
    LK_OTHER_RUN,
    LK_OTHER_RUN_WITH_SAME_ID, /* Both have a root of the same rank, so one is a rerun of the other. */
    LK_PRESUMABLY_SAME_RUN,    /* They have the same id, and roots of different ranks. */
    LK_SAME_RUN,
};

/* Adds to a piece's metadata what its spool's header says of its roots and its job's name; false without memory. */
bool lk_provenance_record(struct lekha_log *piece, const struct lk_spool_header *header);

/* Adds `not_before_ns` to a log's metadata; false if memory ran out. */
bool lk_provenance_record_boundary(struct lekha_log *log, int64_t not_before_ns);

/* Adds what a log says to `provenance`, which is zeroed or describes other pieces of the run `id`. */
void lk_provenance_add(struct lk_provenance *provenance, const struct lekha_log *log, uint64_t id);

/* How a piece relates to a log. The time that this takes grows only with the piece. */
enum lk_relation lk_provenance_relate(const struct lk_provenance *piece, const struct lk_provenance *log);

/* Whether the log has data from each spool of the piece. */
bool lk_provenance_has_spools(const struct lk_provenance *log, const struct lk_provenance *piece);

void lk_provenance_free(struct lk_provenance *provenance);

#endif
