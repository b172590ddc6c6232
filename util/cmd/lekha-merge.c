#include "cmd/input_list.h"
#include "cmd/selection.h"
#include "dataset/inputs.h"
#include "dataset/merge.h"
#include "formats/save.h"
#include "query/views.h"

#include <stdlib.h>
#include <sys/stat.h>

static const char *output, *end_time;
static bool shared_redux, keep_going;
static struct lk_buffer lists;

static const struct lk_option options[] = {
    {"output", 'o', "OUT", "The log to write; in Darshan's format if it ends in .darshan", .value = &output},
    {"files-from", 0, "LIST", "Also merge the inputs that this file lists, one on each line; may be repeated",
     .values = &lists},
    {"shared-redux", 0, NULL, "Combine the records of a file that all ranks of a job used into one, of rank -1",
     .flag = &shared_redux},
    {"job-end-time", 0, "SECONDS", "Set the end, in Unix time, of the jobs that lack one, or else of the last job",
     .value = &end_time},
    {"keep-going", 'k', NULL, LK_KEEP_GOING_HELP, .flag = &keep_going},
    {.more = lk_selection_options},
};

static const struct lk_cli_command command = {
    "lekha-merge",
    "--output OUT [OPTION...] [NAME=]IN...",
    "Merges several logs into one, such as those of the programs of a workflow. IN is a log, a spool, TAU profiles,\n"
    "or a folder or archive of them. Each job keeps its command, hosts and ranks, and logs of the same job are "
    "joined.\n"
    "NAME= gives the jobs of that input a component name, by which reports group them.",
    "lekha-merge --output flow.lekha simulate=sim.lekha analyse=logs/",
    options,
    false,
};

struct merging {
    struct lekha_log *merged;
    const struct lk_named_input *input;
    struct stat output;
    size_t bad;
};

static void note(void *context, const char *line)
{
    (void)context;
    lk_cli_say("%s", line);
}

/* A log lists only so many lines, and no bad input may go unnamed. */
static void say_and_clear(struct lk_buffer *lines)
{
    for (size_t i = 0; i < LK_ITEM_COUNT(*lines, char *); i++)
        lk_cli_say("%s", LK_ITEMS(*lines, char *)[i]);
    lk_log_drop_lines(lines, 0);
}

static void report_bad(struct merging *merging, const char *message)
{
    const struct lk_named_input *input = merging->input;
    if (input->list)
        lk_cli_say("%s (listed in %s, line %zu)", message, input->list, input->line);
    else
        lk_cli_say("%s", message);
    merging->bad++;
}

/* Catches what a link in a folder leads to, which no comparison of paths shows. */
static bool is_output(const struct merging *merging, const struct lekha_log *log)
{
    struct stat status;
    return merging->output.st_ino && fstat(log->fd, &status) == 0 && status.st_ino == merging->output.st_ino &&
           status.st_dev == merging->output.st_dev;
}

static enum lekha_status visit(void *context, struct lk_found_log *found)
{
    struct merging *merging = context;
    struct lekha_log *merged = merging->merged, *log = found->log;
    if (is_output(merging, log))
        return lk_fail(&merged->error, LEKHA_INVALID, "the output would overwrite the input %s", log->path);
    enum lekha_status status = found->status ?: lk_merge_add(merged, log, merging->input->name);
    if (!lk_merge_can_go_on(merged))
        return status;
    if (status != LEKHA_OK) {
        report_bad(merging, lekha_message(log));
        if (!lk_merge_note_omission(merged, log))
            return lk_no_memory(&merged->error);
    } else if (lekha_damage(log, 0)) {
        merging->bad++;
    }
    say_and_clear(&merged->remarks);
    say_and_clear(&merged->damage);
    return LEKHA_OK;
}

static enum lekha_status merge_inputs(struct merging *merging, const struct lk_input_list *inputs)
{
    struct lk_error *error = &merging->merged->error;
    enum lekha_status status = LEKHA_OK;
    for (size_t i = 0; i < LK_ITEM_COUNT(inputs->entries, struct lk_named_input) && status == LEKHA_OK; i++) {
        merging->input = &LK_ITEMS(inputs->entries, struct lk_named_input)[i];
        status = lk_visit_logs(merging->input->path, &(struct lk_visitor){visit, note, .context = merging});
    }
    if (status != LEKHA_OK)
        return status == LEKHA_NO_MEMORY ? lk_no_memory(error) : status;
    if (merging->bad && !keep_going)
        return lk_fail(error, LEKHA_DAMAGED,
                       "not written, as %zu %s damaged or unreadable; add --keep-going to merge all that is intact",
                       merging->bad, merging->bad == 1 ? "input is" : "inputs are");
    return lk_merge_end(merging->merged);
}

static enum lekha_status list_inputs(struct lk_input_list *inputs, char **operands, struct lk_error *error)
{
    enum lekha_status status = LEKHA_OK;
    for (; *operands; operands++)
        lk_input_list_add(inputs, *operands, NULL, 0);
    for (size_t i = 0; i < LK_ITEM_COUNT(lists, const char *) && status == LEKHA_OK; i++) {
        lk_cli_protect_input(output, LK_ITEMS(lists, const char *)[i]);
        status = lk_input_list_read(inputs, LK_ITEMS(lists, const char *)[i], error);
    }
    LK_EACH(const struct lk_named_input, input, inputs->entries)
        lk_cli_protect_input(output, input->path);
    return status;
}

int main(int argc, char **argv)
{
    static struct lk_input_list inputs;
    static struct merging merging;
    int first = lk_cli_parse(&command, argc, argv);
    if (!output)
        lk_cli_wrong_usage("name the log to write with --output");
    if (first == argc && !lists.size)
        lk_cli_wrong_usage("name the logs to merge");
    int64_t end = end_time ? lk_cli_integer("--job-end-time", end_time, 0, INT64_MAX) : 0;
    const struct lk_selection *selection = lk_cli_selection();
    if (stat(output, &merging.output))
        merging.output.st_ino = 0;

    merging.merged = lk_merge_begin(output);
    enum lekha_status status =
        merging.merged ? list_inputs(&inputs, argv + first, &merging.merged->error) : LEKHA_NO_MEMORY;
    status = status ?: merge_inputs(&merging, &inputs);
    status = status ?: end ? lk_merge_set_end(merging.merged, end) : LEKHA_OK;
    status = status ?: lk_select(&merging.merged, selection);
    status = status ?: shared_redux ? lk_reduce(&merging.merged, LK_REDUCE_ALL) : LEKHA_OK;
    status = status ?: lk_save(merging.merged, output, LK_CODEC_DEFAULT);
    lk_input_list_free(&inputs);
    lk_buffer_free(&lists);
    enum lk_exit code = lk_cli_finish(merging.merged, status);
    return code == LK_EXIT_DONE && merging.bad ? LK_EXIT_DAMAGED : (int)code;
}
