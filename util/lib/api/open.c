/* The functions of <lekha/log.h> that take inputs. */
#include "database/database.h"
#include "database/tables.h"
#include "dataset/inputs.h"
#include "dataset/merge.h"
#include "export/archive.h"
#include "export/report.h"
#include "query/window.h"

#include <string.h>

/* What a caller has asked for. Its lists move to `memory`, which the opened log takes over. */
struct open_request {
    char *const *paths;
    size_t count;
    struct lk_selection selection;
    const struct lekha_table *table;
    struct lk_arena memory;
};

static enum lekha_status add_option(struct open_request *request, const char *option, struct lk_error *error)
{
    char *name = lk_arena_text(&request->memory, option, strlen(option)), *value = name ? strchr(name, '=') : NULL;
    if (!value)
        return name ? lk_fail(error, LEKHA_INVALID, "an option is NAME=VALUE, not '%s'", option) : lk_no_memory(error);
    *value++ = '\0';
    if (strcmp(name, "table") != 0)
        return lk_selection_add(&request->selection, name, value, error);
    return (request->table = lekha_table_find(value)) ? LEKHA_OK
                                                      : lk_fail(error, LEKHA_INVALID, "there is no table '%s'", value);
}

static bool move_list(struct lk_arena *memory, struct lk_buffer *list)
{
    struct lk_buffer moved = {.bytes = list->size ? lk_arena_alloc(memory, list->size) : NULL, .size = list->size};
    if (moved.bytes)
        memcpy(moved.bytes, list->bytes, list->size);
    lk_buffer_free(list);
    *list = moved;
    return moved.bytes || !moved.size;
}

/* Sets *log only on failure. */
static enum lekha_status read_request(struct open_request *request, const char *const *paths,
                                      const char *const *options, struct lekha_log **log)
{
    struct lk_error error = {0};
    *request = (struct open_request){.paths = (char *const *)paths};
    while (paths[request->count])
        request->count++;
    enum lekha_status status = request->count ? LEKHA_OK : lk_fail(&error, LEKHA_INVALID, "no input is given");
    for (; status == LEKHA_OK && options && *options; options++)
        status = add_option(request, *options, &error);
    struct lk_selection *selection = &request->selection;
    struct lk_buffer *lists[] = {&selection->module_lists, &selection->paths, &selection->components,
                                 &selection->ranks};
    for (size_t i = 0; i < LK_COUNT_OF(lists); i++)
        if (!move_list(&request->memory, lists[i]))
            status = lk_no_memory(&error);
    if (status != LEKHA_OK && (*log = lk_log_new("", -1)))
        lk_pass_on(&(*log)->error, &error);
    return status;
}

static enum lekha_status hand_over(struct open_request *request, struct lekha_log *log, enum lekha_status status)
{
    if (log)
        log->selection_lists = request->memory;
    else
        lk_arena_free(&request->memory);
    return status;
}

enum lekha_status lekha_open_selected(const char *const *paths, const char *const *options, struct lekha_log **log)
{
    struct open_request request;
    enum lekha_status status = read_request(&request, paths, options, log);
    struct lk_table_request tables = {&request.selection, .wants = lk_wants_table(request.table)};
    status = status ?: lk_open_tables(request.paths, request.count, tables, log);
    return hand_over(&request, *log, status);
}

enum lekha_status lekha_open(const char *path, struct lekha_log **log)
{
    return lekha_open_selected((const char *const[]){path, NULL}, NULL, log);
}

static enum lekha_status report_on_archive(struct open_request *request, struct lk_output *output,
                                           struct lekha_log **log)
{
    static const struct lk_job_filter all_jobs;
    struct lk_archive_report report = lk_archive_overview(&all_jobs, true);
    struct lk_archive_layout layout = {.top = report.top = SIZE_MAX};
    struct lk_table_request tables = {&request->selection, .wants = LK_WANTS_DERIVED_TABLES};
    enum lekha_status status = lk_open_tables(request->paths, request->count, tables, log);
    output->error = *log ? &(*log)->error : NULL;
    status = status ?: lk_archive_report_read(*log, &report) ?: lk_write_archive_json(&report, &layout, output);
    lk_archive_report_free(&report);
    return status;
}

static enum lekha_status report_on_run(struct open_request *request, struct lk_output *output, struct lekha_log **log)
{
    struct lk_report report = {.top = SIZE_MAX};
    enum lekha_status status =
        lk_open_inputs(request->paths, request->count, (struct lk_read_options){.skips_idle_ranks = true}, false, log);
    status = status ?: lk_merge_note_origins(*log) ?: lk_select_for_summary(log, &request->selection);
    output->error = *log ? &(*log)->error : NULL;
    status = status ?: lk_summary_read(*log, &report.summary);
    status = status ?: lk_findings_find(&report.summary, LK_USUAL_LEAST_STAKE, &report.findings);
    status = status ?: lk_write_report_json(&report, output);
    lk_buffer_free(&report.findings);
    lk_summary_free(&report.summary);
    return status;
}

enum lekha_status lekha_write_report(const char *const *paths, const char *const *options, int fd,
                                     struct lekha_log **log)
{
    struct open_request request;
    struct lk_output output = {.fd = fd, .path = (char *)"the report"};
    enum lekha_status status = read_request(&request, paths, options, log);
    status = status
                 ?: (lk_is_archive_of_jobs(request.paths, request.count) ? report_on_archive
                                                                         : report_on_run)(&request, &output, log);
    return hand_over(&request, *log, status);
}
