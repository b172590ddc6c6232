#include "modules/python/origins.h"

#include "format/prefix.h"

#include <string.h>

/* Whether the first `length` bytes of `word` are among words that each have a space after them. */
static bool is_among(const char *word, size_t length, const char *words)
{
    for (; *words; words = strchr(words, ' ') + 1)
        if (strncmp(words, word, length) == 0 && words[length] == ' ')
            return true;
    return false;
}

/* Text that was typed in is the user's. So is that of `python -c`, but for the methods that dataclasses generate. */
static bool is_typed_in(const char *file, const char *function)
{
    if (strcmp(file, "<string>") == 0)
        return !lk_starts_with(function, "__");
    return is_among(file, strcspn(file, "->"), "<stdin <console <ipython <python ");
}

/* As lib/python3.11/, lib64/python3.13t/ and lib/python311.zip/ are. `folder` is what follows a slash. */
static bool is_standard_library(const char *folder)
{
    folder += lk_starts_with(folder, "lib/")     ? strlen("lib/")
              : lk_starts_with(folder, "lib64/") ? strlen("lib64/")
                                                 : strlen(folder);
    if (!lk_starts_with(folder, "python3"))
        return false;
    folder += strlen("python");
    folder += strspn(folder, "0123456789.t");
    return *folder == '/' || lk_starts_with(folder, "zip/");
}

/* What pip writes for a package's command only calls the package. */
static bool is_entry_point(const char *file, const char *function)
{
    const char *name = strrchr(file, '/');
    return name && name - file >= 4 && lk_starts_with(name - 4, "/bin/") && !strchr(name, '.') &&
           strcmp(function, "<module>") == 0;
}

enum lekha_frame_origin lk_python_origin(const char *file, const char *function)
{
    if (*file == '<')
        return is_typed_in(file, function) ? LEKHA_FRAME_OF_USER : LEKHA_FRAME_OF_RUNTIME;
    enum lekha_frame_origin origin = is_entry_point(file, function) ? LEKHA_FRAME_OF_PACKAGE : LEKHA_FRAME_OF_USER;
    for (const char *folder = file; (folder = strchr(folder, '/'));) {
        folder++;
        if (lk_starts_with(folder, "site-packages/") || lk_starts_with(folder, "dist-packages/")) {
            const char *package = strchr(folder, '/') + 1;
            bool is_binding =
                is_among(package, strcspn(package, "/-."), "h5py mpi4py netCDF4 h5netcdf pnetcdf adios2 lekha ");
            return is_binding ? LEKHA_FRAME_OF_RUNTIME : LEKHA_FRAME_OF_PACKAGE;
        }
        if (*folder == 'l' && (is_standard_library(folder) || lk_starts_with(folder, "lib/lekha/")))
            origin = LEKHA_FRAME_OF_RUNTIME;
    }
    return origin;
}

bool lk_python_is_import_machinery(const char *file)
{
    return lk_starts_with(file, "<frozen importlib._bootstrap");
}
