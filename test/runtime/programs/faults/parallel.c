/* Faults of MPI programs, for two ranks; see faults.h. Rank 0 prints the seconds that the work took. */
#include "faults.h"

#include <mpi.h>
#include <sched.h>

#define CPU_SECONDS 0.7

enum { RANKS = 2, BLOCK = 4 * KIB };

static int rank;
static double init_seconds;

static MPI_File open_data(const char *hint, const char *value)
{
    MPI_Info info;
    MPI_File file;
    MPI_Info_create(&info);
    if (hint)
        MPI_Info_set(info, hint, value);
    CHECK(MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, info, &file) == MPI_SUCCESS);
    MPI_Info_free(&info);
    return file;
}

FAULT(small_collectives)
{
    long total = 150 * scale * RECORD, size = is_faulty ? RECORD : total;
    char *records = filled(total);
    MPI_File file = open_data(NULL, NULL);
    for (long at = 0; at < total; at += size)
        MPI_File_write_at_all(file, at * RANKS + rank * size, records + at, (int)size, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    free(records);
}

/* Each rank writes one record of every `period` bytes, through a view. */
static void write_interleaved(MPI_File file, int period, int records, long calls, bool is_collective)
{
    char *data = filled((size_t)records * RECORD);
    MPI_Datatype record, spaced;
    MPI_Type_contiguous(RECORD, MPI_BYTE, &record);
    MPI_Type_create_resized(record, 0, period, &spaced);
    MPI_Type_commit(&spaced);
    MPI_File_set_view(file, (MPI_Offset)rank * RECORD, MPI_BYTE, spaced, "native", MPI_INFO_NULL);
    while (calls--)
        (is_collective ? MPI_File_write_all : MPI_File_write)(file, data, records * RECORD, MPI_BYTE,
                                                              MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    MPI_Type_free(&spaced);
    MPI_Type_free(&record);
    free(data);
}

/* The file has room for 16 fields in each row, or only for the two that are written. */
FAULT(data_sieving)
{
    write_interleaved(open_data(NULL, NULL), (is_faulty ? 16 : RANKS) * RECORD, 4000, 2 * scale, !is_faulty);
}

FAULT(independent_mpiio)
{
    write_interleaved(open_data("romio_ds_write", "disable"), RANKS * RECORD, 200, 60 * scale, !is_faulty);
}

FAULT(mpiio_metadata)
{
    char record[RECORD] = {0};
    MPI_File file = open_data(NULL, NULL);
    for (long step = 0; step < 25 * scale; step++) {
        if (is_faulty) {
            MPI_File_close(&file);
            file = open_data(NULL, NULL);
        }
        MPI_File_write_at(file, (step * RANKS + rank) * RECORD, record, RECORD, MPI_BYTE, MPI_STATUS_IGNORE);
    }
    MPI_File_close(&file);
}

/* Rank 0 does all the work before a collective write, or each rank half. */
FAULT(mpiio_time)
{
    char record[RECORD] = {0};
    MPI_File file = open_data("romio_cb_write", "enable");
    usleep(!is_faulty ? 400000 : rank == 0 ? 800000 : 0);
    MPI_File_write_at_all(file, (MPI_Offset)rank * RECORD, record, RECORD, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

/* The records are a little shorter than a block, or padded to one. */
FAULT(unaligned)
{
    char record[BLOCK] = {0};
    long size = is_faulty ? BLOCK - 96 : BLOCK;
    int fd = open("data", O_WRONLY | O_CREAT, 0644);
    for (long i = 0; i < 400 * scale; i++)
        CHECK(pwrite(fd, record, size, (i * RANKS + rank) * size) == size);
    close(fd);
}

/* Writes this rank's part of a file `times` times, and goes on until `least_seconds` have passed. */
static void write_part(const char *name, long times, double least_seconds)
{
    char *part = filled(MIB);
    int fd = open(name, O_WRONLY | O_CREAT, 0644);
    for (double end = MPI_Wtime() + least_seconds; times-- > 0 || MPI_Wtime() < end;)
        CHECK(pwrite(fd, part, MIB, (off_t)rank * MIB) == MIB);
    close(fd);
    free(part);
}

/* Rank 0 writes for both ranks, or each writes its own half. */
FAULT(imbalance)
{
    if (!is_faulty)
        write_part(rank ? "data1" : "data0", 300 * scale, 0);
    else if (rank == 0)
        write_part("data0", 600 * scale, 0.3);
}

FAULT(file_imbalance)
{
    write_part("data", !is_faulty ? 300 * scale : rank ? 1 : 600 * scale - 1, is_faulty && !rank ? 0.3 : 0);
}

/* Both ranks are bound to the same CPU, or free to use all. */
FAULT(cpu_wait)
{
    cpu_set_t one;
    int cpu = sched_getcpu();
    MPI_Bcast(&cpu, 1, MPI_INT, 0, MPI_COMM_WORLD);
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    CHECK(!is_faulty || sched_setaffinity(0, sizeof one, &one) == 0);
    for (double end = seconds_of(CLOCK_THREAD_CPUTIME_ID) + CPU_SECONDS; seconds_of(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

/* Rank 0 has all the work between two barriers, or each rank has half. */
FAULT(load_imbalance)
{
    for (int step = 0; step < 2; step++) {
        usleep(!is_faulty ? 250000 : rank == 0 ? 500000 : 0);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

static void exchange(long size, long times)
{
    char *out = filled(size), *in = filled(size);
    while (times--)
        MPI_Sendrecv(out, (int)size, MPI_BYTE, 1 - rank, 0, in, (int)size, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
    free(out);
    free(in);
}

FAULT(small_messages)
{
    long values = 20000 * scale;
    exchange(is_faulty ? 8 : 8 * values, is_faulty ? values : 1);
}

/* Both ranks receive first, until an alarm ends them; or each sends and receives at once. */
FAULT(hang)
{
    char record[RECORD];
    if (is_faulty) {
        alarm(1);
        MPI_Recv(record, RECORD, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    exchange(RECORD, 1);
}

/* Around each step it exchanges the whole field, or only its edge. It goes on for longer if MPI_Init was slow. */
FAULT(mpi_wait)
{
    double end = MPI_Wtime() + 0.4 + init_seconds;
    for (int goes_on = 1; goes_on; MPI_Bcast(&goes_on, 1, MPI_INT, 0, MPI_COMM_WORLD)) {
        exchange(is_faulty ? 4 * MIB : 64 * KIB, 10);
        goes_on = is_faulty && MPI_Wtime() < end;
    }
    usleep(400000);
}

static void start_mpi(void)
{
    MPI_Init(NULL, NULL);
}

/* Its own calls are not recorded, so that all the ranks' waiting lies within the seconds that it prints. */
static void measure(void (*work)(void))
{
    init_seconds = seconds_in(start_mpi);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    PMPI_Barrier(MPI_COMM_WORLD);
    double seconds = seconds_in(work), longest;
    PMPI_Reduce(&seconds, &longest, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%f\n", longest);
    MPI_Finalize();
}
