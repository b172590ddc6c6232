/*
 * One run of TAU as its files are parsed. Text is read once, when the log is opened: names and metadata go to the
 * catalog, and the numbers to `lines`, which moves to a scratch file as it grows.
 */
#ifndef LK_FORMATS_TAU_RUN_H
#define LK_FORMATS_TAU_RUN_H

#include "base/map.h"
#include "base/spill.h"
#include "formats/tau/slice.h"
#include "model/log.h"

struct lk_tau_thread_id {
    int64_t node, context, thread; /* TAU writes node -1 in a process that never learnt its rank. */
};

struct lk_tau_thread {
    struct lk_tau_thread_id tid;
    int64_t process;         /* Set once all threads are known. */
    int64_t start, end, pid; /* From the metadata, times in microseconds since 1970; -1 if not given. */
    const char *host, *executable, *command, *version; /* Likewise, or NULL. */
    uint64_t main_metric;                              /* 0 until a timer comes. */
    int clock_quality;                                 /* Of the main metric. */
    double lifetime;                                   /* The largest inclusive value of the main metric. */
    bool has_events;
    size_t first_range; /* Earlier ranges belong to a snapshot that a later one has replaced. */
};

struct lk_tau_metric {
    uint64_t id;
    int clock_quality; /* 0 if it is no time; the higher, the nearer to the wall clock. */
};

/* A timer or an event, with its numbers in the order of the file. */
struct lk_tau_line {
    uint64_t id, groups, metric;
    int32_t kind, is_time;
    double numbers[5];
};

/* Adjacent entries of `lines` that belong to one thread and one table. */
struct lk_tau_line_range {
    const struct lekha_table *table;
    size_t thread, first, count;
};

struct lk_tau_run {
    struct lekha_log *log;
    enum lekha_status status; /* The first failure. After it, the functions below do nothing. */
    uint64_t fingerprint;     /* Of all that was added. */

    struct lk_map threads;     /* struct lk_tau_thread, by thread id. */
    struct lk_map label_kinds; /* A byte each, by name and groups. */
    struct lk_index metadata_keys;
    struct lk_buffer ranges;     /* struct lk_tau_line_range */
    struct lk_buffer key, value; /* Room for decoded text. */

    struct lk_spill_buffer lines; /* struct lk_tau_line */
};

static inline struct lk_tau_thread *lk_tau_thread_at(const struct lk_tau_run *run, size_t thread)
{
    return &LK_MAP_ITEMS(run->threads, struct lk_tau_thread)[thread];
}

/* Notes that memory ran out unless `succeeded`. Returns whether there has been no failure. */
bool lk_tau_check(struct lk_tau_run *run, bool succeeded);

/* Orders by node, context and thread, but with node -1 last. */
int lk_tau_compare_ids(const struct lk_tau_thread_id *a, const struct lk_tau_thread_id *b);

/* The thread's number in the run, which adds the thread if it is new; -1 on failure. */
ssize_t lk_tau_thread(struct lk_tau_run *run, struct lk_tau_thread_id tid);

int lk_tau_clock_quality(struct lk_slice metric);
struct lk_tau_metric lk_tau_metric(struct lk_tau_run *run, struct lk_slice name);

/* These return a line with its `id`, `groups` and `kind` set, and add the names to the catalog. */
struct lk_tau_line lk_tau_timer_label(struct lk_tau_run *run, struct lk_slice name, struct lk_slice groups);
struct lk_tau_line lk_tau_event_label(struct lk_tau_run *run, struct lk_slice name);

void lk_tau_add_timer(struct lk_tau_run *run, size_t thread, struct lk_tau_metric metric, struct lk_tau_line *line);
void lk_tau_add_event(struct lk_tau_run *run, size_t thread, struct lk_tau_line *line);

/* metadata.c: consumes the attributes after <metadata>, and </metadata>. Returns false if they are malformed. */
bool lk_tau_parse_metadata(struct lk_tau_run *run, size_t thread, struct lk_slice *rest);

/* metadata.c: consumes text up to and including `closing`, and returns it decoded in `room`, with a NUL after it. */
bool lk_tau_parse_text(struct lk_slice *rest, const char *closing, struct lk_buffer *room, struct lk_slice *text);

/* profile.c: one profile.N.C.T. `name` is what messages call it within the input, or NULL if it is the input. */
bool lk_tau_is_profile(struct lk_slice start);
void lk_tau_parse_profile(struct lk_tau_run *run, const char *name, struct lk_tau_thread_id tid, struct lk_slice text);

/* merged.c: a tauprofile.xml. */
bool lk_tau_is_merged(struct lk_slice start);
void lk_tau_parse_merged(struct lk_tau_run *run, const char *name, int fd);

/* files.c: whether a folder holds a run, and the parsing of all files of the input, be it a folder or a file. */
bool lk_tau_in_folder(int folder);
void lk_tau_parse_input(struct lk_tau_run *run);

/* job.c: numbers the processes, sorts the ranges and fills `jobs` and `processes`. */
void lk_tau_finish(struct lk_tau_run *run);

/* Notes damage at a line of a file, named as for lk_tau_parse_profile. */
void lk_tau_damage(struct lk_tau_run *run, const char *name, size_t line, const char *problem);

#endif
