/* Saying where a function is. Its name is looked up when the spool is read, which costs the program nothing. */
#include "base/system.h"
#include "core/loader/loaded_objects.h"
#include "modules/annotate/annotator.h"

#include <link.h>

enum { LONGEST_OFFSET = sizeof "+0x0123456789abcdef" };

static char *put_hex(char *out, uint64_t value)
{
    for (int shift = (63 - __builtin_clzll(value | 1)) / 4 * 4; shift >= 0; shift -= 4)
        *out++ = "0123456789abcdef"[value >> shift & 15];
    return out;
}

void lk_function_place(const void *address, char *text)
{
    const struct link_map *object = lk_object_holding((uintptr_t)address);
    const char *path = object && *object->l_name ? object->l_name : lk_process.image->texts;
    long length = *path == '/' ? 0 : LK_SYS(getcwd, text, PATH_MAX / 2);
    if (length > 0)
        text[length - 1] = '/';
    char *out = text + (length > 0 ? length : 0);
    out = mempcpy(out, path, strnlen(path, (size_t)(text + PATH_MAX - out) - LONGEST_OFFSET));
    *put_hex(stpcpy(out, "+0x"), (uintptr_t)address - (object ? object->l_addr : 0)) = '\0';
}

/* The build id needs a lock of the loader's, which the child of a fork may have inherited as held. */
void lk_define_function(struct lk_annotation call, struct lk_label *function, const void *address)
{
    struct lk_loaded object =
        lk_process.unforked->epoch == 1 ? lk_loaded_at((uintptr_t)address) : (struct lk_loaded){0};
    lk_define_region(call, function, NULL, object.build_id, 0);
}
