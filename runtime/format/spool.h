/*
 * The layout of a spool: the one file in which all processes of a run on a node record. docs/spool.md explains it.
 * Numbers are in the host's byte order. Structs only ever grow at their end, or into their `reserved` words.
 */
#ifndef LK_FORMAT_SPOOL_H
#define LK_FORMAT_SPOOL_H

#include "format/delivery.h"

#include <stdint.h>

#define LK_SPOOL_MAGIC "\x8aLKSPOOL"
#define LK_EXTENT_MAGIC 0x544e455458454b4cULL

enum {
    LK_SPOOL_VERSION = 1,
    LK_SPOOL_GRANULE = 4096, /* Extents begin at multiples of this. */
    LK_SPOOL_PATH_MAX = 4096,
    LK_SPOOL_SEGMENTS = 512,
    LK_SPOOL_LAUNCHES = 32,
};

/* One moment by two clocks. */
struct lk_anchor {
    uint64_t ticks, monotonic_ns;
};

/* One moment by this node's clock and by that of an MPI launch's first node. */
struct lk_clock_sample {
    uint64_t monotonic_ns; /* 0 if none was taken. */
    int64_t realtime_ns;
};

/* Where the ranks of one launch meet during MPI_Init. Readers ignore it. */
struct lk_spool_launch {
    uint64_t key; /* 0 if it is free. */
    uint32_t arrivals, departures, modules, has_first_rank, has_leader, verdict;
};

enum lk_spool_flag {
    LK_SPOOL_TSC = 1,          /* Ticks are the CPU's; else they are CLOCK_MONOTONIC's nanoseconds. */
    LK_SPOOL_KEEP_OLD_LOG = 2, /* Another run's log at the same path must stay. */
    LK_SPOOL_NO_REDUCTION = 4, /* Each rank's records are to be shown as they are. */
    LK_SPOOL_WARNED_OF_LOG = 8,
    LK_SPOOL_HOME = 16,          /* The run began here, in a process that is no rank. */
    LK_SPOOL_AWAY = 32,          /* It began in another spool. */
    LK_SPOOL_WATCHED = 64,       /* Some process will outlive ranks that are killed. */
    LK_SPOOL_DELIVERED = 128,    /* The log holds what `part_digest` stands for. */
    LK_SPOOL_PRIVATE_LOG = 256,  /* The log is for its owner alone to read. */
    LK_SPOOL_SANDBOXED = 1 << 9, /* A seccomp filter kept some process from having an image. */
    LK_SPOOL_WARNED_OF_OLD_LOG = 1 << 16,
};

/* At offset 0. The text of /proc/self/mounts follows, and then the extents. */
struct lk_spool_header {
    char magic[8]; /* Written last. */
    uint32_t version, flags;
    uint64_t run;
    uint64_t end; /* Offset of the next extent, claimed atomically. */
    uint64_t mounts_at, mounts_size;
    struct lk_anchor origin;
    int64_t origin_realtime_ns, uid, job_id;
    uint64_t resolution_ns;
    double small_io_trigger, unaligned_io_trigger; /* Below 0 if unset. */
    uint64_t unrecorded_processes;                 /* Those that found no room at all. */
    int64_t creator_pid; /* The kernel counts the copying of the mounts as that process's I/O. */
    uint64_t reserved[16];
    char codec[8], boot_id[40], host[72];
    uint64_t warnings[32]; /* Hashes of those given so far. */
    uint32_t segment_count, padding;
    int32_t segments[LK_SPOOL_SEGMENTS]; /* System V ids, plus 1, of extents for which the file had no room. */
    char log_path[LK_SPOOL_PATH_MAX];
    struct lk_clock_sample clock_samples[2]; /* At the first MPI_Init and the latest MPI_Finalize. */
    uint64_t part_digest;
    struct lk_spool_launch launches[LK_SPOOL_LAUNCHES];
    /* A header of version 1 ends here. */
    struct lk_spool_delivery delivery;
};

/* A stretch of the spool that one process image has mapped. Objects follow, up to the first of size 0. */
struct lk_spool_extent {
    uint64_t magic; /* Written last. */
    uint64_t run, image;
    uint64_t sequence; /* Among the image's extents. An address belongs to the latest extent that covers it. */
    uint64_t address, size;
    uint64_t used; /* Where the search for room starts. */
    uint64_t reserved;
};

enum lk_object_kind {
    LK_OBJECT_UNFINISHED,
    LK_OBJECT_IMAGE,
    LK_OBJECT_RECORDER,
    LK_OBJECT_NAME,
    LK_OBJECT_ROW,
    LK_OBJECT_EVENTS,
    LK_OBJECT_START,
    LK_OBJECT_CHILD,
    LK_OBJECT_NOTICE,
    LK_OBJECT_STACK,
    LK_OBJECT_SAMPLE,
    LK_OBJECT_PART, /* Reached only through an address: a tally or a heatmap. */
    LK_OBJECT_JOURNAL,
    LK_OBJECT_RECORD,
    LK_OBJECT_KINDS
};

/* Begins every object. `size` is a multiple of 8 and includes this; `kind` is set once the rest is filled in. */
struct lk_spool_object {
    uint32_t size, kind;
};

enum lk_image_flag {
    LK_IMAGE_LAUNCHER = 1, /* Holds only what lekha-run knows of its child. */
    LK_IMAGE_EXITED = 2,
    LK_IMAGE_KERNEL_COUNTED = 4,
    LK_IMAGE_LEFT_OUT = 8,      /* The process is no part of the program, or a setting excludes it. */
    LK_IMAGE_STARTS_RANKS = 16, /* mpirun or one of its daemons. */
    LK_IMAGE_CALLED_MPI_INIT = 32,
    LK_IMAGE_RANK_EXCLUDED = 64, /* By its rank in MPI, whatever it recorded before it knew that. */
};

/* What a program's restrictions on itself did to the recording, the gravest last. */
enum lk_sandbox_effect { LK_SANDBOX_NONE, LK_SANDBOX_REFUSED_CALL, LK_SANDBOX_STOPPED, LK_SANDBOX_NO_CLOCK };

/* A process from a fork or exec to its next exec or its end. */
struct lk_spool_image {
    struct lk_spool_object object;
    uint32_t flags, ranking; /* enum lekha_ranking */
    int64_t pid, parent_pid;
    uint64_t birth; /* The kernel's start time of the process: with the pid, its identity. */
    int64_t rank, ranks;
    uint64_t world; /* Ranked processes with different worlds form different jobs. */
    struct lk_anchor start, end;
    int64_t exit_status;                                /* -1 if unknown. */
    uint64_t kernel_bytes_read, kernel_bytes_written;   /* At exit, with what the last flush will add. */
    uint64_t async_started, async_finished, lost_calls; /* Changed atomically. */
    uint64_t own_bytes_read;                            /* By the runtime itself, which the kernel counts too. */
    uint32_t sandbox_effect, sandbox_call;
    uint64_t reserved[14];
    char texts[]; /* Executable, command line and component, each ended by NUL. */
};

/* An exec or a spawn. If no image of that pid follows, the program ran unseen. */
struct lk_spool_start {
    struct lk_spool_object object;
    int64_t pid; /* 0 if the call failed. */
    uint64_t ticks;
    char program[]; /* Ended by NUL. The reason why it cannot load the runtime follows, if one is known. */
};

/* How a child ended, as its parent learnt it. */
struct lk_spool_child {
    struct lk_spool_object object;
    int64_t pid, wait_status;
    uint64_t ticks;
    int64_t kernel_bytes_read, kernel_bytes_written; /* -1 if unknown. */
};

struct lk_spool_notice {
    struct lk_spool_object object;
    char texts[]; /* Kind and text, each ended by NUL. */
};

#endif
