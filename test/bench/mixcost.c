/* Nanoseconds that a preloaded profiler adds to one I/O call, for the irregular patterns of real programs.
 *
 *   cc -O2 -D_GNU_SOURCE mixcost.c -o mixcost -ldl
 *   mixcost PATTERN FOLDER ROUNDS [SEED]
 *
 *   random    pread of one size at random offsets                      (a database, a shuffled data set)
 *   ragged    write of random sizes at the cursor                      (a compressor, a log)
 *   update    lseek, read, lseek, write, on one of 32 open files       (HDF5, Fortran direct access)
 *   loader    open, fstat, read, close of one of 2,000 files           (a training loop)
 *   lookup    stat of names, nine in ten of which do not exist         (imports, a search along a path)
 *   print     fprintf of short lines of varying length                 (formatted output)
 *
 * Each round makes a batch of steps through libc's own functions and one through the interposed functions, so that
 * drift in the machine's speed cancels. Prints "direct_ns added_ns" for one call: the medians over the rounds.
 * It needs glibc 2.33 or later, since earlier ones export no stat or fstat.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { STEPS = 1000, OPEN_FILES = 32, FILES = 2000, FILE_SIZE = 16384, MAX_ROUNDS = 10000 };

#define CALLS(X) X(open) X(close) X(read) X(write) X(pread) X(lseek) X(stat) X(fstat) X(fprintf)
struct calls {
#define MEMBER(name) __typeof__(name) *name;
    CALLS(MEMBER)
};

static char names[FILES][32], absent[FILES][32], block[FILE_SIZE];
static int fds[OPEN_FILES];
static FILE *stream;

static void require(bool condition, const char *what)
{
    if (!condition) {
        perror(what);
        exit(1);
    }
}

static void *find_function(void *library, const char *name)
{
    void *function = dlsym(library, name);
    if (!function) {
        fprintf(stderr, "mixcost: %s\n", dlerror());
        exit(1);
    }
    return function;
}

static struct calls look_up(void *library)
{
#define LOOK_UP(name) .name = find_function(library, #name),
    return (struct calls){CALLS(LOOK_UP)};
}

/* Each pattern makes one step from a random number, and returns the number of calls that it made, or 0 on failure. */
static int step_random(const struct calls *c, unsigned r)
{
    return c->pread(fds[0], block, 64, r % (FILE_SIZE - 64)) == 64;
}

static int step_ragged(const struct calls *c, unsigned r)
{
    return c->write(fds[0], block, 1 + r % 300) > 0;
}

static int step_update(const struct calls *c, unsigned r)
{
    int fd = fds[r % OPEN_FILES];
    off_t at = (r >> 5) % (FILE_SIZE - 512);
    size_t size = 8u << (r >> 20) % 6;
    bool ok = c->lseek(fd, at, SEEK_SET) == at && c->read(fd, block, size) > 0 && c->lseek(fd, at, SEEK_SET) == at &&
              c->write(fd, block, size) > 0;
    return ok ? 4 : 0;
}

static int step_loader(const struct calls *c, unsigned r)
{
    struct stat status;
    int fd = c->open(names[r % FILES], O_RDONLY);
    bool ok = fd >= 0 && c->fstat(fd, &status) == 0 && c->read(fd, block, 512) > 0 && c->close(fd) == 0;
    return ok ? 4 : 0;
}

static int step_lookup(const struct calls *c, unsigned r)
{
    struct stat status;
    bool exists = (r >> 12) % 10 == 0;
    return (c->stat((exists ? names : absent)[r % FILES], &status) == 0) == exists;
}

static int step_print(const struct calls *c, unsigned r)
{
    return c->fprintf(stream, "%u %u\n", r % 1000, r) > 0;
}

static const struct pattern {
    const char *name;
    int (*step)(const struct calls *, unsigned);
} patterns[] = {{"random", step_random}, {"ragged", step_ragged}, {"update", step_update},
                {"loader", step_loader}, {"lookup", step_lookup}, {"print", step_print}};

static double now_ns(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1e9 + t.tv_nsec;
}

static double ns_per_call(const struct pattern *pattern, const struct calls *c, uint64_t state)
{
    long calls = 0;
    lseek(fds[0], 0, SEEK_SET);
    rewind(stream);
    double start = now_ns();
    for (int i = 0; i < STEPS; i++) {
        state = state * 6364136223846793005 + 1442695040888963407;
        int made = pattern->step(c, (unsigned)(state >> 33));
        require(made > 0, pattern->name);
        calls += made;
    }
    return (now_ns() - start) / calls;
}

/* The files are written through libc's own functions, so that a profiler first meets them in the pattern. */
static void make_files(const struct calls *direct, const char *folder)
{
    mkdir(folder, 0755);
    require(chdir(folder) == 0, folder);
    mkdir("data", 0755);
    for (int i = 0; i < FILES; i++) {
        snprintf(names[i], sizeof names[i], "data/sample%d.bin", i);
        snprintf(absent[i], sizeof absent[i], "data/module%d.so", i);
        ssize_t size = i < OPEN_FILES ? FILE_SIZE : 512;
        int fd = direct->open(names[i], O_WRONLY | O_CREAT, 0644);
        require(fd >= 0 && direct->write(fd, block, size) == size && direct->close(fd) == 0, names[i]);
    }
    for (int i = 0; i < OPEN_FILES; i++) {
        fds[i] = open(names[i], O_RDWR);
        require(fds[i] >= 0, names[i]);
    }
    stream = fopen("lines.txt", "w");
    require(stream != NULL, "lines.txt");
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values, int count)
{
    qsort(values, count, sizeof *values, ascending);
    return values[count / 2];
}

int main(int argc, char **argv)
{
    static double direct_ns[MAX_ROUNDS], added_ns[MAX_ROUNDS];
    const struct pattern *pattern = NULL;
    for (size_t i = 0; argc > 3 && i < sizeof patterns / sizeof *patterns; i++)
        if (strcmp(argv[1], patterns[i].name) == 0)
            pattern = &patterns[i];
    int rounds = pattern ? atoi(argv[3]) : 0;
    if (rounds < 1 || rounds > MAX_ROUNDS) {
        fputs("usage: mixcost random|ragged|update|loader|lookup|print FOLDER ROUNDS [SEED]\n", stderr);
        return 2;
    }
    struct calls direct = look_up(dlopen("libc.so.6", RTLD_NOW)), interposed = look_up(RTLD_DEFAULT);
    make_files(&direct, argv[2]);
    uint64_t seed = argc > 4 ? strtoull(argv[4], NULL, 10) : 1;
    for (int r = 0; r < rounds; r++) {
        direct_ns[r] = ns_per_call(pattern, &direct, (seed << 32) + 2 * r);
        added_ns[r] = ns_per_call(pattern, &interposed, (seed << 32) + 2 * r + 1) - direct_ns[r];
    }
    printf("%.1f %.1f\n", median(direct_ns, rounds), median(added_ns, rounds));
    return 0;
}
