/* Which component of a workflow fed which, by the files that one wrote and the other then read. */
#ifndef LK_REPORT_FLOW_H
#define LK_REPORT_FLOW_H

#include "report/workflow.h"

struct lk_flow {
    size_t producer, consumer; /* Indexes of the workflow's components; never equal. */
    struct lk_transfers read;  /* By the consumer, from all these files. */
    struct lk_buffer files;    /* const char *: the names under which it read them, sorted. */
};

/*
 * Fills an empty buffer with a struct lk_flow for each such pair, by producer and then consumer. Renames of files
 * and of their folders are followed, whoever made them. A file that several components wrote counts in full for each.
 * Free the flows whether or not this fails.
 */
enum lekha_status lk_flows_find(const struct lk_workflow *workflow, struct lk_buffer *flows);
void lk_flows_free(struct lk_buffer *flows);

#endif
