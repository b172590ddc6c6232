#include "report/derived/job_files.h"

#include "base/order.h"
#include "query/aggregate/folder_tree.h"
#include "query/catalog.h"
#include "report/summary/aggregates.h"

#include <string.h>
#include <sys/param.h>

/* In a job with too many files, the rest of its rows go to folders. */
enum { LISTED_FILES = LEKHA_MAX_JOB_FILES / 2 };

static const struct lk_file_sums no_files = {
    0, LK_UNKNOWN, LK_UNKNOWN, {LK_UNKNOWN, LK_UNKNOWN}, {LK_UNKNOWN, LK_UNKNOWN}};

static void add_sums(struct lk_file_sums *total, const struct lk_file_sums *part)
{
    for (size_t field = 0; field < sizeof *total / sizeof(double); field++)
        lk_add_known(&((union lk_cell *)total)[field].f, ((const union lk_cell *)part)[field].f);
}

struct lk_file_sums lk_sum_files(const struct lk_named_sums *files, size_t count)
{
    struct lk_file_sums total = no_files;
    for (size_t i = 0; i < count; i++)
        add_sums(&total, &files[i].sums);
    return total;
}

static int by_job(const void *left, const void *right)
{
    const struct lk_named_sums *a = left, *b = right;
    return LK_COMPARE(a->job, b->job) ?: strcmp(a->path, b->path);
}

static struct lk_file_sums sums_of_file(const struct lk_summary *summary, const struct lk_job_file *file)
{
    struct lk_item item = lk_file_item(summary, file);
    return (struct lk_file_sums){
        0, item.metadata_calls, item.total_seconds,
        .calls = {lk_file_measure(summary, file, LK_ROLE_READS), lk_file_measure(summary, file, LK_ROLE_WRITES)},
        .bytes = {item.bytes[LEKHA_READ], item.bytes[LEKHA_WRITE]}};
}

/* The entry lasts until the next is made. NULL if memory ran out. */
static struct lk_file_sums *entry_of(struct lk_map *paths, size_t job, uint64_t id, const char *path)
{
    struct lk_named_sums fresh = {job, path, .sums = no_files};
    struct lk_named_sums *entry = lk_map_entry(paths, lk_key_pair(job, id), &fresh, sizeof fresh);
    return entry ? &entry->sums : NULL;
}

static void add_to_file(struct lk_summary *summary, struct lk_map *paths, size_t job, uint64_t id,
                        struct lk_file_sums part)
{
    struct lk_file_sums *sums = entry_of(paths, job, id, lk_summary_name(summary, id));
    if (!sums)
        return;
    add_sums(sums, &part);
    sums->files = 1;
}

/* Takes that share of `whole` out of `*rest`. A count is rounded down, so that the parts never exceed their whole. */
static double take_share(double *rest, double whole, double share, bool is_count)
{
    if (whole < 0)
        return LK_UNKNOWN;
    double part = fmin(is_count ? floor(whole * share * (1 + 1e-14)) : whole * share, *rest);
    *rest -= part;
    return part;
}

/* One name may have stood for several files in turn. The largest of them got all, and gives the others their parts. */
static void move_renamed_part(struct lk_summary *summary, struct lk_map *paths, const struct lk_renamed_part *share)
{
    const struct lk_job_file *file = &LK_MAP_ITEMS(summary->files, struct lk_job_file)[share->file];
    uint64_t largest = lk_listed_id(summary, file->job, file->id);
    struct lk_file_sums *rest = largest == share->later_id ? NULL : entry_of(paths, file->job, largest, "");
    if (!rest)
        return;
    struct lk_file_sums whole = sums_of_file(summary, file), part = no_files;
    part.summed_seconds = take_share(&rest->summed_seconds, whole.summed_seconds, share->seconds, false);
    part.metadata_calls = take_share(&rest->metadata_calls, whole.metadata_calls, share->metadata_calls, true);
    for (int i = 0; i < LK_DIRECTIONS; i++) {
        part.calls[i] = take_share(&rest->calls[i], whole.calls[i], share->bytes[i], true);
        part.bytes[i] = take_share(&rest->bytes[i], whole.bytes[i], share->bytes[i], true);
    }
    add_to_file(summary, paths, file->job, share->later_id, part);
}

/* Failed calls and others that no file's row has count at their folder, which does not become one of the `files`. */
static void add_lookups(struct lk_summary *summary, struct lk_map *paths, const struct lk_folder_lookups *folder)
{
    int length = (int)strlen(folder->name);
    length -= length > 1 && folder->name[length - 1] == '/';
    const char *path = lk_summary_text(summary, "%.*s", length, folder->name);
    struct lk_file_sums *sums = entry_of(paths, folder->job, lk_name_id(path), path);
    if (sums)
        add_sums(sums, &(struct lk_file_sums){0, folder->all.calls, folder->all.seconds, {0, 0}, {0, 0}});
}

/* A TAU profile may have a job's I/O and no file. */
static void add_unnamed_io(const struct lk_summary *summary, struct lk_map *paths)
{
    struct lk_index named = {0};
    LK_EACH(const struct lk_named_sums, path, paths->items)
        paths->items.failed |= lk_index_add(&named, path->job) < 0;
    for (size_t number = 0; number < summary->job_count; number++) {
        const struct lk_job_summary *job = &summary->jobs[number];
        bool has_io = job->io_time > 0 || lk_both_directions(job->total.bytes) > 0;
        struct lk_file_sums *sums =
            has_io && lk_index_find(&named, number) < 0 ? entry_of(paths, number, 0, "<unknown>") : NULL;
        if (!sums)
            continue;
        sums->files = LK_UNKNOWN;
        sums->summed_seconds = job->has_io_time ? lk_io_time(&job->total) : LK_UNKNOWN;
        for (int i = 0; job->has_bytes && i < LK_DIRECTIONS; i++)
            sums->bytes[i] = job->total.bytes[i];
    }
    lk_index_free(&named);
}

bool lk_list_job_files(struct lk_summary *summary, struct lk_buffer *files)
{
    struct lk_map paths = {0};
    LK_EACH(const struct lk_job_file, file, summary->files.items)
        if (!file->is_duplicate)
            add_to_file(summary, &paths, file->job, lk_listed_id(summary, file->job, file->id),
                        sums_of_file(summary, file));
    LK_EACH(const struct lk_renamed_part, part, summary->file_details.renamed_parts)
        move_renamed_part(summary, &paths, part);
    LK_EACH(const struct lk_folder_lookups, folder, summary->file_details.lookups)
        add_lookups(summary, &paths, folder);
    add_unnamed_io(summary, &paths);
    lk_index_free(&paths.keys);
    *files = paths.items;
    LK_SORT(*files, struct lk_named_sums, by_job);
    return !files->failed;
}

/* The columns of LEKHA_FILE_TOTAL_COLUMNS. */
#define TOTAL_FIELDS(job, sums)                                                                                       \
    .bytes_read = lk_whole_number((sums)->bytes[LEKHA_READ]),                                                         \
    .bytes_written = lk_whole_number((sums)->bytes[LEKHA_WRITE]), .io_seconds = elapsed_seconds(job, sums),           \
    .files = lk_whole_number((sums)->files), .reads = lk_whole_number((sums)->calls[LEKHA_READ]),                     \
    .writes = lk_whole_number((sums)->calls[LEKHA_WRITE]), .metadata_calls = lk_whole_number((sums)->metadata_calls), \
    .summed_io_seconds = (sums)->summed_seconds

/* The job's time is shared out by the summed times, so that the rows of a job add up to at most its own. */
static double elapsed_seconds(const struct lk_job_summary *job, const struct lk_file_sums *sums)
{
    double whole = lk_io_time(&job->total);
    if (sums->summed_seconds < 0 || job->io_time < 0)
        return LK_UNKNOWN;
    return whole > 0 ? job->io_time * fmin(sums->summed_seconds / whole, 1) : 0;
}

struct filesystem {
    const struct lk_mounts_row *mount; /* Or NULL. */
    struct lk_file_sums sums;
};

bool lk_derive_filesystems(const struct lk_job_summary *job, struct lk_mounts mounts, const struct lk_named_sums *files,
                           size_t count, struct lk_row_sink sink)
{
    struct lk_map used = {0}; /* struct filesystem */
    bool has_memory = true;
    for (size_t i = 0; has_memory && i < count; i++) {
        const struct filesystem fresh = {lk_mount_of(&mounts, files[i].path), no_files};
        struct filesystem *filesystem = lk_map_entry(&used, (uintptr_t)fresh.mount, &fresh, sizeof fresh);
        if ((has_memory = filesystem))
            add_sums(&filesystem->sums, &files[i].sums);
    }
    LK_EACH(const struct filesystem, filesystem, used.items) {
        const struct lk_mounts_row *mount = filesystem->mount;
        struct lk_job_filesystems_row row = {job->row->job, mount ? mount->path : NULL, mount ? mount->type : NULL,
                                             TOTAL_FIELDS(job, &filesystem->sums)};
        has_memory = has_memory && sink.take(sink.context, LK_TABLE(job_filesystems), &row);
    }
    lk_map_free(&used);
    return has_memory;
}

static bool give_row(const struct lk_job_summary *job, const char *path, bool is_group, const struct lk_file_sums *sums,
                     struct lk_row_sink sink)
{
    struct lk_job_files_row row = {job->row->job, path, is_group, TOTAL_FIELDS(job, sums)};
    return sink.take(sink.context, LK_TABLE(job_files), &row);
}

static double share(double part, double whole)
{
    return part > 0 && whole > 0 ? part / whole : 0;
}

static int heavier_first(const void *left, const void *right)
{
    const struct lk_named_sums *a = left, *b = right;
    return LK_COMPARE(b->weight, a->weight) ?: strcmp(a->path, b->path);
}

/* A folder of the tree, as a candidate for a row. */
struct folder_row {
    double weight;
    uint32_t number;
    uint32_t counted_in; /* The number of the nearest folder that has a row: itself, or one above. */
    bool has_row, holds_only_a_folder;
    struct lk_file_sums sums;
};

static int heavier_folder_first(const void *left, const void *right)
{
    const struct folder_row *a = left, *b = right;
    return LK_COMPARE(a->holds_only_a_folder, b->holds_only_a_folder) ?: LK_COMPARE(b->weight, a->weight)
               ?: LK_COMPARE(a->number, b->number);
}

static int by_number(const void *left, const void *right)
{
    return LK_COMPARE(((const struct folder_row *)left)->number, ((const struct folder_row *)right)->number);
}

/* Rows go to the heaviest folders at which paths divide. Folder 0 always has one, so that every file has some row. */
static void choose_folders(const struct lk_folder_tree *tree, struct folder_row *rows)
{
    const struct lk_folder *folders = LK_MAP_ITEMS(tree->folders, struct lk_folder);
    const struct lk_file_totals *whole = &folders->all;
    size_t count = tree->folders.keys.count;
    for (uint32_t i = 0; i < count; i++) {
        const struct lk_file_totals *all = &folders[i].all;
        rows[i] = (struct folder_row){share(all->files, whole->files) + share(all->seconds, whole->seconds) +
                                          share(lk_both_directions(all->bytes), lk_both_directions(whole->bytes)),
                                      i, .sums = no_files};
        if (i && all->files == folders[folders[i].parent].all.files)
            rows[folders[i].parent].holds_only_a_folder = true;
    }
    qsort(rows + 1, count - 1, sizeof *rows, heavier_folder_first);
    for (size_t i = 0; i < MIN(count, LEKHA_MAX_JOB_FILES - LISTED_FILES); i++)
        rows[i].has_row = true;
    qsort(rows, count, sizeof *rows, by_number);
    for (uint32_t i = 0; i < count; i++)
        rows[i].counted_in = rows[i].has_row ? i : rows[folders[i].parent].counted_in;
}

static bool give_folder_rows(const struct lk_job_summary *job, const struct lk_folder_tree *tree,
                             const struct folder_row *rows, struct lk_row_sink sink)
{
    bool has_memory = true;
    LK_EACH(const struct lk_folder, folder, tree->folders.items) {
        const struct lk_file_sums *sums = &rows++->sums;
        if (!has_memory || (!sums->files && sums->metadata_calls <= 0))
            continue;
        char *path = strndup(folder->length ? folder->path : "", folder->length);
        has_memory = path && give_row(job, path, true, sums, sink);
        free(path);
    }
    return has_memory;
}

static bool derive_folders(const struct lk_job_summary *job, const struct lk_named_sums *files, size_t count,
                           struct lk_row_sink sink)
{
    struct lk_folder_tree tree = {0};
    uint32_t *folder_of = malloc(count * sizeof *folder_of);
    bool has_memory = folder_of;
    for (size_t i = 0; has_memory && i < count; i++) {
        const struct lk_file_sums *sums = &files[i].sums;
        struct lk_file_totals totals = {
            .files = 1, .seconds = sums->summed_seconds, .bytes = {sums->bytes[LEKHA_READ], sums->bytes[LEKHA_WRITE]}};
        has_memory = (folder_of[i] = lk_folder_tree_add(&tree, files[i].path, &totals)) != LK_NO_INDEX;
    }
    struct folder_row *rows = has_memory ? malloc(tree.folders.keys.count * sizeof *rows) : NULL;
    if (rows) {
        lk_folder_tree_finish(&tree);
        choose_folders(&tree, rows);
        for (size_t i = 0; i < count; i++)
            add_sums(&rows[rows[folder_of[i]].counted_in].sums, &files[i].sums);
    }
    has_memory = rows && give_folder_rows(job, &tree, rows, sink);
    free(rows);
    free(folder_of);
    lk_folder_tree_free(&tree);
    return has_memory;
}

bool lk_derive_files(const struct lk_job_summary *job, struct lk_named_sums *files, size_t count,
                     struct lk_row_sink sink)
{
    size_t listed = count > LEKHA_MAX_JOB_FILES ? LISTED_FILES : count;
    if (listed < count) {
        struct lk_file_sums whole = lk_sum_files(files, count);
        for (struct lk_named_sums *file = files; file < files + count; file++)
            file->weight = share(file->sums.summed_seconds, whole.summed_seconds) +
                           share(lk_both_directions(file->sums.bytes), lk_both_directions(whole.bytes));
        qsort(files, count, sizeof *files, heavier_first);
    }
    for (size_t i = 0; i < listed; i++)
        if (!give_row(job, files[i].path, false, &files[i].sums, sink))
            return false;
    return listed == count || derive_folders(job, files + listed, count - listed, sink);
}
