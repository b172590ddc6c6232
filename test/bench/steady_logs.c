/*
 * steady_logs FOLDER JOBS RANKS FILES STEPS writes a log for each job of a pipeline. Each rank reads a common file and
 * one that the job before wrote. In each traced step, it writes to one of its FILES, passes a message round a ring and
 * joins a collective, all within a region.
 */
#include "log_maker.h"

#include <inttypes.h>
#include <sys/param.h>

enum { TICKS = 1000000, STEP_TICKS = 1000, BLOCK = 4096, RANKS_PER_HOST = 128, FRAMES = 4, BINS = 8, STAGES = 5 };
enum { FIRST_SECOND = 1700000000, FIRST_PID = 1000 };

static struct log_maker maker;
static int64_t job, ranks, files, steps;
static uint64_t region, exchange, collective, site;

/* A moment in one of the ten slots of a step. */
static double moment(int64_t step, int slot)
{
    int64_t tick = step * STEP_TICKS + slot * STEP_TICKS / 10 + random() % (STEP_TICKS / 10);
    return (double)tick / TICKS;
}

static double run_time(void)
{
    return (double)(steps * STEP_TICKS) / TICKS;
}

static uint64_t file_of(int64_t writer, int64_t rank, int64_t file)
{
    return maker_name(&maker, "/scratch/job-%" PRId64 "/rank-%" PRId64 "/part-%" PRId64 ".dat", writer, rank, file);
}

static void add_files(int64_t rank)
{
    const uint64_t inputs[] = {maker_name(&maker, "/scratch/mesh.dat"), file_of(job - 1, rank, 0)};
    for (size_t i = 0; i < LK_COUNT_OF(inputs); i++)
        MAKER_ADD(&maker, posix, 0, rank, rank, inputs[i], .opens = 1, .reads = 1, .bytes_read = BLOCK,
                  .size_read_1k_10k = 1, .access1_access = BLOCK, .access1_count = 1, .f_read_time = moment(0, 0),
                  .f_read_start_timestamp = moment(0, 1), .f_read_end_timestamp = moment(0, 2), .ranks_reading = 1);
    int64_t writes = steps / files;
    for (int64_t file = 0; file < files; file++)
        MAKER_ADD(&maker, posix, 0, rank, rank, file_of(job, rank, file), .opens = 1, .writes = writes,
                  .bytes_written = writes * BLOCK, .size_write_1k_10k = writes, .access1_access = BLOCK,
                  .access1_count = writes, .f_write_time = moment(0, 1) * (double)writes,
                  .f_write_start_timestamp = moment(file, 1), .f_write_end_timestamp = moment(steps - files + file, 2),
                  .ranks_writing = 1);
    MAKER_ADD(&maker, mpiio, 0, rank, rank, inputs[0], .coll_opens = 1, .coll_reads = 1, .bytes_read = BLOCK,
              .f_read_time = moment(0, 1));
    MAKER_ADD(&maker, stdio, 0, rank, rank, maker_name(&maker, "<STDOUT>"), .opens = 1, .writes = 1,
              .bytes_written = 1 + random() % 80);
    for (int bin = 0; bin < BINS; bin++)
        MAKER_ADD(&maker, heatmap, 0, rank, rank, maker_name(&maker, "heatmap:POSIX"), run_time() / BINS, BINS, bin, 0,
                  steps * BLOCK / BINS);
}

static void add_totals(int64_t rank)
{
    char host[32];
    snprintf(host, sizeof host, "node%" PRId64, rank / RANKS_PER_HOST);
    MAKER_ADD(&maker, processes, 0, rank, rank, host, FIRST_PID + rank, 1, "/bin/stage", "stage", .end = run_time(),
              .ending = LEKHA_ENDING_FINALIZE);
    MAKER_ADD(&maker, mpi_ranks, 0, rank, rank, run_time(), run_time() / 5, .world_size = ranks);
    MAKER_ADD(&maker, mpi_calls, 0, rank, rank, exchange, site, steps, run_time() / 10, 8 * steps, 8 * steps, 0);
    MAKER_ADD(&maker, mpi_calls, 0, rank, rank, collective, site, steps, run_time() / 10, 0, 0, 8 * steps);
    MAKER_ADD(&maker, mpi_messages, 0, rank, rank, site, (rank + 1) % ranks, steps, 8 * steps);
    MAKER_ADD(&maker, mpi_communicators, 0, rank, rank, 0, rank, .size = ranks);
    MAKER_ADD(&maker, regions, 0, rank, rank, FIRST_PID + rank, region, steps, run_time() * 0.8, run_time() * 0.8,
              .bytes_written = steps * BLOCK, .writes = steps);
}

#define ADD_EVENT(table, ...) MAKER_ADD(&maker, table, 0, rank, rank, FIRST_PID + rank, __VA_ARGS__)

static void add_step(int64_t rank, int64_t step)
{
    ADD_EVENT(region_events, moment(step, 0), moment(step, 8), region, 0, step, LEKHA_REGION_ENDED);
    ADD_EVENT(trace, moment(step, 1), moment(step, 2), file_of(job, rank, step % files), LEKHA_LAYER_POSIX, LEKHA_WRITE,
              step / files * BLOCK, BLOCK, region, -1);
    double start = moment(step, 3), end = moment(step, 4);
    ADD_EVENT(mpi_trace, start, end, exchange, site);
    ADD_EVENT(mpi_transfers, start, end, LEKHA_MPI_SEND, 0, (rank + 1) % ranks, 0, 8, 3 * step);
    ADD_EVENT(mpi_transfers, start, end, LEKHA_MPI_RECEIVE, 0, (rank + ranks - 1) % ranks, 0, 8, 3 * step + 1);
    start = moment(step, 5), end = moment(step, 6);
    ADD_EVENT(mpi_trace, start, end, collective, site);
    ADD_EVENT(mpi_collectives, start, end, collective, 0, -1, 8, 8, 3 * step + 2);
}

static void add_frames(int64_t rank)
{
    for (int64_t frame = 0; frame < FRAMES; frame++) {
        double start = run_time() * (double)frame / FRAMES, end = run_time() * (double)(frame + 1) / FRAMES;
        ADD_EVENT(frames, start, end, frame, LEKHA_FRAME_CALLED, 1 << 20, 1 << 20);
        ADD_EVENT(frame_regions, end, end, frame, region, steps * (frame + 1) / FRAMES, end * 0.8, end * 0.8, 0, 0);
    }
}

static void write_job(const char *folder)
{
    char path[PATH_MAX], component[32];
    snprintf(path, sizeof path, "%s/%" PRId64 ".lekha", folder, job);
    snprintf(component, sizeof component, "stage%" PRId64, job % STAGES);
    maker_open(&maker, path, TICKS);
    int64_t seconds = 1 + (int64_t)run_time(), start = FIRST_SECOND + job * seconds;
    MAKER_ADD(&maker, jobs, 0, 1 + (uint64_t)job, component, "stage", 1000, 1 + job, start, 0, start + seconds, 0,
              run_time(), ranks, LEKHA_RANKED_BY_MPI, 1, "lekha", "1");
    MAKER_ADD(&maker, mounts, 0, "/scratch", "ext4");
    region = maker_name(&maker, "step");
    exchange = maker_name(&maker, "MPI_Sendrecv");
    collective = maker_name(&maker, "MPI_Allreduce");
    site = maker_name(&maker, "main (stage.c:20)");
    for (int64_t rank = 0; rank < ranks; rank++) {
        add_totals(rank);
        add_files(rank);
        add_frames(rank);
        for (int64_t step = 0; step < steps; step++)
            add_step(rank, step);
    }
    maker_close(&maker, lk_native_end);
}

int main(int argc, char **argv)
{
    if (argc != 6 || (ranks = atoll(argv[3])) < 1 || (files = atoll(argv[4])) < 1 || (steps = atoll(argv[5])) < files)
        return 2;
    for (job = 0; job < atoll(argv[2]); job++)
        write_job(argv[1]);
    return 0;
}
