/* An open log, and what a reader implements to supply one. Code that takes a log never asks which reader it was. */
#ifndef LK_MODEL_LOG_H
#define LK_MODEL_LOG_H

#include "base/error.h"
#include "model/catalog.h"

#include <pthread.h>

/* How far a log may expand: a fixed part plus a multiple of its stored size. docs/limits.md states these. */
enum {
    LK_UNPACKED_FIXED = 64 << 20, /* A region of a Darshan log. */
    LK_UNPACKED_MULTIPLE = 10000,
    LK_CATALOG_FIXED = 256 << 20, /* What opening a native log decodes: payloads, and 8 bytes for each field. */
    LK_CATALOG_MULTIPLE = 2000,
};

struct lekha_scan {
    struct lekha_log *log;
    struct lekha_batch batch;
    enum lekha_status status;
    size_t position; /* The reader's own; 0 at first. */
    void *state;     /* Likewise; NULL at first. */
    bool *chosen;    /* See lk_scan_choose; NULL until then. */
    bool is_last;    /* A reader may set it if no rows follow this batch, and the batch's arena holds all its text. */
    struct lk_read_ahead *ahead; /* See lk_scan_read_ahead; NULL until then. */
};

/*
 * Narrows a scan, before its first batch, to the columns that this is called for. The owner's columns and those of text
 * are always filled; see lk_batch_needs for the others. `scan` may be NULL, and `column` -1 for none.
 */
void lk_scan_choose(struct lekha_scan *scan, int column);

/*
 * Before its first batch, lets a long scan decode its next batches on another thread while the caller works on the
 * last. Until the scan has ended or is closed, the caller may use only the catalog of the log. `scan` may be NULL.
 */
void lk_scan_read_ahead(struct lekha_scan *scan);

/* A format, or a view of another log. */
struct lk_reader {
    /* Whether the input is of this format, judged by log->head, or for a folder by what it holds. NULL in a view. */
    bool (*claims)(const struct lekha_log *log);

    /* Fills the catalog, `has_rows` and `storage`. Notes damage and goes on; fails only if nothing can be saved. */
    enum lekha_status (*open)(struct lekha_log *log);

    /* Puts the next rows of a table of records or events in scan->batch, which arrives empty; none at the end. */
    enum lekha_status (*next)(struct lekha_scan *scan);

    /* Free scan->state and log->state. Called only if those are set. */
    void (*end_scan)(struct lekha_scan *scan);
    void (*close)(struct lekha_log *log);
};

/* How the input is stored, for the commands that print it. */
struct lk_storage {
    char format[16];   /* "lekha", "darshan", "spool" ... */
    char version[16];  /* Of that format. */
    const char *codec; /* "zstd", "zlib", "bzip2" or "none". */
};

/* What a command tells the readers before they open a log. All zero is right for any use. */
struct lk_read_options {
    bool skips_hosts;      /* `processes.host` may stay absent, where finding it costs a pass over a trace. */
    bool skips_idle_ranks; /* `processes` may lack the ranks of which a log stores nothing but their number. */
    bool reads_records, reads_events; /* All tables of that kind will be scanned, so a reader may prefetch them. */
};

struct lekha_log {
    char *path; /* As messages name it. */
    int fd;     /* A seekable file or a folder; -1 in a view. */
    bool is_folder;
    bool is_private; /* Some input is not readable by all users, so a log derived from it gets mode 0600. */
    struct lk_read_options options;
    uint64_t size;
    uint8_t *held;    /* All `size` bytes, or NULL; see lk_log_hold. */
    uint8_t head[64]; /* The first bytes, then zeros. */

    const struct lk_reader *reader;
    void *state;

    struct lk_catalog catalog;
    bool has_rows[LK_TABLE_COUNT]; /* Of the tables that the reader scans: false promises that a scan finds none. */
    struct lk_storage storage;
    uint64_t ticks_per_second; /* The resolution of event times; 0 if they lie on no grid. */

    struct lk_buffer damage, remarks; /* const char * each. */
    struct lk_arena lines;            /* Their text. */
    bool is_anonymous;                /* Those lines may reveal hidden names, so no writer stores them. */
    struct lk_error error;

    /* For a log that the C API has opened. */
    struct lk_arena selection_lists;
    _Atomic int other_owners; /* Its Arrow streams. Each calls lekha_close too, and the last call frees the log. */
    pthread_mutex_t stream_lock;
};

/* Returns a log with no reader yet, or NULL if memory ran out. It owns `fd`, which may be -1, either way. */
struct lekha_log *lk_log_new(const char *path, int fd);

/* Opens log->path unless the log has a descriptor, and fills `is_folder`, `size` and `head`. */
enum lekha_status lk_log_inspect(struct lekha_log *log);

/* Opens a log that one known reader must claim. Unlike lekha_open, it links no other reader. */
enum lekha_status lk_log_open_as(const struct lk_reader *reader, const char *path, struct lekha_log **log);

/* The same for an open file, which the log then owns. Messages call it `name`. */
enum lekha_status lk_log_open_fd(const struct lk_reader *reader, const char *name, int fd, struct lekha_log **log);

/* LEKHA_NO_MEMORY, with its message, if the catalog lacks something for that reason; else LEKHA_OK. */
static inline enum lekha_status lk_log_check_catalog(struct lekha_log *log)
{
    return log->catalog.failed ? lk_no_memory(&log->error) : LEKHA_OK;
}

/* Keeps a small file in memory if it can, so that lk_read_at needs no more system calls. */
void lk_log_hold(struct lekha_log *log);

/* Reads exactly `size` bytes; LEKHA_DAMAGED if the file ends first. */
enum lekha_status lk_read_at(struct lekha_log *log, uint64_t at, void *bytes, size_t size);

/* Notes a damaged region, once however often it is met. Commands print it and exit with status 3. */
void lk_log_damage(struct lekha_log *log, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Notes something that was skipped but is not damage, such as an unknown module. Commands print it. */
void lk_log_remark(struct lekha_log *log, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Adds a line that names its file already to log->damage or log->remarks. */
void lk_log_add_line(struct lekha_log *log, struct lk_buffer *lines, const char *text);

/* Forgets the lines of log->damage or log->remarks that follow the first `kept`. */
void lk_log_drop_lines(struct lk_buffer *lines, size_t kept);

/* Adds all damage and remarks of another log. */
void lk_log_carry_over(struct lekha_log *log, const struct lekha_log *from);

/* What a line of damage says after the log's own path; all of it if it names another file. */
const char *lk_log_without_path(const struct lekha_log *log, const char *line);

#endif
