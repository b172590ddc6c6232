/*
 * Whole-run workloads for the runtime's benchmarks. Each prints "anonymous_kib peak_kib" of itself at its end.
 *
 *   workload preads COUNT    reads of 64 bytes, back to back, over a file of 2000 of them
 *   workload files COUNT     one byte to each of COUNT new files
 *   workload bytes COUNT     COUNT calls each of one-byte fprintf, fscanf and fread
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void require(int condition)
{
    if (!condition) {
        perror("workload");
        exit(1);
    }
}

static void preads(long count)
{
    char block[64];
    int fd = open("data", O_RDWR | O_CREAT, 0644);
    require(ftruncate(fd, 2000 * sizeof block) == 0);
    for (long i = 0; i < count; i++)
        require(pread(fd, block, sizeof block, i % 2000 * (long)sizeof block) == sizeof block);
}

/* Each is removed again, so that the disk need not hold them. */
static void files(long count)
{
    for (long i = 0; i < count; i++) {
        char name[96];
        snprintf(name, sizeof name, "%080ld", i);
        int fd = open(name, O_WRONLY | O_CREAT, 0644);
        require(write(fd, "x", 1) == 1 && close(fd) == 0 && unlink(name) == 0);
    }
}

static void bytes(long count)
{
    char byte;
    volatile size_t one = 1;
    FILE *stream = fopen("data", "w+");
    require(stream != NULL);
    for (long i = 0; i < count; i++)
        require(fprintf(stream, "%d", 1) == 1);
    rewind(stream);
    for (long i = 0; i < count; i++)
        require(fscanf(stream, "%c", &byte) == 1);
    rewind(stream);
    for (long i = 0; i < count; i++)
        require(fread(&byte, 1, one, stream) == 1);
    fclose(stream);
}

static long kib_of(const char *status, const char *key)
{
    const char *line = strstr(status, key);
    require(line != NULL);
    return strtol(line + strlen(key), NULL, 10);
}

int main(int argc, char **argv)
{
    char status[4096] = "";
    require(argc == 3);
    (strcmp(argv[1], "preads") == 0  ? preads
     : strcmp(argv[1], "files") == 0 ? files
                                     : bytes)(strtol(argv[2], NULL, 10));
    require(read(open("/proc/self/status", O_RDONLY), status, sizeof status - 1) > 0);
    printf("%ld %ld\n", kib_of(status, "RssAnon:"), kib_of(status, "VmHWM:"));
    return 0;
}
