/* A library whose constructor registers exit handlers before the runtime's does. Each writes its letter to `handlers`.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

int register_for_process(void (*handler)(void *), void *argument, void *library) __asm__("__cxa_atexit");

static void note(void *letter)
{
    if (write(open("handlers", O_WRONLY | O_CREAT | O_APPEND, 0644), letter, 1) != 1)
        abort();
}

static void note_with_status(int status __attribute__((unused)), void *letter)
{
    note(letter);
}

static void note_quickly(void)
{
    note("q");
}

__attribute__((constructor)) static void start(void)
{
    register_for_process(note, "a", NULL);
    on_exit(note_with_status, "o");
    at_quick_exit(note_quickly);
}
