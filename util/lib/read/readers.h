/* Every format that lekha_open knows. */
#ifndef LK_READ_READERS_H
#define LK_READ_READERS_H

#include "model/log.h"

extern const struct lk_reader lk_native_reader;
extern const struct lk_reader lk_tau_reader;

#endif
