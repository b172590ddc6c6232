/*
 * Loupe's datasets. A first pass finds the jobs, functions and call sites. Then the rows of each dataset are sorted by
 * rank and key, and those with equal keys are added up: once to learn the dataset's shape, and once to fill it.
 */
#include "export/hdf5/loupe.h"
#include "base/sort.h"
#include "export/hdf5/padded.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { MAX_VALUES = 5 };

/* What a dataset's row can hold. The first four, which are never negative, are the sort key. */
enum part { RANK, ADDRESS, FUNCTION, DESTINATION, COUNT, BYTES, TIME, PARTS };

struct loupe_entry {
    union lk_cell parts[PARTS];
};

static const struct layout {
    const char *name;
    enum lk_mpi_row_kind source;
    unsigned width;
    enum part parts[MAX_VALUES];
} layouts[] = {
    {"calls", LK_MPI_CALLS, 4, {FUNCTION, COUNT, TIME, BYTES}},
    {"callsites", LK_MPI_CALLS, 5, {ADDRESS, FUNCTION, COUNT, TIME, BYTES}},
    {"pattern", LK_MPI_MESSAGES, 3, {DESTINATION, BYTES, COUNT}},
    {"callpattern", LK_MPI_MESSAGES, 4, {ADDRESS, DESTINATION, BYTES, COUNT}},
};

struct rank_time {
    double app, mpi;
};

/* The function that most likely sent the messages of a call site. */
struct sender {
    uint64_t function;
    int likelihood;
};

struct loupe {
    struct lk_h5 *h5;
    struct lk_worlds worlds;
    struct lk_loupe_symbols symbols;
    struct lk_map senders;   /* struct sender, by site. */
    struct rank_time *times; /* Of the ranks of all worlds. */
    uint64_t rankless_rows, undeliverable_messages;
    bool has_autoperf;

    const struct layout *layout;
    struct lk_record_sorter sorter;
};

/* A world's group, and the dataset of it that is being written. */
struct target {
    hid_t group;
    struct lk_padded padded;
};

static struct lk_world *world_at(const struct loupe *loupe, size_t number)
{
    return &LK_MAP_ITEMS(loupe->worlds.worlds, struct lk_world)[number];
}

static size_t world_count(const struct loupe *loupe)
{
    return loupe->worlds.worlds.keys.count;
}

static int64_t whole(double value)
{
    return value < 0x1p63 ? (int64_t)value : INT64_MAX;
}

static int64_t microseconds(double seconds)
{
    return whole(seconds * 1e6 + 0.5);
}

static uint64_t symbol_id(const struct loupe *loupe, const struct lk_mpi_row *mpi)
{
    const struct sender *sender =
        mpi->kind == LK_MPI_MESSAGES ? LK_MAP_FIND(loupe->senders, struct sender, mpi->site) : NULL;
    uint64_t function = sender ? sender->function : mpi->function;
    return lk_key_pair(lk_key_pair(mpi->is_autoperf, function), mpi->site);
}

/* A line of source can hold several calls, and messages are known only by their line. */
static void note_sender(struct loupe *loupe, const struct lk_mpi_row *mpi, const char *function)
{
    struct sender sender = {mpi->function, 2 * mpi->sends + (strcasestr(function, "send") != NULL)};
    struct sender *known = lk_map_entry(&loupe->senders, mpi->site, &sender, sizeof sender);
    lk_h5_require(loupe->h5, known);
    if (known && sender.likelihood > known->likelihood)
        *known = sender;
}

static void find_jobs_and_symbols(void *context, const struct lk_mpi_row *mpi)
{
    struct loupe *loupe = context;
    const struct lekha_log *log = loupe->h5->log;
    lk_worlds_add_rank(loupe->h5, &loupe->worlds, mpi->job, mpi->rank, mpi->world_size);
    loupe->rankless_rows += mpi->rank < 0;
    loupe->has_autoperf |= mpi->is_autoperf;
    if (mpi->kind == LK_MPI_TIMES || loupe->h5->status != LEKHA_OK)
        return;
    const char *function = mpi->function_name ?: lekha_name(log, mpi->function) ?: "";
    if (mpi->kind == LK_MPI_CALLS && !mpi->is_autoperf)
        note_sender(loupe, mpi, function);
    uint64_t id = symbol_id(loupe, mpi);
    if (!LK_MAP_FIND(loupe->symbols.by_id, struct lk_loupe_symbol, id))
        lk_loupe_symbol_add(loupe->h5, &loupe->symbols, id, function, mpi->is_autoperf ? NULL : &mpi->site);
}

/* Returns a row's rank, counted through all worlds; -1 if it has none. */
static int64_t rank_of(const struct loupe *loupe, const struct lk_mpi_row *mpi)
{
    const struct lk_world_job *job = lk_worlds_find(&loupe->worlds, mpi->job, mpi->rank);
    return job ? world_at(loupe, job->world)->first_rank + job->first_rank + mpi->rank : -1;
}

static void add_times(void *context, const struct lk_mpi_row *mpi)
{
    struct loupe *loupe = context;
    int64_t rank = rank_of(loupe, mpi);
    if (rank >= 0) {
        loupe->times[rank].app += mpi->app_seconds;
        loupe->times[rank].mpi += mpi->seconds;
    }
}

static void write_list(struct lk_h5 *h5, hid_t group, const char *name, const int64_t *values, hsize_t count)
{
    hid_t dataset = lk_h5_dataset(h5, group, name, H5T_STD_I64LE, &(struct lk_h5_shape){1, {count}, {0}});
    lk_h5_write(h5, dataset, H5T_NATIVE_INT64, &(hsize_t){0}, &count, values);
    lk_h5_close(dataset);
}

/* Returns the number of ranks whose time is unknown. Readers divide by app_time, so it is never 0. */
static int64_t write_times(struct loupe *loupe, const struct lk_world *world, hid_t group)
{
    const struct rank_time *times = loupe->times + world->first_rank;
    int64_t *values = calloc((size_t)world->ranks, sizeof *values), unknown = 0;
    if (!values)
        return lk_h5_require(loupe->h5, false);
    for (int64_t rank = 0; rank < world->ranks; rank++) {
        /* The nanosecond keeps 1.001 s, which is a little less in binary, from becoming 1000 ms. */
        values[rank] = MAX(whole(times[rank].app * 1e3 + 1e-6), 1);
        unknown += times[rank].app == 0;
    }
    write_list(loupe->h5, group, "app_time", values, (hsize_t)world->ranks);
    for (int64_t rank = 0; rank < world->ranks; rank++)
        values[rank] = microseconds(times[rank].mpi);
    write_list(loupe->h5, group, "mpi_time", values, (hsize_t)world->ranks);
    free(values);
    return unknown;
}

static bool shows(const struct layout *layout, enum part part)
{
    for (size_t i = 0; i < layout->width; i++)
        if (layout->parts[i] == part)
            return true;
    return false;
}

static void add_entry(void *context, const struct lk_mpi_row *mpi)
{
    struct loupe *loupe = context;
    const struct lk_loupe_symbol *symbol =
        LK_MAP_FIND(loupe->symbols.by_id, struct lk_loupe_symbol, symbol_id(loupe, mpi));
    bool shows_address = shows(loupe->layout, ADDRESS);
    union lk_cell entry[PARTS] = {
        [RANK].i = rank_of(loupe, mpi), [COUNT].i = mpi->count, [BYTES].i = mpi->bytes, [TIME].f = mpi->seconds};
    if (entry[RANK].i < 0 || !symbol || (shows_address && !symbol->label))
        return;
    entry[ADDRESS].i = shows_address ? symbol->address : 0;
    if (mpi->kind == LK_MPI_MESSAGES) {
        const struct lk_world_job *job = lk_worlds_find(&loupe->worlds, mpi->job, mpi->destination);
        if (!job) {
            loupe->undeliverable_messages += (uint64_t)mpi->count;
            return;
        }
        entry[DESTINATION].i = job->first_rank + mpi->destination;
    } else {
        entry[FUNCTION].i = symbol->function_key;
    }
    memcpy(lk_sort_append(&loupe->sorter, 0), entry, sizeof entry);
}

/* Counts or writes a row. Entries come by rising rank, so *world only moves forward. */
static void emit_row(struct loupe *loupe, struct target *targets, size_t *world, const union lk_cell *entry, bool fills)
{
    while (entry[RANK].i >= world_at(loupe, *world)->first_rank + world_at(loupe, *world)->ranks)
        ++*world;
    hsize_t rank = (hsize_t)(entry[RANK].i - world_at(loupe, *world)->first_rank);
    int64_t values[MAX_VALUES];
    for (size_t i = 0; i < loupe->layout->width; i++) {
        enum part part = loupe->layout->parts[i];
        values[i] = part == TIME ? microseconds(entry[TIME].f) : entry[part].i;
    }
    if (fills)
        lk_padded_add(loupe->h5, &targets[*world].padded, rank, values);
    else
        lk_padded_count(&targets[*world].padded, rank);
}

/* Adds up the entries with equal keys, and counts the sums as rows of their datasets or, with `fills`, writes them. */
static void sum_rows(struct loupe *loupe, struct target *targets, bool fills)
{
    struct lk_h5 *h5 = loupe->h5;
    if (h5->status != LEKHA_OK)
        return;
    loupe->sorter = LK_RECORD_SORTER(struct loupe_entry, COUNT, &h5->log->error);
    loupe->undeliverable_messages = 0;
    lk_h5_note(h5, lk_visit_mpi_rows(h5->log, loupe->layout->source, add_entry, loupe));

    struct lk_sorted_reader reader = {.error = &h5->log->error};
    lk_sorted_include(&reader, &loupe->sorter, 0);
    size_t world = 0;
    for (const struct loupe_entry *next = lk_sorted_next(&reader); next && h5->status == LEKHA_OK;) {
        struct loupe_entry total = *next;
        while ((next = lk_sorted_next(&reader)) && memcmp(next, &total, COUNT * sizeof *total.parts) == 0) {
            total.parts[COUNT].i = lk_capped_sum(total.parts[COUNT].i, next->parts[COUNT].i);
            total.parts[BYTES].i = lk_capped_sum(total.parts[BYTES].i, next->parts[BYTES].i);
            total.parts[TIME].f += next->parts[TIME].f;
        }
        emit_row(loupe, targets, &world, total.parts, fills);
    }
    lk_h5_note(h5, lk_sorted_close(&reader));
    lk_sort_free(&loupe->sorter);
}

static void write_layout(struct loupe *loupe, struct target *targets, const struct layout *layout)
{
    loupe->layout = layout;
    for (size_t i = 0; i < world_count(loupe); i++)
        targets[i].padded = (struct lk_padded){.ranks = (hsize_t)world_at(loupe, i)->ranks, .values = layout->width};
    sum_rows(loupe, targets, false);
    for (size_t i = 0; i < world_count(loupe); i++)
        lk_padded_open(loupe->h5, &targets[i].padded, targets[i].group, layout->name);
    sum_rows(loupe, targets, true);
    for (size_t i = 0; i < world_count(loupe); i++)
        lk_padded_close(loupe->h5, &targets[i].padded);
}

/* HDF5 gives a meaning to "/" and to a lone ".". They become %2F and %2E, and so "%" becomes %25. */
static hid_t component_group(struct lk_h5 *h5, hid_t parent, const char *component)
{
    struct lk_buffer name = {0};
    const char *text = lk_h5_text(h5, &h5->texts, component, 0);
    for (const char *at = text; *at; at++) {
        const char *code = *at == '/' ? "%2F" : *at == '%' ? "%25" : strcmp(text, ".") == 0 ? "%2E" : NULL;
        lk_buffer_add(&name, code ?: at, code ? 3 : 1);
    }
    lk_buffer_add(&name, "", 1);
    hid_t group = lk_h5_require(h5, !name.failed) ? lk_h5_group(h5, parent, (char *)name.bytes) : H5I_INVALID_HID;
    lk_buffer_free(&name);
    return group;
}

static void add_remarks(const struct loupe *loupe, int64_t untimed_ranks)
{
    struct lekha_log *log = loupe->h5->log;
    if (world_count(loupe) > 1)
        lk_log_remark(log,
                      "has %zu MPI components, so Loupe's datasets are under /components; "
                      "--component puts those of one at the root",
                      world_count(loupe));
    if (loupe->worlds.jobs.keys.count > world_count(loupe))
        lk_log_remark(log, "in Loupe's datasets, the ranks of a component's MPI jobs follow one another; "
                           "--per-job keeps the jobs apart");
    if (loupe->has_autoperf)
        lk_log_remark(log, "APMPI records no call sites or destinations, so its ranks have no rows in Loupe's "
                           "callsites and pattern");
    if (untimed_ranks)
        lk_log_remark(log, "%" PRId64 " of %" PRId64 " MPI ranks have no recorded time; Loupe's app_time is 1 for them",
                      untimed_ranks, loupe->worlds.ranks);
    if (loupe->rankless_rows)
        lk_log_remark(log, "%" PRIu64 " MPI rows belong to no single rank, and are not in Loupe's datasets",
                      loupe->rankless_rows);
    if (loupe->undeliverable_messages)
        lk_log_remark(log, "%" PRIu64 " messages went to no rank of their job, and are not in Loupe's pattern",
                      loupe->undeliverable_messages);
}

static void write_worlds(struct loupe *loupe, struct target *targets)
{
    struct lk_h5 *h5 = loupe->h5;
    bool is_alone = world_count(loupe) == 1;
    hid_t parent = is_alone ? H5I_INVALID_HID : lk_h5_group(h5, h5->file, "components");
    int64_t untimed_ranks = 0;
    lk_h5_note(h5, lk_visit_mpi_rows(h5->log, LK_MPI_TIMES, add_times, loupe));
    for (size_t i = 0; i < world_count(loupe); i++) {
        targets[i].group = is_alone ? h5->file : component_group(h5, parent, world_at(loupe, i)->component);
        untimed_ranks += write_times(loupe, world_at(loupe, i), targets[i].group);
    }
    for (size_t i = 0; i < LK_COUNT_OF(layouts); i++)
        write_layout(loupe, targets, &layouts[i]);
    for (size_t i = 0; !is_alone && i < world_count(loupe); i++)
        lk_h5_close(targets[i].group);
    lk_h5_close(parent);
    if (h5->status == LEKHA_OK)
        add_remarks(loupe, untimed_ranks);
}

bool lk_h5_write_loupe(struct lk_h5 *h5, struct lk_output *symbols)
{
    struct loupe loupe = {.h5 = h5};
    lk_loupe_symbols_begin(h5, &loupe.symbols);
    for (int kind = LK_MPI_TIMES; kind <= LK_MPI_MESSAGES && h5->status == LEKHA_OK; kind++)
        lk_h5_note(h5, lk_visit_mpi_rows(h5->log, kind, find_jobs_and_symbols, &loupe));
    lk_worlds_place_jobs(h5, &loupe.worlds);
    if (h5->status == LEKHA_OK && world_count(&loupe)) {
        struct target *targets = calloc(world_count(&loupe), sizeof *targets);
        loupe.times = calloc((size_t)loupe.worlds.ranks, sizeof *loupe.times);
        lk_loupe_symbols_number(h5, &loupe.symbols, symbols);
        if (lk_h5_require(h5, targets && loupe.times))
            write_worlds(&loupe, targets);
        free(targets);
        free(loupe.times);
    }
    bool has_written = world_count(&loupe) > 0;
    lk_map_free(&loupe.worlds.jobs);
    lk_map_free(&loupe.worlds.worlds);
    lk_map_free(&loupe.symbols.by_id);
    lk_map_free(&loupe.symbols.offsets);
    lk_map_free(&loupe.senders);
    return has_written;
}
