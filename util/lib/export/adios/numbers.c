/* Numbers follow first appearance and keep their meaning for the whole file; attributes say what they stand for. */
#include "export/adios/writer.h"
#include "format/hash.h"
#include "query/views/selection_note.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

uint64_t lk_adios_number(struct lk_adios *adios, struct lk_index *index, const char *kind, uint64_t key,
                         const char *name)
{
    size_t count = index->count;
    ssize_t number = lk_index_add(index, key);
    if (lk_bp_require(&adios->bp, number >= 0) && (size_t)number == count && kind)
        lk_bp_attribute(&adios->bp, name && *name ? name : "(null)", "%s %zd", kind, number);
    return (uint64_t)MAX(number, 0);
}

const char *lk_adios_program_name(const struct lk_adios *adios, int64_t job)
{
    const struct lk_jobs_row *owner = lk_catalog_job(&adios->log->catalog, job);
    const struct lk_job_program *program = LK_MAP_FIND(adios->programs_of_jobs, struct lk_job_program, (uint64_t)job);
    if (program || !owner || !owner->command)
        return program ? program->executable : "(null)";
    return lk_arena_text(&adios->log->catalog.texts, owner->command, strcspn(owner->command, " ")) ?: owner->command;
}

uint64_t lk_adios_number_program(struct lk_adios *adios, const struct lk_adios_process *process)
{
    const struct lk_jobs_row *job = lk_catalog_job(&adios->log->catalog, process->job);
    uint64_t key = adios->options.follows && job ? lk_key_pair(job->run, lk_name_id(job->component ?: ""))
                                                 : (uint64_t)process->job;
    ssize_t number = lk_index_find(&adios->programs, key);
    return number >= 0 ? (uint64_t)number
                       : lk_adios_number(adios, &adios->programs, "program_name", key,
                                         lk_adios_program_name(adios, process->job));
}

static void put_metadata(struct lk_adios *adios, const struct lk_adios_thread *thread, const char *key,
                         const char *value)
{
    lk_bp_attribute(&adios->bp, value, "MetaData:%" PRIu64 ":%" PRIu64 ":%" PRIu64 ":%s", thread->numbers[0],
                    thread->numbers[1], thread->numbers[2], key);
}

static void put_metadata_number(struct lk_adios *adios, const struct lk_adios_thread *thread, const char *key,
                                int64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, value);
    put_metadata(adios, thread, key, value < 0 ? NULL : text);
}

/* Writes a thread's MetaData attributes, under the keys that TAU uses. */
static void describe_thread(struct lk_adios *adios, const struct lk_adios_thread *thread,
                            const struct lk_adios_process *process)
{
    const struct lk_processes_row *row = process->row;
    const struct lk_jobs_row *job = lk_catalog_job(&adios->log->catalog, process->job);
    if (adios->described_threads++ >= adios->options.described_threads) {
        if (adios->bp.path)
            lk_log_remark(adios->log,
                          "only the first %" PRIu64
                          " threads have MetaData attributes, as ADIOS is slow with many; --metadata changes that",
                          adios->options.described_threads);
        return;
    }
    put_metadata_number(adios, thread, "tid", thread->id);
    put_metadata_number(adios, thread, "pid", row ? row->pid : -1);
    if (!row || (thread->numbers[2] && thread->id != row->pid))
        return;
    put_metadata(adios, thread, "Hostname", row->host);
    put_metadata(adios, thread, "Executable", row->executable);
    put_metadata(adios, thread, "Command Line", row->command);
    put_metadata(adios, thread, "Selection", lk_selection_options_of(&adios->log->catalog));
    put_metadata(adios, thread, "Component", job ? job->component : NULL);
    if (row->start >= 0 && row->start < 1e9)
        put_metadata_number(adios, thread, "Starting Timestamp",
                            (process->job_start_ns + (int64_t)(row->start * 1e9)) / 1000);
}

/* The threads of a rank, in all its processes. */
struct rank_threads {
    uint64_t highest;
    bool has_main;
};

/* As in TAU, 0 is a rank's main thread. Where a log does not tell which that is, it is the first. */
const uint64_t *lk_adios_number_thread(struct lk_adios *adios, struct lk_adios_thread *thread)
{
    if (thread->is_numbered)
        return thread->numbers;
    const struct lk_adios_process *process = lk_adios_process_at(adios, thread->process);
    uint64_t program = lk_adios_number_program(adios, process), rank = (uint64_t)process->rank;
    struct rank_threads *threads =
        lk_adios_entry(adios, &adios->threads_of_ranks, lk_key_pair(program, rank), sizeof *threads);
    if (!threads)
        return thread->numbers;
    bool is_main = !threads->has_main && (!process->row || process->row->pid < 0 || process->row->pid == thread->id);
    threads->has_main |= is_main;
    thread->is_numbered = true;
    thread->numbers[0] = program;
    thread->numbers[1] = rank;
    thread->numbers[2] = is_main ? 0 : ++threads->highest;
    adios->thread_count = MAX(adios->thread_count, thread->numbers[2] + 1);
    lk_adios_number(adios, &adios->ranks, NULL, rank, NULL);
    describe_thread(adios, thread, process);
    return thread->numbers;
}

void lk_adios_put_counts(struct lk_adios *adios)
{
    lk_bp_scalar(&adios->bp, "program_count", adios->programs.count);
    lk_bp_scalar(&adios->bp, "comm_rank_count", adios->ranks.count);
    lk_bp_scalar(&adios->bp, "thread_count", adios->thread_count);
    lk_bp_scalar(&adios->bp, "timer_count", adios->timers.count);
    lk_bp_scalar(&adios->bp, "counter_count", adios->counters.count);
}
