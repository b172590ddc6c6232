#include "trace/collectives.h"

#include <string.h>

#define DESCRIPTION(name, shape) {#name, LK_SHAPE_##shape},

static const struct {
    const char *name;
    enum lk_collective_shape shape;
} collectives[] = {LK_COLLECTIVES(DESCRIPTION){"", LK_SHAPE_OTHER}};

static const char *skip(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

struct lk_collective_kind lk_collective_named(const char *function)
{
    const char *name = skip(skip(skip(function, "MPI_"), "I"), "Neighbor_");
    enum lk_collective found = 0;
    for (; found < LK_COLLECTIVE_UNKNOWN; found++) {
        const char *rest = skip(name, collectives[found].name);
        if (rest != name && !*skip(skip(rest, "_init"), "_c"))
            break;
    }
    return (struct lk_collective_kind){found, collectives[found].shape};
}
