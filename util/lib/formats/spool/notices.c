/* Notices of what a log lacks: lost data, dropped detail, and I/O that the kernel counted and we did not. */
#include "base/order.h"
#include "format/hash.h"
#include "formats/spool/spool.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define MORE_ROOM "set LEKHA_SPOOL to a local folder with more room, or raise LEKHA_SPOOL_LIMIT or ulimit -v"

/* A gap is always recorded, but gets a notice only above what the loader, locales and read-ahead account for. */
static const int64_t notable_gap[] = {[LEKHA_READ] = 256 << 10, [LEKHA_WRITE] = 4 << 10};
enum { NOTABLE_PERCENT = 1, READ_BY_LOADER = 16 << 10 };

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
        if (process->kernel_bytes[LEKHA_READ] < 0 && process->parent != LK_NO_INDEX) {
            lk_process_at(spool, process->parent)->uncounted_starts += process->uncounted_starts;
            lk_process_at(spool, process->parent)->has_unrecorded_child |= process->has_unrecorded_child;
        }
        for (int side = LEKHA_READ; side <= LEKHA_WRITE; side++) {
            uint64_t seen =
                process->seen_bytes[side] + (uint64_t)MAX(excluded[side], 0) + (uint64_t)MAX(other[side], 0);
            uint64_t not_own = process->bytes_of_children[side] + process->own_bytes[side];
            /* Version 1 did not count the copying of the mounts. */
            if (spool->header.version == 1 && row->pid == spool->header.creator_pid)
                not_own += spool->header.mounts_size;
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

bool lk_spool_has_lost_data(const struct lekha_log *log)
{
    const struct lk_spool_header *header = &((const struct lk_spool *)log->state)->header;
    return header->unrecorded_processes || header->stale_generations ||
           (header->flags & (LK_SPOOL_SANDBOXED | LK_SPOOL_LOST_FILE | LK_SPOOL_SUPERSEDED)) || lekha_damage(log, 0);
}

/* The first of a process's images with the gravest effect; NULL if no sandbox affected it. */
static const struct lk_spool_image *sandboxed_image(const struct lk_spool *spool,
                                                    const struct lk_spooled_process *process)
{
    const struct lk_spool_image *gravest = NULL;
    for (uint32_t i = 0; i < process->image_count; i++) {
        const struct lk_spool_image *head = &lk_image_at(spool, process->first_image + i)->head;
        if (head->sandbox_effect > (gravest ? gravest->sandbox_effect : LK_SANDBOX_NONE))
            gravest = head;
    }
    return gravest;
}

bool lk_spool_process_has_lost_data(const struct lk_spool *spool, const struct lk_spooled_process *process)
{
    return process->row.lost_calls > 0 || process->lacks_annex || sandboxed_image(spool, process);
}

static bool add_sandbox_notice(struct lk_catalog *catalog, const struct lk_processes_row *row,
                               const struct lk_spool_image *image)
{
    if (image->sandbox_effect == LK_SANDBOX_REFUSED_CALL)
        return lk_catalog_notice(catalog, row->job, row->process, "lost",
                                 "its seccomp filter forbids system call %" PRIu32
                                 ", which recording needs, so some I/O may be missing or unnamed",
                                 image->sandbox_call);
    return lk_catalog_notice(catalog, row->job, row->process, "lost", "recording stopped when it %s",
                             image->sandbox_effect == LK_SANDBOX_STOPPED
                                 ? "installed a seccomp filter that forbids the runtime's system calls"
                                 : "disabled the time stamp counter");
}

/* Without a cause from the process that started the program, only how it ended is known. */
static bool add_unprofiled_notice(const struct lk_spool *spool, struct lk_catalog *catalog,
                                  const struct lk_spooled_process *process)
{
    const struct lk_processes_row *row = &process->row;
    char text[96] = "it did not load the runtime";
    if (process->lacks_annex)
        return lk_catalog_notice(
            catalog, row->job, row->process, "lost",
            "the I/O of %s is missing: it ran where it could not open the run's spool, as in a container, and its own "
            "data never arrived. Let the container end normally, and let it write to the log's folder",
            process->unrecorded_program);
    if (row->ending == LEKHA_ENDING_SIGNAL)
        snprintf(text, sizeof text, "it was killed by signal %" PRId64 " before the runtime had started",
                 row->ending_code);
    else if (row->ending == LEKHA_ENDING_EXIT && row->ending_code == LK_NOT_STARTED)
        snprintf(text, sizeof text, "it failed to start (exit status %d)", LK_NOT_STARTED);
    else if (spool->header.unrecorded_processes)
        snprintf(text, sizeof text, "it found no room in the spool, or did not load the runtime");
    return lk_catalog_notice(catalog, row->job, row->process, "unprofiled", "the I/O of %s is not recorded: %s",
                             process->unrecorded_program, process->unrecorded_cause ?: text);
}

/* What streams can have read ahead is no unseen call, and is only worth a notice if it exceeds what the program read.
 */
static bool add_gap_notice(struct lk_catalog *catalog, const struct lk_spooled_process *process)
{
    const struct lk_processes_row *row = &process->row;
    int64_t gap = difference(row->unseen_bytes_read, process->uncounted_starts * READ_BY_LOADER);
    if (is_notable(LEKHA_READ, difference(gap, process->stream_refills * BUFSIZ), row->kernel_bytes_read) ||
        is_notable(LEKHA_WRITE, row->unseen_bytes_written, row->kernel_bytes_written))
        return lk_catalog_notice(
            catalog, row->job, row->process, "unseen",
            "the kernel counted %" PRId64 " more bytes read and %" PRId64
            " more written than lekha saw, on files, pipes or devices; that I/O is not in the totals",
            row->unseen_bytes_read, row->unseen_bytes_written);
    if (is_notable(LEKHA_READ, gap, row->kernel_bytes_read) && gap > row->kernel_bytes_read / 2)
        return lk_catalog_notice(
            catalog, row->job, row->process, "unseen",
            "the kernel counted %" PRId64 " more bytes read than the program used, most likely as "
            "streams filled their buffers after each open and seek; the totals have only what it used",
            row->unseen_bytes_read);
    return true;
}

static bool add_process_notices(const struct lk_spool *spool, struct lk_catalog *catalog, struct lk_index *marked,
                                const struct lk_spooled_process *process)
{
    const struct lk_processes_row *row = &process->row;
    int64_t job = row->job, number = row->process;
    const struct lk_spool_image *sandboxed = sandboxed_image(spool, process);
    const char *remedy = sandboxed ? "" : "; " MORE_ROOM;
    bool added = !sandboxed || add_sandbox_notice(catalog, row, sandboxed);
    if (sandboxed || process->lacks_annex)
        added &= mark_incomplete(catalog, marked, job, "POSIX");
    if (process->unrecorded_program)
        added &= add_unprofiled_notice(spool, catalog, process);
    if (!process->has_unrecorded_child && !sandboxed)
        added &= add_gap_notice(catalog, process);
    if (process->unfinished_async)
        added &=
            lk_catalog_notice(catalog, job, number, "unseen",
                              "%" PRIu64 " asynchronous operations are not counted, as lekha did not see them complete",
                              process->unfinished_async);
    if (row->dropped_events > 0)
        added &= lk_catalog_notice(
                     catalog, job, number, "dropped",
                     "%" PRId64
                     " trace events were dropped for lack of space, but the counters include those calls; " MORE_ROOM,
                     row->dropped_events) &&
                 mark_incomplete(catalog, marked, job, "DXT_POSIX");
    if (process->cut_traces >> LEKHA_LAYER_MPIIO & 1)
        added &= mark_incomplete(catalog, marked, job, "DXT_MPIIO");
    if (process->unbinned_bytes)
        added &= lk_catalog_notice(catalog, job, number, "dropped",
                                   "the heatmap lacks %" PRIu64
                                   " bytes for lack of space, but the counters include them; " MORE_ROOM,
                                   process->unbinned_bytes) &&
                 mark_incomplete(catalog, marked, job, "HEATMAP");
    if (row->folded_opens > 0)
        added &= lk_catalog_notice(
            catalog, job, number, "folded",
            "%" PRId64 " opens were counted under <FOLDED> for lack of space, but totals are exact; " MORE_ROOM,
            row->folded_opens);
    if (row->lost_calls > 0)
        added &= lk_catalog_notice(catalog, job, number, "lost", "%" PRId64 " calls could not be counted at all%s",
                                   row->lost_calls, remedy) &&
                 mark_incomplete(catalog, marked, job, "POSIX");
    return added;
}

static bool add_run_notices(const struct lk_spool_header *header, struct lk_catalog *catalog, struct lk_index *marked)
{
    static const struct {
        uint32_t flag;
        const char *text;
    } losses[] = {
        {LK_SPOOL_LOST_FILE, "the spool was removed during the run, and part of it could not be restored"},
        {LK_SPOOL_SUPERSEDED, "this spool lacks the later part of the run, which was recorded in a copy of it"},
        {LK_SPOOL_SANDBOXED, "a process with a seccomp filter could not be recorded"},
    };
    size_t before = LK_CATALOG_COUNT(catalog, notices);
    bool added = true;
    if (header->unrecorded_processes)
        added &=
            lk_catalog_notice(catalog, 0, -1, "lost", "%" PRIu64 " processes could not be recorded at all; " MORE_ROOM,
                              header->unrecorded_processes);
    if (header->stale_generations)
        added &= lk_catalog_notice(catalog, 0, -1, "lost",
                                   "the spool was removed during the run and restored; processes that were running "
                                   "then, and have not exited, may lack their later I/O");
    for (size_t i = 0; i < LK_COUNT_OF(losses); i++)
        if (header->flags & losses[i].flag)
            added &= lk_catalog_notice(catalog, 0, -1, "lost", "%s", losses[i].text);
    return added && (LK_CATALOG_COUNT(catalog, notices) == before || mark_incomplete(catalog, marked, 0, "POSIX"));
}

static int gravest_first(const void *left, const void *right)
{
    const struct lk_notices_row *a = left, *b = right;
    return LK_COMPARE(lk_loss_rank(a->kind), lk_loss_rank(b->kind))
               ?: LK_COMPARE(a->job, b->job) ?: LK_COMPARE(a->process, b->process) ?: strcmp(a->text, b->text);
}

bool lk_spool_add_notices(struct lekha_log *log)
{
    struct lk_spool *spool = log->state;
    struct lk_index marked = {0}; /* Jobs and modules that have their row. */
    bool added = add_run_notices(&spool->header, &log->catalog, &marked);
    LK_EACH(struct lk_spooled_process, process, spool->processes)
        added &= process->is_left_out || add_process_notices(spool, &log->catalog, &marked, process);
    LK_EACH(struct lk_found, found, spool->found[LK_OBJECT_NOTICE]) {
        const struct lk_spooled_process *process = lk_owner_of(spool, found);
        const char *kind = lk_spool_text(found, ((const struct lk_spool_notice *)found->object)->texts);
        const char *text = lk_spool_next_text(found, kind);
        if (process && text)
            added &= lk_catalog_notice(&log->catalog, process->row.job, process->row.process, kind, "%s", text);
    }
    if (added && LK_CATALOG_COUNT(&log->catalog, notices))
        qsort(LK_CATALOG_ROWS(&log->catalog, notices), LK_CATALOG_COUNT(&log->catalog, notices),
              sizeof(struct lk_notices_row), gravest_first);
    lk_index_free(&marked);
    return added;
}
