#include "database/index/task.h"

#include "base/scratch.h"
#include "dataset/inputs.h"
#include "dataset/merge.h"
#include "dataset/remarks.h"
#include "query/catalog.h"
#include "query/window.h"
#include "report/derived.h"

#include <errno.h>
#include <fts.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

struct job_identity {
    uint64_t family, fingerprint;
};

struct task_state {
    FILE *result;
    const struct lk_indexing *indexing;
    struct lk_map identities; /* struct job_identity, by the number of a job in the log that is being read. */
    bool skips_job;           /* The one whose rows are being given. */

    /* For a task with families. */
    struct lk_map families; /* int64_t: the second number of its message. */
    size_t families_sent;
    struct lekha_log *merged;

    /* Of the file that is being read. */
    size_t logs;
    bool is_named, is_private, may_pass, has_skipped;
    enum lk_file_state state;
    char cause[sizeof((struct lk_error *)0)->message];
};

static void send_text(struct task_state *task, enum lk_index_message_kind kind, int64_t number, const char *text)
{
    lk_message_write(task->result, &(struct lk_index_message){kind, {number}, .text = text});
}

static void send_remark(struct task_state *task, const char *line, const char *gist)
{
    send_text(task, LK_MESSAGE_REMARK, gist - line, line);
}

static void note_damage(struct task_state *task, const struct lekha_log *log, const char *line,
                        enum lk_file_state state)
{
    send_text(task, LK_MESSAGE_DAMAGE, 0, line);
    if (task->state == LK_FILE_READ)
        snprintf(task->cause, sizeof task->cause, "%s", lk_log_without_path(log, line));
    task->state = MAX(task->state, state);
}

static void note_failure(struct task_state *task, const struct lekha_log *log)
{
    task->may_pass |= log->error.status == LEKHA_IO_ERROR || log->error.status == LEKHA_NO_MEMORY;
    note_damage(task, log, lekha_message(log), LK_FILE_UNREADABLE);
}

/* A selection may change what tells a job's family, so that is found first. */
static bool identify_jobs(struct task_state *task, const struct lekha_log *log)
{
    lk_map_free(&task->identities);
    LK_EACH_ROW(&log->catalog, jobs, job) {
        uint64_t times = lk_key_pair(lk_key_pair((uint64_t)job->start_sec, (uint64_t)job->start_nsec),
                                     lk_key_pair((uint64_t)job->end_sec, (uint64_t)job->end_nsec));
        struct job_identity identity = {lk_merge_family(job), lk_key_pair(times, log->size)};
        lk_map_entry(&task->identities, (uint64_t)job->job, &identity, sizeof identity);
    }
    return !task->identities.items.failed;
}

/* This makes the index drop the families' old jobs, so it waits until the new ones have been computed. */
static void send_families(struct task_state *task)
{
    for (; task->families_sent < task->families.keys.count; task->families_sent++) {
        int64_t family = (int64_t)task->families.keys.keys[task->families_sent];
        int64_t replaces_jobs = LK_MAP_ITEMS(task->families, int64_t)[task->families_sent];
        lk_message_write(task->result,
                         &(struct lk_index_message){LK_MESSAGE_FAMILY, .numbers = {family, replaces_jobs}});
    }
}

static bool send_row(void *context, const struct lekha_table *table, const void *row)
{
    struct task_state *task = context;
    send_families(task);
    if (table == LK_TABLE(job_totals) || table == LK_TABLE(jobs)) {
        const struct job_identity *job = LK_MAP_FIND(task->identities, struct job_identity, *(const uint64_t *)row);
        task->skips_job = !job || (task->merged && lk_index_find(&task->families.keys, job->family) < 0);
        if (!task->skips_job)
            lk_message_write(task->result,
                             &(struct lk_index_message){LK_MESSAGE_JOB,
                                                        .numbers = {(int64_t)job->family, (int64_t)job->fingerprint}});
    }
    if (!task->skips_job && !(table == LK_TABLE(job_files) && task->indexing->omits_files))
        lk_message_write(task->result, &(struct lk_index_message){LK_MESSAGE_ROW, .table = table, .row = row});
    return true;
}

/* May replace *log by a view of it. No row is sent unless the whole log has been read. */
static enum lekha_status send_jobs(struct task_state *task, struct lekha_log **log)
{
    static const struct lk_selection everything;
    const struct lk_selection *selection = task->indexing->selection ?: &everything;
    enum lekha_status status = identify_jobs(task, *log) ? LEKHA_OK : lk_no_memory(&(*log)->error);
    status = status ?: (task->indexing->lists_jobs ? lk_select : lk_select_for_summary)(log, selection);
    if (status != LEKHA_OK || !task->indexing->lists_jobs)
        return status ?: lk_derive_rows(*log, (struct lk_row_sink){send_row, task});
    LK_EACH_ROW(&(*log)->catalog, jobs, job) {
        struct lk_jobs_row named = *job;
        char program[NAME_MAX + 1];
        size_t length;
        const char *name = lk_program_name(job->command, &length);
        snprintf(program, sizeof program, "%.*s", (int)length, name);
        /* As in a merge. */
        if ((!job->component || !*job->component) && length)
            named.component = program;
        send_row(task, LK_TABLE(jobs), &named);
    }
    return LEKHA_OK;
}

static enum lekha_status read_log(void *context, struct lk_found_log *found)
{
    struct task_state *task = context;
    if (found->status == LEKHA_NOT_A_LOG && !task->is_named && !task->logs && task->state == LK_FILE_READ) {
        task->state = LK_FILE_NOT_A_LOG;
        return LEKHA_OK;
    }
    enum lekha_status status = found->status ?: send_jobs(task, &found->log);
    const struct lekha_log *log = found->log;
    task->logs += status == LEKHA_OK;
    task->is_private |= log->is_private;
    for (size_t i = 0; status == LEKHA_OK && lekha_damage(log, i); i++)
        note_damage(task, log, lekha_damage(log, i), LK_FILE_DAMAGED);
    if (status != LEKHA_OK)
        note_failure(task, log);
    LK_EACH(typeof(const char *), line, log->remarks)
        send_remark(task, *line, lk_log_without_path(log, *line));
    return LEKHA_OK;
}

static void note_skipped(void *context, const char *line)
{
    ((struct task_state *)context)->has_skipped = true;
    send_remark(context, line, strstr(line, "skipped") ?: line);
}

/* The size and the latest change of a file, or of all that is in a folder; false if they cannot be had. */
static bool measure_file(const char *path, int64_t *size, int64_t *modified_ns)
{
    *size = *modified_ns = 0;
    FTS *walk = fts_open((char *const[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
    bool is_known = walk;
    for (const FTSENT *entry; is_known && (entry = fts_read(walk));) {
        is_known = entry->fts_info != FTS_NS && entry->fts_info != FTS_ERR;
        if (entry->fts_info != FTS_F)
            continue;
        *size += entry->fts_statp->st_size;
        /* A time beyond the year 2262 wraps around, which does no harm. */
        const struct timespec *time = &entry->fts_statp->st_mtim;
        *modified_ns = MAX(*modified_ns, (int64_t)((uint64_t)time->tv_sec * 1000000000 + (uint64_t)time->tv_nsec));
    }
    if (walk)
        fts_close(walk);
    return is_known;
}

static const struct lk_read_options for_totals = {.skips_idle_ranks = true};

/* A file is measured before it is read, so that a change meanwhile has it read again. */
static void read_file(struct task_state *task, const struct lk_index_message *known)
{
    struct lk_index_message file = {LK_MESSAGE_FILE, .text = known->text};
    if (!measure_file(known->text, &file.numbers[0], &file.numbers[1])) {
        file.numbers[0] = -1;
    } else if (file.numbers[0] == known->numbers[0] && file.numbers[1] == known->numbers[1]) {
        send_text(task, LK_MESSAGE_UNCHANGED, 0, NULL);
        return;
    }
    lk_message_write(task->result, &file);
    task->logs = 0;
    task->is_named = known->numbers[2];
    task->is_private = task->may_pass = task->has_skipped = false;
    task->state = LK_FILE_READ;
    *task->cause = '\0';
    if (lk_visit_logs(known->text, &(struct lk_visitor){read_log, note_skipped, task, .options = for_totals})) {
        task->may_pass = true;
        task->state = LK_FILE_UNREADABLE;
        stpcpy(task->cause, "out of memory");
    }
    if (task->state == LK_FILE_NOT_A_LOG && !task->has_skipped) {
        snprintf(task->cause, sizeof task->cause, "%s: skipped: not a log", known->text);
        note_skipped(task, task->cause);
        *task->cause = '\0';
    }
    enum lk_file_state state = task->state == LK_FILE_UNREADABLE && task->logs ? LK_FILE_DAMAGED : task->state;
    lk_message_write(task->result, &(struct lk_index_message){LK_MESSAGE_FILE_END,
                                                              {state, task->is_private, task->may_pass},
                                                              .text = task->cause});
}

static bool has_wanted_job(const struct task_state *task, const struct lekha_log *log)
{
    LK_EACH_ROW(&log->catalog, jobs, job)
        if (lk_index_find(&task->families.keys, lk_merge_family(job)) >= 0)
            return true;
    return false;
}

/* What is wrong with a log was reported when it was read alone. A failure that may pass leaves the families pending. */
static enum lekha_status merge_log(void *context, struct lk_found_log *found)
{
    struct task_state *task = context;
    if (found->status == LEKHA_IO_ERROR || found->status == LEKHA_NO_MEMORY)
        return lk_pass_on(&task->merged->error, &found->log->error);
    if (found->status != LEKHA_OK || !has_wanted_job(task, found->log))
        return LEKHA_OK;
    lk_log_drop_lines(&found->log->remarks, 0);
    enum lekha_status status = lk_merge_add(task->merged, found->log, NULL);
    task->logs += status == LEKHA_OK;
    return lk_merge_can_go_on(task->merged) ? LEKHA_OK : status;
}

static void forward_remark(void *context, const char *line, const char *gist)
{
    struct task_state *task = context;
    send_remark(task, lk_log_without_path(task->merged, line), gist);
}

static struct lekha_log *begin_merge(struct task_state *task)
{
    struct lekha_log *merged = lk_merge_begin("the pieces of a job");
    if (merged)
        *lk_merge_remarks(merged) = (struct lk_remarks){.forward = forward_remark, .context = task};
    return merged;
}

static void finish_merge(struct task_state *task, enum lekha_status status)
{
    status = status ?: task->logs ? lk_merge_end(task->merged) ?: lk_merge_note_origins(task->merged) : LEKHA_OK;
    status = status ?: task->logs ? send_jobs(task, &task->merged) : LEKHA_OK;
    if (status == LEKHA_OK)
        send_families(task);
    LK_EACH(typeof(const char *), line, task->merged->remarks)
        send_remark(task, *line, lk_log_without_path(task->merged, *line));
    if (status != LEKHA_OK)
        send_text(task, LK_MESSAGE_DAMAGE, 0, lekha_message(task->merged));
}

enum lekha_status lk_task_run(FILE *stream, FILE *result, const struct lk_indexing *indexing, struct lk_error *error)
{
    struct task_state task = {result, indexing, .state = LK_FILE_READ};
    struct lk_buffer storage = {0};
    struct lk_index_message message;
    enum lekha_status merging = LEKHA_OK;
    while (!storage.failed && lk_message_read(stream, &storage, &message)) {
        if (message.kind == LK_MESSAGE_FAMILY) {
            task.merged = task.merged ?: begin_merge(&task);
            storage.failed = !task.merged || !lk_map_entry(&task.families, (uint64_t)message.numbers[0],
                                                           &message.numbers[1], sizeof(int64_t));
        } else if (task.merged) {
            merging =
                merging
                    ?: lk_visit_logs(message.text, &(struct lk_visitor){merge_log, NULL, &task, .options = for_totals});
        } else {
            read_file(&task, &message);
        }
    }
    if (task.merged && !storage.failed)
        finish_merge(&task, merging);
    send_text(&task, LK_MESSAGE_END, 0, NULL);
    enum lekha_status status = storage.failed ? lk_no_memory(error) : LEKHA_OK;
    if (status == LEKHA_OK && (fflush(result) || ferror(result)))
        status = lk_fail_about(error, LK_SCRATCH_NAME, LEKHA_IO_ERROR, "cannot write: %m");
    lekha_close(task.merged);
    lk_map_free(&task.families);
    lk_map_free(&task.identities);
    lk_buffer_free(&storage);
    return status;
}

FILE *lk_task_stream(struct lk_error *error)
{
    int fd = lk_scratch_file(error);
    FILE *stream = fd < 0 ? NULL : fdopen(fd, "w+");
    if (fd >= 0 && !stream) {
        close(fd);
        lk_no_memory(error);
    }
    return stream;
}
