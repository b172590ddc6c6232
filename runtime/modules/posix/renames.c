/* Renames and links. Each pair of names has one row of `renames`, however often the call is repeated. */
#include "modules/posix/renames.h"

#include "base/system.h"
#include "core/files/key_trie.h"
#include "core/files/path_cache.h"
#include "core/hooks.h"
#include "modules/posix/lookups.h"

#include <stdlib.h>
#include <string.h>

enum { EXCHANGES = 1 << 1 }; /* RENAME_EXCHANGE */

struct name_pair {
    struct lk_trie_node node;
    struct lk_spool_row *row;
};

static struct lk_trie_node *pairs;

static void forget_pairs(void)
{
    if (pairs)
        pairs = NULL;
}

LK_HOOKS = {.image_begins = forget_pairs};

static bool has_own_name(const struct lk_file *file)
{
    return file->modules && !LK_LOAD_RELAXED(file->is_folded);
}

static void add_row(uint64_t key, struct lk_renames_cells cells)
{
    struct lk_spool_row *row =
        lk_spool_pressure() == LK_ROOM_FOR_FILES ? lk_row_new(LK_TABLE_ID_renames, LK_COLUMNS(renames)) : NULL;
    if (!row)
        return;
    *LK_CELLS_OF(row, renames) = cells;
    lk_object_publish(&row->object, LK_OBJECT_ROW);
    struct name_pair *pair = lk_heap_alloc(sizeof *pair);
    if (pair) {
        *pair = (struct name_pair){.node.key = key, .row = row};
        lk_trie_add(&pairs, &pair->node);
    }
}

/* The size lets a reader share out the I/O on a name that has led to several files. */
static void note_new_name(const struct lk_file *old, const struct lk_file *new, enum lekha_rename_kind kind,
                          uint64_t when)
{
    if (old == new || !has_own_name(old) || !has_own_name(new))
        return;
    struct stat status;
    bool has_status =
        kind != LEKHA_SYMBOLIC_LINK && !LK_SYS(newfstatat, AT_FDCWD, new->name->text, &status, AT_SYMLINK_NOFOLLOW);
    uint64_t size = has_status && S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
    kind = has_status && S_ISDIR(status.st_mode) ? LEKHA_RENAMED_FOLDER : kind;
    const uint64_t words[] = {old->id, new->id};
    uint64_t key = lk_path_key((const char *)words, sizeof words, kind);
    const struct name_pair *pair = lk_trie_find(&pairs, key);
    if (!pair) {
        add_row(key, (struct lk_renames_cells){.id = old->id, new->id, kind, 1, size, when, when});
        return;
    }
    struct lk_renames_cells *cells = LK_CELLS_OF(pair->row, renames);
    __atomic_fetch_add(&cells->bytes, size, __ATOMIC_RELAXED);
    __atomic_fetch_add(&cells->calls, 1, __ATOMIC_RELAXED);
    if (when > LK_LOAD_RELAXED(cells->last_timestamp))
        LK_STORE_RELAXED(cells->last_timestamp, when);
}

uint64_t lk_rename_begin(void)
{
    struct lk_recorder *recorder = lk_is_attached() ? lk_enter() : NULL;
    if (recorder) {
        lk_confirm_open(recorder);
        lk_leave(recorder);
    }
    return lk_name_begin();
}

/* A file that comes from an excluded name replaces the target's content, and one that goes to such a name is gone. */
static void count_rename(struct lk_recorder *recorder, struct lk_file *source, struct lk_file *target,
                         const struct lk_span *span)
{
    const struct lk_cell_update of_source = {LK_RAISE_CELLS, LK_COL(posix, f_removed_timestamp),
                                             target->modules ? 0 : span->start};
    const struct lk_cell_update of_target[] = {
        {LK_SET_EMPTY_CELLS, LK_COL(posix, renamed_from), source->id},
        {LK_RAISE_CELLS, LK_COL(posix, f_last_emptied_timestamp), source->modules ? 0 : span->start},
    };
    lk_posix_count_on_file(recorder, source, span, LK_COUNTED(rename_sources), &of_source, 1);
    lk_posix_count_on_file(recorder, target, &(struct lk_span){span->end, span->end, 0}, LK_COUNTED(rename_targets),
                           of_target, LK_COUNT_OF(of_target));
}

void lk_posix_renamed(uint64_t start, struct lk_two_paths paths, unsigned flags, int result)
{
    if (result)
        lk_count_failure(start, paths.old_folder, paths.old_text, LK_LOOKUP(failed_changes));
    if (result || !start)
        return;
    struct lk_span span = lk_span_since(start);
    struct lk_path old_path = lk_path(paths.old_folder, paths.old_text);
    struct lk_path new_path = lk_path(paths.new_folder, paths.new_text);
    struct lk_recorder *recorder = lk_enter();
    if (recorder) {
        struct lk_file *source = lk_file_of_path(recorder, &old_path, false, NULL, span.end);
        struct lk_file *target = lk_file_of_path(recorder, &new_path, false, NULL, span.end);
        count_rename(recorder, source, target, &span);
        note_new_name(source, target, LEKHA_RENAMED_FILE, start);
        if (flags & EXCHANGES)
            note_new_name(target, source, LEKHA_RENAMED_FILE, start);
        else if (source->modules)
            LK_STORE_RELAXED(source->exists, false);
        lk_leave(recorder);
    }
    lk_paths_forget();
}

/* The descriptor by which a link names its file, as is done for one of O_TMPFILE; or -1. */
static int descriptor_to_link(struct lk_two_paths paths, int flags)
{
    static const char prefix[] = "/proc/self/fd/";
    if (!paths.old_text || !*paths.old_text)
        return paths.old_folder;
    if (!(flags & AT_SYMLINK_FOLLOW) || strncmp(paths.old_text, prefix, strlen(prefix)) != 0)
        return -1;
    const char *number = paths.old_text + strlen(prefix);
    size_t digits = strspn(number, "0123456789");
    int fd = 0;
    for (size_t i = 0; i < digits && digits < 10; i++)
        fd = 10 * fd + number[i] - '0';
    return digits && digits < 10 && !number[digits] ? fd : -1;
}

void lk_posix_linked(uint64_t start, struct lk_two_paths paths, int flags, int result)
{
    if (result) {
        lk_count_failure(start, paths.old_folder, paths.old_text, LK_LOOKUP(failed_changes));
        return;
    }
    lk_count_lookup(start, paths.new_folder, paths.new_text, LK_LOOKUP(links));
    int fd = start ? descriptor_to_link(paths, flags) : -1;
    struct lk_description spare, *description = lk_description_of(fd, &spare);
    struct lk_path old_path = lk_path(paths.old_folder, paths.old_text);
    struct lk_path new_path = lk_path(paths.new_folder, paths.new_text);
    struct lk_recorder *recorder = start && (description || paths.old_text) ? lk_enter() : NULL;
    if (!recorder)
        return;
    struct lk_file *old = description ? LK_LOAD_RELAXED(description->file)
                                      : lk_file_of_path(recorder, &old_path, flags & AT_SYMLINK_FOLLOW, NULL, start);
    /* The kernel calls a file of O_TMPFILE #INODE. Nothing can open it by that name, so the link is a rename. */
    bool had_no_name = description && old->modules && *basename(old->name->text) == '#';
    note_new_name(old, lk_file_of_path(recorder, &new_path, false, NULL, start),
                  had_no_name ? LEKHA_RENAMED_FILE : LEKHA_HARD_LINK, start);
    lk_leave(recorder);
}

void lk_posix_symlinked(uint64_t start, int folder, const char *text, int result)
{
    if (result) {
        lk_count_failure(start, folder, text, LK_LOOKUP(failed_changes));
        return;
    }
    lk_paths_forget();
    lk_count_lookup(start, folder, text, LK_LOOKUP(links));
    struct lk_path path = lk_path(folder, text);
    struct lk_recorder *recorder = start ? lk_enter() : NULL;
    if (!recorder)
        return;
    struct lk_file *link = lk_file_of_path(recorder, &path, false, NULL, start);
    if (has_own_name(link))
        note_new_name(lk_file_of_path(recorder, &path, true, NULL, start), link, LEKHA_SYMBOLIC_LINK, start);
    lk_leave(recorder);
}
