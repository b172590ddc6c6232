/* The job region and the name region. */
#include "formats/darshan/write/state.h"
#include "query/catalog.h"

#include <inttypes.h>
#include <lekha/version.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    NUMBERS = 7,
    TEXT_CAPACITY = LK_DARSHAN_JOB_SIZE - NUMBERS * sizeof(int64_t) - LK_DARSHAN_METADATA_SIZE - 1,
    MIN_COMMAND_CAPACITY = 1024,
    MAX_NAME = 4095,
    NANOSECONDS = 1000000000,
};

/* PyDarshan and Drishti choose how to read a log by its lib_ver. */
static const char own_metadata[] = "lib_ver=3.4.7\nwritten_by=lekha " LEKHA_VERSION "\n";
static const char cut_mark[] = "<TRUNCATED>";

/* Darshan prints no command unless a mount follows it, so a job without mounts gets this one. */
static const char no_mount[] = "\nUNKNOWN\tUNKNOWN";

static void put_numbers(struct lk_darshan_writer *writer, const struct lk_jobs_row *job)
{
    int64_t start = MAX(job->start_sec, 0), start_nsec = MAX(job->start_nsec, 0);
    int64_t end = job->end_sec, end_nsec = MAX(job->end_nsec, 0);
    if (end < 0) {
        double seconds = (double)(start_nsec % NANOSECONDS) / NANOSECONDS + fmin(fmax(job->run_time, 0), INT32_MAX);
        end = MIN(start, INT64_MAX / 2) + (int64_t)seconds;
        end_nsec = (int64_t)(fmod(seconds, 1) * NANOSECONDS);
    } else if (!start_nsec && !end_nsec && job->run_time > (double)(end - start) + 0.5 && end) {
        /* Before version 3.41, a job was taken to last through the whole of its last second. */
        end_nsec = NANOSECONDS - 1;
    }
    int64_t numbers[NUMBERS] = {job->uid,   start, start_nsec, end, end_nsec, MAX(MAX(job->nprocs, writer->nprocs), 1),
                                job->job_id};
    lk_streams_add(writer, &writer->front, numbers, sizeof numbers);
}

static void replace(char *text, size_t length, char from, char to)
{
    for (size_t i = 0; i < length; i++)
        if (text[i] == from)
            text[i] = to;
}

static void put_metadata(struct lk_darshan_writer *writer, const struct lk_jobs_row *job)
{
    char text[LK_DARSHAN_METADATA_SIZE] = "";
    bool is_darshan_3 = lk_job_is_from(job, "darshan") && job->source_version && job->source_version[0] == '3';
    size_t size = is_darshan_3 ? 0 : (size_t)snprintf(text, sizeof text, "%s", own_metadata);
    LK_EACH_ROW(&writer->log->catalog, metadata, row) {
        const char *key = row->key ?: "", *value = row->value ?: "";
        key = !is_darshan_3 && strcmp(key, "lib_ver") == 0 ? "source_lib_ver" : key;
        size_t length = strlen(key) + 1 + strlen(value);
        if (row->process >= 0) {
            lk_darshan_note_loss(writer, "the metadata of processes");
        } else if (size + length + 1 >= sizeof text) {
            lk_darshan_note_loss(writer, "metadata beyond %zu bytes", sizeof text - 1);
        } else {
            snprintf(text + size, sizeof text - size, "%s=%s\n", key, value);
            replace(text + size, strlen(key), '=', ' ');
            replace(text + size, length, '\n', ' ');
            size += length + 1;
        }
    }
    lk_streams_add(writer, &writer->front, text, sizeof text);
}

static const char *type_of(const struct lk_mounts_row *mount)
{
    return mount->type && *mount->type ? mount->type : "UNKNOWN";
}

/* The bytes of a mount's line; 0 if it has white space, which Darshan would misread. */
static size_t mount_size(const struct lk_mounts_row *mount)
{
    static const char blanks[] = " \t\n\v\f\r";
    bool is_clean = mount->path && *mount->path && !strpbrk(mount->path, blanks);
    const char *type = type_of(mount);
    return is_clean && !strpbrk(type, blanks) ? strlen(mount->path) + strlen(type) + 2 : 0;
}

enum mount_use { UNUSED, USED, CHOSEN };

/* Marks the mounts that hold a record's file, and returns the bytes that they take. */
static size_t mark_used_mounts(struct lk_darshan_writer *writer, const struct lk_jobs_row *job, enum mount_use *uses)
{
    const struct lk_catalog *catalog = &writer->log->catalog;
    struct lk_mounts mounts = {0};
    size_t size = 0;
    bool is_loaded = lk_darshan_check_memory(writer, lk_mounts_load(&mounts, catalog, job->job));
    for (size_t i = 0; is_loaded && i < writer->ids.count; i++) {
        const struct lk_mounts_row *mount = lk_mount_of(&mounts, lk_catalog_name(catalog, writer->ids.keys[i]));
        if (mount && uses[mount - LK_CATALOG_ROWS(catalog, mounts)] == UNUSED) {
            uses[mount - LK_CATALOG_ROWS(catalog, mounts)] = USED;
            size += mount_size(mount);
        }
    }
    lk_mounts_free(&mounts);
    return size;
}

/* Prints the mounts that fit in `room`, preferring those in use. Returns the bytes written. */
static size_t print_mounts(struct lk_darshan_writer *writer, enum mount_use *uses, char *text, size_t room)
{
    const struct lk_mounts_row *mounts = LK_CATALOG_ROWS(&writer->log->catalog, mounts);
    size_t count = LK_CATALOG_COUNT(&writer->log->catalog, mounts), left = room, size = 0;
    for (int use = USED; use >= UNUSED; use--) {
        for (size_t i = 0; i < count; i++) {
            size_t wanted = uses[i] == (enum mount_use)use ? mount_size(&mounts[i]) : 0;
            if (wanted && wanted <= left) {
                uses[i] = CHOSEN;
                left -= wanted;
            }
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (uses[i] == CHOSEN)
            size += (size_t)snprintf(text + size, room + 1 - size, "\n%s\t%s", type_of(&mounts[i]), mounts[i].path);
        else if (uses[i] == USED)
            lk_darshan_note_loss(writer, mount_size(&mounts[i]) ? "some mount points that hold files of the job"
                                                                : "mount points with blanks in their names");
        else
            lk_darshan_note_loss(writer, "some mount points that hold none of the files");
    }
    return size;
}

static void put_text(struct lk_darshan_writer *writer, const struct lk_jobs_row *job)
{
    enum mount_use *uses = calloc(LK_CATALOG_COUNT(&writer->log->catalog, mounts) + 1, sizeof *uses);
    if (!uses) {
        lk_darshan_check_memory(writer, false);
        return;
    }
    size_t mounts_size = mark_used_mounts(writer, job, uses);
    size_t room = TEXT_CAPACITY - MIN(MAX(mounts_size, strlen(no_mount)), TEXT_CAPACITY - MIN_COMMAND_CAPACITY);
    char text[TEXT_CAPACITY + 1];
    size_t size = (size_t)snprintf(text, room + 1, "%s", job->command ?: "");
    if (size > room) {
        size = room;
        memcpy(text + size - strlen(cut_mark), cut_mark, sizeof cut_mark);
        lk_darshan_note_loss(writer, "the end of the command line");
    }
    replace(text, size, '\n', ' ');
    size += print_mounts(writer, uses, text + size, TEXT_CAPACITY - size)
                ?: (size_t)snprintf(text + size, sizeof text - size, "%s", no_mount);
    lk_streams_add(writer, &writer->front, text, size + 1);
    free(uses);
}

void lk_darshan_put_job(struct lk_darshan_writer *writer)
{
    struct lk_jobs_row job;
    lk_row_clear(LK_TABLE(jobs), &job);
    if (LK_CATALOG_COUNT(&writer->log->catalog, jobs))
        job = LK_CATALOG_ROWS(&writer->log->catalog, jobs)[0];
    put_numbers(writer, &job);
    put_metadata(writer, &job);
    put_text(writer, &job);
}

/* A Darshan log may name files of which it has no record. Other logs also name call sites and the like. */
static void add_names_without_records(struct lk_darshan_writer *writer)
{
    const struct lk_catalog *catalog = &writer->log->catalog;
    if (LK_CATALOG_COUNT(catalog, jobs) && lk_job_is_from(LK_CATALOG_ROWS(catalog, jobs), "darshan"))
        LK_EACH_ROW(catalog, names, name)
            lk_darshan_check_memory(writer, lk_index_add(&writer->ids, name->id) >= 0);
}

void lk_darshan_put_names(struct lk_darshan_writer *writer)
{
    add_names_without_records(writer);
    for (size_t i = 0; i < writer->ids.count; i++) {
        char placeholder[32];
        const char *name = lekha_name(writer->log, writer->ids.keys[i]);
        if (!name) {
            snprintf(placeholder, sizeof placeholder, "<%" PRIu64 ">", writer->ids.keys[i]);
            name = placeholder;
        }
        size_t length = strnlen(name, MAX_NAME);
        if (name[length])
            lk_darshan_note_loss(writer, "the ends of names above %d bytes", MAX_NAME);
        lk_streams_flush_if_long(writer, &writer->front);
        lk_streams_add(writer, &writer->front, &writer->ids.keys[i], sizeof(uint64_t));
        lk_streams_add(writer, &writer->front, name, length);
        lk_streams_add(writer, &writer->front, NULL, 1);
    }
}
