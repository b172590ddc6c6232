/* Divides the time of a file into the costs that rules claim, and holds the model of what a call costs. */
#include "format/prefix.h"
#include "report/findings/rules.h"

#include <string.h>

/* A call is taken to cost as much time as moving this many bytes: on a parallel file system, and in the page cache. */
#define CALL_COST LK_MIB
#define CACHED_CALL_COST (4 * LK_KIB)
#define GOOD_RATE (1024 * LK_MIB) /* Bytes a second that one process moves in large calls. */

#define SEEK_WEIGHT 0.01 /* A seek stays in the client, so it costs this part of a call that reaches a server. */

double lk_fixed_cost_part(double count, double calls, double bytes)
{
    return count > 0 ? count / fmax(count, calls + bytes / CALL_COST) : 0;
}

/* Calls that are already near a good rate have little to gain, whatever their size. */
double lk_fixed_cost_gain(double calls, double bytes, double seconds)
{
    if (calls <= 0 || seconds <= 0)
        return 0;
    double saved = fmax(1 - bytes / GOOD_RATE / seconds, calls / (calls + bytes / CACHED_CALL_COST));
    return fmin(saved / lk_fixed_cost_part(calls, calls, bytes), 1);
}

/* The part of a use's summed time that falls on its slowest rank. */
static double slowest_part(const struct lk_file_use *use)
{
    double summed = lk_use_time(use);
    return summed > 0 ? use->slowest.time / summed : 0;
}

/* Kinds of calls without a timer of their own, as all are in Darshan's logs, divide what is left by their numbers. */
static void add_metadata(double *seconds, const struct lk_file_use *use, double scale)
{
    const double *measures = use->measures;
    double seeks = lk_measure(use, LK_ROLE_SEEKS), stats = lk_measure(use, LK_ROLE_STATS),
           unlinks = lk_measure(use, LK_ROLE_UNLINKS), listings = lk_measure(use, LK_ROLE_DIRECTORY_READS);
    const struct {
        enum lk_cost cost;
        double time, weight;
    } kinds[] = {
        {LK_COST_LOCKING, measures[LK_ROLE_LOCK_TIME], 0},
        {LK_COST_OPENING, lk_known_sum(measures[LK_ROLE_OPEN_TIME], measures[LK_ROLE_CLOSE_TIME]),
         2 * lk_measure(use, LK_ROLE_OPENS)},
        {LK_COST_SEEKING, measures[LK_ROLE_SEEK_TIME], SEEK_WEIGHT * seeks},
        {LK_COST_STATS, measures[LK_ROLE_STAT_TIME], stats},
        {LK_COST_REMOVING, measures[LK_ROLE_UNLINK_TIME], unlinks},
        {LK_COST_LISTING, measures[LK_ROLE_DIRECTORY_TIME], listings},
        {LK_COST_OTHER_METADATA, LK_UNKNOWN,
         lk_or_zero(lk_measure(use, LK_ROLE_METADATA_CALLS) - seeks - stats - unlinks - listings -
                    lk_measure(use, LK_ROLE_LOCKS))},
    };
    double all = lk_measure(use, LK_ROLE_METADATA_TIME), timed = 0, weights = 0;
    for (size_t i = 0; i < LK_COUNT_OF(kinds); i++) {
        timed += lk_or_zero(kinds[i].time);
        weights += kinds[i].time < 0 ? kinds[i].weight : 0;
    }
    /* The timers are sums over threads, and so may exceed the time during which any call was under way. */
    double rest = lk_or_zero(all - timed), fit = timed > all ? all / timed : 1;
    for (size_t i = 0; i < LK_COUNT_OF(kinds); i++)
        seconds[kinds[i].cost] += scale * (kinds[i].time >= 0 ? kinds[i].time * fit
                                           : weights > 0      ? rest * kinds[i].weight / weights
                                                              : 0);
    if (weights <= 0)
        seconds[LK_COST_OTHER_METADATA] += scale * rest;
}

/* The time of the layers that have been added so far. */
struct layer_time {
    double transfers, metadata; /* On the slowest rank. */
    double summed;
};

static void add_bottom_layer(struct lk_file_costs *costs, const struct lk_file_use *use, struct layer_time *below)
{
    double scale = slowest_part(use), writing = lk_measure(use, LK_ROLE_WRITE_TIME);
    double syncing = fmin(lk_measure(use, LK_ROLE_SYNC_TIME), writing);
    costs->seconds[LK_COST_READING] += scale * lk_measure(use, LK_ROLE_READ_TIME);
    costs->seconds[LK_COST_WRITING] += scale * (writing - syncing);
    costs->seconds[LK_COST_SYNCING] += scale * syncing;
    if (lk_measure(use, LK_ROLE_METADATA_TIME) > 0)
        add_metadata(costs->seconds, use, scale);
    if (use->slowest.time > below->transfers + below->metadata)
        costs->rank = use->slowest.rank;
    below->transfers += scale * lk_measure_both(use, LK_ROLE_READ_TIME);
    below->metadata += scale * lk_measure(use, LK_ROLE_METADATA_TIME);
    below->summed += lk_use_time(use);
}

/* `seconds` points at the layer's cost of transfers, which its cost of metadata follows. */
static void add_upper_layer(struct lk_file_costs *costs, const struct lk_file_use *use, double *seconds,
                            struct layer_time *below)
{
    double scale = slowest_part(use);
    struct layer_time own = {scale * lk_measure_both(use, LK_ROLE_READ_TIME),
                             scale * lk_measure(use, LK_ROLE_METADATA_TIME), lk_use_time(use)};
    double added = use->slowest.time - below->transfers - below->metadata;
    if (added <= 0)
        return;
    added = fmin(added, lk_or_zero(use->slowest.time - scale * lk_measure(use, LK_ROLE_STORAGE_TIME)));
    double transfers = lk_or_zero(own.transfers - below->transfers),
           metadata = lk_or_zero(own.metadata - below->metadata);
    if (transfers + metadata > 0) {
        seconds[0] = added * transfers / (transfers + metadata);
        seconds[1] = added - seconds[0];
    }
    costs->rank = use->slowest.rank;
    *below = own;
}

/* Time on standard streams and devices is mostly waiting for whatever is at their other end. */
static bool is_stored(const char *name)
{
    return !lk_starts_with(name, "<STD") && (!lk_starts_with(name, "/dev/") || lk_starts_with(name, "/dev/shm/"));
}

bool lk_cost_file(const struct lk_rule_context *context, const struct lk_job_file *file, struct lk_file_costs *costs)
{
    const struct lk_summary *summary = context->summary;
    if (file->is_duplicate || !is_stored(lekha_name(summary->log, file->id) ?: ""))
        return false;
    *costs = (struct lk_file_costs){
        file, .system = lk_use_of(summary, file, LK_INTERFACE_POSIX) ?: lk_use_of(summary, file, LK_INTERFACE_DFS),
        .stream = lk_use_of(summary, file, LK_INTERFACE_STDIO), .mpiio = lk_use_of(summary, file, LK_INTERFACE_MPIIO)};
    for (enum lk_interface_id i = 0; i < LK_INTERFACE_COUNT; i++) {
        const struct lk_file_use *use = lk_use_of(summary, file, i);
        if (use && lk_interfaces[i].layer == LK_IO_LAYER_LIBRARY && (!costs->library || lk_use_time(use) > 0))
            costs->library = use;
    }
    struct layer_time below = {0};
    if (costs->system)
        add_bottom_layer(costs, costs->system, &below);
    if (costs->stream)
        add_bottom_layer(costs, costs->stream, &below);
    if (costs->mpiio)
        add_upper_layer(costs, costs->mpiio, &costs->seconds[LK_COST_MPIIO_TRANSFERS], &below);
    if (costs->library) {
        add_upper_layer(costs, costs->library, &costs->seconds[LK_COST_LIBRARY_TRANSFERS], &below);
        const struct lk_file_contents *contents =
            LK_MAP_FIND(*context->contents, struct lk_file_contents, lk_key_pair(file->job, file->id));
        if (contents)
            costs->contents = *contents;
    }
    if (below.transfers + below.metadata <= 0)
        return false;
    costs->spread = below.summed / (below.transfers + below.metadata);
    return true;
}

double lk_check_file(const struct lk_finding_rule *rule, struct lk_rule_context *context,
                     const struct lk_file_costs *file, struct lk_match *match)
{
    *match = lk_no_match;
    context->direction = rule->direction;
    if (!rule->check_file || !rule->check_file(context, file, match))
        return 0;
    double seconds = 0;
    for (enum lk_cost cost = 0; cost < LK_FILE_COSTS; cost++) {
        match->parts[cost] = match->parts[cost] > 1 ? 1 : lk_or_zero(match->parts[cost]);
        seconds += match->parts[cost] * file->seconds[cost];
    }
    return seconds;
}
