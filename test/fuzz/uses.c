/* Sends a log through the views and the writers of the commands, but for those that other libraries write. */
#include "dataset/merge.h"
#include "export/listing.h"
#include "export/report.h"
#include "export/tables.h"
#include "export/traces.h"
#include "export/workflow/workflow.h"
#include "formats/native/headers.h"
#include "formats/native/writer.h"
#include "formats/save.h"
#include "fuzz/fuzz.h"
#include "query/window.h"

#include <sys/mman.h>
#include <unistd.h>

struct use {
    struct lekha_log *log;
    struct lk_output output;
    struct lk_selection selection;
    bool varies; /* Chooses between two forms of a use. */
};

static void list_counters(struct use *use)
{
    bool all = use->varies;
    struct lk_counter_options options = {.base = !all,
                                         .total = all,
                                         .file = all,
                                         .perf = all,
                                         .file_list_detailed = all,
                                         .regions = true,
                                         .mpi = true,
                                         .extra = true};
    lk_list_counters(&use->log, &use->selection, &options);
}

static void list_trace(struct use *use)
{
    lk_list_trace(&use->log, &use->selection, &(struct lk_trace_options){use->varies, use->varies});
}

static void write_tables(struct use *use)
{
    if (use->varies)
        lk_write_json_tables(use->log, &use->output, false);
    for (size_t i = 0; !use->varies && lekha_table_at(i); i++)
        if (lekha_has_rows(use->log, lekha_table_at(i)))
            lk_write_csv(use->log, lekha_table_at(i), &use->output, false);
}

static void write_report(struct use *use)
{
    struct lk_report report = {.top = 5, .lists_jobs = true};
    bool is_ready =
        !lk_summary_read(use->log, &report.summary) && !lk_findings_find(&report.summary, 0, &report.findings);
    if (is_ready && use->varies) {
        lk_write_html(&report.summary, &report.findings,
                      &(struct lk_page_request){.selection = &(struct lk_selection){0}}, &use->output);
    } else if (is_ready) {
        lk_write_report_text(&report, &use->output);
        lk_write_report_json(&report, &use->output);
    }
    lk_buffer_free(&report.findings);
    lk_summary_free(&report.summary);
}

static void write_timeline(struct use *use)
{
    struct lk_timeline timeline;
    if (!lk_timeline_open(&timeline, use->log, &(struct lk_timeline_options){.for_vite = use->varies}))
        lk_write_perfetto(&timeline, &use->output);
    lk_timeline_close(&timeline);
}

static void write_workflow(struct use *use)
{
    lk_write_workflow(use->log, &(struct lk_workflow_options){0}, &use->output);
}

static void convert(struct use *use)
{
    if (use->varies)
        lk_write_darshan(use->log, &use->output, LK_CODEC_ZLIB);
    else if (!lk_anonymise(&use->log, LK_SECRET_ALL, &(uint64_t){1}))
        lk_write_native(use->log, &use->output, LK_CODEC_NONE);
}

static void merge(struct use *use)
{
    struct lekha_log *merged = lk_merge_begin("merged");
    if (!lk_merge_add(merged, use->log, NULL) && !(use->varies && lk_merge_add(merged, use->log, NULL)) &&
        !lk_merge_end(merged))
        lk_write_native(merged, &use->output, LK_CODEC_NONE);
    lekha_close(merged);
}

static void select_part(struct use *use)
{
    use->selection = (struct lk_selection){.has_times = true, .from = 0.001, .until = 2};
    if (use->varies && !lk_select_for_summary(&use->log, &use->selection))
        write_report(use);
    else if (!use->varies && !lk_select(&use->log, &use->selection))
        lk_write_native(use->log, &use->output, LK_CODEC_NONE);
}

int lk_fuzz_file(const void *data, size_t size)
{
    int fd = memfd_create("input", 0);
    if (fd < 0 || write(fd, data, size) != (ssize_t)size)
        abort();
    return fd;
}

/* One use for each input keeps the fuzzer quick, and any mutation draws a new one. */
void lk_fuzz_log(const struct lk_reader *reader, int fd, const uint8_t *data, size_t size)
{
    static void (*const uses[])(struct use *) = {list_counters,  list_trace, write_tables, write_report, write_timeline,
                                                 write_workflow, convert,    merge,        select_part};
    uint32_t choice = lk_checksum(data, size);
    struct use use = {.log = lk_log_new("profile.0.0.0", fd), .varies = choice % 2};
    struct lk_error error = {0};
    if (lk_log_inspect(use.log) == LEKHA_OK && reader->claims(use.log)) {
        use.log->reader = reader;
        if (reader->open(use.log) == LEKHA_OK && lk_output_open(&use.output, "-", &error) == LEKHA_OK) {
            uses[choice / 2 % LK_COUNT_OF(uses)](&use);
            lk_output_close(&use.output, LEKHA_OK);
        }
    }
    lekha_close(use.log);
}
