#include "base/order.h"
#include "export/otf2/writer.h"
#include "format/hash.h"

#include <stdlib.h>
#include <sys/param.h>

/* The groups that have been defined, and space for the members of the next. */
struct groups {
    struct lk_otf2 *writer;
    OTF2_GroupRef count;
    uint64_t *members;
    uint32_t *world_ranks; /* For each process, its place among those of MPI. */
};

static bool require(struct lk_otf2 *writer, bool has_memory)
{
    if (!has_memory)
        writer->status = lk_no_memory(writer->output->error);
    return has_memory;
}

OTF2_StringRef lk_otf2_string(struct lk_otf2 *writer, const char *text)
{
    uint64_t key = lk_name_id(text);
    ssize_t number = lk_index_find(&writer->strings, key);
    if (number < 0 && require(writer, (number = lk_index_add(&writer->strings, key)) >= 0))
        OTF2_GlobalDefWriter_WriteString(writer->definitions, (OTF2_StringRef)number, text);
    return (OTF2_StringRef)number;
}

#define TEXT(text) lk_otf2_string(writer, text)

void lk_otf2_assign_ids(struct lk_otf2 *writer)
{
    const struct lk_timeline *timeline = writer->timeline;
    uint32_t communicators = LK_COMMUNICATOR_COUNT(timeline);
    for (uint32_t i = 0, windows = 0; i < communicators; i++)
        writer->windows[i] = LK_COMMUNICATOR_AT(timeline, i)->is_window ? windows++ : OTF2_UNDEFINED_RMA_WIN;
    for (uint32_t i = 0; i < LK_PROCESS_COUNT(timeline); i++)
        writer->thread_comms[i] = LK_PROCESS_AT(timeline, i)->thread_count > 1 ? communicators++ : OTF2_UNDEFINED_COMM;
    for (uint32_t i = 0; i < LK_PROCESS_COUNT(timeline); i++)
        TEXT(LK_PROCESS_AT(timeline, i)->program);
    for (uint32_t i = 0; i < LK_TEXT_COUNT(timeline->comments); i++)
        TEXT(LK_TEXT_AT(timeline->comments, i));
}

static void define_clock_and_paradigms(struct lk_otf2 *writer)
{
    const struct lk_timeline *timeline = writer->timeline;
    OTF2_GlobalDefWriter *out = writer->definitions;
    OTF2_GlobalDefWriter_WriteClockProperties(out, LK_TIMELINE_TICKS, 0, timeline->length,
                                              timeline->origin < 0 ? OTF2_UNDEFINED_TIMESTAMP
                                                                   : (uint64_t)timeline->origin);
    OTF2_GlobalDefWriter_WriteParadigm(out, OTF2_PARADIGM_MPI, TEXT("MPI"), OTF2_PARADIGM_CLASS_PROCESS);
    OTF2_GlobalDefWriter_WriteParadigm(out, OTF2_PARADIGM_PTHREAD, TEXT("Pthread"),
                                       OTF2_PARADIGM_CLASS_THREAD_CREATE_WAIT);
    enum lekha_layer last_layer = LEKHA_LAYER_MPIIO;
    for (uint32_t i = 0; i < LK_HANDLE_COUNT(timeline); i++)
        last_layer = MAX(last_layer, LK_HANDLE_AT(timeline, i)->layer);
    for (enum lekha_layer layer = LEKHA_LAYER_POSIX; layer <= last_layer; layer++)
        OTF2_GlobalDefWriter_WriteIoParadigm(
            out, layer, TEXT(layer == LEKHA_LAYER_STDIO ? "ISOC" : lk_layer_name(layer)), TEXT(lk_layer_name(layer)),
            layer >= LEKHA_LAYER_MPIIO ? OTF2_IO_PARADIGM_CLASS_PARALLEL : OTF2_IO_PARADIGM_CLASS_SERIAL,
            layer == LEKHA_LAYER_POSIX ? OTF2_IO_PARADIGM_FLAG_OS : OTF2_IO_PARADIGM_FLAG_NONE, 0, NULL, NULL, NULL);
    OTF2_GlobalDefWriter_WriteAttribute(out, LK_OTF2_OFFSET, TEXT("Offset"), TEXT("Of the first byte"),
                                        OTF2_TYPE_UINT64);
    OTF2_GlobalDefWriter_WriteAttribute(out, LK_OTF2_SOURCE, TEXT("SOURCE_CODE_LOCATION"), TEXT("The call site"),
                                        OTF2_TYPE_SOURCE_CODE_LOCATION);
    OTF2_GlobalDefWriter_WriteParameter(out, LK_OTF2_COMMENT, TEXT("comment"), OTF2_PARAMETER_TYPE_STRING);
    OTF2_GlobalDefWriter_WriteParameter(out, LK_OTF2_FRAME, TEXT("end of frame"), OTF2_PARAMETER_TYPE_UINT64);
}

/* Node 0 of the system tree holds the hosts. */
static void define_locations(struct lk_otf2 *writer)
{
    const struct lk_timeline *timeline = writer->timeline;
    OTF2_GlobalDefWriter *out = writer->definitions;
    struct lk_index hosts = {0};
    OTF2_GlobalDefWriter_WriteSystemTreeNode(out, 0, TEXT("machine"), TEXT("machine"), OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    for (uint32_t i = 0; i < LK_PROCESS_COUNT(timeline); i++) {
        const struct lk_timeline_process *process = LK_PROCESS_AT(timeline, i);
        size_t known = hosts.count;
        ssize_t host = lk_index_add(&hosts, lk_name_id(process->host));
        if (require(writer, host >= 0) && (size_t)host == known)
            OTF2_GlobalDefWriter_WriteSystemTreeNode(out, (uint32_t)host + 1, TEXT(process->host), TEXT("node"), 0);
        OTF2_GlobalDefWriter_WriteLocationGroup(out, i, TEXT(process->name), OTF2_LOCATION_GROUP_TYPE_PROCESS,
                                                (uint32_t)host + 1, OTF2_UNDEFINED_LOCATION_GROUP);
    }
    lk_index_free(&hosts);
    for (uint32_t i = 0; i < LK_THREAD_COUNT(timeline); i++) {
        const struct lk_timeline_thread *thread = LK_THREAD_AT(timeline, i);
        char name[LK_THREAD_NAME_CAPACITY];
        OTF2_GlobalDefWriter_WriteLocation(out, i, TEXT(lk_thread_name(timeline, i, name)),
                                           OTF2_LOCATION_TYPE_CPU_THREAD, writer->event_counts[i], thread->process);
    }
}

static OTF2_RegionRole role_of(const struct lk_timeline_function *function)
{
    static const OTF2_RegionRole roles[] = {
        [LK_SHAPE_OTHER] = OTF2_REGION_ROLE_COLL_OTHER,        [LK_SHAPE_BARRIER] = OTF2_REGION_ROLE_BARRIER,
        [LK_SHAPE_ONE_TO_ALL] = OTF2_REGION_ROLE_COLL_ONE2ALL, [LK_SHAPE_ALL_TO_ONE] = OTF2_REGION_ROLE_COLL_ALL2ONE,
        [LK_SHAPE_ALL_TO_ALL] = OTF2_REGION_ROLE_COLL_ALL2ALL,
    };
    if (function->is_collective)
        return roles[function->collective.shape];
    if (function->kind != LK_FUNCTION_IO)
        return function->kind == LK_FUNCTION_REGION ? OTF2_REGION_ROLE_CODE : OTF2_REGION_ROLE_FUNCTION;
    return function->operation == LEKHA_OPEN || function->operation == LEKHA_CLOSE ? OTF2_REGION_ROLE_FILE_IO_METADATA
                                                                                   : OTF2_REGION_ROLE_FILE_IO;
}

static void define_regions(struct lk_otf2 *writer)
{
    static const OTF2_Paradigm paradigms[] = {[LK_FUNCTION_REGION] = OTF2_PARADIGM_USER,
                                              [LK_FUNCTION_COMPILED] = OTF2_PARADIGM_COMPILER,
                                              [LK_FUNCTION_MPI] = OTF2_PARADIGM_MPI,
                                              [LK_FUNCTION_IO] = OTF2_PARADIGM_NONE};
    const struct lk_timeline *timeline = writer->timeline;
    for (uint32_t i = 0; i < LK_SOURCE_COUNT(timeline); i++) {
        const struct lk_timeline_source *source = LK_SOURCE_AT(timeline, i);
        OTF2_GlobalDefWriter_WriteSourceCodeLocation(
            writer->definitions, i, TEXT(LK_TEXT_AT(timeline->source_files, source->file)), source->line);
    }
    for (uint32_t i = 0; i < LK_FUNCTION_COUNT(timeline); i++) {
        const struct lk_timeline_function *function = LK_FUNCTION_AT(timeline, i);
        const struct lk_timeline_source *source =
            function->source == LK_NO_INDEX ? NULL : LK_SOURCE_AT(timeline, function->source);
        OTF2_StringRef name = TEXT(function->name);
        OTF2_GlobalDefWriter_WriteRegion(writer->definitions, i, name, name, TEXT(""), role_of(function),
                                         paradigms[function->kind], OTF2_REGION_FLAG_NONE,
                                         source ? TEXT(LK_TEXT_AT(timeline->source_files, source->file))
                                                : OTF2_UNDEFINED_STRING,
                                         source ? source->line : 0, 0);
    }
}

static OTF2_GroupRef define_group(struct groups *groups, const char *name, OTF2_GroupType type, OTF2_Paradigm paradigm,
                                  uint32_t size)
{
    OTF2_GlobalDefWriter_WriteGroup(groups->writer->definitions, groups->count, lk_otf2_string(groups->writer, name),
                                    type, paradigm, OTF2_GROUP_FLAG_NONE, size, groups->members);
    return groups->count++;
}

static OTF2_GroupRef define_ranks(struct groups *groups, const char *name, const uint32_t *processes, uint32_t size)
{
    for (uint32_t i = 0; i < size; i++)
        groups->members[i] = groups->world_ranks[processes[i]];
    return define_group(groups, name, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI, size);
}

/* Viewers take a process's place in this group for its world rank, so launchers and other children stay out. */
static void define_mpi_locations(struct groups *groups)
{
    const struct lk_timeline *timeline = groups->writer->timeline;
    for (uint32_t i = 0; i < LK_COMMUNICATOR_COUNT(timeline); i++)
        for (uint32_t member = 0; member < LK_COMMUNICATOR_AT(timeline, i)->size; member++)
            groups->world_ranks[LK_COMMUNICATOR_AT(timeline, i)->members[member]] = 1;
    uint32_t count = 0;
    for (uint32_t i = 0; i < LK_PROCESS_COUNT(timeline); i++)
        if (groups->world_ranks[i])
            groups->members[groups->world_ranks[i] = count++] = LK_PROCESS_AT(timeline, i)->first_thread;
    if (count)
        define_group(groups, "MPI processes", OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI, count);
}

static void define_communicators(struct lk_otf2 *writer, struct groups *groups)
{
    const struct lk_timeline *timeline = writer->timeline;
    define_mpi_locations(groups);
    for (uint32_t i = 0; i < LK_COMMUNICATOR_COUNT(timeline); i++) {
        const struct lk_timeline_communicator *it = LK_COMMUNICATOR_AT(timeline, i);
        OTF2_GroupRef group = define_ranks(groups, it->name, it->members, it->first_side);
        if (it->first_side == it->size)
            OTF2_GlobalDefWriter_WriteComm(writer->definitions, i, TEXT(it->name), group, OTF2_UNDEFINED_COMM,
                                           OTF2_COMM_FLAG_NONE);
        else
            OTF2_GlobalDefWriter_WriteInterComm(
                writer->definitions, i, TEXT(it->name), group,
                define_ranks(groups, it->name, it->members + it->first_side, it->size - it->first_side),
                OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
        if (it->is_window)
            OTF2_GlobalDefWriter_WriteRmaWin(writer->definitions, writer->windows[i], TEXT(it->name), i,
                                             OTF2_RMA_WIN_FLAG_NONE);
    }
}

static OTF2_GroupRef define_range(struct groups *groups, const char *name, OTF2_GroupType type, uint32_t first,
                                  uint32_t size)
{
    for (uint32_t i = 0; i < size; i++)
        groups->members[i] = first + i;
    return define_group(groups, name, type,
                        type == OTF2_GROUP_TYPE_LOCATIONS ? OTF2_PARADIGM_UNKNOWN : OTF2_PARADIGM_PTHREAD, size);
}

/* The threads of each job, and of each process that has several. */
static void define_thread_groups(struct lk_otf2 *writer, struct groups *groups)
{
    const struct lk_timeline *timeline = writer->timeline;
    uint32_t processes = LK_PROCESS_COUNT(timeline), threads = LK_THREAD_COUNT(timeline);
    if (threads > processes)
        define_range(groups, "threads", OTF2_GROUP_TYPE_COMM_LOCATIONS, 0, threads);
    for (uint32_t i = 0, first = 0; i < processes; i++) {
        const struct lk_timeline_process *it = LK_PROCESS_AT(timeline, i);
        if (it->thread_count > 1)
            OTF2_GlobalDefWriter_WriteComm(
                writer->definitions, writer->thread_comms[i], TEXT(it->name),
                define_range(groups, it->name, OTF2_GROUP_TYPE_COMM_GROUP, it->first_thread, it->thread_count),
                OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
        if (i + 1 == processes || it[1].job != it->job) {
            define_range(groups, it->component, OTF2_GROUP_TYPE_LOCATIONS, first,
                         it->first_thread + it->thread_count - first);
            first = it->first_thread + it->thread_count;
        }
    }
}

/* Defines groups from groups->members, each of which holds a group's index in its upper half and a member's below. */
static void define_sets(struct groups *groups, uint32_t count, struct lk_map names, OTF2_GroupType type)
{
    uint64_t *all = groups->members;
    qsort(all, count, sizeof *all, lk_by_u64);
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        uint64_t group = all[first] >> 32;
        for (; end < count && all[end] >> 32 == group; end++)
            all[end - first] = (uint32_t)all[end];
        define_group(groups, LK_TEXT_AT(names, group), type, OTF2_PARADIGM_UNKNOWN, end - first);
    }
}

static void define_groups(struct lk_otf2 *writer)
{
    const struct lk_timeline *timeline = writer->timeline;
    uint32_t functions = LK_FUNCTION_COUNT(timeline), counters = LK_COUNTER_COUNT(timeline);
    size_t most = MAX(LK_THREAD_COUNT(timeline), MAX(functions, counters));
    struct groups groups = {writer, 0, calloc(most + 1, sizeof *groups.members),
                            calloc(most + 1, sizeof *groups.world_ranks)};
    if (require(writer, groups.members && groups.world_ranks)) {
        define_communicators(writer, &groups);
        define_thread_groups(writer, &groups);
        for (uint32_t i = 0; i < functions; i++)
            groups.members[i] = (uint64_t)LK_FUNCTION_AT(timeline, i)->group << 32 | i;
        define_sets(&groups, functions, timeline->function_groups, OTF2_GROUP_TYPE_REGIONS);
        for (uint32_t i = 0; i < counters; i++)
            groups.members[i] = (uint64_t)LK_COUNTER_AT(timeline, i)->group << 32 | i;
        define_sets(&groups, counters, timeline->counter_groups, OTF2_GROUP_TYPE_METRIC);
    }
    free(groups.members);
    free(groups.world_ranks);
}

static void define_metrics(struct lk_otf2 *writer)
{
    for (uint32_t i = 0; i < LK_COUNTER_COUNT(writer->timeline); i++) {
        const struct lk_timeline_counter *counter = LK_COUNTER_AT(writer->timeline, i);
        OTF2_GlobalDefWriter_WriteMetricMember(
            writer->definitions, i, TEXT(counter->name), TEXT(""), OTF2_METRIC_TYPE_USER,
            counter->is_total ? OTF2_METRIC_ACCUMULATED_START : OTF2_METRIC_ABSOLUTE_POINT, OTF2_TYPE_DOUBLE,
            OTF2_BASE_DECIMAL, 0, TEXT(counter->unit));
        OTF2_GlobalDefWriter_WriteMetricClass(writer->definitions, i, 1, &i, OTF2_METRIC_ASYNCHRONOUS,
                                              OTF2_RECORDER_KIND_CPU);
    }
}

static void define_files(struct lk_otf2 *writer)
{
    const struct lk_timeline *timeline = writer->timeline;
    OTF2_GlobalDefWriter *out = writer->definitions;
    for (uint32_t i = 0; i < LK_FILE_COUNT(timeline); i++) {
        const struct lk_timeline_file *file = LK_FILE_AT(timeline, i);
        OTF2_GlobalDefWriter_WriteIoRegularFile(out, i, TEXT(file->name), 0);
        OTF2_GlobalDefWriter_WriteIoFileProperty(
            out, i, TEXT("Mount Point"), OTF2_TYPE_STRING,
            (OTF2_AttributeValue){.stringRef = TEXT(LK_TEXT_AT(timeline->file_groups, file->group))});
    }
    for (uint32_t i = 0; i < LK_HANDLE_COUNT(timeline); i++) {
        const struct lk_timeline_handle *handle = LK_HANDLE_AT(timeline, i);
        OTF2_GlobalDefWriter_WriteIoHandle(
            out, i, TEXT(LK_FILE_AT(timeline, handle->file)->name), handle->file, handle->layer,
            handle->is_inherited ? OTF2_IO_HANDLE_FLAG_PRE_CREATED : OTF2_IO_HANDLE_FLAG_NONE, OTF2_UNDEFINED_COMM,
            OTF2_UNDEFINED_IO_HANDLE);
        if (handle->is_inherited)
            OTF2_GlobalDefWriter_WriteIoPreCreatedHandleState(out, i, lk_otf2_access(handle), OTF2_IO_STATUS_FLAG_NONE);
    }
}

void lk_otf2_define(struct lk_otf2 *writer)
{
    define_clock_and_paradigms(writer);
    define_locations(writer);
    define_regions(writer);
    define_metrics(writer);
    define_groups(writer);
    define_files(writer);
}
