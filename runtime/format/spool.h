/*
 * The layout of a spool: the one file in which all processes of a run on a node record. docs/reference/runtime.md
 * explains it. Numbers are in the host's byte order. Structs only ever grow at their end, or into their `reserved`
 * words.
 */
#ifndef LK_FORMAT_SPOOL_H
#define LK_FORMAT_SPOOL_H

#include "format/delivery.h"

#include <stdint.h>

#define LK_SPOOL_MAGIC "\x8aLKSPOOL"

/* What an extent holds: an image's objects, the packed extents of ended images, or nothing. */
#define LK_EXTENT_MAGIC 0x544e455458454b4cULL
#define LK_ARCHIVE_MAGIC 0x5649484352414b4cULL
#define LK_VACANT_MAGIC 0x544e414341564b4cULL

enum {
    LK_SPOOL_VERSION = 2,
    LK_SPOOL_GRANULE = 4096, /* Extents begin at multiples of this. */
    LK_SPOOL_PATH_MAX = 4096,
    LK_SPOOL_SEGMENTS = 512,
    LK_SPOOL_LAUNCHES = 32,
    LK_SPOOL_SLOTS = 4096,
    LK_LARGEST_REUSED_EXTENT = 256 << 10,
};

/*
 * Offsets in the spool that are locked with F_OFD_SETLK. Such a lock belongs to the open file, which a mapping keeps
 * open. So it needs no descriptor, a fork inherits it, and any death or exec gives it up.
 *
 * Each member of the run holds a read lock on LK_MEMBERS_BYTE, and the packer a write lock. The mapping of an extent
 * that has a slot holds a write lock on the extent's first byte. A reader holds a read lock on LK_READERS_OFFSET plus
 * the offset of each extent that it uses, which keeps the extent from being reused.
 */
enum { LK_MEMBERS_BYTE = 0, LK_CREATION_BYTE = 1 };
#define LK_READERS_OFFSET (UINT64_C(1) << 62)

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
    uint32_t arrivals, departures, modules, has_first_rank, has_leader, outcome;
};

enum lk_spool_flag {
    LK_SPOOL_TSC = 1,          /* Ticks are the CPU's; else they are CLOCK_MONOTONIC's nanoseconds. */
    LK_SPOOL_KEEP_OLD_LOG = 2, /* Another run's log at the same path must stay. */
    LK_SPOOL_NO_REDUCTION = 4, /* Each rank's records are to be shown as they are. */
    LK_SPOOL_WARNED_OF_LOG = 8,
    LK_SPOOL_HOME = 16,       /* The run began here, in a process that is no rank. */
    LK_SPOOL_AWAY = 32,       /* It began in another spool. */
    LK_SPOOL_WATCHED = 64,    /* Some process will outlive ranks that are killed. */
    LK_SPOOL_DELIVERED = 128, /* The log holds what `part_digest` stands for. */
    /* 256 was used in version 1. */
    LK_SPOOL_SANDBOXED = 1 << 9,      /* A seccomp filter kept some process from having an image. */
    LK_SPOOL_OUT_OF_SLOTS = 1 << 10,  /* The slots may not list every process that maps this file. */
    LK_SPOOL_HAS_ANNEXES = 1 << 11,   /* A program was started that may be unable to open this file. */
    LK_SPOOL_ANNEX = 1 << 12,         /* Made by such a program, for the packer of the family's first spool. */
    LK_SPOOL_LEFT_FOR_ROOT = 1 << 13, /* That packer is root, and reads this annex where it is. */
    LK_SPOOL_PACKS_ITSELF = 1 << 14,  /* This annex joins the log by itself, and hands over only its header. */
    LK_SPOOL_LOST_FILE = 1 << 15,     /* An earlier file of this spool was removed before it could be copied. */
    LK_SPOOL_WARNED_OF_OLD_LOG = 1 << 16,
    LK_SPOOL_SUPERSEDED = 1 << 17,  /* The run goes on in a copy of this file. */
    LK_SPOOL_COPIED_BACK = 1 << 18, /* The last process that wrote to this file has updated that copy. */
    /* Some row names a place in a binary, which only a packer that can load libdw turns into a name. */
    LK_SPOOL_HAS_CODE_ADDRESSES = 1 << 19,
    /* These parts of format/shared.h have storage. */
    LK_SPOOL_HAS_PUBLISHED_STACKS = 1 << 28,
    LK_SPOOL_HAS_COUNTER_PLAN = 1 << 29,
};

/* At offset 0. The slots follow, then format/shared.h, the text of /proc/self/mounts and the extents. */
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
    int64_t creator_pid;

    uint64_t id;       /* Random, and known only to those who can read the file or a member's environment. */
    uint64_t family;   /* The `id` of the spool to which this is an annex, or else its own. */
    uint64_t slots_at; /* Also the size of this header. */
    uint64_t length;   /* The file is at least this long. The part beyond `end` has no storage. */
    uint64_t limit;    /* LEKHA_SPOOL_LIMIT in bytes, or 0. */
    uint64_t capacity; /* The largest `end` that left the program its share of the file system, when last checked. */
    uint64_t archive;  /* Offset of the archive extent that is being filled, or 0. */
    uint32_t slot_count, next_probe;

    /* When a spool is removed, the run goes on in a copy with the same `id` and the next generation. */
    uint64_t generation;
    uint64_t stale_generations; /* A bit for each earlier generation to whose file processes may still write. */
    uint64_t own_extents_at;    /* Extents before this offset are copies of those in earlier generations. */
    uint64_t final_length;      /* 0, or the offset beyond which room belongs to the next generation. */
    uint64_t reserved[4];
    char codec[8], boot_id[40], host[72];
    uint64_t warnings[32]; /* Hashes of those given so far. */
    uint32_t segment_count, padding;
    int32_t segments[LK_SPOOL_SEGMENTS]; /* Version 1 only: the System V ids, plus 1, of extents outside the file. */
    char log_path[LK_SPOOL_PATH_MAX];
    struct lk_clock_sample clock_samples[2]; /* At the first MPI_Init and the latest MPI_Finalize. */
    uint64_t part_digest;
    struct lk_spool_launch launches[LK_SPOOL_LAUNCHES];
    /* A header of version 1 ends here. */
    struct lk_spool_delivery delivery;
};

/* The low half of a slot's `owner` has these bits and a pid. The high half is the inode of the pid namespace, or 0. */
#define LK_SLOT_PID_MASK UINT64_C(0x0fffffff)
#define LK_SLOT_UNLOCKED                                                                                           \
    (UINT64_C(1) << 29)                    /* The owner could not lock the extent; only its pid shows if it lives. \
                                            */
#define LK_SLOT_LEFT (UINT64_C(1) << 30)   /* The owner is exiting or executing another program. */
#define LK_SLOT_SHARED (UINT64_C(1) << 31) /* Another process may share the owner's memory, and outlive it. */

/* Lists an extent that can be reused once its process has ended. */
struct lk_spool_slot {
    uint64_t owner; /* 0 if the extent is vacant. */
    uint64_t place; /* The extent's offset, plus its size in granules; 0 if the slot has none. */
};

static inline uint64_t lk_place_offset(uint64_t place)
{
    return place - place % LK_SPOOL_GRANULE;
}

static inline uint64_t lk_place_size(uint64_t place)
{
    return place % LK_SPOOL_GRANULE * LK_SPOOL_GRANULE;
}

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
    LK_OBJECT_PACKED_EXTENT,
    LK_OBJECT_THREAD,
    LK_OBJECT_WATCHED,
    LK_OBJECT_BLOCKED,
    LK_OBJECT_LAYOUT,
    LK_OBJECT_BINARY,
    LK_OBJECT_FUNCTION,
    LK_OBJECT_CALL_STACK,
    LK_OBJECT_SITE,
    LK_OBJECT_KINDS
};

/* Begins every object. `size` is a multiple of 8 and includes this; `kind` is set once the rest is filled in. */
struct lk_spool_object {
    uint32_t size, kind;
};

/* In an archive extent: the first `size` bytes of an extent whose image has ended; see format/packed_words.h. */
struct lk_spool_packed_extent {
    struct lk_spool_object object;
    uint64_t size;
    uint8_t tight_words[];
};

enum lk_image_flag {
    LK_IMAGE_LAUNCHER = 1, /* Holds only what lekha-run knows of its child. */
    LK_IMAGE_EXITED = 2,
    LK_IMAGE_KERNEL_COUNTED = 4,
    LK_IMAGE_LEFT_OUT = 8,      /* The process is no part of the program, or a setting excludes it. */
    LK_IMAGE_STARTS_RANKS = 16, /* mpirun or one of its daemons. */
    LK_IMAGE_CALLED_MPI_INIT = 32,
    LK_IMAGE_RANK_EXCLUDED = 64, /* By its rank in MPI, whatever it recorded before it knew that. */
    LK_IMAGE_FORKED = 128,       /* It began with a fork, and so is the first image of its process. */
    LK_IMAGE_EXECUTING = 256,    /* It has called exec, which has not failed. */
    LK_IMAGE_ABORTING = 512,     /* It is in MPI_Abort, which has set `end` and `exit_status`. */
};

/* What a program's restrictions on itself did to the recording, the gravest last. */
enum lk_sandbox_effect { LK_SANDBOX_NONE, LK_SANDBOX_REFUSED_CALL, LK_SANDBOX_STOPPED, LK_SANDBOX_NO_CLOCK };

/* A process from a fork or exec to its next exec or its end. */
struct lk_spool_image {
    struct lk_spool_object object;
    uint32_t flags, ranking; /* enum lekha_ranking */
    int64_t pid, parent_pid;
    uint64_t birth; /* The kernel's start time of the process, which tells apart those with one pid; 0 if unknown. */
    int64_t rank, ranks;
    uint64_t world; /* Ranked processes with different worlds form different jobs. */
    struct lk_anchor start, end;
    int64_t exit_status; /* -1 if unknown. */
    /* The kernel's counts at exit, less this image's own bytes until then, plus what the last flush will write. */
    uint64_t kernel_bytes_read, kernel_bytes_written;
    uint64_t async_started, async_finished, lost_calls; /* Changed atomically. */
    uint64_t own_bytes[2]; /* Read and written by the runtime itself, which the kernel counts too. */
    uint32_t sandbox_effect, sandbox_call;
    uint64_t pid_namespace; /* Its inode; 0 if unknown. */
    int64_t outer_pid;      /* If the parent is in another pid namespace, the pid that it sees; 0 if unknown. */
    uint64_t forked_from;   /* The `image` number of the nearest ancestor that had one, or 0. */
    uint64_t texts_from;    /* 0, or the `image` number of the ancestor whose texts stand for this image's. */
    /* From its start to the end of the runtime's constructor, just before main, less the timed calls meanwhile. */
    uint64_t startup_ticks;
    /* The process's CPU time, its earlier images included, by then and at its exec or exit; 0 if unknown. */
    uint64_t loaded_cpu_ns, cpu_ns;
    uint64_t cpu_wait_ns; /* At its exit: how long the threads that were left have waited for a CPU, plus 1; else 0. */
    uint64_t reserved[5];
    char texts[]; /* Executable, command line and component, each ended by NUL. */
};

/* An exec or a spawn. If no image of that pid follows, the program ran unseen. */
struct lk_spool_start {
    struct lk_spool_object object;
    int64_t pid; /* 0 if the call failed. */
    uint64_t ticks;
    /* Version 1 lacks these two fields. */
    uint64_t own_bytes_read; /* By the runtime in the child of a vfork, before the exec. */
    uint64_t needs_annex;    /* 1 if the program cannot join this spool. */
    char
        program[]; /* Ended by NUL. The reason why it cannot load the runtime follows, and is empty if none is known. */
};

/* How a child ended, as its parent learnt it. */
struct lk_spool_child {
    struct lk_spool_object object;
    int64_t pid, wait_status;
    uint64_t ticks;
    int64_t kernel_bytes_read, kernel_bytes_written; /* -1 if unknown. */
    /* Version 1 lacks this. The CPU time of all the children that the parent has waited for so far; -1 if unknown. */
    int64_t children_cpu_ns;
};

struct lk_spool_notice {
    struct lk_spool_object object;
    char texts[]; /* Kind and text, each ended by NUL. */
};

#endif
