#include "core/system/sandbox.h"

#include "base/system.h"
#include "core/lifetime/image.h"
#include "core/process.h"
#include "core/system/bpf.h"

#include <link.h>
#include <linux/audit.h>
#include <linux/futex.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

/* The kernel allows a thread this many instructions in all. */
enum { CODE_CAPACITY = 32768, MAX_FILTERS = 64, CALL_COUNTERS = 16, DIGITS_PER_STEP = 2 * sizeof(struct sock_filter) };

/* The first filter has no code, and so forbids everything. It stands for strict mode, and for one that does not fit. */
#define FORBID_ALL ((lk_filter_set)1)

static const char hex_digits[] = "0123456789abcdef";

static struct {
    bool has_read_variable;
    lk_filter_set of_process;    /* These bind every thread. */
    lk_filter_set of_any_thread; /* A thread that is new to us may have inherited any of these. */
    uint32_t filter_count, code_used;
    struct filter {
        uint32_t start, length;
    } filters[MAX_FILTERS];
    /* The calls under way, counted in several cache lines so that threads seldom share one. */
    struct __attribute__((aligned(64))) {
        int count;
    } calls[CALL_COUNTERS];
    struct sock_filter code[CODE_CAPACITY];
} sandbox LK_LARGE;

static __thread struct {
    bool is_known, are_calls_optional;
    lk_filter_set own, of_vfork_child;
    lk_filter_set not_yet_installed;
} thread;

extern const ElfW(Ehdr) own_header __asm__("__ehdr_start") __attribute__((visibility("hidden")));

/* Room for a filter's code, or NULL. */
static struct sock_filter *reserve_code(size_t length)
{
    uint32_t start = __atomic_load_n(&sandbox.code_used, __ATOMIC_RELAXED);
    do
        if (length > CODE_CAPACITY - start)
            return NULL;
    while (!__atomic_compare_exchange_n(&sandbox.code_used, &start, start + (uint32_t)length, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED));
    return sandbox.code + start;
}

static lk_filter_set publish_filter(const struct sock_filter *code, size_t length)
{
    uint32_t index = code ? __atomic_add_fetch(&sandbox.filter_count, 1, __ATOMIC_RELAXED) : MAX_FILTERS;
    if (index >= MAX_FILTERS)
        return FORBID_ALL;
    sandbox.filters[index].start = (uint32_t)(code - sandbox.code);
    __atomic_store_n(&sandbox.filters[index].length, (uint32_t)length, __ATOMIC_RELEASE);
    return (lk_filter_set)1 << index;
}

/* Many threads may each install the same filter, which is kept once. */
static lk_filter_set copy_filter(const struct sock_fprog *program)
{
    size_t size = program->len * sizeof *program->filter;
    for (int i = 1; i < MAX_FILTERS; i++)
        if (__atomic_load_n(&sandbox.filters[i].length, __ATOMIC_ACQUIRE) == program->len &&
            memcmp(sandbox.code + sandbox.filters[i].start, program->filter, size) == 0)
            return (lk_filter_set)1 << i;
    struct sock_filter *code = reserve_code(program->len);
    return publish_filter(code ? memcpy(code, program->filter, size) : NULL, program->len);
}

/* The variable holds the bytes of each filter in hexadecimal, and a comma after each filter. */
static lk_filter_set parse_filters(const char *text)
{
    lk_filter_set set = 0;
    for (size_t digits; text[digits = strspn(text, hex_digits)] == ','; text += digits + 1) {
        size_t length = digits / DIGITS_PER_STEP;
        struct sock_filter *code = reserve_code(length);
        for (size_t i = 0; code && i < length * sizeof *code; i++)
            ((unsigned char *)code)[i] = (unsigned char)((strchr(hex_digits, text[2 * i]) - hex_digits) << 4 |
                                                         (strchr(hex_digits, text[2 * i + 1]) - hex_digits));
        set |= publish_filter(code, length);
    }
    return set;
}

static __attribute__((noinline)) void meet_thread(void)
{
    if (!__atomic_load_n(&sandbox.has_read_variable, __ATOMIC_ACQUIRE)) {
        if (!environ) /* libc has not started yet. */
            return;
        __atomic_fetch_or(&sandbox.of_process, parse_filters(lk_variable(LK_SANDBOX_VARIABLE) ?: ""), __ATOMIC_SEQ_CST);
        __atomic_store_n(&sandbox.has_read_variable, true, __ATOMIC_RELEASE);
    }
    thread.own |= __atomic_load_n(&sandbox.of_any_thread, __ATOMIC_ACQUIRE);
    thread.is_known = true;
}

static lk_filter_set filters_in_force(void)
{
    if (LK_UNLIKELY(!thread.is_known))
        meet_thread();
    return (__atomic_load_n(&sandbox.of_process, __ATOMIC_SEQ_CST) | thread.own | thread.of_vfork_child) &
           ~thread.not_yet_installed;
}

static bool filters_allow(lk_filter_set set, long number, const long arguments[6])
{
    struct seccomp_data call = {
        .nr = (int)number,
        .arch = own_header.e_machine | __AUDIT_ARCH_64BIT |
                (own_header.e_ident[EI_DATA] == ELFDATA2LSB ? __AUDIT_ARCH_LE : 0),
        .instruction_pointer = (uintptr_t)LK_LIBC(syscall),
    };
    memcpy(call.args, arguments, sizeof call.args);
    for (; set; set &= set - 1) {
        const struct filter *filter = &sandbox.filters[__builtin_ctzll(set)];
        uint32_t action = lk_bpf_run(sandbox.code + filter->start, filter->length, &call) & SECCOMP_RET_ACTION_FULL;
        if (action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG)
            return false;
    }
    return true;
}

#define FILTERS_ALLOW(set, name, ...) \
    filters_allow(set, SYS_##name, (const long[]){LK_SIX_LONGS(__VA_ARGS__, 0, 0, 0, 0, 0, 0)})

static __attribute__((noinline)) bool may_call(lk_filter_set set, long number, const long arguments[6])
{
    /* A warning would be about what a filter has refused, and the log tells of that. */
    if (number == SYS_write && arguments[0] == STDERR_FILENO)
        return false;
    /* Nothing may be begun that could not be ended. */
    bool is_allowed = filters_allow(set, number, arguments) &&
                      (number != SYS_openat || FILTERS_ALLOW(set, close, STDERR_FILENO + 1)) &&
                      (number != SYS_clone || FILTERS_ALLOW(set, exit, 0));
    if (!is_allowed && !thread.are_calls_optional && !thread.of_vfork_child)
        lk_image_note_sandbox(LK_SANDBOX_REFUSED_CALL, number);
    return is_allowed;
}

static int *call_counter(void)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    return &sandbox.calls[((uintptr_t)&thread * golden_ratio >> 32) % CALL_COUNTERS].count;
}

bool lk_sandbox_begin_call(long number, const long arguments[6])
{
    __atomic_fetch_add(call_counter(), 1, __ATOMIC_SEQ_CST);
    lk_filter_set set = filters_in_force();
    return LK_LIKELY(!set) || may_call(set, number, arguments);
}

void lk_sandbox_end_call(void)
{
    __atomic_fetch_sub(call_counter(), 1, __ATOMIC_RELAXED);
}

bool lk_sandbox_set_calls_optional(bool are_optional)
{
    bool were_optional = thread.are_calls_optional;
    thread.are_calls_optional = are_optional;
    return were_optional;
}

bool lk_sandbox_has_filters(void)
{
    return filters_in_force();
}

bool lk_sandbox_allows_recording(void)
{
    lk_filter_set set = filters_in_force();
    uint64_t word = 0;
    /* Only a kernel that trusts the CPU's counter is sure to give the time without a system call. */
    return !set || (FILTERS_ALLOW(set, rt_sigprocmask, SIG_BLOCK, &word, &word, sizeof word) &&
                    FILTERS_ALLOW(set, rt_sigprocmask, SIG_SETMASK, &word, NULL, sizeof word) &&
                    FILTERS_ALLOW(set, futex, &word, FUTEX_WAKE_PRIVATE, 1) && FILTERS_ALLOW(set, getpid, 0) &&
                    (lk_process.uses_tsc || !lk_process.has_joined ||
                     FILTERS_ALLOW(set, clock_gettime, CLOCK_MONOTONIC, &word)));
}

/* A call that stays for long is asleep in the kernel, and past the filters; or its thread was lost in a fork. */
static void wait_for_calls_under_way(void)
{
    enum { PAUSE_NS = 500000, MAX_PAUSES = 200 };
    for (int i = 0, pauses = 0; i < CALL_COUNTERS; i++)
        while (__atomic_load_n(&sandbox.calls[i].count, __ATOMIC_SEQ_CST) > 0 && pauses++ < MAX_PAUSES)
            LK_SYS(nanosleep, (&(struct timespec){0, PAUSE_NS}), NULL);
}

static void add_to_set(struct lk_sandbox_change *change, int index, lk_filter_set *set, lk_filter_set filters)
{
    change->sets[index] = set;
    change->added[index] = filters & ~__atomic_fetch_or(set, filters, __ATOMIC_SEQ_CST);
}

struct lk_sandbox_change lk_sandbox_add_filter(const struct sock_fprog *program, enum lk_filter_scope scope)
{
    struct lk_sandbox_change change = {0};
    lk_filter_set earlier = filters_in_force(), filter = program ? copy_filter(program) : FORBID_ALL;
    switch (scope) {
    case LK_FILTER_VFORK_CHILD: add_to_set(&change, 0, &thread.of_vfork_child, filter); break;
    case LK_FILTER_THREAD:
        add_to_set(&change, 0, &thread.own, filter);
        add_to_set(&change, 1, &sandbox.of_any_thread, filter);
        break;
    case LK_FILTER_PROCESS: {
        /* The other threads get the earlier filters of this one too. */
        bool were_optional = lk_sandbox_set_calls_optional(true);
        thread.not_yet_installed = filter & ~earlier;
        add_to_set(&change, 0, &sandbox.of_process, filter | earlier);
        wait_for_calls_under_way();
        thread.not_yet_installed = 0;
        lk_sandbox_set_calls_optional(were_optional);
    }
    }
    return change;
}

void lk_sandbox_undo(const struct lk_sandbox_change *change)
{
    for (size_t i = 0; i < sizeof change->sets / sizeof *change->sets && change->sets[i]; i++)
        __atomic_fetch_and(change->sets[i], ~change->added[i], __ATOMIC_SEQ_CST);
}

lk_filter_set lk_sandbox_swap_vfork_filters(lk_filter_set filters)
{
    return __atomic_exchange_n(&thread.of_vfork_child, filters, __ATOMIC_RELAXED);
}

size_t lk_sandbox_entry_size(void)
{
    size_t size = 0;
    for (lk_filter_set set = filters_in_force(); set; set &= set - 1)
        size += (size_t)sandbox.filters[__builtin_ctzll(set)].length * DIGITS_PER_STEP + strlen(",");
    return size ? sizeof LK_SANDBOX_VARIABLE "=" + size : 0;
}

void lk_sandbox_write_entry(char *entry, size_t size)
{
    char *end = stpcpy(entry, LK_SANDBOX_VARIABLE "=");
    for (lk_filter_set set = filters_in_force(); set; set &= set - 1) {
        const struct filter *filter = &sandbox.filters[__builtin_ctzll(set)];
        const unsigned char *bytes = (const unsigned char *)(sandbox.code + filter->start);
        /* Another thread has added a filter since the size was taken. An empty filter forbids everything. */
        if ((size_t)filter->length * DIGITS_PER_STEP + sizeof "," > (size_t)(entry + size - end)) {
            stpcpy(entry, LK_SANDBOX_VARIABLE "=,");
            return;
        }
        for (size_t i = 0; i < filter->length * sizeof *sandbox.code; i++) {
            *end++ = hex_digits[bytes[i] >> 4];
            *end++ = hex_digits[bytes[i] & 0xf];
        }
        end = stpcpy(end, ",");
    }
}
