/*
 * Copies of the seccomp filters that the program has installed. Each system call of the runtime is first put to them,
 * and is not made if they would do anything but allow it. All of this is safe in a signal handler.
 */
#ifndef LK_CORE_SYSTEM_SANDBOX_H
#define LK_CORE_SYSTEM_SANDBOX_H

#include <linux/filter.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The variable that hands the filters down to a new program, since they stay in force over an exec. */
#define LK_SANDBOX_VARIABLE "LEKHA_SECCOMP"

/* A set of filters, with a bit for each. */
typedef uint64_t lk_filter_set;

/*
 * Call these around a system call of the runtime. If the first returns false, the call must not be made, and the log
 * gets a notice. The second is called in either case.
 */
bool lk_sandbox_begin_call(long number, const long arguments[6]);
void lk_sandbox_end_call(void);

/* While this is set, the thread can do without its calls, so a refusal gets no notice. Returns the earlier value. */
bool lk_sandbox_set_calls_optional(bool are_optional);

bool lk_sandbox_has_filters(void);

/* Whether this thread may make the few calls without which the runtime's locks and clock do not work. */
bool lk_sandbox_allows_recording(void);

/* What lk_sandbox_add_filter has changed. */
struct lk_sandbox_change {
    lk_filter_set *sets[2], added[2];
};

enum lk_filter_scope { LK_FILTER_THREAD, LK_FILTER_PROCESS, LK_FILTER_VFORK_CHILD };

/*
 * Call it just before a filter is installed; a NULL `program` stands for strict mode. For LK_FILTER_PROCESS, it waits
 * for the calls that other threads have begun. If the kernel then refuses the filter, undo the change.
 */
struct lk_sandbox_change lk_sandbox_add_filter(const struct sock_fprog *program, enum lk_filter_scope scope);
void lk_sandbox_undo(const struct lk_sandbox_change *change);

/*
 * The child of a vfork shares our memory with its parent, which its filters do not bind. So it swaps them for the empty
 * set as the last thing before it executes or exits, and swaps them back if the exec fails.
 */
lk_filter_set lk_sandbox_swap_vfork_filters(lk_filter_set filters);

/* The size of the entry LK_SANDBOX_VARIABLE=... for this thread's filters, with its NUL; 0 if there are none. */
size_t lk_sandbox_entry_size(void);

/* Writes that entry, in at most `size` bytes. */
void lk_sandbox_write_entry(char *entry, size_t size);

#endif
