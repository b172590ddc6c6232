/* repeat_log SEED FOLDER FIRST END writes the logs that the seed's task would leave if run with those numbers. */
#include "seed.h"

static struct seed seed;
static struct log_maker maker;

static void write_copy(const char *folder, int number)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%d", folder, number);
    maker_open(&maker, path, seed.log->ticks_per_second);
    for (const struct lekha_batch *batch = seed.tables; batch < seed.tables + LK_TABLE_COUNT; batch++) {
        union lk_cell row[batch->table->column_count];
        for (size_t i = 0; i < batch->rows; i++) {
            lk_batch_get_row(batch, i, row);
            if (batch->table == LK_TABLE(jobs)) {
                struct lk_jobs_row *job = (struct lk_jobs_row *)row;
                job->run = lk_key_pair(job->run, (uint64_t)number);
                job->job_id += number;
                job->start_sec += number;
                job->end_sec += number;
            }
            seed_add(&seed, &maker, batch->table, row, number);
        }
    }
    maker_close(&maker, lk_native_end);
}

int main(int argc, char **argv)
{
    if (argc != 5 || !seed_load(&seed, argv[1]))
        return 1;
    for (int number = atoi(argv[3]); number < atoi(argv[4]); number++)
        write_copy(argv[2], number);
    return 0;
}
