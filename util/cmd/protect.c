/* Keeps an output from replacing an input or a log. This is not in cli.c, because it links every reader. */
#include "cmd/cli.h"
#include "dataset/inputs.h"
#include "formats/index_file.h"
#include "formats/readers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool lies_below(const char *path, const char *folder)
{
    char *inner = realpath(path, NULL), *outer = realpath(folder, NULL);
    size_t length = outer && outer[1] ? strlen(outer) : 0;
    bool is_below = inner && outer && strncmp(inner, outer, length) == 0 && inner[length] == '/';
    free(inner);
    free(outer);
    return is_below;
}

void lk_cli_protect_input(const char *output, const char *input)
{
    struct stat out, in;
    if (stat(output, &out) || (strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &in) : stat(input, &in)))
        return;
    if (S_ISREG(out.st_mode) && out.st_dev == in.st_dev && out.st_ino == in.st_ino)
        lk_cli_wrong_usage("the output %s would overwrite the input %s", output, input);
    if (S_ISREG(out.st_mode) && S_ISDIR(in.st_mode) && lies_below(output, input) && lk_may_hold_logs(output))
        lk_cli_wrong_usage("the output %s would overwrite a part of the input %s", output, input);
}

void lk_cli_protect_logs(const char *output)
{
    struct stat status;
    if (!output || strcmp(output, "-") == 0 || stat(output, &status) || !S_ISREG(status.st_mode))
        return;
    struct lekha_log *log = lk_log_new(output, -1);
    lk_cli_require_memory(log);
    const char *kind = lk_log_inspect(log) != LEKHA_OK ? NULL
                       : lk_reader_for(log)            ? "a log"
                       : lk_is_index(log->fd)          ? "an index"
                                                       : NULL;
    lekha_close(log);
    if (kind)
        lk_cli_wrong_usage("the output %s is %s, and would be overwritten; name another file to write", output, kind);
}
