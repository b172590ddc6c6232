/* The findings as text and as JSON. */
#include "export/report/findings_section.h"

#include "export/report/text.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

enum { LINE_SIZE = 1024, NUMBER_INDENT = 2, BODY_INDENT = 5, CONSEQUENCE_INDENT = 7 };
enum { SHOWN_CULPRITS = 2, EXPLAINED_CONSEQUENCES = 2 };

#define MINOR_EVIDENCE 0.1 /* Evidence with less than this part of the worst one's time is only counted. */
#define NEARLY_ALL 0.9     /* A saving of this part of the stake is not worth a figure of its own. */

static struct lk_sentence stake(const struct lk_finding *finding)
{
    const char *mark = finding->is_estimate ? "~" : "";
    if (finding->share < 0)
        return lk_phrase("%s: %s%s at stake", finding->title, mark, lk_as_seconds(finding->seconds).text);
    return lk_phrase("%s: %s%s at stake, %s of the run", finding->title, mark, lk_as_seconds(finding->seconds).text,
                     lk_as_share(finding->share, 1).text);
}

static void show_heading(struct lk_terminal *terminal, const struct lk_summary *summary,
                         const struct lk_finding *finding, size_t number)
{
    const struct lk_component_summary *component = &summary->components[summary->jobs[finding->job].component];
    bool has_several = summary->job_count > 1;
    lk_terminal_line(terminal, LK_ALERT, NUMBER_INDENT, "%zu. %s%s%s%s%s", number, stake(finding).text,
                     has_several ? " of " : "", has_several ? component->name : "",
                     component->jobs > 1
                         ? lk_phrase(" (the worst of %zu of its %zu jobs)", finding->jobs, component->jobs).text
                         : "",
                     finding->saving < NEARLY_ALL * finding->seconds
                         ? lk_phrase("; the remedy may save %s", lk_as_seconds(finding->saving).text).text
                         : "");
}

/* `all` counts the things that the list stands for, of which a group of files has several. */
static void show_evidence(struct lk_terminal *terminal, const struct lk_evidence_list *list, const char *label,
                          size_t most, size_t all)
{
    size_t listed = MIN(list->count, most);
    while (listed > 1 && list->worst[listed - 1].seconds < MINOR_EVIDENCE * list->worst[0].seconds)
        listed--;
    for (const struct lk_evidence *item = list->worst; item < list->worst + listed; item++) {
        const char *place = item->type == LK_EVIDENCE_MPI_CALL ? item->place : NULL;
        all -= MIN(MAX(item->files, 1), all);
        bool has_more = all && item + 1 == list->worst + listed;
        lk_terminal_line(terminal, LK_PLAIN, BODY_INDENT, "%s%s%s%s (%s%s%s)%s", label, item->name, place ? " in " : "",
                         place ?: "",
                         item->files ? lk_phrase("%s files, ", lk_as_count((double)item->files).text).text : "",
                         item->is_estimate ? "~" : "", lk_as_seconds(item->seconds).text,
                         has_more ? lk_phrase(" and %s more", lk_as_count((double)all).text).text : "");
    }
}

/* A call site is left out where the line of the worst MPI call has already named it. */
static bool adds_site(const struct lk_finding *finding)
{
    const char *named = finding->culprits.count ? finding->culprits.worst->place : NULL;
    return finding->sites.count && (!named || !strstr(finding->sites.worst->name, strrchr(named, '(') ?: named));
}

static void show_root_cause(struct lk_terminal *terminal, const struct lk_summary *summary,
                            const struct lk_finding *finding, size_t number)
{
    show_heading(terminal, summary, finding, number);
    lk_terminal_line(terminal, LK_PLAIN, BODY_INDENT, "%s", finding->text);
    bool is_grouped = finding->groups.count && finding->groups.worst->seconds >= finding->culprits.worst->seconds;
    show_evidence(terminal, is_grouped ? &finding->groups : &finding->culprits, "", SHOWN_CULPRITS,
                  finding->culprits.count);
    show_evidence(terminal, &finding->datasets, "Dataset: ", 1, finding->datasets.count);
    if (adds_site(finding))
        show_evidence(terminal, &finding->sites, "Called from: ", 1, 0);
    lk_terminal_line(terminal, LK_GOOD, BODY_INDENT, "Remedy: %s", finding->remedy);
}

/* The first few, and those that still need a remedy, are explained. The others share a line. */
static void show_consequences(struct lk_terminal *terminal, const struct lk_finding *first,
                              const struct lk_finding *end)
{
    char others[LINE_SIZE] = "";
    size_t used = 0;
    for (const struct lk_finding *finding = first; finding < end && finding->cause >= 0; finding++) {
        if (finding == first)
            lk_terminal_line(terminal, LK_DIM, BODY_INDENT, "That would also remove most of:");
        struct lk_sentence label = lk_phrase("%s (%s)", finding->title, lk_as_seconds(finding->seconds).text);
        if (finding->is_resolved && finding >= first + EXPLAINED_CONSEQUENCES) {
            if (used < sizeof others)
                used += (size_t)snprintf(others + used, sizeof others - used, "%s%s", used ? "; " : "", label.text);
            continue;
        }
        lk_terminal_line(terminal, LK_PLAIN, CONSEQUENCE_INDENT, "%s. %s", label.text, finding->text);
        if (!finding->is_resolved)
            lk_terminal_line(terminal, LK_GOOD, CONSEQUENCE_INDENT + 2, "To save %s more: %s",
                             lk_as_seconds(finding->saving).text, finding->remedy);
    }
    if (used)
        lk_terminal_line(terminal, LK_PLAIN, CONSEQUENCE_INDENT, "%s.", others);
}

void lk_show_findings(struct lk_terminal *terminal, const struct lk_report *report)
{
    lk_terminal_heading(terminal, "%s", report->findings.size ? "Findings" : "Findings: none");
    size_t number = 0;
    LK_EACH(const struct lk_finding, finding, report->findings) {
        if (finding->cause < 0) {
            show_root_cause(terminal, &report->summary, finding, ++number);
            show_consequences(terminal, finding + 1, finding_end);
        }
    }
}

void lk_show_verdict(struct lk_terminal *terminal, const struct lk_report *report)
{
    size_t causes = 0;
    LK_EACH(const struct lk_finding, finding, report->findings)
        causes += finding->cause < 0;
    lk_terminal_line(terminal, causes ? LK_ALERT : LK_PLAIN, 0, "lekha: %s%s. See lekha-report %s",
                     causes ? stake(LK_ITEMS(report->findings, struct lk_finding)).text : "No findings",
                     causes > 1 ? lk_phrase(", and %zu more finding%s", causes - 1, LK_PLURAL(causes - 1)).text : "",
                     report->summary.log->path);
}

/* An id is written as text, because JavaScript's numbers cannot hold 64 bits. */
static void put_id(struct lk_json *json, const char *key, uint64_t id)
{
    lk_json_string(json, key, id ? lk_phrase("%" PRIu64, id).text : NULL);
}

static void put_evidence(const struct lk_report_json *report, const char *key, const struct lk_evidence_list *list)
{
    static const char *const types[LK_EVIDENCE_TYPES] = {"file",     "file_group", "folder",
                                                         "mpi_call", "dataset",    "call_site"};
    struct lk_json *json = report->json;
    lk_json_array(json, key);
    for (const struct lk_evidence *item = list->worst; item < list->worst + MIN(list->count, LK_MAX_EVIDENCE); item++) {
        lk_json_object(json, NULL);
        lk_json_text(report, "name", item->name);
        lk_json_text(report, "place", item->place);
        lk_json_amount(json, "seconds", item->seconds);
        lk_json_string(json, "type", types[item->type]);
        put_id(json, "id", item->id);
        put_id(json, "place_id", item->site);
        if (item->type == LK_EVIDENCE_FILE_GROUP)
            lk_json_i64(json, "files", (int64_t)item->files);
        if (item->type == LK_EVIDENCE_CALL_SITE)
            lk_json_bool(json, "is_estimate", item->is_estimate);
        lk_json_end_object(json);
    }
    lk_json_end_array(json);
}

void lk_json_finding(const struct lk_report_json *report, const struct lk_finding *finding)
{
    struct lk_json *json = report->json;
    lk_json_object(json, NULL);
    lk_json_string(json, "kind", finding->kind);
    lk_json_string(json, "title", finding->title);
    lk_json_amount(json, "seconds", finding->seconds);
    lk_json_amount(json, "share", finding->share);
    lk_json_amount(json, "saving_seconds", finding->saving);
    lk_json_bool(json, "is_estimate", finding->is_estimate);
    lk_json_i64(json, "cause", finding->cause);
    lk_json_component_name(report, "component", report->summary->jobs[finding->job].component);
    lk_json_i64(json, "job", (int64_t)finding->job);
    lk_json_i64(json, "jobs", (int64_t)finding->jobs);
    lk_json_text(report, "text", finding->text);
    lk_json_text(report, "remedy", finding->remedy);
    lk_json_object(json, "numbers");
    for (const struct lk_number *number = finding->numbers; number->name; number++)
        lk_json_amount(json, number->name, number->value);
    lk_json_end_object(json);
    lk_json_i64(json, "culprit_count", (int64_t)finding->culprits.count);
    put_evidence(report, "culprits", &finding->culprits);
    put_evidence(report, "file_groups", &finding->groups);
    put_evidence(report, "datasets", &finding->datasets);
    put_evidence(report, "call_sites", &finding->sites);
    lk_json_end_object(json);
}
