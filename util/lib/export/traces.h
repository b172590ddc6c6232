/* Exports of a timeline. docs/reference/formats.md lists the records of each. */
#ifndef LK_EXPORT_TRACES_H
#define LK_EXPORT_TRACES_H

#include "base/file_set.h"
#include "base/output.h"
#include "trace/timeline.h"

extern const struct lk_file_set_format lk_otf_format, lk_otf2_format;

/* These fill the output's staging_dir: with an OTF 1 stream, or an OTF2 location, for each thread. */
enum lekha_status lk_write_otf(struct lk_timeline *timeline, const struct lk_file_set *output);
enum lekha_status lk_write_otf2(struct lk_timeline *timeline, const struct lk_file_set *output);

/* Writes the Trace Event format, which Perfetto and chrome://tracing read. */
enum lekha_status lk_write_perfetto(struct lk_timeline *timeline, struct lk_output *output);

#endif
