/* What Loupe's datasets are made from: the MPI rows of a log, their ranks and their symbols. */
#ifndef LK_LOUPE_H
#define LK_LOUPE_H

#include "export/hdf5/objects.h"

/* mpi_rows.c: what a log knows of MPI, from our own tables or from AutoPerf's. */
enum lk_mpi_row_kind { LK_MPI_TIMES, LK_MPI_CALLS, LK_MPI_MESSAGES };

/* An absent count, size or duration is 0. */
struct lk_mpi_row {
    enum lk_mpi_row_kind kind;
    int64_t job, rank;
    bool is_autoperf;
    uint64_t function, site; /* Ids of names; in AutoPerf's data, a number for `function_name`, and no site. */
    const char *function_name;
    int64_t world_size, destination, count, bytes;
    bool sends;
    double seconds, app_seconds; /* Time in MPI, and the rank's whole time. */
};

typedef void lk_mpi_visitor(void *context, const struct lk_mpi_row *mpi);

enum lekha_status lk_visit_mpi_rows(struct lekha_log *log, enum lk_mpi_row_kind kind, lk_mpi_visitor *visit,
                                    void *context);

/* A sum that stops at the largest value. Neither term is negative. */
static inline int64_t lk_capped_sum(int64_t a, int64_t b)
{
    return a > INT64_MAX - b ? INT64_MAX : a + b;
}

/* worlds.c: the MPI jobs of one component are laid end to end as one world of ranks. */
struct lk_world {
    const char *component;
    int64_t first_rank, ranks; /* `first_rank` counts the ranks of all earlier worlds. */
};

struct lk_world_job {
    int64_t ranks;
    bool is_sized;
    size_t world;
    int64_t first_rank; /* Within the world. */
};

/* A zeroed one is empty. */
struct lk_worlds {
    struct lk_map jobs;   /* struct lk_world_job, by job. */
    struct lk_map worlds; /* struct lk_world, by component. */
    int64_t ranks;
};

/* Notes that a job used MPI and has this rank. `size` is that of its MPI_COMM_WORLD, or 0 if unknown. */
void lk_worlds_add_rank(struct lk_h5 *h5, struct lk_worlds *worlds, int64_t job, int64_t rank, int64_t size);

/* Gives each job that was added its world and first rank, in the order of the log. */
void lk_worlds_place_jobs(struct lk_h5 *h5, struct lk_worlds *worlds);

/* NULL unless the job was added and has this rank. */
const struct lk_world_job *lk_worlds_find(const struct lk_worlds *worlds, int64_t job, int64_t rank);

/* symbols.c: the keys by which the datasets name functions and call sites, and the .sym file that explains them. */

/* One function as called from one place. In Loupe's terms that is an address. */
struct lk_loupe_symbol {
    const char *function, *label; /* `label` is NULL if the log has no call sites. */
    int64_t function_key, address;
};

struct lk_loupe_symbols {
    struct lk_map by_id;   /* struct lk_loupe_symbol. */
    struct lk_map offsets; /* int64_t, by site: return addresses within their objects. */
};

/* Loads the call sites' offsets into zeroed symbols. */
void lk_loupe_symbols_begin(struct lk_h5 *h5, struct lk_loupe_symbols *symbols);

/* `id` must be new. `site` is NULL if the log has no call sites. */
void lk_loupe_symbol_add(struct lk_h5 *h5, struct lk_loupe_symbols *symbols, uint64_t id, const char *function,
                         const uint64_t *site);

/* Gives every symbol its keys, which rise with the labels, and writes them to `output` unless that is NULL. */
void lk_loupe_symbols_number(struct lk_h5 *h5, struct lk_loupe_symbols *symbols, struct lk_output *output);

#endif
