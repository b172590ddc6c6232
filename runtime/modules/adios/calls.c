/*
 * What each wrapped function counts in `adios_stream` and `adios_var`. A function that fails throws, so any that
 * returns is counted. Most data move when a step ends, and the variables share that call's time by their bytes.
 */
#include "core/adapters/exceptions.h"
#include "modules/adios/streams.h"

#define MARKER "_ZN" LK_ADIOS_CORE "6Engine5GetIOEv"
#define STREAM_COLUMN(name) LK_COL(adios_stream, name)

static const struct lk_library_table streams = LK_FILE_TABLE(adios_stream, LK_LAYER_ADIOS_STREAM, LK_MODULE_ADIOS);
static const struct lk_library_table variables = LK_VARIABLE_TABLE(adios_var, LEKHA_LAYER_ADIOS, LK_MODULE_ADIOS);

#define FIND_VARIABLE(mangled, name) "_ZN" LK_ADIOS_CORE "2IO15InquireVariableI" mangled "EEPNS0_8VariableIT_EE" name
#define SELECTED(mangled, parameters) "_ZNK" LK_ADIOS_CORE "8VariableI" mangled "E13SelectionSizeE" parameters
#define FIND_QUERIES(type, mangled, ...)                                   \
    library->queries[LK_ADIOS_##type] = (struct lk_adios_queries){         \
        lk_symbol_in(object, FIND_VARIABLE(mangled, "RK" LK_STRING_TYPE)), \
        lk_symbol_in(object, SELECTED(mangled, "v")), lk_symbol_in(object, SELECTED(mangled, "RKNS0_9SelectionE"))};

/* The adapter reads members of ADIOS2's objects, so it takes on no release whose layout has not been checked. */
static bool examine(struct lk_library *common)
{
    struct lk_adios_library *library = (struct lk_adios_library *)common;
    const struct link_map *object = &common->object;
    const int *major = lk_symbol_in(object, "adios2_version_major"),
              *minor = lk_symbol_in(object, "adios2_version_minor");
    const int *patch = lk_symbol_in(object, "adios2_version_patch");
    if (!major || !minor || !patch)
        return false;
    uint64_t version = lk_library_set_version(common, (unsigned)*major, (unsigned)*minor, (unsigned)*patch);
    LK_ADIOS_NUMBER_TYPES(FIND_QUERIES)
    library->queries[LK_ADIOS_STRING].find_variable = lk_symbol_in(object, FIND_VARIABLE(LK_STRING_TYPE, "RKS8_"));
    library->total_size = lk_symbol_in(object, "_ZNK" LK_ADIOS_CORE "12VariableBase9TotalSizeEv");
    return library->total_size && library->queries[LK_ADIOS_DOUBLE].find_variable && version >= LK_VERSION(2, 10, 0) &&
           version < LK_VERSION(2, 13, 0);
}

static struct lk_adios_library *library_of(const struct lk_adapted_call *call)
{
    return (struct lk_adios_library *)call->library;
}

static const struct lk_adios_engine *engine_of(const struct lk_adapted_call *call)
{
    return (const struct lk_adios_engine *)call->arguments[0];
}

static const struct lk_cxx_string *variable_name(const struct lk_adapted_call *call)
{
    return call->action & LK_ADIOS_BY_NAME ? (const struct lk_cxx_string *)call->arguments[1]
                                           : &((const struct lk_adios_variable_base *)call->arguments[1])->name;
}

/* A query throws for a block that the variable lacks, which the Get itself may let pass. That gives 0. */
static uint64_t ask(void *query, const void *object, const void *argument)
{
    uint64_t answer;
    return query && object && lk_call_catching(query, object, argument, &answer) ? answer : 0;
}

/* Returns the size of an element, and sets the call's bytes. A string is one element of its present length. */
static uint64_t measure(struct lk_adapted_call *call)
{
    const struct lk_adios_library *library = library_of(call);
    enum lk_adios_type type = call->action >> LK_ADIOS_TYPE_SHIFT;
    const struct lk_adios_queries *queries = &library->queries[type];
    const void *data = (const void *)call->arguments[2];
    if (type == LK_ADIOS_STRING) {
        call->bytes = data && !(call->action & LK_ADIOS_IN_VECTOR) ? ((const struct lk_cxx_string *)data)->length : 0;
        return 0;
    }
    const struct lk_adios_variable_base *variable = (const void *)call->arguments[1];
    if (call->action & LK_ADIOS_BY_NAME)
        variable = (const void *)ask(queries->find_variable, engine_of(call)->io, variable);
    bool is_whole = (call->action & LK_ADIOS_ACTION_MASK) == LK_ADIOS_PUT || type == LK_ADIOS_STRUCT;
    void *query = is_whole                                 ? library->total_size
                  : call->action & LK_ADIOS_WITH_SELECTION ? queries->selected_by
                                                           : queries->selected;
    uint64_t element_size = variable ? variable->element_size : 0;
    call->bytes = ask(query, variable, (const void *)call->arguments[3]) * element_size;
    return element_size;
}

static bool is_synchronous(const struct lk_adapted_call *call)
{
    int mode = call->action & LK_ADIOS_WITHOUT_DATA ? 2 : call->action & LK_ADIOS_WITH_SELECTION ? 4 : 3;
    return (int)call->arguments[mode] == LK_ADIOS_SYNC;
}

static void count_on_variable(struct lk_adapted_call *call, const struct lk_adios_stream *stream,
                              struct lk_adios_variable *variable, struct lk_call_time time, struct lk_file_call what)
{
    struct lk_row_call row = {&variables, variable->name, stream->name, time, what, &variable->described_in};
    struct lk_row_entries entries;
    if (!lk_row_begin(&entries, call, &row))
        return;
    if (entries.needs_description)
        lk_row_set(&entries, LK_COL(adios_var, datatype_size), variable->element_size);
    lk_row_commit(&entries);
}

/* Even a synchronous Put only copies into the engine's buffer. */
static void transferred(struct lk_adapted_call *call, struct lk_adios_stream *stream, uint64_t element_size)
{
    struct lk_adios_variable *variable = lk_adios_variable(stream, variable_name(call));
    if (!variable)
        return lk_lose_call();
    variable->element_size = element_size;
    if (stream->writes || !is_synchronous(call))
        lk_adios_add_waiting(stream, variable, call->bytes);
    struct lk_file_call what = {stream->writes ? LEKHA_WRITE : LEKHA_READ,
                                stream->writes ? LK_COL(adios_var, writes) : LK_COL(adios_var, reads), .offset = -1,
                                .length = call->bytes};
    count_on_variable(call, stream, variable, call->time, what);
}

static void count_on_stream(struct lk_adapted_call *call, struct lk_adios_stream *stream, enum lk_adios_action action)
{
    struct lk_row_call row = {&streams, stream->name, NULL, call->time,
                              .call = {LK_OTHER_CALL, .activity = LK_NO_ACTIVITY}};
    struct lk_call_time rest = call->time;
    uint64_t left = action == LK_ADIOS_BEGIN_STEP ? 0 : stream->waiting_bytes;
    row.time.storage = left ? 0 : row.time.storage;
    row.call.time_column = call->label.time_class == LK_TIME_METADATA ? STREAM_COLUMN(f_meta_time)
                           : stream->writes                           ? STREAM_COLUMN(f_write_time)
                                                                      : STREAM_COLUMN(f_read_time);
    for (struct lk_adios_variable *variable = stream->waiting; left; variable = variable->next_waiting)
        count_on_variable(call, stream, variable, lk_take_time(&rest, variable->waiting_bytes, &left),
                          lk_deferred_work(&variables));
    /* After PerformPuts the data are still only in the buffer. */
    if (action != LK_ADIOS_BEGIN_STEP && action != LK_ADIOS_PERFORM_PUTS)
        lk_adios_clear_waiting(stream);
    if (action == LK_ADIOS_OPEN || action == LK_ADIOS_CLOSE)
        row.call.kind = action == LK_ADIOS_OPEN ? LEKHA_OPEN : LEKHA_CLOSE;
    if (action == LK_ADIOS_OPEN)
        row.call.column = STREAM_COLUMN(opens);
    else if (action == LK_ADIOS_END_STEP)
        row.call.column = stream->writes ? STREAM_COLUMN(steps_written) : STREAM_COLUMN(steps_read);
    struct lk_row_entries entries;
    if (!lk_row_begin(&entries, call, &row))
        return;
    lk_row_set(&entries, STREAM_COLUMN(in_other_files), stream->is_in_other_files);
    lk_row_commit(&entries);
}

static void count(struct lk_adapted_call *call)
{
    struct lk_adios_library *library = library_of(call);
    enum lk_adios_action action = call->action & LK_ADIOS_ACTION_MASK;
    const struct lk_adios_engine *engine = action == LK_ADIOS_OPEN ? (const void *)call->result : engine_of(call);
    uint64_t element_size = action >= LK_ADIOS_PUT ? measure(call) : 0;
    lk_adios_lock(library);
    /* An earlier engine at this address may have been destroyed without a close. */
    if (action == LK_ADIOS_OPEN)
        lk_adios_remove_stream(library, engine);
    struct lk_adios_stream *stream = lk_adios_stream(library, engine);
    if (!stream)
        lk_lose_call();
    else if (action >= LK_ADIOS_PUT)
        transferred(call, stream, element_size);
    else
        count_on_stream(call, stream, action);
    if (action == LK_ADIOS_CLOSE)
        lk_adios_remove_stream(library, engine);
    lk_library_unlock(&library->common);
}

static bool prepare(struct lk_adapted_call *call)
{
    enum lk_adios_action action = call->action & LK_ADIOS_ACTION_MASK;
    if (action == LK_ADIOS_OPEN)
        return true;
    lk_adios_lock(library_of(call));
    const struct lk_adios_stream *stream = lk_adios_stream(library_of(call), engine_of(call));
    if (stream) {
        lk_label_call(call, &streams, stream->name);
        if (action != LK_ADIOS_CLOSE || stream->waiting)
            call->label.time_class = stream->writes ? LK_TIME_WRITE : LK_TIME_READ;
    }
    lk_library_unlock(call->library);
    return true;
}

static bool moves_data(unsigned action)
{
    return (action & LK_ADIOS_ACTION_MASK) >= LK_ADIOS_PUT;
}

static const char *name_of(unsigned action)
{
    static const char names[][sizeof "adios2::Engine::PerformPuts"] = {
        "adios2::IO::Open",        "adios2::Engine::Close",       "adios2::Engine::BeginStep",
        "adios2::Engine::EndStep", "adios2::Engine::PerformPuts", "adios2::Engine::PerformGets",
        "adios2::Engine::Flush",   "adios2::Engine::Put",         "adios2::Engine::Get"};
    return names[action & LK_ADIOS_ACTION_MASK];
}

struct lk_adapter lk_adios_adapter = {
    .hooks = {.name = "ADIOS2", .prefixes = {"_ZN" LK_ADIOS_CORE}, .marker = MARKER},
    .modules = LK_MODULE_ADIOS,
    .library_size = sizeof(struct lk_adios_library),
    .known_versions = "releases from 2.10 to 2.12",
    .spans_objects = true,
    .examine = examine,
    .prepare = prepare,
    .count = count,
    .moves_data = moves_data,
    .name_of = name_of,
};

LK_REGISTERS_HOOKS static void register_adapter(void)
{
    lk_adapter_register(&lk_adios_adapter);
}
