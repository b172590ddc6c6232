/* What limits a report: lost data, impossible values, the log's own notices, and estimates. */
#include "base/order.h"
#include "base/quantity.h"
#include "query/catalog/modules.h"
#include "report/summary/aggregates.h"

#include <string.h>

#define NOTABLE_BYTES 0x1p20
#define NOTABLE_SHARE 0.1

/*
 * The gravest first: data that was lost, then what is partial or was never seen, and last the remarks on figures that
 * are whole. A kind that is not listed takes the place of "".
 */
static const char *const kinds_by_gravity[] = {
    "damaged",    "lost",   "omitted",  "orphaned", "unprofiled", "dropped",    "incomplete",
    "impossible", "folded", "disabled", "unseen",   "unfinished", "excluded",   "",
    "clock",      "adios",  "overlap",  "helpers",  "estimated",  "annotation", "symbols"};

static size_t gravity_place(const char *kind)
{
    size_t unlisted = 0;
    for (size_t i = 0; i < LK_COUNT_OF(kinds_by_gravity); i++) {
        if (strcmp(kinds_by_gravity[i], kind) == 0)
            return i;
        unlisted = *kinds_by_gravity[i] ? unlisted : i;
    }
    return unlisted;
}

static int gravest_first(const void *left, const void *right)
{
    const struct lk_caveat *a = left, *b = right;
    return LK_COMPARE(gravity_place(a->kind), gravity_place(b->kind)) ?: strcmp(a->kind, b->kind);
}

static struct lk_caveat *find_caveat(const struct lk_summary *summary, const char *kind)
{
    LK_EACH(struct lk_caveat, caveat, summary->caveats)
        if (strcmp(caveat->kind, kind) == 0)
            return caveat;
    return NULL;
}

/* Returns the caveat if it is the first of its kind, and still needs its text. */
static struct lk_caveat *count_caveat(struct lk_summary *summary, const char *kind, size_t count)
{
    struct lk_caveat *known = find_caveat(summary, kind);
    if (!known)
        return lk_buffer_add(&summary->caveats, &(struct lk_caveat){kind, "", count}, sizeof(struct lk_caveat));
    known->count += count;
    return NULL;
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
    const struct lk_records *records = &summary->records;
    for (size_t i = 0; lekha_damage(log, i); i++)
        ADD_CAVEAT(summary, "damaged", 1, "the input is damaged, and only its intact part is reported: %s",
                   lk_log_without_path(log, lekha_damage(log, i)));
    if (records->orphans)
        ADD_CAVEAT(summary, "orphaned", 1, "%zu rows are left out, as their job is not known", records->orphans);
    if (records->impossible.count)
        ADD_CAVEAT(summary, "impossible", records->impossible.count,
                   "impossible values are left out of the totals, such as %g in %s.%s", records->impossible.value,
                   records->impossible.table->name, records->impossible.column);
}

static void list_incomplete_modules(struct lk_summary *summary)
{
    const struct lk_catalog *catalog = &summary->log->catalog;
    LK_EACH_ROW(catalog, modules, row) {
        bool is_darshan = lk_job_is_from(lk_catalog_job(catalog, row->job), "darshan");
        if (row->incomplete > 0)
            ADD_CAVEAT(summary, "incomplete", 1, "%s is incomplete%s, so its figures are lower bounds",
                       row->module ?: "a module", is_darshan ? " (Darshan ran out of room for records)" : "");
    }
}

/* Every program reads libraries and settings from excluded paths, so only writing shows that data went there. */
static void list_excluded(struct lk_summary *summary)
{
    double written = summary->excluded.bytes[LEKHA_WRITE];
    if (written > NOTABLE_BYTES && written > NOTABLE_SHARE * summary->total.bytes[LEKHA_WRITE])
        ADD_CAVEAT(summary, "excluded", 1, "%s written to excluded paths is not counted; see LEKHA_EXCLUDE_DIRS",
                   lk_as_bytes(written).text);
}

static void list_job_caveats(struct lk_summary *summary, const struct lk_job_summary *job)
{
    double busiest = fmax(lk_io_time(&job->slowest_io.load) + job->slowest_io.load.mpi,
                          lk_io_time(&job->slowest_mpi.load) + job->slowest_mpi.load.mpi);
    /* A job that lost data is not finalized either, though all its processes may have ended well. */
    if (job->row->finalized == 0 && (job->has_unfinished_process || !find_caveat(summary, "lost")))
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
    LK_EACH_ROW(&summary->log->catalog, notices, row) {
        /* A merge has its inputs' damage both as notices and as damage of its own, which is listed above. */
        const char *kind = row->kind ?: "notice";
        if (strcmp(kind, "damaged") != 0 || !lekha_damage(summary->log, 0))
            ADD_CAVEAT(summary, kind, 1, "%s", row->text ?: "");
    }
    list_incomplete_modules(summary);
    list_excluded(summary);
    if (summary->tau_adios_bytes > 0)
        ADD_CAVEAT(summary, "adios", 1, "%s went to ADIOS; the totals have only the bytes that TAU saw reach files",
                   lk_as_bytes(summary->tau_adios_bytes).text);
    for (size_t i = 0; i < summary->job_count; i++)
        list_job_caveats(summary, &summary->jobs[i]);
    LK_SORT(summary->caveats, struct lk_caveat, gravest_first);
    return lk_records_check(&summary->records, !summary->caveats.failed) && !summary->records.status;
}
