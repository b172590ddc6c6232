#include "modules/process/confinement.h"

#include "base/compat.h"
#include "base/system.h"
#include "core/lifetime/image.h"
#include "core/lifetime/packer.h"
#include "core/process.h"
#include "core/spool/spool_access.h"
#include "core/system/sandbox.h"

#include <errno.h>
#include <sys/prctl.h>

struct request {
    long number;
    const long *arguments;
    long (*real)(long number, const long *arguments);
};

/* First lets the modules record what they still hold. */
static void stop_recording(enum lk_sandbox_effect effect)
{
    if (lk_process.unforked->epoch) {
        bool were_optional = lk_sandbox_set_calls_optional(true);
        lk_recording_end(true);
        lk_sandbox_set_calls_optional(were_optional);
    }
    if (lk_process.has_joined && !lk_process.is_off)
        lk_image_note_sandbox(effect, 0);
    lk_recording_stop();
}

/* The child of a fork takes its room in the spool while it still can. Returns false in the child of a vfork. */
static bool prepare(void)
{
    if (lk_is_recording() && lk_is_vfork_child())
        return false;
    lk_spool_expect_restrictions();
    lk_packer_prepare_for_sandbox();
    return true;
}

static long install_filter(const struct request *request, const struct sock_fprog *program, unsigned long flags)
{
    /* Libraries pass NULL to learn what the kernel supports. */
    if (!program || !program->filter || !program->len || program->len > BPF_MAXINSNS)
        return request->real(request->number, request->arguments);
    enum lk_filter_scope scope = !prepare()                          ? LK_FILTER_VFORK_CHILD
                                 : flags & SECCOMP_FILTER_FLAG_TSYNC ? LK_FILTER_PROCESS
                                                                     : LK_FILTER_THREAD;
    struct lk_sandbox_change change = lk_sandbox_add_filter(program, scope);
    long result = request->real(request->number, request->arguments);
    int saved_errno = errno;
    /* A positive result is the listener's descriptor, or else the thread that could not be given the filter. */
    if (result < 0 || (result > 0 && !(flags & SECCOMP_FILTER_FLAG_NEW_LISTENER)))
        lk_sandbox_undo(&change);
    else if (scope != LK_FILTER_VFORK_CHILD && !lk_sandbox_allows_recording())
        stop_recording(LK_SANDBOX_STOPPED);
    errno = saved_errno;
    return result;
}

/* Strict mode takes the counter away too, so recording must stop beforehand. Under a filter the kernel refuses it. */
static long enter_strict_mode(const struct request *request)
{
    if (lk_sandbox_has_filters() || LK_SYS(prctl, PR_GET_SECCOMP) != SECCOMP_MODE_DISABLED)
        return request->real(request->number, request->arguments);
    prepare();
    stop_recording(LK_SANDBOX_STOPPED);
    struct lk_sandbox_change change = lk_sandbox_add_filter(NULL, LK_FILTER_THREAD);
    long result = request->real(request->number, request->arguments);
    if (result < 0)
        lk_sandbox_undo(&change);
    return result;
}

/* Without the counter even clock_gettime faults. Other architectures refuse both this call and the query. */
static long disable_counter(const struct request *request)
{
    int state;
    if (LK_SYS(prctl, PR_GET_TSC, &state) != -EINVAL) {
        prepare();
        stop_recording(LK_SANDBOX_NO_CLOCK);
    }
    return request->real(request->number, request->arguments);
}

long lk_confine(long number, const long *a, long (*real)(long number, const long *arguments))
{
    const struct request request = {number, a, real};
    int operation = (int)a[0];
    if (number == SYS_seccomp && operation == SECCOMP_SET_MODE_FILTER)
        return install_filter(&request, (const struct sock_fprog *)a[2], (unsigned)a[1]);
    if (number == SYS_seccomp && operation == SECCOMP_SET_MODE_STRICT && !(unsigned)a[1] && !a[2])
        return enter_strict_mode(&request);
    if (number == SYS_prctl && operation == PR_SET_SECCOMP && a[1] == SECCOMP_MODE_FILTER)
        return install_filter(&request, (const struct sock_fprog *)a[2], 0);
    if (number == SYS_prctl && operation == PR_SET_SECCOMP && a[1] == SECCOMP_MODE_STRICT)
        return enter_strict_mode(&request);
    if (number == SYS_prctl && operation == PR_SET_TSC && (int)a[1] == PR_TSC_SIGSEGV)
        return disable_counter(&request);
    return real(number, a);
}

static long real_prctl(long number __attribute__((unused)), const long *a)
{
    return LK_LIBC(prctl)((int)a[0], a[1], a[2], a[3], a[4]);
}

LK_WRAPPER(int, prctl, (int operation, long a, long b, long c, long d))
{
    return (int)lk_confine(SYS_prctl, (const long[]){operation, a, b, c, d}, real_prctl);
}
