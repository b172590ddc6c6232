#ifndef LK_FORMATS_SAVE_H
#define LK_FORMATS_SAVE_H

#include "base/compress.h"
#include "model/log.h"

/* Stands for the usual codec of the format being written. */
#define LK_CODEC_DEFAULT LK_CODEC_COUNT

/* Whether the name ends in .darshan, in any letter case. */
bool lk_saves_as_darshan(const char *path);

/* Writes a log to `path`, whole or not at all, in the format that the name asks for. Failures go to log->error. */
enum lekha_status lk_save(struct lekha_log *log, const char *path, enum lk_codec codec);

#endif
