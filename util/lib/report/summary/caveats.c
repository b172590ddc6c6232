/* What a report must own up to. */
#include "base/quantity.h"
#include "query/catalog/modules.h"
#include "report/summary/evidence.h"

#include <string.h>

#define NOTABLE_BYTES 0x1p20
#define NOTABLE_PART 0.1

static struct lk_caveat *count_caveat(struct lk_summary *summary, const char *kind, size_t count)
{
    LK_EACH(struct lk_caveat, caveat, summary->caveats) {
        if (strcmp(caveat->kind, kind) == 0) {
            caveat->count += count;
            return NULL;
        }
    }
    return lk_buffer_add(&summary->caveats, &(struct lk_caveat){kind, "", count}, sizeof(struct lk_caveat));
}

/* Formats the text only for the first of its kind. */
#define ADD_CAVEAT(summary, kind, count, ...)                               \
    do {                                                                    \
        struct lk_caveat *first = count_caveat((summary), (kind), (count)); \
        if (first)                                                          \
            first->text = lk_summary_text((summary), __VA_ARGS__);          \
    } while (0)

static void list_damage(struct lk_summary *summary)
{
    const struct lekha_log *log = summary->log;
    const struct lk_evidence *evidence = summary->evidence;
    for (size_t i = 0; lekha_damage(log, i); i++)
        ADD_CAVEAT(summary, "damaged", 1, "the input is damaged, and only its intact part is reported: %s",
                   lk_log_without_path(log, lekha_damage(log, i)));
    if (evidence->orphans)
        ADD_CAVEAT(summary, "orphaned", 1, "%zu rows are left out, as their job is not known", evidence->orphans);
    if (evidence->impossible.count)
        ADD_CAVEAT(summary, "impossible", evidence->impossible.count,
                   "impossible values are left out of the totals, such as %g in %s.%s", evidence->impossible.value,
                   evidence->impossible.table->name, evidence->impossible.column);
}

static void list_incomplete_modules(struct lk_summary *summary)
{
    const struct lk_catalog *catalog = &summary->log->catalog;
    LK_EACH(const struct lk_modules_row, row, catalog->rows[LK_TABLE_INDEX_modules]) {
        bool is_darshan = lk_job_is_from(lk_catalog_job(catalog, row->job), "darshan");
        if (row->incomplete > 0)
            ADD_CAVEAT(summary, "incomplete", 1, "%s is incomplete%s, so its figures are lower bounds",
                       row->module ?: "a module", is_darshan ? " (Darshan ran out of room for records)" : "");
    }
}

/* Every program reads libraries and settings from excluded paths, so only writing shows that data went there. */
static void list_excluded(struct lk_summary *summary)
{
    double written = 0;
    LK_EACH(const struct lk_processes_row, row, summary->log->catalog.rows[LK_TABLE_INDEX_processes])
        written += lk_or_zero((double)row->excluded_bytes_written);
    if (written > NOTABLE_BYTES && written > NOTABLE_PART * summary->total.bytes[LEKHA_WRITE])
        ADD_CAVEAT(summary, "excluded", 1,
                   "%s written to excluded paths, such as /var, /opt and /dev, is not counted; see LEKHA_EXCLUDE_DIRS",
                   lk_as_bytes(written).text);
}

static void list_doubts(struct lk_summary *summary, const struct lk_job_summary *job)
{
    double busiest = fmax(lk_io_time(&job->slowest_io.load) + job->slowest_io.load.mpi,
                          lk_io_time(&job->slowest_mpi.load) + job->slowest_mpi.load.mpi);
    if (job->row->finalized == 0)
        ADD_CAVEAT(summary, "unfinished", 1, "a process was killed or still runs; its work so far is counted");
    if (job->run_time > 0 && busiest > 1.01 * job->run_time)
        ADD_CAVEAT(summary, "overlap", 1,
                   "calls took %s in a run of %s, as when threads overlap or MPI-IO itself calls MPI",
                   lk_as_seconds(busiest).text, lk_as_seconds(job->run_time).text);
    if (job->helper_count)
        ADD_CAVEAT(summary, "helpers", 1,
                   "%s of I/O by %zu process%s of no rank, such as mpirun, counts for files and interfaces",
                   lk_as_seconds(lk_io_time(&job->helpers)).text, job->helper_count,
                   job->helper_count == 1 ? "" : "es");
    if (job->is_estimate)
        ADD_CAVEAT(summary, "estimated", 1,
                   "for files of all ranks the log has only the sum and the slowest; the others get equal parts");
}

bool lk_summary_list_caveats(struct lk_summary *summary)
{
    summary->caveats.size = 0;
    list_damage(summary);
    LK_EACH(const struct lk_notices_row, row, summary->log->catalog.rows[LK_TABLE_INDEX_notices]) {
        /* A merge notes as a notice the damage that it also carries over. */
        const char *kind = row->kind ?: "notice";
        if (strcmp(kind, "damaged") != 0 || !lekha_damage(summary->log, 0))
            ADD_CAVEAT(summary, kind, 1, "%s", row->text ?: "");
    }
    list_incomplete_modules(summary);
    list_excluded(summary);
    if (summary->evidence->adios_bytes > 0)
        ADD_CAVEAT(summary, "adios", 1, "%s went to ADIOS; the totals have only the bytes that TAU saw reach files",
                   lk_as_bytes(summary->evidence->adios_bytes).text);
    for (size_t i = 0; i < summary->job_count; i++)
        list_doubts(summary, &summary->jobs[i]);
    return !summary->caveats.failed && !summary->evidence->failed;
}
