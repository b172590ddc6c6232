/*
 * The state of the spool reader. Opening a spool indexes it; rows are made from the mapped file as they are scanned.
 * Its processes may be running or may have been killed at any instruction, so every size and address is checked.
 */
#ifndef LK_FORMATS_SPOOL_SPOOL_H
#define LK_FORMATS_SPOOL_SPOOL_H

#include "base/map.h"
#include "format/records.h"
#include "format/threads.h"
#include "model/log.h"

#include <sys/param.h>

enum { LK_NOT_STARTED = 127 }; /* The exit status of a program that could not be loaded. */

/* A file of the spool: the first, or an annex. */
struct lk_mapped_file {
    uint8_t *bytes; /* Private and writable, so that the reader can complete what a process left unfinished. */
    size_t size;
    bool has_members;
};

enum lk_extent_storage {
    LK_EXTENT_MAPPED,
    LK_EXTENT_UNPACKED, /* From the archive into spool->unpacked. */
    LK_EXTENT_COPIED,   /* Into memory that is ours to free. */
};

struct lk_held_extent {
    uint8_t *bytes;
    uint64_t size, address, image, sequence;
    enum lk_extent_storage storage;
    bool may_grow;  /* Its file has members, so other extents of its image may be missing. */
    bool is_mapped; /* By some process. Known only for an image's first extent. */
};

struct lk_image {
    struct lk_spool_image head;
    const char *executable, *command, *component;
    uint32_t first_extent, extent_count;
    uint32_t addressed_count;  /* Of its entries in spool->by_address, which also begin at `first_extent`. */
    uint32_t process;          /* LK_NO_INDEX for a launcher's. */
    uint64_t exec_ticks;       /* When it called the exec that ended it, or 0. */
    struct lk_buffer name_ids; /* uint64_t, by serial. */
};

/* An object, and where it was found. */
struct lk_found {
    void *object;
    uint32_t size, image;
};

struct lk_spooled_process {
    struct lk_processes_row row;
    uint32_t first_image, image_count;
    uint32_t parent;                   /* Or LK_NO_INDEX. */
    const struct lk_image *rank_image; /* The image that gives it its rank and its job; maybe an ancestor's. */
    bool is_left_out, is_running, has_records;
    bool has_unrecorded_child; /* That child's notice explains why the kernel counted more here. */
    uint64_t start_ticks, end_ticks;
    uint64_t stream_refills; /* Opens and seeks of streams that were read: each may leave a buffer partly unused. */
    uint64_t seen_bytes[2], bytes_of_children[2], own_bytes[2] /* The runtime's. */;
    int64_t kernel_bytes[2]; /* With those of the children it waited for; -1 if unknown. */
    uint64_t unfinished_async, folder_stat_ticks, unbinned_bytes, cut_traces;
    uint64_t pid_namespace;    /* 0 if unknown. */
    int64_t outer_pid;         /* As in struct lk_spool_image. */
    uint64_t uncounted_starts; /* Of programs whose loader's reads show only in this process's kernel counts. */
    uint64_t spawn_ticks;      /* When its parent began to start its first program; 0 if that is unknown. */
    const struct lk_spool_watched *watched; /* lekha-run's last look at it, or NULL. */
    /* CPU time: with that of its children, as its parent learnt it; and that of its children. 0 if unknown. */
    int64_t reaped_cpu_ns, children_cpu_ns;
    int64_t unrecorded_cpu_ns; /* The part of the latter from children that left no image. */
    int64_t awaited_pid;       /* The child that it was waiting for at its end; -1 for any, and 0 for none. */
    bool is_known_by_pid;      /* It is running, and its pid here is the one that it has. */
    bool is_reaped;
    bool lacks_annex; /* Its program recorded in an annex that is missing. */
    const char *unrecorded_program;
    const char *unrecorded_cause; /* NULL if its starter knew of none. */
};

struct lk_spooled_job {
    uint64_t key;
    int64_t offset_ns, end_ns; /* Its start and end since the spool's origin. */
};

/* The rows of one process, table and key. `borrowed` are those of a stream whose descriptor did all the work. */
struct lk_spooled_record {
    uint32_t process, first_part, borrowed;
};

struct lk_block {
    struct lk_found found;
    uint64_t used; /* As it stood at opening, so that all scans agree. */
};

/* One node's share of the log of an MPI launch. All nodes give the same world and times, which count from 1970. */
struct lk_part_plan {
    uint64_t world;
    int64_t start_ns, end_ns;
};

struct lk_spool {
    const struct lk_part_plan *part;          /* NULL if all is read. */
    bool is_part_short;                       /* The part lacks something that the spool holds. */
    bool is_live;                             /* Only what formats/spool/live.h names is read. */
    bool has_read_boot_id, is_from_this_boot; /* These and the next are set by lk_spool_shares_our_pids. */
    uint64_t own_namespace;
    bool has_mpi_launcher;
    struct lk_spool_header header;
    struct lk_buffer files; /* struct lk_mapped_file. */
    bool has_receipts;      /* Some annex has joined the log by itself. */
    uint8_t *unpacked;      /* The archived extents. */
    size_t unpacked_size;
    bool is_unpacked_in_file;      /* A scratch file, so that its pages can be dropped. */
    uint32_t *by_address;          /* Indices of extents; see struct lk_image. */
    size_t touched;                /* Bytes that have been brought in since the mappings were last dropped. */
    struct lk_index changed_pages; /* The addresses of those of the files' mappings that must not be dropped. */
    bool has_unlisted_changes;
    uint32_t touched_image;
    double ns_per_tick;
    struct lk_anchor latest;

    struct lk_spool_calls *calls;                      /* See counters.h. */
    struct lk_buffer extents, images, processes, jobs; /* Of the structs above. */
    struct lk_buffer found[LK_OBJECT_KINDS];           /* struct lk_found, by kind and in order of the images. */
    struct lk_buffer threads, live_threads;            /* Of struct lk_held_thread and struct lk_live_thread. */
    struct lk_map blocked; /* The latest struct lk_found of that kind, by lk_key_pair(pid, thread). */
    struct lk_buffer blocks, records[LK_TABLE_COUNT];
    struct lk_buffer extra_rows[LK_TABLE_COUNT]; /* Row structs that follow the records, or replace the events. */
    struct lk_map sites;                         /* struct lk_mpi_sites_row, resolved, by site. */
    struct lk_spool_stacks *stacks;              /* See stacks.h. */
    struct lk_index untraced; /* Of lk_key_pair(process, id): files that the trace triggers leave out. */
};

static inline struct lk_image *lk_image_at(const struct lk_spool *spool, uint32_t index)
{
    return &LK_ITEMS(spool->images, struct lk_image)[index];
}

static inline struct lk_spooled_process *lk_process_at(const struct lk_spool *spool, uint32_t index)
{
    return &LK_ITEMS(spool->processes, struct lk_spooled_process)[index];
}

/* For a process that left no image, this is the image that started it. */
static inline struct lk_image *lk_last_image(const struct lk_spool *spool, const struct lk_spooled_process *process)
{
    return lk_image_at(spool, process->first_image + MAX(process->image_count, 1) - 1);
}

/* Whether an image is the last of its process. It must have one. */
static inline bool lk_is_last_image(const struct lk_spool *spool, uint32_t image)
{
    const struct lk_spooled_process *process = lk_process_at(spool, lk_image_at(spool, image)->process);
    return image + 1 == process->first_image + process->image_count;
}

/* The process of an object; NULL if it is a launcher's or is left out. */
struct lk_spooled_process *lk_owner_of(const struct lk_spool *spool, const struct lk_found *found);

/* files.c: maps the spool and its annexes, and finds their extents. Functions that return bool give false if memory ran
 * out. */
enum lekha_status lk_spool_read_header(struct lekha_log *log, int fd, struct lk_spool_header *header);
enum lekha_status lk_spool_find_extents(struct lekha_log *log, const struct lk_buffer *annexes);
void lk_spool_close_files(struct lekha_log *log);

/* unpack.c: adds the extents that these archive extents (struct lk_held_extent) hold. */
bool lk_spool_unpack(struct lekha_log *log, const struct lk_buffer *archives);

/* extents.c. The first must be called once the images are known, before any address is looked up. */
bool lk_spool_index_addresses(struct lk_spool *spool);

/* The object at an offset of an extent, if one of at least `least` bytes stands there; else its `object` is NULL. */
struct lk_found lk_spool_object_in(const struct lk_held_extent *extent, uint32_t image, uint64_t at, size_t least);

/* Calls `visit` for each finished object of an image, until it returns false. */
bool lk_spool_walk(struct lekha_log *log, uint32_t image, bool (*visit)(struct lekha_log *, const struct lk_found *));

/* The object at an address of an image's, if it is there and has at least `size` bytes; else its `object` is NULL. */
struct lk_found lk_spool_object_at(const struct lk_spool *spool, uint32_t image, uint64_t address, size_t size);

/* The same, for changing it in our private mapping; NULL if it is not there. */
void *lk_spool_alter(struct lk_spool *spool, uint32_t image, uint64_t address, size_t size);

/* A word to change in our private mapping; NULL if the address is none of the image's. */
uint64_t *lk_spool_cell_at(struct lk_spool *spool, uint32_t image, uint64_t address);

/* Notes that so many bytes of the mapping have been read, and drops its pages now and then. */
void lk_spool_touch(struct lk_spool *spool, size_t bytes);

/* Notes that an image is being read. Many small images add up, however little is read of each. */
void lk_spool_touch_image(struct lk_spool *spool, uint32_t image);

/* A string that ends within the object, or NULL. */
const char *lk_spool_text(const struct lk_found *found, const char *text);

/* The string that follows `text` in the object, or NULL. */
const char *lk_spool_next_text(const struct lk_found *found, const char *text);

/* images.c: finds the images, and groups them into processes. */
bool lk_spool_find_images(struct lekha_log *log);

/* Whether the spool's pids in that namespace, which is 0 if unknown, name the same processes for this reader. */
bool lk_spool_shares_our_pids(struct lk_spool *spool, uint64_t pid_namespace);
struct lk_spooled_process *lk_spool_add_process(struct lk_spool *spool, int64_t pid, int64_t parent_pid,
                                                uint64_t start);

/* relations.c: parents, endings, and the programs that left no image. */
bool lk_spool_relate_processes(struct lekha_log *log);

/* endings.c: when a process began, in nanoseconds after the origin. Every reading of a running spool gives the same. */
double lk_process_start_ns(const struct lk_spool *spool, const struct lk_spooled_process *process);

/* processes.c: from images to processes, and how each ended. */
bool lk_spool_find_processes(struct lekha_log *log);

/* Keeps the latest reading of both clocks, from which the rate of ticks is taken. */
void lk_spool_note_anchor(struct lk_spool *spool, struct lk_anchor anchor);

/* reader.c: opens only the ranks of one launch, numbered and timed as in the log of all its nodes. */
enum lekha_status lk_spool_open_part(const char *path, const struct lk_part_plan *plan, struct lekha_log **log);

/* Opens a spool with exactly these annexes (struct lk_annex), or if that is NULL with all that can be found. */
enum lekha_status lk_spool_open_with(const char *path, const struct lk_buffer *annexes, struct lekha_log **log);

/* launches.c. Sets each process's `rank_image`, and leaves out those of MPI's launcher. */
void lk_spool_place_processes(struct lk_spool *spool);

/* Returns a hash that changes whenever anything is recorded; 0 for a part that lacks some of the spool. */
uint64_t lk_spool_digest(struct lk_spool *spool);

/* Whether the log that MPI_Finalize wrote already has all of this node's data. */
bool lk_spool_is_delivered(struct lk_spool *spool);

/* records.c */
bool lk_spool_index_records(struct lekha_log *log);
enum lekha_status lk_spool_next_records(struct lekha_scan *scan);

/* jobs.c: jobs, ranks and the rest of the catalog. */
bool lk_spool_fill_catalog(struct lekha_log *log);

/* The value of a log's `lekha_spool` entry, which differs for each generation of each spool. */
enum { LK_SPOOL_KEY_SIZE = 17 };
void lk_spool_key(const struct lk_spool_header *header, char key[LK_SPOOL_KEY_SIZE]);

/* notices.c: the comparison with the kernel, and notices of what the log lacks. */
void lk_spool_compare_with_kernel(struct lk_spool *spool, struct lk_spooled_process *const *by_start, size_t count);
bool lk_spool_has_lost_data(const struct lekha_log *log);
bool lk_spool_process_has_lost_data(const struct lk_spool *spool, const struct lk_spooled_process *process);
bool lk_spool_add_notices(struct lekha_log *log);

/* sites.c: last of all. Gives call sites their functions, files and lines, and names them after those. */
bool lk_spool_resolve_sites(struct lekha_log *log);
void lk_spool_fill_site(const struct lk_spool *spool, union lk_cell *row);

/* timeline.c */
bool lk_spool_index_timeline(struct lekha_log *log);
enum lekha_status lk_spool_next_heatmaps(struct lekha_scan *scan);
enum lekha_status lk_spool_next_events(struct lekha_scan *scan);

/* Completes an image's events from row `first` on, given their times and that many fields as the spool has them. */
void lk_spool_finish_events(const struct lk_spool *spool, const struct lk_image *image, struct lekha_batch *batch,
                            size_t first, int fields);

/* visits.c: the table `region_events`. */
enum lekha_status lk_spool_next_visits(struct lekha_scan *scan);
void lk_spool_end_visits(struct lekha_scan *scan);

/* regions.c. The first goes before the catalog is filled, and the second after. */
void lk_spool_note_stacks(struct lk_spool *spool);
bool lk_spool_finish_regions(struct lekha_log *log);

/* functions.c: names the functions that the compiler instrumented. */
bool lk_spool_resolve_functions(struct lekha_log *log);

/* layouts.c: after the catalog is filled. */
bool lk_spool_fill_layouts(struct lekha_log *log);

/* frames.c */
bool lk_spool_fill_frames(struct lekha_log *log);

/* When an image ended, or was last known to run, in ticks. */
uint64_t lk_image_end(const struct lk_spool *spool, uint32_t image);
bool lk_image_is_running(const struct lk_spool *spool, uint32_t image);

static inline double lk_spool_ns(const struct lk_spool *spool, uint64_t ticks)
{
    return (double)(int64_t)(ticks - spool->header.origin.ticks) * spool->ns_per_tick;
}

/* Nanoseconds as seconds on a grid, and never below 0. */
static inline double lk_seconds_on_grid(double ns, double step_ns)
{
    double steps = ns / step_ns + 0.5;
    return steps >= 1 && steps < 0x1p62 ? (double)(int64_t)steps / (1e9 / step_ns) : 0;
}

static inline const struct lk_spooled_job *lk_job_of(const struct lk_spool *spool,
                                                     const struct lk_spooled_process *process)
{
    return &LK_ITEMS(spool->jobs, struct lk_spooled_job)[process->row.job];
}

#endif
