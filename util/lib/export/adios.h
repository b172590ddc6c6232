/* A log as TAU/SOS frames in an ADIOS file, one step for each frame. docs/reference/formats.md gives the layouts. */
#ifndef LK_EXPORT_ADIOS_H
#define LK_EXPORT_ADIOS_H

#include "model/log.h"

enum lk_adios_layout { LK_ADIOS_TRACE, LK_ADIOS_METRICS, LK_ADIOS_PROFILE };

struct lk_adios_options {
    enum lk_adios_layout layout;
    const char *path;        /* NULL if only text is wanted. */
    const char *text_folder; /* For the metrics as text; or NULL. */
    const char *flops;       /* The counter that holds the operations done so far; or NULL. */
    int64_t frames_per_step;
    uint64_t described_threads; /* How many get attributes of metadata, whose time in ADIOS grows with its square. */
    bool follows;               /* Whether the file is to appear with its first step, and grow in place. */
};

struct lk_adios;

/* A process can have one, once. NULL if memory ran out. Failures go to `error`. */
struct lk_adios *lk_adios_open(const struct lk_adios_options *options, struct lk_error *error);

/* Gives the first step that a running process may still add to, as far as this state of a running job tells. */
enum lekha_status lk_adios_complete_steps(struct lk_adios *adios, struct lekha_log *log, int64_t *limit);

/*
 * Writes the steps below `limit` that are not written yet; with INT64_MAX, all that is left. The logs of several calls
 * are states of one job, and each must have been opened after its limit was found.
 */
enum lekha_status lk_adios_write(struct lk_adios *adios, struct lekha_log *log, int64_t limit);

/* Puts the file in place if `status` is LEKHA_OK. Returns the first failure. */
enum lekha_status lk_adios_close(struct lk_adios *adios, enum lekha_status status);

#endif
