/* Opens inputs as one log: the only one they hold, or else the merge of all. */
#include "dataset/inputs.h"
#include "dataset/merge.h"

struct opening {
    struct lekha_log *merged; /* Also collects the notes and the failures. */
    struct lekha_log *first;  /* Not merged until there is a second. */
    size_t logs, failures;    /* Of the input at hand. */
    bool is_merging, goes_on;
    struct lk_error failure; /* The latest, which is damage unless nothing else is found. */
};

static void note(void *context, const char *line)
{
    struct opening *opening = context;
    lk_log_add_line(opening->merged, &opening->merged->remarks, line);
}

static void list_failure(struct opening *opening)
{
    if (opening->failures)
        lk_log_add_line(opening->merged, &opening->merged->damage, opening->failure.message);
}

static void note_failure(struct opening *opening, const struct lk_error *error)
{
    list_failure(opening);
    opening->failures++;
    lk_pass_on(&opening->failure, error);
}

static enum lekha_status merge(struct opening *opening, struct lekha_log *log)
{
    enum lekha_status status = lk_merge_add(opening->merged, log, NULL);
    opening->is_merging = true;
    if (status == LEKHA_OK || !lk_merge_can_go_on(opening->merged))
        return status;
    note_failure(opening, &opening->merged->error);
    return LEKHA_OK;
}

static enum lekha_status visit(void *context, struct lk_found_log *found)
{
    struct opening *opening = context;
    if (found->status != LEKHA_OK) {
        note_failure(opening, &found->log->error);
        return LEKHA_OK;
    }
    opening->logs++;
    if (!opening->first && !opening->is_merging && !found->is_transient) {
        opening->first = found->log;
        found->log = NULL;
        return LEKHA_OK;
    }
    enum lekha_status status = opening->first ? merge(opening, opening->first) : LEKHA_OK;
    lekha_close(opening->first);
    opening->first = NULL;
    return status == LEKHA_OK ? merge(opening, found->log) : status;
}

static enum lekha_status take_input(struct opening *opening, const char *path)
{
    opening->logs = opening->failures = 0;
    enum lekha_status status = lk_visit_logs(path, &(struct lk_visitor){visit, note, opening});
    if (status != LEKHA_OK)
        return status == LEKHA_NO_MEMORY ? lk_no_memory(&opening->merged->error) : status;
    if (!opening->logs && !opening->goes_on)
        return lk_pass_on(&opening->merged->error, &opening->failure);
    list_failure(opening);
    return LEKHA_OK;
}

static enum lekha_status open_together(char *const *paths, size_t count, bool goes_on, struct lekha_log **log)
{
    *log = lk_merge_begin(count == 1 ? paths[0] : "the inputs");
    struct opening opening = {.merged = *log, .goes_on = goes_on};
    enum lekha_status status = opening.merged ? LEKHA_OK : LEKHA_NO_MEMORY;
    for (size_t i = 0; i < count && status == LEKHA_OK; i++)
        status = take_input(&opening, paths[i]);
    if (status != LEKHA_OK || !opening.first) {
        lekha_close(opening.first);
        return status == LEKHA_OK ? lk_merge_end(opening.merged) : status;
    }
    lk_log_carry_over(opening.first, opening.merged);
    lekha_close(opening.merged);
    *log = opening.first;
    return LEKHA_OK;
}

enum lekha_status lk_open_all(char *const *paths, size_t count, struct lekha_log **log)
{
    return open_together(paths, count, false, log);
}

enum lekha_status lk_open_readable(char *const *paths, size_t count, struct lekha_log **log)
{
    return open_together(paths, count, count > 1, log);
}

enum lekha_status lekha_open(const char *path, struct lekha_log **log)
{
    return lk_open_all((char *const *)&path, 1, log);
}
