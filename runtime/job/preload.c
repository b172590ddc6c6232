#include "job/preload.h"

#include <stdbool.h>
#include <string.h>

#define SEPARATORS " :"
#define LIBRARY_NAME "liblekha.so"
#define UP_8 "/../../../../../../../.."
#define UP_TO_ROOT UP_8 UP_8 UP_8 UP_8 UP_8
#define GLIBC_ONLY_PREFIX "$ORIGIN" UP_TO_ROOT

/* The first element of `list` that names the runtime, or NULL. */
static const char *find_element(const char *list, size_t *length)
{
    for (; list && *(list += strspn(list, SEPARATORS)); list += *length) {
        *length = strcspn(list, SEPARATORS);
        const char *slash = memrchr(list, '/', *length);
        if (strncmp(slash ? slash + 1 : list, LIBRARY_NAME, strlen(LIBRARY_NAME)) == 0)
            return list;
    }
    return NULL;
}

const char *lk_preload_find(const char *list, size_t *length)
{
    const char *element = find_element(list, length);
    if (!element || strncmp(element, GLIBC_ONLY_PREFIX, strlen(GLIBC_ONLY_PREFIX)) != 0)
        return element;
    *length -= strlen(GLIBC_ONLY_PREFIX);
    return element + strlen(GLIBC_ONLY_PREFIX);
}

const char *lk_preload_plain_path(const char *path)
{
    const char *climb = strstr(path, UP_TO_ROOT "/");
    return climb ? climb + strlen(UP_TO_ROOT) : path;
}

size_t lk_preload_size(const char *list, const char *library)
{
    return sizeof "LD_PRELOAD=" GLIBC_ONLY_PREFIX ":" + strlen(library) + strlen(list ?: "");
}

static char *write_library(char *end, const struct lk_preload *preload)
{
    return stpcpy(stpcpy(end, preload->form == LK_PRELOAD_GLIBC_ONLY ? GLIBC_ONLY_PREFIX : ""), preload->library);
}

char *lk_preload_write(char *entry, const char *list, const struct lk_preload *preload)
{
    size_t length;
    char *value = stpcpy(entry, "LD_PRELOAD="), *end = value;
    bool is_wanted = preload->form != LK_PRELOAD_NONE;
    const char *element = find_element(list, &length);
    if (!is_wanted && (!list || (element == list && !list[length])))
        return NULL;
    if (is_wanted && !element)
        end = stpcpy(write_library(end, preload), list ? ":" : "");
    for (; element; element = find_element(list, &length), is_wanted = false) {
        end = mempcpy(end, list, (size_t)(element - list));
        list = element + length;
        /* An element that is left out takes a separator with it. */
        if (is_wanted)
            end = write_library(end, preload);
        else if (*list)
            list++;
        else if (end > value)
            end--;
    }
    stpcpy(end, list ?: "");
    return entry;
}
