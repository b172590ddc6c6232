/* The runtime's side of lk_with_private_descriptors, which base/system.h declares. */
#ifndef LK_CORE_SYSTEM_PRIVATE_DESCRIPTORS_H
#define LK_CORE_SYSTEM_PRIVATE_DESCRIPTORS_H

/* Call it before something that libc does not count as a thread gets to share the table: a clone, or an io_uring. */
void lk_note_shared_descriptor_table(void);

/*
 * Like lk_with_private_descriptors, but always in a helper thread. Use it to open a file on which the program may hold
 * a POSIX lock, because closing any descriptor of that file in the program's table would release the lock.
 */
long lk_in_helper_thread(long (*work)(void *), void *argument);

#endif
