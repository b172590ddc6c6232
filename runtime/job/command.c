#include "job/command.h"

#include "base/system.h"

#include <string.h>
#include <sys/param.h>

void lk_command_read(struct lk_command *command)
{
    long length = LK_SYS(readlinkat, AT_FDCWD, "/proc/self/exe", command->executable, sizeof command->executable - 1);
    command->executable[MAX(length, 0)] = '\0';
    length = lk_read_text("/proc/self/cmdline", command->words, sizeof command->words);
    command->length = (size_t)MAX(length - 1, 0);
    if (length == sizeof command->words - 1)
        stpcpy(command->words + command->length - strlen("..."), "...");
}

void lk_command_join(struct lk_command *command)
{
    for (size_t i = 0; i < command->length; i++)
        command->words[i] = command->words[i] ?: ' ';
}
