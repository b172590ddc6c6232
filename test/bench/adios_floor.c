/* adios_floor OUT FRAMES TIMERS COUNTERS MESSAGES writes that many rows in all, with nothing but ADIOS. */
#include <adios.h>
#include <stdio.h>
#include <stdlib.h>

/* As lekha-to-adios has them. */
enum { ARRAYS = 3, WHOLE_BYTES = 48000000, BLOCK_BYTES = 12000000, BUFFER_MIB = 64 };

static int64_t group, file;

static int write_array(int array, long rows)
{
    static const char *const names[ARRAYS] = {"event_timestamps", "counter_values", "comm_timestamps"};
    static uint64_t block[WHOLE_BYTES / sizeof(uint64_t)], time;
    long columns = array < 2 ? 6 : 8, size = columns * (long)sizeof *block;
    long most = rows * size > WHOLE_BYTES ? BLOCK_BYTES / size : rows;
    int failed = 0;
    for (long first = 0; !failed && first < rows; first += most) {
        long count = rows - first < most ? rows - first : most;
        char shape[48], whole[48], offset[48];
        snprintf(shape, sizeof shape, "%ld,%ld", count, columns);
        snprintf(whole, sizeof whole, "%ld,%ld", rows, columns);
        snprintf(offset, sizeof offset, "%ld,0", first);
        for (long i = 1; i <= count; i++)
            block[i * columns - 1] = time++;
        int64_t variable = adios_define_var(group, names[array], "", adios_unsigned_long, shape, whole, offset);
        failed = adios_write_byid(file, variable, block);
    }
    return failed;
}

int main(int argc, char **argv)
{
    long frames = argc == 3 + ARRAYS ? strtol(argv[2], NULL, 10) : 0;
    adios_init_noxml(0);
    adios_set_max_buffer_size(BUFFER_MIB);
    adios_declare_group(&group, "TAU_metrics", "", adios_stat_default);
    adios_select_method(group, "POSIX", "quiet", "");
    int failed = frames < 1;
    for (long frame = 0; !failed && frame < frames; frame++) {
        uint64_t size;
        failed = adios_open(&file, "TAU_metrics", argv[1], frame ? "a" : "w", 0) ||
                 adios_group_size(file, (BUFFER_MIB - 1) << 20, &size);
        for (int array = 0; !failed && array < ARRAYS; array++)
            failed = write_array(array, strtol(argv[3 + array], NULL, 10) / frames);
        failed = failed || adios_close(file) || adios_delete_vardefs(group);
    }
    return failed || adios_finalize(0);
}
