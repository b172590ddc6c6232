/* Work that `ulimit -s` must not bound, because a job may set that limit for its own reasons. */
#ifndef LK_BASE_OWN_STACK_H
#define LK_BASE_OWN_STACK_H

/* Calls `work`, which must end the process, on a new stack of 2 MiB. Returns only if there is no memory for that. */
void lk_switch_stack(void (*work)(void *), void *argument);

/* Runs a command's main function. If the limit is below that size, it and its threads get stacks of their own. */
int lk_main_with_stack(int (*main_function)(int, char **), int argc, char **argv);

#endif
