/* Where a killed, hung or running job stood, in the text report and in lekha-top. */
#include "base/short_name.h"
#include "export/report/in_flight.h"
#include "export/report/mpi_sections.h"

#include <sys/param.h>

enum { MAX_RANGES = 5, MAX_GROUPS = 6, MAX_CYCLES = 2, MAX_CYCLE_RANKS = 8, MAX_OTHER_CAUSES = 4 };

/* Such as "ranks 0-3, 7 and 12 more". */
static struct lk_sentence list_ranks(const struct lk_buffer *list)
{
    const int64_t *ranks = LK_ITEMS(*list, int64_t);
    size_t count = LK_ITEM_COUNT(*list, int64_t), next = 0;
    struct lk_sentence text = lk_phrase("rank%s", LK_PLURAL(count));
    for (int ranges = 0; next < count && ranges < MAX_RANGES; ranges++) {
        size_t first = next++;
        while (next < count && (uint64_t)ranks[next] - (uint64_t)ranks[next - 1] == 1)
            next++;
        text = lk_phrase("%s%s %jd", text.text, first ? "," : "", (intmax_t)ranks[first]);
        if (next - first > 1)
            text = lk_phrase("%s-%jd", text.text, (intmax_t)ranks[next - 1]);
    }
    return next < count ? lk_phrase("%s and %s more", text.text, lk_as_count((double)(count - next)).text) : text;
}

static struct lk_sentence name_communicator(const struct lk_awaited_party *party)
{
    if (party->communicator == 0)
        return lk_phrase("MPI_COMM_WORLD");
    return party->communicator_size < 0 ? lk_phrase("another communicator")
                                        : lk_phrase("a communicator of %jd", (intmax_t)party->communicator_size);
}

/* `peer` takes the place of the party's own, unless it is NULL. */
static struct lk_sentence describe_party(const struct lk_awaited_party *party, const char *peer, bool has_tag)
{
    if (party->waits_to == LEKHA_WAITS_FOR_GROUP)
        return name_communicator(party);
    struct lk_sentence own = party->peer < 0 ? lk_phrase("any rank") : lk_phrase("rank %jd", (intmax_t)party->peer);
    struct lk_sentence text =
        lk_phrase("%s %s", party->waits_to == LEKHA_WAITS_TO_SEND ? "to" : "from", peer ?: own.text);
    if (has_tag && party->tag >= 0)
        text = lk_phrase("%s, tag %jd", text.text, (intmax_t)party->tag);
    return party->communicator ? lk_phrase("%s, in %s", text.text, name_communicator(party).text) : text;
}

const char *lk_describe_target(struct lk_arena *texts, const struct lk_thread_call *call)
{
    const char *text = call->file ?: "";
    for (size_t i = 0; text && i < call->awaited_count; i++)
        text = lk_arena_format(texts, "%s%s%s", text, *text ? "; " : "",
                               describe_party(&call->awaited[i], NULL, true).text);
    if (text && call->awaited_count == LK_MAX_AWAITED_PARTIES)
        text = lk_arena_format(texts, "%s; maybe more", text);
    return text ?: "";
}

const char *lk_describe_call(struct lk_arena *texts, const struct lk_thread_call *call)
{
    if (call->polls > 0)
        return lk_arena_format(texts, "%s (polling)", call->function) ?: "";
    return call->inner_function ? lk_arena_format(texts, "%s > %s", call->function, call->inner_function) ?: ""
                                : call->function;
}

const char *lk_describe_group_target(struct lk_arena *texts, const struct lk_job_summary *job,
                                     const struct lk_call_group *group)
{
    const struct lk_thread_call *first = group->first;
    if (group->has_other_peers && group->has_same_distance) {
        int64_t ahead = (first->awaited->peer - first->process->rank + job->rank_limit) % job->rank_limit;
        bool is_behind = ahead > job->rank_limit / 2;
        struct lk_sentence peer = lk_phrase("own rank %c %jd", is_behind ? '-' : '+',
                                            (intmax_t)(is_behind ? job->rank_limit - ahead : ahead));
        return lk_arena_format(texts, "%s", describe_party(first->awaited, peer.text, !group->has_other_tags).text)
                   ?: "";
    }
    const char *target = lk_describe_target(texts, first);
    if (!group->has_other_files && !group->has_other_peers && !group->has_other_tags)
        return target;
    return lk_arena_format(texts, "%s (the first; the others differ)", target) ?: "";
}

const char *lk_describe_owners(struct lk_arena *texts, const struct lk_job_summary *job,
                               const struct lk_call_group *group)
{
    const struct lk_processes_row *process = group->first->process;
    size_t ranks = LK_ITEM_COUNT(group->ranks, int64_t);
    struct lk_sentence threads =
        group->threads > ranks ? lk_phrase(", %zu threads", group->threads) : lk_phrase("%s", "");
    if (job->has_ranks && process->rank >= 0 && !lk_is_helper(job, process->rank))
        return lk_arena_format(texts, "%s%s", list_ranks(&group->ranks).text, threads.text) ?: "";
    struct lk_sentence others = ranks > 1 ? lk_phrase(" and %zu more", ranks - 1) : lk_phrase("%s", "");
    return lk_arena_format(texts, "%s %jd%s%s", basename(process->executable ?: "process"), (intmax_t)process->pid,
                           others.text, threads.text)
               ?: "";
}

static void add_group(struct lk_terminal *terminal, const struct lk_summary *summary, const struct lk_call_group *group)
{
    const struct lk_thread_call *call = group->first;
    const struct lk_job_summary *job = &summary->jobs[call->job];
    struct lk_arena *texts = &terminal->texts;
    const char *component = summary->components[job->component].name, *owners = lk_describe_owners(texts, job, group);
    if (call->function)
        LK_ROW(terminal, component, owners, lk_describe_call(texts, call), lk_as_seconds(lk_or_zero(group->start)).text,
               lk_as_seconds(group->seconds).text, lk_describe_group_target(texts, job, group),
               call->site ? lk_short_name(texts, call->site) : "");
    else
        LK_ROW(terminal, component, owners, group->has_ended ? "(had ended)" : "(none)", "", "", "", "");
}

void lk_show_call_groups(struct lk_terminal *terminal, const struct lk_summary *summary, size_t most)
{
    size_t all = LK_ITEM_COUNT(summary->in_flight.groups, struct lk_call_group), count = MIN(all, most), left = 0;
    const struct lk_call_group *groups = LK_ITEMS(summary->in_flight.groups, struct lk_call_group);
    LK_ROW(terminal, "component", "who", "call", "since", "for", "on", "site");
    for (size_t i = 0; i < count; i++)
        add_group(terminal, summary, &groups[i]);
    lk_terminal_table(terminal, summary->component_count > 1 ? "lllrrll" : "-llrrll");
    for (size_t i = count; i < all; i++)
        left += groups[i].threads;
    if (left)
        lk_terminal_line(terminal, LK_DIM, 2, "and %s more thread%s; --top all lists them",
                         lk_as_count((double)left).text, LK_PLURAL(left));
}

static struct lk_sentence describe_cycle(const struct lk_buffer *cycle)
{
    const int64_t *ranks = LK_ITEMS(*cycle, int64_t);
    size_t count = LK_ITEM_COUNT(*cycle, int64_t);
    if (count == 1)
        return lk_phrase("Deadlock: rank %jd waits for itself.", (intmax_t)*ranks);
    struct lk_sentence chain = lk_phrase("%s", "");
    for (size_t i = 0; i < MIN(count, MAX_CYCLE_RANKS); i++)
        chain = lk_phrase("%s%jd -> ", chain.text, (intmax_t)ranks[i]);
    return lk_phrase("Deadlock: %s ranks wait for each other in a cycle: %s%s%jd.", lk_as_count((double)count).text,
                     chain.text, count > MAX_CYCLE_RANKS ? "... -> " : "", (intmax_t)*ranks);
}

const char *lk_describe_hang(struct lk_arena *texts, const struct lk_hang_cause *cause)
{
    if (cause->kind == LK_HANG_CYCLE)
        return lk_arena_format(texts, "%s", describe_cycle(&cause->waiting).text) ?: "";
    struct lk_sentence waiting = list_ranks(&cause->waiting), awaited = list_ranks(&cause->awaited);
    const char *verb = cause->waiting.size > sizeof(int64_t) ? "wait" : "waits";
    *waiting.text = 'R';
    if (cause->kind == LK_HANG_NOT_JOINED)
        return lk_arena_format(texts, "%s %s in %s, which %s never joined.", waiting.text, verb, cause->function,
                               awaited.text)
                   ?: "";
    if (cause->kind == LK_HANG_MISMATCH)
        return lk_arena_format(texts, "%s called %s where %s called %s, on the same communicator.", waiting.text,
                               cause->function, awaited.text, cause->awaited_function ?: "another function")
                   ?: "";
    return lk_arena_format(texts, "%s %s for %s, which %s.", waiting.text, verb, awaited.text,
                           cause->kind == LK_HANG_ENDED ? "had already ended or called MPI_Finalize"
                                                        : "had not made the matching call")
               ?: "";
}

void lk_show_hang_causes(struct lk_terminal *terminal, const struct lk_summary *summary)
{
    size_t cycles = 0, others = 0;
    LK_EACH(const struct lk_hang_cause, cause, summary->in_flight.causes) {
        if (cause->kind == LK_HANG_CYCLE ? ++cycles > MAX_CYCLES : ++others > MAX_OTHER_CAUSES)
            continue;
        const char *component =
            summary->job_count > 1 ? summary->components[summary->jobs[cause->job].component].name : "";
        lk_terminal_line(terminal, LK_ALERT, 2, "%s%s%s", component, *component ? ": " : "",
                         lk_describe_hang(&terminal->texts, cause));
    }
    size_t left = cycles - MIN(cycles, MAX_CYCLES) + others - MIN(others, MAX_OTHER_CAUSES);
    if (left)
        lk_terminal_line(terminal, LK_DIM, 2, "and %s more of these, which --json lists",
                         lk_as_count((double)left).text);
}

void lk_show_in_flight(struct lk_terminal *terminal, const struct lk_report *report)
{
    const struct lk_summary *summary = &report->summary;
    if (!summary->in_flight.is_notable)
        return;
    bool is_running = false;
    LK_EACH(const struct lk_thread_call, call, summary->in_flight.calls)
        is_running |= call->process->ending == LEKHA_ENDING_RUNNING;
    lk_terminal_heading(terminal, "%s",
                        is_running ? "Calls in flight" : "Where it stopped: the calls that never returned");
    lk_show_call_groups(terminal, summary, MAX(report->top, MAX_GROUPS));
    lk_show_hang_causes(terminal, summary);
}
