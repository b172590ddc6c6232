#include "core/files/offsets.h"

#include "base/system.h"

#include <unistd.h>

int64_t lk_offset_from_kernel(struct lk_description *description, int fd, int64_t moved)
{
    uint32_t lending = LK_LOAD_RELAXED(lk_descriptors.lending);
    bool has_children = LK_LOAD_RELAXED(lk_descriptors.children);
    int64_t end = LK_LOAD_RELAXED(description->file->is_regular) ? LK_SYS(lseek, fd, 0, SEEK_CUR) : -1;
    if (end < moved)
        return __atomic_fetch_add(&description->offset, moved, __ATOMIC_RELAXED);
    LK_STORE_RELAXED(description->offset, end);
    if (!has_children)
        LK_STORE_RELAXED(description->lending, lending);
    return end - moved;
}

int64_t lk_descriptor_size(int fd)
{
    struct stat status;
    return LK_SYS(fstat, fd, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : -1;
}
