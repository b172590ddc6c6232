/* The keys by which Loupe's datasets name MPI functions and call sites, and the .sym file that explains them. */
#ifndef LK_EXPORT_HDF5_SYMBOLS_H
#define LK_EXPORT_HDF5_SYMBOLS_H

#include "base/map.h"
#include "base/output.h"
#include "export/hdf5/objects.h"

/* One function as called from one place. In Loupe's terms that is an address. */
struct lk_loupe_symbol {
    const char *function, *label; /* `label` is NULL if the log has no call sites. */
    int64_t function_key, address;
};

struct lk_loupe_symbols {
    struct lk_map by_id;   /* struct lk_loupe_symbol. */
    struct lk_map offsets; /* int64_t, by site: return addresses within their objects. */
    struct lk_arena texts;
};

/* Loads the call sites' offsets into zeroed symbols. */
void lk_loupe_symbols_begin(struct lk_h5 *h5, struct lk_loupe_symbols *symbols);

/* NULL if none was added under that id. Valid until another is added. */
const struct lk_loupe_symbol *lk_loupe_symbol_find(const struct lk_loupe_symbols *symbols, uint64_t id);

/* `id` must be new. `site` is NULL if the log has no call sites. */
void lk_loupe_symbol_add(struct lk_h5 *h5, struct lk_loupe_symbols *symbols, uint64_t id, const char *function,
                         const uint64_t *site);

/* Gives every symbol its keys, which rise with the labels, and writes them to `output` unless that is NULL. */
void lk_loupe_symbols_number(struct lk_h5 *h5, struct lk_loupe_symbols *symbols, struct lk_output *output);

void lk_loupe_symbols_free(struct lk_loupe_symbols *symbols);

#endif
