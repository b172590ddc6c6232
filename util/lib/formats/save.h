/* Writes a log in the format that its file name asks for. */
#ifndef LK_FORMATS_SAVE_H
#define LK_FORMATS_SAVE_H

#include "base/compress.h"
#include "base/output.h"
#include "model/log.h"

/* Stands for the default codec of the format being written. */
#define LK_CODEC_DEFAULT LK_CODEC_COUNT

/* Whether the name ends in .darshan, in any letter case. */
bool lk_saves_as_darshan(const char *path);

/*
 * Writes Darshan's format 3.41, which its releases from 3.4.7 on read. `codec` is zlib or bzip2. What the format cannot
 * hold becomes remarks of `log`. Failures go to log->error.
 */
enum lekha_status lk_write_darshan(struct lekha_log *log, struct lk_output *output, enum lk_codec codec);

enum lekha_status lk_write_log(struct lekha_log *log, struct lk_output *output, enum lk_codec codec);

/* The file appears whole or not at all, with mode 0600 if log->is_private. Failures go to log->error. */
enum lekha_status lk_save(struct lekha_log *log, const char *path, enum lk_codec codec);

#endif
