/*
 * dense_log OUT RANKS EVENTS [COPIES] writes a log that fills every chart with noise, which makes the largest page.
 * It holds its events COPIES times, which is much quicker to write than as many different ones.
 */
#include "base/scratch.h"
#include "formats/native/frame.h"
#include "formats/native/writer.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum { SECONDS = 256, FILES = 5000, TRACED_FILES = 16, MAPS = 5, COUNTERS = 60, CHART_ROWS = 400000 };
enum { FIRST_MAP = FILES + 1, TICKS = 1000000 };

static int64_t ranks;

static int64_t below(int64_t bound)
{
    return random() % bound;
}

static void fill_posix(void *row, int64_t number)
{
    struct lk_posix_row *use = row;
    use->process = use->rank = number % ranks;
    use->id = 1 + (uint64_t)(number % FILES);
    use->writes = use->size_write_1k_10k = 1 + below(1000);
    use->bytes_written = 4096 * use->writes;
    use->f_write_time = (double)below(use->id <= TRACED_FILES ? 100000 : 1000) / 1000;
}

static void fill_heatmap(void *row, int64_t number)
{
    int64_t rank = below(ranks);
    *(struct lk_heatmap_row *)row = (struct lk_heatmap_row){
        0, rank, rank, FIRST_MAP + number % MAPS, 1, SECONDS, below(SECONDS), random(), random()};
}

static void fill_trace(void *row, int64_t number)
{
    struct lk_trace_row *call = row;
    call->process = call->rank = number / 100 % ranks;
    call->start = (double)below(SECONDS * TICKS) / TICKS;
    call->end = call->start + 1. / 1024;
    call->id = 1 + (uint64_t)(number / 10 % TRACED_FILES);
    call->layer = below(3);
    call->operation = below(2);
    call->offset = 4096 * below(1 << 20);
    call->length = 4096;
}

static void fill_messages(void *row, int64_t number)
{
    *(struct lk_mpi_messages_row *)row =
        (struct lk_mpi_messages_row){0, number % ranks, number % ranks, 0, below(ranks), 1 + below(9999), random()};
}

static void fill_counters(void *row, int64_t number)
{
    struct lk_frame_counters_row *counter = row;
    counter->process = counter->rank = below(ranks);
    counter->frame = number / COUNTERS % 1024;
    counter->id = 1 + (uint64_t)(number % COUNTERS);
    counter->last = -1e-20 * (double)random();
}

static bool put_rows(struct lk_native_writer *writer, const struct lekha_table *table, int64_t count,
                     void (*fill)(void *, int64_t))
{
    struct lekha_batch batch = {.table = table};
    union lk_cell row[table->column_count];
    lk_row_clear(table, row);
    row[LK_COL_JOB].i = 0;
    bool is_well = true;
    for (int64_t number = 0; is_well && number < count; number++) {
        fill(row, number);
        is_well = lk_batch_add_row(&batch, row);
        if (batch.rows == 4096 || number == count - 1) {
            is_well = is_well && lk_native_put(writer, &batch) == LEKHA_OK;
            lk_batch_clear(&batch);
        }
    }
    lk_batch_free(&batch);
    return is_well;
}

static void fill_job(void *row, int64_t number)
{
    *(struct lk_jobs_row *)row = (struct lk_jobs_row){
        .job = number, .component = "dense", .run_time = SECONDS, .nprocs = ranks, .finalized = 1, .source = "lekha"};
}

static void fill_name(void *row, int64_t number)
{
    static char name[400];
    snprintf(name, sizeof name, number < FILES ? "/%0300d" : "heatmap:%d", (int)number);
    *(struct lk_names_row *)row = (struct lk_names_row){1 + (uint64_t)number, name};
}

static bool put_records(struct lk_output *output)
{
    struct lk_native_writer *writer = lk_native_begin(output, LK_CODEC_ZSTD, 0);
    return writer && put_rows(writer, LK_TABLE(jobs), 1, fill_job) &&
           put_rows(writer, LK_TABLE(names), FILES + MAPS, fill_name) &&
           put_rows(writer, LK_TABLE(posix), ranks + FILES, fill_posix) &&
           put_rows(writer, LK_TABLE(heatmap), MAPS * CHART_ROWS, fill_heatmap) &&
           put_rows(writer, LK_TABLE(mpi_messages), CHART_ROWS, fill_messages) &&
           put_rows(writer, LK_TABLE(frame_counters), CHART_ROWS, fill_counters) &&
           lk_native_end_part(writer) == LEKHA_OK;
}

static bool put_events(const struct lk_output *output, int64_t events, int copies)
{
    struct lk_output part = {.fd = lk_scratch_file(output->error), .path = output->path, .error = output->error};
    struct lk_native_writer *writer = lk_native_begin(&part, LK_CODEC_ZSTD, 0);
    bool is_well =
        writer && put_rows(writer, LK_TABLE(trace), events, fill_trace) && lk_native_end_part(writer) == LEKHA_OK;
    for (int copy = 0; is_well && copy < copies; copy++)
        for (off_t at = LK_FILE_HEADER_SIZE; is_well && (uint64_t)at < part.size;)
            is_well = sendfile(output->fd, part.fd, &at, part.size) > 0;
    return is_well;
}

int main(int argc, char **argv)
{
    static struct lk_error error;
    if (argc < 4 || (ranks = atoll(argv[2])) < 1)
        return 2;
    struct lk_output output = {.fd = open(argv[1], O_RDWR | O_CREAT | O_TRUNC, 0666), .path = argv[1], .error = &error};
    if (!put_records(&output) || !put_events(&output, atoll(argv[3]), argc > 4 ? atoi(argv[4]) : 1))
        return 1;
    output.size = 0;
    return lseek(output.fd, 0, SEEK_SET) != 0 || lk_native_join_parts(&output) != LEKHA_OK;
}
