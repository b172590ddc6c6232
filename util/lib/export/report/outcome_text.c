/* How a job ended, in the text report. */
#include "export/report/text.h"
#include "query/catalog.h"

#include <signal.h>

enum { MAX_FAILURES = 3 };

/* clang-format off */
#define NAMED(signal) [signal] = #signal
static const char *const signal_names[] = {
    NAMED(SIGHUP),  NAMED(SIGINT),  NAMED(SIGQUIT), NAMED(SIGILL),  NAMED(SIGTRAP), NAMED(SIGABRT), NAMED(SIGBUS),
    NAMED(SIGFPE),  NAMED(SIGKILL), NAMED(SIGUSR1), NAMED(SIGSEGV), NAMED(SIGUSR2), NAMED(SIGPIPE), NAMED(SIGALRM),
    NAMED(SIGTERM), NAMED(SIGXCPU), NAMED(SIGXFSZ), NAMED(SIGSYS),
};
/* clang-format on */

struct lk_sentence lk_ending(const struct lk_processes_row *process)
{
    int64_t ending = process ? process->ending : LEKHA_ENDING_UNKNOWN, code = process ? process->ending_code : -1;
    const char *name = (uint64_t)code < LK_COUNT_OF(signal_names) ? signal_names[code] : NULL;
    if (ending == LEKHA_ENDING_SIGNAL && name)
        return lk_phrase("killed by signal %jd (%s)", (intmax_t)code, name);
    if (ending == LEKHA_ENDING_SIGNAL)
        return code > 0 ? lk_phrase("killed by signal %jd", (intmax_t)code) : lk_phrase("killed by a signal");
    if (ending == LEKHA_ENDING_EXIT && code >= 0)
        return lk_phrase("exit status %jd", (intmax_t)code);
    return lk_phrase("%s", ending == LEKHA_ENDING_RUNNING    ? "still running"
                           : ending == LEKHA_ENDING_FINALIZE ? "reached MPI_Finalize"
                                                             : "");
}

static struct lk_sentence what_happened(const struct lk_processes_row *process)
{
    return lk_phrase("%s %s", process->ending == LEKHA_ENDING_SIGNAL ? "was" : "ended with", lk_ending(process).text);
}

static struct lk_sentence first_failure(const struct lk_job_summary *job)
{
    const struct lk_processes_row *first = job->outcome.first_failed;
    const char *fault = lk_has_failed(first) ? "" : ", without calling MPI_Finalize";
    struct lk_sentence when =
        first->end >= 0 ? lk_phrase(" at %s%s", lk_as_seconds(first->end).text, fault) : lk_phrase("%s", fault);
    if (job->outcome.failed_ranks > 1)
        return lk_phrase("Of %s ranks that failed, rank %jd was first: it %s%s.",
                         lk_as_count((double)job->outcome.failed_ranks).text, (intmax_t)first->rank,
                         what_happened(first).text, when.text);
    if (job->has_ranks)
        return lk_phrase("The first to fail was rank %jd: it %s%s.", (intmax_t)first->rank, what_happened(first).text,
                         when.text);
    size_t length;
    const char *program = lk_program_name(first->executable ?: first->command, &length);
    return lk_phrase("Its process %.*s (pid %jd) %s%s.", length < 100 ? (int)length : 100, program,
                     (intmax_t)first->pid, what_happened(first).text, when.text);
}

static const char *describe_failure(struct lk_terminal *terminal, const struct lk_summary *summary,
                                    const struct lk_job_summary *job)
{
    const struct lk_processes_row *main_process = job->outcome.main, *first = job->outcome.first_failed;
    bool names_first = first && (first != main_process || (job->has_ranks && job->rank_limit > 1));
    bool has_ended =
        main_process && (main_process->ending == LEKHA_ENDING_SIGNAL || main_process->ending == LEKHA_ENDING_EXIT);
    struct lk_sentence ending = has_ended && !(names_first && first == main_process) ? what_happened(main_process)
                                : job->has_ranks                                     ? lk_phrase("failed")
                                                                                     : lk_phrase("had a crash");
    const char *text = lk_arena_format(&terminal->texts, "The job %s%s%s.%s%s",
                                       summary->job_count > 1 ? summary->components[job->component].name : "",
                                       summary->job_count > 1 ? " " : "", ending.text, names_first ? " " : "",
                                       names_first ? first_failure(job).text : "");
    return text ?: "The job failed.";
}

const char *lk_first_failure(struct lk_terminal *terminal, const struct lk_summary *summary)
{
    for (const struct lk_job_summary *job = summary->jobs; job < summary->jobs + summary->job_count; job++)
        if (lk_job_has_failed(&job->outcome))
            return describe_failure(terminal, summary, job);
    return NULL;
}

void lk_show_failures(struct lk_terminal *terminal, const struct lk_summary *summary, const char *prefix)
{
    size_t count = 0;
    for (const struct lk_job_summary *job = summary->jobs; job < summary->jobs + summary->job_count; job++)
        if (lk_job_has_failed(&job->outcome) && count++ < MAX_FAILURES)
            lk_terminal_line(terminal, LK_ALERT, 0, "%s%s", prefix, describe_failure(terminal, summary, job));
    if (count > MAX_FAILURES)
        lk_terminal_line(terminal, LK_ALERT, 0, "%sIn all, %zu jobs failed.", prefix, count);
}
