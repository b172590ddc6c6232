#include "query/records/renames.h"

#include "base/order.h"
#include "format/hash.h"

#include <math.h>
#include <string.h>

/* Folders that are renamed into each other can give a file any number of names. Past these bounds it keeps its name. */
enum { MAX_DEPTH = 200, WORK_PER_QUESTION = 64 };

/* What happened to a name. Steps are sorted by `from` and `time`. */
struct name_change {
    uint64_t from;
    double time;                    /* Files that were opened up to then are affected. */
    const struct lk_rename *rename; /* NULL if the name was removed or replaced, and the file has no other. */
    uint64_t to;                    /* Of a step without a rename: 0 for a removal, and `from` for a replacement. */
    struct lk_later_name end;       /* Where the files that take this step end, if that is known and is one name. */
};

/* Some files under one name. */
struct named_files {
    uint64_t id;
    const char *name;
    const struct lk_jobs_row *job;
    struct lk_interval opens;
    double bytes, share;
    int depth;
};

struct lk_interval lk_job_interval(const struct lk_jobs_row *job)
{
    return (struct lk_interval){
        job->start_sec < 0 ? -INFINITY : (double)job->start_sec + lk_or_zero((double)job->start_nsec) / 1e9,
        job->end_sec < 0 ? INFINITY : (double)job->end_sec + (job->end_nsec > 0 ? (double)job->end_nsec / 1e9 : 1)};
}

/* Loading. */

static bool has_name(const struct lk_renames *renames, uint64_t id)
{
    const char *name = lekha_name(renames->log, id);
    return name && *name;
}

/* Returns the rename's key, which tells it from those of other jobs and other names. */
static uint64_t key_of(const struct lk_rename *rename)
{
    return lk_key_pair(lk_key_pair((uint64_t)rename->job->job, rename->from), rename->to);
}

static void add_step(struct lk_renames *renames, struct name_change step)
{
    lk_buffer_add(&renames->steps, &step, sizeof step);
}

static void read_renames(struct lk_renames *renames, struct lk_records *records, struct lk_index *known)
{
    for (lk_records_start(records, LK_TABLE(renames)); lk_records_next(records);) {
        double start = lk_job_interval(records->job).first;
        uint64_t kind = LK_CELL(records, renames, kind).u;
        struct lk_rename rename = {
            LK_CELL(records, renames, id).u,
            LK_CELL(records, renames, new_name).u,
            records->job,
            (enum lekha_rename_kind)kind,
            true,
            {start + LK_CELL(records, renames, first_timestamp).f, start + LK_CELL(records, renames, last_timestamp).f},
            fmax(LK_AMOUNT(records, renames, calls), 1),
            lk_or_zero(LK_AMOUNT(records, renames, bytes))};
        if (kind <= LEKHA_SYMBOLIC_LINK && isfinite(rename.when.first) && isfinite(rename.when.last) &&
            rename.from != rename.to && has_name(renames, rename.from) && has_name(renames, rename.to))
            lk_records_check(records, lk_buffer_add(&renames->all, &rename, sizeof rename) &&
                                          lk_index_add(known, key_of(&rename)) >= 0);
    }
}

/* Takes the renames that only `posix` knows of, and the removals of the names in `sources`. */
static void read_posix(struct lk_renames *renames, struct lk_records *records, struct lk_index *known,
                       const struct lk_index *sources)
{
    lk_records_start(records, LK_TABLE(posix));
    if (!records->scan)
        return;
    lk_scan_choose(records->scan, LK_COL(posix, id));
    lk_scan_choose(records->scan, LK_COL(posix, renamed_from));
    lk_scan_choose(records->scan, LK_COL(posix, f_removed_timestamp));
    while (lk_records_next(records)) {
        double removed = LK_CELL(records, posix, f_removed_timestamp).f;
        struct lk_rename rename = {LK_CELL(records, posix, renamed_from).u, LK_CELL(records, posix, id).u, records->job,
                                   .calls = 1};
        if (removed > 0 && lk_index_find(sources, rename.to) >= 0)
            add_step(renames, (struct name_change){rename.to, .time = lk_job_interval(records->job).first + removed});
        if (!rename.from || rename.from == UINT64_MAX || rename.from == rename.to ||
            lk_index_find(known, key_of(&rename)) >= 0 || !has_name(renames, rename.from))
            continue;
        rename.when = lk_job_interval(records->job);
        lk_records_check(records, lk_buffer_add(&renames->all, &rename, sizeof rename) &&
                                      lk_index_add(known, key_of(&rename)) >= 0);
    }
}

static int by_name_and_time(const void *left, const void *right)
{
    const struct name_change *a = left, *b = right;
    return LK_COMPARE(a->from, b->from) ?: LK_COMPARE(a->time, b->time) ?: LK_COMPARE(a->to, b->to);
}

static bool is_link(const struct name_change *step)
{
    return step->rename && step->rename->kind == LEKHA_HARD_LINK;
}

/*
 * A link whose old name is removed later amounts to a rename, which the removal then follows too. Any other link gives
 * a second name to a file that keeps its first, so its step leads back from the new name, after all else.
 */
static void settle_links(struct lk_renames *renames)
{
    struct name_change *steps = LK_ITEMS(renames->steps, struct name_change), *removal = NULL;
    for (size_t i = LK_ITEM_COUNT(renames->steps, struct name_change); i-- > 0;) {
        struct name_change *step = &steps[i];
        if (!step->rename)
            removal = step;
        else if (is_link(step) && (!removal || removal->from != step->from))
            *step = (struct name_change){step->to, INFINITY, step->rename, .to = step->from};
        else if (is_link(step) && !removal->rename)
            *removal = (struct name_change){removal->from, removal->time, step->rename, .to = step->to};
    }
}

static void list_steps(struct lk_renames *renames, const struct lk_index *sources)
{
    LK_EACH(const struct lk_rename, rename, renames->all) {
        renames->has_folders |= rename->kind == LEKHA_RENAMED_FOLDER || !rename->is_timed;
        if (rename->kind != LEKHA_SYMBOLIC_LINK && has_name(renames, rename->to))
            add_step(renames, (struct name_change){rename->from, rename->when.last, rename, .to = rename->to});
    }
    LK_SORT(renames->steps, struct name_change, by_name_and_time);
    settle_links(renames);
    LK_EACH(const struct lk_rename, rename, renames->all)
        if (rename->kind == LEKHA_RENAMED_FILE && rename->is_timed && rename->calls == 1 &&
            lk_index_find(sources, rename->to) >= 0)
            add_step(renames,
                     (struct name_change){rename->to, nextafter(rename->when.last, INFINITY), .to = rename->to});
    LK_SORT(renames->steps, struct name_change, by_name_and_time);
    for (size_t i = 0; i < LK_ITEM_COUNT(renames->steps, struct name_change); i++)
        lk_map_entry(&renames->first_steps, LK_ITEMS(renames->steps, struct name_change)[i].from, &i, sizeof i);
}

/* Following. */

/* The first step of a name at or after a time, or NULL. */
static struct name_change *first_step(const struct lk_renames *renames, uint64_t id, double time)
{
    const size_t *first = LK_MAP_FIND(renames->first_steps, size_t, id);
    if (!first)
        return NULL;
    bool is_last = first + 1 == LK_MAP_ITEMS(renames->first_steps, size_t) + renames->first_steps.keys.count;
    struct name_change *steps = LK_ITEMS(renames->steps, struct name_change);
    size_t end = is_last ? LK_ITEM_COUNT(renames->steps, struct name_change) : first[1];
    size_t low = LK_LOWER_BOUND(i, *first, end, steps[i].time < time);
    return low < end ? &steps[low] : NULL;
}

/* Finds the next step from `step` on that takes the files somewhere. `last` is the one before, or NULL. */
static struct name_change *next_step(const struct lk_renames *renames, const struct named_files *files,
                                     struct name_change *step, const struct name_change *last, bool is_of_folder)
{
    const struct name_change *end =
        LK_ITEMS(renames->steps, struct name_change) + LK_ITEM_COUNT(renames->steps, struct name_change);
    if (last && last->rename->is_timed && last->time >= files->opens.last)
        return NULL;
    for (uint64_t id = last ? last->from : step->from; step < end && step->from == id; step++) {
        const struct lk_rename *rename = step->rename;
        /* A row without any open may be that of the very rename that replaced the name. */
        if (!rename && step->time >= files->opens.last && (!step->to || files->opens.last >= files->opens.first))
            return NULL;
        if (rename && !rename->is_timed && files->job && step->time > lk_job_interval(files->job).last)
            return NULL;
        /* Without times, only a file's own job can be trusted to have renamed it, and no order of steps is known. */
        if (rename && (rename->is_timed ? !is_of_folder || rename->kind == LEKHA_RENAMED_FOLDER
                                        : !files->depth && (!files->job || files->job == rename->job)))
            return step;
    }
    return NULL;
}

/* The earliest step of the name or of a folder above it. `rest` is what follows that folder in the name. */
static struct name_change *earliest_step(const struct lk_renames *renames, const struct named_files *files,
                                         const char **rest)
{
    struct name_change *best = first_step(renames, files->id, files->opens.first);
    best = best ? next_step(renames, files, best, NULL, false) : NULL;
    *rest = "";
    for (const char *slash = files->name; renames->has_folders && *slash && (slash = strchr(slash + 1, '/'));) {
        uint64_t folder = lk_hash(files->name, (size_t)(slash - files->name), 0);
        struct name_change *step = first_step(renames, folder, files->opens.first);
        step = step ? next_step(renames, files, step, NULL, true) : NULL;
        if (step && (!best || step->time < best->time)) {
            best = step;
            *rest = slash;
        }
    }
    return best;
}

static void add_found(struct lk_renames *renames, uint64_t id, const char *name, double share)
{
    lk_buffer_add(&renames->found, &(struct lk_later_name){id, name, share}, sizeof(struct lk_later_name));
}

/* Each such name is kept once. */
static const char *name_in_folder(struct lk_renames *renames, const char *folder, const char *rest, uint64_t *id)
{
    struct lk_buffer text = {0};
    lk_buffer_add(&text, folder, strlen(folder));
    lk_buffer_add(&text, rest, strlen(rest) + 1);
    const char **name =
        text.failed ? NULL : LK_MAP_ENTRY(renames->names, const char *, *id = lk_name_id((char *)text.bytes));
    if (name && !*name)
        *name = lk_arena_text(&renames->texts, (char *)text.bytes, text.size - 1);
    lk_buffer_free(&text);
    renames->found.failed |= !name || !*name;
    return name ? *name : NULL;
}

static void follow(struct lk_renames *renames, struct named_files files);

static void take_step(struct lk_renames *renames, struct name_change *step, const char *rest, double share, int depth)
{
    const struct lk_rename *rename = step->rename;
    if (!*rest && step->end.name) {
        add_found(renames, step->end.id, step->end.name, share);
        return;
    }
    /* Just after the rename, and after the step for what it replaced. */
    struct lk_interval after = {nextafter(nextafter(rename->when.first, INFINITY), INFINITY),
                                nextafter(nextafter(rename->when.last, INFINITY), INFINITY)};
    struct named_files files = {step->to, lekha_name(renames->log, step->to), rename->job, after, rename->bytes, share,
                                depth + 1};
    size_t size = renames->found.size;
    if (!*rest || (files.name = name_in_folder(renames, files.name, rest, &files.id)))
        follow(renames, files);
    if (!*rest && renames->work_left && renames->found.size == size + sizeof step->end)
        memcpy(&step->end, renames->found.bytes + size, sizeof step->end);
}

static double weight_of(const struct name_change *step)
{
    return fmax(step->rename->bytes, step->rename->calls);
}

#define EACH_STEP(step, last, first)               \
    for (struct name_change *step = (first); step; \
         last = step, step = next_step(renames, &files, step + 1, last, *rest))

static void follow(struct lk_renames *renames, struct named_files files)
{
    const char *rest = "";
    bool stops = files.depth > MAX_DEPTH || !renames->work_left ||
                 (renames->stops_at && renames->stops_at(renames->context, files.id, files.name));
    struct name_change *first = stops ? NULL : earliest_step(renames, &files, &rest), *last = NULL;
    if (!first) {
        add_found(renames, files.id, files.name, files.share);
        return;
    }
    double weights = 0, calls = 0;
    EACH_STEP(step, last, first)
    {
        weights += weight_of(step);
        calls += step->rename->calls;
        renames->work_left -= renames->work_left > 0;
    }
    /* The name was opened again after its last rename. That file got the bytes that are left, or a usual amount. */
    double left = !last->rename->is_timed || last->time >= files.opens.last ? 0
                  : files.bytes > weights && !*rest                         ? files.bytes - weights
                                                                            : weights / calls;
    EACH_STEP(step, last, first)
    take_step(renames, step, rest, files.share * (weight_of(step) / (weights + left)), files.depth);
    if (left)
        follow(renames, (struct named_files){files.id, files.name, files.job,
                                             (struct lk_interval){nextafter(last->time, INFINITY), files.opens.last},
                                             left, files.share * (left / (weights + left)), files.depth + 1});
}

static int later_first(const void *left, const void *right)
{
    return LK_COMPARE((*(struct name_change *const *)right)->time, (*(struct name_change *const *)left)->time);
}

/* From the last step back, so that each step of a long chain finds the end of the next one known. */
static bool find_ends(struct lk_renames *renames)
{
    struct lk_buffer order = {0};
    LK_EACH(struct name_change, step, renames->steps)
        if (step->rename)
            lk_buffer_add(&order, &step, sizeof(struct name_change *));
    LK_SORT(order, struct name_change *, later_first);
    for (size_t i = 0; i < LK_ITEM_COUNT(order, struct name_change *); i++) {
        renames->found.size = 0;
        renames->work_left += WORK_PER_QUESTION;
        take_step(renames, LK_ITEMS(order, struct name_change *)[i], "", 1, 0);
    }
    bool has_memory = !order.failed && !renames->found.failed;
    lk_buffer_free(&order);
    return has_memory;
}

void lk_renames_load(struct lk_renames *renames, struct lk_records *records)
{
    struct lk_index known = {0}, sources = {0};
    renames->log = records->log;
    read_renames(renames, records, &known);
    LK_EACH(const struct lk_rename, rename, renames->all)
        lk_records_check(records, lk_index_add(&sources, rename->from) >= 0);
    read_posix(renames, records, &known, &sources);
    list_steps(renames, &sources);
    renames->work_left = WORK_PER_QUESTION * LK_ITEM_COUNT(renames->steps, struct name_change);
    lk_records_check(records, !renames->steps.failed && !renames->first_steps.items.failed && find_ends(renames));
    lk_index_free(&known);
    lk_index_free(&sources);
}

bool lk_renames_concern(const struct lk_renames *renames, uint64_t id)
{
    if (lk_index_find(&renames->first_steps.keys, id) >= 0)
        return true;
    const char *name = renames->has_folders ? lekha_name(renames->log, id) : NULL;
    for (const char *slash = name; slash && *slash && (slash = strchr(slash + 1, '/'));)
        if (lk_index_find(&renames->first_steps.keys, lk_hash(name, (size_t)(slash - name), 0)) >= 0)
            return true;
    return false;
}

/* A row without an open, as that of an inherited descriptor, got its name at its first call. */
struct lk_interval lk_row_opens(const struct lekha_log *log, const struct lekha_batch *batch, size_t row)
{
    double first = INFINITY, last = 0;
    for (int c = LK_OWNER_COLUMNS; c < batch->table->column_count; c++) {
        const struct lk_column_schema *column = &batch->table->columns[c];
        if (!lk_unit_is_time(column->unit) || !(batch->columns[c].cells[row].f > 0))
            continue;
        first = fmin(first, batch->columns[c].cells[row].f);
        last = strcmp(column->name, "f_open_end_timestamp") == 0 ? batch->columns[c].cells[row].f : last;
    }
    int64_t number = batch->columns[LK_COL_JOB].cells[row].i;
    const struct lk_jobs_row *job = lk_catalog_job(&log->catalog, number);
    const struct lk_processes_row *process =
        lk_catalog_process(&log->catalog, number, batch->columns[LK_COL_PROCESS].cells[row].i);
    double start = job ? lk_job_interval(job).first : -INFINITY;
    if (!isfinite(first))
        return (struct lk_interval){start + (process ? lk_or_zero(process->start) : 0), -INFINITY};
    return (struct lk_interval){start + first, start + fmax(first, last)};
}

bool lk_renames_follow(struct lk_renames *renames, const struct lk_jobs_row *job, uint64_t id, struct lk_interval opens,
                       double bytes_written)
{
    renames->found.size = 0;
    renames->work_left += WORK_PER_QUESTION;
    follow(renames, (struct named_files){id, lekha_name(renames->log, id) ?: "", job, opens, bytes_written, 1, 0});
    return !renames->found.failed;
}

void lk_renames_free(struct lk_renames *renames)
{
    lk_buffer_free(&renames->all);
    lk_buffer_free(&renames->found);
    lk_buffer_free(&renames->steps);
    lk_map_free(&renames->first_steps);
    lk_map_free(&renames->names);
    lk_arena_free(&renames->texts);
}
