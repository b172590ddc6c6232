/*
 * What the files of the OTF2 writer share. Ids are the timeline's indices. The library reports each failure to a
 * callback, which sets `status`, so no call needs a check of its own.
 */
#ifndef LK_EXPORT_OTF2_WRITER_H
#define LK_EXPORT_OTF2_WRITER_H

#include "export/traces.h"

#include <otf2/otf2.h>

enum { LK_OTF2_OFFSET, LK_OTF2_SOURCE }; /* Attributes. */
enum { LK_OTF2_COMMENT, LK_OTF2_FRAME }; /* Parameters. */

struct lk_otf2 {
    struct lk_timeline *timeline;
    const struct lk_file_set *output;
    enum lekha_status status;
    OTF2_Archive *archive;
    OTF2_GlobalDefWriter *definitions;
    struct lk_index strings;
    uint64_t *event_counts;     /* For each thread. */
    OTF2_RmaWinRef *windows;    /* For each communicator. */
    OTF2_CommRef *thread_comms; /* For each process with several threads, the communicator of those. */

    /* Workers write locations side by side. Each has a copy of all the above, and these of its own. */
    uint32_t thread;
    OTF2_EvtWriter *events;
    OTF2_SnapWriter *snapshots;
    OTF2_AttributeList *attributes;
};

/* A trace does not hold the mode of an open, so this goes by the use. */
static inline OTF2_IoAccessMode lk_otf2_access(const struct lk_timeline_handle *handle)
{
    return handle->reads == handle->writes ? OTF2_IO_ACCESS_MODE_READ_WRITE
           : handle->reads                 ? OTF2_IO_ACCESS_MODE_READ_ONLY
                                           : OTF2_IO_ACCESS_MODE_WRITE_ONLY;
}

/* Returns a text's id, and defines the text if it is new. Workers may ask only for texts that are defined already. */
OTF2_StringRef lk_otf2_string(struct lk_otf2 *writer, const char *text);

/* Fills `windows` and `thread_comms`, and defines the texts of events. */
void lk_otf2_assign_ids(struct lk_otf2 *writer);
void lk_otf2_define(struct lk_otf2 *writer);
lk_trace_visitor lk_otf2_visit;

#endif
