/* Writes the log of a spool. The runtime starts it when the last process of a run ends, and a site's epilogue may. */
#include "base/heap.h"
#include "base/own_stack.h"
#include "base/system.h"
#include "base/time_namespace.h"
#include "launch/pack.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Each table's batch then takes the memory that the one before it has freed. */
enum { KEPT_BUFFER_MIB = 8, KEPT_HEAP_MIB = 16 };

/* The notices are in the log; the program's standard error gets only what is not. */
static void tell(const char *kind, const char *text)
{
    if (!kind)
        lk_say(text);
}

/* Else the spool or the log could take the place of a standard error that the program has closed. */
static void fill_standard_descriptors(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
}

/* `numbers` is WORLD:START:END:IS_FIRST. */
static enum lekha_status write_part(const char *spool, const char *path, char *numbers)
{
    uint64_t values[4];
    for (size_t i = 0; i < LK_COUNT_OF(values); i++)
        values[i] = strtoull(strsep(&numbers, ":") ?: "", NULL, 10);
    return lk_part_write(spool, &(struct lk_part_plan){values[0], (int64_t)values[1], (int64_t)values[2]}, values[3],
                         path);
}

static int run(int argc, char **argv)
{
    fill_standard_descriptors();
    lk_keep_freed_memory(KEPT_BUFFER_MIB, KEPT_HEAP_MIB);
    if (argc == 2 && *argv[1] != '-')
        return lk_pack(argv[1], tell) != LEKHA_OK;
    if (argc == 3 && strcmp(argv[2], "snapshot") == 0)
        return lk_pack_snapshot(argv[1], tell) != LEKHA_OK;
    /* The other forms are the steps of an MPI launch. */
    if (argc == 4 && strcmp(argv[2], "watch") == 0)
        return lk_pack_after_ranks(argv[1], (int)strtol(argv[3], NULL, 10), tell) != LEKHA_OK;
    if (argc == 5 && strcmp(argv[2], "part") == 0)
        return write_part(argv[1], argv[3], argv[4]) != LEKHA_OK;
    if (argc == 4 && strcmp(argv[2], "seal") == 0)
        return lk_parts_seal(argv[1], argv[3], tell) != LEKHA_OK;
    fputs("Usage: lekha-pack SPOOL\n"
          "Writes the log that the run asked for and removes its spool, unless the run is still going.\n",
          stderr);
    return 2;
}

int main(int argc, char **argv)
{
    lk_time_offsets_update();
    return lk_main_with_stack(run, argc, argv);
}
