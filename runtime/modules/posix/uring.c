#include "modules/posix/uring.h"

#include "base/system.h"
#include "core/files/paths.h"
#include "core/hooks.h"
#include "core/system/private_descriptors.h"
#include "core/system/sandbox.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>

enum { IO_URING_ENTER = 426, REGISTERED_RING = 1 << 4, LAST_RING_NUMBER = 15, OFFSET_OF_ENTRIES = 0x10000000 };

static bool has_liburing_ring;
static __thread bool is_in_liburing __attribute__((tls_model("initial-exec")));

void lk_uring_unseen(void)
{
    static struct lk_spool_image *told;
    if (!is_in_liburing && lk_is_recording() &&
        __atomic_exchange_n(&told, lk_process.image, __ATOMIC_RELAXED) != lk_process.image)
        lk_spool_notice("unseen",
                        "the program uses io_uring in a way that lekha cannot follow; that I/O is not counted");
}

void lk_uring_mapped(int fd, int64_t offset)
{
    struct lk_recorder *recorder = offset == OFFSET_OF_ENTRIES ? lk_enter() : NULL;
    if (!recorder)
        return;
    bool is_ring = !lk_descriptor_path(fd, recorder->name) && strstr(recorder->name, "[io_uring]");
    lk_leave(recorder);
    if (is_ring)
        lk_uring_unseen();
}

void lk_uring_set_up(void)
{
    lk_note_shared_descriptor_table();
    lk_uring_unseen();
}

bool lk_liburing_enter(void)
{
    bool was_inside = is_in_liburing;
    lk_note_shared_descriptor_table();
    LK_STORE_RELAXED(has_liburing_ring, true);
    is_in_liburing = true;
    return was_inside;
}

void lk_liburing_leave(bool was_inside)
{
    is_in_liburing = was_inside;
}

/*
 * A statically linked liburing makes its system calls inline, and the kernel does not count its bytes either. But from
 * Linux 5.18 on, asking for a registered ring that is not there gives EBADF only in a thread that has used io_uring,
 * and else EINVAL. Earlier kernels give EINVAL to all. Under a seccomp filter, asking might be fatal.
 */
static void look_for_rings(void)
{
    if (!LK_LOAD_RELAXED(has_liburing_ring) && lk_files_met() && !lk_sandbox_has_filters() &&
        LK_SYS(prctl, PR_GET_SECCOMP) == 0 &&
        lk_system_call(IO_URING_ENTER, LAST_RING_NUMBER, 0, 0, REGISTERED_RING, 0, 0) == -EBADF)
        lk_uring_unseen();
}

LK_HOOKS = {.thread_ends = look_for_rings, .process_exits = look_for_rings};
