/* What a thread keeps for its annotations. Only that thread changes it; the end of a frame reads it from any. */
#ifndef LK_MODULES_ANNOTATE_ANNOTATOR_H
#define LK_MODULES_ANNOTATE_ANNOTATOR_H

#include "core/calls/events.h"
#include "core/calls/heatmap.h"
#include "core/files/files.h"
#include "core/workers/workers.h"

#include <string.h>

/* What a label is. One text may be the name of several. */
enum lk_label_kind { LK_LABEL_REGION, LK_LABEL_FUNCTION, LK_LABEL_COUNTER, LK_LABEL_TEXT, LK_LABEL_FAULT };

struct lk_label {
    const char *text;
    struct lk_spool_row *row; /* Of this thread; NULL until it is needed. */
    uint32_t open_count;      /* Its levels on the stack. */
    uint32_t owed_exits;      /* Visits that another name's exit ended. */
    uint32_t suspensions;     /* Visits that lekha_region_suspend has left, and that are yet to be resumed. */
    uint64_t opened;          /* When the outermost of those levels began. */
    uint8_t kind;
    bool is_defined;
    bool is_listed; /* Among those that have changed during this frame. */
    uint64_t key;
    const struct lk_spool_name *name;
    struct lk_label *next_in_bucket, *next_changed, *next_with_row;
};

enum { LK_LABEL_CACHE = 512 };

struct lk_annotator {
    uint64_t epoch;
    uint32_t version; /* Odd while the stack or the rows are being changed. */
    uint32_t depth;
    struct lk_spool_stack *stack;
    uint64_t unrecorded; /* Entries above the stack, which was full, or for which there was no room. */
    uint64_t inherited;  /* Entries below it, which were made before a fork. */

    struct lk_event_stream steps;
    uint64_t entries;
    uint32_t traced_from; /* The lowest level whose entry is in the trace; UINT32_MAX in a gap. */

    struct lk_label *changed, *with_rows;
    struct lk_label **buckets;
    size_t bucket_count, label_count;
    bool is_free;
    struct lk_annotator *next;

    struct lk_label *cache[LK_LABEL_CACHE]; /* By the address of a name or function. */
    struct lk_label *open[LEKHA_DEEPEST_NESTING];
};

struct lk_annotating_thread {
    struct lk_annotator *annotator; /* In the child of a fork, that of the parent until the first annotation. */
    volatile bool is_annotating;
};

extern __thread struct lk_annotating_thread lk_annotating
    __attribute__((tls_model("initial-exec"), visibility("hidden")));

/* An annotation under way. */
struct lk_annotation {
    struct lk_annotator *self;
    struct lk_recorder *recorder;
};

/* annotator.c */
struct lk_annotator *lk_annotator_slowly(void);

/* Under the lock: the first of all annotators of this process. */
struct lk_annotator *lk_annotators(void);

/* False if nothing is to be recorded; else lk_annotation_end must follow. */
LK_INLINE bool lk_annotation_begin(struct lk_annotation *call)
{
    if (lk_process.is_off)
        return false;
    call->self = lk_annotating.annotator;
    bool is_ready =
        call->self && call->self->epoch == lk_thread.epoch && lk_is_attached() && !lk_annotating.is_annotating;
    if (LK_UNLIKELY(!is_ready) && !(call->self = lk_annotator_slowly()))
        return false;
    lk_annotating.is_annotating = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    call->recorder = lk_enter();
    if (LK_UNLIKELY(!call->recorder))
        lk_annotating.is_annotating = false;
    return call->recorder;
}

LK_INLINE void lk_annotation_end(const struct lk_annotation *call)
{
    lk_leave(call->recorder);
    lk_annotating.is_annotating = false;
}

/* These two enclose what the end of a frame must not see by halves. */
LK_INLINE struct lk_change lk_update_begin(const struct lk_annotation *call)
{
    __atomic_store_n(&call->self->version, call->self->version + 1, __ATOMIC_RELAXED);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    return lk_change_begin(call->recorder);
}

void lk_label_list(struct lk_annotator *annotator, struct lk_label *label);

LK_INLINE void lk_update_commit(const struct lk_annotation *call, struct lk_change *change, struct lk_label *label,
                                uint64_t now)
{
    lk_change_commit(change);
    __atomic_store_n(&call->self->version, call->self->version + 1, __ATOMIC_RELEASE);
    if (LK_UNLIKELY(!__atomic_load_n(&label->is_listed, __ATOMIC_RELAXED)))
        lk_label_list(call->self, label);
    lk_keep_time(call->recorder, now);
}

/* labels.c. All of these give NULL if there is no room, and count the loss. */

/* The label of any text that the program gives, even NULL. Counts what is wrong with it. */
struct lk_label *lk_label_search(struct lk_annotation call, enum lk_label_kind kind, const char *text);
struct lk_label *lk_label_of_function(struct lk_annotation call, const void *address);

/* The row of a region, function or counter, which is made if need be. */
struct lk_spool_row *lk_label_row(struct lk_annotation call, struct lk_label *label);

/* The labels may be NULL. */
void lk_count_fault(struct lk_annotation call, enum lekha_fault fault, const struct lk_label *label,
                    const struct lk_label *innermost);

LK_INLINE struct lk_label **lk_label_slot(struct lk_annotator *self, const void *address)
{
    return &self->cache[((uintptr_t)address * 0x9e3779b97f4a7c15 >> 40) % LK_LABEL_CACHE];
}

/* The address only says where to look, as a program may put another name there. */
LK_INLINE struct lk_label *lk_label_of(struct lk_annotation call, enum lk_label_kind kind, const char *text)
{
    struct lk_label **slot = lk_label_slot(call.self, text), *label = *slot;
    if (LK_LIKELY(label && text && label->kind == kind && strcmp(label->text, text) == 0))
        return label;
    return *slot = lk_label_search(call, kind, text);
}

/* values.c: a row of region_definitions, unless this thread has made one. */
void lk_define_region(struct lk_annotation call, struct lk_label *region, const char *group, const char *file,
                      int line);

/* Adds a value to a row of `counters` that belongs to no annotator. Call it under the lock. */
void lk_counter_add(struct lk_recorder *recorder, struct lk_spool_row *row, double value, uint64_t now);

/* papi.c. Under the lock, the second gives each counter its value now, and returns the rows that it has changed. */
bool lk_papi_is_counting(void);
size_t lk_papi_read(struct lk_recorder *recorder, uint64_t now, struct lk_spool_row *changed[LK_MAX_PAPI_COUNTERS]);

/* regions.c: ends all open regions of a thread that ends. */
void lk_regions_abandon(struct lk_annotation call);

/* frames.c: under the lock, keeps what a thread that ends has changed for the end of the frame. */
void lk_frames_retire(struct lk_annotator *annotator);

/* functions.c: the text by which the spool's reader finds a function's name. `text` has PATH_MAX bytes. */
void lk_function_place(const void *address, char *text);
void lk_define_function(struct lk_annotation call, struct lk_label *function, const void *address);

#endif
