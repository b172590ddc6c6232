/* Recording how files on Lustre are striped. */
#ifndef LK_CORE_FILES_LUSTRE_H
#define LK_CORE_FILES_LUSTRE_H

#include "core/files/descriptors.h"

/* Reads the layout of a file on Lustre that `fd` is open on, and records it if it has changed. */
void lk_lustre_record(struct lk_recorder *recorder, struct lk_file *file, int fd);

/* The same outside lk_enter, if the description may have written to the file. */
void lk_lustre_record_growth(const struct lk_description *description, int fd);

/* Lustre gives a component its targets only when a write reaches it. So call this while `fd` is still open. */
LK_INLINE void lk_lustre_before_close(const struct lk_description *description, int fd)
{
    if (LK_UNLIKELY(LK_LOAD_RELAXED(LK_LOAD_RELAXED(description->file)->layout_may_grow)))
        lk_lustre_record_growth(description, fd);
}

#endif
