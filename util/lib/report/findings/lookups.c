/* The rules about calls by path that reach no file of the log: those that fail, and those on folders and links. */
#include "report/findings/rules.h"

#define MIN_SEARCHED_FOLDERS 3

static struct lk_call_cost cost_of(const struct lk_folder_lookups *folder, bool has_failed)
{
    if (has_failed)
        return folder->failed;
    const struct lk_call_cost *syncs = &folder->kinds[LK_UNNAMED_SYNCS];
    return (struct lk_call_cost){folder->all.calls - folder->failed.calls - lk_or_zero(syncs->calls),
                                 folder->all.seconds - folder->failed.seconds - lk_or_zero(syncs->seconds)};
}

/* The log has the slowest rank of all the calls, and of the failed ones. Others are taken to be spread like all. */
static double on_slowest_rank(const struct lk_folder_lookups *folder, bool has_failed)
{
    if (has_failed)
        return folder->slowest_failed;
    return folder->all.seconds > 0 ? folder->slowest_all * cost_of(folder, false).seconds / folder->all.seconds : 0;
}

/* A rank that is the slowest in one folder need not be so in the others, so their times are not added up. */
static bool check_lookups(const struct lk_rule_context *context, bool has_failed, struct lk_match *match,
                          double *seconds)
{
    double summed = 0, slowest = 0;
    for (size_t i = 0; i < context->folders.count; i++) {
        struct lk_call_cost cost = cost_of(context->folders.items[i], has_failed);
        match->count += lk_or_zero(cost.calls);
        summed += lk_or_zero(cost.seconds);
        slowest = fmax(slowest, on_slowest_rank(context->folders.items[i], has_failed));
    }
    match->parts[LK_COST_UNSHARED] = 1;
    *seconds = lk_io_at_stake(context->job, summed, slowest);
    return match->count > 0;
}

/* Adds the culprits and the number of calls, and returns the folder with the most time. */
static const struct lk_folder_lookups *add_folders(const struct lk_description *about, bool has_failed,
                                                   bool *is_program_code)
{
    const struct lk_rule_context *context = about->context;
    const struct lk_folder_lookups *worst = context->folders.items[0];
    double code_surplus = 0;
    for (size_t i = 0; i < context->folders.count; i++) {
        const struct lk_folder_lookups *folder = context->folders.items[i];
        struct lk_call_cost cost = cost_of(folder, has_failed);
        if (cost.calls <= 0)
            continue;
        double seconds = lk_io_at_stake(context->job, cost.seconds, on_slowest_rank(folder, has_failed));
        lk_add_evidence(&about->finding->culprits,
                        (struct lk_evidence){LK_EVIDENCE_FOLDER, folder->id, .name = folder->name, .seconds = seconds});
        worst = cost.seconds > cost_of(worst, has_failed).seconds ? folder : worst;
        bool is_code = lk_is_program_code(folder->name) || (folder->sought[0] && lk_is_program_code(folder->sought[0]));
        code_surplus += is_code ? cost.seconds : -cost.seconds;
    }
    *is_program_code = code_surplus > 0;
    lk_add_number(about, "calls", about->tally->count);
    lk_add_number(about, "folders", (double)about->finding->culprits.count);
    return worst;
}

static bool check_failed(const struct lk_rule_context *context, struct lk_match *match, double *seconds)
{
    return check_lookups(context, true, match, seconds);
}

static void describe_failed(const struct lk_description *about)
{
    bool is_program_code;
    const struct lk_folder_lookups *worst = add_folders(about, true, &is_program_code);
    size_t folders = about->finding->culprits.count;
    lk_set_text(about, "%s opens, stats and other calls by path failed, in %s folder%s%s%s.",
                lk_as_count(about->tally->count).text, lk_as_count((double)folders).text, folders == 1 ? "" : "s",
                worst->sought[0] ? "; one missing name is " : "", worst->sought[0] ?: "");
    if (is_program_code)
        lk_set_remedy(
            about,
            "Shorten the search path (%s), and keep the software on node-local storage or in a "
            "container image.",
            LK_BY_LANGUAGE(
                about, [LK_ANY_LANGUAGE] = "such as PATH or LD_LIBRARY_PATH", [LK_PYTHON] = "PYTHONPATH and sys.path"));
    else if (2 * worst->kinds[LK_FAILED_CHANGES].seconds > worst->failed.seconds)
        lk_set_remedy(about, "Make each folder or remove each file once, and remember that it is done.");
    else if (folders >= MIN_SEARCHED_FOLDERS)
        lk_set_remedy(about, "Shorten the search path or put the right folder first, and remember where each file was "
                             "found.");
    else
        lk_set_remedy(about,
                      "List the folder once%s and look the names up in memory; if the program waits for a file, "
                      "sleep between the looks.",
                      LK_BY_LANGUAGE(about, [LK_PYTHON] = " (os.listdir)"));
}

const struct lk_finding_rule lk_rule_failed_lookups = {"failed_lookups",
                                                       "Failed lookups",
                                                       .least_count = LK_MANY_CALLS,
                                                       .seconds_for_any_count = 1,
                                                       .site_operations = LK_SITE_BIT(FAILED_LOOKUP),
                                                       .check_job = check_failed,
                                                       .describe = describe_failed};

static bool check_others(const struct lk_rule_context *context, struct lk_match *match, double *seconds)
{
    return check_lookups(context, false, match, seconds);
}

static void describe_others(const struct lk_description *about)
{
    bool is_program_code;
    add_folders(about, false, &is_program_code);
    size_t folders = about->finding->culprits.count;
    lk_set_text(about, "%s calls by path, such as access, readlink and stats of folders, went to %s folder%s.",
                lk_as_count(about->tally->count).text, lk_as_count((double)folders).text, folders == 1 ? "" : "s");
    if (is_program_code)
        lk_set_remedy(about, "%s", lk_program_code_remedy(about));
    else
        lk_set_remedy(about,
                      "Check and resolve each path once%s, and keep the answer; open a file without testing for "
                      "it first.",
                      LK_BY_LANGUAGE(about, [LK_PYTHON] = " (os.path.isdir, os.makedirs, Path.resolve)"));
}

const struct lk_finding_rule lk_rule_lookups = {"lookups",
                                                "Many lookups by path",
                                                .least_count = LK_MANY_CALLS,
                                                .seconds_for_any_count = 1,
                                                .site_operations = LK_SITE_BIT(METADATA),
                                                .check_job = check_others,
                                                .describe = describe_others};
