/*
 * One run of TAU as its files are parsed. Text is read once, when the log is opened: names and metadata go to the
 * catalog, and the numbers to a store that moves to a scratch file as it grows.
 */
#ifndef LK_FORMATS_TAU_RUN_H
#define LK_FORMATS_TAU_RUN_H

#include "base/map.h"
#include "base/output.h"
#include "formats/tau/words.h"
#include "model/log.h"

struct lk_tau_place {
    int64_t node, context, thread; /* TAU writes node -1 in a process that never learnt its rank. */
};

struct lk_tau_thread {
    struct lk_tau_place place;
    int64_t process;         /* Set once all threads are known. */
    int64_t start, end, pid; /* From the metadata, times in microseconds since 1970; -1 if not given. */
    const char *host, *executable, *command, *version; /* Likewise, or NULL. */
    uint64_t main_metric;                              /* 0 until a timer comes. */
    int clock_quality;                                 /* Of the main metric. */
    double lifetime;                                   /* The largest inclusive value of the main metric. */
    bool has_events;
    size_t first_span; /* Earlier spans belong to a snapshot that a later one has replaced. */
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

/* Adjacent lines of the store that belong to one thread and one table. */
struct lk_tau_span {
    const struct lekha_table *table;
    size_t thread, first, count;
};

struct lk_tau_run {
    struct lekha_log *log;
    enum lekha_status status; /* The first failure. After it, the functions below do nothing. */
    uint64_t fingerprint;     /* Of all that was added. */

    struct lk_map threads;     /* struct lk_tau_thread, by place. */
    struct lk_map label_kinds; /* A byte each, by name and groups. */
    struct lk_index metadata_keys;
    struct lk_buffer spans;
    struct lk_buffer key, value; /* Room for decoded text. */

    struct lk_output spilled; /* The first lines. */
    struct lk_buffer lines;   /* The rest. */
};

static inline struct lk_tau_thread *lk_tau_thread_at(const struct lk_tau_run *run, size_t thread)
{
    return &LK_MAP_ITEMS(run->threads, struct lk_tau_thread)[thread];
}

/* Notes that memory ran out unless `succeeded`. Returns whether the run is still sound. */
bool lk_tau_check(struct lk_tau_run *run, bool succeeded);

/* By number, but with node -1 last. */
int lk_tau_compare_places(const struct lk_tau_place *a, const struct lk_tau_place *b);

/* The thread's number in the run, which is new if the place is; -1 on failure. */
ssize_t lk_tau_thread(struct lk_tau_run *run, struct lk_tau_place place);

int lk_tau_clock_quality(struct lk_words metric);
struct lk_tau_metric lk_tau_metric(struct lk_tau_run *run, struct lk_words name);

/* A line that has its `id`, `groups` and `kind`. */
struct lk_tau_line lk_tau_timer_label(struct lk_tau_run *run, struct lk_words name, struct lk_words groups);
struct lk_tau_line lk_tau_event_label(struct lk_tau_run *run, struct lk_words name);

void lk_tau_add_timer(struct lk_tau_run *run, size_t thread, struct lk_tau_metric metric, struct lk_tau_line *line);
void lk_tau_add_event(struct lk_tau_run *run, size_t thread, struct lk_tau_line *line);

/* Copies `count` lines of the store, from number `first`. */
enum lekha_status lk_tau_load(struct lk_tau_run *run, size_t first, size_t count, struct lk_tau_line *lines);

void lk_tau_free(struct lk_tau_run *run);

/* markup.c: reads the attributes that follow <metadata>, and passes </metadata>. False if they are malformed. */
bool lk_tau_parse_metadata(struct lk_tau_run *run, size_t thread, struct lk_words *rest);

/* markup.c: reads text up to and past `closing`, and returns it decoded in `room`, with a NUL after it. */
bool lk_tau_parse_text(struct lk_words *rest, const char *closing, struct lk_buffer *room, struct lk_words *text);

/* profile.c: one profile.N.C.T. `name` is what messages call it within the input, or NULL if it is the input. */
bool lk_tau_is_profile(struct lk_words start);
void lk_tau_parse_profile(struct lk_tau_run *run, const char *name, struct lk_tau_place place, struct lk_words text);

/* merged.c: a tauprofile.xml. */
bool lk_tau_is_merged(struct lk_words start);
void lk_tau_parse_merged(struct lk_tau_run *run, const char *name, int fd);

/* files.c: whether a folder holds a run, and the parsing of all files of the input, be it a folder or a file. */
bool lk_tau_in_folder(int folder);
void lk_tau_parse_input(struct lk_tau_run *run);

/* job.c: numbers the processes, sorts the spans and fills `jobs` and `processes`. */
void lk_tau_finish(struct lk_tau_run *run);

/* Notes damage at a line of a file, named as for lk_tau_parse_profile. */
void lk_tau_damage(struct lk_tau_run *run, const char *name, size_t line, const char *problem);

#endif
