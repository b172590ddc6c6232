#include "export/otf/writer.h"

#include <inttypes.h>
#include <lekha/version.h>
#include <stdlib.h>

static bool define_texts(OTF_WStream *stream, struct lk_map texts, int (*write)(OTF_WStream *, uint32_t, const char *))
{
    bool ok = true;
    for (uint32_t i = 0; i < LK_TEXT_COUNT(texts); i++)
        ok &= write(stream, lk_otf_id(i), LK_TEXT_AT(texts, i));
    return ok;
}

static bool define_heading(const struct lk_timeline *timeline, OTF_WStream *stream)
{
    char origin[64];
    snprintf(origin, sizeof origin, "time 0 is %" PRId64 " ns after 1970", timeline->origin);
    bool ok = OTF_WStream_writeOtfVersion(stream) && OTF_WStream_writeUniqueId(stream) &&
              OTF_WStream_writeDefCreator(stream, "lekha " LEKHA_VERSION) &&
              OTF_WStream_writeDefTimerResolution(stream, LK_TIMELINE_TICKS) &&
              OTF_WStream_writeDefTimeRange(stream, 0, timeline->length, NULL) &&
              (timeline->origin < 0 || OTF_WStream_writeDefinitionComment(stream, origin));
    for (uint32_t i = 0; i < LK_TEXT_COUNT(timeline->notes); i++)
        ok &= OTF_WStream_writeDefinitionComment(stream, LK_TEXT_AT(timeline->notes, i));
    return ok && OTF_WStream_writeDefKeyValue(stream, LK_OTF_OFFSET, OTF_UINT64, "offset", "Of the first byte") &&
           OTF_WStream_writeDefKeyValue(stream, LK_OTF_BYTES, OTF_UINT64, "bytes", "A length that exceeds 32 bits");
}

static bool define_threads(const struct lk_timeline *timeline, OTF_WStream *stream)
{
    bool ok = true;
    for (uint32_t i = 0; i < LK_THREAD_COUNT(timeline); i++) {
        const struct lk_timeline_thread *thread = LK_THREAD_AT(timeline, i);
        const struct lk_timeline_process *process = LK_PROCESS_AT(timeline, thread->process);
        char name[PATH_MAX], own[LK_THREAD_NAME_CAPACITY];
        snprintf(name, sizeof name, "%.4000s %s", process->name, lk_thread_name(timeline, i, own));
        bool is_main = i == process->first_thread;
        ok &= OTF_WStream_writeDefProcess(stream, lk_otf_id(i), is_main ? process->name : name,
                                          is_main ? 0 : lk_otf_id(process->first_thread));
    }
    return ok;
}

/* One for each communicator, and then one for each job. */
static bool define_groups(const struct lk_timeline *timeline, OTF_WStream *stream)
{
    uint32_t processes = LK_PROCESS_COUNT(timeline), group = 0;
    uint32_t *members = calloc((size_t)processes + 1, sizeof *members);
    bool ok = members;
    for (; ok && group < LK_COMMUNICATOR_COUNT(timeline); group++) {
        const struct lk_timeline_communicator *communicator = LK_COMMUNICATOR_AT(timeline, group);
        for (uint32_t i = 0; i < communicator->size; i++)
            members[i] = lk_otf_id(LK_PROCESS_AT(timeline, communicator->members[i])->first_thread);
        ok = OTF_WStream_writeDefProcessGroup(stream, lk_otf_group(timeline, group), communicator->name,
                                              communicator->size, members);
    }
    for (uint32_t i = 0, count = 0; ok && i < processes; i++) {
        const struct lk_timeline_process *process = LK_PROCESS_AT(timeline, i);
        members[count++] = lk_otf_id(process->first_thread);
        if (i + 1 == processes || process[1].job != process->job) {
            ok = OTF_WStream_writeDefProcessGroup(stream, lk_otf_group(timeline, group++), process->component, count,
                                                  members);
            count = 0;
        }
    }
    free(members);
    return ok;
}

static bool define_functions(const struct lk_timeline *timeline, OTF_WStream *stream)
{
    static const uint32_t types[] = {
        [LK_SHAPE_OTHER] = OTF_COLLECTIVE_TYPE_UNKNOWN,      [LK_SHAPE_BARRIER] = OTF_COLLECTIVE_TYPE_BARRIER,
        [LK_SHAPE_ONE_TO_ALL] = OTF_COLLECTIVE_TYPE_ONE2ALL, [LK_SHAPE_ALL_TO_ONE] = OTF_COLLECTIVE_TYPE_ALL2ONE,
        [LK_SHAPE_ALL_TO_ALL] = OTF_COLLECTIVE_TYPE_ALL2ALL,
    };
    bool ok = define_texts(stream, timeline->source_files, OTF_WStream_writeDefSclFile) &&
              define_texts(stream, timeline->function_groups, OTF_WStream_writeDefFunctionGroup);
    for (uint32_t i = 0; i < LK_SOURCE_COUNT(timeline); i++)
        ok &= OTF_WStream_writeDefScl(stream, lk_otf_id(i), lk_otf_id(LK_SOURCE_AT(timeline, i)->file),
                                      LK_SOURCE_AT(timeline, i)->line);
    for (uint32_t i = 0; i < LK_FUNCTION_COUNT(timeline); i++) {
        const struct lk_timeline_function *function = LK_FUNCTION_AT(timeline, i);
        ok &= OTF_WStream_writeDefFunction(stream, lk_otf_id(i), function->name, lk_otf_id(function->group),
                                           lk_otf_id(function->source));
        if (function->is_collective)
            ok &= OTF_WStream_writeDefCollectiveOperation(stream, lk_otf_id(i), function->name,
                                                          types[function->collective.shape]);
    }
    return ok;
}

static bool define_counters_and_files(const struct lk_timeline *timeline, OTF_WStream *stream)
{
    bool ok = define_texts(stream, timeline->counter_groups, OTF_WStream_writeDefCounterGroup) &&
              define_texts(stream, timeline->file_groups, OTF_WStream_writeDefFileGroup);
    for (uint32_t i = 0; i < LK_COUNTER_COUNT(timeline); i++) {
        const struct lk_timeline_counter *counter = LK_COUNTER_AT(timeline, i);
        uint32_t properties = counter->is_total ? OTF_COUNTER_TYPE_ACC : OTF_COUNTER_TYPE_ABS | OTF_COUNTER_SCOPE_POINT;
        properties |= counter->has_fractions   ? OTF_COUNTER_VARTYPE_DOUBLE
                      : counter->has_negatives ? OTF_COUNTER_VARTYPE_SIGNED8
                                               : OTF_COUNTER_VARTYPE_UNSIGNED8;
        ok &= OTF_WStream_writeDefCounter(stream, lk_otf_id(i), counter->name, properties, lk_otf_id(counter->group),
                                          counter->unit);
    }
    for (uint32_t i = 0; i < LK_FILE_COUNT(timeline); i++)
        ok &= OTF_WStream_writeDefFile(stream, lk_otf_id(i), LK_FILE_AT(timeline, i)->name,
                                       lk_otf_id(LK_FILE_AT(timeline, i)->group));
    return ok;
}

bool lk_otf_define(const struct lk_timeline *timeline, OTF_WStream *stream)
{
    return define_heading(timeline, stream) && define_threads(timeline, stream) && define_groups(timeline, stream) &&
           define_functions(timeline, stream) && define_counters_and_files(timeline, stream);
}
