/* Remarks on many logs. If more than a few say the same, they are listed once, with their number. */
#ifndef LK_DATASET_REMARKS_H
#define LK_DATASET_REMARKS_H

#include "model/log.h"

/* A zeroed one is empty. */
struct lk_remarks {
    struct lk_map kinds;
    struct lk_arena texts;

    /* If set, it gets each remark in place of the list, for a caller that counts those of many lists together. */
    void (*forward)(void *context, const char *line, const char *gist);
    void *context;
};

/* `line` names its file. `gist` is equal in the remarks that say the same, as the text after the file's name is. */
void lk_remarks_add(struct lk_remarks *remarks, const char *line, const char *gist);

/* Adds the remarks of a log. */
void lk_remarks_add_all(struct lk_remarks *remarks, const struct lekha_log *log);

/* Gives `log` the lines, and empties `remarks`. */
void lk_remarks_hand_over(struct lk_remarks *remarks, struct lekha_log *log);

void lk_remarks_free(struct lk_remarks *remarks);

#endif
