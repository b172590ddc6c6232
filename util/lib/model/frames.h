/* The frames of a call stack, and the rules that name a frame and a call site. */
#ifndef LK_MODEL_FRAMES_H
#define LK_MODEL_FRAMES_H

#include "base/arena.h"

#include <lekha/schema/sites.h>
#include <stdint.h>

/* A frame, and through `caller` a whole stack. Text is NULL where unknown. */
struct lk_frame {
    const struct lk_frame *caller; /* NULL for the outermost. */
    const char *label;             /* From lk_frame_label. */
    const char *function, *file, *object;
    int64_t line, offset; /* -1 if unknown. */
    enum lekha_frame_origin origin;
};

/* "function (file:line)", "function (object+0xOFFSET)", "object+0xOFFSET" or "0xADDRESS"; NULL if memory ran out. */
const char *lk_frame_label(struct lk_arena *texts, const struct lk_frame *frame);

/* The innermost frame that is most the user's own, and the next such frame that called it. Either may be NULL. */
struct lk_site_frames {
    const struct lk_frame *frame, *caller;
};

struct lk_site_frames lk_site_of_stack(const struct lk_frame *stack);

#endif
