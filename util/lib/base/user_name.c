#include "base/user_name.h"

#include "base/map.h"

#include <pthread.h>
#include <pwd.h>
#include <string.h>

enum { ENTRY_CAPACITY = 16384 };

static char *look_up(uid_t uid)
{
    char room[ENTRY_CAPACITY];
    struct passwd entry, *found = NULL;
    getpwuid_r(uid, &entry, room, sizeof room, &found);
    return found ? strdup(found->pw_name) : NULL;
}

const char *lk_user_name(int64_t uid)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct lk_map names; /* char *, by uid. */
    if (uid < 0 || uid >= UINT32_MAX)
        return NULL;
    pthread_mutex_lock(&lock);
    size_t known = names.keys.count;
    char **entry = LK_MAP_ENTRY(names, char *, (uint64_t)uid);
    if (entry && names.keys.count > known)
        *entry = look_up((uid_t)uid);
    const char *name = entry ? *entry : NULL;
    pthread_mutex_unlock(&lock);
    return name;
}
