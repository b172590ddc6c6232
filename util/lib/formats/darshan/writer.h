/* Writes any log as a Darshan 3.41 log that releases from 3.4.7 on read. */
#ifndef LK_FORMATS_DARSHAN_WRITER_H
#define LK_FORMATS_DARSHAN_WRITER_H

#include "base/compress.h"
#include "base/output.h"
#include "model/log.h"

/* `codec` is zlib or bzip2. What the format cannot hold becomes remarks of `log`. Failures go to log->error. */
enum lekha_status lk_write_darshan(struct lekha_log *log, struct lk_output *output, enum lk_codec codec);

#endif
