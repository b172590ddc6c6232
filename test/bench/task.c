/* One task of a large workflow: reads a common file, writes three of its own and a line of text. Usage: task NUMBER */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    static char block[4096];
    char name[64];
    int fd = open("common.dat", O_RDONLY);
    if (argc != 2 || read(fd, block, sizeof block) != sizeof block || close(fd))
        return 1;
    for (int part = 0; part < 3; part++) {
        snprintf(name, sizeof name, "result-%s-%d.dat", argv[1], part);
        fd = open(name, O_WRONLY | O_CREAT, 0600);
        for (int i = 0; i < 4; i++)
            if (write(fd, block, sizeof block) != sizeof block)
                return 1;
        if (close(fd) || unlink(name))
            return 1;
    }
    FILE *text = fopen("status.txt", "w");
    return !text || fprintf(text, "task %s is done\n", argv[1]) < 0 || fclose(text);
}
