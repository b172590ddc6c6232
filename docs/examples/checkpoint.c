/* Saves a large field and many small records, for docs/call-sites.md. */
#include <fcntl.h>
#include <unistd.h>

static char field[8 << 20];

static int save(int fd, size_t size)
{
    return write(fd, field, size) < 0;
}

int main(void)
{
    int state = open("state.dat", O_WRONLY | O_CREAT, 0644), history = open("history.dat", O_WRONLY | O_CREAT, 0644);
    int failed = save(state, sizeof field);
    for (int step = 0; step < 20000; step++)
        failed |= save(history, 16);
    return failed | fsync(state);
}
