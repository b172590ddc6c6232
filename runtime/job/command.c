#include "job/command.h"

#include "base/system.h"
#include "job/secrets.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/param.h>

#define ELLIPSIS "..."

/* `size` counts the bytes that were copied into `words`, with their NULs. */
static void set_length(struct lk_command *command, size_t size)
{
    command->is_cut = size == sizeof command->words - 1;
    command->length = size - (size && (command->is_cut || !command->words[size - 1]));
    command->words[command->length] = '\0';
}

void lk_command_read(struct lk_command *command)
{
    long length = LK_SYS(readlinkat, AT_FDCWD, "/proc/self/exe", command->executable, sizeof command->executable - 1);
    command->executable[MAX(length, 0)] = '\0';
    /* A container or a chroot may lack /proc. */
    if (length < 0)
        strncat(command->executable, (const char *)getauxval(AT_EXECFN) ?: "", sizeof command->executable - 1);
    length = lk_read_text("/proc/self/cmdline", command->words, sizeof command->words);
    if (length < 0)
        length = stpncpy(command->words, program_invocation_name, sizeof command->words - 1) - command->words;
    set_length(command, (size_t)length);
}

void lk_command_from_words(struct lk_command *command, char *const *words)
{
    size_t size = 0;
    for (; *words && size < sizeof command->words - 1; words++) {
        size_t taken = MIN(strlen(*words) + 1, sizeof command->words - 1 - size);
        memcpy(command->words + size, *words, taken);
        size += taken;
    }
    *command->executable = '\0';
    set_length(command, size);
}

void lk_command_join(struct lk_command *command)
{
    command->length = lk_mask_secrets(command->words, command->length, sizeof command->words, command->is_cut);
    /* A mask may be longer than its secret, and push the end of the line out of the buffer. */
    if (command->is_cut || command->length == sizeof command->words - 1) {
        char *end = command->words + MIN(command->length, sizeof command->words - sizeof ELLIPSIS);
        command->length = (size_t)(stpcpy(end, ELLIPSIS) - command->words);
    }
    for (size_t i = 0; i < command->length; i++)
        command->words[i] = command->words[i] ?: ' ';
}
