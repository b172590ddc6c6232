/* Names the files, datasets and call sites behind a finding, and then lets its rule describe it. */
#include "format/hash.h"
#include "report/findings/rules.h"

#include <sys/param.h>

#define MINOR_FILE 0.01 /* A file with less than this part of a rank's excess of time is not named for it. */

enum { MIN_GROUP_FILES = 4 };

/* The files at fault in a group of files, or the datasets of one name in the files at fault. */
struct evidence_sum {
    struct lk_evidence evidence;
    double summed, on_slowest_rank;
    const struct lk_variable *costliest;
};

struct evidence_search {
    struct lk_rule_context *context;
    struct lk_tally *tally;
    struct lk_finding *finding;
    struct lk_index files; /* The ids of those at fault. */
    struct lk_map groups;  /* struct evidence_sum, by the address of the group. */
};

void lk_add_evidence(struct lk_evidence_list *list, struct lk_evidence evidence)
{
    size_t place = MIN(list->count, LK_MAX_EVIDENCE);
    list->count++;
    for (; place && list->worst[place - 1].seconds < evidence.seconds; place--)
        if (place < LK_MAX_EVIDENCE)
            list->worst[place] = list->worst[place - 1];
    if (place < LK_MAX_EVIDENCE)
        list->worst[place] = evidence;
}

/* The parts of a group may have had different slowest ranks, so only the greatest of their times is sure. */
static struct evidence_sum *add_to_sum(struct lk_summary *summary, struct lk_map *sums, uint64_t key, double summed,
                                       double on_slowest_rank)
{
    struct evidence_sum *sum = LK_MAP_ENTRY(*sums, struct evidence_sum, key);
    if (!lk_records_check(&summary->records, sum))
        return NULL;
    sum->summed += summed;
    sum->on_slowest_rank = fmax(sum->on_slowest_rank, on_slowest_rank);
    return sum;
}

static void add_file(struct evidence_search *search, const struct lk_file_costs *file, double seconds)
{
    struct lk_summary *summary = search->context->summary;
    struct lk_evidence_list *culprits = &search->finding->culprits;
    uint64_t id = lk_listed_id(summary, file->file->job, file->file->id);
    double summed = seconds * file->spread * lk_file_weight(summary, file->file->job, file->file->id);
    double elapsed = lk_io_at_stake(search->context->job, summed, seconds);
    if (!culprits->count || elapsed > culprits->worst->seconds)
        search->tally->worst = *file;
    lk_add_evidence(
        culprits, (struct lk_evidence){LK_EVIDENCE_FILE, id, .name = lk_summary_name(summary, id), .seconds = elapsed});
    lk_records_check(&summary->records, lk_index_add(&search->files, file->file->id) >= 0);

    const struct lk_file_group *group = lk_group_of_file(summary, file->file->job, file->file->id);
    struct evidence_sum *sum = group && group->totals.files >= MIN_GROUP_FILES
                                   ? add_to_sum(summary, &search->groups, (uintptr_t)group, summed, seconds)
                                   : NULL;
    if (sum)
        sum->evidence =
            (struct lk_evidence){LK_EVIDENCE_FILE_GROUP, .name = group->name, .files = sum->evidence.files + 1};
}

static void find_files(struct evidence_search *search, const struct lk_finding_rule *rule)
{
    struct lk_rule_context *context = search->context;
    struct lk_file_costs file;
    struct lk_match match;
    double code_surplus = 0;
    for (size_t i = 0; i < context->files.count; i++) {
        if (!lk_cost_file(context, context->files.items[i], &file))
            continue;
        double seconds = lk_check_file(rule, context, &file, &match);
        if (seconds <= 0 || (rule->check_job && seconds < MINOR_FILE * search->tally->seconds))
            continue;
        add_file(search, &file, seconds);
        for (enum lk_cost cost = 0; cost < LK_FILE_COSTS; cost++)
            search->tally->costs[cost] += match.parts[cost] * file.seconds[cost] * file.spread;
        bool is_code = lk_is_program_code(lekha_name(context->summary->log, file.file->id) ?: "");
        code_surplus += (is_code ? seconds : -seconds) * file.spread;
    }
    search->tally->is_program_code = code_surplus > 0;
    LK_EACH(struct evidence_sum, sum, search->groups.items) {
        sum->evidence.seconds = lk_io_at_stake(context->job, sum->summed, sum->on_slowest_rank);
        if (sum->evidence.files >= MIN_GROUP_FILES)
            lk_add_evidence(&search->finding->groups, sum->evidence);
    }
}

/* A series of files repeats the names of its datasets, so those of one name count as one. */
static void find_datasets(struct evidence_search *search, const struct lk_finding_rule *rule)
{
    const struct lk_rule_context *context = search->context;
    struct lk_map sums = {0};
    for (size_t i = 0; i < context->variables.count; i++) {
        const struct lk_variable *variable = context->variables.items[i];
        if (variable->total_seconds <= 0 || lk_index_find(&search->files, variable->file) < 0 ||
            (rule == &lk_rule_prefill && variable->fill_bytes <= 0))
            continue;
        struct evidence_sum *sum =
            add_to_sum(context->summary, &sums, lk_name_id(variable->name), variable->total_seconds, variable->seconds);
        if (sum && (!sum->costliest || variable->total_seconds > sum->costliest->total_seconds))
            sum->costliest = variable;
    }
    struct lk_evidence_list *datasets = &search->finding->datasets;
    LK_EACH(const struct evidence_sum, sum, sums.items) {
        const struct lk_variable *variable = sum->costliest;
        double seconds = lk_io_at_stake(context->job, sum->summed, sum->on_slowest_rank);
        if (!datasets->count || seconds > datasets->worst->seconds)
            search->tally->variable = variable;
        lk_add_evidence(datasets, (struct lk_evidence){LK_EVIDENCE_DATASET, variable->id, variable->file,
                                                       variable->name, variable->file_name, .seconds = seconds});
    }
    lk_map_free(&sums);
}

/* A site is that of the program's own call, which under a library need not be of the kind that costs the time. */
static unsigned blamed_operations(const struct lk_tally *tally, bool is_direct)
{
    enum lk_cost worst = 0;
    for (enum lk_cost cost = 0; cost < LK_FILE_COSTS; cost++)
        worst = tally->costs[cost] > tally->costs[worst] ? cost : worst;
    if (worst == LK_COST_MPIIO_METADATA || (worst == LK_COST_OPENING && !tally->worst.library))
        return LK_SITE_BIT(METADATA);
    const struct lk_file_use *top = tally->worst.library ?: tally->worst.mpiio;
    if (top && !is_direct &&
        (tally->worst.contents.fill_bytes > 0 || worst > LK_COST_WRITING ||
         !lk_measure(top, LK_ROLE_READS + (int)worst)))
        return LK_IO_SITES;
    return worst == LK_COST_READING   ? LK_SITE_BIT(READ)
           : worst == LK_COST_WRITING ? LK_SITE_BIT(WRITE)
           : worst == LK_COST_SYNCING ? LK_SITE_BIT(SYNC)
                                      : LK_SITE_BIT(METADATA);
}

/*
 * A bare address, as in a stripped program, would tell the reader of a finding nothing. A site's time includes its
 * recording and calls that are not at fault, so the sites are scaled down to share the time at stake.
 */
void lk_find_finding_sites(const struct lk_rule_context *context, struct lk_site_query query,
                           struct lk_finding *finding)
{
    struct lk_buffer sites = {0};
    query.job = context->job;
    lk_records_check(&context->summary->records, lk_sites_find(context->summary, &query, &sites));
    double all = 0;
    LK_EACH(const struct lk_site, site, sites)
        all += site->seconds;
    double scale = finding->seconds > 0 && all > finding->seconds ? finding->seconds / all : 1;
    LK_EACH(const struct lk_site, site, sites)
        if (site->frame && (site->frame->function || site->frame->file) && site->seconds > 0)
            lk_add_evidence(&finding->sites,
                            (struct lk_evidence){LK_EVIDENCE_CALL_SITE, .name = site->place, .place = site->action,
                                                 .seconds = scale * site->seconds, .is_estimate = site->is_estimate});
    lk_buffer_free(&sites);
}

void lk_describe_finding(const struct lk_finding_rule *rule, struct lk_rule_context *context, struct lk_tally *tally,
                         struct lk_finding *finding)
{
    struct evidence_search search = {context, tally, .finding = finding};
    context->direction = rule->direction;
    if (rule->site_operations && rule->site_operations != LK_SITE_BIT(MPI)) {
        lk_find_finding_sites(context, (struct lk_site_query){.operations = rule->site_operations}, finding);
    } else if (rule->check_file) {
        find_files(&search, rule);
        bool is_direct = (rule == &lk_rule_small_reads || rule == &lk_rule_small_writes) &&
                         lk_is_used_directly(context, &tally->worst, rule->direction);
        if (!is_direct)
            find_datasets(&search, rule);
        if (search.files.count)
            lk_find_finding_sites(context,
                                  (struct lk_site_query){.operations = blamed_operations(tally, is_direct),
                                                         .ids = search.files.keys,
                                                         .id_count = search.files.count},
                                  finding);
    }
    lk_index_free(&search.files);
    lk_map_free(&search.groups);
    rule->describe(&(struct lk_description){context, tally, lk_language_of(context, finding), finding});
    if (rule->site_operations == LK_SITE_BIT(MPI) && finding->culprits.count)
        lk_find_finding_sites(
            context, (struct lk_site_query){.operations = LK_SITE_BIT(MPI), .function = finding->culprits.worst->name},
            finding);
}
