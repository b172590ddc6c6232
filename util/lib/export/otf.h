#ifndef LK_EXPORT_OTF_H
#define LK_EXPORT_OTF_H

#include "base/file_set.h"
#include "trace/timeline.h"

extern const struct lk_file_set_format lk_otf_format;

/* Fills the output's staging_dir with an OTF 1 trace, a stream for each thread. docs/traces.md lists the records. */
enum lekha_status lk_write_otf(struct lk_timeline *timeline, const struct lk_file_set *output);

#endif
