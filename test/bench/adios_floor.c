/* Writes whole millions of rows of events to floor.bp, with nothing but ADIOS, in the blocks of lekha-to-adios. */
#include <adios.h>
#include <stdio.h>
#include <stdlib.h>

enum { BLOCK_ROWS = 1000000, COLUMNS = 6 };

int main(int argc, char **argv)
{
    static uint64_t block[BLOCK_ROWS][COLUMNS];
    long rows = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    int64_t group, file;
    adios_init_noxml(0);
    adios_set_max_buffer_size(64);
    adios_declare_group(&group, "TAU_metrics", "", adios_stat_default);
    adios_select_method(group, "POSIX", "quiet", "");
    int failed = adios_open(&file, "TAU_metrics", "floor.bp", "w", 0);
    for (long first = 0; !failed && first < rows; first += BLOCK_ROWS) {
        char shape[48], whole[48], offset[48];
        snprintf(shape, sizeof shape, "%d,%d", BLOCK_ROWS, COLUMNS);
        snprintf(whole, sizeof whole, "%ld,%d", rows, COLUMNS);
        snprintf(offset, sizeof offset, "%ld,0", first);
        for (long i = 0; i < BLOCK_ROWS; i++)
            block[i][COLUMNS - 1] = (uint64_t)(first + i);
        int64_t events = adios_define_var(group, "event_timestamps", "", adios_unsigned_long, shape, whole, offset);
        failed = adios_write_byid(file, events, block);
    }
    return failed || adios_close(file) || adios_finalize(0);
}
