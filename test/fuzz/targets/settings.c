/* The config file, the variables and their patterns. An input is the file, then a name, then variables, between NULs.
 */
#include "job/settings.h"
#include "fuzz/fuzz.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MAX_VARIABLES = 64 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = memcpy(calloc(size + 2, 1), data, size), *name = text + strlen(text) + 1, config[64];
    char *variables[MAX_VARIABLES + 2] = {config}, **real_variables = environ;
    int fd = lk_fuzz_file(text, strlen(text)), count = 1;
    snprintf(config, sizeof config, "LEKHA_CONFIG=/proc/self/fd/%d", fd);
    for (char *at = name + strlen(name) + 1; at < text + size && count <= MAX_VARIABLES; at += strlen(at) + 1)
        variables[count++] = at;

    struct lk_settings *settings = calloc(1, sizeof *settings);
    environ = variables;
    lk_settings_load(settings);
    environ = real_variables;
    lk_settings_modules_for(settings, name);
    lk_settings_exclude_process(settings, name, (int64_t)size % 4 - 1);
    if (settings->dumps_config)
        lk_settings_dump(settings);
    free(settings);
    free(text);
    close(fd);
    return 0;
}
