/* Finds the images in a spool's extents, and groups them into processes. */
#include "base/order.h"
#include "base/system.h"
#include "base/time_namespace.h"
#include "formats/spool/spool.h"
#include "job/slots.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

/* How many earlier processes with the same pid are searched for the one that called an exec. */
enum { MAX_NAMESAKES = 1024 };

static const struct lk_held_extent *first_extent_of(const struct lk_spool *spool, const struct lk_image *image)
{
    return &LK_ITEMS(spool->extents, struct lk_held_extent)[image->first_extent];
}

/* A running process may publish extents behind the reader's back, so only those before the first gap are used. */
static uint32_t usable_extents(struct lekha_log *log, const struct lk_held_extent *extents, uint32_t count)
{
    uint32_t consecutive = 0;
    while (consecutive < count && extents[consecutive].sequence == consecutive)
        consecutive++;
    if (consecutive == count || extents->may_grow)
        return consecutive;
    lk_log_damage(log, consecutive ? "part of what some process recorded is missing"
                                   : "the spool holds data whose process is unknown; it is left out");
    return consecutive ? count : 0;
}

/* The image is the first object of its first extent. A process that was killed before it wrote that recorded nothing.
 */
static bool add_image(struct lekha_log *log, uint32_t first_extent, uint32_t extent_count)
{
    struct lk_spool *spool = log->state;
    const struct lk_held_extent *extent = &LK_ITEMS(spool->extents, struct lk_held_extent)[first_extent];
    if (!(extent_count = usable_extents(log, extent, extent_count)))
        return true;
    struct lk_found found =
        lk_spool_object_in(extent, 0, sizeof(struct lk_spool_extent), sizeof(struct lk_spool_image));
    const struct lk_spool_image *head = found.object;
    uint32_t kind = head ? __atomic_load_n(&head->object.kind, __ATOMIC_ACQUIRE) : LK_OBJECT_UNFINISHED;
    if (kind == LK_OBJECT_UNFINISHED && (head || !found.size) && (extent_count == 1 || extent->may_grow))
        return true;
    const char *executable = head ? lk_spool_text(&found, head->texts) : NULL;
    const char *command = lk_spool_next_text(&found, executable), *component = lk_spool_next_text(&found, command);
    if (!component || kind != LK_OBJECT_IMAGE) {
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
    /* Images are met in random order here, and the kernel maps at least 16 pages at a fault. */
    lk_spool_touch(spool, 16 * (size_t)LK_SPOOL_GRANULE);
    return image.executable && image.command && image.component && lk_buffer_add(&spool->images, &image, sizeof image);
}

struct lk_spooled_process *lk_spool_add_process(struct lk_spool *spool, int64_t pid, int64_t parent_pid, uint64_t start)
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

/* Images are taken in the order of their starts, so that an ancestor or predecessor is always known already. */
struct image_grouping {
    struct lk_spool *spool;
    struct lk_map by_number; /* The index of each image. */
    struct lk_map by_pid;    /* The latest process with each pid. */
    struct lk_buffer chains; /* struct chain, by process. */
};

struct chain {
    uint32_t last_image;
    uint32_t namesake; /* The process that had the same pid before, in any namespace; or LK_NO_INDEX. */
};

static const struct lk_image *image_numbered(const struct image_grouping *grouping, uint64_t number)
{
    const uint32_t *index = number ? LK_MAP_FIND(grouping->by_number, uint32_t, number) : NULL;
    return index ? lk_image_at(grouping->spool, *index) : NULL;
}

static bool may_be_equal(uint64_t a, uint64_t b)
{
    return a == b || !a || !b;
}

/*
 * The process whose exec led to an image. Its pid, namespace and birth identify it. Where /proc was missing on one side
 * of the exec, it is the latest with that pid that was executing.
 */
static uint32_t find_predecessor(const struct image_grouping *grouping, const struct lk_spool_image *image)
{
    const struct chain *chains = LK_ITEMS(grouping->chains, struct chain);
    const uint32_t *latest = LK_MAP_FIND(grouping->by_pid, uint32_t, (uint64_t)image->pid);
    uint32_t likely = LK_NO_INDEX, index = latest && !(image->flags & LK_IMAGE_FORKED) ? *latest : LK_NO_INDEX;
    for (int i = 0; i < MAX_NAMESAKES && index != LK_NO_INDEX; i++, index = chains[index].namesake) {
        const struct lk_spool_image *last = &lk_image_at(grouping->spool, chains[index].last_image)->head;
        bool is_exact = last->birth == image->birth && last->pid_namespace == image->pid_namespace;
        if (is_exact && grouping->spool->header.version == 1)
            return index;
        if (last->flags & LK_IMAGE_EXITED)
            continue;
        if (is_exact && image->birth)
            return index;
        if (likely == LK_NO_INDEX && (last->flags & LK_IMAGE_EXECUTING) && may_be_equal(last->birth, image->birth) &&
            may_be_equal(last->pid_namespace, image->pid_namespace))
            likely = index;
    }
    return likely;
}

static uint32_t begin_process(struct image_grouping *grouping, const struct lk_spool_image *head)
{
    uint32_t index = (uint32_t)LK_ITEM_COUNT(grouping->spool->processes, struct lk_spooled_process);
    uint32_t *latest = lk_map_entry(&grouping->by_pid, (uint64_t)head->pid, &(uint32_t){LK_NO_INDEX}, sizeof *latest);
    struct lk_spooled_process *process =
        lk_spool_add_process(grouping->spool, head->pid, head->parent_pid, head->start.ticks);
    if (!latest || !process || !lk_buffer_add(&grouping->chains, &(struct chain){0, *latest}, sizeof(struct chain)))
        return LK_NO_INDEX;
    const struct lk_image *ancestor = image_numbered(grouping, head->forked_from);
    process->parent = ancestor ? ancestor->process : LK_NO_INDEX;
    return *latest = index;
}

static bool assign_process(struct image_grouping *grouping, uint32_t index)
{
    struct lk_image *image = lk_image_at(grouping->spool, index);
    const struct lk_image *texts = image_numbered(grouping, image->head.texts_from);
    if (texts) {
        image->executable = texts->executable;
        image->command = texts->command;
        image->component = texts->component;
    }
    if ((image->process = find_predecessor(grouping, &image->head)) == LK_NO_INDEX &&
        (image->process = begin_process(grouping, &image->head)) == LK_NO_INDEX)
        return false;
    LK_ITEMS(grouping->chains, struct chain)[image->process].last_image = index;
    return lk_map_entry(&grouping->by_number, first_extent_of(grouping->spool, image)->image, &index, sizeof index);
}

static int by_process_and_start(const void *left, const void *right)
{
    const struct lk_image *a = left, *b = right;
    return LK_COMPARE(a->process, b->process)
               ?: LK_COMPARE(a->head.start.ticks, b->head.start.ticks) ?: LK_COMPARE(a->first_extent, b->first_extent);
}

static bool assign_processes(struct lk_spool *spool)
{
    struct image_grouping grouping = {.spool = spool};
    bool has_memory = true;
    LK_SORT(spool->images, struct lk_image, by_process_and_start);
    for (uint32_t i = 0; has_memory && i < LK_ITEM_COUNT(spool->images, struct lk_image); i++)
        has_memory = (lk_image_at(spool, i)->head.flags & LK_IMAGE_LAUNCHER) || assign_process(&grouping, i);
    LK_SORT(spool->images, struct lk_image, by_process_and_start);
    lk_map_free(&grouping.by_number);
    lk_map_free(&grouping.by_pid);
    lk_buffer_free(&grouping.chains);
    return has_memory;
}

/* Later images of a process overrule earlier ones. */
static void take_image(const struct lk_spool *spool, struct lk_spooled_process *process, const struct lk_image *image)
{
    const struct lk_spool_image *head = &image->head;
    const uint64_t kernel_bytes[] = {
        [LEKHA_READ] = head->kernel_bytes_read, [LEKHA_WRITE] = head->kernel_bytes_written};
    bool has_exited = head->flags & (LK_IMAGE_EXITED | LK_IMAGE_ABORTING);
    if (!process->image_count++)
        process->first_image = (uint32_t)(image - lk_image_at(spool, 0));
    process->is_left_out = (process->image_count == 1 || process->is_left_out) && (head->flags & LK_IMAGE_LEFT_OUT);
    process->pid_namespace = process->pid_namespace ?: head->pid_namespace;
    process->row.pid_namespace = (int64_t)process->pid_namespace ?: -1;
    process->outer_pid = process->outer_pid ?: head->outer_pid;
    process->uncounted_starts += !(head->flags & LK_IMAGE_FORKED);
    process->end_ticks = has_exited ? head->end.ticks : head->start.ticks;
    process->unfinished_async += head->async_started - MIN(head->async_finished, head->async_started);
    process->row.lost_calls = (int64_t)((uint64_t)MAX(process->row.lost_calls, 0) + head->lost_calls);
    process->row.executable = image->executable;
    process->row.command = image->command;
    process->row.ending = has_exited ? LEKHA_ENDING_EXIT : LEKHA_ENDING_UNKNOWN;
    process->row.ending_code = has_exited ? head->exit_status : -1;
    for (int side = LEKHA_READ; side <= LEKHA_WRITE; side++) {
        process->own_bytes[side] += head->own_bytes[side];
        /* This gives what the kernel will pass on to the parent, with the runtime's I/O after the count was taken. */
        if (head->flags & LK_IMAGE_KERNEL_COUNTED)
            process->kernel_bytes[side] =
                (int64_t)(kernel_bytes[side] + (spool->header.version > 1 ? head->own_bytes[side] : 0));
    }
}

bool lk_spool_shares_our_pids(struct lk_spool *spool, uint64_t pid_namespace)
{
    char boot_id[sizeof spool->header.boot_id];
    if (!spool->has_read_boot_id) {
        lk_read_text("/proc/sys/kernel/random/boot_id", boot_id, sizeof boot_id);
        spool->is_from_this_boot = strcmp(boot_id, spool->header.boot_id) == 0;
        spool->own_namespace = lk_pid_namespace();
        lk_time_offsets_update(); /* For the start times by which processes are known. */
        spool->has_read_boot_id = true;
    }
    return spool->is_from_this_boot && may_be_equal(pid_namespace, spool->own_namespace);
}

/* The pid of a process in another namespace means nothing here, but the lock on its first extent does. */
static void note_running(struct lk_spool *spool)
{
    LK_EACH(struct lk_spooled_process, process, spool->processes) {
        const struct lk_image *last = lk_last_image(spool, process);
        if (process->row.ending == LEKHA_ENDING_EXIT)
            continue;
        if (lk_spool_shares_our_pids(spool, last->head.pid_namespace) && last->head.birth)
            process->is_running = process->is_known_by_pid = lk_process_birth(last->head.pid) == last->head.birth;
        else
            process->is_running = first_extent_of(spool, last)->is_mapped;
        if (process->is_running)
            process->row.ending = LEKHA_ENDING_RUNNING;
    }
}

bool lk_spool_find_images(struct lekha_log *log)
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
    if (!assign_processes(spool))
        return false;
    LK_EACH(struct lk_image, image, spool->images)
        if (image->process != LK_NO_INDEX)
            take_image(spool, lk_process_at(spool, image->process), image);
    note_running(spool);
    LK_EACH(struct lk_spooled_process, process, spool->processes)
        process->is_left_out |= spool->is_live && !process->is_running;
    return true;
}
