/* Telling of io_uring where it is used without the shared liburing, which is the only way that can be followed. */
#ifndef LK_MODULES_POSIX_URING_H
#define LK_MODULES_POSIX_URING_H

#include <stdbool.h>
#include <stdint.h>

/* Says once that the program drives io_uring itself. */
void lk_uring_unseen(void);

/* Call it when a ring is set up through syscall(). */
void lk_uring_set_up(void);

/* Call it when a descriptor without a name is mapped, which may be a ring's. */
void lk_uring_mapped(int fd, int64_t offset);

/* Call these around a call of liburing that sets up a ring. The first returns the argument of the second. */
bool lk_liburing_enter(void);
void lk_liburing_leave(bool was_inside);

#endif
