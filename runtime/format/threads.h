/* What the spool holds of a thread: the calls that it is in, and where its time has gone. Times are ticks. */
#ifndef LK_FORMAT_THREADS_H
#define LK_FORMAT_THREADS_H

#include "format/compiler.h"
#include "format/spool.h"

/* The classes of elapsed time, in the order of the columns of `elapsed`. */
enum lk_time_class {
    LK_TIME_WRITE,
    LK_TIME_READ,
    LK_TIME_SYNC,
    LK_TIME_METADATA,
    LK_TIME_MPI,
    LK_TIME_STARTUP, /* MPI_Init. */
    LK_TIME_CLASSES,
    LK_UNTIMED = LK_TIME_CLASSES, /* A call that is shown while in flight, but is in no class: a read of a pipe. */
};

/* What the `argument` of a system call is. */
enum lk_call_argument { LK_TAKES_DESCRIPTOR, LK_TAKES_PATH, LK_TAKES_PID };

/* Kinds of system call and stream call: identifier, the name that users see, class and argument. Only append. */
#define LK_CALL_KINDS(X)                                \
    X(READ, "read", READ, DESCRIPTOR)                   \
    X(WRITE, "write", WRITE, DESCRIPTOR)                \
    X(SYNC, "sync", SYNC, DESCRIPTOR)                   \
    X(SEEK, "seek", METADATA, DESCRIPTOR)               \
    X(CLOSE, "close", METADATA, DESCRIPTOR)             \
    X(FSTAT, "fstat", METADATA, DESCRIPTOR)             \
    X(RESIZE, "resize", METADATA, DESCRIPTOR)           \
    X(MAP, "mmap", METADATA, DESCRIPTOR)                \
    X(LOCK, "lock", METADATA, DESCRIPTOR)               \
    X(READ_FOLDER, "readdir", METADATA, DESCRIPTOR)     \
    X(DUP, "dup", METADATA, DESCRIPTOR)                 \
    X(OPEN, "open", METADATA, PATH)                     \
    X(STAT, "stat", METADATA, PATH)                     \
    X(ACCESS, "access", METADATA, PATH)                 \
    X(READLINK, "readlink", METADATA, PATH)             \
    X(REMOVE, "remove", METADATA, PATH)                 \
    X(RENAME, "rename", METADATA, PATH)                 \
    X(LINK, "link", METADATA, PATH)                     \
    X(MKDIR, "mkdir", METADATA, PATH)                   \
    X(TRUNCATE, "truncate", METADATA, PATH)             \
    X(SCAN_FOLDER, "scandir", METADATA, PATH)           \
    X(SET_ATTRIBUTES, "set attributes", METADATA, PATH) \
    X(ATTRIBUTES, "attributes", METADATA, DESCRIPTOR)   \
    X(WAIT, "wait", METADATA, PID)

#define LK_CALL_KIND_ID(id, ...) LK_CALL_##id,
enum lk_call_kind { LK_CALL_KINDS(LK_CALL_KIND_ID) LK_CALL_KIND_COUNT, LK_LIBRARY_CALL = UINT8_MAX };

enum {
    LK_CALL_LEVELS = 4, /* For nc_put_vara > H5Dwrite > MPI_File_write > pwrite. */
    LK_MAX_WAITS = 4,
    LK_MOMENTS = 2039, /* A prime; see lk_moment_place. */
    LK_FIRST_STEP_BITS = 17,
};

union lk_call_label {
    struct {
        uint32_t name;      /* The serial of the name of its file or dataset, or 0. */
        uint8_t layer;      /* In which that file is counted. */
        uint8_t time_class; /* enum lk_time_class */
        uint8_t kind;       /* enum lk_call_kind */
        uint8_t has_waits;  /* 1 if the thread's `waits` are this call's. */
    };
    uint64_t all;
};

/* A call in flight. */
struct lk_spool_call {
    uint64_t stack; /* The caller's stack pointer; 0 if this level is free. It is set first. */
    uint64_t start; /* It is set last, so a reader ignores the level while this is 0. */
    union lk_call_label label;
    uint64_t caller; /* The return address. */
    /* Of a system call without a `name`, as enum lk_call_argument says. Of a library's call, the runtime's own. */
    uint64_t argument;

    /* The rest is kept only for a library's call. */
    uint32_t function, site; /* Serials of names, or 0. */
    uint64_t nested_ticks;   /* In the calls directly inside it. */
    uint64_t system_ticks;   /* In the system calls and stream calls on files inside it, at any depth. */
};

/* Something that an MPI call waits for, in the terms of `calls_in_flight`. -1 is absent. */
struct lk_spool_wait {
    int32_t waits_to, peer, tag;
    uint32_t name; /* The serial of a file's name, or 0. */
    int64_t communicator;
};

/* The outermost calls of one class that have ended. Their time includes that of recording them. */
struct lk_class_totals {
    uint64_t ticks, calls, bytes;
    struct lk_class_sampling { /* The runtime's own; see core/sites/sampling.c. */
        uint64_t gap;          /* The call whose weight uses this up is sampled. */
        uint64_t tick_weight, call_weight, byte_weight;
    } sampling;
};

/* A thread's latest series of MPI calls that only asked, as MPI_Test does, and got the answer no. */
struct lk_spool_polls {
    uint64_t start, end; /* Of the first and the latest. `start` is 0 if there is no series. */
    uint64_t count, ticks;
    uint64_t mpi_calls;     /* The thread's total once its latest poll has ended. A higher total ends the series. */
    uint64_t waits_key;     /* A hash of the thread's `waits` if all the polls had the same ones, and else 0. */
    uint64_t caller, stack; /* These four are the first poll's, as in struct lk_spool_call. */
    uint32_t function, site;
};

/* It passes to a later thread when its thread ends, and the sums go on. */
struct lk_spool_thread {
    struct lk_spool_object object;
    uint64_t next_reading; /* The runtime's own: a call that begins from this tick on has the CPU time read. */
    uint64_t next_sample;  /* Likewise, one that ends from this tick on takes the slow path. */
    struct lk_spool_call calls[LK_CALL_LEVELS]; /* The outermost first. */
    struct lk_class_totals totals[LK_TIME_CLASSES];
    int64_t id; /* The kernel's; 0 once the thread has ended. */

    uint64_t cpu_ns;          /* On a CPU, up to the latest reading. */
    uint64_t idle_call_ticks; /* The part of the totals that was spent off the CPU. */
    uint64_t cpu_wait_ns;     /* In the queue for a CPU. Only of threads that have ended. */

    uint64_t samples;                  /* The address of a struct lk_spool_samples, or 0. */
    uint64_t early_start, early_stack; /* The latest call whose stack was taken before it started, and that stack. */
    uint64_t wait_count;
    struct lk_spool_wait waits[LK_MAX_WAITS];
    struct lk_spool_polls polls;
};

LK_INLINE uint64_t lk_timed_ticks(const struct lk_spool_thread *thread)
{
    uint64_t sum = 0;
    for (int time_class = 0; time_class < LK_TIME_CLASSES; time_class++)
        sum += thread->totals[time_class].ticks;
    return sum;
}

/*
 * The class of a thread at evenly spaced moments: the multiples of 2^step_bits ticks after the run's origin. The step
 * doubles whenever the thread's life so far would have more than LK_MOMENTS of them.
 */
struct lk_spool_samples {
    struct lk_spool_object object;
    uint64_t step_bits;
    uint64_t from, until; /* Ticks after the origin. Valid are the moments after one, up to the other. */
    uint8_t classes[(LK_MOMENTS + 1) / 2]; /* Four bits for each moment: 1 + its class, or 0. */
};

/*
 * Where a moment is stored. As LK_MOMENTS is prime, any run of that many moments fills every place once, whatever the
 * step. So when the step doubles, nothing moves: new moments take the places of those that are dropped.
 */
LK_INLINE unsigned lk_moment_place(uint64_t moment)
{
    return (unsigned)((moment >> LK_FIRST_STEP_BITS) % LK_MOMENTS);
}

/* The first moment after that many ticks. */
LK_INLINE uint64_t lk_moment_after(uint64_t ticks, unsigned step_bits)
{
    return ((ticks >> step_bits) + 1) << step_bits;
}

/* The finest step at which that many ticks have no more than LK_MOMENTS moments. */
LK_INLINE unsigned lk_step_bits_for(uint64_t ticks)
{
    unsigned bits = LK_FIRST_STEP_BITS;
    while (ticks >> bits >= LK_MOMENTS - 1)
        bits++;
    return bits;
}

/* What lekha-run has last seen of a running process. It changes this in place, with `when` last. */
struct lk_spool_watched {
    struct lk_spool_object object;
    int64_t pid;
    uint64_t birth; /* As in struct lk_spool_image. */
    struct lk_anchor when;
    int64_t cpu_ns, cpu_wait_ns; /* Of all its threads; -1 if unknown. */
    int64_t busy_ns;             /* Like `cpu_ns`, but no more between two looks than the time that passed. */
};

/* The file on which lekha-run has seen a thread blocked, where the call itself could not name it. */
struct lk_spool_blocked {
    struct lk_spool_object object;
    int64_t pid, thread;
    uint64_t ticks;
    uint64_t argument; /* As in struct lk_spool_call. */
    uint64_t is_fifo;
    char path[];
};

#endif
