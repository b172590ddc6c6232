/*
 * What the rules for findings share. docs/reference/measurement.md describes the model.
 *
 * The time of each file, and the job's time outside files, is divided into costs that do not overlap. A rule claims
 * parts of those costs, and says how much of its claim the remedy would save. Which finding is the cause of which then
 * follows from the claims that overlap; see causes.c.
 */
#ifndef LK_REPORT_FINDINGS_RULES_H
#define LK_REPORT_FINDINGS_RULES_H

#include "base/quantity.h"
#include "report/findings.h"
#include "report/summary/aggregates.h"

#define LK_KIB 1024.0
#define LK_MIB (1024 * LK_KIB)
#define LK_SMALL_CALL (100 * LK_KIB)
#define LK_VAGUE_GAIN 0.5 /* The gain of a remedy where the log cannot tell how much of the time is needed. */

enum { LK_MANY_CALLS = 1000, LK_SOME_CALLS = 100 };

/* R(kind) for each struct lk_finding_rule lk_rule_KIND. Of two findings that would save the same, the earlier comes
 * first. */
/* clang-format off */
#define LK_RULES(R) \
    /* layers.c */        R(prefill) R(data_sieving) R(amplification) R(independent_mpiio) R(fragmented_calls) \
                          R(small_collectives) R(mpiio_metadata) R(mpiio_time) \
    /* libraries.c */     R(small_library_calls) R(library_metadata) R(library_time) \
    /* transfers.c */     R(small_reads) R(small_writes) R(random_reads) R(random_writes) R(unaligned) \
                          R(small_stream_calls) R(frequent_syncs) R(repeated_reads) R(repeated_writes) \
    /* text.c */          R(text_output) \
    /* metadata.c */      R(small_files) R(reopening) R(seeks) R(repeated_stats) R(metadata) R(lock_waits) \
    /* lookups.c */       R(failed_lookups) R(lookups) \
    /* balance.c */       R(one_stripe) R(few_aggregators) R(file_imbalance) R(imbalance) R(straggler) \
    /* processes.c */     R(startup) R(cpu_wait) \
    /* hang.c */          R(hang) \
    /* communication.c */ R(load_imbalance) R(small_messages) R(mpi_wait)
/* clang-format on */

#define LK_RULE_NUMBER(kind) LK_RULE_##kind,
enum lk_rule_number { LK_RULES(LK_RULE_NUMBER) LK_RULE_COUNT };
_Static_assert(LK_RULE_COUNT <= 64, "a bit for each rule");

#define LK_RULE_BIT(kind) (UINT64_C(1) << LK_RULE_##kind)

enum lk_cost {
    /* A file's system calls and stream calls. The first two equal LEKHA_READ and LEKHA_WRITE. */
    LK_COST_READING,
    LK_COST_WRITING,
    LK_COST_SYNCING,
    LK_COST_LOCKING,
    LK_COST_OPENING, /* And closing. */
    LK_COST_SEEKING,
    LK_COST_STATS,
    LK_COST_REMOVING,
    LK_COST_LISTING,
    LK_COST_OTHER_METADATA,

    /* What the layers above spend on the file beyond the time of the calls that they make. */
    LK_COST_MPIIO_TRANSFERS,
    LK_COST_MPIIO_METADATA,
    LK_COST_LIBRARY_TRANSFERS,
    LK_COST_LIBRARY_METADATA,
    LK_FILE_COSTS,

    /* The job's time outside files. The last is that of the classes which only one rule each claims. */
    LK_COST_MPI_WAITING = LK_FILE_COSTS,
    LK_COST_MPI_TRANSFER,
    LK_COST_UNSHARED,
    LK_COSTS
};

/* What the variables of a file tell. */
struct lk_file_contents {
    double fill_bytes, wasted_bytes, wasted_seconds; /* Prefill, and the part of it that was then overwritten. */
    bool has_filters;
};

/* A file as the rules see it. */
struct lk_file_costs {
    const struct lk_job_file *file;
    const struct lk_file_use *system, *stream, *mpiio, *library; /* NULL if it was not used that way. */
    struct lk_file_contents contents;
    double seconds[LK_FILE_COSTS]; /* On its slowest rank. */
    int64_t rank;                  /* That one. */
    double spread;                 /* Its time summed over the ranks, divided by that on the slowest. */
};

/* The items of one job in a list of pointers. */
struct lk_job_slice {
    const void *const *items;
    size_t count;
};

/* The time in each MPI call of the rank that its job waited for most. It is read when a finding first needs it. */
struct lk_late_times {
    bool is_read;
    struct lk_map seconds; /* double, by job, function and site. */
};

/* The job that the rules are applied to. */
struct lk_rule_context {
    struct lk_summary *summary;
    const struct lk_job_summary *job;
    const struct lk_map *contents; /* struct lk_file_contents, by lk_key_pair(job, file). */
    struct lk_late_times *late_times;
    struct lk_job_slice files;     /* struct lk_job_file. */
    struct lk_job_slice mpi_calls; /* struct lk_item. */
    struct lk_job_slice variables; /* struct lk_variable. */
    struct lk_job_slice folders;   /* struct lk_folder_lookups. */
    int direction;                 /* That of the current rule. */

    /* Means over the ranks: their time communicating, the part of that spent waiting, and of that for a rank's I/O. */
    double communicating, waiting, waiting_for_io;
};

/* What a rule found in one file, or in the job. Each rule says what its three amounts are. */
struct lk_match {
    double parts[LK_COSTS]; /* Of each cost, from 0 to 1: what the fault accounts for. */
    double gain;            /* The part of that which the remedy would save. */
    double count, whole, bytes;
};

/* What a rule starts from. Copying it is several times as quick as clearing a match in place. */
extern const struct lk_match lk_no_match;

/* What a rule found in all of a job. */
struct lk_tally {
    double seconds, saving; /* Elapsed. */
    double count, whole, bytes;

    /* The rest is set only for a rule of files, and only by the time that the finding is described. */
    struct lk_file_costs worst;         /* The file with the most at stake. */
    const struct lk_variable *variable; /* The costliest one in the files at fault; or NULL. */
    double costs[LK_FILE_COSTS];        /* What it claims, summed over files and ranks. */
    bool is_program_code;               /* Most of that is on modules and libraries, and not on data. */
};

enum lk_language { LK_ANY_LANGUAGE, LK_C, LK_CXX, LK_FORTRAN, LK_PYTHON, LK_LANGUAGES };

/* A finding that is being put into words. */
struct lk_description {
    const struct lk_rule_context *context;
    const struct lk_tally *tally;
    enum lk_language language;
    struct lk_finding *finding;
};

struct lk_finding_rule {
    const char *kind, *title;
    int direction;
    double least_count, least_seconds; /* Over the whole job, whatever stake the user asks for. */
    double least_count_per_rank;
    double seconds_for_any_count; /* If above 0, this much at stake needs no `least_count`. */
    uint64_t effects;             /* The bits of the kinds that this fault brings about where both are found. */
    unsigned site_operations;     /* For a rule of the whole job: the LK_SITE_BIT of the calls at fault. */
    bool is_estimate;             /* Its stake comes from a model, and is no measured time. */

    /* Both return false if they find nothing, and else fill a zeroed match whose gain is 1. */
    bool (*check_file)(const struct lk_rule_context *context, const struct lk_file_costs *file, struct lk_match *match);

    /*
     * A rule of the whole job has this, and sets the seconds at stake itself. If it has check_file too, that only tells
     * which costs of the files those seconds overlap.
     */
    bool (*check_job)(const struct lk_rule_context *context, struct lk_match *match, double *seconds);

    /* Sets the text, the remedy and the numbers. A rule of the whole job also names its culprits. */
    void (*describe)(const struct lk_description *about);
};

#define LK_DECLARE_RULE(kind) extern const struct lk_finding_rule lk_rule_##kind;
LK_RULES(LK_DECLARE_RULE)

extern const struct lk_finding_rule *const lk_finding_rules[LK_RULE_COUNT];

/* 0 if the use is NULL or the measure unknown. */
static inline double lk_measure(const struct lk_file_use *use, enum lk_role role)
{
    return use ? lk_or_zero(use->measures[role]) : 0;
}

/* Takes the role of reading, and adds that of writing. */
static inline double lk_measure_both(const struct lk_file_use *use, enum lk_role role)
{
    return use ? lk_both_directions(&use->measures[role]) : 0;
}

/* One more than the highest offset that was read or written. */
static inline double lk_extent(const struct lk_file_use *use)
{
    return fmax(lk_measure(use, LK_ROLE_MAX_OFFSET_READ), lk_measure(use, LK_ROLE_MAX_OFFSET_WRITTEN)) + 1;
}

static inline double lk_mean_size(const struct lk_file_use *use)
{
    return lk_measure_both(use, LK_ROLE_BYTES_READ) / fmax(lk_measure_both(use, LK_ROLE_READS), 1);
}

static inline bool lk_is_collective(const struct lk_file_use *mpiio)
{
    return lk_measure(mpiio, LK_ROLE_COLLECTIVE) > lk_measure(mpiio, LK_ROLE_INDEPENDENT);
}

static inline bool lk_uses_mpi(const struct lk_job_summary *job)
{
    return job->row->ranking == LEKHA_RANKED_BY_MPI && job->rank_limit > 1;
}

static inline void lk_claim(struct lk_match *match, enum lk_cost first, enum lk_cost last, double part)
{
    for (enum lk_cost cost = first; cost <= last; cost++)
        match->parts[cost] = part;
}

static inline void lk_set_amounts(struct lk_match *match, double count, double whole, double bytes)
{
    match->count = count;
    match->whole = whole;
    match->bytes = bytes;
}

/* costs.c. Returns false for a file that no finding may blame. */
bool lk_cost_file(const struct lk_rule_context *context, const struct lk_job_file *file, struct lk_file_costs *costs);

/* Runs a rule on a file. Returns the seconds that it claims on the file's slowest rank; 0 if it finds nothing. */
double lk_check_file(const struct lk_finding_rule *rule, struct lk_rule_context *context,
                     const struct lk_file_costs *file, struct lk_match *match);

/* The part of the time of `calls` calls, which moved `bytes`, that the fixed cost of `count` of them takes. */
double lk_fixed_cost_part(double count, double calls, double bytes);

/* The part of that fixed cost which fewer calls would save, given that all the calls took `seconds`. */
double lk_fixed_cost_gain(double calls, double bytes, double seconds);

/* causes.c. `tallies` has an entry for each rule, and `found` the bits of those that found enough. */
struct lk_ranking {
    int cause; /* The number of the rule that found its root cause, or -1. */
    double saving;
};

void lk_rank_causes(struct lk_rule_context *context, const struct lk_tally *tallies, uint64_t found,
                    struct lk_ranking rankings[LK_RULE_COUNT]);

/* evidence.c. Sets all that a finding says: its evidence, text, remedy and numbers. */
void lk_describe_finding(const struct lk_finding_rule *rule, struct lk_rule_context *context, struct lk_tally *tally,
                         struct lk_finding *finding);

void lk_add_evidence(struct lk_evidence_list *list, struct lk_evidence evidence);

/* Adds the sites in the job that the query finds. */
void lk_find_finding_sites(const struct lk_rule_context *context, struct lk_site_query query,
                           struct lk_finding *finding);

/* wording.c */
enum lk_language lk_language_of(const struct lk_rule_context *context, const struct lk_finding *finding);
bool lk_is_program_code(const char *path);
void lk_set_text(const struct lk_description *about, const char *format, ...) __attribute__((format(printf, 2, 3)));
void lk_set_remedy(const struct lk_description *about, const char *format, ...) __attribute__((format(printf, 2, 3)));
void lk_add_number(const struct lk_description *about, const char *name, double value);

/* "N of M CALLS FAULT; the mean size is S.", with its numbers. */
void lk_describe_calls(const struct lk_description *about, const char *calls, const char *fault);

/* Of texts by language, such as [LK_PYTHON] = "...", that of the program; else that of LK_ANY_LANGUAGE, or "". */
#define LK_BY_LANGUAGE(about, ...) lk_by_language(about, (const char *const[LK_LANGUAGES]){__VA_ARGS__})
const char *lk_by_language(const struct lk_description *about, const char *const texts[LK_LANGUAGES]);

/* The remedy for time that goes to loading modules and libraries. */
const char *lk_program_code_remedy(const struct lk_description *about);

/* How to make the collective calls of MPI-IO through the library that the worst file was used with. */
const char *lk_collective_calls(const struct lk_description *about);

/* layers.c. Whether most of a file's system calls in one direction were the program's own, and not a library's. */
bool lk_is_used_directly(const struct lk_rule_context *context, const struct lk_file_costs *file, int direction);

/* layers.c. Whether collective calls would merge the ranks' calls on this file into much larger ones. */
bool lk_would_collectives_help(const struct lk_rule_context *context, const struct lk_file_costs *file);

/* communication.c. Sets the context's times in MPI. */
void lk_divide_mpi_time(struct lk_rule_context *context);

#endif
