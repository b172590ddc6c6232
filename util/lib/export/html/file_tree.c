/*
 * The files as a tree. It lists the large folders, and then the leading files for as long as there is room. What is
 * not listed is added up under its nearest listed folder, so every byte is under some row.
 */
#include "export/html/contents.h"

#include <stdlib.h>
#include <sys/param.h>

#define ROOM_SHARE 0.45          /* Of what is left of the page. */
#define FOLDERS_SHARE 0.25       /* Of that, the most that the large folders take. */
#define DETAILS_SHARE 0.75       /* Files get their layers until this much is taken. */
#define LEAST_FOLDER_PART 0.0002 /* A large folder has this part of the time, of the bytes or of the files. */

enum { REST_BYTES = 140, MAX_NAME_BYTES = 4096 }; /* The first is set aside for the totals of each listed folder. */

struct tree_folder {
    uint32_t number;            /* In the page's list, plus 1; or 0. */
    uint32_t child;             /* While a folder's parents are listed, the way back down to it. */
    struct lk_file_totals rest; /* Of the files below it that are under no other row. */
};

struct tree_writer {
    struct lk_json *json;
    struct lk_folder_tree *tree;
    struct tree_folder *folders; /* As the tree's. */
    uint32_t listed_folders;
    struct lk_index listed_files;
    uint64_t start, room;
};

static bool has_room(const struct tree_writer *writer, double share)
{
    uint64_t used = lk_json_size(writer->json) - writer->start + (uint64_t)writer->listed_folders * REST_BYTES;
    return (double)used < share * (double)writer->room;
}

static const struct lk_folder *folder_at(const struct tree_writer *writer, uint32_t number)
{
    return &LK_MAP_ITEMS(writer->tree->folders, struct lk_folder)[number];
}

/* The tree has every file already, so adding nothing only finds the folder. */
static uint32_t folder_of(const struct tree_writer *writer, const struct lk_item *file)
{
    return lk_folder_tree_add(writer->tree, file->name, &LK_NO_FILES);
}

static void put_folder(struct tree_writer *writer, uint32_t number)
{
    const struct lk_folder *folder = folder_at(writer, number);
    uint32_t start = folder_at(writer, folder->parent)->length;
    char name[MAX_NAME_BYTES + 1];
    snprintf(name, sizeof name, "%.*s", (int)MIN(folder->length - start, MAX_NAME_BYTES), folder->path + start);
    lk_json_array(writer->json, NULL);
    lk_json_i64(writer->json, NULL, writer->folders[folder->parent].number - 1);
    lk_json_short_string(writer->json, NULL, name);
    lk_json_end_array(writer->json);
    writer->folders[number].number = ++writer->listed_folders;
}

/* Lists a folder after its parents. Returns false if there is no room for them. */
static bool list_folder(struct tree_writer *writer, uint32_t number, double share)
{
    uint32_t at = number;
    for (; !writer->folders[at].number; at = folder_at(writer, at)->parent)
        writer->folders[folder_at(writer, at)->parent].child = at;
    while (at != number && has_room(writer, share))
        put_folder(writer, at = writer->folders[at].child);
    return has_room(writer, share);
}

static void list_large_folders(struct tree_writer *writer)
{
    for (int halvings = 1; 1.0 / (1 << halvings) > LEAST_FOLDER_PART; halvings++)
        for (uint32_t number = 1; number < writer->tree->folders.keys.count; number++)
            if (lk_holds_share(&folder_at(writer, number)->all, &folder_at(writer, 0)->all, 1.0 / (1 << halvings)) &&
                !list_folder(writer, number, FOLDERS_SHARE))
                return;
}

static void put_file(struct tree_writer *writer, const struct lk_breakdowns *breakdowns, const struct lk_item *file,
                     uint32_t folder)
{
    struct lk_json *json = writer->json;
    uint64_t subject = lk_file_subject(file->component, file->id);
    double values[] = {file->total_seconds,      file->calls,   file->metadata_calls, file->bytes[LEKHA_READ],
                       file->bytes[LEKHA_WRITE], file->seconds, file->ranks,          (double)file->component};
    lk_json_array(json, NULL);
    lk_json_i64(json, NULL, writer->folders[folder].number - 1);
    lk_json_short_string(json, NULL, file->name + folder_at(writer, folder)->length);
    lk_json_numbers(json, NULL, values, LK_COUNT_OF(values));
    if (has_room(writer, DETAILS_SHARE) && lk_index_find(&breakdowns->subjects, subject) >= 0) {
        lk_json_id(json, NULL, file->id);
        lk_json_layers(json, NULL, breakdowns, subject);
    }
    lk_json_end_array(json);
}

static bool list_files(struct tree_writer *writer, const struct lk_page_contents *contents)
{
    LK_EACH(const struct lk_item, file, contents->leaders[LK_FILES]) {
        uint32_t folder = folder_of(writer, file);
        if (folder == LK_NO_INDEX || !list_folder(writer, folder, 1))
            return folder != LK_NO_INDEX;
        put_file(writer, &contents->breakdowns, file, folder);
        if (lk_index_add(&writer->listed_files, lk_file_subject(file->component, file->id)) < 0)
            return false;
    }
    return true;
}

static bool put_rests(struct tree_writer *writer, const struct lk_summary *summary)
{
    LK_EACH(const struct lk_item, file, summary->items[LK_FILES]) {
        if (lk_index_find(&writer->listed_files, lk_file_subject(file->component, file->id)) >= 0)
            continue;
        uint32_t folder = folder_of(writer, file);
        if (folder == LK_NO_INDEX)
            return false;
        struct lk_file_totals totals = lk_totals_of_file(file);
        lk_file_totals_add(&writer->folders[folder].rest, &totals);
    }
    lk_json_array(writer->json, "unlistedFiles");
    for (uint32_t number = (uint32_t)writer->tree->folders.keys.count; number-- > 0;) {
        const struct lk_file_totals *rest = &writer->folders[number].rest;
        double values[] = {writer->folders[number].number - 1.0,
                           rest->files,
                           rest->seconds,
                           rest->calls,
                           rest->metadata_calls,
                           rest->bytes[LEKHA_READ],
                           rest->bytes[LEKHA_WRITE]};
        if (!writer->folders[number].number)
            lk_file_totals_add(&writer->folders[folder_at(writer, number)->parent].rest, rest);
        else if (rest->files)
            lk_json_numbers(writer->json, NULL, values, LK_COUNT_OF(values));
    }
    lk_json_end_array(writer->json);
    return true;
}

bool lk_json_file_tree(struct lk_json *json, const struct lk_page_contents *contents)
{
    struct tree_writer writer = {json, &contents->summary->file_details.folders, .listed_folders = 1,
                                 .start = lk_json_size(json), lk_page_limit(json, ROOM_SHARE) - lk_json_size(json)};
    size_t count = writer.tree->folders.keys.count;
    if (!(writer.folders = calloc(count + 1, sizeof *writer.folders)))
        return false;
    for (size_t i = 0; i < count; i++)
        writer.folders[i] = (struct tree_folder){.number = i == 0, .rest = LK_NO_FILES};
    lk_json_array(json, "fileTree");
    list_large_folders(&writer);
    bool has_memory = list_files(&writer, contents);
    lk_json_end_array(json);
    has_memory = has_memory && put_rests(&writer, contents->summary);
    lk_index_free(&writer.listed_files);
    free(writer.folders);
    return has_memory;
}
