/* Reads every table of a log and does nothing with it: the floor for any report. */
#include "dataset/inputs.h"

int main(int argc, char **argv)
{
    struct lekha_log *log = NULL;
    enum lekha_status status = argc == 2 ? lk_open_with(argv[1], (struct lk_read_options){0}, &log) : LEKHA_INVALID;
    for (size_t i = 0; status == LEKHA_OK && lekha_table_at(i); i++) {
        struct lekha_scan *scan = lekha_scan_open(log, lekha_table_at(i));
        while (lekha_scan_next(scan))
            continue;
        status = lekha_scan_close(scan);
    }
    lekha_close(log);
    return status != LEKHA_OK;
}
