/* HDF5 is told that all text is UTF-8, which file names need not be. */
#include "base/utf8.h"
#include "export/hdf5/objects.h"

#include <stdio.h>
#include <string.h>

/* The number of bytes before the first stray one, or before the end. */
static size_t valid_length(const char *text)
{
    const unsigned char *at = (const unsigned char *)text;
    unsigned code;
    for (int length; *at && (length = *at < 0x80 ? 1 : lk_utf8_decode(at, &code));)
        at += length;
    return (size_t)((const char *)at - text);
}

const char *lk_h5_utf8(struct lk_h5 *h5, struct lk_arena *arena, const char *text)
{
    if (!text[valid_length(text)])
        return text;
    char *copy = lk_arena_alloc(arena, 4 * strlen(text) + 1), *end = copy;
    if (!copy) {
        lk_h5_require(h5, false);
        return "";
    }
    while (*text) {
        size_t length = valid_length(text);
        end = mempcpy(end, text, length);
        text += length;
        if (*text)
            end += sprintf(end, "\\x%02x", (unsigned char)*text++);
    }
    *end = '\0';
    return copy;
}
