/* The files' part in the workflow summary, which keeps ADIOS's time and bytes apart from other I/O. */
#include "format/hash.h"
#include "format/prefix.h"
#include "report/summary/aggregates.h"

#include <string.h>

/* For logs without ADIOS's own calls. ADIOS 1 writes NAME.bp and NAME.bp.dir/, and ADIOS 2 a folder NAME.bp or .bp5. */
static bool has_adios_name(const char *path)
{
    for (const char *at = path; (at = strstr(at, ".bp"));) {
        at += strlen(".bp");
        at += lk_starts_with(at, ".dir") ? strlen(".dir") : *at >= '3' && *at <= '5';
        if (!*at || *at == '/')
            return true;
    }
    return false;
}

static bool is_stream(const struct lk_summary *summary, uint64_t job, const char *path, size_t length)
{
    const struct lk_job_file *file =
        LK_MAP_FIND(summary->files, struct lk_job_file, lk_key_pair(job, lk_hash(path, length, 0)));
    return file && file->uses[LK_INTERFACE_ADIOS];
}

/* Whether ADIOS2 used the file for a stream that the log has: one in NAME/ or NAME.dir/, or NAME.sst. */
static bool serves_stream(const struct lk_summary *summary, const struct lk_job_file *file, const char *path)
{
    const char *slash = strrchr(path, '/'), *dot = strrchr(path, '.');
    const char *folder_dot = slash ? memrchr(path, '.', (size_t)(slash - path)) : NULL;
    return (slash && is_stream(summary, file->job, path, (size_t)(slash - path))) ||
           (folder_dot && lk_starts_with(folder_dot, ".dir/") &&
            is_stream(summary, file->job, path, (size_t)(folder_dot - path))) ||
           (dot && strcmp(dot, ".sst") == 0 && is_stream(summary, file->job, path, (size_t)(dot - path)));
}

/* If a job counts its ADIOS output itself, that count includes the bytes that it wrote through ADIOS. */
static void add_to_adios(struct lk_activity_totals *activity, double seconds, const double bytes[LK_DIRECTIONS])
{
    activity->adios_time += lk_or_zero(seconds) * LK_MICROSECONDS;
    activity->adios_bytes +=
        lk_or_zero(bytes[LEKHA_READ]) + (activity->adios_steps ? 0 : lk_or_zero(bytes[LEKHA_WRITE]));
}

static void add_file(struct lk_summary *summary, const struct lk_job_file *file)
{
    struct lk_job_summary *job = &summary->jobs[file->job];
    const struct lk_file_use *stream = lk_use_of(summary, file, LK_INTERFACE_ADIOS);
    if (stream)
        add_to_adios(&job->activity, lk_use_time(stream), &stream->measures[LK_ROLE_BYTES_READ]);
    if (file->is_duplicate)
        return;
    struct lk_item item = lk_file_item(summary, file);
    const char *path = lekha_name(summary->log, file->id) ?: "";
    job->activity.bytes_read += lk_or_zero(item.bytes[LEKHA_READ]);
    job->activity.bytes_written += lk_or_zero(item.bytes[LEKHA_WRITE]);
    if (stream || (job->uses[LK_INTERFACE_ADIOS] && serves_stream(summary, file, path)))
        return;
    if (has_adios_name(path))
        add_to_adios(&job->activity, item.total_seconds, item.bytes);
    else
        job->activity.io_time += lk_or_zero(item.total_seconds) * LK_MICROSECONDS;
}

void lk_add_files_to_activity(struct lk_summary *summary)
{
    /* Regions with ADIOS's names stand in for its calls only where those were not recorded. */
    for (struct lk_job_summary *job = summary->jobs; job < summary->jobs + summary->job_count; job++)
        if (job->uses[LK_INTERFACE_ADIOS])
            job->activity.adios_time = 0;
    LK_EACH(const struct lk_job_file, file, summary->files.items)
        add_file(summary, file);
}
