/* Wrappers of file locks, and of the syncs of whole file systems. Those of fcntl are in wrap_descriptors.c. */
#include "modules/posix/lookups.h"
#include "modules/posix/side_calls.h"

#include <fcntl.h>

LK_SIDE_CALL(int, flock, (int fd, int operation), (fd, operation), LK_CALL_LOCK, LK_LOCK_CALL)
LK_SIDE_CALL(int, lockf, (int fd, int command, off_t n), (fd, command, n), LK_CALL_LOCK, LK_LOCK_CALL)
LK_SIDE_CALL(int, lockf64, (int fd, int command, off_t n), (fd, command, n), LK_CALL_LOCK, LK_LOCK_CALL)
LK_SIDE_CALL(int, syncfs, (int fd), (fd), LK_CALL_SYNC, LK_OTHER_SYNC)

LK_WRAPPER(void, sync, (void))
{
    uint64_t start = lk_name_begin();
    lk_system_call_begin(lk_file_call_label(LK_CALL_SYNC, 0, LEKHA_LAYER_POSIX), (uint64_t)-1, start);
    LK_REAL(sync)();
    lk_count_lookup(start, AT_FDCWD, NULL, LK_LOOKUP(syncs));
    lk_system_call_end(start, 0);
}
