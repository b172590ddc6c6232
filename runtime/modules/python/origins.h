/* Telling the user's Python code from installed packages and the standard library, by the names of its files. */
#ifndef LK_MODULES_PYTHON_ORIGINS_H
#define LK_MODULES_PYTHON_ORIGINS_H

#include <lekha/schema/sites.h>
#include <stdbool.h>

enum lekha_frame_origin lk_python_origin(const char *file, const char *function);

/* Whether a frame is one of the many through which an import passes. Tracebacks leave them out too. */
bool lk_python_is_import_machinery(const char *file);

#endif
