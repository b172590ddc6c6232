/* The lines of TAU profiles, in TAU's own units. <lekha/tables.h> explains the lists. */
#ifndef LEKHA_SCHEMA_TAU_H
#define LEKHA_SCHEMA_TAU_H

#include <lekha/schema/common.h>

/* The key in a job's metadata that tells which folder or file its profiles were read from. */
#define LEKHA_TAU_INPUT_KEY "tau_input"

/* Values of tau_timers.kind. Only the first two hold time that no other row holds too. */
enum lekha_timer_kind {
    LEKHA_TIMER_FLAT,
    LEKHA_TIMER_THROTTLED,
    LEKHA_TIMER_CALL_PATH,
    LEKHA_TIMER_PARAMETER,
    LEKHA_TIMER_CALL_SITE,
    LEKHA_TIMER_SAMPLE,
};

/* Values of tau_events.kind. All but the first repeat samples or are no samples at all. */
enum lekha_event_kind { LEKHA_EVENT_PLAIN, LEKHA_EVENT_CONTEXT, LEKHA_EVENT_MARKER, LEKHA_EVENT_METADATA };

/* clang-format off */
#define LEKHA_TAU_TIMER_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4,  context,     I64, NUMBER, KEY,  "TAU's context number") \
    X(5,  thread,      I64, NUMBER, KEY,  "TAU's thread number") \
    X(6,  metric,      U64, NAME,   KEY,  "What was measured, such as TIME; each metric repeats the calls") \
    X(7,  id,          U64, NAME,   KEY,  "The timer") \
    X(8,  groups,      U64, NAME,   SAME, "Its groups, as TAU lists them") \
    X(9,  kind,        I64, NUMBER, SAME, "0: flat, 1: throttled; 2: path, 3: parameter, 4: site and 5: sample repeat") \
    X(10, calls,       F64, COUNT,  SUM,  "Entries; a fraction in an averaged profile") \
    X(11, subroutines, F64, COUNT,  SUM,  "Calls that it made to other timers") \
    X(12, exclusive,   F64, SIGNED, SUM,  "The metric without those calls; microseconds if it is a time") \
    X(13, inclusive,   F64, SIGNED, SUM,  "The metric with them") \
    X(14, main_metric, I64, NUMBER, SAME, "1 for one metric of each thread, the best clock if there is one; else 0") \
    X(15, is_time,     I64, NUMBER, SAME, "1 if the metric is a time, else 0")

#define LEKHA_TAU_EVENT_COLUMNS(X) \
    LEKHA_OWNER_COLUMNS(X) \
    X(4,  context,        I64, NUMBER, KEY,  "TAU's context number") \
    X(5,  thread,         I64, NUMBER, KEY,  "TAU's thread number") \
    X(6,  id,             U64, NAME,   KEY,  "The user event") \
    X(7,  kind,           I64, NUMBER, SAME, "0: plain; 1: a copy by call path, 2: a copy of an extreme, 3: metadata") \
    X(8,  samples,        F64, COUNT,  SUM,  "Values given; a fraction in an averaged profile") \
    X(9,  maximum,        F64, SIGNED, MAX,  "The greatest of them") \
    X(10, minimum,        F64, SIGNED, MIN,  "The least") \
    X(11, mean,           F64, SIGNED, NONE, "Their mean; where rows were combined, use `sum`") \
    X(12, sum_of_squares, F64, SIGNED, SUM,  "The sum of their squares") \
    X(13, sum,            F64, SIGNED, SUM,  "`samples` times `mean`, less the error of the rounded mean")
/* clang-format on */

#endif
