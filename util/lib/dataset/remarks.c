#include "dataset/remarks.h"

#include "format/hash.h"

#include <string.h>

/* This is more than a log lists, so it will say that there are others. */
enum { MAX_KINDS = 200 };

struct remark_kind {
    const char *first;
    uint64_t first_hash;
    size_t more;
};

void lk_remarks_add(struct lk_remarks *remarks, const char *line, const char *gist)
{
    uint64_t key = lk_name_id(gist), hash = lk_name_id(line);
    if (remarks->kinds.keys.count >= MAX_KINDS && lk_index_find(&remarks->kinds.keys, key) < 0)
        return;
    struct remark_kind *kind = LK_MAP_ENTRY(remarks->kinds, struct remark_kind, key);
    if (kind && kind->first)
        kind->more += hash != kind->first_hash;
    else if (kind)
        *kind = (struct remark_kind){lk_arena_text(&remarks->texts, line, strlen(line)), hash, 0};
}

void lk_remarks_add_all(struct lk_remarks *remarks, const struct lekha_log *log)
{
    LK_EACH(typeof(const char *), line, log->remarks)
        lk_remarks_add(remarks, *line, lk_log_without_path(log, *line));
}

void lk_remarks_hand_over(struct lk_remarks *remarks, struct lekha_log *log)
{
    LK_EACH(const struct remark_kind, kind, remarks->kinds.items) {
        const char *line =
            kind->first && kind->more
                ? lk_arena_format(&remarks->texts, "%s (and the same for %zu more)", kind->first, kind->more)
                : kind->first;
        if (line)
            lk_log_add_line(log, &log->remarks, line);
    }
    lk_remarks_free(remarks);
}

void lk_remarks_free(struct lk_remarks *remarks)
{
    lk_map_free(&remarks->kinds);
    lk_arena_free(&remarks->texts);
    *remarks = (struct lk_remarks){0};
}
