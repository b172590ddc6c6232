#ifndef LK_BASE_USER_NAME_H
#define LK_BASE_USER_NAME_H

#include <stdint.h>

/*
 * This machine's name for a user, which lasts as long as the process; NULL if it has none. Each user is looked up only
 * once, because that may ask a directory server. Any thread may call it.
 */
const char *lk_user_name(int64_t uid);

#endif
