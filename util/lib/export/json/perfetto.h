#ifndef LK_EXPORT_JSON_PERFETTO_H
#define LK_EXPORT_JSON_PERFETTO_H

#include "base/output.h"
#include "trace/timeline.h"

/* Writes the Trace Event format, which Perfetto and chrome://tracing read. docs/traces.md lists the events. */
enum lekha_status lk_write_perfetto(struct lk_timeline *timeline, struct lk_output *output);

#endif
