/* What the files of the OTF writer share. Functions that return bool give false if the library failed. */
#ifndef LK_EXPORT_OTF_WRITER_H
#define LK_EXPORT_OTF_WRITER_H

#include "export/traces.h"

#include <otf.h>

/* The keys of key-value lists. */
enum { LK_OTF_OFFSET = 1, LK_OTF_BYTES };

/* OTF counts from 1 and has 0 for none, which is what LK_NO_INDEX becomes. */
static inline uint32_t lk_otf_id(uint32_t index)
{
    return index + 1;
}

/* Process groups share their ids with processes. */
static inline uint32_t lk_otf_group(const struct lk_timeline *timeline, uint32_t communicator)
{
    return LK_THREAD_COUNT(timeline) + lk_otf_id(communicator);
}

bool lk_otf_define(const struct lk_timeline *timeline, OTF_WStream *stream);

/* The totals of one thread. A zeroed one is empty. */
struct lk_otf_summary {
    struct lk_map functions, function_groups, messages, files, file_groups;
    struct lk_buffer stack;
};

/* False if memory ran out. */
bool lk_otf_summary_add(struct lk_otf_summary *summary, const struct lk_timeline *timeline,
                        const struct lk_trace_event *event);
bool lk_otf_summary_write(struct lk_otf_summary *summary, const struct lk_timeline *timeline, uint32_t thread,
                          OTF_WStream *stream);
void lk_otf_summary_free(struct lk_otf_summary *summary);

#endif
