/* The runtime's side of lk_system_call, which base/system.h declares, and the calls that need more than that. */
#ifndef LK_CORE_SYSTEM_SYSTEM_CALL_H
#define LK_CORE_SYSTEM_SYSTEM_CALL_H

/* libc's clone, past all wrappers. `tid` is for both CLONE_PARENT_SETTID and CLONE_CHILD_CLEARTID. -errno on failure.
 */
long lk_sys_clone(int (*function)(void *), void *stack_end, int flags, void *argument, int *tid);

#endif
