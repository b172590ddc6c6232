/* The adapter of PnetCDF: what each wrapped function counts in `pnetcdf_file` and `pnetcdf_var`. */
#include "modules/netcdf/accesses.h"
#include "modules/netcdf/prefill.h"
#include "modules/netcdf/requests.h"

#define MARKER "ncmpi_inq_libvers"
#define MODULES (LK_MODULE_PNETCDF_FILE | LK_MODULE_PNETCDF_VAR)
#define FILE_COLUMN(name) LK_COL(pnetcdf_file, name)
#define VARIABLE_COLUMN(name) LK_COL(pnetcdf_var, name)

/* The arguments that receive a new id. */
enum { FILE_RESULT = 4, DEFINITION_RESULT = 5, LOOK_UP_RESULT = 2 };

static const struct lk_library_table files = LK_FILE_TABLE(pnetcdf_file, LK_LAYER_PNETCDF_FILE, LK_MODULE_PNETCDF_FILE);
static const struct lk_library_table variables =
    LK_VARIABLE_TABLE(pnetcdf_var, LEKHA_LAYER_PNETCDF, LK_MODULE_PNETCDF_VAR);

static bool examine(struct lk_library *common)
{
    struct lk_nc_library *library = (struct lk_nc_library *)common;
    const char *(*version_text)(void) = lk_symbol_in(&common->object, MARKER);
    uint64_t version = lk_nc_read_version(library, version_text());
    library->variable_table = &variables;
    library->is_pnetcdf = true;
    return lk_nc_find_queries(library) && version >= LK_VERSION(1, 9, 0) && version < LK_VERSION(2, 0, 0);
}

/* PnetCDF counts a file's bytes itself. They are taken at each call on the file, so that a kill loses few of them. */
static void ask_for_bytes(struct lk_adapted_call *call, const struct lk_nc_file *file)
{
    file->library->api.inq_get_size(file->ncid, &call->saved[LEKHA_READ]);
    file->library->api.inq_put_size(file->ncid, &call->saved[LEKHA_WRITE]);
}

/* `is_shared` says that variables have been given the time in storage. */
static bool begin_file_row(struct lk_row_entries *entries, struct lk_adapted_call *call, struct lk_nc_file *file,
                           struct lk_file_call what, bool is_shared)
{
    if (what.kind != LEKHA_CLOSE)
        ask_for_bytes(call, file);
    struct lk_row_call row = {&files, file->name, NULL, call->time, .call = what};
    row.call.activity = LK_NO_ACTIVITY;
    row.call.time_column = what.time_column ?: FILE_COLUMN(f_meta_time);
    row.time.storage = is_shared ? 0 : row.time.storage;
    if (!lk_row_begin(entries, call, &row))
        return false;
    for (int side = LEKHA_READ; side <= LEKHA_WRITE; side++) {
        if (call->saved[side] > file->counted_bytes[side]) {
            lk_row_add(entries, FILE_COLUMN(bytes_read) + side, call->saved[side] - file->counted_bytes[side]);
            file->counted_bytes[side] = call->saved[side];
        }
    }
    return true;
}

static void count_on_file(struct lk_adapted_call *call, struct lk_nc_file *file, unsigned kind, unsigned column)
{
    bool has_fill = file->filled;
    struct lk_row_entries entries;
    lk_nc_record_fill(call, file, call->time, VARIABLE_COLUMN(fill_bytes));
    if (begin_file_row(&entries, call, file, (struct lk_file_call){.kind = kind, .column = column}, has_fill))
        lk_row_commit(&entries);
}

static bool begin_variable_row(struct lk_row_entries *entries, struct lk_adapted_call *call,
                               const struct lk_nc_file *file, struct lk_nc_variable *variable, struct lk_call_time time,
                               struct lk_file_call what)
{
    if (!variable || !lk_row_begin(entries, call,
                                   &(struct lk_row_call){&variables, variable->name, file->name, time, what,
                                                         &variable->described_in}))
        return false;
    lk_nc_describe(entries, file, variable);
    return true;
}

/* A definition or a look-up, which Darshan counts as opens. */
static void variable_opened(struct lk_adapted_call *call, struct lk_nc_file *file, bool is_new)
{
    const int *id = (const int *)call->arguments[is_new ? DEFINITION_RESULT : LOOK_UP_RESULT];
    int count = 0;
    /* A caller need not ask for the id. That of a new variable is the highest. */
    if (!id && is_new)
        file->library->api.inq_nvars(file->ncid, &count);
    struct lk_nc_variable *variable = lk_nc_variable(file, file->ncid, id ? *id : count - 1);
    if (variable && is_new)
        lk_nc_note_new_variable(file, variable);
    /* A variable is never closed, so its opens are left out of the trace. */
    struct lk_file_call what = {LEKHA_OPEN, VARIABLE_COLUMN(opens), LK_META, .without = LK_IN_TRACE};
    struct lk_row_entries entries;
    if (begin_variable_row(&entries, call, file, variable, call->time, what))
        lk_row_commit(&entries);
}

static void record_filled(struct lk_adapted_call *call, struct lk_nc_file *file)
{
    struct lk_nc_variable *variable = lk_nc_variable(file, file->ncid, (int)call->arguments[1]);
    struct lk_row_entries entries;
    if (!begin_variable_row(&entries, call, file, variable, call->time,
                            (struct lk_file_call){LEKHA_SYNC, .activity = LK_META}))
        return;
    lk_row_add(&entries, VARIABLE_COLUMN(fill_bytes), lk_nc_own_part(file, variable->points * variable->element_size));
    lk_row_add(&entries, VARIABLE_COLUMN(f_fill_time), call->time.end - call->time.start);
    lk_row_commit(&entries);
}

static enum lekha_operation operation_of(unsigned action)
{
    return (action & LK_NC_ACTION_MASK) == LK_NC_GET ? LEKHA_READ : LEKHA_WRITE;
}

/* The column that counts a call's family, such as iput_vara. */
static unsigned family_column(unsigned action)
{
    bool reads = operation_of(action) == LEKHA_READ;
    unsigned first = action & LK_NC_BUFFERED      ? VARIABLE_COLUMN(bput_var)
                     : action & LK_NC_NONBLOCKING ? (reads ? VARIABLE_COLUMN(iget_var) : VARIABLE_COLUMN(iput_var))
                                                  : (reads ? VARIABLE_COLUMN(get_var) : VARIABLE_COLUMN(put_var));
    return first + lk_nc_form_of(action);
}

static void count_transfer(struct lk_adapted_call *call, const struct lk_nc_file *file, struct lk_nc_variable *variable,
                           struct lk_call_time time, const struct lk_shape *shape)
{
    enum lekha_operation operation = operation_of(call->action);
    unsigned reads = call->action & LK_NC_NONBLOCKING  ? VARIABLE_COLUMN(nb_reads)
                     : call->action & LK_NC_COLLECTIVE ? VARIABLE_COLUMN(coll_reads)
                                                       : VARIABLE_COLUMN(indep_reads);
    struct lk_file_call what = {operation, reads + operation, .offset = -1, .length = shape->bytes};
    struct lk_row_entries entries;
    if (!begin_variable_row(&entries, call, file, variable, time, what))
        return;
    lk_row_add(&entries, family_column(call->action), 1);
    lk_row_tally(&entries, shape);
    lk_row_commit(&entries);
}

/* The request's id follows the selection and the buffer, and in a flexible call also its count and type. */
static const int *request_id(const struct lk_adapted_call *call)
{
    enum lk_nc_form form = lk_nc_form_of(call->action);
    int selection = form == LK_NC_VARN ? 3 : (int)form;
    return (const int *)call->arguments[2 + selection + (call->action & LK_NC_FLEXIBLE ? 3 : 1)];
}

static void transferred(struct lk_adapted_call *call, struct lk_nc_file *file)
{
    struct lk_nc_variable *variable = lk_nc_variable(file, file->ncid, (int)call->arguments[1]);
    if (!variable)
        return;
    struct lk_shape shape = lk_nc_measure(file, variable, lk_nc_form_of(call->action), call->arguments + 2);
    call->bytes = shape.bytes;
    if (call->action & LK_NC_NONBLOCKING)
        lk_nc_post_request(file, request_id(call), variable, operation_of(call->action), shape.bytes);
    count_transfer(call, file, variable, call->time, &shape);
}

/* An mput or mget is an access to each of its variables, which share its time by bytes. */
static void transferred_many(struct lk_adapted_call *call, struct lk_nc_file *file)
{
    const int64_t *words = call->arguments;
    enum lk_nc_form form = lk_nc_form_of(call->action);
    const int64_t *counts = form >= LK_NC_VARA ? (const int64_t *)words[4] : NULL;
    const int64_t *strides = form >= LK_NC_VARS ? (const int64_t *)words[5] : NULL;
    struct lk_call_time rest = call->time;
    uint64_t left = 0;
    /* The call's bytes must be known before the first variable is recorded. */
    for (int records = false; records <= true; records++) {
        for (int i = 0; i < (int)words[1]; i++) {
            struct lk_nc_variable *variable = lk_nc_variable(file, file->ncid, ((const int *)words[2])[i]);
            if (!variable)
                continue;
            const int64_t selection[] = {0, counts ? counts[i] : 0, strides ? strides[i] : 0};
            struct lk_shape shape = lk_nc_measure(file, variable, form, selection);
            if (records) {
                count_transfer(call, file, variable, lk_take_time(&rest, shape.bytes + 1, &left), &shape);
            } else {
                call->bytes += shape.bytes;
                left += shape.bytes + 1;
            }
        }
    }
}

/* As in Darshan, a wait that failed is timed too. */
static void waited(struct lk_adapted_call *call, struct lk_nc_file *file)
{
    uint64_t bytes = file->waited_bytes[LEKHA_READ] + file->waited_bytes[LEKHA_WRITE], left = bytes;
    struct lk_call_time rest = call->time;
    struct lk_row_entries entries;
    for (struct lk_nc_variable *variable = file->waited; variable; variable = variable->next_waited)
        if (begin_variable_row(&entries, call, file, variable, lk_take_time(&rest, variable->waited_bytes, &left),
                               lk_deferred_work(&variables)))
            lk_row_commit(&entries);
    unsigned column = (int)call->result                 ? FILE_COLUMN(wait_failures)
                      : call->action & LK_NC_COLLECTIVE ? FILE_COLUMN(coll_waits)
                                                        : FILE_COLUMN(indep_waits);
    struct lk_file_call what = {LEKHA_SYNC, column, .time_column = FILE_COLUMN(f_wait_time)};
    if (!begin_file_row(&entries, call, file, what, bytes))
        return;
    uint64_t ticks = call->time.end - call->time.start;
    lk_row_add(&entries, FILE_COLUMN(f_wait_read_time), lk_take_share(&ticks, file->waited_bytes[LEKHA_READ], bytes));
    lk_row_add(&entries, FILE_COLUMN(f_wait_write_time), ticks);
    lk_row_commit(&entries);
}

static void opened(struct lk_adapted_call *call, enum lk_nc_action action)
{
    const int64_t *words = call->arguments;
    struct lk_nc_file *file =
        lk_nc_add_file((struct lk_nc_library *)call->library, *(const int *)words[FILE_RESULT], (const char *)words[1]);
    if (!file)
        return;
    lk_nc_take_communicator(file, words[0]);
    count_on_file(call, file, LEKHA_OPEN, action == LK_NC_CREATE ? FILE_COLUMN(creates) : FILE_COLUMN(opens));
}

static void count(struct lk_adapted_call *call)
{
    enum lk_nc_action action = call->action & LK_NC_ACTION_MASK;
    struct lk_nc_file *file = call->object;
    if (file && action == LK_NC_WAIT)
        return waited(call, file);
    if (action >= LK_NC_GET ? !lk_nc_has_moved_data(call) : (int)call->result) {
        if (file)
            file->filled = NULL;
        return;
    }
    if (action <= LK_NC_OPEN)
        return opened(call, action);
    if (!file && action > LK_NC_ABORT)
        file = lk_nc_add_file((struct lk_nc_library *)call->library, (int)call->arguments[0], NULL);
    if (!file)
        return;
    struct lk_nc_variable *renamed;
    switch (action) {
    case LK_NC_GET:
    case LK_NC_PUT: return call->action & LK_NC_MANY ? transferred_many(call, file) : transferred(call, file);
    case LK_NC_WAIT: return waited(call, file);
    case LK_NC_DEFINE_VARIABLE: return variable_opened(call, file, true);
    case LK_NC_FIND_VARIABLE: return variable_opened(call, file, false);
    case LK_NC_FILL_RECORD: return record_filled(call, file);
    case LK_NC_REDEFINE: return count_on_file(call, file, LK_OTHER_CALL, FILE_COLUMN(redefs));
    case LK_NC_SYNC: return count_on_file(call, file, LK_OTHER_CALL, FILE_COLUMN(syncs));
    case LK_NC_CLOSE:
    case LK_NC_ABORT: count_on_file(call, file, LEKHA_CLOSE, 0); return lk_nc_remove_file(file);
    case LK_NC_RENAME_VARIABLE:
        if ((renamed = lk_nc_find_variable(file, file->ncid, (int)call->arguments[1])))
            lk_nc_name_variable(file, renamed);
        break;
    default: break;
    }
    count_on_file(call, file, LK_OTHER_CALL, 0);
}

static enum lk_time_class time_class(enum lk_nc_action action, const struct lk_nc_file *file)
{
    if (action == LK_NC_WAIT)
        return file && file->waited_bytes[LEKHA_READ] > file->waited_bytes[LEKHA_WRITE] ? LK_TIME_READ : LK_TIME_WRITE;
    if (action == LK_NC_PUT || action == LK_NC_FILL_RECORD || (file && file->filled))
        return LK_TIME_WRITE;
    return action == LK_NC_GET ? LK_TIME_READ : action == LK_NC_SYNC ? LK_TIME_SYNC : LK_TIME_METADATA;
}

static bool prepare(struct lk_adapted_call *call)
{
    enum lk_nc_action action = call->action & LK_NC_ACTION_MASK;
    const int64_t *words = call->arguments;
    struct lk_nc_file *file =
        action > LK_NC_OPEN ? lk_nc_find_file((struct lk_nc_library *)call->library, (int)words[0]) : NULL;
    if (file) {
        bool has_variable = action >= LK_NC_GET && !(call->action & LK_NC_MANY);
        const struct lk_nc_variable *variable =
            has_variable ? lk_nc_find_variable(file, file->ncid, (int)words[1]) : NULL;
        lk_label_call(call, variable ? &variables : &files, variable ? variable->name : file->name);
        if (action == LK_NC_WAIT || action == LK_NC_CANCEL)
            lk_nc_take_requests(file, (int)words[1], (const int *)words[2]);
        if (action == LK_NC_END_DEFINITIONS || action == LK_NC_CLOSE)
            lk_nc_find_new_fill(file);
        if (action == LK_NC_CLOSE || action == LK_NC_ABORT)
            ask_for_bytes(call, file);
    }
    call->object = file;
    call->label.time_class = time_class(action, file);
    return true;
}

static bool moves_data(unsigned action)
{
    return (action & LK_NC_ACTION_MASK) >= LK_NC_GET;
}

/* PnetCDF reads its variable whenever it opens a file. */
static bool has_missed_call(void)
{
    return lk_settings.modules & MODULES && !lk_is_in_library(&lk_pnetcdf_adapter);
}

struct lk_adapter lk_pnetcdf_adapter = {
    .hooks = {.name = "PnetCDF",
              .prefixes = {"ncmpi_"},
              .marker = MARKER,
              .start_variables = {"PNETCDF_RELAX_COORD_BOUND"},
              .has_missed_call = has_missed_call},
    .modules = MODULES,
    .library_size = sizeof(struct lk_nc_library),
    .known_versions = "releases from 1.9 to 1.x",
    .examine = examine,
    .prepare = prepare,
    .count = count,
    .moves_data = moves_data,
};

LK_REGISTERS_HOOKS static void register_adapter(void)
{
    lk_adapter_register(&lk_pnetcdf_adapter);
}
