/* From the images in a spool to processes, and how each of them ended. */
#include "base/clock.h"
#include "base/order.h"
#include "base/system.h"
#include "format/regions.h"
#include "formats/spool/counters.h"

#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>

struct lk_spooled_process *lk_owner_of(const struct lk_spool *spool, const struct lk_found *found)
{
    uint32_t index = lk_image_at(spool, found->image)->process;
    return index == LK_NO_INDEX || lk_process_at(spool, index)->is_left_out ? NULL : lk_process_at(spool, index);
}

void lk_spool_note_anchor(struct lk_spool *spool, struct lk_anchor anchor)
{
    if (anchor.ticks > spool->latest.ticks)
        spool->latest = anchor;
}

static const char *next_text(const struct lk_found *found, const char *text)
{
    return text ? lk_spool_text(found, text + strlen(text) + 1) : NULL;
}

/* The image is the first object of its first extent. A process that was killed before it wrote that recorded nothing.
 */
static bool add_image(struct lekha_log *log, uint32_t first_extent, uint32_t extent_count)
{
    struct lk_spool *spool = log->state;
    const struct lk_held_extent *extent = &LK_ITEMS(spool->extents, struct lk_held_extent)[first_extent];
    struct lk_spool_image *head = (void *)(extent->bytes + sizeof(struct lk_spool_extent));
    bool is_whole = extent->size >= LK_SPOOL_GRANULE && !extent->sequence;
    if (is_whole && head->object.kind == LK_OBJECT_UNFINISHED && extent_count == 1)
        return true;
    struct lk_found found = {head, is_whole ? MIN(head->object.size, extent->size - sizeof(struct lk_spool_extent)) : 0,
                             0};
    const char *executable = lk_spool_text(&found, head->texts), *command = next_text(&found, executable);
    const char *component = next_text(&found, command);
    if (!component || head->object.kind != LK_OBJECT_IMAGE) {
        lk_log_damage(log, "the spool holds data whose process is unknown; it is left out");
        return true;
    }
    struct lk_arena *texts = &log->catalog.texts;
    struct lk_image image = {*head,
                             lk_arena_text(texts, executable, strlen(executable)),
                             lk_arena_text(texts, command, strlen(command)),
                             lk_arena_text(texts, component, strlen(component)),
                             first_extent,
                             extent_count,
                             .process = LK_NO_INDEX};
    lk_spool_note_anchor(spool, image.head.start);
    if (image.head.flags & LK_IMAGE_EXITED)
        lk_spool_note_anchor(spool, image.head.end);
    lk_spool_touch(spool, LK_SPOOL_GRANULE);
    return image.executable && image.command && image.component && lk_buffer_add(&spool->images, &image, sizeof image);
}

static int by_process_and_start(const void *left, const void *right)
{
    const struct lk_spool_image *a = left, *b = right;
    return LK_COMPARE((uint64_t)a->pid, (uint64_t)b->pid) ?: LK_COMPARE(a->birth, b->birth) ?: LK_COMPARE(a->start.ticks, b->start.ticks);
}

static bool find_images(struct lekha_log *log)
{
    struct lk_spool *spool = log->state;
    const struct lk_held_extent *extents = LK_ITEMS(spool->extents, struct lk_held_extent);
    uint32_t count = (uint32_t)LK_ITEM_COUNT(spool->extents, struct lk_held_extent);
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        while (end < count && extents[end].image == extents[first].image)
            end++;
        if (!add_image(log, first, end - first))
            return false;
    }
    LK_SORT(spool->images, struct lk_image, by_process_and_start);
    return true;
}

static struct lk_spooled_process *add_process(struct lk_spool *spool, int64_t pid, int64_t parent_pid, uint64_t start)
{
    struct lk_spooled_process process = {
        .parent = LK_NO_INDEX, .start_ticks = start, .end_ticks = start, .kernel_bytes = {-1, -1}};
    lk_row_clear(LK_TABLE(processes), &process.row);
    process.row.host = spool->header.host;
    process.row.pid = pid;
    process.row.parent_pid = parent_pid;
    process.row.ending = LEKHA_ENDING_UNKNOWN;
    return lk_buffer_add(&spool->processes, &process, sizeof process);
}

/* The last image has the last word. */
static void take_image(struct lk_spooled_process *process, const struct lk_image *image, bool is_this_boot)
{
    const struct lk_spool_image *head = &image->head;
    bool has_exited = head->flags & LK_IMAGE_EXITED;
    process->image_count++;
    process->is_left_out = (process->image_count == 1 || process->is_left_out) && (head->flags & LK_IMAGE_LEFT_OUT);
    process->is_running = is_this_boot && !has_exited && head->birth && lk_process_birth(head->pid) == head->birth;
    process->end_ticks = has_exited ? head->end.ticks : head->start.ticks;
    process->unfinished_async += head->async_started - MIN(head->async_finished, head->async_started);
    process->row.lost_calls = (int64_t)((uint64_t)MAX(process->row.lost_calls, 0) + head->lost_calls);
    process->own_bytes[LEKHA_READ] += head->own_bytes_read;
    process->row.executable = image->executable;
    process->row.command = image->command;
    process->row.ending = has_exited            ? LEKHA_ENDING_EXIT
                          : process->is_running ? LEKHA_ENDING_RUNNING
                                                : LEKHA_ENDING_UNKNOWN;
    process->row.ending_code = has_exited ? head->exit_status : -1;
    if (head->flags & LK_IMAGE_KERNEL_COUNTED) {
        process->kernel_bytes[LEKHA_READ] = (int64_t)head->kernel_bytes_read;
        process->kernel_bytes[LEKHA_WRITE] = (int64_t)head->kernel_bytes_written;
    }
}

static bool group_images(struct lk_spool *spool)
{
    char boot_id[sizeof spool->header.boot_id];
    lk_read_text("/proc/sys/kernel/random/boot_id", boot_id, sizeof boot_id);
    bool is_this_boot = strcmp(boot_id, spool->header.boot_id) == 0;
    struct lk_spooled_process *process = NULL;
    for (uint32_t i = 0; i < LK_ITEM_COUNT(spool->images, struct lk_image); i++) {
        struct lk_image *image = lk_image_at(spool, i);
        if (image->head.flags & LK_IMAGE_LAUNCHER) {
            process = NULL;
            continue;
        }
        if (!process || image[-1].head.pid != image->head.pid || image[-1].head.birth != image->head.birth) {
            if (!(process = add_process(spool, image->head.pid, image->head.parent_pid, image->head.start.ticks)))
                return false;
            process->first_image = i;
        }
        image->process = (uint32_t)(process - lk_process_at(spool, 0));
        take_image(process, image, is_this_boot);
    }
    return true;
}

static bool sort_object(struct lekha_log *log, const struct lk_found *found)
{
    static const size_t least[LK_OBJECT_KINDS] = {
        [LK_OBJECT_RECORDER] = sizeof(struct lk_spool_recorder), [LK_OBJECT_ROW] = sizeof(struct lk_spool_row),
        [LK_OBJECT_EVENTS] = sizeof(struct lk_spool_events),     [LK_OBJECT_START] = sizeof(struct lk_spool_start),
        [LK_OBJECT_CHILD] = sizeof(struct lk_spool_child),       [LK_OBJECT_NOTICE] = sizeof(struct lk_spool_notice),
        [LK_OBJECT_SAMPLE] = sizeof(struct lk_spool_sample),     [LK_OBJECT_STACK] = sizeof(struct lk_spool_stack),
    };
    struct lk_spool *spool = log->state;
    uint32_t kind = __atomic_load_n(&((struct lk_spool_object *)found->object)->kind, __ATOMIC_ACQUIRE);
    if (kind >= LK_OBJECT_KINDS || !least[kind])
        return true;
    if (found->size < least[kind]) {
        lk_log_damage(log, "the spool holds an object that is too small for its kind");
        return true;
    }
    return lk_buffer_add(&spool->found[kind], found, sizeof *found);
}

/* Pids are used again, so a look-up takes a time too. Processes of one pid are chained from the latest back. */
struct pids {
    struct lk_map latest;     /* uint32_t, by pid. */
    struct lk_buffer earlier; /* uint32_t, by process. */
};

static bool note_pid(struct pids *pids, const struct lk_spool *spool, uint32_t process)
{
    uint64_t pid = (uint64_t)lk_process_at(spool, process)->row.pid;
    uint32_t *latest = lk_map_entry(&pids->latest, pid, &(uint32_t){LK_NO_INDEX}, sizeof *latest);
    if (!latest || !lk_buffer_add(&pids->earlier, latest, sizeof *latest))
        return false;
    *latest = process;
    return true;
}

/* The process of that pid which began last before `ticks`, or with `is_after` first after it. */
static uint32_t find_pid(const struct pids *pids, const struct lk_spool *spool, int64_t pid, uint64_t ticks,
                         bool is_after)
{
    const uint32_t *latest = LK_MAP_FIND(pids->latest, uint32_t, (uint64_t)pid);
    uint32_t best = LK_NO_INDEX;
    for (uint32_t i = latest ? *latest : LK_NO_INDEX; i != LK_NO_INDEX; i = LK_ITEMS(pids->earlier, uint32_t)[i]) {
        uint64_t start = lk_process_at(spool, i)->start_ticks;
        if ((start > ticks) == is_after &&
            (best == LK_NO_INDEX || (start < lk_process_at(spool, best)->start_ticks) == is_after))
            best = i;
    }
    return best;
}

/* A program that left no image gets a process all the same, so that it never looks like one without I/O. */
static bool take_start(struct lekha_log *log, struct pids *pids, const struct lk_found *found)
{
    struct lk_spool *spool = log->state;
    const struct lk_spool_start *start = found->object;
    const struct lk_image *starter = lk_image_at(spool, found->image);
    const char *program = lk_spool_text(found, start->program);
    if (start->pid <= 0 || !program || find_pid(pids, spool, start->pid, start->ticks, true) != LK_NO_INDEX)
        return true;
    uint32_t index = find_pid(pids, spool, start->pid, start->ticks, false);
    struct lk_spooled_process *process = index == LK_NO_INDEX ? NULL : lk_process_at(spool, index);
    if (process && process->image_count &&
        lk_image_at(spool, process->first_image + process->image_count - 1)->head.start.ticks > start->ticks)
        return true;
    if (!process || start->pid != starter->head.pid) {
        if (!(process = add_process(spool, start->pid, starter->head.pid, start->ticks)) ||
            !note_pid(pids, spool, (uint32_t)(process - lk_process_at(spool, 0))))
            return false;
        process->first_image = found->image;
    }
    process->unrecorded_program = process->row.command = process->row.executable =
        lk_arena_text(&log->catalog.texts, program, strlen(program));
    const char *cause = next_text(found, program);
    if (cause && *cause && !(process->unrecorded_cause = lk_arena_text(&log->catalog.texts, cause, strlen(cause))))
        return false;
    return process->unrecorded_program;
}

static void take_child(struct lk_spool *spool, const struct pids *pids, const struct lk_spool_child *child)
{
    uint32_t index = find_pid(pids, spool, child->pid, child->ticks, false);
    if (index == LK_NO_INDEX)
        return;
    struct lk_spooled_process *process = lk_process_at(spool, index);
    int status = (int)child->wait_status;
    /* Without a record of its own, the end is when the parent learnt of it. */
    if (process->row.ending != LEKHA_ENDING_EXIT)
        process->end_ticks = MAX(process->end_ticks, child->ticks);
    process->row.ending = WIFSIGNALED(status) ? LEKHA_ENDING_SIGNAL : LEKHA_ENDING_EXIT;
    process->row.ending_code = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
    if (child->kernel_bytes_read >= 0 && process->kernel_bytes[LEKHA_READ] < 0) {
        process->kernel_bytes[LEKHA_READ] = child->kernel_bytes_read;
        process->kernel_bytes[LEKHA_WRITE] = child->kernel_bytes_written;
    }
}

/* Hands a sample from the launcher to the process that it is of, if that was recorded. It is a sign of life too. */
static void take_sample(struct lk_spool *spool, const struct pids *pids, struct lk_found *found)
{
    const struct lk_spool_sample *sample = found->object;
    uint32_t index = find_pid(pids, spool, sample->pid, sample->when.ticks, false);
    struct lk_spooled_process *process = index == LK_NO_INDEX ? NULL : lk_process_at(spool, index);
    lk_spool_note_anchor(spool, sample->when);
    if (!process || !process->image_count)
        return;
    found->image = process->first_image;
    if (process->row.ending != LEKHA_ENDING_EXIT)
        process->end_ticks = MAX(process->end_ticks, sample->when.ticks);
}

static bool relate_processes(struct lekha_log *log)
{
    struct lk_spool *spool = log->state;
    struct pids pids = {0};
    bool has_memory = true;
    for (uint32_t i = 0; has_memory && i < LK_ITEM_COUNT(spool->processes, struct lk_spooled_process); i++)
        has_memory = note_pid(&pids, spool, i);
    LK_EACH(struct lk_found, found, spool->found[LK_OBJECT_START])
        has_memory = has_memory && take_start(log, &pids, found);
    LK_EACH(struct lk_found, found, spool->found[LK_OBJECT_CHILD])
        if (has_memory)
            take_child(spool, &pids, found->object);
    LK_EACH(struct lk_found, found, spool->found[LK_OBJECT_SAMPLE])
        if (has_memory)
            take_sample(spool, &pids, found);
    LK_EACH(struct lk_spooled_process, process, spool->processes)
        if (has_memory)
            process->parent = find_pid(&pids, spool, process->row.parent_pid, process->start_ticks - 1, false);
    lk_map_free(&pids.latest);
    lk_buffer_free(&pids.earlier);
    return has_memory;
}

bool lk_spool_find_processes(struct lekha_log *log)
{
    struct lk_spool *spool = log->state;
    if (!find_images(log) || !group_images(spool))
        return false;
    for (uint32_t i = 0; i < LK_ITEM_COUNT(spool->images, struct lk_image); i++)
        if (!lk_spool_walk(log, i, sort_object))
            return false;
    if (!lk_spool_take_recorders(log))
        return false;
    lk_spool_note_stacks(spool);
    bool has_memory = relate_processes(log);
    spool->ns_per_tick = lk_clock_rate(spool->header.origin, spool->latest) * lk_clock_drift(&spool->header);
    if (has_memory)
        lk_spool_place_processes(spool);
    return has_memory;
}
