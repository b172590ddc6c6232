/* What a log must own up to: I/O that the kernel counted and we did not, and detail that was dropped. */
#include "format/hash.h"
#include "formats/spool/spool.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define MORE_ROOM "set LEKHA_SPOOL to a local folder with more room"

/* A gap is always recorded, but gets a notice only above what the loader, locales and read-ahead account for. */
static const int64_t notable_gap[] = {[LEKHA_READ] = 256 << 10, [LEKHA_WRITE] = 4 << 10};
enum { NOTABLE_PERCENT = 1 };

static int64_t difference(int64_t total, uint64_t part)
{
    return total > 0 && (uint64_t)total > part ? total - (int64_t)part : 0;
}

/* The kernel adds a child's bytes to its parent's when that waits for it. Children come first here, to be taken out. */
void lk_spool_compare_with_kernel(struct lk_spool *spool, struct lk_spooled_process *const *by_start, size_t count)
{
    for (size_t i = count; i-- > 0;) {
        struct lk_spooled_process *process = by_start[i];
        struct lk_processes_row *row = &process->row;
        const int64_t excluded[] = {row->excluded_bytes_read, row->excluded_bytes_written};
        const int64_t other[] = {row->other_bytes_read, row->other_bytes_written};
        int64_t *own[] = {&row->kernel_bytes_read, &row->kernel_bytes_written};
        int64_t *unseen[] = {&row->unseen_bytes_read, &row->unseen_bytes_written};
        if (process->unrecorded_program && process->parent != LK_NO_INDEX)
            lk_process_at(spool, process->parent)->has_unrecorded_child = true;
        for (int side = LEKHA_READ; side <= LEKHA_WRITE; side++) {
            uint64_t seen =
                process->seen_bytes[side] + (uint64_t)MAX(excluded[side], 0) + (uint64_t)MAX(other[side], 0);
            uint64_t not_own = process->bytes_of_children[side] + process->own_bytes[side] +
                               (row->pid == spool->header.creator_pid ? spool->header.mounts_size : 0);
            bool is_counted = process->kernel_bytes[side] >= 0;
            if (is_counted) {
                *own[side] = difference(process->kernel_bytes[side], not_own);
                *unseen[side] = difference(*own[side], seen);
            }
            if (process->parent != LK_NO_INDEX)
                lk_process_at(spool, process->parent)->bytes_of_children[side] +=
                    is_counted ? (uint64_t)process->kernel_bytes[side] : not_own + seen;
        }
    }
}

static bool is_notable(int side, int64_t unseen, int64_t by_kernel)
{
    return unseen >= notable_gap[side] && unseen >= by_kernel / 100 * NOTABLE_PERCENT;
}

static bool mark_incomplete(struct lk_catalog *catalog, struct lk_index *marked, int64_t job, const char *module)
{
    size_t before = marked->count;
    if (lk_index_add(marked, lk_key_pair((uint64_t)job, lk_name_id(module))) < 0)
        return false;
    return marked->count == before ||
           lk_catalog_add(catalog, LK_TABLE(modules), &(struct lk_modules_row){job, module, 1, -1, -1});
}

/* Without a cause from the process that started the program, only how it ended is known. */
static bool add_unprofiled_notice(struct lk_catalog *catalog, const struct lk_spooled_process *process)
{
    const struct lk_processes_row *row = &process->row;
    char killed[96];
    snprintf(killed, sizeof killed, "it was killed by signal %" PRId64 " before the runtime had started in it",
             row->ending_code);
    const char *cause = process->unrecorded_cause            ? process->unrecorded_cause
                        : row->ending == LEKHA_ENDING_SIGNAL ? killed
                        : row->ending == LEKHA_ENDING_EXIT
                            ? "it ended without joining this run; it may have been started without the preload, or "
                              "with a log of its own"
                            : "it had not joined this run when it was last seen";
    return lk_catalog_notice(catalog, row->job, row->process, "unprofiled", "the I/O of %s is not recorded: %s",
                             process->unrecorded_program, cause);
}

static bool add_process_notices(struct lk_catalog *catalog, struct lk_index *marked,
                                const struct lk_spooled_process *process)
{
    const struct lk_processes_row *row = &process->row;
    int64_t job = row->job, number = row->process;
    bool added = true;
    if (process->unrecorded_program)
        added &= add_unprofiled_notice(catalog, process);
    if (!process->has_unrecorded_child &&
        (is_notable(LEKHA_READ, row->unseen_bytes_read, row->kernel_bytes_read) ||
         is_notable(LEKHA_WRITE, row->unseen_bytes_written, row->kernel_bytes_written)))
        added &= lk_catalog_notice(catalog, job, number, "unseen",
                                   "the kernel counted %" PRId64 " more bytes read and %" PRId64
                                   " more written than were seen, on files, pipes or devices",
                                   row->unseen_bytes_read, row->unseen_bytes_written);
    if (process->unfinished_async)
        added &=
            lk_catalog_notice(catalog, job, number, "unseen",
                              "%" PRIu64 " asynchronous operations are not counted, as their results were not seen",
                              process->unfinished_async);
    if (row->dropped_events > 0)
        added &= lk_catalog_notice(catalog, job, number, "dropped",
                                   "%" PRId64 " trace events were dropped, though the counters hold them; " MORE_ROOM,
                                   row->dropped_events) &&
                 mark_incomplete(catalog, marked, job, "DXT_POSIX");
    if (process->cut_traces >> LEKHA_LAYER_MPIIO & 1)
        added &= mark_incomplete(catalog, marked, job, "DXT_MPIIO");
    if (process->unbinned_bytes)
        added &= lk_catalog_notice(catalog, job, number, "dropped",
                                   "the heatmap lacks %" PRIu64 " bytes, though the counters hold them; " MORE_ROOM,
                                   process->unbinned_bytes) &&
                 mark_incomplete(catalog, marked, job, "HEATMAP");
    if (row->folded_opens > 0)
        added &= lk_catalog_notice(
            catalog, job, number, "folded",
            "%" PRId64 " times a file was counted under <FOLDED> and not its own name; totals are exact; " MORE_ROOM,
            row->folded_opens);
    if (row->lost_calls > 0)
        added &= lk_catalog_notice(catalog, job, number, "lost",
                                   "%" PRId64 " calls could not be counted at all; " MORE_ROOM, row->lost_calls) &&
                 mark_incomplete(catalog, marked, job, "POSIX");
    return added;
}

bool lk_spool_add_notices(struct lekha_log *log)
{
    struct lk_spool *spool = log->state;
    struct lk_index marked = {0}; /* Jobs and modules that have their row. */
    bool added = true;
    LK_EACH(struct lk_spooled_process, process, spool->processes)
        added &= process->is_left_out || add_process_notices(&log->catalog, &marked, process);
    LK_EACH(struct lk_found, found, spool->found[LK_OBJECT_NOTICE]) {
        const struct lk_spooled_process *process = lk_owner_of(spool, found);
        const char *kind = lk_spool_text(found, ((const struct lk_spool_notice *)found->object)->texts);
        const char *text = kind ? lk_spool_text(found, kind + strlen(kind) + 1) : NULL;
        if (process && text)
            added &= lk_catalog_notice(&log->catalog, process->row.job, process->row.process, kind, "%s", text);
    }
    if (spool->header.unrecorded_processes)
        added &= lk_catalog_notice(&log->catalog, 0, -1, "lost",
                                   "%" PRIu64 " processes could not be recorded at all; " MORE_ROOM,
                                   spool->header.unrecorded_processes) &&
                 mark_incomplete(&log->catalog, &marked, 0, "POSIX");
    lk_index_free(&marked);
    return added;
}
