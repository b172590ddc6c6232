#include "model/frames.h"

#include <inttypes.h>
#include <string.h>

static const char *location_of(struct lk_arena *texts, const struct lk_frame *frame)
{
    if (frame->file && frame->line > 0)
        return lk_arena_format(texts, "%s:%" PRId64, basename(frame->file), frame->line);
    if (frame->object && frame->offset >= 0)
        return lk_arena_format(texts, "%s+0x%" PRIx64, basename(frame->object), (uint64_t)frame->offset);
    if (frame->file || frame->object)
        return basename(frame->file ?: frame->object);
    return frame->offset >= 0 ? lk_arena_format(texts, "0x%" PRIx64, (uint64_t)frame->offset) : "unknown";
}

const char *lk_frame_label(struct lk_arena *texts, const struct lk_frame *frame)
{
    const char *location = location_of(texts, frame);
    return location && frame->function ? lk_arena_format(texts, "%s (%s)", frame->function, location) : location;
}

struct lk_site_frames lk_site_of_stack(const struct lk_frame *stack)
{
    struct lk_site_frames site = {stack, NULL};
    for (const struct lk_frame *frame = stack ? stack->caller : NULL; frame; frame = frame->caller) {
        if (frame->origin > site.frame->origin)
            site = (struct lk_site_frames){frame, NULL};
        else if (frame->origin == site.frame->origin && !site.caller)
            site.caller = frame;
    }
    return site;
}
