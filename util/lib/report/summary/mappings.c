/* The files that were mapped into memory: exact lengths from `posix`, and estimates from `mappings`. */
#include "base/order.h"
#include "format/hash.h"
#include "report/summary/aggregates.h"

#include <string.h>

struct mapped_totals {
    struct lk_file_mappings shown;
    double bytes_examined;
    bool lacks_fork; /* A fork that may have used a mapping was killed, and so never looked at its pages. */
};

/* NULL if memory ran out. */
static struct mapped_totals *totals_of(struct lk_summary *summary, struct lk_map *files, size_t job, uint64_t id)
{
    id = lk_listed_id(summary, job, id);
    struct mapped_totals fresh = {{summary->jobs[job].component, lk_summary_name(summary, id), LK_UNKNOWN, LK_UNKNOWN,
                                   LK_UNKNOWN, LK_UNKNOWN, LK_UNKNOWN},
                                  .bytes_examined = 0};
    struct mapped_totals *totals = lk_map_entry(files, lk_key_pair(fresh.shown.component, id), &fresh, sizeof fresh);
    lk_records_check(&summary->records, totals);
    return totals;
}

static uint64_t program_key(const struct lk_processes_row *process, int64_t pid)
{
    uint64_t key = lk_key_pair((uint64_t)process->job, lk_name_id(process->host ?: ""));
    return lk_key_pair(lk_key_pair(key, lk_name_id(process->command ?: "")), (uint64_t)pid);
}

/* Adds the job and number of each process that has a child with its own command, which did not exit. */
static void find_parents_of_killed_forks(struct lk_summary *summary, struct lk_index *parents)
{
    const struct lk_catalog *catalog = &summary->log->catalog;
    struct lk_index killed = {0};
    bool has_memory = true;
    LK_EACH_ROW(catalog, processes, process)
        if (!lk_has_finished(process))
            has_memory &= lk_index_add(&killed, program_key(process, process->parent_pid)) >= 0;
    LK_EACH_ROW(catalog, processes, process)
        if (killed.count && lk_index_find(&killed, program_key(process, process->pid)) >= 0)
            has_memory &= lk_index_add(parents, lk_key_pair((uint64_t)process->job, (uint64_t)process->process)) >= 0;
    lk_records_check(&summary->records, has_memory);
    lk_index_free(&killed);
}

static void read_estimates(struct lk_summary *summary, struct lk_map *files)
{
    struct lk_records *records = &summary->records;
    struct lk_index parents = {0};
    if (lekha_has_rows(summary->log, LK_TABLE(mappings)))
        find_parents_of_killed_forks(summary, &parents);
    for (lk_records_start(records, LK_TABLE(mappings)); lk_records_next(records);) {
        struct mapped_totals *totals = totals_of(summary, files, records->job_index, LK_CELL(records, mappings, id).u);
        double examined = LK_AMOUNT(records, mappings, bytes_examined);
        if (!totals)
            continue;
        uint64_t process = lk_key_pair(LK_CELL(records, mappings, job).u, LK_CELL(records, mappings, process).u);
        totals->lacks_fork |= lk_index_find(&parents, process) >= 0;
        lk_add_known(&totals->shown.bytes_writable, LK_AMOUNT(records, mappings, bytes_writable));
        if (examined <= 0)
            continue;
        totals->bytes_examined += examined;
        lk_add_known(&totals->shown.bytes_touched, LK_AMOUNT(records, mappings, bytes_touched));
        lk_add_known(&totals->shown.major_faults, LK_AMOUNT(records, mappings, major_faults));
        lk_add_known(&totals->shown.minor_faults, LK_AMOUNT(records, mappings, minor_faults));
    }
    lk_index_free(&parents);
}

static int longer_first(const void *left, const void *right)
{
    const struct lk_file_mappings *a = left, *b = right;
    return LK_COMPARE(b->bytes, a->bytes) ?: strcmp(a->name, b->name) ?: LK_COMPARE(a->component, b->component);
}

void lk_read_mappings(struct lk_summary *summary)
{
    struct lk_map files = {0};
    LK_EACH(const struct lk_file_use, use, summary->file_uses) {
        const struct lk_job_file *file = lk_file_of(summary, use);
        struct mapped_totals *totals =
            use->measures[LK_ROLE_MAPPED] > 0 ? totals_of(summary, &files, file->job, file->id) : NULL;
        if (totals)
            lk_add_known(&totals->shown.bytes, use->measures[LK_ROLE_BYTES_MAPPED]);
    }
    read_estimates(summary, &files);
    LK_EACH(struct mapped_totals, totals, files.items) {
        struct lk_file_mappings *shown = &totals->shown;
        /* The mappings that were examined stand for the others. */
        if (shown->bytes_touched > 0 && shown->bytes > totals->bytes_examined)
            shown->bytes_touched = round(shown->bytes_touched * shown->bytes / totals->bytes_examined);
        if (totals->lacks_fork && shown->bytes_touched < shown->bytes)
            shown->bytes_touched = shown->major_faults = shown->minor_faults = LK_UNKNOWN;
        lk_records_check(&summary->records, lk_buffer_add(&summary->file_details.mappings, shown, sizeof *shown));
    }
    LK_SORT(summary->file_details.mappings, struct lk_file_mappings, longer_first);
    lk_map_free(&files);
}
