/* What each job did with each file, over all its ranks, with bytes and time counted once through the layers. */
#ifndef LK_REPORT_FILE_USE_H
#define LK_REPORT_FILE_USE_H

#include "model/log.h"

struct lk_transfers {
    double calls, bytes;
};

/* Times of day are seconds since the job's start, and 0 if unknown. */
struct lk_file_use {
    int64_t job;
    uint64_t id;
    struct lk_transfers read, written; /* Of system calls, or of MPI-IO where none were seen; plus those of streams. */
    double seconds;                    /* In MPI-IO or in system calls, whichever is more; plus that in streams. */
    double first_write, last_read;
    bool is_mapped, is_renamed_away;
};

struct lk_rename {
    int64_t job;
    uint64_t from, to;
};

/* A zeroed one is empty. */
struct lk_file_uses {
    struct lk_buffer uses;    /* struct lk_file_use. */
    struct lk_buffer renames; /* struct lk_rename, each once. */
};

/* Values that cannot be, such as negative times, are left out. Free `files` whether or not this fails. */
enum lekha_status lk_file_uses_read(struct lekha_log *log, struct lk_file_uses *files);
void lk_file_uses_free(struct lk_file_uses *files);

#endif
