/* Prints the bytes that each process wrote to each file through system calls. */
#include <inttypes.h>
#include <lekha/log.h>
#include <stdio.h>

static enum lekha_status print_rows(struct lekha_log *log)
{
    const struct lekha_table *posix = lekha_table_find("posix");
    struct lekha_scan *scan = lekha_scan_open(log, posix);
    for (const struct lekha_batch *batch; (batch = lekha_scan_next(scan));) {
        const uint64_t *ids = lekha_batch_u64(batch, lekha_column_find(posix, "id"));
        const int64_t *bytes = lekha_batch_i64(batch, lekha_column_find(posix, "bytes_written"));
        for (size_t row = 0; row < lekha_batch_rows(batch); row++) {
            const char *name = lekha_name(log, ids[row]);
            printf("%" PRId64 " %s\n", bytes[row], name ? name : "?");
        }
    }
    return lekha_scan_close(scan);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    struct lekha_log *log;
    int status = 0;
    if (lekha_open(argv[1], &log) != LEKHA_OK || print_rows(log) != LEKHA_OK) {
        fprintf(stderr, "%s\n", lekha_message(log));
        status = 1;
    }
    for (size_t i = 0; log && lekha_damage(log, i); i++) {
        fprintf(stderr, "%s\n", lekha_damage(log, i));
        status = 3;
    }
    lekha_close(log);
    return status;
}
