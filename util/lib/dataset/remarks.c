#include "dataset/remarks.h"

#include "format/hash.h"

#include <string.h>
#include <sys/param.h>

/* This is more than a log lists, so it will say that there are others. */
enum { MAX_KINDS = 200 };

/* Up to this many remarks that say the same each keep their line, and so name their file. */
enum { MAX_LINES_OF_KIND = 3 };

struct remark_kind {
    const char *lines[MAX_LINES_OF_KIND];
    size_t count;
};

void lk_remarks_add(struct lk_remarks *remarks, const char *line, const char *gist)
{
    if (remarks->forward) {
        remarks->forward(remarks->context, line, gist);
        return;
    }
    uint64_t key = lk_name_id(gist);
    if (remarks->kinds.keys.count >= MAX_KINDS && lk_index_find(&remarks->kinds.keys, key) < 0)
        return;
    struct remark_kind *kind = LK_MAP_ENTRY(remarks->kinds, struct remark_kind, key);
    if (!kind)
        return;
    for (size_t i = 0; i < MIN(kind->count, MAX_LINES_OF_KIND); i++)
        if (strcmp(kind->lines[i], line) == 0)
            return;
    if (kind->count >= MAX_LINES_OF_KIND ||
        (kind->lines[kind->count] = lk_arena_text(&remarks->texts, line, strlen(line))))
        kind->count++;
}

void lk_remarks_add_all(struct lk_remarks *remarks, const struct lekha_log *log)
{
    LK_EACH(typeof(const char *), line, log->remarks)
        lk_remarks_add(remarks, *line, lk_log_without_path(log, *line));
}

void lk_remarks_hand_over(struct lk_remarks *remarks, struct lekha_log *log)
{
    LK_EACH(const struct remark_kind, kind, remarks->kinds.items) {
        for (size_t i = 0; kind->count <= MAX_LINES_OF_KIND && i < kind->count; i++)
            lk_log_add_line(log, &log->remarks, kind->lines[i]);
        if (kind->count > MAX_LINES_OF_KIND)
            lk_log_add_line(
                log, &log->remarks,
                lk_arena_format(&remarks->texts, "%s (and the same for %zu more)", *kind->lines, kind->count - 1)
                    ?: *kind->lines);
    }
    lk_remarks_free(remarks);
}

void lk_remarks_free(struct lk_remarks *remarks)
{
    lk_map_free(&remarks->kinds);
    lk_arena_free(&remarks->texts);
    *remarks = (struct lk_remarks){0};
}
