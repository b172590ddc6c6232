#include "base/scratch.h"

#include "base/temp_cleanup.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char spare_folder[PATH_MAX];

void lk_scratch_allow_beside(const char *path)
{
    snprintf(spare_folder, sizeof spare_folder, "%.*s.", lk_folder_length(path), path);
}

/* Fills in the template of a scratch name, and returns its folder. */
static const char *name_scratch(char path[PATH_MAX])
{
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : P_tmpdir;
    if (*spare_folder && access(folder, W_OK | X_OK))
        folder = spare_folder;
    snprintf(path, PATH_MAX, "%.4000s/lekha-scratch-XXXXXX", folder);
    return folder;
}

char *lk_scratch_folder(struct lk_error *error)
{
    char *path = malloc(PATH_MAX);
    const char *folder = path ? name_scratch(path) : "memory";
    if (path && mkdtemp(path)) {
        lk_temp_register(path);
        return path;
    }
    lk_fail(error, LEKHA_IO_ERROR, "cannot make a scratch folder in %s (set TMPDIR): %m", folder);
    free(path);
    return NULL;
}

int lk_scratch_file(struct lk_error *error)
{
    char path[PATH_MAX];
    const char *folder = name_scratch(path);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        lk_fail(error, LEKHA_IO_ERROR, "cannot make a scratch file in %s (set TMPDIR): %m", folder);
    else
        unlink(path);
    return fd;
}
