#include "modules/netcdf/requests.h"

#include <stdlib.h>

enum { ALL_REQUESTS = -1, ALL_READS = -2, ALL_WRITES = -3 };

/* A larger map is given back when it is empty, since each wait for all requests walks all of it. */
enum { KEPT_SLOTS = 64 };

struct posted_request {
    struct lk_nc_variable *variable;
    enum lekha_operation operation;
    uint64_t bytes;
};

void lk_nc_post_request(struct lk_nc_file *file, const int *id, struct lk_nc_variable *variable,
                        enum lekha_operation operation, uint64_t bytes)
{
    uint64_t key = id ? (uint32_t)*id : ++file->unnamed_requests << 32;
    struct posted_request *request = bytes ? lk_map_take(&file->requests, key) ?: malloc(sizeof *request) : NULL;
    if (request && lk_map_put(&file->requests, key, request))
        *request = (struct posted_request){variable, operation, bytes};
    else
        free(request);
}

static void take(struct lk_nc_file *file, struct posted_request *request)
{
    struct lk_nc_variable *variable = request->variable;
    if (!variable->waited_bytes) {
        variable->next_waited = file->waited;
        file->waited = variable;
    }
    variable->waited_bytes += request->bytes;
    file->waited_bytes[request->operation] += request->bytes;
    free(request);
}

void lk_nc_take_requests(struct lk_nc_file *file, int count, const int *ids)
{
    struct lk_map *requests = &file->requests;
    for (; file->waited; file->waited = file->waited->next_waited)
        file->waited->waited_bytes = 0;
    file->waited_bytes[LEKHA_READ] = file->waited_bytes[LEKHA_WRITE] = 0;
    for (int i = 0; ids && i < count; i++) {
        struct posted_request *request = lk_map_take(requests, (uint32_t)ids[i]);
        if (request)
            take(file, request);
    }
    /* Removing an entry may move another into its slot. */
    for (uint32_t slot = 0; count < 0 && requests->count && slot <= requests->mask;) {
        struct posted_request *request = requests->slots[slot].value;
        if (request &&
            (count == ALL_REQUESTS || count == (request->operation == LEKHA_READ ? ALL_READS : ALL_WRITES))) {
            lk_map_remove(requests, &requests->slots[slot]);
            take(file, request);
        } else {
            slot++;
        }
    }
    if (!requests->count && requests->mask >= KEPT_SLOTS) {
        free(requests->slots);
        *requests = (struct lk_map){0};
    }
}
