/* The adapter of netCDF: what each wrapped function counts in `netcdf_file` and `netcdf_var`. */
#include "modules/netcdf/accesses.h"
#include "modules/netcdf/prefill.h"

#include <sys/param.h>

#define MARKER "nc_inq_libvers"

enum { NO_FILL = 0x100, DEFINITION_RESULT = 5 };

static const struct lk_library_table files = LK_FILE_TABLE(netcdf_file, LK_LAYER_NETCDF_FILE, LK_MODULE_NETCDF);
static const struct lk_library_table variables = LK_VARIABLE_TABLE(netcdf_var, LEKHA_LAYER_NETCDF, LK_MODULE_NETCDF);

static bool examine(struct lk_library *common)
{
    struct lk_nc_library *library = (struct lk_nc_library *)common;
    const char *(*version_text)(void) = lk_symbol_in(&common->object, MARKER);
    uint64_t version = lk_nc_read_version(library, version_text());
    library->variable_table = &variables;
    return lk_nc_find_queries(library) && version >= LK_VERSION(4, 6, 1) && version < LK_VERSION(5, 0, 0);
}

static void count_on_file(struct lk_adapted_call *call, const struct lk_nc_file *file, struct lk_call_time time,
                          unsigned kind, unsigned column)
{
    struct lk_row_call row = {&files, file->name, NULL, time,
                              .call = {kind, column, LK_NO_ACTIVITY, .time_column = LK_COL(netcdf_file, f_meta_time)}};
    struct lk_row_entries entries;
    if (!lk_row_begin(&entries, call, &row))
        return;
    const uint64_t description[] = {(uint64_t)file->format, file->storage == LK_NC_IN_ZARR};
    lk_row_set_all(&entries, LK_COL(netcdf_file, format), description, LK_COUNT_OF(description));
    lk_row_commit(&entries);
}

/* The variables that have been filled share the time, which is also the file's. */
static void count_with_fill(struct lk_adapted_call *call, struct lk_nc_file *file, struct lk_call_time time,
                            unsigned kind)
{
    bool has_fill = file->filled;
    lk_nc_record_fill(call, file, time, LK_COL(netcdf_var, fill_bytes));
    time.storage = has_fill ? 0 : time.storage;
    count_on_file(call, file, time, kind, 0);
}

static void count_on_variable(struct lk_adapted_call *call, const struct lk_nc_file *file,
                              struct lk_nc_variable *variable, struct lk_call_time time, struct lk_file_call what)
{
    struct lk_row_entries entries;
    if (!lk_row_begin(
            &entries, call,
            &(struct lk_row_call){&variables, variable->name, file->name, time, what, &variable->described_in}))
        return;
    lk_nc_describe(&entries, file, variable);
    lk_row_commit(&entries);
}

static void opened(struct lk_adapted_call *call, enum lk_nc_action action)
{
    const int64_t *words = call->arguments;
    int ncid = *(const int *)words[call->action >> LK_NC_RESULT_SHIFT];
    struct lk_nc_file *file = lk_nc_add_file((struct lk_nc_library *)call->library, ncid, (const char *)words[0]);
    if (!file)
        return;
    file->is_serial = !(call->action & LK_NC_COLLECTIVE);
    if (!file->is_serial)
        lk_nc_take_communicator(file, words[2]);
    count_on_file(call, file, call->time, LEKHA_OPEN,
                  action == LK_NC_CREATE ? LK_COL(netcdf_file, creates) : LK_COL(netcdf_file, opens));
}

/* In a parallel netCDF-4 file, asking for the length of a dimension can be a collective operation. */
static uint64_t transferred_bytes(const struct lk_adapted_call *call, const struct lk_nc_file *file,
                                  const struct lk_nc_variable *variable)
{
    enum lk_nc_form form = lk_nc_form_of(call->action);
    if (file->storage == LK_NC_IN_HDF5 && !file->is_serial && lk_nc_is_whole(form, call->arguments + 2))
        return call->nested_bytes;
    return lk_nc_measure(file, variable, form, call->arguments + 2).bytes;
}

static void transferred(struct lk_adapted_call *call, struct lk_nc_file *file, enum lekha_operation operation)
{
    struct lk_nc_variable *variable = lk_nc_variable(file, (int)call->arguments[0], (int)call->arguments[1]);
    if (!variable)
        return;
    uint64_t bytes = call->bytes = transferred_bytes(call, file, variable), filled = 0;
    struct lk_call_time time = call->time;
    /* In netCDF-4 an access ends define mode by itself. That flushes the file, with the chunks of other variables. */
    if (call->flush.end && call->flush.end <= time.end) {
        count_on_file(call, file, call->flush, LK_OTHER_CALL, 0);
        time.start = call->flush.end;
        time.storage = MIN(time.storage - MIN(time.storage, call->flush.storage), time.end - time.start);
    }
    if (operation == LEKHA_WRITE && file->storage == LK_NC_CLASSIC && variable->is_record)
        filled = lk_nc_find_record_fill(file);
    else if (operation == LEKHA_WRITE && file->storage == LK_NC_IN_HDF5 && variable->is_new && bytes)
        filled = lk_nc_find_first_write_fill(file, variable, bytes);
    /* The fill comes first, and is the work of the variables that get it. */
    if (filled)
        count_with_fill(call, file, lk_take_time(&time, filled, &(uint64_t){filled + bytes}), LK_OTHER_CALL);
    file->has_unsynced_data |= operation == LEKHA_WRITE;
    unsigned column = operation == LEKHA_READ ? LK_COL(netcdf_var, reads) : LK_COL(netcdf_var, writes);
    count_on_variable(call, file, variable, time,
                      (struct lk_file_call){operation, column, .offset = -1, .length = bytes});
}

static void defined(struct lk_adapted_call *call, struct lk_nc_file *file)
{
    const int *id = (const int *)call->arguments[DEFINITION_RESULT];
    int count = 0;
    /* A caller need not ask for the id, which is then the highest of its group. */
    if (!id)
        file->library->api.inq_nvars((int)call->arguments[0], &count);
    struct lk_nc_variable *variable = lk_nc_variable(file, (int)call->arguments[0], id ? *id : count - 1);
    if (!variable)
        return;
    lk_nc_note_new_variable(file, variable);
    count_on_variable(call, file, variable, call->time,
                      (struct lk_file_call){LK_OTHER_CALL, LK_COL(netcdf_var, definitions), .activity = LK_META});
}

static void count(struct lk_adapted_call *call)
{
    enum lk_nc_action action = call->action & LK_NC_ACTION_MASK;
    const int64_t *words = call->arguments;
    struct lk_nc_file *file = call->object;
    if (action >= LK_NC_GET ? !lk_nc_has_moved_data(call) : (int)call->result)
        return;
    if (action <= LK_NC_OPEN)
        return opened(call, action);
    if (!file && action > LK_NC_ABORT)
        file = lk_nc_add_file((struct lk_nc_library *)call->library, (int)words[0], NULL);
    if (!file)
        return;
    struct lk_nc_variable *renamed;
    switch (action) {
    case LK_NC_GET: return transferred(call, file, LEKHA_READ);
    case LK_NC_PUT: return transferred(call, file, LEKHA_WRITE);
    case LK_NC_DEFINE_VARIABLE: return defined(call, file);
    case LK_NC_END_DEFINITIONS: return count_with_fill(call, file, call->time, LK_OTHER_CALL);
    case LK_NC_REDEFINE: return count_on_file(call, file, call->time, LK_OTHER_CALL, LK_COL(netcdf_file, redefs));
    case LK_NC_SYNC:
        file->has_unsynced_data = false;
        return count_on_file(call, file, call->time, LK_OTHER_CALL, LK_COL(netcdf_file, syncs));
    case LK_NC_CLOSE:
    case LK_NC_ABORT:
        file->filled = action == LK_NC_CLOSE ? file->filled : NULL;
        count_with_fill(call, file, call->time, LEKHA_CLOSE);
        return lk_nc_remove_file(file);
    case LK_NC_SET_FILL: file->fills_records = (int)words[1] != NO_FILL; break;
    case LK_NC_RENAME_VARIABLE:
        if ((renamed = lk_nc_find_variable(file, (int)words[0], (int)words[1])))
            lk_nc_name_variable(file, renamed);
        break;
    default: break;
    }
    count_on_file(call, file, call->time, LK_OTHER_CALL, 0);
}

static bool prepare(struct lk_adapted_call *call)
{
    enum lk_nc_action action = call->action & LK_NC_ACTION_MASK;
    int ncid = (int)call->arguments[0];
    struct lk_nc_file *file = action > LK_NC_OPEN ? lk_nc_find_file((struct lk_nc_library *)call->library, ncid) : NULL;
    const struct lk_nc_variable *variable =
        file && action >= LK_NC_GET ? lk_nc_find_variable(file, ncid, (int)call->arguments[1]) : NULL;
    call->object = file;
    if (file)
        lk_label_call(call, variable ? &variables : &files, variable ? variable->name : file->name);
    /* A close also ends define mode, and in netCDF-4 compresses and stores what is left in the caches. */
    bool ends_definitions = action == LK_NC_END_DEFINITIONS || action == LK_NC_CLOSE;
    bool writes = file && ends_definitions && lk_nc_find_new_fill(file);
    writes |= file && action == LK_NC_CLOSE && file->has_unsynced_data && file->storage != LK_NC_CLASSIC;
    if (action == LK_NC_GET)
        call->label.time_class = LK_TIME_READ;
    else if (action == LK_NC_PUT || action == LK_NC_SYNC || writes)
        call->label.time_class = LK_TIME_WRITE;
    return true;
}

static bool moves_data(unsigned action)
{
    return (action & LK_NC_ACTION_MASK) >= LK_NC_GET;
}

struct lk_adapter lk_netcdf_adapter = {
    .hooks = {.name = "netCDF", .prefixes = {"nc_"}, .marker = MARKER, .start_variables = {"NCRCENV_IGNORE"}},
    .modules = LK_MODULE_NETCDF,
    .library_size = sizeof(struct lk_nc_library),
    .known_versions = "releases from 4.6.1 to 4.x",
    .examine = examine,
    .prepare = prepare,
    .count = count,
    .moves_data = moves_data,
};

LK_REGISTERS_HOOKS static void register_adapter(void)
{
    lk_adapter_register(&lk_netcdf_adapter);
}
