/*
 * trace_maker lekha|otf|otf2 OUT RANKS STEPS regions|mixed writes one made-up run as a log, or straight through a
 * format's library, which is the least that an export can cost. A step is 10 records of regions, or 20 of all kinds.
 * The log of the latter has 10 frames.
 */
#include "log_maker.h"

#include <otf.h>
#include <otf2/otf2.h>
#include <stdlib.h>
#include <string.h>

enum { TICKS = 10000000, NS_PER_TICK = 100, STEP_TICKS = 400, BYTES = 4096, FRAMES = 10 };
enum { STEP = 1, PHASE, CALL = PHASE + 4, WRITE, DATA, ENERGY };

static int64_t ranks, steps, rank;
static bool is_mixed;

/* Spans come in the order of their ends, and records in the order of time. */
struct sink {
    void (*enter)(uint64_t time, uint32_t function);
    void (*leave)(uint64_t start, uint64_t time, uint32_t function);
    void (*exchange)(uint64_t start, uint64_t end, uint32_t next, uint32_t previous);
    void (*write)(uint64_t start, uint64_t end, uint64_t offset);
    void (*count)(uint64_t time, uint64_t value);
};

static inline __attribute__((always_inline)) void play(const struct sink sink)
{
    uint32_t noise = (uint32_t)rank;
    for (uint64_t step = 0; step < (uint64_t)steps; step++) {
        uint64_t time = step * STEP_TICKS;
        sink.enter(time, STEP);
        for (uint32_t phase = 0; phase < 4; phase++) {
            noise = noise * 1664525 + 1013904223;
            uint64_t start = time += 1 + (noise >> 30), length = 20 + (noise >> 20 & 63);
            time += length;
            sink.enter(start, PHASE + phase);
            if (is_mixed && phase < 2) {
                sink.enter(start + 1, CALL + phase);
                if (phase)
                    sink.write(start + 1, time - 1, step * BYTES);
                else
                    sink.exchange(start + 1, time - 1, (rank + 1) % ranks, (rank + ranks - 1) % ranks);
                sink.leave(start + 1, time - 1, CALL + phase);
            } else if (is_mixed) {
                sink.count(start + 1, noise >> 16);
            }
            sink.leave(start, time, PHASE + phase);
        }
        sink.leave(step * STEP_TICKS, time + 1, STEP);
    }
}

static struct log_maker maker;
static int64_t entries, depth, sequences[4], posted;

#define PUT(table, start, end, ...) \
    MAKER_ADD(&maker, table, 0, rank, rank, 1, (double)(start) / TICKS, (double)(end) / TICKS, __VA_ARGS__)

static void log_enter(uint64_t time, uint32_t function)
{
    (void)time;
    if (function < CALL)
        sequences[depth++] = entries++;
}

static void log_leave(uint64_t start, uint64_t time, uint32_t function)
{
    depth -= function < CALL;
    if (function < CALL)
        PUT(region_events, start, time, function, depth, sequences[depth], 0);
    else if (function == CALL)
        PUT(mpi_trace, start, time, function, 0);
}

static void log_exchange(uint64_t start, uint64_t end, uint32_t next, uint32_t previous)
{
    PUT(mpi_transfers, start, end, LEKHA_MPI_SEND, 0, next, 0, BYTES, posted++);
    PUT(mpi_transfers, start, end, LEKHA_MPI_RECEIVE, 0, previous, 0, BYTES, posted++);
}

static void log_write(uint64_t start, uint64_t end, uint64_t offset)
{
    PUT(trace, start, end, DATA, LEKHA_LAYER_POSIX, LEKHA_WRITE, (int64_t)offset, BYTES, PHASE + 1);
}

static void log_count(uint64_t time, uint64_t value)
{
    PUT(counter_events, time, time, ENERGY, (double)value);
}

static int make_log(const char *path)
{
    static const char *const names[] = {"step",         "exchange", "dump",  "forces", "move",
                                        "MPI_Sendrecv", "",         "/data", "energy"};
    maker_open(&maker, path, TICKS);
    MAKER_ADD(&maker, jobs, .component = "made", .nprocs = ranks, .source = "lekha");
    for (size_t i = 0; i < LK_COUNT_OF(names); i++)
        maker_add_name(&maker, STEP + i, names[i]);
    for (rank = 0; rank < ranks; rank++) {
        MAKER_ADD(&maker, processes, .process = rank, .rank = rank, .pid = 1);
        play((struct sink){log_enter, log_leave, log_exchange, log_write, log_count});
        for (int64_t frame = 0, length = steps * STEP_TICKS / FRAMES; is_mixed && frame < FRAMES; frame++)
            PUT(frames, frame * length, (frame + 1) * length, frame, LEKHA_FRAME_CALLED, -1, -1);
    }
    maker_close(&maker, lk_native_end);
    return 0;
}

static OTF_WStream *stream;
static OTF_KeyValueList *values;

static void otf_enter(uint64_t time, uint32_t function)
{
    OTF_WStream_writeEnter(stream, time * NS_PER_TICK, function, rank + 1, 0);
}

static void otf_leave(uint64_t start, uint64_t time, uint32_t function)
{
    (void)start;
    OTF_WStream_writeLeave(stream, time * NS_PER_TICK, function, rank + 1, 0);
}

static void otf_exchange(uint64_t start, uint64_t end, uint32_t next, uint32_t previous)
{
    OTF_WStream_writeSendMsg(stream, start * NS_PER_TICK, rank + 1, next + 1, ranks + 1, 0, BYTES, 0);
    OTF_WStream_writeRecvMsg(stream, end * NS_PER_TICK, rank + 1, previous + 1, ranks + 1, 0, BYTES, 0);
}

static void otf_write(uint64_t start, uint64_t end, uint64_t offset)
{
    OTF_WStream_writeBeginFileOperation(stream, start * NS_PER_TICK, rank + 1, offset / BYTES, 0);
    OTF_KeyValueList_appendUint64(values, 1, offset);
    OTF_WStream_writeEndFileOperationKV(stream, end * NS_PER_TICK, rank + 1, 1, offset / BYTES, 1, OTF_FILEOP_WRITE,
                                        BYTES, 0, values);
}

static void otf_count(uint64_t time, uint64_t value)
{
    OTF_WStream_writeCounter(stream, time * NS_PER_TICK, rank + 1, 1, value);
}

static int make_otf(const char *path)
{
    OTF_FileManager *files = OTF_FileManager_open(8);
    values = OTF_KeyValueList_new();
    for (rank = 0; rank < ranks; rank++) {
        stream = OTF_WStream_open(path, rank + 1, files);
        play((struct sink){otf_enter, otf_leave, otf_exchange, otf_write, otf_count});
        OTF_WStream_close(stream);
    }
    return otf_errno != OTF_NO_ERROR;
}

static OTF2_EvtWriter *events;
static OTF2_AttributeList *attributes;

static void otf2_enter(uint64_t time, uint32_t function)
{
    OTF2_EvtWriter_Enter(events, NULL, time * NS_PER_TICK, function);
}

static void otf2_leave(uint64_t start, uint64_t time, uint32_t function)
{
    (void)start;
    OTF2_EvtWriter_Leave(events, NULL, time * NS_PER_TICK, function);
}

static void otf2_exchange(uint64_t start, uint64_t end, uint32_t next, uint32_t previous)
{
    OTF2_EvtWriter_MpiSend(events, NULL, start * NS_PER_TICK, next, 0, 0, BYTES);
    OTF2_EvtWriter_MpiRecv(events, NULL, end * NS_PER_TICK, previous, 0, 0, BYTES);
}

static void otf2_write(uint64_t start, uint64_t end, uint64_t offset)
{
    OTF2_AttributeList_AddUint64(attributes, 0, offset);
    OTF2_EvtWriter_IoOperationBegin(events, attributes, start * NS_PER_TICK, rank, OTF2_IO_OPERATION_MODE_WRITE, 0,
                                    BYTES, offset / BYTES);
    OTF2_EvtWriter_IoOperationComplete(events, NULL, end * NS_PER_TICK, rank, BYTES, offset / BYTES);
}

static void otf2_count(uint64_t time, uint64_t value)
{
    OTF2_EvtWriter_Metric(events, NULL, time * NS_PER_TICK, 0, 1, &(OTF2_Type){OTF2_TYPE_DOUBLE},
                          &(OTF2_MetricValue){.floating_point = (double)value});
}

static OTF2_FlushType agree(void *context, OTF2_FileType type, OTF2_LocationRef location, void *caller, bool is_final)
{
    (void)context, (void)type, (void)location, (void)caller, (void)is_final;
    return OTF2_FLUSH;
}

static int make_otf2(const char *path)
{
    static const OTF2_FlushCallbacks flushing = {agree, NULL};
    OTF2_Archive *archive =
        OTF2_Archive_Open(path, "trace", OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_EVENTS_DEFAULT,
                          OTF2_CHUNK_SIZE_DEFINITIONS_DEFAULT, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    attributes = OTF2_AttributeList_New();
    if (OTF2_Archive_SetFlushCallbacks(archive, &flushing, NULL) ||
        OTF2_Archive_SetSerialCollectiveCallbacks(archive) || OTF2_Archive_OpenEvtFiles(archive))
        return 1;
    for (rank = 0; rank < ranks; rank++) {
        events = OTF2_Archive_GetEvtWriter(archive, rank);
        play((struct sink){otf2_enter, otf2_leave, otf2_exchange, otf2_write, otf2_count});
        OTF2_Archive_CloseEvtWriter(archive, events);
    }
    return OTF2_Archive_CloseEvtFiles(archive) || OTF2_Archive_Close(archive);
}

int main(int argc, char **argv)
{
    if (argc != 6 || (ranks = atoll(argv[3])) < 1)
        return 2;
    steps = atoll(argv[4]);
    is_mixed = strcmp(argv[5], "mixed") == 0;
    return (strcmp(argv[1], "otf") == 0 ? make_otf : strcmp(argv[1], "otf2") == 0 ? make_otf2 : make_log)(argv[2]);
}
