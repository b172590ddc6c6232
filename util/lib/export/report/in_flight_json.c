/* Where a killed, hung or running job stood, in JSON. */
#include "export/report/in_flight.h"
#include "export/report/mpi_sections.h"

#include <sys/param.h>

enum { ABRIDGED_RANKS = 64 };

static void put_ranks(const struct lk_report_json *report, const char *key, const struct lk_buffer *ranks)
{
    size_t count = LK_ITEM_COUNT(*ranks, int64_t);
    lk_json_array(report->json, key);
    for (size_t i = 0; i < (report->is_abridged ? MIN(count, ABRIDGED_RANKS) : count); i++)
        lk_json_i64(report->json, NULL, LK_ITEMS(*ranks, int64_t)[i]);
    lk_json_end_array(report->json);
}

void lk_json_thread_call(const struct lk_report_json *report, const struct lk_thread_call *call)
{
    static const char *const ways[] = {
        [LEKHA_WAITS_TO_SEND] = "send", [LEKHA_WAITS_TO_RECEIVE] = "receive", [LEKHA_WAITS_FOR_GROUP] = "group"};
    struct lk_json *json = report->json;
    lk_json_text(report, "function", call->function);
    lk_json_text(report, "inner_function", call->inner_function);
    lk_json_i64(json, "polls", MAX(call->polls, 0));
    lk_json_amount(json, "start", call->function ? call->start : LK_UNKNOWN);
    lk_json_amount(json, "seconds", call->function ? call->seconds : LK_UNKNOWN);
    lk_json_text(report, "site", call->site);
    lk_json_text(report, "file", call->file);
    lk_json_array(json, "waits_for");
    for (const struct lk_awaited_party *party = call->awaited; party < call->awaited + call->awaited_count; party++) {
        lk_json_object(json, NULL);
        lk_json_string(json, "kind", ways[party->waits_to]);
        lk_json_i64(json, "peer", party->peer);
        lk_json_i64(json, "tag", party->tag);
        lk_json_i64(json, "communicator", party->communicator);
        lk_json_i64(json, "communicator_size", party->communicator_size);
        lk_json_end_object(json);
    }
    lk_json_end_array(json);
}

void lk_json_hangs(struct lk_report_json *report)
{
    static const char *const kinds[] = {[LK_HANG_CYCLE] = "cycle",
                                        [LK_HANG_NOT_JOINED] = "not_joined",
                                        [LK_HANG_ENDED] = "ended",
                                        [LK_HANG_BUSY] = "busy",
                                        [LK_HANG_MISMATCH] = "mismatch"};
    const struct lk_buffer *causes = &report->summary->in_flight.causes;
    lk_json_begin_list(report, "hangs", LK_ABRIDGED_LIST_BYTES / 10);
    for (size_t i = 0; lk_json_list_goes_on(report, i, LK_ITEM_COUNT(*causes, struct lk_hang_cause)); i++) {
        const struct lk_hang_cause *cause = &LK_ITEMS(*causes, struct lk_hang_cause)[i];
        struct lk_arena texts = {0};
        lk_json_object(report->json, NULL);
        lk_json_string(report->json, "kind", kinds[cause->kind]);
        lk_json_i64(report->json, "job", (int64_t)cause->job);
        lk_json_text(report, "function", cause->function);
        put_ranks(report, "waiting", &cause->waiting);
        put_ranks(report, "awaited", &cause->awaited);
        lk_json_text(report, "text", lk_describe_hang(&texts, cause));
        lk_json_end_object(report->json);
        lk_arena_free(&texts);
    }
}

void lk_json_in_flight(struct lk_report_json *report)
{
    const struct lk_buffer *calls = &report->summary->in_flight.calls;
    struct lk_json *json = report->json;
    lk_json_begin_list(report, "in_flight", LK_ABRIDGED_LIST_BYTES / 10);
    for (size_t i = 0; lk_json_list_goes_on(report, i, LK_ITEM_COUNT(*calls, struct lk_thread_call)); i++) {
        const struct lk_thread_call *call = &LK_ITEMS(*calls, struct lk_thread_call)[i];
        lk_json_object(json, NULL);
        lk_json_i64(json, "job", (int64_t)call->job);
        lk_json_i64(json, "rank", call->process->rank);
        lk_json_text(report, "host", call->process->host);
        lk_json_i64(json, "pid", call->process->pid);
        lk_json_i64(json, "thread", call->thread);
        lk_json_thread_call(report, call);
        lk_json_end_object(json);
    }
    lk_json_hangs(report);
}
