/* How each file is striped over Lustre's storage targets. */
#ifndef LK_QUERY_RECORDS_STRIPES_H
#define LK_QUERY_RECORDS_STRIPES_H

#include "base/map.h"
#include "model/log.h"

struct lk_stripe_component {
    int64_t start, end; /* `end` is -1 for the end of the file. */
    int64_t stripe_size, stripe_count;
    size_t first_target, target_count;
};

struct lk_lustre_layout {
    size_t first_component, component_count;
};

/* A zeroed one is empty. */
struct lk_layouts {
    struct lk_map files;                  /* struct lk_lustre_layout, by id. */
    struct lk_buffer components, targets; /* struct lk_stripe_component and int64_t. */
};

/* Keeps the first record of each file. */
enum lekha_status lk_layouts_load(struct lk_layouts *layouts, struct lekha_log *log);

/* NULL if the file has no record. */
const struct lk_lustre_layout *lk_layout_of(const struct lk_layouts *layouts, uint64_t id);

void lk_layouts_free(struct lk_layouts *layouts);

static inline bool lk_lustre_begins_record(const struct lk_lustre_row *row)
{
    return row->component < 2 && row->stripe < 1;
}

static inline bool lk_lustre_begins_component(const struct lk_lustre_row *row)
{
    return row->component >= 1 && row->stripe < 1;
}

#endif
