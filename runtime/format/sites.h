/*
 * What the spool holds of call sites. Binaries, interpreted functions and stacks share one series of numbers, which
 * starts at 1 and is unique within an image.
 */
#ifndef LK_FORMAT_SITES_H
#define LK_FORMAT_SITES_H

#include "format/threads.h"

enum {
    LK_MAX_STACK_FRAMES = 128, /* The innermost are kept. */
    LK_MAX_BUILD_ID = 32,
};

/* In place of the serial of a file's name. */
#define LK_OTHER_FILES_SERIAL (UINT32_MAX - 1)

/* The program or a shared library. */
struct lk_spool_binary {
    struct lk_spool_object object;
    uint32_t number, build_id_size;
    uint64_t base, size; /* What the loader added to its addresses, and the highest of them before that. */
    /* The build id, or without one the result of lk_binary_fingerprint, if that could be had. Then the path, which is
       empty for the program. */
    uint8_t bytes[];
};

/* Tells a file without a build id from a later one of the same name. `headers` are its program headers. */
uint64_t lk_binary_fingerprint(uint64_t size, int64_t modified_s, int64_t modified_ns, const void *headers,
                               uint64_t headers_size);

/* A function of an interpreted language. */
struct lk_spool_function {
    struct lk_spool_object object;
    uint32_t number, origin; /* enum lekha_frame_origin */
    char texts[];            /* Its name and its file, each ended by NUL. */
};

/*
 * The frames come innermost first, and each is two varints: the number of a binary and the return address less its
 * base; or the number of a function and a line; or 0 and an address that lies in no binary.
 */
struct lk_spool_call_stack {
    struct lk_spool_object object;
    uint32_t number, frame_count;
    uint64_t stack_pointer; /* Of the innermost frame, when the stack was first seen. */
    uint8_t frames[];
};

enum lk_site_measure { LK_SITE_CALLS, LK_SITE_TICKS, LK_SITE_BYTES, LK_SITE_MEASURES };

/* Calls that have equal keys are counted in one row. */
struct lk_site_key {
    uint32_t stack;              /* 0 if unknown. */
    uint32_t name;               /* The serial of the file's name, or 0. */
    uint32_t function, mpi_site; /* As in struct lk_spool_call. */
    uint8_t time_class, kind;    /* As in union lk_call_label. */
    uint16_t has_failed;
};

LK_INLINE struct lk_site_key lk_site_key_of(const struct lk_spool_call *call, uint32_t stack)
{
    _Bool is_of_library = call->label.kind == LK_LIBRARY_CALL;
    return (struct lk_site_key){stack,
                                call->label.name,
                                is_of_library ? call->function : 0,
                                is_of_library ? call->site : 0,
                                call->label.time_class,
                                call->label.kind,
                                0};
}

/* The sampled calls of one key in one thread. The exact totals of their class are in struct lk_spool_thread. */
struct lk_spool_site {
    struct lk_spool_object object;
    struct lk_site_key key;
    uint64_t seen[LK_SITE_MEASURES];
    float unseen[LK_SITE_MEASURES]; /* An unbiased estimate for the calls of this key that were not sampled. */
};

#endif
