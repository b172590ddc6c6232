/*
 * dense_log OUT RANKS EVENTS [COPIES] writes a log that fills every chart with noise, which makes the largest page.
 * It holds its events COPIES times, which is much quicker to write than as many different ones.
 */
#include "log_maker.h"

enum { SECONDS = 256, FILES = 50000, TRACED_FILES = 16, MAPS = 5, COUNTERS = 60, CHART_ROWS = 400000 };
enum { FIRST_MAP = FILES + 1, TICKS = 1000000, STACKS = 5000, SAMPLES = 2048 };

static struct log_maker maker;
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

static void fill_activity(void *row, int64_t number)
{
    int64_t rank = below(ranks), first = number % (SAMPLES / LEKHA_ACTIVITY_SAMPLES) * LEKHA_ACTIVITY_SAMPLES;
    int64_t is_io = random(), is_write = random();
    double step = (double)SECONDS / SAMPLES;
    *(struct lk_activity_row *)row = (struct lk_activity_row){0,
                                                              rank,
                                                              rank,
                                                              (double)first * step,
                                                              step,
                                                              .writing = is_io & is_write,
                                                              .reading = is_io & ~is_write,
                                                              .mpi = ~is_io & random()};
}

/* Frames and sites borrow the names of files. */
static void fill_frames(void *row, int64_t number)
{
    struct lk_stack_frames_row *frame = row;
    frame->process = frame->rank = 0;
    frame->stack = frame->function = 1 + (uint64_t)number;
    frame->caller = frame->stack / 2;
    frame->origin = LEKHA_FRAME_OF_USER;
}

static void fill_sites(void *row, int64_t number)
{
    struct lk_site_calls_row *site = row;
    site->process = site->rank = number % ranks;
    site->site = site->stack = 1 + (uint64_t)below(STACKS);
    site->operation = LEKHA_SITE_WRITE;
    site->id = 1 + (uint64_t)below(FILES);
    site->calls = 1;
    site->time = (double)below(1000) / 1000;
}

static void add_rows(const struct lekha_table *table, int64_t count, void (*fill)(void *, int64_t))
{
    union lk_cell row[table->column_count];
    lk_row_clear(table, row);
    row[LK_COL_JOB].i = 0;
    for (int64_t number = 0; number < count; number++) {
        fill(row, number);
        maker_add(&maker, table, row);
    }
}

static void add_records(void)
{
    MAKER_ADD(&maker, jobs, .component = "dense", .run_time = SECONDS, .nprocs = ranks, .finalized = 1,
              .source = "lekha");
    for (int number = 0; number < FILES + MAPS; number++) {
        char name[40];
        if (number < FILES)
            snprintf(name, sizeof name, "/scratch/%d/%d", number % 100, number);
        else
            snprintf(name, sizeof name, "heatmap:%d", number);
        maker_add_name(&maker, 1 + (uint64_t)number, name);
    }
    add_rows(LK_TABLE(posix), ranks + FILES, fill_posix);
    add_rows(LK_TABLE(heatmap), MAPS * CHART_ROWS, fill_heatmap);
    add_rows(LK_TABLE(activity), CHART_ROWS / 10, fill_activity);
    add_rows(LK_TABLE(stack_frames), STACKS, fill_frames);
    add_rows(LK_TABLE(site_calls), CHART_ROWS / 10, fill_sites);
    add_rows(LK_TABLE(mpi_messages), CHART_ROWS, fill_messages);
    add_rows(LK_TABLE(frame_counters), CHART_ROWS, fill_counters);
}

int main(int argc, char **argv)
{
    if (argc < 4 || (ranks = atoll(argv[2])) < 1)
        return 2;
    int log = open(argv[1], O_RDWR | O_CREAT | O_TRUNC, 0666);
    maker_open(&maker, "part", 0);
    add_records();
    maker_close(&maker, lk_native_end_part);
    maker_append_part(&maker, log, "part");

    maker_open(&maker, "part", 0);
    add_rows(LK_TABLE(trace), atoll(argv[3]), fill_trace);
    maker_close(&maker, lk_native_end_part);
    for (int copies = argc > 4 ? atoi(argv[4]) : 1; copies > 0; copies--)
        maker_append_part(&maker, log, "part");
    unlink("part");
    maker_join_parts(&maker, log, argv[1]);
    return 0;
}
