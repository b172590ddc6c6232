/* Opens inputs as one log: the only one they hold, or else the merge of all. */
#include "dataset/inputs.h"
#include "dataset/merge.h"

struct open_state {
    struct lekha_log *merged; /* Also collects the notes and the failures. */
    struct lekha_log *first;  /* Not merged until there is a second. */
    size_t logs, failures;    /* Counted for the current input. */
    bool is_merging, skips_unreadable;
    struct lk_error failure; /* The latest. It counts as damage if the input also holds a readable log. */
    struct lk_read_options options;
};

static void note(void *context, const char *line)
{
    struct open_state *state = context;
    lk_log_add_line(state->merged, &state->merged->remarks, line);
}

static void report_last_failure(struct open_state *state)
{
    if (state->failures)
        lk_log_add_line(state->merged, &state->merged->damage, state->failure.message);
}

static void note_failure(struct open_state *state, const struct lk_error *error)
{
    report_last_failure(state);
    state->failures++;
    lk_pass_on(&state->failure, error);
}

static enum lekha_status merge(struct open_state *state, struct lekha_log *log)
{
    enum lekha_status status = lk_merge_add(state->merged, log, NULL);
    state->is_merging = true;
    if (status == LEKHA_OK || !lk_merge_can_go_on(state->merged))
        return status;
    note_failure(state, &state->merged->error);
    return LEKHA_OK;
}

static enum lekha_status visit(void *context, struct lk_found_log *found)
{
    struct open_state *state = context;
    if (found->status != LEKHA_OK) {
        note_failure(state, &found->log->error);
        return LEKHA_OK;
    }
    state->logs++;
    if (!state->first && !state->is_merging && !found->is_transient) {
        state->first = found->log;
        found->log = NULL;
        return LEKHA_OK;
    }
    enum lekha_status status = state->first ? merge(state, state->first) : LEKHA_OK;
    lekha_close(state->first);
    state->first = NULL;
    return status == LEKHA_OK ? merge(state, found->log) : status;
}

static enum lekha_status open_input(struct open_state *state, const char *path)
{
    state->logs = state->failures = 0;
    enum lekha_status status = lk_visit_logs(path, &(struct lk_visitor){visit, note, state, .options = state->options});
    if (status != LEKHA_OK)
        return status == LEKHA_NO_MEMORY ? lk_no_memory(&state->merged->error) : status;
    if (!state->logs && !state->skips_unreadable)
        return lk_pass_on(&state->merged->error, &state->failure);
    report_last_failure(state);
    return LEKHA_OK;
}

enum lekha_status lk_open_inputs(char *const *paths, size_t count, struct lk_read_options options,
                                 bool skips_unreadable, struct lekha_log **log)
{
    struct open_state state = {.skips_unreadable = skips_unreadable && count > 1, .options = options};
    *log = state.merged = lk_merge_begin(count == 1 ? paths[0] : "the inputs");
    enum lekha_status status = state.merged ? LEKHA_OK : LEKHA_NO_MEMORY;
    for (size_t i = 0; i < count && status == LEKHA_OK; i++)
        status = open_input(&state, paths[i]);
    if (status != LEKHA_OK || !state.first) {
        lekha_close(state.first);
        return status == LEKHA_OK ? lk_merge_end(state.merged) : status;
    }
    lk_log_carry_over(state.first, state.merged);
    lekha_close(state.merged);
    *log = state.first;
    return LEKHA_OK;
}

enum lekha_status lk_open_with(const char *path, struct lk_read_options options, struct lekha_log **log)
{
    return lk_open_inputs((char *const *)&path, 1, options, false, log);
}
