/* Writes the file `ran`, and then executes its argument, if there is one. It is built for other C libraries too. */
#include <fcntl.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (write(open("ran", O_WRONLY | O_CREAT | O_APPEND, 0666), "0123456789", 10) != 10)
        return 1;
    return argc > 1 ? execv(argv[1], argv + 1) : 0;
}
