/* What only the reader can finish: the regions that were never ended, and the faults of annotations put in words. */
#include "format/regions.h"

#include "formats/spool/spool.h"
#include "model/rows.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define NOTICE "annotation"

enum { MAX_NOTICES = 20 /* For each process. */ };

uint64_t lk_image_end(const struct lk_spool *spool, uint32_t image)
{
    return lk_is_last_image(spool, image) ? lk_process_at(spool, lk_image_at(spool, image)->process)->end_ticks
                                          : lk_image_at(spool, image + 1)->head.start.ticks;
}

bool lk_image_is_running(const struct lk_spool *spool, uint32_t image)
{
    return lk_is_last_image(spool, image) && lk_process_at(spool, lk_image_at(spool, image)->process)->is_running;
}

void lk_spool_note_stacks(struct lk_spool *spool)
{
    LK_EACH(struct lk_found, found, spool->found[LK_OBJECT_STACK]) {
        struct lk_spooled_process *process = lk_owner_of(spool, found);
        if (process)
            process->end_ticks = MAX(process->end_ticks, ((const struct lk_spool_stack *)found->object)->since);
    }
}

static bool add_left_open(struct lk_spool *spool, const struct lk_found *stack, const struct lk_regions_cells *cells,
                          uint64_t end)
{
    const struct lk_spooled_process *process = lk_owner_of(spool, stack);
    double time = lk_seconds_on_grid(MAX(lk_spool_ns(spool, end) - (double)lk_job_of(spool, process)->offset_ns, 1), 1);
    struct lk_region_faults_row row = {
        process->row.job,
        process->row.process,
        process->row.rank,
        (int64_t)cells->thread,
        LEKHA_FAULT_LEFT_OPEN,
        cells->id,
        UINT64_MAX,
        0,
        time,
    };
    return lk_buffer_add(&spool->extra_rows[LK_TABLE_INDEX_region_faults], &row, sizeof row);
}

/* A region has one fault among those from `first` on, however deep its recursion. */
static void count_left_open(struct lk_spool *spool, size_t first, uint64_t id)
{
    struct lk_buffer *rows = &spool->extra_rows[LK_TABLE_INDEX_region_faults];
    struct lk_region_faults_row *faults = LK_ITEMS(*rows, struct lk_region_faults_row);
    for (size_t i = first; i < LK_ITEM_COUNT(*rows, struct lk_region_faults_row); i++)
        faults[i].count += faults[i].id == id;
}

/* Gives the rows of open regions their time, in our private mapping. `stack` is a copy, as its thread may go on. */
static bool end_open_regions(struct lekha_log *log, const struct lk_found *found, const struct lk_spool_stack *stack)
{
    struct lk_spool *spool = log->state;
    uint64_t end = MAX(lk_image_end(spool, found->image), stack->since);
    size_t first_fault = LK_ITEM_COUNT(spool->extra_rows[LK_TABLE_INDEX_region_faults], struct lk_region_faults_row);
    for (uint64_t level = 0; level < MIN(stack->depth, LEKHA_DEEPEST_NESTING); level++) {
        const struct lk_open_region *open = &stack->open[level], *outermost = stack->open;
        struct lk_spool_row *row =
            lk_spool_alter(spool, found->image, open->row, sizeof *row + LK_COLUMNS(regions) * sizeof *row->cells);
        if (!row || row->table != LK_TABLE_ID_regions) {
            lk_log_damage(log, "a stack of open regions is damaged");
            break;
        }
        struct lk_regions_cells *cells = (void *)row->cells;
        while (outermost->row != open->row)
            outermost++;
        if (outermost == open)
            cells->inclusive_time += end - MIN(open->start, end);
        if (level + 1 == stack->depth)
            cells->exclusive_time += end - stack->since;
        /* A program that calls exit leaves functions open, which is no fault. */
        if (open->is_function || lk_image_is_running(spool, found->image))
            continue;
        if (outermost == open && !add_left_open(spool, found, cells, end))
            return false;
        count_left_open(spool, first_fault, cells->id);
        log->has_rows[LK_TABLE_INDEX_region_faults] = true;
    }
    return true;
}

/* Whose notices they are, as in "component sim, rank 3". */
static void describe_owner(const struct lk_catalog *catalog, int64_t job, int64_t process, char *text, size_t size)
{
    const struct lk_processes_row *row = lk_catalog_process(catalog, job, process);
    snprintf(text, size, "component %s, %s %" PRId64, lk_catalog_job(catalog, job)->component,
             row->rank >= 0 ? "rank" : "pid", row->rank >= 0 ? row->rank : row->pid);
}

static void describe_fault(const struct lk_catalog *catalog, const struct lk_region_faults_row *row, char *text,
                           size_t size)
{
    const char *name = lk_catalog_name(catalog, row->id) ?: "", *inner = lk_catalog_name(catalog, row->innermost) ?: "";
    switch (row->fault) {
    case LEKHA_FAULT_EMPTY_STACK:
        snprintf(text, size, "region \"%.200s\" was ended while no region was open", name);
        break;
    case LEKHA_FAULT_MISMATCH:
        snprintf(text, size, "mismatch: region \"%.200s\" was ended while \"%.200s\" was the innermost open region",
                 name, inner);
        break;
    case LEKHA_FAULT_LEFT_OPEN: snprintf(text, size, "region \"%.200s\" was left open", name); break;
    case LEKHA_FAULT_TOO_DEEP:
        snprintf(text, size, "a region nested deeper than %d levels was counted as part of \"%.200s\"",
                 LEKHA_DEEPEST_NESTING, inner);
        break;
    case LEKHA_FAULT_NO_NAME: snprintf(text, size, "a null or empty name was recorded as %.200s", name); break;
    case LEKHA_FAULT_LONG_NAME:
        snprintf(text, size, "a name longer than %d bytes was cut short: \"%.60s...\"", LEKHA_LONGEST_NAME, name);
        break;
    case LEKHA_FAULT_BAD_VALUE:
        snprintf(text, size, "a value of counter \"%.200s\" was NaN or too large, and was left out", name);
        break;
    case LEKHA_FAULT_MANY_NAMES:
        snprintf(text, size, "a name past the first %d, or without room in the spool, was recorded as %.200s",
                 LEKHA_MOST_NAMES, name);
        break;
    default: snprintf(text, size, "a fault of kind %" PRId64, row->fault);
    }
}

static bool tell_of_fault(struct lk_catalog *catalog, const struct lk_region_faults_row *row, int64_t number)
{
    char owner[320], fault[512], times[48] = "";
    describe_owner(catalog, row->job, row->process, owner, sizeof owner);
    if (number >= MAX_NOTICES)
        return number > MAX_NOTICES || lk_catalog_notice(catalog, row->job, row->process, NOTICE,
                                                         "%s: the table region_faults has further faults", owner);
    describe_fault(catalog, row, fault, sizeof fault);
    if (row->count > 1)
        snprintf(times, sizeof times, "%" PRId64 " times, first ", row->count);
    return lk_catalog_notice(catalog, row->job, row->process, NOTICE, "%s, thread %" PRId64 ": %s (%sat %.6f s)", owner,
                             row->thread, fault, times, row->first_time);
}

static bool tell_of_faults(struct lekha_log *log)
{
    struct lk_rows rows = {.scan = lekha_scan_open(log, LK_TABLE(region_faults))};
    struct lk_map counts = {0};
    bool has_memory = true;
    for (struct lk_region_faults_row row; has_memory && lk_rows_next(&rows, &row);) {
        int64_t *count =
            lk_map_entry(&counts, lk_key_pair((uint64_t)row.job, (uint64_t)row.process), NULL, sizeof *count);
        has_memory = count && tell_of_fault(&log->catalog, &row, (*count)++);
    }
    lk_map_free(&counts);
    return lekha_scan_close(rows.scan) == LEKHA_OK && has_memory;
}

static bool take_stack(struct lekha_log *log, const struct lk_found *found)
{
    const struct lk_spooled_process *process = lk_owner_of(log->state, found);
    if (!process)
        return true;
    struct lk_spool_stack stack;
    memcpy(&stack, found->object, offsetof(struct lk_spool_stack, open));
    memcpy(stack.open, ((const struct lk_spool_stack *)found->object)->open,
           MIN(stack.depth, LEKHA_DEEPEST_NESTING) * sizeof *stack.open);
    lk_spool_touch(log->state, found->size);
    char owner[320];
    describe_owner(&log->catalog, process->row.job, process->row.process, owner, sizeof owner);
    return end_open_regions(log, found, &stack) &&
           (!stack.interrupted ||
            lk_catalog_notice(&log->catalog, process->row.job, process->row.process, NOTICE,
                              "%s: %" PRIu64 " annotations are left out, as they were made in a signal handler that "
                              "had interrupted another annotation",
                              owner, stack.interrupted));
}

bool lk_spool_finish_regions(struct lekha_log *log)
{
    struct lk_spool *spool = log->state;
    LK_EACH(struct lk_found, found, spool->found[LK_OBJECT_STACK])
        if (!take_stack(log, found))
            return false;
    return !log->has_rows[LK_TABLE_INDEX_region_faults] || tell_of_faults(log);
}
