/* Preloaded, this tells a program that it runs as some other user. */
#include <unistd.h>

uid_t geteuid(void)
{
    return getuid() + 1;
}
