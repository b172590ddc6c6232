/*
 * widen_log OUT RANKS RANKS_PER_NODE SEED... writes the log of a large MPI job as its nodes do: a part for each, put
 * end to end and sealed. Each rank takes the rows of a rank of the seeds, with noise. The first seed gives the catalog.
 *
 * It prints the size of each part, and then the rows, the chunks, the mean seconds to encode a part, and those to seal.
 */
#include "formats/native/chunks.h"
#include "seed.h"

#include <fcntl.h>
#include <math.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

enum { MAX_SEEDS = 4, MAX_PID = 4000000 };

static struct seed seeds[MAX_SEEDS];
static struct log_maker maker;
static int64_t ranks, ranks_per_node, row_count;
static double encoding_seconds;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Durations vary by half, moments by 10 ms, and the bytes of messages and of a heatmap's bins by a tenth. */
static void add_noise(const struct lekha_table *table, union lk_cell *row, double ticks)
{
    bool has_even_bytes = *table->module && table != LK_TABLE(heatmap);
    for (int c = 0; c < table->column_count; c++) {
        const struct lk_column_schema *column = &table->columns[c];
        if (row[c].i <= 0 || column->rule == LK_SAME)
            continue;
        if (column->unit == LK_UNIT_SECONDS)
            row[c].f = round(row[c].f * (0.5 + drand48()) * ticks) / ticks;
        else if (column->unit == LK_UNIT_TIME || column->unit == LK_UNIT_TIMESTAMP)
            row[c].f = round((row[c].f + drand48() / 100) * ticks) / ticks;
        else if (column->unit == LK_UNIT_BYTES && !has_even_bytes)
            row[c].i = llround((double)row[c].i * (0.9 + drand48() / 5));
    }
}

static void add_rank(const struct seed *seed, const struct lekha_batch *batch, int64_t rank, const char *host,
                     int64_t first_pid)
{
    const struct lekha_table *table = batch->table;
    int64_t model = rank % LK_CATALOG_ROWS(&seed->log->catalog, jobs)->nprocs;
    union lk_cell row[table->column_count];
    for (size_t i = 0; i < batch->rows; i++) {
        if (batch->columns[LK_COL_RANK].cells[i].i != model)
            continue;
        lk_batch_get_row(batch, i, row);
        row[LK_COL_PROCESS].i = row[LK_COL_RANK].i = rank;
        add_noise(table, row, (double)seed->log->ticks_per_second);
        if (table == LK_TABLE(processes)) {
            row[LK_COL(processes, host)].text = host;
            row[LK_COL(processes, pid)].i = first_pid + rank % ranks_per_node;
        } else if (table == LK_TABLE(mpi_ranks)) {
            row[LK_COL(mpi_ranks, world_size)].i = ranks;
        } else if (table == LK_TABLE(mpi_messages)) {
            row[LK_COL(mpi_messages, destination)].i += rank - model;
            row[LK_COL(mpi_messages, destination)].i %= ranks;
        }
        seed_add(seed, &maker, table, row, rank);
        row_count++;
    }
}

static void add_job(void)
{
    struct lk_jobs_row job = *LK_CATALOG_ROWS(&seeds->log->catalog, jobs);
    job.nprocs = ranks;
    maker_add(&maker, LK_TABLE(jobs), &job);
    lk_native_put(maker.writer, &seeds->tables[LK_TABLE_INDEX_mounts]);
}

/* A node's rows fit in the maker's batches, so all are encoded as it closes. */
static void write_part(const char *path, int64_t first)
{
    char host[32];
    int64_t first_pid = random() % MAX_PID;
    snprintf(host, sizeof host, "nid%06d", (int)(first / ranks_per_node));
    maker_open(&maker, path, seeds->log->ticks_per_second);
    if (!first)
        add_job();
    for (const struct seed *seed = seeds; seed < seeds + MAX_SEEDS && seed->log; seed++) {
        for (const struct lekha_batch *batch = seed->tables; batch < seed->tables + LK_TABLE_COUNT; batch++) {
            bool is_single = batch->table == LK_TABLE(processes) || batch->table == LK_TABLE(mpi_ranks);
            bool is_taken = is_single ? seed == seeds : batch->table->kind == LK_RECORDS;
            for (int64_t rank = first; is_taken && rank < MIN(first + ranks_per_node, ranks); rank++)
                add_rank(seed, batch, rank, host, first_pid);
        }
    }
    double start = now();
    maker_close(&maker, lk_native_end_part);
    encoding_seconds += now() - start;
}

/* As lk_parts_seal does, it opens the log too. Returns the number of chunks. */
static size_t seal(int fd, char *path)
{
    struct lekha_log *log = NULL;
    maker_join_parts(&maker, fd, path);
    maker_require(&maker, lk_open_with(path, (struct lk_read_options){0}, &log) == LEKHA_OK && !lekha_damage(log, 0));
    size_t chunks = LK_ITEM_COUNT(((struct lk_native_log *)log->state)->index, struct lk_chunks_row);
    lekha_close(log);
    return chunks;
}

int main(int argc, char **argv)
{
    if (argc < 5 || argc > 4 + MAX_SEEDS || (ranks = atoll(argv[2])) < 1 || (ranks_per_node = atoll(argv[3])) < 1)
        return 2;
    for (int i = 4; i < argc; i++)
        if (!seed_load(&seeds[i - 4], argv[i]))
            return 1;
    int log = open(argv[1], O_RDWR | O_CREAT | O_TRUNC, 0666);
    for (int64_t first = 0; first < ranks; first += ranks_per_node) {
        write_part("part", first);
        printf("%jd ", (intmax_t)maker_append_part(&maker, log, "part"));
        unlink("part");
    }
    double start = now();
    size_t chunks = seal(log, argv[1]);
    int64_t nodes = howmany(ranks, ranks_per_node);
    printf("\n%jd %zu %f %f\n", (intmax_t)row_count, chunks, encoding_seconds / (double)nodes, now() - start);
    return 0;
}
