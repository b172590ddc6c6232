/*
 * Waiting from the samples of `activity`. At each moment, a rank in MPI is waiting if a rank that it depends on is
 * outside MPI, or is waiting itself. The rank outside MPI at the end of that chain gets the blame.
 *
 * A sample does not say which call the rank was in. So one of the dependencies that fit is drawn by its share of the
 * rank's time, and no dependency gets more waiting than the time that its calls took.
 */
#include "base/order.h"
#include "report/summary/waiting/analysis.h"

#include <string.h>
#include <sys/param.h>

/*
 * The moments of different nodes are not the same, so between nodes a state counts only if it lasts this many. For two
 * ranks that change their states faster than the step, the chance of that is below one in a thousand.
 */
enum { STEADY_MOMENTS = 12 };

/* A dependency with less than this share of the rank's greatest is left out. */
#define LEAST_WEIGHT 0.05

enum rank_state { ABSENT, OUTSIDE_MPI, IN_MPI, STEADY = 4 };

/* A row of `activity`. */
struct mpi_samples {
    uint32_t rank, mask;
    double start, step;
};

struct edge {
    uint32_t from, to;
    uint32_t dependency; /* From a rank: a number in `weights`. */
};

/* The nodes are the ranks of one world and then its groups. A rank depends on peers and groups, a group on its members.
 */
struct graph {
    uint32_t nodes;
    struct lk_map groups;            /* uint32_t: the node of each. */
    struct lk_buffer edges, reverse; /* struct edge, by `from` and by `to`. */
    uint32_t *first_edge, *first_reverse;
    uint32_t *level, *cause, *queue; /* Of one moment. Level 0 is outside MPI, and LK_NO_INDEX is not waiting. */
};

struct weight {
    double seconds, sampled;
};

/* A rank at one moment. */
struct verdict {
    uint32_t cause, dependency; /* `cause` is a rank plus 1, or 0 if it was not waiting. */
};

struct sampling {
    struct lk_waiting_analysis *analysis;
    struct lk_mpi_world *world;
    const struct lk_dependency *dependencies, *dependencies_end;
    struct lk_buffer weights;
    uint8_t *states; /* These two by moment and then by rank. */
    struct verdict *verdicts;
    uint64_t random;
};

static const struct lk_mpi_rank *member(const struct sampling *sampling, uint32_t number)
{
    return lk_mpi_rank_at(sampling->analysis, sampling->world->first + number);
}

static void set_states(struct sampling *sampling, const struct mpi_samples *rows, const struct mpi_samples *end)
{
    const struct lk_mpi_world *world = sampling->world;
    for (uint32_t moment = 0; moment < world->moments; moment++) {
        double time = world->origin + moment * world->step;
        for (uint32_t rank = 0; rank < world->count; rank++)
            if (time >= member(sampling, rank)->start && time <= member(sampling, rank)->end)
                sampling->states[(size_t)moment * world->count + rank] = OUTSIDE_MPI;
    }
    /* A sample stands for the moments that are nearer to it than to its neighbours. */
    for (const struct mpi_samples *row = rows; row < end; row++)
        for (uint32_t mask = row->mask; mask; mask &= mask - 1) {
            double time = row->start + __builtin_ctz(mask) * row->step - world->origin;
            double moment = ceil((time - row->step / 2) / world->step);
            if (moment >= 0 && moment < world->moments && moment * world->step < time + row->step / 2)
                sampling->states[(size_t)moment * world->count + row->rank - world->first] = IN_MPI;
        }
}

static void mark_steady_states(struct sampling *sampling)
{
    size_t stride = sampling->world->count, moments = sampling->world->moments;
    for (uint8_t *states = sampling->states; states < sampling->states + stride; states++)
        for (size_t first = 0, end = 0; first < moments; first = end) {
            while (end < moments && states[end * stride] == states[first * stride])
                end++;
            for (size_t moment = first; end - first >= STEADY_MOMENTS && moment < end; moment++)
                states[moment * stride] |= STEADY;
        }
}

static void add_edge(struct graph *graph, uint32_t from, uint32_t to, uint32_t dependency)
{
    lk_buffer_add(&graph->edges, &(struct edge){from, to, dependency}, sizeof(struct edge));
}

/* Returns the group's node, of which the rank becomes a member. In a graph within hosts, each host has its own node. */
static uint32_t join_group(struct graph *graph, uint32_t rank, uint64_t host, uint64_t members)
{
    const uint32_t *node = lk_map_entry(&graph->groups, lk_key_pair(host, members), &graph->nodes, sizeof graph->nodes);
    if (!node)
        return rank;
    graph->nodes += *node == graph->nodes;
    add_edge(graph, *node, rank, 0);
    return *node;
}

/* Joins the rows of one waiter and target, from `*at` on. Returns their time, and whether any is a collective's. */
static double add_up_target(const struct lk_dependency **at, const struct lk_dependency *end, bool *has_collectives)
{
    const struct lk_dependency *first = *at;
    double seconds = 0;
    for (*has_collectives = false;
         *at < end && (*at)->waiter == first->waiter && (*at)->peer == first->peer && (*at)->members == first->members;
         ++*at) {
        seconds += (*at)->seconds;
        *has_collectives |= (*at)->collectives > 0;
    }
    return seconds;
}

/* The dependencies get the same numbers in each graph. A group's members are known only from its collectives. */
static const struct lk_dependency *add_rank(struct sampling *sampling, struct graph *graph, bool is_within_hosts,
                                            uint32_t rank, const struct lk_dependency *at)
{
    const struct lk_dependency *end = at;
    uint32_t first = sampling->world->first;
    uint64_t host = is_within_hosts ? member(sampling, rank)->host : 0;
    uint32_t world_node = join_group(graph, rank, host, 0);
    double greatest = 0;
    bool has_collectives;
    while (end < sampling->dependencies_end && end->waiter == first + rank)
        greatest = fmax(greatest, add_up_target(&end, sampling->dependencies_end, &has_collectives));
    while (at < end) {
        const struct lk_dependency *target = at;
        uint32_t number = (uint32_t)(target - sampling->dependencies), to = target->peer - first;
        double seconds = LK_ITEMS(sampling->weights, struct weight)[number].seconds =
            add_up_target(&at, end, &has_collectives);
        if (target->peer == LK_NO_INDEX)
            to = target->members && has_collectives ? join_group(graph, rank, host, target->members) : world_node;
        else if (is_within_hosts && member(sampling, to)->host != host)
            continue;
        if (seconds >= LEAST_WEIGHT * greatest)
            add_edge(graph, rank, to, number);
    }
    return end;
}

static int by_from(const void *left, const void *right)
{
    const struct edge *a = left, *b = right;
    return LK_COMPARE(a->from, b->from) ?: LK_COMPARE(a->to, b->to) ?: LK_COMPARE(a->dependency, b->dependency);
}

/* Sorts edges by `from`, and notes where those of each node begin. */
static void index_edges(struct lk_buffer *edges, uint32_t *firsts, uint32_t nodes)
{
    LK_SORT(*edges, struct edge, by_from);
    LK_EACH(const struct edge, edge, *edges)
        firsts[edge->from + 1]++;
    for (uint32_t node = 0; node < nodes; node++)
        firsts[node + 1] += firsts[node];
}

static bool build_graph(struct sampling *sampling, struct graph *graph, bool is_within_hosts)
{
    graph->nodes = sampling->world->count;
    const struct lk_dependency *at = sampling->dependencies;
    for (uint32_t rank = 0; rank < sampling->world->count; rank++)
        at = add_rank(sampling, graph, is_within_hosts, rank, at);
    LK_EACH(const struct edge, edge, graph->edges)
        lk_buffer_add(&graph->reverse, &(struct edge){edge->to, edge->from, 0}, sizeof *edge);
    size_t size = (size_t)graph->nodes + 1;
    graph->first_edge = calloc(5 * size, sizeof(uint32_t));
    if (!graph->first_edge || graph->edges.failed || graph->reverse.failed || graph->groups.items.failed)
        return false;
    graph->first_reverse = graph->first_edge + size;
    graph->level = graph->first_reverse + size;
    graph->cause = graph->level + size;
    graph->queue = graph->cause + size;
    index_edges(&graph->edges, graph->first_edge, graph->nodes);
    index_edges(&graph->reverse, graph->first_reverse, graph->nodes);
    return true;
}

/* Draws one of the node's edges that lead nearer to a rank outside MPI. The same log always gives the same draws. */
static const struct edge *draw_edge(struct sampling *sampling, const struct graph *graph, uint32_t node)
{
    const struct edge *edges = LK_ITEMS(graph->edges, struct edge), *drawn = NULL;
    double total = 0;
    for (const struct edge *edge = edges + graph->first_edge[node]; edge < edges + graph->first_edge[node + 1];
         edge++) {
        if (graph->level[edge->to] >= graph->level[node])
            continue;
        double weight =
            node < sampling->world->count ? LK_ITEMS(sampling->weights, struct weight)[edge->dependency].seconds : 1;
        sampling->random = sampling->random * 6364136223846793005 + 1442695040888963407;
        total += weight;
        if (!drawn || (double)(sampling->random >> 11) * 0x1p-53 * total < weight)
            drawn = edge;
    }
    return drawn;
}

/* A breadth-first search from the ranks outside MPI. Only states that have all bits of `required` count. */
static void judge_moment(struct sampling *sampling, struct graph *graph, uint32_t moment, unsigned required)
{
    uint32_t ranks = sampling->world->count, queued = 0;
    const uint8_t *states = sampling->states + (size_t)moment * ranks;
    struct verdict *verdicts = sampling->verdicts + (size_t)moment * ranks;
    const struct edge *reverse = LK_ITEMS(graph->reverse, struct edge);
    memset(graph->level, 0xff, graph->nodes * sizeof *graph->level);
    for (uint32_t rank = 0; rank < ranks; rank++) {
        if ((states[rank] & (OUTSIDE_MPI | required)) == (OUTSIDE_MPI | required)) {
            graph->level[rank] = 0;
            graph->queue[queued++] = graph->cause[rank] = rank;
        }
    }
    for (uint32_t next = 0; next < queued; next++) {
        uint32_t node = graph->queue[next];
        const struct edge *edge = graph->level[node] ? draw_edge(sampling, graph, node) : NULL;
        if (edge)
            graph->cause[node] = graph->cause[edge->to];
        if (edge && node < ranks && !verdicts[node].cause) {
            verdicts[node] = (struct verdict){graph->cause[node] + 1, edge->dependency};
            LK_ITEMS(sampling->weights, struct weight)[edge->dependency].sampled++;
        }
        for (uint32_t i = graph->first_reverse[node]; i < graph->first_reverse[node + 1]; i++) {
            uint32_t waiter = reverse[i].to;
            if (graph->level[waiter] == LK_NO_INDEX &&
                (waiter >= ranks || (states[waiter] & (IN_MPI | required)) == (IN_MPI | required))) {
                graph->level[waiter] = graph->level[node] + 1;
                graph->queue[queued++] = waiter;
            }
        }
    }
}

static void judge_moments(struct sampling *sampling, bool is_within_hosts)
{
    struct graph graph = {0};
    if (lk_analysis_check(sampling->analysis, build_graph(sampling, &graph, is_within_hosts)))
        for (uint32_t moment = 0; moment < sampling->world->moments; moment++)
            judge_moment(sampling, &graph, moment, is_within_hosts ? 0 : STEADY);
    free(graph.first_edge);
    lk_map_free(&graph.groups);
    lk_buffer_free(&graph.edges);
    lk_buffer_free(&graph.reverse);
}

/* The rank's exact time in MPI is divided among its moments there. */
static void count_verdicts(struct sampling *sampling, uint32_t number)
{
    const struct lk_mpi_world *world = sampling->world;
    struct lk_mpi_rank *rank = lk_mpi_rank_at(sampling->analysis, world->first + number);
    double moments_in_mpi = 0;
    for (size_t moment = 0; moment < world->moments; moment++)
        moments_in_mpi += (sampling->states[moment * world->count + number] & IN_MPI) != 0;
    for (uint32_t moment = 0; moment < world->moments; moment++) {
        const struct verdict *verdict = &sampling->verdicts[(size_t)moment * world->count + number];
        if (!verdict->cause)
            continue;
        const struct weight *weight = &LK_ITEMS(sampling->weights, struct weight)[verdict->dependency];
        double seconds = fmin(lk_or_zero(rank->mpi_time) / moments_in_mpi, weight->seconds / weight->sampled);
        rank->waiting[LK_WAITING_FROM_SAMPLES] += seconds;
        lk_blame_rank(sampling->analysis, LK_WAITING_FROM_SAMPLES, world->first + number,
                      world->first + verdict->cause - 1, seconds, world->origin + moment * world->step);
    }
}

static void sample_world(struct sampling *sampling, const struct mpi_samples *rows, const struct mpi_samples *end)
{
    struct lk_mpi_world *world = sampling->world;
    const struct mpi_samples *coarsest = rows;
    for (const struct mpi_samples *row = rows; row < end; row++)
        coarsest = row->step > coarsest->step ? row : coarsest;
    lk_choose_moments(sampling->analysis, world, coarsest->start, coarsest->step);
    size_t cells = (size_t)world->moments * world->count,
           dependencies = (size_t)(sampling->dependencies_end - sampling->dependencies);
    sampling->states = calloc(cells + 1, sizeof *sampling->states);
    sampling->verdicts = calloc(cells + 1, sizeof *sampling->verdicts);
    if (lk_analysis_check(sampling->analysis,
                          sampling->states && sampling->verdicts &&
                              lk_buffer_add(&sampling->weights, NULL, dependencies * sizeof(struct weight)))) {
        set_states(sampling, rows, end);
        if (world->has_several_hosts) {
            mark_steady_states(sampling);
            judge_moments(sampling, false);
        }
        judge_moments(sampling, true);
        for (uint32_t rank = 0; rank < world->count; rank++)
            count_verdicts(sampling, rank);
    }
    free(sampling->states);
    free(sampling->verdicts);
    lk_buffer_free(&sampling->weights);
}

static int by_rank(const void *left, const void *right)
{
    const struct mpi_samples *a = left, *b = right;
    return LK_COMPARE(a->rank, b->rank) ?: LK_COMPARE(a->start, b->start);
}

static void read_samples(struct lk_waiting_analysis *analysis, struct lk_buffer *rows)
{
    struct lk_records *records = &analysis->summary->records;
    for (lk_records_start(records, LK_TABLE(activity)); lk_records_next(records);) {
        int64_t mask = LK_CELL(records, activity, mpi).i;
        struct mpi_samples row = {mask > 0 ? lk_mpi_rank_of_row(analysis) : LK_NO_INDEX, (uint32_t)mask,
                                  LK_CELL(records, activity, start).f, LK_CELL(records, activity, step).f};
        if (row.rank == LK_NO_INDEX || !(row.step > 0) || !isfinite(row.start + row.step))
            continue;
        row.start += lk_mpi_rank_at(analysis, row.rank)->offset;
        lk_analysis_check(analysis, lk_buffer_add(rows, &row, sizeof row));
    }
    LK_SORT(*rows, struct mpi_samples, by_rank);
}

void lk_waiting_from_samples(struct lk_waiting_analysis *analysis)
{
    struct lk_buffer buffer = {0};
    read_samples(analysis, &buffer);
    const struct mpi_samples *rows = LK_ITEMS(buffer, struct mpi_samples);
    const struct lk_dependency *dependencies = LK_ITEMS(analysis->dependencies, struct lk_dependency);
    size_t row_count = LK_ITEM_COUNT(buffer, struct mpi_samples), row = 0;
    size_t dependency_count = LK_ITEM_COUNT(analysis->dependencies, struct lk_dependency), dependency = 0;
    LK_EACH(struct lk_mpi_world, world, analysis->worlds) {
        size_t first_row = row, first_dependency = dependency;
        while (row < row_count && rows[row].rank < world->first + world->count)
            row++;
        while (dependency < dependency_count && dependencies[dependency].waiter < world->first + world->count)
            dependency++;
        if (world->count > 1 && row > first_row && dependency > first_dependency && !analysis->summary->records.status)
            sample_world(&(struct sampling){analysis, world, dependencies + first_dependency, dependencies + dependency,
                                            .random = 1},
                         rows + first_row, rows + row);
    }
    lk_buffer_free(&buffer);
}
