/* What processes noted of each other: who started whom, how children ended, and programs that left no image. */
#include "base/order.h"
#include "base/system.h"
#include "format/regions.h"
#include "formats/spool/spool.h"

#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>

/* Bounds a search among the processes of many containers, which all have the same few pids. */
enum { MAX_NAMESAKES = 1024 };

/* A pid is used again, and in several namespaces at once. So a look-up takes a time and a namespace too. */
struct pid_entry {
    int64_t pid; /* Or key_of_children(). */
    uint64_t start_ticks;
    uint64_t pid_namespace; /* 0 if it may be any. */
    uint32_t process;
};

struct relating {
    struct lk_spool *spool;
    struct lk_buffer entries; /* Sorted by pid and start. */
};

/* Stands for the pids of those children of a process that are in another namespace, under a pid that is unknown. */
static int64_t key_of_children(uint32_t parent)
{
    return -1 - (int64_t)parent;
}

static int by_pid_and_start(const void *left, const void *right)
{
    const struct pid_entry *a = left, *b = right;
    return LK_COMPARE(a->pid, b->pid) ?: LK_COMPARE(a->start_ticks, b->start_ticks);
}

static bool index_pids(struct relating *relating)
{
    struct lk_buffer *entries = &relating->entries;
    entries->size = 0;
    for (uint32_t i = 0; i < LK_ITEM_COUNT(relating->spool->processes, struct lk_spooled_process); i++) {
        const struct lk_spooled_process *process = lk_process_at(relating->spool, i);
        struct pid_entry entry = {process->row.pid, process->start_ticks, process->pid_namespace, i};
        lk_buffer_add(entries, &entry, sizeof entry);
        if (process->outer_pid || (!process->row.parent_pid && process->parent != LK_NO_INDEX)) {
            entry = (struct pid_entry){process->outer_pid ?: key_of_children(process->parent), entry.start_ticks, 0, i};
            lk_buffer_add(entries, &entry, sizeof entry);
        }
    }
    LK_SORT(*entries, struct pid_entry, by_pid_and_start);
    return !entries->failed;
}

/* The entries of one pid, going from a moment backwards or forwards. */
struct cursor {
    const struct relating *relating;
    int64_t pid;
    uint64_t pid_namespace;
    size_t next;
    bool goes_forwards;
    int steps;
};

static struct cursor cursor_at(const struct relating *relating, int64_t pid, uint64_t pid_namespace, uint64_t ticks,
                               bool goes_forwards)
{
    const struct pid_entry *entries = LK_ITEMS(relating->entries, struct pid_entry),
                           wanted = {.pid = pid, .start_ticks = ticks};
    size_t later = LK_LOWER_BOUND(i, 0, LK_ITEM_COUNT(relating->entries, struct pid_entry),
                                  by_pid_and_start(&entries[i], &wanted) <= 0);
    return (struct cursor){relating, pid, pid_namespace, goes_forwards ? later : later - 1, goes_forwards, 0};
}

static struct lk_spooled_process *next_process(struct cursor *cursor)
{
    while (cursor->next < LK_ITEM_COUNT(cursor->relating->entries, struct pid_entry) &&
           cursor->steps++ < MAX_NAMESAKES) {
        const struct pid_entry *entry = &LK_ITEMS(cursor->relating->entries, struct pid_entry)[cursor->next];
        if (entry->pid != cursor->pid)
            break;
        cursor->next = cursor->goes_forwards ? cursor->next + 1 : cursor->next - 1;
        if (entry->pid_namespace == cursor->pid_namespace || !entry->pid_namespace || !cursor->pid_namespace)
            return lk_process_at(cursor->relating->spool, entry->process);
    }
    return NULL;
}

static struct lk_spooled_process *latest_before(const struct relating *relating, int64_t pid, uint64_t pid_namespace,
                                                uint64_t ticks)
{
    struct cursor cursor = cursor_at(relating, pid, pid_namespace, ticks, false);
    return next_process(&cursor);
}

static uint32_t index_of(const struct lk_spool *spool, const struct lk_spooled_process *process)
{
    return process ? (uint32_t)(process - lk_process_at(spool, 0)) : LK_NO_INDEX;
}

/* The fields of a start note, in either version. */
struct start_note {
    int64_t pid;
    uint64_t ticks, own_bytes_read;
    bool needs_annex;
    const char *program, *cause;
};

static struct start_note read_start(const struct lk_spool *spool, const struct lk_found *found)
{
    const struct lk_spool_start *start = found->object;
    struct start_note note = {.pid = start->pid, .ticks = start->ticks};
    if (spool->header.version == 1) {
        note.program = lk_spool_text(found, (const char *)start + offsetof(struct lk_spool_start, own_bytes_read));
    } else if ((note.program = lk_spool_text(found, start->program))) {
        note.cause = lk_spool_next_text(found, note.program);
        note.own_bytes_read = start->own_bytes_read;
        note.needs_annex = start->needs_annex;
    }
    return note;
}

/* The first process of that pid that began with a new program after the note, and that no other note has claimed. */
static struct lk_spooled_process *find_spawned(const struct relating *relating, const struct lk_image *starter,
                                               const struct start_note *note)
{
    struct cursor cursor = cursor_at(relating, note->pid, starter->head.pid_namespace, note->ticks, true);
    for (struct lk_spooled_process *process; (process = next_process(&cursor));)
        if (process->parent == LK_NO_INDEX)
            return process;
    return NULL;
}

/* A program that left no image gets a process all the same, so that it never looks like one without I/O. */
static bool take_start(struct lekha_log *log, const struct relating *relating, const struct lk_found *found)
{
    struct lk_spool *spool = log->state;
    struct lk_image *starter = lk_image_at(spool, found->image);
    lk_spool_touch_image(spool, found->image);
    struct start_note note = read_start(spool, found);
    if (note.pid <= 0 || !note.program)
        return true;
    bool is_exec = note.pid == starter->head.pid && starter->process != LK_NO_INDEX;
    struct lk_spooled_process *process = is_exec ? lk_process_at(spool, starter->process) : NULL;
    if (is_exec)
        starter->exec_ticks = note.ticks;
    if (is_exec && found->image + 1 < process->first_image + process->image_count)
        return true;
    bool has_image = !is_exec && (process = find_spawned(relating, starter, &note));
    if (!process && !(process = lk_spool_add_process(spool, note.pid, starter->head.pid, note.ticks)))
        return false;
    if (!is_exec)
        process->parent = starter->process;
    process->own_bytes[LEKHA_READ] += note.own_bytes_read;
    if (has_image) {
        process->spawn_ticks = spool->header.version > 1 ? note.ticks : 0;
        return true;
    }
    if (!process->image_count) {
        process->first_image = found->image;
        process->pid_namespace = starter->head.pid_namespace;
    }
    struct lk_arena *texts = &log->catalog.texts;
    if (note.cause && *note.cause &&
        !(process->unrecorded_cause = lk_arena_text(texts, note.cause, strlen(note.cause))))
        return false;
    /* The program may be in another piece of the log under the same pid. A merge must not take the two for copies. */
    process->row.pid_namespace = spool->header.version > 1 ? 0 : -1;
    process->lacks_annex = note.needs_annex && !process->unrecorded_cause;
    process->unrecorded_program = process->row.command = process->row.executable =
        lk_arena_text(texts, note.program, strlen(note.program));
    return process->unrecorded_program;
}

static bool may_have_ended_so(const struct lk_spooled_process *process, const struct lk_spool_child *child)
{
    int status = (int)child->wait_status;
    return !process->is_reaped && !process->is_running &&
           (process->row.ending != LEKHA_ENDING_EXIT || WIFSIGNALED(status) || process->row.ending_code < 0 ||
            process->row.ending_code == WEXITSTATUS(status));
}

/* Where namespaces are unknown, several processes may fit the pid; the waiter's own child is then the one. */
static struct lk_spooled_process *find_child(const struct relating *relating, const struct lk_image *waiter,
                                             const struct lk_spool_child *child)
{
    struct cursor cursor = cursor_at(relating, child->pid, waiter->head.pid_namespace, child->ticks, false);
    struct lk_spooled_process *latest = NULL, *process;
    while ((process = next_process(&cursor)) && !(process->is_reaped && process->pid_namespace && !latest)) {
        if (!process->is_reaped && process->parent == waiter->process)
            return process;
        latest = latest ?: process->is_reaped ? NULL : process;
        if (process->pid_namespace && cursor.pid_namespace)
            break;
    }
    cursor = cursor_at(relating, key_of_children(waiter->process), 0, child->ticks, false);
    while (!latest && (process = next_process(&cursor)))
        if (may_have_ended_so(process, child) && process->end_ticks <= child->ticks)
            return process;
    return latest;
}

/* The CPU time of a child is what it adds to the sum that the kernel keeps for its parent. 0 if it is unknown. */
static int64_t take_child_cpu_time(struct lk_spool *spool, const struct lk_found *found)
{
    const struct lk_spool_child *child = found->object;
    uint32_t index = lk_image_at(spool, found->image)->process;
    int64_t sum = found->size >= sizeof *child ? MAX(child->children_cpu_ns, 0) : 0;
    if (index == LK_NO_INDEX)
        return sum;
    struct lk_spooled_process *waiter = lk_process_at(spool, index);
    int64_t before = waiter->children_cpu_ns;
    /* A process that was running before it recorded may have had children then. */
    bool is_start_known =
        waiter->spawn_ticks || (lk_image_at(spool, waiter->first_image)->head.flags & LK_IMAGE_FORKED);
    waiter->children_cpu_ns = MAX(before, sum);
    return before || is_start_known ? waiter->children_cpu_ns - before : 0;
}

static void take_child(const struct relating *relating, const struct lk_found *found)
{
    const struct lk_spool_child *child = found->object;
    lk_spool_touch_image(relating->spool, found->image);
    struct lk_spooled_process *process = find_child(relating, lk_image_at(relating->spool, found->image), child);
    int64_t cpu_ns = take_child_cpu_time(relating->spool, found);
    uint32_t waiter = lk_image_at(relating->spool, found->image)->process;
    if ((!process || !process->image_count) && waiter != LK_NO_INDEX)
        lk_process_at(relating->spool, waiter)->unrecorded_cpu_ns += cpu_ns;
    if (!process)
        return;
    process->reaped_cpu_ns = cpu_ns;
    int status = (int)child->wait_status;
    /* Without a record of its own, the end is when the parent learnt of it. */
    if (process->row.ending != LEKHA_ENDING_EXIT)
        process->end_ticks = MAX(process->end_ticks, child->ticks);
    process->is_reaped = true;
    /* The status that a rank gave to MPI_Abort says more than the signal with which its launcher then ended it. */
    if (process->image_count && (lk_last_image(relating->spool, process)->head.flags & LK_IMAGE_ABORTING))
        return;
    process->row.ending = WIFSIGNALED(status) ? LEKHA_ENDING_SIGNAL : LEKHA_ENDING_EXIT;
    process->row.ending_code = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
    process->lacks_annex &= process->row.ending != LEKHA_ENDING_EXIT || process->row.ending_code != LK_NOT_STARTED;
    if (child->kernel_bytes_read >= 0 && process->kernel_bytes[LEKHA_READ] < 0) {
        process->kernel_bytes[LEKHA_READ] = child->kernel_bytes_read;
        process->kernel_bytes[LEKHA_WRITE] = child->kernel_bytes_written;
    }
}

/* Hands a sample from the launcher to the process that it is of, if that was recorded. It is a sign of life too. */
static void take_sample(const struct relating *relating, struct lk_found *found)
{
    const struct lk_spool_sample *sample = found->object;
    uint64_t pid_namespace = lk_image_at(relating->spool, found->image)->head.pid_namespace;
    struct lk_spooled_process *process = latest_before(relating, sample->pid, pid_namespace, sample->when.ticks);
    lk_spool_note_anchor(relating->spool, sample->when);
    if (!process || !process->image_count)
        return;
    found->image = process->first_image;
    if (process->row.ending != LEKHA_ENDING_EXIT)
        process->end_ticks = MAX(process->end_ticks, sample->when.ticks);
}

/* The same for what lekha-run last saw of a process, whose birth tells it from others of that pid. */
static void take_watched(const struct relating *relating, const struct lk_found *found)
{
    const struct lk_spool_watched *watched = found->object;
    uint64_t pid_namespace = lk_image_at(relating->spool, found->image)->head.pid_namespace,
             ticks = watched->when.ticks;
    struct lk_spooled_process *process = latest_before(relating, watched->pid, pid_namespace, ticks);
    uint64_t birth =
        process && process->image_count ? lk_image_at(relating->spool, process->first_image)->head.birth : 0;
    if (!process || (birth && birth != watched->birth))
        return;
    process->watched = watched;
    if (process->row.ending != LEKHA_ENDING_EXIT && !process->is_reaped && !process->is_running) {
        lk_spool_note_anchor(relating->spool, watched->when);
        process->end_ticks = MAX(process->end_ticks, ticks);
    }
}

/* A fork knows its parent, and a spawn is noted by it. For the rest there is only the parent's pid. */
static void find_parent(const struct relating *relating, struct lk_spooled_process *process)
{
    if (process->parent == LK_NO_INDEX && process->row.parent_pid)
        process->parent = index_of(relating->spool, latest_before(relating, process->row.parent_pid,
                                                                  process->pid_namespace, process->start_ticks - 1));
    if (process->parent != LK_NO_INDEX && !process->row.parent_pid)
        process->row.parent_pid = lk_process_at(relating->spool, process->parent)->row.pid;
}

/* A program is no member of the run between its exec and the runtime's start, so the others may all end meanwhile. */
static bool is_still_loading(struct lk_spool *spool, const struct lk_spooled_process *process)
{
    if (!process->unrecorded_program || process->unrecorded_cause || process->lacks_annex || process->is_reaped)
        return false;
    return process->image_count
               ? process->is_running
               : lk_spool_shares_our_pids(spool, process->pid_namespace) && lk_process_birth(process->row.pid);
}

/* The program joins the log by way of another spool, so neither it nor its parent has anything to report here. */
static void leave_to_other_spool(struct lk_spooled_process *process)
{
    process->lacks_annex = false;
    process->unrecorded_program = NULL;
    process->is_left_out |= !process->image_count;
    process->kernel_bytes[LEKHA_READ] = process->kernel_bytes[LEKHA_WRITE] = -1;
    process->has_unrecorded_child = true;
    if (process->row.ending == LEKHA_ENDING_UNKNOWN || process->row.ending == LEKHA_ENDING_RUNNING)
        process->row.ending = LEKHA_ENDING_EXIT;
}

bool lk_spool_relate_processes(struct lekha_log *log)
{
    struct lk_spool *spool = log->state;
    struct relating relating = {.spool = spool};
    bool has_memory = index_pids(&relating);
    LK_EACH(struct lk_found, found, spool->found[LK_OBJECT_START])
        has_memory = has_memory && take_start(log, &relating, found);
    if ((has_memory = has_memory && index_pids(&relating))) {
        LK_EACH(struct lk_spooled_process, process, spool->processes)
            find_parent(&relating, process);
        LK_EACH(struct lk_found, found, spool->found[LK_OBJECT_CHILD])
            take_child(&relating, found);
        LK_EACH(struct lk_found, found, spool->found[LK_OBJECT_SAMPLE])
            take_sample(&relating, found);
        LK_EACH(struct lk_found, found, spool->found[LK_OBJECT_WATCHED])
            take_watched(&relating, found);
        LK_EACH(struct lk_spooled_process, process, spool->processes)
            if ((process->lacks_annex && spool->has_receipts) || is_still_loading(spool, process))
                leave_to_other_spool(process);
    }
    lk_buffer_free(&relating.entries);
    return has_memory;
}
