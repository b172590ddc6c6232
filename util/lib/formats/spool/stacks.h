/* The part of the spool reader that names call stacks, and shares the exact totals out among them. */
#ifndef LK_FORMATS_SPOOL_STACKS_H
#define LK_FORMATS_SPOOL_STACKS_H

#include "formats/spool/binaries.h"
#include "formats/spool/threads.h"

/* As in `site_calls`. Both are 0 for an unknown stack. */
struct lk_stack_ids {
    uint64_t site, stack;
};

/* Each binary, frame and stack is looked up once, however many processes have it. */
struct lk_spool_stacks {
    struct lk_binaries binaries;
    struct lk_map objects;    /* struct numbered_object, by image and number. */
    struct lk_map paths;      /* const char *: each path with its links resolved. */
    struct lk_map code;       /* struct code_frames, by binary and offset. */
    struct lk_map named;      /* struct lk_stack_ids, by job and unnamed frames. */
    struct lk_index listed;   /* The rows of `stack_frames`, by job and stack. */
    struct lk_buffer scratch; /* The frames of one stack. */
    struct lk_buffer latest;  /* struct listed_frame: the stack that was listed last. */
    struct lk_arena texts;
    bool failed; /* Memory ran out. */
};

/* stacks.c. The first makes spool->stacks, once the catalog is filled, and gives the calls in flight their sites. */
bool lk_spool_index_stacks(struct lekha_log *log);
void lk_spool_free_stacks(struct lk_spool *spool);

/* A view of the struct lk_found of one kind and image. Do not free it. */
struct lk_buffer lk_objects_of_image(const struct lk_spool *spool, enum lk_object_kind kind, uint32_t image);

/* Names one of an image's stacks, and adds its frames to `stack_frames`. */
struct lk_stack_ids lk_spool_name_stack(struct lekha_log *log, uint32_t image, uint64_t number);

/* What is known of the stack of one of a thread's calls in flight. */
struct lk_stack_ids lk_spool_stack_in_flight(struct lekha_log *log, const struct lk_held_thread *thread,
                                             const struct lk_spool_call *call);

/* Turns the numbers of stacks in `site_trace` into ids, from row `first` on. */
void lk_spool_finish_site_events(const struct lk_spool *spool, uint32_t image, struct lekha_batch *batch, size_t first);

/* site_calls.c: makes that table, after the above. False if memory ran out. */
bool lk_spool_fill_site_calls(struct lekha_log *log);

#endif
