/*
 * libarchive, loaded on first use by the name that the build found, LK_LIBARCHIVE_SONAME. Linking it would load ten
 * more libraries, and double the time that a command takes on a small log.
 */
#ifndef LK_DATASET_INPUTS_LIBARCHIVE_H
#define LK_DATASET_INPUTS_LIBARCHIVE_H

#include <archive.h>
#include <archive_entry.h>

#define LK_LIBARCHIVE_FUNCTIONS(X) \
    X(read_new)                    \
    X(read_support_filter_all)     \
    X(read_support_format_tar)     \
    X(read_support_format_zip)     \
    X(read_support_format_raw)     \
    X(read_set_options)            \
    X(read_open_fd)                \
    X(read_next_header)            \
    X(read_data)                   \
    X(read_free)                   \
    X(format)                      \
    X(filter_count)                \
    X(error_string)                \
    X(entry_pathname)              \
    X(entry_filetype)              \
    X(entry_hardlink)              \
    X(entry_size)

#define LK_LIBARCHIVE_FIELD(name) __typeof__(archive_##name) *name;

struct lk_libarchive {
    LK_LIBARCHIVE_FUNCTIONS(LK_LIBARCHIVE_FIELD)
};

/* NULL if the library cannot be loaded. */
const struct lk_libarchive *lk_libarchive(void);

#endif
