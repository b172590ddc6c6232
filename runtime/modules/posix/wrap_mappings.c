/* Wrappers of the calls that map files into memory. Allocators call them while they start, for anonymous memory. */
#include "modules/posix/lookups.h"
#include "modules/posix/mappings.h"
#include "modules/posix/side_calls.h"
#include "modules/posix/uring.h"

#include <fcntl.h>
#include <sys/mman.h>

static void count_mapping(struct lk_call *call, void *address, size_t length, int protection, int flags, off_t offset)
{
    lk_posix_mapped(call, length);
    if (call->counted_in)
        lk_mapping_made(call->file, (uintptr_t)address, length, (flags & MAP_SHARED) && (protection & PROT_WRITE));
    else if (call->file == &lk_nameless_file)
        lk_uring_mapped(call->fd, offset);
}

#define LK_MAP(name)                                                                                 \
    LK_WRAPPER(void *, name, (void *address, size_t n, int protection, int flags, int fd, off_t at)) \
    {                                                                                                \
        struct lk_call call;                                                                         \
        if ((flags & MAP_FIXED) && lk_has_mappings())                                                \
            lk_mappings_end((uintptr_t)address, n);                                                  \
        if ((flags & MAP_ANONYMOUS) || !lk_call_begin(&call, fd, LK_META))                           \
            return LK_REAL(name)(address, n, protection, flags, fd, at);                             \
        uint64_t start = lk_call_mark(&call, LK_CALL_MAP);                                           \
        void *result = LK_REAL(name)(address, n, protection, flags, fd, at);                         \
        if (result != MAP_FAILED)                                                                    \
            count_mapping(&call, result, n, protection, flags, at);                                  \
        lk_system_call_end(start, 0);                                                                \
        return result;                                                                               \
    }

LK_MAP(mmap)
LK_MAP(mmap64)

LK_WRAPPER(int, munmap, (void *address, size_t n))
{
    if (lk_has_mappings())
        lk_mappings_end((uintptr_t)address, n);
    return LK_REAL(munmap)(address, n);
}

/* The last argument is there only with some flags, and libc ignores it otherwise. */
LK_WRAPPER(void *, mremap, (void *address, size_t old_n, size_t n, int flags, void *wanted))
{
    void *result = LK_LIBC(mremap)(address, old_n, n, flags, wanted);
    if (result != MAP_FAILED && old_n && lk_has_mappings())
        lk_mapping_moved((uintptr_t)address, (uintptr_t)result, n);
    return result;
}

/* Only MS_SYNC does any I/O. Without it, programs also call msync to learn whether an address is mapped. */
LK_WRAPPER(int, msync, (void *address, size_t n, int flags))
{
    struct lk_file *file = lk_has_mappings() ? lk_file_mapped_at((uintptr_t)address) : NULL;
    struct lk_call call = {.counted_in = file ? lk_posix_layer(file) : NULL, .file = file};
    uint64_t start = call.span.start = call.counted_in || (flags & MS_SYNC) ? lk_name_begin() : 0;
    lk_system_call_begin(
        lk_file_call_label(LK_CALL_SYNC, call.counted_in ? call.counted_in->name : 0, LEKHA_LAYER_POSIX), (uint64_t)-1,
        start);
    int result = LK_REAL(msync)(address, n, flags);
    if (call.counted_in)
        lk_posix_side_call(&call, LK_OTHER_SYNC);
    else
        lk_count_lookup(start, AT_FDCWD, NULL, LK_LOOKUP(syncs));
    lk_system_call_end(start, 0);
    return result;
}
