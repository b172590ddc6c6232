/* The report for the terminal, and its three-line form. */
#include "export/report/text.h"

#include "export/report/findings_section.h"

#include <sys/param.h>

enum { SENTENCE_SIZE = 256, MAX_COMMAND = 200, MIN_CALLS_FOR_SHARES = 100 };

const char *const lk_item_titles[LK_ITEM_KINDS] = {"files", "MPI call sites", "regions"};

struct sentence {
    char text[SENTENCE_SIZE];
};

__attribute__((format(printf, 1, 2))) static struct sentence say(const char *format, ...)
{
    struct sentence sentence;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence.text, sizeof sentence.text, format, arguments);
    va_end(arguments);
    return sentence;
}

static bool has_ranks(const struct lk_job_summary *job)
{
    return job->row->ranking != LEKHA_RANKED_BY_START;
}

static const char *rank_word(const struct lk_job_summary *job, int64_t count)
{
    return has_ranks(job) ? count == 1 ? "rank" : "ranks" : count == 1 ? "process" : "processes";
}

static struct sentence time_in_io(const struct lk_component_summary *total)
{
    if (total->run_time < 0)
        return say("I/O took %s", lk_as_seconds(total->io_time).text);
    return say("I/O took %s of the run%s (%s of %s)", lk_as_share_of_run(total->io_time, total->run_time).text,
               LK_PLURAL(total->jobs), lk_as_seconds(total->io_time).text, lk_as_seconds(total->run_time).text);
}

static struct sentence headline(const struct lk_summary *summary)
{
    const struct lk_component_summary *total = &summary->total;
    const struct lk_job_summary *job = summary->jobs;
    if (total->io_time < 0)
        return say("%s", total->bytes[LEKHA_READ] < 0 ? "No I/O was recorded." : "The time of I/O was not recorded.");
    struct sentence taken = time_in_io(total);
    if (summary->job_count > 1)
        return say("%s, on the slowest rank of each of %zu jobs.", taken.text, summary->job_count);
    if (job->slowest_io.rank >= job->ranks && job->helper_count)
        return say("%s in a process beside the ranks.", taken.text);
    if (job->ranks == 1)
        return say("%s.", taken.text);
    return say("%s on the slowest %s; %s of %s %s active.", taken.text, rank_word(job, 1),
               lk_as_count((double)job->active_ranks).text, lk_as_count((double)job->ranks).text,
               rank_word(job, job->ranks));
}

static struct sentence volume(const struct lk_summary *summary)
{
    const struct lk_component_summary *total = &summary->total;
    size_t files = LK_ITEM_COUNT(summary->items[LK_FILES], struct lk_item);
    struct sentence mpi = total->mpi_time < 0 ? say("%s", "")
                                              : say(" MPI took up to %s (%s).", lk_as_seconds(total->mpi_time).text,
                                                    lk_as_share_of_run(total->mpi_time, total->run_time).text);
    if (total->bytes[LEKHA_READ] < 0)
        return say("Bytes read and written: not recorded.%s", mpi.text);
    struct sentence where = say(" in %s file%s", lk_as_count((double)files).text, LK_PLURAL(files));
    return say("Read %s and wrote %s%s.%s", lk_as_bytes(total->bytes[LEKHA_READ]).text,
               lk_as_bytes(total->bytes[LEKHA_WRITE]).text, files && summary->component_count == 1 ? where.text : "",
               mpi.text);
}

static void show_title(struct lk_terminal *terminal, const struct lk_summary *summary)
{
    const struct lk_job_summary *job = summary->jobs;
    if (summary->job_count != 1) {
        lk_terminal_line(terminal, LK_BOLD, 0, "%s: %zu jobs of %zu component%s", summary->log->path,
                         summary->job_count, summary->component_count, LK_PLURAL(summary->component_count));
        return;
    }
    const char *command = job->row->command && *job->row->command ? job->row->command : summary->components->name;
    int shown = (int)strnlen(command, MAX_COMMAND);
    while (shown && (command[shown] & 0xc0) == 0x80)
        shown--;
    lk_terminal_line(terminal, LK_BOLD, 0, "%s: %.*s%s", summary->log->path, shown, command,
                     command[shown] ? "..." : "");
    lk_terminal_line(terminal, LK_DIM, 0, "%s %s, run time %s, start %s%s, recorded by %s",
                     lk_as_count((double)job->ranks).text, rank_word(job, job->ranks),
                     lk_as_seconds(job->run_time).text, lk_as_date(job->row->start_sec).text,
                     job->row->start_sec > 0 ? " UTC" : "", job->row->source ?: "an unknown profiler");
}

static struct sentence time_cell(const struct lk_job_summary *job, double seconds)
{
    if (seconds < 0 || job->run_time < 0)
        return say("%s", lk_as_seconds(seconds).text);
    return say("%s %4s", lk_as_seconds(seconds).text, lk_as_share_of_run(seconds, job->run_time).text);
}

static void add_load(struct lk_terminal *terminal, const struct lk_job_summary *job, const char *label,
                     const struct lk_rank_load *load)
{
    struct lk_load_figures figures = lk_load_figures(job, &load->load);
    struct sentence cells[LK_TIME_PARTS];
    for (enum lk_time_part part = 0; part < LK_TIME_PARTS; part++)
        cells[part] = time_cell(job, figures.times[part]);
    int64_t rank = load->rank;
    const char *member = rank >= job->ranks && job->helper_count ? "helper" : rank_word(job, 1);
    LK_ROW(terminal, rank < 0 ? label : say("%s (%s %jd)", label, member, (intmax_t)rank).text, cells[0].text,
           cells[1].text, cells[2].text, cells[3].text, cells[4].text);
}

static void show_time(struct lk_terminal *terminal, const struct lk_job_summary *job)
{
    if (!job->has_io_time && !job->has_mpi)
        return;
    lk_terminal_heading(terminal, "Where the time went");
    LK_ROW(terminal, "", "reading", "writing", "metadata", "MPI", "the rest");
    bool are_several = job->ranks > 1 || job->slowest_io.rank > 0;
    if (are_several && job->has_io_time)
        add_load(terminal, job, "most I/O", &job->slowest_io);
    if (job->ranks > 1 && job->has_mpi)
        add_load(terminal, job, "most MPI", &job->slowest_mpi);
    add_load(terminal, job, "mean", &job->mean);
    lk_terminal_table(terminal, are_several ? "lrrrrr" : "-rrrrr");
}

static void show_access_patterns(struct lk_terminal *terminal, const struct lk_summary *summary)
{
    const double *posix = summary->interfaces[LK_INTERFACE_POSIX].total.measures;
    const double *mpiio = summary->interfaces[LK_INTERFACE_MPIIO].total.measures;
    double posix_calls = lk_known_total(&posix[LK_ROLE_READS]), mpiio_calls = lk_known_total(&mpiio[LK_ROLE_READS]);
    if (posix_calls >= MIN_CALLS_FOR_SHARES)
        lk_terminal_line(terminal, LK_DIM, 2,
                         "POSIX calls: sequential %s, unaligned in the file %s, unaligned in memory %s",
                         lk_as_share(lk_known_total(&posix[LK_ROLE_SEQUENTIAL_READS]), posix_calls).text,
                         lk_as_share(posix[LK_ROLE_UNALIGNED_IN_FILE], posix_calls).text,
                         lk_as_share(posix[LK_ROLE_UNALIGNED_IN_MEMORY], posix_calls).text);
    if (mpiio_calls > 0)
        lk_terminal_line(terminal, LK_DIM, 2, "MPI-IO calls: collective %s, nonblocking %s",
                         lk_as_share(mpiio[LK_ROLE_COLLECTIVE], mpiio_calls).text,
                         lk_as_share(mpiio[LK_ROLE_NONBLOCKING], mpiio_calls).text);
}

static void show_interfaces(struct lk_terminal *terminal, const struct lk_summary *summary)
{
    int used = 0;
    for (int i = 0; i < LK_INTERFACE_COUNT; i++) {
        const struct lk_interface_summary *use = &summary->interfaces[i];
        const double *calls = &use->total.measures[LK_ROLE_READS], *bytes = &use->total.measures[LK_ROLE_BYTES_READ];
        if (use->is_used && !used++)
            LK_ROW(terminal, "", "files", "read", "reads", "written", "writes", "time", "rate");
        if (use->is_used)
            LK_ROW(terminal, lk_interfaces[i].name, lk_as_count(use->files).text, lk_as_bytes(bytes[0]).text,
                   lk_as_count(calls[0]).text, lk_as_bytes(bytes[1]).text, lk_as_count(calls[1]).text,
                   lk_as_seconds(use->seconds).text, lk_as_rate(lk_known_total(bytes), use->seconds).text);
    }
    if (!used)
        return;
    const struct lk_component_summary *total = &summary->total;
    if (used > 1)
        LK_ROW(terminal, "counted once", "", lk_as_bytes(total->bytes[0]).text, "", lk_as_bytes(total->bytes[1]).text,
               "", lk_as_seconds(total->io_time).text, lk_as_rate(lk_known_total(total->bytes), total->io_time).text);
    lk_terminal_heading(terminal, "Interfaces");
    lk_terminal_table(terminal, "lrrrrrrr");
    show_access_patterns(terminal, summary);
}

static void show_items(struct lk_terminal *terminal, const struct lk_report *report, enum lk_item_kind kind)
{
    static const char *const orders[] = {"time", "bytes", "calls"};
    static const char *const heads[][3] = {
        {"read", "written", "file"}, {"received", "sent", "call"}, {"read", "written", "region"}};
    const struct lk_summary *summary = &report->summary;
    size_t all = LK_ITEM_COUNT(summary->items[kind], struct lk_item), count = MIN(all, report->top);
    if (!count)
        return;
    lk_terminal_heading(terminal, "Top %s by %s (%zu of %s)", lk_item_titles[kind], orders[report->order], count,
                        lk_as_count((double)all).text);
    LK_ROW(terminal, "time", heads[kind][0], heads[kind][1], "calls", "ranks", "component", heads[kind][2], "");
    char columns[] = "r--rr-ll";
    for (size_t i = 0; i < count; i++) {
        const struct lk_item *item = &LK_ITEMS(summary->items[kind], struct lk_item)[i];
        LK_ROW(terminal, lk_as_seconds(item->seconds).text, lk_as_bytes(item->bytes[0]).text,
               lk_as_bytes(item->bytes[1]).text, lk_as_count(item->calls).text, lk_as_count(item->ranks).text,
               summary->components[item->component].name, item->name, item->place ?: "");
        for (int direction = 0; direction < LK_DIRECTIONS; direction++)
            if (kind == LK_FILES || item->bytes[direction] >= 0)
                columns[1 + direction] = 'r';
    }
    columns[5] = summary->component_count > 1 ? 'l' : '-';
    lk_terminal_table(terminal, columns);
}

static bool is_loss(const struct lk_caveat *caveat)
{
    return strcmp(caveat->kind, "damaged") == 0 || strcmp(caveat->kind, "lost") == 0;
}

static void show_caveats(struct lk_terminal *terminal, const struct lk_summary *summary)
{
    const struct {
        const char *name;
        bool is_recorded;
    } parts[] = {
        {"POSIX", summary->interfaces[LK_INTERFACE_POSIX].is_used},
        {"STDIO", summary->interfaces[LK_INTERFACE_STDIO].is_used},
        {"MPI-IO", summary->interfaces[LK_INTERFACE_MPIIO].is_used},
        {"HDF5", summary->interfaces[LK_INTERFACE_HDF5].is_used},
        {"MPI calls", summary->total.mpi_time >= 0},
        {"regions", summary->items[LK_REGIONS].size != 0},
    };
    char absent[SENTENCE_SIZE] = "", *end = absent;
    for (size_t i = 0; i < LK_COUNT_OF(parts); i++)
        if (!parts[i].is_recorded)
            end = stpcpy(stpcpy(end, *absent ? ", " : ""), parts[i].name);
    const struct lk_excluded *excluded = &summary->excluded;
    bool has_excluded = excluded->calls > 0 || lk_both_directions(excluded->bytes) > 0;
    if (*absent || summary->caveats.size || has_excluded)
        lk_terminal_heading(terminal, "What the log does not show");
    LK_EACH(const struct lk_caveat, caveat, summary->caveats)
        lk_terminal_line(terminal, is_loss(caveat) ? LK_ALERT : LK_PLAIN, 2, "%s: %s%s", caveat->kind, caveat->text,
                         caveat->count > 1 ? say(" (and %zu more)", caveat->count - 1).text : "");
    if (has_excluded)
        lk_terminal_line(terminal, LK_PLAIN, 2, "on excluded paths: %s call%s, %s read, %s written",
                         lk_as_count(excluded->calls).text, LK_PLURAL(excluded->calls),
                         lk_as_bytes(excluded->bytes[LEKHA_READ]).text, lk_as_bytes(excluded->bytes[LEKHA_WRITE]).text);
    if (*absent)
        lk_terminal_line(terminal, LK_PLAIN, 2, "not recorded: %s", absent);
}

enum lekha_status lk_write_report_text(const struct lk_report *report, struct lk_output *output)
{
    const struct lk_summary *summary = &report->summary;
    struct lk_terminal terminal;
    lk_terminal_open(&terminal, output);
    show_title(&terminal, summary);
    if (lekha_damage(summary->log, 0))
        lk_terminal_line(&terminal, LK_ALERT, 0, "The input is damaged. This is a report of its intact part.");
    else if (summary->caveats.size && is_loss(LK_ITEMS(summary->caveats, struct lk_caveat)))
        lk_terminal_line(&terminal, LK_ALERT, 0, "Some data was lost, so the figures below may be too low.");
    lk_terminal_heading(&terminal, "%s", headline(summary).text);
    lk_terminal_line(&terminal, LK_PLAIN, 0, "%s", volume(summary).text);
    if (summary->job_count == 1)
        show_time(&terminal, summary->jobs);
    if (summary->job_count > 1 || report->lists_jobs)
        lk_show_jobs(&terminal, report);
    show_interfaces(&terminal, summary);
    for (enum lk_item_kind kind = 0; kind < LK_ITEM_KINDS; kind++)
        show_items(&terminal, report, kind);
    lk_show_findings(&terminal, report);
    show_caveats(&terminal, summary);
    return lk_terminal_close(&terminal);
}

enum lekha_status lk_write_report_brief(const struct lk_report *report, struct lk_output *output)
{
    const struct lk_summary *summary = &report->summary;
    struct lk_terminal terminal;
    lk_terminal_open(&terminal, output);
    terminal.width = 0;
    lk_terminal_line(&terminal, LK_PLAIN, 0, "lekha: %s", headline(summary).text);
    lk_terminal_line(&terminal, LK_PLAIN, 0, "lekha: %s", volume(summary).text);
    lk_show_verdict(&terminal, report);
    return lk_terminal_close(&terminal);
}
