/* PnetCDF's nonblocking requests. Posting one moves nothing, so a wait's time is shared among their variables. */
#ifndef LK_MODULES_NETCDF_REQUESTS_H
#define LK_MODULES_NETCDF_REQUESTS_H

#include "modules/netcdf/files.h"

/* `id` is NULL if the program did not ask for one. */
void lk_nc_post_request(struct lk_nc_file *file, const int *id, struct lk_nc_variable *variable,
                        enum lekha_operation operation, uint64_t bytes);

/*
 * Before a wait or a cancel, which overwrites the ids: removes the requests, and lists their variables in
 * `file->waited`. It sets the `waited_bytes` of those and of the file. A count below 0 stands for all of some kind.
 */
void lk_nc_take_requests(struct lk_nc_file *file, int count, const int *ids);

#endif
