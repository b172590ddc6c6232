/*
 * Annotations: a program names its own phases, values and steps. Link with -llekha. docs/annotations.md has examples.
 *
 * Any thread may call these, and a signal handler too. They never fail, keep errno, and return at once when the program
 * is not being profiled. Texts are copied. One that is NULL or empty, or longer than LEKHA_LONGEST_NAME bytes, is
 * counted in the log as a fault: the former is recorded as "<UNNAMED>", the latter cut short.
 */
#ifndef LEKHA_LEKHA_H
#define LEKHA_LEKHA_H

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

enum {
    LEKHA_LONGEST_NAME = 1023,
    LEKHA_MOST_NAMES = 100000,   /* Further texts and functions of a thread are counted as faults, under "<OTHERS>". */
    LEKHA_DEEPEST_NESTING = 1024 /* Deeper regions are counted as faults, and their time goes to the one around them. */
};

/* Regions nest, on a stack for each thread. End one on the thread that began it, by a name with the same text. */
void lekha_region_begin(const char *name);
void lekha_region_end(const char *name);

/*
 * Gives a region its group and its place in the source, for the whole process, before or after it is first used.
 * `group` and `file` may be NULL, and `line` 0. The first definition of a name stays.
 */
void lekha_region_define(const char *name, const char *group, const char *file, int line);

/* Defines and begins a region. */
void lekha_region_begin_at(const char *name, const char *group, const char *file, int line);

/*
 * For coroutines: leaves the innermost region without ending its visit, and enters it again, on any thread, without
 * counting a call.
 */
void lekha_region_suspend(const char *name);
void lekha_region_resume(const char *name);

/*
 * New threads and processes count their I/O in the region that started them, with no help. These two are for a queue of
 * tasks from several regions. The first gives a number for the region in which the caller's I/O counts now, or for
 * none; it holds in every process of the run. After the second, the caller's I/O outside its own regions counts in that
 * region, until it is called with 0.
 */
typedef unsigned long long lekha_region_id;
lekha_region_id lekha_region_current(void);
void lekha_work_for(lekha_region_id region);

/* Records a counter's value now. NaN, or a value beyond 1e140 either way, is only counted as a fault. */
void lekha_counter(const char *name, double value);

enum lekha_counter_kind {
    LEKHA_ABSOLUTE,     /* Each value stands by itself, as a temperature does. A counter without a definition is so. */
    LEKHA_RUNNING_TOTAL /* Each value is the total so far, as of operations done. */
};

/* Like lekha_region_define. `group` and `unit` may be NULL. */
void lekha_counter_define(const char *name, const char *group, const char *unit, enum lekha_counter_kind kind);

/* Ends the process's current frame, records its memory, and begins the next. Open regions stay open. */
void lekha_frame(void);

/* Marks this moment of this thread with a text. */
void lekha_comment(const char *text);

/* 1 if the process is being profiled, else 0: for skipping work that only annotations need. */
int lekha_is_recording(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

/* Begins a region that is defined by this line. */
#define LEKHA_REGION_BEGIN(name, group) lekha_region_begin_at(name, group, __FILE__, __LINE__)

/* The same, until the enclosing block is left, in C++ by an exception too. `name` must last until then. */
#define LEKHA_REGION_SCOPE(name, group)                                                                         \
    const char *const LEKHA_JOIN(lekha_scope_, __COUNTER__) __attribute__((cleanup(lekha_scope_end), unused)) = \
        lekha_scope_begin(name, group, __FILE__, __LINE__)

/* What that macro is made of. */
#define LEKHA_JOIN(a, b) LEKHA_JOIN_EXPANDED(a, b)
#define LEKHA_JOIN_EXPANDED(a, b) a##b

__attribute__((no_instrument_function)) static __inline__ const char *
lekha_scope_begin(const char *name, const char *group, const char *file, int line)
{
    lekha_region_begin_at(name, group, file, line);
    return name;
}

__attribute__((no_instrument_function)) static __inline__ void lekha_scope_end(const char *const *name)
{
    lekha_region_end(*name);
}

#endif
