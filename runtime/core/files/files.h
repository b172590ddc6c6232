/* The files and other names that this process has met. */
#ifndef LK_CORE_FILES_FILES_H
#define LK_CORE_FILES_FILES_H

#include "core/calls/busy_time.h"
#include "core/calls/recorder.h"
#include "core/calls/rows.h"

#include <sys/stat.h>

enum { LK_FILE_BRANCHES = 4 };

struct lk_file {
    uint32_t modules; /* Those that record it. */
    uint32_t epoch;
    uint64_t id;
    struct lk_spool_name *name;
    struct lk_file_layer *layers;
    uint64_t fingerprint;                       /* Of its status when it was last seen unchanging; see path_cache.h. */
    struct lk_file *branches[LK_FILE_BRANCHES]; /* Files lie in a trie, by the bits of their ids. */
    bool is_regular, may_block, exists, was_created, is_folded;
    bool is_local;                      /* Its status is sure to cost no round trip to a server. */
    bool is_on_lustre, layout_may_grow; /* These three are for core/files/lustre.h. */
    uint32_t layout_hash;               /* 0 until a layout has been read. */
};

/* How a module describes its layer. */
struct lk_layer {
    uint8_t number;        /* One of LK_LAYERS. */
    uint32_t module;       /* The LK_MODULE_ bit under which files are counted. */
    uint32_t trace_module; /* The one under which they are traced. */
};

/*
 * What the threads share of one file in one layer. Its counters are in the spool, apart for each recorder. A call needs
 * only the first 64 bytes.
 */
struct lk_file_layer {
    union lk_busy busy[LK_ACTIVITIES];
    union {
        struct {
            uint32_t name; /* The serial of the file's name. */
            uint8_t layer;
            uint8_t last_transfer; /* 1 + LEKHA_READ or LEKHA_WRITE; 0 before any. */
            uint8_t unused, options;
        };
        uint64_t key; /* The name, the layer and the options lie as in union lk_entry_key. */
    };
    uint32_t owner;     /* The number of the only recorder that has counted a call; 0, or LK_SHARED. */
    uint32_t alignment; /* The block size of its file system; 1 if unknown. */
    struct lk_file *file;
    struct lk_file_layer *next;
};

_Static_assert(offsetof(struct lk_file_layer, options) - offsetof(struct lk_file_layer, key) ==
                   offsetof(union lk_entry_key, options),
               "a layer's key has the layout of an entry's");

#define LK_SHARED UINT32_MAX

/*
 * These stand for what gets no record: a path that the settings exclude; a scratch file of the MPI library or of ours,
 * which is excluded too; and all that has no path, such as pipes and sockets.
 */
#pragma GCC visibility push(hidden)
extern struct lk_file lk_excluded_file, lk_scratch_file, lk_nameless_file;
#pragma GCC visibility pop

/*
 * The file of an absolute, resolved name, which may be overwritten.
 * When room is short, one entry stands for all new files of a folder, and at last for all. Never NULL.
 */
struct lk_file *lk_file_at(struct lk_recorder *recorder, char *name);

/* The entry of any other label, such as <STDOUT>; NULL if there is no room. */
struct lk_file *lk_file_labelled(const char *label, uint32_t modules);

/* Notes a file's type and the block size of its file system. */
void lk_file_take_status(struct lk_file *file, const struct stat *status);

/* Has all that was recorded under one label appear under another's name. The first must not be used again. */
void lk_file_rename(struct lk_file *label, const struct lk_file *named);

/* NULL if that layer does not record the file. */
struct lk_file_layer *lk_file_layer(struct lk_file *file, const struct lk_layer *layer);

/* The same file and layer in this process, given those of its parent. */
struct lk_file_layer *lk_file_layer_after_fork(const struct lk_file_layer *inherited);

/* Whether this process has met any name that is recorded. */
bool lk_files_met(void);

void lk_files_reset(void);

#endif
