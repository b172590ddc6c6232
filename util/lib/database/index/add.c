/*
 * Adds logs to an index, in rounds. While the processors do the tasks of one round, one of them stores the results of
 * the round before. Results are stored in the order of their tasks, so the index does not depend on who did which.
 *
 * Each file is first read alone. Only the families that turn out to have several jobs are then read again, and merged.
 */
#include "base/threads.h"
#include "database/index/exchange.h"
#include "database/index/store.h"
#include "database/index/task.h"
#include "dataset/inputs.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/*
 * Each task of two rounds has two open files. Tasks grow slowly from one file, so that a few large logs still use every
 * processor, and the last round is a small part of the work.
 */
enum { MAX_TASK_FILES = 256, TASKS_PER_PROCESSOR = 16, MAX_ROUND_TASKS = 192 };

struct pending_task {
    FILE *request, *result; /* Scratch files, which later rounds use again. */
    uint64_t number;
    struct lk_index_helper *helper; /* The helper process that the task was sent to, or NULL. */
};

struct task_round {
    struct pending_task tasks[MAX_ROUND_TASKS];
    size_t count;
};

struct adding {
    struct lekha_log *index;
    struct lk_indexing *indexing;
    struct lk_store *store;
    struct lk_exchange exchange;
    char *own_path; /* The index's own path, as a walk over the inputs would give it, or NULL. */

    struct task_round rounds[2], *next, *previous;
    size_t round_size;
    uint64_t tasks_begun;
    size_t files_in_task, task_size;
};

static enum lekha_status rewind_stream(FILE **stream, struct lk_error *error)
{
    if (!*stream)
        return (*stream = lk_task_stream(error)) ? LEKHA_OK : error->status;
    rewind(*stream);
    return LEKHA_OK;
}

static enum lekha_status do_here(const struct adding *adding, struct pending_task *task, struct lk_error *error)
{
    if (fflush(task->request) || ferror(task->request))
        return lk_fail(error, LEKHA_IO_ERROR, "cannot write a scratch file (set TMPDIR to move it): %m");
    rewind(task->request);
    return rewind_stream(&task->result, error) ?: lk_task_run(task->request, task->result, adding->indexing, error);
}

static enum lekha_status store_result(struct adding *adding, struct pending_task *task)
{
    FILE *received = task->helper ? lk_exchange_receive(&adding->exchange, task->helper, task->number) : NULL;
    enum lekha_status status = task->helper && !received ? do_here(adding, task, &adding->index->error) : LEKHA_OK;
    if (status == LEKHA_OK && !received)
        rewind(task->result);
    status = status ?: lk_store_result(adding->store, received ?: task->result);
    if (received)
        fclose(received);
    return status;
}

/* Part number 0 stores the results of the previous round, and is the only part that touches the index. */
static enum lekha_status do_part_of_round(void *context, int worker __attribute__((unused)), size_t number,
                                          struct lk_error *error)
{
    struct adding *adding = context;
    struct pending_task *task = number ? &adding->next->tasks[number - 1] : NULL;
    if (task)
        return task->helper ? LEKHA_OK : do_here(adding, task, error);
    for (size_t i = 0; i < adding->previous->count; i++)
        if (store_result(adding, &adding->previous->tasks[i]) != LEKHA_OK)
            return lk_pass_on(error, &adding->index->error);
    return LEKHA_OK;
}

/* Tasks are dealt out in turns, one for each processor. This process has the index to write, so its turn comes last. */
static void deal_tasks(struct adding *adding)
{
    struct pending_task *task = adding->next->tasks, *end = task + adding->next->count;
    while (task < end) {
        LK_EACH(struct lk_index_helper, helper, adding->exchange.helpers) {
            for (int i = 0; !helper->is_lost && i < helper->processors && task < end; i++, task++)
                lk_exchange_send(&adding->exchange, task->helper = helper, task->number, task->request);
        }
        task += MIN(lk_processor_count(), end - task);
    }
}

static enum lekha_status run_round(struct adding *adding)
{
    for (size_t i = 0; i < adding->next->count; i++)
        lk_message_write(adding->next->tasks[i].request, &(struct lk_index_message){.kind = LK_MESSAGE_END});
    deal_tasks(adding);
    struct lk_error error = {0};
    enum lekha_status status =
        lk_run_tasks_on(lk_processor_count(), adding->next->count + 1, do_part_of_round, adding, &error);
    struct task_round *stored = adding->previous;
    adding->previous = adding->next;
    adding->next = stored;
    stored->count = 0;
    adding->task_size = MIN(adding->task_size + adding->task_size / 8 + 1, MAX_TASK_FILES);
    return status ? lk_pass_on(&adding->index->error, &error) : LEKHA_OK;
}

/* Leaves no task undone and no result unstored. */
static enum lekha_status finish_rounds(struct adding *adding)
{
    adding->files_in_task = 0;
    return run_round(adding) ?: run_round(adding);
}

static FILE *latest_request(const struct adding *adding)
{
    return adding->next->tasks[adding->next->count - 1].request;
}

static enum lekha_status begin_task(struct adding *adding)
{
    enum lekha_status status = adding->next->count == adding->round_size ? run_round(adding) : LEKHA_OK;
    struct pending_task *task = &adding->next->tasks[adding->next->count++];
    task->number = adding->tasks_begun++;
    task->helper = NULL;
    return status ?: rewind_stream(&task->request, &adding->index->error);
}

/* The index, its journal and the helpers' files may lie among the logs. */
static bool is_own_file(const struct adding *adding, const char *path)
{
    size_t length = adding->own_path ? strlen(adding->own_path) : 0;
    if (!length || strncmp(path, adding->own_path, length) != 0)
        return false;
    const char *rest = path + length;
    return !*rest || strcmp(rest, "-journal") == 0 ||
           strncmp(rest, LK_EXCHANGE_SUFFIX "/", sizeof LK_EXCHANGE_SUFFIX) == 0;
}

static enum lekha_status add_file(void *context, const char *path, bool is_named)
{
    struct adding *adding = context;
    if (is_own_file(adding, path))
        return LEKHA_OK;
    enum lekha_status status = adding->files_in_task ? LEKHA_OK : begin_task(adding);
    adding->files_in_task = (adding->files_in_task + 1) % adding->task_size;
    return status ?: lk_store_ask_for_file(adding->store, latest_request(adding), path, is_named);
}

/* Gets only what cannot be listed, since all else is passed to add_file. An empty folder is no fault of an archive. */
static enum lekha_status note_failure(void *context, struct lk_found_log *found)
{
    struct adding *adding = context;
    const char *line = lekha_message(found->log);
    if (found->status == LEKHA_NOT_A_LOG && adding->own_path) {
        lk_store_remark(adding->store, line, line);
        return LEKHA_OK;
    }
    adding->indexing->unreadable++;
    lk_log_add_line(adding->index, &adding->index->damage, line);
    return LEKHA_OK;
}

static void note_skipped(void *context, const char *line)
{
    lk_store_remark(((struct adding *)context)->store, line, strstr(line, "skipped") ?: line);
}

/* A lasting index knows its logs by their absolute paths, so that it does not matter where lekha-index runs. */
static enum lekha_status add_input(struct adding *adding, const char *path)
{
    char *absolute = adding->own_path ? realpath(path, NULL) : NULL;
    struct lk_visitor visitor = {note_failure, note_skipped, adding, .list = add_file};
    enum lekha_status status = lk_visit_logs(absolute ?: path, &visitor);
    free(absolute);
    return status == LEKHA_NO_MEMORY ? lk_no_memory(&adding->index->error) : status;
}

/* A family that cannot be merged fails its whole task, so those that stay pending are tried again in smaller tasks. */
static enum lekha_status merge_families(struct adding *adding)
{
    enum { MAX_TASK_FAMILIES = 4096, SHRINKING = 8 };
    enum lekha_status status = LEKHA_OK;
    bool has_any = true;
    for (size_t limit = MAX_TASK_FAMILIES; status == LEKHA_OK && has_any && limit; limit /= SHRINKING) {
        status = lk_store_queue_families(adding->store, &has_any);
        for (bool is_written = has_any; status == LEKHA_OK && is_written;)
            status = begin_task(adding)
                         ?: lk_store_ask_for_families(adding->store, latest_request(adding), limit, &is_written);
        status = status ?: finish_rounds(adding);
    }
    return status;
}

static enum lekha_status prepare(struct adding *adding)
{
    struct lekha_log *index = adding->index;
    if (!((struct lk_database *)index->state)->is_temporary && !(adding->own_path = realpath(index->path, NULL)))
        return lk_fail(&index->error, LEKHA_IO_ERROR, "%m");
    enum lekha_status status =
        adding->indexing->helpers ? lk_exchange_open(&adding->exchange, index, adding->indexing->helpers) : LEKHA_OK;
    size_t processors = (size_t)lk_processor_count();
    LK_EACH(const struct lk_index_helper, helper, adding->exchange.helpers)
        processors += (size_t)helper->processors;
    adding->round_size = MIN(TASKS_PER_PROCESSOR * processors, MAX_ROUND_TASKS);
    adding->task_size = 1;
    adding->next = &adding->rounds[0];
    adding->previous = &adding->rounds[1];
    return status ?: (adding->store = lk_store_open(index, adding->indexing)) ? LEKHA_OK : index->error.status;
}

enum lekha_status lk_database_add(struct lekha_log *index, char *const *paths, size_t count,
                                  struct lk_indexing *indexing)
{
    struct adding *adding = calloc(1, sizeof *adding);
    if (!adding)
        return lk_no_memory(&index->error);
    adding->index = index;
    adding->indexing = indexing;
    enum lekha_status status = prepare(adding);
    for (size_t i = 0; status == LEKHA_OK && i < count; i++)
        status = add_input(adding, paths[i]);
    status = status ?: finish_rounds(adding) ?: merge_families(adding);
    lk_exchange_close(&adding->exchange);
    status = lk_store_close(adding->store, status);
    for (struct task_round *round = adding->rounds; round < adding->rounds + LK_COUNT_OF(adding->rounds); round++) {
        for (struct pending_task *task = round->tasks; task < round->tasks + MAX_ROUND_TASKS; task++) {
            if (task->request)
                fclose(task->request);
            if (task->result)
                fclose(task->result);
        }
    }
    free(adding->own_path);
    free(adding);
    return status;
}
