/* The table of interfaces in the text report. */
#include "export/report/text.h"

enum { MIN_CALLS_FOR_SHARES = 100 };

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

void lk_show_interfaces(struct lk_terminal *terminal, const struct lk_report *report)
{
    const struct lk_summary *summary = &report->summary;
    if (!lk_is_worth_room(report, summary->total.io_time))
        return;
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
