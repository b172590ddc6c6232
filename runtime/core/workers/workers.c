/* Handing a region to a new thread or process, and finding the region that a worker counts in. */
#include "core/workers/workers.h"

#include "base/system.h"
#include "core/files/descriptors.h"

#include <inttypes.h>
#include <stdio.h>

/* A worker that returns to an older region gets another row of it, which the reader adds to the first. */
enum { MAX_ROWS_SEARCHED = 32 };

__thread struct lk_worker lk_worker;
struct lk_spool_row lk_leaders_region;

/* The list keeps its last leader when it is full, since that is the only one which may have had a region open. */
static void add_leader(struct lk_assignment *assignment, uint64_t region, struct lk_leader leader)
{
    struct lk_leader *leaders = assignment->leaders;
    if (leader.level)
        *assignment = (struct lk_assignment){0};
    for (int i = LK_MAX_LEADERS - 1 - (leaders[LK_MAX_LEADERS - 1].thread != 0); i > 0; i--)
        leaders[i] = leaders[i - 1];
    leaders[0] = leader;
    assignment->region = region;
}

/* Makes the state that a fork has copied the child's own. Everything that uses lk_worker calls it first. */
static void notice_fork(void)
{
    uint64_t epoch = lk_process.unforked->epoch;
    if (LK_UNLIKELY(lk_worker.epoch && lk_worker.epoch != epoch)) {
        struct lk_assignment assignment = lk_worker.assignment;
        if (lk_worker.forked_leader.thread)
            add_leader(&assignment, lk_worker.forked_region, lk_worker.forked_leader);
        lk_worker = (struct lk_worker){.assignment = assignment};
    }
    lk_worker.epoch = epoch;
}

static uint64_t region_of_leaders(enum lk_following following)
{
    const struct lk_assignment *assignment = &lk_worker.assignment;
    for (int i = 0; i < LK_MAX_LEADERS && assignment->leaders[i].thread; i++) {
        const struct lk_leader *leader = &assignment->leaders[i];
        const struct lk_published_stack *stack = lk_published_find(leader->thread);
        uint32_t level = i == 0 && following == LK_FOLLOWS_INNERMOST ? UINT32_MAX : leader->level ?: 1;
        uint64_t region = 0;
        if (stack) {
            region = level <= LK_PUBLISHED_LEVELS ? __atomic_load_n(&stack->open[level - 1], __ATOMIC_ACQUIRE) : 0;
            region = region ?: __atomic_load_n(&stack->innermost, __ATOMIC_ACQUIRE);
        }
        for (int s = 0; stack && level == leader->level && s < LK_PUBLISHED_SUSPENSIONS; s++)
            if (LK_LOAD_RELAXED(stack->suspended[s]) == assignment->region)
                return assignment->region;
        if (region || (stack && leader->level))
            return region;
        if (leader->level || leader->stays)
            return assignment->region;
    }
    return 0;
}

/*
 * A process that Python's multiprocessing starts for one job reads that from a pipe too, but then closes the pipe. So
 * reading makes a worker follow only for as long as the pipe stays open.
 */
static bool has_source(void)
{
    const struct lk_description *source = lk_worker.source;
    return source && lk_description_known(lk_worker.source_fd) == source &&
           LK_LOAD_RELAXED(source->file) == &lk_nameless_file;
}

static uint64_t region_as_worker(void)
{
    if (lk_worker.chosen)
        return lk_worker.chosen == LK_NO_REGION_CHOSEN ? 0 : lk_worker.chosen;
    if (lk_worker.following == LK_STAYS && !has_source())
        return lk_worker.assignment.region;
    return region_of_leaders(lk_worker.following);
}

uint64_t lk_current_region(void)
{
    uint32_t depth;
    notice_fork();
    return lk_leader_innermost(&depth) ?: region_as_worker();
}

/* A thread that can count in no region keeps NULL there, so that its calls take the hot path. */
static struct lk_spool_row *update_outside(void)
{
    bool may_count = lk_worker.assignment.region || lk_worker.following || lk_worker.source || lk_worker.chosen;
    lk_worker.outside = may_count ? &lk_leaders_region : NULL;
    if (may_count && lk_is_attached() && !lk_thread.region)
        lk_thread.region = lk_worker.outside;
    return lk_worker.outside;
}

/* Without the variable, the run had no regions yet when the program was started. Its parent may open some later. */
static void begin_program(void)
{
    struct lk_assignment *assignment = &lk_worker.assignment;
    __atomic_store_n(&lk_published_header, lk_run.header, __ATOMIC_RELEASE);
    if (!lk_assignment_read(assignment))
        assignment->leaders[0].thread = lk_thread_key(lk_process.image->parent_pid);
    /* After an exec, the leader is this very thread, whose regions have ended. */
    lk_published_release(lk_thread_key(lk_thread.id));
    if (assignment->leaders[0].thread != lk_thread_key(lk_thread.id))
        return;
    if (assignment->leaders[0].level) {
        assignment->leaders[0].thread = UINT64_MAX;
        return;
    }
    for (int i = 0; i < LK_MAX_LEADERS; i++)
        assignment->leaders[i] = i + 1 < LK_MAX_LEADERS ? assignment->leaders[i + 1] : (struct lk_leader){0};
}

struct lk_spool_row *lk_worker_begin(void)
{
    notice_fork();
    if (!lk_published_header)
        begin_program();
    return update_outside();
}

/* The trace refers to a region by a name of its own image. This one takes its text from the leader's. */
static uint64_t serial_of(uint64_t region)
{
    char text[32];
    snprintf(text, sizeof text, "<REGION %" PRIx64 ">", region);
    struct lk_file *label = lk_file_labelled(text, 0);
    if (!label)
        return 0;
    label->name->id = region;
    return label->name->serial;
}

static __attribute__((noinline)) struct lk_spool_row *add_row(uint64_t region)
{
    lk_lock();
    struct lk_spool_row *row = lk_row_new(LK_TABLE_ID_regions, LK_COLUMNS(regions));
    if (row) {
        LK_CELLS_OF(row, regions)->thread = (uint64_t)lk_thread.id;
        LK_CELLS_OF(row, regions)->id = region;
        row->name_serial = lk_settings.modules & LK_TRACE_MODULES ? serial_of(region) : 0;
        row->next = (uintptr_t)lk_worker.rows;
        lk_object_publish(&row->object, LK_OBJECT_ROW);
        lk_worker.rows = row;
    } else {
        lk_lose_call();
    }
    lk_unlock();
    return row;
}

/* The child of a vfork would leave rows of its own with its parent. */
struct lk_spool_row *lk_worker_row(void)
{
    uint64_t region = lk_is_attached() ? region_as_worker() : 0;
    if (!region)
        return NULL;
    struct lk_spool_row *row = lk_worker.rows;
    for (int i = 0; row && i < MAX_ROWS_SEARCHED; i++, row = (struct lk_spool_row *)row->next)
        if (LK_CELLS_OF(row, regions)->id == region)
            return row;
    return add_row(region);
}

/* A wait that ends while the region still lasts says nothing: a thread may wait for its start, or for a lock. */
void lk_worker_woke(void)
{
    if (!lk_has_published_stacks())
        return;
    notice_fork();
    lk_worker.has_waited = true;
    if (lk_worker.following == LK_STAYS && region_of_leaders(LK_FOLLOWS_LEVEL) != lk_worker.assignment.region) {
        lk_worker.following = LK_FOLLOWS_LEVEL;
        update_outside();
    }
}

void lk_worker_received(int fd)
{
    if (!lk_has_published_stacks() || !lk_is_attached() || has_source())
        return;
    lk_worker.source_fd = fd;
    lk_worker.source = lk_description_known(fd);
    update_outside();
}

/* The client of a server, such as Python's fork server, waits for the answer. */
void lk_worker_accepted(void)
{
    if (!lk_has_published_stacks())
        return;
    notice_fork();
    lk_worker.following = LK_FOLLOWS_INNERMOST;
    update_outside();
}

void lk_worker_choose(uint64_t region)
{
    notice_fork();
    lk_worker.chosen = region;
    update_outside();
}

void lk_worker_resign(void)
{
    lk_worker.assignment = (struct lk_assignment){0};
}

/* Returns the region that a new worker of this thread starts in. */
static uint64_t become_leader(struct lk_leader *leader)
{
    uint64_t region = lk_current_region();
    bool has_id = lk_is_attached() || (lk_thread.epoch == LK_EPOCH_VFORKED && lk_process.unforked->epoch);
    bool may_follow = !lk_worker.chosen && (lk_worker.following || lk_worker.has_waited || has_source());
    *leader = (struct lk_leader){lk_thread_key(has_id ? lk_thread.id : LK_SYS(gettid, 0)), 0, region && !may_follow};
    lk_leader_innermost(&leader->level);
    lk_worker.is_leader = true;
    lk_leader_publish();
    return region;
}

void lk_worker_assign(struct lk_assignment *assignment)
{
    struct lk_leader leader;
    uint64_t region = become_leader(&leader);
    *assignment = lk_worker.assignment;
    add_leader(assignment, region, leader);
}

/* A child that forks again before it has recorded anything passes on its assignment as it is. */
void lk_worker_before_fork(void)
{
    notice_fork();
    if (lk_worker.epoch)
        lk_worker.forked_region = become_leader(&lk_worker.forked_leader);
}
