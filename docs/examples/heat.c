/* Heat spreads over a plate, which is saved every 50 steps. maint/demo and docs/getting-started.md profile this. */
#include <err.h>
#include <fcntl.h>
#include <unistd.h>

#ifndef CELLS_PER_WRITE
#define CELLS_PER_WRITE 4
#endif

enum { SIDE = 512, CELLS = SIDE * SIDE, STEPS = 200 };
static double plate[CELLS];

static void checkpoint(void)
{
    int file = open("plate.dat", O_WRONLY | O_CREAT, 0644);
    for (int cell = 0; cell < CELLS; cell += CELLS_PER_WRITE)
        if (write(file, &plate[cell], CELLS_PER_WRITE * sizeof *plate) < 0)
            err(1, "plate.dat");
    close(file);
}

int main(void)
{
    for (int cell = 0; cell < SIDE; cell++)
        plate[cell] = 100;
    for (int step = 1; step <= STEPS; step++) {
        for (int cell = SIDE; cell < CELLS - SIDE; cell++)
            plate[cell] += (plate[cell - SIDE] + plate[cell + SIDE] - 2 * plate[cell]) / 4;
        if (step % 50 == 0)
            checkpoint();
    }
    return 0;
}
