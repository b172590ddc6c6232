/* Faults of programs without MPI; see faults.h. It prints the seconds that the work took. */
#include "faults.h"

#include <spawn.h>
#include <sys/file.h>

enum { RECORDS = 20000, FILES = 1200, WORKERS = 4 };

static int open_data(int flags)
{
    int fd = open("data", O_RDWR | O_CREAT | flags, 0644);
    CHECK(fd >= 0);
    return fd;
}

/* Moves all records in one call, or one by one in the order that `stride` gives. */
static void move_records(bool reads, long stride)
{
    long count = RECORDS * scale, size = is_faulty ? RECORD : count * RECORD;
    char *records = filled(count * RECORD);
    int fd = open_data(0);
    CHECK(!reads || ftruncate(fd, count * RECORD) == 0);
    for (long i = 0; i < count * RECORD / size; i++) {
        long at = i * stride % count * RECORD;
        CHECK((reads ? pread(fd, records + at, size, at) : pwrite(fd, records + at, size, at)) == size);
    }
    close(fd);
    free(records);
}

FAULT(small_reads)
{
    move_records(true, 1);
}

FAULT(small_writes)
{
    move_records(false, 1);
}

FAULT(random_reads)
{
    move_records(true, RECORDS * scale / 2 + 1);
}

FAULT(random_writes)
{
    move_records(false, RECORDS * scale / 2 + 1);
}

FAULT(small_stream_calls)
{
    long count = RECORDS * scale;
    double *values = filled(count * sizeof *values);
    FILE *stream = fopen("data", "w");
    CHECK(stream);
    for (long i = 0; is_faulty && i < count; i++)
        fprintf(stream, "%.17g\n", values[i]);
    CHECK(is_faulty || fwrite(values, sizeof *values, count, stream) == (size_t)count);
    fclose(stream);
    free(values);
}

FAULT(frequent_syncs)
{
    char record[RECORD] = {0};
    int fd = open_data(0);
    for (long left = 100 * scale; left--;) {
        CHECK(write(fd, record, sizeof record) == sizeof record);
        CHECK((!is_faulty && left) || fdatasync(fd) == 0);
    }
    close(fd);
}

static void repeat(bool reads)
{
    char *buffer = filled(MIB);
    int fd = open_data(0);
    CHECK(!reads || write(fd, buffer, MIB) == MIB);
    for (long left = is_faulty ? 40 * scale : 1; left--;)
        CHECK((reads ? pread(fd, buffer, MIB, 0) : pwrite(fd, buffer, MIB, 0)) == MIB);
    close(fd);
    free(buffer);
}

FAULT(repeated_reads)
{
    repeat(true);
}

FAULT(repeated_writes)
{
    repeat(false);
}

/* It asks for the position after each step, or keeps count itself. */
FAULT(seeks)
{
    int fd = open_data(0);
    for (long i = 0; i < RECORDS * scale; i++)
        CHECK((is_faulty ? lseek(fd, 1, SEEK_CUR) : i + 1) == i + 1);
    close(fd);
}

FAULT(reopening)
{
    int fd = open_data(O_APPEND);
    for (long i = 0; i < 2000 * scale; i++) {
        if (is_faulty) {
            close(fd);
            fd = open_data(O_APPEND);
        }
        CHECK(write(fd, "step\n", 5) == 5);
    }
    close(fd);
}

FAULT(repeated_stats)
{
    struct stat status;
    close(open_data(0));
    for (long i = 0; i < RECORDS * scale; i++)
        CHECK((!is_faulty && i) || stat("data", &status) == 0);
}

FAULT(small_files)
{
    char name[32], record[RECORD] = {0};
    int fd = is_faulty ? -1 : open_data(0);
    for (long i = 0; i < FILES * scale; i++) {
        sprintf(name, "sample%ld.dat", i);
        CHECK(!is_faulty || (fd = creat(name, 0644)) >= 0);
        CHECK(write(fd, record, sizeof record) == sizeof record);
        CHECK(!is_faulty || close(fd) == 0);
    }
}

/* It marks each step as running by an empty file, or the whole run by one. */
FAULT(metadata)
{
    char name[32];
    for (long i = 0; i < (is_faulty ? FILES * scale : 1); i++) {
        sprintf(name, "running%ld", i);
        CHECK(close(creat(name, 0644)) == 0 && unlink(name) == 0);
    }
}

/* The file is in the last of 20 folders of a search path, or in the first. */
FAULT(failed_lookups)
{
    char name[32];
    CHECK(mkdir("path19", 0755) == 0 && close(creat("path19/module", 0644)) == 0);
    for (long i = 0; i < 500 * scale; i++) {
        int folder = is_faulty ? 0 : 19;
        do
            sprintf(name, "path%d/module", folder++);
        while (access(name, R_OK) != 0);
    }
}

/* It checks its output folder before each step, or once. */
FAULT(lookups)
{
    CHECK(mkdir("output", 0755) == 0);
    for (long i = 0; i < RECORDS * scale; i++)
        CHECK((!is_faulty && i) || access("output", W_OK) == 0);
}

static void in_workers(void (*work)(void))
{
    for (int i = 0; i < WORKERS; i++)
        if (fork() == 0) {
            work();
            exit(0);
        }
    for (int i = 0, status; i < WORKERS; i++)
        CHECK(wait(&status) > 0 && status == 0);
}

/* It prepares its record while it holds the lock, or before it takes the lock. */
static void append_under_lock(void)
{
    int fd = open_data(O_APPEND);
    if (!is_faulty)
        usleep(300000);
    CHECK(flock(fd, LOCK_EX) == 0);
    if (is_faulty)
        usleep(300000);
    CHECK(write(fd, "done\n", 5) == 5 && close(fd) == 0);
}

FAULT(lock_waits)
{
    in_workers(append_under_lock);
}

/* Each step starts a program, or calls a function. */
FAULT(startup)
{
    for (long i = 0; i < (is_faulty ? 150 * scale : 1); i++) {
        pid_t child;
        char *words[] = {"true", NULL};
        CHECK(posix_spawnp(&child, "true", NULL, NULL, words, environ) == 0 && wait(NULL) == child);
    }
}

static void measure(void (*work)(void))
{
    printf("%f\n", seconds_in(work));
}
