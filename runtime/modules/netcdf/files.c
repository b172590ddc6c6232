#include "modules/netcdf/files.h"

#include "core/loader/binding.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NAME_SIZE = 256 + 1, GROUP_BITS = 16, LAST_ATOMIC_TYPE = 12 };
enum { MODE_DISKLESS = 0x8, MODE_PERSIST = 0x4000, MODE_IN_MEMORY = 0x8000 };

static void find_mpi(struct lk_nc_library *library)
{
    const struct link_map *mpi = lk_library_in_scope((uintptr_t)library->api.inq_path, "PMPI_Comm_size");
    if (!mpi)
        return;
    library->comm_rank = lk_symbol_in(mpi, "PMPI_Comm_rank");
    library->comm_size = lk_symbol_in(mpi, "PMPI_Comm_size");
    library->type_size = lk_symbol_in(mpi, "PMPI_Type_size_x");
    /* The program may have its own copy of this object, which all references then lead to. */
    if (lk_symbol_in(mpi, "ompi_mpi_datatype_null"))
        library->null_datatype = lk_find_global_symbol("ompi_mpi_datatype_null");
}

bool lk_nc_find_queries(struct lk_nc_library *library)
{
    const struct link_map *object = &library->common.object;
    bool is_complete = true;
#define FIND(prefix, name) is_complete &= (library->api.name = lk_symbol_in(object, prefix #name)) != NULL;
#define FIND_IN_NETCDF(name, parameters) FIND("nc_", name)
#define FIND_IN_PNETCDF(name, parameters) FIND("ncmpi_", name)
    if (library->is_pnetcdf) {
        LK_NC_COMMON_QUERIES(FIND_IN_PNETCDF)
        LK_PNETCDF_QUERIES(FIND_IN_PNETCDF)
    } else {
        LK_NC_COMMON_QUERIES(FIND_IN_NETCDF)
        LK_NETCDF_QUERIES(FIND_IN_NETCDF)
    }
    return is_complete;
}

uint64_t lk_nc_read_version(struct lk_nc_library *library, const char *text)
{
    unsigned parts[3] = {0};
    text = text ? text + strcspn(text, "0123456789") : "";
    for (size_t i = 0; i < LK_COUNT_OF(parts) && *text; i++) {
        char *end;
        parts[i] = (unsigned)strtoul(text, &end, 10);
        text = *end == '.' ? end + 1 : "";
    }
    return parts[0] ? lk_library_set_version(&library->common, parts[0], parts[1], parts[2]) : 0;
}

static struct lk_map *lock_files(struct lk_nc_library *library)
{
    uint64_t epoch = lk_library_lock(&library->common);
    if (LK_UNLIKELY(library->epoch != epoch)) {
        library->epoch = epoch;
        library->files = (struct lk_map){0};
    }
    return &library->files;
}

/* In netCDF, the low bits of an id tell the groups of a file apart. */
static uint64_t file_key(const struct lk_nc_library *library, int ncid)
{
    return library->is_pnetcdf ? (uint32_t)ncid : (uint32_t)ncid >> GROUP_BITS;
}

struct lk_nc_file *lk_nc_find_file(struct lk_nc_library *library, int ncid)
{
    struct lk_nc_file *file = lk_map_get(lock_files(library), file_key(library, ncid));
    lk_library_unlock(&library->common);
    return file;
}

/* A URL is named without its user, password and query, any of which may be a secret. */
static struct lk_file *remote_file(const char *url, const char *host)
{
    size_t authority = strcspn(host, "/?#");
    const char *at = memrchr(host, '@', authority), *rest = at ? at + 1 : host;
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%.*s%.*s", (int)(host - url), url, (int)strcspn(rest, "?#"), rest);
    if (strncmp(name, "file://", strlen("file://")) == 0)
        return lk_library_file(name + strlen("file://"), false);
    struct lk_recorder *recorder = lk_enter();
    struct lk_file *file = recorder ? lk_file_at(recorder, name) : NULL;
    if (recorder)
        lk_leave(recorder);
    return file;
}

/* Options in brackets may come before a URL. */
static struct lk_file *file_at(const char *path, bool may_have_prefix)
{
    const char *host = strstr(path, "://"), *scheme = host;
    while (host && scheme > path && scheme[-1] != ']')
        scheme--;
    if (host && !memchr(scheme, '/', (size_t)(host - scheme)))
        return remote_file(scheme, host + strlen("://"));
    return lk_library_file(path, may_have_prefix);
}

static struct lk_file *name_file(const struct lk_nc_file *file, const char *path)
{
    bool may_have_prefix = file->storage != LK_NC_CLASSIC;
    if (path)
        return file_at(path, may_have_prefix);
    /* netCDF gives the length as a size_t, and PnetCDF as an int. */
    union {
        size_t in_netcdf;
        int in_pnetcdf;
    } length = {0};
    const struct lk_nc_library *library = file->library;
    char found[PATH_MAX] = "";
    if (library->api.inq_path(file->ncid, &length, NULL) ||
        (library->is_pnetcdf ? (size_t)length.in_pnetcdf : length.in_netcdf) >= sizeof found ||
        library->api.inq_path(file->ncid, NULL, found))
        return NULL;
    return file_at(found, may_have_prefix);
}

static void free_values(struct lk_map *map)
{
    for (uint32_t slot = 0; map->slots && slot <= map->mask; slot++)
        free(map->slots[slot].value);
    free(map->slots);
}

static void free_file(struct lk_nc_file *file)
{
    if (!file)
        return;
    free_values(&file->variables);
    free_values(&file->requests);
    free(file);
}

struct lk_nc_file *lk_nc_add_file(struct lk_nc_library *library, int ncid, const char *path)
{
    struct lk_nc_file *file = calloc(1, sizeof *file);
    if (!file)
        return NULL;
    int storage = LK_NC_IN_PNETCDF, mode = 0;
    file->library = library;
    file->ncid = ncid;
    if (!library->is_pnetcdf) {
        library->api.inq_format(ncid, &file->format);
        library->api.inq_format_extended(ncid, &storage, &mode);
    }
    file->storage = storage;
    file->fills_records = storage == LK_NC_CLASSIC;
    file->records = file->fills_records ? lk_nc_count_records(file) : 0;
    bool is_in_memory = mode & (MODE_IN_MEMORY | MODE_DISKLESS) && !(mode & MODE_PERSIST);
    file->name = is_in_memory ? &lk_excluded_file : name_file(file, path);

    struct lk_map *files = lock_files(library);
    struct lk_nc_file *earlier = lk_map_take(files, file_key(library, ncid));
    bool is_added = file->name && lk_map_put(files, file_key(library, ncid), file);
    lk_library_unlock(&library->common);
    /* In PnetCDF, another thread may have closed the earlier file of this id, and is about to free it. */
    if (!library->is_pnetcdf)
        free_file(earlier);
    if (!is_added)
        free_file(file);
    return is_added ? file : NULL;
}

void lk_nc_take_communicator(struct lk_nc_file *file, int64_t communicator)
{
    struct lk_nc_library *library = file->library;
    if (!library->comm_size)
        find_mpi(library);
    if (library->comm_size && library->comm_rank && library->comm_rank(communicator, &file->rank) == 0)
        library->comm_size(communicator, &file->ranks);
}

void lk_nc_remove_file(struct lk_nc_file *file)
{
    struct lk_map *files = lock_files(file->library);
    if (lk_map_get(files, file_key(file->library, file->ncid)) == file)
        lk_map_take(files, file_key(file->library, file->ncid));
    lk_library_unlock(&file->library->common);
    free_file(file);
}

/* A variable has the name that the library beneath gives it: a path in HDF5, and a bare name in PnetCDF. */
void lk_nc_name_variable(const struct lk_nc_file *file, struct lk_nc_variable *variable)
{
    const struct lk_nc_api *api = &file->library->api;
    char path[PATH_MAX] = "";
    size_t length = 0;
    if (file->storage == LK_NC_IN_HDF5 || file->storage == LK_NC_IN_ZARR) {
        if (!api->inq_grpname_full(variable->group, &length, NULL) && length + 1 + NAME_SIZE <= sizeof path)
            api->inq_grpname_full(variable->group, NULL, path);
        length = strlen(path);
        if (length != 1)
            path[length++] = '/';
    }
    api->inq_varname(variable->group, variable->id, path + length);
    variable->name = lk_variable_name(file->name, path);
}

void lk_nc_describe(struct lk_row_entries *entries, const struct lk_nc_file *file,
                    const struct lk_nc_variable *variable)
{
    const uint64_t description[] = {(uint64_t)variable->dimensions, variable->points, variable->element_size,
                                    variable->is_record};
    if (entries->needs_description && file->library->is_pnetcdf)
        lk_row_set_all(entries, LK_COL(pnetcdf_var, ndims), description, LK_COUNT_OF(description));
    else if (entries->needs_description)
        lk_row_set(entries, LK_COL(netcdf_var, datatype_size), variable->element_size);
}

/* NULL if there are none, or memory ran out. The caller frees them. */
static int *dimensions_of(const struct lk_nc_file *file, const struct lk_nc_variable *variable)
{
    int *ids = variable->dimensions > 0 ? calloc((size_t)variable->dimensions, sizeof *ids) : NULL;
    if (ids)
        file->library->api.inq_vardimid(variable->group, variable->id, ids);
    return ids;
}

uint64_t lk_nc_count_points(const struct lk_nc_file *file, const struct lk_nc_variable *variable, int first)
{
    int *ids = dimensions_of(file, variable);
    uint64_t points = 1;
    for (int i = first; i < variable->dimensions; i++) {
        uint64_t length = 0;
        if (ids)
            file->library->api.inq_dimlen(variable->group, ids[i], &length);
        points *= length;
    }
    free(ids);
    return points;
}

uint64_t lk_nc_count_records(const struct lk_nc_file *file)
{
    const struct lk_nc_api *api = &file->library->api;
    int unlimited = -1;
    uint64_t records = 0;
    if (!api->inq_unlimdim(file->ncid, &unlimited) && unlimited >= 0)
        api->inq_dimlen(file->ncid, unlimited, &records);
    return records;
}

static uint64_t element_size(const struct lk_nc_file *file, int ncid, int type)
{
    static const uint8_t sizes[LAST_ATOMIC_TYPE + 1] = {0, 1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8, sizeof(char *)};
    size_t size = type >= 0 && type <= LAST_ATOMIC_TYPE ? sizes[type] : 0;
    if (!size && !file->library->is_pnetcdf)
        file->library->api.inq_type(ncid, type, NULL, &size);
    return size;
}

/* In netCDF-4, asking for the length of an unlimited dimension opens every variable, so the shape is not asked for. */
struct lk_nc_variable *lk_nc_variable(struct lk_nc_file *file, int ncid, int varid)
{
    struct lk_nc_variable *variable = lk_nc_find_variable(file, ncid, varid);
    const struct lk_nc_api *api = &file->library->api;
    int type, unlimited = -1;
    if (LK_LIKELY(variable) || varid < 0 || api->inq_vartype(ncid, varid, &type))
        return variable;
    variable = malloc(sizeof *variable);
    if (!variable || !lk_map_put(&file->variables, (uint64_t)(uint32_t)ncid << 32 | (uint32_t)varid, variable)) {
        free(variable);
        lk_lose_call();
        return NULL;
    }
    *variable = (struct lk_nc_variable){.group = ncid, .id = varid, .element_size = element_size(file, ncid, type)};
    api->inq_varndims(ncid, varid, &variable->dimensions);
    lk_nc_name_variable(file, variable);
    if (file->storage == LK_NC_CLASSIC || file->storage == LK_NC_IN_PNETCDF) {
        int *ids = dimensions_of(file, variable);
        variable->is_record = ids && !api->inq_unlimdim(ncid, &unlimited) && ids[0] == unlimited;
        variable->points = lk_nc_count_points(file, variable, variable->is_record);
        free(ids);
    }
    return variable;
}
