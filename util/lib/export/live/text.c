#include "export/report/text.h"

#include "base/order.h"
#include "base/short_name.h"
#include "export/live.h"
#include "export/report/in_flight.h"

#include <sys/param.h>

enum { MAX_GROUPS = 6 };

enum live_column { RANK, PID, PROGRAM, READ, WRITTEN, CALLS, IO, MPI, SENT, CALL, DURATION, TARGET, SITE, COLUMNS };

static struct lk_quantity as_rate(double rate)
{
    return rate > 0 ? lk_as_rate(rate, 1) : (struct lk_quantity){.text = {rate < 0 ? '?' : '-'}};
}

static struct lk_quantity as_share(double rate)
{
    return rate > 0 ? lk_as_share(rate, 1) : as_rate(rate);
}

static struct lk_quantity as_calls(const struct lk_live_figures *figures)
{
    double rate = lk_known_sum(lk_known_total(&figures->rates[LK_LIVE_READS]), figures->rates[LK_LIVE_MPI_CALLS]);
    return rate > 0 ? lk_as_count(ceil(rate)) : as_rate(rate);
}

/* `process` is NULL in the line of a further thread. */
static void add_line(struct lk_terminal *terminal, const struct lk_live_process *process,
                     const struct lk_live_thread_view *thread)
{
    struct lk_arena *texts = &terminal->texts;
    const struct lk_live_figures *figures = process ? &process->figures : &thread->figures;
    const struct lk_thread_call *call = thread->call;
    LK_ROW(terminal,
           process && lk_live_rank(process) >= 0 ? lk_phrase("%jd", (intmax_t)lk_live_rank(process)).text : "",
           lk_phrase("%jd", (intmax_t)thread->id).text, process ? basename(process->row->executable ?: "") : "  thread",
           as_rate(figures->rates[LK_LIVE_BYTES_READ]).text, as_rate(figures->rates[LK_LIVE_BYTES_WRITTEN]).text,
           as_calls(figures).text, process ? as_share(figures->rates[LK_LIVE_IO_SECONDS]).text : "",
           process ? as_share(figures->rates[LK_LIVE_MPI_SECONDS]).text : "",
           process ? as_rate(figures->rates[LK_LIVE_BYTES_SENT]).text : "", call ? lk_describe_call(texts, call) : "-",
           call ? lk_as_seconds(call->seconds).text : "", call ? lk_describe_target(texts, call) : "",
           call && call->site ? lk_short_name(texts, call->site) : "");
}

/* A further thread gets a line while it is in a call or makes any. */
static bool is_busy(const struct lk_live_thread_view *thread)
{
    return thread->call || lk_both_directions(&thread->figures.rates[LK_LIVE_READS]) > 0;
}

static size_t count_lines(const struct lk_live_process *process)
{
    size_t lines = 1;
    for (size_t i = 1; i < process->thread_count; i++)
        lines += is_busy(&process->threads[i]);
    return lines;
}

static int by_time_in_io(const void *left, const void *right)
{
    const struct lk_live_process *a = left, *b = right;
    return LK_COMPARE(b->figures.rates[LK_LIVE_IO_SECONDS], a->figures.rates[LK_LIVE_IO_SECONDS])
               ?: LK_COMPARE(a->threads, b->threads);
}

/* If not all lines fit, the calls are shown in groups, and the processes with the most time in I/O come first. */
static void show_processes(struct lk_terminal *terminal, const struct lk_live_run *run, size_t most)
{
    size_t lines = 0, shown = 0;
    bool has_ranks = false, has_mpi = false;
    LK_EACH(const struct lk_live_process, process, run->processes) {
        lines += count_lines(process);
        has_ranks |= lk_live_rank(process) >= 0;
        has_mpi |= process->job->has_mpi;
    }
    struct lk_buffer order = {0};
    if (lines > most && lk_buffer_add(&order, run->processes.bytes, run->processes.size))
        LK_SORT(order, struct lk_live_process, by_time_in_io);
    LK_ROW(terminal, "rank", "pid", "program", "read", "written", "calls/s", "I/O", "MPI", "sent", "call", "for", "on",
           "site");
    LK_EACH(const struct lk_live_process, process, *(order.size ? &order : &run->processes))
        for (size_t i = 0; i < process->thread_count && shown < most; i++)
            if (i == 0 || is_busy(&process->threads[i])) {
                add_line(terminal, i ? NULL : process, &process->threads[i]);
                shown++;
            }
    char columns[COLUMNS + 1] = "rrlrrrrrrlrll";
    columns[RANK] = has_ranks ? 'r' : '-';
    columns[MPI] = columns[SENT] = has_mpi ? 'r' : '-';
    lk_terminal_table(terminal, columns);
    lk_buffer_free(&order);
    if (shown == lines)
        return;
    lk_terminal_line(terminal, LK_DIM, 2, "and %s more; --top all lists them",
                     lk_as_count((double)(lines - shown)).text);
    if (run->summary->in_flight.groups.size) {
        lk_terminal_heading(terminal, "Calls in flight");
        lk_show_call_groups(terminal, run->summary, MAX_GROUPS);
    }
}

static void show_files(struct lk_terminal *terminal, const struct lk_live_run *run, size_t most)
{
    size_t count = MIN(most, LK_ITEM_COUNT(run->files, struct lk_live_file));
    if (!count)
        return;
    lk_terminal_heading(terminal, "Busiest files");
    LK_ROW(terminal, "read", "written", "read so far", "written so far", "file");
    for (size_t i = 0; i < count; i++) {
        const struct lk_live_file *file = &LK_ITEMS(run->files, struct lk_live_file)[i];
        LK_ROW(terminal, as_rate(file->rates[LEKHA_READ]).text, as_rate(file->rates[LEKHA_WRITE]).text,
               lk_as_bytes(file->bytes[LEKHA_READ]).text, lk_as_bytes(file->bytes[LEKHA_WRITE]).text, file->name);
    }
    lk_terminal_table(terminal, "rrrrl");
}

enum lekha_status lk_write_live_text(const struct lk_live_view *view, struct lk_live_limits limits,
                                     struct lk_output *output)
{
    struct lk_terminal terminal;
    lk_terminal_open(&terminal, output);
    if (!view->runs.size)
        lk_terminal_line(&terminal, LK_PLAIN, 0, "No job is running under lekha on this node.");
    LK_EACH(const struct lk_live_run, run, view->runs) {
        size_t processes = LK_ITEM_COUNT(run->processes, struct lk_live_process);
        if (run != LK_ITEMS(view->runs, struct lk_live_run))
            lk_text_char(&terminal.text, '\n');
        lk_terminal_line(&terminal, LK_BOLD, 0, "%s: running for %s, %zu process%s on this node", run->spool->log_path,
                         lk_as_seconds(run->age).text, processes, processes == 1 ? "" : "es");
        if (run->interval > 0)
            lk_terminal_line(&terminal, LK_DIM, 0, "In the last %s: read %s, wrote %s",
                             lk_as_seconds(run->interval).text,
                             lk_as_rate(run->figures.rates[LK_LIVE_BYTES_READ], 1).text,
                             lk_as_rate(run->figures.rates[LK_LIVE_BYTES_WRITTEN], 1).text);
        if (processes)
            show_processes(&terminal, run, limits.threads);
        lk_show_hang_causes(&terminal, run->summary);
        show_files(&terminal, run, limits.files);
    }
    return lk_terminal_close(&terminal);
}
