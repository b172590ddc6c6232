/* What a merge knows of its inputs. A piece is one job of one input, and a member is one of its processes. */
#ifndef LK_DATASET_MERGE_PIECES_H
#define LK_DATASET_MERGE_PIECES_H

#include "base/order.h"
#include "dataset/merge.h"
#include "dataset/remarks.h"
#include "formats/native/writer.h"
#include "model/combine.h"
#include "query/views/view.h"

#define LK_NS_PER_SECOND INT64_C(1000000000)

/* How the other pieces of a piece's job are found. */
enum lk_piece_kind {
    LK_PIECE_WHOLE,  /* It is a whole job. */
    LK_PIECE_OF_RUN, /* By jobs.run. */
    LK_PIECE_SERIAL, /* Darshan's log of a process outside MPI. */
    LK_PIECE_KILLED, /* What Darshan left of some ranks of a killed MPI run. */
};

/* The number of rows of a piece or a member, and a hash of them. Copies have the same. */
struct lk_content {
    uint64_t rows, fingerprint;
};

/* A piece's heatmaps, in seconds: the widths of their bins, the time that they cover, and the end of their last I/O. */
struct lk_heatmap_extent {
    double widest, narrowest, covered, used;
    int64_t most_bins;
};

struct lk_piece {
    struct lk_jobs_row job;
    const char *path;
    enum lk_piece_kind kind;
    int64_t start_ns; /* Since 1970; 0 if unknown. */
    uint64_t ticks_per_second;
    struct lk_content all, shared; /* Shared rows belong to no process. */
    struct lk_heatmap_extent extent;
    size_t members, repeated_members;
    const char *repeats;        /* An input that holds the repeated members too. */
    const char *conflicts_with; /* An input that has other records for the same run. */
    bool is_spooled;            /* A spool may hold more than a log that was made of it earlier. */
    bool is_dropped, is_damaged, needs_fingerprint;

    /* Pieces and members move until all inputs are read. What follows is set after that. */
    struct lk_piece_member *first_member;
    bool is_leader;
    struct lk_piece *next, *last; /* A job is a chain of pieces. The leader is the earliest, and has `last`. */
    int64_t number;               /* Of that job in the merged log. */
    int64_t shift_ns;             /* From the job's start to this piece's, on the piece's tick grid. */
    struct lk_bins bins;          /* The new bins of its heatmaps. */
    bool is_renumbered;
};

struct lk_piece_member {
    struct lk_processes_row row; /* Gets the new numbers when pieces are joined. */
    struct lk_content content;
    size_t piece;                 /* Its number. */
    struct lk_piece_member *next; /* In that piece. */
    bool is_dropped;
    bool has_heatmap; /* Heatmap rows are not in `content`, because merging changes their number. */
};

/*
 * The merged log's state. Until the end, the `job` of a waiting row is the number of its piece, and its `process`
 * that of its member. Records and events wait in a native log, and the other rows in the merged log's catalog.
 */
struct lk_merge {
    struct lk_view view; /* Of that native log, once it is complete. */
    struct lk_output scratch;
    struct lk_native_writer *writer;
    bool has_failed;
    size_t logs;
    struct lk_map pieces, members;
    struct lk_map texts; /* const char *, by its hash. */
    struct lk_remarks remarks;
    struct lk_buffer omissions; /* const char *: why each log was left out. */
};

#define LK_PIECES(merge) LK_MAP_ITEMS((merge)->pieces, struct lk_piece)
#define LK_MEMBERS(merge) LK_MAP_ITEMS((merge)->members, struct lk_piece_member)

/* A piece or a member, with what decides its place in an order. Equal keys go by the order of the inputs. */
struct lk_merge_entry {
    int64_t keys[4];
    void *item;
};

void lk_merge_sort(struct lk_buffer *entries);

/* Whether a table of the catalog describes jobs or processes, as `mounts` does. Its first column is the job. */
static inline bool lk_describes_job(const struct lekha_table *table)
{
    return table->kind == LK_CATALOG && table != LK_TABLE(jobs) && table != LK_TABLE(processes) &&
           table != LK_TABLE(names);
}

/* Whether all rows of a piece, shared ones too, are those of a single process. */
static inline bool lk_piece_is_one_process(const struct lk_piece *piece)
{
    return piece->members == 1 && piece->job.nprocs == 1;
}

/* Whether its ranks come from MPI or the environment. Other ranks are numbered anew when pieces are joined. */
static inline bool lk_piece_keeps_ranks(const struct lk_piece *piece)
{
    return piece->kind != LK_PIECE_SERIAL && piece->job.ranking > LEKHA_RANKED_BY_START;
}

static inline int lk_compare_ends(const struct lk_jobs_row *a, const struct lk_jobs_row *b)
{
    return LK_COMPARE(a->end_sec, b->end_sec) ?: LK_COMPARE(a->end_nsec, b->end_nsec);
}

/* Seconds as nanoseconds; 0 if absent or implausible. */
static inline int64_t lk_nanoseconds(double seconds)
{
    return seconds > 0 && seconds < 1e9 ? (int64_t)(seconds * 1e9 + 0.5) : 0;
}

/* The steps of a merge, in their order. A lack of memory is noted in merged->catalog.failed. */

/* Adds the pieces and members of a log, and its rows to those that wait. */
enum lekha_status lk_merge_read_log(struct lekha_log *merged, struct lekha_log *log, const char *component);

/* After the last log: chains the members of each piece. */
void lk_merge_link_members(struct lk_merge *merge);

/* Drops all copies but one of each process, and of each piece that is whole. */
enum lekha_status lk_merge_drop_repeats(struct lekha_log *merged);

/* Chains the pieces of each job. */
void lk_merge_group(struct lekha_log *merged);

/* Numbers jobs and processes, and completes the catalog. */
void lk_merge_join(struct lekha_log *merged);

/* Sets each piece's `bins`. */
void lk_merge_choose_bins(struct lk_merge *merge);

/* These make the merged log a view of the scratch log; see struct lk_view_type. */
bool lk_merge_rewrite(struct lekha_log *merged, struct lekha_batch *batch, bool *keep);
struct lk_bins lk_merge_bins_of(const struct lekha_log *merged, const struct lk_heatmap_row *row);

/* A time of the piece, as seconds since the start of its job. */
double lk_piece_shift(const struct lk_piece *piece, double time);

/* Widens the extent by one row. */
void lk_heatmap_extend(struct lk_heatmap_extent *extent, const struct lekha_batch *batch, size_t row);

#endif
